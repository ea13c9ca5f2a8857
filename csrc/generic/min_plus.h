/* C = min(C, A + B) in the min-plus sense. The back end sets TILE_ROWS and TILE_VECTORS so that the
 * tile, one row of B and the temporaries fit its registers. */
enum { TILE_COLUMNS = TILE_VECTORS * LANES, PANEL_COLUMNS_IN_CACHE = 128 };

#ifndef SUM_BY_FMA
#define SUM_BY_FMA(row, vector) 0
#endif

static __attribute__((noinline)) void min_plus_tile(double *c, ptrdiff_t c_stride, const double *a,
                                                    ptrdiff_t a_stride, const double *panel,
                                                    ptrdiff_t depth) {
    static const volatile double unit = 1; /* hidden from the compiler, which would drop it */
    vd best[TILE_ROWS][TILE_VECTORS], one = vd_set(unit);
    PB_UNROLL for (int i = 0; i < TILE_ROWS; i++) {
        PB_UNROLL for (int v = 0; v < TILE_VECTORS; v++) best[i][v] = vd_set(INFINITY);
        __builtin_prefetch(c + i * c_stride);
        __builtin_prefetch(c + i * c_stride + TILE_COLUMNS - 1);
    }
    _Pragma("GCC unroll 4") for (ptrdiff_t k = 0; k < depth; k++) {
        vd onward[TILE_VECTORS];
        PB_UNROLL for (int v = 0; v < TILE_VECTORS; v++)
            onward[v] = vd_load(panel + k * TILE_COLUMNS + v * LANES);
        PB_UNROLL for (int i = 0; i < TILE_ROWS; i++) {
            vd inward = vd_set(a[i * a_stride + k]);
            PB_UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
                vd length = SUM_BY_FMA(i, v) ? vd_fma(inward, one, onward[v]) : inward + onward[v];
                best[i][v] = vd_min(best[i][v], length);
            }
        }
    }
    PB_UNROLL for (int i = 0; i < TILE_ROWS; i++)
        PB_UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
            double *cell = c + i * c_stride + v * LANES;
            vd_store(cell, vd_min(best[i][v], vd_load(cell)));
        }
}

/* A ragged tile goes through a full scratch one. */
static void min_plus_edge(double *c, ptrdiff_t c_stride, const double *a, ptrdiff_t a_stride,
                          const double *panel, ptrdiff_t rows, ptrdiff_t columns,
                          ptrdiff_t depth) {
    double tile[TILE_ROWS][TILE_COLUMNS] = {{0}};
    for (ptrdiff_t i = 0; i < rows; i++) memcpy(tile[i], c + i * c_stride, columns * sizeof *c);
    min_plus_tile(tile[0], TILE_COLUMNS, a, a_stride, panel, depth);
    for (ptrdiff_t i = 0; i < rows; i++) memcpy(c + i * c_stride, tile[i], columns * sizeof *c);
}

/* depth <= PB_PIVOT_BLOCK, and B comes from pb_pack_panel. */
static void min_plus(double *c, ptrdiff_t c_stride, const double *a, ptrdiff_t a_stride,
                     const double *panel, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t depth) {
    ptrdiff_t whole = rows - rows % TILE_ROWS;
    double last_rows[TILE_ROWS][PB_PIVOT_BLOCK];
    for (ptrdiff_t i = 0; whole < rows && i < TILE_ROWS; i++)
        memcpy(last_rows[i], a + pb_min(whole + i, rows - 1) * a_stride, depth * sizeof *a);
    for (ptrdiff_t first = 0; first < columns; first += PANEL_COLUMNS_IN_CACHE) {
        ptrdiff_t stop = pb_min(first + PANEL_COLUMNS_IN_CACHE, columns);
        for (ptrdiff_t i = 0; i < rows; i += TILE_ROWS)
            for (ptrdiff_t j = first; j < stop; j += TILE_COLUMNS) {
                double *tile = c + i * c_stride + j;
                ptrdiff_t width = pb_min(TILE_COLUMNS, stop - j);
                if (i == whole)
                    min_plus_edge(tile, c_stride, last_rows[0], PB_PIVOT_BLOCK, panel + j * depth,
                                  rows - whole, width, depth);
                else if (width < TILE_COLUMNS)
                    min_plus_edge(tile, c_stride, a + i * a_stride, a_stride, panel + j * depth,
                                  TILE_ROWS, width, depth);
                else
                    min_plus_tile(tile, c_stride, a + i * a_stride, a_stride, panel + j * depth,
                                  depth);
            }
    }
}

/* The textbook loop, for a block that sits in the first-level cache. */
static int close_small(double *d, ptrdiff_t stride, ptrdiff_t n) {
    for (ptrdiff_t k = 0; k < n; k++) {
        const double *pivot = d + k * stride;
        if (pivot[k] < 0) return (int)k;
        for (ptrdiff_t i = 0; i < n; i++) {
            double *row = d + i * stride, inward = row[k];
            ptrdiff_t j = 0;
            for (; j + LANES <= n; j += LANES)
                vd_store(row + j, vd_min(inward + vd_load(pivot + j), vd_load(row + j)));
            for (; j < n; j++) row[j] = inward + pivot[j] < row[j] ? inward + pivot[j] : row[j];
        }
    }
    return PB_OK;
}
