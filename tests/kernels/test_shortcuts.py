"""Each shortcut gives what the long way gives, on every back end."""

import math

import mpmath
import naive
import numpy as np
import pytest
from scipy import special

import pacbound as pb
from pacbound import _core, bounds, kernels
from pacbound._evaluation import paired
from pacbound._inference.data.pairs import MomentPairs
from pacbound._inference.select import chaining
from pacbound.kernels._chaining import floyd_warshall
from pacbound.kernels._layout import padded_columns
from pacbound.kernels._tails import beats

ENERGIES = {
    "uniform": lambda rng, n: rng.random(n),
    "far from 0": lambda rng, n: 1e3 + rng.random(n),
    "one far below": lambda rng, n: np.append(0, 1 + rng.random(n - 1) / 1e3),
    "on one edge of a bin": lambda rng, n: np.append(0, np.full(n - 1, 0.25 * (1 - 1e-9))),
    "many octaves": lambda rng, n: 10 ** rng.uniform(-12, 12, n),
    "all equal": lambda rng, n: np.full(n, 0.3),
}


@pytest.mark.parametrize("kind", ENERGIES)
@pytest.mark.parametrize("spread", [None, 5, 590])
@pytest.mark.parametrize("hottest", [0, 20])
def test_binned_sums_have_twelve_digits(backend, rng, kind, spread, hottest):
    energy, beta = ENERGIES[kind](rng, 140_001), hottest + np.append(0, np.geomspace(0.1, 1e4, 11))
    heights = energy - energy.min()
    log_prior = spread and spread * np.minimum(heights, 1)  # against the Gibbs weights
    found = kernels.log_partition(energy, beta, log_prior, workers=3)
    own = -math.log(len(energy)) if spread is None else log_prior
    expected = [special.logsumexp(own - b * heights) - b * energy.min() for b in beta]
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-12)
    np.testing.assert_array_equal(found, kernels.log_partition(energy, beta, log_prior, workers=1))


def test_temperatures_too_far_apart_to_bin(rng):
    energy, beta = rng.random(40_000), np.geomspace(1e-300, 1e300, 9)
    expected = [special.logsumexp(-b * energy) - math.log(len(energy)) for b in beta]
    np.testing.assert_allclose(kernels.log_partition(energy, beta), expected, 1e-12, 1e-12)


def closed_matrix(rng, n):
    """Every detour is longer, by at least a little; and a potential makes half of it negative."""
    points, potential = rng.random((n, 30)), 9 * rng.normal(size=n)
    lengths = 0.1 + np.sqrt(np.abs(points[:, None] - points).sum(axis=2))
    return (lengths + potential - potential[:, None]) * (1 - np.eye(n))


def closed_rows(b):
    strips = floyd_warshall._strips(len(b))
    is_closed = np.ones(len(b), bool)
    for rows in floyd_warshall.open_strips(b, strips, 1):
        is_closed[rows] = False
    return is_closed


@pytest.mark.parametrize("n", [385, 448, 451])
def test_a_closed_matrix_is_proved_so_and_comes_back(backend, rng, n):
    b = closed_matrix(rng, n)
    assert closed_rows(b).all()
    np.testing.assert_array_equal(kernels.floyd_warshall(b, workers=3), b)


@pytest.mark.parametrize("by", [1e-15, 1e-9, 0.01, 1])
def test_the_least_shortcut_is_found_wherever_it_is(backend, rng, monkeypatch, by):
    n = 389
    closed = closed_matrix(rng, n)
    for t, u in [(0, 1), (n - 1, n - 2), (n - 1, 0), (5, n - 1), *rng.choice(n, (3, 2), False)]:
        b = closed.copy()
        detour = np.delete(b[t] + b[:, u], [t, u]).min()
        b[t, u] = detour + by * 40
        assert not closed_rows(b)[t]
        found = kernels.floyd_warshall(b, workers=2)
        assert found[t, u] < b[t, u]
        with monkeypatch.context() as patch:
            patch.setattr(floyd_warshall, "open_strips", lambda d, strips, workers: strips)
            np.testing.assert_array_equal(found, kernels.floyd_warshall(b))


def test_a_triangle_is_judged_exactly_and_not_as_it_rounds(backend, rng):
    b = (2 + rng.random((400, 400))).round(1) * (1 - np.eye(400))
    for second_leg, holds in ((1.5, True), (math.nextafter(1.5, 0), False)):
        b[390, 391], b[391, 392], b[390, 392] = 1.5, second_leg, 3
        assert closed_rows(b)[390] == holds


@pytest.mark.parametrize("flaw", ["cycle", "loop", "infinite", "huge"])
def test_what_the_bytes_cannot_hold(backend, rng, flaw):
    b = closed_matrix(rng, 400)
    at = (397, 397) if flaw == "loop" else (397, 398)
    b[at] = {"cycle": -b[398, 397] - 1e-9, "loop": -1e-9, "infinite": np.inf, "huge": 1e308}[flaw]
    if flaw in ("cycle", "loop"):
        with pytest.raises(kernels.NegativeCycleError):
            kernels.floyd_warshall(b)
    else:
        assert kernels.floyd_warshall(b)[at] == pytest.approx(
            np.delete(b[397] + b[:, 398], 398).min()
        )


@pytest.mark.parametrize(("n", "price"), [(3, 50), (40, 3), (5000, 3), (10**7, 9)])
@pytest.mark.parametrize("binary", [False, True])
def test_compiled_comparisons_against_the_formula(backend, rng, n, price, binary):
    risks, prices = rng.random(37), price * rng.random(37)
    squares = np.minimum(np.abs(risks - risks[:, None]) + rng.random((37, 37)) / 9, 1)
    moments = MomentPairs(squares, 1.0, risks, risks, binary)

    class ThroughNumPy:
        def take(self, rows):
            return moments.take(rows)

    def matrix(pairs):
        evidence = type("Evidence", (), {"n": n, "risks": risks, "pair_cost": 1})()
        evidence.against_themselves = lambda workers: pairs
        return chaining.comparison_bounds(evidence, prices, 0.01, 2)

    np.testing.assert_allclose(matrix(moments), matrix(ThroughNumPy()), rtol=2e-15, atol=1e-15)


DIFFERENCES = {
    "normal": lambda rng, n: rng.normal(size=n) / 5,
    "tiny": lambda rng, n: rng.normal(size=n) / 3000,
    "three values": lambda rng, n: rng.choice([-1, 0, 1], n, p=[0.05, 0.9, 0.05]) * 0.7,
    "rare and large": lambda rng, n: rng.normal(size=n) / 999 + (np.arange(n) < 3) * 0.7,
    "heavy tails": lambda rng, n: rng.standard_t(1.5, n) / 200,
}


@pytest.mark.parametrize("kind", DIFFERENCES)
@pytest.mark.parametrize("level", [0.4, 0.01, 1e-7, 1e-30])
@pytest.mark.parametrize("n", [40, 1500])
def test_the_screen_decides_as_the_series_does(backend, rng, kind, level, n):
    gaps = (DIFFERENCES[kind](rng, n)[:, None] - np.geomspace(1e-4, 0.9, 400)).clip(-1, 1)
    columns = padded_columns(np.hstack([np.maximum(gaps, 0), np.maximum(-gaps, 0)]))
    pairs, sums = (np.arange(400), 400 + np.arange(400)), (-gaps.sum(0), (gaps**2).sum(0))
    expected = kernels.gaffke_tail(np.vstack([gaps, np.ones(400)])) <= level
    np.testing.assert_array_equal(beats(columns, n, pairs, sums, level), expected)
    verdicts = np.empty(400, np.uint8)
    _core.screen_pairs(columns, *pairs, *sums, math.log(level), verdicts)
    assert np.mean(verdicts[sums[0] > 1] == _core.TOO_CLOSE) < 0.7


def test_victories_over_several_tiles(backend, rng, monkeypatch):
    x = rng.random((300, 1)) + rng.normal(size=(300, 450)) / 9 + rng.random(450) / 2 > 0.9
    expected = pb.rank(x).to_dict()
    monkeypatch.setattr(paired, "SIDE", 64)
    assert pb.rank(x, workers=3).to_dict() == expected


@pytest.mark.parametrize(
    ("m", "density", "gap"), [(1, 0, 0), (70, 0.05, 0), (400, 0.01, 0), (700, 0.5, 150)]
)
def test_the_closure_of_an_order(rng, m, density, gap):
    above = np.triu(rng.random((m, m)) < density, 1 + gap) | np.triu(np.ones((m, m), bool), 400)
    found = paired.close_order(kernels.pack(above)).unpack()
    for k in range(m):
        above |= above[:, [k]] & above[k]
    np.testing.assert_array_equal(found, above)


def log_cdf(k, n, p):
    """By the sum of ratios where that is short, and otherwise by the beta integral."""
    p = mpmath.mpf(p)
    if p == 1:
        return -mpmath.inf
    log_mass = mpmath.log(mpmath.binomial(n, k)) + k * mpmath.log(p) + (n - k) * mpmath.log1p(-p)
    if min(k, n - k) > 3000:
        width = mpmath.sqrt(p * (1 - p) / n)

        def shape(s):
            return mpmath.exp(k * mpmath.log1p(s / p) + (n - k - 1) * mpmath.log1p(-s / (1 - p)))

        stops = [step * width for step in (0, 0.1, 0.4, 1, 2, 4, 8, 12, 18)]
        return log_mass + mpmath.log(
            mpmath.quad(shape, stops, method="gauss-legendre") * (n - k) / (1 - p)
        )
    total, term, odds = 0, mpmath.mpf(1), (1 - p) / p
    for j in range(k + 1):
        total += term
        term *= odds * (k - j) / (n - k + 1 + j)
        if term < total * 1e-30:
            break
    return log_mass + mpmath.log(total)


@pytest.mark.parametrize("n", [1, 2, 7, 16, 33, 500, 10**4, 4 * 10**5, 10**7, 10**9])
def test_the_binomial_bound_is_safe_and_tight(backend, rng, n):
    counts = {0, 1, 8, 15, 16, 300, n // 1000, n // 7, n // 2, n - 40, n - 2, n - 1}
    with mpmath.workdps(45):
        for k in sorted(count for count in counts if 0 <= count < n):
            for delta, log_weight in (
                (0.05, 0),
                (rng.uniform(0.5, 0.999), 0),
                (0.05, -rng.uniform(1, 2000)),
            ):
                root = bounds.binomial_tail(k, n, delta, log_weight=log_weight)
                level = mpmath.log(delta) + log_weight
                assert log_cdf(k, n, root) <= level, (k, delta, log_weight)
                assert log_cdf(k, n, root * (1 - 1e-11)) >= level, (k, delta, log_weight)


def test_the_binomial_bound_at_the_edges_of_float64(backend):
    errors, n = np.array([[1, 10], [5, 10], [1, 1e18], [1e14, 1e15], [1e29, 1e30], [1, 1e300]]).T
    for delta in (1 - 2**-53, 0.5, 5e-324):
        found = bounds.binomial_tail(errors, n, delta)
        assert np.all((found > 0) & (found <= 1))
        assert delta > 0.5 or np.all(found >= errors / n)
    assert bounds.binomial_tail(3, 10, 0.05, log_weight=-1e300) == 1
    assert bounds.binomial_tail(np.empty((0, 2)), 10, 0.05).shape == (0, 2)
    assert naive.binomial_upper(3, 10, 0.05) == pytest.approx(bounds.binomial_tail(3, 10, 0.05))
