"""Unions of intervals that are far too many to list."""

import math

import numpy as np
import pytest

from pacbound import classes, kernels


@pytest.mark.parametrize("size", [0.01, 3, 500])
def test_long_transfer_matrix(rng, size):
    cost, k = rng.normal(size=3000) * size + size * np.sin(np.arange(3000) / 90), 4
    logs = np.array([0] + [-np.inf] * (2 * k))
    for c in cost:
        logs = np.logaddexp(logs, np.append(-np.inf, logs[:-1])) - c * (np.arange(2 * k + 1) % 2)
    cls = classes.Intervals(np.arange(3000), k)
    assert cls.log_partition(cost) + cls.log_size == pytest.approx(np.logaddexp.reduce(logs), 1e-12)
    step = np.where(np.arange(3000) % 7 == 0, 1e-6, 0)
    slope = (cls.log_partition(cost - step) - cls.log_partition(cost + step)) / 2
    assert step @ cls.marginals(cost) == pytest.approx(slope, rel=1e-4)


def test_a_class_too_large_to_list(rng):
    cls = classes.Intervals(rng.random(10**5), 10)
    assert cls.n_dichotomies == sum(math.comb(10**5 + 1, 2 * j) for j in range(11)) > 10**80
    assert cls.log_partition(np.zeros(10**5)) == pytest.approx(0, abs=1e-9)
    assert len(cls.sample(rng.normal(size=10**5), rng=0).intervals) == 10
    with pytest.raises(kernels.TooLargeError, match="too large to list"):
        cls.predictions()
    with pytest.raises(kernels.TooLargeError, match="limit"):
        classes.Conjunctions(rng.random((400, 3)))


def test_more_intervals_than_points():
    cls = classes.Intervals(np.arange(200_000), 10**9)
    assert cls.n_members == cls.n_dichotomies == 2**200_000
    assert cls.compression == pytest.approx((200_000, 200_001 * math.log(2)))
    assert classes.vc_dimension(cls) == 200_000
