"""One decision tree, without the splits that change nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound._base._stored import public, stored
from pacbound._base.reports import Result, printable
from pacbound.classes import _features
from pacbound.classes._protocol import Rule


@stored("Node")
@dataclass(frozen=True)
class Node(Result):
    """`above` takes the points whose `feature` is at least `threshold`. A leaf is a code."""

    feature: int
    threshold: Any
    above: Node | int
    below: Node | int


def pruned(cuts: Sequence[tuple[int, Any]], leaves: Sequence[int | None]) -> Node | int:
    """From a complete tree, given level by level. A leaf of None may predict anything."""

    def build(at: int, floors: dict[int, Any], ceilings: dict[int, Any]) -> Node | int | None:
        if at >= len(cuts):
            return leaves[at - len(cuts)]
        feature, threshold = cuts[at]
        if threshold <= floors.get(feature, -np.inf):
            return build(2 * at + 1, floors, ceilings)
        if threshold >= ceilings.get(feature, np.inf):
            return build(2 * at + 2, floors, ceilings)
        above = build(2 * at + 1, floors | {feature: threshold}, ceilings)
        below = build(2 * at + 2, floors, ceilings | {feature: threshold})
        if above is None or below is None:
            return below if above is None else above
        return joined(feature, threshold, above, below)

    return build(0, {}, {}) or 0


def joined(feature: int, threshold: Any, above: Node | int, below: Node | int) -> Node | int:
    """The node, or a simpler one that predicts the same."""
    if above == below:
        return above
    if isinstance(above, Node) and above.feature == feature and above.below == below:
        return above
    if isinstance(below, Node) and below.feature == feature and below.above == above:
        return below
    return Node(feature, threshold, above, below)


def leaf_codes(node: Node | int, features: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    if not isinstance(node, Node):
        return np.full(len(rows), node)
    codes = np.empty(len(rows), int)
    if not len(rows):
        return codes
    is_above = _features.at_least(features[node.feature][rows], node.threshold)
    codes[is_above] = leaf_codes(node.above, features, rows[is_above])
    codes[~is_above] = leaf_codes(node.below, features, rows[~is_above])
    return codes


@public("pacbound.classes")
@dataclass(frozen=True, eq=False, repr=False)
class TreeRule(Rule):
    """One decision tree, from `Trees` or `pacbound.estimators.CertifiedTreeClassifier`.

    It is held, and printed, without the splits that change nothing, so it may be shallower than
    the depth of its class.

    Attributes
    ----------
    labels : ndarray of shape (n_points,)
        The tree's predictions on the class's own points, as entries of `classes`.
    index : None
        This class does not number its rules.
    root : object or int
        The top node. A leaf is an integer, a position in `classes`. Any other node has a
        ``feature`` (a position), a ``threshold`` and two children: ``above`` takes the points whose
        feature is at least the threshold, and ``below`` the rest.
    classes : ndarray
        The labels that a leaf can predict. They are False and True, unless the tree comes from
        `Trees.best_tree` or `Trees.cheapest_tree`.
    feature_names : tuple of str
        The features' names, as the rule prints them.

    Examples
    --------
    >>> import pacbound as pb
    >>> trees = pb.classes.Trees([1, 2, 3, 4], depth=2, grid=[2.5])
    >>> tree = trees.best_tree(["low", "low", "high", "high"])
    >>> tree
    if x >= 2.5: high
    else: low
    >>> print(tree.root.threshold, tree.predict([0, 9]))
    2.5 ['low' 'high']
    """

    root: Node | int
    classes: np.ndarray
    feature_names: tuple[str, ...]

    def predict(self, X: ArrayLike) -> np.ndarray:
        features = _features.new_points(X, self._columns, len(self.feature_names))
        return self.classes[leaf_codes(self.root, features, np.arange(len(features[0])))]

    def _label(self, code: int) -> str:
        label = self.classes[code]
        return printable(int(label) if self.classes.dtype == bool else label)

    def _lines(self, node: Node) -> Iterator[str]:
        name = printable(self.feature_names[node.feature])
        for head, child in (
            (f"if {name} >= {node.threshold!r}:", node.above),
            ("else:", node.below),
        ):
            if isinstance(child, Node):
                yield head
                yield from ("  " + line for line in self._lines(child))
            else:
                yield f"{head} {self._label(child)}"

    def __repr__(self) -> str:
        if isinstance(self.root, Node):
            return "\n".join(self._lines(self.root))
        return f"always {self._label(self.root)}"
