"""What a Sample from `metric` carries beside its values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pacbound._input import naming

TITLES = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "AUC",
}


@dataclass(frozen=True, eq=False)
class Metric:
    """`labels` are the true ones: booleans, or codes for balanced accuracy.

    `scorings` are the models' own outputs, which the AUC alone needs. `rows` is the pandas index
    of the Sample's rows, if they came with labels.
    """

    name: str
    labels: np.ndarray
    scorings: np.ndarray | None = None
    rows: Any = None

    @property
    def title(self) -> str:
        return TITLES[self.name]

    @property
    def is_mean(self) -> bool:
        """Recall is the mean over the positive examples, and its Sample holds only those."""
        return self.name == "recall"

    def take(self, columns: list[int]) -> Metric:
        return self if self.scorings is None else replace(self, scorings=self.scorings[:, columns])


def paired_metric(first: Metric | None, second: Metric | None) -> Metric | None:
    """That of two models side by side."""
    if first is None and second is None:
        return None
    if first is None or second is None or first.name != second.name:
        raise ValueError("a and b must be of one metric, both from pb.metric with the same name")
    naming.compare_rows(first.rows, "a", second.rows, "b")
    if not np.array_equal(first.labels, second.labels):
        raise ValueError("a and b must be judged against the same labels, in the same order")
    if first.scorings is None or second.scorings is None:
        return first
    return replace(first, scorings=np.column_stack([first.scorings, second.scorings]))
