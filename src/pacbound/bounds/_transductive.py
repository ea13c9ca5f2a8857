"""Bounds on errors at test points that were split at random from the labelled ones.

The relative bounds (Audibert, 2009) need n points in each part. Their `distance` is the share of
all 2n points, never of the labelled ones alone, on which two rules disagree. They bound the gap:
the difference of the rules' test errors less the difference of their training errors.
"""

from __future__ import annotations

import functools

import numpy as np
from scipy import special

from pacbound import kernels
from pacbound._formula import NON_NEGATIVE, NUMBER, OPEN_UNIT, formula
from pacbound._rounding import (
    SHORT_SUM,
    Numbers,
    bisect,
    log_gamma_error,
    up,
    up_to_one,
)
from pacbound._terms import (
    width_price,
)
from pacbound._threads import spans
from pacbound.bounds._inversion import log_hypergeometric

FEWEST_FOR_CLOSED_FORM = 20


@formula()
def transductive_relative(
    distance: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers
) -> Numbers:
    """2 lam distance/n + (kl + log(1/delta))/lam, where `kl` sums both posteriors' divergences."""
    return up(2 * lam * distance / n + (kl - np.log(delta)) / lam)


@formula(complexity=NUMBER, xi=OPEN_UNIT)
def transductive_localized(
    distance: Numbers, complexity: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers, xi: Numbers
) -> Numbers:
    """2 lam distance/n + (complexity + (1 + xi) log(1/delta)) / ((1 - xi) lam).

    `complexity` sums, over both posteriors rho, KL(rho, G) + log G[exp(l^2 rho[D] / (2 xi n))],
    with G the Gibbs law of the training error at a fixed l.
    """
    return up(2 * lam * distance / n + (complexity - (1 + xi) * np.log(delta)) / ((1 - xi) * lam))


@formula()
def transductive_width(
    distance: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, grid: bool = True
) -> Numbers:
    """The width S: `transductive_relative` at its best lam in [sqrt(n), n], paid for.

    By default lam ranges over sqrt(n) exp(i/2). grid=False gives the talk's closed form, which
    holds on the same event and is never smaller.
    """
    nats = (kl + width_price(n, delta)) * (1 if grid else np.sqrt(np.e))
    best = np.clip(np.sqrt(n * nats / (2 * distance)), np.sqrt(n), n)
    if not grid:
        return up(2 * best * distance / n + nats / best)
    step = np.log(best**2 / n)
    ends = (np.clip(end(step), 0, np.floor(np.log(n))) for end in (np.floor, np.ceil))
    low, high = (np.sqrt(n) * np.exp(end / 2) for end in ends)
    return up(np.minimum(*(2 * lam * distance / n + nats / lam for lam in (low, high))))


@formula(log_size=NON_NEGATIVE)
def transductive_vc(distance: Numbers, log_size: Numbers, n: Numbers, delta: Numbers) -> Numbers:
    """sqrt(8 distance (2 log_size + log(1/delta)) / n), for all pairs of dichotomies."""
    return up(np.sqrt(8 * distance * (2 * log_size - np.log(delta)) / n))


@formula()
def toy_example(n: Numbers, delta: Numbers, *, localized: bool = False) -> Numbers:
    """For noise-free thresholds, a bound on the number of test errors of a consistent rule.

    It is 8 log(2n + 1) + 4 log(1/delta), or once localized 36.89 + 5 log(1/delta).
    """
    if localized:
        return up(-10 * np.log(np.tanh(1 / 40)) - 5 * np.log(delta)) + 0 * n
    return up(8 * np.log(2 * n + 1) - 4 * np.log(delta))


def _split_divergence(q: Numbers, p: Numbers, share: Numbers) -> Numbers:
    """Of the training error q and the implied test error, from the error p on all the points."""
    test = np.clip((p - share * q) / (1 - share), 0, 1)

    def kl(a: Numbers) -> Numbers:
        return special.rel_entr(a, p) + special.rel_entr(1 - a, 1 - p)

    return kl(q) + (1 - share) / share * kl(test)


@functools.cache
def exact_log_constant(n: int, n_test: int) -> float:
    """log max_K E exp(n D*), over the number K of errors among all the points."""
    total, smaller = n + n_test, min(n, n_test)
    largest = 0.0
    for span in spans(total // 2, (1 << 20) // smaller):  # K and total - K are symmetric
        marked = 1 + np.arange(span.start, span.stop)[:, None]
        k = np.arange(smaller + 1) if n <= n_test else marked - np.arange(smaller + 1)
        possible = (k >= 0) & (k <= n) & (k <= marked) & (marked - k <= n_test)
        terms = log_hypergeometric(k, marked, n, n_test)
        terms += n * _split_divergence(k / n, marked / total, n / total)
        largest = max(largest, kernels.logsumexp(np.where(possible, terms, -np.inf), axis=1).max())
    return float(largest + 3 * log_gamma_error(total))


@formula()
def transductive_posterior(
    risk: Numbers,
    kl: Numbers,
    n: Numbers,
    n_test: Numbers,
    delta: Numbers,
    *,
    exact: bool = False,
) -> Numbers:
    """A bound on a posterior's mean test error, for any split sizes (Begin et al., 2014).

    The constant is computed exactly, in O((n + n_test) min(n, n_test)), if `exact` or if either
    part has fewer than 20 points; otherwise 3 log(n) sqrt(n n_test / (n + n_test)) stands for it.
    """

    def log_constant(m: float, u: float) -> float:
        if exact or min(m, u) < FEWEST_FOR_CLOSED_FORM:
            return exact_log_constant(int(m), int(u))
        return np.log(3 * np.log(m) * np.sqrt(m * u / (m + u)))

    share = n / (n + n_test)
    limit = (kl + np.vectorize(log_constant)(n, n_test) - np.log(delta)) / n
    limit = up(limit) + 5 * SHORT_SUM / share

    def plausible(test: Numbers) -> Numbers:
        return _split_divergence(risk, share * risk + (1 - share) * test, share) <= limit

    return up_to_one(bisect(plausible, risk, 1.0))
