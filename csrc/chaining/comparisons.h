/* One row of the bounds between the candidates of Catoni's selection: for each rival, the least
 * over a grid of Phi^-1(gap + variance + nats / alpha). It rounds as `upper_mean` in terms.py does.
 */

PB_INLINE vd raised(vd x) { return vd_fma((vd)((vu)x & INT64_MAX), vd_set(0x1p-48), x); }

/* 1 - exp(-x), to a few units in the last place, for x >= -500. */
PB_INLINE vd one_minus_exp(vd x) {
    vd power, exponent = vd_max(-x, vd_set(-60)); /* beyond which it is 1 */
    vd k = nearest_power(exponent, &power);
    vd rest = vd_fma(k, vd_set(-LOG_2_LOW), vd_fma(k, vd_set(-LOG_2_HIGH), exponent));
    power *= EXP_UNSCALE;
    return vd_fma(-power, rest + exp_remainder(rest), 1 - power);
}

/* The same where |x| <= log(2) / 2, as it is unless the sample is small. */
PB_INLINE vd one_minus_exp_near_0(vd x) { return x - exp_remainder(-x); }

static void comparison_row(const pb_comparisons *c, ptrdiff_t t, const double *squares,
                           double *out) {
    const double per_example = 1 / c->examples;
    for (ptrdiff_t u = 0; u < c->candidates; u += LANES) {
        const ptrdiff_t left = c->candidates - u;
        const vd square = load_padded(squares + u, left, 0);
        const vd gap = load_padded(c->risks + u, left, 0) - c->risks[t];
        const vd skew = c->is_binary ? gap : square, safe_gap = gap + c->gap_error;
        const vd nats = load_padded(c->prices + u, left, 0) + (c->prices[t] - c->log_level);
        const vd price = raised(nats) * per_example;
        vd least = vd_set(INFINITY);
        for (ptrdiff_t step = 0; step < c->steps; step++) {
            const double scale = c->alpha[step] * per_example;
            vd variance = vd_fma(skew, vd_set(c->by_gap[step]), square * c->by_square[step]);
            vd x = vd_fma(raised(safe_gap + variance), vd_set(scale), price);
            int is_far = vu_any((vu)(x * x > LOG_2 * LOG_2 / 4));
            vd rise = is_far ? one_minus_exp(x) : one_minus_exp_near_0(x);
            least = vd_min(least, rise * (1 / scale));
        }
        store_part(out + u, left, raised(least));
    }
}
