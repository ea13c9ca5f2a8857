"""Starts a helper thread on another CPU than its caller's.

After an idle spell, Linux often queues a new thread behind the one that made it, and moves it only
milliseconds later. A short call has ended by then, and was slower than on one thread.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys

_libc = ctypes.PyDLL(None) if sys.platform == "linux" else None  # a PyDLL keeps the GIL
_can_place = hasattr(_libc, "pthread_setaffinity_np") and hasattr(_libc, "sched_getcpu")


class Placement:
    """For the helpers of one call. The system may refuse either step, which only costs time."""

    def __init__(self) -> None:
        self._allowed = os.sched_getaffinity(0) if _can_place else set()
        others = self._allowed - {_libc.sched_getcpu()} if _libc and _can_place else set()
        words = max(others, default=0) // 64 + 1
        self._mask = sum(1 << cpu for cpu in others).to_bytes(8 * words, "little")
        self._has_others = bool(others)

    def send_away(self, thread: int) -> None:
        """From the caller. The thread must not be able to end meanwhile."""
        if _libc and self._has_others:
            size = ctypes.c_size_t(len(self._mask))
            _libc.pthread_setaffinity_np(ctypes.c_void_p(thread), size, self._mask)

    def set_free(self) -> None:
        """From the helper, once it runs, so that nothing which it starts inherits the limit."""
        if self._has_others:
            with contextlib.suppress(OSError):
                os.sched_setaffinity(0, self._allowed)
