"""Conjunctions of one threshold on each of two or three features.

The thresholds part the space into a table of cells. A member is a cell, and predicts 1 at or beyond
it on every axis, so running sums along the axes give all the members' energies at once.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import kernels
from pacbound._base._stored import public
from pacbound._base.reports import printable
from pacbound._base.threads import spans
from pacbound.classes import _features
from pacbound.classes._base import BuiltIn
from pacbound.classes._bundles import LANES, MEMBERS_AT_ONCE, Bundle, Plan, pooled
from pacbound.classes._listed import ListedClass
from pacbound.classes._protocol import Rule
from pacbound.classes._shattering import sauer_bound
from pacbound.kernels._distances.bit_matrix import from_words
from pacbound.kernels._distances.packing import allocate_words

MOST_CELLS = 1 << 25


@public("pacbound.classes")
@dataclass(frozen=True, eq=False, repr=False)
class ConjunctionRule(Rule):
    """A rule that predicts 1 where every feature is at least its threshold, from `Conjunctions`.

    Attributes
    ----------
    labels : ndarray of bool, shape (n_points,)
        The rule's predictions on the class's own points.
    index : int
        Its position among the members of its class.
    thresholds : tuple of float
        One for each feature. ``-inf`` leaves a feature free, and ``inf`` makes the rule always 0.
    feature_names : tuple of str
        The features' names, as the rule prints them.

    Examples
    --------
    >>> import pacbound as pb
    >>> rule = pb.classes.Conjunctions([[0, 0], [0, 1], [1, 0], [1, 1]]).argmin([1, -1, 1, -1])
    >>> rule
    1 if x[1] >= 1.0
    >>> rule.thresholds
    (-inf, 1.0)
    """

    thresholds: tuple[float, ...]
    feature_names: tuple[str, ...]

    def predict(self, X: ArrayLike) -> np.ndarray:
        points = _features.new_points(X, self._columns, len(self.thresholds))
        return np.all(list(map(_features.at_least, points, self.thresholds)), axis=0)

    def __repr__(self) -> str:
        if math.inf in self.thresholds:
            return "always 0"
        named = zip(self.feature_names, self.thresholds, strict=True)
        conditions = [f"{printable(name)} >= {t!r}" for name, t in named if t > -math.inf]
        return f"1 if {' and '.join(conditions)}" if conditions else "always 1"


@public("pacbound.classes")
class Conjunctions(BuiltIn, ListedClass):
    """The rules that predict 1 where each of two or three features is at least its own threshold.

    A rule may leave features free, and the rule that is always 0 is a member too. Without `grid`,
    the members are the distinct labelings of `X`. Negate a feature to turn its direction.

    Parameters
    ----------
    X : array_like of shape (n_points, 2) or (n_points, 3)
        The points.
    grid : array_like, list of array_like or mapping, optional
        Thresholds that were fixed without looking at the sample, in any form that `Stumps` takes.

    Attributes
    ----------
    n_points, n_members : int
        The numbers of points and of members.
    log_size : float
        The logarithm of `n_members`.
    fixed_in_advance : bool
        Whether `grid` was given, and does not plainly come from these points.

    Raises
    ------
    pacbound.kernels.TooLargeError
        If the table of all combinations of thresholds would have more than ``2**25`` cells. That
        allows 5,791 distinct values on each of two features, or 321 on each of three.

    Notes
    -----
    A query passes over the points and over that table, whose size is about the product of the
    features' numbers of distinct values, or of grid values. The rules are of the type
    `ConjunctionRule`.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> X = np.random.default_rng(0).integers(10, size=(500, 2))
    >>> y = (X[:, 0] >= 3) & (X[:, 1] >= 6)
    >>> found = pb.certify(pb.classes.Conjunctions(X, grid=np.arange(1, 10)), y=y)
    >>> print(f"{found.rule}: true error at most {found.bound:.3f}")
    1 if x[0] >= 3.0 and x[1] >= 6.0: true error at most 0.012
    """

    def __init__(self, X: ArrayLike, *, grid: Any = None) -> None:
        values = _features.exact_features(X, None, None)
        self._take_points(X, len(values[0]), None)
        if len(values) not in (2, 3):
            raise ValueError(f"X must have 2 or 3 features, not {len(values)}")
        self._names = tuple(_features.feature_names(self._column_names, len(values)))
        # Along each axis, step 0 is the threshold -inf and the last step is +inf.
        if grid is None:
            self._steps = [np.unique(row)[1:] for row in values]
        else:
            self._steps = self._take_grid(grid, values)
        if math.prod(self._shape) > MOST_CELLS:
            raise kernels.TooLargeError(
                f"Conjunctions would need {' x '.join(map(str, self._shape))} cells, and the limit "
                f"is {MOST_CELLS:,}; pass a coarser grid=, fixed without looking at these points"
            )
        self._ranks = [
            _features.search(steps, row, "right")
            for steps, row in zip(self._steps, values, strict=True)
        ]

    @functools.cached_property
    def _shape(self) -> tuple[int, ...]:
        return tuple(len(steps) + 2 for steps in self._steps)

    @functools.cached_property
    def _cells(self) -> np.ndarray:
        return np.ravel_multi_index(self._ranks, self._shape)

    @functools.cached_property
    def _members(self) -> np.ndarray:
        return np.flatnonzero(self._is_member(distinct=not self._on_grid))

    @functools.cached_property
    def _offsets(self) -> np.ndarray:
        return np.array([0, len(self._members)])

    def _count_in_words(self) -> str:
        return f"{math.prod(length - 1 for length in self._shape) + 1:,}"

    def _coordinates(self) -> list[np.ndarray]:
        return self._ranks

    def _search_steps(self) -> float:
        return self.n_points + len(self._shape) * math.prod(self._shape)

    def _sums_above(self, cost: np.ndarray | None) -> np.ndarray:
        table = np.bincount(self._cells, cost, math.prod(self._shape)).reshape(self._shape)
        for axis in range(table.ndim):
            np.cumsum(np.flip(table, axis), axis, out=np.flip(table, axis))
        return table

    def _is_member(self, distinct: bool) -> np.ndarray:
        """A labeling's one representative is the cell where raising any threshold loses a point."""
        finite = (slice(None, -1),) * len(self._shape)
        is_member = np.zeros(self._shape, bool)
        is_member[finite] = True
        is_member.flat[-1] = True  # the rule that is always 0
        if distinct:
            counts = self._sums_above(None)
            for axis in range(counts.ndim):
                raised = (*finite[:axis], slice(1, None), *finite[axis + 1 :])
                is_member[finite] &= counts[finite] > counts[raised]
        return is_member

    @functools.cached_property
    def n_dichotomies(self) -> int:
        """The exact number of distinct labelings that the members give to the points."""
        return int(self._is_member(True).sum()) if self._on_grid else self.n_members

    def _compression_scheme(self) -> tuple[int, float]:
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

    def _bundle_plan(self, soft: bool, workers: int | None) -> Plan:
        shape, members = self._shape, self._members

        def evaluate(bundle: Bundle) -> np.ndarray:
            table = bundle.values.reshape(*shape, LANES)
            for axis in range(len(shape)):
                layers = np.moveaxis(table, axis, 0)
                for step in reversed(range(len(layers) - 1)):
                    layers[step] += layers[step + 1]
            blocks = (bundle.values[members[span]] for span in spans(len(members), MEMBERS_AT_ONCE))
            return pooled(np.array([pooled(energies, soft) for energies in blocks]), soft)

        return Plan(math.prod(shape), self._cells, evaluate)

    def _rule(self, index: int) -> ConjunctionRule:
        cell = np.unravel_index(self._members[index], self._shape)
        labels = np.all([rank >= step for rank, step in zip(self._ranks, cell, strict=True)], 0)
        thresholds = tuple(
            [-math.inf, *steps.tolist(), math.inf][step]
            for steps, step in zip(self._steps, cell, strict=True)
        )
        return ConjunctionRule(labels, index, thresholds, self._names, _columns=self._column_names)

    def predictions(self) -> kernels.BitMatrix:
        words = allocate_words(self.n_points, self.n_members)
        above = [
            kernels.pack(rank[:, None] >= np.arange(length)).words
            for rank, length in zip(self._ranks, self._shape, strict=True)
        ]
        for span in spans(self.n_members, (1 << 20) // words.shape[1]):
            cell = np.unravel_index(self._members[span], self._shape)
            words[span] = np.bitwise_and.reduce([a[c] for a, c in zip(above, cell, strict=True)])
        return from_words(words, self.n_points)
