"""The bets of a race. docs/race-and-thresholds.md has the proof."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from pacbound import kernels
from pacbound._engine import log_wealths, padded_columns
from pacbound._inference.data import RealLosses
from pacbound._numerics.rounding import MEAN_OF_TERMS, bisect
from pacbound._system.memory import allocate

BETS = np.array([0.9, 0.6, 0.3, 0.15, 0.07, 0.03, 0.01])
COOLING = 3.0  # of the pooled rival's weights, in standard deviations of a total loss
FIRST_VARIANCE = 1e-12  # keeps the pooled rival's temperature finite before any example


@dataclass(frozen=True)
class Standings:
    """A race after some batches. It never changes: `after` makes the next one.

    `wealth[b, j, k]` is the log wealth of the bet, at the stake b, that the j-th active model is
    worse than the model k, or than the one pooled rival. `totals` and `seen` are every model's
    loss and number of examples, and `variance` sums the pooled rivals' variances.
    """

    level: float
    pooled: bool
    wealth: np.ndarray
    active: np.ndarray
    totals: np.ndarray
    seen: np.ndarray
    variance: float

    @classmethod
    def at_start(cls, m: int, level: float, pooled: bool) -> Standings:
        shape = (len(BETS), m, 1 if pooled else m)
        wealth = allocate(shape, np.float64, "pooled=True needs no table of pairs")
        wealth.fill(0)
        if not pooled:
            wealth[:, np.arange(m), np.arange(m)] = -np.inf  # no model bets against itself
        seen = np.zeros(m, np.int64)
        return cls(level, pooled, wealth, np.arange(m), np.zeros(m), seen, FIRST_VARIANCE)

    @property
    def leader(self) -> int:
        return int(self.active[self.totals[self.active].argmin()])

    @property
    def n(self) -> int:
        return int(self.seen.max())

    def _log_goal(self) -> float:
        """Ville's inequality: the sum of a model's wealths at which it is dropped, rounded up."""
        rivals = 1 if self.pooled else max(len(self.totals) - 1, 1)
        return math.log(len(BETS) * rivals / self.level) + MEAN_OF_TERMS * (1 + self.n)

    def regret(self) -> float:
        """The largest lead that an active rival can have over the leader, in [0, 1]."""
        leader, goal, n = self.leader, self._log_goal(), self.n
        wealth = self.wealth[:, :, leader]

        def is_possible(lead: float) -> bool:
            fair = wealth - n * np.log1p(-BETS * lead)[:, None]
            return kernels.logsumexp(fair, axis=0)[self.active != leader].min() < goal

        if len(self.active) == 1 or not is_possible(0.0):
            return 0.0
        return float(bisect(is_possible, 0.0, 1.0))

    def _pooled_rival(self, losses: RealLosses) -> tuple[np.ndarray, float]:
        """A mixture that past batches alone decide, and the variance of the losses under it."""
        heat = COOLING / math.sqrt(self.variance)
        weights = kernels.gibbs_weights(self.totals[self.active], heat)
        mixed = losses.mix(weights)
        variance = losses.n * np.sum(weights * losses.squares) - np.sum(mixed**2)
        return padded_columns(mixed[:, None]), max(float(variance), 0)

    def _with_bets_settled(self, losses: RealLosses, workers: int | None) -> Standings:
        rivals, variance = self._pooled_rival(losses) if self.pooled else (losses.padded, 0.0)
        gains = log_wealths(BETS, losses.padded, rivals, workers)
        if gains.shape == self.wealth.shape:
            wealth = np.add(gains, self.wealth, out=gains)
        else:  # the bets against dropped models are frozen
            wealth = self.wealth.copy()
            wealth[:, :, self.active] += gains
        totals, seen = self.totals.copy(), self.seen.copy()
        totals[self.active] += losses.sums
        seen[self.active] += losses.n
        variance += self.variance
        return replace(self, wealth=wealth, totals=totals, seen=seen, variance=variance)

    def _without_losers(self, workers: int | None) -> Standings:
        evidence = kernels.logsumexp(self.wealth, axis=(0, 2), workers=workers)
        stays = (evidence < self._log_goal()) | (self.active == self.leader)
        if stays.all():
            return self
        return replace(self, wealth=self.wealth[:, stays], active=self.active[stays])

    def after(self, losses: RealLosses, workers: int | None) -> Standings:
        """`losses` has a column for each active model."""
        return self._with_bets_settled(losses, workers)._without_losers(workers)
