/* AVX2 with FMA: 16 registers of four doubles. */
#ifdef __x86_64__
#include <immintrin.h>

#include "x86.h"

PB_BEGIN_TARGET("avx2,fma,popcnt")
#define LANES 4
#define TILE_ROWS 6
#define TILE_VECTORS 2
#include "generic/vector.h"

PB_INLINE vd vd_fma(vd a, vd b, vd c) { return _mm256_fmadd_pd(a, b, c); }
PB_INLINE vd vd_min(vd a, vd b) { return _mm256_min_pd(a, b); }
PB_INLINE vd vd_max(vd a, vd b) { return _mm256_max_pd(a, b); }
PB_INLINE vd vd_sqrt(vd a) { return _mm256_sqrt_pd(a); }

#include "generic/kernels.h"
PB_END_TARGET

const pb_backend pb_avx2 = {.name = "avx2", GENERIC_KERNELS, AVX2_COUNTING};
#endif
