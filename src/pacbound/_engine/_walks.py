"""Sums of a function of each column's errors, on a subsample that changes by one row a step."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pacbound import _core
from pacbound._engine._bitmatrix import BitMatrix
from pacbound._engine._products import take_rows
from pacbound._system.threads import map_tiles, spans

NO_ROW = -1  # stands for a row of zeros
TILE_ENTRIES = 1 << 25
TILES_AT_ONCE = 64  # each holds a sum for every step


def _whole_words(rows: np.ndarray, steps: int) -> np.ndarray:
    length = -(-steps // 64) * 64
    return np.pad(rows[:length], (0, max(length - len(rows), 0)), constant_values=NO_ROW)


class Walk:
    """The subsample starts as the rows `first`, of n. Step i adds gained[i] and drops lost[i].

    A segment is a range of steps that starts on a whole word, with the function's table for them.
    """

    def __init__(
        self,
        first: np.ndarray,
        gained: np.ndarray,
        lost: np.ndarray,
        n: int,
        segments: list[tuple[slice, np.ndarray]],
    ) -> None:
        self._segments = segments
        self._steps = segments[-1][0].stop
        self._rows = np.concatenate([_whole_words(x, self._steps) for x in (gained, lost)])
        self._is_first = np.zeros(n, bool)
        self._is_first[first] = True

    def _sums(self, bits: BitMatrix) -> np.ndarray:
        errors = (bits & self._is_first).column_counts(workers=1)
        rises, falls = np.split(take_rows(bits.words, self._rows, 1), 2, axis=1)
        sums = np.zeros(self._steps)
        for span, table in self._segments:
            word = span.start // 64
            _core.walk_sums(rises[:, word:], falls[:, word:], table, errors, sums[span])
        return sums

    def rival_sums(
        self, block: Callable[[slice], BitMatrix], columns: int, chosen: int, workers: int | None
    ) -> np.ndarray:
        """At each step, over all columns but the chosen one. `block` gives a span of them."""
        width = max(TILE_ENTRIES // len(self._is_first) // 64, 1) * 64
        after = range(chosen + 1, columns, width)
        tiles = spans(chosen, width) + [slice(at, min(at + width, columns)) for at in after]
        total = np.zeros(self._steps)
        for batch in spans(len(tiles), TILES_AT_ONCE):
            parts = map_tiles(lambda span: self._sums(block(span)), tiles[batch], workers)
            total += np.sum(parts, axis=0)
        return total
