/* Hamming distances on a CPU that may have no instruction for counting bits. */
#include "distances.h"

enum { WORDS_PER_BYTE_SUM = 31 }; /* so many counts of up to 8 fit a byte */

/* Counts within bytes, and adds the bytes up only when they could overflow. */
PB_INLINE int64_t count_bits(const uint64_t *a, const uint64_t *b, int paired, ptrdiff_t words) {
    int64_t total = 0;
    for (ptrdiff_t first = 0; first < words; first += WORDS_PER_BYTE_SUM) {
        uint64_t bytes = 0;
        for (ptrdiff_t w = first; w < pb_min(first + WORDS_PER_BYTE_SUM, words); w++) {
            uint64_t x = paired ? a[w] ^ b[w] : a[w];
            x -= (x >> 1) & 0x5555555555555555;
            x = (x & 0x3333333333333333) + ((x >> 2) & 0x3333333333333333);
            bytes += (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
        }
        uint64_t halves = (bytes & 0x00ff00ff00ff00ff) + ((bytes >> 8) & 0x00ff00ff00ff00ff);
        total += (int64_t)((halves * 0x0001000100010001) >> 48);
    }
    return total;
}

static int64_t count_ones(const uint64_t *a, ptrdiff_t words) { return count_bits(a, a, 0, words); }

static int64_t count_differences(const uint64_t *a, const uint64_t *b, ptrdiff_t words) {
    return count_bits(a, b, 1, words);
}

const pb_counting_kernels pb_counting_portable = {
    .count_ones = count_ones,
    .count_differences = count_differences,
};
