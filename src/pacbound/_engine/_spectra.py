"""The number of members at each energy, from the least up, for whole costs. See csrc/spectra.c.

Each function returns the least energy, and `width` counts from there on.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pacbound import _core
from pacbound._engine._rectangles import CellList
from pacbound._system.memory import allocate, reserve
from pacbound._system.threads import map_tiles, spans

HELD_COUNTS = 1 << 22  # in the tiles' results that wait to be added up
FEWEST_HELD_TILES = 16


def summed_counts(
    count: Callable[[Any], np.ndarray], tiles: Sequence[Any], width: int, workers: int | None
) -> np.ndarray:
    """Each tile gives up to `width` counts. They are added in order, whatever the workers."""
    total = np.zeros(width)
    for batch in spans(len(tiles), max(HELD_COUNTS // width, FEWEST_HELD_TILES)):
        for counts in map_tiles(count, tiles[batch], workers):
            with np.errstate(over="ignore"):  # on a helper thread, the caller's setting is lost
                total[: len(counts)] += counts
    return total


def interval_spectrum(cell_costs: np.ndarray, states: int, width: int) -> tuple[int, np.ndarray]:
    costs = cell_costs.astype(np.int64)
    rests = allocate((len(costs) + 1, states), np.int64)
    _core.cheapest_rests(costs, rests)
    reserve(8 * states * width, "the counts of each state", "take a smaller within=")
    counts = np.zeros(width)
    _core.interval_spectrum(costs, rests, counts)
    return int(rests[0, 0]), counts


def rectangle_spectrum(
    cells: CellList, cost: np.ndarray, least: int, width: int, workers: int | None
) -> tuple[int, np.ndarray]:
    costs = np.bincount(cells.places, cost, len(cells.columns)).astype(np.int64)

    def from_top_row(top: int) -> np.ndarray:
        counts = np.zeros(width)
        _core.rectangle_spectrum(
            cells.starts, cells.columns, cells.width, costs, top, least, counts
        )
        return counts

    counts = summed_counts(from_top_row, range(len(cells.starts) - 1), width, workers)
    if -least < width:
        counts[-least] += 1  # the empty rule
    return least, counts
