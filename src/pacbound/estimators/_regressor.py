"""The PAC-Bayesian truncated estimator as a regressor."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pacbound._base import checks, naming
from pacbound._base._stored import public
from pacbound.estimators._examples import RandomState, as_seed, check_examples, refuse_masks
from pacbound.regression import Ball, TruncatedFit, least_squares, pac_bayes_truncated
from pacbound.regression._particles import Cloud, sample_posterior

REWEIGHTINGS = 15
DEVIATION_PER_MEDIAN = 1.4826  # a normal law's standard deviation over its median absolute one


def _least_deviations(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Near enough for a scale that outliers have not inflated, by reweighted least squares."""
    roots = np.ones(len(y))
    for _ in range(REWEIGHTINGS):
        coefficients = least_squares(design * roots[:, None], y * roots).coefficients
        deviations = np.abs(y - design @ coefficients)
        roots = np.maximum(deviations, np.median(deviations) or 1) ** -0.5
    return coefficients


@public("pacbound.estimators")
class TruncatedRegressor(RegressorMixin, BaseEstimator):
    r"""Linear regression that resists heavy-tailed noise.

    The coefficients are the mean of the posterior of `pacbound.regression.pac_bayes_truncated`,
    which damps the influence of very large residuals. If you assert `radius`, `sigma` and
    `feature_norm`, the fit comes with a bound on its excess risk: its true mean squared error
    minus the least within that radius. With none of the three, the scale is taken from the data,
    and the fit is no certificate.

    Parameters
    ----------
    radius : float, optional
        A limit on the Euclidean norm of the coefficients, the intercept included.
    sigma : float, optional
        A limit, at every input, on the root mean square of the residual of the best predictor
        within `radius`. It covers that predictor's bias as well as the noise.
    feature_norm : float, optional
        A limit on the Euclidean norm of every possible row of ``X``, without the intercept.
    fit_intercept : bool, default True
        Whether to fit a constant term.
    delta : float, default 0.05
        The probability that the bound is wrong. It has no effect without the three limits.
    particles : int, default 500
        The number of weighted draws that stand for the posterior. The time grows with its square.
    random_state : int or numpy.random.RandomState, optional
        Seeds the draws. The same data give the same fit without it, unless they are very few; see
        docs/seeds.md.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The coefficients.
    intercept_ : float
        The constant term, or 0 without `fit_intercept`.
    excess_bound_ : float or None
        The upper limit on the excess risk, or None without the three limits.
    certificate_ : pacbound.regression.TruncatedFit or None
        That bound, with the statement, the assumptions and the particles.
    effective_sample_size_ : float
        How many of the particles count, given their weights. If few do, the fit is poor.
    inner_sample_size_ : float
        The same for the integral within each weight. Gross outliers lower it.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It is set only if they all had names that are strings.

    Notes
    -----
    The three limits must be true, and fixed before the data are seen. On n examples the bound is

    .. math:: (2 \sigma + H)^2 \, \frac{16.64 d + 12 \log(1 / (0.99 \delta))}{n},

    where d counts the coefficients, the intercept included, and H is ``2 * radius`` times
    `feature_norm`, or with an intercept times ``sqrt(feature_norm**2 + 1)``.

    It is proved for the exact posterior. With or without the limits the sampler is randomised and
    approximate, so read both sample sizes.

    References
    ----------
    Audibert (2009), the PAC-Bayesian truncated estimator.

    Examples
    --------
    The true slope is 2, and one wild target pulls least squares far from it.

    >>> import numpy as np
    >>> from pacbound.estimators import TruncatedRegressor
    >>> x = np.linspace(-1, 1, 200)
    >>> y = 2 * x + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> y[-1] = 500
    >>> model = TruncatedRegressor().fit(x[:, None], y)
    >>> print(f"truncated {model.coef_[0]:.1f}, least squares {np.polyfit(x, y, 1)[0]:.1f}")
    truncated 2.0, least squares 9.4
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
        random_state: RandomState = None,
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
        size = checks.check_count(self.particles, "particles", 2)
        rng = np.random.default_rng(seed)
        left, singular, right = np.linalg.svd(design, full_matrices=False)
        kept = singular >= max(singular[0] * 1e-10, 1e-300)
        start = _least_deviations(design, y)
        residuals = y - design @ start
        if not kept.any() or not residuals.any():
            return Cloud(np.tile(start, (size, 1)), np.full(size, 1 / size), size)
        largest, root_n = np.abs(residuals).max(), math.sqrt(len(y))
        scale = max(DEVIATION_PER_MEDIAN * np.median(np.abs(residuals)), 1e-6 * largest)
        domain = Ball(10 * largest * math.sqrt(kept.sum()))
        cloud = sample_posterior(
            root_n * left[:, kept], residuals, domain, (2 * scale) ** 2, size, rng, None
        )
        particles = start + root_n * cloud.particles / singular[kept] @ right[kept]
        return Cloud(particles, cloud.weights, cloud.inner_size)

    def fit(self, X: ArrayLike, y: ArrayLike) -> TruncatedRegressor:
        """Sample the posterior, and keep its mean.

        Parameters
        ----------
        X : array_like of shape (n_examples, n_features)
            The training examples.
        y : array_like of shape (n_examples,)
            Their targets.

        Returns
        -------
        TruncatedRegressor
            This estimator, fitted.

        Raises
        ------
        ValueError
            If only some of `radius`, `sigma` and `feature_norm` are given, or
            `pacbound.regression.pac_bayes_truncated` refuses the sample with them.
        """
        refuse_masks(X, y)
        naming.check_rows(X, "X", y, "y")
        if self.sigma is not None:
            check_examples(X, y)
        features, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        design = (
            np.column_stack([features, np.ones(len(features))]) if self.fit_intercept else features
        )
        seed = as_seed(self.random_state)
        self.excess_bound_: float | None = None
        self.certificate_: TruncatedFit | None = None
        if self.radius is None and self.sigma is None and self.feature_norm is None:
            checks.warn_unused("without radius, sigma and feature_norm", delta=self.delta != 0.05)
            cloud = self._uncertified(design, targets.astype(float), seed or 0)
        elif self.radius is None or self.sigma is None or self.feature_norm is None:
            raise ValueError("give all of radius, sigma and feature_norm, or none of them")
        else:
            fit = pac_bayes_truncated(
                design,
                targets,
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
        self.coef_ = mean[: features.shape[1]]
        self.intercept_ = float(mean[-1]) if self.fit_intercept else 0.0
        self.effective_sample_size_ = cloud.effective_size
        self.inner_sample_size_ = cloud.inner_size
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each example's target.

        Parameters
        ----------
        X : array_like of shape (n_examples, n_features)
            The examples.

        Returns
        -------
        ndarray of shape (n_examples,)
            The values ``X @ coef_ + intercept_``.
        """
        check_is_fitted(self)
        refuse_masks(X)
        return validate_data(self, X, reset=False, dtype=np.float64) @ self.coef_ + self.intercept_
