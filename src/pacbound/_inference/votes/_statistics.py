"""What the vote bounds need from the data: counts for each pair of voters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._engine._bitmatrix import as_bits
from pacbound._inference.data._sample import check_not_empty
from pacbound._results import Result


@dataclass(frozen=True, eq=False)
class PairStatistics(Result):
    """(voters, voters) counts; the diagonals describe single voters.

    `overlaps` counts the examples on which both may be judged, `joint_errors` those of them on
    which both err, and `disagreements`, if it was asked for, those on which exactly one does.
    """

    overlaps: np.ndarray
    joint_errors: np.ndarray
    disagreements: np.ndarray | None = None


def as_ballots(predictions: Any, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    ballots = checks.as_columns(checks.as_labels(predictions, "predictions"), "predictions")
    check_not_empty(ballots.shape, "predictions")
    labels = checks.as_labels(y, "y")
    checks.check_length(labels, "y", len(ballots), "row of predictions")
    if {ballots.dtype.kind, labels.dtype.kind} & set("US") and {
        ballots.dtype.kind,
        labels.dtype.kind,
    } & set("biuf"):
        raise TypeError(f"predictions are {ballots.dtype} and y is {labels.dtype}: never equal")
    return ballots, labels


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
    ballots, labels = as_ballots(predictions, y)
    wrong = kernels.pack(ballots != labels[:, None], workers=workers)
    if mask is None:
        joint = kernels.joint_counts(wrong, workers=workers)
        overlaps, judged = np.full_like(joint, len(labels)), np.diag(joint)[:, None]
    else:
        unseen = as_bits(mask, "mask", workers)
        if unseen.shape != wrong.shape:
            raise ValueError(f"mask is {unseen.shape}, but predictions is {wrong.shape}")
        wrong &= unseen
        joint, overlaps = (kernels.joint_counts(bits, workers=workers) for bits in (wrong, unseen))
        if disagreements:
            judged = kernels.joint_counts(wrong, unseen, workers=workers)
    return PairStatistics(overlaps, joint, judged + judged.T - 2 * joint if disagreements else None)
