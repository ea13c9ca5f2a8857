"""The distinct labelings that a class gives to some of its points.

They come from the class's own recursion (`_labelings_of_few`), from its list of members, or from
least energies: a labeling is given if some member earns every reward and pays no cost, when its
ones are rewarded and its zeros charged.
"""

from __future__ import annotations

import numpy as np

from pacbound import kernels
from pacbound._engine import distinct_columns
from pacbound._system.progress import passing_bar
from pacbound._system.threads import spans
from pacbound.classes._base import BaseClass
from pacbound.classes._many_costs import ManyCosts

FEW_POINTS = 20  # a table can hold all their labelings
# What the searches for least energies may cost in one call, in steps of about a nanosecond.
MOST_STEPS, STEPS_TO_START = 1 << 36, 1 << 16
FEWEST_SEARCHES = 64  # so many are allowed whatever they cost
HELD_COSTS, MOST_HELD_LABELINGS = 1 << 24, 1 << 12
SCRAMBLER = 0x9E3779B1  # odd, so that its multiples go through all the labelings


def as_labels(codes: np.ndarray, points: int) -> np.ndarray:
    """(points, labelings), from an integer for each labeling that has a bit for each point."""
    return (codes >> np.arange(points)[:, None] & 1).astype(bool)


def listed(cls: BaseClass) -> kernels.BitMatrix | None:
    """On all the points; None if the members cannot be listed."""
    if not cls._has_predictions:
        return None
    try:
        bits = kernels.pack(cls.predictions())
    except kernels.TooLargeError:
        return None
    return bits[:, distinct_columns(bits)]


def has_recursion(cls: BaseClass, points: int) -> bool:
    return points <= cls._most_recursed_points


class Searches:
    """Labelings of any set of the points, with no member listed. All the sets share one limit."""

    def __init__(self, cls: BaseClass) -> None:
        self._cls, self._many = cls, ManyCosts(cls, False, None)
        self._at_once = max(min(HELD_COSTS // cls.n_points, MOST_HELD_LABELINGS), 1)
        self._bar, self._made = passing_bar("labelings", unit=" searches"), 0
        affordable = int(MOST_STEPS / (STEPS_TO_START + self._many.steps_each))
        self._most = max(affordable, FEWEST_SEARCHES)
        self.found_so_far = np.zeros((0, 1), bool)  # by `labelings`, for the first of its points

    def __enter__(self) -> Searches:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def _pay_for(self, searches: int) -> None:
        self._made += searches
        if self._made > self._most:
            raise kernels.TooLargeError(
                f"the members of {self._cls!r} cannot be listed, and its labelings would take over "
                f"{self._most:,} searches to find; take fewer points"
            )

    def _are_given(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        self._pay_for(labels.shape[1])
        found = []
        for span in spans(labels.shape[1], self._at_once):
            costs = np.zeros((self._cls.n_points, span.stop - span.start), np.int8)
            costs[points] = np.where(labels[:, span], -1, 1)
            found.append(self._many.values(costs, self._bar.update))
        return np.concatenate(found) == -labels.sum(axis=0)

    def labelings(self, points: np.ndarray) -> np.ndarray:
        """(points, labelings). Each point in turn extends those of the points before it."""
        if has_recursion(self._cls, len(points)):
            codes = self._cls._labelings_of_few(points)
            return as_labels(codes, len(points))
        labels = np.zeros((0, 1), bool)
        for size in range(1, len(points) + 1):
            count = labels.shape[1]
            extended = np.vstack([np.tile(labels, 2), np.repeat([False, True], count)])
            labels = extended[:, self._are_given(points[:size], extended)]
            self.found_so_far = labels
        return labels

    def shatters(self, points: np.ndarray) -> bool:
        """The labelings come scrambled, so that a missing one is usually met early."""
        if has_recursion(self._cls, len(points)):
            return self.labelings(points).shape[1] == 1 << len(points)
        total, tried = 1 << len(points), 0
        while tried < total:
            count = min(max(tried, 1), self._at_once, total - tried)
            codes = np.arange(tried, tried + count) * SCRAMBLER
            if not self._are_given(points, as_labels(codes, len(points))).all():
                return False
            tried += count
        return True


def most_by_size(bits: kernels.BitMatrix) -> list[int]:
    """For each size, the most labelings that any set of so many of a few points gets."""
    n = bits.shape[0]
    is_given = np.zeros(1 << n, bool)
    is_given[(1 << np.arange(n)) @ bits.unpack()] = True
    most = [1] + [0] * n

    def visit(table: np.ndarray, size: int, first: int) -> None:
        """Takes each point from the `first` on out of this set, and so meets every subset once."""
        most[size] = max(most[size], count := int(np.count_nonzero(table)))
        if count == len(table):
            most[:size] = [1 << smaller for smaller in range(size)]
            return
        for point in range(first, size):
            halves = table.reshape(1 << point, 2, -1)
            visit((halves[:, 0] | halves[:, 1]).ravel(), size - 1, point)

    visit(is_given, n, 0)
    return most
