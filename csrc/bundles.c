/* From some columns of a matrix of costs to a bundle. */
#include "classes.h"

enum { POINTS_AHEAD = 16, CACHE_LINE = 64 };

/* Each point is in a line or two of its own, and the processor cannot guess either place. */
PB_INLINE void fetch_lanes(const double *row, ptrdiff_t lanes) {
    for (ptrdiff_t lane = 0; lane < lanes; lane += CACHE_LINE / sizeof *row) __builtin_prefetch(row + lane);
    __builtin_prefetch(row + lanes - 1);
}

PB_INLINE void add_points(const double *costs, ptrdiff_t n, ptrdiff_t stride, ptrdiff_t lanes,
                          const int64_t *places, double *restrict values) {
    for (ptrdiff_t i = 0; i < n; i++) {
        const ptrdiff_t later = pb_min(i + POINTS_AHEAD, n - 1);
        fetch_lanes(costs + later * stride, lanes);
        if (!places) {
            memcpy(values + i * PB_COSTS, costs + i * stride, lanes * sizeof *values);
            continue;
        }
        fetch_lanes(values + places[later] * PB_COSTS, lanes);
        double *row = values + places[i] * PB_COSTS;
        for (ptrdiff_t lane = 0; lane < lanes; lane++) row[lane] += costs[i * stride + lane];
    }
}

void pb_fill_bundle(const double *costs, ptrdiff_t n, ptrdiff_t stride, ptrdiff_t lanes,
                    const int64_t *places, double *values, ptrdiff_t rows) {
    if (places || lanes < PB_COSTS) memset(values, 0, rows * PB_COSTS * sizeof *values);
    if (lanes == PB_COSTS) /* compiled apart, with its loops unrolled */
        add_points(costs, n, stride, PB_COSTS, places, values);
    else
        add_points(costs, n, stride, lanes, places, values);
}

int pb_fill_bytes(const double *costs, ptrdiff_t n, ptrdiff_t stride, ptrdiff_t lanes,
                  int8_t *restrict values) {
    const double rounder = 0x1.8p52; /* adding it leaves the nearest integer in the lowest bits */
    for (ptrdiff_t i = 0; i < n; i++) {
        fetch_lanes(costs + pb_min(i + POINTS_AHEAD / 4, n - 1) * stride, lanes);
        uint64_t misfits = 0;
        for (ptrdiff_t lane = 0; lane < lanes; lane++) {
            const double cost = costs[i * stride + lane], shifted = cost + rounder;
            const double fraction = (shifted - rounder) - cost;
            uint64_t whole, zero, fraction_bits;
            memcpy(&whole, &shifted, sizeof whole);
            memcpy(&zero, &rounder, sizeof zero);
            memcpy(&fraction_bits, &fraction, sizeof fraction_bits);
            misfits |= fraction_bits << 1 | (whole - zero - INT8_MIN) >> 8;
            values[i * PB_BYTE_COSTS + lane] = (int8_t)whole;
        }
        if (misfits) return 0;
    }
    return 1;
}
