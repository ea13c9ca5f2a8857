/* Sums of absolute or squared differences between many real columns, tiled as a matrix product.
 *
 * Each difference is formed, so near-equal columns lose nothing, as they would through a Gram
 * matrix. On AMD's cores the subtraction is free: it runs on other pipes than the multiplication.
 */
enum { DISTANCE_ROWS = 4, DISTANCE_DEPTH = 64 };

typedef vd distance_panel[DISTANCE_DEPTH][TILE_VECTORS];

static void pack_reals(pb_reals x, ptrdiff_t first, ptrdiff_t depth, distance_panel *panels) {
    const double *values = x.values + first * x.row_stride;
    ptrdiff_t padded = (x.columns + TILE_COLUMNS - 1) / TILE_COLUMNS * TILE_COLUMNS;
    for (ptrdiff_t k = 0; x.column_stride == 1 && k < depth; k++)
        for (ptrdiff_t j = 0; j < padded; j += LANES)
            panels[(size_t)j / TILE_COLUMNS][k][(size_t)j / LANES % TILE_VECTORS] =
                j < x.columns ? load_padded(values + k * x.row_stride + j, x.columns - j, 0)
                              : vd_set(0);
    for (ptrdiff_t j = 0; x.column_stride != 1 && j < padded; j += LANES)
        for (ptrdiff_t k = 0; k < depth; k++) {
            vd row;
    PB_UNROLL for (int lane = 0; lane < LANES; lane++)
                row[lane] = values[k * x.row_stride + pb_min(j + lane, x.columns - 1) * x.column_stride];
            panels[j / TILE_COLUMNS][k][j / LANES % TILE_VECTORS] = row;
        }
}

PB_INLINE void distance_vectors(pb_pair_term term, int vectors, const double *a, const vd *b,
                                ptrdiff_t depth, double *out, ptrdiff_t out_stride, ptrdiff_t rows,
                                ptrdiff_t columns) {
    vd totals[DISTANCE_ROWS][TILE_VECTORS] = {{{0}}};
    PB_UNROLL for (int i = 0; i < DISTANCE_ROWS; i++)
        PB_UNROLL for (int line = 0; line < TILE_COLUMNS + 7; line += 8)
            pb_prefetch(out, 8 * (i * out_stride + line));
    PB_UNROLL_BY(2) for (ptrdiff_t k = 0; k < depth; k++)
        PB_UNROLL for (int i = 0; i < DISTANCE_ROWS; i++)
            PB_UNROLL for (int v = 0; v < vectors; v++) {
                vd x = b[k * TILE_VECTORS + v] - a[k * TILE_COLUMNS + i];
                vd size = (vd)((vu)x & 0x7fffffffffffffff);
                totals[i][v] = term == PB_SQUARED ? vd_fma(x, x, totals[i][v])
                                                  : vd_fma(size, vd_set(1), totals[i][v]);
            }
    PB_UNROLL for (int i = 0; i < DISTANCE_ROWS; i++)
        PB_UNROLL for (int v = 0; v < vectors; v++) {
            ptrdiff_t count = columns - v * LANES;
            if (i >= rows) continue;
            double *cells = out + i * out_stride + v * LANES;
            store_part(cells, count, load_padded(cells, count, 0) + totals[i][v]);
        }
}

/* A tile at an edge, or on the diagonal, leaves out the vectors that it does not need. */
static void distance_tile(pb_pair_term term, const double *a, const vd *b, ptrdiff_t depth,
                          double *out, ptrdiff_t out_stride, ptrdiff_t rows, ptrdiff_t columns) {
    PB_UNROLL for (int vectors = 1; vectors <= TILE_VECTORS; vectors++) {
        if (vectors != (columns + LANES - 1) / LANES) continue;
        if (term == PB_SQUARED)
            distance_vectors(PB_SQUARED, vectors, a, b, depth, out, out_stride, rows, columns);
        else
            distance_vectors(PB_ABSOLUTE, vectors, a, b, depth, out, out_stride, rows, columns);
    }
}

/* The lines of some later examples, a few for each tile, so that packing finds them in cache. */
typedef struct {
    const double *start;
    ptrdiff_t runs, run_stride, run_length, run, at;
} read_ahead;

PB_INLINE read_ahead ahead_of(pb_reals x, ptrdiff_t first, ptrdiff_t depth) {
    if (depth <= 0) return (read_ahead){0};
    const double *start = x.values + first * x.row_stride;
    return x.column_stride == 1 ? (read_ahead){start, depth, x.row_stride, x.columns, 0, 0}
                                : (read_ahead){start, x.columns, x.column_stride, depth, 0, 0};
}

PB_INLINE void fetch_lines(read_ahead *next, int lines) {
    for (; lines && next->run < next->runs; lines--) {
        pb_prefetch(next->start, 8 * (next->run * next->run_stride + next->at));
        if ((next->at += 8) >= next->run_length + 7) {
next->at = 0;
next->run++;
}
    }
}

static int add_distances(pb_pair_term term, pb_reals a, pb_reals b, ptrdiff_t n, int upper,
                         double *out, ptrdiff_t out_stride) {
    ptrdiff_t a_count = upper ? 0 : (a.columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
    distance_panel *left = pb_allocate((a_count + b.columns / TILE_COLUMNS + 1) * sizeof *left);
    if (!left) return PB_NO_MEMORY;
    distance_panel *right = left + a_count;
    for (ptrdiff_t first = 0; first < n; first += DISTANCE_DEPTH) {
        ptrdiff_t depth = pb_min(DISTANCE_DEPTH, n - first), next = pb_min(depth, n - first - depth);
        read_ahead a_next = ahead_of(a, first + depth, upper ? 0 : next);
        read_ahead b_next = ahead_of(b, first + depth, next);
        if (!upper) pack_reals(a, first, depth, left);
        pack_reals(b, first, depth, right);
        for (ptrdiff_t j = 0; j < b.columns; j += TILE_COLUMNS)
            for (ptrdiff_t i = 0; i < pb_min(a.columns, upper ? j + TILE_COLUMNS : a.columns);
                 i += DISTANCE_ROWS) {
                const double *rows = (const double *)left[i / TILE_COLUMNS] + i % TILE_COLUMNS;
                ptrdiff_t skipped = upper && i > j ? (i - j) / LANES : 0, start = j + skipped * LANES;
                fetch_lines(b_next.run < b_next.runs ? &b_next : &a_next, TILE_COLUMNS / 3);
                distance_tile(term, rows, right[j / TILE_COLUMNS][0] + skipped, depth,
                              out + i * out_stride + start, out_stride, a.columns - i,
                              pb_min(j + TILE_COLUMNS, b.columns) - start);
            }
    }
    pb_release(left);
    return PB_OK;
}
