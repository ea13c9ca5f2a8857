"""What the vote bounds need from the data: counts for each pair of voters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _labels, _names, kernels
from pacbound._engine import as_bits
from pacbound._results import Result


@dataclass(frozen=True, eq=False)
class PairStatistics(Result):
    """(voters, voters) counts; the diagonals describe single voters.

    `overlaps` counts the examples on which both may be judged, `joint_errors` those of them on
    which both err, and `disagreements`, if it was asked for, those on which exactly one does.
    `names` are the voters', if they have any.
    """

    overlaps: np.ndarray
    joint_errors: np.ndarray
    disagreements: np.ndarray | None = None
    names: list[Any] | None = None


@dataclass(frozen=True)
class Ballots:
    """The voters' labels and the true ones, and where a voter may be judged."""

    predictions: np.ndarray
    labels: np.ndarray
    unseen: kernels.BitMatrix | None
    names: list[Any] | None
    workers: int | None

    @classmethod
    def read(cls, predictions: Any, y: Any, mask: Any, workers: int | None) -> Ballots:
        matrix, names = _labels.as_predictions(predictions), _names.column_names(predictions)
        labels = _labels.as_labels(y, "y")
        checks.check_length(labels, "y", len(matrix), "row of predictions")
        _labels.check_comparable(matrix, labels)
        _labels.refuse_probabilities(matrix, labels)
        _names.check_rows(predictions, "predictions", y, "y")
        _names.check_rows(predictions, "predictions", mask, "mask")
        unseen = None
        if mask is not None:
            unseen = as_bits(_names.aligned_columns(mask, names, "mask"), "mask", workers)
            if unseen.shape != matrix.shape:
                raise ValueError(f"mask is {unseen.shape}, but predictions is {matrix.shape}")
        return cls(matrix, labels, unseen, names, workers)

    def statistics(self, disagreements: bool) -> PairStatistics:
        unseen, workers = self.unseen, self.workers
        wrong = kernels.pack(self.predictions != self.labels[:, None], workers=workers)
        if unseen is None:
            joint = kernels.joint_counts(wrong, workers=workers)
            overlaps, judged = np.full_like(joint, len(self.labels)), np.diag(joint)[:, None]
        else:
            wrong &= unseen
            joint, overlaps = (kernels.joint_counts(x, workers=workers) for x in (wrong, unseen))
            if disagreements:
                judged = kernels.joint_counts(wrong, unseen, workers=workers)
        split = judged + judged.T - 2 * joint if disagreements else None
        return PairStatistics(overlaps, joint, split, self.names)


def pair_statistics(
    predictions: ArrayLike,
    y: ArrayLike,
    *,
    mask: kernels.BitMatrix | ArrayLike | None = None,
    disagreements: bool = False,
    workers: int | None = None,
) -> PairStatistics:
    """Counts from an (examples, voters) matrix of labels, by masked popcounts.

    `mask` is True where a voter was not trained on an example; by default everywhere.
    """
    ballots = Ballots.read(predictions, y, mask, workers)
    return ballots.statistics(checks.check_flag(disagreements, "disagreements"))
