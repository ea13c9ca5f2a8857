"""Columns that are near one another in Hamming distance, without the matrix of all pairs."""

from __future__ import annotations

import threading

import numpy as np

from pacbound import _core
from pacbound._engine._bitmatrix import BitMatrix
from pacbound._engine._hamming import count_differences
from pacbound._system.memory import allocate
from pacbound._system.threads import map_tiles, spans

SIDE = 512
TILE_WORK = 1 << 27  # in pairs of words
COVER_BLOCK = 1024
POSITION_BITS = 32  # a sorting key holds a count above a position
MOST_SEARCHED = (1 << 31) - 2  # rows or columns, so that both fit in the key
NO_POSITION = -SIDE  # still negative after the row of a tile is added


def nearest_columns(
    left: BitMatrix, right: BitMatrix, k: int, skips_own: bool, workers: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each column of `left`, the positions and counts of the k nearest in `right`."""
    rows, queries = left.shape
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
        counts = count_differences(left[:, down], right[:, across], workers)
        own = down.start if skips_own else NO_POSITION
        with locks[strip]:  # keys are distinct, so the order of the tiles does not matter
            _core.keep_nearest(counts, across.start, own, keys[down])

    map_tiles(search, range(len(downs) * len(acrosses)), workers)
    keys.sort(axis=1)
    counts = (keys >> POSITION_BITS).astype(np.int32)
    keys &= (1 << POSITION_BITS) - 1
    return keys, counts


def _spread_out(bits: BitMatrix, radius: int, workers: int | None) -> np.ndarray:
    """Marks each column that is beyond the radius of every earlier one that is marked."""
    kept = np.ones(bits.shape[1], np.uint8)
    _core.thin(count_differences(bits, bits, workers), min(radius, MOST_SEARCHED), kept)
    return kept == 1


def cover_columns(bits: BitMatrix, radius: int, workers: int | None) -> np.ndarray:
    """The centres of the greedy cover, found a block of columns at a time."""
    words = allocate(bits._words.shape, np.uint64)  # only the centres' pages are ever touched
    found, count = [np.empty(0, np.intp)], 0
    for span in spans(len(words), COVER_BLOCK):
        columns = np.arange(span.start, span.stop)
        if count:
            centres = BitMatrix._wrap(words[:count], bits._rows)
            _, distances = nearest_columns(bits[:, span], centres, 1, False, workers)
            columns = columns[distances[:, 0] > radius]
        if len(columns):
            new = columns[_spread_out(bits[:, columns], radius, workers)]
            found.append(new)
            words[count : count + len(new)] = bits._words[new]
            count += len(new)
    return np.concatenate(found)
