/* AVX2 with FMA: 16 registers of four doubles. */
#include <immintrin.h>

#include "x86.h"

PB_BEGIN_TARGET("avx2,fma,popcnt")
#define PB_FOR_BACKEND(name) name##_avx2
#define LANES 4
#define TILE_ROWS 4
#define TILE_VECTORS 2
/* AMD's cores run add and min on the same two pipes and multiply on two others. Writing three sums
 * in four as a * 1 + b, which rounds the same, keeps all four busy. */
#define SUM_BY_FMA(row, vector) ((vector) == 1 || (row) % 2)
/* GCC would otherwise finish one chain of operations before it starts the next. */
#define KEEP_IN_ORDER(vector) __asm__ volatile("" : "+x"(vector))
#define vd_load_floats(p) ((vd)_mm256_cvtps_pd(_mm_loadu_ps(p)))
#define floats_max(a, b) _mm256_max_ps(a, b)
#define vu_any(mask) _mm256_movemask_pd((__m256d)(mask))
#define vb_min(a, b) ((vb)_mm256_min_epu8((__m256i)(a), (__m256i)(b)))
#define vs_min(a, b) ((vs)_mm256_min_epi16((__m256i)(a), (__m256i)(b)))
#define vs_max(a, b) ((vs)_mm256_max_epi16((__m256i)(a), (__m256i)(b)))
#define vb_add_saturated(a, b) ((vb)_mm256_adds_epu8((__m256i)(a), (__m256i)(b)))
#include "vector.h"

PB_INLINE vd vd_fma(vd a, vd b, vd c) { return _mm256_fmadd_pd(a, b, c); }
PB_INLINE vd vd_min(vd a, vd b) { return _mm256_min_pd(a, b); }
PB_INLINE vd vd_max(vd a, vd b) { return _mm256_max_pd(a, b); }
PB_INLINE vd vd_sqrt(vd a) { return _mm256_sqrt_pd(a); }
