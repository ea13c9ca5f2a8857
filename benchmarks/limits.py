"""This CPU's limits, from the loops in limits.c."""

from __future__ import annotations

import ctypes
import functools
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import THREADS
from benchmarks.workload import threaded

UNITS = {"add+min": "pairs", "logic": "bits", "multiply-add": "operations", "memory": "bytes"}
LOOPS = {
    "add+min": ("add_min", "add_min_mixed"),
    "logic": ("logic_bits",),
    "multiply-add": ("multiply_add",),
}


@functools.cache
def _library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_suffix(".c"), f"{folder}/limits.so"
        subprocess.run(
            ["cc", "-O2", "-march=native", "-shared", "-fPIC", source, "-o", built], check=True
        )
        return ctypes.CDLL(built)


def rate(limit: str) -> float:
    """Operations a second on all the threads: the best of several bursts."""
    if limit == "memory":
        parts = np.ones((THREADS, 1 << 25))

        def read(thread: int) -> float:
            size = parts[thread].nbytes
            _library().read_memory(ctypes.c_void_p(parts[thread].ctypes.data), ctypes.c_long(size))
            return size

        tasks = [read]
    else:
        loops = [getattr(_library(), name) for name in LOOPS[limit]]
        for loop in loops:
            loop.restype, loop.argtypes = ctypes.c_double, [ctypes.c_long]
        tasks = [lambda _, loop=loop: loop(25_000_000) for loop in loops]
    best = 0.0
    for task in tasks * 7:
        start = time.perf_counter()
        best = max(best, sum(threaded(task, range(THREADS))) / (time.perf_counter() - start))
    return best
