"""Counts over all pairs of packed columns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pacbound._engine import (
    BitMatrix,
    as_bits,
    condensed_pairs,
    count_differences,
    count_dtype,
    dask_differences,
    difference_blocks,
    differences_to_joint,
)
from pacbound._input import checks, naming
from pacbound._numerics.arrays import IntArray, MatrixLike
from pacbound._system.dask_arrays import checked_blocks
from pacbound._system.memory import allocate
from pacbound._system.threads import check_workers

BLOCKED = "hamming_blocks yields the counts a block at a time"


def packed_operands(
    a: BitMatrix | MatrixLike, b: BitMatrix | MatrixLike | None, workers: int | None
) -> tuple[BitMatrix, BitMatrix]:
    left = as_bits(a, "a", workers)
    right = left if b is None or b is a else as_bits(b, "b", workers)
    naming.check_rows(a, "a", b, "b")
    checks.check_same_rows(left.shape[0], right.shape[0])
    return left, right


def is_condensed(condensed: bool, b: Any) -> bool:
    if checks.check_flag(condensed, "condensed") and b is not None:
        raise ValueError("condensed=True is for the pairs within one matrix, so b must be None")
    return bool(condensed)


def _counts(
    left: BitMatrix, right: BitMatrix, out: np.ndarray | None, workers: int | None
) -> np.ndarray:
    rows, columns = left.shape
    out = allocate((columns, right.shape[1]), count_dtype(rows), BLOCKED, out)
    return count_differences(left, right, workers, out)


def _condensed_counts(a: Any, out: np.ndarray | None, workers: int | None) -> np.ndarray:
    x: BitMatrix | np.ndarray
    if checks.is_dask(a):
        x = checks.as_columns(checked_blocks(checks.as_dask(a, "a"), "a"), "a")
    else:
        x = as_bits(a, "a", workers)

    def fill(down: slice, across: slice, strip: np.ndarray) -> None:
        hamming_counts(x[:, down], x[:, across], out=strip, workers=workers)

    return condensed_pairs(fill, x.shape[1], count_dtype(x.shape[0]), BLOCKED, out)


def hamming_counts(
    a: BitMatrix | MatrixLike,
    b: BitMatrix | MatrixLike | None = None,
    *,
    condensed: bool = False,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> IntArray:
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
        return dask_differences(a, b, out)
    left, right = packed_operands(a, b, workers)
    return _counts(left, right, out, workers)


def joint_counts(
    a: BitMatrix | MatrixLike,
    b: BitMatrix | MatrixLike | None = None,
    *,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> IntArray:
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
    out = _counts(left, right, out, check_workers(workers))
    differences_to_joint(left, right, out, workers)
    return out


def hamming_blocks(
    a: BitMatrix | MatrixLike,
    b: BitMatrix | MatrixLike | None = None,
    *,
    block_size: int = 4096,
    upper: bool = False,
    workers: int | None = None,
) -> Iterator[tuple[slice, slice, IntArray]]:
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
    return difference_blocks(left, right, size, upper, workers)
