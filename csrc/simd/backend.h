/* Begins the vector code of one back end, which PB_END_TARGET ends.
 *
 * Each vectorized.c is compiled as it is, for the portable back end, and again with each of
 * PB_AVX2, PB_AVX512 and PB_NEON defined. PB_FOR_BACKEND(name) adds the back end's name to that of
 * a table. It stays undefined where the back end belongs to another family of CPUs. */
#if defined(PB_AVX2) && defined(__x86_64__)
#include "avx2.h"
#elif defined(PB_AVX512) && defined(__x86_64__)
#include "avx512.h"
#elif defined(PB_NEON) && defined(__aarch64__)
#include "neon.h"
#elif !defined(PB_AVX2) && !defined(PB_AVX512) && !defined(PB_NEON)
#include "portable.h"
#endif

#ifdef PB_FOR_BACKEND
#include "elementary.h"

/* A tile of TILE_ROWS by TILE_VECTORS vectors, one more row and the temporaries fit the registers.
 */
enum { TILE_COLUMNS = TILE_VECTORS * LANES };
#endif
