"""Predictions and labels from which `metric` would compute a number, but not the one meant."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound._input import checks, labelling
from pacbound._report.results import listing

SHARE_FOR_ROUNDING = 0.02  # probabilities that were saved with two decimals miss a sum of 1 by less
FEWEST_ROWS = 10  # in fewer, two models' outputs may complement each other by chance
FIRST_ROWS = 100  # nearly always enough to show that they do not


def _sum_to(columns: np.ndarray, total: int) -> bool:
    """Whether every row has this sum, up to errors far below the spread of a column."""
    head = columns[:FIRST_ROWS].astype(np.float64)
    scale = max(total, np.abs(head).max())
    if not np.abs(head.sum(axis=1) - total).max() <= SHARE_FOR_ROUNDING * scale:
        return False
    floats = columns.astype(np.float64, copy=False)
    error = np.abs(floats.sum(axis=1) - total).max()
    return bool(error < SHARE_FOR_ROUNDING * np.ptp(floats, axis=0).max())


def _are_complementary(outputs: np.ndarray) -> bool:
    """Probabilities, as shares, percentages or logarithms; or a margin beside its negative."""
    with np.errstate(invalid="ignore", over="ignore"):
        if _sum_to(outputs, 1) or _sum_to(outputs, 100):
            return bool(outputs.min() >= 0)
        if outputs.shape[1] == 2 and _sum_to(outputs, 0):
            return True
        may_be_logarithms = outputs.dtype.kind == "f" and outputs[0].max() <= 0
        return bool(may_be_logarithms and _sum_to(np.exp(outputs), 1))


def refuse_columns_of_labels(outputs: np.ndarray) -> None:
    """One model's columns for the labels would pass for a model and its opposite."""
    rows, columns = outputs.shape
    if columns < 2 or rows < FEWEST_ROWS or outputs.dtype.kind not in "biuf":
        return
    if _are_complementary(outputs):
        raise ValueError(
            f"the {columns} columns of predictions complement each other in every row, as one "
            "model's columns for the labels do, but each column is taken for a model. Pass only "
            "the positive label's, as in predict_proba(X)[:, 1], or the predicted labels"
        )


def refuse_ties_by_rounding(given: np.ndarray, scorings: np.ndarray) -> None:
    """The AUC depends on the order alone, so rounding is harmless unless it ties two values."""
    if given.dtype == scorings.dtype or checks.is_held_by(scorings, given).all():
        return
    for column, (own, rounded) in enumerate(zip(given.T, scorings.T, strict=True)):
        if len(np.unique(rounded)) < len(np.unique(own)):
            raise ValueError(
                f"column {column} of predictions has values that float64 cannot tell apart; "
                "subtract an offset from them"
            )


def refuse_other_spelling(matrix: np.ndarray, labels: np.ndarray, flags: np.ndarray) -> None:
    """A model that seems to flag nothing may spell its labels otherwise than y does."""
    silent = np.flatnonzero(~flags.any(axis=0))
    known = set(labels.tolist()) if len(silent) else set()
    for column in silent:
        predicted = set(matrix[:, column].tolist())
        are_codes = predicted == {0, 1} and 0 not in known
        if are_codes or (len(predicted) > 1 and predicted.isdisjoint(known)):
            ours, theirs = (listing(sorted(each, key=str)) for each in (predicted, known))
            raise ValueError(
                f"column {column} of predictions holds {ours}, and y holds {theirs}; spell both "
                "alike, or pass booleans that say where the positive label is predicted"
            )


def _refuse_absent(known: list[Any], seen: list[Any], source: str, way_on: str) -> None:
    """A rare label weighs as much as any other, and nothing limits the errors on an absent one."""
    present = set(seen)
    if absent := [label for label in dict.fromkeys(known) if label not in present]:
        raise ValueError(
            f"y has no example of {listing(absent)}, which {source}, and balanced accuracy needs "
            f"some of every label. Add such examples; or if there can be none, {way_on}"
        )


def check_given_labels(seen: list[Any], given: ArrayLike) -> None:
    """`labels=` must be exactly the labels that were `seen` in y."""
    labels = labelling.as_labels(given, "labels")
    checks.check_length(labels, "labels", None, "")
    known = set(labels.tolist())
    if unknown := [label for label in seen if label not in known]:
        raise ValueError(f"labels must hold every label of y, but lacks {listing(unknown)}")
    _refuse_absent(labels.tolist(), seen, "labels= holds", "leave it out of labels=")


def refuse_known_but_absent(seen: list[Any], y: Any, mistakes: np.ndarray) -> None:
    """Without `labels=`, y's categories and the wrong predictions tell which labels exist."""
    way_on = "list those that can occur in labels="
    if (categories := getattr(getattr(y, "dtype", None), "categories", None)) is not None:
        _refuse_absent(np.asarray(categories).tolist(), seen, "its categories hold", way_on)
    predicted = mistakes if mistakes.dtype == object else np.unique(mistakes)
    _refuse_absent(predicted.tolist(), seen, "a model predicts", way_on)
