/* AVX-512: 32 registers of eight doubles. */
#include "avx512_intrinsics.h"

PB_BEGIN_TARGET(FLOAT_FEATURES)
#define PB_FOR_BACKEND(name) name##_avx512
#define LANES 8
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define SUM_BY_FMA(row, vector) 1 /* see avx2.h */
#define vu_look_up_16(low, high, index) \
    ((vu)_mm512_permutex2var_epi64((__m512i)(low), (__m512i)(index), (__m512i)(high)))
#define vb_min(a, b) ((vb)_mm512_min_epu8((__m512i)(a), (__m512i)(b)))
#define vs_min(a, b) ((vs)_mm512_min_epi16((__m512i)(a), (__m512i)(b)))
#define vs_max(a, b) ((vs)_mm512_max_epi16((__m512i)(a), (__m512i)(b)))
#define vb_add_saturated(a, b) ((vb)_mm512_adds_epu8((__m512i)(a), (__m512i)(b)))
#include "vector.h"

PB_INLINE vd vd_fma(vd a, vd b, vd c) { return _mm512_fmadd_pd(a, b, c); }
PB_INLINE vd vd_min(vd a, vd b) { return _mm512_min_pd(a, b); }
PB_INLINE vd vd_max(vd a, vd b) { return _mm512_max_pd(a, b); }
PB_INLINE vd vd_sqrt(vd a) { return _mm512_sqrt_pd(a); }
