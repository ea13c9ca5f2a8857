"""The PAC-Bayesian truncated estimator as a regressor."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pacbound import _checks as checks
from pacbound._inference.particles import Cloud, sample_posterior
from pacbound.estimators._losses import check_examples
from pacbound.regression import Ball, TruncatedFit, least_squares, pac_bayes_truncated


def _least_deviations(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Near enough for a scale that outliers have not inflated, by reweighted least squares."""
    roots = np.ones(len(y))
    for _ in range(15):
        coefficients = least_squares(design * roots[:, None], y * roots).coefficients
        deviations = np.abs(y - design @ coefficients)
        roots = np.maximum(deviations, np.median(deviations) or 1) ** -0.5
    return coefficients


class TruncatedRegressor(RegressorMixin, BaseEstimator):
    """Linear regression that resists heavy-tailed noise: the truncated posterior's mean.

    With `radius`, `sigma` and `feature_norm` all asserted, as for `pac_bayes_truncated` on a ball
    that includes the intercept, `excess_bound_` is the bound of `certificate_`. With none of them,
    the scale comes from the data and both are None. The sampler is approximate either way: see
    `effective_sample_size_` and `inner_sample_size_`, which are as in `TruncatedFit`.
    """

    def __init__(
        self,
        *,
        radius: float | None = None,
        sigma: float | None = None,
        feature_norm: float | None = None,
        fit_intercept: bool = True,
        delta: float = 0.05,
        particles: int = 500,
        random_state: Any = None,
    ) -> None:
        self.radius = radius
        self.sigma = sigma
        self.feature_norm = feature_norm
        self.fit_intercept = fit_intercept
        self.delta = delta
        self.particles = particles
        self.random_state = random_state

    def _uncertified(self, design: np.ndarray, y: np.ndarray, seed: int) -> Cloud:
        """Samples in orthonormal coordinates around a robust fit, at the residuals' scale."""
        size, rng = checks.check_count(self.particles, "particles", 2), np.random.default_rng(seed)
        left, singular, right = np.linalg.svd(design, full_matrices=False)
        kept = singular >= max(singular[0] * 1e-10, 1e-300)
        start = _least_deviations(design, y)
        residuals = y - design @ start
        if not kept.any() or not residuals.any():
            return Cloud(np.tile(start, (size, 1)), np.full(size, 1 / size), size)
        largest, root_n = np.abs(residuals).max(), math.sqrt(len(y))
        scale = max(1.4826 * np.median(np.abs(residuals)), 1e-6 * largest)
        domain = Ball(10 * largest * math.sqrt(kept.sum()))
        cloud = sample_posterior(
            root_n * left[:, kept], residuals, domain, (2 * scale) ** 2, size, rng, None
        )
        particles = start + root_n * cloud.particles / singular[kept] @ right[kept]
        return Cloud(particles, cloud.weights, cloud.inner_size)

    def fit(self, X: Any, y: Any) -> TruncatedRegressor:
        check_examples(X, y)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        design = np.column_stack([X, np.ones(len(X))]) if self.fit_intercept else X
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.excess_bound_: float | None = None
        self.certificate_: TruncatedFit | None = None
        if self.radius is None and self.sigma is None and self.feature_norm is None:
            checks.warn_unused("without radius, sigma and feature_norm", delta=self.delta != 0.05)
            cloud = self._uncertified(design, y.astype(float), seed)
        elif self.radius is None or self.sigma is None or self.feature_norm is None:
            raise ValueError("give all of radius, sigma and feature_norm, or none of them")
        else:
            fit = pac_bayes_truncated(
                design,
                y,
                domain=Ball(self.radius),
                sigma=self.sigma,
                feature_norm=math.hypot(self.feature_norm, bool(self.fit_intercept)),
                delta=self.delta,
                particles=self.particles,
                rng=seed,
            )
            cloud = Cloud(fit.particles, fit.weights, fit.inner_sample_size)
            self.excess_bound_, self.certificate_ = fit.excess_bound, fit
        mean = cloud.weights @ cloud.particles
        self.coef_ = mean[: X.shape[1]]
        self.intercept_ = float(mean[-1]) if self.fit_intercept else 0.0
        self.effective_sample_size_ = cloud.effective_size
        self.inner_sample_size_ = cloud.inner_size
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        check_examples(X)
        return validate_data(self, X, reset=False, dtype=np.float64) @ self.coef_ + self.intercept_
