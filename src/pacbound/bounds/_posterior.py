"""Bounds on a posterior's mean risk from its empirical risk and divergence (Audibert, 2009).

Each holds for all posteriors at once, for i.i.d. examples and losses in [0, 1].
"""

from __future__ import annotations

import numpy as np
from scipy import special

from pacbound import _checks as checks
from pacbound._formula import formula
from pacbound._rounding import (
    EXACT_CONSTANT,
    Numbers,
    around,
    up,
    up_to_one,
)
from pacbound._terms import (
    seeger_limit,
)
from pacbound.bounds._catoni import psi
from pacbound.bounds._inversion import kl_inverse

CATONI_2002_LIMIT = 1.256431  # just below the root of a psi(a) = 1


@formula()
def xi(n: Numbers) -> Numbers:
    """sum_k C(n, k) (k/n)^k (1 - k/n)^(n - k): the exact constant for which 2 sqrt(n) stands.

    It equals e^n n^-n Gamma(n + 1, n), and is rounded up.
    """
    stirling = np.where(
        n < 100,
        special.gammaln(n + 1) + n - special.xlogy(n, n),
        np.log(2 * np.pi * n) / 2 + 1 / (12 * n) - 1 / (360 * n**3) + 1 / (1260 * n**5),
    )
    return np.exp(stirling) * special.gammaincc(n + 1, n) * (1 + EXACT_CONSTANT)


@formula()
def mcallester(
    risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, side: str = "upper"
) -> Numbers:
    """risk + sqrt((kl + log(4n/delta)) / (2n - 1)). Both sides hold together."""
    return around(risk, np.sqrt((kl + np.log(4 * n) - np.log(delta)) / (2 * n - 1)), side)


@formula()
def seeger(
    risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, side: str = "upper"
) -> Numbers:
    """The root of kl(risk, R) = (kl + log(2 sqrt(n)/delta)) / n. Both sides hold together."""
    return kl_inverse(risk, seeger_limit(kl, n, delta), side)


@formula()
def maurer(
    risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, side: str = "upper"
) -> Numbers:
    """`seeger` with the exact constant xi(n) in place of 2 sqrt(n)."""
    return kl_inverse(risk, up((kl + np.log(xi(n)) - np.log(delta)) / n), side)


@formula()
def pinsker(
    risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, side: str = "upper"
) -> Numbers:
    """risk + sqrt(k/2), a relaxation of `seeger`, whose right side is k."""
    return around(risk, np.sqrt(seeger_limit(kl, n, delta) / 2), side)


@formula()
def refined_pinsker(
    risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, side: str = "upper"
) -> Numbers:
    """risk + sqrt(2 risk (1 - risk) k) + k, a relaxation of `seeger`."""
    k = np.minimum(seeger_limit(kl, n, delta), 1)
    return around(risk, np.sqrt(2 * risk * (1 - risk) * k) + k, side)


@formula()
def bennett(risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers) -> Numbers:
    """The largest R with R - risk <= sqrt(2 R (1 - R) k) + k/3, a relaxation of `seeger`."""
    k = np.minimum(seeger_limit(kl, n, delta), 3)
    start = np.minimum(risk + k / 3, 1)
    return up_to_one((start + k + np.sqrt(k * k + 2 * k * start * (1 - start))) / (1 + 2 * k))


@formula()
def catoni(risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers) -> Numbers:
    """The exact Laplace bound, (1 - exp(-a risk - (kl + log(1/delta))/n)) / (1 - exp(-a)).

    Here a = lam/n, for any lam > 0 fixed in advance.
    """
    a = lam / n
    return up_to_one(np.expm1(-a * risk - (kl - np.log(delta)) / n) / np.expm1(-a))


@formula()
def catoni_2002(risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers) -> Numbers:
    """(risk + (kl + log(1/delta))/lam) / (1 - a psi(a)), with a = lam/n < 1.256431."""
    a = lam / n
    checks.require(a < CATONI_2002_LIMIT, a, "lam / n", f"be below {CATONI_2002_LIMIT}")
    return up_to_one((risk + (kl - np.log(delta)) / lam) / (1 - up(a * psi(a))))


@formula(lam=(lambda x: (x > 0) & (x < 2), "lie strictly between 0 and 2"))
def pac_bayes_lambda(
    risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers | None = None
) -> Numbers:
    """The lambda bound, (risk + k/lam) / (1 - lam/2), with k as in `seeger`.

    It holds for all lam in (0, 2) at once, so by default the best one is taken.
    """
    k = np.minimum(seeger_limit(kl, n, delta), 1)
    if lam is None:
        lam = 2 / (np.sqrt(2 * risk / k + 1) + 1)
    return up_to_one((risk + k / lam) / (1 - lam / 2))
