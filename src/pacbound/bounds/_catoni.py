"""Bounds from the transform Phi_a(w) = -log(1 - a w) / a, with a = lam/n (Catoni, 2007).

The examples need only be independent. Losses need only a w <= 1, so nothing is clipped to [0, 1].
"""

from __future__ import annotations

import numpy as np
from scipy import special

from pacbound import _checks as checks
from pacbound._formula import NON_NEGATIVE, NUMBER, OPEN_UNIT, SIGNED_UNIT, Condition, formula
from pacbound._rounding import (
    Numbers,
    up,
)
from pacbound._terms import (
    upper_mean,
)

ORDER: Condition = (lambda x: (x > 1) & (x < np.inf), "exceed 1")


@formula(a=NUMBER, w=NUMBER)
def phi(a: Numbers, w: Numbers) -> Numbers:
    """Phi_a(w) = -log(1 - a w) / a, for a of either sign; w at a = 0."""
    checks.require(a * w <= 1, a * w, "a * w", "be at most 1")
    return np.where(a == 0, w, -np.log1p(-a * w) / a)


@formula(a=NUMBER, y=NUMBER)
def phi_inverse(a: Numbers, y: Numbers) -> Numbers:
    """(1 - exp(-a y)) / a; y at a = 0."""
    return np.where(a == 0, y, -np.expm1(-a * y) / a)


@formula(t=NUMBER)
def psi(t: Numbers) -> Numbers:
    """(exp(t) - 1 - t) / t^2; 1/2 at 0."""
    near = special.hyp1f1(1, 3, np.clip(t, -1, 1)) / 2  # where the plain form cancels
    below = (np.expm1(t) / t - 1) / t
    above = np.where(t < 1e3, np.exp(t - 2 * np.log(t)) - (1 + 1 / t) / t, np.inf)
    return np.where(np.abs(t) <= 1, near, np.where(t < 700, below, above))


@formula(transformed_risk=NUMBER)
def catoni_2007(
    transformed_risk: Numbers,
    kl: Numbers,
    n: Numbers,
    delta: Numbers,
    *,
    lam: Numbers,
    side: str = "upper",
) -> Numbers:
    """Phi_a^-1(transformed_risk + (kl + log(1/delta))/lam); with kl = 0, a bound on one mean.

    `transformed_risk` is the mean of `phi(a, loss)`, or for side="lower" of `phi(-a, loss)`. Each
    side costs delta.
    """
    sign = 1 if side == "upper" else -1
    return sign * upper_mean(sign * transformed_risk, kl - np.log(delta), n, lam)


@formula(gap=SIGNED_UNIT)
def relative(
    gap: Numbers, variance: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers
) -> Numbers:
    """A bound on the risk of one posterior less that of another, for losses in [0, 1].

    `gap` is the same difference on the sample, `variance` their mean `kernels.pair_variance` at
    scale lam/n, and `kl` the sum of their two divergences (or complexities).
    """
    checks.require(lam < n, lam, "lam", "be below n")
    return upper_mean(gap + up(variance), kl - np.log(delta), n, lam)


def _tail_constant(order: Numbers, floor: Numbers) -> Numbers:
    return ((order - 1) / (1 - floor)) ** (order - 1) / order**order


@formula(a=NON_NEGATIVE, w=NUMBER, order=ORDER, floor=OPEN_UNIT)
def heavy_tail_transform(
    a: Numbers, w: Numbers, *, order: Numbers = 2.0, floor: Numbers = 0.5
) -> Numbers:
    """-log(g(a w)) / a, with g(u) = 1 - u + c (max(u, 0)/order)^order, whose minimum is `floor`."""
    u = a * w
    bent = _tail_constant(order, floor) * np.maximum(u, 0) ** order
    # Where the power overflows, any smaller g is still on the safe side.
    return np.where(a == 0, w, -np.log1p(np.minimum(bent - u, 1e300)) / a)


@formula(transformed_risk=NUMBER, moment=NON_NEGATIVE, order=ORDER, floor=OPEN_UNIT)
def heavy_tail(
    transformed_risk: Numbers,
    kl: Numbers,
    n: Numbers,
    delta: Numbers,
    *,
    lam: Numbers,
    moment: Numbers,
    order: Numbers = 2.0,
    floor: Numbers = 0.5,
) -> Numbers:
    """A bound on the mean of an unbounded loss, from the mean of its `heavy_tail_transform`.

    `moment` >= E max(loss, 0)^order is the caller's assertion; a sample moment will not do.
    """
    bias = _tail_constant(order, floor) * (lam / n) ** (order - 1) * moment
    return up(upper_mean(transformed_risk, kl - np.log(delta), n, lam) + up(bias))


def _inflation(beta: Numbers, lam: Numbers) -> Numbers:
    checks.require(beta < lam, beta, "beta", "be below lam")
    return lam / (lam - beta)


@formula(log_moment=NON_NEGATIVE)
def localized_divergence(
    kl: Numbers, log_moment: Numbers, delta: Numbers, *, beta: Numbers, lam: Numbers
) -> Numbers:
    """A bound on a posterior's divergence from the unobservable Gibbs law of the true risk.

    `kl` is its divergence from G, the Gibbs law of the empirical risk at `beta`, and `log_moment`
    is log G[exp(beta v)], for v its pair variance at scale lam/n against each hypothesis.
    """
    return up(_inflation(beta, lam) * (kl + log_moment - beta / lam * np.log(delta)))


@formula(transformed_risk=NUMBER, log_moment=NON_NEGATIVE)
def localized_risk(
    transformed_risk: Numbers,
    kl: Numbers,
    log_moment: Numbers,
    n: Numbers,
    delta: Numbers,
    *,
    alpha: Numbers,
    beta: Numbers,
    lam: Numbers,
) -> Numbers:
    """The localized risk bound. `transformed_risk` is the mean of `phi(alpha/n, loss)`.

    `kl` and `log_moment` are as in `localized_divergence`.
    """
    nats = _inflation(beta, lam) * (kl + log_moment - np.log(delta))
    return upper_mean(transformed_risk, nats, n, alpha)
