"""A tree of any depth: grown with a look-ahead, and labelled by the vote over its prunings.

docs/trees.md has the method. Nothing here is a certificate.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pacbound._engine import MOST_BINS, Examples, GrownTree
from pacbound._input import naming
from pacbound._system.threads import map_tiles
from pacbound.classes import _features
from pacbound.classes._tree_rule import Node, TreeRule, joined

USUAL_KAPPA, OTHER_KAPPAS = 1 / 2, (1 / 8, 1 / 4, 3 / 4, 1.0)
FOLDS = 5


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
    examples, rows = Examples(np.array(binned, np.uint8), codes, len(classes)), np.arange(len(y))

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
