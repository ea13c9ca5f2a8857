/* Gaffke's tail G(a) = P(sum a_i E_i >= 0), for independent unit exponentials, and its inverse.
 *
 * "Computing G" in docs/gaffke.md derives the recurrence, the series and its remainder, and has the
 * symbols used here: L(z) = 1/prod(1 - z a_i), the point c, the step h, and b_i = a_i/(1 - c a_i).
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "simd/float_mode.h"
#include "tails.h"

enum {
    MOST_TIES = 256,     /* distinct values that are worth counting once each */
    POINTS_PER_TIE = 64, /* a tied value costs a logarithm, or about so many single ones */
    TIE_SLOTS = 1024,    /* of the hash table that finds them */
    PLAIN_NODES = 64,    /* of the series, before its tiny terms are summarised */
    POWERS = 12,         /* sums of powers in that summary */
    MOST_SADDLE_STEPS = 100,
    MOST_ROOT_STEPS = 200,
    PLAIN_SECANT_STEPS = 12 /* after these, every other step halves the bracket */
};

/* Work is counted in steps of the recurrence. Up to SHORT_RECURRENCE the series cannot be cheaper.
 * Beyond MOST_STEPS, and as many more for each point, the series is cut short. */
static const double SHORT_RECURRENCE = 1000, MOST_STEPS = 0x1p30, MOST_STEPS_PER_POINT = 1000;

/* Relative allowances: for the series as a whole, and for each rounded step behind a result. */
static const double SERIES_ERROR = 2e-11, STEP_ERROR = 1e-15;

static const double LOWEST_TERM = -1e100;    /* raising a term to it can only raise G */
static const double LEAST_CHANCE = 1e-300;   /* added at each step, so underflow errs upward */
static const double LARGEST_PRODUCT = 1e150; /* with its inverse, where a logarithm is taken */
static const double PRODUCT_ERROR = 600;     /* of that logarithm, in units of STEP_ERROR */
static const double TINY_ANGLE = 1.0 / 32;   /* up to this |t b|, POWERS terms give atan(t b) */
static const double ROOT_TOLERANCE = 6e-10;  /* nats below the level at which a root is accepted */

/* The nonzero terms a_i, scaled so that the largest is 1. */
typedef struct {
    double *single;      /* those that occur once, padded with zeros for the vector loops */
    double *tilted;      /* scratch: their b_i */
    double *tied, *ties; /* the others, and how often each occurs */
    ptrdiff_t n_single, n_tied;
    double positives, negatives; /* how many there are of each sign, ties included */
    pb_stop_check *stop_check;
    int status;
} terms;

/* Whether to abandon the result, after so much more work. */
static int must_stop(terms *x, double work) {
    if (pb_should_stop(x->stop_check, (ptrdiff_t)work)) x->status = PB_INTERRUPTED;
    return x->status != PB_OK;
}

static ptrdiff_t pad_with_zeros(double *values, ptrdiff_t n) {
    for (; n % PB_PAIR_PADDING; n++) values[n] = 0;
    return n;
}

PB_INLINE void add_term(terms *x, double a, double count) {
    if (count == 1) {
        x->single[x->n_single] = a;
        x->n_single++;
    } else {
        x->tied[x->n_tied] = a;
        x->ties[x->n_tied] = count;
        x->n_tied++;
    }
    /* The signs come at random, so a branch would be mispredicted. */
    x->positives += a > 0 ? count : 0;
    x->negatives += a > 0 ? 0 : count;
}

static void scale_terms(double *a, ptrdiff_t n, double largest) {
    for (ptrdiff_t i = 0; i < n; i++) {
        double scaled = a[i] / largest;
        a[i] = scaled < LOWEST_TERM ? LOWEST_TERM : scaled;
    }
}

/* The terms for a supposed mean of `shift`: each value minus its share, and the unseen worst case.
 */
static void collect_terms(terms *x, const pb_points *p, double shift) {
    double top = p->top * (1 - shift), largest = top;
    x->n_single = x->n_tied = 0;
    x->positives = x->negatives = 0;
    for (ptrdiff_t i = 0; i < p->n; i++) {
        double a = p->values[i] - shift * (p->sizes ? p->sizes[i] : 1);
        double count = p->counts ? p->counts[i] : 1;
        if (a == 0 || count == 0) continue;
        add_term(x, a, count);
        largest = a > largest ? a : largest;
    }
    if (top != 0) add_term(x, top, 1);
    if (x->positives == 0) return;
    scale_terms(x->single, x->n_single, largest);
    scale_terms(x->tied, x->n_tied, largest);
    x->n_single = pad_with_zeros(x->single, x->n_single);
}

/* log L(c), rounded up, without the terms for which c a = 1. */
static double log_transform(const terms *x, double c) {
    double product = 1, logs = 0, roundings = (double)x->n_single;
    for (ptrdiff_t i = 0; i < x->n_single; i++) {
        double factor = 1 - c * x->single[i];
        product *= factor > 0 ? factor : 1;
        if (product > LARGEST_PRODUCT || product < 1 / LARGEST_PRODUCT) {
            logs += log(product);
            product = 1;
            roundings += PRODUCT_ERROR;
        }
    }
    for (ptrdiff_t i = 0; i < x->n_tied; i++) {
        double term = x->ties[i] * log1p(-c * x->tied[i]);
        logs += term;
        roundings += fabs(term);
    }
    return STEP_ERROR * (roundings + fabs(logs)) - logs - log(product);
}

/* The i-th of the n_single + n_tied distinct terms, and how often it occurs. */
PB_INLINE double term_at(const terms *x, ptrdiff_t i) {
    return i < x->n_single ? x->single[i] : x->tied[i - x->n_single];
}

PB_INLINE double count_at(const terms *x, ptrdiff_t i) {
    return i < x->n_single ? 1 : x->ties[i - x->n_single];
}

/* One row of the recurrence: the terms `few`, all of one sign, meet one more of the other sign.
 * Every size is positive here. `edge` is the chance with none of `few`. */
static void recur(const double *few, double *chance, ptrdiff_t length, double other, double edge) {
    double last = edge;
    for (ptrdiff_t k = 0; k < length; k++) {
        double scale = 1 / (few[k] + other);
        last = (few[k] * scale * chance[k] + LEAST_CHANCE) + other * scale * last;
        chance[k] = last;
    }
}

/* log G by the recurrence, whose row runs over the terms of the rarer sign. */
static double by_recurrence(terms *x) {
    int few_are_positive = x->positives <= x->negatives;
    double sign = few_are_positive ? 1 : -1;
    ptrdiff_t length = (ptrdiff_t)fmin(x->positives, x->negatives), n = x->n_single + x->n_tied;
    double *few = malloc(2 * (size_t)length * sizeof *few);
    if (!few) {
        x->status = PB_NO_MEMORY;
        return 0;
    }
    double *chance = few + length;
    for (ptrdiff_t i = 0, filled = 0; i < n; i++) {
        double size = sign * term_at(x, i);
        for (double left = count_at(x, i); size > 0 && left > 0; left--) few[filled++] = size;
    }
    for (ptrdiff_t k = 0; k < length; k++) chance[k] = few_are_positive;
    for (ptrdiff_t i = 0; i < n; i++) {
        double size = -sign * term_at(x, i);
        for (double left = count_at(x, i); size > 0 && left > 0; left--) {
            if (must_stop(x, (double)length)) break;
            recur(few, chance, length, size, !few_are_positive);
        }
    }
    double found = chance[length - 1];
    free(few);
    return log(found) + STEP_ERROR * (x->positives + x->negatives + 1000);
}

/* The sums of the b_i and of their squares. The single terms' b_i stay in `tilted`. */
static void tilted_sums(const terms *x, double c, double sums[2]) {
    pb_active->tails->tilt_terms(x->single, x->n_single, c, x->tilted, sums);
    for (ptrdiff_t i = 0; i < x->n_tied; i++) {
        double b = x->tied[i] / (1 - c * x->tied[i]);
        sums[0] += x->ties[i] * b;
        sums[1] += x->ties[i] * b * b;
    }
}

static double within(double guess, double low, double high) {
    return guess > low && guess < high ? guess : (low + high) / 2;
}

/* Roughly solves sum b = 1/c by Newton's method. Any c in (0, 1) would be valid.
 * `spread` gets the root of the sum of the b_i squared. */
static double saddle_point(terms *x, double *spread) {
    double low = 1 / (x->positives + 1), high = 1, sums[2];
    /* The first guess takes sum b to be linear in c. */
    tilted_sums(x, 0, sums);
    double c = within((hypot(sums[0], 2 * sqrt(sums[1])) - sums[0]) / (2 * sums[1]), low, high);
    for (int step = 1;; step++) {
        tilted_sums(x, c, sums);
        *spread = sqrt(sums[1]);
        double excess = sums[0] - 1 / c, slope = sums[1] + 1 / (c * c);
        int is_near = excess * excess < 0.01 * slope; /* within a tenth of the peak's width */
        if (is_near || step == MOST_SADDLE_STEPS || must_stop(x, (double)x->n_single)) return c;
        if (excess < 0)
            low = c;
        else
            high = c;
        c = within(c - excess / slope, low, high);
    }
}

/* A long series comes from many tiny terms. At the nodes up to t = reach, they enter through the
 * sums of the powers of reach * b. The first `n_large` entries of `tilted` are the other terms. */
typedef struct {
    double reach, powers[POWERS];
    ptrdiff_t n_large;
} summary;

/* Adds to the sum, and returns what rounding left out (Knuth's two-sum). A long double would not
 * do: on Windows and on Apple's Arm CPUs it adds with no more digits than a double. */
static double add_exactly(double *sum, double term) {
    double before = *sum;
    *sum += term;
    double taken = *sum - before;
    return (before - (*sum - taken)) + (term - taken);
}

static summary summarise_tiny_terms(const terms *x, double c, double reach) {
    summary tiny = {.reach = reach};
    double lost = 0; /* to rounding, from the first sum: the phase is thousands of times that sum */
    for (ptrdiff_t i = 0; i < x->n_single; i++) {
        double b = x->single[i] / (1 - c * x->single[i]), y = b * reach;
        if (fabs(y) > TINY_ANGLE) {
            x->tilted[tiny.n_large++] = b;
            continue;
        }
        lost += add_exactly(&tiny.powers[0], y);
        double power = y;
        for (int k = 1; k < POWERS; k++) {
            power *= y;
            tiny.powers[k] += power;
        }
    }
    tiny.powers[0] += lost;
    tiny.n_large = pad_with_zeros(x->tilted, tiny.n_large);
    return tiny;
}

/* The product of 1/(1 - i t b) over some terms is exp(i angle - log_square/2). */
typedef struct {
    double log_square, angle; /* the sums of log(1 + (t b)^2) and of atan(t b) */
} polar;

/* Over the tiny terms, by Taylor's series, and over the tied ones. */
static polar polar_factor(const terms *x, const summary *tiny, double c, double t) {
    polar factor = {0, 0};
    double share = t / tiny->reach, power = share;
    for (int k = 0; k < POWERS; k += 2) {
        factor.angle += power * tiny->powers[k] / (k + 1);
        factor.log_square += power * share * tiny->powers[k + 1] / (k / 2 + 1);
        power *= -share * share;
    }
    for (ptrdiff_t i = 0; i < x->n_tied; i++) {
        double y = t * x->tied[i] / (1 - c * x->tied[i]);
        factor.log_square += x->ties[i] * log1p(y * y);
        factor.angle += x->ties[i] * atan(y);
    }
    return factor;
}

/* An upper bound on log G by the series, cut short once it has cost `steps_left`.
 * `is_accurate` says whether its remainder had become negligible by then. */
static double by_series(terms *x, double steps_left, int *is_accurate) {
    double spread, c = saddle_point(x, &spread), log_scale = log_transform(x, c);
    /* So long a period makes the terms that Poisson summation adds negligible, on either side. */
    double period = fmax((28 + fmax(-log_scale, 0)) / c, 24 / (1 - c) + 8 * spread);
    double h = 2 * M_PI / period, sum = h / (2 * c);
    summary tiny = {.reach = PLAIN_NODES * h, .n_large = x->n_single};
    for (double first = 1;; first += PB_NODES) {
        double t[PB_NODES], re[PB_NODES], im[PB_NODES];
        for (int k = 0; k < PB_NODES; k++) t[k] = (first + k) * h;
        if (t[PB_NODES - 1] > tiny.reach) tiny = summarise_tiny_terms(x, c, 8 * tiny.reach);
        pb_active->tails->node_products(x->tilted, tiny.n_large, t, re, im);
        double work = PB_NODES * (20 + (double)tiny.n_large / 16 + 20 * (double)x->n_tied);
        steps_left -= work;
        int is_out_of_steps = must_stop(x, work) || steps_left <= 0;
        for (int k = 0; k < PB_NODES; k++) {
            /* The term is the real part of factor / (product (c + i t)), whose divisor is u + i v.
             */
            polar factor = polar_factor(x, &tiny, c, t[k]);
            double shrink = exp(-factor.log_square / 2);
            double u = re[k] * c - im[k] * t[k], v = re[k] * t[k] + im[k] * c;
            sum += h * shrink * (u * cos(factor.angle) + v * sin(factor.angle)) / (u * u + v * v);

            double size = shrink / sqrt(re[k] * re[k] + im[k] * im[k]); /* |L(z)/L(c)| */
            double remainder = size / (1 - size * size);
            int has_remainder = size < 0.5; /* nearer to 1, its divisor would cancel */
            *is_accurate = has_remainder && remainder <= SERIES_ERROR * sum;
            int is_last = *is_accurate || (is_out_of_steps && k == PB_NODES - 1);
            if (!is_last) continue;
            if (!has_remainder) return log_scale; /* Chernoff's bound */
            double steps = 2 * (double)x->n_single + first + sqrt(x->positives + x->negatives) * 10;
            return log_scale + log((sum + remainder) / M_PI) + SERIES_ERROR + STEP_ERROR * steps;
        }
    }
}

static double log_tail(terms *x, const pb_points *p, double shift) {
    collect_terms(x, p, shift);
    if (must_stop(x, (double)p->n) || x->negatives == 0) return 0;
    if (x->positives == 0) return -INFINITY;
    if (x->positives == 1) return fmin(log_transform(x, 1), 0);

    double steps = x->positives * x->negatives;
    double most_steps = MOST_STEPS + MOST_STEPS_PER_POINT * (double)x->n_single;
    if (steps > SHORT_RECURRENCE) {
        int is_accurate;
        double found = by_series(x, fmin(steps, most_steps), &is_accurate);
        if (is_accurate || steps > most_steps || x->status != PB_OK) return fmin(found, 0);
    }
    return fmin(by_recurrence(x), 0);
}

/* What the search for a root starts from: the mean, its standard error, and the least value. */
typedef struct {
    double n, mean, deviation, least;
} moments;

static moments moments_of(const pb_points *p) {
    double n = 0, total = 0, squares = 0, least = 1;
    for (ptrdiff_t i = 0; i < p->n; i++) {
        double count = p->counts ? p->counts[i] : 1, size = p->sizes ? p->sizes[i] : 1;
        double ratio = p->values[i] / size;
        n += count * size;
        total += count * p->values[i];
        squares += count * p->values[i] * ratio;
        least = count > 0 && ratio < least ? ratio : least;
    }
    double mean = total / n;
    return (moments){n, mean, sqrt(fmax(squares / n - mean * mean, 0) / n), least};
}

/* The secant method on the height sqrt(-log G), which is nearly straight in the supposed mean.
 * `high` moves only to points where G was seen to be within the level, so it is always valid. */
static double upper_limit(terms *x, const pb_points *p, double log_level) {
    moments sample = moments_of(p);
    double low = sample.least, high = 1;
    double goal = sqrt(ROOT_TOLERANCE / 2 - log_level);
    double previous = sample.mean, previous_height = sqrt(M_LN2); /* where G is near 1/2 */
    double for_unseen = -(1 - sample.mean) * expm1(log_level / sample.n) / 2;
    double at = sample.mean + goal * sample.deviation + for_unseen;
    for (int step = 0; step < MOST_ROOT_STEPS && high - low > STEP_ERROR; step++) {
        int must_halve = step > PLAIN_SECANT_STEPS && step % 2;
        at = must_halve ? (low + high) / 2 : within(at, low, high);
        double found = log_tail(x, p, at), height = sqrt(-found);
        if (x->status != PB_OK) break;
        if (found <= log_level) {
            high = at;
            if (found > log_level - ROOT_TOLERANCE) break;
        } else {
            low = at;
        }
        double next = at + (goal - height) * (at - previous) / (height - previous_height);
        previous = at;
        previous_height = height;
        at = next;
    }
    return fmin(high + 2 * STEP_ERROR, 1);
}

static size_t slot_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return ((bits ^ bits >> 32) * 0x9E3779B97F4A7C15u >> 32) % TIE_SLOTS;
}

/* Counts equal values once, if they are few enough to pay for their logarithms. */
static void merge_ties(pb_points *p, double *values, double *counts) {
    ptrdiff_t distinct = 0, most = pb_min(p->n / POINTS_PER_TIE, MOST_TIES);
    int16_t places[TIE_SLOTS] = {0}; /* in `values`, counted from 1 */
    for (ptrdiff_t i = 0; i < p->n; i++) {
        double value = p->values[i];
        size_t slot = slot_of(value);
        while (places[slot] && values[places[slot] - 1] != value) slot = (slot + 1) % TIE_SLOTS;
        if (!places[slot]) {
            if (distinct == most) return;
            values[distinct] = value;
            counts[distinct] = 0;
            distinct++;
            places[slot] = (int16_t)distinct;
        }
        counts[places[slot] - 1]++;
    }
    p->values = values;
    p->counts = counts;
    p->n = distinct;
}

/* Not inlined, so that no arithmetic can move across the change of mode around it. */
__attribute__((noinline)) static int tail_or_limit(pb_points points, const double *log_level,
                                                   pb_stop_check *stop_check, double *out) {
    double values[MOST_TIES], counts[MOST_TIES];
    if (!points.counts && !points.sizes) merge_ties(&points, values, counts);
    ptrdiff_t room = points.n + 1 + PB_PAIR_PADDING;
    double *space = malloc(4 * (size_t)room * sizeof *space);
    if (!space) return PB_NO_MEMORY;
    terms x = {.single = space,
               .tilted = space + room,
               .tied = space + 2 * room,
               .ties = space + 3 * room,
               .stop_check = stop_check,
               .status = PB_OK};
    *out = log_level ? upper_limit(&x, &points, *log_level) : log_tail(&x, &points, 0);
    free(space);
    return x.status;
}

int pb_gaffke(pb_points points, const double *log_level, pb_stop_check *stop_check, double *out) {
    const pb_float_mode mode = pb_keep_subnormals(); /* the tail depends only on ratios of values */
    const int status = tail_or_limit(points, log_level, stop_check, out);
    pb_set_float_mode(mode);
    return status;
}
