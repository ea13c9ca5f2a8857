"""The PAC-Bayesian truncated estimator, whose d/N rate needs only a bounded noise variance."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._results import Result, confidence, report, rounded_up
from pacbound.regression._classical import LinearFit, as_sample
from pacbound.regression._domains import Ball, Box, check_domain
from pacbound.regression._particles import sample_posterior

POOR_SHARE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class TruncatedFit(Result):
    """The posterior's mean (`coefficients`) and one `draw`, from weighted particles.

    The sampler is approximate, and `excess_bound` is proved for the exact posterior only. It is
    poor if `effective_sample_size` is small, or `inner_sample_size`, which is the same for the
    integral within each weight. Gross outliers lower the latter, and then the result is little more
    than least squares without them.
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

    def predict(self, X: ArrayLike) -> np.ndarray:
        return LinearFit(self.coefficients).predict(X)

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
    check_domain(domain)
    features, targets = as_sample(X, y)
    sigma, delta = checks.check_positive(sigma, "sigma"), checks.check_delta(delta)
    limit, assertion = _prediction_spread(features, domain, feature_norm, spread)
    size, (generator, seed) = (
        checks.check_count(particles, "particles", 2),
        checks.as_generator(rng),
    )
    variance, (n, d) = (2 * sigma + limit) ** 2, features.shape
    cloud = sample_posterior(features, targets, domain, variance, size, generator, workers)
    if (effective := min(cloud.effective_size, cloud.inner_size)) < POOR_SHARE * size:
        warnings.warn(
            f"only {effective:.0f} of {size} particles are effective, so the posterior "
            "is poorly approximated",
            stacklevel=2,
        )
    bound = variance * (16.64 * d - 12 * math.log(delta)) / n
    vacuous = bound >= limit * (limit + 2 * sigma)  # no predictor in the domain is worse than that
    assumptions = (f"the residual's conditional second moment is at most {sigma:g}^2", assertion)
    return TruncatedFit(
        coefficients=cloud.weights @ cloud.particles,
        draw=cloud.particles[generator.choice(size, p=cloud.weights)],
        excess_bound=bound,
        effective_sample_size=cloud.effective_size,
        inner_sample_size=cloud.inner_size,
        particles=cloud.particles,
        weights=cloud.weights,
        delta=delta,
        vacuous=vacuous,
        seed=seed,
        statement=f"{confidence(delta)}, the mean of the exact posterior, or one draw from it, "
        f"has a squared risk within {rounded_up(bound)} of the best in the domain, given i.i.d. "
        f"examples and that {' and '.join(assumptions)}; the sampler is approximate"
        + (", and the bound is vacuous." if vacuous else "."),
        assumptions=assumptions,
    )
