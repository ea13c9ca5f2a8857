"""Reduces a Dask array block by block, on the current scheduler. Only the results travel."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pacbound._base.memory import reserve
from pacbound._base.sparse import checked_sparse, is_sparse


def _dense(block: Any, name: str) -> Any:
    if not is_sparse(block):
        return block
    size = math.prod(block.shape) * block.dtype.itemsize
    reserve(size, f"a block of {name} made dense", f"{name}.rechunk makes smaller blocks")
    return checked_sparse(block, name).toarray().reshape(block.shape)


def dense_blocks(x: Any, name: str) -> Any:
    """The same array, whose sparse blocks become dense one at a time, as they are computed."""
    meta = np.empty((0,) * x.ndim, x.dtype)
    return x.map_blocks(functools.partial(_dense, name=name), meta=meta)


def checked_blocks(x: Any, name: str) -> Any:
    """The same, for an array of known chunks. Dask takes their sizes on trust, and this does not.

    It must come before any slicing or rechunking, which go by the declared sizes.
    """
    chunks = x.chunks

    def check(block: Any, block_id: tuple[int, ...]) -> Any:
        declared = tuple(sizes[i] for sizes, i in zip(chunks, block_id, strict=True))
        if (shape := np.shape(block)) != declared:
            raise ValueError(
                f"block {block_id} of {name} has the shape {shape}, but its chunks declare "
                f"{declared}; give map_blocks the true chunks=, or pass {name}.compute()"
            )
        return _dense(block, name)

    return x.map_blocks(check, meta=np.empty((0,) * x.ndim, x.dtype))


def chunk_spans(sizes: tuple[int, ...]) -> Iterator[slice]:
    stops = np.cumsum(sizes).tolist()
    return (slice(stop - size, stop) for size, stop in zip(sizes, stops, strict=True))


def delayed(function: Callable[..., Any]) -> Any:
    import dask

    return dask.delayed(function)


def block_tasks(task: Callable[..., Any], x: Any) -> list[list[Any]]:
    """Delayed task(block, rows, columns), for each column of blocks a list from top to bottom."""
    blocks = x.to_delayed()
    return [
        [
            delayed(task)(blocks[i, j], rows, columns)
            for i, rows in enumerate(chunk_spans(x.chunks[0]))
        ]
        for j, columns in enumerate(chunk_spans(x.chunks[1]))
    ]


def merged(merge: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    """A delayed tree of pairwise merges, so that few parts wait in memory at once."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return delayed(merge)(merged(merge, parts[:half]), merged(merge, parts[half:]))


def compute(tasks: Any) -> Any:
    import dask

    return dask.compute(tasks)[0]
