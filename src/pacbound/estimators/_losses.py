"""From fitted models and held-out data to a loss matrix."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _labels, _names
from pacbound._extras import optional
from pacbound.estimators._searches import named_models
from pacbound.estimators._seen_rows import has_seen

CLIP = 0.001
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


def _brier(truth: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Half the squared distance from the true label's indicator, which lies in [0, 1]."""
    return np.minimum((np.sum((chances - truth) ** 2, axis=1) + ~truth.any(axis=1)) / 2, 1)


def _clipped_log(truth: np.ndarray, chances: np.ndarray, clip: float) -> np.ndarray:
    """As a share of its largest value, so that the default range of a loss holds."""
    return np.abs(np.log(np.clip(np.sum(chances * truth, axis=1), clip, 1)) / np.log(clip))


def _costs(costs: Any, classes: np.ndarray) -> np.ndarray:
    """A row for each true label and a column for each predicted one, in the order of `classes`."""
    if hasattr(costs, "loc"):
        labels = classes.tolist()
        if not {*labels} <= {*costs.index} & {*costs.columns}:
            raise ValueError(f"the cost matrix needs a row and a column for each of {labels}")
        costs = costs.loc[labels, labels]
    matrix = checks.as_floats(costs, "the cost matrix")
    if matrix.shape != (len(classes),) * 2:
        raise ValueError(
            f"the cost matrix is {matrix.shape}, and the labels are {classes.tolist()[:10]}"
        )
    checks.require(np.isfinite(matrix), matrix, "the cost matrix", "be finite")
    return matrix


def _chances(model: Any, X: Any, labels: np.ndarray) -> np.ndarray:
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"this loss needs predict_proba, which {type(model).__name__} lacks")
    checks.check_length(labels, "y", len(chances := model.predict_proba(X)), "row of X")
    return np.asarray(chances, float)


def _indicators(model: Any, labels: np.ndarray) -> np.ndarray:
    if not hasattr(model, "classes_"):
        raise ValueError(f"this loss needs a classifier, which {type(model).__name__} is not")
    _labels.check_comparable(model.classes_, labels)
    return labels[:, None] == model.classes_


def _by_costs(model: Any, X: Any, labels: np.ndarray, costs: Any, expected: bool) -> np.ndarray:
    truth = _indicators(model, labels)
    checks.require(truth.any(axis=1), labels, "y", "hold labels that the models know")
    matrix = _costs(costs, model.classes_)
    chances = _chances(model, X, labels) if expected else _indicators(model, model.predict(X))
    checks.check_length(labels, "y", len(chances), "row of X")
    return np.clip(np.sum((truth @ matrix) * chances, axis=1), matrix.min(), matrix.max())


def _check_suits(loss: str, model: Any, predicted: np.ndarray, labels: np.ndarray) -> None:
    if loss == "zero_one":
        _labels.refuse_probabilities(predicted, labels)
    elif hasattr(model, "classes_"):
        remedy = "loss='brier' is the squared loss of its probabilities"
        if len(model.classes_) <= 2:
            raise ValueError(f"loss {loss!r} on a classifier's labels is only a 0/1 loss; {remedy}")
        checks.warn(f"loss {loss!r} takes a classifier's labels as numbers; {remedy}")


def _predicted(model: Any, X: Any, labels: np.ndarray) -> np.ndarray:
    predicted = _labels.as_predictions(model.predict(X))
    checks.check_length(labels, "y", len(predicted), "row of X")
    checks.require(predicted.shape[1] == 1, predicted.shape[1], "outputs per example", "be 1")
    _labels.check_comparable(predicted, labels)
    return predicted


def _losses(
    model: Any, X: Any, labels: np.ndarray, loss: Any, probabilities: bool, clip: float
) -> np.ndarray:
    if callable(loss):
        given = _chances(model, X, labels) if probabilities else _predicted(model, X, labels)[:, 0]
        values = checks.as_array(loss(labels, given), "the value of loss")
        checks.check_length(values, "the value of loss", len(labels), "example")
        return values
    if not isinstance(loss, str):
        return _by_costs(model, X, labels, loss, probabilities)
    if loss in LOSSES:
        _check_suits(loss, model, predicted := _predicted(model, X, labels), labels)
        return LOSSES[loss](labels, predicted[:, 0])
    chances, truth = _chances(model, X, labels), _indicators(model, labels)
    return _brier(truth, chances) if loss == "brier" else _clipped_log(truth, chances, clip)


def _check_loss(loss: Any, probabilities: bool, clip: float) -> None:
    checks.require(0 < clip < 1, clip, "clip", "lie strictly between 0 and 1")
    name = loss if isinstance(loss, str) else None
    checks.warn_unused("unless loss='log'", clip=clip != CLIP and name != "log")
    if name is not None:
        checks.check_choice(name, "loss", [*LOSSES, "brier", "log"])
        checks.warn_unused(f"with loss={name!r}", probabilities=probabilities and name in LOSSES)
    elif not callable(loss):
        costs = checks.as_floats(loss, "loss, as a cost matrix,")
        if costs.min(initial=0) < 0 or costs.max(initial=0) > 1:
            checks.warn(f"certify these costs with loss_range=({costs.min():g}, {costs.max():g})")


def loss_matrix(
    models: Any,
    X: Any,
    y: ArrayLike,
    *,
    loss: str | ArrayLike | Callable[[Any, Any], ArrayLike] = "zero_one",
    probabilities: bool = False,
    clip: float = CLIP,
    train: tuple[Any, Any] | None = None,
) -> Any:
    """The (examples, models) losses of models on data that none of them has seen.

    models: fitted models, in a list or by name in a dictionary. Or a GridSearchCV or
        RandomizedSearchCV, whose candidates are fitted on `train`, the pair (X_train, y_train), and
        named by their parameters. With names the result is a DataFrame.
    loss: "zero_one"; "absolute" or "squared" for regressors; "brier"; or "log", which is
        log(max(p, clip)) / log(clip) for the true label's probability p, and so lies in [0, 1].
        Or a matrix of costs, with true labels in rows and predicted ones in columns. Or a function
        of (y, predicted), with a value for each example.
    probabilities: the function gets `predict_proba`, and the costs are averaged under it.

    Training rows are refused where they show. Cross-validation scores cannot be certified: each
    fold's model has learnt from the other folds, so the losses are not independent, and none of
    those models is the one that would be used.
    """
    probabilities = checks.check_flag(probabilities, "probabilities")
    _check_loss(loss, probabilities, clip := checks.check_number(clip, "clip"))
    check_examples(X, y)
    checks.check_length(labels := _labels.as_labels(y, "y"), "y", None, "")
    names, fitted = named_models(models, train, X)
    columns = []
    for model in fitted:
        columns.append(_losses(model, X, labels, loss, probabilities, clip))
        refuse_training_rows(model, X)
    checks.require(len(columns) > 0, "none", "models", "hold a model")
    matrix = np.column_stack(columns)
    return matrix if names is None else optional("pandas").DataFrame(matrix, columns=names)
