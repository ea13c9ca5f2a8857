"""The compiled twins of functions that are otherwise written in NumPy."""

import itertools

import naive
import numba
import numpy as np
import pytest

from pacbound import bounds, jit, kernels

binomial_tail = numba.njit(lambda k, n, delta, side, w: jit.binomial_tail(k, n, delta, side, w))
uniform = numba.njit(lambda energy, beta: jit.log_partition(energy, beta))
weighted = numba.njit(lambda energy, beta, prior: jit.log_partition(energy, beta, prior))


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("n", [1, 10, 5000, 10**9])
def test_binomial_tail(n, side):
    for k, delta, weight in itertools.product(
        {0, 1, n // 7, n - 1, n}, [0.9, 0.05, 1e-300], [0.0, -30.0, -900.0, -np.inf]
    ):
        expected = bounds.binomial_tail(k, n, delta, side=side, log_weight=weight)
        assert binomial_tail(k, n, delta, side, weight) == pytest.approx(expected, 2e-14, 0)


def test_binomial_tail_at_its_defaults():
    found = numba.njit(lambda: jit.binomial_tail(7, 100, 0.05))()
    assert 0 <= found - naive.binomial_upper(7, 100, 0.05) < 1e-12


@pytest.mark.parametrize(
    "bad", [(3, 2, 0.1), (-1, 2, 0.1), (0, 0, 0.1), (1, 2, 1.0), (0.5, 2, 0.1)]
)
def test_binomial_tail_refuses(bad):
    with pytest.raises(ValueError, match="errors <= n"):
        binomial_tail(*bad, "upper", 0.0)


@pytest.mark.parametrize("n", [0, 1, 9, 5000])
def test_log_partition(backend, rng, n):
    energy, prior = rng.normal(size=(2, n))
    assert uniform(energy, -3.0) == pytest.approx(kernels.log_partition(energy, [-3])[0], 1e-13)
    energy[1::3], prior[2::3] = np.inf, -np.inf
    expected = kernels.log_partition(energy, 3.0, prior)
    assert weighted(energy, 3.0, prior) == pytest.approx(expected, 1e-13)


def test_log_partition_refuses():
    with pytest.raises(ValueError, match="NaN"):
        uniform(np.array([0, np.nan]), 1.0)
    with pytest.raises(ValueError, match="one length"):
        weighted(np.zeros(2), 1.0, np.zeros(3))
