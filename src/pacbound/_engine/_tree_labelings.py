"""Every labeling that the trees give to a few points, without listing the trees.

A set of the points is an integer, with a bit for each, and so is a labeling.
"""

from __future__ import annotations

import functools

import numpy as np

from pacbound._engine._tree_cuts import Cuts


def tree_labelings(cuts: Cuts, depth: int, points: np.ndarray) -> np.ndarray:
    """The distinct ones, in rising order."""
    holds = cuts.ranks[:, points][cuts.features] > cuts.steps[:, None]
    cut_sets = np.unique(holds @ (1 << np.arange(len(points))))

    @functools.cache
    def labelings(subset: int, depth: int) -> np.ndarray:
        sides = cut_sets & subset
        sides = np.unique(np.minimum(sides, subset ^ sides))  # a split, whichever side holds
        found = np.unique([0, subset, *sides, *(subset ^ sides)])
        if depth == 1:
            return found
        # Even splits come first, since they are the likeliest to give every labeling at once.
        unevenness = np.abs(2 * np.bitwise_count(sides).astype(int) - subset.bit_count())
        for side in sides[np.argsort(unevenness, kind="stable")].tolist():
            if len(found) == 1 << subset.bit_count():
                break
            both = labelings(side, depth - 1)[:, None] | labelings(subset ^ side, depth - 1)
            found = np.union1d(found, both)
        return found

    return labelings((1 << len(points)) - 1, depth)
