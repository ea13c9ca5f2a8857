"""The kernels on Dask arrays. Counts merge over examples, and partition functions over hypotheses.

Each block is reduced where it lives, on the current scheduler; only the results travel.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._engine import _packing
from pacbound._memory import allocate
from pacbound.kernels import _hamming, _partition


def _spans(sizes: tuple[int, ...]) -> Iterator[slice]:
    stops = np.cumsum(sizes).tolist()
    return (slice(stop - size, stop) for size, stop in zip(sizes, stops, strict=True))


def with_known_chunks(x: Any) -> Any:
    return x.copy().compute_chunk_sizes() if np.isnan(x.shape).any() else x


def block_tasks(task: Callable[..., Any], x: Any) -> list[list[Any]]:
    """Delayed task(block, rows, columns), for each column of blocks a list from top to bottom."""
    blocks = x.to_delayed()
    return [
        [
            dask.delayed(task)(blocks[i, j], rows, columns)
            for i, rows in enumerate(_spans(x.chunks[0]))
        ]
        for j, columns in enumerate(_spans(x.chunks[1]))
    ]


def merged(merge: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    """A delayed tree of pairwise merges, so that few parts wait in memory at once."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return dask.delayed(merge)(merged(merge, parts[:half]), merged(merge, parts[half:]))


def compute(tasks: Any) -> Any:
    return dask.compute(tasks)[0]


def _packed_blocks(x: Any, name: str) -> list[list[Any]]:
    def pack(block: Any, rows: slice, columns: slice) -> kernels.BitMatrix:
        values = checks.as_numbers(block, name)
        words = _packing.pack_words(values, name, 1, origin=(rows.start, columns.start))
        return kernels.BitMatrix._wrap(words, len(values))

    return block_tasks(pack, x)


def _as_dask_matrix(x: Any, name: str) -> Any:
    matrix = x if checks.is_dask(x) else da.from_array(checks.as_numbers(x, name), name=False)
    return checks.as_columns(with_known_chunks(matrix), name)


def hamming_counts(a: Any, b: Any, out: np.ndarray | None) -> np.ndarray:
    left = _as_dask_matrix(a, "a")
    right = left if b is None else _as_dask_matrix(b, "b")
    _hamming.check_same_rows(left.shape[0], right.shape[0])
    dtype = _hamming.count_dtype(left.shape[0])
    out = allocate((left.shape[1], right.shape[1]), dtype, "pass a slice of the columns", out)
    if checks.is_dask(a):
        right = right.rechunk({0: left.chunks[0]})
    else:
        left = left.rechunk({0: right.chunks[0]})
    a_blocks = _packed_blocks(left, "a")
    b_blocks = a_blocks if b is None else _packed_blocks(right, "b")

    def count(one: kernels.BitMatrix, other: kernels.BitMatrix) -> np.ndarray:
        return kernels.hamming_counts(one, other, workers=1).astype(dtype, copy=False)

    places, tasks = [], []
    for down, ones in zip(_spans(left.chunks[1]), a_blocks, strict=True):
        for across, others in zip(_spans(right.chunks[1]), b_blocks, strict=True):
            if b is not None or across.start >= down.start:
                places.append((down, across))
                tasks.append(merged(np.add, list(map(dask.delayed(count), ones, others))))
    for (down, across), counts in zip(places, compute(tasks), strict=True):
        out[down, across] = counts
        if b is None:
            out[across, down] = counts.T
    return out


def log_partition(energy: Any, beta: ArrayLike, log_prior: Any) -> Any:
    grid = _partition.checked_beta(beta)
    energy = with_known_chunks(energy)
    checks.check_length(energy, "energy", None, "")
    priors = [None] * energy.numblocks[0]
    if log_prior is not None:
        log_prior = with_known_chunks(da.asarray(log_prior))
        checks.check_length(log_prior, "log_prior", len(energy), "energy")
        priors = list(log_prior.rechunk(energy.chunks).to_delayed())
    total = len(energy)

    def part(block: np.ndarray, prior: np.ndarray | None) -> np.ndarray:
        logs = kernels.log_partition(block, grid.ravel(), prior, workers=1)
        return logs + np.log(len(block) / total) if prior is None and len(block) else logs

    parts = compute(list(map(dask.delayed(part), energy.to_delayed(), priors)))
    return _partition.shaped(kernels.logsumexp(parts, axis=0), grid)
