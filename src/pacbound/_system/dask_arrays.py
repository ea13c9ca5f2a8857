"""Reduces a Dask array block by block, on the current scheduler. Only the results travel."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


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
