"""The talks' claims, a user's own bound in the experiments, and the laws' true risks."""

import json
import math
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

import pacbound as pb
from pacbound import bounds, classes, cli, experiments
from pacbound.experiments._studies import deviations, heavy_tails

HERE = {"workers": 1, "progress": False}
BOXES = experiments.BoxLaw((((0.1, 0.4), (0.2, 0.9)), ((0.5, 1.0), (0.0, 0.3))), 0.1)
ON_A_LINE = [classes.Thresholds, classes.Stumps, classes.Intervals, lambda X: classes.Trees(X, 3)]
IN_THE_PLANE = [classes.Stumps, classes.Conjunctions, classes.Rectangles, classes.HalfPlanes]


@pytest.mark.parametrize(
    ("law", "make"),
    [
        *((experiments.MarginLaw(2), make) for make in ON_A_LINE),
        *((experiments.IntervalLaw(((0.1, 0.3),), 0.2), make) for make in ON_A_LINE),
        *((BOXES, make) for make in [*IN_THE_PLANE, lambda X: classes.Trees(X, 2)]),
    ],
)
def test_a_law_knows_the_risk_of_every_rule_on_its_points(rng, law, make):
    members, (X, y) = make(law.sample(6, rng)[0]), law.sample(100_000, rng)
    drawn = [members.sample(np.zeros(6), rng=rng) for _ in range(4)]
    for rule in (members.argmin(np.ones(6)), members.argmin(-np.ones(6)), *drawn):
        assert law.risk(rule) == pytest.approx(np.mean(rule.predict(X) != y), abs=0.006)
    unknown = type("Own", (), {"predict": staticmethod(rule.predict)})
    assert law.risk(unknown) == pytest.approx(law.risk(rule), abs=2e-3)


def test_a_rule_on_other_points_is_refused(rng):
    rule = classes.Stumps(rng.random((5, 3))).argmin(np.ones(5))
    with pytest.raises(ValueError, match=r"2 feature.*reads 3"):
        BOXES.risk(rule)


def test_the_regression_laws_know_their_risks(rng):
    law = experiments.LinearLaw(2, 30)
    X, y = law.sample(200_000, rng)
    assert law.risk([1, 0]) == pytest.approx(np.mean((y - X[:, 0]) ** 2), rel=0.02)
    for has_rare_feature in (False, True):
        hard, guess = heavy_tails.HardLaw(20, has_rare_feature), np.array([0.5, -1])
        X, y = map(np.concatenate, zip(*(hard.sample(rng) for _ in range(10_000)), strict=True))
        best = X @ heavy_tails.COEFFICIENTS
        assert hard.excess_risk(guess) == pytest.approx(np.mean((X @ guess - best) ** 2), rel=0.03)
        assert np.mean((y - best) ** 2) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("name", ["thresholds", "stumps", "conjunctions"])
def test_the_largest_deviation_against_every_member(rng, name):
    make, (X, y) = deviations.CLASSES[name], deviations.LAW.sample(50, rng)
    members, rules = make(X), map(make(X).rule, range(make(X).n_members))
    if name == "thresholds":  # the same rules, as the law's two features would have them
        rules = map(classes.Stumps(X, grid=deviations.GRID).rule, range(2, 64, 2))
    risks = [deviations.LAW.risk(rule) for rule in rules]
    expected = np.max(risks - members.errors(y) / 50)
    assert deviations.largest_deviation(make, X, y) == pytest.approx(expected)


def test_one_command_makes_every_figure_and_resumes(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(heavy_tails, "TRIALS", 2)
    command = ["experiment", "talks", "--sizes", "60", "200", "--replications", "2", "--json"]
    command += ["--folder", str(tmp_path), "--workers", "1", "--quiet"]
    assert cli.main([*command, "--plot", str(tmp_path / "claim.svg")]) == 0
    first = capsys.readouterr().out
    names = [json.loads(line)["name"] for line in first.splitlines()]
    assert names == ["localization", "adaptation", "improvement-rate", "heavy-tails", "deviations"]
    for name in names:
        assert "examples N" in (tmp_path / f"claim-{name}.svg").read_text("utf-8")
    monkeypatch.setattr(heavy_tails, "TRIALS", None)  # nothing may be computed again
    assert cli.main(command) == 0
    assert capsys.readouterr().out == first


def test_localization_removes_the_logarithm():
    design = experiments.named("localization", sizes=[100, 10_000], replications=10)
    found = {
        (r["method"], r["n"]): r["n_times_bound"] for r in experiments.run(design, **HERE).table
    }
    assert found["localized", 10_000] == pytest.approx(found["localized", 100], abs=2)
    assert found["seeger", 10_000] > found["seeger", 100] + 4


def test_each_panel_of_the_classes_has_error_bars():
    results = experiments.run(experiments.vc_dimension(sizes=[20], replications=3), **HERE)
    excesses = [row["excess_risk"] for row in results.rows[:3]]
    error = np.std(excesses, ddof=1) / math.sqrt(3)
    assert results.table[0]["excess_risk_error"] == pytest.approx(error)
    ax = results.plot(ax=Figure().subplots())
    (bar,) = ax.child_axes[1].containers[0].lines[2][0].get_segments()
    assert np.ptp(bar[:, 1]) == pytest.approx(2 * error)
    assert len(ax.get_legend().get_texts()) == 5


def union(losses, delta):
    n, m = losses.shape
    return (
        bounds.binomial_tail(losses.sum(axis=0).min(), n, delta / m)
        if losses.dtype == bool
        else None
    )


def unpaid(losses, delta):
    return union(losses, delta * losses.shape[1])


def test_ones_own_bounds_are_tested_beside_the_librarys(tmp_path):
    own = {"union": union, "unpaid": unpaid, "$silent$": lambda losses, delta: 1.0}
    design = experiments.coverage(trials=240, only=["mean_interval"], bounds=own)
    results = experiments.run(design, folder=tmp_path, **HERE)
    passed = {(row["bound"], row["problem"]): row["passed"] for row in results.table}
    assert all(
        verdict for (name, _), verdict in passed.items() if name in ("union", "mean_interval")
    )
    assert ("union", "real losses") not in passed
    assert not any(passed["unpaid", name] for name in ("tied", "many coins", "sorted coins"))
    assert not passed["$silent$", "tied"]
    labels = [label.get_text() for label in results.plot(ax=Figure().subplots()).get_yticklabels()]
    assert (labels[0], set(labels)) == ("unpaid", {*own, "mean_interval"})
    assert (
        pickle.loads(pickle.dumps(results)).plot(ax=Figure().subplots()).get_title() == "Coverage"
    )
    other = experiments.coverage(trials=240, only=["mean_interval"], bounds=own | {"union": unpaid})
    with pytest.raises(ValueError, match="another configuration"):
        experiments.run(other, folder=tmp_path, **HERE)


def test_each_form_of_an_answer_in_widths():
    own = {
        "number": union,
        "certificate": lambda losses, delta: pb.certify(losses, method="occam", delta=delta),
        "last column": lambda losses, delta: (0.3, losses.shape[1] - 1),
        "even weights": lambda losses, delta: (0.31, np.full(10, 0.1)),
        "declines": lambda losses, delta: None,
    }
    design = experiments.widths(sizes=[400], hypotheses=[10], replications=3, bounds=own)
    lines = {line["method"]: line for line in experiments.run(design, **HERE).table}
    for name in ("number", "certificate"):
        assert lines[name]["width"] == pytest.approx(lines["occam"]["width"])
    assert (lines["last column"]["coverage"], lines["even weights"]["coverage"]) == (0, 1)
    assert lines["last column"]["width"] == pytest.approx(-0.1, abs=0.04)
    assert "declines" not in lines


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ([union], "map each name"),
        ({"occam": union}, "differ from the library's"),
        ({"mine": lambda losses, delta: math.nan}, "the bound of 'mine'"),
        ({"mine": lambda losses, delta: (0.5, 99)}, "the choice of 'mine'"),
        ({"mine": lambda losses, delta: (0.5, [1, 1])}, "the posterior of 'mine'"),
    ],
)
def test_a_bad_bound_is_named(own, message):
    with pytest.raises((TypeError, ValueError), match=message):
        experiments.run(
            experiments.widths(sizes=[20], hypotheses=[2], replications=1, bounds=own), **HERE
        )
