"""How strata are given, reported and refused."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import pacbound as pb

NAMES = ["a", "b", "c", "d"]


TASKS = np.repeat(["law", "maths", "=art", "music"], [150, 90, 200, 60])


@pytest.fixture
def scores(rng):
    return pd.DataFrame(rng.random((500, 4)) < [0.9, 0.88, 0.5, 0.05], columns=NAMES)


@pytest.mark.parametrize("function", [pb.certify, pb.best_set, pb.rank, pb.difference])
def test_a_report_gives_each_stratum_its_size_and_mean(scores, function):
    given = [scores[name] for name in NAMES[:2]] if function is pb.difference else [scores]
    found = function(*given, strata=TASKS, scores=True)
    expected = scores.groupby(TASKS).mean().iloc[:, : found.strata.means.shape[1]]
    table = json.loads(json.dumps(found.to_dict()))["strata"]
    assert (table["labels"], table["sizes"]) == (list(expected.index), [200, 150, 90, 60])
    np.testing.assert_allclose(table["means"], expected)
    shown = expected.loc[
        "maths", NAMES[0] if function is pb.difference else expected.mean().idxmax()
    ]
    assert re.search(rf"\n  90 +0.2500 +{shown:.4f} .* maths\n", repr(found))
    assert "500 examples in 4 strata" in found.reading
    assert "the macro-average" in found.statement
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
    assert repr(function(*given, strata=TASKS, scores=True, rng=found.seed)) == repr(found)


@pytest.mark.parametrize("function", [pb.certify, pb.best_set, pb.rank])
def test_a_handful_of_groups_and_a_tiny_stratum_are_warned_of(scores, function):
    with pytest.warns(UserWarning, match=r"count as only 4.*strata="):
        function(scores, groups=TASKS)
    with pytest.warns(UserWarning, match="'odd' has 1 of the 500 rows and 20% of the weight"):
        function(scores, strata=["odd", *TASKS[1:]])


@pytest.mark.filterwarnings("error")
def test_many_groups_and_a_tiny_stratum_of_little_weight_are_not(scores):
    assert pb.rank(scores, groups=np.arange(500) // 10).seed is None
    assert pb.rank(scores, strata=["odd", *TASKS[1:]], stratum_weights="size").seed is not None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strata": TASKS[1:]}, "one per example"),
        ({"strata": [None, *TASKS[1:]]}, "no missing label"),
        ({"stratum_weights": "size"}, "goes with strata="),
        ({"strata": TASKS, "stratum_weights": "macro"}, "'equal', 'size'"),
        ({"strata": TASKS, "stratum_weights": [1, 1, 1, 1]}, "or a mapping"),
        ({"strata": TASKS, "stratum_weights": {"law": 1}}, "lacks '=art'"),
        ({"strata": TASKS, "stratum_weights": dict.fromkeys([*TASKS, "new"], 1)}, "has 'new'"),
        ({"strata": TASKS, "stratum_weights": dict.fromkeys(TASKS, 0)}, "be positive"),
        ({"strata": TASKS, "method": "win_share"}, "for strata, these apply: auto, occam$"),
        ({"strata": TASKS, "method": "occam", "pick": "bound"}, "does not go with strata"),
    ],
)
def test_bad_strata(scores, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pb.certify(scores, **options)


def test_a_sample_carries_its_strata_to_those_that_take_them(scores):
    sample = pb.Sample(values=scores.to_numpy(), strata=TASKS.tolist(), scores=True)
    expected = pb.difference(*scores.to_numpy().T[:2], strata=TASKS, scores=True, rng=0)
    assert pb.difference(sample[0], sample[1], rng=0).lower == expected.lower
    with pytest.raises(TypeError, match="read with its strata"):
        pb.rank(sample, strata=TASKS)
    with pytest.raises(ValueError, match="one set of strata"):
        pb.difference(sample[0], sample[1], strata=TASKS)
    for call in (pb.select, pb.compare, pb.Race(4, scores=True).update):
        with pytest.raises(ValueError, match="has strata"):
            call(sample)
    with pytest.raises(ValueError, match="need a loss matrix"):
        pb.certify(pb.classes.Thresholds(np.arange(500)), y=scores[NAMES[0]], strata=TASKS)
