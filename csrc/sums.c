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
