"""Tables for papers and pages, reports on strata, and metrics from fitted models."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

import pacbound as pb

NAMES = ["a_b & 50%", r"\input{x} $1$ #2", "[c]--~^<>|", "*d\n"]
TASKS = np.repeat(["law", "maths", "=art", "music"], [150, 90, 200, 60])


@pytest.fixture
def scores(rng):
    return pd.DataFrame(rng.random((500, 4)) < [0.9, 0.88, 0.5, 0.05], columns=NAMES)


def test_a_table_for_a_paper(scores):
    found = pb.rank(scores, scores=True, intervals=True)
    lines = found.to_latex().splitlines()
    assert (lines[0], lines[-1]) == (r"\begin{table}", r"\end{table}")
    header, *rows = (line.removesuffix(r" \\").split(" & ") for line in lines if " & " in line)
    assert header == ["{model}", "score", "true score", "true rank", "can be the best"]
    assert sorted(row[0] for row in rows) == [
        r"{*d\textbackslash{}n}",
        r"{[c]-{}-\textasciitilde{}\textasciicircum{}\textless{}\textgreater{}\textbar{}}",
        r"{\textbackslash{}input\{x\} \$1\$ \#2}",
        r"{a\_b \& 50\%}",
    ]
    for row, (_, exact) in zip(rows, found.to_pandas().iterrows(), strict=True):
        numbers = re.findall(r"[\d.]+", row[1] + row[2])
        assert [len(number.partition(".")[2]) for number in numbers] == [4, 4, 4]
        assert 0 <= exact.lower - float(numbers[1]) < 1e-4
        assert 0 <= float(numbers[2]) - exact.upper < 1e-4
    assert "at least 0.95" in lines[2]


def test_the_scores_of_a_column_have_as_many_decimals(rng):
    x = np.arange(200)[:, None] < [20, 19, 21]
    for text in (repr(pb.best_set(x)), repr(pb.rank(x)), repr(pb.compare(x, methods=["occam"]))):
        assert "0.095" in text
        assert len({len(x) for x in re.findall(r"^ .*?(0\.\d+)", text, re.MULTILINE)}) == 1


def test_the_figure_has_an_error_bar_for_each_interval(scores):
    found = pb.rank(scores, scores=True, intervals=True)
    ax = pb.plot.ranks(found, ax=Figure().add_subplot())
    bars = [ends[:, 0] for lines in ax.collections for ends in lines.get_segments()]
    np.testing.assert_allclose(
        sorted(map(tuple, bars)), sorted(zip(found.lower, found.upper, strict=True))
    )


def test_the_figure_of_a_verdict_marks_the_margin(scores):
    found = pb.difference(scores[NAMES[0]], scores[NAMES[2]], scores=True, margin=0.1)
    ax = pb.plot.difference(found, ax=Figure().add_subplot())
    assert (found.verdict, ax.lines[-1].get_xdata()[0]) == ("fail", 0.1)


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


@pytest.fixture
def split(rng):
    X = rng.normal(size=(500, 3))
    y = np.where(X[:, 0] + rng.normal(size=500) > 0.5, "ill", "well")
    return (X[:200], y[:200]), X[200:], y[200:]


@pytest.mark.parametrize("name", ["precision", "recall", "f1", "balanced_accuracy", "roc_auc"])
@pytest.mark.parametrize("positive", ["ill", "well"])
def test_fitted_models_by_a_metric(split, name, positive):
    train, X, y = split
    models = {"linear": LogisticRegression().fit(*train), "Bayes": GaussianNB().fit(*train)}
    found = pb.rank(pb.estimators.loss_matrix(models, X, y, loss=name, positive=positive))
    chances = [m.predict_proba(X)[:, int(positive == "well")] for m in models.values()]
    outputs = chances if name == "roc_auc" else np.greater(chances, 0.5)
    expected = [getattr(metrics, f"{name}_score")(y == positive, output) for output in outputs]
    assert (found.names, found.means) == (list(models), pytest.approx(expected))


@pytest.mark.filterwarnings("error")
def test_a_searchs_scoring_is_followed_on_request_and_otherwise_named(split):
    train, X, y = split
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, scoring="balanced_accuracy")
    with pytest.raises(ValueError, match="loss='balanced_accuracy'"):
        pb.estimators.loss_matrix(search, X, y, train=train)
    sample = pb.estimators.loss_matrix(search, X, y, train=train, loss=search.scoring)
    assert "true balanced accuracy" in pb.certify(sample).statement
    pb.estimators.loss_matrix(search.set_params(scoring="accuracy"), X, y, train=train)
