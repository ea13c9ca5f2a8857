"""Bounds on the risk of a weighted majority vote, with ties counted as errors.

`risk` is the voters' mean error, `tandem_risk` how often two of them err together, and
`disagreement_rate` how often two disagree. Out of bag, `n` is the smallest sample of one voter and
`n_pairs` the smallest that two share; by default they are the same.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from pacbound import _checks as checks
from pacbound._formula import formula
from pacbound._rounding import (
    SHORT_SUM,
    Numbers,
    up,
    up_to_one,
)
from pacbound.bounds._inversion import kl_inverse
from pacbound.bounds._posterior import maurer, seeger, xi


@formula()
def first_order(risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers) -> Numbers:
    """Twice `seeger`. For any number of classes."""
    return np.minimum(2 * seeger(risk, kl, n, delta), 1)


@formula()
def tandem(tandem_risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers) -> Numbers:
    """Four times `seeger` on pairs of voters, with divergence 2 kl. For any number of classes."""
    return np.minimum(4 * seeger(tandem_risk, 2 * kl, n, delta), 1)


@formula()
def disagreement(
    risk: Numbers,
    disagreement_rate: Numbers,
    kl: Numbers,
    n: Numbers,
    delta: Numbers,
    *,
    n_pairs: Numbers | None = None,
) -> Numbers:
    """4 R - 2 D, with R bounded above and D below. For two classes."""
    pairs = n if n_pairs is None else n_pairs
    least = seeger(disagreement_rate, 2 * kl, pairs, delta / 2, side="lower")
    return np.clip(up(4 * seeger(risk, kl, n, delta / 2) - 2 * least), 0, 1)


def _c_bound(risk: Numbers, rate: Numbers) -> Numbers:
    margin = np.maximum(1 - 2 * risk, 0)
    return np.where(rate < 0.5, np.clip(1 - margin**2 / (1 - 2 * rate) + SHORT_SUM, 0, 1), 1)


@formula()
def c_bound(
    risk: Numbers,
    disagreement_rate: Numbers,
    kl: Numbers,
    n: Numbers,
    delta: Numbers,
    *,
    n_pairs: Numbers | None = None,
) -> Numbers:
    """The C-bound, 1 - (1 - 2R)^2 / (1 - 2D), with R and D bounded apart. For two classes."""
    pairs = n if n_pairs is None else n_pairs
    least = maurer(disagreement_rate, 2 * kl, pairs, delta / 2, side="lower")
    return _c_bound(maurer(risk, kl, n, delta / 2), least)


def _joint_supremum(tandem_risk: float, rate: float, limit: float, cap: float) -> float:
    """Bounds the C-bound from above on each of many short ranges of the disagreement."""
    edges = np.linspace(
        kl_inverse(rate, limit, "lower"), min(kl_inverse(rate, limit), 0.5), (1 << 15) + 1
    )
    low, high = edges[:-1], edges[1:]
    nearest = np.clip(rate, low, high)
    spent = special.rel_entr(rate, nearest) + special.rel_entr(1 - rate, 1 - nearest)
    left = np.maximum(limit - spent + SHORT_SUM, 0) / (1 - rate)
    most = np.minimum(up((1 - low) * kl_inverse(min(tandem_risk / (1 - rate), 1), left)), cap)
    capped = np.minimum(most, 0.25)
    possible = low <= up(2 * (np.sqrt(capped) - capped))  # as the voters' variance is not negative
    if edges[0] > edges[-1] or not possible.any():
        return 1.0
    return float(_c_bound(up(most + high / 2), low)[possible].max())


@formula()
def c_bound_joint(
    risk: Numbers,
    disagreement_rate: Numbers,
    kl: Numbers,
    n: Numbers,
    delta: Numbers,
    *,
    cap_tandem: bool = False,
) -> Numbers:
    """The C-bound over a joint confidence region for tandem risk and disagreement.

    For two classes, with all voters judged on the same n examples. `cap_tandem` spends half of
    delta on a separate bound for the tandem risk.
    """
    slack = 2 * np.minimum(risk, 1 - risk) - disagreement_rate
    condition = "be at most 2 min(risk, 1 - risk)"
    checks.require(slack >= -1e-12, disagreement_rate, "disagreement_rate", condition)
    together = np.maximum(risk - disagreement_rate / 2, 0)
    share = delta / 2 if cap_tandem else delta
    limit = up((2 * kl + np.log(xi(n) + n) - np.log(share)) / n)
    cap = maurer(together, 2 * kl, n, share) if cap_tandem else 1.0
    rate = np.minimum(disagreement_rate, 1 - 2.0**-40)
    return np.vectorize(_joint_supremum)(together, rate, limit, cap)


def _interval(risk: Numbers, kl: Numbers, n: Numbers, delta: Numbers) -> tuple[Numbers, Numbers]:
    return seeger(risk, kl, n, delta, side="lower"), seeger(risk, kl, n, delta)


@formula()
def c_bound_tandem(
    risk: Numbers,
    tandem_risk: Numbers,
    kl: Numbers,
    n: Numbers,
    delta: Numbers,
    *,
    n_pairs: Numbers | None = None,
) -> Numbers:
    """The C-bound as (E - R^2) / (E - R + 1/4), for tandem risk E. For any number of classes."""
    least, most = _interval(risk, kl, n, delta / 2)
    low, high = _interval(tandem_risk, 2 * kl, n if n_pairs is None else n_pairs, delta / 2)
    spread = low - most + 0.25 - SHORT_SUM
    # Cantelli's inequality needs R < 1/2, which a positive denominator does not imply.
    usable = (spread > 0) & (most < 0.5)
    return np.where(usable, np.clip((high - least**2 + SHORT_SUM) / spread, 0, 1), 1)


@formula(mu=(lambda x: (x < 0.5) & (x > -np.inf), "be below 1/2"))
def chebyshev_cantelli(
    risk: Numbers,
    tandem_risk: Numbers,
    kl: Numbers,
    n: Numbers,
    delta: Numbers,
    *,
    n_pairs: Numbers | None = None,
    mu: Numbers | None = None,
) -> Numbers:
    """(E - 2 mu R + mu^2) / (1/2 - mu)^2, for tandem risk E. For any number of classes.

    It holds for all mu < 1/2 at once, so by default the best one is taken.
    """
    least, most = _interval(risk, kl, n, delta / 2)
    high = seeger(tandem_risk, 2 * kl, n if n_pairs is None else n_pairs, delta / 2)

    def at(shift: Numbers) -> Numbers:
        moment = high - 2 * shift * np.where(shift >= 0, least, most) + shift**2
        return np.maximum(up_to_one((moment + SHORT_SUM * (1 + shift**2)) / (0.5 - shift) ** 2), 0)

    if mu is not None:
        return at(mu)
    stationary = (np.where(r < 0.5, (r / 2 - high) / (0.5 - r), 0) for r in (least, most))
    return np.minimum(at(0.0), np.minimum(*(at(np.clip(s, -1e6, 0.499)) for s in stationary)))
