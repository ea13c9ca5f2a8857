"""Hypotheses with a prior and their losses on one sample: all that the inductive bounds ask.

`ListedFamily` answers from a loss matrix, and `ClassFamily` through the class protocol. A
temperature beta multiplies the empirical risk.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound._inference.data._losses import LocalLosses
from pacbound._results import Result
from pacbound.classes import HypothesisClass, Rule
from pacbound.kernels._distances import variance_rates

# More than the rounding error of a log partition function, for each unit of beta and of itself.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class ClassPosterior(Result):
    """The law proportional to exp(-sum_i cost[i] h(x_i)) on a class that is not listed."""

    _cls: HypothesisClass = field(repr=False)
    cost: np.ndarray = field(repr=False)

    def marginals(self) -> np.ndarray:
        """For each of the class's points, the probability of predicting 1."""
        return self._cls.marginals(self.cost)

    def sample(self, *, rng: Any = None) -> Rule:
        return self._cls.sample(self.cost, rng=rng)


@dataclass(frozen=True)
class Picks:
    """Single hypotheses, and their losses. An energy is an empirical risk plus any penalty."""

    losses: LocalLosses
    energies: np.ndarray
    indices: list[int | None]
    rules: list[Rule | None]


@dataclass(frozen=True)
class Profiles:
    """Posteriors, each as its mean loss on every example and its mean squared loss."""

    means: np.ndarray
    squares: np.ndarray

    @property
    def risks(self) -> np.ndarray:
        return self.means.mean(axis=1)

    def take(self, rows: np.ndarray | slice) -> Profiles:
        return Profiles(self.means[rows], self.squares[rows])


def mean_variance(binary: bool, scale: Any, own: Any, other: Any, cross: Any) -> Any:
    """The pair variance of independent draws, from mean squared losses and their mean product.

    It is exact for 0/1 losses. For real ones Phi(x) - x <= up x^2 keeps it linear in each draw.
    """
    up, down = variance_rates(scale)
    down = down if binary else up
    variance = (up + down) * -cross
    variance += down * other
    variance += up * own
    return variance


class Family(ABC):
    n: int
    binary: bool
    log_size: float
    scan_points: int  # temperatures worth trying at once

    @abstractmethod
    def log_partition(self, beta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _log_partition_and_risk(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    @abstractmethod
    def posterior(self, beta: float) -> np.ndarray | ClassPosterior: ...

    @abstractmethod
    def profiles(self, beta: np.ndarray) -> Profiles: ...

    @abstractmethod
    def draws(self, beta: np.ndarray, rng: np.random.Generator) -> Picks: ...

    @abstractmethod
    def minimiser(self) -> Picks: ...

    @abstractmethod
    def _tilted(
        self,
        against: LocalLosses | Profiles,
        which: np.ndarray,
        beta: np.ndarray,
        scale: np.ndarray,
    ) -> np.ndarray: ...

    def gibbs(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Gibbs laws' empirical risks and divergences from the prior, rounded up."""
        log_partition, risk = self._log_partition_and_risk(beta)
        return np.clip(risk + 1e-14, 0, 1), self._log_ratio(beta, risk, log_partition)

    def log_ratio(self, beta: Any, risk: Any) -> np.ndarray:
        """log(Gibbs / prior) at a hypothesis of this risk, rounded up, and at least 0."""
        return self._log_ratio(beta, risk, self.log_partition(np.atleast_1d(beta)))

    @staticmethod
    def _log_ratio(beta: Any, risk: Any, log_partition: np.ndarray) -> np.ndarray:
        error = ROUNDING * (1 + beta + np.abs(log_partition))
        return np.maximum(-beta * risk - log_partition + error, 0)

    def log_moments(
        self,
        against: LocalLosses | Profiles,
        which: np.ndarray,
        beta: np.ndarray,
        scale: np.ndarray,
    ) -> np.ndarray:
        """For each t, log G[exp(beta[t] v)], rounded up.

        G is the Gibbs law at beta[t], and v the pair variance, at scale[t], of the hypothesis or
        posterior against[which[t]] against a draw from G.
        """
        distinct, inverse = np.unique(beta, return_inverse=True)
        plain = self.log_partition(distinct)[inverse]
        tilted = self._tilted(against, which, beta, scale)
        return np.maximum(tilted - plain, 0) + ROUNDING * (1 + beta + np.abs(plain))
