"""From fitted models and held-out data to a loss matrix."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _labels, _names
from pacbound._extras import optional
from pacbound.estimators._seen_rows import has_seen

LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "zero_one": np.not_equal,
    "absolute": lambda y, predicted: np.abs(np.subtract(y, predicted, dtype=float)),
    "squared": lambda y, predicted: np.subtract(y, predicted, dtype=float) ** 2,
}


def check_examples(X: Any, y: Any = None) -> None:
    """What scikit-learn's own checks would drop or pass over."""
    for name, values in (("X", X), ("y", y)):
        if isinstance(values, np.ma.MaskedArray):
            checks.as_array(values, name)
    _names.check_rows(X, "X", y, "y")


def refuse_training_rows(model: Any, X: Any) -> None:
    if has_seen(model, X):
        raise ValueError(
            f"X holds rows that this {type(model).__name__} was trained on, which cannot judge it"
        )


def _brier(model: Any, X: Any, labels: np.ndarray) -> np.ndarray:
    """Half the squared distance from the true label's indicator, which lies in [0, 1]."""
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"loss 'brier' needs predict_proba, which {type(model).__name__} lacks")
    _labels.check_comparable(model.classes_, labels)
    chances, truth = model.predict_proba(X), labels[:, None] == model.classes_
    checks.check_length(labels, "y", len(chances), "row of X")
    return np.minimum((np.sum((chances - truth) ** 2, axis=1) + ~truth.any(axis=1)) / 2, 1)


def _check_suits(loss: str, model: Any, predicted: np.ndarray, labels: np.ndarray) -> None:
    if loss == "zero_one":
        _labels.refuse_probabilities(predicted, labels)
    elif hasattr(model, "classes_"):
        remedy = "loss='brier' is the squared loss of its probabilities"
        if len(model.classes_) <= 2:
            raise ValueError(f"loss {loss!r} on a classifier's labels is only a 0/1 loss; {remedy}")
        checks.warn(f"loss {loss!r} takes a classifier's labels as numbers; {remedy}")


def _losses(model: Any, X: Any, labels: np.ndarray, loss: Any) -> np.ndarray:
    if loss == "brier":
        return _brier(model, X, labels)
    predicted = _labels.as_predictions(model.predict(X))
    checks.check_length(labels, "y", len(predicted), "row of X")
    checks.require(predicted.shape[1] == 1, predicted.shape[1], "outputs per example", "be 1")
    _labels.check_comparable(predicted, labels)
    if not callable(loss):
        _check_suits(loss, model, predicted, labels)
    function = loss if callable(loss) else LOSSES[loss]
    values = checks.as_array(function(labels, predicted[:, 0]), "the value of loss")
    checks.check_length(values, "the value of loss", len(labels), "example")
    return values


def loss_matrix(
    models: Sequence[Any] | Mapping[Any, Any],
    X: Any,
    y: ArrayLike,
    *,
    loss: str | Callable[[Any, Any], ArrayLike] = "zero_one",
) -> Any:
    """The (examples, models) losses of fitted models on data that none of them has seen.

    `loss` is "zero_one" or "brier" for classifiers, "absolute" or "squared" for regressors, or a
    function of (y, predicted) with a value for each example. A dictionary of models gives a
    DataFrame with their names. Training rows are refused where a model shows that it saw them.
    """
    if not callable(loss):
        checks.check_choice(loss, "loss", [*LOSSES, "brier"])
    fitted = list(models.values() if isinstance(models, Mapping) else models)
    checks.require(len(fitted) > 0, "none", "models", "hold a model")
    check_examples(X, y)
    checks.check_length(labels := _labels.as_labels(y, "y"), "y", None, "")
    matrix = np.column_stack([_losses(model, X, labels, loss) for model in fitted])
    for model in fitted:
        refuse_training_rows(model, X)
    if isinstance(models, Mapping):
        return optional("pandas").DataFrame(matrix, columns=list(models))
    return matrix
