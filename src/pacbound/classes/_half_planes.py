"""Half-planes through points of the plane, with every orientation decided exactly.

A line that separates the points can be turned until it meets a point p on the positive side and,
next along it, a point q on the other. So the dichotomies, but for the two constant ones, are the
pairs of a *pivot* p and a direction in which p sees a point.

The distinct points are numbered from the bottom up, and then from the left. Those after a pivot are
*ahead* of it, and the others *behind*. After the class come the lines through each pivot, and the
sort that orders them. csrc/classes/half_planes.c says how the members follow from that order.
"""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _core, kernels
from pacbound._base._stored import public
from pacbound._base.memory import allocate, reserve
from pacbound._base.reports import printable
from pacbound._base.threads import map_tiles, spans
from pacbound.classes import _features
from pacbound.classes._base import BuiltIn
from pacbound.classes._bundles import Plan, filled_by, on_weights
from pacbound.classes._listed import ListedClass
from pacbound.classes._protocol import Rule
from pacbound.kernels._distances.bit_matrix import from_words
from pacbound.kernels._distances.packing import allocate_words

DOUBT = 1e-14  # relative; a slope or a cross product in floats is nearer than this to the truth
EXACT_SLOPE_BITS = 25  # the quotients of such integers are equal as floats only if they are equal
TILE_PAIRS = 1 << 17  # of a pivot and another point; their energies stay in the second-level cache
FEWEST_PIVOTS = 32  # to outweigh what a tile does once for every point
WIDE_FROM = 1 << 16  # points, whose numbers then take four bytes
NO_DOUBT = -1.0  # no two slopes are so near


def _as_fraction(value: float) -> Fraction:
    """Fraction itself takes no long double."""
    return Fraction(*value.as_integer_ratio())


@public("pacbound.classes")
@dataclass(frozen=True, eq=False, repr=False)
class HalfPlaneRule(Rule):
    """A rule that predicts 1 on one side of a line in the plane, from `HalfPlanes`.

    That side is on the left as one looks from `start` to `end`, with the first feature drawn to the
    right and the second upward. On the line itself, the rule predicts 1 at `start` and behind it.

    Attributes
    ----------
    labels : ndarray of bool, shape (n_points,)
        The rule's predictions on the class's own points.
    index : int
        Its position among the members of its class.
    start, end : (float, float) or None
        Two of the class's points, which fix the line; None for a constant rule.
    constant : bool or None
        What a constant rule predicts; None for a rule with a line.
    feature_names : tuple of str
        The features' names, as the rule prints them.

    Examples
    --------
    >>> import pacbound as pb
    >>> rule = pb.classes.HalfPlanes([[0, 0], [2, 0], [0, 2]]).argmin([1, 1, -1])
    >>> rule.start, rule.end
    ((0.0, 2.0), (2.0, 0.0))
    >>> print(rule.predict([[-1, 5], [3, -1]]))
    [ True False]
    """

    start: tuple[Any, Any] | None
    end: tuple[Any, Any] | None
    constant: bool | None
    feature_names: tuple[str, ...]

    def predict(self, X: ArrayLike) -> np.ndarray:
        x, y = _features.new_points(X, self._columns, 2)
        if self.start is None or self.end is None:
            return np.full(len(x), self.constant)
        (px, py), (qx, qy) = self.start, self.end
        with np.errstate(all="ignore"):
            fx, fy = x.astype(float), y.astype(float)
            cross = (float(qx) - px) * (fy - py) - (float(qy) - py) * (fx - px)
            size = (abs(qx) + abs(px)) * (abs(fy) + abs(py))
            size = size + (abs(qy) + abs(py)) * (abs(fx) + abs(px))
            flags = cross > 0
            doubtful = ~(np.abs(cross) > DOUBT * size + 1e-300)  # true of a NaN too
        # Fractions decide for the points that lie within rounding of the line.
        px, py, qx, qy = map(_as_fraction, (px, py, qx, qy))
        for i in np.flatnonzero(doubtful):
            dx, dy = _as_fraction(x.item(i)) - px, _as_fraction(y.item(i)) - py
            exact = (qx - px) * dy - (qy - py) * dx
            flags[i] = exact > 0 if exact else (qx - px) * dx + (qy - py) * dy <= 0
        return flags

    def __repr__(self) -> str:
        if self.constant is not None:
            return f"always {int(self.constant)}"
        point = ", ".join(map(printable, self.feature_names))
        return f"1 if ({point}) is to the left of the line from {self.start} to {self.end}"


@public("pacbound.classes")
class HalfPlanes(BuiltIn, ListedClass):
    """The rules that predict 1 on one side of a line, for points with two features.

    The members are the distinct labelings of `X`, both constants included. N points have
    N (N - 1) + 2 of them, or fewer if some are repeated or three are on a line. The side on which
    a point lies is decided exactly, with no rounding error.

    Parameters
    ----------
    X : array_like of shape (n_points, 2)
        The points.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Attributes
    ----------
    n_points, n_members : int
        The numbers of points and of members.
    log_size : float
        The logarithm of `n_members`.
    fixed_in_advance : bool
        Always False: this class takes no grid, and is built from its points.

    Notes
    -----
    Building the class costs O(N^2 log N), and a query O(N^2). It holds about four bytes for each
    member. The rules are of the type `HalfPlaneRule`.

    Examples
    --------
    Lines give 14 of the 16 labelings of a square's corners. None parts one diagonal from the other.

    >>> import pacbound as pb
    >>> cls = pb.classes.HalfPlanes([[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> cls.n_members
    14
    >>> print(cls.errors([0, 1, 1, 0]).min())
    1
    """

    def __init__(self, X: ArrayLike, *, workers: int | None = None) -> None:
        rows, exact = _features.by_feature(X, "X", 2, workers)
        self._take_points(X, rows.shape[1], workers)
        self._names = tuple(_features.feature_names(self._column_names, 2))
        # By y and then x, so that the points ahead of a pivot are those after it.
        y_and_x = rows[::-1].T + 0  # which turns -0.0 into 0.0
        _, firsts, places = np.unique(y_and_x, axis=0, return_index=True, return_inverse=True)
        self._places = places.ravel()
        self._points = [exact.get(axis, row)[firsts].tolist() for axis, row in enumerate(rows)]
        self._lines = _AngleSorter(self._points).lines(workers)  # refuses too many points now

    @functools.cached_property
    def _lines(self) -> LinesByAngle:
        return _AngleSorter(self._points).lines(self._workers)

    @functools.cached_property
    def _pivots(self) -> list[slice]:
        return self._lines.tiles

    @functools.cached_property
    def _firsts(self) -> np.ndarray:
        """The number of each pivot's first member, and then that of the first constant."""
        return np.concatenate([[0], np.cumsum(self._lines.counts.sum(axis=1))])

    @functools.cached_property
    def _offsets(self) -> np.ndarray:
        """A block is a tile of pivots, and the last one has the two constants."""
        starts = [self._firsts[tile.start] for tile in self._pivots]
        return np.array([*starts, self._firsts[-1], self._firsts[-1] + 2])

    @functools.cached_property
    def n_dichotomies(self) -> int:
        """The exact number of distinct labelings that the members give to the points."""
        return self.n_members

    def _coordinates(self) -> list[np.ndarray]:
        return [np.array(axis)[self._places] for axis in self._points]

    def _compression_scheme(self) -> tuple[int, float]:
        return 2, math.log(self.n_points * (self.n_points - 1) + 2)

    def _growth_ceiling(self, size: int) -> int:
        return size * (size - 1) + 2

    def _energies(self, block: int, cost: np.ndarray) -> np.ndarray:
        if block == len(self._pivots):
            return np.array([0.0, cost.sum()])
        return self._lines.energies(self._pivots[block], self._places, cost)

    def _ones(self, block: int, weights: np.ndarray) -> np.ndarray:
        if block == len(self._pivots):
            return np.full(self.n_points, weights[1])
        return self._lines.ones(self._pivots[block], weights)[self._places]

    def _bundle_plan(self, soft: bool, workers: int | None) -> Plan:
        evaluate = filled_by(_core.bundle_half_planes, self._lines)
        return Plan(len(self._lines.counts), self._places, on_weights(evaluate, soft))

    def _plain_sample(self, cost: np.ndarray, rng: np.random.Generator) -> Rule:
        """First a pivot, or the constants, by its total weight; then one of its members."""
        gain, count = -cost, len(self._lines.counts)
        constants = np.array([0.0, cost.sum()])
        sums = map_tiles(
            lambda tile: self._lines.log_sums(tile, self._places, gain), self._pivots, self._workers
        )
        pivot, energies = count, constants
        if sums:
            logs = np.append(np.concatenate(sums), kernels.logsumexp(-constants))
            pivot = kernels.gibbs_draws(-logs, 1.0, rng=rng)
        if pivot < count:
            energies = self._lines.energies(slice(pivot, pivot + 1), self._places, cost)
        return self._rule(int(self._firsts[pivot]) + kernels.gibbs_draws(energies, 1.0, rng=rng))

    def _labels(self, pivot: int, members: np.ndarray) -> np.ndarray:
        """(points, members). A point changes sides once the turning line has passed it."""
        order, n_ahead = self._lines.order[pivot], self._lines.counts[pivot, 0]
        place = np.zeros(len(order) + 1, int)
        place[order] = np.arange(len(order))
        points = self._places[:, None]
        starts_inside = (points > pivot) == (members < n_ahead)
        is_passed = place[points] <= self._lines.ends[pivot, members]
        return (starts_inside != is_passed) | (points == pivot)

    def _rule(self, index: int) -> HalfPlaneRule:
        pivot = int(np.searchsorted(self._firsts, index, "right")) - 1
        member, names = index - int(self._firsts[pivot]), self._names
        if pivot == len(self._lines.counts):
            labels = np.full(self.n_points, bool(member))
            return HalfPlaneRule(
                labels, index, None, None, bool(member), names, _columns=self._column_names
            )
        passed = self._lines.order[pivot, : int(self._lines.ends[pivot, member]) + 1]
        seen = passed[(passed > pivot) == (member < self._lines.counts[pivot, 0])][-1]
        start, end = ((self._points[0][at], self._points[1][at]) for at in (pivot, seen))
        labels = self._labels(pivot, np.array([member]))[:, 0]
        return HalfPlaneRule(labels, index, start, end, None, names, _columns=self._column_names)

    def predictions(self) -> kernels.BitMatrix:
        words = allocate_words(self.n_points, self.n_members)
        for pivot, (start, stop) in enumerate(itertools.pairwise(self._firsts)):
            words[start:stop] = kernels.pack(self._labels(pivot, np.arange(stop - start))).words
        words[-2:] = kernels.pack(np.tile([False, True], (self.n_points, 1))).words
        return from_words(words, self.n_points)


@dataclass(frozen=True)
class LinesByAngle:
    """A row for each pivot.

    `order` has the other points, by the angle of their line through it. `ends` has each line's last
    place there: first for the lines with a point ahead, and then for those with one behind.
    `counts` has the numbers of those two kinds, which are the pivot's members.
    """

    order: np.ndarray
    ends: np.ndarray
    counts: np.ndarray

    @classmethod
    def empty(cls, count: int) -> LinesByAngle:
        dtype = np.dtype(np.uint16 if count < WIDE_FROM else np.uint32)
        reserve(2 * dtype.itemsize * count**2, f"the half-planes of {count:,} points")
        order, ends = allocate((2, count, count - 1), dtype)
        return cls(order, ends, np.zeros((count, 2), np.int64))

    @property
    def tiles(self) -> list[slice]:
        count = len(self.counts)
        return spans(count, max(TILE_PAIRS // count, FEWEST_PIVOTS)) if count > 1 else []

    def fill(self, points: np.ndarray, doubt: float, workers: int | None) -> np.ndarray:
        """By slopes in floats. Returns the pivots that have two within the relative `doubt`."""
        is_doubtful = np.zeros(len(self.counts), np.uint8)

        def sort(pivots: slice) -> None:
            _core.fill_turns(self, points, doubt, pivots.start, pivots.stop, is_doubtful)

        map_tiles(sort, self.tiles, workers)
        return np.flatnonzero(is_doubtful)

    def set_row(self, pivot: int, order: np.ndarray, ahead: np.ndarray, behind: np.ndarray) -> None:
        self.order[pivot] = order
        self.ends[pivot, : len(ahead) + len(behind)] = np.append(ahead, behind)
        self.counts[pivot] = len(ahead), len(behind)

    def energies(self, pivots: slice, places: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """Each cost belongs to the point whose number is its entry of `places`."""
        out = np.empty(self.counts[pivots].sum())
        _core.turn_energies(
            self, places, np.ascontiguousarray(cost, float), pivots.start, pivots.stop, out
        )
        return out

    def log_sums(self, pivots: slice, places: np.ndarray, gain: np.ndarray) -> np.ndarray:
        """For each pivot, the log of its members' sum of exp(gain)."""
        starts = np.concatenate([[0], np.cumsum(self.counts[pivots].sum(axis=1))])
        out = np.empty(len(starts) - 1)
        _core.log_sums_of_runs(self.energies(pivots, places, gain), starts, out)
        return out

    def ones(self, pivots: slice, weights: np.ndarray) -> np.ndarray:
        out = np.zeros(len(self.counts))
        _core.turn_ones(self, weights, pivots.start, pivots.stop, out)
        return out


def _as_integers(values: list[Any]) -> np.ndarray:
    """Scaled and shifted, which keeps every orientation."""
    ratios = [value.as_integer_ratio() for value in values]
    scale = max(denominator for _, denominator in ratios)
    integers = np.array(
        [numerator * (scale // denominator) for numerator, denominator in ratios], object
    )
    return integers - integers.min()


class _AngleSorter:
    """Orders distinct points around each of them, in floats wherever those leave no doubt."""

    def __init__(self, points: list[list[Any]]) -> None:
        self._lines = LinesByAngle.empty(len(points[0]))
        self._integers = list(map(_as_integers, points))
        self._bits = max(int(axis.max()).bit_length() for axis in self._integers)
        with np.errstate(over="ignore"):  # a long double may be beyond every float
            self._floats = np.array(self._integers if self._bits <= 53 else points, float)
        self._has_floats = self._bits <= 53 or (
            self._bits < 400 and self._floats.tolist() == points and abs(self._floats).max() < 1e300
        )

    def lines(self, workers: int | None) -> LinesByAngle:
        count = self._floats.shape[1]
        doubtful = list(range(count if count > 1 else 0))
        if self._has_floats:
            doubt = DOUBT if self._bits > EXACT_SLOPE_BITS else NO_DOUBT
            doubtful = self._lines.fill(self._floats, doubt, workers).tolist()
        for pivot in doubtful:
            self._sort_exactly(pivot)
        return self._lines

    def _exact_slopes(self, pivot: int, others: np.ndarray) -> np.ndarray:
        """Rising integers. Two unequal slopes differ by more than the last of these bits."""
        dx, dy = (axis[others] - axis[pivot] for axis in self._integers)
        level = -1 << 3 * self._bits + 1
        return np.where(dy == 0, level, (-dx << 2 * self._bits) // np.where(dy == 0, 1, dy))

    def _sort_exactly(self, pivot: int) -> None:
        """Orders by floats where they are clear, and by integers elsewhere."""
        others = np.delete(np.arange(self._floats.shape[1]), pivot)
        slopes = np.zeros(len(others))
        if self._has_floats:
            dx, dy = self._floats[:, others] - self._floats[:, [pivot]]
            slopes = np.divide(-dx, dy, out=np.full(len(dx), -1e300), where=dy != 0)
        by_slope = np.argsort(slopes)
        order, slopes = others[by_slope], slopes[by_slope]
        is_last = np.append(slopes[1:] != slopes[:-1], True)
        is_near = np.diff(slopes) <= DOUBT * np.abs(slopes[1:])
        if self._bits > EXACT_SLOPE_BITS and is_near.any():
            doubtful = np.flatnonzero(np.append(is_near, False) | np.append(False, is_near))
            keys = self._exact_slopes(pivot, order[doubtful])
            by_key = np.argsort(keys, kind="stable")
            order[doubtful] = order[doubtful][by_key]
            keys = keys[by_key]
            is_last[doubtful] = np.append(keys[1:] != keys[:-1], True)
        ends = np.flatnonzero(is_last)
        ahead = np.diff(np.cumsum(order > pivot)[ends], prepend=0)
        behind = np.diff(ends, prepend=-1) - ahead
        self._lines.set_row(pivot, order, ends[ahead > 0], ends[behind > 0])
