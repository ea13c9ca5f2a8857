import itertools
import math
from fractions import Fraction

import mpmath
import naive
import numpy as np
import pytest

from pacbound import bounds

MEANS = [0, 5e-324, 1e-200, 1e-12, 1e-4, 0.03, 0.3, 0.5, 0.9, 1 - 1e-9, 1 - 2**-53, 1]
BUDGETS = [1e-300, 1e-25, 1e-12, 1e-5, 0.01, 0.3, 1, 4, 30, 700, 1e300]


@pytest.mark.parametrize(("side", "inward"), [("upper", -1), ("lower", 1)])
def test_kl_inverse_is_safe_and_within_1e_13(backend, rng, side, inward):
    random = zip(rng.random(300) ** 4, 10 ** rng.uniform(-9, 1.5, 300), strict=True)
    q, c = np.array([*itertools.product(MEANS, BUDGETS), *random]).T
    with mpmath.workdps(60):
        for mean, budget, root in zip(q, c, bounds.kl_inverse(q, c, side), strict=True):
            assert root == bounds.kl_inverse(float(mean), float(budget), side)
            assert root == (side == "upper") or naive.kl(mean, root) >= budget
            inner = mpmath.mpf(root) + inward * (
                1e-13 * root if 1e-20 < root < 1e-3 and inward < 0 else 1e-13
            )
            assert (inner - mean) * inward >= 0 or naive.kl(mean, inner) <= budget


def test_kl_inverse_at_the_edges(backend):
    assert bounds.kl_inverse([1, 0.3, 0.3], [0.5, 0, np.inf]).tolist() == [1, 0.3, 1]
    assert bounds.kl_inverse([0, 0.3, 0.3], [0.5, 0, np.inf], "lower").tolist() == [0, 0.3, 0]
    assert bounds.kl_inverse(0, 0.2) == pytest.approx(-math.expm1(-0.2), rel=1e-13)


def test_kl_inverse_broadcasts_on_any_number_of_workers(rng):
    q = rng.random((70_001, 1))
    roots = bounds.kl_inverse(q, [0.1, 0.2], workers=3)
    np.testing.assert_array_equal(roots[:, 1], bounds.kl_inverse(q[:, 0], 0.2, workers=1))
    np.testing.assert_allclose(bounds.bernoulli_kl(q[:, 0], roots[:, 0])[q[:, 0] < 0.9], 0.1, 1e-9)
    for arguments, message in [((1.5, 1), "q must"), ((0.5, -1), "c must"), ((np.nan, 1), "NaN")]:
        with pytest.raises(ValueError, match=message):
            bounds.kl_inverse(*arguments)


def log_cdf(k, n, p):
    p = mpmath.mpf(p)
    return mpmath.log(
        mpmath.fsum(math.comb(n, i) * p**i * (1 - p) ** (n - i) for i in range(k + 1))
    )


@pytest.mark.parametrize("log_weight", [0, -5, -184, -600, -2000])
@pytest.mark.parametrize(
    ("k", "n"), [(0, 1), (0, 5000), (7, 100), (99, 100), (300, 20_000), (3, 10**9)]
)
def test_binomial_tail_is_safe_and_tight(k, n, log_weight):
    root, level = (
        bounds.binomial_tail(k, n, 0.05, log_weight=log_weight),
        math.log(0.05) + log_weight,
    )
    with mpmath.workdps(50):
        assert log_cdf(k, n, root) <= level
        assert log_cdf(k, n, root * (1 - (1e-11 if log_weight > -640 else 1e-6))) >= level


def test_binomial_tail_is_safe_on_huge_samples(rng):
    with mpmath.workdps(50):
        for k, n in zip(rng.integers(30, size=100), 10 ** rng.uniform(7, 10, 100), strict=True):
            assert log_cdf(int(k), int(n), bounds.binomial_tail(k, int(n), 1e-4)) <= math.log(1e-4)


def test_binomial_tail_known_values():
    assert bounds.binomial_tail(619, 30_000, 0.01 / 3) == pytest.approx(0.02296198, abs=5e-9)
    assert bounds.binomial_tail([5, 0], 5, 0.1, side="lower") == pytest.approx([0.1**0.2, 0])
    assert bounds.binomial_tail(5, 5, 0.1) == 1
    for errors in (6, -1, 0.07 * 50.1):
        with pytest.raises(ValueError, match="errors"):
            bounds.binomial_tail(errors, 5, 0.1)


@pytest.mark.parametrize(("n", "u"), [(1, 1), (10, 10), (30, 4), (5, 60)])
@pytest.mark.parametrize("delta", [Fraction(1, 2), Fraction(1, 20), Fraction(1, 10**6)])
def test_hypergeometric_tail_against_fractions(n, u, delta):
    def chance(seen, marked):
        ways = sum(math.comb(n, i) * math.comb(u, marked - i) for i in seen if i <= marked)
        return Fraction(ways, math.comb(n + u, marked))

    for c in range(n + 1):
        most = max(e for e in range(u + 1) if chance(range(c + 1), c + e) >= delta)
        least = min(e for e in range(u + 1) if chance(range(c, n + 1), c + e) >= delta)
        assert bounds.hypergeometric_tail(c, n, u, float(delta)) == most / u
        assert bounds.hypergeometric_tail(c, n, u, float(delta), side="lower") == least / u


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_the_gradient_of_the_inverse_against_differences(rng, side):
    q, c, step = rng.uniform(0.01, 0.99, (40, 1)), np.geomspace(1e-5, 0.3, 9), 1e-5
    by_q, by_c = bounds.kl_inverse_gradient(q, c, side)
    rise = bounds.kl_inverse(q + step / 10, c, side) - bounds.kl_inverse(q - step / 10, c, side)
    np.testing.assert_allclose(by_q, rise / (step / 5), 1e-5, 1e-7)
    rise = bounds.kl_inverse(q, c * (1 + step), side) - bounds.kl_inverse(q, c * (1 - step), side)
    np.testing.assert_allclose(by_c, rise / (2 * step * c), 1e-4, 1e-7)


@pytest.mark.parametrize(
    ("q", "c", "expected"),
    [
        (0.2, 0.05, (1.160650, 1.571170)),
        (0, 0.5, (np.inf, np.exp(-0.5))),
        (0, 0, (1, 1)),
        (0.5, 0, (1, np.inf)),
        (0.5, 1e-30, (1, np.sqrt(0.25 / 2e-30))),
        (0.5, 1e-14, (1, np.sqrt(0.25 / 2e-14))),
        (1, 0.5, (0, 0)),
        (0.5, 1e3, (0, 0)),
        (0.5, np.inf, (0, 0)),
    ],
)
def test_the_gradient_at_the_edges(q, c, expected):
    assert bounds.kl_inverse_gradient(q, c) == pytest.approx(expected, rel=1e-6)
    mirrored = expected[0], -expected[1]
    assert bounds.kl_inverse_gradient(1 - q, c, "lower") == pytest.approx(mirrored, rel=1e-6)
