"""The PAC-Bayesian truncated estimator, whose d/N rate needs only a bounded noise variance."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _names
from pacbound._inference.core import Budget, Claim, Guarantee, refutes_unit_mean
from pacbound._inference.particles import Ball, Box, read_domain, sample_posterior
from pacbound._results import report, rounded_up
from pacbound.regression._classical import LinearFit, as_sample

POOR_SHARE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class TruncatedFit(Guarantee):
    """The posterior's mean (`coefficients`) and one `draw`, from weighted particles.

    The sampler is approximate, and `excess_bound` is proved for the exact posterior only. It is
    poor if `effective_sample_size` is small, or `inner_sample_size`, which is the same for the
    integral within each weight. Gross outliers lower the latter, and then the result is little more
    than least squares without them.

    The bound is `vacuous` if it is no less than the excess of predicting zero, as the sample shows
    that. It is infinite if the sample contradicts `sigma`.
    """

    coefficients: np.ndarray
    draw: np.ndarray
    excess_bound: float
    effective_sample_size: float
    inner_sample_size: float
    particles: np.ndarray
    weights: np.ndarray
    delta: float
    vacuous: bool
    seed: int
    statement: str
    assumptions: tuple[str, ...]
    _columns: _names.Names = None

    def predict(self, X: ArrayLike) -> np.ndarray:
        return LinearFit(self.coefficients, _columns=self._columns).predict(X)

    def __repr__(self) -> str:
        rows = {
            "coefficients": np.array2string(self.coefficients, precision=4, threshold=12),
            "effective sample size": f"{self.effective_sample_size:.0f} of {len(self.weights)}",
            "inner sample size": f"{self.inner_sample_size:.0f}",
            "excess bound": rounded_up(self.excess_bound) + (" (vacuous)" if self.vacuous else ""),
            "seed": self.seed,
        }
        return report("PAC-Bayesian truncated least squares.", rows, self.statement)


def _prediction_spread(
    X: np.ndarray, domain: Ball | Box, feature_norm: float | None, spread: float | None
) -> tuple[float, str]:
    """H, and the assertion behind it, once the sample is seen not to contradict that."""
    if (feature_norm is None) == (spread is None):
        raise TypeError("give exactly one of feature_norm and spread")
    if spread is None:
        limit, seen = checks.check_positive(feature_norm, "feature_norm"), np.linalg.norm(X, axis=1)
        checks.require(
            seen <= limit * (1 + 1e-12),
            seen,
            "the norm of each row of X",
            f"be at most feature_norm, {limit:g}",
        )
        return domain._diameter(X.shape[1]) * limit, f"the features' norm is at most {limit:g}"
    limit, seen = checks.check_positive(spread, "spread"), domain._spread(X)
    checks.require(
        seen <= limit * (1 + 1e-12),
        seen,
        "the range of predictions at each row of X",
        f"be at most spread, {limit:g}",
    )
    return limit, f"two predictions differ by at most {limit:g}"


def _judged(
    bound: float, X: np.ndarray, y: np.ndarray, domain: Ball | Box, sigma: float, mean: np.ndarray
) -> tuple[float, float]:
    """The bound, unless the sample contradicts sigma; and the excess of predicting zero.

    The best predictor is unknown. Least squares stands in for it, or with outliers the `mean`.
    """
    fits = domain._fit(X, y), mean, domain._nearest_zero(X.shape[1])
    least, robust, trivial = ((y - X @ coefficients) ** 2 for coefficients in fits)
    if refutes_unit_mean(least / sigma**2) and refutes_unit_mean(robust / sigma**2):
        checks.warn(
            f"the sample contradicts sigma = {sigma:g}, as the least root mean squared residual is "
            f"{math.sqrt(least.mean()):.4g}; the fit comes without a bound"
        )
        bound = math.inf
    return bound, float(np.mean(trivial - least))


def pac_bayes_truncated(
    X: ArrayLike,
    y: ArrayLike,
    *,
    domain: Ball | Box,
    sigma: float,
    feature_norm: float | None = None,
    spread: float | None = None,
    delta: float = 0.05,
    particles: int = 500,
    rng: Any = None,
    workers: int | None = None,
) -> TruncatedFit:
    """The truncated estimator, whose excess risk is at most V (16.64 d + 12 log(1/delta))/n.

    V = (2 sigma + H)^2 comes from constants that the caller fixes in advance and asserts:

    sigma: sigma^2 >= E[(y - f*(x))^2 | x] at every x, for f* the best predictor in `domain`.
    feature_norm: a limit on the Euclidean norm of x; H is that times the domain's diameter.
    spread: or H itself, a limit on |f(x) - g(x)| over the domain and every possible x.

    A pass costs particles^2 n. Redrawing until the result looks good voids the bound.
    """
    domain, budget = read_domain(domain, X), Budget(delta)
    features, targets = as_sample(X, y)
    sigma = checks.check_positive(sigma, "sigma")
    limit, assertion = _prediction_spread(features, domain, feature_norm, spread)
    size, (generator, seed) = (
        checks.check_count(particles, "particles", 2),
        checks.as_generator(rng),
    )
    variance, (n, d) = (2 * sigma + limit) ** 2, features.shape
    cloud = sample_posterior(features, targets, domain, variance, size, generator, workers)
    if (effective := min(cloud.effective_size, cloud.inner_size)) < POOR_SHARE * size:
        checks.warn(
            f"only {effective:.0f} of {size} particles are effective, so the posterior "
            "is poorly approximated"
        )
    level = budget.spend("the posterior's mean, or one draw")
    bound, mean = variance * (16.64 * d - 12 * math.log(level)) / n, cloud.weights @ cloud.particles
    bound, excess_of_zero = _judged(bound, features, targets, domain, sigma, mean)
    # No predictor in the domain is worse than the latter.
    vacuous = bound >= min(excess_of_zero, limit * (limit + 2 * sigma))
    claim = Claim().over("the one draw").fixing(domain=domain)
    claim = claim.assuming(
        f"the residual's conditional second moment is at most {sigma:g}^2", assertion
    )
    holds = (
        "the mean of the exact posterior, or one draw from it, has a squared risk within "
        f"{rounded_up(bound)} of the best in the domain"
    )
    note = "the sampler is approximate" if bound < math.inf else "the sample contradicts sigma"
    return TruncatedFit(
        **claim.that(budget, holds, vacuous=vacuous, note=note),
        coefficients=mean,
        draw=cloud.particles[generator.choice(size, p=cloud.weights)],
        excess_bound=bound,
        effective_sample_size=cloud.effective_size,
        inner_sample_size=cloud.inner_size,
        particles=cloud.particles,
        weights=cloud.weights,
        vacuous=vacuous,
        seed=seed,
        _columns=_names.column_names(X),
    )
