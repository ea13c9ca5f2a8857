"""One Gibbs law in full, and draws from it."""

from __future__ import annotations

from typing import Any

import numpy as np

from pacbound import _core
from pacbound._engine._spectrum import NO_LAW, check_span
from pacbound._system.memory import allocate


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
    origin = low if beta >= 0 else high
    with np.errstate(over="ignore"):
        exponents = log_prior - beta * np.where(live, energy - origin, 0)
    exponents[~live] = -np.inf
    weights = np.exp(exponents - exponents.max(), out=allocate(energy.shape, np.float64, out=out))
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
