"""Bounds for signed or sampled losses, from the literature after the two talks."""

from __future__ import annotations

import numpy as np

from pacbound._formula import NON_NEGATIVE, OPEN_UNIT, UNIT, formula
from pacbound._rounding import (
    Numbers,
    up,
    up_to_one,
)
from pacbound._terms import (
    bernstein_grid_size,
    bernstein_rate,
)
from pacbound.bounds._inversion import kl_inverse
from pacbound.bounds._posterior import seeger


@formula()
def monte_carlo(risk: Numbers, draws: Numbers, delta: Numbers) -> Numbers:
    """A bound on a posterior's empirical risk, from its mean over independent draws.

    Pass it on as `risk` to another bound; the two failure probabilities add up.
    """
    return kl_inverse(risk, up((np.log(2) - np.log(delta)) / draws))


@formula(plus=UNIT, minus=UNIT)
def split_kl(
    plus: Numbers, minus: Numbers, n: Numbers, delta: Numbers, *, kl: Numbers | None = None
) -> Numbers:
    """A bound on the mean of Z in [-1, 1], from the sample means of max(Z, 0) and max(-Z, 0).

    Without `kl` it is for one hypothesis fixed in advance; with it, for all posteriors.
    """
    if kl is not None:
        return up_to_one(
            seeger(plus, kl, n, delta / 2) - seeger(minus, kl, n, delta / 2, side="lower")
        )
    limit = up((np.log(2) - np.log(delta)) / n)
    return up_to_one(kl_inverse(plus, limit) - kl_inverse(minus, limit, "lower"))


@formula(mean=(lambda x: (x <= 1) & (x > -np.inf), "be at most 1"), second_moment=NON_NEGATIVE)
def unexpected_bernstein(
    mean: Numbers, second_moment: Numbers, n: Numbers, delta: Numbers, *, kl: Numbers = 0.0
) -> Numbers:
    """A bound on the mean of Z <= 1 from the sample means of Z and Z^2, for all posteriors."""
    size = bernstein_grid_size(n, delta)
    best: Numbers = 1.0
    for halvings in range(1, int(np.max(size, initial=1)) + 1):
        step = 2.0**-halvings
        nats = kl + np.log(size) - np.log(delta)
        margin = up(bernstein_rate(step) * second_moment + nats / (step * n))
        best = np.minimum(best, np.where(halvings <= size, up(mean + margin), 1))
    return best


@formula(not_only_old=UNIT, only_new=UNIT, gamma=OPEN_UNIT)
def recursive_excess(
    not_only_old: Numbers,
    risk: Numbers,
    only_new: Numbers,
    kl: Numbers,
    n: Numbers,
    delta: Numbers,
    *,
    gamma: Numbers,
) -> Numbers:
    """One step of Recursive PAC-Bayes: a bound on R(posterior) - gamma R(prior).

    On n examples that the prior has not seen, `risk` is how often the posterior errs, `only_new`
    how often it errs and the prior does not, and `not_only_old` is 1 less how often the prior alone
    errs. With T steps, pass delta/T to each.
    """
    first, second, third = (seeger(p, kl, n, delta / 3) for p in (not_only_old, risk, only_new))
    return up(up(gamma * (first + third) + (1 - gamma) * second) - gamma)
