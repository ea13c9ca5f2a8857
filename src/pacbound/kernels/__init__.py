"""The hot loops: validated, tiled and threaded.

Examples are in rows and hypotheses in columns. `workers=None` uses the CPUs that the process is
allowed, and no result depends on the number of workers.
"""

from pacbound import _core
from pacbound._engine import BitMatrix, Gibbs, logsumexp, pack
from pacbound._memory import TooLargeError
from pacbound.kernels._chaining import (
    NegativeCycleError,
    ShortestPaths,
    floyd_warshall,
    min_plus,
    shortest_paths,
)
from pacbound.kernels._distances import column_distances, pair_variance
from pacbound.kernels._hamming import hamming_blocks, hamming_counts, joint_counts
from pacbound.kernels._neighbours import distinct_columns, greedy_cover, nearest
from pacbound.kernels._partition import gibbs, gibbs_draws, gibbs_weights, log_partition
from pacbound.kernels._tails import gaffke_tail

__all__ = [
    "BitMatrix",
    "Gibbs",
    "NegativeCycleError",
    "ShortestPaths",
    "TooLargeError",
    "backend",
    "backends",
    "column_distances",
    "distinct_columns",
    "floyd_warshall",
    "gaffke_tail",
    "gibbs",
    "gibbs_draws",
    "gibbs_weights",
    "greedy_cover",
    "hamming_blocks",
    "hamming_counts",
    "joint_counts",
    "log_partition",
    "logsumexp",
    "min_plus",
    "nearest",
    "pack",
    "pair_variance",
    "shortest_paths",
]


def backend() -> str:
    """The instruction set in use. The environment variable PACBOUND_BACKEND forces one."""
    return _core.backend()


def backends() -> tuple[str, ...]:
    """The instruction sets that this CPU runs, best first."""
    return _core.backends()
