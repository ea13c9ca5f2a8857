"""Thresholds on one feature, and decision stumps on several."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import kernels
from pacbound._engine import allocate_words, clear_padding, from_words
from pacbound._report.results import printable
from pacbound._system.memory import allocate
from pacbound._system.pickles import public
from pacbound._system.threads import map_tiles, spans
from pacbound.classes import _features
from pacbound.classes._growth import binomials
from pacbound.classes._listed import ListedClass
from pacbound.classes._protocol import Rule

BLOCK_VALUES = 1 << 18
SHORTEST_RANGE = 1024
HASH_MASK = (1 << 64) - 1


@public("pacbound.classes")
@dataclass(frozen=True, eq=False, repr=False)
class StumpRule(Rule):
    """A rule that compares one feature with a threshold, from `Thresholds` or `Stumps`.

    Attributes
    ----------
    labels : ndarray of bool, shape (n_points,)
        The rule's predictions on the class's own points.
    index : int
        Its position among the members of its class.
    feature : int
        The position of the feature that it reads.
    feature_name : str
        That feature's name, as the rule prints it.
    n_features : int
        The number of features that `predict` expects.
    direction : {">=", "<"}
        How the feature must compare with `threshold` for the rule to predict 1.
    threshold : float or int
        A value of the sample or of the grid. An infinite one makes the rule constant.

    Examples
    --------
    >>> import pacbound as pb
    >>> rule = pb.classes.Stumps([[1, 7], [2, 5], [3, 8], [4, 6]]).argmin([1, -1, 1, -1])
    >>> rule
    1 if x[1] < 7.0
    >>> rule.feature, rule.direction, rule.threshold
    (1, '<', 7.0)
    """

    feature: int
    feature_name: str
    n_features: int
    direction: str
    threshold: float

    def predict(self, X: ArrayLike) -> np.ndarray:
        values = _features.new_points(X, self._columns, self.n_features)[self.feature]
        return _features.at_least(values, self.threshold) == (self.direction == ">=")

    def __repr__(self) -> str:
        if math.isinf(self.threshold):
            return f"always {int((self.threshold < 0) == (self.direction == '>='))}"
        return f"1 if {printable(self.feature_name)} {self.direction} {self.threshold!r}"


def _drop_shared_cuts(values: np.ndarray, order: np.ndarray, is_cut: np.ndarray) -> None:
    from pacbound.classes import _cut_loops

    features, n = order.shape
    hashes, hashed = np.zeros(2 * features, np.uint64), np.zeros(2 * features, np.int64)
    verified = np.full((min(8 * features**2, 1 << 18), 2), -1)
    first, mask = 1, np.uint64(HASH_MASK)
    while features > 1 and first <= n // 2:
        # The narrower the range of sizes beside its start, the more features it rules out.
        width = min(max(first // 8, SHORTEST_RANGE), (1 << 21) // features + 1)
        stop = min(first + width, n // 2 + 1)
        _cut_loops.drop_shared_cuts(
            values, order, is_cut, first, stop, hashes, hashed, mask, verified
        )
        first = stop


class _Cuts(ListedClass):
    """Members are cuts of the sorted features, by feature and then by rising threshold."""

    _directions: int
    _exact: Mapping[int, np.ndarray] = {}

    def __init__(self, X: Any, name: str, width: int | None, grid: Any, workers: int | None):
        values, self._exact = _features.by_feature(X, name, width, workers)
        self._values, (features, n) = values, values.shape
        self._take_names(X)
        self._names = _features.feature_names(self._column_names, features)
        self._blocks = spans(features, BLOCK_VALUES // n)
        self._order = allocate(values.shape, np.int32 if n < 1 << 31 else np.int64)
        is_cut = np.zeros((features, n + 1), bool)

        def sort(block: slice) -> None:
            for feature in range(features)[block]:
                _features.sort_feature(values[feature], self._order[feature], is_cut[feature])

        map_tiles(sort, self._blocks, workers)
        self._grid: list[np.ndarray] | None = None
        if grid is None:
            _drop_shared_cuts(values, self._order, is_cut)
            is_cut[0, 0] = True  # the constants
            is_cut[0, n] = self._directions == 1
            self._list_marked(is_cut, workers)
        else:
            self._grid = _features.as_grids(grid, features, self._column_names)
            if self._directions == 2:
                self._grid[0] = _features.with_minus_infinity(self._grid[0])
            cuts = [
                _features.search(self._feature(feature)[self._order[feature]], thresholds, "left")
                for feature, thresholds in enumerate(self._grid)
            ]
            self._starts = np.cumsum([0, *map(len, cuts)])
            self._cuts = np.concatenate(cuts, dtype=self._order.dtype)
        self._blocks = [b for b in self._blocks if self._starts[b.stop] > self._starts[b.start]]
        sizes = [
            self._directions * (self._starts[b.stop] - self._starts[b.start]) for b in self._blocks
        ]
        super().__init__(n, sizes, grid is not None, workers)

    def _list_marked(self, is_cut: np.ndarray, workers: int | None) -> None:
        from pacbound.classes import _cut_loops

        self._starts = np.cumsum([0, *map(np.count_nonzero, is_cut)])
        self._cuts = allocate((int(self._starts[-1]),), self._order.dtype)

        def fill(block: slice) -> None:
            _cut_loops.list_cuts(is_cut[block], self._cuts[self._starts[block.start] :])

        map_tiles(fill, self._blocks, workers)

    def _feature(self, feature: int) -> np.ndarray:
        return self._exact.get(feature, self._values[feature])

    def _cuts_of(self, feature: int) -> np.ndarray:
        return self._cuts[self._starts[feature] : self._starts[feature + 1]]

    @functools.cached_property
    def n_dichotomies(self) -> int:
        """The exact number of distinct labelings that the members give to the points."""
        if self._grid is None:
            return self.n_members
        if self._directions == 1:
            return len(np.unique(self._cuts))
        is_cut = np.zeros((len(self._order), self.n_points + 1), bool)
        for feature, row in enumerate(is_cut):
            row[self._cuts_of(feature)] = True
        _drop_shared_cuts(self._values, self._order, is_cut)
        return 2 + 2 * int(is_cut[:, 1:-1].sum())

    @property
    def compression(self) -> tuple[int, float]:
        """For sample compression, (s, log A): s points describe a member, in one of A ways."""
        return 1, math.log(self._directions * self._values.size + 2)

    def _layout(self, block: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        features = self._blocks[block]
        return self._order[features], self._cuts, self._starts[features.start : features.stop + 1]

    def _energies(self, block: int, cost: np.ndarray) -> np.ndarray:
        from pacbound.classes import _cut_loops

        energies = np.empty(self._offsets[block + 1] - self._offsets[block])
        _cut_loops.cut_energies(*self._layout(block), cost, 0.0, self._directions, energies)
        return energies

    def _count_errors(self, block: int, cost: np.ndarray, ones: int, out: np.ndarray) -> None:
        from pacbound.classes import _cut_loops

        _cut_loops.cut_energies(*self._layout(block), cost, ones, self._directions, out)

    def _ones(self, block: int, weights: np.ndarray) -> np.ndarray:
        from pacbound.classes import _cut_loops

        ones = np.zeros(self.n_points)
        _cut_loops.cut_ones(*self._layout(block), weights, self._directions, ones)
        return ones

    def _rule(self, index: int) -> StumpRule:
        number, below = divmod(index, self._directions)
        feature = int(np.searchsorted(self._starts, number, side="right")) - 1
        cut = int(self._cuts[number])
        if self._grid is not None:
            threshold = self._grid[feature].item(number - self._starts[feature])
        elif 0 < cut < self.n_points:
            threshold = self._feature(feature).item(self._order[feature, cut])
        else:
            threshold = math.inf if cut else -math.inf
        labels = _features.at_least(self._feature(feature), threshold) != bool(below)
        direction, name = "<" if below else ">=", self._names[feature]
        return StumpRule(
            labels,
            index,
            feature,
            name,
            len(self._order),
            direction,
            threshold,
            _columns=self._column_names,
        )

    def predictions(self) -> kernels.BitMatrix:
        from pacbound.classes import _cut_loops

        words = allocate_words(self.n_points, self.n_members)
        for feature, order in enumerate(self._order):
            cuts = self._cuts_of(feature)
            for span in spans(len(cuts), (1 << 23) // words.shape[1]):
                rest = words[self._directions * (self._starts[feature] + span.start) :]
                _cut_loops.cut_words(order, cuts[span], self._directions, rest)
        clear_padding(words, self.n_points)
        return from_words(words, self.n_points)


@public("pacbound.classes")
class Thresholds(_Cuts):
    """The rules that predict 1 where a single feature is at least a threshold.

    Without `grid`, the members are the distinct labelings of `x`, both constants included. Either
    way they are in the order of rising thresholds.

    Parameters
    ----------
    x : array_like of shape (n_points,)
        The feature's value at each point.
    grid : array_like of shape (n_thresholds,), optional
        Thresholds that were fixed without looking at the sample. Each distinct one is a member,
        and no constant rule is added.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Attributes
    ----------
    n_points, n_members : int
        The numbers of points and of members.
    log_size : float
        The logarithm of `n_members`.
    fixed_in_advance : bool
        Whether `grid` was given.

    See Also
    --------
    Stumps : Both directions, on any of several features.
    pacbound.certify_threshold : A threshold with a guaranteed precision or error rate.

    Notes
    -----
    After one sort, a query costs O(N) for N points. The rules are of the type `StumpRule`.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> x = np.random.default_rng(0).uniform(size=500)
    >>> cls = pb.classes.Thresholds(x, grid=np.arange(1, 10) / 10)
    >>> found = pb.certify(cls, y=x > 0.62)
    >>> print(f"{found.rule}: true error at most {found.bound:.3f}")
    1 if x >= 0.6: true error at most 0.039
    """

    _directions = 1

    def __init__(
        self, x: ArrayLike, *, grid: ArrayLike | None = None, workers: int | None = None
    ) -> None:
        super().__init__(x, "x", 1, grid, workers)

    def _growth(self, size: int) -> int:
        return min(size + 1, self.n_dichotomies)


@public("pacbound.classes")
class Stumps(_Cuts):
    """The rules that compare any one feature with a threshold, in either direction.

    A member predicts 1 where ``x[f] >= t``, or where ``x[f] < t``, and both constant rules are
    members too. Without `grid`, the members are the distinct labelings of `X`, and one that several
    features give belongs to the first of them.

    Parameters
    ----------
    X : array_like of shape (n_points, n_features)
        The points. A table's column names become the features' names.
    grid : array_like, list of array_like or mapping, optional
        Thresholds that were fixed without looking at the sample: one vector for all the features,
        a list with a vector for each, a mapping from each column's name to its vector, or a 2-D
        array or table with a column for each.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Attributes
    ----------
    n_points, n_members : int
        The numbers of points and of members.
    log_size : float
        The logarithm of `n_members`.
    fixed_in_advance : bool
        Whether `grid` was given.

    Notes
    -----
    After sorting each feature, a query costs O(d N) for d features and N points. The rules are of
    the type `StumpRule`.

    Examples
    --------
    With no grid, the certificate is by sample compression.

    >>> import numpy as np
    >>> import pacbound as pb
    >>> X = np.random.default_rng(0).integers(100, size=(500, 3))
    >>> found = pb.certify(pb.classes.Stumps(X), y=X[:, 2] < 40)
    >>> print(f"{found.rule}: true error at most {found.bound:.3f}")
    1 if x[2] < 40.0: true error at most 0.022
    """

    _directions = 2

    def __init__(self, X: ArrayLike, *, grid: Any = None, workers: int | None = None) -> None:
        super().__init__(X, "X", None, grid, workers)

    def _growth_ceiling(self, size: int) -> int:
        """Each feature and direction gives one labeling with a given number of ones."""
        return sum(min(ways, 2 * len(self._order)) for ways in binomials(size, size))
