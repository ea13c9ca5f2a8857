"""The replications that a run lacks, and the batches in which they are handed out."""

from __future__ import annotations

import collections
import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import pacbound
from pacbound.experiments._tables import Row

Task = tuple[int, int]  # the positions of a setting and of a replication

BATCH_SECONDS = 0.5  # a worker reports back after this long, and returns the tasks that are left
MOST_IN_A_BATCH = 4000  # so that a batch fits in a pipe's buffer


def installed_versions() -> str:
    """Of the two libraries that decide what a seed gives."""
    return f"pacbound {pacbound.__version__}, NumPy {np.__version__}"


@dataclass(frozen=True)
class Batch:
    """Finished replications, how long they took, and what computed them."""

    rows: dict[Task, list[Row]]
    seconds: float
    versions: str


@dataclass(frozen=True)
class Job:
    """All that a worker needs of an experiment."""

    replicate: Callable[..., Row | list[Row]]
    settings: Sequence[Row]
    parameters: Mapping[str, Any]
    seed: int
    numbers: Sequence[int]  # of the settings, for their seed streams

    def __call__(self, tasks: Sequence[Task]) -> Batch:
        """Runs the first task, and as many more as there is time for."""
        start, rows = time.perf_counter(), {}
        for task in tasks:
            rows[task] = self._replication(*task)
            if time.perf_counter() - start > BATCH_SECONDS:
                break
        return Batch(rows, time.perf_counter() - start, installed_versions())

    def _replication(self, at: int, replication: int) -> list[Row]:
        stream = np.random.SeedSequence(self.seed, spawn_key=(self.numbers[at], replication))
        found = self.replicate(self.settings[at], np.random.default_rng(stream), **self.parameters)
        rows = [found] if isinstance(found, dict) else found
        if not isinstance(rows, list | tuple) or not all(isinstance(row, dict) for row in rows):
            raise TypeError(f"replicate must return a dictionary or a list of them, not {found!r}")
        # Through JSON, so that a fresh row is exactly what a resumed run would read.
        return json.loads(json.dumps(rows, default=_item))

    def describe(self, task: Task) -> str:
        return f"replication {task[1]} of {self.settings[task[0]]!r}"

    def death(self, task: Task) -> ChildProcessError:
        return ChildProcessError(
            f"workers keep dying, perhaps for lack of memory, at {self.describe(task)}; "
            "with a folder, running again resumes"
        )


def _item(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a row may hold only strings and numbers, not {type(value).__name__}")


class Backlog:
    """Hands out tasks to several threads, and passes each one's rows to `keep` once.

    `deaths` counts, for each task, the workers that died while they held it.
    """

    def __init__(self, tasks: Sequence[Task], keep: Callable[[Batch], None]) -> None:
        self._waiting, self._unfinished = collections.deque(tasks), set(tasks)
        self._keep, self._is_closed = keep, False
        self._changed = threading.Condition()
        self.deaths: collections.Counter[Task] = collections.Counter()

    @property
    def n_waiting(self) -> int:
        return len(self._waiting)

    @property
    def is_over(self) -> bool:
        return self._is_closed or not self._unfinished

    def share(self, workers: int) -> int:
        """A size for the next batch. They shrink as the work runs out, so that all end together."""
        return min(max(self.n_waiting // (2 * workers), 1), MOST_IN_A_BATCH)

    def take(self, most: int, timeout: float | None = 0) -> list[Task]:
        """Up to `most` tasks. One that may have killed a worker goes alone, which will tell."""
        tasks: list[Task] = []
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self.is_over, timeout)
            while self._waiting and len(tasks) < most and not self.is_over:
                is_suspect = self._waiting[0] in self.deaths
                if is_suspect and tasks:
                    break
                if (task := self._waiting.popleft()) in self._unfinished:
                    tasks.append(task)
                    if is_suspect:
                        break
        return tasks

    def offer_again(self, tasks: Sequence[Task]) -> None:
        """Lets another take these too, should they be unfinished when all else is taken."""
        with self._changed:
            self._waiting.extend(tasks)
            self._changed.notify_all()

    def put_back(self, tasks: Sequence[Task], *, after_death: bool = False) -> None:
        with self._changed:
            if after_death:
                self.deaths.update(tasks)
            self._waiting.extendleft(reversed(tasks))
            self._changed.notify_all()

    def finish(self, tasks: Sequence[Task], batch: Batch) -> None:
        """`batch` has the first of the `tasks`, and the rest wait again."""
        with self._changed:
            new = {task: rows for task, rows in batch.rows.items() if task in self._unfinished}
            self._keep(Batch(new, batch.seconds, batch.versions))
            self._unfinished.difference_update(new)
            if self.is_over or len(batch.rows) < len(tasks):
                self.put_back(tasks[len(batch.rows) :])

    def wait(self, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.is_over, timeout)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
