"""The forms that take many vectors at once, and those that follow SciPy."""

import naive
import numpy as np
import pandas as pd
import pytest
from scipy import special
from scipy.cluster import hierarchy
from scipy.spatial import distance

from pacbound import bounds, kernels
from pacbound._base import threads
from pacbound.kernels._distances import hamming


@pytest.mark.parametrize(
    ("shape", "count"),
    [((1, 1), 1), ((65, 9), 17), ((600, 2100), 8), ((34_000, 3), 3), ((3, 34_000), 9)],
)
def test_products_with_a_matrix(backend, rng, shape, count):
    x = rng.random(shape) < 0.5
    bits, u, v = (
        kernels.pack(x),
        rng.normal(size=(count, shape[0])),
        rng.normal(size=(shape[1], count)),
    )
    np.testing.assert_allclose(bits @ v, x @ v, atol=1e-10)
    np.testing.assert_allclose(u @ bits, u @ x, atol=1e-10)
    np.testing.assert_array_equal(bits.matvec(np.asfortranarray(v), workers=3), bits @ v)
    np.testing.assert_array_equal(bits.rmatvec(u, workers=1), bits.rmatvec(u, workers=3))


@pytest.mark.parametrize(("rows", "columns", "count"), [(0, 2, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_products(rows, columns, count):
    bits = kernels.pack(np.ones((rows, columns)))
    np.testing.assert_array_equal(
        bits @ np.ones((columns, count)), np.zeros((rows, count)), strict=True
    )
    np.testing.assert_array_equal(
        np.ones((count, rows)) @ bits, np.zeros((count, columns)), strict=True
    )


def test_bad_weights():
    with pytest.raises(ValueError, match="axis 0 needs 3 entries"):
        kernels.pack(np.eye(3)) @ np.ones((2, 3))
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        [[1, np.nan, 1]] @ kernels.pack(np.eye(3))


def test_or(rng):
    x, y = rng.random((2, 70, 5)) < 0.5
    np.testing.assert_array_equal(kernels.pack(x) | kernels.pack(y), x | y)
    np.testing.assert_array_equal(y[:, 0] | kernels.pack(x), x | y[:, :1])


@pytest.mark.parametrize("shape", [(4, 9, 3), (2, 600, 1), (1, 40_000, 2)])
@pytest.mark.parametrize("priors", [0, 1, 3])
def test_gibbs_laws_along_an_axis(backend, rng, shape, priors):
    energy, beta = rng.normal(size=shape), np.linspace(0, 30, 70 if shape[1] < 99 else 2)
    energy[0, 1] = np.inf
    log_prior = [None, rng.normal(size=shape[1]), None, rng.normal(size=shape)][priors]
    if priors:
        log_prior.flat[2] = -np.inf
    law = kernels.gibbs(energy, beta, log_prior, axis=1, workers=3)
    logs = kernels.log_partition(energy, beta, log_prior, axis=-2)
    assert logs.shape == (shape[0], shape[2], len(beta))
    np.testing.assert_allclose(logs, law.log_partition, 1e-12, 1e-12)
    for i, k in np.ndindex(shape[0], shape[2]):
        prior = log_prior[i, :, k] if priors == 3 else log_prior
        for name, expected in vars(kernels.gibbs(energy[i, :, k], beta, prior)).items():
            np.testing.assert_allclose(getattr(law, name)[i, k], expected, 1e-11, 1e-12)


def test_an_axis_against_scipy(backend, rng):
    energy = rng.integers(-9, 9, (50, 300)).astype(float)
    found = kernels.log_partition(energy, -0.7, axis=0)
    np.testing.assert_allclose(found, special.logsumexp(0.7 * energy, 0, 1 / 50), 1e-13)
    for variant in [*naive.layouts(energy), energy.astype(np.int8)]:
        np.testing.assert_array_equal(kernels.log_partition(variant, -0.7, axis=0), found)
    assert kernels.log_partition([1, 2], 0, axis=0) == 0.0


@pytest.mark.parametrize("shape", [(1023, 5), (1024, 1), (1100, 500)])
def test_long_columns_give_what_their_copies_in_rows_do(rng, shape):
    energy = rng.normal(size=shape)
    energy[3, 0] = np.inf
    for view in (energy, energy[::-1], energy[:, ::-1], energy[:, ::2]):
        expected = kernels.log_partition(view.T.copy(), [0.5, 3], axis=1)
        np.testing.assert_array_equal(kernels.log_partition(view, [0.5, 3], axis=0), expected)


def test_faults_along_an_axis():
    energy = np.array([[0, 1], [np.inf, np.inf]])
    assert kernels.log_partition(energy, 0, axis=1).tolist() == [0, -np.inf]
    assert kernels.log_partition(np.zeros((2, 0)), 1, axis=1).tolist() == [-np.inf] * 2
    assert kernels.log_partition(energy, [], axis=0).shape == (2, 0)
    with pytest.raises(ValueError, match="no Gibbs law"):
        kernels.gibbs(energy, 1, axis=1)
    with pytest.raises(ValueError, match="not be negative"):
        kernels.log_partition(energy, -1, axis=0)
    with pytest.raises(ValueError, match="NaN at row 1, column 0"):
        kernels.log_partition([[0, 1], [np.nan, 1]], 1, axis=1)


def test_priors_and_weights_are_matched_by_name():
    table, named = pd.DataFrame({"a": [0.0], "b": [1.0]}), pd.Series({"b": 0.0, "a": -np.inf})
    assert kernels.log_partition(table, 1, named, axis=1).tolist() == [-1]
    assert kernels.logsumexp(table, b=np.exp(named)) == 1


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


@pytest.mark.parametrize("columns", [2, 9, 70])
def test_condensed_pairs(backend, rng, monkeypatch, columns):
    monkeypatch.setattr(hamming, "STRIP_ENTRIES", 1)
    x = rng.random((90, columns))
    counts = kernels.hamming_counts(x < 0.5, condensed=True)
    np.testing.assert_array_equal(counts, distance.squareform(naive.hamming(x < 0.5, x < 0.5)))
    assert len(hierarchy.linkage(counts, "average")) == columns - 1
    for values, metric in [(x, "squared"), (x < 0.5, "absolute"), (x // 0.3, "disagreement")]:
        np.testing.assert_array_equal(
            kernels.column_distances(values, None, metric, condensed=True),
            distance.squareform(kernels.column_distances(values, None, metric)),
        )


def test_condensed_needs_one_matrix():
    for columns in (0, 1):
        assert kernels.hamming_counts(np.ones((3, columns)), condensed=True).shape == (0,)
        assert kernels.column_distances(np.ones((3, columns)), condensed=True).shape == (0,)
    with pytest.raises(ValueError, match="b must be None"):
        kernels.hamming_counts(np.eye(3), np.eye(3), condensed=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, **options: kernels.logsumexp(x, **options),
        lambda x, **options: kernels.log_partition(x[0], 1.0, **options),
        lambda x, **options: kernels.gibbs(x[0], 1.0, **options),
        lambda x, **options: kernels.hamming_counts(x < 0.5, **options),
        lambda x, **options: kernels.column_distances(x, None, "squared", **options),
        lambda x, **options: kernels.min_plus(x, x, **options),
        lambda x, **options: bounds.kl_inverse(x, 0.1, **options),
    ],
)
def test_a_small_call_is_never_tiled(rng, monkeypatch, call):
    x = rng.random((9, 9))
    with pytest.raises(ValueError, match="workers"):
        call(x, workers=0)
    checked = []  # map_tiles is the only caller that looks the check up there
    monkeypatch.setattr(threads, "check_workers", checked.append)
    call(x, workers=1)
    assert not checked
