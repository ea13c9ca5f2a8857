"""Paired tests between columns, and intervals for their differences."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from pacbound import _core, bounds, kernels
from pacbound._engine import pair_sums, two_point_variance
from pacbound._inference.core import lambda_grid
from pacbound._inference.data import BinaryLosses, LocalLosses, RealLosses
from pacbound._rounding import MEAN_OF_TERMS
from pacbound._threads import map_tiles, spans

Judge = Callable[[np.ndarray, np.ndarray], np.ndarray]  # which suspects some rival beats
BLOCK = 512


class _SignTest:
    """For each number of disagreements, the least lead in errors that rejects; filled on demand."""

    def __init__(self, n: int, level: float) -> None:
        self._leads, self._level = np.zeros(n + 1, np.int32 if n < 1 << 30 else np.int64), level

    def _solve(self, differing: np.ndarray) -> np.ndarray:
        def rejects(losses: np.ndarray) -> np.ndarray:
            tail = special.betainc(
                np.maximum(losses, 1), np.maximum(differing - losses + 1, 1), 0.5
            )
            return (losses > differing) | ((2 * losses > differing) & (tail <= self._level))

        guess = (differing + 1 - special.ndtri(self._level) * np.sqrt(differing)) / 2
        least = np.minimum(np.ceil(guess).astype(np.int64), differing + 1)
        while (step := ~rejects(least) * 1 - rejects(least - 1)).any():
            least += step
        return 2 * least - differing

    def leads(self, differing: np.ndarray) -> np.ndarray:
        leads = self._leads[differing]
        if not leads.all():
            missing = np.flatnonzero(np.bincount(differing[leads == 0]))
            self._leads[missing] = self._solve(missing)
            leads = self._leads[differing]
        return leads


def _binary_judge(losses: BinaryLosses, level: float) -> Judge:
    test, sums = _SignTest(losses.n, level), losses.sums

    def beaten(suspects: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        bits = [losses.take(columns).bits for columns in (suspects, rivals)]
        leads = test.leads(kernels.hamming_counts(*bits, workers=1))
        leads += sums[rivals].astype(leads.dtype)
        return leads.min(axis=1) <= sums[suspects]

    return beaten


def _real_judge(losses: RealLosses, level: float) -> Judge:
    """Squared distances bracket the variance term; it is computed only where they do not decide."""
    n, grid = losses.n, lambda_grid(losses.n)
    prices = -math.log(level) / grid + MEAN_OF_TERMS

    def beaten(suspects: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        ours, theirs = (RealLosses(losses.padded[columns], n, 1) for columns in (suspects, rivals))
        gaps = ours.risks[:, None] - theirs.risks
        squares = (
            pair_sums(_core.SQUARED, 0, ours.padded, theirs.padded, np.empty(gaps.shape), 1) / n
        )
        dropped = np.zeros(len(suspects), bool)
        for scale, price in zip(grid / n, prices, strict=True):
            most, least = (two_point_variance(scale, 1, sign) for sign in (1, -1))
            dropped |= (gaps - most * squares > price).any(axis=1)
            doubtful = (gaps - least * squares > price) & ~dropped[:, None]
            for j in np.flatnonzero(doubtful.any(axis=1)):
                variances = (
                    theirs.take(doubtful[j]).against(ours.take(slice(j, j + 1))).variances(scale)
                )
                dropped[j] = (gaps[j, doubtful[j]] - variances[:, 0] > price).any()
        return dropped

    return beaten


def tests_of_one_column(losses: LocalLosses) -> int:
    """The tests that could drop a given column: only the true minimiser's need be paid for."""
    return max(losses.m - 1, 1) * (1 if losses.binary else len(lambda_grid(losses.n)))


def survivors(losses: LocalLosses, level: float) -> np.ndarray:
    """Columns meet their rivals from the best down, so that most leave after the first few."""
    order = np.argsort(losses.sums, kind="stable")
    judge: Any = _binary_judge if losses.binary else _real_judge
    beaten = judge(losses, min(level, 0.5))
    side = min(BLOCK, max(math.isqrt((1 << (32 if losses.binary else 26)) // losses.n), 8))

    def survive(span: slice) -> np.ndarray:
        suspects = order[span]
        for rivals in [slice(0, 1), *spans(span.stop, side)]:
            if len(suspects):
                suspects = suspects[~beaten(suspects, order[rivals])]
        return suspects

    return np.sort(np.concatenate(map_tiles(survive, spans(losses.m, side)[::-1], losses.workers)))


def ends_of_all_intervals(losses: LocalLosses) -> int:
    return max(losses.m * (losses.m - 1), 1) * len(lambda_grid(losses.n))


def differences(
    losses: LocalLosses, columns: np.ndarray | slice, reference: int, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on R(column) - R(reference). `level` is for each end at each lambda."""
    ours, theirs = losses.take(columns), losses.take(np.array([reference]))
    n, grid, gaps = losses.n, lambda_grid(losses.n), ours.risks - theirs.risks
    pairs = theirs.against(ours)

    def upper(gap: np.ndarray, variances: Callable[[float], np.ndarray]) -> np.ndarray:
        terms = np.vstack([variances(lam / n) for lam in grid]) + MEAN_OF_TERMS
        return bounds.relative(gap, terms, 0, n, level, lam=grid[:, None]).min(axis=0)

    above, below = upper(gaps, pairs.reversed_variances), upper(-gaps, pairs.variances)
    differs = np.arange(losses.m)[columns] != reference
    return np.maximum(-below, -1) * differs + 0.0, np.minimum(above, 1) * differs
