"""A loss matrix that stays on a Dask cluster."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from pacbound._inference.core import Units
from pacbound._inference.data._losses import BinaryLosses, LocalLosses, Losses, joined, read_block
from pacbound._system import dask_arrays

REORDERED_SUM = 1e-6  # relative; more than recomputing and adding in another order can change


class RemoteLosses(Losses):
    """A Dask array. Totals and pair counts are made on the workers; `local` gathers it, packed."""

    def __init__(
        self, array: Any, units: Units, name: str, summary: tuple[np.ndarray, bool] | None = None
    ) -> None:
        if summary is None:
            array = dask_arrays.checked_blocks(array, name)
        self._array, self._units, self._name = array, units, name
        self.n, self.m = array.shape
        if summary is None:
            parts = self._reduce(lambda block, _: (block.sums, block.binary), _add_summaries)
            summary = np.concatenate([sums for sums, _ in parts]), all(b for _, b in parts)
        self._sums, self.binary = summary

    def _reduce(self, task: Any, merge: Any) -> list[Any]:
        """task(losses, rows) on each block, merged over examples: a result per column of blocks."""
        units, name = self._units, self._name

        def run(block: Any, rows: slice, columns: slice) -> Any:
            return task(read_block(block, units, name, 1, (rows.start, columns.start)), rows)

        filled = tuple(tuple(size for size in sizes if size) for sizes in self._array.chunks)
        columns = dask_arrays.block_tasks(run, self._array.rechunk(filled))
        return dask_arrays.compute([dask_arrays.merged(merge, parts) for parts in columns])

    @property
    def sums(self) -> np.ndarray:
        return self._sums

    def row_totals(self) -> np.ndarray:
        parts = self._reduce(lambda block, _: block.row_totals(), np.append)
        return np.sum(parts, axis=0)

    def take(self, columns: np.ndarray | slice) -> RemoteLosses:
        summary = self._sums[columns], self.binary
        return RemoteLosses(self._array[:, columns], self._units, self._name, summary)

    @functools.cached_property
    def _gathered(self) -> LocalLosses:
        whole = joined(self._reduce(lambda block, _: block, lambda a, b: joined([a, b], 0)), 1)
        if not np.allclose(whole.sums, self._sums, rtol=REORDERED_SUM, atol=0):
            raise ValueError(
                f"{self._name} has other values each time that it is computed; "
                f"pass {self._name}.persist(), which computes it once"
            )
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
