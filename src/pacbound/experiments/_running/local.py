"""Runs replications on this machine: in the caller's process, in workers, or in both.

Starting a worker takes most of a second. So by default the caller sets to work at once, and workers
join it only if the run lasts. If it lasts long, the caller gives its own place to one more worker,
which keeps it free to feed the others and safe from a replication that crashes.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import dataclasses
import inspect
import io
import pickle
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from pacbound._base import checks
from pacbound._base.machine import allowed_cpus, one_thread
from pacbound._base.threads import SECONDS_BETWEEN_WAKINGS
from pacbound.experiments._running.batches import BATCH_SECONDS, Backlog, Job, Task
from pacbound.experiments._running.worker import (
    Stopped,
    Worker,
    WorkerDied,
    import_loky,
    shield_children_from_ctrl_c,
)

SECONDS_ALONE = 1.0  # before workers join the caller
SECONDS_TOGETHER = 15.0  # before the caller steps back
LONG_REPLICATION_SECONDS = 2.0  # after two in a row it steps back too: they may hold the GIL
BUSY_SHARE = 0.8  # of the CPUs. If the kernels' threads fill them so far, workers gain nothing.
MOST_DEATHS = 3  # on one replication


def run_locally(job: Job, backlog: Backlog, workers: int | None) -> None:
    # The last bits of a product depend on the number of threads, and a worker has one.
    with one_thread("blas"), one_thread("openmp"):
        if workers is not None and workers > 1:
            with _Workers(job, backlog, workers) as team:
                team.run()
        elif workers is None and allowed_cpus() > 1:
            with _WorkersAndCaller(job, backlog, allowed_cpus()) as team:
                team.run()
        else:
            job = job if workers == 1 else _on_copies(job)
            while tasks := backlog.take(1):
                backlog.finish(tasks, job(tasks))


def _on_copies(job: Job) -> Job:
    """The job with its own settings and parameters, as a worker has them.

    A replication that fits a model which it was given then leaves the caller's as it was. Code,
    arrays and the library's classes are shared, and so is all if something cannot be copied.
    """
    shared: list[Any] = []

    class Packer(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if type(value) in (int, float, str, tuple, list, dict):
                return None
            is_code = inspect.isfunction(value) or inspect.isclass(value) or inspect.ismodule(value)
            is_ours = type(value).__module__.startswith("pacbound.classes.")
            if is_code or is_ours or hasattr(value, "__array__"):
                shared.append(value)
                return len(shared) - 1
            return None

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, position: int) -> Any:
            return shared[position]

    try:
        Packer(packed := io.BytesIO()).dump((job.settings, job.parameters))
        settings, parameters = Unpacker(io.BytesIO(packed.getvalue())).load()
    except Exception:  # a user's object may raise anything
        return job
    return dataclasses.replace(job, settings=settings, parameters=parameters)


class _Workers(contextlib.ExitStack):
    """Worker processes, each fed by a thread of the caller's. None outlives the block."""

    def __init__(self, job: Job, backlog: Backlog, processes: int) -> None:
        super().__init__()
        self._job, self._backlog = job, backlog
        self._processes = min(processes, backlog.n_waiting)
        self._threads_each = max(allowed_cpus() // self._processes, 1)
        self._feeders: list[threading.Thread] = []
        self._job_file: Path | None = None
        self._end: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._failure: BaseException | None = None

    def run(self) -> None:
        try:
            self._work()
        finally:
            self._stop()
        if self._failure is not None:
            raise self._failure

    def _work(self) -> None:
        self._grow_to(self._processes)
        while not self._backlog.is_over:
            self._backlog.wait(SECONDS_BETWEEN_WAKINGS)

    def _stop(self) -> None:
        self._backlog.close()
        self._end.set_result(None)
        for feeder in self._feeders:
            feeder.join()

    def _grow_to(self, workers: int) -> None:
        import_loky()
        self._job_file = self._job_file or self._write_job()
        while len(self._feeders) < workers:
            feeder = threading.Thread(target=self._feed, args=(self._job_file,), daemon=True)
            feeder.start()
            self._feeders.append(feeder)

    def _write_job(self) -> Path:
        import cloudpickle  # which also takes lambdas, and functions from a notebook

        path = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="pacbound-")), "job")
        with path.open("wb") as file:
            try:
                cloudpickle.dump(self._job, file)
            except (pickle.PicklingError, TypeError) as error:
                raise TypeError(
                    f"the experiment cannot be sent to other processes ({error}); "
                    "with workers=1 it stays in this one"
                ) from error
        return path

    def _feed(self, job_file: Path) -> None:
        try:
            shield_children_from_ctrl_c()
            failed_starts = 0
            while self._wants_workers():
                with contextlib.closing(Worker(job_file, self._threads_each, self._end)) as worker:
                    try:
                        worker.run([])  # no task is tied up while it starts
                    except WorkerDied:
                        failed_starts += 1
                    else:
                        self._use(worker)
                if failed_starts == MOST_DEATHS:
                    raise ChildProcessError(
                        "workers keep dying as they start, perhaps for lack of memory; "
                        "workers=1 needs none"
                    )
        except Stopped:
            pass
        except BaseException as error:
            self._on_error(error)

    def _use(self, worker: Worker) -> None:
        """Until it dies, or is not wanted."""
        is_new = True
        while self._wants_workers():
            if not (tasks := self._next_tasks(is_new)):
                continue
            try:
                batch = worker.run(tasks)
            except WorkerDied:
                return self._on_death(tasks)
            except BaseException:
                self._backlog.put_back(tasks)
                raise
            try:
                self._backlog.finish(tasks, batch)
            except Exception as error:  # as when the disk is full
                self._fail(error)
            is_new = False

    def _wants_workers(self) -> bool:
        return not self._backlog.is_over

    def _next_tasks(self, is_new: bool) -> list[Task]:
        return self._backlog.take(self._backlog.share(self._processes), timeout=None)

    def _on_death(self, tasks: list[Task]) -> None:
        if self._backlog.deaths[tasks[0]] + 1 >= MOST_DEATHS:
            self._fail(self._job.death(tasks[0]))
        self._backlog.put_back(tasks, after_death=True)

    def _on_error(self, error: BaseException) -> None:
        self._fail(error)

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._backlog.close()


class _WorkersAndCaller(_Workers):
    """The default. Whatever runs with one worker runs here too: if workers cannot do the job, as
    when it cannot be pickled, the caller does it all."""

    def __init__(self, job: Job, backlog: Backlog, processes: int) -> None:
        super().__init__(job, backlog, processes)
        self._cpus = processes
        self._growing = threading.Lock()
        self._timer = threading.Thread(target=self._call_workers_in_time, daemon=True)
        self._kernel_limit = self.enter_context(contextlib.ExitStack())
        self._obstacle: BaseException | None = None  # why workers are of no use
        self._first_tasks: list[list[Task]] = []  # of each new worker
        self._has_stepped_back = False

    def run(self) -> None:
        self._timer.start()
        super().run()
        if self._obstacle is not None:
            checks.warn(
                f"the run went on in one process, since workers failed with {self._obstacle!r}; "
                "workers=1 does not try them"
            )

    def _work(self) -> None:
        job, backlog, start = _on_copies(self._job), self._backlog, time.perf_counter()
        before_latest = latest = 0.0  # the seconds of the caller's last two replications
        while not backlog.is_over:
            if self._obstacle is not None:
                with self._growing:
                    self._kernel_limit.close()
            elif self._has_stepped_back:
                backlog.wait(SECONDS_BETWEEN_WAKINGS)
                continue
            # A worker's first replication may import or compile for long. Nobody need wait for it.
            while self._first_tasks and 0 < latest < BATCH_SECONDS:
                backlog.offer_again(self._first_tasks.pop())
            if not (tasks := self._callers_task()):
                continue
            batch = job(tasks)
            backlog.finish(tasks, batch)
            before_latest, latest = latest, batch.seconds
            # Waiting for the lock leaves the GIL to the timer, which has modules to import.
            with self._growing:
                has_workers = bool(self._feeders) and self._obstacle is None
            is_long_run = time.perf_counter() - start > SECONDS_TOGETHER
            are_long = min(before_latest, latest) > LONG_REPLICATION_SECONDS
            if has_workers and (is_long_run or are_long) and backlog.n_waiting > 1:
                self._step_back()

    def _callers_task(self) -> list[Task]:
        """One or none. It is never one that a worker died on, which might end this process too."""
        tasks = self._backlog.take(1, SECONDS_BETWEEN_WAKINGS)
        if not tasks or tasks[0] not in self._backlog.deaths:
            return tasks
        if self._obstacle is not None:
            raise self._obstacle
        self._backlog.put_back(tasks)
        self._step_back()
        return []

    def _step_back(self) -> None:
        self._has_stepped_back = True
        self._try_to_grow_to(self._processes)

    def _call_workers_in_time(self) -> None:
        while True:
            start, used = time.perf_counter(), time.process_time()
            if concurrent.futures.wait([self._end], SECONDS_ALONE).done:
                return
            busy_cpus = (time.process_time() - used) / (time.perf_counter() - start)
            if busy_cpus < BUSY_SHARE * self._cpus:
                break
        if workers := min(self._processes - 1, self._backlog.n_waiting):
            self._try_to_grow_to(workers)

    def _try_to_grow_to(self, workers: int) -> None:
        with self._growing:
            try:
                self._kernel_limit.enter_context(one_thread("pacbound"))
                self._grow_to(workers)
            except Exception as error:
                self._obstacle = error

    def _stop(self) -> None:
        super()._stop()
        self._timer.join()
        for feeder in self._feeders:  # the timer may have added some
            feeder.join()

    def _wants_workers(self) -> bool:
        return super()._wants_workers() and self._obstacle is None

    def _next_tasks(self, is_new: bool) -> list[Task]:
        if not is_new:
            return super()._next_tasks(is_new)
        tasks = self._backlog.take(1, timeout=None)
        self._first_tasks.append(tasks)
        return tasks

    def _on_error(self, error: BaseException) -> None:
        self._obstacle = error
