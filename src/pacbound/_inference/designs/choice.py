"""From a sample to its design, and to the summary of it that seeds a shuffle."""

from __future__ import annotations

import numpy as np

from pacbound._base import labelling
from pacbound._base.arrays import Seed
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.seeds import Summary, draws_for
from pacbound._inference.data.class_sample import ClassSample
from pacbound._inference.data.loss_sample import LossSample
from pacbound._inference.data.losses import BinaryLosses
from pacbound._inference.designs.design import Design
from pacbound._inference.designs.ratios import Ratios
from pacbound._inference.designs.rows import Rows, auc_blocks
from pacbound._inference.designs.stratified import stratified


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


def _of_classes(sample: ClassSample) -> Summary:
    points = sum(member._point_codes() for member in sample.classes.members)
    labels = labelling.vocabulary(sample.y)[1]
    return Summary(points * sample.n_labels + labels)


def summary_of(sample: LossSample | ClassSample, *, is_pair: bool = False) -> Summary:
    """`is_pair` says that the two columns were put in their order before any result was seen."""
    if isinstance(sample, ClassSample):
        return _of_classes(sample)
    losses, metric = sample.losses, sample.metric
    codes = losses.row_totals()
    if is_pair:  # Cantor's pairing of the total and the first loss
        codes = codes * (codes + 1) // 2 + losses.take(slice(0, 1)).row_totals()
    if sample.strata is not None:
        return Summary(codes, sample.strata.codes)
    if metric is None or metric.is_mean:
        return Summary(codes)
    if metric.name == "roc_auc":  # given one label's rows, the other's losses are i.i.d.
        commoner = 2 * np.count_nonzero(metric.labels) > len(codes)
        return Summary(codes[metric.labels == commoner])
    return Summary(2 * codes + metric.labels)
