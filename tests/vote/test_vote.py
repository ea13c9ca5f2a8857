import numpy as np
import pytest
from scipy import stats

from pacbound import bounds, vote
from pacbound.vote._weights import METHODS, VoteBound


@pytest.fixture
def ballots(rng):
    y = rng.integers(2, size=3000)
    return y[:, None] ^ (rng.random((3000, 7)) < np.linspace(0.05, 0.3, 7)), y


def test_masked_counts(backend, rng):
    predictions, y, mask = (
        rng.integers(3, size=(300, 20)),
        rng.integers(3, size=300),
        rng.random((300, 20)) < 0.4,
    )
    found, wrong = (
        vote.pair_statistics(predictions, y, mask=mask, disagreements=True),
        predictions != y[:, None],
    )
    both = mask[:, :, None] & mask[:, None]
    np.testing.assert_array_equal(found.overlaps, both.sum(0))
    np.testing.assert_array_equal(
        found.joint_errors, (both & wrong[:, :, None] & wrong[:, None]).sum(0)
    )
    np.testing.assert_array_equal(
        found.disagreements, (both & (wrong[:, :, None] ^ wrong[:, None])).sum(0)
    )


def test_out_of_bag_bounds_use_the_smallest_samples(rng, ballots):
    (predictions, y), mask, weights = (
        ballots,
        rng.random((3000, 7)) < 0.4,
        rng.dirichlet(np.ones(7)),
    )
    wrong, overlaps = 1.0 * (mask & (predictions != y[:, None])), mask.T.astype(float) @ mask
    kl, risk = stats.entropy(weights, np.ones(7)), weights @ (wrong.sum(0) / mask.sum(0))
    expected = {
        "first_order": bounds.first_order(risk, kl, mask.sum(0).min(), 0.05),
        "tandem": bounds.tandem(
            weights @ (wrong.T @ wrong / overlaps) @ weights, kl, overlaps.min(), 0.05
        ),
    }
    for method, bound in expected.items():
        found = vote.certify(predictions, y, mask=mask, method=method, weights=weights)
        assert (found.kind, found.bound) == ("vote", pytest.approx(bound))


@pytest.mark.parametrize("method", METHODS)
def test_optimal_weights_beat_their_neighbours(rng, ballots, method):
    best = vote.certify(*ballots, method=method, weights="optimal")
    assert best.empirical_risk == np.mean(vote.predict(ballots[0], best.posterior) != ballots[1])
    assert best.empirical_risk < best.bound < vote.certify(*ballots, method=method).bound
    for _ in range(10):
        near = 0.9 * best.posterior + 0.1 * rng.dirichlet(np.ones(7))
        assert vote.certify(*ballots, method=method, weights=near).bound > best.bound - 2e-4


def test_no_worse_than_the_published_tandem_optimum():
    statistics = vote.PairStatistics(
        np.full((3, 3), 500), np.array([[92, 26, 12], [26, 88, 9], [12, 9, 38]])
    )
    bound = VoteBound(statistics, "tandem", 0.05, None)
    theirs = np.array([0.1804765772573867, 0.21563076388817065, 0.6038926588544425])
    assert bound(vote.optimal_weights(statistics)) <= bound(theirs) <= 0.4494765389398968


def test_labels_and_refusals():
    words = np.array([["a", "b", "b"], ["c", "a", "c"]])
    assert vote.predict(words).tolist() == ["b", "c"]
    assert vote.predict(words, [0.6, 0.2, 0.2]).tolist() == ["a", "c"]
    assert vote.certify(words, ["b", "c"], mask=np.eye(2, 3)).vacuous
    with pytest.raises(ValueError, match="number of classes must be 2"):
        vote.certify(words, ["b", "c"], method="c_bound")
    with pytest.raises(TypeError, match="never equal"):
        vote.certify(words, [0, 1])


@pytest.mark.parametrize("dtype", [None, object])
@pytest.mark.parametrize("low, middle, high", ["abc", (1, 2, 3)])
def test_a_tie_goes_to_the_least_label_in_any_dtype(dtype, low, middle, high):
    predictions = np.array([[high, low], [middle, high], [middle, low]], dtype)
    assert vote.predict(predictions).tolist() == [low, middle, low]


def test_labels_without_an_order_still_vote():
    assert vote.predict([["a", 1, 1], ["a", "a", 1]]).tolist() == [1, "a"]
