/* Every stump under every cut, on 32 sets of points at once: the last two levels of a tree.
 *
 * Each of the 16 lanes holds a set, and lane 0 holds all the points, so that a subtraction gives
 * the complements. A cut `a` sweeps down a feature while its points enter a histogram of the other
 * cuts. Summed along each feature, that is the cost x[b] of the points on which a and b both hold,
 * and the four cells of the pair follow from it. It has one row, so it stays in the nearest cache.
 * A point enters only where a cut holds, which makes sparse features cheap.
 *
 * The cut after the last always holds: its row gives each cut's own cost, and x[cuts] that of a. */
#include <math.h>
#include <stdlib.h>

#define SET_VECTORS (PB_SETS / LANES)
#define BATCH 64
#define NEGLIGIBLE 50.0 /* nats below the largest term */
#define EACH_VECTOR PB_UNROLL for (int at = 0; at < PB_SETS; at += LANES)

typedef struct {
    double *memory, *in_set, *histogram, *row, *singles, *slopes, *sums, *tallies;
    ptrdiff_t step; /* doubles for each cut */
} sweep;

/* The structures go by value, or every store could be taken to change them. */
static sweep open_sweep(const pb_cuts c) {
    sweep s = {0};
    s.step = c.labels * PB_SETS;
    ptrdiff_t length = (c.cuts + 1) * s.step;
    ptrdiff_t tallied = c.chunks > 1 && c.labels == 1 ? (c.cuts + 1) * length : 0;
    s.memory = pb_allocate((256 * 8 + 8 * length + tallied) * sizeof(double));
    if (!s.memory) return s;
    s.in_set = s.memory, s.histogram = s.in_set + 256 * 8;
    s.row = s.histogram + length, s.singles = s.row + length;
    s.slopes = s.singles + length, s.sums = s.slopes + 4 * length;
    if (tallied) s.tallies = memset(s.sums + length, 0, tallied * sizeof(double));
    for (int i = 0; i < 256 * 8; i++) s.in_set[i] = (i / 8) >> (i % 8) & 1;
    return s;
}

/* The bits from `at` on, as zeros and ones. */
PB_INLINE vd in_sets(const sweep s, ptrdiff_t bits, int at) {
    return vd_load(s.in_set + (bits >> (at & 8) & 255) * 8 + at % 8);
}

PB_INLINE void add_to(double *total, vd term) { vd_store(total, vd_load(total) + term); }

/* Adds `sign` times one label's cost of the points listed under cut a, for their entries from
 * `lowest` on. Loads that follow a store to an unknown address are slow, so points are fetched a
 * batch at a time, and entries eight at a time. */
PB_INLINE void enter_label(const pb_cuts c, const sweep s, ptrdiff_t a, const int64_t *list,
                           ptrdiff_t chunks, int32_t lowest, double sign, ptrdiff_t label,
                           ptrdiff_t labels, double *row) {
    const int32_t *point = c.points + list[0], *end = c.points + list[chunks];
    double *histogram = row + label * PB_SETS;
    vd total[SET_VECTORS] = {0};
    while (point < end) {
        struct { const int32_t *entries; ptrdiff_t sets; double cost; } batch[BATCH];
        int size = 0;
        for (; point < end && size < BATCH; point++) {
            ptrdiff_t i = *point;
            double cost = sign * c.cost[i * labels + label];
            if (labels > 1 && cost == 0) continue;
            __builtin_prefetch(batch[size].entries = c.entries + c.rows[i] + 1);
            batch[size].sets = c.sets[i];
            batch[size++].cost = cost;
        }
        for (int j = 0; j < size; j++) {
            vd weight[SET_VECTORS];
            EACH_VECTOR total[at / LANES] += weight[at / LANES] =
                batch[j].cost * in_sets(s, batch[j].sets, at);
            for (const int32_t *entry = batch[j].entries;; entry += PB_READ_AHEAD) {
                ptrdiff_t b[PB_READ_AHEAD];
                PB_UNROLL for (int k = 0; k < PB_READ_AHEAD; k++) b[k] = entry[k];
                PB_UNROLL for (int k = 0; k < PB_READ_AHEAD; k++) {
                    if (b[k] < lowest) goto next;
                    EACH_VECTOR add_to(histogram + b[k] * labels * PB_SETS + at, weight[at / LANES]);
                }
            }
        next:;
        }
    }
    EACH_VECTOR add_to(histogram + c.cuts * labels * PB_SETS + at, total[at / LANES]);
    if (a < lowest) EACH_VECTOR add_to(histogram + a * labels * PB_SETS + at, total[at / LANES]);
}

/* A least value serves both cuts of a pair, so with `half` only later features are entered. */
PB_INLINE int32_t lowest_entry(const pb_cuts c, ptrdiff_t a, int half) {
    ptrdiff_t b = a;
    while (half && a < c.cuts && c.firsts[b] == c.firsts[a]) b++;
    return b > a ? b : 0;
}

/* Many points are visited a chunk at a time, while it is in the cache, for a tally under each cut. */
static void tally(const pb_cuts c, const sweep s, int half) {
    for (ptrdiff_t chunk = 0; s.tallies && chunk < c.chunks; chunk++)
        for (ptrdiff_t a = 0; a <= c.cuts; a++)
            enter_label(c, s, a, c.lists + a * c.chunks + chunk, 1, lowest_entry(c, a, half), 1, 0, 1,
                        s.tallies + a * (c.cuts + 1) * PB_SETS);
}

static void enter_points(const pb_cuts c, const sweep s, ptrdiff_t a, int32_t lowest, double sign) {
    const int64_t *list = c.lists + a * c.chunks;
    ptrdiff_t length = (c.cuts + 1) * PB_SETS;
    if (s.tallies)
        for (ptrdiff_t at = 0; at < length; at += LANES)
            add_to(s.histogram + at, sign * vd_load(s.tallies + a * length + at));
    else if (c.labels == 1)
        enter_label(c, s, a, list, c.chunks, lowest, sign, 0, 1, s.histogram);
    else
        for (ptrdiff_t k = 0; k < c.labels; k++)
            enter_label(c, s, a, list, c.chunks, lowest, sign, k, c.labels, s.histogram);
}

PB_INLINE void sum_row(const pb_cuts c, const sweep s, ptrdiff_t lowest, double *row) {
    const double *histogram = s.histogram;
    for (ptrdiff_t step = s.step, at = 0; at < step; at += LANES)
        for (ptrdiff_t b = c.cuts; b >= lowest;) {
            vd total = vd_set(0);
            for (ptrdiff_t first = c.firsts[b]; b >= first; b--)
                vd_store(row + b * step + at, total += vd_load(histogram + b * step + at));
        }
}

PB_INLINE vd on_side(const double *sets, int at, int complement) {
    return complement ? sets[0] - vd_load(sets + at) : vd_load(sets + at);
}

/* The cells of a pair: both cuts hold, only a, only b, neither. */
PB_INLINE void pair_cells(const sweep s, ptrdiff_t b, int at, int complement, vd with_a,
                          vd without_a, vd cells[4]) {
    cells[0] = on_side(s.row + b, at, complement);
    cells[1] = with_a - cells[0];
    cells[2] = on_side(s.singles + b, at, complement) - cells[0];
    cells[3] = without_a - cells[2];
}

PB_INLINE void lower_to(double *least, vd value) { vd_store(least, vd_min(vd_load(least), value)); }

/* Two labels. A leaf costs min(0, cell), so a stump costs the least of 0, its two cells and their
 * sum; the cut that always holds supplies the first and the last. */
PB_INLINE void least_of_two(const pb_cuts c, const sweep s, ptrdiff_t a, int complement, int at,
                            double *out) {
    ptrdiff_t cuts = c.cuts;
    vd with_a = on_side(s.singles + a * PB_SETS, at, complement), cells[4];
    vd without_a = on_side(s.singles + cuts * PB_SETS, at, complement) - with_a;
    vd holds = vd_set(0), fails = vd_set(0);
    for (ptrdiff_t b = c.firsts[a]; b <= cuts; b++) {
        pair_cells(s, b * PB_SETS, at, complement, with_a, without_a, cells);
        holds = vd_min(holds, vd_min(cells[0], cells[1]));
        fails = vd_min(fails, vd_min(cells[2], cells[3]));
        lower_to(out + 2 * b * PB_SETS + at, vd_min(cells[0], cells[2]));
        lower_to(out + (2 * b + 1) * PB_SETS + at, vd_min(cells[1], cells[3]));
    }
    lower_to(out + 2 * a * PB_SETS + at, holds);
    lower_to(out + (2 * a + 1) * PB_SETS + at, fails);
}

PB_INLINE void least_of_many(const pb_cuts c, const sweep s, ptrdiff_t a, int complement, int at,
                             double *out) {
    for (ptrdiff_t b = c.firsts[a], step = s.step; b <= c.cuts; b++) {
        vd leaves[4], cells[4];
        PB_UNROLL for (int cell = 0; cell < 4; cell++) leaves[cell] = vd_set(INFINITY);
        for (ptrdiff_t k = 0; k < step; k += PB_SETS) {
            vd with_a = on_side(s.singles + a * step + k, at, complement);
            vd without_a = on_side(s.singles + c.cuts * step + k, at, complement) - with_a;
            pair_cells(s, b * step + k, at, complement, with_a, without_a, cells);
            PB_UNROLL for (int cell = 0; cell < 4; cell++)
                leaves[cell] = vd_min(leaves[cell], cells[cell]);
        }
        lower_to(out + 2 * a * PB_SETS + at, leaves[0] + leaves[1]);
        lower_to(out + (2 * a + 1) * PB_SETS + at, leaves[2] + leaves[3]);
        lower_to(out + 2 * b * PB_SETS + at, leaves[0] + leaves[2]);
        lower_to(out + (2 * b + 1) * PB_SETS + at, leaves[1] + leaves[3]);
    }
}

/* Replaces each cell by 2^200 exp(level - cell), unless all are negligible. */
PB_INLINE int weigh_cells(vd cells[4], const vd level[2]) {
    PB_UNROLL for (int cell = 0; cell < 4; cell++) cells[cell] = level[cell / 2] - cells[cell];
    vd top = vd_max(vd_max(cells[0], cells[1]), vd_max(cells[2], cells[3]));
    if (!vu_any((vu)(top > -NEGLIGIBLE))) return 0;
    PB_UNROLL for (int cell = 0; cell < 4; cell++) cells[cell] = vd_min(cells[cell], vd_set(0));
    scaled_exps(cells, 4);
    return 1;
}

/* Minus the log of the mean over b of (1 + exp(-one cell)) (1 + exp(-the other)) / 4. */
PB_INLINE void soft_least(const pb_cuts c, const sweep s, ptrdiff_t a, int complement, int at,
                          double *out) {
    ptrdiff_t cuts = c.cuts;
    vd with_a = on_side(s.singles + a * PB_SETS, at, complement), cells[4];
    vd without_a = on_side(s.singles + cuts * PB_SETS, at, complement) - with_a;
    vd least[2] = {vd_set(0), vd_set(0)}, total[2] = {vd_set(0), vd_set(0)};
    for (ptrdiff_t b = 0; b <= cuts; b++) {
        pair_cells(s, b * PB_SETS, at, complement, with_a, without_a, cells);
        least[0] = vd_min(least[0], vd_min(cells[0], cells[1]));
        least[1] = vd_min(least[1], vd_min(cells[2], cells[3]));
    }
    for (ptrdiff_t b = 0; b <= cuts; b++) {
        pair_cells(s, b * PB_SETS, at, complement, with_a, without_a, cells);
        if (!weigh_cells(cells, least)) continue;
        vd times = vd_set(b < cuts ? 1 : cuts);
        total[0] = vd_fma(times, cells[0] + cells[1], total[0]);
        total[1] = vd_fma(times, cells[2] + cells[3], total[1]);
    }
    for (int side = 0; side < 2; side++)
        for (int lane = 0; lane < LANES; lane++)
            out[(2 * a + side) * PB_SETS + at + lane] =
                least[side][lane] - log(total[side][lane] * EXP_UNSCALE / (4 * cuts));
}

static int stump_costs(const pb_cuts *given, int soft, double *out) {
    const pb_cuts c = *given;
    const sweep s = open_sweep(c);
    if (!s.memory) return PB_NO_MEMORY;
    ptrdiff_t cuts = c.cuts, half = 2 * (cuts + 1) * PB_SETS;
    for (ptrdiff_t i = 0; i < 2 * half; i++) out[i] = INFINITY;
    tally(c, s, !soft);
    for (ptrdiff_t a = cuts, later = 0; a >= 0; a--) {
        int32_t lowest = soft || a == cuts ? 0 : c.firsts[a];
        if (a == cuts || c.firsts[a] != c.firsts[a + 1]) {
            memset(s.histogram + lowest * s.step, 0, (cuts + 1 - lowest) * s.step * sizeof(double));
            later = lowest_entry(c, a, !soft);
        }
        enter_points(c, s, a, later, 1);
        sum_row(c, s, lowest, a == cuts ? s.singles : s.row);
        for (int at = 0; a < cuts && at < PB_SETS; at += LANES) {
            PB_UNROLL for (int complement = 0; complement < 2; complement++) {
                double *own = out + complement * half;
                if (soft) soft_least(c, s, a, complement, at, own);
                else if (c.labels == 1) least_of_two(c, s, a, complement, at, own);
                else least_of_many(c, s, a, complement, at, own);
            }
        }
    }
    free(s.memory);
    return PB_OK;
}

/* How the probability of a 1 depends on each b where a holds, and in `always` where it need not. */
PB_INLINE void row_slopes(const pb_cuts c, const sweep s, ptrdiff_t a, int complement, int at,
                          const double *levels, double *slopes, double *always) {
    ptrdiff_t cuts = c.cuts;
    vd with_a = on_side(s.singles + a * PB_SETS, at, complement), cells[4];
    vd without_a = on_side(s.singles + cuts * PB_SETS, at, complement) - with_a;
    vd level[2] = {vd_load(levels + at), vd_load(levels + PB_SETS + at)};
    vd holds = vd_set(0), fails = vd_set(0);
    for (ptrdiff_t b = 0; b <= cuts; b++) {
        pair_cells(s, b * PB_SETS, at, complement, with_a, without_a, cells);
        if (!weigh_cells(cells, level)) continue;
        if (b < cuts) {
            add_to(slopes + b * PB_SETS + at, (cells[0] - cells[1]) - (cells[2] - cells[3]));
            add_to(always + b * PB_SETS + at, cells[2] - cells[3]);
        }
        holds += b < cuts ? cells[1] : (double)cuts * cells[0];
        fails += b < cuts ? cells[3] : (double)cuts * cells[2];
    }
    add_to(slopes + cuts * PB_SETS + at, holds - fails);
    add_to(always + cuts * PB_SETS + at, fails);
}

/* Each point listed under `a` gains the slopes of the cuts that hold on it, in its own sets. */
PB_INLINE void collect(const pb_cuts c, const sweep s, ptrdiff_t a, const double *slopes,
                       double *ones) {
    ptrdiff_t length = (c.cuts + 1) * PB_SETS;
    /* A point gains every lane's slope for the complement, which goes into lane 0 as that holds all
     * the points; and in the lanes that hold it, the difference. */
    vd own[SET_VECTORS] = {0}, other[SET_VECTORS] = {0};
    for (ptrdiff_t b = 0; b <= c.cuts; b++) {
        vd everywhere = vd_set(0);
        EACH_VECTOR {
            int v = at / LANES;
            if (b == c.firsts[b]) own[v] = other[v] = vd_set(0);
            own[v] += vd_load(slopes + b * PB_SETS + at);
            everywhere += other[v] += vd_load(slopes + length + b * PB_SETS + at);
        }
        vd in_lane_0 = vd_total(everywhere) * in_sets(s, 1, 0);
        EACH_VECTOR vd_store(s.sums + b * PB_SETS + at,
                             own[at / LANES] - other[at / LANES] + (at ? vd_set(0) : in_lane_0));
    }
    int64_t end = c.lists[(a + 1) * c.chunks];
    for (int64_t first = c.lists[a * c.chunks]; first < end; first += BATCH) {
        int size = end - first < BATCH ? end - first : BATCH;
        double gained[BATCH];
        for (int j = 0; j < size; j++) {
            ptrdiff_t i = c.points[first + j], b;
            vd gains[SET_VECTORS] = {0}, total = vd_set(0);
            for (const int32_t *entry = c.entries + c.rows[i]; (b = *entry) >= 0; entry++)
                EACH_VECTOR gains[at / LANES] += vd_load(s.sums + b * PB_SETS + at);
            EACH_VECTOR total += gains[at / LANES] * in_sets(s, c.sets[i], at);
            gained[j] = ones[i] + vd_total(total) * EXP_UNSCALE;
        }
        for (int j = 0; j < size; j++) ones[c.points[first + j]] = gained[j];
    }
}

static int stump_marginals(const pb_cuts *given, const double *levels, double *ones) {
    const pb_cuts c = *given;
    const sweep s = open_sweep(c);
    if (!s.memory) return PB_NO_MEMORY;
    ptrdiff_t cuts = c.cuts, length = (cuts + 1) * PB_SETS;
    double *always = s.slopes + 2 * length;
    memset(always, 0, 2 * length * sizeof(double));
    memset(s.histogram, 0, length * sizeof(double));
    tally(c, s, 0);
    enter_points(c, s, cuts, 0, 1);
    sum_row(c, s, 0, s.singles);
    /* The sweep now runs upward, as a point gains from the cuts up to its highest. */
    for (ptrdiff_t a = 0, end = 0; a < cuts; a++) {
        if (a == end) {
            memset(s.histogram, 0, length * sizeof(double));
            memset(s.slopes, 0, 2 * length * sizeof(double));
            while (c.firsts[end] == a) enter_points(c, s, end++, 0, 1);
        }
        sum_row(c, s, 0, s.row);
        for (int at = 0; at < PB_SETS; at += LANES) {
            PB_UNROLL for (int complement = 0; complement < 2; complement++)
                row_slopes(c, s, a, complement, at, levels + 2 * (complement * length + a * PB_SETS),
                           s.slopes + complement * length, always + complement * length);
        }
        collect(c, s, a, s.slopes, ones);
        if (a + 1 < end) enter_points(c, s, a, 0, -1);
    }
    collect(c, s, cuts, always, ones);
    free(s.memory);
    return PB_OK;
}
