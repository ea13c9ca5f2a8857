"""`experiments.run` at its default, beside one worker.

python -m benchmarks.experiments [WORKLOAD...]   about five minutes; it needs a quiet machine

Each time is the best of a few runs, each in a fresh process, from the call to its return. The exit
status is 1 if the default misses a target: at most 1.2 times the time of one worker, and on the
workloads of 20 s a gain of 1.7 with two CPUs.
"""

from __future__ import annotations

import contextlib
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import numpy as np

from pacbound import experiments, kernels

MOST_SLOWDOWN, LEAST_GAIN, LONG_SECONDS = 1.2, 1.7, 20


def python_loop(setting: dict, rng: np.random.Generator) -> dict:
    return {"sum": sum(i * i for i in range(setting["steps"]))}


def threaded_kernel(setting: dict, rng: np.random.Generator) -> dict:
    bits = kernels.BitMatrix.from_packed(
        rng.integers(256, size=(8192, 2000), dtype=np.uint8), 65536
    )
    return {"most": kernels.hamming_counts(bits).max()}


def design(kind: str, replications: int) -> experiments.Experiment:
    if kind == "toy":
        return experiments.toy(sizes=[100], replications=replications)
    return experiments.Experiment(
        name=kind,
        replicate=threaded_kernel if kind == "kernel" else python_loop,
        settings=[{"steps": 10**7 if kind == "long loop" else 10**4}],
        replications=replications,
    )


class Workload(NamedTuple):
    kind: str
    seconds: float  # with one worker; 0 stands for ten replications
    has_folder: bool = False
    runs: int = 3


WORKLOADS = {
    "ten": Workload("toy", 0, runs=7),
    "ten-folder": Workload("toy", 0, has_folder=True, runs=7),
    "1s": Workload("toy", 1.1),
    "2s": Workload("toy", 2),
    "kernels": Workload("kernel", 3),
    "long-replications": Workload("long loop", 3),
    "20s": Workload("toy", LONG_SECONDS, runs=1),
    "20s-folder": Workload("toy", LONG_SECONDS, has_folder=True, runs=1),
    "20s-python": Workload("short loop", LONG_SECONDS, has_folder=True, runs=1),
}


def seconds_here(workload: Workload, replications: int, workers: int | None) -> float:
    built = design(workload.kind, replications)
    scratch = tempfile.TemporaryDirectory() if workload.has_folder else contextlib.nullcontext()
    with scratch as folder:
        start = time.perf_counter()
        experiments.run(built, folder=folder, workers=workers, progress=False)
        return time.perf_counter() - start


def seconds_afresh(name: str, replications: int, workers: int | None) -> float:
    code = (
        "from benchmarks.experiments import WORKLOADS, seconds_here;"
        f"print(seconds_here(WORKLOADS[{name!r}], {replications}, {workers}))"
    )
    return float(subprocess.check_output([sys.executable, "-c", code]))


def replications_for(workload: Workload) -> int:
    if not workload.seconds:
        return 10
    count = 1
    while (seconds := seconds_here(workload, count, 1)) < 0.5:
        count *= 3
    return max(round(count * workload.seconds / seconds), 2)


def main(names: list[str]) -> int:
    print(f"{'workload':18} {'replications':>12} {'one worker':>11} {'default':>9} {'gain':>5}")
    missed = 0
    for name in names or WORKLOADS:
        workload = WORKLOADS[name]
        count = replications_for(workload)
        pairs = [[seconds_afresh(name, count, w) for w in (1, None)] for _ in range(workload.runs)]
        one, default = np.min(pairs, axis=0)
        least = LEAST_GAIN if workload.seconds >= LONG_SECONDS else 1 / MOST_SLOWDOWN
        is_missed = one / default < least
        missed += is_missed
        times = f"{one:9.3f} s {default:7.3f} s {one / default:5.2f}"
        print(f"{name:18} {count:12,} {times}{'  missed' if is_missed else ''}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
