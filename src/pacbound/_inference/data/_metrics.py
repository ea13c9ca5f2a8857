"""`metric`: from predictions and labels to a sample of a metric that need not be a mean."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound._inference.data import _metric_checks
from pacbound._inference.data._metric_data import TITLES, Metric
from pacbound._inference.data._sample import Sample
from pacbound._input import checks, labelling, naming
from pacbound._report.results import listing


def _require_label(is_there: np.ndarray, which: str, name: str) -> None:
    if not is_there.any():
        raise ValueError(f"y has no {which} example, and {TITLES[name]} needs one")


def _placements(scorings: np.ndarray, ones: np.ndarray) -> np.ndarray:
    """The share of the other label's examples that each example is rightly ordered against."""
    shares = np.empty(scorings.shape)
    for column, own in zip(scorings.T, shares.T, strict=True):
        for rows in (ones, ~ones):
            others = np.sort(column[~rows])
            below = sum(np.searchsorted(others, column[rows], side) for side in ("left", "right"))
            own[rows] = below / (2 * len(others))
    return np.where(ones[:, None], shares, 1 - shares)


def _auc_fields(predictions: Any, ones: np.ndarray) -> dict[str, Any]:
    given = checks.as_columns(checks.as_exact_array(predictions, "predictions"), "predictions")
    scorings = checks.as_floats(given, "predictions")
    checks.check_not_empty(scorings.shape, "predictions")
    checks.require(~np.isnan(scorings), scorings, "predictions", "not be NaN")
    checks.check_length(ones, "y", len(scorings), "row of predictions")
    _metric_checks.refuse_ties_by_rounding(given, scorings)
    _metric_checks.refuse_columns_of_labels(scorings)
    _require_label(ones, "positive", "roc_auc")
    _require_label(~ones, "negative", "roc_auc")
    carried = Metric("roc_auc", ones, scorings.copy())
    return {"values": _placements(scorings, ones), "_metric": carried}


def _predicted_labels(predictions: Any, labels: np.ndarray) -> np.ndarray:
    matrix = labelling.as_predictions(predictions)
    if matrix.dtype == object and all(isinstance(x, bool | np.bool_) for x in matrix.flat):
        matrix = matrix.astype(bool)  # such as pandas' nullable booleans
    checks.check_length(labels, "y", len(matrix), "row of predictions")
    labelling.refuse_probabilities(matrix, labels)
    _metric_checks.refuse_columns_of_labels(matrix)
    return matrix


def _flags(matrix: np.ndarray, labels: np.ndarray, positive: object) -> np.ndarray:
    """Where a model predicts the positive label. Booleans say so, unless they are the labels."""
    if matrix.dtype == bool:
        are_labels = positive == 0 and np.all((labels == 0) | (labels == 1))
        return ~matrix if are_labels else matrix
    labelling.check_comparable(matrix, labels)
    if positive is None:
        is_bit = (matrix == 0) | (matrix == 1)
        checks.require(is_bit, matrix, "predictions", "be 0/1 or boolean unless positive= is given")
        return np.asarray(matrix == 1, bool)
    flags = np.asarray(matrix == positive, bool)
    _metric_checks.refuse_other_spelling(matrix, labels, flags)
    return flags


def _balanced_fields(
    is_right: np.ndarray, labels: np.ndarray, distinct: np.ndarray, codes: np.ndarray
) -> dict[str, Any]:
    if len(distinct) < 2:
        raise ValueError(f"y has only {listing(distinct.tolist())}; a balance needs two labels")
    only = f"no other labels than the {len(distinct)} that were seen"
    return {
        "values": is_right,
        "strata": labels.tolist(),
        "assumptions": () if labels.dtype == bool else (only,),
        "_metric": Metric("balanced_accuracy", codes),
    }


def _on_every_label(
    matrix: np.ndarray, y: Any, truth: np.ndarray, labels: ArrayLike | None
) -> dict[str, Any]:
    """Balanced accuracy, where no label is singled out as positive."""
    labelling.check_comparable(matrix, truth)
    is_right = np.asarray(matrix == truth[:, None], bool)
    distinct, codes = labelling.vocabulary(truth)
    fields = _balanced_fields(is_right, truth, distinct, codes)
    if labels is None:
        labelling.refuse_regression_target(distinct, len(truth))
        _metric_checks.refuse_known_but_absent(distinct.tolist(), y, matrix[~is_right])
    else:
        _metric_checks.check_given_labels(distinct.tolist(), labels)
    return fields


def _on_one_label(
    matrix: np.ndarray, truth: np.ndarray, name: str, positive: object
) -> dict[str, Any]:
    ones = labelling.as_binary_labels(truth, positive)
    is_right = _flags(matrix, truth, positive) == ones[:, None]
    if name == "balanced_accuracy":
        return _balanced_fields(is_right, ones, *labelling.vocabulary(ones))
    if name != "recall":
        return {"values": is_right, "_metric": Metric(name, ones)}
    _require_label(ones, "positive", name)
    note = f"Recall is a mean over the positive examples: {ones.sum():,} of the {len(ones):,}."
    return {"values": is_right[ones], "notes": (note,), "_metric": Metric(name, ones)}


def _with_rows(carried: Metric, rows: Any) -> Metric:
    """`rows` are the ids of all the examples, as `naming.example_ids` gives them."""
    if rows is None or isinstance(rows, list) or naming.is_default_index(rows):
        return carried
    return replace(carried, rows=rows[carried.labels] if carried.is_mean else rows)


def metric(
    predictions: Any,
    y: ArrayLike,
    name: str,
    *,
    positive: object = None,
    labels: ArrayLike | None = None,
) -> Sample:
    """Judge classifiers by precision, recall, F1, balanced accuracy or AUC.

    None of these is a mean over all the examples, so a loss matrix cannot stand for it. The result
    goes to `certify`, `difference`, `best_set` and `rank`, whose bounds are then on the metric.

    Parameters
    ----------
    predictions : array_like of shape (n_examples, n_models) or (n_examples,)
        Each model's predicted labels. A DataFrame's columns name the models. For ``"roc_auc"``
        they are numbers, which are higher where the positive label is likelier: of
        ``predict_proba``, the positive label's column alone.
    y : array_like of shape (n_examples,)
        The true labels. They are 0/1 or boolean, unless `positive` is given. Balanced accuracy
        takes any labels.
    name : {"precision", "recall", "f1", "balanced_accuracy", "roc_auc"}
        The metric, as scikit-learn names and defines it.
    positive : object, optional
        The label that counts as positive, against all the others. Boolean predictions then say
        whether that label is predicted, unless `y` is 0/1 or boolean: they are then labels too.
    labels : array_like, optional
        For balanced accuracy, all the labels that can occur. `y` must hold examples of each. By
        default they are those of `y`, of its categories and of the predictions. A prediction
        outside `labels`, such as an abstention, counts as wrong.

    Returns
    -------
    Sample
        A sample of scores. Its ``values`` say whether each prediction is right, and for recall
        hold only the positive examples. For the AUC they are each example's share of the other
        label's examples that it is rightly ordered against. Pass the sample itself: its values
        alone would be taken for an ordinary mean.

    Notes
    -----
    The examples must be i.i.d. For recall, balanced accuracy and the AUC, it is enough that those
    of each label are. A metric that the sample leaves undefined, such as the precision of a model
    that flags nothing, is reported as 0 with a vacuous bound.

    Recall goes wherever losses go. The other four go to the four functions above, without `groups`
    or `strata`; balanced accuracy and the AUC make those randomised. F1 averaged over several
    labels is not covered. docs/metrics.md has the bounds and their proofs.

    References
    ----------
    Berger and Boos (1994), the nuisance in a difference. The rest is derived for pacbound; see
    docs/metrics.md.

    Examples
    --------
    A classifier finds 70 of 80 positives, and flags 20 of 120 negatives.

    >>> import pacbound as pb
    >>> y = [1] * 80 + [0] * 120
    >>> predicted = [1] * 70 + [0] * 10 + [1] * 20 + [0] * 100
    >>> found = pb.certify(pb.metric(predicted, y, "f1"))
    >>> print(f"F1 is {found.empirical_score:.3f}, and truly at least {found.score_bound:.3f}")
    F1 is 0.824, and truly at least 0.762
    """
    checks.check_choice(name, "name", TITLES)
    rows = naming.check_examples({"predictions": predictions, "y": y})
    truth = labelling.as_labels(y, "y")
    checks.check_length(truth, "y", None, "")
    weighs_every_label = name == "balanced_accuracy" and positive is None
    if labels is not None and not weighs_every_label:
        checks.warn_unused("except on balanced accuracy without positive=", labels=True)
    if name == "roc_auc":
        fields = _auc_fields(predictions, labelling.as_binary_labels(truth, positive))
    elif weighs_every_label:
        fields = _on_every_label(_predicted_labels(predictions, truth), y, truth, labels)
    else:
        fields = _on_one_label(_predicted_labels(predictions, truth), truth, name, positive)
    fields["_metric"] = _with_rows(fields["_metric"], rows)
    names = naming.model_names(predictions)
    return Sample(**fields, names=names, scores=True, loss_range=(0.0, 1.0))
