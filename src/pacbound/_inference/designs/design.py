"""`Design`, the limits that a sample proves however it was drawn, and its table of strata."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from pacbound._base._stored import stored
from pacbound._base.reports import Result, table
from pacbound._inference.accounting.claims import Claim
from pacbound._inference.accounting.units import Units
from pacbound._inference.data.loss_sample import LossSample

MOST_SHOWN = 60
TOLERANCE = 1e-11
FARTHEST = 1e4  # stands for an infinite excess, which the search could not interpolate


class Design(ABC):
    """Limits for models that were named in advance, on losses in [0, 1].

    Each limit fails with probability at most its `level`; the caller pays for choosing among them.
    `risks` are the models' estimates, and `form` names the bound. A design that has shuffled its
    rows has a `seed`. `stratum_means` has a row for each stratum, if there are any.
    """

    risks: np.ndarray
    form: str
    seed: int | None = None
    stratum_means: np.ndarray | None = None

    @abstractmethod
    def limits(self, columns: np.ndarray, sign: int, level: float) -> np.ndarray:
        """Upper limits on sign * R(column)."""

    def gap_limits(
        self, columns: np.ndarray, reference: int, signs: Sequence[int], level: float
    ) -> np.ndarray:
        """Upper limits on sign * (R(column) - R(reference)), with a row for each sign."""
        limits = np.zeros((len(signs), len(columns)))
        is_other = columns != reference
        found = self._limits_against(columns[is_other], reference, signs, level)
        limits[:, is_other] = found.reshape(len(signs), -1)
        return limits

    @abstractmethod
    def _limits_against(
        self, others: np.ndarray, reference: int, signs: Sequence[int], level: float
    ) -> np.ndarray:
        """As `gap_limits`, in one vector, for columns other than the reference."""

    @abstractmethod
    def gap_error(self, first: int, second: int) -> float:
        """The estimated standard error of R(first) - R(second). No bound rests on it."""

    def beats(self, winners: np.ndarray, losers: np.ndarray, level: float) -> np.ndarray:
        """True only where the limit on R(winner) - R(loser) is at most 0."""
        pairs = zip(winners[:, None], losers, strict=True)
        return np.array([self.gap_limits(*pair, [1], level).item() <= 0 for pair in pairs], bool)

    @property
    def leader(self) -> int:
        return int(self.risks.argmin())

    def in_claim(self, claim: Claim) -> Claim:
        return claim if self.seed is None else claim.over("the one shuffle")


def ordered_pairs(
    others: np.ndarray, reference: int, signs: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Each sign * (other - reference) as first - second, sign by sign."""
    references = np.full(len(others), reference)
    first = np.concatenate([others if sign > 0 else references for sign in signs])
    second = np.concatenate([references if sign > 0 else others for sign in signs])
    return first, second


def least_promising_score(level: float) -> float:
    """The z-score up to which a pair is not worth its test. Skipping a test is always safe.

    Gaffke's tail is lightest for a run of straight losses, and even then needs a higher one.
    """
    return -0.7 * special.ndtri(level) - 0.5


@stored("StrataTable")
@dataclass(frozen=True, eq=False)
class StrataTable(Result):
    """`means` has a row for each stratum and a column for each model, in the caller's units."""

    labels: list[Any]
    sizes: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    _units: Units = field(repr=False)

    @classmethod
    def of(cls, sample: LossSample, design: Design) -> StrataTable | None:
        if sample.strata is None:
            return None
        strata, units = sample.strata, sample.units
        means = units.directed(units.losses(design.stratum_means))
        return cls(strata.labels, strata.sizes, strata.weights, means, units)


def strata_lines(
    strata: StrataTable | None, columns: Sequence[int], titles: Sequence[str]
) -> list[str]:
    """Each stratum's size and weight, and its means for some of the models."""
    if strata is None:
        return []
    means = strata.means[:MOST_SHOWN, list(columns)]
    form = strata._units.column_format(means)
    rows = [["size", "weight", *titles, "stratum"]]
    for label, size, weight, own in zip(
        strata.labels, strata.sizes, strata.weights, means, strict=False
    ):
        rows.append([f"{size:,}", f"{weight:.4f}", *(format(x, form) for x in own), str(label)])
    return ["Means by stratum:", *table(rows, len(strata.labels) - MOST_SHOWN)]


def least_rejected(excess: Callable[[float], float], low: float, high: float) -> float:
    """`excess` falls as its argument rises, and rejects where it is at most 0.

    The answer was itself seen to be rejected, or is `high`. So it is never below the root, however
    the search went.
    """
    from scipy import optimize  # here, since it is slow to import

    least = high

    def recorded(value: float) -> float:
        nonlocal least
        found = excess(value)
        if found <= 0:
            least = min(least, value)
        return min(max(found, -FARTHEST), FARTHEST)

    ends = {high: recorded(high)}
    if ends[high] > 0:
        return high
    ends[low] = recorded(low)
    if ends[low] > 0:
        optimize.brentq(lambda x: ends[x] if x in ends else recorded(x), low, high, xtol=TOLERANCE)
    return least
