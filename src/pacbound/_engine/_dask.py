"""The kernels on Dask arrays: counts merge over examples, partition functions over hypotheses."""

from __future__ import annotations

from typing import Any

import numpy as np

from pacbound._engine._bitmatrix import BitMatrix
from pacbound._engine._hamming import count_differences
from pacbound._engine._logsumexp import log_sum_exp
from pacbound._engine._packing import count_dtype, pack_words
from pacbound._engine._spectrum import Spectrum
from pacbound._input import checks
from pacbound._system.dask_arrays import (
    block_tasks,
    checked_blocks,
    chunk_spans,
    compute,
    delayed,
    merged,
)
from pacbound._system.memory import allocate


def _read(x: Any, name: str) -> Any:
    return checked_blocks(checks.as_dask(x, name), name)


def _packed_blocks(x: Any, name: str) -> list[list[Any]]:
    def pack(block: Any, rows: slice, columns: slice) -> BitMatrix:
        values = checks.as_numbers(block, name)
        words = pack_words(values, name, 1, origin=(rows.start, columns.start))
        return BitMatrix._wrap(words, len(values))

    return block_tasks(pack, x)


def dask_differences(a: Any, b: Any, out: np.ndarray | None) -> np.ndarray:
    left: Any = checks.as_columns(_read(a, "a"), "a")
    right: Any = left if b is None else checks.as_columns(_read(b, "b"), "b")
    checks.check_same_rows(left.shape[0], right.shape[0])
    dtype = count_dtype(left.shape[0])
    out = allocate((left.shape[1], right.shape[1]), dtype, "pass a slice of the columns", out)
    if checks.is_dask(a):
        right = right.rechunk({0: left.chunks[0]})
    else:
        left = left.rechunk({0: right.chunks[0]})
    a_blocks = _packed_blocks(left, "a")
    b_blocks = a_blocks if b is None else _packed_blocks(right, "b")

    def count(one: BitMatrix, other: BitMatrix) -> np.ndarray:
        return count_differences(one, other, 1).astype(dtype, copy=False)

    places, tasks = [], []
    for down, ones in zip(chunk_spans(left.chunks[1]), a_blocks, strict=True):
        for across, others in zip(chunk_spans(right.chunks[1]), b_blocks, strict=True):
            if b is not None or across.start >= down.start:
                places.append((down, across))
                tasks.append(merged(np.add, list(map(delayed(count), ones, others))))
    for (down, across), counts in zip(places, compute(tasks), strict=True):
        out[down, across] = counts
        if b is None:
            out[across, down] = counts.T
    return out


def dask_log_partition(energy: Any, beta: np.ndarray, log_prior: Any) -> np.ndarray:
    energy = _read(energy, "energy")
    checks.check_length(energy, "energy", None, "")
    priors = [None] * energy.numblocks[0]
    if log_prior is not None:
        log_prior = _read(log_prior, "log_prior")
        checks.check_length(log_prior, "log_prior", len(energy), "energy")
        priors = list(log_prior.rechunk(energy.chunks).to_delayed())
    total = len(energy)

    def part(block: np.ndarray, prior: np.ndarray | None) -> np.ndarray:
        logs = Spectrum.of(block, prior, 1).log_partition(beta, 1)
        return logs + np.log(len(block) / total) if prior is None and len(block) else logs

    parts = compute(list(map(delayed(part), energy.to_delayed(), priors)))
    return log_sum_exp(np.array(parts), 0, None)
