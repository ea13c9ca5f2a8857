"""The kernels as a competent user would write them in ten lines, on as many threads as ours."""

from __future__ import annotations

import numba
import numpy as np

from benchmarks.workload import threaded
from pacbound._system.threads import spans


def hamming(x: np.ndarray) -> np.ndarray:
    """Exact below 2^24 examples."""
    floats = x.astype(np.float32)
    both = floats.T @ floats
    ones = both.diagonal().copy()
    both *= -2
    both += ones
    both += ones[:, None]
    return both


def squared_distances(x: np.ndarray) -> np.ndarray:
    """Loses all its digits where two columns differ by less than 1e-8 of their size."""
    gram = x.T @ x
    return (gram.diagonal() + gram.diagonal()[:, None] - 2 * gram) / len(x)


@numba.njit(fastmath=True, nogil=True)
def _absolute_row(rows: np.ndarray, i: int, out: np.ndarray) -> None:
    for j in range(i):
        total = 0.0
        for k in range(rows.shape[1]):
            total += abs(rows[i, k] - rows[j, k])
        out[i, j] = out[j, i] = total / rows.shape[1]


def absolute_distances(rows: np.ndarray) -> np.ndarray:
    out = np.zeros((len(rows), len(rows)))
    threaded(lambda i: _absolute_row(rows, i, out), range(len(rows)))
    return out


def by_counts(energy: np.ndarray, beta: np.ndarray) -> np.ndarray:
    counts = np.bincount(energy)
    weights = np.exp(np.maximum(np.outer(-beta, np.arange(len(counts))), -700))
    return np.log(weights @ counts / len(energy))


def by_bins(energy: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """For energies in [0, 1], each moved to its bin's mean: four digits at beta = 10^4."""
    bins = (np.sqrt(energy) * 4096).astype(np.intp)
    counts, sums = np.bincount(bins), np.bincount(bins, energy)
    means = sums / np.maximum(counts, 1)
    return np.log(np.exp(np.maximum(np.outer(-beta, means), -700)) @ counts / len(energy))


def kl_inverse(q: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Newton's method in u = -log(1 - p), in blocks. It does not round outward."""

    def solve(span: slice) -> np.ndarray:
        mean, budget = q[span], c[span]
        rest = 1 - mean
        level = budget - mean * np.log(mean) - rest * np.log(rest)
        u = (np.sqrt(2 * mean * rest * budget) + 0.75 * budget) / rest - np.log(rest)
        for _ in range(4):
            p = -np.expm1(-u)
            u -= (rest * u - mean * np.log(p) - level) * p / (p - mean)
        return -np.expm1(-u)

    return np.concatenate(threaded(solve, spans(len(q), 1 << 15)))


def least_stump_errors(X: np.ndarray, y: np.ndarray) -> int:
    """It ignores ties, and neither lists the stumps nor finds those that coincide."""
    signs, ones = np.where(y, 1, -1).astype(np.int8), int(y.sum())

    def least(column: np.ndarray) -> int:
        errors = len(y) - ones + np.cumsum(signs[np.argsort(column.copy())], dtype=np.int32)
        return min(errors.min(), len(y) - errors.max())

    return min(threaded(least, X.T))


def log_products(table: np.ndarray, row: np.ndarray) -> np.ndarray:
    """One logarithm for 50 factors, which may overflow on large losses."""
    u = row - table
    factors = (u * 0.5 - 1) * u + 1
    return np.log(factors.reshape(len(table), 50, -1).prod(axis=1)).sum(axis=1)
