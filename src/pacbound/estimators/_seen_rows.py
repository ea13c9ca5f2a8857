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
from sklearn.ensemble import BaseEnsemble
from sklearn.pipeline import Pipeline

from pacbound.estimators._members import members

# New rows repeat a value that is rare among them less than two times in three. So many such
# coincidences in a row, with no miss, are not chance.
COINCIDENCES = 30
SURPRISE = 14.0  # nats: one chance in 10^6
MOST_MEMBERS, MOST_NODES = 20, 300


def _parts(model: Any, X: Any) -> Iterator[tuple[Any, Any]]:
    """The innermost fitted models, each with what it reads."""
    if hasattr(model, "best_estimator_"):
        yield from _parts(model.best_estimator_, X)
    elif isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
        yield from _parts(model.steps[-1][1], X)
    elif isinstance(model, BaseEnsemble):
        for member, features in members(model, X):
            yield from _parts(member, features)
    else:
        yield model, X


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
    nodes, features = tree.tree_, np.asarray(X, np.float32)
    reached = tree.decision_path(X).tocsc()
    for node in np.flatnonzero((nodes.children_left >= 0) & np.isfinite(nodes.threshold))[::-1][
        :MOST_NODES
    ]:
        column, threshold = features[:, nodes.feature[node]], nodes.threshold[node]
        rows = reached.indices[reached.indptr[node] : reached.indptr[node + 1]]
        values = np.unique(column[rows]).astype(float)
        lows = values[(values < threshold) & np.isin(2 * threshold - values, values)]
        if not len(lows):
            yield None
        elif (
            min(np.count_nonzero(column == end) for end in (lows[-1], 2 * threshold - lows[-1]))
            == 1
        ):
            yield int(nodes.feature[node]), float(threshold)


def _one_holds_the_other(first: Iterable[Hashable], second: Iterable[Hashable]) -> bool:
    """For two sets of rows, beyond what chance would give."""
    held, found = Counter(first), Counter(second)
    shared = held.keys() & found.keys()
    rare = max(sum(counts[row] == 1 for row in shared) for counts in (held, found))
    return len(shared) == min(len(held), len(found)) and rare >= COINCIDENCES


def _repeat_the_neighbours(stored: np.ndarray, X: Any) -> bool:
    return _one_holds_the_other(*(map(bytes, np.ascontiguousarray(x, float)) for x in (stored, X)))


def _row_hashes(X: Any) -> Iterator[int]:
    """Of rows that may hold text."""
    rows = np.asarray(X, object).reshape(len(X), -1).tolist()
    return (hash(tuple(map(str, row))) for row in rows)


def shares_rows(first: Any, second: Any) -> bool:
    """Whether a set of training rows holds the rows to judge by, or is held by them."""
    if first is second or sparse.issparse(first) or sparse.issparse(second):
        return first is second
    return _one_holds_the_other(_row_hashes(first), _row_hashes(second))


def has_seen(model: Any, X: Any) -> bool:
    explained: set[tuple[int, float] | None] = set()
    for part, features in itertools.islice(_parts(model, X), MOST_MEMBERS):
        is_dense = not sparse.issparse(features)
        if isinstance(stored := getattr(part, "_fit_X", None), np.ndarray) and is_dense:
            return _repeat_the_neighbours(stored, features)
        if not hasattr(part, "tree_"):
            return False
        if _fill_the_leaves(part, features):
            return True
        for split in _midpoints(part, features) if is_dense and None not in explained else ():
            explained.add(split)
            if split is None:
                break
            if len(explained) >= COINCIDENCES:
                return True
    return False
