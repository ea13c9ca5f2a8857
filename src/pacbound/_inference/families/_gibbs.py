"""The laws proportional to prior * exp(-beta * energy), where an energy is a kind of risk."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from pacbound._numerics.rounding import GIBBS_MEAN, Numbers, log_partition_error

Formula = Callable[[Numbers, Numbers], Numbers]  # of an empirical risk and a divergence
MINIMA_REFINED = 2


def exact_log_ratio(beta: Numbers, energy: Numbers, log_partition: Numbers) -> Numbers:
    """log(Gibbs / prior) at this energy; at the law's mean energy, its divergence."""
    return -beta * energy - log_partition


def log_ratio(beta: Numbers, energy: Numbers, log_partition: Numbers) -> Numbers:
    """The same, rounded up, and at least 0."""
    error = log_partition_error(beta, log_partition)
    return np.maximum(exact_log_ratio(beta, energy, log_partition) + error, 0)


def rebased(kl: Numbers, beta: Numbers, energy: Numbers, log_partition: Numbers) -> Numbers:
    """From a law's divergence from the prior, and its mean energy, that from the Gibbs law."""
    exact = kl - exact_log_ratio(beta, energy, log_partition)
    return np.maximum(exact + log_partition_error(beta, kl), 0)


def relative_weights(beta: np.ndarray, energies: np.ndarray) -> np.ndarray:
    """For each temperature, a row of weights under the uniform prior, of which the largest is 1."""
    exponents = np.outer(-beta, energies)
    exponents -= exponents.max(axis=1, keepdims=True)
    return np.exp(exponents, out=exponents)


class GibbsLaws(ABC):
    n: int
    scan_points = 24  # temperatures worth trying at once
    mean_error = GIBBS_MEAN

    @abstractmethod
    def log_partition(self, beta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _log_partition_and_mean(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def gibbs(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The laws' mean energies and divergences from the prior, rounded up."""
        log_partition, mean = self._log_partition_and_mean(beta)
        return np.clip(mean + self.mean_error, 0, 1), log_ratio(beta, mean, log_partition)

    def gibbs_at(self, beta: float) -> tuple[float, float]:
        (mean,), (kl,) = self.gibbs(np.array([beta]))
        return float(mean), float(kl)

    def log_ratio(self, beta: Numbers, energy: Numbers) -> np.ndarray:
        return log_ratio(beta, energy, self.log_partition(np.atleast_1d(beta)))

    def best_temperature(self, formula: Formula) -> float:
        """Scans a logarithmic grid and zooms in on its lowest local minima: there may be several.

        No union bound is due, and a missed optimum costs only tightness.
        """

        def values_at(beta: np.ndarray) -> np.ndarray:
            risk, kl = self.gibbs(beta)
            return formula(risk, kl) + 1e-15 * risk  # among vacuous bounds, prefer the lower risk

        beta = np.geomspace(math.sqrt(self.n) / 8, 64 * self.n, self.scan_points)
        values = values_at(beta)
        walled = np.concatenate([[np.inf], values, [np.inf]])
        minima = np.flatnonzero((values < walled[:-2]) & (values <= walled[2:]))
        centres = beta[minima[np.argsort(values[minima])[:MINIMA_REFINED]]]
        ratio, points = beta[1] / beta[0], self.scan_points // 3 + 1
        for _ in range(2):
            beta = centres[:, None] * ratio ** np.linspace(-1, 1, points)
            values = values_at(beta.ravel()).reshape(beta.shape)
            centres = beta[np.arange(len(beta)), values.argmin(axis=1)]
            ratio **= 2 / (points - 1)
        return float(beta.flat[values.argmin()])
