"""Speed and memory beside the peers: `python -m benchmarks`, or `pytest benchmarks`."""

import os

THREADS = 2

# Before any peer counts the CPUs, so that all of them get the same.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
