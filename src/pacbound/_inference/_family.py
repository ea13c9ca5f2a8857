"""Hypotheses with a prior and their losses on one sample: all that the inductive bounds ask.

`ListedFamily` answers from a loss matrix, and `ClassFamily` through the class protocol. A
temperature beta multiplies the empirical risk.
"""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._inference._losses import BinaryLosses, LocalLosses, Losses, RealLosses
from pacbound._results import Result
from pacbound._threads import spans
from pacbound.classes import HypothesisClass, Rule
from pacbound.classes._listed import ListedClass
from pacbound.kernels._distances import variance_rates
from pacbound.kernels._partition import Spectrum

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


class ListedFamily(Family):
    """A `penalty` adds to the risk in the Gibbs laws, as a prior that cools with them."""

    scan_points = 96

    def __init__(
        self,
        losses: Losses,
        log_prior: np.ndarray | None = None,
        penalty: np.ndarray | None = None,
        workers: int | None = None,
    ) -> None:
        self.losses, self.log_prior, self.workers = losses, log_prior, workers
        self.n, self.binary, self.log_size = losses.n, losses.binary, math.log(losses.m)
        self._totals = losses.sums if penalty is None else losses.sums + self.n * penalty

    @functools.cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum.of(self._totals, self.log_prior, self.workers)

    def log_partition(self, beta: np.ndarray) -> np.ndarray:
        return self._spectrum.log_partition(beta / self.n, self.workers)

    def _log_partition_and_risk(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        law = self._spectrum.gibbs(beta / self.n, self.workers)
        return law.log_partition, law.mean / self.n

    def posterior(self, beta: float) -> np.ndarray:
        return kernels.gibbs_weights(self._totals, beta / self.n, self.log_prior)

    def profiles_of(self, posteriors: list[np.ndarray]) -> Profiles:
        losses = self.losses.local()
        squares = [np.sum(weights * losses.squares) for weights in posteriors]
        return Profiles(
            np.array([losses.mix(weights) for weights in posteriors]), np.array(squares)
        )

    def profiles(self, beta: np.ndarray) -> Profiles:
        losses, spectrum = self.losses.local(), self._spectrum
        by_count = self.log_prior is None and self._totals.dtype.kind == "i"
        if isinstance(losses, BinaryLosses) and by_count and 16 * len(spectrum.energy) < losses.m:
            excess = np.maximum(np.arange(spectrum.high + 1) - spectrum.low, 0)
            weights = np.exp(-np.outer(beta / self.n, excess))
            weights /= np.sum(weights * np.bincount(self._totals), axis=1, keepdims=True)
            means = losses.mix_by_count(weights)
            return Profiles(means, means.mean(axis=1))
        return self.profiles_of([self.posterior(temperature) for temperature in beta])

    def picks(self, columns: np.ndarray) -> Picks:
        losses, energies = self.losses.take(columns).local(), self._totals[columns] / self.n
        return Picks(losses, energies, columns.tolist(), [None] * len(columns))

    def draws(self, beta: np.ndarray, rng: np.random.Generator) -> Picks:
        exponents = np.outer(-beta / self.n, self._totals - self._spectrum.low)
        exponents += 0 if self.log_prior is None else self.log_prior
        exponents -= exponents.max(axis=1, keepdims=True)
        cumulative = np.exp(exponents, out=exponents).cumsum(axis=1)
        levels = rng.random(len(beta)) * cumulative[:, -1]
        return self.picks(np.count_nonzero(cumulative <= levels[:, None], axis=1))

    def minimiser(self) -> Picks:
        """Among the hypotheses with any prior mass. Ties go to the most mass, then to the first."""
        tied = np.flatnonzero(self._totals == self._totals.min())
        if self.log_prior is not None:
            tied = np.flatnonzero(self._totals == self._totals[self.log_prior > -np.inf].min())
            tied = tied[[self.log_prior[tied].argmax()]]
        return self.picks(tied[:1])

    def _variances(self, against: LocalLosses | Profiles) -> Any:
        """A function from (which, scale) to a row of pair variances for each."""
        if isinstance(against, RealLosses):
            columns = self.losses.local().as_real()
            return lambda which, scale: np.concatenate(
                [
                    against.take(slice(k, k + 1)).variances(columns, a)
                    for k, a in zip(which, scale, strict=True)
                ]
            )
        if isinstance(against, Profiles):
            losses = self.losses.local()
            own, other = against.squares, losses.squares
            cross = np.array([losses.means_with(means) for means in against.means])
        else:
            assert isinstance(against, BinaryLosses)
            own, other = against.risks, self.losses.risks
            cross = (own[:, None] + other - self.losses.differences(against) / self.n) / 2
        return lambda which, scale: mean_variance(
            self.binary, scale[:, None], own[which, None], other, cross[which]
        )

    def _tilted(
        self,
        against: LocalLosses | Profiles,
        which: np.ndarray,
        beta: np.ndarray,
        scale: np.ndarray,
    ) -> np.ndarray:
        variances = self._variances(against)
        logs = np.empty(len(beta))
        for batch in spans(len(beta), (1 << 20) // self.losses.m):
            exponents = variances(which[batch], scale[batch])
            exponents -= self._totals / self.n
            exponents *= beta[batch, None]
            if self.log_prior is not None:
                exponents += self.log_prior
            logs[batch] = kernels.logsumexp(exponents, axis=1, workers=self.workers)
        return logs - (self.log_size if self.log_prior is None else 0)


class ClassFamily(Family):
    """A class with labels. The 0/1 loss is y + (1 - 2y) h, so a cost on losses is one on h."""

    binary = True
    scan_points = 24

    def __init__(self, cls: HypothesisClass, y: Any, positive: object) -> None:
        self.cls, self.n, self.log_size = cls, cls.n_points, float(cls.log_size)
        self.y = checks.as_binary_labels(y, positive)
        checks.check_length(self.y, "y", self.n, "point of the class")
        self._signs = 1 - 2.0 * self.y

    def _log_partition(self, loss_cost: np.ndarray) -> float:
        return float(self.cls.log_partition(loss_cost * self._signs) - loss_cost[self.y].sum())

    def log_partition(self, beta: np.ndarray) -> np.ndarray:
        return np.array([self._log_partition(np.full(self.n, b / self.n)) for b in beta])

    def _mean_losses(self, beta: float) -> np.ndarray:
        return self.y + self._signs * self.posterior(beta).marginals()

    def _log_partition_and_risk(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.log_partition(beta), np.array([self._mean_losses(b).mean() for b in beta])

    def posterior(self, beta: float) -> ClassPosterior:
        return ClassPosterior(self.cls, beta / self.n * self._signs)

    def profiles(self, beta: np.ndarray) -> Profiles:
        means = np.array([self._mean_losses(b) for b in beta])
        return Profiles(means, means.mean(axis=1))

    def _picks(self, rules: list[Rule]) -> Picks:
        wrong = np.array([np.asarray(rule.labels, bool) != self.y for rule in rules])
        indices = [getattr(rule, "index", None) for rule in rules]
        return Picks(BinaryLosses(kernels.pack(wrong.T)), wrong.mean(axis=1), indices, list(rules))

    def draws(self, beta: np.ndarray, rng: np.random.Generator) -> Picks:
        return self._picks([self.posterior(b).sample(rng=rng) for b in beta])

    def minimiser(self) -> Picks:
        return self._picks([self.cls.argmin(self._signs)])

    def _tilted(
        self,
        against: LocalLosses | Profiles,
        which: np.ndarray,
        beta: np.ndarray,
        scale: np.ndarray,
    ) -> np.ndarray:
        logs = []
        for k, b, up, down in zip(which, beta, *variance_rates(scale), strict=True):
            own = against.means[k] if isinstance(against, Profiles) else against.column(k)
            cost = b / self.n * (1 + up * own - down * (1 - own))
            logs.append(self._log_partition(cost) + b * up * own.mean())
        return np.array(logs)

    def listed(self, workers: int | None) -> ListedFamily:
        if not hasattr(self.cls, "predictions"):
            raise ValueError(
                f"this needs a class that lists its members, which {self.cls!r} cannot"
            )
        return ListedFamily(_ClassLosses(self.cls, self.y, workers), workers=workers)


class _ClassLosses(Losses):
    """The error counts of a listed class, and its loss matrix only if that is asked for."""

    binary = True

    def __init__(self, cls: Any, y: np.ndarray, workers: int | None) -> None:
        self._cls, self._y, self._workers = cls, y, workers
        self._sums = np.asarray(cls.errors(y)) if hasattr(cls, "errors") else self._matrix.sums
        self.n, self.m = len(y), len(self._sums)

    @property
    def sums(self) -> np.ndarray:
        return self._sums

    @functools.cached_property
    def _matrix(self) -> BinaryLosses:
        return BinaryLosses(kernels.pack(self._cls.predictions()) ^ self._y, workers=self._workers)

    def local(self) -> LocalLosses:
        return self._matrix

    def take(self, columns: np.ndarray | slice) -> Losses:
        if isinstance(columns, slice) or not isinstance(self._cls, ListedClass):
            return self._matrix.take(columns)
        wrong = np.array([self._cls.rule(column).labels != self._y for column in columns])
        return BinaryLosses(kernels.pack(wrong.T))


def as_classes(given: Any) -> list[HypothesisClass] | None:
    """A class or a list of them as a list; None for anything else."""
    members = list(given) if isinstance(given, list | tuple) else [given]
    if not members or not hasattr(members[0], "log_partition"):
        return None
    needed = ("n_points", "log_size", "fixed_in_advance", "marginals", "sample", "argmin")
    for member in members:
        if missing := [name for name in needed if not hasattr(member, name)]:
            raise TypeError(f"{member!r} is no hypothesis class: it lacks {', '.join(missing)}")
        if member.n_points != members[0].n_points:
            sizes = f"{members[0].n_points} and {member.n_points}"
            raise ValueError(f"the classes must be on the same points, but have {sizes}")
    return members


def describe_classes(classes: list[HypothesisClass]) -> str:
    shown = repr(classes[0]) if len(classes) == 1 else f"{len(classes)} classes"
    return f"{classes[0].n_points:,} examples x {shown}; 0/1 losses, lower is better"
