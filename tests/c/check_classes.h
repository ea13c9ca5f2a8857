/* The loops of the hypothesis classes against plain ones. Included by check_kernels.c. */
#include "classes.h"

static pb_pacer patient;

static pb_features tied_features(ptrdiff_t features, ptrdiff_t n, double levels) {
    double *x = uniforms(features * n, levels);
    FOR(i, features * n) x[i] = floor(x[i]) - levels / 3 + (next() % 4 ? 0 : 1e-9);
    return (pb_features){x, PB_FLOAT64, n};
}

static void check_cuts(ptrdiff_t n, double levels) {
    pb_features x = tied_features(1, n, levels);
    const double *values = x.values;
    uint32_t *order = NEW(uint32_t, n), *cuts = NEW(uint32_t, n + 1);
    uint8_t *is_cut = NEW(uint8_t, n + 1), *marks = NEW(uint8_t, n / 8 + 1);
    CHECK(pb_sort_feature(x, 0, NEW(uint64_t, 2 * n), &patient, order, is_cut) == PB_OK);
    int is_sorted = 1;
    FOR(i, n - 1) {
        double a = values[order[i]], b = values[order[i + 1]];
        is_sorted &= (a < b || (a == b && order[i] < order[i + 1])) && is_cut[i + 1] == (a < b);
    }
    CHECK(is_sorted);
    is_cut[0] = 1;
    FOR(i, n + 1) marks[i / 8] |= is_cut[i] << i % 8;
    pb_stumps stumps = {order, cuts, n, pb_list_cuts(marks, n, cuts), 2};
    double *cost = uniforms(n, 2), *energies = NEW(double, 2 * stumps.count), total = 0;
    FOR(i, n) total += cost[i] -= 1;
    pb_cut_energies(stumps, cost, 0, energies);
    pb_cut_costs limits;
    CHECK(pb_active->cut_costs(x, 0, cost, &patient, &limits) == PB_OK);
    double low = total, high = total;
    FOR(k, stumps.count) low = fmin(low, energies[2 * k + 1]), high = fmax(high, energies[2 * k + 1]);
    CHECK(limits.possible.low <= low + 1e-9 && low <= limits.reached.low + 1e-9);
    CHECK(limits.possible.high >= high - 1e-9 && high >= limits.reached.high - 1e-9);
    if (n < 1000) {
        pb_bits bits = random_bits(2 * stumps.count, (n + 63) / 64);
        double *ones = NEW(double, n), *expected = NEW(double, n);
        pb_cut_words(stumps, (uint64_t *)bits.words);
        pb_cut_ones(stumps, energies, ones);
        FOR(k, 2 * stumps.count) {
            double energy = 0;
            FOR(i, n) if (bit(bits, i, k)) energy += cost[i], expected[i] += energies[k];
            CHECK(near(energies[k], energy));
        }
        FOR(i, n) CHECK(fabs(ones[i] - expected[i]) < 1e-8);
    }
    release();
}

/* The second feature mirrors the first, so all of its cuts are shared. */
static void check_shared_cuts(ptrdiff_t n) {
    double *x = NEW(double, 2 * n);
    const ptrdiff_t depth = n / 2, row = n / 8 + 1;
    uint32_t *points = NEW(uint32_t, 4 * depth), probes[] = {0, 0, n - 1, n - 1, n - 1, n - 1, 0, 0};
    uint8_t *marks = NEW(uint8_t, 2 * row), is_suspect[2] = {0};
    FOR(i, n) x[i] = i, x[n + i] = -i;
    FOR(side, 4) FOR(i, depth) points[side * depth + i] = side % 3 ? n - 1 - i : i;
    FOR(f, 2) FOR(i, n - 1) marks[f * row + (i + 1) / 8] |= 1 << (i + 1) % 8;
    pb_sides sides = {{x, PB_FLOAT64, n}, (const int64_t[]){0, 1}, 2, marks};
    CHECK(pb_flag_suspects(sides, probes, 1, 1, 2, &patient, is_suspect) == PB_OK && is_suspect[1]);
    CHECK(pb_drop_shared_cuts(sides, points, depth, UINT64_MAX, &patient) == PB_OK);
    uint32_t *cuts = NEW(uint32_t, n);
    CHECK(pb_list_cuts(marks, n, cuts) == n - 1 && pb_list_cuts(marks + row, n, cuts) == 0);
    release();
}

static void check_intervals(ptrdiff_t cells) {
    double *cost = uniforms(cells, 4), *entered = NEW(double, 3 * cells), *ones = NEW(double, cells);
    double *expected = NEW(double, cells), total = 1, least = 0, taken, law[3];
    double logs[] = {0, -INFINITY, -INFINITY}, cheapest[] = {0, INFINITY, INFINITY};
    FOR(i, cells) cost[i] -= 2;
    FOR(stop, cells + 1) FOR(start, stop) {
        double energy = 0;
        for (ptrdiff_t i = start; i < stop; i++) energy += cost[i];
        for (ptrdiff_t i = start; i < stop; i++) expected[i] += exp(-energy);
        total += exp(-energy), least = fmin(least, energy);
    }
    CHECK(pb_advance_weights(cost, cells, logs, 3, entered, &taken) == PB_OK);
    FOR(s, 3) law[s] = exp(taken + logs[s]) / total;
    CHECK(near(law[0] + law[1] + law[2], 1));
    pb_retreat(entered, cells, law, 3, ones);
    FOR(i, cells) CHECK(near(ones[i], expected[i] / total));
    pb_advance_cheapest(cost, cells, cheapest, 3, NEW(uint8_t, 3 * cells));
    CHECK(near(fmin(0, fmin(cheapest[1], cheapest[2])), least));
    release();
}

static void check_rectangles(ptrdiff_t rows, ptrdiff_t columns) {
    double *cost = uniforms(rows * columns, 2), *chances = NEW(double, rows * columns);
    double *best = NEW(double, rows), *logs = NEW(double, rows), *expected = NEW(double, columns);
    uint8_t *occupied = NEW(uint8_t, rows * columns);
    uint64_t *counts = NEW(uint64_t, rows);
    FOR(i, rows * columns) occupied[i] = next() % 3 == 0, cost[i] = occupied[i] * (cost[i] - 1);
    pb_cells cells = {cost, occupied, rows, columns};
    void *outs[] = {counts, best, logs, chances};
    FOR(query, 4) CHECK(pb_active->rectangles(cells, query, 0, rows, 30, &patient, outs[query]) == PB_OK);
    FOR(top, rows) {
        double sum = 0, largest = -INFINITY;
        uint64_t count = 0;
        FOR(j, columns) expected[j] = 0;
        for (ptrdiff_t bottom = top; bottom < rows; bottom++)
            FOR(right, columns) FOR(left, right + 1) {
                int sides = 0;
                double gain = 0;
                for (ptrdiff_t i = top; i <= bottom; i++)
                    for (ptrdiff_t j = left; j <= right; j++) {
                        int on = (i == top) | (i == bottom) << 1 | (j == left) << 2 | (j == right) << 3;
                        sides |= occupied[i * columns + j] ? on : 0;
                        gain -= cost[i * columns + j];
                    }
                if (sides < 15) continue;
                count++, sum += exp(gain), expected[right] += exp(gain), largest = fmax(largest, gain);
            }
        CHECK(counts[top] == count && near(exp(logs[top]), sum) && near(exp(best[top]), exp(largest)));
        FOR(j, columns) CHECK(near(chances[top * columns + j] * exp(30), expected[j]));
    }
    release();
}

/* In general position, a pivot's members are the sides of its lines through the other points. */
static void check_half_planes(ptrdiff_t count, int is_wide) {
    const ptrdiff_t others = count - 1, size = count * others * (is_wide ? 4 : 2);
    double *x = uniforms(count, 1), *y = uniforms(count, 1), *cost = uniforms(count, 1);
    double *energies = NEW(double, count * others), *ones = NEW(double, count);
    double *expected = NEW(double, count), found = 0, total = 0;
    FOR(i, count) y[i] += i;
    pb_turns turns = {NEW(char, size), NEW(char, size), NEW(int64_t, 2 * count), count, is_wide};
    CHECK(pb_fill_turns(turns, x, y, 1e-14, 0, count, &patient, NEW(uint8_t, count)) == PB_OK);
    CHECK(pb_turn_energies(turns, cost, 0, count, energies) == PB_OK);
    CHECK(pb_turn_ones(turns, energies, 0, count, ones) == PB_OK);
#define IS_LEFT(i) ((x[q] - x[p]) * (y[i] - y[p]) > (y[q] - y[p]) * (x[i] - x[p]) || (i) == p)
    FOR(p, count) FOR(q, count) if (p != q) {
        double energy = 0;
        FOR(i, count) if (IS_LEFT(i)) energy += cost[i];
        FOR(i, count) if (IS_LEFT(i)) expected[i] += energy;
        total += energy * energy;
    }
    FOR(k, count * others) found += energies[k] * energies[k];
    CHECK(near(found, total));
    FOR(i, count) CHECK(near(ones[i], expected[i]));
    release();
}
