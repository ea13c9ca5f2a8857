"""How many CPUs a call may take when its caller has not said, and limits on thread pools."""

from __future__ import annotations

import collections
import contextlib
import functools
import math
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

import threadpoolctl

from pacbound._system import containers

_container_quota = functools.cache(containers.cpu_quota)


def _in_dask_task() -> bool:
    if hasattr(getattr(sys.modules.get("distributed.worker"), "thread_state", None), "key"):
        return True
    # The local schedulers leave no mark but their frame on the stack.
    execute = getattr(sys.modules.get("dask.local"), "execute_task", None)
    frame: Any = execute and sys._getframe()
    while frame and frame.f_code is not execute.__code__:  # type: ignore[union-attr]
        frame = frame.f_back
    return bool(frame)


@functools.cache
def _process(pid: int) -> Any:
    import psutil

    return psutil.Process(pid)


def _affinity() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    process = _process(os.getpid())
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def _requested_by_environment() -> float:
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(requested) if requested.isdigit() and int(requested) > 0 else math.inf


def _within(limit: int | None) -> int:
    """A limit set in the program replaces that of the environment, as it does for BLAS."""
    return int(min(_affinity(), _container_quota(), limit or _requested_by_environment()))


class _Controller(threadpoolctl.LibController):
    """Puts the kernels under `threadpoolctl.threadpool_limits`, for the whole process."""

    user_api = internal_api = "pacbound"
    filename_prefixes = ("_core",)
    check_symbols = ("pacbound_is_here",)  # in csrc/dispatch.c
    limit: int | None = None

    def get_num_threads(self) -> int:
        return _within(_Controller.limit)

    def set_num_threads(self, num_threads: int) -> None:
        # Leaving a block sets the count from before it, which must not stay on as a limit.
        is_limit = num_threads > 0 and num_threads != _within(None)
        _Controller.limit = num_threads if is_limit else None

    def get_version(self) -> str | None:
        return getattr(sys.modules.get("pacbound"), "__version__", None)


threadpoolctl.register(_Controller)


def allowed_cpus() -> int:
    """The least of the process's affinity, its container's quota and the limit that it was set."""
    if _in_dask_task():
        return 1  # the scheduler already fills the CPUs
    return _within(_Controller.limit)


_limits_lock = threading.Lock()
_limit_holders: collections.Counter[tuple[str, int | None]] = collections.Counter()
_limits: dict[tuple[str, int | None], Any] = {}


@functools.lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> Any:
    """The search takes milliseconds, so it is repeated only once more modules are imported."""
    return threadpoolctl.ThreadpoolController()


@contextlib.contextmanager
def one_thread(user_api: str) -> Iterator[None]:
    """Limits "blas", "openmp" or "pacbound" to one thread.

    Blocks in several threads may overlap in any order: the last one to end lifts the limit.
    """
    scope = threading.get_ident() if user_api == "openmp" else None  # whose limit is a thread's own
    key = user_api, scope
    with _limits_lock:
        if not _limit_holders[key]:
            _limits[key] = _thread_pools(len(sys.modules)).select(user_api=user_api).limit(limits=1)
        _limit_holders[key] += 1
    try:
        yield
    finally:
        with _limits_lock:
            _limit_holders[key] -= 1
            if not _limit_holders[key]:
                _limits.pop(key).restore_original_limits()
