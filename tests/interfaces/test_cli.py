import json

import numpy as np
import pandas as pd
import pytest

import pacbound as pb
from pacbound import cli

LOSSES = np.array([[0, 0.5, 1], [0.25, 1, 1], [0, 0, 0.5], [0, 1, 0], [0.5, 1, 1]])
CLEAN = "a,b,c\n0,0.5,1\n0.25,1,1\n0,0,0.5\n0,1,0\n0.5,1,1\n"
HEADER, *BODY = CLEAN.splitlines()


def with_ids(corner, ids):
    return "\n".join(
        f"{first},{line}" for first, line in zip([corner, *ids], [HEADER, *BODY], strict=True)
    )


@pytest.fixture
def run(tmp_path, capsys):
    def command(name, content, *options, suffix=".csv"):
        path = tmp_path / f"input{suffix}"
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        status = cli.main([name, str(path), *map(str, options)])
        out, err = capsys.readouterr()
        if status:
            assert (out, err.count("\n")) == ("", 1)
            return err
        return json.loads(out) if "--json" in options else out

    return command


SAVED_FORMS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "quoted decimal commas": CLEAN.replace("0.25", '"0,25"').replace("0.5", '"0,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "padded cells": CLEAN.replace(",", " , "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "title": "Results, May\n\n" + CLEAN,
    "padded titles": "Results,,\nExported,2024,\n" + CLEAN,
    "no header": "\n".join(BODY),
    "truth values": CLEAN.replace("0,1,0", "False,TRUE,false"),
    "text ids": with_ids("question", "vwxyz"),
    "numeric ids": with_ids("ID", [7, 3, 99, 12, 5]),
    "pandas index": with_ids("", range(5)),
    "unnamed counter": with_ids("n", range(1, 6)),
    "ids without header": with_ids("", "vwxyz").split("\n", 1)[1],
    "numeric names above ids": with_ids("", range(5)).replace("a,b,c", "0.1,0.5,1"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_as_people_save_them(run, form):
    assert (
        run("best-set", SAVED_FORMS[form], "--json")["empirical_risks"] == LOSSES.mean(0).tolist()
    )


def test_the_report_opens_with_what_was_read(run):
    first, second, *rest = run("certify", SAVED_FORMS["text ids"]).splitlines()
    assert first == "Read 5 examples x 3 models; losses in [0, 1], lower is better."
    assert second == "Column 1 ('question') names the rows, and is not data."
    assert "a (column 0)" in rest[1]
    assert "no header" in run("certify", SAVED_FORMS["no header"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("0,0,0.5", "0,,0.5"), "row 4, column 2 ('b') is empty"),
        (CLEAN.replace("0,0,0.5", "0,NaN,0.5"), "row 4, column 2 ('b')"),
        (CLEAN.replace("0,0,0.5", "0,oops,0.5"), "row 4, column 2 ('b') is 'oops'"),
        (CLEAN.replace("0,0,0.5", "0,7,0.5"), "--loss-range"),
        (CLEAN.replace("0,0,0.5", "0,0"), "row 4 has 2 cell(s)"),
        (CLEAN.replace("a,b,c", "0,1,2"), "--header or --no-header"),
        (CLEAN.replace("a,b,c", "0,oops,1"), "--header or --no-header"),
        ("0.1,0.01\n0,1\n1,1\n0,0\n", "--header or --no-header"),
        ("u,,,\n" + SAVED_FORMS["ids without header"], "row 1, column 2 is empty"),
        (with_ids("topic", "xxyyx"), "--ignore"),
        (with_ids("id", ["v", "w", "x", "y", "Mean"]), "summary"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (HEADER, "no rows"),
        ("", "no rows"),
    ],
)
def test_what_cannot_be_read_is_named(run, content, message):
    assert message in run("certify", content)


def test_options_mend_what_was_refused(run):
    expected = pb.certify(LOSSES).bound
    assert (
        run("certify", CLEAN.replace("a,b,c", "0,1,2"), "--header", "--json")["bound"] == expected
    )
    assert (
        run("certify", with_ids("topic", "xxyyx"), "--ignore", "Topic", "--json")["bound"]
        == expected
    )
    assert (
        run("certify", CLEAN.encode("utf-16"), "--encoding", "utf-16", "--json")["bound"]
        == expected
    )
    assert "delta" in run("certify", CLEAN, "--delta", 2)


def test_formats_and_orientation(run, rng):
    frame = pd.DataFrame(rng.random((60, 4)) < [0.5, 0.2, 0.6, 0.7], columns=list("abcd"))
    expected = pb.certify(frame).to_dict()
    assert run("certify", frame.to_parquet, "--json", suffix=".parquet") == expected
    for found in (
        run("certify", lambda path: np.save(path, frame.T), "--transpose", "--json", suffix=".npy"),
        run("certify", pb.kernels.pack(frame).save, "--json", suffix=".bits"),
        run("certify", (1 - frame).T.to_csv, "--scores", "--transpose", "--json"),
    ):
        assert (found["bound"], found["index"]) == (expected["bound"], 1)
    assert found["name"] == "b"
    chosen = run("select", frame.to_csv, "--models", "x,x,y,y", "--seed", 3, "--json")
    assert chosen == pb.select(frame, list("xxyy"), rng=3).to_dict()
    assert ".npy" in run("certify", lambda path: np.save(path, np.array([{}])), suffix=".npy")


@pytest.fixture
def labelled(rng):
    frame = pd.DataFrame(
        {
            "id": range(400),
            "size": np.sort(rng.random(400)),
            "colour": rng.choice(["red", "blue"], 400),
        }
    )
    return frame.assign(Kind=np.where(frame["size"] > 0.5, "big", "small"))


def test_transduce_splits_a_sorted_file_at_random(run, labelled):
    found = run("transduce", labelled.to_csv, "--target", "kind", "--test-fraction", 0.25, "--json")
    assert (len(found["test"]), found["rule"]["feature_name"]) == (100, "size")
    assert np.mean(labelled.Kind[found["test"]] != found["predictions"]) <= found["bound"] < 0.2
    assert "no column" in run("transduce", labelled.to_csv, "--target", "label")
    assert "--positive" in run("transduce", labelled.to_csv, "--target", "size")


def test_transduce_takes_blank_targets_as_the_test_rows(run, rng, labelled):
    hidden = rng.random(400) < 0.5
    labelled["Kind"] = np.where(hidden, np.nan, labelled.Kind == "big")
    found = run("transduce", labelled.to_csv, "--target", "Kind", "--json")
    assert found["test"] == np.flatnonzero(hidden).tolist()
    assert set(found["predictions"]) == {"0", "1"}


def test_transduce_on_predicted_labels(run, rng):
    y = rng.choice(["x", "y", "z"], 200)
    frame = pd.DataFrame({"poor": rng.permutation(y), "good": y, "truth": y})
    found = run("transduce", frame.to_csv, "--target", "truth", "--predictions", "--json")
    assert (found["name"], found["predictions"]) == ("good", y[found["test"]].tolist())


@pytest.mark.parametrize("name", ["certify", "compare", "select", "best-set", "transduce"])
def test_figures(run, labelled, tmp_path, name):
    given = (
        (labelled.to_csv, "--target", "Kind")
        if name == "transduce"
        else (CLEAN.replace("a", r"$\a$"),)
    )
    run(name, *given, "--plot", tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_figures_go_on_the_axes_given():
    from matplotlib.figure import Figure

    ax = Figure().subplots()
    assert (
        pb.plot.leaderboard(pb.best_set(np.tile([0, 1, 0], (30, 1)), intervals=True), ax=ax) is ax
    )
    assert [len(line.get_xdata()) for line in ax.lines] == [2, 1]
