/* All the tight rectangles of a table of cells.
 *
 * A *band* is a run of rows. The lanes hold bands with different first rows and one last row, and
 * go along the columns together. With P the running cost of the band, a rectangle gains P before
 * its first column minus P after its last, so each column only needs a summary of the earlier
 * *starts*. A start is ready to be used once the band's top row and its bottom row have both had an
 * occupied cell since. The ready starts are thus those that the older of two snapshots holds, one
 * taken at the top row's last occupied cell and one at the bottom row's. */

#define NO_GAIN (-0x1p1023)     /* finite, so that two of them can be subtracted */
#define LEAST_EXPONENT (-600.0) /* lost beside a weight of 1, and far from a slow underflow */

/* A set of gains. For PB_BEST, `top` is the largest. For the sums, exp(top) * weight is their sum
 * of exp(gain). For PB_COUNT, the bits of `weight` are their number. */
typedef struct {
    vd top, weight;
} gain_set;

/* For each column of the bands: its cost, and a bit for each lane in which a cell there is
 * occupied, in the top row or anywhere. `chances` is for PB_CHANCES. */
typedef struct {
    vd *cost, *chances;
    uint8_t *in_top_row, *in_band;
} band_columns;

PB_INLINE vu lanes_of(uint8_t bits) {
#ifdef vu_from_bits
    return vu_from_bits(bits);
#else
    vu own;
    for (int lane = 0; lane < LANES; lane++) own[lane] = 1 << lane;
    return (vu)((own & bits) == own);
#endif
}

PB_INLINE gain_set no_gains(void) { return (gain_set){vd_set(NO_GAIN), vd_set(0)}; }

PB_INLINE gain_set either(vu mask, gain_set yes, gain_set no) {
    return (gain_set){vd_select(mask, yes.top, no.top), vd_select(mask, yes.weight, no.weight)};
}

PB_INLINE vd exp_of_negative(vd x) {
    return scaled_exp(vd_max(x, vd_set(LEAST_EXPONENT))) * EXP_UNSCALE;
}

PB_INLINE gain_set merged(pb_rectangle_query query, gain_set a, gain_set b) {
    if (query == PB_COUNT) return (gain_set){a.top, (vd)((vu)a.weight + (vu)b.weight)};
    vd top = vd_max(a.top, b.top);
    if (query == PB_BEST) return (gain_set){top, a.weight};
    vd ratio = exp_of_negative(vd_min(a.top, b.top) - top);
    vu b_leads = (vu)(b.top > a.top);
    vd heavy = vd_select(b_leads, b.weight, a.weight),
       light = vd_select(b_leads, a.weight, b.weight);
    return (gain_set){top, vd_fma(light, ratio, heavy)};
}

/* Extends the bands by the row `last`, and adds their rectangles to `total` or to the chances.
 * `has_begun` marks the lanes whose first row is not after it, and `begins` the one that it is. */
PB_INLINE gain_set add_bands(pb_rectangle_query query, pb_cells cells, ptrdiff_t last,
                             uint8_t has_begun, uint8_t begins, band_columns columns,
                             gain_set total, double log_total) {
    const uint8_t *occupied = cells.occupied + last * cells.columns;
    const double *cost = cells.cost + last * cells.columns;
    const vd one = query == PB_COUNT ? (vd)((vu){0} + 1) : vd_set(1);
    gain_set starts = no_gains(), at_top = starts, at_bottom = starts, ready = starts;
    vd passed = vd_set(0);
    for (ptrdiff_t j = 0; j < cells.columns; j++) {
        const int is_occupied = occupied[j];
        if (is_occupied) {
            columns.in_top_row[j] |= begins;
            columns.in_band[j] |= has_begun;
        }
        vu in_top_row = lanes_of(columns.in_top_row[j]), in_band = lanes_of(columns.in_band[j]);
        starts = merged(query, starts, either(in_band, (gain_set){passed, one}, no_gains()));
        at_top = either(in_top_row, starts, at_top);
        if (is_occupied) {
            at_bottom = starts;
            ready = at_top;
        } else {
            ready = either(in_top_row, at_bottom, ready);
        }

        columns.cost[j] += (vd)((vu)vd_set(cost[j]) & lanes_of(has_begun));
        passed += columns.cost[j];
        gain_set ending = either(in_band, (gain_set){ready.top - passed, ready.weight}, no_gains());
        if (query == PB_CHANCES)
            columns.chances[j] +=
                ending.weight * exp_of_negative(vd_min(ending.top - log_total, vd_set(0)));
        else
            total = merged(query, total, ending);
    }
    return total;
}

static void store_lanes(pb_rectangle_query query, gain_set total, const vd *chances,
                        ptrdiff_t columns, ptrdiff_t lanes, double *out) {
    if (query == PB_COUNT) memcpy(out, &total.weight, lanes * sizeof *out);
    for (ptrdiff_t lane = 0; lane < lanes; lane++) {
        double top = total.top[lane], weight = total.weight[lane];
        if (query == PB_BEST) out[lane] = top > NO_GAIN / 2 ? top : -INFINITY;
        if (query == PB_LOG_SUM) out[lane] = weight > 0 ? top + log(weight) : -INFINITY;
        for (ptrdiff_t j = 0; query == PB_CHANCES && j < columns; j++)
            out[lane * columns + j] = chances[j][lane];
    }
}

PB_INLINE gain_set from_first_rows(pb_rectangle_query query, pb_cells cells, ptrdiff_t first,
                                   band_columns columns, double log_total,
                                   pb_stop_check *stop_check) {
    gain_set total = no_gains();
    uint8_t has_begun = 0;
    for (ptrdiff_t last = first; last < cells.rows && !pb_should_stop(stop_check, cells.columns);
         last++) {
        uint8_t begins = last - first < LANES ? 1 << (last - first) : 0;
        has_begun |= begins;
        total = add_bands(query, cells, last, has_begun, begins, columns, total, log_total);
    }
    return total;
}

static int rectangles(pb_cells cells, pb_rectangle_query query, ptrdiff_t first, ptrdiff_t stop,
                      double log_total, pb_stop_check *stop_check, void *out) {
    const ptrdiff_t width = cells.columns, n_chances = query == PB_CHANCES ? width : 0;
    const size_t bytes = (width + n_chances) * sizeof(vd) + 2 * width;
    vd *space = pb_allocate(bytes);
    if (!space) return PB_NO_MEMORY;
    uint8_t *flags = (uint8_t *)(space + width + n_chances);
    const band_columns columns = {space, space + width, flags, flags + width};
    for (ptrdiff_t row = first; row < stop && !stop_check->is_stopped; row += LANES) {
        memset(space, 0, bytes);
        gain_set total = no_gains();
    PB_UNROLL for (int each = PB_COUNT; each <= PB_CHANCES; each++) /* compiled once for each */
            if (each == (int)query) total = from_first_rows(each, cells, row, columns, log_total, stop_check);
        double *found = (double *)out + (row - first) * (n_chances ? n_chances : 1);
        store_lanes(query, total, columns.chances, width, pb_min(LANES, stop - row), found);
    }
    pb_release(space);
    return stop_check->is_stopped ? PB_INTERRUPTED : PB_OK;
}
