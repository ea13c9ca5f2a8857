"""Prints the tables of docs/speed.md. Words on the command line pick the rows that contain one."""

from __future__ import annotations

import sys
from functools import partial

from benchmarks import THREADS, batch_workloads, job_workloads, limits, overheads
from benchmarks.timing import best_times
from benchmarks.workload import Workload
from pacbound import kernels


def row(name: str, work: Workload) -> str:
    ours = {workers: partial(work.ours, workers) for workers in (THREADS, 1)}
    bursts = dict(limits.bursts(work.limit) if work.limit else ())
    peers = {label: peer.run for label, peer in work.peers.items()}
    times, results = best_times(ours | peers | {burst: burst for burst in bursts})
    for label, peer in work.peers.items():
        peer.check(results[THREADS], results[label])
    seconds, share = times[THREADS], ""
    if work.limit:
        rate = max(operations / times[burst] for burst, operations in bursts.items())
        unit = limits.UNITS[work.limit]
        share = f"{work.operations / seconds / rate:.0%} of {rate / 1e9:,.0f} {unit}"
    ratios = [
        f"{times[label] / seconds:.3g}x {label}"
        for label in sorted(work.peers, key=times.__getitem__)
    ]
    memory = overheads.peak_megabytes(ours[THREADS])
    cells = [
        name,
        f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f}",
        "; ".join(ratios),
        share,
        f"{times[1] / seconds:.2f}",
        f"{memory:,.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main(words: list[str]) -> None:
    def wanted(name: str) -> bool:
        return not words or any(word in name for word in words)

    print(f"Back end {kernels.backend()}, {THREADS} threads.\n")
    print("| Work | ms | Speed against peers | Share of the limit | Gain over 1 thread | Peak MB |")
    print("|---|--:|---|---|--:|--:|")
    for name, make in (batch_workloads.WORKLOADS | job_workloads.WORKLOADS).items():
        if wanted(name):
            print(row(name, make()), flush=True)
    print("\n| Cost | Measured |\n|---|---|")
    for measure in overheads.MEASURES:
        for name, value in measure() if wanted(measure.__name__) else ():
            print(f"| {name} | {value} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
