/* Grows a tree until its leaves are pure, looking ahead at each node. docs/trees.md has the method.
 *
 * A subtree's *weight* is the probability that it gives to its rows' labels, averaged over its
 * prunings. All weights here are logarithms. */
#include <math.h>

#include "classes.h"

enum { CANDIDATES = 8 };
static const double TIE = 1e-9; /* in nats; so that rounding does not choose between equal cuts */

/* Rows whose bin on the feature is at least `bin` go above. */
typedef struct {
    double entropy;
    int32_t feature, bin;
} cut;

/* Of a node: its weight as a leaf, how many cuts split it, and the best of some features' cuts. */
typedef struct {
    double as_leaf;
    ptrdiff_t choices, n_best;
    cut best[CANDIDATES];
} survey;

/* Scratch space. A node numbers the labels that it has, so that small nodes are cheap. */
typedef struct {
    pb_examples x;
    int32_t *histogram; /* by entry and label; all zero between nodes */
    uint64_t *bins;     /* for each feature, a bit for each bin in use; likewise */
    int32_t *codes, *totals, *passed;
    ptrdiff_t labels;
    pb_stop_check *stop_check;
} grower;

/* Numbers the node's labels and counts them. Returns its weight as a leaf. */
static double count_labels(grower *g, const int32_t *rows, ptrdiff_t n) {
    memset(g->codes, 0, g->x.labels * sizeof *g->codes);
    for (ptrdiff_t i = 0; i < n; i++) g->codes[g->x.y[rows[i]]]++;
    double weight = -g->x.log_factorials[n];
    g->labels = 0;
    for (ptrdiff_t label = 0; label < g->x.labels; label++) {
        const int32_t count = g->codes[label];
        if (!count) continue;
        weight += g->x.log_risings[count];
        g->totals[g->labels] = count;
        g->codes[label] = (int32_t)g->labels++;
    }
    return weight;
}

static void fill_histogram(const grower *g, const int32_t *rows, ptrdiff_t n) {
    int32_t *restrict histogram = g->histogram;
    uint64_t *restrict bins = g->bins;
    const ptrdiff_t labels = g->labels;
    for (ptrdiff_t i = 0; i < n; i++) {
        const ptrdiff_t row = rows[i], code = g->codes[g->x.y[row]];
        const uint32_t *entry = g->x.entries + g->x.starts[row],
                       *end = g->x.entries + g->x.starts[row + 1];
        for (; entry < end; entry++) {
            histogram[*entry * labels + code]++;
            bins[*entry / PB_MOST_BINS] |= (uint64_t)1 << *entry % PB_MOST_BINS;
        }
    }
}

/* A feature's usual bin has no entries, and gets what the others leave. Returns the bins in use. */
static uint64_t fill_usual_bin(const grower *g, ptrdiff_t feature, int32_t *counts) {
    const int usual = g->x.usual_bins[feature];
    int32_t has_any = 0;
    for (ptrdiff_t code = 0; code < g->labels; code++) {
        int32_t left = g->totals[code];
        for (uint64_t bins = g->bins[feature]; bins; bins &= bins - 1)
            left -= counts[__builtin_ctzll(bins) * g->labels + code];
        counts[usual * g->labels + code] = left;
        has_any |= left;
    }
    return g->bins[feature] | (uint64_t)(has_any != 0) << usual;
}

/* The feature's cut of least entropy, midway between the bins that it parts. Empties its counts. */
static cut best_cut(const grower *g, ptrdiff_t feature, uint64_t bins, int32_t *counts,
                    ptrdiff_t n) {
    const double *k_log_k = g->x.k_log_k;
    int32_t *restrict passed = g->passed;
    cut best = {INFINITY, (int32_t)feature, 0};
    ptrdiff_t n_passed = 0;
    memset(passed, 0, g->labels * sizeof *passed);
    while (bins) {
        const int bin = __builtin_ctzll(bins);
        int32_t *in_bin = counts + bin * g->labels;
        double entropy = 0;
        for (ptrdiff_t code = 0; code < g->labels; code++) {
            passed[code] += in_bin[code];
            n_passed += in_bin[code];
            in_bin[code] = 0;
            entropy -= k_log_k[passed[code]] + k_log_k[g->totals[code] - passed[code]];
        }
        entropy += k_log_k[n_passed] + k_log_k[n - n_passed];
        bins &= bins - 1;
        if (bins && entropy < best.entropy - TIE)
            best = (cut){entropy, (int32_t)feature, (bin + 1 + __builtin_ctzll(bins)) / 2};
    }
    return best;
}

static void keep_if_among_best(survey *s, cut found, ptrdiff_t wanted) {
    ptrdiff_t place = s->n_best;
    for (; place > 0 && found.entropy < s->best[place - 1].entropy - TIE; place--)
        if (place < wanted) s->best[place] = s->best[place - 1];
    if (place < wanted) s->best[place] = found;
    s->n_best = pb_min(s->n_best + 1, wanted);
}

/* No cut is found at a leaf, and none once the stop check has said to stop. */
static void survey_node(grower *g, const int32_t *rows, ptrdiff_t n, ptrdiff_t depth,
                        ptrdiff_t wanted, survey *s) {
    s->as_leaf = count_labels(g, rows, n);
    s->choices = s->n_best = 0;
    if (g->labels == 1 || depth == g->x.max_depth) return;
    const ptrdiff_t work_per_feature = n + pb_min(n, PB_MOST_BINS) * g->labels;
    if (pb_should_stop(g->stop_check, work_per_feature * g->x.features)) return;
    fill_histogram(g, rows, n);
    for (ptrdiff_t feature = 0; feature < g->x.features; feature++) {
        if (!g->bins[feature]) continue;
        int32_t *counts = g->histogram + feature * PB_MOST_BINS * g->labels;
        const uint64_t bins = fill_usual_bin(g, feature, counts);
        g->bins[feature] = 0;
        const cut found = best_cut(g, feature, bins, counts, n);
        s->choices += __builtin_popcountll(bins) - 1;
        if (found.bin) keep_if_among_best(s, found, wanted);
    }
}

/* Moves the rows that go above to the front, and returns their number. */
static ptrdiff_t split_rows(const grower *g, int32_t *rows, ptrdiff_t n, cut at) {
    const uint8_t *bins = g->x.bins + at.feature * g->x.n;
    ptrdiff_t above = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        const int32_t row = rows[i];
        rows[i] = rows[above];
        rows[above] = row;
        above += bins[row] >= at.bin;
    }
    return above;
}

/* The weights of the greedy trees on the two sides of a cut, together. */
static double greedy_sides(grower *g, int32_t *rows, ptrdiff_t n, ptrdiff_t depth, cut at) {
    const ptrdiff_t above = split_rows(g, rows, n, at);
    double total = 0;
    for (int is_below = 0; is_below < 2; is_below++) {
        int32_t *own = is_below ? rows + above : rows;
        const ptrdiff_t size = is_below ? n - above : above;
        survey s;
        survey_node(g, own, size, depth + 1, 1, &s);
        if (!s.n_best) {
            total += s.as_leaf;
            continue;
        }
        const double as_split = greedy_sides(g, own, size, depth + 1, s.best[0]) - log(s.choices);
        total += fmax(s.as_leaf, as_split) + log((1 + exp(-fabs(s.as_leaf - as_split))) / 2);
    }
    return total;
}

static cut heaviest_cut(grower *g, int32_t *rows, ptrdiff_t n, ptrdiff_t depth, const survey *s) {
    cut heaviest = s->best[0];
    double most = -INFINITY;
    for (ptrdiff_t k = 0; s->n_best > 1 && k < s->n_best; k++) {
        const double weight = greedy_sides(g, rows, n, depth, s->best[k]);
        if (weight <= most + TIE) continue;
        most = weight;
        heaviest = s->best[k];
    }
    return heaviest;
}

/* Writes the subtree from nodes[at] on, and returns the next free place. */
static ptrdiff_t grow_from(grower *g, int32_t *rows, ptrdiff_t n, ptrdiff_t depth, ptrdiff_t wanted,
                           pb_node *nodes, ptrdiff_t at) {
    survey s;
    survey_node(g, rows, n, depth, wanted, &s);
    nodes[at] = (pb_node){.depth = (int32_t)depth, .choices = (int32_t)s.choices};
    if (!s.n_best) return at + 1;
    const cut chosen = heaviest_cut(g, rows, n, depth, &s);
    const ptrdiff_t above = split_rows(g, rows, n, chosen);
    const ptrdiff_t next = grow_from(g, rows, above, depth + 1, wanted, nodes, at + 1);
    nodes[at].feature = chosen.feature;
    nodes[at].bin = chosen.bin;
    nodes[at].below = (int32_t)next;
    return grow_from(g, rows + above, n - above, depth + 1, wanted, nodes, next);
}

ptrdiff_t pb_grow_tree(pb_examples x, int32_t *rows, ptrdiff_t n, int looks_ahead,
                       pb_stop_check *stop_check, pb_node *nodes) {
    grower g = {.x = x, .stop_check = stop_check};
    g.histogram = calloc(x.features * PB_MOST_BINS * x.labels, sizeof *g.histogram);
    g.bins = calloc(x.features, sizeof *g.bins);
    g.codes = malloc(3 * x.labels * sizeof *g.codes);
    ptrdiff_t found = PB_NO_MEMORY;
    if (g.histogram && g.bins && g.codes) {
        g.totals = g.codes + x.labels;
        g.passed = g.totals + x.labels;
        found = grow_from(&g, rows, n, 0, looks_ahead ? CANDIDATES : 1, nodes, 0);
    }
    free(g.histogram);
    free(g.bins);
    free(g.codes);
    return stop_check->is_stopped ? PB_INTERRUPTED : found;
}
