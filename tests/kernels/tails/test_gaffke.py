"""Gaffke's tail, its inverse, and the screen that spares its series."""

import math

import mpmath
import naive
import numpy as np
import pytest
from scipy import special

from pacbound import _core, kernels
from pacbound.kernels._layout import padded_columns
from pacbound.kernels._tails import beats, gaffke_limit

SAMPLES = {
    "few": lambda rng: rng.normal(size=7),
    "centred": lambda rng: rng.normal(size=300),
    "in the tail": lambda rng: rng.normal(size=300) - 0.4,
    "far in the tail": lambda rng: rng.normal(size=400) - 1.5,
    "nearly certain": lambda rng: rng.normal(size=300) + 0.3,
    "one above": lambda rng: np.append(-rng.random(900) / 100, 1),
    "one large among tiny": lambda rng: np.append(rng.normal(size=300) / 1e3 - 1e-3, 1),
    "one large below": lambda rng: np.append(rng.normal(size=300), -1e4),
    "any size": lambda rng: rng.choice([-1, 1], 200) * 10 ** rng.uniform(-20, 20, 200),
    "ten large among small": lambda rng: np.append(rng.normal(size=300) / 99 - 0.07, np.ones(10)),
    "tied": lambda rng: rng.choice([-1, -0.5, 0, 0.7], 600),
    "tied, and one apart": lambda rng: np.append(rng.choice([-0.3, 0.2], 400), 1),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_against_mpmath(backend, rng, kind):
    a = SAMPLES[kind](rng)
    with mpmath.workdps(30):
        exact = naive.gaffke_tail(a, mpmath.mpf)
    for scale in (1, 2.0**-900, 2.0**900):
        assert exact <= kernels.gaffke_tail(a * scale) <= exact * (1 + 1e-9)


@pytest.mark.parametrize("size", [1e-3, 2e-4])
def test_a_long_series_of_tiny_terms(backend, rng, size):
    a = np.append(size * rng.uniform(-1, 1, 4000) - 3 / 4000 * min(1, size * 2000), [1, 0.01])
    exact = naive.gaffke_tail(a)
    assert exact <= kernels.gaffke_tail(a) <= exact * (1 + 1e-9)


def test_k7_and_the_edges():
    assert kernels.gaffke_tail([1, 0.5, -1, -2]) == pytest.approx(4 / 15, 1e-11)
    assert kernels.gaffke_tail([[0, 1, -1], [0, 0, 0]]).tolist() == [1, 1, 0]
    assert 0 < kernels.gaffke_tail([1, 1, -1], counts=[1, 1, 10**4]) < 1e-280
    with pytest.raises(ValueError, match="NaN at row 1"):
        kernels.gaffke_tail([1, np.nan])
    with pytest.raises(ValueError, match="counts must be whole"):
        kernels.gaffke_tail([1, -1], counts=[1, 0.5])


@pytest.mark.parametrize(
    ("above", "below"), [(2, 3), (3, 10**6), (500, 600), (10**7, 10**7 + 9000)]
)
def test_two_values_are_a_binomial_tail(backend, above, below):
    d = 1.002 * above / below
    exact = special.betaincc(above, below, d / (1 + d))
    found = kernels.gaffke_tail([1, -d], counts=[above, below])
    assert exact * (1 - 1e-12) <= found <= exact * (1 + 1e-9)


def test_columns_layouts_and_workers(rng):
    a = rng.normal(size=(3000, 90)) - 0.03
    expected = [kernels.gaffke_tail(column) for column in a.T]
    for same in naive.layouts(a):
        assert kernels.gaffke_tail(same, workers=3).tolist() == expected


@pytest.mark.parametrize("level", [0.9, 0.05, 1e-12])
@pytest.mark.parametrize("n", [1, 2, 30, 150])
def test_the_limit_is_never_inside_the_root(backend, rng, n, level):
    for x in (rng.random(n) ** 4, rng.uniform(-1, 1, n), np.zeros(n), np.ones(n)):
        limit = gaffke_limit(x, level)
        assert limit == 1 or naive.gaffke_tail([*(x - limit), 1 - limit]) <= level
        assert limit == pytest.approx(naive.gaffke_upper(x, level), abs=1e-9)


@pytest.mark.parametrize(("errors", "n"), [(0, 10**5), (1, 10**5), (619, 30_000), (9, 10)])
def test_the_limit_on_zeros_and_ones_is_the_test_set_bound(errors, n):
    expected = naive.binomial_upper(errors, n, 0.01)
    assert gaffke_limit(np.arange(n) < errors, 0.01) == pytest.approx(expected, 1e-9)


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


def test_a_tail_with_thousands_of_tiny_terms_ends():
    assert kernels.gaffke_tail(np.r_[1, [1e-9] * 5000, [-1e-9] * 5000]) == pytest.approx(1)
