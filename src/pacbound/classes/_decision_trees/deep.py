"""A tree of any depth on binned features: grown with a look-ahead, and labelled by the vote over
its prunings.

Nothing here is a certificate. docs/trees.md has the method, and csrc/classes/deep_trees.c the loop.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import _core
from pacbound._base import naming, special
from pacbound._base.memory import allocate, reserve
from pacbound._base.threads import map_tiles, spans, stop_if_abandoned
from pacbound.classes import _features
from pacbound.classes._decision_trees.rule import Node, TreeRule, joined

USUAL_KAPPA, OTHER_KAPPAS = 1 / 2, (1 / 8, 1 / 4, 3 / 4, 1.0)
FOLDS = 5
MOST_BINS = _core.MOST_BINS
MAX_DEPTH = 100  # a deeper tree would exhaust Python's stack when it is pickled
NODE_FIELDS = 5  # of a pb_node
COUNTS_AT_ONCE = 1 << 16


def _bin_starts(counts: np.ndarray, bins: int) -> np.ndarray:
    """Among distinct values with these counts, those that begin a bin, apart from the first.

    The bins are about equally full. A value that would overfill one counts as just filling it, so
    that a feature which is mostly 0 keeps its cuts for the rest.
    """
    if len(counts) <= bins:
        return np.arange(1, len(counts))
    fullest = np.sort(counts)[::-1][:bins]
    others = counts.sum() - np.cumsum(fullest) + fullest
    shares = others / (bins - np.arange(bins))  # of a bin, once the fuller values have their own
    weights = np.minimum(counts, shares[np.argmax(fullest <= shares)])
    middles = np.cumsum(weights) - weights / 2
    own_bins = np.floor(middles * bins / weights.sum())
    return np.flatnonzero(np.diff(own_bins)) + 1


def _thresholds(values: np.ndarray, bins: int) -> np.ndarray:
    """Each lies midway between two neighbouring values, or at the higher if that would round."""
    distinct, counts = np.unique(values, return_counts=True)
    starts = _bin_starts(counts, bins)
    lows, highs = distinct[starts - 1], distinct[starts]
    if values.dtype != np.float64:
        return highs
    middles = lows / 2 + highs / 2
    return np.where((lows < middles) & (middles <= highs), middles, highs)


def _fold_errors(examples: Examples, is_left_out: np.ndarray) -> np.ndarray:
    """For each kappa, whether the greedy tree of the other rows errs on each of these."""
    tree = examples.grow(np.flatnonzero(~is_left_out), looks_ahead=False)
    leaves = tree.leaves_of(examples.bins, np.flatnonzero(is_left_out))
    labels = [tree.votes(kappa).argmax(axis=1)[leaves] for kappa in (USUAL_KAPPA, *OTHER_KAPPAS)]
    return np.array(labels) != examples.y[is_left_out]


def chosen_kappa(errors: np.ndarray) -> float:
    """The usual one, whose errors are the first row, unless another wins by a standard error."""
    gains = errors[0].astype(np.int8) - errors[1:]
    totals = gains.sum(axis=1)
    is_clear = totals > gains.std(axis=1) * math.sqrt(errors.shape[1])
    return OTHER_KAPPAS[np.argmax(totals * is_clear)] if is_clear.any() else USUAL_KAPPA


def _as_nodes(tree: GrownTree, labels: np.ndarray, thresholds: list[np.ndarray]) -> Node | int:
    def build(at: int) -> Node | int:
        if not tree.belows[at]:
            return int(labels[at])
        feature = int(tree.features[at])
        threshold = thresholds[feature].item(tree.bins[at] - 1)
        return joined(feature, threshold, build(at + 1), build(int(tree.belows[at])))

    return build(0)


def deep_tree(X: Any, y: np.ndarray, bins: int, workers: int | None) -> TreeRule:
    """The rows must be in random order, as the folds go by position. Its `labels` are empty."""
    values = _features.exact_features(X, None, workers)
    classes, codes = np.unique(y, return_inverse=True)
    thresholds = [_thresholds(feature, min(bins, MOST_BINS)) for feature in values]
    binned = [_features.search(*pair, "right") for pair in zip(thresholds, values, strict=True)]
    examples = Examples(np.array(binned, np.uint8), codes, len(classes))
    rows = np.arange(len(y))

    def grow(fold: int | None) -> Any:
        if fold is None:
            return examples.grow(rows, looks_ahead=True)
        return _fold_errors(examples, rows % FOLDS == fold)

    folds = range(FOLDS) if len(y) >= FOLDS else range(0)
    tree, *errors = map_tiles(grow, [None, *folds], workers)
    kappa = chosen_kappa(np.hstack(errors)) if errors else USUAL_KAPPA
    root = _as_nodes(tree, tree.votes(kappa).argmax(axis=1), thresholds)
    columns = naming.column_names(X)
    names = tuple(_features.feature_names(columns, len(values)))
    return TreeRule(classes[:0], None, root, classes, names, _columns=columns)


@dataclass(frozen=True)
class GrownTree:
    """An entry for each node, as in pb_node; a node's first child is the next. `counts` has a row
    for each, with the number of its rows that have each label."""

    depths: np.ndarray
    choices: np.ndarray
    features: np.ndarray
    bins: np.ndarray
    belows: np.ndarray
    counts: np.ndarray

    def leaves_of(self, bins: np.ndarray, rows: np.ndarray) -> np.ndarray:
        nodes, moving = np.zeros(len(rows), np.int64), np.arange(len(rows))
        while True:
            moving = moving[self.belows[nodes[moving]] > 0]  # those not yet at a leaf
            if not len(moving):
                return nodes
            at = nodes[moving]
            is_above = bins[self.features[at], rows[moving]] >= self.bins[at]
            nodes[moving] = np.where(is_above, at + 1, self.belows[at])

    def levels(self) -> list[np.ndarray]:
        """The nodes that are split, from the root down."""
        inner = np.flatnonzero(self.belows)
        return [inner[self.depths[inner] == depth] for depth in range(self.depths.max())]

    def weights(self, kappa: float) -> tuple[np.ndarray, np.ndarray]:
        """For each node, log L and log Z: its weight as a leaf, and averaged over its prunings."""
        prior = 1 / self.counts.shape[1]
        risings = special.gammaln(np.arange(self.counts.max() + 1) + prior) - special.gammaln(prior)
        as_leaf = np.empty(len(self.counts))
        for span in spans(len(as_leaf), COUNTS_AT_ONCE // self.counts.shape[1]):
            stop_if_abandoned()
            counts = self.counts[span].astype(np.intp)
            as_leaf[span] = risings[counts].sum(axis=1) - special.gammaln(counts.sum(axis=1) + 1)
        averaged = as_leaf.copy()
        for nodes in reversed(self.levels()):
            as_split = averaged[nodes + 1] + averaged[self.belows[nodes]]
            as_split -= kappa * np.log(self.choices[nodes])
            averaged[nodes] = np.logaddexp(as_leaf[nodes], as_split) - math.log(2)
        return as_leaf, averaged

    def votes(self, kappa: float) -> np.ndarray:
        """A row for each node. At a leaf it holds each label's share of the prunings' vote."""
        as_leaf, averaged = self.weights(kappa)
        stops = np.where(self.belows > 0, np.minimum(np.exp(as_leaf - averaged) / 2, 1), 1)
        sizes = self.counts.sum(axis=1, keepdims=True)
        prior = 1 / self.counts.shape[1]

        def own_votes(nodes: np.ndarray) -> np.ndarray:
            return stops[nodes, None] * (self.counts[nodes] + prior) / (sizes[nodes] + 1)

        votes, reached = np.empty(self.counts.shape), np.ones(len(stops))
        votes[:1] = own_votes(np.arange(1))
        for nodes in self.levels():
            stop_if_abandoned()
            for children in (nodes + 1, self.belows[nodes]):
                reached[children] = reached[nodes] * (1 - stops[nodes])
                votes[children] = votes[nodes] + reached[children, None] * own_votes(children)
        return votes


class Examples:
    """As pb_examples. `bins` has a row for each feature, and `y` holds codes below `labels`."""

    def __init__(self, bins: np.ndarray, y: np.ndarray, labels: int) -> None:
        features, n = bins.shape
        self.bins, self.y, self._labels = bins, y.astype(np.int32), labels
        self._usual = np.array([np.bincount(row).argmax() for row in bins], np.uint8)
        reserve(6 * bins.size, "the index of the rows by their bins")
        is_entry = np.ascontiguousarray(self._usual != bins.T)
        entries = bins.T + MOST_BINS * np.arange(features, dtype=np.uint32)
        self._entries = entries[is_entry]
        self._starts = np.append(0, np.cumsum(is_entry.sum(axis=1)))
        k = np.arange(n + 1)
        risings = special.gammaln(k + 1 / labels) - special.gammaln(1 / labels)
        self._tables = np.array([special.xlogy(k, k), special.gammaln(k + 1), risings])

    def grow(self, rows: np.ndarray, *, looks_ahead: bool) -> GrownTree:
        advice = f"y has {self._labels:,} distinct labels; is it a target for regression?"
        reserve(4 * MOST_BINS * len(self.bins) * self._labels, "a node's histogram", advice)
        nodes = allocate((2 * len(rows), NODE_FIELDS), np.int32)
        examples = self.bins, self._usual, self._entries, self._starts, self.y, self._labels
        size = _core.grow_tree(
            *examples, self._tables, MAX_DEPTH, rows.astype(np.int32), looks_ahead, nodes
        )
        reserve(5 * 8 * size * self._labels, f"the votes of {size:,} nodes", advice)
        depths, choices, features, bins, belows = nodes[:size].T.copy()
        counts = np.zeros((size, self._labels))
        tree = GrownTree(depths, choices, features, bins, belows, counts)
        np.add.at(counts, (tree.leaves_of(self.bins, rows), self.y[rows]), 1)
        for level in reversed(tree.levels()):
            stop_if_abandoned()
            counts[level] = counts[level + 1] + counts[belows[level]]
        return tree
