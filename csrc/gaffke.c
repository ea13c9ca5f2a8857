/* Gaffke's tail G(a) = P(sum a_i E_i >= 0), for independent unit exponentials, and its inverse.
 * docs/gaffke.md derives the recurrence, the series and its remainder. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pacbound.h"

enum { MOST_TIES = 256, TIE_SLOTS = 1024, LONGEST_ROW = 4096, PLAIN_NODES = 64, POWERS = 12 };

/* Relative allowances: for the series as a whole, and for each rounded step behind a result. */
static const double SERIES_ERROR = 2e-11, STEP_ERROR = 1e-15;

/* The nonzero terms, scaled so that the largest is 1. `above` and `below` count them by sign. */
typedef struct {
    double *single, *tilted, *tied, *weight, *row;
    ptrdiff_t n_single, n_tied, longest_row;
    double above, below;
} terms;

static void collect(terms *x, const pb_points *p, double shift) {
    double top = p->top * (1 - shift), largest = top;
    x->n_single = x->n_tied = 0, x->above = x->below = 0;
    for (ptrdiff_t i = 0; i <= p->n; i++) {
        double a = i == p->n ? top : p->values[i] - shift * (p->sizes ? p->sizes[i] : 1);
        double count = i < p->n && p->counts ? p->counts[i] : 1;
        if (a == 0 || count == 0) continue;
        if (count == 1) x->single[x->n_single++] = a;
        else x->tied[x->n_tied] = a, x->weight[x->n_tied++] = count;
        x->above += a > 0 ? count : 0, x->below += a > 0 ? 0 : count;
        largest = a > largest ? a : largest;
    }
    if (x->above == 0) return;
    /* Raising a term can only raise G, and keeps the products finite. */
    for (ptrdiff_t i = 0; i < x->n_single; i++) {
        double a = x->single[i] / largest;
        x->single[i] = a < -1e100 ? -1e100 : a;
    }
    for (ptrdiff_t i = 0; i < x->n_tied; i++) x->tied[i] = fmax(x->tied[i] / largest, -1e100);
    while (x->n_single % PB_PAIR_PADDING) x->single[x->n_single++] = 0;
}

/* -sum log(1 - c a), rounded up, without the terms for which c a = 1. */
static double log_transform(const terms *x, double c) {
    double product = 1, logs = 0, size = (double)x->n_single;
    for (ptrdiff_t i = 0; i < x->n_single; i++) {
        double factor = 1 - c * x->single[i];
        product *= factor > 0 ? factor : 1;
        if (product > 1e150 || product < 1e-150) logs += log(product), product = 1, size += 600;
    }
    for (ptrdiff_t i = 0; i < x->n_tied; i++) {
        double term = x->weight[i] * log1p(-c * x->tied[i]);
        logs += term, size += fabs(term);
    }
    return STEP_ERROR * (size + fabs(logs)) - logs - log(product);
}

/* The terms of one sign race those of the other; the row runs over the fewer. */
static double by_recurrence(const terms *x) {
    double sign = x->above <= x->below ? 1 : -1, *few = x->row, *chance = few + x->longest_row;
    ptrdiff_t length = 0, n = x->n_single + x->n_tied;
    for (int pass = 0; pass < 2; pass++) {
        for (ptrdiff_t i = 0; i < n; i++) {
            ptrdiff_t tie = i - x->n_single;
            double a = sign * (tie < 0 ? x->single[i] : x->tied[tie]);
            if (pass ? a >= 0 : a <= 0) continue;
            for (double left = tie < 0 ? 1 : x->weight[tie]; left > 0; left--) {
                if (!pass) {
                    few[length] = a, chance[length++] = sign > 0;
                    continue;
                }
                double last = sign < 0;
                for (ptrdiff_t k = 0; k < length; k++) {
                    double scale = 1 / (few[k] - a); /* the floor keeps underflow on the safe side */
                    chance[k] = last = (few[k] * scale * chance[k] + 1e-300) - a * scale * last;
                }
            }
        }
    }
    return log(chance[length - 1]) + STEP_ERROR * (x->above + x->below + 1000);
}

/* Roughly solves sum b = 1/c, and leaves b in `tilted`. Any c in (0, 1) would be valid. */
static double saddle(const terms *x, double *spread) {
    double low = 1 / (x->above + 1), high = 1, c = 0;
    for (int step = 0;; step++) {
        double sums[2];
        pb_active->tilt(x->single, x->n_single, c, x->tilted, sums);
        for (ptrdiff_t i = 0; i < x->n_tied; i++) {
            double b = x->tied[i] / (1 - c * x->tied[i]);
            sums[0] += x->weight[i] * b, sums[1] += x->weight[i] * b * b;
        }
        *spread = sqrt(sums[1]);
        double next = (hypot(sums[0], 2 * *spread) - sums[0]) / (2 * sums[1]);
        if (step) {
            double excess = sums[0] - 1 / c, slope = sums[1] + 1 / (c * c);
            if (excess * excess < 0.01 * slope || step == 100) return c;
            *(excess < 0 ? &low : &high) = c;
            next = c - excess / slope;
        }
        c = next > low && next < high ? next : (low + high) / 2;
    }
}

/* A long series comes from many tiny terms. Up to t = reach, those with |t b| <= 1/32 are folded
 * into the sums of their powers; the others stay in `tilted`, and their number is returned. */
static ptrdiff_t fold(const terms *x, double c, double reach, double powers[POWERS]) {
    ptrdiff_t kept = 0;
    long double first = 0; /* the phase is t times this, for t in the thousands */
    memset(powers, 0, POWERS * sizeof *powers);
    for (ptrdiff_t i = 0; i < x->n_single; i++) {
        double b = x->single[i] / (1 - c * x->single[i]), y = b * reach, power = y;
        if (fabs(y) > 1.0 / 32) {
            x->tilted[kept++] = b;
            continue;
        }
        first += y;
        for (int k = 1; k < POWERS; k++) powers[k] += power *= y;
    }
    powers[0] = (double)first;
    while (kept % PB_PAIR_PADDING) x->tilted[kept++] = 0;
    return kept;
}

/* Adds log(1 + y^2) and atan(y) over the folded terms, at t = share * reach. */
static void unfold(const double powers[POWERS], double share, double *log_square, double *angle) {
    double power = share;
    for (int k = 0; k < POWERS; k += 2, power *= -share * share) {
        *angle += power * powers[k] / (k + 1);
        *log_square += power * share * powers[k + 1] / (k / 2 + 1);
    }
}

/* NaN once the series has cost more than so many steps of the recurrence. */
static double by_series(const terms *x, double steps_left) {
    double spread, c = saddle(x, &spread), log_scale = log_transform(x, c);
    double period = fmax((28 + fmax(-log_scale, 0)) / c, 24 / (1 - c) + 8 * spread);
    double h = 2 * M_PI / period, sum = h / (2 * c);
    double reach = PLAIN_NODES * h, powers[POWERS] = {0};
    ptrdiff_t n = x->n_single;
    for (double first = 1; steps_left > 0; first += PB_NODES) {
        double t[PB_NODES], re[PB_NODES], im[PB_NODES];
        for (int k = 0; k < PB_NODES; k++) t[k] = (first + k) * h;
        if (t[PB_NODES - 1] > reach) n = fold(x, c, reach *= 8, powers);
        pb_active->rotate(x->tilted, n, t, re, im);
        steps_left -= PB_NODES * (20 + (double)n / 16 + 20 * (double)x->n_tied);
        for (int k = 0; k < PB_NODES; k++) {
            double log_square = 0, angle = 0;
            unfold(powers, t[k] / reach, &log_square, &angle);
            for (ptrdiff_t i = 0; i < x->n_tied; i++) {
                double y = t[k] * x->tied[i] / (1 - c * x->tied[i]);
                log_square += x->weight[i] * log1p(y * y), angle += x->weight[i] * atan(y);
            }
            /* The term is the real part of exp(i angle - log_square/2) / (product (c + i t)). */
            double shrink = exp(-log_square / 2), norm = re[k] * re[k] + im[k] * im[k];
            double u = re[k] * c - im[k] * t[k], v = re[k] * t[k] + im[k] * c;
            sum += h * shrink * (u * cos(angle) + v * sin(angle)) / (u * u + v * v);
            double size = shrink / sqrt(norm), remainder = size / (1 - size * size);
            if (size < 0.5 && remainder <= SERIES_ERROR * sum) {
                double steps = 2 * (double)x->n_single + first + sqrt(x->above + x->below) * 10;
                return log_scale + log((sum + remainder) / M_PI) + SERIES_ERROR + STEP_ERROR * steps;
            }
        }
    }
    return NAN;
}

static double log_tail(terms *x, const pb_points *p, double shift) {
    collect(x, p, shift);
    if (x->below == 0 || x->above == 0) return x->below == 0 ? 0 : -INFINITY;
    if (x->above == 1) return fmin(log_transform(x, 1), 0);
    int can_recur = fmin(x->above, x->below) <= (double)x->longest_row;
    double steps = can_recur ? x->above * x->below : INFINITY;
    double found = steps > 1000 ? by_series(x, steps) : NAN;
    return fmin(isnan(found) ? by_recurrence(x) : found, 0);
}

/* The secant method on sqrt(-log G), which is nearly straight. `high` is always verified. */
static double upper_limit(terms *x, const pb_points *p, double log_level) {
    double n = 0, total = 0, squares = 0, low = 1, high = 1;
    for (ptrdiff_t i = 0; i < p->n; i++) {
        double count = p->counts ? p->counts[i] : 1, size = p->sizes ? p->sizes[i] : 1;
        double ratio = p->values[i] / size;
        n += count * size, total += count * p->values[i], squares += count * p->values[i] * ratio;
        low = count > 0 && ratio < low ? ratio : low;
    }
    double mean = total / n, deviation = sqrt(fmax(squares / n - mean * mean, 0) / n);
    double goal = sqrt(3e-10 - log_level), old = mean, old_height = sqrt(M_LN2);
    double at = mean + goal * deviation - (1 - mean) * expm1(log_level / n) / 2;
    for (int step = 0; step < 200 && high - low > 1e-15; step++) {
        if (!(at > low && at < high) || (step > 12 && step % 2)) at = (low + high) / 2;
        double found = log_tail(x, p, at), height = sqrt(-found);
        *(found <= log_level ? &high : &low) = at;
        if (found <= log_level && found > log_level - 6e-10) break;
        double next = at + (goal - height) * (at - old) / (height - old_height);
        old = at, old_height = height, at = next;
    }
    return fmin(high + 2 * STEP_ERROR, 1);
}

/* Counts equal values once, if they are few enough to pay for their logarithms. */
static void merge_ties(pb_points *p, double *values, double *counts) {
    ptrdiff_t distinct = 0, most = pb_min(p->n / 64, MOST_TIES);
    int16_t places[TIE_SLOTS] = {0};
    for (ptrdiff_t i = 0; i < p->n; i++) {
        uint64_t bits;
        memcpy(&bits, p->values + i, sizeof bits);
        size_t slot = ((bits ^ bits >> 32) * 0x9E3779B97F4A7C15u >> 32) % TIE_SLOTS;
        while (places[slot] && values[places[slot] - 1] != p->values[i]) slot = (slot + 1) % TIE_SLOTS;
        if (!places[slot]) {
            if (distinct == most) return;
            values[distinct] = p->values[i], counts[distinct] = 0;
            places[slot] = (int16_t)++distinct;
        }
        counts[places[slot] - 1]++;
    }
    p->values = values, p->counts = counts, p->n = distinct;
}

int pb_gaffke(pb_points points, const double *log_level, double *out) {
    double values[MOST_TIES], counts[MOST_TIES];
    if (!points.counts && !points.sizes) merge_ties(&points, values, counts);
    ptrdiff_t room = points.n + 1 + PB_PAIR_PADDING, row = room > LONGEST_ROW ? room : LONGEST_ROW;
    double *space = malloc((size_t)(4 * room + 2 * row) * sizeof *space);
    if (!space) return PB_NO_MEMORY;
    terms x = {.single = space, .tilted = space + room, .tied = space + 2 * room,
               .weight = space + 3 * room, .row = space + 4 * room, .longest_row = row};
    *out = log_level ? upper_limit(&x, &points, *log_level) : log_tail(&x, &points, 0);
    free(space);
    return PB_OK;
}
