"""`loss_matrix`: the losses of fitted models, or of a search's candidates, on held-out data."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.model_selection import ParameterGrid, ParameterSampler

from pacbound._base import checks, labelling, naming, ranges
from pacbound._base.extras import optional
from pacbound._base.reports import listing, passing_bar
from pacbound._evaluation.metrics import MetricName, metric
from pacbound._inference.accounting.units import Units
from pacbound._inference.data.sample import TITLES, Sample
from pacbound.estimators._examples import read_targets, refuse_masks
from pacbound.estimators._seen_rows import has_seen, overlaps


class HasArray(Protocol):
    """Such as an array or a DataFrame."""

    def __array__(self) -> np.ndarray: ...


LossName = Literal["zero_one", "absolute", "squared", "brier", "log"] | MetricName
# The costs are not ArrayLike, which would let any misspelt name through.
Loss = LossName | Sequence[Sequence[float]] | HasArray | Callable[[Any, Any], ArrayLike]

CLIP = 0.001
LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "zero_one": np.not_equal,
    "absolute": lambda y, predicted: np.abs(np.subtract(y, predicted, dtype=float)),
    "squared": lambda y, predicted: np.subtract(y, predicted, dtype=float) ** 2,
}
NOT_CROSS_VALIDATION = (
    "cross-validation scores cannot be certified: each fold's model has learnt from the other "
    "folds, so the losses are not independent, and none of those models is the one that would be "
    "used. Pass the search with train=(X_train, y_train), and as X and y other examples"
)
LOSS_OF_SCORING = {
    **{name: name for name in TITLES},
    "neg_brier_score": "brier",
    "neg_log_loss": "log",
    "neg_mean_absolute_error": "absolute",
    "neg_mean_squared_error": "squared",
    "neg_root_mean_squared_error": "squared",
    "r2": "squared",
}


def refuse_training_rows(model: Any, X: Any) -> None:
    if has_seen(model, X):
        raise ValueError(
            f"X holds rows that this {type(model).__name__} was trained on, which cannot judge it. "
            "Pass only examples that were held out from its training, and are no copies of those"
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
    chances = model.predict_proba(X)
    checks.check_length(labels, "y", len(chances), "row of X")
    return np.asarray(chances, float)


def _indicators(model: Any, labels: np.ndarray) -> np.ndarray:
    if not hasattr(model, "classes_"):
        raise ValueError(f"this loss needs a classifier, which {type(model).__name__} is not")
    labelling.check_comparable(model.classes_, labels)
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
        labelling.refuse_probabilities(predicted, labels)
    elif hasattr(model, "classes_"):
        remedy = "loss='brier' is the squared loss of its probabilities"
        if len(model.classes_) <= 2:
            raise ValueError(f"loss {loss!r} on a classifier's labels is only a 0/1 loss; {remedy}")
        checks.warn(f"loss {loss!r} takes a classifier's labels as numbers; {remedy}")


def _predicted(model: Any, X: Any, labels: np.ndarray) -> np.ndarray:
    predicted = labelling.as_predictions(model.predict(X))
    checks.check_length(labels, "y", len(predicted), "row of X")
    checks.require(predicted.shape[1] == 1, predicted.shape[1], "outputs per example", "be 1")
    labelling.check_comparable(predicted, labels)
    return predicted


def _losses(
    model: Any, X: Any, labels: np.ndarray, loss: Loss, probabilities: bool, clip: float
) -> np.ndarray:
    if callable(loss):
        given = _chances(model, X, labels) if probabilities else _predicted(model, X, labels)[:, 0]
        values = checks.as_array(loss(labels, given), "the value of loss")
        checks.check_length(values, "the value of loss", len(labels), "example")
        return values
    if not isinstance(loss, str):
        return _by_costs(model, X, labels, loss, probabilities)
    if loss in LOSSES:
        predicted = _predicted(model, X, labels)
        _check_suits(loss, model, predicted, labels)
        return LOSSES[loss](labels, predicted[:, 0])
    chances, truth = _chances(model, X, labels), _indicators(model, labels)
    return _brier(truth, chances) if loss == "brier" else _clipped_log(truth, chances, clip)


def _scorings(model: Any, X: Any, labels: np.ndarray, positive: object) -> np.ndarray:
    """Higher where the positive label is likelier. As in scikit-learn, a margin comes first."""
    is_positive = _indicators(model, np.array([1 if positive is None else positive]))[0]
    if not is_positive.any():
        raise ValueError(f"roc_auc needs positive=, one of {model.classes_.tolist()[:10]}")
    column = int(is_positive.argmax())
    if not hasattr(model, "decision_function") or len(model.classes_) > 2:
        return _chances(model, X, labels)[:, column]
    margins = np.asarray(model.decision_function(X), float)
    return margins if column else -margins


def _outputs(model: Any, X: Any, labels: np.ndarray, name: str, positive: object) -> np.ndarray:
    """What `metric` judges."""
    if name == "roc_auc":
        return _scorings(model, X, labels, positive)
    return _predicted(model, X, labels)[:, 0]


def _check_loss(loss: Loss, probabilities: bool, clip: float) -> None:
    checks.require(0 < clip < 1, clip, "clip", "lie strictly between 0 and 1")
    name = loss if isinstance(loss, str) else None
    checks.warn_unused("unless loss='log'", clip=clip != CLIP and name != "log")
    if name is not None:
        checks.check_choice(name, "loss", [*LOSSES, "brier", "log", *TITLES])
        is_unused = probabilities and (name in LOSSES or name in TITLES)
        checks.warn_unused(f"with loss={name!r}", probabilities=is_unused)


def _has_no_range(loss: Loss) -> bool:
    return callable(loss) or (isinstance(loss, str) and loss in ("absolute", "squared"))


def _range_of(loss: Loss, loss_range: ranges.Range | None) -> ranges.Range:
    """What the loss can be on any example, and not only on these."""
    if _has_no_range(loss):
        if loss_range is None:
            return ranges.UNIT if callable(loss) else ranges.UNLIMITED
        units = Units.of(loss_range, False)
        return units.low, units.high
    checks.warn_unused("on a loss whose range is known", loss_range=loss_range is not None)
    if isinstance(loss, str):
        return ranges.UNIT
    costs = checks.as_floats(loss, "loss, as a cost matrix,")
    checks.require(np.isfinite(costs), costs, "the cost matrix", "be finite")
    if np.all((costs >= 0) & (costs <= 1)):
        return ranges.UNIT
    return float(costs.min(initial=0)), float(costs.max(initial=0))


def _refuse_absent_labels(model: Any, labels: np.ndarray) -> None:
    """A rare label weighs as much as any other, and nothing limits the errors on an absent one."""
    present = set(labels.tolist())
    known = np.asarray(getattr(model, "classes_", [])).tolist()
    if absent := [label for label in known if label not in present]:
        raise ValueError(
            f"y has no example of {listing(absent)}, which this {type(model).__name__} was trained "
            "on, and balanced accuracy needs some of every label. Hold out examples of each, as "
            "train_test_split(..., stratify=y) does"
        )


def _as_metric(
    outputs: np.ndarray,
    y: np.ndarray,
    name: MetricName,
    positive: object,
    names: list[Any] | None,
    rows: Any,
) -> Sample:
    if rows is not None:
        outputs = optional("pandas").DataFrame(outputs, index=rows)
    return dataclasses.replace(metric(outputs, y, name, positive=positive), names=names)


def _as_table(losses: np.ndarray, limits: ranges.Range, names: list[Any] | None, rows: Any) -> Any:
    if limits != ranges.UNIT:
        losses = ranges.with_range(losses, limits)
    if names is None:
        return losses
    table = optional("pandas").DataFrame(np.asarray(losses), index=rows, columns=names)
    if limits != ranges.UNIT:
        table.attrs[ranges.KEY] = limits
    return table


def _row_labels(X: Any, y: Any, has_names: bool) -> Any:
    """A DataFrame keeps an index that repeats, for `groups=` to settle. An array would lose it."""
    naming.check_rows(X, "X", y, "y")
    indexes = [index for index in map(naming.row_labels, (X, y)) if index is not None]
    if not indexes:
        return None
    rows = min(indexes, key=naming.is_default_index)
    if not has_names and not rows.is_unique:
        raise ValueError(
            "the index of X or y repeats a label, and rows of one example are not independent. "
            "Pass the models as a dictionary, so that the losses keep the index, and certify those "
            "with groups=. If the rows are different examples, pass .reset_index(drop=True)"
        )
    return rows


def _candidates(search: Any) -> list[dict[str, Any]]:
    """Those that a fitted search tried, or those that it would try."""
    if hasattr(search, "cv_results_"):
        return list(search.cv_results_["params"])
    if hasattr(search, "param_grid"):
        return list(ParameterGrid(search.param_grid))
    if not hasattr(search, "n_iter"):
        raise ValueError(f"fit the {type(search).__name__} first, so that it draws its candidates")
    options = {"n_iter": search.n_iter, "random_state": search.random_state}
    return list(ParameterSampler(search.param_distributions, **options))


def _names(candidates: list[dict[str, Any]]) -> Iterator[str]:
    seen = Counter[str]()
    for candidate in candidates:
        name = ", ".join(f"{key}={value}" for key, value in sorted(candidate.items()))
        name = " ".join(name.split()) or "defaults"
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def _is_search(models: Any) -> bool:
    return hasattr(models, "param_grid") or hasattr(models, "param_distributions")


def _default_loss(models: Any) -> LossName:
    """The 0/1 loss, unless the models are a search's, which asks for something else."""
    if not _is_search(models):
        return "zero_one"
    scoring = getattr(models, "scoring", None)
    if scoring is None:  # the search then goes by the estimator's own `score`
        is_by_r2 = isinstance(models.estimator, BaseEstimator) and is_regressor(models.estimator)
        scoring = "r2" if is_by_r2 else "accuracy"
    if isinstance(scoring, str) and scoring == "accuracy":
        return "zero_one"
    loss = LOSS_OF_SCORING.get(scoring) if isinstance(scoring, str) else None
    remedy = f"loss={loss!r} to follow it" if loss else "the loss= that you want bounded"
    raise ValueError(
        f"the search goes by scoring={scoring!r}, and the default 0/1 losses may prefer another "
        f"candidate. Pass {remedy}, or loss='zero_one' to go by the error rate"
    )


def _named_models(
    models: Any, train: Any, X: Any, y: Any
) -> tuple[list[Any] | None, Iterable[Any]]:
    """A search's candidates are fitted one at a time, as they are asked for."""
    is_search = _is_search(models)
    are_scores = isinstance(models, Mapping) and {"mean_test_score", "test_score"} & {*models}
    if are_scores or (is_search and train is None):
        raise ValueError(NOT_CROSS_VALIDATION)
    if not is_search:
        if train is not None:
            raise TypeError("train= goes with a GridSearchCV or RandomizedSearchCV")
        if isinstance(models, BaseEstimator):  # a forest would pass for a list of its trees
            raise TypeError(
                f"models is one {type(models).__name__}, and must be a list or a dictionary of "
                "fitted models; pass [model]"
            )
        return (list(models), models.values()) if isinstance(models, Mapping) else (None, models)
    if not isinstance(train, tuple | list) or len(train) != 2:
        raise TypeError("train must be the pair (X_train, y_train)")
    naming.check_rows(train[0], "X_train", train[1], "y_train")
    if overlaps(train[0], train[1], X, y):
        raise ValueError(
            "train and X hold some of the same rows, and a model cannot be judged on those. Split "
            "the examples so that none, and no copy of one, is on both sides"
        )
    candidates = _candidates(models)
    fitted = (
        clone(models.estimator).set_params(**clone(candidate, safe=False)).fit(*train)
        for candidate in passing_bar("fitting", candidates)
    )
    return list(_names(candidates)), fitted


def loss_matrix(
    models: Any,
    X: Any,
    y: ArrayLike,
    *,
    loss: Loss | None = None,
    loss_range: tuple[float, float] | None = None,
    probabilities: bool = False,
    clip: float = CLIP,
    positive: object = None,
    train: tuple[Any, Any] | None = None,
) -> Any:
    """Compute each model's loss on each held-out example.

    The result is what `pacbound.certify`, `pacbound.best_set` and `pacbound.rank` take.

    Parameters
    ----------
    models : list or dict of fitted estimators, or a search
        The models; a dictionary's keys name them. Or a ``GridSearchCV`` or ``RandomizedSearchCV``,
        fitted or not: each of its candidates is then fitted on `train`, and named by its
        parameters.
    X : array_like of shape (n_examples, n_features)
        Examples that no model was trained or tuned on, in any form that the models accept.
    y : array_like of shape (n_examples,)
        Their true labels or targets.
    loss : str, array_like of shape (n_labels, n_labels) or callable, optional
        How a prediction is judged. The default is ``"zero_one"``, but a search that goes by
        another score than accuracy, as a regressor's does, has none: name the loss.

        - ``"zero_one"``: 1 if the predicted label is wrong, and 0 if not.
        - ``"absolute"``, ``"squared"``: the error of a regressor's prediction, which needs a
          `loss_range`, here or where it is certified. A classifier is refused if it has two
          classes, and draws a warning if it has more.
        - ``"brier"``: half the squared distance from the predicted probabilities to the true
          label's indicator, which lies in [0, 1].
        - ``"log"``: ``log(max(p, clip)) / log(clip)``, where p is the probability given to the
          true label. That is the clipped log loss as a share of its largest value, so it lies in
          [0, 1]. Multiply a bound by ``log(1 / clip)`` for nats.
        - ``"precision"``, ``"recall"``, ``"f1"``, ``"balanced_accuracy"``, ``"roc_auc"``: that
          metric, as `pacbound.metric` returns it.
        - A matrix: the cost of each true label (row) and predicted label (column), in the order
          of the model's ``classes_``. A DataFrame is matched by its labels.
        - A function of ``(y, predicted)`` that returns a value for each example.
    loss_range : (float, float), optional
        For ``"absolute"``, ``"squared"`` or a function: the least and the greatest loss on any
        possible example, known in advance. For a function it is (0, 1) by default.
    probabilities : bool, default False
        Whether a function gets ``predict_proba(X)`` in place of the predicted labels, and a matrix
        of costs is averaged under those probabilities.
    clip : float, default 0.001
        For ``loss="log"``, smaller probabilities are raised to this.
    positive : object, optional
        For a metric, the label that counts as positive, if the labels are not 0/1.
    train : (X_train, y_train), optional
        The data on which a search's candidates are fitted. A search needs it, and nothing else
        takes it.

    Returns
    -------
    ndarray, DataFrame or Sample of shape (n_examples, n_models)
        The losses: a DataFrame if the models have names, which needs pandas and keeps the index of
        `X` or `y`. A metric comes as a `pacbound.Sample`.

    Raises
    ------
    ValueError
        If `train` or a model shows training rows in `X`; if `models` holds cross-validation scores;
        if pandas indexes differ, or repeat and the result has no index to keep them; or if balanced
        accuracy is asked for, and `y` lacks a label that a model knows.
    TypeError
        If the labels are text and the predictions are numbers, or the other way round.

    Notes
    -----
    The losses carry their range: that of the costs and 0, or `loss_range`. Every bound uses it,
    unless it is given another range than (0, 1). The range survives indexing, pickling,
    ``to_numpy``, and stacking arrays with NumPy or DataFrames with pandas. Arithmetic does not
    update it, and a file, a list or a change of dtype loses it: state it again after those.

    A search's own cross-validation scores cannot be certified. Each fold's model has learnt from
    the other folds, so the losses are not independent, and none of those models is the one that
    would be used.

    Training rows are refused, in any order, where they have left a trace: in the leaves and
    thresholds of a tree, or in the rows that a nearest-neighbour or kernel model stores. Pipelines
    and ensembles are searched for such parts, and `train` is compared with `X` directly;
    docs/copies.md has the tests. Other models, a few rows, and coarse discrete features may leave
    no trace, so it proves nothing that the data were accepted.

    Examples
    --------
    >>> import pacbound as pb
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = make_moons(600, noise=0.3, random_state=0)
    >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5, 25]})
    >>> losses = pb.estimators.loss_matrix(search, X[200:], y[200:], train=(X[:200], y[:200]))
    >>> best = pb.certify(losses)
    >>> print(f"{best.name} errs at {best.empirical_risk:.4f}, and at most {best.bound:.3f}")
    n_neighbors=5 errs at 0.0925, and at most 0.129
    """
    loss = _default_loss(models) if loss is None else loss
    probabilities = checks.check_flag(probabilities, "probabilities")
    clip = checks.check_number(clip, "clip")
    _check_loss(loss, probabilities, clip)
    limits = _range_of(loss, loss_range)
    refuse_masks(X, y)
    labels = read_targets(y)
    names, fitted = _named_models(models, train, X, labels)
    name = loss if isinstance(loss, str) else ""
    rows = _row_labels(X, y, names is not None or name in TITLES)
    checks.warn_unused(
        "unless loss is a metric", positive=positive is not None and name not in TITLES
    )
    columns = []
    for model in fitted:
        if name in TITLES:
            columns.append(_outputs(model, X, labels, name, positive))
        else:
            columns.append(_losses(model, X, labels, loss, probabilities, clip))
        if name == "balanced_accuracy" and positive is None:
            _refuse_absent_labels(model, labels)
        refuse_training_rows(model, X)
    checks.require(len(columns) > 0, "none", "models", "hold a model")
    matrix = np.column_stack(columns)
    if name in TITLES:
        return _as_metric(matrix, labels, cast(MetricName, name), positive, names, rows)
    if loss_range is not None and _has_no_range(loss):
        is_inside = (matrix >= limits[0]) & (matrix <= limits[1])
        checks.require(is_inside, matrix, "each loss", f"lie in loss_range, {list(limits)}")
    return _as_table(matrix, limits, names, rows)
