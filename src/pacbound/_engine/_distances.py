"""Means over the examples, for all pairs of columns of labels or real losses.

The *operands* are [a] or [a, b], each a BitMatrix or a matrix. Their kind decides the loop.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pacbound import _core
from pacbound._engine._bitmatrix import BitMatrix, as_bits, one_hot
from pacbound._engine._condensed import Fill
from pacbound._engine._hamming import difference_blocks
from pacbound._engine._packing import NotBinaryError
from pacbound._engine._pairs import (
    mean_distances,
    padded_columns,
    pair_sums,
    real_pair_variance,
    two_point_variance,
)
from pacbound._input import checks, labelling
from pacbound._system.threads import spans

MANY_COLUMNS = 24  # from here on, the columns fill the lanes of a vector
METRICS = {"disagreement": _core.UNEQUAL, "absolute": _core.ABSOLUTE, "squared": _core.SQUARED}
SMALL_SIDE = 32  # rows and columns that one compiled call pads on its stack
COUNTED_SIDE, VARIANCE_SIDE = 4096, 1024  # of the blocks of Hamming counts held at once


def _packed(operands: list[Any], workers: int | None) -> list[BitMatrix] | None:
    """The operands packed, if all of them are binary."""
    if any(not isinstance(x, BitMatrix) and x.dtype.kind not in "biuf" for x in operands):
        return None
    try:
        for x in operands:  # most real losses show in the first row
            as_bits(x if isinstance(x, BitMatrix) else x[:1], "a", workers)
        return [as_bits(x, "a", workers) for x in operands]
    except NotBinaryError:
        return None


def _require_finite(operands: list[Any]) -> None:
    for name, x in zip("ab", operands, strict=False):
        checks.require(np.isfinite(np.asarray(x)), x, name, "be finite")


def _finite_columns(operands: list[Any]) -> list[np.ndarray]:
    _require_finite(operands)
    return [padded_columns(np.asarray(x)) for x in operands]


def _is_small(x: Any) -> bool:
    if type(x) is not np.ndarray or x.dtype is not checks.FLOAT64 or x.ndim != 2:
        return False
    rows, columns = x.shape
    return 0 < rows <= SMALL_SIDE and 0 < columns <= SMALL_SIDE and x.flags.aligned


def small_distances(a: Any, b: Any, metric: str) -> np.ndarray | None:
    """The whole answer in one compiled call, if these are small, finite float64 matrices."""
    if metric == "disagreement" or not (_is_small(a) and _is_small(b)) or len(a) != len(b):
        return None
    out = np.empty((a.shape[1], b.shape[1]))
    is_finite = _core.small_distances(METRICS[metric], a, b, out)
    return out if is_finite else None


def _between_bits(bits: list[BitMatrix], divisor: int, workers: int | None) -> Fill:
    def fill(down: slice, across: slice, out: np.ndarray) -> None:
        a = bits[0][:, down]
        b = a if len(bits) == 1 and down == across else bits[-1][:, across]
        for rows, columns, counts in difference_blocks(a, b, COUNTED_SIDE, False, workers):
            np.divide(counts, divisor, out=out[rows, columns])

    return fill


def _between_many(term: int, operands: list[Any], workers: int | None) -> Fill:
    values = [np.require(np.asarray(x), np.float64, "A") for x in operands]

    def fill(down: slice, across: slice, out: np.ndarray) -> None:
        a = values[0][:, down]
        b = a if len(values) == 1 and down == across else values[-1][:, across]
        mean_distances(term, a, b, out, workers)
        if not out.max() < np.inf:  # which is cheaper to ask than of every input
            _require_finite(operands)

    return fill


def _between_few(term: int, operands: list[Any], workers: int | None) -> Fill:
    columns = _finite_columns(operands)

    def fill(down: slice, across: slice, out: np.ndarray) -> None:
        a = columns[0][down]
        b = a if len(columns) == 1 and down == across else columns[-1][across]
        np.divide(pair_sums(term, 0, a, b, out, workers), operands[0].shape[0], out=out)

    return fill


def distance_filler(operands: list[Any], metric: str, workers: int | None) -> Fill:
    n = operands[0].shape[0]
    if bits := _packed(operands, workers):
        return _between_bits(bits, n, workers)
    if metric == "disagreement":
        operands, labels = labelling.label_codes(*map(np.asarray, operands))
        if labels <= labelling.FEW_LABELS:
            return _between_bits([one_hot(x, labels, workers) for x in operands], 2 * n, workers)
    elif min(x.shape[1] for x in operands) >= MANY_COLUMNS:
        return _between_many(METRICS[metric], operands, workers)
    return _between_few(METRICS[metric], operands, workers)


def _binary_variance(
    bits: list[BitMatrix], scale: float, out: np.ndarray, workers: int | None
) -> None:
    a, b = bits[0], bits[-1]
    a_ones, b_ones = a.column_counts(workers=workers), b.column_counts(workers=workers)
    for rows, columns, counts in difference_blocks(a, b, VARIANCE_SIDE, False, workers):
        gap = a_ones[rows, None] - b_ones[columns]
        out[rows, columns] = two_point_variance(scale, counts, gap) / a.shape[0]


def _real_variance(operands: list[Any], scale: float, out: np.ndarray, workers: int | None) -> None:
    n, padded = operands[0].shape[0], _finite_columns(operands)
    left, right = padded[0], padded[-1]
    width = max((left.max(0) - right.min(0)).max(), (right.max(0) - left.min(0)).max())
    if scale * width >= 1:
        raise ValueError(f"scale * |a - b| must be below 1, but reaches {scale * width:g}")
    center = right[0]  # taken out of the means, so that a common offset costs no precision
    a_means, b_means = ((x - center).sum(axis=1) / n for x in (left, right))
    for rows in spans(len(left), (1 << 22) // len(right)):
        gaps = a_means[rows, None] - b_means
        out[rows] = real_pair_variance(left[rows], right, gaps, n, scale, width, workers)


def fill_pair_variance(
    operands: list[Any], scale: float, out: np.ndarray, workers: int | None
) -> None:
    if scale < 1 and (bits := _packed(operands, workers)):
        _binary_variance(bits, scale, out, workers)
    else:
        _real_variance(operands, scale, out, workers)
