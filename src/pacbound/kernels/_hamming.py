"""Counts over all pairs of packed columns."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _core
from pacbound._engine import BitMatrix, as_bits, count_dtype
from pacbound._input import checks, naming
from pacbound._system.memory import allocate
from pacbound._system.threads import block_pairs, check_workers, map_tiles, spans
from pacbound.kernels import _dask
from pacbound.kernels._condensed import condensed_pairs, is_condensed

BLOCKED = "hamming_blocks yields the counts a block at a time"
SIDE = 512
TILE_WORK = 1 << 27  # in pairs of words: about 10 ms with AVX2 and 150 ms without
INLINE_WORK = 1 << 22
SETUP_WORK = 32  # reading a word of a column costs about as much as this many pairs
SHORT_WORDS = 8  # up to here, counting a pair twice is cheaper than mirroring it


def packed_operands(
    a: BitMatrix | ArrayLike, b: BitMatrix | ArrayLike | None, workers: int | None
) -> tuple[BitMatrix, BitMatrix]:
    left = as_bits(a, "a", workers)
    right = left if b is None or b is a else as_bits(b, "b", workers)
    naming.check_rows(a, "a", b, "b")
    checks.check_same_rows(left._rows, right._rows)
    return left, right


def _tile_shape(a_columns: int, b_columns: int, words: int) -> tuple[int, int]:
    if words <= SHORT_WORDS:  # bound by writing the output, which is fastest in long rows
        return (SIDE if a_columns > 16 * SIDE else SIDE // 4), SIDE * 64
    stretch = min(max(SIDE // min(a_columns, b_columns), 1), 8)
    return SIDE * stretch, SIDE * stretch


def _fill(a: np.ndarray, b: np.ndarray, out: np.ndarray, workers: int | None) -> None:
    words = a.shape[1]
    height, width = _tile_shape(len(a), len(b), words)
    symmetric = a is b and height == width
    pairs = block_pairs(spans(len(a), height), spans(len(b), width), symmetric)
    height, width = min(height, len(a)), min(width, len(b))
    work = height * width + SETUP_WORK * (height + width)
    longest = (TILE_WORK if len(pairs) > 3 else TILE_WORK // 8) // work
    runs = spans(words, max(longest // 56, 1) * 56)  # whole cache lines, and whole kernel blocks
    lock = threading.Lock()

    def write(tile: tuple[slice, slice]) -> None:
        down, across = tile
        _core.hamming(a[down], b[across], out[down, across], symmetric and down == across)
        if symmetric and down != across:
            _core.mirror(out[down, across], out[across, down])

    def add(tile: tuple[slice, slice, slice]) -> None:
        down, across, run = tile
        part = np.empty(out[down, across].shape, np.int32)
        _core.hamming(a[down, run], b[across, run], part, symmetric and down == across)
        with lock:
            out[down, across] += part
            if symmetric and down != across:
                out[across, down] += part.T

    if len(runs) == 1:
        map_tiles(write, pairs, workers)
    else:
        out.fill(0)
        map_tiles(add, [(*pair, run) for pair in pairs for run in runs], workers)


def _condensed_counts(a: Any, out: np.ndarray | None, workers: int | None) -> np.ndarray:
    x = checks.as_columns(a, "a") if checks.is_dask(a) else as_bits(a, "a", workers)

    def fill(down: slice, across: slice, strip: np.ndarray) -> None:
        hamming_counts(x[:, down], x[:, across], out=strip, workers=workers)

    return condensed_pairs(fill, x.shape[1], count_dtype(x.shape[0]), BLOCKED, out)


def hamming_counts(
    a: BitMatrix | ArrayLike,
    b: BitMatrix | ArrayLike | None = None,
    *,
    condensed: bool = False,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> np.ndarray:
    """Count, for every pair of 0/1 columns, the examples on which the two differ.

    Parameters
    ----------
    a : BitMatrix, array_like or Dask array of shape (n_examples, n_a)
        Zeros and ones. A vector is one column.
    b : BitMatrix, array_like or Dask array of shape (n_examples, n_b), optional
        Other columns on the same examples; by default, `a` itself.
    condensed : bool, default False
        Whether to return only the pairs above the diagonal, row by row, which is the vector that
        ``scipy.cluster.hierarchy.linkage`` takes. The square matrix is then never held, and `b`
        must be None.
    out : ndarray, optional
        Where to write the result: a C-contiguous array of its shape and dtype.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    ndarray of shape (n_a, n_b)
        The count for column j of `a` and column k of `b`, as int32, or int64 from ``2**31``
        examples on. With `condensed`, a vector of length ``n_a * (n_a - 1) // 2``.

    See Also
    --------
    hamming_blocks : The same counts a block at a time, where all would not fit in memory.
    column_distances : For labels and real numbers.

    Examples
    --------
    >>> from scipy.cluster.hierarchy import linkage
    >>> from pacbound import kernels
    >>> losses = [[0, 0, 1], [0, 0, 1], [1, 0, 0], [1, 1, 0]]
    >>> print(kernels.hamming_counts(losses))
    [[0 1 4]
     [1 0 3]
     [4 3 0]]
    >>> pairs = kernels.hamming_counts(losses, condensed=True)
    >>> print(pairs, linkage(pairs, "average")[:, 2])  # the heights at which clusters merge
    [1 4 3] [1.  3.5]
    """
    workers = check_workers(workers)
    if is_condensed(condensed, b):
        return _condensed_counts(a, out, workers)
    if checks.is_dask(a) or checks.is_dask(b):
        return _dask.pair_counts(hamming_counts, a, b, out)
    left, right = packed_operands(a, b, workers)
    (a_columns, words), b_columns = left._words.shape, len(right._words)
    out = allocate((a_columns, b_columns), count_dtype(left._rows), BLOCKED, out)
    if not words * out.size:
        out.fill(0)
    elif (words + SHORT_WORDS) * (out.size + SETUP_WORK) <= INLINE_WORK:
        _core.hamming(left._words, right._words, out, left is right)
    else:
        _fill(left._words, right._words, out, workers)
    return out


def joint_counts(
    a: BitMatrix | ArrayLike,
    b: BitMatrix | ArrayLike | None = None,
    *,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> np.ndarray:
    """Count, for every pair of 0/1 columns, the examples on which both are 1.

    For 0/1 losses, those are the examples that both models get wrong.

    Parameters
    ----------
    a : BitMatrix or array_like of shape (n_examples, n_a)
        Zeros and ones. A vector is one column.
    b : BitMatrix or array_like of shape (n_examples, n_b), optional
        Other columns on the same examples; by default, `a` itself.
    out : ndarray, optional
        Where to write the result: a C-contiguous array of its shape and dtype.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    ndarray of shape (n_a, n_b)
        The count for column j of `a` and column k of `b`, as int32, or int64 from ``2**31``
        examples on.

    Examples
    --------
    The diagonal holds each model's own errors.

    >>> from pacbound import kernels
    >>> losses = [[0, 0, 1], [0, 0, 1], [1, 0, 0], [1, 1, 0]]
    >>> print(kernels.joint_counts(losses))
    [[2 1 0]
     [1 1 0]
     [0 0 2]]
    """
    left, right = packed_operands(a, b, workers)
    out = hamming_counts(left, right, out=out, workers=workers)
    a_ones = left.column_counts(workers=workers)
    b_ones = a_ones if right is left else right.column_counts(workers=workers)

    def convert(rows: slice) -> None:
        out[rows] = (a_ones[rows, None] + b_ones - out[rows]) >> 1

    map_tiles(convert, spans(len(out), (1 << 18) // max(len(b_ones), 1)), workers)
    return out


def hamming_blocks(
    a: BitMatrix | ArrayLike,
    b: BitMatrix | ArrayLike | None = None,
    *,
    block_size: int = 4096,
    upper: bool = False,
    workers: int | None = None,
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Yield the matrix of `hamming_counts` a block at a time, without ever holding it whole.

    Parameters
    ----------
    a : BitMatrix or array_like of shape (n_examples, n_a)
        Zeros and ones. A vector is one column.
    b : BitMatrix or array_like of shape (n_examples, n_b), optional
        Other columns on the same examples; by default, `a` itself.
    block_size : int, default 4096
        The largest height and width of a block.
    upper : bool, default False
        Whether to leave out the blocks below the diagonal. Those on it still come whole.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Yields
    ------
    rows : slice
        The columns of `a` that the block covers.
    columns : slice
        The columns of `b` that the block covers.
    counts : ndarray
        The block, ``hamming_counts(a, b)[rows, columns]``.

    Examples
    --------
    The greatest distance between any two of 300 columns:

    >>> import numpy as np
    >>> from pacbound import kernels
    >>> bits = kernels.pack(np.tri(300))
    >>> blocks = kernels.hamming_blocks(bits, block_size=100, upper=True)
    >>> print(max(counts.max() for rows, columns, counts in blocks))
    299
    """
    left, right = packed_operands(a, b, workers)
    size = checks.check_count(block_size, "block_size")

    def block(down: slice, across: slice) -> np.ndarray:
        other = None if left is right and down == across else right[:, across]
        return hamming_counts(left[:, down], other, workers=workers)

    return (
        (down, across, block(down, across))
        for down in spans(left.shape[1], size)
        for across in spans(right.shape[1], size)
        if not upper or across.start >= down.start
    )
