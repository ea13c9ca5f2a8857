/* This folder's vector code. It is compiled once for each back end; see simd/backend.h. */
#include "tails.h"
#include "simd/backend.h"

#ifdef PB_FOR_BACKEND
#include "binomial_ratios.h"
#include "gaffke_passes.h"
#include "kl_inverse.h"
#include "rounds.h"
PB_END_TARGET

const pb_tails_kernels PB_FOR_BACKEND(pb_tails) = {
    .first_standing = first_standing,
    .kl_inverse = kl_inverse,
    .binomial_ratios = binomial_ratios,
    .tilt_differences = tilt_differences,
    .tilt_terms = tilt_terms,
    .node_products = node_products,
};
#endif
