"""Many energies as a few levels, so that a grid of temperatures costs little more than one."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import factorial

from pacbound import _core
from pacbound._engine._logsumexp import log_sum_exp
from pacbound._system.threads import map_tiles, spans

TILE = 1 << 19
MOST_BINS = 512  # their moments then stay near the first-level cache
BIN_DECAY = 0.7  # beta times a bin's width: twelve Taylor terms then leave a relative 1e-14
NEGLIGIBLE = 45.0  # exp(-45) of the total is far below its rounding error


def value_range(x: np.ndarray, workers: int | None) -> tuple[float, float]:
    """(min, max) in one pass over memory; NaN if there is one."""
    if len(x) <= TILE:
        return x.min().item(), x.max().item()
    ends = map_tiles(lambda s: (x[s].min(), x[s].max()), spans(len(x), TILE), workers)
    return np.min(ends).item(), np.max(ends).item()


def integer_levels(energy: np.ndarray, workers: int | None) -> tuple[np.ndarray, np.ndarray] | None:
    """The distinct values and their counts, unless the values are too scattered to gain by it."""
    low, high = map(int, value_range(energy, workers))
    if high - low > min(len(energy) // 2, TILE) or high >= 1 << 63:
        return None

    def count(span: slice) -> np.ndarray:
        counts = np.zeros(high - low + 1, np.int64)
        dtype = np.int32 if np.can_cast(energy.dtype, np.int32) else np.int64
        _core.histogram(np.require(energy[span], dtype, ["C", "A"]), low, counts)
        return counts

    step = max(TILE, 16 * (high - low))
    counts = np.sum(map_tiles(count, spans(len(energy), step), workers), axis=0)
    present = np.flatnonzero(counts)
    return present + low, counts[present]


def _binned(
    energy: np.ndarray,
    weights: np.ndarray | None,
    low: float,
    reach: float,
    beta: np.ndarray,
    horizon: float,
    workers: int | None,
) -> np.ndarray:
    """log sum weights exp(-beta (energy - low)), from the Taylor moments within each bin.

    Bins where beta (energy - low) is beyond the horizon may be left out.
    """
    bins_per_unit = float(beta.max()) / BIN_DECAY or 1 / (1 + reach)
    bins = int(reach * bins_per_unit) + 1

    def moments_of(span: slice) -> np.ndarray:
        moments = np.zeros((bins, _core.BIN_MOMENTS))
        part = None if weights is None else weights[span]
        _core.bin_moments(energy[span], part, low, bins_per_unit, moments)
        return moments

    # Short tiles also keep the rounding error of each running sum below 1e-12.
    moments = np.zeros((bins, _core.BIN_MOMENTS))
    tiles = spans(len(energy), TILE // 8)
    for batch in spans(len(tiles), 64):
        moments += np.sum(map_tiles(moments_of, tiles[batch], workers), axis=0)
    filled = np.flatnonzero(moments[:, 0])
    orders = np.arange(_core.BIN_MOMENTS)
    series = np.ascontiguousarray((moments[filled] / factorial(orders)).T)

    def evaluate(span: slice) -> np.ndarray:
        slope = -beta[span, None] / bins_per_unit
        near = np.count_nonzero(slope.max() * filled >= -horizon)
        # einsum, unlike BLAS, starts no threads of its own and rounds alike on any number of CPUs.
        within = np.einsum("tk,kb->tb", slope**orders, series[:, :near])
        return log_sum_exp(np.log(within) + slope * (filled[:near] + 0.5), axis=1, workers=1)

    return np.concatenate(map_tiles(evaluate, spans(len(beta), (1 << 16) // len(filled)), workers))


def binned_log_sums(
    energy: np.ndarray,
    log_prior: np.ndarray | None,
    low: float,
    high: float,
    beta: np.ndarray,
    workers: int | None,
) -> np.ndarray:
    """log sum prior exp(-beta (energy - low)) for beta >= 0, with a prior that spans < e^600.

    The warm temperatures share one set of bins. The colder ones see only the lowest energies,
    which are then binned more finely, and so on.
    """
    top = 0.0 if log_prior is None else float(log_prior.max())
    weights = None if log_prior is None else np.exp(log_prior - top)
    horizon = NEGLIGIBLE + math.log(len(energy)) + (0 if log_prior is None else np.ptp(log_prior))
    sums = np.empty(len(beta))
    waiting = np.arange(len(beta))
    reach = high - low
    while len(waiting):
        if not (warm := beta[waiting] * reach <= max(BIN_DECAY * MOST_BINS, 2 * horizon)).any():
            near = np.flatnonzero(energy - low <= horizon / beta[waiting].min())
            energy, weights = energy[near], None if weights is None else weights[near]
            reach = float(energy.max()) - low
            continue
        sums[waiting[warm]] = _binned(
            energy, weights, low, reach, beta[waiting[warm]], horizon, workers
        )
        waiting = waiting[~warm]
    return sums + top
