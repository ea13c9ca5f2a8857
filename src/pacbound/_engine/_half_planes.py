"""The lines through each of some distinct points of the plane, and the half-planes that they bound.

The points are numbered from the bottom up, and then from the left. Those after a pivot are *ahead*
of it, and the others *behind*. csrc/half_planes.c says how the members follow from that.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pacbound import _core
from pacbound._system.memory import allocate, reserve
from pacbound._system.threads import map_tiles, spans

TILE_PAIRS = 1 << 17  # of a pivot and another point; their energies stay in the second-level cache
FEWEST_PIVOTS = 32  # to outweigh what a tile does once for every point
WIDE_FROM = 1 << 16  # points, whose numbers then take four bytes
NO_DOUBT = -1.0


@dataclass(frozen=True)
class Turns:
    """A row for each pivot.

    `order` has the other points, by the angle of their line through it. `ends` has each line's last
    place there: first for the lines with a point ahead, and then for those with one behind.
    `counts` has the numbers of those two kinds, which are the pivot's members.
    """

    order: np.ndarray
    ends: np.ndarray
    counts: np.ndarray

    @classmethod
    def empty(cls, count: int) -> Turns:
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

        def turn(pivots: slice) -> None:
            _core.fill_turns(self, points, doubt, pivots.start, pivots.stop, is_doubtful)

        map_tiles(turn, self.tiles, workers)
        return np.flatnonzero(is_doubtful)

    def set_turn(
        self, pivot: int, order: np.ndarray, ahead: np.ndarray, behind: np.ndarray
    ) -> None:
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
