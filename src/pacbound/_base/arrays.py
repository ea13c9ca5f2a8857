"""The types of arrays that the kernels take and give, exact float64 copies, and hashes of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pacbound._base import checks

Scalar: TypeAlias = float | np.floating[Any] | np.integer[Any]
FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.signedinteger[Any]]
Seed: TypeAlias = (
    "int | np.integer[Any] | Sequence[int] | IntArray | np.random.SeedSequence"
    " | np.random.BitGenerator | np.random.Generator | None"
)
WITHIN_RANGE = "lie within the range of float64 (scale it down)"
ENTRIES_AT_ONCE = 1 << 18
STEPS_IN_UNIT = 1 << 10
# No tidy value lies on the edge between two steps, where a change of units could tip it over.
STEP_OFFSET = math.sqrt(2) - 1


class SparseMatrix(Protocol):
    def tocsc(self) -> object: ...


MatrixLike: TypeAlias = ArrayLike | SparseMatrix


def _may_round(values: np.ndarray) -> bool:
    is_long_double = values.dtype.kind == "f" and values.itemsize > 8
    return is_long_double or values.dtype.kind == "O" or checks.is_wide(values)


def _rounded(given: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nearest float64s, where they are below the given numbers, and where they are above."""
    try:
        with np.errstate(over="ignore"):
            floats = checks.as_floats(given, name)
    except OverflowError:
        raise ValueError(f"{name} must {WITHIN_RANGE}, but holds a larger number") from None
    if given.dtype.kind in "iu":
        is_past_range = floats == float(np.iinfo(given.dtype).max + 1)
        integers = np.where(is_past_range, 0, floats).astype(given.dtype)
        return floats, (integers < given) & ~is_past_range, (integers > given) | is_past_range
    exact = checks.as_python_numbers(given) if given.dtype.kind == "O" else given
    with np.errstate(invalid="ignore"):
        is_below, is_above = np.less(floats, exact), np.greater(floats, exact)
    checks.require(~(np.isinf(floats) & (is_below | is_above)), given, name, WITHIN_RANGE)
    return floats, is_below, is_above


def as_rounded_up(x: Any, name: str) -> np.ndarray:
    """As `checks.as_numbers`, but a number that float64 cannot hold is rounded up."""
    if type(x) is np.ndarray and x.dtype is checks.FLOAT64:
        return x
    given = checks.as_exact_array(x, name)
    if not _may_round(given):
        return checks.as_numbers(given, name)
    floats, is_below, _ = _rounded(given, name)
    return np.nextafter(floats, np.inf, out=floats, where=is_below)


def as_unrounded(x: Any, name: str) -> np.ndarray:
    """As `checks.as_numbers`, for a result in which large terms may cancel.

    Large integers and long doubles are refused unless float64 holds them.
    """
    if type(x) is np.ndarray and x.dtype is checks.FLOAT64:
        return x
    given = checks.as_exact_array(x, name)
    if not _may_round(given):
        return checks.as_numbers(given, name)
    floats, is_below, is_above = _rounded(given, name)
    is_rounded = is_below | is_above
    if given.dtype.kind == "O":  # a Fraction stands for a real number, as a decimal literal does
        is_rounded &= np.abs(floats) >= checks.EXACT_INTEGERS
    advice = "be exact in float64 (subtract an offset, or round it yourself with .astype(float))"
    checks.require(~is_rounded, given, name, advice)
    return floats


def in_steps(values: np.ndarray) -> np.ndarray:
    """Values in [0, 1] as whole numbers, whose sums are exact."""
    steps = values * STEPS_IN_UNIT
    steps += STEP_OFFSET
    return np.floor(steps, out=steps)


def row_codes(table: np.ndarray) -> np.ndarray:
    """Each depends on its row's values alone: not on their order, their dtype or the CPU."""
    rows = table.reshape(len(table), -1)
    codes = np.empty(len(rows), np.int64)
    step = max(ENTRIES_AT_ONCE // max(rows.shape[1], 1), 1)
    for start in range(0, len(rows), step):
        with np.errstate(over="ignore"):  # a long double may become infinite, which is a value too
            values = rows[start : start + step].astype(np.float64)
        values += 0.0  # -0.0 becomes 0.0
        # Swapped, the leading bits, which are all that round numbers have, cannot overflow.
        codes[start : start + step] = values.view(np.int64).byteswap().sum(axis=1)
    return codes
