/* Who leads whom: on a subsample, for the win-share prior, and through others, for ranks. */
#include "pacbound.h"

static uint64_t next_random(uint64_t *state) { /* SplitMix64 */
    *state += 0x9E3779B97F4A7C15u;
    uint64_t x = *state;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

/* Scales 32 random bits, and rejects the few products that would make some results likelier. */
PB_INLINE uint32_t random_below(uint32_t choices, uint64_t *state) {
    for (;;) {
        uint64_t scaled = (next_random(state) >> 32) * choices;
        uint32_t fraction = (uint32_t)scaled;
        /* The first test nearly always spares the division in the second. */
        if (fraction >= choices || fraction >= -choices % choices) return scaled >> 32;
    }
}

void pb_shuffle(int32_t *items, ptrdiff_t n, ptrdiff_t count, uint64_t seed) {
    for (ptrdiff_t i = 0; i < pb_min(count, n); i++) {
        ptrdiff_t other = i + random_below((uint32_t)(n - i), &seed);
        int32_t item = items[other];
        items[other] = items[i];
        items[i] = item;
    }
}

/* Flips a row in the subsample, and returns a column's bit there. */
PB_INLINE int64_t flip(uint64_t *mask, const uint64_t *column, int32_t row) {
    mask[row / 64] ^= (uint64_t)1 << row % 64;
    return column[row / 64] >> row % 64 & 1;
}

int64_t pb_lower_lead(pb_bits losses, ptrdiff_t words, const int64_t *rivals, ptrdiff_t n_rivals,
                      const uint8_t *wins_ties, const pb_lists *lists, int64_t lead,
                      uint64_t *mask) {
    for (ptrdiff_t at = 0; at < n_rivals && lead >= 0; at++) {
        const uint64_t *column = losses.words + rivals[at] * losses.stride;
        int64_t margin = wins_ties[rivals[at]];
        int64_t size = pb_min(lead, lists->n_wrong) + pb_min(lists->size - lead, lists->n_right);
        int64_t all_errors = pb_active->count_ones(column, words);
        int64_t errors = (size + all_errors - pb_active->count_differences(column, mask, words)) / 2;
        /* Each step swaps the last wrong row of the subsample for the next right one. */
        for (; errors < lead + margin; lead--) {
            if (lead == 0) return -1;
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
