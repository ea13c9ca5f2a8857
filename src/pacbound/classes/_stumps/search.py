"""The members that cut sorted features, and a search for the best that sorts few of them.

The members go by feature, and then by rising cut. With two directions a cut has two: first the one
that predicts 1 above it, and then the one that predicts 1 below.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pacbound import _core
from pacbound._base.threads import map_tiles, spans
from pacbound.classes._stumps.sorting import Orders, distinct_marks, sort_features
from pacbound.kernels._distances.bit_matrix import BitMatrix, from_words
from pacbound.kernels._distances.packing import allocate_words, clear_padding

BUCKETED_FROM = 1 << 12  # points; fewer are sorted about as fast
BUCKETED_IN_TILE = 1 << 18
WORDS_AT_ONCE = 1 << 23


class FeatureBlock(NamedTuple):
    """A block of features as the kernels take it. Feature f has the cuts from starts[f] on."""

    order: np.ndarray
    cuts: np.ndarray
    starts: np.ndarray
    directions: int

    def energies(self, cost: np.ndarray) -> np.ndarray:
        out = np.empty(self.directions * len(self.cuts))
        dtype = np.int8 if cost.dtype == np.int8 else np.float64
        _core.cut_energies(*self, np.ascontiguousarray(cost, dtype), out)
        return out

    def ones(self, weights: np.ndarray) -> np.ndarray:
        out = np.zeros(self.order.shape[1])
        _core.cut_ones(*self, weights, out)
        return out


def _marked_cuts(marks: np.ndarray, n: int, count: int) -> np.ndarray:
    cuts = np.empty(count, np.uint32)
    _core.list_cuts(marks, n, cuts)
    return cuts


def _count_marks(marks: np.ndarray) -> np.ndarray:
    return np.bitwise_count(marks).sum(axis=1, dtype=np.int64)


def count_splits(values: np.ndarray, cuts: Sequence[np.ndarray], workers: int | None) -> int:
    """The distinct ways in which these cuts of each feature split the points in two."""
    return int(_count_marks(distinct_marks(Orders(values), cuts, workers)).sum())


class StumpMembers:
    """The `given` cuts of each feature; or by default the distinct ones, with the constants."""

    def __init__(
        self,
        values: np.ndarray,
        directions: int,
        given: Sequence[np.ndarray] | None,
        workers: int | None,
    ) -> None:
        self._orders = Orders(values)
        self._directions = directions
        self._n = values.shape[1]
        self._given = None if given is None else np.concatenate(given).astype(np.uint32)
        if given is None:
            self._marks = distinct_marks(self._orders, None, workers)
            self._marks[0, 0] |= 1
            if directions == 1:  # the other constant is then not this cut's second member
                self._marks[0, -1] |= 1 << self._n % 8
        counts = _count_marks(self._marks) if given is None else list(map(len, given))
        self.starts = np.concatenate([[0], np.cumsum(counts)])
        self.blocks = [block for block in self._orders.blocks if self.size(block)]
        self._layouts: dict[int, FeatureBlock] = {}

    def size(self, features: slice) -> int:
        """The number of their members."""
        return self._directions * int(self.starts[features.stop] - self.starts[features.start])

    @property
    def is_sorted(self) -> bool:
        """Whether a pass over the members would need no more sorting."""
        return all(map(self._orders.is_kept, self.blocks))

    def cuts(self, features: slice) -> np.ndarray:
        first, stop = self.starts[features.start], self.starts[features.stop]
        if self._given is not None:
            return self._given[first:stop]
        return _marked_cuts(self._marks[features], self._n, stop - first)

    def layout(self, block: int) -> FeatureBlock:
        if block in self._layouts:
            return self._layouts[block]
        features = self.blocks[block]
        starts = self.starts[features.start : features.stop + 1] - self.starts[features.start]
        order = self._orders.of_block(features)
        layout = FeatureBlock(order, self.cuts(features), starts, self._directions)
        if self._orders.is_kept(features):
            self._layouts[block] = layout
        return layout

    def locate(self, number: int) -> tuple[int, int]:
        """The feature and the cut, for a cut's number among all."""
        feature = int(np.searchsorted(self.starts, number, side="right")) - 1
        return feature, int(self.cuts(slice(feature, feature + 1))[number - self.starts[feature]])

    def number_of(self, feature: int, cut: int) -> int:
        below = np.searchsorted(self.cuts(slice(feature, feature + 1)), cut)
        return int(self.starts[feature] + below)

    def point_above(self, feature: int, cut: int) -> int:
        return int(self._orders.of_feature(feature)[cut])

    def predictions(self) -> BitMatrix:
        words = allocate_words(self._n, self._directions * int(self.starts[-1]))
        filled = 0
        for block in range(len(self.blocks)):
            order, cuts, starts, directions = self.layout(block)
            for feature, own in enumerate(np.split(cuts, starts[1:-1])):
                for span in spans(len(own), WORDS_AT_ONCE // words.shape[1]):
                    _core.cut_words(order[feature], own[span], directions, words[filled:])
                    filled += directions * len(own[span])
        clear_padding(words, self._n)
        return from_words(words, self._n)


def can_bucket(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and len(values) > 1 and values.shape[1] >= BUCKETED_FROM


class EnergyLimits(NamedTuple):
    """No stump on a feature has less energy than its `floor`, and some stump has at most `ceiling`.

    Both allow for rounding: two sums of the same costs in different orders differ by less than
    `doubt`.
    """

    floors: np.ndarray
    ceiling: float
    doubt: float

    @classmethod
    def of(cls, values: np.ndarray, cost: np.ndarray, workers: int | None) -> EnergyLimits:
        found = np.empty((len(values), 4))
        tiles = spans(len(values), BUCKETED_IN_TILE // len(cost))
        map_tiles(lambda s: _core.cut_costs(values[s], cost, found[s]), tiles, workers)
        # A stump's energy is the cost below its cut, or the total minus that.
        least = np.minimum(found[:, 0::2], cost.sum() - found[:, 1::2])
        doubt = 4 * len(cost) * np.finfo(float).eps * float(np.abs(cost).sum())
        return cls(least[:, 0] - doubt, float(least[:, 1].min()) + doubt, doubt)


class Stump(NamedTuple):
    """Its order, as a tuple, is that of the least energy and then of the earliest member."""

    energy: float
    feature: int
    cut: int
    is_below: bool
    point_above: int


def _best_on(values: np.ndarray, feature: int, cost: np.ndarray) -> Stump:
    order, is_cut = sort_features(values[feature : feature + 1])
    is_cut[0, 0] = feature == 0  # the constants
    count = int(np.count_nonzero(is_cut))
    if not count:
        return Stump(np.inf, feature, 0, False, 0)
    cuts = _marked_cuts(np.packbits(is_cut, axis=1, bitorder="little"), len(cost), count)
    energies = FeatureBlock(order, cuts, np.array([0, count]), 2).energies(cost)
    member = int(energies.argmin())
    cut = int(cuts[member // 2])
    return Stump(float(energies[member]), feature, cut, bool(member % 2), int(order[0, cut]))


def best_stump(
    values: np.ndarray, cost: np.ndarray, workers: int | None
) -> tuple[Stump | None, int]:
    """The first member of least energy in both directions, and the number of features sorted.

    It is None if an earlier feature comes within rounding. The two may then be the same split, of
    which only the earlier is a member, and it takes the list of members to tell.
    """
    limits = EnergyLimits.of(values, cost, workers)
    features = np.flatnonzero(limits.floors <= limits.ceiling).tolist()
    stumps = map_tiles(lambda feature: _best_on(values, feature, cost), features, workers)
    best = min(stumps)
    earlier = [stump.energy for stump in stumps if stump.feature < best.feature]
    is_clear = min(earlier, default=np.inf) > best.energy + limits.doubt
    return best if is_clear else None, len(features)
