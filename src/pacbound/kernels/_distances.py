"""Means over the examples, for all pairs of columns of labels or real losses."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _core, _labels, _names
from pacbound._engine import (
    BitMatrix,
    NotBinaryError,
    as_bits,
    one_hot,
    padded_columns,
    pair_sums,
    real_pair_variance,
    two_point_variance,
)
from pacbound._memory import allocate
from pacbound._threads import spans
from pacbound.kernels._hamming import hamming_blocks

BLOCKED = "pass a slice of the columns as b, or use hamming_blocks for 0/1 data"
TERMS = {"disagreement": _core.UNEQUAL, "absolute": _core.ABSOLUTE, "squared": _core.SQUARED}


def _operands(a: Any, b: Any, read: Any) -> list[Any]:
    """[a] or [a, b], each a BitMatrix or a matrix."""
    named = {"a": a} if b is None else {"a": a, "b": b}
    operands = [
        x if isinstance(x, BitMatrix) else checks.as_columns(read(x, name), name)
        for name, x in named.items()
    ]
    _names.check_rows(a, "a", b, "b")
    checks.check_same_rows(operands[0].shape[0], operands[-1].shape[0])
    if not operands[0].shape[0]:
        raise ValueError("a has no rows, so there is nothing to average over")
    return operands


def _packed(operands: list[Any], workers: int | None) -> list[BitMatrix] | None:
    """The operands packed, if all of them are binary."""
    if any(not isinstance(x, BitMatrix) and x.dtype.kind not in "biuf" for x in operands):
        return None
    try:
        return [as_bits(x, "a", workers) for x in operands]
    except NotBinaryError:
        return None


def _finite_columns(operands: list[Any]) -> list[np.ndarray]:
    for name, x in zip("ab", operands, strict=False):
        checks.require(np.isfinite(np.asarray(x)), x, name, "be finite")
    return [padded_columns(np.asarray(x)) for x in operands]


def _are_small(a: Any, b: Any) -> bool:
    return (
        type(a) is type(b) is np.ndarray
        and a.dtype is b.dtype is checks.FLOAT64
        and a.ndim == b.ndim == 2
        and a.flags.aligned
        and b.flags.aligned
        and 0 < len(a) == len(b) <= 32
        and 0 < a.shape[1] <= 32 >= b.shape[1] > 0
    )


def column_distances(
    a: BitMatrix | ArrayLike,
    b: BitMatrix | ArrayLike | None = None,
    metric: str = "disagreement",
    *,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> np.ndarray:
    """Mean distances between the columns of `a` and those of `b` (or of `a`), as (Ma, Mb) float64.

    "disagreement" is the share of examples with different labels, which may be of any type;
    "absolute" and "squared" are the means of |x| and x**2, for x the difference of two numbers.
    """
    checks.check_choice(metric, "metric", TERMS)
    other: Any = a if b is None else b
    if metric != "disagreement" and out is None and workers is None and _are_small(a, other):
        small = np.empty((a.shape[1], other.shape[1]))  # type: ignore[union-attr]
        if _core.small_distances(TERMS[metric], a, other, small):  # type: ignore[arg-type]
            return small
    operands = _operands(a, b, _labels.as_labels if metric == "disagreement" else checks.as_numbers)
    divisor = operands[0].shape[0]
    out = allocate((operands[0].shape[1], operands[-1].shape[1]), np.float64, BLOCKED, out)
    if not out.size:
        return out
    bits = _packed(operands, workers)
    if bits is None and metric == "disagreement":
        operands, labels = _labels.label_codes(*map(np.asarray, operands))
        if labels <= _labels.FEW_LABELS:
            bits, divisor = [one_hot(codes, labels, workers) for codes in operands], 2 * divisor
    if bits is None:
        columns = _finite_columns(operands)
        pair_sums(TERMS[metric], 0, columns[0], columns[-1], out, workers)
        return np.divide(out, divisor, out=out)
    for down, across, counts in hamming_blocks(bits[0], bits[-1], workers=workers):
        np.divide(counts, divisor, out=out[down, across])
    return out


def pair_variance(
    a: BitMatrix | ArrayLike,
    b: BitMatrix | ArrayLike | None = None,
    *,
    scale: float,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> np.ndarray:
    """Catoni's variance term v[j, k] = mean(Phi(x) - x), with x = a[:, j] - b[:, k].

    Phi(x) = -log(1 - scale x) / scale, where `scale` is lambda / N; scale |x| must stay below 1.
    v is not symmetric.
    """
    scale = checks.check_positive(scale, "scale")
    operands = _operands(a, b, checks.as_numbers)
    n = operands[0].shape[0]
    out = allocate((operands[0].shape[1], operands[-1].shape[1]), np.float64, BLOCKED, out)
    if not out.size:
        return out
    if scale < 1 and (bits := _packed(operands, workers)):
        a_ones, b_ones = (x.column_counts(workers=workers) for x in (bits[0], bits[-1]))
        for rows, columns, counts in hamming_blocks(
            bits[0], bits[-1], block_size=1024, workers=workers
        ):
            gap = a_ones[rows, None] - b_ones[columns]
            out[rows, columns] = two_point_variance(scale, counts, gap) / n
        return out
    padded = _finite_columns(operands)
    left, right = padded[0], padded[-1]
    width = max((left.max(0) - right.min(0)).max(), (right.max(0) - left.min(0)).max())
    if scale * width >= 1:
        raise ValueError(f"scale * |a - b| must be below 1, but reaches {scale * width:g}")
    center = right[0]  # taken out of the means, so that a common offset costs no precision
    a_means, b_means = ((x - center).sum(axis=1) / n for x in (left, right))
    for rows in spans(len(left), (1 << 22) // len(right)):
        gaps = a_means[rows, None] - b_means
        out[rows] = real_pair_variance(left[rows], right, gaps, n, scale, width, workers)
    return out
