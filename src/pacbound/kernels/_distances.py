"""Means over the examples, for all pairs of columns of labels or real losses."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _core
from pacbound._engine._bitmatrix import BitMatrix, as_bits, pack
from pacbound._engine._packing import NotBinaryError
from pacbound._memory import allocate
from pacbound._threads import map_tiles, spans
from pacbound.kernels._hamming import check_same_rows, hamming_blocks

BLOCKED = "pass a slice of the columns as b, or use hamming_blocks for 0/1 data"
TERMS = {"disagreement": _core.UNEQUAL, "absolute": _core.ABSOLUTE, "squared": _core.SQUARED}
MOST_ONE_HOT_LABELS = 48  # beyond this, comparing the labels beats a bit for each of them
SERIES_LIMIT = 2.0**-7
TILE_WORK = 1 << 24


def padded_columns(x: np.ndarray) -> np.ndarray:
    """One float64 row for each column of x, padded with zeros as the pair kernel needs."""
    rows, columns = x.shape
    padded = allocate((columns, rows + -rows % _core.PAIR_PADDING), np.float64)
    for block in spans(rows, max((1 << 20) // max(columns, 1), 64)):
        padded[:, block] = x[block].T
    padded[:, rows:] = 0
    return padded


def pair_sums(
    term: int, s: float, a: np.ndarray, b: np.ndarray, out: np.ndarray, workers: int | None
) -> np.ndarray:
    """Sums a kernel term over the examples, for padded columns."""
    symmetric = a is b and term in TERMS.values()
    side = min(max(math.isqrt(TILE_WORK // a.shape[1]) // 4 * 4, 4), 256)

    def fill(tile: tuple[slice, slice]) -> None:
        down, across = tile
        _core.pair_sums(term, s, a[down], b[across], out[down, across])
        if symmetric and down != across:
            out[across, down] = out[down, across].T

    tiles = [
        (down, across)
        for down in spans(len(a), side)
        for across in spans(len(b), side * max(side // len(a), 1))
        if not symmetric or across.start >= down.start
    ]
    map_tiles(fill, tiles, workers)
    return out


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


def variance_rates(scale: Any) -> tuple[Any, Any]:
    """Phi(x) - x at x = 1 and at x = -1, for Phi(x) = -log(1 - scale x) / scale."""

    s = np.array([scale, -scale])
    series = s * (
        1 / 2 + s * (1 / 3 + s * (1 / 4 + s * (1 / 5 + s * (1 / 6 + s * (1 / 7 + s / 8)))))
    )
    up, down = np.where(np.abs(s) <= SERIES_LIMIT, series, -np.log1p(-s) / s - 1)
    return up, -down


def label_codes(*arrays: np.ndarray) -> tuple[list[np.ndarray], int]:
    """Small integers that are equal exactly where the labels are, and how many there may be."""
    kinds = {array.dtype.kind for array in arrays}
    if kinds <= set("biu"):
        low = min(int(array.min()) for array in arrays)
        high = max(int(array.max()) for array in arrays)
        if low >= 0 and high < MOST_ONE_HOT_LABELS:
            return [array.astype(np.uint8, copy=False) for array in arrays], high + 1
    if kinds & set("US") and kinds & set("biuf"):
        raise TypeError("the labels mix text and numbers, which never compare equal")
    if "O" in kinds:  # objects need not be sortable
        seen: dict[object, int] = {}
        code = np.frompyfunc(lambda label: seen.setdefault(label, len(seen)), 1, 1)
        return [code(array).astype(np.int64) for array in arrays], len(seen)
    labels = np.unique(np.concatenate([np.unique(array) for array in arrays]))
    return [np.searchsorted(labels, array) for array in arrays], len(labels)


def one_hot(codes: np.ndarray, labels: int, workers: int | None) -> BitMatrix:
    """A block of rows for each label: columns then differ in two bits for each disagreement."""
    blocks = (pack(codes == label, workers=workers) for label in range(labels))
    return BitMatrix.from_chunks(blocks, shape=(labels * len(codes), codes.shape[1]))


def _operands(a: Any, b: Any, read: Any) -> list[Any]:
    """[a] or [a, b], each a BitMatrix or a matrix."""
    named = {"a": a} if b is None else {"a": a, "b": b}
    operands = [
        x if isinstance(x, BitMatrix) else checks.as_columns(read(x, name), name)
        for name, x in named.items()
    ]
    check_same_rows(operands[0].shape[0], operands[-1].shape[0])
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
    operands = _operands(a, b, checks.as_labels if metric == "disagreement" else checks.as_numbers)
    divisor = operands[0].shape[0]
    out = allocate((operands[0].shape[1], operands[-1].shape[1]), np.float64, BLOCKED, out)
    if not out.size:
        return out
    bits = _packed(operands, workers)
    if bits is None and metric == "disagreement":
        operands, labels = label_codes(*map(np.asarray, operands))
        if labels <= MOST_ONE_HOT_LABELS:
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
        up, down = variance_rates(scale)
        a_ones, b_ones = (x.column_counts(workers=workers) for x in (bits[0], bits[-1]))
        for rows, columns, counts in hamming_blocks(
            bits[0], bits[-1], block_size=1024, workers=workers
        ):
            gap = a_ones[rows, None] - b_ones[columns]
            out[rows, columns] = (up * (counts + gap) + down * (counts - gap)) / (2 * n)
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
