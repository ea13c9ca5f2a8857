/* The roots of kl(q, p) = c, rounded away from q.
 *
 * Moving p away from q shrinks one of the two masses, s, to s exp(-u), and adds d = s - s exp(-u)
 * to the other, t. Then kl = s (u + expm1(-u)) + t (d/t - log1p(d/t)): two non-negative terms, and
 * convex in u with slope d/(t + d). So every Newton step lands beyond the root, on the safe side.
 */
enum { KL_BLOCK = 64, KL_NEWTON_STEPS = 4 };

#define KL_LONGEST 800.0  /* exp(-u) is 0 from here on */
#define KL_TINY 1e-290    /* raising t or c to this only widens the bound */
#define KL_MARGIN 0x1p-47 /* several times the relative rounding error of u */

typedef struct {
    vd kept, lost, remainder; /* exp(-u), 1 - exp(-u), u + expm1(-u) */
} decay;

PB_INLINE decay decay_by(vd u) {
    vd power, k = nearest_power(-u, &power);
    vd r = vd_fma(k, vd_set(-LOG_2_LOW), vd_fma(k, vd_set(-LOG_2_HIGH), -u));
    vd tail = exp_remainder(r), kept = (1 + (r + tail)) * power * EXP_UNSCALE;
    vu unreduced = (vu)(k == 0);
    return (decay){kept, vd_select(unreduced, u - tail, 1 - kept),
                   vd_select(unreduced, tail, (u - 1) + kept)};
}

static void kl_inverse_block(const double *q, const double *c, ptrdiff_t n, int upper,
                             double *out) {
    vd s[KL_BLOCK / LANES], t[KL_BLOCK / LANES], budget[KL_BLOCK / LANES], u[KL_BLOCK / LANES];
    ptrdiff_t vectors = (n + LANES - 1) / LANES;
    for (ptrdiff_t v = 0; v < vectors; v++) {
        vd mean = vd_load(q + v * LANES);
        s[v] = vd_max(vd_set(KL_TINY), upper ? 1 - mean : mean);
        t[v] = vd_max(vd_set(KL_TINY), upper ? mean : 1 - mean);
        budget[v] = vd_min(vd_set(KL_LONGEST), vd_max(vd_set(KL_TINY), vd_load(c + v * LANES)));
        vd guess = (vd_sqrt(2 * s[v] * t[v]) * vd_sqrt(budget[v]) + 0.75 * budget[v]) / s[v];
        u[v] = vd_min(vd_set(KL_LONGEST), guess);
    }
    /* Steps outside, elements inside: the long dependency chains of neighbours then overlap. */
    for (int step = 0; step < KL_NEWTON_STEPS; step++)
        for (ptrdiff_t v = 0; v < vectors; v++) {
            decay at = decay_by(u[v]);
            vd d = s[v] * at.lost;
            vd excess = s[v] * at.remainder + t[v] * log1p_remainder(d / t[v]) - budget[v];
            u[v] = vd_min(vd_set(KL_LONGEST), u[v] - excess * ((t[v] + d) / d));
        }
    for (ptrdiff_t v = 0; v < vectors; v++) {
        vd mean = vd_load(q + v * LANES), root;
        decay at = decay_by(u[v] * (1 + KL_MARGIN));
        if (upper) {
            root = vd_min(vd_set(1), (mean + s[v] * at.lost) * (1 + 0x1p-50));
        } else {
            root = mean * at.kept * (1 - 0x1p-50);
            root = vd_select((vu)(root < KL_TINY), vd_set(0), root);
        }
        vd_store(out + v * LANES, vd_select((vu)(vd_load(c + v * LANES) == 0), mean, root));
    }
}

static void kl_inverse(const double *q, const double *c, ptrdiff_t n, int upper, double *out) {
    ptrdiff_t whole = n - n % LANES;
    for (ptrdiff_t i = 0; i < whole; i += KL_BLOCK)
        kl_inverse_block(q + i, c + i, pb_min(KL_BLOCK, whole - i), upper, out + i);
    if (whole == n) return;
    double last_q[LANES], last_c[LANES], last_root[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        last_q[lane] = q[pb_min(whole + lane, n - 1)];
        last_c[lane] = c[pb_min(whole + lane, n - 1)];
    }
    kl_inverse_block(last_q, last_c, LANES, upper, last_root);
    memcpy(out + whole, last_root, (n - whole) * sizeof *out);
}
