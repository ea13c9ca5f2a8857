"""log(sum(exp(a))), over everything or along axes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _core
from pacbound._memory import allocate
from pacbound._threads import map_tiles, spans

TILE = 1 << 19
SHORT_ROW = 48  # shorter rows are summed side by side, one to a vector lane
FEW_LANES = 4
STRIP = 1024


def _along_rows(x: np.ndarray, out: np.ndarray, workers: int | None) -> None:
    runs = spans(x.shape[1], TILE)
    parts = np.empty((len(runs), len(x), 4))

    def add(tile: tuple[slice, int]) -> None:
        rows, run = tile
        _core.sum_exp_rows(x[rows, runs[run]], parts[run, rows])

    tiles = [(rows, run) for rows in spans(len(x), TILE // x.shape[1]) for run in range(len(runs))]
    map_tiles(add, tiles, workers)
    _core.finish_sums(parts, out)


def _across_lanes(x: np.ndarray, out: np.ndarray, workers: int | None) -> None:
    """Reduces the middle axis of three."""
    outer, n, lanes = x.shape
    width = min(lanes, max(STRIP, TILE // n))
    runs = spans(n, 4 * TILE // width)
    parts = out[None] if len(runs) == 1 else np.empty((len(runs), outer, lanes))

    def add(tile: tuple[slice, int, slice]) -> None:
        slabs, run, strip = tile
        _core.logsumexp_lanes(x[slabs, runs[run], strip], parts[run, slabs, strip])

    tiles = [
        (slabs, run, strip)
        for slabs in spans(outer, TILE // (n * lanes))
        for run in range(len(runs))
        for strip in spans(lanes, width)
    ]
    map_tiles(add, tiles, workers)
    if len(runs) > 1:
        _across_lanes(parts.reshape(1, len(runs), -1), out.reshape(1, -1), workers)


def _reduce(x: np.ndarray, out: np.ndarray, workers: int | None) -> None:
    """The loop is chosen by shape alone, so the memory layout cannot change the rounding."""
    outer, n, lanes = x.shape
    if lanes >= FEW_LANES:
        return _across_lanes(x, out.reshape(outer, lanes), workers)
    rows = np.ascontiguousarray(x.swapaxes(1, 2)).reshape(-1, n)
    if n < SHORT_ROW and len(rows) > 1:
        return _across_lanes(rows.T[None], out.reshape(1, -1), workers)
    return _along_rows(rows, out.reshape(-1), workers)


def logsumexp(
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    *,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> Any:
    """log(sum(exp(a))) in float64, without overflow: a float, or an array if axes remain.

    An empty sum, or one of only -inf, is -inf. NaN is an error. The result is within 1e-13 of the
    larger of its own magnitude and that of the largest input.
    """
    given = x = checks.as_numbers(a, "a")
    if x.size <= TILE and axis is None and out is None and workers is None:
        value = _core.logsumexp(checks.as_floats(x, "a").ravel()) if x.size else -math.inf
        if value == value:
            return value
    axes = sorted(normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim))
    result = allocate(tuple(n for i, n in enumerate(x.shape) if i not in axes), np.float64, out=out)
    if not x.size:
        result.fill(-np.inf)
    else:
        first = axes[0] if axes else 0
        x = np.moveaxis(x, axes, range(first, first + len(axes)))
        dtype = np.float32 if x.dtype == np.float32 else np.float64
        x = np.require(x.copy() if np.may_share_memory(x, result) else x, dtype, ["C", "A"])
        _reduce(x.reshape(math.prod(x.shape[:first]), x.size // result.size, -1), result, workers)
    if np.isnan(result).any():
        checks.require(~np.isnan(given), given, "a", "not hold NaN")
    return result if result.ndim or out is not None else float(result)
