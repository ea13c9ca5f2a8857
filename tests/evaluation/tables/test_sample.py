"""A Sample goes wherever losses go, and nothing that it carries is dropped on the way."""

import numpy as np
import pandas as pd
import pytest

import pacbound as pb

SCORES = 10 * np.random.default_rng(0).random((60, 3)) ** [0.3, 1, 2]
GROUPS = np.arange(60) // 3
MEANS = SCORES.reshape(20, 3, 3).mean(axis=1)
UNITS = {"scores": True, "loss_range": (0, 10)}


def column(x, j):
    return x[j] if isinstance(x, pb.Sample) else x[:, j]


CALLS = {
    "certify": lambda x, **o: (r := pb.certify(x, **o), r.score_bound),
    "compare": lambda x, **o: (r := pb.compare(x, rng=0, **o), r.score_bound),
    "best_set": lambda x, **o: (r := pb.best_set(x, **o), r.regret_bound),
    "rank": lambda x, **o: (r := pb.rank(x, certify_leader=True, **o), r.score_bound),
    "select": lambda x, **o: (
        r := pb.select(x, [0, 0, 1], training_losses=x, rng=0, **o),
        r.excess_bound,
    ),
    "difference": lambda x, **o: (r := pb.difference(column(x, 0), column(x, 1), **o), r.lower),
    "divergence": lambda x, **o: (r := pb.localized_divergence(x, beta=1, lam=5, **o), r.bound),
    "unbounded": lambda x, scores=None, **_: (
        r := pb.certify_unbounded(x, moment=1, scores=scores),
        r.bound,
    ),
    "mean": lambda x, loss_range=None, **_: (
        r := pb.mean_interval(column(x, 0), loss_range=loss_range),
        r.lower,
    ),
    "race": lambda x, **_: (r := pb.Race(3, **UNITS).update(x), r.regret_bound),
}


@pytest.fixture
def sample():
    frame = pd.DataFrame(SCORES, columns=list("abc")).assign(gappy=np.nan, topic=GROUPS)
    return pb.read(frame, group="topic", missing="drop-models", **UNITS)


@pytest.mark.parametrize("name", CALLS)
def test_direction_range_groups_and_assumptions(sample, name):
    result, number = CALLS[name](sample)
    assert number == pytest.approx(CALLS[name](MEANS, **UNITS)[1])
    assert sample.assumptions[0] in result.assumptions
    assert sample.assumptions[0] in result.statement
    assert name == "race" or "clusters" in result.statement


def test_what_contradicts_a_sample_is_refused(sample):
    with pytest.raises(TypeError, match="read with its groups"):
        pb.certify(sample, groups=GROUPS)
    with pytest.raises(ValueError, match="another direction or range"):
        pb.Race(3).update(sample)
    with pytest.raises(ValueError, match="no models are named 'z'; the names are 'a', 'b', 'c'"):
        sample["z"]
    frame = pd.DataFrame({"id": [1, 2, 3], "a": [0, 1, 1]})
    with pytest.raises(ValueError, match="the same examples in the same order"):
        pb.difference(pb.read(frame), pb.read(frame[::-1]))


def test_models_by_name(sample):
    assert pb.difference(sample["c"], sample["a"]).names == ["c", "a"]
    np.testing.assert_array_equal(sample[["c", "a"]], SCORES[:, [2, 0]])
    assert pb.certify(sample, prior={"c": 0, "b": 1, "a": 0}).name == "b"
    assert repr(sample).startswith("A sample of 60 examples in 20 clusters x 3 models; scores")
