"""One worker process: how the caller starts and stops it, and what runs inside it."""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import math
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import threadpoolctl

from pacbound.experiments._running.batches import Batch, Job, Task

ONE_THREAD_EACH = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMEXPR_NUM_THREADS",
    ],
    "1",
)


class WorkerDied(Exception):
    """The process ended before it gave an answer."""


class Stopped(Exception):
    """The run ended first, so the process was killed."""


@functools.cache
def import_loky() -> ModuleType:
    """Joblib's process pool. Importing joblib sets a variable, which the caller did not ask for."""
    was_set = "KMP_INIT_AT_FORK" in os.environ
    from joblib.externals import loky

    if not was_set:
        os.environ.pop("KMP_INIT_AT_FORK", None)
    return loky


def shield_children_from_ctrl_c() -> None:
    """Processes that this thread starts inherit its mask, and so print no traceback at Ctrl-C."""
    if sys.platform != "win32":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # first, because starting it lifts the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


class Worker:
    """A pool of one process, so that a death is traced to its batch and costs no other work.

    `job_file` holds the pickled job, and `end` is a future that is done once the run is.
    """

    def __init__(self, job_file: Path, threads: int, end: concurrent.futures.Future[None]) -> None:
        self._job_file, self._end = job_file, end
        self._executor = import_loky().ProcessPoolExecutor(
            max_workers=1,
            initializer=_prepare,
            initargs=(os.getpid(), job_file, threads),
            env=ONE_THREAD_EACH | {"NUMBA_NUM_THREADS": str(threads)},
        )

    def run(self, tasks: Sequence[Task]) -> Batch:
        try:
            future = self._executor.submit(_run, self._job_file, tasks)
            concurrent.futures.wait([future, self._end], return_when="FIRST_COMPLETED")
            if not future.done():
                self._executor.shutdown(kill_workers=True)
                raise Stopped
            return future.result()
        except import_loky().process_executor.TerminatedWorkerError:
            raise WorkerDied from None

    def close(self) -> None:
        self._executor.shutdown()


# The rest runs in the worker.


def _prepare(caller: int, job_file: Path, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller stops its workers itself
    # Loky has set its own method, which the children of a replication would not know.
    multiprocessing.set_start_method(None, force=True)
    threadpoolctl.threadpool_limits(threads, user_api="pacbound")
    # Loky takes a worker that has grown for one that leaks, and would restart it with a warning.
    vars(import_loky().process_executor)["_MAX_MEMORY_LEAK_SIZE"] = math.inf
    threading.Thread(target=_end_with, args=(caller, job_file), daemon=True).start()


def _end_with(caller: int, job_file: Path) -> None:
    """A caller that is killed can stop nobody, and remove nothing."""
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(caller).wait()
    shutil.rmtree(job_file.parent, ignore_errors=True)
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(1)


@functools.cache
def _job(job_file: Path) -> Job:
    return pickle.loads(job_file.read_bytes())


def _run(job_file: Path, tasks: Sequence[Task]) -> Batch:
    return _job(job_file)(tasks)
