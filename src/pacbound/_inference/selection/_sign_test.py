"""The exact sign test, for many pairs of 0/1 columns at one level."""

from __future__ import annotations

import numpy as np
from scipy import special

UNSOLVED = 0  # no lead of 0 ever rejects


class SignTest:
    """For each number of disagreements, the least lead in errors that rejects; filled on demand."""

    def __init__(self, n: int, level: float) -> None:
        self._leads = np.full(n + 1, UNSOLVED, np.int32 if n < 1 << 30 else np.int64)
        self._level = level

    def _rejects(self, lost: np.ndarray, differing: np.ndarray) -> np.ndarray:
        """Whether losing so many of the disagreements is too unlikely for a fair coin.

        More than all of them counts as rejecting, so that a least such count always exists.
        """
        tail = special.betainc(np.maximum(lost, 1), np.maximum(differing - lost + 1, 1), 0.5)
        is_behind = 2 * lost > differing
        return (lost > differing) | (is_behind & (tail <= self._level))

    def _solve(self, differing: np.ndarray) -> np.ndarray:
        """Starts from the normal approximation, which is a few steps off at most."""
        guess = (differing + 1 - special.ndtri(self._level) * np.sqrt(differing)) / 2
        lost = np.minimum(np.ceil(guess).astype(np.int64), differing + 1)
        while True:
            too_few = ~self._rejects(lost, differing)
            too_many = self._rejects(lost - 1, differing)
            if not (too_few | too_many).any():
                won = differing - lost
                return lost - won
            lost[too_few] += 1
            lost[too_many] -= 1

    def leads(self, differing: np.ndarray) -> np.ndarray:
        leads = self._leads[differing]
        if not leads.all():
            unsolved = np.flatnonzero(np.bincount(differing[leads == UNSOLVED]))
            self._leads[unsolved] = self._solve(unsolved)
            leads = self._leads[differing]
        return leads
