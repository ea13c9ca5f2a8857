"""Counts over all pairs of packed columns: whole, condensed and in blocks."""

import naive
import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial import distance

from pacbound import _core, kernels
from pacbound.kernels._distances import hamming


@pytest.mark.parametrize("shape", [(700, 1100), (300, 2300), (9000, 530), (140_000, 40)])
def test_tiled_counts(backend, rng, shape):
    x = rng.random(shape, np.float32) < 0.5
    ones, floats = x.sum(0), x.astype(np.float32)
    expected = ones[:, None] + ones - 2 * (floats.T @ floats)
    for workers in (1, 3):
        counts = kernels.hamming_counts(x, workers=workers)
        assert counts.dtype == np.int32
        np.testing.assert_array_equal(counts, expected)
    np.testing.assert_array_equal(kernels.hamming_counts(x[:, 3], x), expected[3:4])
    np.testing.assert_array_equal(kernels.hamming_counts(x, x[:, :20]), expected[:, :20])


@pytest.mark.parametrize("rows", [256, 65_536, 300_000])
def test_narrow_counters_never_wrap(backend, rows):
    # These nibbles reach the largest table entry at every position.
    patterns = [[0, 0, 0, 0], [1, 1, 1, 1], [1, 0, 0, 0], [0, 1, 1, 1]] * 5
    x = np.tile(np.array(patterns, bool).T, (rows // 4, 1))
    expected = naive.hamming(x[:4], x[:4]) * (rows // 4)
    np.testing.assert_array_equal(kernels.hamming_counts(x), expected)
    words, whole = kernels.pack(x).words, np.empty((20, 20), np.int32)
    _core.hamming(words, words, whole, False)
    np.testing.assert_array_equal(whole, expected)


def test_blocks_cover_the_matrix(rng):
    x = rng.random((100, 23)) < 0.5
    whole, upper = np.full((23, 23), -1), 0
    for rows, columns, counts in kernels.hamming_blocks(x, block_size=10):
        whole[rows, columns] = counts
    np.testing.assert_array_equal(whole, naive.hamming(x, x))
    upper = list(kernels.hamming_blocks(x, block_size=10, upper=True))
    assert len(upper) == 6


@pytest.mark.slow
def test_an_output_past_two_to_the_31_entries(rng):
    x = rng.random((600, 46_342)) < 0.5
    counts = kernels.hamming_counts(x)
    assert counts.size > 2**31
    for column in (0, 23_170, 46_340, 46_341):
        expected = (x != x[:, [column]]).sum(0)
        np.testing.assert_array_equal(counts[column], expected)
        np.testing.assert_array_equal(counts[:, column], expected)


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
