#ifndef PACBOUND_HYPERGEOMETRIC_H
#define PACBOUND_HYPERGEOMETRIC_H

#include "pacbound.h"

/* The largest t for which k errors or fewer, out of k + t, fall among n labelled points rather than
 * u test points with a chance of at least exp(log_level). Rounding can only raise it. The counts are
 * whole, with k <= n and 1 <= n, u. If the pacer stops it, the answer is safe but loose. */
double pb_most_test_errors(double k, double n, double u, double log_level, pb_pacer *pacer);

#endif
