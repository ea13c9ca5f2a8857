"""Costs of very different sizes, brought close enough together for running sums.

The classes take an energy as a difference of running sums, in which a cost of 1e20 would swallow
every cost of 1. Two changes of the cost leave its minimisers and its Gibbs law as they are:

- *Clipping.* A rule's *regret* is its energy above that of the ideal labeling: the sum of the
  magnitudes of the costs that it gets wrong. No good member gets a cost wrong that is far above
  the regret of any one member, so it does not matter how far above.
- *Shrinking.* If some costs are so large that any two of their sums are equal, or further apart
  than all the other costs together, then they can shrink by a common factor until that is only
  just so. Nearly equal ones, such as 1e12 and 1e12 + 1, count as one large cost and small extras.

"Far" is by a `margin` in nats, which is 0 for a least energy.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pacbound.classes._protocol import Rule

LARGEST_PLAIN_COST = 2.0**20  # in nats; sums of such costs are rounded to about 1e-10
WORTH_A_STEP = 16.0  # the factor by which the largest cost must fall
NEARLY_EQUAL = 2.0**-20  # relative
MOST_LISTED_SUMS = 1 << 16
LOSSY_FROM = 2.0**40  # a cost; beside it, sums are rounded to about 1e-4
LOST_BELOW = 2.0**-45  # times the largest cost; this keeps two digits at most
TOLERANCE = 1e-6


def exact_energy(cost: np.ndarray, labels: np.ndarray) -> float:
    return math.fsum(cost[labels].tolist())


def _clipped(cost: np.ndarray, labels: np.ndarray, margin: float) -> np.ndarray | None:
    sizes = np.abs(cost)
    limit = 2 * (sizes[labels != (cost < 0)].sum() + margin)
    return np.clip(cost, -limit, limit) if 0 < WORTH_A_STEP * limit < sizes.max() else None


def _least_step(sizes: np.ndarray, counts: np.ndarray) -> float:
    """Two unequal sums of costs differ by at least this, if each size occurs so many times."""
    ratios = list(map(float.as_integer_ratio, sizes.tolist()))
    scale = max(denominator for _, denominator in ratios)
    wholes = [numerator * (scale // denominator) for numerator, denominator in ratios]
    step = math.gcd(*wholes)
    if np.log(2 * counts + 1).sum() <= math.log(MOST_LISTED_SUMS):
        differences = {0}
        for whole, count in zip(wholes, counts.tolist(), strict=True):
            differences = {d + k * whole for d in differences for k in range(-count, count + 1)}
        step = min(difference for difference in differences if difference > 0)
    return step / scale


def _shrunk(cost: np.ndarray, margin: float) -> np.ndarray | None:
    sizes = np.sort(np.abs(cost))
    starts = np.flatnonzero(np.diff(sizes, prepend=-np.inf) > NEARLY_EQUAL * sizes)
    levels, counts = sizes[starts], np.diff(starts, append=len(sizes))
    extras = (sizes - np.repeat(levels, counts)).sum()
    # For each level, twice what the extras and the lower levels can add to a difference.
    rests = 2 * (np.append(0, np.cumsum(levels * counts)[:-1]) + extras + margin)
    for first in np.flatnonzero((rests > 0) & (levels > WORTH_A_STEP * rests))[::-1]:
        step = _least_step(levels[first:], counts[first:])
        if step > WORTH_A_STEP * rests[first]:
            places = np.searchsorted(levels, np.abs(cost), "right") - 1
            large = np.where(places >= first, np.sign(cost) * levels[places], 0)
            return (cost - large) + large / step * 2.0 ** math.ceil(math.log2(rests[first]))
    return None


def _own_labels(rule: Rule) -> np.ndarray:
    return np.asarray(rule.labels, bool)


class Narrowed(NamedTuple):
    """A cost that stands for another, a rule that is best for both, and the costs that it pays."""

    cost: np.ndarray
    rule: Rule
    labels: np.ndarray

    @classmethod
    def of(
        cls,
        cost: np.ndarray,
        argmin: Callable[[np.ndarray], Rule],
        margin: float,
        labels_of: Callable[[Rule], np.ndarray] = _own_labels,
    ) -> Narrowed:
        """`argmin` is right only up to rounding, and so finds a better rule in each round."""
        while True:
            rule = argmin(cost)
            labels = labels_of(rule)
            narrower = _clipped(cost, labels, margin)
            if narrower is None:
                narrower = _shrunk(cost, margin)
            if narrower is None:
                return cls(cost, rule, labels)
            cost = narrower

    @property
    def least_energy(self) -> float:
        return exact_energy(self.cost, self.labels)

    def checked(self, *, for_a_law: bool) -> Narrowed:
        """Refuses if the costs that rounding still swallows could show in the answer.

        An energy need only be right in proportion to its size, but a Gibbs law feels every nat.
        """
        sizes = np.abs(self.cost)
        largest = sizes.max()
        lost = sizes[sizes < LOST_BELOW * largest].sum()
        scale = 1 if for_a_law else max(abs(self.least_energy), 1)
        if largest > LOSSY_FROM and lost > TOLERANCE * scale:
            raise ValueError(
                "cost has huge entries of many sizes that no member can all obey, and beside them "
                "rounding would lose its small entries; give the huge entries one size, or set the "
                "small ones to 0"
            )
        return self

    def marginals(self, plain_marginals: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Chances are exponentials of differences of energies, which huge energies spoil.

        But a law that sits on the best labeling at a smaller scale stays there at every larger one.
        """
        largest = np.abs(self.cost).max()
        if largest > LARGEST_PLAIN_COST:
            ones = plain_marginals(self.cost * (LARGEST_PLAIN_COST / largest))
            if np.abs(ones - self.labels)[self.cost != 0].max() < TOLERANCE:
                return np.where(self.cost != 0, self.labels, ones)
        if largest > LOSSY_FROM:
            raise ValueError(
                "cost is so large that rounding would decide among its best members; scale it "
                f"down to at most {LOSSY_FROM:.0e} in magnitude"
            )
        return plain_marginals(self.cost)
