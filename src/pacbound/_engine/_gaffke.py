"""Gaffke's tail G and its inverse, for many sets of points at once."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pacbound import _core
from pacbound._system.threads import map_tiles, spans

TILE_POINTS = 1 << 17
LEAST_POINTS = 512  # a set of a few tied values costs about as much as so many points
UNSEEN_WORST = 1.0  # the largest difference of two losses, which the test adds to the sample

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


def beats(
    columns: np.ndarray,
    n: int,
    pairs: tuple[np.ndarray, np.ndarray],
    sums: tuple[np.ndarray, np.ndarray],
    level: float,
) -> np.ndarray:
    """Whether G(winner - loser, 1) <= level, for pairs of padded columns with entries in [0, 1].

    `sums` are those of each loser - winner, and of its squares. Only the pairs that a limit on G
    leaves too close to call get its series.
    """
    verdicts = np.empty(len(pairs[0]), np.uint8)
    _core.screen_pairs(columns, *pairs, *sums, math.log(level), verdicts)
    close = np.flatnonzero(verdicts == _core.TOO_CLOSE)
    winners, losers = pairs[0][close], pairs[1][close]

    def differences(span: slice) -> tuple[np.ndarray, None]:
        values = np.empty((span.stop - span.start, n))
        for winner, loser, row in zip(winners[span], losers[span], values, strict=True):
            np.subtract(columns[winner, :n], columns[loser, :n], out=row)
        return values, None

    is_beaten = verdicts == _core.BELOW
    log_tails = gaffke_log_tails(differences, (len(close), n), UNSEEN_WORST, 1)
    is_beaten[close] = log_tails <= math.log(level)
    return is_beaten
