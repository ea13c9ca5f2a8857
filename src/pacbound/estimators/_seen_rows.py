"""Traces that training rows leave in trees and in models that store rows, in any order.

Finding none proves nothing: other models keep no such trace, and a few rows leave too little.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import (
    compose,
    ensemble,
    feature_selection,
    model_selection,
    multiclass,
    multioutput,
    svm,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import check_array

from pacbound._base import naming
from pacbound._inference.data.refutations import (
    fingerprints,
    shares_rows,
    shows_rows,
    splits_copies,
)
from pacbound.estimators._members import members

# New rows repeat a value that is rare among them less than two times in three. So many such
# coincidences in a row, with no miss, are not chance.
COINCIDENCES = 30
SURPRISE = 14.0  # nats: one chance in 10^6
MOST_MEMBERS, MOST_NODES = 20, 300
SMALL_NODE = 16  # rows; more would lie about a threshold by chance, even in single precision
LOOK_ALIKE_FACTOR = 4
MOSTLY = 0.5
# Of kernel ridge, Gaussian processes and nearest neighbours, which have no public name for theirs.
STORES = ("X_fit_", "X_train_", "_fit_X")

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


def _regularity(column: np.ndarray) -> float:
    """The share of the distinct values that lie halfway between their neighbours, as rounded."""
    values = np.unique(column)
    if len(values) < 3:
        return 1.0
    bends = np.abs(np.diff(values.astype(float), 2))
    return float(np.mean(bends <= np.spacing(np.abs(values[1:-1]))))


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
        is_rare = any(np.count_nonzero(column == end) == 1 for end in ends)
        if is_rare and _regularity(column) < MOSTLY:  # among ids, every value is rare
            yield int(nodes.feature[node]), float(threshold)


def _mirrored(nodes: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes at which two offsets are opposite, and those at which two are equal."""
    order = np.lexsort((offsets, np.abs(offsets), nodes))
    nodes, offsets = nodes[order], offsets[order]
    is_one_node = nodes[1:] == nodes[:-1]
    are_opposite = is_one_node & (offsets[1:] == -offsets[:-1])
    are_equal = is_one_node & (offsets[1:] == offsets[:-1])
    return np.unique(nodes[1:][are_opposite]), np.unique(nodes[1:][are_equal])


def _exact_midpoints(tree: Any, X: Any) -> tuple[set[tuple[int, float]], float]:
    """The small nodes' splits that lie halfway between two rows, and how many chance explains.

    This finds a part of the training rows among new ones, if the features are fine-grained. New
    rows tie at least as often as they lie opposite each other, whatever their law. Rows on a
    lattice without ties, such as ids, lie about a threshold as they lie about each other.
    """
    splits, features = tree.tree_, _as_numbers(X, np.float32)
    rows, nodes = tree.decision_path(X).nonzero()
    is_tried = (splits.children_left >= 0) & np.isfinite(splits.threshold)
    sizes = np.bincount(nodes, minlength=splits.node_count)
    is_tried &= (sizes >= 2) & (sizes <= SMALL_NODE)
    rows, nodes = rows[is_tried[nodes]], nodes[is_tried[nodes]]
    offsets = features[rows, splits.feature[nodes]] - splits.threshold[nodes]
    opposite, tied = _mirrored(nodes, offsets)
    found = np.setdiff1d(opposite, tied)
    if not len(found):
        return set(), len(tied)
    columns, uses = np.unique_counts(splits.feature[nodes])
    on_lattice = float(uses / 2 @ [_regularity(features[:, column]) for column in columns])
    places = zip(splits.feature[found].tolist(), splits.threshold[found].tolist(), strict=True)
    return set(places), len(tied) + on_lattice


def _hold_some_training_rows(trees: list[tuple[Any, Any]]) -> bool:
    found: set[tuple[int, float]] = set()
    look_alikes, tried = 0.0, 0
    for tree, features in trees:
        places, count = _exact_midpoints(tree, features)
        found |= places
        look_alikes += count
        tried += tree.tree_.n_leaves
        if len(found) >= COINCIDENCES + LOOK_ALIKE_FACTOR * look_alikes:
            return True
        if tried > MOST_NODES and len(found) <= LOOK_ALIKE_FACTOR * look_alikes:
            break
    return False


def _explain_every_split(trees: list[tuple[Any, Any]]) -> bool:
    explained = set()
    for split in itertools.chain.from_iterable(itertools.starmap(_midpoints, trees)):
        if split is None:
            return False
        explained.add(split)
        if len(explained) >= COINCIDENCES:
            return True
    return False


def _are_stored(model: Any, X: Any) -> bool:
    """For a model that keeps its training rows, or some of them."""
    if isinstance(model, svm.SVC | svm.NuSVC | svm.SVR | svm.NuSVR):
        kept = model.support_vectors_
        return kept.shape[0] > 0 and shows_rows(fingerprints(kept), _prints_like(kept, X))
    stored = next((getattr(model, name) for name in STORES if hasattr(model, name)), None)
    if not hasattr(stored, "dtype") or getattr(model, "metric", None) == "precomputed":
        return False
    return shares_rows(fingerprints(stored), _prints_like(stored, X))


def _prints_like(stored: Any, X: Any) -> np.ndarray:
    dtype = stored.dtype if stored.dtype.kind == "f" else "numeric"
    return fingerprints(check_array(X, accept_sparse=True, dtype=dtype, ensure_all_finite=False))


def _has_traces(model: Any, X: Any) -> bool:
    parts = list(itertools.islice(_parts(model, X), MOST_MEMBERS))
    if not hasattr(parts[0][0], "tree_"):
        return _are_stored(*parts[0])
    trees = [(part, features) for part, features in parts if hasattr(part, "tree_")]
    if any(itertools.starmap(_fill_the_leaves, trees)):
        return True
    dense = [(tree, features) for tree, features in trees if not sparse.issparse(features)]
    return _explain_every_split(dense) or _hold_some_training_rows(dense)


def _are_cut_from_one_table(train: Any, X: Any, old: np.ndarray, new: np.ndarray) -> bool:
    """Whether their memory or their row labels show that even one row is in both."""
    if isinstance(train, np.ndarray) and isinstance(X, np.ndarray):
        return np.shares_memory(train, X) and bool(np.isin(new, old).any())
    old_ids, new_ids = naming.row_labels(train), naming.row_labels(X)
    if old_ids is None or new_ids is None or not old_ids.is_unique:
        return False
    places = old_ids.get_indexer(new_ids)
    namesakes = new[places >= 0]
    if not np.array_equal(old[places[places >= 0]], namesakes):  # two numberings, which differ
        return False
    distinct, counts = np.unique_counts(np.concatenate([old, new]))
    return bool(np.isin(namesakes, distinct[counts == 2]).any())


def overlaps(train: Any, y_train: Any, X: Any, y: Any) -> bool:
    """Whether a training set holds examples of X and y, other than by chance."""
    if train is X:
        return True
    names = naming.column_names(X)
    if names is not None and {*names} <= {*(naming.column_names(train) or ())}:
        train = naming.aligned_columns(train, names, "X_train", extra=True)
    old, new = fingerprints(train), fingerprints(X)
    if _are_cut_from_one_table(train, X, old, new) or shares_rows(old, new):
        return True
    return splits_copies(fingerprints(old, y_train), fingerprints(new, y))


def has_seen(model: Any, X: Any) -> bool:
    inner = itertools.islice(_unwrapped(model, X), MOST_MEMBERS)
    return any(_has_traces(each, features) for each, features in inner)
