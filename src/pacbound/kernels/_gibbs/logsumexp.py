"""log(sum(exp(a))), over everything or along axes.

After the checks, any axes become the middle one of three. The sum then runs along rows, or across
them with a row in each vector lane.
"""

from __future__ import annotations

import math
from typing import Any, Literal, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from pacbound import _core
from pacbound._base import checks, naming
from pacbound._base.arrays import FloatArray
from pacbound._base.memory import allocate
from pacbound._base.threads import check_workers, map_tiles, spans

TILE = 1 << 19
UNTILED_ENTRIES = TILE  # up to here, a sum of everything is one compiled call
SHORT_ROW = 48  # shorter rows are summed side by side, one to a vector lane
FEW_LANES = 4
STRIP = 1024


def _read_weights(b: Any, a: Any, shape: tuple[int, ...]) -> np.ndarray:
    if naming.row_labels(b) is not None and np.ndim(a) == np.ndim(b):
        naming.check_rows(a, "a", b, "b")  # a Series goes with a table's columns instead
    names = naming.column_names(a)
    if naming.row_labels(b) is not None:
        b = naming.aligned(b, naming.entry_names(a) if names is None else names, "b")
    weights = checks.as_numbers(naming.aligned_columns(b, names, "b"), "b")
    try:
        np.broadcast_shapes(shape, weights.shape)
    except ValueError:
        raise ValueError(f"b, {weights.shape}, does not broadcast with a, {shape}") from None
    return weights


@overload
def logsumexp(
    a: ArrayLike,
    axis: None = None,
    *,
    b: ArrayLike | None = None,
    keepdims: Literal[False] = False,
    out: None = None,
    workers: int | None = None,
) -> float: ...


@overload
def logsumexp(
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    *,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> FloatArray: ...


def logsumexp(
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    *,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> float | FloatArray:
    """Compute ``log(sum(b * exp(a)))`` without overflow.

    The arguments mean what they do in ``scipy.special.logsumexp``, but no weight may be negative.

    Parameters
    ----------
    a : array_like
        The exponents, of any shape. They may be infinite, but NaN is refused.
    axis : int or tuple of int, optional
        The axes to sum over; by default, all.
    b : array_like, optional
        Finite weights of at least 0, which broadcast with `a`; 1 by default. A weight of 0 removes
        its term, even an infinite one.
    keepdims : bool, default False
        Whether the summed axes stay in the result, with length 1.
    out : ndarray, optional
        Where to write the result: a C-contiguous array of its shape and dtype.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    float or ndarray of float64
        A float, or an array if axes remain or `out` is given. An empty sum, or one whose exponents
        are all ``-inf``, gives ``-inf``.

    Notes
    -----
    The work is done in float64, whatever the input's dtype. The error is at most 1e-13 times the
    largest magnitude among the result, the largest input and the logarithm of a weight.

    Examples
    --------
    >>> from pacbound import kernels
    >>> print(f"{kernels.logsumexp([1000, 1000]):.4f}")
    1000.6931
    >>> print(kernels.logsumexp([[0, 1], [2, 3]], axis=1, b=[0.5, 0.5]).round(4))
    [0.6201 2.6201]
    """
    given = x = checks.as_numbers(a, "a")
    check_workers(workers)
    if b is not None:
        x = _add_log_weights(x, _read_weights(b, a, x.shape), workers)
    if x.size <= UNTILED_ENTRIES and axis is None and out is None and keepdims is False:
        value = _core.logsumexp(checks.as_floats(x, "a").ravel()) if x.size else -math.inf
        if not math.isnan(value):  # otherwise the long way names the NaN
            return value
    axes = sorted(normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim))
    keeps = checks.check_flag(keepdims, "keepdims")
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keeps or i not in axes)
    result = allocate(shape, np.float64, out=out)
    _log_sum_into(x, axes, result, workers)
    if np.isnan(result).any():
        checks.require(~np.isnan(given), given, "a", "not hold NaN")
    return result if result.ndim or out is not None else float(result)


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


def _add_log_weights(x: np.ndarray, weights: np.ndarray, workers: int | None) -> np.ndarray:
    """x + log(weights), in which a weight of 0 removes its term, even an infinite one."""
    shape = np.broadcast_shapes(x.shape, weights.shape)
    terms = allocate(shape or (1,), np.float64)
    is_shared = weights.size < math.prod(shape)  # their logarithms are then taken only once

    def logs_of(part: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        if not (part.min(initial=0) >= 0 and part.max(initial=0) < np.inf):
            is_valid = (weights >= 0) & (weights < np.inf)
            checks.require(is_valid, weights, "b", "be finite and at least 0")
        wide_enough = np.result_type(part, np.float64)  # a long double may be beyond float64
        with np.errstate(divide="ignore"):
            return np.log(np.asarray(part, wide_enough, order="C"), out=out)

    values = np.broadcast_to(x, terms.shape)
    factors = np.broadcast_to(logs_of(weights, None) if is_shared else weights, terms.shape)

    def add(span: slice) -> None:
        part = terms[span]
        logs = factors[span] if is_shared else logs_of(factors[span], part)
        with np.errstate(invalid="ignore"):
            np.add(logs, values[span], out=part)
        if np.isnan(part.max(initial=0)):  # a weight of 0 may have met an infinite term
            part[np.isnan(part) & ~np.isnan(values[span])] = -np.inf

    map_tiles(add, spans(len(terms), len(terms) * (TILE // 8) // max(terms.size, 1)), workers)
    return terms.reshape(shape)


def _log_sum_into(x: np.ndarray, axes: list[int], out: np.ndarray, workers: int | None) -> None:
    """Sums over the axes, which are in rising order."""
    if not x.size:
        out.fill(-np.inf)
        return
    first = axes[0] if axes else 0
    x = np.moveaxis(x, axes, range(first, first + len(axes)))
    if np.may_share_memory(x, out):
        x = x.copy()
    x = np.require(x, np.float32 if x.dtype == np.float32 else np.float64, ["C", "A"])
    _reduce(x.reshape(math.prod(x.shape[:first]), x.size // out.size, -1), out, workers)


def log_sum_exp(x: np.ndarray, axis: int, workers: int | None) -> np.ndarray:
    """Along one axis, counted from the first."""
    out = allocate(x.shape[:axis] + x.shape[axis + 1 :], np.float64)
    _log_sum_into(x, [axis], out, workers)
    return out
