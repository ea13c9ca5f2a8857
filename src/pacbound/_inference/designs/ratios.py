"""Precision and F1, whose losses are ratios of two means. docs/metrics.md has the proofs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacbound import bounds, kernels
from pacbound._base._stored import stored
from pacbound._base.rounding import SHORT_SUM, Numbers
from pacbound._inference.data.losses import BinaryLosses
from pacbound._inference.data.sample import Metric
from pacbound._inference.designs.design import (
    Design,
    least_promising_score,
    least_rejected,
    ordered_pairs,
)
from pacbound.kernels._tails import gaffke_log_tails

NUISANCE_SHARE = 1 / 20  # of the level, for each side of the second model's ratio
CELLS = 32
# The eight outcomes of an example: its label, and whether each of the two models errs on it.
IS_POSITIVE, FIRST_ERRS, SECOND_ERRS = np.indices((2, 2, 2), bool).reshape(3, -1)


def _faults_and_hits(name: str, errs: Numbers, is_positive: Numbers) -> tuple[Numbers, Numbers]:
    """The errors that the metric counts, and the true positives."""
    return (errs if name == "f1" else errs & ~is_positive), ~errs & is_positive


@stored("Ratios")
@dataclass(eq=False)
class Ratios(Design):
    """The loss is faults / (faults + hit_weight * hits), and so rises with the share of faults."""

    errors: kernels.BitMatrix
    metric: Metric
    workers: int | None
    form = "binomial"

    @classmethod
    def of(cls, losses: BinaryLosses, metric: Metric) -> Ratios:
        return cls(losses.bits, metric, losses.workers)

    def __post_init__(self) -> None:
        self._hit_weight = 2 if self.metric.name == "f1" else 1
        is_positive = kernels.pack(self.metric.labels[:, None])
        self.faults, self.hits = _faults_and_hits(self.metric.name, self.errors, is_positive)
        self._faults = self.faults.column_counts(workers=self.workers)
        self._counted = self._faults + self.hits.column_counts(workers=self.workers)
        shares = np.where(self._counted > 0, self._faults / np.maximum(self._counted, 1), 1)
        self.risks = self.loss_at(shares)

    def loss_at(self, share: Numbers) -> Numbers:
        """From the share of faults among faults and hits."""
        return share / (share + self._hit_weight * (1 - share))

    def limits(self, columns: np.ndarray, sign: int, level: float) -> np.ndarray:
        """Given how many examples count, the faults among them are binomial."""
        counted, side = self._counted[columns], "upper" if sign > 0 else "lower"
        shares = bounds.binomial_tail(self._faults[columns], counted.clip(1), level, side=side)
        shares = np.where(counted > 0, shares, sign > 0)
        return sign * np.clip(self.loss_at(shares) + sign * SHORT_SUM, 0, 1)

    def _outcome_counts(self, first: int, second: int) -> np.ndarray:
        errs = self.errors[:, [first, second]].unpack()
        return np.bincount(4 * self.metric.labels + 2 * errs[:, 0] + errs[:, 1], minlength=8)

    def _parts(self, errs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each outcome adds to a model's numerator and denominator."""
        faults, hits = _faults_and_hits(self.metric.name, errs, IS_POSITIVE)
        return 1.0 * faults, 1.0 * faults + self._hit_weight * hits

    def _gap_test(self, first: int, second: int, level: float) -> _GapTest:
        (a1, b1), (a2, b2) = self._parts(FIRST_ERRS), self._parts(SECOND_ERRS)
        column, each_side = np.array([second]), NUISANCE_SHARE * level
        low, high = (sign * self.limits(column, sign, each_side)[0] for sign in (-1, 1))
        at_edges = (a1 - a2) - np.linspace(low, high, CELLS + 1)[:, None] * (b1 - b2)
        terms = np.maximum(at_edges[:-1], at_edges[1:])
        counts = np.append(self._outcome_counts(first, second), 1.0)  # and the unseen worst case
        return _GapTest(terms, b1, counts, math.log((1 - 2 * NUISANCE_SHARE) * level))

    def _limits_against(
        self, others: np.ndarray, reference: int, signs: Sequence[int], level: float
    ) -> np.ndarray:
        pairs = zip(*ordered_pairs(others, reference, signs), strict=True)
        return np.array([self._gap_test(*pair, level).limit() for pair in pairs])

    def beats(self, winners: np.ndarray, losers: np.ndarray, level: float) -> np.ndarray:
        least_score = least_promising_score(level)

        def is_beaten(winner: int, loser: int) -> bool:
            lead = self.risks[loser] - self.risks[winner]
            if lead <= least_score * self.gap_error(winner, loser):
                return False
            return bool(self._gap_test(winner, loser, level).excesses(0.0).max() <= 0)

        return np.array([is_beaten(*pair) for pair in zip(winners, losers, strict=True)], bool)

    def gap_error(self, first: int, second: int) -> float:
        counts, influences = self._outcome_counts(first, second), []
        for column, errs in ((first, FIRST_ERRS), (second, SECOND_ERRS)):
            a, b = self._parts(errs)
            influences.append((a - self.risks[column] * b) / max(counts @ b, 1))
        return math.sqrt(counts @ (influences[0] - influences[1]) ** 2)


@dataclass(frozen=True)
class _GapTest:
    """For each cell of the second ratio, the outcomes' terms at no difference."""

    terms: np.ndarray
    slopes: np.ndarray  # by which the terms fall, as the supposed difference rises
    counts: np.ndarray
    log_level: float

    def excesses(self, gap: float, cells: slice = slice(None)) -> np.ndarray:
        """log G over the level. The difference is below `gap` if no cell's is above 0."""
        terms = self.terms[cells] - gap * self.slopes
        terms += SHORT_SUM * (terms != 0)
        values = np.column_stack([terms, terms.max(axis=1)])
        counts = np.tile(self.counts, (len(values), 1))
        logs = gaffke_log_tails(lambda span: (values[span], counts[span]), values.shape, 0.0, 1)
        return logs - self.log_level

    def _root(self, cell: int, low: float) -> float:
        return least_rejected(lambda gap: self.excesses(gap, slice(cell, cell + 1))[0], low, 1.0)

    def limit(self) -> float:
        """The largest of the cells' roots. It is mostly an outer cell's, so few are solved."""
        gap = self._root(0, -1.0)
        while gap < 1 and (excesses := self.excesses(gap)).max() > 0:
            gap = self._root(int(excesses.argmax()), gap)
        return gap
