/* AVX-512: 32 registers of eight doubles. VPOPCNTDQ is a separate feature, so there are two tables.
 * With PB_EMULATE_AVX512, the C tests run this file through SIMDe on a CPU that has only AVX2. */
#ifdef __x86_64__
#ifdef PB_EMULATE_AVX512
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#define FLOAT_FEATURES "avx2,fma"
#define COUNT_FEATURES "avx2,fma"
#else
#include <immintrin.h>
#define FLOAT_FEATURES "avx512f,avx512bw,avx512dq,fma"
#define COUNT_FEATURES "avx512f,avx512bw,avx512dq,fma,avx512vpopcntdq"
#endif

#include "x86.h"

PB_BEGIN_TARGET(FLOAT_FEATURES)
#define LANES 8
#define TILE_ROWS 6
#define TILE_VECTORS 4
#include "generic/vector.h"

PB_INLINE vd vd_fma(vd a, vd b, vd c) { return _mm512_fmadd_pd(a, b, c); }
PB_INLINE vd vd_min(vd a, vd b) { return _mm512_min_pd(a, b); }
PB_INLINE vd vd_max(vd a, vd b) { return _mm512_max_pd(a, b); }
PB_INLINE vd vd_sqrt(vd a) { return _mm512_sqrt_pd(a); }

#include "generic/kernels.h"
PB_END_TARGET

PB_BEGIN_TARGET(COUNT_FEATURES)
PB_INLINE int64_t count_bits(const uint64_t *a, const uint64_t *b, int paired, ptrdiff_t words) {
    vu totals = {0}, last = {0};
    ptrdiff_t w = 0;
    for (; w + LANES <= words; w += LANES) {
        vu x = paired ? vu_load(a + w) ^ vu_load(b + w) : vu_load(a + w);
        totals += (vu)_mm512_popcnt_epi64((__m512i)x);
    }
    for (int lane = 0; w < words; w++, lane++) last[lane] = paired ? a[w] ^ b[w] : a[w];
    totals += (vu)_mm512_popcnt_epi64((__m512i)last);
    uint64_t total = 0;
    for (int lane = 0; lane < LANES; lane++) total += totals[lane];
    return (int64_t)total;
}

static int64_t count_ones(const uint64_t *a, ptrdiff_t words) { return count_bits(a, a, 0, words); }

static int64_t count_differences(const uint64_t *a, const uint64_t *b, ptrdiff_t words) {
    return count_bits(a, b, 1, words);
}

/* Lanes are columns, 32 bits of each, so the counts need no horizontal sum. */
enum { COUNT_ROWS = 4, COUNT_VECTORS = 2, COUNT_COLUMNS = 16 * COUNT_VECTORS, COUNT_WORDS = 64 };
enum { XOR_OF_THREE = 0x96, CARRY_FROM_STAGES = 0x74 };

typedef uint32_t interleaved_word[2][COUNT_COLUMNS];

/* A carry-save adder takes both halves of a word in three ternary instructions, XORs included, and
 * leaves one popcount: five instructions where counting each half would take six. */
PB_INLINE void count_tile(const uint64_t *a[COUNT_ROWS], interleaved_word *panel, ptrdiff_t words,
                          int32_t counts[COUNT_ROWS][COUNT_COLUMNS]) {
    __m512i ones[COUNT_ROWS][COUNT_VECTORS], twos[COUNT_ROWS][COUNT_VECTORS];
    PB_UNROLL for (int i = 0; i < COUNT_ROWS; i++)
        PB_UNROLL for (int v = 0; v < COUNT_VECTORS; v++)
            ones[i][v] = twos[i][v] = _mm512_setzero_si512();
    for (ptrdiff_t w = 0; w < words; w++)
        PB_UNROLL for (int i = 0; i < COUNT_ROWS; i++) {
            int32_t halves[2];
            memcpy(halves, a[i] + w, sizeof halves);
            __m512i low = _mm512_set1_epi32(halves[0]), high = _mm512_set1_epi32(halves[1]);
            PB_UNROLL for (int v = 0; v < COUNT_VECTORS; v++) {
                __m512i b_low = _mm512_loadu_si512(panel[w][0] + 16 * v);
                __m512i b_high = _mm512_loadu_si512(panel[w][1] + 16 * v);
                __m512i before = ones[i][v];
                __m512i between = _mm512_ternarylogic_epi32(before, low, b_low, XOR_OF_THREE);
                __m512i after = _mm512_ternarylogic_epi32(between, high, b_high, XOR_OF_THREE);
                /* A carry leaves whenever a stage turns a one into a zero. */
                __m512i carry =
                    _mm512_ternarylogic_epi32(before, between, after, CARRY_FROM_STAGES);
                ones[i][v] = after;
                twos[i][v] = _mm512_add_epi32(twos[i][v], _mm512_popcnt_epi32(carry));
            }
        }
    PB_UNROLL for (int i = 0; i < COUNT_ROWS; i++)
        PB_UNROLL for (int v = 0; v < COUNT_VECTORS; v++)
            _mm512_storeu_si512(counts[i] + 16 * v,
                                _mm512_add_epi32(_mm512_add_epi32(twos[i][v], twos[i][v]),
                                                 _mm512_popcnt_epi32(ones[i][v])));
}

static int hamming_tile(pb_bits a, pb_bits b, ptrdiff_t words, int upper, int32_t *out,
                        ptrdiff_t out_stride) {
    interleaved_word panel[COUNT_WORDS] __attribute__((aligned(64)));
    for (ptrdiff_t first = 0; first < words; first += COUNT_WORDS)
        for (ptrdiff_t left = 0; left < b.columns; left += COUNT_COLUMNS) {
            ptrdiff_t length = pb_min(COUNT_WORDS, words - first);
            ptrdiff_t width = pb_min(COUNT_COLUMNS, b.columns - left);
            ptrdiff_t height = upper ? pb_min(left + COUNT_COLUMNS, a.columns) : a.columns;
            for (ptrdiff_t j = 0; j < COUNT_COLUMNS; j++)
                for (ptrdiff_t w = 0; w < length; w++) {
                    uint64_t word = j < width ? b.words[(left + j) * b.stride + first + w] : 0;
                    panel[w][0][j] = (uint32_t)word;
                    panel[w][1][j] = (uint32_t)(word >> 32);
                }
            for (ptrdiff_t top = 0; top < height; top += COUNT_ROWS) {
                const uint64_t *columns[COUNT_ROWS];
                int32_t counts[COUNT_ROWS][COUNT_COLUMNS];
                for (int i = 0; i < COUNT_ROWS; i++)
                    columns[i] = a.words + pb_min(top + i, height - 1) * a.stride + first;
                count_tile(columns, panel, length, counts);
                for (ptrdiff_t i = 0; i < pb_min(COUNT_ROWS, height - top); i++) {
                    int32_t *row = out + (top + i) * out_stride + left;
                    for (ptrdiff_t j = 0; j < width; j++)
                        row[j] = (first ? row[j] : 0) + counts[i][j];
                }
            }
        }
    return PB_OK;
}
PB_END_TARGET

const pb_backend pb_avx512 = {.name = "avx512", GENERIC_KERNELS, AVX2_COUNTING};
const pb_backend pb_avx512_vpopcntdq = {.name = "avx512_vpopcntdq", GENERIC_KERNELS,
                                        .count_ones = count_ones,
                                        .count_differences = count_differences,
                                        .hamming_tile = hamming_tile};
#endif
