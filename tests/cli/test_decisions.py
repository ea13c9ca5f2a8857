"""The commands on a benchmark: strata, verdicts and tables for papers."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import pacbound as pb
from pacbound import cli

TASKS = np.repeat(["law", "algebra"], [1500, 500])
DRAWS = np.random.default_rng(0).random(2000)
RESULTS = {
    "old": DRAWS < 0.7,
    "same": (DRAWS > 0.002) & (DRAWS < 0.702),
    "worse": DRAWS < 0.59,
    "close": (DRAWS > 0.06) & (DRAWS < 0.75),
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ids = {"id": [f"q{i}" for i in range(2000)], "task": TASKS}
    for name, correct in RESULTS.items():
        (tmp_path / name).mkdir()
        pd.DataFrame(ids | {"correct": 1 * correct}).to_csv(f"{name}/results.csv", index=False)
    pd.DataFrame(ids | RESULTS).to_csv("all.csv", index=False)

    def command(line):
        status = cli.main([*line.split(), "--scores"])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in line else out + err

    return command


@pytest.mark.parametrize("strata", ["", "--stratum task --seed 1"])
@pytest.mark.parametrize(
    ("new", "verdict", "status"),
    [("same", "pass", 0), ("worse", "fail", 1), ("close", "undecided", 3)],
)
def test_the_status_is_the_verdict(run, strata, new, verdict, status):
    line = f"difference old {new} --example id {strata}"
    found, report = run(f"{line} --margin 0.01")
    assert found == status
    assert re.search(f"verdict +{verdict}", report)
    assert ("an estimate" in report) == (verdict == "undecided")
    assert run(f"{line} --margin 0.01 --json")[0] == status
    assert run(line)[0] == 0


def test_the_second_model_is_the_one_on_trial(run):
    assert run("difference worse old --example id --margin 0")[0] == 0
    assert run("difference all.csv --ignore task --pair old worse --margin 0.01")[0] == 1
    assert run("difference old worse --example id --margin 0.2")[0] == 0
    assert run("difference old worse --example id --margin -0.1")[0] == 2


def test_the_json_names_the_models(run):
    _, fields = run("difference old close --example id --margin 0.01 --json")
    assert (fields["names"], fields["n_examples"]) == (["old", "close"], 2000)
    assert fields["means"] == pytest.approx([RESULTS["old"].mean(), RESULTS["close"].mean()])
    assert fields["examples_needed"] > 2000


@pytest.mark.parametrize("weights", ["equal", "size"])
@pytest.mark.parametrize(
    ("command", "function", "options", "field"),
    [
        ("certify", pb.certify, {}, "bound"),
        ("best-set", pb.best_set, {}, "regret_bound"),
        ("rank --intervals", pb.rank, {"intervals": True, "certify_leader": True}, "lower"),
    ],
)
def test_strata_as_in_the_library(run, weights, command, function, options, field):
    line = f"{command} all.csv --stratum task --stratum-weights {weights} --seed 3"
    design = {"strata": TASKS, "stratum_weights": weights, "scores": True, "rng": 3}
    expected = function(pd.DataFrame(RESULTS), **design, **options)
    assert run(f"{line} --json")[1][field] == pytest.approx(getattr(expected, field), abs=1e-12)
    assert re.search(r"(?m)^ +500 .* algebra$", run(line)[1])


def test_weights_need_strata(run):
    status, message = run("rank all.csv --ignore task --stratum-weights size")
    assert status == 2
    assert message.startswith("pacbound: error: --stratum-weights goes with --stratum,")


def test_a_table_and_a_figure_for_a_paper(run, tmp_path):
    _, text = run(
        "rank all.csv --example id --ignore task --intervals --format latex --plot ranks.svg"
    )
    expected = pb.rank(pd.DataFrame(RESULTS), scores=True, intervals=True, certify_leader=True)
    assert expected.to_latex().partition("{tabular}")[2] in text
    assert "worse" in (tmp_path / "ranks.svg").read_text("utf-8")
