"""Refuses an allocation that cannot fit, before the system's out-of-memory killer would."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import DTypeLike

from pacbound._base._stored import public
from pacbound._base.machine import memory_room

ALWAYS_GRANTED = 1 << 26  # below this, asking the system costs more than the call


@public("pacbound.kernels")
class TooLargeError(MemoryError, ValueError):
    """A request needs more memory than the process can get.

    It is raised before the memory is allocated, and is both a ``MemoryError`` and a ``ValueError``.
    The message gives the sizes needed and available, and often a way round. What is available is
    the least of free memory, the container's headroom and the process's own limits.

    Examples
    --------
    The counts for all pairs of two million columns would take 16 terabytes.

    >>> import numpy as np
    >>> from pacbound import kernels
    >>> try:
    ...     kernels.hamming_counts(np.zeros((1, 2_000_000), bool))
    ... except kernels.TooLargeError as error:
    ...     print(error)
    a (2000000, 2000000) int32 array needs 16,000.00 GB, and ... GB are available;
    hamming_blocks yields the counts a block at a time
    """


def available_bytes() -> float:
    """The least of free memory, the container's headroom and the process's own limits."""
    import psutil  # here, so that importing pacbound stays light

    room = [psutil.virtual_memory().available, memory_room()]
    if hasattr(psutil, "RLIMIT_AS"):  # elsewhere, the allocation itself fails at such a limit
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit = process.rlimit(kind)[0]
            if limit != psutil.RLIM_INFINITY:
                room.append(limit - size)
    return min(room)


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
