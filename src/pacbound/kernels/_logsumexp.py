"""log(sum(exp(a))), over everything or along axes."""

from __future__ import annotations

import math
from typing import Any, Literal, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from pacbound._engine import UNTILED_ENTRIES, add_log_weights, log_sum_into, log_sum_of_all
from pacbound._input import checks, naming
from pacbound._numerics.arrays import FloatArray
from pacbound._system.memory import allocate
from pacbound._system.threads import check_workers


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
        x = add_log_weights(x, _read_weights(b, a, x.shape), workers)
    if x.size <= UNTILED_ENTRIES and axis is None and out is None and keepdims is False:
        value = log_sum_of_all(x)
        if not math.isnan(value):
            return value
    axes = sorted(normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim))
    keeps = checks.check_flag(keepdims, "keepdims")
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keeps or i not in axes)
    result = allocate(shape, np.float64, out=out)
    log_sum_into(x, axes, result, workers)
    if np.isnan(result).any():
        checks.require(~np.isnan(given), given, "a", "not hold NaN")
    return result if result.ndim or out is not None else float(result)
