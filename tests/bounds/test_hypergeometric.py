"""The exact transductive tail, against rationals and 40 digits, and the constant of its kin."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from pacbound import bounds
from pacbound.bounds import _transductive


def chance(k, t, n, u):
    """That at most k of k + t errors are labelled."""
    ways = sum(math.comb(n, i) * math.comb(u, k + t - i) for i in range(k + 1))
    return Fraction(ways, math.comb(n + u, k + t))


def log_chance(k, t, n, u):
    def log_choose(a, b):
        return mpmath.loggamma(a + 1) - mpmath.loggamma(b + 1) - mpmath.loggamma(a - b + 1)

    total = term = mpmath.mpf(1)
    for j in range(min(k, u - t)):
        term = term * ((k - j) * (u - t - j)) / ((n - k + j + 1) * (t + j + 1))
        total += term
        if term < 1e-25 * total:
            break
    return log_choose(n, k) + log_choose(u, t) - log_choose(n + u, k + t) + mpmath.log(total)


def test_it_is_the_exact_answer_of_rationals(rng):
    for _ in range(300):
        n, u = (int(size) for size in 10 ** rng.uniform(0, 2.5, 2))
        k = int(rng.integers(n + 1))
        delta = rng.choice([rng.random(), 10 ** -rng.uniform(0, 60), 1 - 10 ** -rng.uniform(1, 8)])
        t = round(u * bounds.hypergeometric_tail(k, n, u, delta))
        assert chance(k, t, n, u) >= Fraction(delta)
        assert t == u or chance(k, t + 1, n, u) < Fraction(delta)


@pytest.mark.parametrize(("k", "n", "u"), [(0, 9, 40), (7, 30, 30), (40, 200, 90), (29, 30, 70)])
def test_a_level_within_rounding_of_a_chance_does_not_rule_it_out(k, n, u):
    for t in range(1, u + 1):
        delta = math.nextafter(float(chance(k, t, n, u)), 0)
        assert bounds.hypergeometric_tail(k, n, u, delta) >= t / u


SIZES = [(10**6, 10**6), (1000, 10**15), (10**15, 1000), (10**12, 10**12), (3, 10**9)]


@pytest.mark.parametrize(("n", "u"), SIZES)
@pytest.mark.parametrize("log_weight", [0, -3000])
def test_large_parts_against_40_digits(n, u, log_weight):
    middle = [n // 5] if min(n, u) <= 10**6 else []
    for k in {0, 1, min(5000, n - 1), n - 2, *middle}:
        t = round(u * bounds.hypergeometric_tail(k, n, u, 0.05, log_weight=log_weight))
        with mpmath.workdps(40):
            level = mpmath.log(0.05) + log_weight
            assert t == u or log_chance(k, t + 1, n, u) < level
            assert log_chance(k, t - t // 10**11, n, u) >= level - 1e-9


def test_a_trillion_points_follow_the_normal_law():
    margin = bounds.hypergeometric_tail(10**11, 10**12, 10**12, 0.05) - 0.1
    assert margin == pytest.approx(1.6448536 * math.sqrt(0.09 * 2e-12), 1e-5)


@pytest.mark.parametrize(("k", "n", "u"), [(5, 1000, 10**18), (0, 2**53, 2**53), (9, 10**20, 50)])
def test_more_points_than_float64_counts_stay_on_the_safe_side(k, n, u):
    t = math.ceil(u * Fraction(bounds.hypergeometric_tail(k, n, u, 0.05)))
    with mpmath.workdps(60):
        assert t == u or log_chance(k, t + 1, n, u) < mpmath.log(0.05)
    assert t < u or u < 100


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_arrays_broadcast_and_agree_with_single_numbers(side):
    errors, sizes, weights = [0, 3, 50], [1, 70, 10**5], [0.0, -9.0, -np.inf]
    k, u, w = np.ix_(errors, sizes, weights)
    expected = [
        bounds.hypergeometric_tail(k, 50, u, 0.05, side=side, log_weight=w)
        for k, u, w in itertools.product(errors, sizes, weights)
    ]
    found = bounds.hypergeometric_tail(k, 50, u, 0.05, side=side, log_weight=w)
    assert found.ravel().tolist() == expected


@pytest.mark.parametrize(
    "bad", [(6, 5, 5, 0.1), (0.5, 5, 5, 0.1), (1, 5, 0, 0.1), (1, 5, 5, 1), (np.nan, 5, 5, 0.1)]
)
def test_bad_numbers_are_refused(bad):
    with pytest.raises(ValueError, match="must"):
        bounds.hypergeometric_tail(*bad)


@pytest.mark.parametrize("smaller", [1, 2, 7, 19])
@pytest.mark.parametrize("larger", [60, 3000])
def test_the_constant_for_a_lopsided_split_is_just_above_the_exact_one(smaller, larger):
    constant = _transductive._lopsided_log_constant(smaller, larger)
    for sizes in ((smaller, larger), (larger, smaller)):
        with np.errstate(invalid="ignore"):  # as within the formula
            assert 0 < constant - _transductive.exact_log_constant(*sizes) < 1.5


def test_a_posterior_on_a_huge_split_is_bounded_or_refused_at_once():
    assert 0.1 < bounds.transductive_posterior(0.1, 1, 10**12, 15, 0.05) < 0.7
    with pytest.raises(ValueError, match="exact=False"):
        bounds.transductive_posterior(0.1, 1, 10**6, 10**6, 0.05, exact=True)
    assert 0.1 < bounds.transductive_posterior(0.1, 1, 10**6, 10**6, 0.05, exact=False) < 0.11
