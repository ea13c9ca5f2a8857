"""Fast loops on arrays: packed 0/1 matrices, distances, Gibbs laws and shortest paths.

Examples are in rows, and hypotheses (the candidate models) in columns. An input may have any real
dtype and memory layout, or be anything with the array protocol or DLPack, such as a CPU tensor of
PyTorch or JAX. Where a `BitMatrix` is taken, so is one of SciPy's sparse matrices of zeros and
ones. An input is never modified, unless it is also given as ``out``.

Functions with a large result take ``out``, a writeable, C-contiguous array of the result's shape
and dtype, which they fill and return. A result that cannot fit in memory raises `TooLargeError`.
No result depends on ``workers``, the number of threads.

For threads, Dask, data beyond memory and instruction sets, see docs/kernels.md.
"""

from pacbound import _core
from pacbound._base.memory import TooLargeError
from pacbound.kernels._chaining.floyd_warshall import (
    NegativeCycleError,
    ShortestPaths,
    floyd_warshall,
    min_plus,
    shortest_paths,
)
from pacbound.kernels._distances.bit_matrix import BitMatrix, pack
from pacbound.kernels._distances.columns import column_distances, pair_variance
from pacbound.kernels._distances.hamming import hamming_blocks, hamming_counts, joint_counts
from pacbound.kernels._distances.neighbours import distinct_columns, greedy_cover, nearest
from pacbound.kernels._gibbs.energies import Gibbs
from pacbound.kernels._gibbs.laws import gibbs_draws, gibbs_weights
from pacbound.kernels._gibbs.logsumexp import logsumexp
from pacbound.kernels._gibbs.partition import gibbs, log_partition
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
    """Name the instruction set that the kernels run on.

    It is chosen at import: the first of `backends`, unless the environment variable
    ``PACBOUND_BACKEND`` names another of them. See docs/kernels.md.

    Returns
    -------
    str
        A name such as ``"avx2"`` or ``"portable"``.

    Examples
    --------
    >>> from pacbound import kernels
    >>> kernels.backend() in kernels.backends()
    True
    """
    return _core.backend()


def backends() -> tuple[str, ...]:
    """List the instruction sets that the kernels can use on this CPU.

    Returns
    -------
    tuple of str
        The names that ``PACBOUND_BACKEND`` may take, best first.

    See Also
    --------
    backend : The one in use.

    Examples
    --------
    The last runs on any CPU.

    >>> from pacbound import kernels
    >>> kernels.backends()[-1]
    'portable'
    """
    return _core.backends()
