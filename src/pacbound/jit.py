"""The kernels inside `numba.njit` functions, also with `cache=True`.

    from pacbound import jit

    @numba.njit(cache=True)
    def softmax(a):
        return np.exp(a - jit.logsumexp(a))

Import this module before such a function is first called. The kernels are serial here, and the
same calls work from plain Python. Packed columns are the rows of `BitMatrix.words`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address, overload, register_jitable

from pacbound import _core, bounds, kernels
from pacbound._rounding import CYCLE_ALLOWANCES

__all__ = [
    "binomial_tail",
    "floyd_warshall",
    "hamming",
    "hamming_counts",
    "kl_inverse",
    "log_partition",
    "logsumexp",
    "min_plus",
]


def _bind(name: str, signature: Any) -> Any:
    """Calls by symbol name: an address would be frozen into the caller and forbid caching."""
    symbol = f"pacbound_capi_{name}"
    binding.add_symbol(symbol, get_cython_function_address("pacbound.capi", name))
    return types.ExternalFunction(symbol, signature)


_doubles, _words, _size = types.CPointer(types.float64), types.CPointer(types.uint64), types.intp
_hamming = _bind("hamming", types.int64(_words, _words, _size))
_hamming_counts = _bind(
    "hamming_counts", types.intc(_words, _size, _words, _size, _size, types.CPointer(types.int32))
)
_logsumexp = _bind("logsumexp", types.float64(_doubles, _size))
_min_plus = _bind("min_plus", types.intc(_doubles, _doubles, _size, _size, _size, _doubles))
_floyd_warshall = _bind("floyd_warshall", types.intc(_doubles, _size))
_kl_inverse = _bind("kl_inverse", types.float64(types.float64, types.float64, types.intc))
# The prior goes as an integer, since Numba has no null pointer.
_log_partition = _bind("log_partition", types.float64(_doubles, _size, _size, types.float64))
_binomial_tail = _bind(
    "binomial_tail",
    types.float64(types.int64, types.int64, types.float64, types.float64, types.intc),
)


def _as_bits(words: np.ndarray) -> kernels.BitMatrix:
    if words.dtype != np.uint64:
        raise TypeError(f"packed columns must be uint64 words, not {words.dtype}")
    return kernels.BitMatrix._wrap(
        np.require(np.atleast_2d(words), None, ["C", "A"]), 64 * words.shape[-1]
    )


def hamming(a: np.ndarray, b: np.ndarray) -> int:
    """The number of bits in which two packed columns differ."""
    return int(hamming_counts(a, b)[0, 0])


def hamming_counts(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """All pairs of two (columns, words) arrays, as int32."""
    return kernels.hamming_counts(_as_bits(a), _as_bits(b), workers=1)


def logsumexp(a: np.ndarray) -> float:
    """log(sum(exp(a))) over all the entries."""
    return kernels.logsumexp(a, workers=1)


def log_partition(energy: np.ndarray, beta: float, log_prior: np.ndarray | None = None) -> float:
    """log sum_j prior_j exp(-beta energy_j) at one beta. The prior is uniform by default."""
    return kernels.log_partition(energy, float(beta), log_prior, workers=1)


def binomial_tail(
    errors: int, n: int, delta: float, side: str = "upper", log_weight: float = 0.0
) -> float:
    """The exact bound on a risk, from the errors on n examples."""
    return bounds.binomial_tail(errors, n, delta, side=side, log_weight=log_weight)


def min_plus(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """out[i, j] = min over k of a[i, k] + b[k, j], rounded up."""
    return kernels.min_plus(a, b, workers=1)


def floyd_warshall(b: np.ndarray) -> np.ndarray:
    """All shortest paths, rounded up. A negative cycle is a ValueError."""
    return kernels.floyd_warshall(b, workers=1)


@register_jitable
def _side_is_upper(side: str) -> bool:
    if side != "upper" and side != "lower":
        raise ValueError("side must be 'upper' or 'lower'")
    return side == "upper"


@register_jitable
def _is_upper(q: float, c: float, side: str) -> bool:
    if not (0 <= q <= 1 and c >= 0):
        raise ValueError("q must lie in [0, 1], and c must be at least 0")
    return _side_is_upper(side)


def kl_inverse(q: float, c: float, side: str = "upper") -> float:
    """The largest (or, with side="lower", smallest) p with kl(q, p) <= c."""
    return _core.kl_inverse_scalar(q, c, _is_upper(q, c, side))


def _compiled_as(function: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Makes the decorated body what Numba compiles in place of `function`."""

    def register(body: Callable[..., Any]) -> None:
        overload(function, strict=False)(lambda *arguments, **keywords: body)

    return register


@register_jitable
def _hold(*arrays: Any) -> int:
    """Uses the arrays, so that Numba does not free them while C holds only their addresses."""
    return len(arrays)


@register_jitable
def _floats(a: Any) -> Any:
    return np.ascontiguousarray(np.asarray(a, np.float64))


@register_jitable
def _edges(a: Any) -> Any:
    edges = _floats(a)
    if not np.all(edges > -np.inf):
        raise ValueError("an edge is NaN or -inf")
    return edges


@_compiled_as(hamming)
def _hamming_body(a: Any, b: Any) -> Any:
    if a.ndim != 1 or a.shape != b.shape:
        raise ValueError("a and b must be vectors of as many words")
    left, right = np.ascontiguousarray(a), np.ascontiguousarray(b)
    count = _hamming(left.ctypes, right.ctypes, len(left))
    _hold(left, right)
    return count


@_compiled_as(hamming_counts)
def _hamming_counts_body(a: Any, b: Any) -> Any:
    if a.shape[1] != b.shape[1] or a.shape[1] >= 1 << 25:
        raise ValueError("a and b must have as many words to a column, and fewer than 2**25")
    left, right = np.ascontiguousarray(a), np.ascontiguousarray(b)
    out = np.empty((len(a), len(b)), np.int32)
    if _hamming_counts(left.ctypes, len(a), right.ctypes, len(b), a.shape[1], out.ctypes):
        raise MemoryError("hamming_counts could not allocate its scratch space")
    _hold(left, right)
    return out


@_compiled_as(logsumexp)
def _logsumexp_body(a: Any) -> Any:
    values = _floats(a)
    total = _logsumexp(values.ctypes, values.size)
    _hold(values)
    if np.isnan(total):
        raise ValueError("a must not hold NaN")
    return total


@_compiled_as(min_plus)
def _min_plus_body(a: Any, b: Any) -> Any:
    if a.shape[1] != b.shape[0]:
        raise ValueError("a and b must be (m, k) and (k, n)")
    left, right, out = _edges(a), _edges(b), np.empty((a.shape[0], b.shape[1]))
    if _min_plus(left.ctypes, right.ctypes, a.shape[0], a.shape[1], b.shape[1], out.ctypes):
        raise MemoryError("min_plus could not allocate its scratch space")
    _hold(left, right)
    return out


@_compiled_as(floyd_warshall)
def _floyd_warshall_body(b: Any) -> Any:
    if b.shape[0] != b.shape[1]:
        raise ValueError("b must be a square matrix")
    edges = _edges(b)
    for allowance in CYCLE_ALLOWANCES:
        distances = edges + allowance * np.abs(edges) if allowance else edges.copy()
        status = _floyd_warshall(distances.ctypes, len(b))
        if status == 0:
            return distances
        if status < 0:
            raise MemoryError("floyd_warshall could not allocate its scratch space")
    raise ValueError("b has a negative cycle")


@_compiled_as(kl_inverse)
def _kl_inverse_body(q: Any, c: Any, side: Any = "upper") -> Any:
    return _kl_inverse(float(q), float(c), np.intc(_is_upper(q, c, side)))


@_compiled_as(log_partition)
def _log_partition_body(energy: Any, beta: Any, log_prior: Any = None) -> Any:
    values = _floats(energy)
    prior = values if log_prior is None else _floats(log_prior)
    if values.ndim != 1 or prior.shape != values.shape:
        raise ValueError("energy and log_prior must be vectors of one length")
    address = 0 if log_prior is None else np.intp(prior.ctypes.data)
    total = _log_partition(values.ctypes, address, values.size, float(beta))
    _hold(values, prior)
    if np.isnan(total):
        raise ValueError("energy, beta or log_prior is NaN, or infinite where it may not be")
    return total


@_compiled_as(binomial_tail)
def _binomial_tail_body(
    errors: Any, n: Any, delta: Any, side: Any = "upper", log_weight: Any = 0.0
) -> Any:
    upper = np.intc(_side_is_upper(side))
    bound = _binomial_tail(np.int64(errors), np.int64(n), float(delta), float(log_weight), upper)
    if np.isnan(bound) or errors % 1 != 0 or n % 1 != 0:
        raise ValueError("need whole 0 <= errors <= n, n >= 1, 0 < delta < 1 and log_weight <= 0")
    return bound
