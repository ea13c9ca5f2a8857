/* Settles most tests by Gaffke's tail G without its series; docs/gaffke.md has the argument.
 *
 * For any c in (0, 1), G = L(c) E[exp(-c S); S >= 0], where S has a log-concave density. That is at
 * most 1 over the deviation of S, which gives a limit on G. Near the saddle point, where S has mean
 * 0, G lies about one nat below the limit, so a pair well above the level can be passed over. */
#include <math.h>

#include "tails.h"

enum { MOST_PASSES = 6 };
static const double LEAST_TILT = 1e-9, FIRST_TILT_AT_MOST = 0.9; /* six halvings stay off 1 */
static const double ERROR_PER_POINT = 1e-14,
                    SERIES_ERROR = 1e-8; /* the latter so that both agree */
/* How far G may lie below the limit, if S has its mean at 0 and a wide spread: 0.92 for a Gaussian,
 * and 1 for an exponential. An error here would lose a victory, and never invent one. */
static const double WIDEST_GAP = 1.05;
static const double NEAR_SADDLE = 0.5, AT_SADDLE = 0.1; /* the mean of S, in deviations */

pb_verdict pb_screen_pair(const double *winner, const double *loser, ptrdiff_t n, double lead,
                          double squares, double log_level) {
    double c = fmin(fmax((lead - 1) / (squares + 1), LEAST_TILT), FIRST_TILT_AT_MOST);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        double sums[3], unseen = 1 / (1 - c); /* the worst case, which G adds to the sample */
        pb_active->tails->tilt_differences(winner, loser, n, c, sums);
        double mean = sums[1] + unseen, variance = sums[2] + unseen * unseen;
        double spread = c * sqrt(variance), offset = fabs(mean) / sqrt(variance);
        double limit = sums[0] + log(unseen / fmax(spread, 1)) + ERROR_PER_POINT * (double)n;
        if (limit + SERIES_ERROR <= log_level) return PB_BELOW;

        double gap = WIDEST_GAP + offset + 1 / spread;
        if (offset <= NEAR_SADDLE && limit - gap > log_level) return PB_ABOVE;
        if (offset <= AT_SADDLE) break;
        c = fmin(fmax(c - mean / variance, c / 4), (1 + c) / 2);
    }
    return PB_TOO_CLOSE;
}
