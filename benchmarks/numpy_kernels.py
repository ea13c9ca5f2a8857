"""The kernels as a competent user would write them in ten lines, on as many threads as ours."""

from __future__ import annotations

import numba
import numpy as np

from benchmarks import THREADS
from benchmarks.workload import spans, threaded


def hamming(x: np.ndarray) -> np.ndarray:
    """Exact below 2^24 examples."""
    floats = x.astype(np.float32)
    both = floats.T @ floats
    ones = both.diagonal().copy()
    both *= -2
    both += ones
    both += ones[:, None]
    return both


def hamming_of_words(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """From packed columns, as products of signs in float32, a run of examples at a time."""

    def signs(words: np.ndarray, run: slice) -> np.ndarray:
        bits = np.unpackbits(words.view(np.uint8)[:, run], axis=1)
        return np.subtract(0.5, bits, dtype=np.float32)

    octets, products = a.shape[1] * 8, None
    for run in spans(octets, max((1 << 25) // (len(a) + len(b)), 1)):
        left = signs(a, run)
        part = left @ (left if b is a else signs(b, run)).T
        products = part if products is None else np.add(products, part, out=products)
    products *= -2
    products += 4 * octets
    return products


def logsumexp(x: np.ndarray, axis: int | None) -> np.ndarray:
    top = x.max(axis, keepdims=True)
    shifted = x - top
    return np.log(np.exp(shifted, out=shifted).sum(axis)) + top.squeeze(axis)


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


def least_stumps(orders: np.ndarray, costs: np.ndarray) -> list[float]:
    """For each row of costs, on features that are sorted already and have no ties."""

    def least(cost: np.ndarray) -> float:
        below = np.cumsum(cost[orders], axis=1)
        return min(below.min(), cost.sum() - below.max())

    return threaded(least, costs)


def log_products(table: np.ndarray, row: np.ndarray) -> np.ndarray:
    """One logarithm for 50 factors, which may overflow on large losses."""
    u = row - table
    factors = (u * 0.5 - 1) * u + 1
    return np.log(factors.reshape(len(table), 50, -1).prod(axis=1)).sum(axis=1)


@numba.njit(parallel=True)
def floyd_warshall(b: np.ndarray) -> np.ndarray:
    d = b.copy()
    for k in range(len(d)):
        pivot = d[k].copy()
        for i in numba.prange(len(d)):
            inward, row = d[i, k], d[i]
            for j in range(len(d)):
                row[j] = min(row[j], inward + pivot[j])
    return d


@numba.njit(nogil=True, fastmath=True)
def _kadane(table: np.ndarray, first: int) -> float:
    band, least = np.zeros(table.shape[1]), 0.0
    for last in range(first, len(table)):
        running = 0.0
        for column in range(len(band)):
            band[column] += table[last, column]
            running = min(running, 0.0) + band[column]
            least = min(least, running)
    return least


def least_rectangle(ranks: np.ndarray, cost: np.ndarray) -> float:
    """Kadane's loop for each band of rows. It gives the least cost, and no rectangle."""
    table = np.zeros((len(cost), len(cost)))
    table[*ranks] = cost
    firsts = [range(start, len(cost), THREADS) for start in range(THREADS)]
    return min(threaded(lambda rows: min(_kadane(table, first) for first in rows), firsts))


def half_plane_orders(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the others by the angle of their line through it; and which lie above."""
    dx, dy = X.T[:, None] - X.T[:, :, None]
    order = np.argsort(np.divide(-dx, dy, out=np.full(dx.shape, np.inf), where=dy != 0))[:, :-1]
    return order, np.take_along_axis(dy, order, 1) > 0


def least_half_plane(order: np.ndarray, is_above: np.ndarray, cost: np.ndarray) -> float:
    """For points in general position."""

    def least(pivots: slice) -> float:
        others, above = cost[order[pivots]], is_above[pivots]
        passed = np.cumsum(np.where(above, others, -others), axis=1)
        sides = (others * above).sum(axis=1, keepdims=True) - passed
        return (
            np.minimum(sides, cost.sum() - cost[pivots, None] - sides).min(1) + cost[pivots]
        ).min()

    return min(0, cost.sum(), *threaded(least, spans(len(cost), 32)))
