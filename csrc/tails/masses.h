/* What the binomial and the hypergeometric tail share: logarithms of masses with no large terms
 * that cancel, and the quantile from which their searches start. */
#ifndef PACBOUND_MASSES_H
#define PACBOUND_MASSES_H

#include <math.h>

enum { TABULATED = 15 };
static const double TWO_PI = 6.283185307179586;

/* log(k!) minus Stirling's formula, (k + 1/2) log(k) - k + log(2 pi) / 2, for k >= 1. */
static inline double stirling_error(double k) {
    static const double small[TABULATED] = {
        0.08106146679532726,  0.0413406959554093,    0.02767792568499834,  0.020790672103765093,
        0.016644691189821193, 0.013876128823070748,  0.01189670994589177,  0.010411265261972096,
        0.009255462182712733, 0.00833056343336287,   0.007573675487951841, 0.00694284010720953,
        0.006408994188004207, 0.0059513701127588475, 0.005554733551962801};
    if (k <= TABULATED) return small[(int)k - 1];
    double x = 1 / (k * k);
    return (1. / 12 - x * (1. / 360 - x * (1. / 1260 - x * (1. / 1680 - x / 1188)))) / k;
}

/* count * log(expected / count), where expected = count + excess. Both forms are well conditioned
 * where they are used. */
static inline double scaled_log_ratio(double count, double expected, double excess) {
    return count * (2 * expected < count ? log(expected / count) : log1p(excess / count));
}

/* log P(Binomial(n, k / n) = k). */
static inline double log_binomial_peak(double k, double n) {
    if (k == 0 || k == n) return 0;
    return stirling_error(n) - stirling_error(k) - stirling_error(n - k) +
           log(n / (TWO_PI * k * (n - k))) / 2;
}

/* The normal law's upper quantile to three decimals: Abramowitz and Stegun, 26.2.23. */
static inline double rough_quantile(double log_level) {
    const int is_high = log_level > -M_LN2;
    const double t = sqrt(-2 * (is_high ? log(-expm1(log_level)) : log_level));
    const double z = t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                             (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
    return is_high ? -z : z;
}

#endif
