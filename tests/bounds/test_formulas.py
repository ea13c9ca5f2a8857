import math

import mpmath
import numpy as np
import pytest
from scipy import optimize

from pacbound import bounds, oracle

N, RISK, DELTA = 1000, 0.2, 0.01


def six_digits(value):
    return pytest.approx(value, abs=5e-7)


def test_k1_exact_laplace_transform():
    best = optimize.minimize_scalar(
        lambda lam: bounds.catoni(RISK, 0, N, DELTA, lam=lam), (100, 400)
    )
    assert (best.fun, best.x) == (six_digits(0.240159), pytest.approx(234.48, abs=0.01))
    lam = math.sqrt(2 * N * 10 / (RISK * (1 - RISK)))
    assert oracle.catoni_in_expectation(RISK, 10, N, lam=lam) == six_digits(0.260364)


def test_k2_one_mean():
    upper = bounds.catoni_2007(RISK * bounds.phi(0.2, 1), 0, N, DELTA, lam=200)
    lower = bounds.catoni_2007(RISK * bounds.phi(-0.2, 1), 0, N, DELTA, lam=200, side="lower")
    assert (upper, lower) == (six_digits(0.240208), six_digits(0.161860))


def test_k3_posterior_bounds():
    given = (RISK, 10, N, DELTA)
    assert bounds.mcallester(*given) == six_digits(0.307030)
    assert bounds.seeger(*given) == six_digits(0.284334)
    assert bounds.pinsker(*given) == six_digits(0.296830)
    assert bounds.refined_pinsker(*given) == six_digits(0.296216)
    assert bounds.catoni_2007(RISK * bounds.phi(0.3, 1), 10, N, DELTA, lam=300) == six_digits(
        0.274503
    )
    assert bounds.catoni_2002(*given, lam=300) == six_digits(0.298252)
    assert bounds.catoni(*given, lam=300) == six_digits(0.277373)


def test_k4_localized_formulas():
    assert bounds.localized_divergence(0, 0.209947, 0.05, beta=10, lam=40) == pytest.approx(
        1.278507, abs=1e-6
    )
    risk = bounds.localized_risk(
        0.2 * bounds.phi(0.4, 1), 0, 0.135209, 100, 0.05, alpha=40, beta=10, lam=40
    )
    assert risk == six_digits(0.335088)


def test_k5_toy_example():
    assert bounds.toy_example(100, 1 / math.e, localized=True) == pytest.approx(
        36.89 + 5, abs=0.005
    )
    wins = [
        bounds.toy_example(n, DELTA, localized=True) < bounds.toy_example(n, DELTA)
        for n in (88, 89)
    ]
    assert wins == [False, True]


def test_relaxations_never_beat_what_they_relax(rng):
    given = (rng.random(3000) ** 2, rng.exponential(8, 3000), rng.integers(1, 3000, 3000), DELTA)
    seeger, lower = bounds.seeger(*given), bounds.seeger(*given, side="lower")
    for looser in (bounds.pinsker, bounds.refined_pinsker, bounds.bennett, bounds.pac_bayes_lambda):
        assert np.all(looser(*given) >= seeger - 1e-12)
    for looser in (bounds.pinsker, bounds.refined_pinsker):
        assert np.all(looser(*given, side="lower") <= lower + 1e-12)
    assert np.all(bounds.maurer(*given) <= seeger + 1e-12)
    lam = given[2] * rng.uniform(0.01, 1.25, 3000)
    assert np.all(bounds.catoni(*given, lam=lam) <= bounds.catoni_2002(*given, lam=lam) + 1e-12)


def test_bennett_solves_its_equation():
    k, found = (10 + math.log(2 * math.sqrt(N) / DELTA)) / N, bounds.bennett(RISK, 10, N, DELTA)
    assert found - RISK == pytest.approx(math.sqrt(2 * found * (1 - found) * k) + k / 3)


def test_transforms():
    assert bounds.psi([0, 1e-9, 1, -2]) == pytest.approx(
        [0.5, 0.5, math.e - 2, (math.exp(-2) + 1) / 4]
    )
    assert bounds.phi_inverse(0.3, bounds.phi(0.3, [-1, 0.5])) == pytest.approx([-1, 0.5])
    assert bounds.heavy_tail_transform(0.1, 30) == pytest.approx(-10 * math.log(1 - 3 + 4.5))
    u = np.linspace(0, 9, 90_001)
    assert np.exp(-bounds.heavy_tail_transform(1, u, order=3, floor=0.2)).min() == pytest.approx(
        0.2
    )
    expected = (1 - math.exp(-0.1 * (0.4 + math.log(100) / 100))) / 0.1 + 0.1 * 3 / 2
    assert bounds.heavy_tail(0.4, 0, N, DELTA, lam=100, moment=3) == pytest.approx(expected)


def test_transductive_widths(rng):
    distance, kl = np.append(rng.random(200) ** 4, 0), rng.exponential(5, 201)
    grid = math.sqrt(N) * np.exp(np.arange(7) / 2)[:, None]
    each = bounds.transductive_relative(distance, kl, N, DELTA / math.log(math.e * N), lam=grid)
    np.testing.assert_allclose(bounds.transductive_width(distance, kl, N, DELTA), each.min(0))
    assert np.all(each.min(0) <= bounds.transductive_width(distance, kl, N, DELTA, grid=False))
    assert bounds.transductive_vc(0.1, 3, N, 1 / math.e) == pytest.approx(math.sqrt(0.8 * 7 / N))
    localized = bounds.transductive_localized(0.1, 2, N, 1 / math.e, lam=100, xi=0.5)
    assert localized == pytest.approx(0.02 + 3.5 / 50)


def test_the_best_mu_and_a_weak_majority():
    given = (0.2, 0.07, 1, 5000, 0.05)
    scanned = bounds.chebyshev_cantelli(*given, mu=np.linspace(-1, 0.49, 5000)).min()
    assert scanned - 1e-6 < bounds.chebyshev_cantelli(*given) <= scanned
    # Voters that always err together make Cantelli's ratio small, and their vote always wrong.
    assert bounds.c_bound_tandem(1, 1, 0, 10**6, 0.05) == 1
    assert bounds.c_bound(1, 0, 0, 10**6, 0.05) == bounds.c_bound_joint(1, 0, 0, 10**6, 0.05) == 1


def test_vacuous_bounds_are_one():
    for bound in (
        bounds.seeger,
        bounds.mcallester,
        bounds.bennett,
        bounds.refined_pinsker,
        bounds.pac_bayes_lambda,
        bounds.tandem,
    ):
        assert bound([0, 0.5, 1], np.inf, 10, 0.05).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.catoni_2002(RISK, 10, N, DELTA, lam=2000), "lam / n must be below 1.256"),
        (
            lambda: bounds.localized_divergence(0, 0.2, 0.05, beta=10, lam=5),
            "beta must be below lam",
        ),
        (lambda: bounds.relative(0, 0, 0, N, DELTA, lam=N), "lam must be below n"),
        (lambda: bounds.phi(0.5, 3), r"a \* w must be at most 1"),
        (lambda: bounds.seeger(1.2, 0, N, DELTA), r"risk must lie in \[0, 1\], but found 1.2"),
        (lambda: bounds.seeger(RISK, [0, -1], N, DELTA), "kl must .* at position 1"),
        (lambda: bounds.seeger(RISK, 0, 0, DELTA), "n must"),
        (lambda: bounds.seeger(RISK, 0, N, 1), "delta must"),
        (lambda: bounds.seeger(RISK, 0, N, DELTA, side="both"), "side must"),
        (
            lambda: bounds.heavy_tail(0, 0, N, DELTA, lam=1, moment=1, order=1),
            "order must exceed 1",
        ),
        (lambda: bounds.kl_divergence([0.5, 0.6]), "sums to 1.1"),
    ],
)
def test_conditions_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("t", [-1e300, -1e20, -800, -1.001, -1e-9, 0.999, 1.001, 50, 705, 720])
def test_psi_at_any_size(t):
    with mpmath.workdps(60):
        exact = float((mpmath.expm1(t) - t) / mpmath.mpf(t) ** 2)
    assert bounds.psi(t) == pytest.approx(exact, rel=1e-13 if t > 700 else 2e-15, abs=0)
    assert bounds.psi([-np.inf, 0, 1e300, np.inf]).tolist() == [0, 0.5, np.inf, np.inf]


def test_no_formula_answers_nan():
    with pytest.raises(ValueError, match="transductive_vc is undefined"):
        bounds.transductive_vc(0, np.inf, 10, 0.05)
