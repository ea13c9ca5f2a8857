/* AVX-512: 32 registers of eight doubles. VPOPCNTDQ is a separate feature, so there are two tables. */
#ifdef __x86_64__
#include "avx512.h"

PB_BEGIN_TARGET(FLOAT_FEATURES)
#define LANES 8
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define SUM_BY_FMA(row, vector) 1 /* see backend_avx2.c */
#define vu_look_up_16(low, high, index) \
    ((vu)_mm512_permutex2var_epi64((__m512i)(low), (__m512i)(index), (__m512i)(high)))
#define vb_min(a, b) ((vb)_mm512_min_epu8((__m512i)(a), (__m512i)(b)))
#define vs_min(a, b) ((vs)_mm512_min_epi16((__m512i)(a), (__m512i)(b)))
#define vs_max(a, b) ((vs)_mm512_max_epi16((__m512i)(a), (__m512i)(b)))
#define vb_add_saturated(a, b) ((vb)_mm512_adds_epu8((__m512i)(a), (__m512i)(b)))
#include "generic/vector.h"

PB_INLINE vd vd_fma(vd a, vd b, vd c) { return _mm512_fmadd_pd(a, b, c); }
PB_INLINE vd vd_min(vd a, vd b) { return _mm512_min_pd(a, b); }
PB_INLINE vd vd_max(vd a, vd b) { return _mm512_max_pd(a, b); }
PB_INLINE vd vd_sqrt(vd a) { return _mm512_sqrt_pd(a); }

#include "generic/kernels.h"
PB_END_TARGET

const pb_backend pb_avx512 = {.name = "avx512", GENERIC_KERNELS, AVX2_COUNTING};
const pb_backend pb_avx512_vpopcntdq = {.name = "avx512_vpopcntdq", GENERIC_KERNELS,
                                        .count_ones = pb_count_ones_avx512,
                                        .count_differences = pb_count_differences_avx512,
                                        .hamming_tile = pb_hamming_tile_avx512, .tile_passes = 4};
#endif
