"""The weight of each hypothesis under a Gibbs law, and draws from it.

Below the public functions are the unchecked forms, for the classes and the statistical layer.
"""

from __future__ import annotations

import math
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _core
from pacbound._base import checks
from pacbound._base.arrays import FloatArray, IntArray, Scalar, Seed, as_unrounded
from pacbound._base.memory import allocate, reserve
from pacbound.kernels._gibbs.energies import (
    NO_LAW,
    check_span,
    checked_beta,
    checked_log_prior,
    prior_by_name,
)

BYTES_PER_DRAW = 16  # a uniform number, and the position that it picks


def gibbs_weights(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    out: np.ndarray | None = None,
) -> FloatArray:
    """Compute the probability of each hypothesis under a Gibbs law.

    The probabilities are proportional to the prior times ``exp(-beta * energy)``. Some finite
    energy must have prior mass.

    Parameters
    ----------
    energy : array_like of shape (n_hypotheses,)
        Each hypothesis's energy, such as its empirical risk; ``+inf`` excludes it.
    beta : float
        The inverse temperature. It must be finite, and at least 0 if an energy is infinite.
    log_prior : array_like of shape (n_hypotheses,), optional
        The logarithms of the prior's weights, which need not sum to 1; uniform by default.
    out : ndarray, optional
        Where to write the result: a C-contiguous array of its shape and dtype.

    Returns
    -------
    ndarray of float64, shape (n_hypotheses,)
        The probabilities, which sum to 1.

    Examples
    --------
    >>> from pacbound import kernels
    >>> print(kernels.gibbs_weights([0.1, 0.2, 0.4], 10).round(3))
    [0.705 0.259 0.035]
    """
    beta = checks.check_number(checked_beta(beta), "beta")
    values = checks.as_floats(as_unrounded(energy, "energy"), "energy")
    checks.check_length(values, "energy", None, "")
    checks.require(values > -np.inf, values, "energy", "not hold NaN or -inf")
    prior = (
        0.0
        if log_prior is None
        else checked_log_prior(prior_by_name(log_prior, energy), len(values))
    )
    checks.require(beta >= 0 or values.max(initial=0) < np.inf, beta, "beta", "not be negative")
    return gibbs_law(values, beta, prior, out)


@overload
def gibbs_draws(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    size: None = None,
    rng: Seed = None,
) -> int: ...


@overload
def gibbs_draws(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    size: int | tuple[int, ...],
    rng: Seed = None,
) -> IntArray: ...


def gibbs_draws(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    size: int | tuple[int, ...] | None = None,
    rng: Seed = None,
) -> int | IntArray:
    """Draw hypotheses at random from a Gibbs law.

    The draws are independent, with the probabilities that `gibbs_weights` gives.

    Parameters
    ----------
    energy : array_like of shape (n_hypotheses,)
        Each hypothesis's energy, such as its empirical risk; ``+inf`` excludes it.
    beta : float
        The inverse temperature. It must be finite, and at least 0 if an energy is infinite.
    log_prior : array_like of shape (n_hypotheses,), optional
        The logarithms of the prior's weights, which need not sum to 1; uniform by default.
    size : int or tuple of int, optional
        The shape of the result; by default, a single draw.
    rng : int or numpy.random.Generator, optional
        A seed or a generator; by default, the draws differ from call to call.

    Returns
    -------
    int or ndarray of int
        Positions in `energy`: one, or an array of shape `size`.

    Examples
    --------
    >>> import numpy as np
    >>> from pacbound import kernels
    >>> draws = kernels.gibbs_draws([0.1, 0.2, 0.4], 10, size=1000, rng=0)
    >>> print(np.bincount(draws))
    [681 283  36]
    """
    weights = gibbs_weights(energy, beta, log_prior)
    if size is not None:
        count = math.prod(np.atleast_1d(size).tolist())
        reserve(BYTES_PER_DRAW * count, f"drawing {count:,} times", "draw fewer in each call")
    draws = draw_positions(weights, np.random.default_rng(rng), size)
    return int(draws) if size is None else draws


def gibbs_law(
    energy: np.ndarray, beta: float, log_prior: Any = 0.0, out: np.ndarray | None = None
) -> np.ndarray:
    """The probability of each energy."""
    live = (energy < np.inf) & (log_prior > -np.inf)
    if not live.any():
        raise ValueError(NO_LAW)
    possible = energy[live]
    low, high = float(possible.min()), float(possible.max())
    check_span(low, high)
    origin = low if beta >= 0 else high  # the most probable end, so that nothing large cancels
    with np.errstate(over="ignore"):
        exponents = log_prior - beta * np.where(live, energy - origin, 0)
    exponents[~live] = -np.inf
    weights = allocate(energy.shape, np.float64, out=out)
    np.exp(exponents - exponents.max(), out=weights)
    return np.divide(weights, weights.sum(), out=weights)


def draw_positions(weights: np.ndarray, rng: np.random.Generator, size: Any = None) -> Any:
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative / cumulative[-1], rng.random(size), side="right")


def gibbs_quantiles(
    energy: np.ndarray,
    log_prior: np.ndarray | None,
    beta: np.ndarray,
    low: float,
    levels: np.ndarray,
) -> np.ndarray:
    """For each temperature, where its law's distribution function first exceeds that level.

    The energies are finite, and `low` is the least with any prior mass.
    """
    positions = np.empty(len(beta), np.int64)
    _core.gibbs_quantiles(
        np.ascontiguousarray(energy, float), log_prior, beta, low, levels, positions
    )
    return positions


def linear_log_sums(
    counts: np.ndarray,
    which: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    log_prior: np.ndarray | None,
    slopes: np.ndarray,
) -> np.ndarray:
    """For each t, log sum prior exp(slopes[t] . (counts[which[t]], x, y)) over the columns."""
    logs = np.empty(len(which))
    rows = np.array(which, np.int64)
    _core.linear_log_sums(np.ascontiguousarray(counts), rows, x, y, log_prior, slopes, logs)
    return logs
