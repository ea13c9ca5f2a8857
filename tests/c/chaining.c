/* The kernels of csrc/chaining against plain loops. */
#include "chaining/chaining.h"

#include "check.h"

static void check_floyd_warshall(ptrdiff_t n) {
    double *d = NEW(double, n * n), *plain = NEW(double, n * n),
           *square = NEW(double, n * n);
    FOR(i, n)
        FOR(j, n) {
            double edge = i == j       ? 0
                          : next() % 8 ? INFINITY
                                       : (double)(next() % 50) + i % 7 - j % 7;
            d[i * n + j] = plain[i * n + j] = edge;
            square[i * n + j] = INFINITY;
        }
    FOR(k, n)
        FOR(i, n)
            FOR(j, n)
                if (plain[i * n + k] + plain[k * n + j] < plain[i * n + j])
                    plain[i * n + j] = plain[i * n + k] + plain[k * n + j];
    CHECK(pb_close(d, n, n) == PB_OK && pb_min_plus(square, d, d, n, n, n) == PB_OK);
    FOR(i, n * n) CHECK(d[i] == plain[i] && square[i] == plain[i]);
    d[n * n - 1] = -1;
    CHECK(pb_close(d, n, n) == n);
    double rounded = INFINITY, one = 1, tiny = 1e-30;
    pb_min_plus(&rounded, &one, &tiny, 1, 1, 1);
    CHECK(rounded > 1);
    release();
}

static void check_triangles(ptrdiff_t n) {
    const ptrdiff_t stride = (n + 63) / 64 * 64, last = n - 1;
    double *d = uniforms(n * n, 0.9), *potential = uniforms(n, 5);
    FOR(t, n)
        FOR(u, n) d[t * n + u] = t == u ? 0 : 1 + d[t * n + u] + potential[u] - potential[t];
    pb_triangles x = {d,
                      potential,
                      n,
                      stride,
                      0,
                      NEW(uint8_t, stride * stride),
                      NEW(uint8_t, stride * stride)};
    FOR(has_shortcut, 2) {
        double detour = INFINITY;
        FOR(s, last - 1) detour = fmin(detour, d[last * n + s + 1] + d[(s + 1) * n]);
        d[last * n] = detour + (has_shortcut ? 1e-12 : -1e-12);
        pb_range range = pb_active->chaining->reduced_range(x, 0, n);
        CHECK(range.low == 0 && range.high > 2 && range.high < 3.8);
        x.scale = 253 / range.high;
        pb_active->chaining->reduce_to_bytes(x, 0, stride);
        CHECK(pb_active->chaining->rows_are_closed(x, 0, last / 4 * 4));
        CHECK(pb_active->chaining->rows_are_closed(x, last / 4 * 4, n) == !has_shortcut);
        CHECK(pb_active->chaining->count_tight(x, last, 1, 1e-9, 5) == (has_shortcut ? 6 : 1));
    }
    release();
}

static void check_comparisons(ptrdiff_t m, double examples) {
    double *risks = uniforms(m, 1), *prices = uniforms(m, 9), *squares = uniforms(m, 1);
    const double alpha[] = {0.8 * examples, 2}, by_square[] = {0.6, 0.01}, by_gap[] = {0.3, 0.001};
    double *out = NEW(double, m);
    pb_comparisons c = {risks, prices, alpha, by_square, by_gap, m, 2, examples, -3, 0, 1};
    pb_active->chaining->comparison_row(&c, 0, squares, out);
    FOR(u, m) {
        double least = INFINITY, gap = risks[u] - risks[0];
        FOR(a, 2) {
            double mean = gap + by_square[a] * squares[u] + by_gap[a] * gap;
            double exponent = (alpha[a] * mean + prices[u] + prices[0] + 3) / examples;
            least = fmin(least, -expm1(-exponent) * examples / alpha[a]);
        }
        CHECK(near(out[u], least));
    }
    release();
}

void check_chaining(void) {
    EACH(n, 1, 5, 32, 33, 101, 197, 389) check_floyd_warshall(n);
    EACH(n, 5, 64, 67) check_triangles(n);
    EACH(m, 1, 9, 32)
        EACH(n, 3, 5000) check_comparisons(m, n);
}
