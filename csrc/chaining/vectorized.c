/* This folder's vector code. It is compiled once for each back end; see simd/backend.h. */
#include "chaining.h"
#include "simd/backend.h"

#ifdef PB_FOR_BACKEND
#include "comparisons.h"
#include "min_plus.h"
#include "triangles.h"
PB_END_TARGET

const pb_chaining_kernels PB_FOR_BACKEND(pb_chaining) = {
    .min_plus = min_plus,
    .close_small = close_small,
    .reduced_range = reduced_range,
    .reduce_to_bytes = reduce_to_bytes,
    .rows_are_closed = rows_are_closed,
    .count_tight = count_tight,
    .comparison_row = comparison_row,
    .panel_width = TILE_COLUMNS,
};
#endif
