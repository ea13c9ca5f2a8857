"""Sums over the rectangles of a table of cells, a few first rows to a tile.

A rectangle counts only if each of its four sides has a cell that is `occupied`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pacbound import _core
from pacbound._system.threads import map_tiles, spans

LANES = 8  # first rows that the widest back end takes together
TILE_STEPS = 1 << 20  # of one band along one column


class CellList(NamedTuple):
    """As pb_cell_list in pacbound.h, and each point's place in that list."""

    starts: np.ndarray
    columns: np.ndarray
    width: int
    places: np.ndarray

    @classmethod
    def of(cls, occupied: np.ndarray, cells: np.ndarray) -> CellList:
        """`cells` has each point's cell. Rows with none occupied are left out."""
        listed, width = np.flatnonzero(occupied), occupied.shape[1]
        in_each_row = np.count_nonzero(occupied, axis=1)
        starts = np.append(0, np.cumsum(in_each_row[in_each_row > 0]))
        return cls(starts, (listed % width).astype(np.int32), width, np.searchsorted(listed, cells))


def _by_first_row(
    cost: np.ndarray, occupied: np.ndarray, query: int, workers: int | None, log_total: float = 0
) -> np.ndarray:
    cost, flags = np.ascontiguousarray(cost), np.ascontiguousarray(occupied).view(np.uint8)
    out = np.empty(cost.shape if query == _core.CHANCES else len(cost))

    def fill(rows: slice) -> None:
        _core.rectangles(cost, flags, query, rows.start, log_total, out[rows])

    rows_in_tile = LANES * max(TILE_STEPS // (LANES * cost.size), 1)
    map_tiles(fill, spans(len(cost), rows_in_tile), workers)
    return out


def count_rectangles(occupied: np.ndarray, workers: int | None) -> int:
    counts = _by_first_row(np.zeros(occupied.shape), occupied, _core.COUNT, workers)
    return sum(counts.view(np.uint64).tolist())


def rectangle_gains(
    cost: np.ndarray, occupied: np.ndarray, soft: bool, workers: int | None
) -> np.ndarray:
    """For each first row, minus the least cost; or if `soft`, the log of the sum of exp(-cost)."""
    return _by_first_row(cost, occupied, _core.LOG_SUM if soft else _core.BEST, workers)


def rectangle_cover(
    cost: np.ndarray, occupied: np.ndarray, log_total: float, workers: int | None
) -> np.ndarray:
    """For each cell, the sum of exp(-cost - log_total) over the rectangles that hold it.

    The kernel gives the weight that has its upper right corner at each cell. Mirrored tables give
    the other three corners, and a running sum along each axis fills the rectangles in.
    """

    def corners(down: int, across: int) -> np.ndarray:
        mirror = np.s_[::down, ::across]
        found = _by_first_row(cost[mirror], occupied[mirror], _core.CHANCES, workers, log_total)
        return found[mirror]

    def between(opening: np.ndarray, closing: np.ndarray, axis: int) -> np.ndarray:
        return np.cumsum(opening - closing, axis) + closing

    top, bottom = (between(corners(down, -1), corners(down, 1), 1) for down in (1, -1))
    return between(top, bottom, 0)
