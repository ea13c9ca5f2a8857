/* Sums of exponentials, in one pass over memory. A NaN anywhere makes the result NaN. */
enum { SUM_BLOCK = 512, SUM_VECTORS = 4, SUM_STEP = SUM_VECTORS * LANES };

PB_INLINE vd load_padded(const double *x, ptrdiff_t n, double padding) {
    if (n >= LANES) return vd_load(x);
    vd v = vd_set(padding);
    for (ptrdiff_t lane = 0; lane < n; lane++) v[lane] = x[lane];
    return v;
}

static double largest_of(const double *x, ptrdiff_t n) {
    vd top[SUM_VECTORS];
    PB_UNROLL for (int v = 0; v < SUM_VECTORS; v++) top[v] = vd_set(-INFINITY);
    ptrdiff_t i = 0;
    for (; i + SUM_STEP <= n; i += SUM_STEP)
        PB_UNROLL for (int v = 0; v < SUM_VECTORS; v++)
            top[v] = vd_max(vd_load(x + i + v * LANES), top[v]);
    for (; i < n; i += LANES) top[0] = vd_max(load_padded(x + i, n - i, -INFINITY), top[0]);
    return vd_largest(vd_max(vd_max(top[0], top[1]), vd_max(top[2], top[3])));
}

/* The sum of exp(x - shift), and the largest x: the sum is of use only if that is <= shift. */
static double shifted_sum(const double *x, ptrdiff_t n, double shift, double *largest) {
    vd total[SUM_VECTORS] = {{0}}, top = vd_set(-INFINITY);
    ptrdiff_t i = 0;
    for (; i + SUM_STEP <= n; i += SUM_STEP)
        PB_UNROLL for (int v = 0; v < SUM_VECTORS; v++) {
            vd value = vd_load(x + i + v * LANES);
            top = vd_max(value, top);
            total[v] = add_scaled_exp(total[v], value - shift);
        }
    for (; i < n; i += LANES) {
        vd value = load_padded(x + i, n - i, -INFINITY);
        top = vd_max(value, top);
        total[0] = add_scaled_exp(total[0], value - shift);
    }
    *largest = vd_largest(top);
    return vd_total((total[0] + total[1]) + (total[2] + total[3])) * EXP_UNSCALE;
}

static ptrdiff_t position_of(const double *x, ptrdiff_t n, double value) {
    ptrdiff_t i = 0;
    while (i < n - 1 && x[i] != value) i++;
    return i;
}

static void add_block(const double *x, ptrdiff_t n, pb_sum *sum) {
    pb_sum block = pb_empty_sum;
    if (isfinite(sum->max)) {
        /* Most blocks hold no new maximum, so sum first and check afterwards. */
        double total = shifted_sum(x, n, sum->max, &block.max);
        if (block.max <= sum->max) {
            sum->rest += total;
            return;
        }
    } else {
        block.max = largest_of(x, n);
    }
    if (isfinite(block.max)) {
        double unused;
        ptrdiff_t top = position_of(x, n, block.max);
        block.rest = shifted_sum(x, top, block.max, &unused) +
                     shifted_sum(x + top + 1, n - top - 1, block.max, &unused);
    } else {
        for (ptrdiff_t i = 0; i < n; i++)
            if (isnan(x[i])) block.rest = NAN;
    }
    pb_merge_sums(sum, &block);
}

static void sum_exp(const double *x, ptrdiff_t n, pb_sum *sum) {
    for (ptrdiff_t i = 0; i < n; i += SUM_BLOCK) add_block(x + i, pb_min(SUM_BLOCK, n - i), sum);
}

static void sum_exp_float(const float *x, ptrdiff_t n, pb_sum *sum) {
    double widened[SUM_BLOCK];
    for (ptrdiff_t i = 0; i < n; i += SUM_BLOCK) {
        ptrdiff_t count = pb_min(SUM_BLOCK, n - i);
        for (ptrdiff_t j = 0; j < count; j++) widened[j] = x[i + j];
        add_block(widened, count, sum);
    }
}

/* Many sums side by side, one to a lane: for columns of a matrix, and for short rows. */
enum { LANE_ROWS = 8, LANE_STRIP = 512 };

typedef struct {
    vd max, below, ties; /* the sum is exp(max) * (ties + below * EXP_UNSCALE) */
} lane_sum;

PB_INLINE vd load_lanes(const void *x, int is_float, ptrdiff_t at, ptrdiff_t stride,
                        ptrdiff_t lanes) {
    vd v;
    PB_UNROLL for (int lane = 0; lane < LANES; lane++) {
        ptrdiff_t index = at + (lane < lanes ? lane : 0) * stride;
        v[lane] = is_float ? ((const float *)x)[index] : ((const double *)x)[index];
    }
    return v;
}

PB_INLINE void add_lane_rows(const vd *values, ptrdiff_t rows, lane_sum *sum) {
    vd top = sum->max, zero = vd_set(0);
    for (ptrdiff_t row = 0; row < rows; row++) top = vd_max(values[row], top);
    vu raised = (vu)(top > sum->max);
    vd carried = (sum->ties + sum->below * EXP_UNSCALE) * scaled_exp(sum->max - top);
    vd below = vd_select(raised, carried, sum->below), ties = vd_select(raised, zero, sum->ties);
    for (ptrdiff_t row = 0; row < rows; row++) {
        vu tied = (vu)(values[row] == top);
        ties += (vd)(tied & (vu)vd_set(1));
        below += (vd)(~tied & (vu)scaled_exp(values[row] - top));
    }
    *sum = (lane_sum){top, below, ties};
}

PB_INLINE void sum_strip(const void *x, int is_float, ptrdiff_t start, ptrdiff_t n,
                         ptrdiff_t n_stride, ptrdiff_t lanes, ptrdiff_t lane_stride,
                         lane_sum *sums) {
    for (ptrdiff_t first = 0; first < n; first += LANE_ROWS) {
        ptrdiff_t rows = pb_min(LANE_ROWS, n - first);
        for (ptrdiff_t lane = 0; lane < lanes; lane += LANES) {
            vd values[LANE_ROWS];
            ptrdiff_t at = start + first * n_stride + lane * lane_stride;
            if (rows == LANE_ROWS && lane_stride == 1 && lane + LANES <= lanes) {
                PB_UNROLL for (int row = 0; row < LANE_ROWS; row++) {
                    ptrdiff_t here = at + row * n_stride, ahead = here + LANE_ROWS * n_stride;
                    values[row] = load_lanes(x, is_float, here, 1, LANES);
                    __builtin_prefetch((const void *)((uintptr_t)x + ahead * (is_float ? 4 : 8)));
                }
                add_lane_rows(values, LANE_ROWS, sums + lane / LANES);
            } else {
                for (ptrdiff_t row = 0; row < rows; row++)
                    values[row] =
                        load_lanes(x, is_float, at + row * n_stride, lane_stride, lanes - lane);
                add_lane_rows(values, rows, sums + lane / LANES);
            }
        }
    }
}

static void logsumexp_lanes(const void *x, int is_float, ptrdiff_t n, ptrdiff_t n_stride,
                            ptrdiff_t lanes, ptrdiff_t lane_stride, double *out) {
    lane_sum sums[LANE_STRIP / LANES];
    for (ptrdiff_t first = 0; first < lanes; first += LANE_STRIP) {
        ptrdiff_t width = pb_min(LANE_STRIP, lanes - first), start = first * lane_stride;
        for (ptrdiff_t lane = 0; lane < width; lane += LANES)
            sums[lane / LANES] = (lane_sum){vd_set(-INFINITY), vd_set(0), vd_set(1)};
        if (is_float)
            sum_strip(x, 1, start, n, n_stride, width, lane_stride, sums);
        else
            sum_strip(x, 0, start, n, n_stride, width, lane_stride, sums);
        for (ptrdiff_t lane = 0; lane < width; lane += LANES) {
            const lane_sum *sum = sums + lane / LANES;
            vd logarithm = log1p_of((sum->ties - 1) + sum->below * EXP_UNSCALE);
            for (ptrdiff_t i = 0; i < pb_min(LANES, width - lane); i++)
                out[first + lane + i] = sum->max[i] + logarithm[i];
        }
    }
}

/* The block's weighted mean and variance take two passes, both in cache, so nothing cancels. */
static void add_block_with_moments(double *exponents, const double *shifted, ptrdiff_t n,
                                   pb_sum *sum) {
    pb_sum block = {largest_of(exponents, n), 0, 0, 0};
    if (block.max == -INFINITY) return;
    ptrdiff_t top = position_of(exponents, n, block.max);
    exponents[top] = -INFINITY;
    vd weights[SUM_BLOCK / LANES], total = {0}, first = {0}, second = {0};
    for (ptrdiff_t i = 0; i < n; i += LANES) {
        vd weight = scaled_exp(load_padded(exponents + i, n - i, -INFINITY) - block.max);
        weights[i / LANES] = weight *= EXP_UNSCALE;
        total += weight;
        first = vd_fma(weight, load_padded(shifted + i, n - i, 0) - shifted[top], first);
    }
    block.rest = vd_total(total);
    double offset = vd_total(first) / (1 + block.rest);
    block.mean = shifted[top] + offset;
    for (ptrdiff_t i = 0; i < n; i += LANES) {
        vd deviation = load_padded(shifted + i, n - i, 0) - block.mean;
        second = vd_fma(weights[i / LANES] * deviation, deviation, second);
    }
    block.spread = (vd_total(second) + offset * offset) / (1 + block.rest);
    pb_merge_sums(sum, &block);
}

/* Adds prior * exp(-beta[t] * (energy - origin[t])) to sums[t]; log_prior may be NULL. */
static void gibbs_sums(const double *energy, const double *log_prior, ptrdiff_t n,
                       const double *beta, const double *origin, ptrdiff_t temperatures,
                       int moments, pb_sum *sums) {
    double shifted[SUM_BLOCK], exponents[SUM_BLOCK];
    for (ptrdiff_t first = 0; first < n; first += SUM_BLOCK) {
        ptrdiff_t count = pb_min(SUM_BLOCK, n - first);
        for (ptrdiff_t t = 0; t < temperatures; t++) {
            if (t == 0 || origin[t] != origin[t - 1])
                for (ptrdiff_t i = 0; i < count; i++) shifted[i] = energy[first + i] - origin[t];
            for (ptrdiff_t i = 0; i < count; i++)
                exponents[i] = (log_prior ? log_prior[first + i] : 0) - beta[t] * shifted[i];
            if (moments)
                add_block_with_moments(exponents, shifted, count, sums + t);
            else
                add_block(exponents, count, sums + t);
        }
    }
}
