"""Conjunctions of one threshold on each of two or three features."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import kernels
from pacbound._engine import allocate_words
from pacbound._threads import spans
from pacbound.classes import _features
from pacbound.classes._growth import sauer_bound
from pacbound.classes._listed import ListedClass
from pacbound.classes._protocol import Rule

MOST_CELLS = 1 << 25


@dataclass(frozen=True, eq=False, repr=False)
class ConjunctionRule(Rule):
    """Predicts 1 where every feature is at least its threshold; -inf leaves a feature free."""

    thresholds: tuple[float, ...]
    feature_names: tuple[str, ...]

    def predict(self, X: ArrayLike) -> np.ndarray:
        points = _features.new_points(X, self._columns, len(self.thresholds))
        return np.all(list(map(_features.at_least, points, self.thresholds)), axis=0)

    def __repr__(self) -> str:
        if math.inf in self.thresholds:
            return "always 0"
        named = zip(self.feature_names, self.thresholds, strict=True)
        conditions = [f"{name} >= {t!r}" for name, t in named if t > -math.inf]
        return f"1 if {' and '.join(conditions)}" if conditions else "always 1"


class Conjunctions(ListedClass):
    """The rules 1[x[0] >= t0 and x[1] >= t1 (and x[2] >= t2)], and the one that is always 0.

    Negate a feature to turn its direction. `grid` is as in `Stumps`. The table of all threshold
    combinations may have 2**25 cells: 5,791 distinct values on each of two features, 321 on three.
    """

    def __init__(self, X: ArrayLike, *, grid: Any = None) -> None:
        values = _features.exact_features(X, None, None)
        self._take_names(X)
        if len(values) not in (2, 3):
            raise ValueError(f"X must have 2 or 3 features, not {len(values)}")
        self._names = tuple(_features.feature_names(self._column_names, len(values)))
        # Along each axis, step 0 is the threshold -inf and the last step is +inf.
        self._steps = (
            [np.unique(row)[1:] for row in values]
            if grid is None
            else _features.as_grids(grid, len(values), self._column_names)
        )
        self._shape = tuple(len(steps) + 2 for steps in self._steps)
        if math.prod(self._shape) > MOST_CELLS:
            raise kernels.TooLargeError(
                f"Conjunctions would need {' x '.join(map(str, self._shape))} cells, and the limit "
                f"is {MOST_CELLS:,}; pass a coarser grid=, fixed without looking at these points"
            )
        self._ranks = [
            _features.search(steps, row, "right")
            for steps, row in zip(self._steps, values, strict=True)
        ]
        self._cells = np.ravel_multi_index(self._ranks, self._shape)
        self._members = np.flatnonzero(self._is_member(distinct=grid is None))
        super().__init__(len(values[0]), [len(self._members)], grid is not None, None)

    def _sums_above(self, cost: np.ndarray | None) -> np.ndarray:
        table = np.bincount(self._cells, cost, math.prod(self._shape)).reshape(self._shape)
        for axis in range(table.ndim):
            np.cumsum(np.flip(table, axis), axis, out=np.flip(table, axis))
        return table

    def _is_member(self, distinct: bool) -> np.ndarray:
        """A labeling's one representative is the cell where raising any threshold loses a point."""
        finite = (slice(None, -1),) * len(self._shape)
        is_member = np.zeros(self._shape, bool)
        is_member[finite] = is_member.flat[-1] = True
        if distinct:
            counts = self._sums_above(None)
            for axis in range(counts.ndim):
                raised = (*finite[:axis], slice(1, None), *finite[axis + 1 :])
                is_member[finite] &= counts[finite] > counts[raised]
        return is_member

    @functools.cached_property
    def n_dichotomies(self) -> int:
        """The exact number of distinct labelings of the points."""
        return int(self._is_member(True).sum()) if self.fixed_in_advance else self.n_members

    @property
    def compression(self) -> tuple[int, float]:
        """How many sample points describe a member, and the logarithm of the descriptions."""
        return len(self._shape), math.log((self.n_points + 1) ** len(self._shape) + 1)

    def _growth_ceiling(self, size: int) -> int:
        return sauer_bound(size, len(self._shape))

    def _energies(self, block: int, cost: np.ndarray) -> np.ndarray:
        return self._sums_above(cost).ravel()[self._members]

    def _ones(self, block: int, weights: np.ndarray) -> np.ndarray:
        table = np.zeros(self._shape)
        table.ravel()[self._members] = weights
        for axis in range(table.ndim):
            np.cumsum(table, axis, out=table)
        return table.ravel()[self._cells]

    def _rule(self, index: int) -> ConjunctionRule:
        cell = np.unravel_index(self._members[index], self._shape)
        labels = np.all([rank >= step for rank, step in zip(self._ranks, cell, strict=True)], 0)
        thresholds = tuple(
            [-math.inf, *steps.tolist(), math.inf][step]
            for steps, step in zip(self._steps, cell, strict=True)
        )
        return ConjunctionRule(labels, index, thresholds, self._names, _columns=self._column_names)

    def predictions(self) -> kernels.BitMatrix:
        """A (points, members) matrix, in the order of `errors`."""
        words = allocate_words(self.n_points, self.n_members)
        above = [
            kernels.pack(rank[:, None] >= np.arange(length)).words
            for rank, length in zip(self._ranks, self._shape, strict=True)
        ]
        for span in spans(self.n_members, (1 << 20) // words.shape[1]):
            cell = np.unravel_index(self._members[span], self._shape)
            words[span] = np.bitwise_and.reduce([a[c] for a, c in zip(above, cell, strict=True)])
        return kernels.BitMatrix._wrap(words, self.n_points)
