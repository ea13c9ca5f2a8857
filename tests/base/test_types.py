"""What a type checker makes of a user's program."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import pacbound as pb
from pacbound import oracle
from pacbound._inference.certify import means
from pacbound._inference.certify import methods as certify_methods
from pacbound._inference.data import groups
from pacbound._inference.transduce import methods as transduce_methods
from pacbound.vote import _weights as vote_methods

SETUP = """\
import numpy as np
import pacbound as pb
from pacbound import bounds, kernels, oracle, vote
x = np.zeros((4, 2))
y = np.zeros(4)
"""
RIGHT = [
    'pb.certify(x, method="seeger", form="draw", loss_range=(0, 1))',
    'pb.certify([[0, 1]], prior={"a": 0.5, "b": 0.5}, stratum_weights={"task": 1})',
    "pb.certify(kernels.pack(x))",
    'pb.certify(pb.read("results.csv"))',
    "pb.certify([pb.classes.Stumps(x), pb.classes.Thresholds(y)], y=y)",
    'pb.compare(x, methods=["occam", "maurer"])',
    'pb.select(x, ["a", "b"], rule="catoni")',
    'pb.transduce(pb.classes.Stumps(x), y, labelled=[0, 1], method="vc")',
    'pb.mean_interval(y, side="upper", method="truncation")',
    'vote.certify(x, y, method="c_bound", weights="optimal")',
    "vote.certify(x, y, weights=[0.5, 0.5])",
]
WRONG = {
    "pb.certfy(x)": "attr-defined",
    'pb.certify(x, method="segeer")': "arg-type",
    'pb.certify(x, form="drawn")': "arg-type",
    'pb.certify(x, pick="least")': "arg-type",
    'pb.certify(x, stratum_weights="sizes")': "arg-type",
    "pb.certify(x).bond": "attr-defined",
    'pb.compare(x, methods=["segeer"])': "list-item",
    'pb.certify_unbounded(x, moment=1, method="heavy")': "arg-type",
    'pb.mean_interval(y, side="two")': "arg-type",
    'pb.select(x, rule="minmax")': "arg-type",
    'pb.transduce(x, y, labelled=[0], method="seeger")': "arg-type",
    'vote.certify(x, y, method="tandom")': "arg-type",
    'vote.certify(x, y, weights="best")': "arg-type",
}
FUNCTIONS = ["kernels.logsumexp", "kernels.log_partition", "bounds.seeger"]
FUNCTIONS += [f"oracle.{name}" for name in oracle.__all__]
FLOATS = ["kernels.logsumexp(y)", "kernels.log_partition(y, 1.0)", "bounds.seeger(0.1, 1, 9, 0.05)"]


@pytest.fixture(scope="module")
def remarks(tmp_path_factory):
    """For each line of one program, all that mypy says of it."""
    pytest.importorskip("mypy")
    revealed = (f"reveal_type({expression})" for expression in FUNCTIONS + FLOATS)
    lines = [*SETUP.splitlines(), *RIGHT, *WRONG, *revealed]
    folder = tmp_path_factory.mktemp("user")
    (folder / "program.py").write_text("\n".join(lines))
    # The project's settings skip the large libraries, which would take most of the time.
    settings = Path(__file__).parents[2] / "pyproject.toml"
    options = [f"--config-file={settings}", "--follow-imports=silent", f"--cache-dir={os.devnull}"]
    # On the import path the package counts as installed, and so needs its py.typed.
    environment = os.environ | {"PYTHONPATH": str(Path(pb.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", *options, "program.py"]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 1, run.stdout + run.stderr
    said = dict.fromkeys(lines, "")
    for number, remark in re.findall(r"^program.py:(\d+): (.*)", run.stdout, re.MULTILINE):
        said[lines[int(number) - 1]] += remark
    return said


def test_mypy_finds_the_slips_and_knows_the_types(remarks):
    assert [remarks[line] for line in [*SETUP.splitlines(), *RIGHT] if remarks[line]] == []
    for line, code in WRONG.items():
        assert f"[{code}]" in remarks[line], line
    for name in FUNCTIONS:
        revealed = remarks[f"reveal_type({name})"]
        assert re.match(r'note: Revealed type is "(def |Overload)', revealed), name
        assert not re.search(r"-> Any\b|\*args: Any", revealed), name
    for call in FLOATS:
        assert re.search(r'is "(builtins\.)?float"', remarks[f"reveal_type({call})"]), call


@pytest.mark.parametrize(
    ("literal", "table"),
    [
        (certify_methods.MethodName, certify_methods.METHODS),
        (transduce_methods.MethodName, transduce_methods.METHODS),
        (vote_methods.VoteMethod, vote_methods.METHODS),
        (groups.Average, groups.AVERAGES),
        (means.Side, ["both", *means.SIGNS]),
    ],
)
def test_the_names_in_a_type_are_those_of_its_table(literal, table):
    assert get_args(literal) == tuple(table)
