/* A stable radix sort of a feature. NumPy's argsort is slow on some CPUs with AVX-512.
 *
 * A *record* is one word: the 32 leading bits in which the keys differ, above the point's number.
 * Points that those bits cannot tell apart are then sorted among themselves, by the next 32. */
#include "classes.h"

enum {
    MOST_INSERTED = 32,
    NARROW_BITS = 8,
    WIDE_BITS = 11, /* three passes and not four, but more counters to clear */
    WIDE_FROM = 4096,
    MOST_PASSES = 4,
    POINT_BITS = 32
};

typedef struct {
    pb_features x;
    ptrdiff_t row; /* where the feature starts */
    uint64_t *records, *spare;
    pb_pacer *pacer;
} sorter;

static void insertion_sort(uint64_t *keys, uint32_t *order, ptrdiff_t n, uint8_t *is_cut) {
    for (ptrdiff_t i = 1; i < n; i++) {
        uint64_t key = keys[i];
        uint32_t point = order[i];
        ptrdiff_t place = i;
        for (; place > 0 && keys[place - 1] > key; place--) {
            keys[place] = keys[place - 1];
            order[place] = order[place - 1];
        }
        keys[place] = key;
        order[place] = point;
    }
    for (ptrdiff_t i = 1; i < n; i++) is_cut[i] = keys[i] != keys[i - 1];
}

PB_INLINE uint32_t digit(uint64_t record, int bits, int pass) {
    return (uint32_t)(record >> (POINT_BITS + bits * pass)) & ((1u << bits) - 1);
}

/* Returns whichever of the two buffers holds the result, or NULL if it was interrupted. */
PB_INLINE uint64_t *radix_sort(const sorter *s, ptrdiff_t n, int bits) {
    const int passes = (64 - POINT_BITS + bits - 1) / bits;
    uint32_t places[MOST_PASSES][1 << WIDE_BITS];
    uint64_t *from = s->records, *to = s->spare;
    for (int pass = 0; pass < passes; pass++) memset(places[pass], 0, sizeof **places << bits);
    for (ptrdiff_t i = 0; i < n; i++)
        PB_UNROLL for (int pass = 0; pass < passes; pass++) places[pass][digit(from[i], bits, pass)]++;

    for (int pass = 0; pass < passes; pass++) {
        uint32_t *next = places[pass], start = 0;
        if (next[digit(from[0], bits, pass)] == n) continue; /* they all have this digit */
        if (pb_pace(s->pacer, n)) return NULL;
        for (int value = 0; value < 1 << bits; value++) {
            uint32_t count = next[value];
            next[value] = start;
            start += count;
        }
        for (ptrdiff_t i = 0; i < n; i++) to[next[digit(from[i], bits, pass)]++] = from[i];
        uint64_t *filled = to;
        to = from;
        from = filled;
    }
    return from;
}

PB_INLINE void gather_as(pb_number type, const sorter *s, const uint32_t *order, ptrdiff_t n,
                         uint64_t range[2]) {
    pb_features x = {s->x.values, type, s->x.n};
    uint64_t low = UINT64_MAX, high = 0, *keys = s->records;
    ptrdiff_t row = s->row;
    for (ptrdiff_t i = 0; i < n; i++) {
        uint64_t key = pb_key(x, row + order[i]);
        keys[i] = key;
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    range[0] = low;
    range[1] = high;
}

/* Puts the points' keys in the records' place, and gives their range. */
static void gather_keys(const sorter *s, const uint32_t *order, ptrdiff_t n, uint64_t range[2]) {
    if (s->x.type == PB_FLOAT32)
        gather_as(PB_FLOAT32, s, order, n, range);
    else if (s->x.type == PB_FLOAT64)
        gather_as(PB_FLOAT64, s, order, n, range);
    else
        gather_as(s->x.type, s, order, n, range);
}

static int sort_points(const sorter *s, uint32_t *order, ptrdiff_t n, uint8_t *is_cut);

static int sort_each_tie(const sorter *s, uint32_t *order, ptrdiff_t n, uint8_t *is_cut) {
    const uint8_t *tie;
    for (ptrdiff_t stop = 1; stop < n && (tie = memchr(is_cut + stop, 0, n - stop));) {
        ptrdiff_t start = tie - is_cut - 1;
        for (stop = start + 2; stop < n && !is_cut[stop];) stop++;
        int status = sort_points(s, order + start, stop - start, is_cut + start);
        if (status != PB_OK) return status;
    }
    return PB_OK;
}

/* Sorts the n points that `order` holds, and sets is_cut from 1 to n - 1. */
static int sort_points(const sorter *s, uint32_t *restrict order, ptrdiff_t n,
                       uint8_t *restrict is_cut) {
    uint64_t range[2], *records = s->records;
    gather_keys(s, order, n, range);
    if (range[0] == range[1]) {
        memset(is_cut + 1, 0, n - 1);
        return PB_OK;
    }
    if (n <= MOST_INSERTED) {
        insertion_sort(records, order, n, is_cut);
        return PB_OK;
    }
    const uint64_t low = range[0];
    const int shared_bits = __builtin_clzll(range[1] - low);
    for (ptrdiff_t i = 0; i < n; i++) {
        uint64_t leading = (records[i] - low) << shared_bits >> POINT_BITS;
        records[i] = leading << POINT_BITS | order[i];
    }
    const uint64_t *sorted = n < WIDE_FROM ? radix_sort(s, n, NARROW_BITS) : radix_sort(s, n, WIDE_BITS);
    if (!sorted) return PB_INTERRUPTED;
    for (ptrdiff_t i = 0; i < n; i++) order[i] = (uint32_t)sorted[i];
    for (ptrdiff_t i = 1; i < n; i++)
        is_cut[i] = (uint32_t)(sorted[i] >> POINT_BITS) != (uint32_t)(sorted[i - 1] >> POINT_BITS);
    int has_every_bit = shared_bits >= POINT_BITS;
    return has_every_bit ? PB_OK : sort_each_tie(s, order, n, is_cut);
}

int pb_sort_feature(pb_features x, ptrdiff_t feature, uint64_t *scratch, pb_pacer *pacer,
                    uint32_t *order, uint8_t *is_cut) {
    sorter s = {x, feature * x.n, scratch, scratch + x.n, pacer};
    for (ptrdiff_t i = 0; i < x.n; i++) order[i] = (uint32_t)i;
    is_cut[0] = is_cut[x.n] = 0;
    return sort_points(&s, order, x.n, is_cut);
}
