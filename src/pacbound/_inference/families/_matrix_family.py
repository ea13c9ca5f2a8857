"""A family that answers from a loss matrix."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from pacbound import kernels
from pacbound._inference.data._losses import BinaryLosses, LocalLosses, Losses, RealLosses
from pacbound._inference.families._family import Family, Picks, Profiles, mean_variance
from pacbound._threads import spans
from pacbound.kernels._partition import Spectrum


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
