"""From a sample to the summary that seeds its draws."""

from __future__ import annotations

import numpy as np

from pacbound._inference.core import Summary
from pacbound._inference.data import ClassSample, LossSample
from pacbound._input import labelling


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
