"""Shortest paths in a dense graph.

Which rows of a matrix are their own shortest distances. csrc/chaining/triangles.h has the method.

Catoni's bounds between candidates usually are, with room to spare in nearly every triangle.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from pacbound import _core
from pacbound._base import checks
from pacbound._base.memory import allocate
from pacbound._base.threads import map_tiles, spans

BLOCK = _core.PIVOT_BLOCK
SERIAL_NODES = 2 * BLOCK - 1
SERIAL_PRODUCT = 1 << 24
STRIP_ROWS = 96
SAMPLED_NODES, PROBED_DETOURS = 4, 128
LARGEST_BYTE = 253
TRIANGLES_PER_TIGHT = 8000  # with more tight ones than that, Floyd-Warshall is nearly as fast
TILE_ENTRIES = 1 << 18
CACHE_LINE = 64


def refuse_non_edges(edges: np.ndarray, name: str) -> None:
    if not _core.are_edges(edges):
        checks.require(edges > -np.inf, edges, name, "not hold NaN or -inf (+inf means no edge)")


def _strips(n: int) -> list[slice]:
    """Rows in strips that narrow towards the end, so that the threads finish together."""
    tail = max(n - 2 * STRIP_ROWS, 0) // STRIP_ROWS * STRIP_ROWS
    narrow = [slice(tail + s.start, tail + s.stop) for s in spans(n - tail, STRIP_ROWS // 4)]
    return spans(tail, STRIP_ROWS) + narrow


def close_paths(edges: np.ndarray, d: np.ndarray, workers: int | None) -> int:
    """Fills d with the distances. Returns the first node where a negative cycle closes, or -1."""
    n = len(d)
    if n <= SERIAL_NODES:
        if not _core.copy_edges(edges, d, 0):
            refuse_non_edges(edges, "b")
        return _core.close(d)
    copies = spans(n, (1 << 19) // n)
    if not all(map_tiles(lambda s: _core.copy_edges(edges[s], d[s], s.start), copies, workers)):
        refuse_non_edges(edges, "b")
    strips = open_strips(d, _strips(n), workers)
    if not strips:
        return -1
    panel = np.empty(BLOCK * (n + _core.PANEL_PADDING) + 8)
    panel = panel[-panel.ctypes.data % 64 // 8 :]  # on a cache line

    def relax(pivots: slice, rows: slice) -> None:
        _core.relax_rows(d[rows], pivots.start, pivots.stop - pivots.start, panel)

    for pivots in spans(n, BLOCK):
        if (node := _core.close(d[pivots, pivots])) >= 0:
            return pivots.start + node
        _core.pack_panel(d[pivots], panel)
        map_tiles(functools.partial(relax, pivots), strips, workers)
    np.fill_diagonal(d, 0)
    return -1


def trace_path(edges: np.ndarray, reach: np.ndarray, start: int, end: int) -> list[int]:
    """Dijkstra on the edges minus the distances from `start`, which are never negative.

    Unlike following tight edges backwards, this cannot circle on a cycle of length zero.
    """
    waiting = np.isfinite(reach)
    level = np.where(waiting, reach, 0)
    slack = np.full(len(reach), np.inf)
    previous = np.full(len(reach), start)
    node, spent = start, 0.0
    while node != end:
        waiting[node] = False
        offered = spent + np.maximum(level[node] + edges[node] - level, 0)
        better = waiting & (offered < slack)
        slack[better], previous[better] = offered[better], node
        node = int(np.argmin(np.where(waiting, slack, np.inf)))
        node = end if slack[end] <= slack[node] else node
        spent = slack[node]
    path = [end]
    while path[-1] != start:
        path.append(int(previous[path[-1]]))
    return path[::-1]


def cycle_through(edges: np.ndarray, node: int, workers: int | None) -> list[int]:
    """A negative cycle made of `node` and lower nodes, which have none among themselves."""
    if edges[node, node] < 0:
        return [node, node]
    lower = np.ascontiguousarray(edges[:node, :node])
    d = np.empty_like(lower)
    earlier = close_paths(lower, d, workers)
    if earlier >= 0:
        return cycle_through(edges, earlier, workers)
    around = edges[node, :node, None] + d + edges[:node, node]
    first, last = divmod(int(np.argmin(around)), node)
    return [node, *trace_path(lower, d[first], first, last), node]


def min_plus_product(a: np.ndarray, b: np.ndarray, out: np.ndarray, workers: int | None) -> None:
    out.fill(np.inf)
    if 0 < len(a) * b.size <= SERIAL_PRODUCT:
        _core.min_plus(a, b, out)
    elif out.size and b.size:
        strips = spans(len(a), min(max((1 << 29) // b.size, 6), 2 * STRIP_ROWS))
        map_tiles(lambda rows: _core.min_plus(a[rows], b, out[rows]), strips, workers)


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
    triangles, row = _core.Triangles(d, potential), int(nodes[1])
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
    space = allocate((2 * stride * stride + CACHE_LINE,), np.uint8)
    aligned = space[-space.ctypes.data % CACHE_LINE :][: 2 * stride * stride]
    triangles.use_bytes(aligned.reshape(2, stride, stride), 1 / step)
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
        verdicts.append(verdict := triangles.are_closed(rows))
        return verdict

    closed = map_tiles(is_closed, strips, workers)
    return [rows for rows, is_done in zip(strips, closed, strict=True) if not is_done]
