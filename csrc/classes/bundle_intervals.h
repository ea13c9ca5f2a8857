/* Unions of intervals, for a bundle of costs. intervals.c explains the states, and their scales. */

/* With the growth of the number of paths in a run, this stays far from overflow. */
static const double INTERVAL_NATS = 200;

/* Each has a row of vectors for each state. A soft state's wide_total is weight * 2^scale, and
 * `inflow` converts a weight from the scale of the state below. */
typedef struct {
    vd (*weight)[COST_VECTORS], (*scale)[COST_VECTORS], (*inflow)[COST_VECTORS];
    ptrdiff_t states;
} bundle_paths;

/* Gives each state the largest exponent at or below it as its scale. */
static void rescale_paths(bundle_paths p) {
    for (int v = 0; v < COST_VECTORS; v++)
        for (ptrdiff_t s = 1; s < p.states; s++) {
            wide_total own = normalized_total(p.weight[s][v], p.scale[s][v]);
            p.scale[s][v] = vd_max(p.scale[s - 1][v], own.exponent);
            p.weight[s][v] = own.value * power_of_two(own.exponent - p.scale[s][v]);
            p.inflow[s][v] = power_of_two(p.scale[s - 1][v] - p.scale[s][v]);
        }
}

PB_INLINE vd with_inflow(int soft, bundle_paths p, ptrdiff_t s, int v) {
    vd below = p.weight[s - 1][v], own = p.weight[s][v];
    return soft ? vd_fma(p.inflow[s][v], below, own) : vd_min(below, own);
}

PB_INLINE void pass_cells(int soft, bundle_paths p, const double *values, ptrdiff_t first,
                          ptrdiff_t stop) {
    for (ptrdiff_t cell = first; cell < stop; cell++) {
        vd cost[COST_VECTORS];
        EACH_COST_VECTOR cost[v] = bundle_row(values, cell, v);
        for (ptrdiff_t s = p.states - 1; s > 0; s -= 2) EACH_COST_VECTOR {
                vd outside = with_inflow(soft, p, s, v), inside = with_inflow(soft, p, s - 1, v);
                p.weight[s][v] = outside;
                p.weight[s - 1][v] = chained(soft, inside, cost[v]);
            }
    }
}

static int bundle_intervals(pb_bundle bundle, ptrdiff_t cells, ptrdiff_t states,
                            pb_stop_check *stop_check, double *out) {
    const int soft = bundle.soft;
    vd(*space)[COST_VECTORS] = pb_allocate(3 * states * sizeof *space);
    if (!space) return PB_NO_MEMORY;
    const bundle_paths p = {space, space + states, space + 2 * states, states};
    for (ptrdiff_t s = 0; s < states; s++) EACH_COST_VECTOR {
            p.weight[s][v] = s ? no_member(soft) : no_cost(soft);
            p.scale[s][v] = vd_set(0);
        }
    const ptrdiff_t run = run_length(soft, bundle, INTERVAL_NATS);
    for (ptrdiff_t first = 0; first < cells && !pb_should_stop(stop_check, run * states);
         first += run) {
        if (soft) {
            rescale_paths(p);
            pass_cells(1, p, bundle.values, first, pb_min(first + run, cells));
        } else {
            pass_cells(0, p, bundle.values, first, pb_min(first + run, cells));
        }
    }
    for (int v = 0; v < COST_VECTORS; v++) {
        wide_total total = total_of(soft, no_member(soft));
        for (ptrdiff_t s = 0; s < states; s++) {
            wide_total own = {p.weight[s][v], p.scale[s][v]};
            total =
                pooled_totals(soft, total, soft ? normalized_total(own.value, own.exponent) : own);
        }
        store_total(soft, total, v, out);
    }
    pb_release(space);
    return stop_check->is_stopped ? PB_INTERRUPTED : PB_OK;
}
