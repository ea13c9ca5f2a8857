"""Every row of the suite, by table."""

from __future__ import annotations

from collections.abc import Sequence

from benchmarks import batch_workloads, class_workloads, job_workloads, kernel_workloads
from benchmarks.workload import Row

TABLES = {
    "The hot loops": kernel_workloads.ROWS,
    "Hypothesis classes": class_workloads.ROWS,
    "Many costs at once": class_workloads.MANY_COSTS,
    "For other libraries": batch_workloads.ROWS,
    "Whole jobs": job_workloads.ROWS,
}
ROWS = [row for rows in TABLES.values() for row in rows]


def picked(rows: Sequence[Row], words: Sequence[str]) -> list[Row]:
    """Those whose name holds one of the words; with no words, all."""
    return [row for row in rows if not words or any(word in row.name() for word in words)]
