/* The exact transductive bound: the last t at which g(t) = log F(t) - log_level is not negative.
 *
 * F(t) is the chance that at most k of k + t errors fall among the labelled points. Put the points
 * in a random order and call the first k + t errors. Then F(t) = P(T >= t), where T counts the test
 * points before labelled point number k + 1. That law is beta-binomial and log-concave, so g is
 * concave and Newton's steps close in fast. They only propose: a t is ruled out when g(t) is
 * negative with every rounding error taken against us, and the answer is one less than such a t. */
#include <float.h>
#include <math.h>

#include "masses.h"
#include "tails.h"

enum { NEWTON_STEPS = 60, TERMS_IN_A_RUN = 16 };
static const double MOST_POINTS = 0x1p53; /* below it, every sum of counts is exact */
static const double NEGLIGIBLE = 0x1p-48; /* the share of a series that need not be added up */
static const double VAST = 1e30;          /* a series this large starts far past the law's mode */

typedef struct {
    double k, n, u, log_level;
    double log_peak; /* log_binomial_peak(k, n) */
} problem;

/* a b - c d, to two roundings however much cancels. */
static double difference_of_products(double a, double b, double c, double d) {
    const double product = c * d;
    return fma(a, b, -product) - fma(c, d, -product);
}

/* At least log P(exactly k of the k + t errors are labelled), less log_level. At the rate
 * (k + t) / (n + u), that chance is the product of two binomial masses over a third, at its peak.
 */
static double highest_log_mass(problem x, double t) {
    const double points = x.n + x.u, errors = x.k + t;
    const double wrong = errors / points, right = (points - errors) / points;
    const double excess = difference_of_products(x.n, t, x.k, x.u) / points; /* n wrong - k */
    const double terms[] = {
        x.k > 0 ? scaled_log_ratio(x.k, x.n * wrong, excess) : 0,
        scaled_log_ratio(x.n - x.k, x.n * right, -excess),
        scaled_log_ratio(t, x.u * wrong, -excess),
        t < x.u ? scaled_log_ratio(x.u - t, x.u * right, excess) : 0,
        x.log_peak,
        log_binomial_peak(t, x.u),
        -log_binomial_peak(errors, points),
        -x.log_level,
    };
    double total = 0, sizes = 2;
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++) {
        total += terms[i];
        sizes += fabs(terms[i]);
    }
    return total + 16 * DBL_EPSILON * sizes;
}

/* At least F(t) over that chance; infinite if it is vast, or if the stop check says to stop. Each
 * term moves one more error from the labelled points to the test points. */
static double highest_tail_over_mass(problem x, double t, pb_stop_check *stop_check) {
    const double last = fmin(x.k, x.u - t), right = x.n - x.k;
    double sum = 1, term = 1, moved = 0;
    while (moved < last) {
        const int run = last - moved < TERMS_IN_A_RUN ? (int)(last - moved) : TERMS_IN_A_RUN;
        double factor = 1;
        for (int i = 0; i < run; i++) {
            const double j = moved + i;
            factor = (x.k - j) * (x.u - t - j) / ((right + j + 1) * (t + j + 1));
            term *= factor;
            sum += term;
        }
        moved += run;
        if (!(sum < VAST) || pb_should_stop(stop_check, run)) return INFINITY;
        /* The factors fall, so what is left is at most a geometric series. */
        if (term * factor <= NEGLIGIBLE * sum * (1 - factor)) break;
    }
    const double rounding = 3 * DBL_EPSILON * (moved + 1); /* five roundings for each term */
    return sum * (1 + rounding + 2 * NEGLIGIBLE);
}

/* The quantile of T from its first three moments. */
static double first_guess(problem x) {
    const double a = x.k + 1, b = x.n - x.k, z = rough_quantile(x.log_level);
    const double variance = x.u * a * b * (a + b + x.u) / ((a + b) * (a + b) * (a + b + 1));
    const double skew = (a + b + 2 * x.u) * (b - a) / ((a + b) * (a + b + 2));
    return floor(x.u * a / (a + b) + z * sqrt(variance) + (z * z - 1) * skew / 6 + 0.5);
}

/* Chernoff's bound on the rate among all the points holds without replacement too (Hoeffding). */
static double chernoff_bound(problem x) {
    const double margin = 1 + 0x1p-48;
    double mean = fmin(x.k / x.n * margin, 1), rate;
    double limit = fmax(-x.log_level / x.n * margin, DBL_MIN); /* never flushed to 0 */
    pb_active->tails->kl_inverse(&mean, &limit, 1, 1, &rate);
    return fmin(ceil((x.n + x.u) * rate * margin - x.k), x.u);
}

double pb_most_test_errors(double k, double n, double u, double log_level,
                           pb_stop_check *stop_check) {
    if (k >= n || log_level == -INFINITY) return u;
    problem x = {k, n, u, log_level, 0};
    if (n + u >= MOST_POINTS) return chernoff_bound(x);
    x.log_peak = log_binomial_peak(k, n);

    double possible = 0, ruled_out = u + 1, proposed = first_guess(x);
    for (int step = 0; ruled_out - possible > 1; step++) {
        if (step >= NEWTON_STEPS || __builtin_isnan(proposed)) /* Windows has no __isnan */
            proposed = possible + floor((ruled_out - possible) / 2);
        const double t = fmin(fmax(proposed, possible + 1), ruled_out - 1);
        const double series = highest_tail_over_mass(x, t, stop_check);
        const double g = highest_log_mass(x, t) + log(series) * (1 + 4 * DBL_EPSILON);
        if (stop_check->is_stopped) break;
        if (g < 0)
            ruled_out = t;
        else
            possible = t;
        const double hazard = (n - k) / (n + u - k - t) / series; /* P(T = t) / P(T >= t) */
        proposed = series < INFINITY ? t + floor(g / -log1p(-hazard)) : NAN;
    }
    return ruled_out - 1;
}
