"""Gaffke's tail G and its inverse, for many sets of points at once."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pacbound import _core
from pacbound._system.threads import map_tiles, spans

TILE_POINTS = 1 << 17
LEAST_POINTS = 512  # a set of a few tied values costs about as much as so many points

# For a span of the sets: a row of values for each, and their counts if they are not all 1.
Points = Callable[[slice], tuple[np.ndarray, np.ndarray | None]]


def _each_set(
    points: Points,
    shape: tuple[int, int],
    sizes: np.ndarray | None,
    top: float,
    log_level: float | None,
    workers: int | None,
) -> np.ndarray:
    found = np.empty(shape[0])

    def solve(span: slice) -> None:
        values, counts = points(span)
        _core.gaffke(values, counts, sizes, top, log_level, found[span])

    step = TILE_POINTS // max(shape[1], LEAST_POINTS) // (1 if log_level is None else 4)
    map_tiles(solve, spans(shape[0], step), workers)
    return found


def gaffke_log_tails(
    points: Points, shape: tuple[int, int], top: float, workers: int | None
) -> np.ndarray:
    """log G(values, top) for each of the (sets, points), rounded up."""
    return _each_set(points, shape, None, top, None, workers)


def gaffke_limits(
    points: Points,
    shape: tuple[int, int],
    sizes: np.ndarray | None,
    level: float,
    workers: int | None,
) -> np.ndarray:
    """For each set, the m at which G(values - m sizes, 1 - m) is `level`, rounded up.

    The sizes are at most 1, and 1 by default; no value exceeds its size.
    """
    return _each_set(points, shape, sizes, 1.0, math.log(level), workers)


def gaffke_limit(values: np.ndarray, level: float, sizes: np.ndarray | None = None) -> float:
    """The same for one set."""
    row = np.ascontiguousarray(values, np.float64)[None]
    return float(gaffke_limits(lambda _: (row, None), row.shape, sizes, level, 1)[0])
