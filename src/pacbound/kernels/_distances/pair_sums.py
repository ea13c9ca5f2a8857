"""Sums over the examples for all pairs of real columns, and Catoni's pair variance."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pacbound import _core
from pacbound._base.memory import allocate
from pacbound._base.threads import block_pairs, map_tiles, spans

SYMMETRIC_TERMS = (_core.UNEQUAL, _core.ABSOLUTE, _core.SQUARED)
SERIES_LIMIT = 2.0**-7  # up to here, a series takes the place of a logarithm that would cancel
TILE_WORK = 1 << 24
PANEL_SIDE = 512  # columns
PANEL_RUN = 1280  # examples
ENOUGH_TILES = 8  # a constant, so that the order of the sums does not depend on the workers
FEWEST_FOR_PANELS = 16  # columns on each side


def pair_sums(
    term: int, s: float, a: np.ndarray, b: np.ndarray, out: np.ndarray, workers: int | None
) -> np.ndarray:
    """Sums a kernel term over the examples, for padded columns."""
    symmetric = a is b and term in SYMMETRIC_TERMS
    side = min(max(math.isqrt(TILE_WORK // a.shape[1]) // 4 * 4, 4), 256)

    def fill(tile: tuple[slice, slice]) -> None:
        down, across = tile
        _core.pair_sums(term, s, a[down], b[across], out[down, across])
        if symmetric and down != across:
            out[across, down] = out[down, across].T

    acrosses = spans(len(b), side * max(side // len(a), 1))
    map_tiles(fill, block_pairs(spans(len(a), side), acrosses, symmetric), workers)
    return out


def mean_distances(
    term: int, a: np.ndarray, b: np.ndarray, out: np.ndarray, workers: int | None
) -> None:
    """Absolute or squared, for float64 matrices of many columns as they lie, without a copy."""
    blocks = block_pairs(spans(a.shape[1], PANEL_SIDE), spans(b.shape[1], PANEL_SIDE), a is b)
    # With few blocks, the threads take different runs of examples, each into a sum of its own.
    runs = spans(len(a), PANEL_RUN * min(max(PANEL_SIDE**2 // out.size, 1), 8))
    count = min(len(runs), -(-ENOUGH_TILES // len(blocks)))
    sums = [out, *np.empty((count - 1, *out.shape))]

    def add(tile: tuple[int, slice, slice]) -> None:
        run, down, across = tile
        part, rows = sums[run % count][down, across], runs[run]
        if run < count:
            part.fill(0)
        _core.add_distances(term, a[rows, down], b[rows, across], part, a is b and down == across)

    def finish(block: tuple[slice, slice]) -> None:
        total = out[block]
        with np.errstate(over="ignore"):
            for part in sums[1:]:
                total += part[block]
        total /= len(a)
        if a is b:
            down, across = block
            # In a block on the diagonal, the entries that the kernel skipped are still 0.
            out[across, down] = np.maximum(total, total.T) if down == across else total.T

    for batch in spans(len(runs), count):
        map_tiles(add, [(run, *at) for at in blocks for run in range(len(runs))[batch]], workers)
    map_tiles(finish, blocks, workers)


def real_pair_variance(
    a: np.ndarray,
    b: np.ndarray,
    gaps: np.ndarray,
    n: int,
    scale: float,
    width: float,
    workers: int | None,
) -> np.ndarray:
    """v for padded columns whose means differ by `gaps` and whose entries by at most `width`."""
    out = np.empty(gaps.shape)
    if abs(scale) * width <= SERIES_LIMIT:  # the logarithm would cancel against the gap
        return pair_sums(_core.VARIANCE_SERIES, scale, a, b, out, workers) / n
    variance = pair_sums(_core.LOG_LINEAR, scale, a, b, out, workers) / (-scale * n) - gaps
    return np.maximum(variance, 0) if scale > 0 else np.minimum(variance, 0)


def _curvature(s: np.ndarray) -> np.ndarray:
    """Phi(1) - 1, for Phi(x) = -log(1 - s x) / s."""
    series = s * (
        1 / 2 + s * (1 / 3 + s * (1 / 4 + s * (1 / 5 + s * (1 / 6 + s * (1 / 7 + s / 8)))))
    )
    return np.where(np.abs(s) <= SERIES_LIMIT, series, -np.log1p(-s) / s - 1)


def two_point_variance(scale: Any, square: Any, gap: Any) -> Any:
    """v = mean(Phi(x) - x) for x in {-1, 0, 1}, from the mean `square` of x and its mean, `gap`.

    For any x in [-1, 1], v lies between the values at gap = -square and at gap = square.
    """
    at_one, mirrored = _curvature(np.array([scale, -scale]))
    variance = (at_one - mirrored) / 2 * square
    variance += (at_one + mirrored) / 2 * gap
    return variance


def squared_differences(padded: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sum of (padded[j] - padded[k])^2, for every j of `first` and k of `second`."""
    out = np.zeros((len(first), len(second)))
    if min(out.shape) < FEWEST_FOR_PANELS:
        return pair_sums(_core.SQUARED, 0, padded[first], padded[second], out, 1)
    for run in spans(padded.shape[1], PANEL_RUN):  # whose copies stay in cache
        _core.add_distances(_core.SQUARED, padded[first, run].T, padded[second, run].T, out, False)
    return out


def log_products(losses: np.ndarray, workers: int | None) -> np.ndarray:
    """sum_i log(1 - U + U^2/2), with U = losses[j, i] - losses[k, i], for all pairs j, k."""
    particles, n = losses.shape
    padded = allocate((particles, n + -n % _core.PAIR_PADDING), np.float64, "use fewer particles")
    padded[:, :n] = losses
    padded[:, n:] = 0
    out = allocate((particles, particles), np.float64, "use fewer particles")
    return pair_sums(_core.LOG_QUADRATIC, 0, padded, padded, out, workers)
