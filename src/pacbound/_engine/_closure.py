"""Shortest paths in a dense graph."""

from __future__ import annotations

import functools

import numpy as np

from pacbound import _core
from pacbound._engine._triangles import open_strips
from pacbound._input import checks
from pacbound._system.threads import map_tiles, spans

BLOCK = _core.PIVOT_BLOCK
SERIAL_NODES = 2 * BLOCK - 1
SERIAL_PRODUCT = 1 << 24
STRIP_ROWS = 96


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
