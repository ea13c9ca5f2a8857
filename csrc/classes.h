/* The irregular loops of the hypothesis classes, which are the same on every instruction set.
 *
 * A feature's *order* lists the points from its lowest value up. The *cut* c, from 0 to n, splits
 * off the first c of them. `marks` has a row of n / 8 + 1 bytes for each feature, and in it a bit
 * for each cut. */
#ifndef PACBOUND_CLASSES_H
#define PACBOUND_CLASSES_H

#include <string.h>

#include "pacbound.h"

/* From a sign and a magnitude to an offset from `sign`, with no branch to mispredict. */
PB_INLINE uint64_t pb_signed_offset(uint64_t bits, uint64_t sign) {
    uint64_t all_if_negative = 0 - bits / sign;
    return sign + (((bits & (sign - 1)) ^ all_if_negative) - all_if_negative);
}

/* An integer that compares as the value does. The two zeros of a float get the same one. */
PB_INLINE uint64_t pb_key(pb_features x, ptrdiff_t at) {
    const uint64_t sign = (uint64_t)1 << 63;
    if (x.type == PB_FLOAT32) {
        uint32_t bits;
        memcpy(&bits, (const float *)x.values + at, sizeof bits);
        return pb_signed_offset(bits, sign >> 32);
    }
    uint64_t bits;
    memcpy(&bits, (const uint64_t *)x.values + at, sizeof bits);
    if (x.type == PB_FLOAT64) return pb_signed_offset(bits, sign);
    return x.type == PB_INT64 ? bits ^ sign : bits;
}

/* sort.c. Equal values keep the points' own order. is_cut has n + 1 entries, and says which cuts
 * fall between unequal values. scratch has room for 2 n. */
int pb_sort_feature(pb_features x, ptrdiff_t feature, uint64_t *scratch, pb_pacer *pacer,
                    uint32_t *order, uint8_t *is_cut);

/* shared_cuts.c. Side 2 i is the bottom of the i-th of some features, and side 2 i + 1 its top. */
typedef struct {
    pb_features x;
    const int64_t *features;
    ptrdiff_t count;
    uint8_t *marks;
} pb_sides;

/* Unmarks each cut that splits the points as an earlier feature's does, if its smaller part has at
 * most `depth` points. `points` has so many for each side, from the outside in. */
int pb_drop_shared_cuts(pb_sides sides, const uint32_t *points, ptrdiff_t depth, uint64_t hash_mask,
                        pb_pacer *pacer);
/* Flags the features that may share a cut with from `first` to below `stop` points on a side.
 * Each side has `n_probes` points among its first `first`, and then the last of its first stop - 1. */
int pb_flag_suspects(pb_sides sides, const uint32_t *probes, ptrdiff_t n_probes, ptrdiff_t first,
                     ptrdiff_t stop, pb_pacer *pacer, uint8_t *is_suspect);

/* cuts.c */
ptrdiff_t pb_list_cuts(const uint8_t *marks, ptrdiff_t n, uint32_t *cuts);
void pb_cut_energies(pb_stumps stumps, const void *cost, int is_int8, double *energies);
/* Adds to each point the weight of the members that predict 1 on it. */
void pb_cut_ones(pb_stumps stumps, const double *weights, double *ones);
/* The members' packed predictions. Their padding bits are left to the caller. */
void pb_cut_words(pb_stumps stumps, uint64_t *words);

/* intervals.c, which explains the states and `entered`, a row of them for each cell. */
int pb_advance_weights(const double *cost, ptrdiff_t cells, double *logs, ptrdiff_t states,
                       double *entered, double *taken_out);
void pb_advance_cheapest(const double *cost, ptrdiff_t cells, double *least, ptrdiff_t states,
                         uint8_t *entered);
void pb_retreat(const double *entered, ptrdiff_t cells, double *law, ptrdiff_t states, double *ones);

/* half_planes.c */
PB_INLINE ptrdiff_t pb_turn_entry(const void *table, int is_wide, ptrdiff_t at) {
    return is_wide ? ((const uint32_t *)table)[at] : ((const uint16_t *)table)[at];
}

/* Fills the pivots' rows by slopes in floating point. If two slopes are within the relative
 * `doubt`, which may be negative for none, the pivot is flagged and left to the caller. */
int pb_fill_turns(pb_turns turns, const double *x, const double *y, double doubt, ptrdiff_t first,
                  ptrdiff_t stop, pb_pacer *pacer, uint8_t *is_doubtful);
int pb_turn_energies(pb_turns turns, const double *cost, ptrdiff_t first, ptrdiff_t stop,
                     double *energies);
int pb_turn_ones(pb_turns turns, const double *weights, ptrdiff_t first, ptrdiff_t stop,
                 double *ones);

/* spectra.c. Each adds to counts[k] its members of energy least + k. None may have less. */
typedef struct {
    double *counts;
    int64_t least, width;
} pb_window;

/* `rests` has a row of states for each cell and for the end: the least cost from there on. */
void pb_cheapest_rests(const int64_t *cost, ptrdiff_t cells, ptrdiff_t states, int64_t *rests);
int pb_interval_spectrum(const int64_t *cost, ptrdiff_t cells, ptrdiff_t states, const int64_t *rests,
                         pb_window window, pb_pacer *pacer);
/* For the tight rectangles with one top row. */
int pb_rectangle_spectrum(pb_cell_list cells, const int64_t *cost, ptrdiff_t top, pb_window window,
                          pb_pacer *pacer);
/* For the trees of depth 2. The costs are whole, and their magnitudes add up to less than 2^30. */
int pb_tree_spectrum(const pb_cuts *cuts, pb_window window, pb_pacer *pacer);

/* growing.c. A row's *entries* are feature * PB_MOST_BINS + bin, for each feature on which it is not
 * in the usual bin. The three tables have a value for each count k from 0 to n. */
enum { PB_MOST_BINS = 64 };
typedef struct {
    ptrdiff_t n, features, labels, max_depth;
    const uint8_t *bins, *usual_bins; /* the former has a row of n for each feature */
    const uint32_t *entries;
    const int64_t *starts; /* of each row's entries */
    const int32_t *y;
    const double *k_log_k, *log_factorials, *log_risings; /* log Gamma(k + 1/labels) / Gamma(1/labels) */
} pb_examples;

/* Rows whose bin is at least `bin` go to the next node, and the others to `below`. So many `choices`
 * of a cut split the node; at a leaf, all but `depth` are 0. */
typedef struct {
    int32_t depth, choices, feature, bin, below;
} pb_node;

/* On n of the rows, which it reorders. `nodes` has room for 2 n. Returns their number, or a status. */
ptrdiff_t pb_grow_tree(pb_examples x, int32_t *rows, ptrdiff_t n, int looks_ahead, pb_pacer *pacer,
                       pb_node *nodes);

#endif
