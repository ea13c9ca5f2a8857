"""Refuses an allocation that cannot fit, before the system's out-of-memory killer would."""

from __future__ import annotations

import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

ALWAYS_GRANTED = 1 << 26  # below this, asking the system costs more than the call


class TooLargeError(MemoryError, ValueError):
    """A request needs more memory than the process can get."""


def _fields(path: Path) -> dict[str, int]:
    rows = (line.replace(":", " ").split() for line in path.read_text().splitlines())
    return {row[0]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}


def _control_group_room() -> Iterator[float]:
    layouts = {
        "": ("memory.max", "memory.current", "inactive_file"),
        "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    }
    memberships = Path("/proc/self/cgroup")
    for line in memberships.read_text().splitlines() if memberships.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller not in layouts:
            continue
        limit, usage, reclaimable = layouts[controller]
        for level in (Path(group), *Path(group).parents):
            folder = Path("/sys/fs/cgroup", controller, level.relative_to("/"))
            try:
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                yield room + _fields(folder / "memory.stat").get(reclaimable, 0)
            except (OSError, ValueError):  # not mounted here, or "max"
                continue


def available_bytes() -> float:
    """The least of free memory, the container's headroom and the process's own limits."""
    if not Path("/proc/meminfo").exists():
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    room = [1024 * _fields(Path("/proc/meminfo")).get("MemAvailable", math.inf)]
    for kind, used in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            room.append(limit - 1024 * _fields(Path("/proc/self/status")).get(used, 0))
    return min([*room, *_control_group_room()])


def reserve(size: int, what: str, alternative: str = "") -> None:
    if size > ALWAYS_GRANTED and size > (room := available_bytes()):
        advice = f"; {alternative}" if alternative else ""
        raise TooLargeError(
            f"{what} needs {size / 1e9:,.2f} GB, and {max(room, 0) / 1e9:,.2f} GB are available"
            + advice
        )


def allocate(
    shape: tuple[int, ...],
    dtype: DTypeLike,
    alternative: str = "",
    out: np.ndarray | None = None,
) -> np.ndarray:
    """An uninitialised array, or the caller's `out` once it is seen to be the right one."""
    if out is None:
        if (count := math.prod(shape)) > ALWAYS_GRANTED // 8:
            kind = np.dtype(dtype)
            reserve(count * kind.itemsize, f"a {shape} {kind} array", alternative)
        return np.empty(shape, dtype)
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.shape != shape or out.dtype != dtype:
        raise ValueError(f"out must be {shape} {np.dtype(dtype)}, not {out.shape} {out.dtype}")
    if not out.flags.carray:
        raise ValueError("out must be writeable, aligned and C-contiguous")
    return out
