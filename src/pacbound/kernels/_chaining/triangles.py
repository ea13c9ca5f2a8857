"""A shortcut past Floyd-Warshall: the proof that some rows are their own shortest distances.

Catoni's bounds between candidates usually are, with room to spare in nearly every triangle. So the
entries are rounded to bytes, and only the *tight* triangles, which the bytes leave in doubt, are
checked in floats. csrc/chaining/triangles.h has the method.
"""

from __future__ import annotations

import math

import numpy as np

from pacbound import _core
from pacbound._base.threads import map_tiles, spans
from pacbound.kernels._layout import CACHE_LINE, aligned_bytes

SAMPLED_NODES = 4  # whose rows and columns give the potential
PROBED_DETOURS = 128  # for each entry of one row, to judge whether the proof will pay
LARGEST_BYTE = 253
TRIANGLES_PER_TIGHT = 8000  # with more tight ones than that, Floyd-Warshall is nearly as fast
TILE_ENTRIES = 1 << 18


def _potential(d: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """In a closed matrix, both d[s, t] and -d[t, s] make every entry at least 0, for any s."""
    return (d[nodes].sum(axis=0) - d[:, nodes].sum(axis=1)) / (2 * len(nodes))


def _prepare(d: np.ndarray, workers: int | None) -> _core.Triangles | None:
    """None, and as early as can be, if the proof cannot succeed or would not pay."""
    n = len(d)
    nodes = np.arange(1, 2 * SAMPLED_NODES, 2) * n // (2 * SAMPLED_NODES)
    with np.errstate(all="ignore"):
        potential = _potential(d, nodes)
        largest_potential = float(np.abs(potential).max())
    if not largest_potential < 1e300 or d.diagonal().min() < 0:
        return None
    triangles = _core.Triangles(d, potential)

    # One row shows how many triangles are tight, before the whole matrix is read.
    row = int(nodes[1])
    rough_step = triangles.reduced_range(slice(row, row + 1))[1] / LARGEST_BYTE
    every = max(n // PROBED_DETOURS, 1)
    most_tight = n * (n // every) // TRIANGLES_PER_TIGHT
    if triangles.count_tight(row, every, 2 * rough_step, most_tight) > most_tight:
        return None

    ranges = map_tiles(triangles.reduced_range, spans(n, TILE_ENTRIES // n), workers)
    lows, highs = zip(*ranges, strict=True)
    step = max(highs) / LARGEST_BYTE
    # The proof has one step to spare. Three entries, each off by an eighth twice, fit within it.
    rounding = 4 * math.ulp(2 * largest_potential + max(highs))
    if not (1e-300 < step < 1e300 and max(rounding, -min(lows)) <= step / 8):
        return None

    stride = -(-n // CACHE_LINE) * CACHE_LINE
    space = aligned_bytes(2 * stride * stride)
    triangles.use_bytes(space.reshape(2, stride, stride), 1 / step)
    tiles = spans(stride, max(TILE_ENTRIES // stride // CACHE_LINE, 1) * CACHE_LINE)
    map_tiles(triangles.to_bytes, tiles, workers)
    return triangles


def open_strips(d: np.ndarray, strips: list[slice], workers: int | None) -> list[slice]:
    """The strips of rows, without those that no path can shorten."""
    if (triangles := _prepare(d, workers)) is None:
        return strips
    verdicts: list[bool] = []

    def is_closed(rows: slice) -> bool:
        """A failure wastes a fraction of what a success saves, so stop once they outnumber it."""
        if verdicts.count(False) > verdicts.count(True):
            return False
        verdict = triangles.are_closed(rows)
        verdicts.append(verdict)
        return verdict

    closed = map_tiles(is_closed, strips, workers)
    return [rows for rows, is_done in zip(strips, closed, strict=True) if not is_done]
