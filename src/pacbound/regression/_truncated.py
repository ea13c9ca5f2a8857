"""The PAC-Bayesian truncated estimator, whose d/N rate needs only a bounded noise variance."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pacbound._base import checks, naming
from pacbound._base._stored import public
from pacbound._base.arrays import Seed, row_codes
from pacbound._base.reports import report, rounded_up
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.claims import Claim, Guarantee
from pacbound._inference.accounting.seeds import Summary, draws_for
from pacbound._inference.data.refutations import refuse_copies, refutes_unit_mean
from pacbound.regression._classical import LinearFit, as_sample
from pacbound.regression._particles import Ball, Box, Cloud, read_domain, sample_posterior

POOR_SHARE = 0.05
ENOUGH_PARTICLES = 25  # effective ones, whatever share they are
WITHOUT_A_BOUND = "pacbound.estimators.TruncatedRegressor() fits without a bound"


@public("pacbound.regression")
@dataclass(frozen=True, eq=False, repr=False)
class TruncatedFit(Guarantee):
    """A linear fit with a bound on its excess risk, as `pac_bayes_truncated` returns it.

    The posterior, a distribution on the coefficients, is approximated by weighted points called
    particles. The bound is proved for the exact posterior only, and the approximation is poor if
    either of the two sample sizes below is a small share of the particles, so read both.

    Attributes
    ----------
    coefficients : ndarray of shape (n_features,)
        The posterior's mean, which `predict` uses. It usually predicts better than a draw.
    draw : ndarray of shape (n_features,)
        One particle, drawn by the weights.
    excess_bound : float
        An upper bound on the true mean squared error of the mean, or of the draw, less the least
        in the domain.
    effective_sample_size : float
        How many equally weighted particles these are worth: ``1 / sum(weights ** 2)``.
    inner_sample_size : float
        The same for the integral within each weight, averaged by the weights. Gross outliers
        lower it, and then the result is little more than least squares without them.
    particles : ndarray of shape (n_particles, n_features)
        Coefficients in the domain.
    weights : ndarray of shape (n_particles,)
        Each particle's weight, adding up to 1.
    delta : float
        The probability that the bound is wrong.
    vacuous : bool
        Whether the bound says nothing: it is no less than the excess of predicting zero, as the
        sample shows that, or than the largest excess possible in the domain.
    seed : int
        The seed that repeats the result, as ``rng=seed``.
    statement : str
        The guarantee and its conditions, in one sentence.
    assumptions : tuple of str
        The asserted limits on the residuals and the predictions, which the library cannot verify.
    budget : Budget
        What `delta` paid for.

    Examples
    --------
    On 200 examples the sampler does well, but the bound says nothing yet.

    >>> import numpy as np
    >>> from pacbound.regression import Ball, pac_bayes_truncated
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-1, 1, 200)
    >>> y = 0.8 * x + rng.normal(0, 0.5, 200)
    >>> fit = pac_bayes_truncated(x, y, domain=Ball(1), sigma=0.5, feature_norm=1)
    >>> print(f"{fit.effective_sample_size:.0f} of {len(fit.weights)}; vacuous: {fit.vacuous}")
    500 of 500; vacuous: True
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
    _columns: naming.Names = None

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the response at each row, by the posterior's mean.

        Parameters
        ----------
        X : array_like of shape (n_points, n_features)
            The features. If this and the training table both have named columns, they are matched
            by name, and other columns are ignored.

        Returns
        -------
        ndarray of shape (n_points,)
            ``X @ coefficients``.
        """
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


def _check_sigma(sigma: float, least: np.ndarray, robust: np.ndarray) -> None:
    """The best predictor is unknown. The squared residuals of two fits stand in for its own."""
    if refutes_unit_mean(least / sigma**2) and refutes_unit_mean(robust / sigma**2):
        raise ValueError(
            f"the sample contradicts sigma = {sigma:g}, as the least root mean squared residual is "
            f"{math.sqrt(least.mean()):.4g}. Assert a sigma that is known to hold; "
            + WITHOUT_A_BOUND
        )


def _check_sampler(cloud: Cloud) -> None:
    size, effective = len(cloud.weights), min(cloud.effective_size, cloud.inner_size)
    if effective < min(POOR_SHARE * size, ENOUGH_PARTICLES):
        raise ValueError(
            f"only {effective:.0f} of {size} particles are effective, too few to stand for the "
            f"posterior that the bound is about. Raise particles; {WITHOUT_A_BOUND}"
        )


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
    rng: Seed = None,
    workers: int | None = None,
) -> TruncatedFit:
    r"""Fit a linear predictor with a bound on its excess risk, even under heavy-tailed noise.

    The estimator is a posterior, a distribution on the coefficients, that compares predictors by a
    softened difference of their squared errors, so that no one example counts for much. Its bound
    is of the order of the number of features over the number of examples, and asks of the noise
    only a bounded second moment.

    Parameters
    ----------
    X : array_like of shape (n_examples, n_features)
        The features.
    y : array_like of shape (n_examples,)
        The responses.
    domain : Ball or Box
        The coefficients that are allowed. The prior is uniform on them.
    sigma : float
        An asserted limit on the noise: ``sigma ** 2 >= E[(y - g(x)) ** 2 | x]`` at every x, for g
        the best predictor in `domain`. It must therefore cover that predictor's bias too.
    feature_norm : float, optional
        An asserted limit on the Euclidean norm of every possible x. H below is this times the
        domain's diameter. Give exactly one of `feature_norm` and `spread`.
    spread : float, optional
        H itself: an asserted limit on the difference between two predictions from the domain, at
        every possible x.
    delta : float, default 0.05
        The probability that the bound is wrong.
    particles : int, default 500
        How many weighted points approximate the posterior; at least 2. A pass of the sampler takes
        about ``particles ** 2 * n_examples`` operations.
    rng : int or numpy.random.Generator, optional
        With a hash of the sample, it seeds the particles and the draw. The result's ``.seed``
        repeats them. See docs/seeds.md.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    TruncatedFit
        The posterior's mean is ``.coefficients``, and the bound is ``.excess_bound``.

    Raises
    ------
    ValueError
        If the sample contradicts `sigma`, `feature_norm` or `spread`; if rows were copied, as
        docs/copies.md defines that, or a pandas index repeats; or if too few particles are
        effective.

    See Also
    --------
    pacbound.estimators.TruncatedRegressor : The same as a scikit-learn estimator, which can also
        set its constants from the data, and then has no bound.

    Notes
    -----
    **The bound.** The n examples must be i.i.d., and `domain`, `sigma` and H must be right and
    fixed in advance. Let f be the posterior's mean, or one draw from it, R the true mean squared
    error, and d the number of features. With probability ``1 - delta``,

    .. math::

        R(f) - R(g) \le V\, \frac{16.64 d + 12 \log(1 / (0.99 \delta))}{n},
        \qquad V = (2 \sigma + H)^2.

    This is proved for the exact posterior, and the sampler is approximate. The result is
    randomised, which costs the hundredth of `delta`, and redrawing until it looks good voids the
    bound.

    **The posterior.** With U_i the squared error of f on example i minus that of h, divided by 3V,
    its density on the domain is proportional to

    .. math:: 1 \Big/ \int \frac{dh}{\prod_i (1 - U_i + U_i^2 / 2)}.

    **The sampler.** It draws particles from a Gaussian about the least-squares fit, restricted to
    the domain, and reweights them. If few are effective, it refits the Gaussian without the
    outlying examples, up to four times; the weights always use all the examples. Read both of the
    result's effective sample sizes. The fit is refused if either is below both 25 and 5% of
    `particles`.

    **Vacuity.** The bound is marked vacuous unless it is below the excess of predicting zero, which
    is measured on the sample against `constrained_least_squares`. In a box without zero, the
    coefficients nearest to zero stand in. It is also vacuous from ``H * (H + 2 * sigma)`` up, since
    no predictor in the domain has a larger excess.

    **Refutation.** If the residuals of `constrained_least_squares` and those of the posterior's
    mean are both far too large for `sigma`, the fit is refused. A true `sigma` is refused at most
    once in a million samples, and acceptance does not prove it right.

    References
    ----------
    Audibert (2009), the PAC-Bayesian truncated estimator.

    Examples
    --------
    The true slope is 0.8, and the noise has a variance below 0.25 but no third moment.

    >>> import numpy as np
    >>> from pacbound.regression import Ball, pac_bayes_truncated
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-1, 1, 5000)
    >>> y = 0.8 * x + 0.25 * rng.standard_t(3, 5000)
    >>> fit = pac_bayes_truncated(x, y, domain=Ball(1), sigma=0.5, spread=2, particles=100)
    >>> print(f"{fit.coefficients[0]:.3f}; {fit.excess_bound:.4f}; vacuous: {fit.vacuous}")
    0.802; 0.0949; vacuous: False
    """
    domain, budget = read_domain(domain, X), Budget(delta)
    features, targets = as_sample(X, y)
    sigma = checks.check_positive(sigma, "sigma")
    limit, assertion = _prediction_spread(features, domain, feature_norm, spread)
    size = checks.check_count(particles, "particles", 2)
    naming.check_examples({"X": X, "y": y})
    refuse_copies(features, targets)
    generator, seed = draws_for(Summary(row_codes(features) + row_codes(targets)), rng, budget)
    variance, (n, d) = (2 * sigma + limit) ** 2, features.shape
    cloud = sample_posterior(features, targets, domain, variance, size, generator, workers)
    mean = cloud.weights @ cloud.particles
    fits = domain._fit(features, targets), mean, domain._nearest_zero(d)
    least, robust, trivial = ((targets - features @ coefficients) ** 2 for coefficients in fits)
    _check_sigma(sigma, least, robust)
    _check_sampler(cloud)
    level = budget.spend("the posterior's mean, or one draw")
    bound = variance * (16.64 * d - 12 * math.log(level)) / n
    excess_of_zero = float(np.mean(trivial - least))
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
    return TruncatedFit(
        **claim.that(budget, holds, vacuous=vacuous, note="the sampler is approximate"),
        coefficients=mean,
        draw=cloud.particles[generator.choice(size, p=cloud.weights)],
        excess_bound=bound,
        effective_sample_size=cloud.effective_size,
        inner_sample_size=cloud.inner_size,
        particles=cloud.particles,
        weights=cloud.weights,
        vacuous=vacuous,
        seed=seed,
        _columns=naming.column_names(X),
    )
