/* The bets of rounds.c, against a different mean in each lane. */
enum { ROUND_VECTORS = 4, FACTORS_BETWEEN_CHECKS = 128 };

/* Each factor is at least 1/2. So between checks a wealth cannot fall from the first of these to
 * where digits are lost, and one that has overflowed is truly above the second. */
#define RUINED_WEALTH 1e-250
#define AMPLE_WEALTH 1e200
#define LEAST_ODDS 1e-9 /* keeps the bet positive at a wealth of 1 */

#define EACH_ROUND_VECTOR PB_UNROLL for (int v = 0; v < ROUND_VECTORS; v++)

PB_INLINE vd round_bet(vd wealth, vd largest_step, double variance_left) {
    vd odds = vd_max(1 / vd_max(wealth, vd_set(RUINED_WEALTH)) - 1, vd_set(LEAST_ODDS));
    vd lam = vd_sqrt(log1p_of(odds) * (2 / variance_left));
    return vd_select((vu)(2 * largest_step * lam > 1), 1 / (2 * largest_step), lam);
}

PB_INLINE void settle_round(const double *u, ptrdiff_t n, const vd *base, const vd *minus_lam,
                            vd *wealth) {
    for (ptrdiff_t first = 0; first < n; first += FACTORS_BETWEEN_CHECKS) {
        for (ptrdiff_t i = first; i < pb_min(first + FACTORS_BETWEEN_CHECKS, n); i++)
            EACH_ROUND_VECTOR wealth[v] *= vd_fma(minus_lam[v], vd_set(u[i]), base[v]);
        EACH_ROUND_VECTOR {
            vd capped = vd_min(wealth[v], vd_set(AMPLE_WEALTH));
            wealth[v] = vd_select((vu)(capped < RUINED_WEALTH), vd_set(0), capped);
        }
    }
}

static int first_standing(const pb_game *game, double multiple, double step, int *tried) {
    vd m[ROUND_VECTORS], wealth[ROUND_VECTORS], base[ROUND_VECTORS], minus_lam[ROUND_VECTORS];
    vu is_standing[ROUND_VECTORS];
    EACH_ROUND_VECTOR {
        for (int lane = 0; lane < LANES; lane++)
            m[v][lane] = (multiple - (v * LANES + lane)) * step;
        wealth[v] = vd_set(game->stake);
        is_standing[v] = ~(vu){0};
    }
    const double *u = game->steps;
    for (ptrdiff_t round = 0; round < game->rounds; round++) {
        const pb_round sums = game->sums[round];
        const double variance_left = sums.variance * (double)(game->rounds - round);
        EACH_ROUND_VECTOR {
            vd shift = (sums.center - m[v]) * (1 / (double)sums.count);
            minus_lam[v] = -round_bet(wealth[v], sums.largest + shift, variance_left);
            base[v] = 1 + minus_lam[v] * shift;
        }
        settle_round(u, sums.count, base, minus_lam, wealth);
        u += sums.count;
        vu any = {0};
        EACH_ROUND_VECTOR {
            is_standing[v] &= ~(vu)(wealth[v] >= game->goal);
            any |= is_standing[v];
        }
        if (!vu_any(any)) break;
    }
    *tried = ROUND_VECTORS * LANES;
    for (int at = 0; at < *tried; at++)
        if (is_standing[at / LANES][at % LANES]) return at;
    return *tried;
}
