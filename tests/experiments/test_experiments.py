"""Running an experiment: its folder, its table, and what stops it."""

import csv
import json
import shutil
import sys
import threading
import time
from pathlib import Path

import pytest
import terminal

from pacbound import classes, cli, experiments, kernels
from pacbound._base import reports

HERE = {"workers": 1, "progress": False}
LONG = experiments.toy(sizes=[100_000], replications=120)
STORED = Path(__file__).parents[1] / "stored" / "experiment-v1"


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


@pytest.fixture(scope="module")
def unbroken_rows():
    return experiments.run(LONG, **HERE).rows


@pytest.mark.parametrize(("stop", "workers"), [("kill", 1), ("Ctrl-C", 1), ("Ctrl-C", 2)])
def test_a_stopped_run_resumes_to_the_same_table(tmp_path, unbroken_rows, stop, workers):
    arguments = ["experiment", "toy", "--sizes", "100000", "--replications", "120", "--quiet"]
    arguments += ["--folder", str(tmp_path)]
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
    assert experiments.run(LONG, folder=tmp_path, **HERE).rows == unbroken_rows
    assert (tmp_path / "figure.png").exists()


def test_more_replications_than_fit_in_memory():
    with pytest.raises(kernels.TooLargeError, match="replications"):
        experiments.run(experiments.toy(replications=10**12), **HERE)


def constant(setting, rng):
    return {"value": 1.0, "who": "a\x1b[2Jb"}


@pytest.mark.parametrize("content", [{}, [1], None, "rows"])
def test_a_damaged_replication_is_named(tmp_path, content):
    design = experiments.Experiment(name="a", replicate=constant)
    experiments.run(design, folder=tmp_path, **HERE)
    (tmp_path / "replications" / "0000-000000.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=r"0000-000000.json is damaged"):
        experiments.run(design, folder=tmp_path, **HERE)


@pytest.mark.parametrize("fewer", [["--sizes", "40"], ["--replications", "1"]])
def test_a_part_of_an_experiment_leaves_the_whole_table(tmp_path, capsys, fewer):
    command = ["experiment", "toy", "--folder", str(tmp_path), "--workers", "1", "--quiet"]
    whole = [*command, "--sizes", "20", "40", "--replications", "2"]
    assert cli.main(whole) == 0
    saved = [(tmp_path / name).read_bytes() for name in ("table.csv", "figure.png")]
    assert cli.main([*whole, *fewer]) == 0
    assert [(tmp_path / name).read_bytes() for name in ("table.csv", "figure.png")] == saved
    assert "partial-table.csv" in capsys.readouterr().out
    assert (tmp_path / "partial-table.csv").read_bytes() != saved[0]


def test_a_progress_bar_leaves_no_thread_behind():
    before = set(threading.enumerate())
    list(reports.passing_bar("counting", range(3)))
    experiments.run(experiments.Experiment(name="a", replicate=constant), workers=1)
    assert set(threading.enumerate()) <= before


def test_a_table_prints_no_control_character():
    shown = repr(experiments.run(experiments.Experiment(name="a\x07", replicate=constant), **HERE))
    assert shown.replace("\n", "").isprintable()
    assert "\\x07" in shown
    assert "\\x1b" in shown
