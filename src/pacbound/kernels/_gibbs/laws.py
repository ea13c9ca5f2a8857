"""One Gibbs law in full, and draws from it.

Gibbs laws on many vectors of energies at once.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pacbound import _core
from pacbound._base.memory import allocate
from pacbound._base.threads import map_tiles, spans
from pacbound.kernels._gibbs.energies import (
    BINNED_ENERGIES,
    NO_LAW,
    TILE_WORK,
    Spectrum,
    check_span,
)
from pacbound.kernels._gibbs.logsumexp import SHORT_ROW, log_sum_exp
from pacbound.kernels._layout import copy_transposed

LONG_STRIDED_ROW = 1024  # entries; NumPy's copy leaves the cache before it reaches the next row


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


def _contiguous(energy: np.ndarray) -> np.ndarray:
    """In float64, with each row in one piece."""
    if energy.shape[1] >= LONG_STRIDED_ROW and energy.strides[0] == energy.itemsize:
        rows = np.empty(energy.shape)
        copy_transposed(energy.T, rows, workers=1)
        return rows
    return np.require(energy, np.float64, ["C", "A"])


def _short_sums(
    energy: np.ndarray, log_prior: np.ndarray | None, beta: np.ndarray, out: np.ndarray
) -> bool:
    """Side by side, a row to a vector lane. Declines unless every exponent is finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        exponents = np.multiply.outer(-beta, energy)
        exponents += -np.log(energy.shape[1]) if log_prior is None else log_prior
        if not np.isfinite(exponents.sum()):
            return False
    out[:, :, 0] = log_sum_exp(exponents, axis=2, workers=1).T
    return True


def gibbs_rows(
    energy: np.ndarray,
    log_prior: np.ndarray | None,
    beta: np.ndarray,
    moments: bool,
    workers: int | None,
) -> np.ndarray:
    """By row and temperature: the log partition, and with `moments` the other fields of Gibbs.

    `log_prior` has one row, or one for each.
    """
    rows, n = energy.shape
    out = allocate((rows, len(beta), 4 if moments else 1), np.float64)

    def priors(span: slice) -> np.ndarray | None:
        return log_prior if log_prior is None or len(log_prior) == 1 else log_prior[span]

    def alone(row: int) -> None:
        prior = priors(slice(row, row + 1))
        spectrum = Spectrum.of(energy[row], None if prior is None else prior[0], workers)
        if moments:
            out[row] = np.transpose(list(vars(spectrum.gibbs(beta, workers)).values()))
        else:
            out[row, :, 0] = spectrum.log_partition(beta, workers)

    def together(span: slice) -> None:
        block = _contiguous(energy[span])
        if n < SHORT_ROW and not moments and _short_sums(block, priors(span), beta, out[span]):
            return
        if not _core.gibbs_rows(block, priors(span), beta, out[span]):
            for row in range(rows)[span]:
                alone(row)  # which names the fault

    if not n or n >= BINNED_ENERGIES or not len(beta):
        map_tiles(alone, range(rows), workers)
    else:
        map_tiles(together, spans(rows, TILE_WORK // ((n + 32) * len(beta))), workers)
    return out
