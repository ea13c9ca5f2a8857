"""Columns that are near one another in Hamming distance, without the matrix of all pairs."""

from __future__ import annotations

import threading

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _core, _engine
from pacbound._engine import BitMatrix, as_bits
from pacbound._input import checks
from pacbound._system.memory import allocate
from pacbound._system.threads import check_workers, map_tiles, spans
from pacbound.kernels._hamming import hamming_counts, packed_operands

SIDE = 512
TILE_WORK = 1 << 27  # in pairs of words
COVER_BLOCK = 1024
LIMIT = (1 << 31) - 1  # a count and a position share one sorting key


def _check_size(bits: BitMatrix) -> None:
    if max(bits.shape) >= LIMIT:
        raise ValueError(f"at most {LIMIT - 1:,} rows and columns are searched, not {bits.shape}")


def nearest(
    a: BitMatrix | ArrayLike,
    b: BitMatrix | ArrayLike | None = None,
    k: int = 1,
    *,
    workers: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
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
    (rows, queries), choices = left.shape, right.shape[1] - (b is None)
    if queries and k > choices:
        raise ValueError(f"k is {k}, but each column has only {choices} to choose from")
    keys = allocate((queries, k), np.int64, "ask for fewer neighbours")
    keys.fill(np.iinfo(np.int64).max)
    height, words = min(max(queries, 1), SIDE), rows // 64 + 1
    # A block of counts stays in cache, and is narrower still where the columns are long.
    width = SIDE * min(max(TILE_WORK // (SIDE * words * (height + 32)), 1), SIDE // height)
    downs, acrosses = spans(queries, height), spans(right.shape[1], width)
    locks = [threading.Lock() for _ in downs]

    def search(tile: int) -> None:
        across, strip = acrosses[tile // len(downs)], tile % len(downs)
        down = downs[strip]
        counts = hamming_counts(left[:, down], right[:, across], workers=workers)
        with locks[strip]:  # keys are distinct, so the order of the tiles does not matter
            _core.keep_nearest(counts, across.start, down.start if b is None else -SIDE, keys[down])

    map_tiles(search, range(len(downs) * len(acrosses)), workers)
    keys.sort(axis=1)
    counts = (keys >> 32).astype(np.int32)
    keys &= 0xFFFFFFFF
    return keys, counts


def distinct_columns(a: BitMatrix | ArrayLike, *, workers: int | None = None) -> np.ndarray:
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


def greedy_cover(
    a: BitMatrix | ArrayLike, radius: int, *, workers: int | None = None
) -> np.ndarray:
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
    words = allocate(bits.words.shape, np.uint64)  # only the centres' pages are ever touched
    found, count = [np.empty(0, np.intp)], 0
    for span in spans(len(words), COVER_BLOCK):
        columns = np.arange(span.start, span.stop)
        if count:
            centres = BitMatrix._wrap(words[:count], bits.shape[0])
            columns = columns[nearest(bits[:, span], centres, workers=workers)[1][:, 0] > radius]
        if len(columns):
            kept = np.ones(len(columns), np.uint8)
            _core.thin(hamming_counts(bits[:, columns], workers=workers), min(radius, LIMIT), kept)
            found.append(new := columns[kept == 1])
            words[count : count + len(new)] = bits.words[new]
            count += len(new)
    return np.concatenate(found)
