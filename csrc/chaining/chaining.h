/* Chains of bounds: min-plus products, Floyd-Warshall, and the ways to skip it. */
#ifndef PACBOUND_CHAINING_H
#define PACBOUND_CHAINING_H

#include "pacbound.h"

enum {
    PB_PIVOT_BLOCK = 192,  /* a multiple of every back end's min-plus tile */
    PB_SMALL_BLOCK = 32,   /* the pivots of a small matrix, or within a block */
    PB_PANEL_PADDING = 32, /* no back end pads a min-plus panel by more columns */
};

/* A square matrix d, and the same in bytes: (d[t][u] + potential[t] - potential[u]) * scale,
 * rounded down. The bytes' rows and columns are padded to `stride`, a multiple of 64. */
typedef struct {
    const double *d, *potential;
    ptrdiff_t n, stride;
    double scale;
    uint8_t *rows, *columns;
} pb_triangles;

/* Catoni's bounds on R(u) - R(t) for one t, from the mean squared differences of the losses. At
 * each step of a grid, the variance term is by_square times that plus by_gap times R's empirical
 * gap; for losses that are not 0/1 the square stands in for the gap. */
typedef struct {
    const double *risks, *prices, *alpha, *by_square, *by_gap;
    ptrdiff_t candidates, steps;
    double examples, log_level, gap_error;
    int is_binary;
} pb_comparisons;

/* What vectorized.c has for each back end. Call these through pb_active->chaining. */
typedef struct pb_chaining_kernels {
    ptrdiff_t panel_width;
    void (*min_plus)(double *c, ptrdiff_t c_stride, const double *a, ptrdiff_t a_stride,
                     const double *panel, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t depth);
    int (*close_small)(double *d, ptrdiff_t stride, ptrdiff_t n);
    /* These three take the rows from `first` to `stop`; see triangles.h. */
    pb_range (*reduced_range)(pb_triangles x, ptrdiff_t first, ptrdiff_t stop);
    void (*reduce_to_bytes)(pb_triangles x, ptrdiff_t first, ptrdiff_t stop);
    int (*rows_are_closed)(pb_triangles x, ptrdiff_t first, ptrdiff_t stop);
    ptrdiff_t (*count_tight)(pb_triangles x, ptrdiff_t row, ptrdiff_t step, double slack,
                             ptrdiff_t most);
    void (*comparison_row)(const pb_comparisons *c, ptrdiff_t t, const double *squares,
                           double *out);
} pb_chaining_kernels;

/* floyd_warshall.c: every sum is rounded up. pb_close returns PB_OK or PB_NO_MEMORY, or else the
 * least k for which the first k nodes hold a negative cycle. */
void pb_pack_panel(const double *b, ptrdiff_t stride, ptrdiff_t depth, ptrdiff_t columns,
                   double *panel);
int pb_min_plus(double *c, const double *a, const double *b, ptrdiff_t rows, ptrdiff_t columns,
                ptrdiff_t depth);
int pb_relax_rows(double *rows, ptrdiff_t stride, ptrdiff_t n_rows, ptrdiff_t n, ptrdiff_t first,
                  ptrdiff_t depth, const double *panel);
int pb_close(double *d, ptrdiff_t stride, ptrdiff_t n);

#endif
