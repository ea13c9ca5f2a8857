"""Columns that are near one another in Hamming distance, without the matrix of all pairs."""

from __future__ import annotations

import threading

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _core, _engine
from pacbound._engine import BitMatrix, as_bits
from pacbound._memory import allocate
from pacbound._threads import check_workers, map_tiles, spans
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
    """The k columns of `b` nearest to each of `a`'s: their positions and Hamming counts.

    Both are (Ma, k), nearest first, and ties go to the lower position. Without `b` the neighbours
    are a's other columns.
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
    """The position of the first of each set of equal columns, in rising order."""
    return _engine.distinct_columns(as_bits(a, "a", workers))


def greedy_cover(
    a: BitMatrix | ArrayLike, radius: int, *, workers: int | None = None
) -> np.ndarray:
    """The positions of centres that leave no column more than `radius` examples away.

    In order, a column becomes a centre unless an earlier centre covers it. So the centres are also
    more than `radius` apart, and their number lies between the covering numbers at `radius` and at
    half of it. `nearest(a, a[:, centres])` gives each column's centre.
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
