"""log(sum(exp(a))), against mpmath and SciPy."""

import naive
import numpy as np
import pytest
from scipy import special

from pacbound import kernels


@pytest.mark.parametrize("n", [1, 2, 3, 15, 16, 17, 255, 256, 257, 1025, 4100])
def test_logsumexp_against_mpmath(backend, rng, n):
    for values in (rng.normal(size=n), np.sort(rng.normal(size=n) * 300), -30 * np.arange(n)):
        exact = naive.logsumexp(values)
        assert abs(kernels.logsumexp(values) - exact) <= 1e-13 * max(abs(exact), abs(values.max()))


@pytest.mark.parametrize("low", [-40, -333.3, -700])
def test_a_dominant_term_keeps_the_rest(backend, low):
    exact = naive.logsumexp([0, low])
    assert kernels.logsumexp([0, low]) == pytest.approx(exact, rel=1e-13, abs=0)
    np.testing.assert_allclose(kernels.logsumexp(np.tile([[low], [0]], 9), axis=0), exact, 1e-13)


def test_edge_values(backend):
    assert kernels.logsumexp([]) == kernels.logsumexp([-np.inf] * 600) == -np.inf
    assert kernels.logsumexp([0, -np.inf]) == 0
    assert kernels.logsumexp([1, np.inf, np.inf]) == np.inf
    assert kernels.logsumexp([1e308, 1e308, -1e308]) == 1e308
    assert kernels.logsumexp(np.zeros((0, 2)), axis=0).tolist() == [-np.inf] * 2
    columns = np.tile([-np.inf, 0.0, -np.inf, 5.0], (30, 2))
    columns[7, 2::4] = np.inf
    expected = [-np.inf, np.log(30), np.inf, 5 + np.log(30)] * 2
    np.testing.assert_allclose(kernels.logsumexp(columns, axis=0), expected)


@pytest.mark.parametrize("fill", [0.0, -np.inf, np.inf])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_nan_is_named_wherever_it_is(backend, fill, axis):
    for row, column in [(0, 0), (17, 3), (599, 8)]:
        x = np.full((600, 9), fill)
        x[row, column] = np.nan
        with pytest.raises(ValueError, match=f"NaN at row {row}, column {column}"):
            kernels.logsumexp(x, axis)


@pytest.mark.parametrize("shape", [(700, 1100), (3, 300_000), (300_000, 5), (6, 50, 7)])
def test_axes_dtypes_layouts_and_workers(backend, rng, shape):
    narrow = rng.normal(size=shape).astype(np.float32) * 20
    x = narrow.astype(float)
    for axis in (None, 0, 1, -1, (0, -1)):
        found = kernels.logsumexp(x, axis, workers=1)
        np.testing.assert_allclose(found, special.logsumexp(x, axis), 1e-13, 1e-13)
        for variant in (narrow, np.asfortranarray(x), x.astype(">f8")):
            np.testing.assert_array_equal(kernels.logsumexp(variant, axis, workers=3), found)


@pytest.mark.parametrize("weights", [(), (70,), (3000, 1), (3000, 70), (2, 1, 70)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_weighted_logsumexp_against_scipy(backend, rng, weights, keepdims):
    a, b = 30 * rng.normal(size=(3000, 70)), rng.integers(1 - bool(weights), 9, weights) / 3
    for axis in (None, 0, -1):
        found = kernels.logsumexp(a, axis, b=b, keepdims=keepdims)
        expected = special.logsumexp(a, axis, b, keepdims)
        np.testing.assert_allclose(found, expected, 1e-13, 1e-13, strict=True)


def test_edge_weights():
    assert kernels.logsumexp([np.inf, 2], b=[0, 1]) == 2
    assert kernels.logsumexp([1, 2], b=0) == kernels.logsumexp([], b=[]) == -np.inf
    for a, b, message in [
        ([1, 2], [1, -1], "at least 0"),
        ([np.nan], 0, "NaN"),
        ([1, 2], [1] * 3, "b,"),
    ]:
        with pytest.raises(ValueError, match=message):
            kernels.logsumexp(a, b=b)


@pytest.mark.parametrize("n", [1, 3, 10, 47, 48, 49])
def test_short_sums_keep_their_precision(backend, rng, n):
    x = rng.normal(size=(40, n))
    x[8:16], x[17, 1:], x[25] = special.log_softmax(40 * x[8:16], axis=1), -np.inf, 0.07
    exact = np.array([naive.logsumexp(row) for row in x])
    for found in (kernels.logsumexp(x, 1), kernels.logsumexp(x.T.copy(), 0)):
        assert np.all(abs(found - exact) <= 1e-13 * np.maximum(abs(exact), abs(x.max(1))))
