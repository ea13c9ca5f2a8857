"""Tiled loops on data that are already checked, and the only way from Python to the C.

_packing, _products         words of bits: making them, and their linear-time reductions
_sparse                     the same words from a sparse matrix
_bitmatrix, _storage        BitMatrix, and its file
_hamming, _neighbours       counts for all pairs of packed columns, and for the nearest
_leads, _walks              errors on subsamples, for the win-share and half-sample priors
_pairs                      sums over pairs of real columns, and Catoni's pair variance
_distances, _condensed      the loop for each kind of column, and the pairs as one vector
_gaffke, _roots             Gaffke's tail and its inverse; the roots of kl and of the exact tails
_rounds                     limits on a weighted mean of strata
_logsumexp                  log-sum-exp along any axes
_spectrum, _binning         energies prepared for many temperatures
_rows, _weights             Gibbs laws on many vectors of energies; one law in full, and its draws
_closure, _triangles        shortest paths, and the proof that a matrix needs none shortened
_victories                  the sign tests of all pairs, and the closure of their order
_families                   Gibbs draws and tilted sums for many families at once
_sorting, _stumps           features in order and their distinct cuts; sums over those
_intervals, _rectangles     the passes of those classes, and of _half_planes
_tree_cuts, _tree_search    points laid out for the tree kernel, and the recursion above it
_bundles, _bundle_plans     many costs at once, and how each class takes them
_spectra, _tree_spectra     the number of members at each energy
_tree_labelings             every labeling of a few points by trees
_growing                    deep trees, and the vote over their prunings
_dask                       counts and partition functions on Dask arrays
"""

from pacbound._core import backend, backends, small_gibbs
from pacbound._core import hypergeometric_bound as hypergeometric_root
from pacbound._core import kl_inverse_scalar as kl_root
from pacbound._engine._bitmatrix import (
    BitMatrix,
    as_bits,
    distinct_columns,
    first_equal_columns,
    from_words,
    mix_by_total,
    one_hot,
    pack_two_values,
    packed_if_sparse,
    pick_columns,
    pick_rows,
)
from pacbound._engine._bundle_plans import (
    conjunction_plan,
    half_plane_plan,
    interval_plan,
    matrix_plan,
    rectangle_plan,
    stump_plan,
    tree_plan,
)
from pacbound._engine._bundles import (
    LARGEST_COST,
    Bundler,
    Plan,
    require_addable,
    require_unrounded,
    spans_many_sizes,
)
from pacbound._engine._closure import (
    close_paths,
    cycle_through,
    min_plus_product,
    refuse_non_edges,
    trace_path,
)
from pacbound._engine._condensed import condensed_pairs
from pacbound._engine._dask import dask_differences, dask_log_partition
from pacbound._engine._distances import (
    METRICS,
    distance_filler,
    fill_pair_variance,
    small_distances,
)
from pacbound._engine._families import Draws, draw_from_families
from pacbound._engine._gaffke import Points, beats, gaffke_limit, gaffke_limits, gaffke_log_tails
from pacbound._engine._growing import MOST_BINS, Examples, GrownTree
from pacbound._engine._half_planes import NO_DOUBT, Turns
from pacbound._engine._hamming import count_differences, difference_blocks, differences_to_joint
from pacbound._engine._intervals import Paths, cheapest_path
from pacbound._engine._leads import Contest
from pacbound._engine._logsumexp import (
    UNTILED_ENTRIES,
    add_log_weights,
    log_sum_into,
    log_sum_of_all,
)
from pacbound._engine._neighbours import MOST_SEARCHED, cover_columns, nearest_columns
from pacbound._engine._packing import NotBinaryError, allocate_words, clear_padding, count_dtype
from pacbound._engine._pairs import (
    comparison_grid,
    comparison_rows,
    log_products,
    log_wealths,
    padded_columns,
    real_pair_variance,
    squared_differences,
    take_padded,
    two_point_variance,
)
from pacbound._engine._rectangles import (
    CellList,
    count_rectangles,
    rectangle_cover,
    rectangle_gains,
)
from pacbound._engine._roots import binomial_roots, hypergeometric_roots, kl_roots
from pacbound._engine._rounds import rounds_limits
from pacbound._engine._rows import gibbs_rows
from pacbound._engine._sorting import copy_transposed, sort_features
from pacbound._engine._spectra import interval_spectrum, rectangle_spectrum, summed_counts
from pacbound._engine._spectrum import SHORT_SPECTRUM, Gibbs, Spectrum, checked_log_prior
from pacbound._engine._stumps import CutList, Limits, best_stump, can_bucket, count_splits
from pacbound._engine._tree_cuts import Cuts, Subset
from pacbound._engine._tree_labelings import tree_labelings
from pacbound._engine._tree_search import Search
from pacbound._engine._tree_spectra import Census
from pacbound._engine._victories import close_order, sign_victories
from pacbound._engine._walks import NO_ROW, Walk
from pacbound._engine._weights import draw_positions, gibbs_law, gibbs_quantiles, linear_log_sums

__all__ = [
    "LARGEST_COST",
    "METRICS",
    "MOST_BINS",
    "MOST_SEARCHED",
    "NO_DOUBT",
    "NO_ROW",
    "SHORT_SPECTRUM",
    "UNTILED_ENTRIES",
    "BitMatrix",
    "Bundler",
    "CellList",
    "Census",
    "Contest",
    "CutList",
    "Cuts",
    "Draws",
    "Examples",
    "Gibbs",
    "GrownTree",
    "Limits",
    "NotBinaryError",
    "Paths",
    "Plan",
    "Points",
    "Search",
    "Spectrum",
    "Subset",
    "Turns",
    "Walk",
    "add_log_weights",
    "allocate_words",
    "as_bits",
    "backend",
    "backends",
    "beats",
    "best_stump",
    "binomial_roots",
    "can_bucket",
    "cheapest_path",
    "checked_log_prior",
    "clear_padding",
    "close_order",
    "close_paths",
    "comparison_grid",
    "comparison_rows",
    "condensed_pairs",
    "conjunction_plan",
    "copy_transposed",
    "count_differences",
    "count_dtype",
    "count_rectangles",
    "count_splits",
    "cover_columns",
    "cycle_through",
    "dask_differences",
    "dask_log_partition",
    "difference_blocks",
    "differences_to_joint",
    "distance_filler",
    "distinct_columns",
    "draw_from_families",
    "draw_positions",
    "fill_pair_variance",
    "first_equal_columns",
    "from_words",
    "gaffke_limit",
    "gaffke_limits",
    "gaffke_log_tails",
    "gibbs_law",
    "gibbs_quantiles",
    "gibbs_rows",
    "half_plane_plan",
    "hypergeometric_root",
    "hypergeometric_roots",
    "interval_plan",
    "interval_spectrum",
    "kl_root",
    "kl_roots",
    "linear_log_sums",
    "log_products",
    "log_sum_into",
    "log_sum_of_all",
    "log_wealths",
    "matrix_plan",
    "min_plus_product",
    "mix_by_total",
    "nearest_columns",
    "one_hot",
    "pack_two_values",
    "packed_if_sparse",
    "padded_columns",
    "pick_columns",
    "pick_rows",
    "real_pair_variance",
    "rectangle_cover",
    "rectangle_gains",
    "rectangle_plan",
    "rectangle_spectrum",
    "refuse_non_edges",
    "require_addable",
    "require_unrounded",
    "rounds_limits",
    "sign_victories",
    "small_distances",
    "small_gibbs",
    "sort_features",
    "spans_many_sizes",
    "squared_differences",
    "stump_plan",
    "summed_counts",
    "take_padded",
    "trace_path",
    "tree_labelings",
    "tree_plan",
    "two_point_variance",
]
