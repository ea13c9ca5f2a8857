"""The AUC, from blocks that each hold one example of the rarer label. See docs/metrics.md."""

from __future__ import annotations

import numpy as np

from pacbound._engine import padded_columns
from pacbound._inference.data import LocalLosses, Metric, RealLosses
from pacbound._inference.designs._rows import Rows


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
