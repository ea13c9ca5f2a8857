"""The exact sign test, for many pairs of 0/1 columns at one level."""

from __future__ import annotations

import numpy as np
from scipy import special

UNSOLVED = 0  # no lead of 0 ever rejects
NEIGHBOURS = 64
PAIRS_PER_SOLUTION = 32  # with fewer, it is cheaper to pick out the counts that occur


class SignTest:
    """For each number of disagreements, the least lead in errors that rejects; filled on demand."""

    def __init__(self, n: int, level: float) -> None:
        self.table = np.full(n + 1, UNSOLVED, np.int32 if n < 1 << 30 else np.int64)
        self._level = level

    def _rejects(self, lost: np.ndarray, differing: np.ndarray) -> np.ndarray:
        """Whether losing so many of the disagreements is too unlikely for a fair coin.

        More than all of them counts as rejecting, so that a least such count always exists.
        """
        tail = special.betainc(np.maximum(lost, 1), np.maximum(differing - lost + 1, 1), 0.5)
        is_behind = 2 * lost > differing
        return (lost > differing) | (is_behind & (tail <= self._level))

    def _solve(self, differing: np.ndarray) -> None:
        """Starts from the normal approximation, which is a few steps off at most."""
        guess = (differing + 1 - special.ndtri(self._level) * np.sqrt(differing)) / 2
        lost = np.minimum(np.ceil(guess).astype(np.int64), differing + 1)
        is_enough = self._rejects(lost, differing)
        too_few, maybe_too_many = np.flatnonzero(~is_enough), np.flatnonzero(is_enough)
        while len(too_few):
            lost[too_few] += 1
            too_few = too_few[~self._rejects(lost[too_few], differing[too_few])]
        while len(at := maybe_too_many):
            maybe_too_many = at[self._rejects(lost[at] - 1, differing[at])]
            lost[maybe_too_many] -= 1
        won = differing - lost
        self.table[differing] = lost - won

    def prepare(self, differing: np.ndarray) -> None:
        """Solves these counts. Where they lie close together, it also takes those in between and
        around, which later tiles will want."""
        low, high = max(int(differing.min()) - NEIGHBOURS, 0), int(differing.max()) + NEIGHBOURS
        if high - low < differing.size // PAIRS_PER_SOLUTION:
            self._solve(low + np.flatnonzero(self.table[low:high] == UNSOLVED))
        else:
            self._solve(np.unique(differing[self.table[differing] == UNSOLVED]))

    def leads(self, differing: np.ndarray) -> np.ndarray:
        leads = self.table[differing]
        if not leads.all():
            self.prepare(differing)
            leads = self.table[differing]
        return leads
