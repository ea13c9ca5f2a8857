"""Where every randomised certificate takes its draws from. docs/seeds.md has the proof.

One fixed seed is one fixed permutation, which undoes no sorting. So the draws come from a hash of
the seed and the input, and a small share of delta pays for that hash being one fixed function.
"""

from __future__ import annotations

import hashlib
import math
import numbers
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import special

from pacbound._base import checks
from pacbound._base.arrays import Seed
from pacbound._inference.accounting.budget import Budget, set_aside

HASH_SHARE = Fraction(1, 100)
MOST_LIKELY = 2e-6  # times delta: no one summary may be likelier, if the default seed is to serve
DEFAULT_SEED = 0


def _log_peak(counts: np.ndarray) -> float:
    """The sum of log(k! / k^k)."""
    return float(np.sum(special.gammaln(counts + 1) - special.xlogy(counts, counts)))


@dataclass(frozen=True, eq=False)
class Summary:
    """The input as the hash sees it: an integer for each row, and each row's stratum.

    The rows of a stratum are i.i.d. A row's code must depend on that row alone, and not on the
    order of any columns that may have been sorted by their results.
    """

    codes: np.ndarray
    strata: np.ndarray | None = None  # numbered from 0

    @cached_property
    def log_chance(self) -> float:
        """No law gives these numbers of each code in each stratum a higher log probability."""
        if self.strata is None:
            sizes, counts = np.array([len(self.codes)]), np.unique_counts(self.codes).counts
        else:
            kinds = np.unique_inverse(self.codes).inverse_indices
            cells = self.strata.astype(np.int64) * len(kinds) + kinds
            sizes, counts = np.bincount(self.strata), np.unique_counts(cells).counts
        return _log_peak(sizes) - _log_peak(counts)

    def seed(self, rng: Seed, delta: float) -> int:
        """The caller's seed. Without one it is the default, unless this very input is likely."""
        if isinstance(rng, numbers.Integral):
            checks.require(rng >= 0, rng, "rng", "not be negative")
        if rng is None and self.log_chance <= math.log(MOST_LIKELY) + math.log(delta):
            return DEFAULT_SEED
        return checks.as_generator(rng)[1]

    def generator(self, seed: int) -> np.random.Generator:
        digest = hashlib.sha256(f"{seed} {len(self.codes)} ".encode())
        digest.update(self.codes.astype("<i8").data)
        if self.strata is not None:
            digest.update(self.strata.astype("<i8").data)
        return np.random.default_rng(int.from_bytes(digest.digest()))


def draws_for(summary: Summary, rng: Seed, budget: Budget) -> tuple[np.random.Generator, int]:
    """A generator, and the seed that repeats it. Call it before spending any of the budget."""
    seed = summary.seed(rng, budget.delta)
    set_aside(budget, "taking the draws from a hash of the input", HASH_SHARE)
    return summary.generator(seed), seed
