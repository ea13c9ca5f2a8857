/* Who leads whom: on a subsample, for the win-share prior, and through others, for ranks. */
#include "pacbound.h"

static uint64_t next_random(uint64_t *state) { /* SplitMix64 */
    uint64_t x = *state += 0x9E3779B97F4A7C15u;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

void pb_shuffle(int32_t *items, ptrdiff_t n, ptrdiff_t count, uint64_t seed) {
    for (ptrdiff_t i = 0; i < pb_min(count, n); i++) {
        uint32_t choices = (uint32_t)(n - i);
        uint64_t scaled;
        do scaled = (next_random(&seed) >> 32) * choices; /* rejection makes it exactly uniform */
        while ((uint32_t)scaled < choices && (uint32_t)scaled < -choices % choices);
        int32_t *other = items + i + (scaled >> 32), item = *other;
        *other = items[i], items[i] = item;
    }
}

/* Flips a row in the subsample, and returns a column's bit there. */
PB_INLINE int64_t flip(uint64_t *mask, const uint64_t *column, int32_t row) {
    mask[row / 64] ^= (uint64_t)1 << row % 64;
    return column[row / 64] >> row % 64 & 1;
}

int64_t pb_lower_lead(pb_bits losses, ptrdiff_t words, const int64_t *rivals, ptrdiff_t n_rivals,
                      int64_t chosen, const pb_lists *lists, int64_t lead, uint64_t *mask) {
    for (ptrdiff_t at = 0; at < n_rivals && lead >= 0; at++) {
        const uint64_t *column = losses.words + rivals[at] * losses.stride;
        int64_t size = pb_min(lead, lists->n_wrong) + pb_min(lists->size - lead, lists->n_right);
        int64_t errors = (size + pb_active->count_ones(column, words) -
                          pb_active->count_differences(column, mask, words)) / 2;
        for (; lead >= 0 && errors < lead + (rivals[at] < chosen); lead--) {
            if (lead == 0) continue;
            if (lead <= lists->n_wrong) errors -= flip(mask, column, lists->wrong[lead - 1]);
            if (lists->size - lead < lists->n_right)
                errors += flip(mask, column, lists->right[lists->size - lead]);
        }
    }
    return lead;
}

void pb_close_order(uint64_t *above, ptrdiff_t n, ptrdiff_t words, uint64_t *reached) {
    for (ptrdiff_t j = 0; j < n; j++) {
        uint64_t *own = above + j * words;
        for (ptrdiff_t w = 0; w < words; w++) reached[w] = 0;
        /* The nearest come first, as they bring most of the others along. */
        for (ptrdiff_t w = j / 64; w >= 0; w--) {
            for (uint64_t left; (left = own[w] & ~reached[w]);) {
                int bit = 63 - __builtin_clzll(left);
                const uint64_t *other = above + (64 * w + bit) * words;
                for (ptrdiff_t v = 0; v <= w; v++) reached[v] |= other[v];
                reached[w] |= (uint64_t)1 << bit;
            }
        }
        for (ptrdiff_t w = 0; w < words; w++) own[w] = reached[w];
    }
}
