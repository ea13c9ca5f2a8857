"""A refusal names flags, which lead to the right answer. No failure has a verdict's status."""

import json
import os
import re
import shlex
import subprocess
import sys
from argparse import Namespace

import numpy as np
import pandas as pd
import pytest

from pacbound import cli
from pacbound.cli._inputs import in_flags

ROWS = np.arange(200)
GOOD, POOR = 1 * (ROWS % 10 < 8), 1 * (ROWS % 10 < 1)
WIDE = pd.DataFrame({"id": ROWS, "good": GOOD, "poor": POOR})
LONG = WIDE.melt("id", var_name="model", value_name="correct")
ROLES = "--model model --example id --value correct"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    WIDE.to_csv("wide.csv", index=False)

    def command(line):
        status = cli.main(shlex.split(line))
        out, err = capsys.readouterr()
        if status == 2:
            assert (out, err.count("\n")) == ("", 1)
            assert not re.search(r"\s[a-z_]+=", err)
        return status, json.loads(out) if "--json" in line and out else out + err

    return command


@pytest.mark.parametrize(
    "command", ["rank", "best-set", "certify", "compare", "select", "difference --pair good poor"]
)
@pytest.mark.parametrize("file", ["wide.csv", f"long.csv {ROLES}"])
def test_no_answer_without_a_direction(run, command, file):
    LONG.to_csv("long.csv", index=False)
    status, message = run(f"{command} {file}")
    assert status == 2
    assert re.search(r"--scores if higher.*--no-scores if lower", message)
    assert "higher is better" in run(f"{command} {file} --scores")[1]
    assert "lower is better" in run(f"{command} {file} --no-scores")[1]


def test_a_stored_matrix_has_no_direction_either(run):
    np.save("results.npy", np.c_[GOOD, POOR])
    assert run("certify results.npy")[0] == 2
    assert run("certify results.npy --scores --json")[1]["index"] == 0


def test_a_gate_does_not_pass_a_model_that_fell(run):
    for name, values in (("old", GOOD), ("new", POOR)):
        pd.DataFrame({"id": ROWS, "outcome": values}).to_csv(f"{name}.csv", index=False)
    gate = "difference old.csv new.csv --margin 0.01"
    assert [run(f"{gate} {flag}")[0] for flag in ("", "--scores", "--no-scores")] == [2, 1, 0]


def test_a_gate_without_a_seed_gives_one_verdict(run, rng):
    frame = pd.DataFrame(1 * (rng.random((1200, 2)) < 0.6), columns=["old", "new"])
    frame.assign(task=np.arange(1200) % 6).to_csv("tasks.csv", index=False)
    gate = "difference tasks.csv --pair old new --stratum task --margin 0.05 --scores --json"
    assert run(gate) == run(gate) == run(gate)


RETRIED = pd.concat([LONG, LONG[LONG.correct == 0].assign(correct=1)])
WORDS = WIDE.replace({"good": {1: "won", 0: "lost"}, "poor": {1: "won", 0: "lost"}})


@pytest.mark.parametrize(
    ("frame", "given", "advice", "added"),
    [
        (LONG, "", ROLES, ROLES),
        (RETRIED, ROLES, "--repeats first", "--repeats first"),
        (WORDS, "", "--true-values", "--true-values won --false-values lost"),
        (WIDE.replace({"poor": {0: np.nan}}), "", "--missing worst", "--missing worst"),
        (WIDE.replace({"poor": {0: -1}}), "", "--na-values", "--na-values -1 --missing worst"),
        (WIDE.assign(topic=["a", "b"] * 100), "", "--ignore", "--ignore topic"),
    ],
)
def test_the_advice_leads_to_the_right_answer(run, frame, given, advice, added):
    frame.to_csv("results.csv", index=False)
    line = f"best-set results.csv --scores --json {given}"
    status, message = run(line)
    assert status == 2
    assert advice in message
    assert run(f"{line} {added}")[1]["empirical_risks"] == pytest.approx([0.2, 0.9])


def test_an_encoding_may_be_named(run):
    WIDE.rename(columns={"good": "лучшая"}).to_csv("koi.csv", index=False, encoding="koi8-r")
    assert run("certify koi.csv --scores --encoding koi8-r --json")[1]["name"] == "лучшая"


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("certify wide.csv --scores --delta 2", "--delta must"),
        ("certify wide.csv --scores --largest-group 3", "--largest-group goes with --group,"),
        ("certify wide.csv --scores --seed -1 --method half_sample", "--seed must"),
        ("difference wide.csv --pair 1 2 --scores --margin -1", "--margin must"),
        ("select wide.csv --scores --models a,b,c", "--models has 3 entries"),
        ("transduce wide.csv --target good --test-fraction 0.001", "--test-fraction must leave"),
    ],
)
def test_the_librarys_refusals_name_flags(run, line, named):
    status, message = run(line)
    assert status == 2
    assert named in message


@pytest.mark.parametrize("flag", ["--skip-rows -1", "--skip-footer -1", "--workers 0"])
def test_a_count_out_of_range_is_refused(run, capsys, flag):
    with pytest.raises(SystemExit, match="2"):
        run(f"rank wide.csv --scores {flag}")
    assert f"{flag.split()[0]}: must be a whole number" in capsys.readouterr().err


def test_only_keywords_that_are_flags_are_rewritten():
    arguments = Namespace(rule=None, scores=None, loss_range=None, seed=None)
    text = "pass rule='catoni', scores=False or prior=, to lie in loss_range, for 'a (seed=3)'"
    assert in_flags(text, arguments) == (
        "pass --rule catoni, --no-scores or prior=, to lie in --loss-range, for 'a (seed=3)'"
    )


@pytest.mark.parametrize(
    ("error", "status"),
    [(KeyError("x"), 70), (RecursionError(), 70), (KeyboardInterrupt(), 130), (OSError(), 2)],
)
def test_no_failure_has_a_verdicts_status(run, monkeypatch, error, status):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("pacbound.difference", fail)
    found, message = run("difference wide.csv --pair good poor --scores --margin 0.01")
    assert found == status
    assert ("Traceback" in message) == (status == 70)


def test_a_refusal_keeps_its_status_when_nobody_reads_it(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "pacbound", "certify", str(tmp_path / "absent.csv")]
    with open(writer, "wb") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=pipe).returncode == 2


def test_a_bare_memory_error_is_explained(monkeypatch, capsys):
    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr("pacbound.cli._inputs.sample", exhaust)
    assert cli.main(["certify", "losses.csv"]) == 2
    assert capsys.readouterr().err == "pacbound: error: out of memory\n"


def certify_into(output, tmp_path):
    (tmp_path / "losses.csv").write_text("a,b\n0,1\n0,1\n")
    command = [sys.executable, "-m", "pacbound", "certify", str(tmp_path / "losses.csv")]
    command.append("--no-scores")
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, env=buffered, text=True)
    return done.returncode, done.stderr


def test_buffered_output_to_a_reader_that_has_gone(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert certify_into(pipe, tmp_path) == (141, "")  # as a shell reports SIGPIPE


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_buffered_output_to_a_full_disk(tmp_path):
    with open("/dev/full", "wb") as full:
        status, message = certify_into(full, tmp_path)
    assert (status, message) == (2, "pacbound: error: [Errno 28] No space left on device\n")


@pytest.mark.parametrize("broken", ["numpy", "pacbound._core"])
def test_a_broken_installation_is_a_crash_and_no_verdict(broken):
    program = f"import runpy, sys; sys.modules[{broken!r}] = None; "
    program += "runpy.run_module('pacbound', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", program, "rank"], capture_output=True, text=True)
    assert done.returncode == 70
    assert broken in done.stderr.splitlines()[-1]
