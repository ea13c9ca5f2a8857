"""From a sample to its design."""

from __future__ import annotations

import numpy as np

from pacbound._inference.core import Budget, Seed, draws_for
from pacbound._inference.data import BinaryLosses, LossSample
from pacbound._inference.designs._auc import auc_blocks
from pacbound._inference.designs._design import Design
from pacbound._inference.designs._ratios import Ratios
from pacbound._inference.designs._rows import Rows
from pacbound._inference.designs._stratified import stratified
from pacbound._inference.designs._summaries import summary_of


def design_of(
    sample: LossSample, rng: Seed, budget: Budget, *, compares: bool, is_pair: bool = False
) -> Design:
    """`compares` says whether differences will be asked for. One that shuffles pays `budget`."""

    def draws() -> tuple[np.random.Generator, int]:
        return draws_for(summary_of(sample, is_pair=is_pair), rng, budget)

    losses, metric = sample.losses.local(), sample.metric
    if sample.strata is not None:
        return stratified(losses, sample.strata, draws, compares)
    if metric is None or metric.is_mean:
        return Rows(losses, sample.unit_risks, sample.sizes)
    if metric.name == "roc_auc":
        return auc_blocks(losses, metric, *draws())
    assert isinstance(losses, BinaryLosses)
    return Ratios.of(losses, metric)
