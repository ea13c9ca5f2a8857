"""The members of a fitted ensemble, and whether their left-out examples can judge them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, tree
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter, validate_data

from pacbound._inference.data.refutations import FALSE_REFUSAL

FORESTS = (ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier)
BAGGED = (*FORESTS, ensemble.BaggingClassifier)
# Bagging hands a member that takes weights all the rows, the left-out ones at weight 0. These
# learn nothing from such rows, unless their solver visits rows at random.
BLIND_TO_WEIGHT_ZERO = (
    tree.DecisionTreeClassifier,
    tree.ExtraTreeClassifier,
    linear_model.LogisticRegression,
    linear_model.RidgeClassifier,
    naive_bayes.BernoulliNB,
    naive_bayes.ComplementNB,
    naive_bayes.MultinomialNB,
)


def members(model: Any, X: Any) -> Iterator[tuple[Any, Any]]:
    """Each member with the features that it reads."""
    features = validate_data(
        model, X, reset=False, accept_sparse="csr", dtype=None, ensure_all_finite=False
    )
    if hasattr(model, "estimators_features_"):
        views = (features[:, columns] for columns in model.estimators_features_)
        return zip(model.estimators_, views, strict=True)
    is_table = isinstance(model.estimators_, np.ndarray)  # as in gradient boosting
    return (
        (each, features) for each in (model.estimators_.flat if is_table else model.estimators_)
    )


def member_votes(model: Any, X: Any) -> np.ndarray:
    """(examples, members) positions in `model.classes_`."""
    votes = [member.predict(features) for member, features in members(model, X)]
    if not isinstance(model, BAGGED):  # the members of the others predict the labels themselves
        votes = [np.searchsorted(model.classes_, labels) for labels in votes]
    return np.array(votes, np.min_scalar_type(len(model.classes_))).T


def sees_left_out_rows(member: Any) -> bool:
    if not has_fit_parameter(member, "sample_weight"):
        return False
    visits_at_random = getattr(member, "solver", "") in ("sag", "saga")
    return type(member) not in BLIND_TO_WEIGHT_ZERO or visits_at_random


def _is_weighted(model: Any, bags: list[np.ndarray]) -> bool:
    if any(getattr(part, "class_weight", None) for part in (model, *model.estimators_)):
        return True
    # Where scikit-learn draws the bags by the weights, no public attribute shows them.
    if getattr(model, "_sample_weight", None) is not None:
        return True
    # Where it hands them to the members, as 1.6 does, a tree weighs more or less than its bag.
    return any(
        hasattr(member, "tree_") and member.tree_.weighted_n_node_samples[0] != len(bag)
        for member, bag in zip(model.estimators_, bags, strict=True)
    )


def are_drawn_from(bags: list[np.ndarray], n: int) -> bool:
    """Whether the bags hold none but n rows, and miss no more of the last than chance would."""
    reached = max(int(bag.max()) for bag in bags) + 1
    draws = sum(map(len, bags))
    return reached <= n and draws * math.log(reached / n) > math.log(FALSE_REFUSAL)


def out_of_bag_obstacle(model: Any) -> str | None:
    """Why the members may depend on the examples outside their bags, if they may."""
    if not isinstance(model, BAGGED):
        return "its members were not trained on independent random subsets"
    if all(type(model).fit is not kind.fit for kind in BAGGED):
        return "it has its own way of drawing the bags, which may depend on the labels"
    if isinstance(model, FORESTS) and not model.bootstrap:
        return "with bootstrap=False every tree saw every example"
    bags = model.estimators_samples_
    if len(bags) != len(model.estimators_):
        return "after a warm start it knows the bags of its last members only"
    if _is_weighted(model, bags):
        return "class or sample weights let the left-out labels shape the members"
    for member in model.estimators_:
        if any(isinstance(p, FrozenEstimator) for p in (member, *member.get_params().values())):
            return "a frozen part of its members was fitted on other rows than their bags"
        if sees_left_out_rows(member):
            return (
                f"a bagged {type(member).__name__} gets the left-out rows at weight 0, and may "
                "learn from them (wrapped in make_pipeline, it would be fitted on its bag alone)"
            )
    return None


def has_plain_leaves(member: Any) -> bool:
    """Whether it is a tree whose leaves hold the shares of the labels that reached them."""
    return hasattr(member, "tree_") and getattr(member, "monotonic_cst", None) is None


def _leaves_count(member: Any, features: Any, positions: np.ndarray, bag: np.ndarray) -> bool:
    nodes, classes = member.tree_, member.classes_.astype(int)
    width = max(classes.max(), positions.max()) + 1
    cells = member.apply(features)[bag] * width + positions[bag]
    counts = np.bincount(cells, minlength=nodes.node_count * width).reshape(-1, width)
    leaves = nodes.children_left < 0
    expected = nodes.value[leaves, 0] * nodes.weighted_n_node_samples[leaves, None]
    return np.allclose(counts[leaves][:, classes], expected, rtol=0, atol=1e-3)


def _fits_again(member: Any, features: Any, positions: np.ndarray, bag: np.ndarray) -> bool:
    """Bagging seeded the member, so the same rows give the same predictions."""
    twin = clone(member)
    if has_fit_parameter(member, "sample_weight"):
        twin.fit(features, positions, sample_weight=np.bincount(bag, minlength=len(positions)))
    else:
        twin.fit(features[bag], positions[bag])
    return np.array_equal(twin.predict(features), member.predict(features))


def was_fitted_on(model: Any, X: Any, positions: np.ndarray) -> bool:
    """Whether every member is what its bag of these rows, in this order, gives."""
    bags = model.estimators_samples_
    if not are_drawn_from(bags, len(positions)):
        return False
    return all(
        (_leaves_count if has_plain_leaves(member) else _fits_again)(member, view, positions, bag)
        for (member, view), bag in zip(members(model, X), bags, strict=True)
    )
