"""`read` beside `pandas.read_csv`, on 100 MB of each shape: python -m benchmarks.reading."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pacbound as pb
from benchmarks import THREADS
from benchmarks.timing import best_times

LONG = {"model": "model", "example": "task", "value": "passed"}
PEAK = (
    "import sys, pacbound as pb; pb.read(sys.argv[1], **{options});"
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
)
rng = np.random.default_rng(0)


def wide(rows: int, columns: int, real: bool, ids: bool = False) -> pd.DataFrame:
    shape = rows, columns
    values = rng.random(shape) if real else rng.integers(2, size=shape, dtype=np.int8)
    frame = pd.DataFrame(values).add_prefix("m")
    if ids:
        frame.insert(0, "id", [f"q{row}" for row in range(rows)])
    return frame


def long() -> pd.DataFrame:
    frame = wide(110_000, 60, False, True).rename(columns={"id": "task"})
    return frame.melt("task", var_name="model", value_name="passed")


SHAPES: dict[str, Callable[[], pd.DataFrame]] = {
    "0/1, 10^6 x 50": partial(wide, 10**6, 50, False),
    "0/1, 1,000 x 50,000": partial(wide, 1000, 50_000, False),
    "0/1, 2 x 10^6 x 20, text ids": partial(wide, 2 * 10**6, 20, False, True),
    "real, 260,000 x 20": partial(wide, 260_000, 20, True),
    "real, 260,000 x 20, text ids": partial(wide, 260_000, 20, True, True),
    "real, 260 x 20,000": partial(wide, 260, 20_000, True),
    "long, 6.6 x 10^6 rows": long,
}


def main() -> None:
    print(
        "| File | MB | Seconds | Time over pandas | Peak MB of the process |\n|---|--:|--:|--:|--:|"
    )
    for name, make in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            make().to_csv(path := Path(folder, "table.csv"), index=False)
            options = LONG if make is long else {}
            ours = partial(pb.read, path, workers=THREADS, **options)
            times, _ = best_times({"ours": ours, "pandas": partial(pd.read_csv, path)})
            peak = subprocess.check_output(
                [sys.executable, "-c", PEAK.format(options=options), path]
            )
            ratio, size = times["ours"] / times["pandas"], path.stat().st_size / 1e6
            print(
                f"| {name} | {size:.0f} | {times['ours']:.2f} | {ratio:.2g} | {int(peak) // 1000} |"
            )


if __name__ == "__main__":
    main()
