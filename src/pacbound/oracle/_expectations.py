"""Statements in expectation, and bounds that hold population variances."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pacbound import bounds, kernels
from pacbound._base import checks, naming
from pacbound._base._stored import public
from pacbound._base.arrays import FloatArray
from pacbound._base.reports import Result
from pacbound._base.rounding import Numbers
from pacbound._inference.data.loss_sample import read_distribution
from pacbound.bounds._formula import NUMBER, SIGNED_UNIT, formula


@public("pacbound.oracle")
@dataclass(frozen=True)
class InformationSplit(Result):
    """The two parts of an expected divergence, as `information_split` returns them.

    Attributes
    ----------
    expected_kl : float
        The mean divergence of the posteriors from the prior, in nats: the sum of the other two.
    mutual_information : float
        The mean divergence of the posteriors from their own mean, which no prior can avoid.
    prior_mismatch : float
        The divergence of the mean posterior from the prior.

    Examples
    --------
    A posterior that ignores the sample carries no information, and pays only for a poor prior.

    >>> from pacbound import oracle
    >>> split = oracle.information_split([[0.9, 0.1], [0.9, 0.1]])
    >>> print(f"{split.mutual_information:.3f} + {split.prior_mismatch:.3f}")
    0.000 + 0.368
    """

    expected_kl: float
    mutual_information: float
    prior_mismatch: float


def information_split(posteriors: ArrayLike, prior: ArrayLike | None = None) -> InformationSplit:
    r"""Split a posterior's expected divergence into information and the cost of a poor prior.

    The first part is the mutual information between the sample and a hypothesis drawn from the
    posterior. The second vanishes if the prior is the expected posterior, which is thus the prior
    of least expected divergence.

    Parameters
    ----------
    posteriors : array_like of shape (n_replications, n_hypotheses)
        In each row, the posterior that one independent sample gave, adding up to 1.
    prior : array_like of shape (n_hypotheses,), optional
        Each hypothesis's prior weight, adding up to 1; by default, all are equal.

    Returns
    -------
    InformationSplit
        The expected divergence and its two parts, in nats.

    Notes
    -----
    With rho a row of `posteriors`, pi the `prior`, and E the mean over the rows,

    .. math:: E\, KL(\rho, \pi) = E\, KL(\rho, E \rho) + KL(E \rho, \pi).

    It needs many independent samples, so in practice a simulation. The mean row stands for the
    expected posterior, so few replications understate the information.

    References
    ----------
    Catoni (2007), the decomposition of the expected divergence.

    Examples
    --------
    Of four hypotheses, the sample picks the first or the second, equally often.

    >>> from pacbound import oracle
    >>> split = oracle.information_split([[1, 0, 0, 0], [0, 1, 0, 0]])
    >>> print(f"{split.expected_kl:.3f}")
    1.386
    >>> print(f"{split.mutual_information:.3f} + {split.prior_mismatch:.3f}")
    0.693 + 0.693
    """
    rows = checks.as_floats(posteriors, "posteriors")
    if rows.ndim != 2 or not rows.size:
        raise ValueError(f"posteriors must be (replications, hypotheses), not {rows.shape}")
    mean, names = rows.mean(axis=0), naming.column_names(posteriors)
    if prior is not None:
        prior = read_distribution(prior, "prior", names, len(mean))
    return InformationSplit(
        float(np.mean([bounds.kl_divergence(row, prior) for row in rows])),
        float(np.mean([bounds.kl_divergence(row, mean) for row in rows])),
        bounds.kl_divergence(mean, prior),
    )


@formula(transformed_risk=NUMBER)
def catoni_2007_in_expectation(
    transformed_risk: Numbers, kl: Numbers, n: Numbers, *, lam: Numbers
) -> Numbers:
    r"""Bound the expected true risk, from the expected transformed risk and divergence.

    Parameters
    ----------
    transformed_risk : float or array_like
        The expectation over samples of m, the mean of ``bounds.phi(lam / n, loss)`` over the
        examples and the posterior.
    kl : float or array_like
        The expectation of K over samples.
    n : int or array_like
        The number of examples.
    lam : float or array_like
        The bound's free parameter, lambda: positive, and fixed in advance.

    Returns
    -------
    float or ndarray
        An upper bound on the expectation of R over samples.

    See Also
    --------
    pacbound.bounds.catoni_2007 : The form with a confidence level, from one sample.

    Notes
    -----
    .. math::

        E[R] \le \frac{1 - \exp(-(\lambda E[m] + E[K]) / n)}{\lambda / n}

    The examples must be independent, and ``lam / n`` times the largest possible loss must be
    below 1. The two expectations need the law of the data, and the result has no confidence level.

    References
    ----------
    Catoni (2007), the bound for one model, in expectation.

    Examples
    --------
    For 0/1 losses, the transformed risk is the empirical risk times ``phi(lam / n, 1)``.

    >>> from pacbound import bounds, oracle
    >>> transformed = 0.2 * bounds.phi(300 / 1000, 1)
    >>> print(f"{oracle.catoni_2007_in_expectation(transformed, 10, 1000, lam=300):.4f}")
    0.2604
    """
    return bounds.phi_inverse(lam / n, transformed_risk + kl / lam)


@formula()
def catoni_in_expectation(risk: Numbers, kl: Numbers, n: Numbers, *, lam: Numbers) -> Numbers:
    r"""Bound the expected true risk, from the expected empirical risk and divergence.

    Parameters
    ----------
    risk : float or array_like
        The expectation of r over samples, in [0, 1].
    kl : float or array_like
        The expectation of K over samples.
    n : int or array_like
        The number of examples.
    lam : float or array_like
        The bound's free parameter, lambda: positive, and fixed in advance.

    Returns
    -------
    float or ndarray
        An upper bound on the expectation of R over samples. It is not capped at 1.

    See Also
    --------
    pacbound.bounds.catoni : The form with a confidence level, from one sample.

    Notes
    -----
    .. math::

        E[R] \le \frac{1 - \exp(-(\lambda E[r] + E[K]) / n)}{1 - \exp(-\lambda / n)}

    The examples must be i.i.d., with losses in [0, 1]. The two expectations need the law of the
    data, and the result has no confidence level.

    References
    ----------
    Audibert (2009), the bound by the exact Laplace transform, in expectation.

    Examples
    --------
    >>> from pacbound import oracle
    >>> print(oracle.catoni_in_expectation(0.2, 10, 1000, lam=[100, 300, 1000]).round(4))
    [0.3106 0.2608 0.2997]
    """
    return np.expm1(-(lam * risk + kl) / n) / np.expm1(-lam / n)


@formula()
def catoni_unbiased(risk: Numbers, kl: Numbers, n: Numbers, *, lam: Numbers) -> Numbers:
    r"""Estimate the true risk by a statistic that is not too low on average.

    Parameters
    ----------
    risk : float or array_like
        The posterior's empirical risk r, in [0, 1].
    kl : float or array_like
        The posterior's divergence K from the prior.
    n : int or array_like
        The number of examples.
    lam : float or array_like
        The bound's free parameter, lambda: positive, and fixed in advance.

    Returns
    -------
    float or ndarray
        A statistic whose expectation over samples is at least that of R.

    Notes
    -----
    .. math:: \frac{(\lambda r + K) / n}{1 - \exp(-\lambda / n)}

    The examples must be i.i.d., with losses in [0, 1]. One sample gives the value, but only its
    expectation, which is never seen, is a bound. It has no confidence level, and on a given sample
    it may lie below R.

    References
    ----------
    Audibert (2009), the "unbiased" form of the bound by the exact Laplace transform.

    Examples
    --------
    The best of 100 fair coins looks better than 0.5 on average, and this statistic does not.

    >>> import numpy as np
    >>> from pacbound import oracle
    >>> winners = np.random.default_rng(0).binomial(200, 0.5, (1000, 100)).min(axis=1) / 200
    >>> corrected = oracle.catoni_unbiased(winners, np.log(100), 200, lam=80)
    >>> print(f"{winners.mean():.3f}, corrected to {corrected.mean():.3f}")
    0.412, corrected to 0.570
    """
    return (lam * risk + kl) / n / -np.expm1(-lam / n)


@formula()
def variance_bound(
    risk: Numbers, variance: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers
) -> Numbers:
    r"""Bound a posterior's true risk, given the true variance of the losses.

    Parameters
    ----------
    risk : float or array_like
        The posterior's empirical risk r, in [0, 1].
    variance : float or array_like
        V, the true variance of each hypothesis's loss, averaged by the posterior.
    kl : float or array_like
        The posterior's divergence K from the prior.
    n : int or array_like
        The number of examples.
    delta : float or array_like
        The probability that the bound is wrong.
    lam : float or array_like
        The bound's free parameter, lambda: positive, and fixed in advance.

    Returns
    -------
    float or ndarray
        An upper bound on R. It is not capped at 1.

    See Also
    --------
    pacbound.bounds.unexpected_bernstein : A bound that gains from a small spread in the sample.

    Notes
    -----
    With a = lambda / n, and psi(t) = (exp(t) - 1 - t) / t^2,

    .. math:: R \le r + a \psi(a) V + \frac{K + \log(1 / \delta)}{\lambda}.

    For i.i.d. examples with losses in [0, 1], this holds with probability ``1 - delta`` for all
    posteriors at once. V needs the law of the data: a sample variance will not do.

    References
    ----------
    Audibert (2009), the variance bound.

    Examples
    --------
    A smaller variance allows a larger lambda, and so a narrower margin.

    >>> from pacbound import oracle
    >>> print(f"{oracle.variance_bound(0.2, 0.16, 10, 1000, 0.05, lam=400):.4f}")
    0.2692
    >>> print(f"{oracle.variance_bound(0.2, 0.01, 10, 1000, 0.05, lam=1000):.4f}")
    0.2202
    """
    return risk + lam / n * bounds.psi(lam / n) * variance + (kl - np.log(delta)) / lam


@formula(gap=SIGNED_UNIT)
def relative_variance_bound(
    gap: Numbers, variance: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers
) -> Numbers:
    r"""Bound the gap between two posteriors' true risks, given the true variance of the gap.

    Parameters
    ----------
    gap : float or array_like
        The first posterior's empirical risk minus the second's, in [-1, 1].
    variance : float or array_like
        V, the true variance of the difference of two hypotheses' losses, averaged over one
        independent draw from each posterior.
    kl : float or array_like
        The sum of the two posteriors' divergences from their priors.
    n : int or array_like
        The number of examples.
    delta : float or array_like
        The probability that the bound is wrong.
    lam : float or array_like
        The bound's free parameter, lambda: positive, and fixed in advance.

    Returns
    -------
    float or ndarray
        An upper bound on the first posterior's true risk minus the second's.

    See Also
    --------
    pacbound.bounds.relative : A bound on the same gap, from the sample alone.

    Notes
    -----
    With a = lambda / n, and psi(t) = (exp(t) - 1 - t) / t^2,

    .. math::

        R_1 - R_2 \le r_1 - r_2 + a \psi(2 a) V + \frac{K_1 + K_2 + \log(1 / \delta)}{\lambda}.

    For i.i.d. examples with losses in [0, 1], this holds with probability ``1 - delta`` for all
    pairs of posteriors at once. V needs the law of the data: a sample variance will not do.

    References
    ----------
    Audibert (2009), the relative variance bound.

    Examples
    --------
    A lead of 0.04 is proved if the two seldom differ, and not if they often do.

    >>> from pacbound import oracle
    >>> limits = oracle.relative_variance_bound(-0.04, [0.05, 0.3], 4, 1000, 0.05, lam=400)
    >>> print(limits.round(4))
    [-0.0092  0.0573]
    """
    return gap + lam / n * bounds.psi(2 * lam / n) * variance + (kl - np.log(delta)) / lam


@formula(risk=NUMBER)
def zhang_bound(risk: Numbers, kl: Numbers, delta: Numbers, *, lam: Numbers) -> Numbers:
    r"""Bound a posterior's mean of `zhang_risk`, for losses of any range.

    Parameters
    ----------
    risk : float or array_like
        The posterior's empirical risk r, which may be any number.
    kl : float or array_like
        The posterior's divergence K from the prior.
    delta : float or array_like
        The probability that the bound is wrong.
    lam : float or array_like
        The bound's free parameter, lambda: positive, and fixed in advance.

    Returns
    -------
    float or ndarray
        An upper bound on ``zhang_risk(population, lam / n)``, averaged by the posterior.

    Notes
    -----
    .. math:: r + \frac{K + \log(1 / \delta)}{\lambda}

    For n i.i.d. examples, this holds with probability ``1 - delta`` for all posteriors at once. One
    sample gives the value, but what it bounds is at most R, so it is no bound on R. How far apart
    the two lie depends on the law of the data.

    References
    ----------
    Zhang (2006), the information exponential inequality; Audibert (2009), for this form.

    Examples
    --------
    >>> from pacbound import oracle
    >>> print(f"{oracle.zhang_bound(0.2, 10, 0.05, lam=300):.4f}")
    0.2433
    """
    return risk + (kl - np.log(delta)) / lam


def as_population(losses: ArrayLike, weights: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """A finite population of examples, and the probability of each."""
    matrix = checks.as_columns(checks.as_floats(losses, "losses"), "losses")
    checks.require(matrix.size > 0, str(matrix.shape), "losses", "not be empty")
    checks.require(np.isfinite(matrix), matrix, "losses", "be finite")
    naming.check_rows(losses, "losses", weights, "weights")
    if weights is None:
        return matrix, np.full(len(matrix), 1 / len(matrix))
    return matrix, checks.as_distribution(weights, "weights", len(matrix), "row")


def zhang_risk(losses: ArrayLike, scale: float, *, weights: ArrayLike | None = None) -> FloatArray:
    r"""Compute the softened true risk that `zhang_bound` bounds.

    It discounts large losses, so it is at most the true risk, which it nears as `scale` falls to 0.

    Parameters
    ----------
    losses : array_like of shape (n_examples, n_hypotheses)
        Each hypothesis's loss on every example that can occur.
    scale : float
        The positive number a. To match `zhang_bound` on n examples, it is ``lam / n``.
    weights : array_like of shape (n_examples,), optional
        Each row's probability, adding up to 1; by default, all are equal.

    Returns
    -------
    ndarray of shape (n_hypotheses,)
        The value for each column.

    Notes
    -----
    With E the mean over the rows, by `weights`,

    .. math:: -\frac{1}{a} \log E[\exp(-a \cdot \mathrm{loss})].

    It needs the law of the data: the rows stand for the whole population, not for a sample.

    References
    ----------
    Zhang (2006), the left side of the information exponential inequality.

    Examples
    --------
    Both hypotheses have a true risk of 1, but the second's comes from a rare large loss.

    >>> from pacbound import oracle
    >>> print(oracle.zhang_risk([[1, 0], [1, 10]], 0.3, weights=[0.9, 0.1]).round(4))
    [1.     0.3328]
    """
    matrix, chances = as_population(losses, weights)
    scale, live = checks.check_positive(scale, "scale"), chances > 0
    return -kernels.logsumexp(np.log(chances[live, None]) - scale * matrix[live], axis=0) / scale
