"""A folder tells configurations apart and can grow, and a table loses and merges nothing."""

import collections
import datetime
import decimal
import json
import operator
import os
import pickle
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pacbound import classes, experiments
from pacbound.experiments import Experiment

HERE = {"workers": 1, "progress": False}
STORED = Path(__file__).parents[1] / "stored" / "experiment-v1"
CALLS = []


def noted(setting, rng, **parameters):
    CALLS.append(setting)
    return {"value": rng.random()}


def run(folder=None, replicate=noted, **options):
    CALLS.clear()
    return experiments.run(
        Experiment(name="a", replicate=replicate, **options), folder=folder, **HERE
    )


class Base:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value


class Slotted(Base):
    __slots__ = ()


def nested(value, depth=12):
    return [nested(value, depth - 1)] if depth else value


def cyclic(value):
    (items := [value]).append(items)
    return items


VARIANTS = {
    "path": lambda k: Path(f"{k}.csv"),
    "bytes": lambda k: bytes([k]),
    "date": lambda k: datetime.date(2020, 1, k),
    "decimal": decimal.Decimal,
    "complex": complex,
    "pattern": lambda k: re.compile("a" * k),
    "deque": lambda k: collections.deque([k]),
    "getter": operator.itemgetter,
    "generator": np.random.default_rng,
    "bound method": lambda k: np.random.default_rng(k).normal,
    "ufunc": lambda k: (np.sin, np.cos)[k - 1],
    "lambdas on a line": lambda k: (lambda x: x + 1, lambda x: x - 1)[k - 1],
    "keyword default": lambda k: lambda *, k=k: k,
    "shape": lambda k: np.zeros((k, 2 // k)),
    "dtype": lambda k: np.zeros(2, ("i8", "f8")[k - 1]),
    "columns": lambda k: pd.DataFrame({k: [0]}),
    "index": lambda k: pd.Series([0], [k]),
    "true or 1": lambda k: (True, 1)[k - 1],
    "text or number": lambda k: (0.5, "0.5")[k - 1],
    "key": lambda k: {(1, "1")[k - 1]: 0},
    "inherited slot": Slotted,
    "deep": nested,
    "cyclic": cyclic,
    "beside a lock": lambda k: [threading.Lock(), k],
    "one of ours": lambda k: classes.Thresholds([0, k]),
}


@pytest.mark.parametrize("kind", VARIANTS)
def test_a_changed_parameter_is_refused(tmp_path, kind):
    first = run(tmp_path, parameters={"p": VARIANTS[kind](1)})
    assert run(tmp_path, parameters={"p": VARIANTS[kind](1)}).rows == first.rows
    assert CALLS == []
    with pytest.raises(ValueError, match="differs in parameters"):
        run(tmp_path, parameters={"p": VARIANTS[kind](2)})


def test_a_folder_grows(tmp_path):
    def sizes(*values):
        return [{"n": n} for n in values]

    first = run(tmp_path, settings=sizes(1, 3), replications=2)
    longer = run(tmp_path, settings=sizes(1, 3, 4), replications=3)
    assert sizes(1, 3, 4, 4, 4) == CALLS
    assert longer.rows == run(settings=sizes(1, 3, 4), replications=3).rows
    inserted = run(tmp_path, settings=sizes(2, 4, 1, 3), replications=3)
    assert sizes(2, 2, 2) == CALLS
    assert all(row in inserted.rows for row in longer.rows)
    assert len({row["value"] for row in inserted.rows}) == 12
    assert run(tmp_path, settings=sizes(1, 3), replications=2).rows == first.rows
    assert CALLS == []
    with pytest.raises(ValueError, match="differs in settings"):
        run(tmp_path, settings=sizes(1, 2, 3, 5))


def test_a_version_1_folder_changes_only_for_new_rows(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "old")

    def version_after(**options):
        rows = experiments.run(experiments.toy(**options), folder=folder, **HERE).rows
        saved = json.loads((STORED / "replications" / "0000-000001.json").read_text())[0]
        assert {"n": 100, "replication": 1, **saved} in rows
        return json.loads((folder / "experiment.json").read_text())["version"]

    assert version_after(sizes=[100], replications=2) == 1
    assert version_after(sizes=[50, 100], replications=2) == 3
    assert version_after(sizes=[100], replications=4) == 3


@pytest.mark.parametrize(
    "settings",
    [
        [{"n": 1}, {"n": 1, "noise": 1}],
        [{"n": 1, "noise": 1}, {"n": 1}],
        [{"n": 1}, {"n": 1, "noise": None}],
        [{"n": 1}, {"n": True}],
        [{"layers": [1, 2]}, {"layers": [2, 1]}],
        [{"options": {"a": 1}}, {"options": {"a": 2}}],
    ],
)
def test_each_setting_has_its_own_line(tmp_path, settings):
    found = run(tmp_path, settings=settings, replications=3)
    for at, (setting, line) in enumerate(zip(settings, found.table, strict=True)):
        assert line.items() >= setting.items()
        assert line["value"] == np.mean([row["value"] for row in found.rows[3 * at : 3 * at + 3]])


def test_rows_with_different_keys():
    returned = iter([{"a": 1}, {"a": 3, "b": 5}, {"a": 5, "b": None, "c": [1, 2]}])
    (line,) = run(replicate=lambda setting, rng: next(returned), replications=3).table
    assert (line["a"], line["b"], line["b_count"], line["c"]) == (3, 5, 1, [1, 2])


@pytest.mark.parametrize("replications", [1, 4])
def test_rows_told_apart_by_a_number(replications):
    def replicate(setting, rng):
        return [{"error": k + rng.random() / 9, "k": int(k)} for k in rng.permutation(3)]

    table = run(replicate=replicate, replications=replications).table
    assert sorted((line["k"], int(line["error"]), line["replications"]) for line in table) == [
        (k, k, replications) for k in range(3)
    ]


def test_repeated_measurements_are_still_averaged():
    found = run(replicate=lambda s, rng: [{"x": x} for x in rng.random(3)], replications=2)
    assert [line["replications"] for line in found.table] == [6]


def test_a_returned_column_overwrites_no_setting():
    found = run(replicate=lambda s, rng: {"n": 7, "replications": 9}, settings=[{"n": 7}, {"n": 8}])
    assert [(line["n"], line.get("n_returned"), line["replications"]) for line in found.table] == [
        (7, None, 9),
        (8, 7, 9),
    ]


def test_a_failed_write_leaves_the_old_table(tmp_path):
    (path := tmp_path / "table.csv").write_text("old")
    with pytest.raises(UnicodeError):
        run(settings=[{"name": "\ud800"}]).to_csv(path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["table.csv"])


def test_results_and_shipped_designs_pickle():
    design = pickle.loads(pickle.dumps(experiments.fast_rates(sizes=[20, 40], replications=2)))
    shipped, own = experiments.run(design, **HERE), run(draw=lambda table, ax: None)
    for found in (shipped, own):
        assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
    assert pickle.loads(pickle.dumps(shipped))._draw is not None


DYING = """
import os, pathlib, sys
from pacbound import cli, experiments

def replicate(setting, rng):
    if setting["step"] == 3 and not pathlib.Path("mended").exists():
        os._exit(1)
    return {"value": 1}

if __name__ == "__main__":
    settings = [{"step": step} for step in range(4)]
    options = {"replicate": replicate, "settings": settings, "draw": lambda table, ax: None}
    design = experiments.Experiment(name="toy", **options)
    experiments.named = lambda name: design
    sys.exit(cli.main(["experiment", "toy", "--quiet", "--workers", sys.argv[1]]))
"""


def test_dying_workers_cost_one_line_and_the_run_resumes(tmp_path):
    def command(workers):
        arguments = [sys.executable, "dying.py", workers]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "dying.py").write_text(DYING)
    failed = command("2")
    assert len(failed.stderr.splitlines()) == 1, failed.stderr
    assert (failed.returncode, "workers keep dying" in failed.stderr) == (2, True)
    (tmp_path / "mended").touch()
    assert command("1").returncode == 0
    batches = [json.loads(path.read_text()) for path in tmp_path.glob("*/toy/replications/*.json")]
    assert sorted(entry[0] for batch in batches for entry in batch["replications"]) == [0, 1, 2, 3]


def test_a_part_of_an_old_folder_grows_and_the_rest_is_kept(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "old")
    manifest = json.loads((folder / "experiment.json").read_text())
    manifest["configuration"]["settings"].append({"n": 50})
    (folder / "experiment.json").write_text(json.dumps(manifest))
    for sizes, description in (([100], 1), ([100, 50], 3)):
        design = experiments.toy(sizes=sizes, replications=3)
        rows = experiments.run(design, folder=folder, **HERE).rows
        fresh = experiments.run(design, **HERE).rows
        assert all(row.items() <= new.items() for row, new in zip(rows, fresh, strict=True))
        held = json.loads((folder / "experiment.json").read_text())
        assert (held["version"], held["description"]) == (3, description)
