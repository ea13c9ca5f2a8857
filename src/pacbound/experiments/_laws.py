"""Data laws whose risks are known exactly."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pacbound import _checks as checks
from pacbound.classes import IntervalRule, StumpRule

QUADRATURE_POINTS = 1 << 20


class Law(Protocol):
    """What an experiment asks of a data law."""

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """n independent points, and their labels."""

    def excess_risk(self, rule: Any) -> float:
        """The true risk of a rule (in regression, of coefficients) less the best possible."""


class _UnitLaw(ABC):
    """x is uniform on [0, 1]."""

    @abstractmethod
    def _margin(self, x: np.ndarray) -> np.ndarray:
        """2 P(y = 1 | x) - 1."""

    @abstractmethod
    def _gain(self, low: float, high: float) -> float:
        """The integral of the margin: what predicting 1 there saves."""

    @abstractmethod
    def _best_gain(self) -> float: ...

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        x = rng.random(n)
        return x, 2 * rng.random(n) - 1 < self._margin(x)

    def excess_risk(self, rule: Any) -> float:
        """Exact for thresholds and intervals, and by the midpoint rule for anything else."""
        if isinstance(rule, StumpRule):
            above = rule.direction == ">="
            pieces: Any = [(rule.threshold, math.inf) if above else (-math.inf, rule.threshold)]
        elif isinstance(rule, IntervalRule):
            pieces = rule.intervals
        else:
            x = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS
            return max(self._best_gain() - float(np.mean(self._margin(x) * rule.predict(x))), 0.0)
        gain = sum(self._gain(*np.clip(piece, 0, 1).tolist()) for piece in pieces)
        return max(self._best_gain() - gain, 0.0)


@dataclass(frozen=True)
class IntervalLaw(_UnitLaw):
    """On [0, 1], the label is 1 within disjoint `intervals`, and flipped with chance `noise`."""

    intervals: tuple[tuple[float, float], ...] = ((0.5, 1.0),)
    noise: float = 0.0

    def __post_init__(self) -> None:
        steps = np.diff([0, *np.ravel(self.intervals), 1])
        checks.require(
            bool(np.all(steps >= 0)), str(self.intervals), "intervals", "rise within [0, 1]"
        )
        checks.require(0 <= self.noise <= 0.5, self.noise, "noise", "lie in [0, 1/2]")

    def _margin(self, x: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(x), bool)
        for low, high in self.intervals:
            inside |= (x >= low) & (x < high)
        return (1 - 2 * self.noise) * (2 * inside.astype(np.int8) - 1)

    def _gain(self, low: float, high: float) -> float:
        inside = sum(max(min(high, stop) - max(low, start), 0) for start, stop in self.intervals)
        return (1 - 2 * self.noise) * (2 * inside - (high - low))

    def _best_gain(self) -> float:
        return sum(self._gain(*interval) for interval in self.intervals)


@dataclass(frozen=True)
class MarginLaw(_UnitLaw):
    """A threshold at 1/2, with 2 P(y = 1 | x) - 1 = +-height |2x - 1|^(kappa - 1).

    The excess risk is a multiple of distance^kappa, so the rate is N^(-kappa/(2 kappa - 1)).
    """

    kappa: float = 1.0
    height: float = 0.8

    def __post_init__(self) -> None:
        checks.require(self.kappa >= 1, self.kappa, "kappa", "be at least 1")
        checks.require(0 < self.height <= 1, self.height, "height", "lie in (0, 1]")

    def _margin(self, x: np.ndarray) -> np.ndarray:
        return np.copysign(self.height * np.abs(2 * x - 1) ** (self.kappa - 1), x - 0.5)

    def _gain(self, low: float, high: float) -> float:
        rise = abs(2 * high - 1) ** self.kappa - abs(2 * low - 1) ** self.kappa
        return self.height * rise / (2 * self.kappa)

    def _best_gain(self) -> float:
        return self._gain(0.5, 1)


@dataclass(frozen=True)
class LinearLaw:
    """d features of +-1/sqrt(d), true coefficients of norm 1/2, and Student noise of variance 1.

    A law for `least_squares` also asserts `radius`, `sigma` and `feature_norm`.
    """

    d: int = 5
    degrees_of_freedom: float = 2.5
    radius: float = 1.0
    sigma = 1.0
    feature_norm = 1.0

    def __post_init__(self) -> None:
        checks.check_count(self.d, "d")
        checks.require(
            self.degrees_of_freedom > 2, self.degrees_of_freedom, "degrees_of_freedom", "exceed 2"
        )

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X = rng.choice([-1.0, 1.0], (n, self.d)) / math.sqrt(self.d)
        noise = rng.standard_t(self.degrees_of_freedom, n) * math.sqrt(
            1 - 2 / self.degrees_of_freedom
        )
        return X, X.sum(axis=1) / (2 * math.sqrt(self.d)) + noise

    def excess_risk(self, rule: Any) -> float:
        return float(np.mean((np.asarray(rule) - 1 / (2 * math.sqrt(self.d))) ** 2))
