"""Rectangles with sides along two features.

The cuts part the plane into cells. A *band* is a run of rows of cells, and within a band a
rectangle is an interval of columns, so running sums along the band serve all of them at once. A
rectangle counts only if each of its four sides has a cell that is `occupied`, which makes it the
one smallest around its points.

The tiles follow the class: each takes the bands that start in a few rows. Their loops are in
csrc/classes/rectangles.h, and in bundle_rectangles.h for many costs at once.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _core, kernels
from pacbound._base._stored import public
from pacbound._base.reports import printable
from pacbound._base.threads import map_tiles, spans
from pacbound.classes import _features
from pacbound.classes._base import MOST_LISTED_BITS, BuiltIn
from pacbound.classes._bundles import Bundle, Plan, filled_by, on_weights
from pacbound.classes._listed import summed_counts
from pacbound.classes._protocol import Rule
from pacbound.classes._shattering import sauer_bound

MOST_STEPS = 1 << 31  # rows x rows x columns
TURNED_FROM = 1 << 22  # steps; a table with so many is turned, if that at least halves them
FIRST_ROWS_AT_ONCE = 8  # by the widest back end
TILE_STEPS = 1 << 20  # of one band along one column
LARGEST_GAIN = 300.0  # of a rectangle, in nats; csrc/classes/bundle_rectangles.h says why


@public("pacbound.classes")
@dataclass(frozen=True, eq=False, repr=False)
class RectangleRule(Rule):
    """A rule that predicts 1 inside a rectangle, from `Rectangles`.

    Attributes
    ----------
    labels : ndarray of bool, shape (n_points,)
        The rule's predictions on the class's own points.
    index : None
        This class does not number its rules.
    lows, highs : tuple of float
        The two features' lower and upper ends, which may be infinite. A low end is inside the
        rectangle. In the rule that is always 0, all four are ``inf``.
    closed : bool
        Whether the high ends are inside too. They are if the class has no grid.
    feature_names : tuple of str
        The features' names, as the rule prints them.

    Examples
    --------
    >>> import pacbound as pb
    >>> rule = pb.classes.Rectangles([[0, 0], [1, 2], [2, 1], [3, 3]]).argmin([1, -1, -1, 1])
    >>> rule
    1 if 1.0 <= x[0] <= 2.0 and 1.0 <= x[1] <= 2.0
    >>> rule.lows, rule.highs, rule.closed
    ((1.0, 1.0), (2.0, 2.0), True)
    """

    lows: tuple[Any, ...]
    highs: tuple[Any, ...]
    closed: bool
    feature_names: tuple[str, ...]

    def predict(self, X: ArrayLike) -> np.ndarray:
        points = _features.new_points(X, self._columns, 2)
        side: Literal["left", "right"] = "left" if self.closed else "right"
        inside = [
            _features.at_least(x, low) & (_features.search(np.array([high]), x, side) == 0)
            for x, low, high in zip(points, self.lows, self.highs, strict=True)
        ]
        return inside[0] & inside[1]

    def __repr__(self) -> str:
        if math.inf in self.lows:
            return "always 0"
        conditions = []
        for name, low, high in zip(self.feature_names, self.lows, self.highs, strict=True):
            floor = f"{low!r} <= " if low > -math.inf else ""
            ceiling = f" {'<=' if self.closed else '<'} {high!r}" if high < math.inf else ""
            if floor or ceiling:
                conditions.append(floor + printable(name) + ceiling)
        return f"1 if {' and '.join(conditions)}" if conditions else "always 1"


@public("pacbound.classes")
class Rectangles(BuiltIn):
    """The rules that predict 1 inside a rectangle whose sides are parallel to the two axes.

    With `grid`, a member asks for ``low <= x < high`` on each feature, where each end is a grid
    value or infinite. Without it, the members are the distinct labelings of `X`, each as the
    smallest closed rectangle around its ones. The rule that is always 0 is a member in both cases.

    Parameters
    ----------
    X : array_like of shape (n_points, 2)
        The points.
    grid : array_like, list of array_like or mapping, optional
        Thresholds that were fixed without looking at the sample, in any form that `Stumps` takes.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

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
        If a query would take more than ``2**31`` steps. That allows 1,290 distinct values on each
        feature.

    Notes
    -----
    A query costs O(N + g^3) for N points, with g grid values or distinct values on each feature.
    Only `errors` and `predictions` list the members, and they refuse more than ``2**30``
    predictions. The rules are of the type `RectangleRule`.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> X = np.random.default_rng(0).uniform(0, 10, size=(1000, 2))
    >>> y = (X[:, 0] >= 2) & (X[:, 0] < 7) & (X[:, 1] < 4)
    >>> found = pb.certify(pb.classes.Rectangles(X, grid=np.arange(1, 10)), y=y)
    >>> print(f"{found.rule}: true error at most {found.bound:.3f}")
    1 if 2.0 <= x[0] < 7.0 and x[1] < 4.0: true error at most 0.011
    """

    _is_turned = False  # whether the rows of cells go along the second feature

    def __init__(self, X: ArrayLike, *, grid: Any = None, workers: int | None = None) -> None:
        values = _features.exact_features(X, 2, workers)
        self._take_points(X, len(values[0]), workers)
        self._names = tuple(_features.feature_names(self._column_names, 2))
        if grid is None:
            distinct = list(map(np.unique, values))
            cuts = [x[1:] for x in distinct]
            self._lows = [x.tolist() for x in distinct]
            self._highs = self._lows
        else:
            cuts = self._take_grid(grid, values)
            self._lows = [[-math.inf, *x.tolist()] for x in cuts]
            self._highs = [[*x.tolist(), math.inf] for x in cuts]
        height, width = len(cuts[0]) + 1, len(cuts[1]) + 1
        # The steps grow with the square of the height, so a tall table is laid on its side.
        if height >= 2 * width and height * height * width > TURNED_FROM:
            self._is_turned = True
            values, cuts = values[::-1], cuts[::-1]
            self._lows, self._highs = self._lows[::-1], self._highs[::-1]
            height, width = width, height
        if height * height * width > MOST_STEPS:
            raise kernels.TooLargeError(
                f"Rectangles would take {height:,} x {height:,} x {width:,} steps a query, and the "
                f"limit is {MOST_STEPS:,}; pass a coarser grid=, fixed without looking at them"
            )
        self._ranks = [_features.search(*pair, "right") for pair in zip(cuts, values, strict=True)]

    @functools.cached_property
    def _shape(self) -> tuple[int, int]:
        return len(self._lows[0]), len(self._lows[1])

    @functools.cached_property
    def _cells(self) -> np.ndarray:
        return np.ravel_multi_index(self._ranks, self._shape)

    @functools.cached_property
    def _occupied(self) -> np.ndarray:
        return self._table(None) > 0

    @functools.cached_property
    def n_members(self) -> int:
        """The exact number of members."""
        if not self._on_grid:
            return self.n_dichotomies
        return math.prod(math.comb(cells + 1, 2) for cells in self._shape) + 1

    @functools.cached_property
    def log_size(self) -> float:  # type: ignore[override]
        """The logarithm of `n_members`."""
        return math.log(self.n_members)

    def _count_in_words(self) -> str:
        return f"{self.n_members:,}"

    def _coordinates(self) -> list[np.ndarray]:
        return self._ranks

    def _search_steps(self) -> float:
        height, width = self._shape
        return self.n_points + height * height * width / 8

    def _table(self, cost: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._cells, cost, math.prod(self._shape)).reshape(self._shape)

    @property
    def _sides(self) -> np.ndarray:
        """The cells that may bound a member. On a grid, every cell may."""
        return np.ones(self._shape, bool) if self._on_grid else self._occupied

    @functools.cached_property
    def n_dichotomies(self) -> int:
        """The exact number of distinct labelings that the members give to the points."""
        counts = _by_first_row(np.zeros(self._shape), self._occupied, _core.COUNT, self._workers)
        return 1 + sum(counts.view(np.uint64).tolist())  # the kernel wrote integers there

    def _compression_scheme(self) -> tuple[int, float]:
        return 4, math.log(self.n_points**4 + 1)

    def _growth_ceiling(self, size: int) -> int:
        return sauer_bound(size, 4)

    def _halves(self, table: np.ndarray, occupied: np.ndarray) -> tuple[np.ndarray, ...]:
        """By band from row 0 and by column: minus a rectangle's energy is `opening` at its first
        column plus `closing` at its last, which is `least` or later."""
        cells = np.cumsum(table, axis=0)
        closing = -np.cumsum(cells, axis=1)
        opening = np.pad(-closing[:, :-1], ((0, 0), (1, 0)))
        if self._on_grid:
            return opening, closing, np.broadcast_to(np.arange(table.shape[1]), table.shape)
        closing[~np.logical_or.accumulate(occupied)] = -np.inf
        return opening, closing, _least_ends(occupied)

    def _by_row(self, table: np.ndarray, soft: bool) -> np.ndarray:
        """Minus the least cost, or if `soft` the log of the sum of exp(-cost): for each first row,
        and then for the empty rule."""
        query = _core.LOG_SUM if soft else _core.BEST
        return np.append(_by_first_row(table, self._sides, query, self._workers), 0)

    def _plain_log_partition(self, cost: np.ndarray) -> float:
        table = self._table(cost)
        return kernels.logsumexp(self._by_row(table, True)) - self.log_size

    def _plain_marginals(self, cost: np.ndarray) -> np.ndarray:
        table = self._table(cost)
        log_total = kernels.logsumexp(self._by_row(table, True))
        ones = _cover(table, self._sides, log_total, self._workers)
        return np.clip(ones.ravel()[self._cells], 0, 1)

    def _bundle_plan(self, soft: bool, workers: int | None) -> Plan:
        """A least energy needs no cell that is empty, even on a grid."""
        cells = _CellList.of(self._sides if soft else self._occupied, self._cells)
        evaluate = filled_by(_core.bundle_rectangles, cells.starts, cells.columns, cells.width)

        def evaluate_softly(bundle: Bundle) -> np.ndarray | None:
            may_gain_much = np.minimum(bundle.values, 0).sum(axis=0).min() < -LARGEST_GAIN
            if may_gain_much and evaluate(bundle).min() < -LARGEST_GAIN:
                return None
            return on_weights(evaluate, True)(bundle)

        return Plan(len(cells.columns), cells.places, evaluate_softly if soft else evaluate)

    def _spectrum(
        self, cost: np.ndarray, width: int, workers: int | None
    ) -> tuple[int, np.ndarray]:
        least = -round(self._by_row(self._table(cost), False).max())
        cells = _CellList.of(self._sides, self._cells)
        costs = np.bincount(cells.places, cost, len(cells.columns)).astype(np.int64)

        def from_top_row(top: int) -> np.ndarray:
            counts = np.zeros(width)
            _core.rectangle_spectrum(
                cells.starts, cells.columns, cells.width, costs, top, least, counts
            )
            return counts

        counts = summed_counts(from_top_row, range(len(cells.starts) - 1), width, workers)
        if -least < width:
            counts[-least] += 1  # the empty rule
        return least, counts

    def _pick(self, cost: np.ndarray, rng: np.random.Generator | None) -> RectangleRule:
        """The best or a draw: the first row, then the band and first column, then the last."""

        def pick(logs: np.ndarray) -> int:
            if rng is None:
                return int(logs.argmax())
            live = np.flatnonzero(logs > -np.inf)
            return int(live[kernels.gibbs_draws(-logs.ravel()[live], 1.0, rng=rng)])

        table, soft = self._table(cost), rng is not None
        first = pick(self._by_row(table, soft))
        if first == len(table):
            return self._rule(None)
        opening, closing, least = self._halves(table[first:], self._occupied[first:])
        later = np.full((len(closing), closing.shape[1] + 1), -np.inf)
        pool = np.logaddexp if soft else np.maximum
        pool.accumulate(closing[:, ::-1], 1, out=later[:, -2::-1])  # from each column on
        band, start = divmod(pick(opening + np.take_along_axis(later, least, 1)), table.shape[1])
        nearest = least[band, start]
        end = nearest + pick(closing[band, nearest:])
        return self._rule(((first, first + band), (start, end)))

    def _rule(self, spans_of_cells: tuple[tuple[int, int], ...] | None) -> RectangleRule:
        labels = np.full(self.n_points, spans_of_cells is not None)
        lows, highs = [], []
        for axis, (low, high) in enumerate(spans_of_cells or ()):
            labels &= (self._ranks[axis] >= low) & (self._ranks[axis] <= high)
            lows.append(self._lows[axis][low])
            highs.append(self._highs[axis][high])
        if self._is_turned:
            lows, highs = lows[::-1], highs[::-1]
        low_ends, high_ends = (tuple(x or [math.inf] * 2) for x in (lows, highs))
        closed, names = not self._on_grid, self._column_names
        return RectangleRule(labels, None, low_ends, high_ends, closed, self._names, _columns=names)

    def _plain_sample(self, cost: np.ndarray, rng: np.random.Generator) -> RectangleRule:
        return self._pick(cost, rng)

    def _plain_argmin(self, cost: np.ndarray) -> RectangleRule:
        return self._pick(cost, None)

    def predictions(self) -> kernels.BitMatrix:
        """List every member's predictions on the class's points.

        Returns
        -------
        pacbound.kernels.BitMatrix of shape (n_points, n_members)
            A column for each member, in the order of `errors`.

        Raises
        ------
        pacbound.kernels.TooLargeError
            If the number of members times the number of points exceeds ``2**30``.
        """
        if self.n_members * self.n_points > MOST_LISTED_BITS:
            raise kernels.TooLargeError(
                f"{self!r} is too large to list; argmin and log_partition do not list the members"
            )
        (rows, columns), places = self._ranks, np.arange(self._shape[1])
        blocks = [kernels.pack(np.zeros((self.n_points, 1), bool))]
        for first in range(self._shape[0]):
            _, closing, least = self._halves(np.zeros(self._shape)[first:], self._occupied[first:])
            band, start, end = np.nonzero((places >= least[..., None]) & (closing == 0)[:, None])
            inside = (rows[:, None] >= first) & (rows[:, None] <= first + band)
            blocks.append(
                kernels.pack(inside & (columns[:, None] >= start) & (columns[:, None] <= end))
            )
        return kernels.BitMatrix.from_chunks(blocks, axis=1)


def _next_true(flags: np.ndarray) -> np.ndarray:
    """Along the last axis, the first true place from each on; the length if there is none."""
    places = np.where(flags, np.arange(flags.shape[-1]), flags.shape[-1])
    return np.minimum.accumulate(places[..., ::-1], axis=-1)[..., ::-1]


def _least_ends(occupied: np.ndarray) -> np.ndarray:
    """For the bands from row 0, and each first column: the least last column of a rectangle that
    has a point on all four sides. Any later column with a point in the band will do too."""
    in_band, following = np.logical_or.accumulate(occupied), _next_true(occupied)
    return np.where(in_band, np.maximum(following[0], following), occupied.shape[1])


class _CellList(NamedTuple):
    """As pb_cell_list in csrc/classes/classes.h, and each point's place in that list."""

    starts: np.ndarray
    columns: np.ndarray
    width: int
    places: np.ndarray

    @classmethod
    def of(cls, occupied: np.ndarray, cells: np.ndarray) -> _CellList:
        """`cells` has each point's cell. Rows with none occupied are left out."""
        listed, width = np.flatnonzero(occupied), occupied.shape[1]
        in_each_row = np.count_nonzero(occupied, axis=1)
        starts = np.append(0, np.cumsum(in_each_row[in_each_row > 0]))
        return cls(starts, (listed % width).astype(np.int32), width, np.searchsorted(listed, cells))


def _by_first_row(
    cost: np.ndarray, occupied: np.ndarray, query: int, workers: int | None, log_total: float = 0
) -> np.ndarray:
    cost, flags = np.ascontiguousarray(cost), np.ascontiguousarray(occupied).view(np.uint8)
    out = np.empty(cost.shape if query == _core.CHANCES else len(cost))

    def fill(rows: slice) -> None:
        _core.rectangles(cost, flags, query, rows.start, log_total, out[rows])

    rows_in_tile = FIRST_ROWS_AT_ONCE * max(TILE_STEPS // (FIRST_ROWS_AT_ONCE * cost.size), 1)
    map_tiles(fill, spans(len(cost), rows_in_tile), workers)
    return out


def _cover(
    cost: np.ndarray, occupied: np.ndarray, log_total: float, workers: int | None
) -> np.ndarray:
    """For each cell, the sum of exp(-cost - log_total) over the rectangles that hold it.

    The kernel gives the weight that has its upper right corner at each cell. Mirrored tables give
    the other three corners, and a running sum along each axis fills the rectangles in.
    """

    def corners(down: int, across: int) -> np.ndarray:
        mirror = np.s_[::down, ::across]
        found = _by_first_row(cost[mirror], occupied[mirror], _core.CHANCES, workers, log_total)
        return found[mirror]

    def between(opening: np.ndarray, closing: np.ndarray, axis: int) -> np.ndarray:
        return np.cumsum(opening - closing, axis) + closing

    top, bottom = (between(corners(down, -1), corners(down, 1), 1) for down in (1, -1))
    return between(top, bottom, 0)
