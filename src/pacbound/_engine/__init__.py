"""Tiled loops on data that are already checked. `kernels` and the layers above it share them.

_packing, _products   words of bits: making them, and their linear-time reductions
_bitmatrix, _storage  BitMatrix, and its file
_pairs                sums over pairs of real columns, and Catoni's pair variance
_gaffke               Gaffke's tail, and its inverse
_logsumexp            log-sum-exp along any axes
_spectrum, _binning   energies prepared for many temperatures
_rows                 Gibbs laws on many vectors of energies
"""

from pacbound._engine._bitmatrix import (
    BitMatrix,
    as_bits,
    distinct_columns,
    first_equal_columns,
    one_hot,
    pack,
)
from pacbound._engine._gaffke import Points, gaffke_limit, gaffke_limits, gaffke_log_tails
from pacbound._engine._logsumexp import logsumexp
from pacbound._engine._packing import (
    NotBinaryError,
    allocate_words,
    clear_padding,
    count_dtype,
    pack_words,
)
from pacbound._engine._pairs import (
    mean_distances,
    padded_columns,
    pair_sums,
    real_pair_variance,
    two_point_variance,
)
from pacbound._engine._products import row_counts, take_rows
from pacbound._engine._rows import gibbs_rows
from pacbound._engine._spectrum import SHORT_SPECTRUM, Gibbs, Spectrum, checked_log_prior

__all__ = [
    "SHORT_SPECTRUM",
    "BitMatrix",
    "Gibbs",
    "NotBinaryError",
    "Points",
    "Spectrum",
    "allocate_words",
    "as_bits",
    "checked_log_prior",
    "clear_padding",
    "count_dtype",
    "distinct_columns",
    "first_equal_columns",
    "gaffke_limit",
    "gaffke_limits",
    "gaffke_log_tails",
    "gibbs_rows",
    "logsumexp",
    "mean_distances",
    "one_hot",
    "pack",
    "pack_words",
    "padded_columns",
    "pair_sums",
    "real_pair_variance",
    "row_counts",
    "take_rows",
    "two_point_variance",
]
