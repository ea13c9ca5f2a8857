/* Compiling part of a file for an instruction set, whatever the flags of the build. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pacbound.h"

#define PB_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define PB_BEGIN_TARGET(features) \
    PB_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define PB_END_TARGET PB_PRAGMA(clang attribute pop)
#else
#define PB_BEGIN_TARGET(features) PB_PRAGMA(GCC push_options) PB_PRAGMA(GCC target(features))
#define PB_END_TARGET PB_PRAGMA(GCC pop_options)
#endif

/* hamming_avx2.c; these also serve AVX-512 CPUs that lack VPOPCNTDQ. */
int64_t pb_count_ones_avx2(const uint64_t *a, ptrdiff_t words);
int64_t pb_count_differences_avx2(const uint64_t *a, const uint64_t *b, ptrdiff_t words);
int pb_hamming_tile_avx2(pb_bits a, pb_bits b, ptrdiff_t words, int upper, int32_t *out,
                         ptrdiff_t out_stride);

#define AVX2_COUNTING                                                                  \
    .count_ones = pb_count_ones_avx2, .count_differences = pb_count_differences_avx2, \
    .hamming_tile = pb_hamming_tile_avx2, .tile_passes = 8
