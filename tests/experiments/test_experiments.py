import csv
import json
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import terminal
from matplotlib.figure import Figure

from pacbound import classes, cli, experiments

HERE = {"workers": 1, "progress": False}
STORED = Path(__file__).parents[1] / "stored" / "experiment-v1"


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


@pytest.mark.parametrize(
    "law", [experiments.MarginLaw(2), experiments.IntervalLaw(((0.1, 0.3), (0.5, 0.8)), 0.2)]
)
def test_laws_know_their_risks(rng, law):
    x, y = law.sample(400_000, rng)
    rules = [
        classes.Intervals(x[:9], 2).sample(np.zeros(9), rng=rng),
        classes.Stumps(x[:9]).rule(5),
    ]
    measured = np.diff([np.mean(rule.predict(x) != y) for rule in rules])
    assert np.diff([law.excess_risk(rule) for rule in rules]) == pytest.approx(measured, abs=0.004)
    unknown = type("Own", (), {"predict": staticmethod(rules[0].predict)})
    assert law.excess_risk(unknown) == pytest.approx(law.excess_risk(rules[0]), abs=1e-5)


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


def test_another_configuration_is_refused(tmp_path):
    def design(**options):
        return experiments.toy(**{"sizes": [50], "replications": 2} | options)

    experiments.run(design(), folder=tmp_path, **HERE)
    for other, seed in [
        (design(), 1),
        (design(sizes=[51]), 0),
        (design(law=experiments.IntervalLaw(noise=0.1)), 0),
        (design(make_class=classes.Stumps), 0),
    ]:
        with pytest.raises(ValueError, match="another configuration"):
            experiments.run(other, folder=tmp_path, seed=seed, **HERE)
    with pytest.raises(ValueError, match="other files"):
        experiments.run(design(), folder=tmp_path / "replications", **HERE)
    manifest = tmp_path / "experiment.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 4}))
    with pytest.raises(ValueError, match="format version 4"):
        experiments.run(design(), folder=tmp_path, **HERE)


def test_version_1_folders_stay_readable(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "old")
    saved = [json.loads(path.read_text())[0] for path in sorted(folder.glob("replications/*"))]
    design = experiments.toy(sizes=[100], replications=2)
    rows = experiments.run(design, folder=folder, client="never used", progress=False).rows
    assert rows == [{"n": 100, "replication": i, **row} for i, row in enumerate(saved)]


def test_text_stays_text_in_the_table(tmp_path):
    design = experiments.Experiment(
        name="mine", replicate=lambda setting, rng: {"x": -1.0}, settings=[{"law": "=1+1"}]
    )
    experiments.run(design, **HERE).to_csv(tmp_path / "table.csv")
    assert list(csv.reader((tmp_path / "table.csv").read_text().splitlines()))[1] == [
        "'=1+1",
        "1",
        "-1.0",
    ]


@pytest.mark.parametrize(("stop", "workers"), [("kill", 1), ("Ctrl-C", 1), ("Ctrl-C", 2)])
def test_a_stopped_run_resumes_to_the_same_table(tmp_path, stop, workers):
    arguments = [
        "experiment",
        "toy",
        "--sizes",
        "100000",
        "--replications",
        "120",
        "--quiet",
        "--folder",
        str(tmp_path),
    ]
    command = [sys.executable, "-m", "pacbound", *arguments, "--workers", str(workers)]
    with terminal.start(command) as process:
        while not list(tmp_path.glob("replications/*.json")):
            assert process.poll() is None
            time.sleep(0.005)
        if stop == "kill":
            process.kill()
        else:
            terminal.press_ctrl_c(process)
    assert stop == "kill" or process.returncode == 130
    saved = {path: path.stat().st_mtime_ns for path in tmp_path.glob("replications/*.json")}
    assert sum(len(json.loads(path.read_text())["replications"]) for path in saved) < 120
    assert cli.main([*arguments, "--workers", "1"]) == 0
    assert all(path.stat().st_mtime_ns == when for path, when in saved.items())
    design = experiments.toy(sizes=[100_000], replications=120)
    assert (
        experiments.run(design, folder=tmp_path, **HERE).rows
        == experiments.run(design, **HERE).rows
    )
    assert (tmp_path / "figure.png").exists()


@pytest.mark.parametrize(
    "make", [classes.HalfPlanes, classes.Rectangles, lambda X: classes.Trees(X, 3)]
)
def test_risks_on_the_square_are_exact(rng, make):
    law = experiments.BoxLaw((((0.1, 0.4), (0.2, 0.9)), ((0.5, 1.0), (0.0, 0.3))), 0.1)
    members, (X, y) = make(rng.random((12, 2))), law.sample(200_000, rng)
    for _ in range(5):
        rule = members.sample(np.zeros(12), rng=rng)
        assert 0.1 + law.excess_risk(rule) == pytest.approx(
            np.mean(rule.predict(X) != y), abs=0.005
        )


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


def test_the_classes_grow_with_their_dimension():
    results = experiments.run(experiments.vc_dimension(sizes=[30], replications=2), **HERE)
    counts = [10 ** row["log10_dichotomies"] for row in results.table]
    assert counts[:3] == pytest.approx([31, 30 * 31 / 2 + 1, 30 * 29 + 2])
    assert counts == sorted(counts)
    assert len(results.plot(ax=Figure().subplots()).child_axes) == 3


def test_improvement_gives_the_error_of_its_excess_when_the_first_run_takes_no_step():
    results = experiments.run(experiments.improvement(sizes=[450], replications=20), **HERE)
    line = results.table[0]
    rows = [row for row in results.rows if row["estimator"] == line["estimator"]]
    assert rows[0]["steps"] == 0
    excess = [row["excess_test_error"] for row in rows if row["steps"]]
    assert line["standard_error"] == pytest.approx(np.std(excess, ddof=1) / len(excess) ** 0.5)


def test_a_linear_law_keeps_its_true_coefficients_within_its_radius():
    with pytest.raises(ValueError, match=r"radius must be at least 0\.5"):
        experiments.LinearLaw(radius=0.4)
    assert experiments.LinearLaw(radius=0.5).radius == 0.5
