"""The exact binomial bound, against mpmath on every back end."""

import functools

import mpmath
import naive
import numpy as np
import pytest

from pacbound import bounds


@functools.cache  # the back ends mostly find the same roots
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
