"""Traces that training rows leave in trees and nearest neighbours, in whatever order they come.

Finding none proves nothing: other models keep no such trace, and a few rows leave too little.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import compose, ensemble, feature_selection, model_selection, multiclass, multioutput
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import check_array

from pacbound.estimators._members import members

# New rows repeat a value that is rare among them less than two times in three. So many such
# coincidences in a row, with no miss, are not chance.
COINCIDENCES = 30
SURPRISE = 14.0  # nats: one chance in 10^6
MOST_MEMBERS, MOST_NODES = 20, 300

# Wrappers that hand their own input to one fitted model, or to several.
AROUND_ONE = (
    FrozenEstimator,
    model_selection.FixedThresholdClassifier,
    model_selection.TunedThresholdClassifierCV,
    SelfTrainingClassifier,
)
AROUND_SEVERAL = (
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    ensemble.StackingClassifier,
    ensemble.StackingRegressor,
    multiclass.OneVsOneClassifier,
    multiclass.OneVsRestClassifier,
    multiclass.OutputCodeClassifier,
    multioutput.MultiOutputClassifier,
    multioutput.MultiOutputRegressor,
)


def _wrapped(model: Any, X: Any) -> list[tuple[Any, Any]]:
    """The models just inside a wrapper, each with what it reads; none for any other model."""
    if isinstance(model, AROUND_ONE):  # a frozen model passes for its content, so look at its own
        return [(vars(model).get("estimator_", model.estimator), X)]
    if isinstance(model, AROUND_SEVERAL):
        return [(each, X) for each in model.estimators_]
    if isinstance(model, CalibratedClassifierCV):
        return [(each.estimator, X) for each in model.calibrated_classifiers_]
    if isinstance(model, compose.TransformedTargetRegressor):
        return [(model.regressor_, X)]
    if isinstance(model, feature_selection.RFE):
        return [(model.estimator_, model.transform(X))]
    if hasattr(model, "best_estimator_"):
        return [(model.best_estimator_, X)]
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
        return [(model.steps[-1][1], X)]
    return []


def _unwrapped(model: Any, X: Any) -> Iterator[tuple[Any, Any]]:
    """The models inside all wrappers. Each may have been trained on rows of its own."""
    inner = _wrapped(model, X)
    if not inner:
        yield model, X
    for each, features in inner:
        yield from _unwrapped(each, features)


def _parts(model: Any, X: Any) -> Iterator[tuple[Any, Any]]:
    """An ensemble's innermost members, which share its training rows; or else the model itself."""
    if not isinstance(model, ensemble.BaseEnsemble):
        yield model, X
        return
    for member, features in members(model, X):
        for inner in _unwrapped(member, features):
            yield from _parts(*inner)


def _as_numbers(X: Any, dtype: type) -> np.ndarray:
    """As scikit-learn's models read it, for which pandas's NA is NaN."""
    return check_array(X, dtype=dtype, order="C", ensure_all_finite=False)


def _fill_the_leaves(tree: Any, X: Any) -> bool:
    """Whether each leaf gets exactly as many rows as it was grown on."""
    leaves, held = tree.tree_.children_left < 0, tree.tree_.n_node_samples
    found = np.bincount(tree.apply(X), minlength=len(held))
    surprise = np.log(2 * np.pi * np.sort(held[leaves])[:-1]).sum() / 2
    return np.array_equal(found[leaves], held[leaves]) and surprise > SURPRISE


def _midpoints(tree: Any, X: Any) -> Iterator[tuple[int, float] | None]:
    """A threshold lies halfway between two training values that reached its node.

    Yields each split that a value occurring once explains so, and None for one that none explains.
    """
    nodes, features = tree.tree_, _as_numbers(X, np.float32)
    reached = tree.decision_path(X).tocsc()
    splits = np.flatnonzero((nodes.children_left >= 0) & np.isfinite(nodes.threshold))
    for node in splits[::-1][:MOST_NODES]:
        column, threshold = features[:, nodes.feature[node]], nodes.threshold[node]
        rows = reached.indices[reached.indptr[node] : reached.indptr[node + 1]]
        values = np.unique(column[rows]).astype(float)
        lows = values[(values < threshold) & np.isin(2 * threshold - values, values)]
        if not len(lows):
            yield None
            continue
        ends = lows[-1], 2 * threshold - lows[-1]
        if any(np.count_nonzero(column == end) == 1 for end in ends):
            yield int(nodes.feature[node]), float(threshold)


def _one_holds_the_other(first: Iterable[Hashable], second: Iterable[Hashable]) -> bool:
    """For two sets of rows, beyond what chance would give."""
    held, found = Counter(first), Counter(second)
    shared = held.keys() & found.keys()
    rare = max(sum(counts[row] == 1 for row in shared) for counts in (held, found))
    return len(shared) == min(len(held), len(found)) and rare >= COINCIDENCES


def _repeat_the_neighbours(stored: np.ndarray, X: Any) -> bool:
    return _one_holds_the_other(*(map(bytes, _as_numbers(x, float)) for x in (stored, X)))


def _row_hashes(X: Any) -> Iterator[int]:
    """Of rows that may hold text."""
    rows = np.asarray(X, object).reshape(len(X), -1).tolist()
    return (hash(tuple(map(str, row))) for row in rows)


def shares_rows(first: Any, second: Any) -> bool:
    """Whether a set of training rows holds the rows to judge by, or is held by them."""
    if first is second or sparse.issparse(first) or sparse.issparse(second):
        return first is second
    return _one_holds_the_other(_row_hashes(first), _row_hashes(second))


def _has_traces(model: Any, X: Any) -> bool:
    explained: set[tuple[int, float] | None] = set()
    for part, features in itertools.islice(_parts(model, X), MOST_MEMBERS):
        is_dense = not sparse.issparse(features)
        if isinstance(stored := getattr(part, "_fit_X", None), np.ndarray) and is_dense:
            return _repeat_the_neighbours(stored, features)
        if not hasattr(part, "tree_"):
            return False
        if _fill_the_leaves(part, features):
            return True
        if not is_dense or None in explained:  # one unexplained split ends the run
            continue
        for split in _midpoints(part, features):
            explained.add(split)
            if split is None:
                break
            if len(explained) >= COINCIDENCES:
                return True
    return False


def has_seen(model: Any, X: Any) -> bool:
    inner = itertools.islice(_unwrapped(model, X), MOST_MEMBERS)
    return any(_has_traces(each, features) for each, features in inner)
