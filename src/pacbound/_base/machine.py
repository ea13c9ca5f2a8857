"""The CPUs and memory that this process may use, and limits on other libraries' threads.

In a container, a limit is the tightest among the process's control group and all above it.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import threadpoolctl

MEMBERSHIPS, MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_limits_lock = threading.Lock()
_limit_holders: collections.Counter[tuple[str, int | None]] = collections.Counter()
_limits: dict[tuple[str, int | None], Any] = {}


def _fields(path: Path) -> dict[str, int]:
    """The numbers of a file with a name and a value on each line."""
    rows = (line.split() for line in path.read_text().splitlines())
    return {row[0]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}


def _tightest(controller: str, limit: Callable[[Path, bool], float]) -> float:
    """`limit` reads a group's folder, in the unified layout or in the older one."""
    found = [math.inf]
    memberships = MEMBERSHIPS.read_text() if MEMBERSHIPS.exists() else ""
    for line in memberships.splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        root = MOUNT / controller if controllers else MOUNT
        for level in (Path(group), *Path(group).parents):
            with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
                found.append(limit(root / level.relative_to("/"), not controllers))
    return min(found)


def _memory_room(folder: Path, unified: bool) -> float:
    names = ("max", "current") if unified else ("limit_in_bytes", "usage_in_bytes")
    limit, usage = (int((folder / f"memory.{name}").read_text()) for name in names)
    usages, prefix = _fields(folder / "memory.stat"), "" if unified else "total_"
    # The kernel drops cached pages, used lately or not, before it kills anything.
    cached = sum(usages.get(f"{prefix}{name}_file", 0) for name in ("active", "inactive"))
    return limit - usage + cached


def _cpu_quota(folder: Path, unified: bool) -> float:
    names = ["cpu.max"] if unified else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
    quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
    return math.ceil(quota / period) if quota > 0 else math.inf


def memory_room() -> float:
    return _tightest("memory", _memory_room)


def cpu_quota() -> float:
    return _tightest("cpu", _cpu_quota)


_container_quota = functools.cache(cpu_quota)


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
    check_symbols = ("pacbound_is_here",)  # in csrc/simd/dispatch.c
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
