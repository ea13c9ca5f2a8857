"""Independent rows with one mean, to which Gaffke's bound applies. They need not share a law.

The AUC, from blocks that each hold one example of the rarer label. See docs/metrics.md.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from pacbound import bounds
from pacbound._base.rounding import SHORT_SUM
from pacbound._inference.data.losses import LocalLosses, RealLosses
from pacbound._inference.data.sample import Metric
from pacbound._inference.designs.design import Design
from pacbound.kernels._layout import padded_columns
from pacbound.kernels._tails import gaffke_limits


@dataclass(eq=False)
class Rows(Design):
    """`sizes` are those of the clusters, where the rows count by them."""

    losses: LocalLosses
    risks: np.ndarray
    sizes: np.ndarray | None = None
    form: str = "gaffke"
    seed: int | None = None
    stratum_means: np.ndarray | None = None

    def _entries(self, columns: np.ndarray) -> np.ndarray:
        return self.losses.take(columns).as_real().padded[:, : self.losses.n]

    def _own_points(self, columns: np.ndarray, sign: int, span: slice) -> tuple[np.ndarray, None]:
        """For the lower side, what each row lacks of its worst case."""
        entries = self._entries(columns[span])
        return (entries if sign > 0 else (1 if self.sizes is None else self.sizes) - entries), None

    def limits(self, columns: np.ndarray, sign: int, level: float) -> np.ndarray:
        losses = self.losses
        if losses.binary:  # the same bound, in its closed form
            side = "upper" if sign > 0 else "lower"
            return sign * bounds.binomial_tail(losses.sums[columns], losses.n, level, side=side)
        points = functools.partial(self._own_points, columns, sign)
        found = gaffke_limits(points, (len(columns), losses.n), self.sizes, level, losses.workers)
        return found if sign > 0 else np.minimum(found - 1 + SHORT_SUM, 0)

    def gap_limits(self, first: np.ndarray, second: np.ndarray, level: float) -> np.ndarray:
        def points(span: slice) -> tuple[np.ndarray, None]:
            return self._entries(first[span]) - self._entries(second[span]), None

        shape = (len(first), self.losses.n)
        return gaffke_limits(points, shape, self.sizes, level, self.losses.workers)

    def gap_error(self, first: int, second: int) -> float:
        gaps = self.losses.column(first) - self.losses.column(second)
        sizes = np.ones(len(gaps)) if self.sizes is None else self.sizes
        residuals = gaps - sizes * gaps.sum() / sizes.sum()
        return float(np.sqrt(np.sum(residuals**2)) / sizes.sum())


def auc_blocks(
    losses: LocalLosses, metric: Metric, generator: np.random.Generator, seed: int
) -> Rows:
    """Given the labels, the blocks are independent, and each one's AUC is unbiased."""
    assert metric.scorings is not None
    positives, negatives = (np.flatnonzero(metric.labels == label) for label in (True, False))
    rare, common = map(generator.permutation, sorted([positives, negatives], key=len))
    starts = np.arange(len(rare) + 1) * len(common) // len(rare)
    sizes = np.diff(starts)
    partners = np.repeat(rare, sizes)
    ones, zeros = (partners, common) if metric.labels[rare[0]] else (common, partners)
    high, low = metric.scorings[ones], metric.scorings[zeros]
    misordered = (high < low) + (high == low) / 2
    blocks = np.add.reduceat(misordered, starts[:-1], axis=0) / sizes[:, None]
    rows = RealLosses(padded_columns(blocks), len(blocks), losses.workers)
    return Rows(rows, losses.risks, form="blocks", seed=seed)
