"""From whatever the caller passed as losses to a checked matrix, here or on a Dask cluster."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._inference.data._losses import (
    BinaryLosses,
    LocalLosses,
    Losses,
    Scale,
    joined,
    read_block,
)
from pacbound._threads import check_workers


class RemoteLosses(Losses):
    """A Dask array. Totals and pair counts are made on the workers; `local` gathers it, packed."""

    def __init__(
        self, array: Any, scale: Scale, name: str, summary: tuple[np.ndarray, bool] | None = None
    ) -> None:
        self._array, self._scale, self._name = array, scale, name
        self.n, self.m = array.shape
        if summary is None:
            parts = self._reduce(lambda block, _: (block.sums, block.binary), _add_summaries)
            summary = np.concatenate([sums for sums, _ in parts]), all(b for _, b in parts)
        self._sums, self.binary = summary

    def _reduce(self, task: Any, merge: Any) -> list[Any]:
        """task(losses, rows) on each block, merged over examples: a result per column of blocks."""
        from pacbound import _distributed

        scale, name = self._scale, self._name

        def run(block: Any, rows: slice, columns: slice) -> Any:
            return task(read_block(block, scale, name, 1, (rows.start, columns.start)), rows)

        filled = tuple(tuple(size for size in sizes if size) for sizes in self._array.chunks)
        columns = _distributed.block_tasks(run, self._array.rechunk(filled))
        return _distributed.compute([_distributed.merged(merge, parts) for parts in columns])

    @property
    def sums(self) -> np.ndarray:
        return self._sums

    def take(self, columns: np.ndarray | slice) -> RemoteLosses:
        summary = self._sums[columns], self.binary
        return RemoteLosses(self._array[:, columns], self._scale, self._name, summary)

    @functools.cached_property
    def _gathered(self) -> LocalLosses:
        whole = joined(self._reduce(lambda block, _: block, lambda a, b: joined([a, b], 0)), 1)
        whole.workers = None
        return whole if self.binary else whole.as_real()

    def local(self) -> LocalLosses:
        return self._gathered

    def differences(self, others: BinaryLosses) -> np.ndarray:
        def count(block: LocalLosses, rows: slice) -> np.ndarray:
            counts = block.differences(others.rows(np.arange(rows.start, rows.stop)))
            return counts.astype(np.int64)

        return np.concatenate(self._reduce(count, np.add), axis=1)


def _add_summaries(a: tuple[np.ndarray, bool], b: tuple[np.ndarray, bool]) -> tuple[Any, bool]:
    return a[0] + b[0], a[1] and b[1]


def check_not_empty(shape: tuple[int, ...], name: str) -> None:
    for length, what in zip(shape, ("rows (examples)", "columns (models)"), strict=True):
        if not length:
            raise ValueError(f"{name} has no {what}: its shape is {shape}")


def read_losses(losses: Any, scale: Scale, workers: int | None, name: str = "losses") -> Losses:
    check_workers(workers)
    if checks.is_dask(losses):
        from pacbound import _distributed

        array = checks.as_columns(_distributed.with_known_chunks(losses), name)
        check_not_empty(array.shape, name)
        return RemoteLosses(array, scale, name)
    if isinstance(losses, kernels.BitMatrix) and (scale.low, scale.high) == (0, 1):
        check_not_empty(losses.shape, name)
        return BinaryLosses(losses, scale.scores, workers)
    matrix = checks.as_columns(checks.as_numbers(losses, name), name)
    check_not_empty(matrix.shape, name)
    return read_block(matrix, scale, name, workers)


def column_names(table: Any) -> list[Any] | None:
    return list(table.columns) if hasattr(table, "columns") else None


def aligned(values: Any, names: list[Any] | None) -> Any:
    """A mapping or Series keyed by the columns' names, put in their order; else as it is."""
    if names is None or not hasattr(values, "keys") or set(values.keys()) != set(names):
        return values
    return [values[name] for name in names]


def read_log_prior(prior: Any, names: list[Any] | None, columns: int) -> np.ndarray | None:
    """None stands for the uniform prior, also where it was spelled out."""
    if prior is None:
        return None
    weights = checks.as_distribution(aligned(prior, names), "prior", columns, "column")
    with np.errstate(divide="ignore"):
        return None if np.ptp(weights) == 0 else np.log(weights)
