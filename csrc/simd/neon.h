/* NEON, which every 64-bit Arm CPU has. */
#include <arm_neon.h>
#include <math.h>

#define PB_FOR_BACKEND(name) name##_neon
#define PB_END_TARGET /* this back end needs no target of its own */
#define LANES 2
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define vb_min(a, b) ((vb)vminq_u8((uint8x16_t)(a), (uint8x16_t)(b)))
#define vs_min(a, b) ((vs)vminq_s16((int16x8_t)(a), (int16x8_t)(b)))
#define vs_max(a, b) ((vs)vmaxq_s16((int16x8_t)(a), (int16x8_t)(b)))
#define vb_add_saturated(a, b) ((vb)vqaddq_u8((uint8x16_t)(a), (uint8x16_t)(b)))
#include "vector.h"

PB_INLINE vd vd_fma(vd a, vd b, vd c) { return vfmaq_f64(c, a, b); }
PB_INLINE vd vd_min(vd a, vd b) { return vminq_f64(a, b); }
PB_INLINE vd vd_max(vd a, vd b) { return vd_select((vu)(a > b), a, b); }
PB_INLINE vd vd_sqrt(vd a) { return vsqrtq_f64(a); }
