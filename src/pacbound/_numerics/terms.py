"""Unchecked pieces of the formulas, which `bounds` and the statistical layer both use."""

from __future__ import annotations

import numpy as np

from pacbound._numerics import special
from pacbound._numerics.rounding import SHORT_SUM, Numbers, up


def log_choose(n: Numbers, k: Numbers) -> Numbers:
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)


def upper_mean(mean: Numbers, nats: Numbers, n: Numbers, lam: Numbers) -> Numbers:
    """Phi_a^-1(mean + nats/lam), with a = lam/n."""
    return up(-np.expm1(-(lam * up(mean) + up(nats)) / n) * n / lam)


def seeger_limit(kl: Numbers, n: Numbers, delta: Numbers) -> Numbers:
    """What Seeger's bound allows for the divergence of the empirical from the true risk."""
    return up((kl + np.log(2 * np.sqrt(n)) - np.log(delta)) / n)


def bernstein_grid_size(n: Numbers, delta: Numbers) -> Numbers:
    return np.maximum(np.ceil(np.log2(np.sqrt(n / -np.log(delta)) / 2)), 1)


def bernstein_rate(step: Numbers) -> Numbers:
    return -np.log1p(-step) / step - 1 + SHORT_SUM


def width_grid(n: float) -> np.ndarray:
    """The lambdas of the transductive width S."""
    return np.sqrt(n) * np.exp(np.arange(int(np.log(n)) + 1) / 2)


def width_price(n: Numbers, delta: Numbers) -> Numbers:
    """The nats that pay for `width_grid` and for delta."""
    return np.log1p(np.log(n)) - np.log(delta)
