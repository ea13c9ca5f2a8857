import naive
import numpy as np
import pandas as pd
import pytest
import textbook
from scipy import stats

import pacbound as pb


@pytest.mark.parametrize("delta", [0.05, 0.9])
@pytest.mark.parametrize("shape", [(6, 2), (12, 3), (200, 40), (150, 1100)])
def test_against_all_the_sign_tests(rng, shape, delta):
    for _ in range(1 if shape[1] > 100 else 20):
        x = rng.random((shape[0], 1)) + rng.normal(size=shape) / 6 < rng.uniform(0.2, 0.6, shape[1])
        only = x.T.astype(float) @ ~x
        level = min(delta / (shape[1] - 1), 0.5)
        dropped = ((stats.binom.sf(only - 1, only + only.T, 0.5) <= level) & (only > only.T)).any(1)
        np.testing.assert_array_equal(pb.best_set(x, delta=delta).indices, np.flatnonzero(~dropped))


def test_real_losses_against_all_the_lower_bounds(rng):
    x = np.clip(
        rng.random((150, 1)) + rng.normal(size=(150, 90)) / 2 + np.linspace(0, 0.5, 90), 0, 1
    )
    grid, gaps = textbook.lambdas(150), x[:, :, None] - x[:, None]
    lower = [
        naive.phi(-lam / 150, gaps).mean(0) - np.log(89 * len(grid) / 0.05) / lam for lam in grid
    ]
    kept = np.flatnonzero(np.max(lower, axis=(0, 2)) <= 0)
    assert 1 < len(kept) < 90
    np.testing.assert_array_equal(pb.best_set(x).indices, kept)


def test_identical_columns_and_names():
    frame = pd.DataFrame({"a": [1] * 40, "b": [0] * 40, "twin": [1] * 40})
    assert pb.best_set(frame, scores=True).names == ["a", "twin"]
    assert pb.best_set(np.ones((3, 1))).indices.tolist() == [0]


@pytest.mark.parametrize("real", [False, True])
def test_intervals_are_paid_for(rng, real):
    x = (rng.random((400, 5)) < np.linspace(0.2, 0.5, 5)) * (rng.random((400, 5)) if real else 1.0)
    found, grid = pb.best_set(x, intervals=True), textbook.lambdas(400)
    np.testing.assert_array_equal(found.indices, pb.best_set(x, delta=0.025).indices)

    def upper(j, k):
        nats = np.log(20 * len(grid) / 0.025) / 400
        return min(
            -np.expm1(-a * naive.phi(a, x[:, j] - x[:, k]).mean() - nats) / a for a in grid / 400
        )

    assert found.difference(3, 1) == pytest.approx((-upper(1, 3), upper(3, 1)))
    assert (found.lower[4], found.upper[4]) == pytest.approx(found.difference(4, found.leader))
    with pytest.raises(ValueError, match="intervals=True"):
        pb.best_set(x).difference(0, 1)


def test_the_set_beside_intervals_has_half_of_delta():
    """Five straight losses have a chance of 1/32, between delta/2 and delta."""
    x = np.column_stack([np.zeros(40), np.arange(40) < 5])
    assert pb.best_set(x).indices.tolist() == [0]
    assert pb.best_set(x, intervals=True).indices.tolist() == [0, 1]
