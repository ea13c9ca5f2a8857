/* Rectangles, for a bundle of costs: each band of rows, and then each run of its columns.
 *
 * The soft form works in plain doubles. The empty rule has the weight 1, and no rectangle more than
 * exp(minus the least energy). The caller keeps that small enough that nothing overflows, and that
 * nothing which underflows could have grown back to matter. */

/* Adds the band's rectangles to `total`. `costs` has a row for each column of the table.
 *
 * A rectangle is *open* while it may still grow to the right. A tight one waits until it has had a
 * cell in the band's top row and one in its bottom row; any other is ready at once. */
PB_INLINE void add_rectangles(int soft, int only_tight, pb_band band, ptrdiff_t top,
                              ptrdiff_t bottom, const double *costs, vd total[COST_VECTORS]) {
    vd ready[COST_VECTORS], has_top[COST_VECTORS], has_bottom[COST_VECTORS], has_none[COST_VECTORS];
    vd ended[COST_VECTORS];
    const vd nothing = no_member(soft);
    EACH_COST_VECTOR ready[v] = has_top[v] = has_bottom[v] = has_none[v] = ended[v] = nothing;
    for (ptrdiff_t place = 0; place < band.used; place++) {
        const ptrdiff_t column = band.columns[place];
        EACH_COST_VECTOR {
            vd *opened = only_tight ? has_none + v : ready + v;
            *opened = pooled(soft, *opened, no_cost(soft));
        }
        if (only_tight && band.first_row[column] == top) EACH_COST_VECTOR {
                ready[v] = pooled(soft, ready[v], has_bottom[v]);
                has_top[v] = pooled(soft, has_top[v], has_none[v]);
                has_bottom[v] = has_none[v] = nothing;
            }
        if (only_tight && band.last_row[column] == bottom) EACH_COST_VECTOR {
                ready[v] = pooled(soft, ready[v], has_top[v]);
                has_bottom[v] = pooled(soft, has_bottom[v], has_none[v]);
                has_top[v] = has_none[v] = nothing;
            }
        EACH_COST_VECTOR {
            vd cost = bundle_row(costs, column, v);
            ready[v] = chained(soft, ready[v], cost);
            ended[v] = pooled(soft, ended[v], ready[v]);
            has_top[v] = chained(soft, has_top[v], cost);
            has_bottom[v] = chained(soft, has_bottom[v], cost);
            has_none[v] = chained(soft, has_none[v], cost);
        }
    }
    EACH_COST_VECTOR total[v] = pooled(soft, total[v], ended[v]);
}

PB_INLINE void extend_band(pb_bundle bundle, pb_cell_list cells, ptrdiff_t row, pb_band *band,
                           double *costs) {
    for (ptrdiff_t cell = cells.starts[row]; cell < cells.starts[row + 1]; cell++) {
        const ptrdiff_t column = cells.columns[cell];
        const int is_first = pb_add_cell(band, row, column);
        EACH_COST_VECTOR {
            vd cost = bundle_row(bundle.values, cell, v);
            if (!is_first) cost = chained(bundle.soft, cost, bundle_row(costs, column, v));
            vd_store(costs + column * PB_COSTS + v * LANES, cost);
        }
    }
}

/* With the empty rule. The bundle has a row for each listed cell. */
static int bundle_rectangles(pb_bundle bundle, pb_cell_list cells, pb_stop_check *stop_check,
                             double *out) {
    const int soft = bundle.soft, is_full = cells.starts[cells.rows] == cells.rows * cells.width;
    pb_band band = pb_new_band(cells.width);
    double *costs = pb_allocate(cells.width * PB_COSTS * sizeof *costs);
    const int has_memory = band.columns && costs;
    vd total[COST_VECTORS];
    EACH_COST_VECTOR total[v] = no_cost(soft);
    for (ptrdiff_t top = 0; has_memory && top < cells.rows; top++) {
        pb_empty_band(&band, cells.width);
        for (ptrdiff_t bottom = top;
             bottom < cells.rows && !pb_should_stop(stop_check, cells.width); bottom++) {
            extend_band(bundle, cells, bottom, &band, costs);
            if (!soft) /* a loose rectangle costs what some tight one does */
                add_rectangles(0, 0, band, top, bottom, costs, total);
            else if (is_full)
                add_rectangles(1, 0, band, top, bottom, costs, total);
            else
                add_rectangles(1, 1, band, top, bottom, costs, total);
        }
    }
    for (int v = 0; v < COST_VECTORS; v++) store_total(soft, total_of(soft, total[v]), v, out);
    free(band.columns);
    pb_release(costs);
    return !has_memory ? PB_NO_MEMORY : stop_check->is_stopped ? PB_INTERRUPTED : PB_OK;
}
