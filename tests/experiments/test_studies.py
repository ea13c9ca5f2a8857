"""The shipped experiments: their tables, their figures, and the claims that they show."""

import json
import math

import numpy as np
import pytest
from matplotlib.figure import Figure

from pacbound import classes, cli, experiments
from pacbound.experiments._studies import deviations, heavy_tails

HERE = {"workers": 1, "progress": False}


@pytest.mark.parametrize(
    "name", ["toy", "fast-rates", "selection", "improvement", "widths", "least-squares", "trees"]
)
def test_each_experiment_gives_a_table_and_a_figure(name):
    results = experiments.run(experiments.named(name, sizes=[60, 200], replications=2), **HERE)
    assert set(results.to_pandas()["n"]) == {60, 200}
    assert {row["replications"] for row in results.table} == {2}
    assert results.plot(ax=Figure().subplots()).get_legend().get_texts()


def test_fitted_slopes_are_near_the_theory():
    table = experiments.run(
        experiments.fast_rates(sizes=[100, 10_000], replications=150), **HERE
    ).table
    for row in table:
        assert row["fitted_slope"] == pytest.approx(row["theory_slope"], abs=0.1)


class Quadrant:
    def sample(self, n, rng):
        return (X := rng.random((n, 2))), (X > 0.5).all(axis=1)

    def excess_risk(self, rule):
        return abs(np.prod(1 - np.clip(rule.thresholds, 0, 1)) - 0.25)


def test_a_law_and_a_class_of_ones_own(tmp_path):
    design = experiments.fast_rates(
        laws=[Quadrant()], make_class=classes.Conjunctions, sizes=[20, 200], replications=9
    )
    assert experiments.run(design, folder=tmp_path, **HERE).table[0]["fitted_slope"] < -0.5


def test_the_toy_bounds_are_for_thresholds_only():
    def row(**options):
        design = experiments.toy(sizes=[200], replications=2, **options)
        return experiments.run(design, workers=1, progress=False).table[0]

    assert row()["test_errors"] <= row()["certified"] < row()["localized_bound"]
    assert "vc_bound" not in row(make_class=classes.Intervals)
    assert "vc_bound" not in row(law=experiments.IntervalLaw(noise=0.2))


def test_improvement_without_a_step_is_no_result():
    design = experiments.improvement(sizes=[30], replications=2)
    results = experiments.run(design, workers=1, progress=False)
    assert [row["estimator"] for row in results.rows if "excess_test_error" in row] == [
        "empirical minimiser"
    ] * 2
    assert "no step at N = 30" in results.plot().get_title()


def test_improvement_gives_the_error_of_its_excess_when_the_first_run_takes_no_step():
    results = experiments.run(experiments.improvement(sizes=[450], replications=20), **HERE)
    line = results.table[0]
    rows = [row for row in results.rows if row["estimator"] == line["estimator"]]
    assert rows[0]["steps"] == 0
    excess = [row["excess_test_error"] for row in rows if row["steps"]]
    assert line["standard_error"] == pytest.approx(np.std(excess, ddof=1) / len(excess) ** 0.5)


def test_the_classes_grow_with_their_dimension():
    results = experiments.run(experiments.vc_dimension(sizes=[30], replications=2), **HERE)
    counts = [10 ** row["log10_dichotomies"] for row in results.table]
    assert counts[:3] == pytest.approx([31, 30 * 31 / 2 + 1, 30 * 29 + 2])
    assert counts == sorted(counts)
    assert len(results.plot(ax=Figure().subplots()).child_axes) == 3


def test_each_panel_of_the_classes_has_error_bars():
    results = experiments.run(experiments.vc_dimension(sizes=[20], replications=3), **HERE)
    excesses = [row["excess_risk"] for row in results.rows[:3]]
    error = np.std(excesses, ddof=1) / math.sqrt(3)
    assert results.table[0]["excess_risk_error"] == pytest.approx(error)
    ax = results.plot(ax=Figure().subplots())
    (bar,) = ax.child_axes[1].containers[0].lines[2][0].get_segments()
    assert np.ptp(bar[:, 1]) == pytest.approx(2 * error)
    assert len(ax.get_legend().get_texts()) == 5


@pytest.mark.parametrize("name", ["thresholds", "stumps", "conjunctions"])
def test_the_largest_deviation_against_every_member(rng, name):
    make, (X, y) = deviations.CLASSES[name], deviations.LAW.sample(50, rng)
    members, rules = make(X), map(make(X).rule, range(make(X).n_members))
    if name == "thresholds":  # the same rules, as the law's two features would have them
        rules = map(classes.Stumps(X, grid=deviations.GRID).rule, range(2, 64, 2))
    risks = [deviations.LAW.risk(rule) for rule in rules]
    expected = np.max(risks - members.errors(y) / 50)
    assert deviations.largest_deviation(make, X, y) == pytest.approx(expected)


def test_localization_removes_the_logarithm():
    design = experiments.named("localization", sizes=[100, 10_000], replications=10)
    found = {
        (r["method"], r["n"]): r["n_times_bound"] for r in experiments.run(design, **HERE).table
    }
    assert found["localized", 10_000] == pytest.approx(found["localized", 100], abs=2)
    assert found["seeger", 10_000] > found["seeger", 100] + 4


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
    monkeypatch.setattr("pacbound.cli._commands.save", lambda draw, path: None)  # seen above
    assert cli.main(command) == 0
    assert capsys.readouterr().out == first
