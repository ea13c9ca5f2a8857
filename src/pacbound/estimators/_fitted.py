"""From fitted scikit-learn models to losses and certificates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted, validate_data

from pacbound import _checks as checks
from pacbound import vote
from pacbound._extras import optional
from pacbound._inference.certificates._certificate import Certificate
from pacbound._inference.certificates._certify import certify
from pacbound._inference.votes._statistics import as_ballots
from pacbound._inference.votes._weights import TWO_CLASS_METHODS

FORESTS = (ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier)
BAGGED = (*FORESTS, ensemble.BaggingClassifier)
LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "zero_one": np.not_equal,
    "absolute": lambda y, predicted: np.abs(np.subtract(y, predicted, dtype=float)),
    "squared": lambda y, predicted: np.subtract(y, predicted, dtype=float) ** 2,
}


def loss_matrix(
    models: Sequence[Any] | Mapping[Any, Any],
    X: Any,
    y: ArrayLike,
    *,
    loss: str | Callable[[Any, Any], ArrayLike] = "zero_one",
) -> Any:
    """The (examples, models) losses of fitted models on data that none of them has seen.

    `loss` is "zero_one", "absolute", "squared", or a function of (y, predicted) with a value for
    each example. A dictionary of models gives a DataFrame with their names.
    """
    if not callable(loss):
        checks.check_choice(loss, "loss", LOSSES)
    function = loss if callable(loss) else LOSSES[loss]
    fitted = list(models.values() if isinstance(models, Mapping) else models)
    checks.require(len(fitted) > 0, "none", "models", "hold a model")
    columns = []
    for model in fitted:
        predicted, labels = as_ballots(model.predict(X), y)
        checks.require(predicted.shape[1] == 1, predicted.shape[1], "outputs per example", "be 1")
        columns.append(np.asarray(function(labels, predicted[:, 0])))
        checks.check_length(columns[-1], "the value of loss", len(labels), "example")
    matrix = np.column_stack(columns)
    if isinstance(models, Mapping):
        return optional("pandas").DataFrame(matrix, columns=list(models))
    return matrix


def _members(model: Any, X: Any) -> Iterator[tuple[Any, Any]]:
    """Each member with the features that it reads."""
    features = validate_data(
        model, X, reset=False, accept_sparse="csr", dtype=None, ensure_all_finite=False
    )
    if isinstance(model, ensemble.BaggingClassifier):
        views = (features[:, columns] for columns in model.estimators_features_)
        return zip(model.estimators_, views, strict=True)
    return ((member, features) for member in model.estimators_)


def member_votes(model: Any, X: Any) -> np.ndarray:
    """(examples, members) positions in `model.classes_`."""
    votes = [member.predict(features) for member, features in _members(model, X)]
    if not isinstance(model, BAGGED):  # the members of the others predict the labels themselves
        votes = [np.searchsorted(model.classes_, labels) for labels in votes]
    return np.array(votes, np.min_scalar_type(len(model.classes_))).T


def _label_positions(model: Any, y: ArrayLike) -> np.ndarray:
    """A label that the model never saw gets the position after the last."""
    labels = checks.as_labels(y, "y")
    checks.check_length(labels, "y", None, "")
    known = {label: position for position, label in enumerate(model.classes_.tolist())}
    positions = np.array([known.get(label, len(known)) for label in labels.tolist()])
    if not (positions < len(known)).any():
        raise ValueError(f"no label in y is among the model's classes, {model.classes_.tolist()}")
    return positions


def _no_out_of_bag(model: Any) -> str | None:
    """Why no member is independent of the examples that it was not given, if so."""
    if not isinstance(model, BAGGED):
        return "its members were not trained on independent random subsets"
    if isinstance(model, FORESTS) and not model.bootstrap:
        return "with bootstrap=False every tree saw every example"
    weighted = any(getattr(part, "class_weight", None) for part in (model, model.estimators_[0]))
    if weighted or getattr(model, "_sample_weight", None) is not None:
        return "class or sample weights let the left-out labels shape the members"
    return None


def _is_training_set(model: Any, X: Any, positions: np.ndarray) -> bool | None:
    """Whether the first tree's leaves count exactly its bootstrap; None if there is no tree."""
    if len(positions) != getattr(model, "_n_samples", len(positions)):
        return False
    member, features = next(_members(model, X))
    if not hasattr(member, "tree_") or _no_out_of_bag(model):
        return None
    tree, drawn = member.tree_, model.estimators_samples_[0]
    counts = np.zeros((tree.node_count, len(model.classes_) + 1))
    np.add.at(counts, (member.apply(features)[drawn], positions[drawn]), 1)
    leaves = tree.children_left < 0
    expected = tree.value[leaves, 0] * tree.weighted_n_node_samples[leaves, None]
    return np.allclose(counts[leaves][:, member.classes_.astype(int)], expected)


def certify_ensemble(
    forest: Any,
    X: Any,
    y: ArrayLike,
    *,
    held_out: bool = False,
    method: str = "tandem",
    weights: ArrayLike | str = "prior",
    delta: float = 0.05,
    workers: int | None = None,
) -> Certificate:
    """Certifies the majority vote of a fitted forest or bagging classifier, out of bag.

    X and y are its training data, in the same order. With `held_out=True` they are data that it has
    never seen instead; AdaBoost is then accepted too, with its own weights as the prior, and any
    other classifier gets the test-set bound on its own predictions. `method` and `weights` are as
    in `pacbound.vote.certify`.

    The vote counts each member's label. scikit-learn averages probabilities, which is the same for
    fully grown trees but not for others.
    """
    if not is_classifier(forest):
        raise TypeError(f"forest must be a classifier, not {type(forest).__name__}")
    check_is_fitted(forest)
    checks.require(getattr(forest, "n_outputs_", 1) == 1, "several", "forest", "have one output")
    if not held_out and (reason := _no_out_of_bag(forest)):
        raise ValueError(
            f"this {type(forest).__name__} has no valid out-of-bag sample: {reason}; pass data "
            "that it has not seen, with held_out=True"
        )
    if not isinstance(forest, (*BAGGED, ensemble.AdaBoostClassifier)):
        return certify(loss_matrix([forest], X, y), delta=delta, workers=workers)
    if method in TWO_CLASS_METHODS:
        classes = len(forest.classes_)
        checks.require(
            classes <= 2, classes, "the number of classes", f"be 2 for method {method!r}"
        )
    votes, positions = member_votes(forest, X), _label_positions(forest, y)
    checks.check_length(positions, "y", len(votes), "row of X")
    is_training_set, mask, prior = _is_training_set(forest, X, positions), None, None
    if held_out and is_training_set:
        raise ValueError("held_out=True, but X and y are the data that forest was trained on")
    if not held_out:
        if is_training_set is False:
            raise ValueError(
                "X and y are not the data that forest was trained on, in the same order; for data "
                "that it has not seen, pass held_out=True"
            )
        mask = np.ones(votes.shape, bool, order="F")
        for member, drawn in enumerate(forest.estimators_samples_):
            mask[drawn, member] = False
        if not mask.any():
            raise ValueError(
                "every member saw every example; pass held-out data, with held_out=True"
            )
    if isinstance(forest, ensemble.AdaBoostClassifier):
        prior = forest.estimator_weights_[: votes.shape[1]]
        prior = prior / prior.sum()
    return vote.certify(
        votes,
        positions,
        mask=mask,
        method=method,
        weights=weights,
        prior=prior,
        delta=delta,
        workers=workers,
    )
