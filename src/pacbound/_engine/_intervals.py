"""Passes over the cells of a line, for unions of intervals. csrc/intervals.c has the states."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pacbound import _core
from pacbound._system.memory import allocate
from pacbound._system.threads import spans

STEP_STATES = 1 << 21  # states times cells between returns to Python


def _steps(cells: int, states: int) -> list[slice]:
    return spans(cells, STEP_STATES // states)


def _traced(entered: np.ndarray, state: int, coins: np.ndarray) -> np.ndarray:
    inside = np.empty(len(entered), np.uint8)
    _core.trace_back(entered, state, coins, inside)
    return inside.view(bool)


class Paths(NamedTuple):
    """The Gibbs law on the paths: the log of their total weight, the law of their last state, and
    the way back from there."""

    log_total: float
    last: np.ndarray
    entered: np.ndarray

    @classmethod
    def weigh(cls, cost: np.ndarray, states: int, *, way_back: bool) -> Paths:
        entered = allocate((len(cost) if way_back else 0, states), np.float64)
        logs = np.where(np.arange(states) == 0, 0, -np.inf)
        taken_out = [
            _core.advance_weights(cost[span], logs, entered[span] if way_back else None)
            for span in _steps(len(cost), states)
        ]
        last = np.exp(logs)
        return cls(math.fsum(taken_out) + _core.logsumexp(logs), last / last.sum(), entered)

    def chances(self) -> np.ndarray:
        """Of a 1, for each cell."""
        law, ones = self.last.copy(), np.empty(len(self.entered))
        for span in reversed(_steps(*self.entered.shape)):
            _core.retreat(self.entered[span], law, ones[span])
        return np.clip(ones, 0, 1)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Which cells are inside."""
        state = int(rng.choice(len(self.last), p=self.last))
        return _traced(self.entered, state, rng.random(len(self.entered)))


def cheapest_path(cost: np.ndarray, states: int) -> np.ndarray:
    """Which cells are inside, for the path of least cost that ends in the lowest state."""
    entered = allocate((len(cost), states), np.uint8)
    least = np.where(np.arange(states) == 0, 0, np.inf)
    for span in _steps(len(cost), states):
        _core.advance_cheapest(cost[span], least, entered[span])
    return _traced(entered, int(least.argmin()), np.zeros(len(cost)))
