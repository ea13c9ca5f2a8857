"""Nothing is concluded from a table until somebody says whether higher is better."""

import pickle

import numpy as np
import pandas as pd
import pytest

import pacbound as pb

TABLE = pd.DataFrame({"good": np.arange(200) % 10 > 0, "bad": np.arange(200) % 10 == 0})
CALLS = {
    "certify": lambda x, **o: pb.certify(x, **o).name,
    "rank": lambda x, **o: pb.rank(x, **o).names[0],
    "best_set": lambda x, **o: pb.best_set(x, **o).names[0],
    "race": lambda x, **o: x.names[pb.Race(2, **o).update(x).active[0]],
    "difference": lambda x, **o: pb.difference(x["good"], x["bad"], **o),
    "compare": lambda x, **o: pb.compare(x, **o),
    "select": lambda x, **o: pb.select(x, [0, 1], **o),
    "unbounded": lambda x, **o: pb.certify_unbounded(x, moment=1, **o),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_conclusion_needs_a_direction(call):
    sample = pb.read(TABLE)
    assert sample.scores is None
    with pytest.raises(ValueError, match=r"scores=True \(--scores\).*scores=False \(--no-scores\)"):
        CALLS[call](sample)


@pytest.mark.parametrize("call", ["certify", "best_set", "race"])
@pytest.mark.parametrize(("scores", "best"), [(True, "good"), (False, "bad")])
def test_either_call_may_state_it_and_they_must_agree(call, scores, best):
    directed = pb.read(TABLE, scores=scores)
    assert CALLS[call](pb.read(TABLE), scores=scores) == best
    assert CALLS[call](directed, scores=scores) == best
    with pytest.raises(ValueError, match="the sample was read as"):
        CALLS[call](directed, scores=not scores)


def test_a_mean_needs_none():
    assert pb.mean_interval(pb.read(TABLE)["good"]).lower > 0.8


def test_the_worst_value_needs_one():
    with pytest.raises(ValueError, match="worst value, but nothing says"):
        pb.read(pd.DataFrame({"a": [1, None, 0]}), missing="worst")


@pytest.mark.parametrize("was_stated", [False, True])
def test_a_stored_sample_has_a_direction_only_if_one_was_stated(was_stated):
    stored = pb.read(TABLE, scores=False)
    guess = "that lower is better, although a column's name suggests scores"
    vars(stored).update(_is_directed=was_stated, assumptions=() if was_stated else (guess,))
    loaded = pickle.loads(pickle.dumps(stored))
    assert (loaded.scores, loaded.assumptions) == (False if was_stated else None, ())
    assert pb.certify(loaded, scores=False).name == "bad"
