"""Margins, dimensions and rates of convergence."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _names, kernels
from pacbound._formula import NON_NEGATIVE, POSITIVE, SIZE, Condition, formula
from pacbound._inference.data import read_log_prior
from pacbound._rounding import (
    Numbers,
)
from pacbound.oracle._expectations import as_population

EXPONENT: Condition = (lambda x: (x >= 1) & (x < np.inf), "be at least 1")


def _gaps_and_distances(
    losses: ArrayLike, weights: ArrayLike | None, reference: int | None
) -> tuple[np.ndarray, np.ndarray]:
    matrix, chances = as_population(losses, weights)
    risks = np.einsum("i,ij->j", chances, matrix)
    best = risks.argmin() if reference is None else range(len(risks))[reference]
    return risks - risks[best], np.einsum("i,ij->j", chances, np.abs(matrix - matrix[:, [best]]))


def margin_function(
    losses: ArrayLike,
    t: ArrayLike,
    *,
    reference: int | None = None,
    weights: ArrayLike | None = None,
) -> Numbers:
    """max over columns of (mean |loss - reference's loss| - t (risk - reference's risk)).

    The reference is by default the minimiser. On a sample this is the empirical margin function, a
    diagnostic; on a whole population, with the rows' probabilities as `weights`, the true one.
    """
    gaps, distances = _gaps_and_distances(losses, weights, reference)
    slopes = checks.as_floats(t, "t")
    checks.require(np.isfinite(slopes), slopes, "t", "be finite")
    return np.max(distances - slopes[..., None] * gaps, axis=-1)


def margin_constant(losses: ArrayLike, kappa: float, *, weights: ArrayLike | None = None) -> float:
    """The largest c with excess risk >= c distance^kappa, on a whole population of examples."""
    kappa = checks.check_number(kappa, "kappa")
    checks.require(1 <= kappa < np.inf, kappa, "kappa", "be at least 1")
    gaps, distances = _gaps_and_distances(losses, weights, None)
    return float(np.min(gaps[distances > 0] / distances[distances > 0] ** kappa, initial=np.inf))


@formula(c=POSITIVE, kappa=(lambda x: (x > 1) & (x < np.inf), "exceed 1"))
def margin_coefficient(c: Numbers, kappa: Numbers) -> Numbers:
    """The b with sup over V of (V - x c V^kappa) = b x^(-1/(kappa - 1))."""
    return (1 - 1 / kappa) * (kappa * c) ** (-1 / (kappa - 1))


def parametric_dimension(true_risks: ArrayLike, prior: ArrayLike | None = None) -> float:
    """sup of beta times the excess risk of the true risk's Gibbs law, over a fine grid of beta.

    It is at most -log of the prior mass of the minimisers.
    """
    risks = checks.as_vector(true_risks, "true_risks")
    checks.require(len(risks) > 0, "none", "true_risks", "hold a risk")
    log_prior = read_log_prior(prior, _names.entry_names(true_risks), len(risks))
    if log_prior is not None:
        risks, log_prior = risks[log_prior > -np.inf], log_prior[log_prior > -np.inf]
    if not (excess := risks - risks.min()).any():
        return 0.0
    spread = 50 + np.log(len(risks)) + (0 if log_prior is None else np.ptp(log_prior))
    beta = np.geomspace(0.01 / excess.max(), spread / excess[excess > 0].min(), 4096)
    return float(np.max(beta * kernels.gibbs(excess, beta, log_prior).mean))


@formula(
    kappa=EXPONENT,
    c=POSITIVE,
    dimension=NON_NEGATIVE,
    bias=NON_NEGATIVE,
    model_weight=(lambda x: (x > 0) & (x <= 1), "lie in (0, 1]"),
    constant=(lambda x: (x >= 1) & (x <= 3.2), "lie in [1, 3.2]"),
)
def adaptive_rate(
    n: Numbers,
    delta: Numbers,
    *,
    kappa: Numbers,
    c: Numbers,
    dimension: Numbers,
    bias: Numbers = 0.0,
    model_weight: Numbers = 1.0,
    constant: Numbers = 3.2,
) -> Numbers:
    """Catoni's claimed excess of the selection over a model's best risk. Constants not verified.

    `kappa` and `c` are the margin's exponent and constant, `dimension` the model's
    `parametric_dimension`, and `bias` the excess of its best risk over the best of all.
    """
    size = (dimension + np.log((1 + np.log2(n)) / (delta * model_weight)) + 5) / n
    power = (1 - 1 / kappa) ** (kappa - 1) / (kappa * c)  # b^(kappa - 1), which is 1/c at 1
    slow = 847 * constant**1.5 * (power * bias) ** (1 / (2 * kappa)) * np.sqrt(size)
    root = 1 / (2 * kappa - 1)
    fast = (
        (4 * power) ** root
        * 1082 ** ((kappa - 1) * root)
        * (166 * constant * size) ** (kappa * root)
    )
    return np.maximum(slow, 2 * constant * fast)


@formula(kappa=EXPONENT, q=(lambda x: (x > 0) & (x < 1), "lie strictly between 0 and 1"))
def entropy_rate(n: Numbers, *, kappa: Numbers, q: Numbers) -> Numbers:
    """n^(-kappa/(2 kappa - 1 + q)): the order of successive improvement's excess risk.

    The log covering number at radius u must be at most a constant times u^-q, and the margin
    exponent `kappa`. Audibert's talk gives no explicit constant, and this has none.
    """
    return n ** (-kappa / (2 * kappa - 1 + q))


def excess_squared_risk(
    coefficients: ArrayLike, best: ArrayLike, second_moments: ArrayLike
) -> float:
    """R(f) - R(f*) = (f - f*)' E[x x'] (f - f*), for f* the best of all linear predictors."""
    optimum = checks.as_vector(best, "best")
    names = _names.entry_names(best)
    ours = _names.aligned(coefficients, names, "coefficients")
    gap = checks.as_vector(ours, "coefficients", len(optimum), "entry of best") - optimum
    moments = checks.as_floats(second_moments, "second_moments")
    if (order := _names.matching(names, _names.column_names(second_moments), "best")) is not None:
        gap = gap[order]
    return float(gap @ moments @ gap)


@formula(sigma=NON_NEGATIVE, d=SIZE)
def fixed_design_rate(sigma: Numbers, d: Numbers, n: Numbers) -> Numbers:
    """sigma^2 d / n: the expected excess of least squares on a fixed design of rank d."""
    return sigma**2 * d / n


@formula(sigma=NON_NEGATIVE, limit=NON_NEGATIVE, d=SIZE)
def projection_rate(sigma: Numbers, limit: Numbers, d: Numbers, n: Numbers) -> Numbers:
    """(sigma^2 + limit^2) d / n, for an orthonormal basis and |E[y | x]| <= limit."""
    return (sigma**2 + limit**2) * d / n


@formula(sigma=NON_NEGATIVE, d=SIZE)
def least_squares_rate(sigma: Numbers, d: Numbers, n: Numbers, delta: Numbers) -> Numbers:
    """sigma^2 (30 d + 1000 log(3/delta)) / n, which holds from some unknown n on."""
    return sigma**2 * (30 * d + 1000 * np.log(3 / delta)) / n
