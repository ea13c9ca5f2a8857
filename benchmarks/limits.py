"""This CPU's limits, from the loops in limits.c."""

from __future__ import annotations

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import THREADS
from benchmarks.workload import threaded

UNITS = {
    "add+min": "G add+min/s",
    "logic": "Gbit/s logic",
    "multiply-add": "G FMA/s",
    "memory": "GB/s",
}
LOOPS = {
    "add+min": ("add_min", "add_min_mixed"),
    "logic": ("logic_bits",),
    "multiply-add": ("multiply_add",),
}


@functools.cache
def compiled(name: str) -> ctypes.CDLL | None:
    """A C file of this folder, or None where there is no compiler that takes it."""
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name(f"{name}.c"), f"{folder}/{name}.so"
        command = ["cc", "-O2", "-march=native", "-shared", "-fPIC", source, "-o", built]
        try:
            subprocess.run(command, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            return None
        return ctypes.CDLL(built)


def bursts(limit: str) -> list[tuple[Callable[[], Any], float]]:
    """Calls that keep all the threads at the limit, each with the operations that it does."""
    if not (library := compiled("limits")):
        return []
    if limit == "memory":
        parts = np.ones((THREADS, 1 << 25))

        def read(part: np.ndarray) -> None:
            library.read_memory(ctypes.c_void_p(part.ctypes.data), ctypes.c_long(part.nbytes))

        return [(functools.partial(threaded, read, parts), parts.nbytes)]
    loops = [getattr(library, name) for name in LOOPS[limit]]
    for loop in loops:
        loop.restype, loop.argtypes = ctypes.c_double, [ctypes.c_long]
    rounds = [25_000_000] * THREADS
    return [(functools.partial(threaded, loop, rounds), loop(1) * sum(rounds)) for loop in loops]
