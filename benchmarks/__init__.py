"""Speed and memory beside the peers: `python -m benchmarks`, or `pytest benchmarks`."""

import os

# Some machines hold NumPy's BLAS to older instructions, and a peer should run at its best.
for _variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_variable, None)

_allowed = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
THREADS = int(os.environ.get("BENCHMARK_THREADS", 2))
THREADS = min(THREADS, len(_allowed) if _allowed else os.cpu_count() or 1)

# Before any peer counts the CPUs, so that all of them get the same.
if _allowed:
    os.sched_setaffinity(0, _allowed[:THREADS])
for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[_variable] = str(THREADS)
