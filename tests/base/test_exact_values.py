"""Nothing is rounded, unmasked or respelled on the way in, and the labels do not set the cost."""

import tracemalloc

import dask.array as da
import naive
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import textbook

import pacbound as pb
from pacbound import classes, kernels, regression, vote

START = 1_700_000_000_000_000_001
STAMPS = pd.DataFrame({"other": np.arange(60) % 7 / 2, "time": START + np.arange(60)})
LATE = np.arange(60) >= 23
ROWS = list(zip(STAMPS["other"], STAMPS["time"].tolist(), strict=True))


@pytest.mark.parametrize("make", [classes.Stumps, classes.Conjunctions])
@pytest.mark.parametrize("grid", [None, [[1.0], [START + 23]]])
@pytest.mark.parametrize(
    "X",
    [STAMPS, STAMPS.convert_dtypes(), pa.Table.from_pandas(STAMPS), ROWS, np.array(ROWS, object)],
)
def test_time_stamps_beside_floats(make, grid, X):
    if grid and make is classes.Conjunctions:
        grid = [[0.0], *grid[1:]]
    rule = make(X, grid=grid).argmin(1 - 2.0 * LATE)
    np.testing.assert_array_equal(rule.labels, LATE)
    np.testing.assert_array_equal(rule.predict(X), LATE)
    assert str(START + 23) in repr(rule)


@pytest.mark.parametrize("make", [classes.Stumps, classes.Thresholds, classes.Intervals])
@pytest.mark.parametrize(
    ("x", "grid"),
    [
        (STAMPS["time"], [START + 23]),
        (STAMPS["time"], [START + 23, np.inf]),
        (2**60 + np.arange(60) - 23, [2.0**60]),
        ([0.5, *STAMPS["time"].tolist()[1:]], None),
        (1 + np.arange(60) * np.finfo(np.longdouble).eps, None),
    ],
)
def test_one_exact_feature(make, x, grid):
    rule = make(x, grid=grid).argmin(1 - 2.0 * LATE)
    np.testing.assert_array_equal(rule.labels, LATE)
    np.testing.assert_array_equal(rule.predict(x), LATE)


MASKED = np.ma.masked_equal([0, 1, 0, 1], 1)


@pytest.mark.parametrize("x", [MASKED, da.ma.masked_equal(da.from_array(MASKED.data, 2), 1)])
@pytest.mark.parametrize(
    "call",
    [
        pb.mean_interval,
        pb.certify,
        lambda x: pb.certify_unbounded(x, moment=1),
        lambda x: pb.certify([MASKED, MASKED]),
        lambda x: vote.certify(x, [0, 1, 0, 1]),
        lambda x: kernels.log_partition(da.zeros(4), 1.0, x),
        lambda x: regression.least_squares(np.ones(4), x),
        kernels.logsumexp,
        classes.Stumps,
    ],
)
def test_a_mask_is_never_dropped(call, x):
    with pytest.raises(ValueError, match="not be masked"):
        call(x)


def test_labels_in_a_list_keep_their_types():
    with pytest.raises(ValueError, match="no missing label"):
        pb.certify(classes.Stumps([1, 2]), y=["yes", np.nan], positive="yes")
    assert pb.select(np.eye(2), [1, "1"]).models == [1, "1"]
    large = np.array([2**60, 2**60 + 1])
    assert kernels.column_distances(large, np.full(2, 2.0**60)).tolist() == [[0.5]]


def test_probabilities_are_no_labels(rng):
    chances, y = rng.random((50, 3)), rng.integers(2, size=50)
    for call in (
        lambda: vote.certify(chances, y),
        lambda: vote.pair_statistics(chances, y),
        lambda: pb.transduce(chances, y, labelled=np.arange(25)),
        lambda: pb.transduce(chances, y, labelled=np.arange(25), positive=1),
    ):
        with pytest.raises(ValueError, match="labels, not probabilities"):
            call()
    assert vote.certify(y[:, None] / 2, y / 2).empirical_risk == 0


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_thousand_labels_cost_no_more_than_the_matrix(rng):
    y = rng.integers(1000, size=2000)
    wrong = rng.random((2000, 6)) < np.linspace(0.2, 0.5, 6)
    table = np.where(wrong, rng.integers(990, size=wrong.shape), y[:, None])
    errors, labelled = np.sum((table != y[:, None])[:1000], axis=0), np.arange(1000)
    found, peak = peak_bytes(lambda: pb.transduce(table, y, labelled=labelled))
    assert peak < 40 * table.nbytes
    np.testing.assert_array_equal(found.predictions, table[1000:, errors.argmin()])
    assert found.bound == textbook.most_test_errors(errors.min(), 1000, 1000, 0.025 / 6) / 1000
    soft = pb.transduce(table, y, labelled=labelled, method="posterior")
    weights = naive.gibbs(errors / 1000, soft.parameters["beta"])
    expected = (table[1000:, None] == soft.labels[:, None]) @ weights
    np.testing.assert_allclose(soft.probabilities, expected, atol=1e-12)
    winners, peak = peak_bytes(lambda: vote.predict(table))
    assert peak < 40 * table.nbytes
    assert winners.tolist() == [np.bincount(row).argmax() for row in table]


def test_ridge_with_far_more_features_than_rows(rng):
    X, y = rng.normal(size=(20, 3000)), rng.normal(size=20)
    fit, peak = peak_bytes(lambda: regression.ridge(X, y, penalty=0.3))
    assert peak < 10 * X.nbytes
    np.testing.assert_allclose(fit.coefficients, X.T @ np.linalg.solve(X @ X.T + 6 * np.eye(20), y))
