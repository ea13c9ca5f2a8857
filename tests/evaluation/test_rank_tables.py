"""Tables of a ranking, for papers and pages."""

import re

import numpy as np
import pandas as pd
import pytest

import pacbound as pb

NAMES = ["a_b & 50%", r"\input{x} $1$ #2", "[c]--~^<>|", "*d\n"]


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
