/* The scalar side of sums of exponentials. */
#include <math.h>

#include "pacbound.h"

const pb_sum pb_empty_sum = {-INFINITY, 0, 0, 0};

void pb_merge_sums(pb_sum *into, const pb_sum *other) {
    pb_sum high = other->max > into->max ? *other : *into;
    pb_sum low = other->max > into->max ? *into : *other;
    if (!isfinite(high.max) || low.max == -INFINITY) {
        high.rest += low.rest; /* 0, or a NaN to pass on */
    } else {
        double kept = 1 + high.rest, added = (1 + low.rest) * exp(low.max - high.max);
        double share = added / (kept + added), remainder = kept / (kept + added);
        double gap = low.mean - high.mean;
        high.rest += added;
        high.mean += share * gap;
        high.spread = remainder * (high.spread + share * gap * gap) + share * low.spread;
    }
    *into = high;
}

double pb_log_of_sum(const pb_sum *sum) { return sum->max + log1p(sum->rest); }

/* Adds weight * u^k to moments[bin][k], where u in [-1/2, 1/2) is the place within the bin. */
void pb_bin_moments(const double *energy, const double *weights, ptrdiff_t n, double low,
                    double bins_per_unit, double *moments) {
    typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));
    for (ptrdiff_t i = 0; i < n; i++) {
        double place = (energy[i] - low) * bins_per_unit, weight = weights ? weights[i] : 1;
        ptrdiff_t bin = (ptrdiff_t)place;
        double u = place - (double)bin - 0.5, square = u * u;
        pair powers = {weight, weight * u}, *row = (pair *)(moments + bin * PB_BIN_MOMENTS);
        PB_UNROLL for (int k = 0; k < PB_BIN_MOMENTS / 2; k++, powers *= square) row[k] += powers;
    }
}
