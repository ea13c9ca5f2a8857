"""Distances and pair variances between columns of labels or real numbers."""

import naive
import numpy as np
import pytest

from pacbound import kernels
from pacbound.kernels._distances import pair_sums
from pacbound.kernels._distances.pair_sums import log_products


@pytest.mark.parametrize("rows", [1, 31, 32, 33, 769, 2500])
def test_real_distances(backend, rng, rows):
    a, b = rng.normal(size=(rows, 7)), rng.normal(size=(rows, 10))
    x = a[:, :, None] - b[:, None, :]
    np.testing.assert_allclose(kernels.column_distances(a, b, "absolute"), np.abs(x).mean(0))
    np.testing.assert_allclose(kernels.column_distances(a, b, "squared"), (x**2).mean(0))


def test_tiles_layouts_and_workers_agree_to_the_bit(rng):
    a = 1e6 + rng.random((1400, 600))
    distances = kernels.column_distances(a, metric="squared", workers=1)
    np.testing.assert_allclose(distances[:9], ((a[:, :9, None] - a[:, None]) ** 2).mean(0), 1e-12)
    np.testing.assert_array_equal(distances, distances.T)
    for variant in naive.layouts(a):
        again = kernels.column_distances(variant, metric="squared", workers=3)
        np.testing.assert_array_equal(again, distances)


@pytest.mark.parametrize("labels", [2, 5, 200])
@pytest.mark.parametrize(
    "spell", [np.asarray, lambda c: c.astype(str), lambda c: c + 2**60, lambda c: c.astype(object)]
)
def test_disagreement_of_any_labels(backend, rng, labels, spell):
    a, b = rng.integers(labels, size=(2, 130, 9))
    np.testing.assert_allclose(
        kernels.column_distances(spell(a), spell(b)), naive.hamming(a, b) / 130
    )


@pytest.mark.parametrize("scale", [1e-5, 0.007, 0.009, 0.5, 0.999])
def test_pair_variance(backend, rng, scale):
    for losses in (rng.random((1000, 6)), rng.random((1000, 6)) < 0.3):
        a, b = losses[:, :4], losses[:, 2:]
        expected = naive.pair_variance(a, b, scale)
        np.testing.assert_allclose(kernels.pair_variance(a, b, scale=scale), expected, 1e-9, 1e-14)


def test_pair_variance_is_the_corrected_one():
    variance = kernels.pair_variance([[0, 1]], scale=0.5)
    np.testing.assert_allclose(variance, [[0, 0.1891], [0.3863, 0]], atol=5e-5)


def test_particle_products_survive_outliers(backend, rng):
    losses = rng.normal(size=(11, 1000))
    losses[:, 5] *= 1e25
    u = losses[:, None] - losses
    np.testing.assert_allclose(
        log_products(losses, 2), np.log1p(u * u / 2 - u).sum(2), 1e-12, 1e-11
    )


def test_bad_input():
    with pytest.raises(ValueError, match="below 1"):
        kernels.pair_variance([[0, 1]], scale=1)
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        kernels.column_distances([[0, np.nan]], metric="absolute")
    with pytest.raises(ValueError, match="missing"):
        kernels.column_distances(np.array([["a", None]]))
    with pytest.raises(ValueError, match="metric"):
        kernels.column_distances([[0, 1]], metric="cosine")
    with pytest.raises(ValueError, match="no rows"):
        kernels.column_distances(np.zeros((0, 2)))


@pytest.mark.parametrize("shape", [(1, 24, 24), (65, 33, 530), (4200, 25, 47)])
def test_many_columns_that_are_nearly_equal(backend, rng, monkeypatch, shape):
    monkeypatch.setattr(pair_sums, "PANEL_RUN", 40)
    rows, left, right = shape
    x = rng.normal(size=(rows, 1)) + 1e-9 * rng.normal(size=(rows, left + right))
    a, b = x[:, :left], x[:, left:]
    for metric, power in (("absolute", 1), ("squared", 2)):
        expected = (np.abs(a[:, :, None] - x[:, None]) ** power).mean(0)
        for other, part in ((None, expected[:, :left]), (b, expected[:, left:])):
            np.testing.assert_allclose(kernels.column_distances(a, other, metric), part, 1e-13)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_fault_among_many_columns_is_named(backend, rng, bad):
    a = rng.random((70, 40))
    a[66, 39] = bad
    with pytest.raises(ValueError, match="row 66, column 39"):
        kernels.column_distances(a, metric="squared")


def test_distances_refuse_integers_that_would_be_rounded():
    with pytest.raises(ValueError, match="exact in float64"):
        kernels.column_distances(np.array([[2**60, 2**60 + 1]]), metric="absolute")
