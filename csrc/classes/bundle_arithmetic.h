/* The arithmetic of a bundle: PB_COSTS costs side by side, one to a lane.
 *
 * Each recursion is written once. In its hard form a set of members is summed up by its least
 * energy, and in its soft form by its sum of exp(-energy). A soft bundle holds exp(-cost), so the
 * recursions need no exponential of their own. */
#include <math.h>

enum { COST_VECTORS = PB_COSTS / LANES, LONGEST_RUN = 256, EXPONENT_BIAS = 1023 };
#define EACH_COST_VECTOR PB_UNROLL for (int v = 0; v < COST_VECTORS; v++)

PB_INLINE vd no_member(int soft) { return vd_set(soft ? 0 : INFINITY); }
PB_INLINE vd no_cost(int soft) { return vd_set(soft ? 1 : 0); }
/* The members of two sets together; and the members that pay both costs. */
PB_INLINE vd pooled(int soft, vd a, vd b) { return soft ? a + b : vd_min(a, b); }
PB_INLINE vd chained(int soft, vd a, vd b) { return soft ? a * b : a + b; }

PB_INLINE vd bundle_row(const double *values, ptrdiff_t row, int v) {
    return vd_load(values + row * PB_COSTS + v * LANES);
}

/* So many factors keep a product within exp(nats) of 1. */
PB_INLINE ptrdiff_t run_length(int soft, pb_bundle bundle, double nats) {
    return !soft || bundle.largest * LONGEST_RUN <= nats ? LONGEST_RUN
                                                         : (ptrdiff_t)(nats / bundle.largest);
}

static void weigh_bundle(double *values, ptrdiff_t rows) {
    for (ptrdiff_t row = 0; row < rows; row++) EACH_COST_VECTOR {
            vd weight = scaled_exp(-bundle_row(values, row, v)) * EXP_UNSCALE;
            vd_store(values + row * PB_COSTS + v * LANES, weight);
        }
}

/* What is carried from run to run. A soft total is value * 2^exponent, and so cannot overflow. */
typedef struct {
    vd value, exponent;
} wide_total;

static const double EXPONENT_OF_ZERO = -1e18, LEAST_SHIFT = -1000;

/* For a whole exponent of at most 0. The floor adds far less than a rounding error to any sum. */
PB_INLINE vd power_of_two(vd exponent) {
    vd shifted = vd_max(exponent, vd_set(LEAST_SHIFT)) + (0x1p52 + EXPONENT_BIAS);
    return (vd)((vu)shifted << 52);
}

/* Moves the value's own exponent out, which leaves it in [1, 2). */
PB_INLINE wide_total normalized_total(vd value, vd exponent) {
    const uint64_t mantissa = ((uint64_t)1 << 52) - 1;
    vd own = (vd)((vu)value >> 52 | (vu)vd_set(0x1p52)) - (0x1p52 + EXPONENT_BIAS);
    own = vd_select((vu)(value == 0), vd_set(EXPONENT_OF_ZERO), own);
    return (wide_total){(vd)(((vu)value & mantissa) | (vu)vd_set(1)), exponent + own};
}

PB_INLINE wide_total total_of(int soft, vd value) {
    return soft ? normalized_total(value, vd_set(0)) : (wide_total){value, vd_set(0)};
}

PB_INLINE wide_total chained_totals(int soft, wide_total a, wide_total b) {
    if (!soft) return total_of(soft, a.value + b.value);
    return normalized_total(a.value * b.value, a.exponent + b.exponent);
}

PB_INLINE wide_total pooled_totals(int soft, wide_total a, wide_total b) {
    if (!soft) return total_of(soft, vd_min(a.value, b.value));
    vd top = vd_max(a.exponent, b.exponent);
    vd sum = a.value * power_of_two(a.exponent - top) + b.value * power_of_two(b.exponent - top);
    return normalized_total(sum, top);
}

/* The least energy, or minus the log of the sum. */
PB_INLINE void store_total(int soft, wide_total total, int v, double *out) {
    for (int lane = 0; lane < LANES; lane++) {
        double value = total.value[lane];
        out[v * LANES + lane] = soft ? -(log(value) + LOG_2 * total.exponent[lane]) : value;
    }
}
