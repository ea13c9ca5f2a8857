"""Intervals for a mean and certificates for unbounded losses, at their default grids."""

import math

import naive
import numpy as np
import pytest
import textbook
from scipy import special

import pacbound as pb

N, DELTA = 900, 0.05
SIDES = {"both": DELTA / 2, "upper": DELTA, "lower": DELTA}


def assert_ends(found, side, lower, upper):
    assert found.lower == (None if side == "upper" else pytest.approx(lower, abs=1e-9))
    assert found.upper == (None if side == "lower" else pytest.approx(upper, abs=1e-9))


@pytest.mark.parametrize("side", SIDES)
def test_zeros_and_ones(rng, side):
    x, limit = rng.random(N) < 0.3, -math.log(SIDES[side]) / N
    ends = textbook.kl_lower(x.mean(), limit), textbook.kl_upper(x.mean(), limit)
    assert_ends(pb.mean_interval(x, side=side, method="heavy_tail"), side, *ends)


@pytest.mark.parametrize("side", SIDES)
def test_bounded_values(rng, side):
    x, grid = rng.random(N) ** 3, textbook.lambdas(N)

    def upper(values):
        level = SIDES[side] / len(grid)
        return min(
            textbook.catoni_2007(naive.phi(lam / N, values).mean(), 0, N, level, lam)
            for lam in grid
        )

    found = pb.mean_interval(2 + 5 * x, side=side, loss_range=(2, 7), method="heavy_tail")
    assert_ends(found, side, 7 - 5 * upper(1 - x), 2 + 5 * upper(x))


@pytest.mark.parametrize("side", SIDES)
def test_the_default_for_bounded_values_is_gaffkes(rng, side):
    x = rng.random(60) ** 3
    lower, upper = (naive.gaffke_upper(values, SIDES[side]) for values in (1 - x, x))
    assert_ends(pb.mean_interval(x, side=side), side, 1 - lower, upper)
    assert (
        pb.mean_interval(x, lam=20).upper == pb.mean_interval(x, lam=20, method="heavy_tail").upper
    )


def heavy_tail_bound(x, prior, delta, moment, order, method):
    """At the best posterior, on five lambdas around the one that balances bias and deviation."""
    grid = N * ((1 - math.log(delta)) / (N * moment)) ** (1 / order) * np.array([0.5, 1, 2, 4, 8])
    constant, each = (2 * (order - 1)) ** (order - 1) / order**order, []
    for lam in grid:
        u = lam / N * x
        kept = (
            1 - u + constant * u.clip(0) ** order if method == "heavy_tail" else 1 - u.clip(max=0.5)
        )
        nats = -special.logsumexp(np.log(kept).sum(0), b=prior)
        bias = constant * (lam / N) ** (order - 1) * moment
        each.append(textbook.catoni_2007(0, nats, N, delta / 5, lam) + bias)
    return min(each)


@pytest.mark.parametrize("order", [2, 1.5])
@pytest.mark.parametrize("method", ["heavy_tail", "truncation"])
class TestUnbounded:
    @pytest.mark.parametrize("side", SIDES)
    def test_interval(self, rng, method, order, side):
        x = 0.3 + rng.standard_t(2.5, (N, 1))
        upper, lower = (
            sign * heavy_tail_bound(sign * x, 1, SIDES[side], 6, order, method) for sign in (1, -1)
        )
        found = pb.mean_interval(x[:, 0], moment=6, order=order, method=method, side=side)
        assert_ends(found, side, lower, upper)

    @pytest.mark.parametrize("uniform", [False, True])
    def test_certificate(self, rng, method, order, uniform):
        x = rng.pareto(3, (N, 6)) * np.linspace(0.7, 1, 6)
        prior = np.full(6, 1 / 6) if uniform else rng.dirichlet(np.ones(6))
        found = pb.certify_unbounded(x, moment=1, order=order, method=method, prior=prior)
        assert found.kl > 0.1
        assert found.bound == pytest.approx(
            heavy_tail_bound(x, prior, DELTA, 1, order, method), abs=1e-9
        )
