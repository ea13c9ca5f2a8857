"""Columns that are near one another in Hamming distance, without the matrix of all pairs."""

from __future__ import annotations

from pacbound import _engine
from pacbound._engine import MOST_SEARCHED, BitMatrix, as_bits, cover_columns, nearest_columns
from pacbound._input import checks
from pacbound._numerics.arrays import IntArray, MatrixLike
from pacbound._system.threads import check_workers
from pacbound.kernels._hamming import packed_operands


def _check_size(bits: BitMatrix) -> None:
    if max(bits.shape) > MOST_SEARCHED:
        raise ValueError(
            f"at most {MOST_SEARCHED:,} rows and columns are searched, not {bits.shape}"
        )


def nearest(
    a: BitMatrix | MatrixLike,
    b: BitMatrix | MatrixLike | None = None,
    k: int = 1,
    *,
    workers: int | None = None,
) -> tuple[IntArray, IntArray]:
    """Find each 0/1 column's nearest neighbours, without the matrix of all pairs.

    The distance between two columns is the number of examples on which they differ. The search is
    exact.

    Parameters
    ----------
    a : BitMatrix or array_like of shape (n_examples, n_a)
        The columns whose neighbours are wanted. A vector is one column.
    b : BitMatrix or array_like of shape (n_examples, n_b), optional
        The columns to search. By default, they are the other columns of `a`, so that none is its
        own neighbour.
    k : int, default 1
        The number of neighbours for each column.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    positions : ndarray of int64, shape (n_a, k)
        The neighbours' positions, nearest first. Ties go to the lower position.
    counts : ndarray of int32, shape (n_a, k)
        Their distances.

    Examples
    --------
    >>> from pacbound import kernels
    >>> losses = [[0, 0, 1], [0, 0, 1], [1, 0, 0], [1, 1, 0]]
    >>> positions, counts = kernels.nearest(losses)
    >>> print(positions[:, 0], counts[:, 0])
    [1 0 1] [1 1 3]
    """
    workers, k = check_workers(workers), checks.check_count(k, "k")
    left, right = packed_operands(a, b, workers)
    _check_size(right)
    queries, choices = left.shape[1], right.shape[1] - (b is None)
    if queries and k > choices:
        raise ValueError(f"k is {k}, but each column has only {choices} to choose from")
    return nearest_columns(left, right, k, b is None, workers)


def distinct_columns(a: BitMatrix | MatrixLike, *, workers: int | None = None) -> IntArray:
    """Find the first of each set of equal 0/1 columns.

    Parameters
    ----------
    a : BitMatrix or array_like of shape (n_examples, n_columns)
        Zeros and ones.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    ndarray of int, shape (n_distinct,)
        The positions of the columns that equal no earlier one, in rising order.

    See Also
    --------
    greedy_cover : Also drops the columns that are nearly equal.

    Examples
    --------
    >>> from pacbound import kernels
    >>> print(kernels.distinct_columns([[0, 0, 1, 0, 1], [1, 1, 0, 0, 0]]))
    [0 2 3]
    """
    return _engine.distinct_columns(as_bits(a, "a", workers))


def greedy_cover(a: BitMatrix | MatrixLike, radius: int, *, workers: int | None = None) -> IntArray:
    """Choose some 0/1 columns as centres, so that every column lies within a radius of one.

    The columns are taken in order, and each becomes a centre unless an earlier centre is within
    `radius` of it. The cover therefore depends on the columns' order, and need not be the smallest.

    Parameters
    ----------
    a : BitMatrix or array_like of shape (n_examples, n_columns)
        Zeros and ones.
    radius : int
        The most examples on which a column may differ from its centre; at least 0.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    ndarray of int, shape (n_centres,)
        The centres' positions, in rising order. ``nearest(a, a[:, centres])`` then finds each
        column's centre.

    Notes
    -----
    The centres are more than `radius` apart. So their number lies between the empirical covering
    numbers at `radius` and at half of it, where a covering number is the size of the smallest
    cover of these columns.

    Examples
    --------
    Of ten thresholds on ten points, columns j and k differ on ``abs(j - k)`` points.

    >>> import numpy as np
    >>> from pacbound import kernels
    >>> bits = kernels.pack(np.tri(10))
    >>> print(kernels.greedy_cover(bits, 2))
    [0 3 6 9]
    >>> [len(kernels.greedy_cover(bits, radius)) for radius in (0, 1, 4, 9)]
    [10, 5, 2, 1]
    """
    bits, radius = as_bits(a, "a", workers), checks.check_count(radius, "radius", 0)
    _check_size(bits)
    if radius == 0:
        return distinct_columns(bits)
    return cover_columns(bits, radius, workers)
