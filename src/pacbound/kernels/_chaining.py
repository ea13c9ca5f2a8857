"""Chaining of pairwise bounds: all shortest paths in a dense graph."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _core, _names
from pacbound._memory import allocate
from pacbound._results import Result
from pacbound._rounding import CYCLE_ALLOWANCES
from pacbound._threads import check_workers, map_tiles, spans

BLOCK = _core.PIVOT_BLOCK
SERIAL_NODES = 2 * BLOCK - 1
SERIAL_PRODUCT = 1 << 24
STRIP_ROWS = 96


class NegativeCycleError(ValueError):
    """The edges contradict one another. `cycle` lists the nodes, the first again at the end."""

    def __init__(self, cycle: list[int], length: float) -> None:
        super().__init__(cycle, length)
        self.cycle, self.length = cycle, length

    def __str__(self) -> str:
        nodes = " -> ".join(map(str, self.cycle))
        return f"b has a negative cycle: {nodes} has length {self.length:.6g}"


def _columns_as_rows(table: Any, other: Any, name: str) -> Any:
    """Where one table's columns and another's rows name the same nodes, in the latter's order."""
    nodes = _names.row_labels(other)
    if nodes is None or set(nodes) != set(_names.column_names(table) or ()):
        return table
    return _names.aligned_columns(table, list(nodes), name)


def _refuse_non_edges(edges: np.ndarray, name: str) -> None:
    if not _core.are_edges(edges):
        checks.require(edges > -np.inf, edges, name, "not hold NaN or -inf (+inf means no edge)")


def _strips(n: int) -> list[slice]:
    """Rows in strips that narrow towards the end, so that the threads finish together."""
    tail = max(n - 2 * STRIP_ROWS, 0) // STRIP_ROWS * STRIP_ROWS
    narrow = [slice(tail + s.start, tail + s.stop) for s in spans(n - tail, STRIP_ROWS // 4)]
    return spans(tail, STRIP_ROWS) + narrow


def _close(edges: np.ndarray, d: np.ndarray, workers: int | None) -> int:
    """Fills d with the distances. Returns the first node where a negative cycle closes, or -1."""
    n = len(d)
    if n <= SERIAL_NODES:
        if not _core.copy_edges(edges, d, 0):
            _refuse_non_edges(edges, "b")
        return _core.close(d)
    copies = spans(n, (1 << 19) // n)
    if not all(map_tiles(lambda s: _core.copy_edges(edges[s], d[s], s.start), copies, workers)):
        _refuse_non_edges(edges, "b")
    panel = np.empty(BLOCK * (n + _core.PANEL_PADDING) + 8)
    panel = panel[-panel.ctypes.data % 64 // 8 :]  # on a cache line

    def relax(pivots: slice, rows: slice) -> None:
        _core.relax_rows(d[rows], pivots.start, pivots.stop - pivots.start, panel)

    for pivots in spans(n, BLOCK):
        if (node := _core.close(d[pivots, pivots])) >= 0:
            return pivots.start + node
        _core.pack_panel(d[pivots], panel)
        map_tiles(functools.partial(relax, pivots), _strips(n), workers)
    np.fill_diagonal(d, 0)
    return -1


def _path(edges: np.ndarray, reach: np.ndarray, start: int, end: int) -> list[int]:
    """Dijkstra on the edges less the distances from `start`, which are never negative.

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


def _cycle_through(edges: np.ndarray, node: int, workers: int | None) -> list[int]:
    """A negative cycle made of `node` and lower nodes, which have none among themselves."""
    if edges[node, node] < 0:
        return [node, node]
    lower = np.ascontiguousarray(edges[:node, :node])
    if (earlier := _close(lower, d := np.empty_like(lower), workers)) >= 0:
        return _cycle_through(edges, earlier, workers)
    around = edges[node, :node, None] + d + edges[:node, node]
    first, last = divmod(int(np.argmin(around)), node)
    return [node, *_path(lower, d[first], first, last), node]


def floyd_warshall(
    b: ArrayLike, *, out: np.ndarray | None = None, workers: int | None = None
) -> np.ndarray:
    """The length of the shortest path between every two nodes, with sums rounded up.

    b[i, j] is the edge from i to j: 0 is an edge, +inf is none, and it may be negative. The
    result's diagonal is 0. A negative cycle raises NegativeCycleError, unless it is negative only
    by rounding, that is by less than 6e-14 of the sum of its edges' magnitudes.
    """
    edges = checks.as_floats(_columns_as_rows(b, b, "b"), "b")
    if edges.ndim != 2 or edges.shape[0] != edges.shape[1]:
        raise ValueError(f"b must be a square matrix, but its shape is {edges.shape}")
    check_workers(workers)
    d = allocate(edges.shape, np.float64, "out= may be a memory map", out)
    if not d.size:
        return d
    if out is not None and np.may_share_memory(edges, d):
        edges = edges.copy()  # a second attempt needs the original
    for allowance in CYCLE_ALLOWANCES:
        lengthened = edges + allowance * np.abs(edges) if allowance else edges
        if (node := _close(lengthened, d, workers)) < 0:
            return d
    cycle = _cycle_through(lengthened, node, workers)
    raise NegativeCycleError(cycle, float(edges[cycle[:-1], cycle[1:]].sum()))


@dataclass(frozen=True, eq=False)
class ShortestPaths(Result):
    """The result of `floyd_warshall`, and the path behind each entry."""

    distances: np.ndarray
    _edges: np.ndarray = field(repr=False)

    def path(self, i: int, j: int) -> list[int]:
        """The nodes of a shortest path, from i to j inclusive; empty if there is none."""
        start, end = checks.as_indices([i, j], "(i, j)", len(self.distances)).tolist()
        if self.distances[start, end] == np.inf:
            return []
        return _path(self._edges, self.distances[start], start, end)


def shortest_paths(b: ArrayLike, *, workers: int | None = None) -> ShortestPaths:
    """As `floyd_warshall`, keeping the edges so that `.path(i, j)` can be asked."""
    edges = checks.as_floats(_columns_as_rows(b, b, "b"), "b")
    distances = floyd_warshall(edges, workers=workers)
    np.copyto(kept := allocate(edges.shape, np.float64, "floyd_warshall keeps no edges"), edges)
    return ShortestPaths(distances, kept)


def min_plus(
    a: ArrayLike, b: ArrayLike, *, out: np.ndarray | None = None, workers: int | None = None
) -> np.ndarray:
    """out[i, j] = min over k of a[i, k] + b[k, j], with sums rounded up."""
    left, right = checks.as_floats(_columns_as_rows(a, b, "a"), "a"), checks.as_floats(b, "b")
    if left.ndim != 2 or right.ndim != 2 or left.shape[1] != right.shape[0]:
        raise ValueError(f"a and b must be (m, k) and (k, n), not {left.shape} and {right.shape}")
    check_workers(workers)
    _refuse_non_edges(left, "a")
    _refuse_non_edges(right, "b")
    product = allocate((len(left), right.shape[1]), np.float64, "pass fewer rows of a", out)
    if out is not None and (np.may_share_memory(left, out) or np.may_share_memory(right, out)):
        left, right = left.copy(), right.copy()
    product.fill(np.inf)
    if 0 < len(left) * right.size <= SERIAL_PRODUCT:
        _core.min_plus(left, right, product)
    elif product.size and right.size:
        strips = spans(len(left), min(max((1 << 29) // right.size, 6), 2 * STRIP_ROWS))
        map_tiles(lambda rows: _core.min_plus(left[rows], right, product[rows]), strips, workers)
    return product
