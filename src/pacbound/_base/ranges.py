"""The range of a loss, carried by an ordinary array or DataFrame from `loss_matrix` to a bound.

A rare, costly error may be missing from a sample, so the values cannot show their range. It is kept
in the dtype's metadata, which survives indexing, pickling and the moves between NumPy and pandas.
Stacking makes a new dtype, so a DataFrame has the range in `attrs` too, and an array puts it back.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np

Range = tuple[float, float]

KEY = "pacbound.loss_range"
UNIT = (0.0, 1.0)
UNLIMITED = (0.0, math.inf)
STACKERS = (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack)


class LossArray(np.ndarray):
    """An array that keeps its range when it is stacked with others."""

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(func, types, args, kwargs)
        if func not in STACKERS or not args or result.dtype != np.float64:
            return result
        limits = _widest(map(carried_range, args[0]))
        return result if limits is None else with_range(result, limits)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """A mean is a number, and not an array without dimensions."""
        return array[()] if return_scalar else array.view(LossArray)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """As a plain array, which loads without pacbound."""
        return np.asarray(self).__reduce_ex__(protocol)


def with_range(losses: np.ndarray, limits: Range) -> np.ndarray:
    dtype = np.dtype(np.float64, metadata={KEY: limits})
    return np.asarray(losses, np.float64).view(dtype).view(LossArray)


def _widest(ranges: Iterable[Range | None]) -> Range | None:
    known = [limits for limits in ranges if limits is not None]
    if not known:
        return None
    return min(low for low, _ in known), max(high for _, high in known)


def _of_dtype(dtype: Any) -> Range | None:
    return (getattr(dtype, "metadata", None) or {}).get(KEY)


def carried_range(values: Any) -> Range | None:
    """The range that `with_range` gave to these losses, or to those that they were made from."""
    if not hasattr(values, "iloc"):
        return _of_dtype(getattr(values, "dtype", None))
    dtypes = values.dtypes.tolist() if values.ndim == 2 else [values.dtype]
    if all(dtype == np.bool_ for dtype in dtypes):  # such as `losses > 0`
        return None
    return _widest([values.attrs.get(KEY), *map(_of_dtype, dtypes)])


def limited_range(values: Any) -> Range | None:
    """As `carried_range`, for a bound that needs both limits."""
    if (carried := carried_range(values)) == UNLIMITED:
        raise ValueError(
            "squared and absolute errors have no upper limit, and a sample cannot show one. Give "
            "loss_matrix the loss_range= that you know they keep to, or use certify_unbounded"
        )
    return carried
