"""`read` beside Arrow's own reader, on 100 MB of each shape of CSV, and on JSON lines.

python -m benchmarks.reading [FOLDER]

With FOLDER, which holds another build of pacbound, that build is timed too.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import THREADS

LONG = {"model": "model", "example": "task", "value": "passed", "scores": True}
ROUNDS = 3
# Each call has a process of its own, for its peak of memory. The imports are not timed.
PROGRAM = """
import sys, time, pandas, pyarrow, pyarrow.compute, pyarrow.csv, pyarrow.json
from pacbound import read
path = sys.argv[1]
pyarrow.set_cpu_count({threads})
start = time.perf_counter()
{call}
print(time.perf_counter() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
# With its default of 1 MiB, Arrow takes several times as long on very wide rows.
ARROW = "pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(block_size=1 << 24))"
ARROW_JSON = "pyarrow.json.read_json(path)"
rng = np.random.default_rng(0)


def wide(rows: int, columns: int, real: bool, ids: bool = False) -> pd.DataFrame:
    shape = rows, columns
    values = rng.random(shape) if real else rng.integers(2, size=shape, dtype=np.int8)
    frame = pd.DataFrame(values).add_prefix("m")
    if ids:
        frame.insert(0, "id", [f"q{row}" for row in range(rows)])
    return frame


def long(examples: int, models: int) -> pd.DataFrame:
    frame = wide(examples, models, False, True).rename(columns={"id": "task"})
    return frame.melt("task", var_name="model", value_name="passed")


SHAPES: dict[str, Callable[[], pd.DataFrame]] = {
    "0/1, 10^6 x 50": partial(wide, 10**6, 50, False),
    "0/1, 1,000 x 50,000": partial(wide, 1000, 50_000, False),
    "0/1, 2 x 10^6 x 20, text ids": partial(wide, 2 * 10**6, 20, False, True),
    "real, 260,000 x 20": partial(wide, 260_000, 20, True),
    "real, 260,000 x 20, text ids": partial(wide, 260_000, 20, True, True),
    "real, 260 x 20,000": partial(wide, 260, 20_000, True),
    "long, 6.6 x 10^6 rows": partial(long, 110_000, 60),
    "long, 200,000 JSON lines": partial(long, 20_000, 10),
}


def measure(call: str, path: Path, build: str | None) -> tuple[float, float]:
    """Seconds, and the peak in MB."""
    environment = os.environ | ({"PYTHONPATH": build} if build else {})
    program = PROGRAM.format(call=call, threads=THREADS)
    output = subprocess.check_output([sys.executable, "-c", program, path], env=environment)
    seconds, peak = map(float, output.split())
    return seconds, peak / 1000


def main(other: str | None = None) -> None:
    peers = ["Arrow", *(["the other build"] if other else [])]
    print(f"| File | MB | Seconds | Peak MB | {' | '.join(f'Over {x}' for x in peers)} |")
    print("|---|" + "--:|" * (3 + len(peers)))
    for name, make in SHAPES.items():
        ours = f"read(path, workers={THREADS}, **{LONG if name.startswith('long') else {}})"
        is_json = "JSON" in name
        calls = [(ours, None), (ARROW_JSON if is_json else ARROW, None), (ours, other)]
        with tempfile.TemporaryDirectory() as folder:
            if is_json:
                make().to_json(path := Path(folder, "table.jsonl"), orient="records", lines=True)
            else:
                make().to_csv(path := Path(folder, "table.csv"), index=False)
            turn = calls[: 1 + len(peers)]
            rounds = [[measure(call, path, build) for call, build in turn] for _ in range(ROUNDS)]
            size = path.stat().st_size / 1e6
        (seconds, peak), *theirs = np.min(rounds, axis=0)
        ratios = " | ".join(f"{seconds / their_seconds:.2g}" for their_seconds, _ in theirs)
        print(f"| {name} | {size:.0f} | {seconds:.2f} | {peak:.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
