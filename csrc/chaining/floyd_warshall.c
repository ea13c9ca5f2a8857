/* Blocked Floyd-Warshall around the back end's min-plus product.
 *
 * The floating-point unit rounds up throughout, so no distance is below the exact length of its
 * path. The additions sit behind function pointers, out of reach of the compiler's reordering. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "simd/float_mode.h"
#include "chaining.h"

enum { STRIP_ROWS = 96, STRIP_STRIDE = PB_PIVOT_BLOCK + 8 };

static double *allocate_panel(ptrdiff_t depth, ptrdiff_t columns) {
    return pb_allocate(depth * (columns + PB_PANEL_PADDING) * sizeof(double));
}

/* Lays rows of b out in the order that the min-plus tile reads them. */
void pb_pack_panel(const double *b, ptrdiff_t stride, ptrdiff_t depth, ptrdiff_t columns,
                   double *panel) {
    ptrdiff_t width = pb_active->chaining->panel_width, whole = columns - columns % width;
    for (ptrdiff_t top = 0; top < depth; top += 8) /* few rows at a time: they may share a set */
        for (ptrdiff_t left = 0; left < whole; left += width)
            for (ptrdiff_t k = top; k < pb_min(top + 8, depth); k++)
                for (ptrdiff_t j = 0; j < width; j += 4)
                    memcpy(panel + left * depth + k * width + j, b + k * stride + left + j,
                           4 * sizeof *b);
    for (ptrdiff_t k = 0; whole < columns && k < depth; k++)
        for (ptrdiff_t j = 0; j < width; j++)
            panel[whole * depth + k * width + j] =
                whole + j < columns ? b[k * stride + whole + j] : INFINITY;
}

/* c = min(c, a + b) for contiguous matrices. */
int pb_min_plus(double *c, const double *a, const double *b, ptrdiff_t rows, ptrdiff_t columns,
                ptrdiff_t depth) {
    double *panel = allocate_panel(PB_PIVOT_BLOCK, columns);
    if (!panel) return PB_NO_MEMORY;
    pb_float_mode mode = pb_round_upward();
    for (ptrdiff_t first = 0; first < depth; first += PB_PIVOT_BLOCK) {
        ptrdiff_t count = pb_min(PB_PIVOT_BLOCK, depth - first);
        pb_pack_panel(b + first * columns, columns, count, columns, panel);
        pb_active->chaining->min_plus(c, columns, a + first, depth, panel, rows, columns, count);
    }
    pb_set_float_mode(mode);
    pb_release(panel);
    return PB_OK;
}

static void copy_strip(const double *from, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t depth,
                       double *strip) {
    for (ptrdiff_t i = 0; i < rows; i++)
        memcpy(strip + i * STRIP_STRIDE, from + i * stride, depth * sizeof *from);
}

/* Lets rows of an n-column matrix pass through the nodes first .. first + depth - 1. The panel
 * holds those nodes' rows, with their own square block already closed. */
int pb_relax_rows(double *rows, ptrdiff_t stride, ptrdiff_t n_rows, ptrdiff_t n, ptrdiff_t first,
                  ptrdiff_t depth, const double *panel) {
    double *strip = malloc(STRIP_ROWS * STRIP_STRIDE * sizeof *strip);
    if (!strip) return PB_NO_MEMORY;
    pb_float_mode mode = pb_round_upward();
    for (ptrdiff_t top = 0; top < n_rows; top += STRIP_ROWS) {
        ptrdiff_t height = pb_min(STRIP_ROWS, n_rows - top), after = first + depth;
        double *c = rows + top * stride;
        copy_strip(c + first, stride, height, depth, strip);
        pb_active->chaining->min_plus(c + first, stride, strip, STRIP_STRIDE, panel + first * depth,
                                      height, depth, depth);
        copy_strip(c + first, stride, height, depth, strip);
        pb_active->chaining->min_plus(c, stride, strip, STRIP_STRIDE, panel, height, first, depth);
        pb_active->chaining->min_plus(c + after, stride, strip, STRIP_STRIDE, panel + after * depth,
                                      height, n - after, depth);
    }
    pb_set_float_mode(mode);
    free(strip);
    return PB_OK;
}

int pb_close(double *d, ptrdiff_t stride, ptrdiff_t n) {
    int status = PB_OK;
    if (n <= PB_SMALL_BLOCK) {
        pb_float_mode mode = pb_round_upward();
        status = pb_active->chaining->close_small(d, stride, n);
        pb_set_float_mode(mode);
        return status;
    }
    ptrdiff_t block = n >= 2 * PB_PIVOT_BLOCK ? PB_PIVOT_BLOCK : PB_SMALL_BLOCK;
    double *panel = allocate_panel(block, n);
    if (!panel) return PB_NO_MEMORY;
    for (ptrdiff_t first = 0; first < n && status == PB_OK; first += block) {
        ptrdiff_t depth = pb_min(block, n - first);
        status = pb_close(d + first * stride + first, stride, depth);
        if (status > 0) status += (int)first;
        if (status != PB_OK) break;
        pb_pack_panel(d + first * stride, stride, depth, n, panel);
        status = pb_relax_rows(d, stride, n, n, first, depth, panel);
    }
    pb_release(panel);
    return status;
}
