/* Serial kernels behind one dispatch table. Nothing here knows about Python or threads.
 *
 * Bit matrices are stored one column after another, 64 examples to a word, with zero padding.
 * A "stride" is the distance between consecutive rows or columns, in elements. */
#ifndef PACBOUND_H
#define PACBOUND_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#ifdef _WIN32
#include <malloc.h>
#endif

enum { PB_OK = 0, PB_NO_MEMORY = -1, PB_INTERRUPTED = -2 };

enum {
    PB_PAIR_PADDING = 32,  /* real columns are zero-padded to a multiple of this */
    PB_PIVOT_BLOCK = 192,  /* a multiple of every back end's min-plus tile */
    PB_SMALL_BLOCK = 32,   /* the pivots of a small matrix, or within a block */
    PB_PANEL_PADDING = 32, /* no back end pads a min-plus panel by more columns */
    PB_BIN_MOMENTS = 8,  /* one cache line */
    PB_BATCH = 8, /* real vectors that share a cache line */
    PB_NODES = 4 /* of Gaffke's series, in one pass over the points */
};

/* Lets a kernel that may run for long be stopped. The kernel reports its work to pb_pace, which
 * asks `should_stop`, if there is one, about twenty times a second. The other fields start at 0. */
enum { PB_WORK_BETWEEN_CLOCKS = 1 << 16 };
typedef struct {
    int (*should_stop)(void);
    ptrdiff_t work;
    double asked_at;
    int is_stopped;
} pb_pacer;

int pb_ask_if_due(pb_pacer *pacer); /* pacer.c */

/* Whether to stop. `work` need only be within a factor of a thousand of the nanoseconds spent. */
static inline int pb_pace(pb_pacer *pacer, ptrdiff_t work) {
    pacer->work += work;
    return __builtin_expect(pacer->work >= PB_WORK_BETWEEN_CLOCKS, 0) && pb_ask_if_due(pacer);
}

/* A sum of exponentials, exp(max) * (1 + rest): the largest term stays apart for log1p.
 * mean and spread are the weighted mean and variance of the energies, where they are asked for. */
typedef struct {
    double max, rest, mean, spread;
} pb_sum;

/* What pair_sums adds up over the examples, for x = a[i] - b[i]. */
typedef enum {
    PB_ABSOLUTE,
    PB_SQUARED,
    PB_UNEQUAL,
    PB_VARIANCE_SERIES, /* -log(1 - s x)/s - x, for |s x| <= 2^-7 */
    PB_LOG_LINEAR,      /* log(1 - s x) */
    PB_LOG_QUADRATIC    /* log(1 - x + x^2/2), for |x| <= 1e30 */
} pb_pair_term;

typedef struct {
    const uint64_t *words;
    ptrdiff_t columns, stride;
} pb_bits;

typedef struct {
    const double *values;
    ptrdiff_t columns, row_stride, column_stride;
} pb_reals;

/* Real vectors in batches, each batch a matrix with rows of PB_BATCH. */
typedef struct {
    double *values;
    ptrdiff_t count, stride;
} pb_batches;

typedef struct {
    double low, high;
} pb_range;

/* Points under cuts, as _engine/_tree_cuts.py lays them out and explains them. The cuts are
 * numbered feature by feature, from the lowest threshold up. A last one, numbered `cuts`, always
 * holds. A point's *entries* are that cut, and its highest cut that holds on each feature. */
enum { PB_SETS = 16, PB_READ_AHEAD = 8 /* entries past a row's end */ };
typedef struct {
    ptrdiff_t cuts, labels, chunks;
    const int32_t *firsts;  /* for each cut, the first of its feature */
    const int32_t *entries; /* all the points' entries; each point's fall, and end with -1 */
    const int64_t *rows;    /* where each point's entries start */
    const int32_t *points;  /* a list for each cut and chunk: the points that have that entry */
    const int64_t *lists;   /* where each list starts, at [cut * chunks + chunk] */
    const double *cost;     /* (points, labels); with one label, the cost of a 1, as a 0 is free */
    const uint16_t *sets;   /* a bit for each set that holds the point; bit 0 is always set. If this
                             * is NULL, the lanes hold different costs: `cost` is (points, PB_SETS) */
} pb_cuts;

/* Rows of n numbers each, a row for each feature. */
typedef enum { PB_FLOAT32, PB_FLOAT64, PB_INT64, PB_UINT64 } pb_number;
typedef struct {
    const void *values;
    pb_number type;
    ptrdiff_t n;
} pb_features;

/* The cost of the points below a cut lies in `possible`. Some cuts reach the ends of `reached`. */
typedef struct {
    pb_range possible, reached;
} pb_cut_costs;

/* One sorted feature, in the words of classes.h. Each cut is one member, which predicts 1 above it, or
 * with two directions also a second, which predicts 1 below it. The cuts do not fall, and may repeat. */
typedef struct {
    const uint32_t *order, *cuts;
    ptrdiff_t n, count;
    int directions;
} pb_stumps;

/* There are `count` distinct points, numbered from the bottom up and then from the
 * left. Those after a pivot are *ahead* of it, and the others *behind*. Each pivot has a row of
 * count - 1 numbers in `order` and in `ends`, as uint16_t, or uint32_t if `is_wide`. */
typedef struct {
    void *order;     /* the other points, by the angle of their line through the pivot */
    void *ends;      /* each line's last place there: lines with a point ahead, then those behind */
    int64_t *counts; /* the numbers of those two kinds of line, which are the pivot's members */
    ptrdiff_t count;
    int is_wide;
} pb_turns;

/* Several costs of each point or cell, in a row of PB_COSTS. None is larger in magnitude than
 * `largest`. If it is soft, it holds exp(-cost), and `largest` is at most PB_LARGEST_SOFT_COST. */
enum { PB_COSTS = PB_SETS, PB_BYTE_COSTS = 64, PB_LARGEST_SOFT_COST = 200 };
typedef struct {
    double *values, largest;
    int soft;
} pb_bundle;

/* The members that predict 1 after a cut, and before it: their number if soft, or else 0 for some and
 * infinity for none. */
typedef struct {
    double after, before;
} pb_gate;

/* Cells of the plane, row by row. A rectangle of cells counts only if it is *tight*: each of its
 * four sides must have a cell that is occupied. */
typedef struct {
    const double *cost;
    const uint8_t *occupied;
    ptrdiff_t rows, columns;
} pb_cells;

/* The same with only the occupied cells, row by row: those of a row begin at its entry of `starts`. */
typedef struct {
    const int64_t *starts;
    const int32_t *columns;
    ptrdiff_t rows, width;
} pb_cell_list;

/* What is found for the tight rectangles that share a first row. A gain is minus a cost. */
typedef enum {
    PB_COUNT,    /* their number, as a uint64_t */
    PB_BEST,     /* their largest gain */
    PB_LOG_SUM,  /* the log of their sum of exp(gain) */
    PB_CHANCES   /* for each last column, their sum of exp(gain - log_total) */
} pb_rectangle_query;

/* An energy's *place* is `offset` plus its height above `low`, which counts up to `farthest`. Its bin
 * is the place's exponent and its first `bits` bits, counted from those of the offset, a power of 2. */
typedef struct {
    double low, farthest, offset;
    int bits;
} pb_binning;

/* A square matrix d, and the same in bytes: (d[t][u] + potential[t] - potential[u]) * scale, rounded
 * down. The bytes' rows and columns are padded to `stride`, a multiple of 64. */
typedef struct {
    const double *d, *potential;
    ptrdiff_t n, stride;
    double scale;
    uint8_t *rows, *columns;
} pb_triangles;

/* What the bets on strata need, whatever mean they test; rounds.c fills it. */
typedef struct {
    ptrdiff_t count;                  /* k */
    double center, variance, largest; /* the sum of w_h c_h; v; the largest possible u_i */
} pb_round;
typedef struct {
    double *steps; /* the u_i, round by round */
    pb_round *sums;
    ptrdiff_t rounds;
    double stake, goal; /* the wealth at the start, and that which rejects */
} pb_game;

/* Catoni's bounds on R(u) - R(t) for one t, from the mean squared differences of the losses. At each
 * step of a grid, the variance term is by_square times that plus by_gap times R's empirical gap; for
 * losses that are not 0/1 the square stands in for the gap. */
typedef struct {
    const double *risks, *prices, *alpha, *by_square, *by_gap;
    ptrdiff_t candidates, steps;
    double examples, log_level, gap_error;
    int is_binary;
} pb_comparisons;

/* The sum of some falling terms lies in `sum`, once that is widened by the relative `error`. */
typedef struct {
    pb_range sum;
    double error;
} pb_series;

typedef struct {
    const char *name;

    int (*pack_bytes)(const uint8_t *x, ptrdiff_t x_stride, ptrdiff_t rows, ptrdiff_t columns,
                      uint64_t *out, ptrdiff_t out_stride);
    int64_t (*count_ones)(const uint64_t *a, ptrdiff_t words);
    int64_t (*count_differences)(const uint64_t *a, const uint64_t *b, ptrdiff_t words);
    /* NULL where pair-by-pair counting is the only path. */
    int (*hamming_tile)(pb_bits a, pb_bits b, ptrdiff_t words, int upper, int32_t *out,
                        ptrdiff_t out_stride);
    int tile_passes; /* laying b out for the tile costs as much as counting it against so many */
    void (*count_rows)(pb_bits a, const int64_t *chosen, ptrdiff_t n_chosen, ptrdiff_t words,
                       int32_t *out);
    /* pb_row_dots or pb_column_dots for many vectors; the weights are padded to whole words. */
    int (*batch_dots)(pb_bits a, ptrdiff_t words, int by_row, pb_batches weights, pb_batches out);

    pb_range (*range)(const double *x, ptrdiff_t n);
    void (*sum_exp)(const double *x, ptrdiff_t n, pb_sum *sum);
    void (*sum_exp_float)(const float *x, ptrdiff_t n, pb_sum *sum);
    void (*logsumexp_lanes)(const void *x, int is_float, ptrdiff_t n, ptrdiff_t n_stride,
                            ptrdiff_t lanes, ptrdiff_t lane_stride, double *out);
    void (*gibbs_sums)(const double *energy, const double *log_prior, ptrdiff_t n,
                       const double *beta, const double *origin, ptrdiff_t temperatures,
                       int moments, pb_sum *sums);
    double (*linear_log_sum)(const int32_t *counts, const double *x, const double *y,
                             const double *log_prior, ptrdiff_t n, const double slopes[3]);

    /* Adds weight * u^k to each bin's k-th moment, where u in [-1/2, 1/2) is the place within it. */
    void (*bin_moments)(const double *energy, const double *weights, ptrdiff_t n, pb_binning binning,
                        double *moments);
    /* `table` has rows of `bins`: their centres, their widths, and then each moment over k!. */
    double (*binned_log_sum)(const double *table, ptrdiff_t bins, double beta, double horizon);

    ptrdiff_t panel_width;
    void (*min_plus)(double *c, ptrdiff_t c_stride, const double *a, ptrdiff_t a_stride,
                     const double *panel, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t depth);
    int (*close_small)(double *d, ptrdiff_t stride, ptrdiff_t n);
    /* These three take the rows from `first` to `stop`; see triangles.h. */
    pb_range (*reduced_range)(pb_triangles x, ptrdiff_t first, ptrdiff_t stop);
    void (*reduce_to_bytes)(pb_triangles x, ptrdiff_t first, ptrdiff_t stop);
    int (*rows_are_closed)(pb_triangles x, ptrdiff_t first, ptrdiff_t stop);
    ptrdiff_t (*count_tight)(pb_triangles x, ptrdiff_t row, ptrdiff_t step, double slack, ptrdiff_t most);
    void (*comparison_row)(const pb_comparisons *c, ptrdiff_t t, const double *squares, double *out);

    /* Tests `tried` means, from multiple * step down by steps. Returns how many are rejected before
     * the first that is not. */
    int (*first_standing)(const pb_game *game, double multiple, double step, int *tried);

    void (*pair_sums)(pb_pair_term term, double s, const double *a, ptrdiff_t a_columns,
                      const double *b, ptrdiff_t b_columns, ptrdiff_t n, double *out,
                      ptrdiff_t out_stride);
    /* Adds PB_ABSOLUTE or PB_SQUARED sums over n rows to out; upper is as in pb_hamming. */
    int (*add_distances)(pb_pair_term term, pb_reals a, pb_reals b, ptrdiff_t n, int upper,
                         double *out, ptrdiff_t out_stride);
    void (*kl_inverse)(const double *q, const double *c, ptrdiff_t n, int upper, double *out);
    /* P(Binomial(n, p) <= k) over P(= k), with odds = (1 - p) / p and rest = n - k. */
    pb_series (*binomial_ratios)(double k, double rest, double odds, double tolerance);

    /* For x = a - b: the sums of -log(1 - c x), of x / (1 - c x), and of the latter's square. */
    void (*tilt_differences)(const double *a, const double *b, ptrdiff_t n, double c, double sums[3]);
    void (*tilt_terms)(const double *a, ptrdiff_t n, double c, double *b, double sums[2]);
    void (*node_products)(const double *b, ptrdiff_t n, const double t[PB_NODES],
                          double re[PB_NODES], double im[PB_NODES]);

    /* Both use (complement, cuts + 1, the cut holds or fails, set). The first gives the least cost
     * of a stump there, or with `soft` minus the log of the mean of exp(-cost). The second adds to
     * each point the sum of exp(level - cost) over the stumps and leaves that give it a 1. */
    int (*stump_costs)(const pb_cuts *cuts, int soft, pb_pacer *pacer, double *out);
    int (*stump_marginals)(const pb_cuts *cuts, const double *levels, pb_pacer *pacer, double *ones);

    /* For a feature of floats, without sorting it. */
    int (*cut_costs)(pb_features x, ptrdiff_t feature, const double *cost, pb_pacer *pacer,
                     pb_cut_costs *out);
    /* For the first rows from `first` to `stop`; out starts at the former's place. */
    int (*rectangles)(pb_cells cells, pb_rectangle_query query, ptrdiff_t first, ptrdiff_t stop,
                      double log_total, pb_pacer *pacer, void *out);

    /* Both take `lanes` costs of each of n points, which are `stride` apart. The first adds them into
     * the rows at the points' places, or with NULL into their own, and leaves zeros elsewhere. It
     * returns the largest magnitude among them, which a NaN may hide.
     * The second, whose costs may be int64_t, returns 0 unless each is an integer that a byte holds. */
    double (*fill_bundle)(const double *costs, ptrdiff_t n, ptrdiff_t stride, ptrdiff_t lanes,
                          const int64_t *places, double *values, ptrdiff_t rows);
    int (*fill_bytes)(const double *costs, int is_int64, ptrdiff_t n, ptrdiff_t stride, ptrdiff_t lanes,
                      int8_t *values);
    void (*weigh_bundle)(double *values, ptrdiff_t rows); /* each cost becomes exp(-cost) */
    /* For each cost of a bundle: the least energy, or if it is soft -log(the sum of exp(-energy)).
     * `gates` and `is_cut` are scratch space, with an entry for each point and one more. */
    void (*bundle_stumps)(pb_bundle bundle, pb_stumps stumps, pb_gate *gates, double *out);
    void (*byte_stumps)(const int8_t *values, int largest, pb_stumps stumps, uint8_t *is_cut, double *out);
    int (*bundle_intervals)(pb_bundle bundle, ptrdiff_t cells, ptrdiff_t states, pb_pacer *pacer,
                            double *out);
    int (*bundle_rectangles)(pb_bundle bundle, pb_cell_list cells, pb_pacer *pacer, double *out);
    int (*bundle_half_planes)(pb_bundle bundle, pb_turns turns, pb_pacer *pacer, double *out);
} pb_backend;

/* dispatch.c */
extern const pb_backend *pb_active;
const pb_backend *pb_supported(int rank); /* best first; NULL after the last */

/* bits.c */
int pb_hamming(pb_bits a, pb_bits b, ptrdiff_t words, int upper, int32_t *out,
               ptrdiff_t out_stride);
void pb_mirror(const int32_t *from, int32_t *to, ptrdiff_t stride, ptrdiff_t rows,
               ptrdiff_t columns);
/* Up to eight words of each column, from `first` on: word w of column j goes to out[w stride + j]. */
void pb_regroup_words(pb_bits a, ptrdiff_t first, ptrdiff_t words, uint64_t *out, ptrdiff_t stride);
int pb_column_dots(pb_bits a, ptrdiff_t words, const double *row_weights, double *out);
int pb_row_dots(pb_bits a, ptrdiff_t words, const double *column_weights, double *out);
int pb_take_rows(pb_bits a, ptrdiff_t words, const int64_t *rows, ptrdiff_t n_rows, uint64_t *out);
void pb_walk_sums(pb_bits up, pb_bits down, ptrdiff_t steps, const double *table,
                  int64_t *positions, double *sums);

/* neighbours.c. The heap holds the k least keys, count << 32 | position, with the largest first.
 * pb_thin clears each column within the radius of an earlier one that is kept. */
void pb_keep_nearest(const int32_t *counts, ptrdiff_t n, int64_t first, int64_t skipped,
                     int64_t *heap, ptrdiff_t k);
void pb_thin(const int32_t *counts, ptrdiff_t n, int64_t radius, uint8_t *kept);

/* gibbs.c: for each beta the log partition, and with moments also the mean, the variance and the
 * divergence. log_prior may be NULL for the uniform one. Returns 0 if the input is invalid. */
int pb_gibbs(const double *energy, const double *log_prior, ptrdiff_t n, const double *beta,
             ptrdiff_t temperatures, int moments, double *out);
/* The first position at which the Gibbs law's distribution function exceeds `level`, in [0, 1).
 * The energies are finite, `origin` is the least, and some prior mass is not 0. */
ptrdiff_t pb_gibbs_quantile(const double *energy, const double *log_prior, ptrdiff_t n, double beta,
                            double origin, double level);

/* sums.c */
extern const pb_sum pb_empty_sum;
void pb_merge_sums(pb_sum *into, const pb_sum *other);
double pb_log_of_sum(const pb_sum *sum);

/* binomial.c: the largest p at which P(Binomial(n, p) <= k) >= exp(log_level), rounded up. */
double pb_binomial_upper(double k, double n, double log_level);

/* closure.c: every sum is rounded up. pb_close returns PB_OK or PB_NO_MEMORY, or else the least k
 * for which the first k nodes hold a negative cycle. */
void pb_pack_panel(const double *b, ptrdiff_t stride, ptrdiff_t depth, ptrdiff_t columns,
                   double *panel);
int pb_min_plus(double *c, const double *a, const double *b, ptrdiff_t rows, ptrdiff_t columns,
                ptrdiff_t depth);
int pb_relax_rows(double *rows, ptrdiff_t stride, ptrdiff_t n_rows, ptrdiff_t n, ptrdiff_t first,
                  ptrdiff_t depth, const double *panel);
int pb_close(double *d, ptrdiff_t stride, ptrdiff_t n);

/* gaffke.c: log G(values, top), or with log_level the m at which log G(values - m sizes, 1 - m) is
 * that, for which top must be 1. Both are rounded up. counts and sizes may be NULL for ones. */
typedef struct {
    const double *values, *counts, *sizes;
    ptrdiff_t n;
    double top;
} pb_points;
int pb_gaffke(pb_points points, const double *log_level, pb_pacer *pacer, double *out);

/* rounds.c: an upper limit at `level` on the weighted mean of strata, from n values in [0, 1]. They
 * run round by round, and each round has dealt[round][h] > 0 of stratum h, in that order. With a
 * `target`, the limit may be looser wherever that leaves it on the same side of the target. */
typedef struct {
    const int64_t *dealt;
    const double *weights; /* positive, with a sum of 1 */
    ptrdiff_t rounds, count, n;
    double spread; /* the root of the sum of weight^2 / size */
} pb_strata;
int pb_rounds_limit(pb_strata strata, const double *x, double level, const double *target,
                    pb_pacer *pacer, double *out);

/* screen.c: whether log G(winner - loser, 1) <= log_level, where a few passes can tell. The columns
 * are padded to n, and `lead` and `squares` are the sums of loser - winner and of its squares. */
typedef enum { PB_ABOVE, PB_BELOW, PB_TOO_CLOSE } pb_verdict;
pb_verdict pb_screen_pair(const double *winner, const double *loser, ptrdiff_t n, double lead,
                          double squares, double log_level);

/* leads.c. A subsample with lead i holds the first i rows that the chosen column gets wrong and
 * the first size - i that it gets right, as far as the lists reach. pb_lower_lead lowers the lead,
 * and with it the subsample's mask, until no rival has fewer errors, nor as few if it wins ties.
 * wins_ties has a 0 or a 1 for every column. */
typedef struct {
    const int32_t *wrong, *right;
    ptrdiff_t n_wrong, n_right, size;
} pb_lists;
void pb_shuffle(int32_t *items, ptrdiff_t n, ptrdiff_t count, uint64_t seed); /* the first count */
int64_t pb_lower_lead(pb_bits losses, ptrdiff_t words, const int64_t *rivals, ptrdiff_t n_rivals,
                      const uint8_t *wins_ties, const pb_lists *lists, int64_t lead,
                      uint64_t *mask);
/* Sets bit k of `beaten` where the suspect's errors exceed the k-th rival's by at least leads[their
 * Hamming count]. A lead of 0 is not known yet. Returns whether all were known. */
int pb_mark_beaten(const int32_t *counts, ptrdiff_t n, int64_t errors, const int64_t *rivals,
                   const int32_t *leads, uint64_t *beaten);
/* The transitive closure, in place, of n columns whose bits are all at earlier positions.
 * scratch has room for n + 2 * words. */
void pb_close_order(uint64_t *above, ptrdiff_t n, ptrdiff_t words, uint64_t *scratch);

static inline ptrdiff_t pb_min(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

/* Scratch space that starts on a cache line, or NULL. It goes back through pb_release, since
 * Windows keeps aligned blocks apart from those that free takes. */
enum { PB_CACHE_LINE = 64 };
#ifdef _WIN32
static inline void *pb_allocate(size_t bytes) {
    return _aligned_malloc(bytes ? bytes : 1, PB_CACHE_LINE);
}
static inline void pb_release(void *space) { _aligned_free(space); }
#else
static inline void *pb_allocate(size_t bytes) {
    void *space;
    return posix_memalign(&space, PB_CACHE_LINE, bytes ? bytes : 1) ? NULL : space;
}
static inline void pb_release(void *space) { free(space); }
#endif

/* Into the second-level cache. The address may lie outside the array. */
static inline void pb_prefetch(const void *base, ptrdiff_t bytes) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes), 0, 2);
}

#define PB_INLINE static inline __attribute__((always_inline))
#define PB_UNROLL _Pragma("GCC unroll 16")

/* Transposes the square of bits in 64 words; or in 64 vectors of words, one square to a lane. */
#define PB_TRANSPOSE_BITS(x)                                                           \
    do {                                                                               \
        uint64_t mask = 0x00000000ffffffff;                                            \
        PB_UNROLL for (int step = 32; step; step /= 2, mask ^= mask << step)           \
            for (int first = 0; first < 64; first += 2 * step)                         \
                for (int i = first; i < first + step; i++) {                           \
                    __typeof__(*x) swapped = ((x[i] >> step) ^ x[i + step]) & mask;    \
                    x[i + step] ^= swapped;                                            \
                    x[i] ^= swapped << step;                                           \
                }                                                                      \
    } while (0)

#endif
