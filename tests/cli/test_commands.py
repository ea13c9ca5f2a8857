import io
import json
import re
import tracemalloc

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
        if name not in ("transduce", "threshold") and "--scores" not in options:
            options = [*options, "--no-scores"]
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
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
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


@pytest.mark.parametrize("name", ["certify", "compare", "select", "best-set", "rank", "transduce"])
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


def test_new_figures_show_their_results(rng):
    from matplotlib.figure import Figure

    losses = rng.random((400, 3)) < [0.5, 0.1, 0.12]
    ranking, race = pb.rank(losses), pb.Race(3)
    bars = pb.plot.ranks(ranking, ax=Figure().subplots()).patches
    assert [round(bar.get_x() + bar.get_width() - 0.3) for bar in bars] == [2, 2, 3]
    for batch in np.split(losses, 8):
        race.update(batch[:, race.active])
    bars = pb.plot.race(race, ax=Figure().subplots()).patches
    assert sorted(bar.get_width() for bar in bars) == sorted(race.examples_seen)
    values = rng.random(500)
    y = rng.random(500) < values
    cut = pb.certify_threshold(values, y, control="false_positive_rate", level=0.2)
    cuts, rates = pb.plot.threshold(cut, ax=Figure().subplots()).lines[0].get_data()
    np.testing.assert_allclose(rates, (values[~y, None] > cuts).mean(axis=0))


@pytest.fixture
def results(rng):
    names = ["=cmd|x", "*a* <b>\x1b[2J\nc", "plain_name"]
    wide = pd.DataFrame(rng.random((200, 3)) < [0.8, 0.75, 0.3], columns=names)
    return wide, wide.rename_axis("task").reset_index().melt("task", var_name="model").to_csv


LONG = ["--model", "model", "--example", "task", "--value", "value"]


def test_the_ranking_is_one_table_in_every_format(run, results):
    wide, write = results
    assert " ".join(LONG) in run("rank", write)
    expected = pb.rank(wide, scores=True, certify_leader=True)
    assert run("rank", write, *LONG, "--scores", "--json") == expected.to_dict()
    text, markdown, sheet = (
        run("rank", write, *LONG, "--scores", "--format", form)
        for form in ("text", "markdown", "csv")
    )
    assert "\x1b" not in text + markdown + sheet + repr(expected) + repr(pb.best_set(wide))
    assert text.splitlines()[-1] == expected.statement
    table = pd.read_csv(io.StringIO(sheet))
    pd.testing.assert_frame_equal(table.iloc[:, 1:], expected.to_pandas().iloc[:, 1:])
    assert "'=cmd|x" in table.model.tolist()
    rows = markdown.splitlines()[2:5]
    assert rows[2] == f"| plain_name | {wide.plain_name.mean():.4f} | 3 | no |"
    assert {row.split(" | ")[0][2:] for row in rows[:2]} == {
        r"=cmd\|x",
        r"\*a\* \<b\>\\x1b\[2J\\nc",
    }


def test_a_difference_ignores_the_other_models_gaps(run, results, tmp_path):
    wide = results[0].astype(float).set_axis(list("abc"), axis=1)
    wide.loc[3, "b"] = np.nan
    options = ["--pair", "C", "a", "--scores", "--plot", tmp_path / "d.png", "--json"]
    expected = pb.difference(wide.c, wide.a, scores=True).to_dict()
    assert run("difference", wide.to_csv, *options) == expected
    assert "missing" in run("difference", wide.to_csv, "--pair", "a", "b")
    assert "the names are 'a', 'b', 'c'" in run("difference", wide.to_csv, "--pair", "a", "z")


def test_a_difference_of_two_tables_whatever_their_models_are_called(tmp_path, capsys, results):
    wide, paths = results[0], [str(tmp_path / name) for name in ("old.csv", "new.csv")]
    for path, (_, column) in zip(paths, wide.items(), strict=False):
        table = pd.DataFrame({"model": "ours", "id": wide.index, "correct": column})
        table.sample(frac=1, random_state=len(path)).to_csv(path, index=False)
    assert cli.main(["difference", *paths, "--scores", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["names"] == paths
    expected = pb.difference(wide.iloc[:, 0], wide.iloc[:, 1], scores=True)
    assert found["lower"] == pytest.approx(expected.lower, abs=1e-15)  # summed in another order
    for given in (paths[:1], paths[:1] * 2):
        assert cli.main(["difference", *given]) == 2


DATE_FORMS = (
    "%Y-%m-%d|%d.%m.%Y|%m/%d/%Y|%d %b %Y|%d/%m/%y %H:%M|%d-%m-%Y|%b %d %Y|%Y.%m.%d|%d.%m.%y"
)
DATE_FORMS += "|%Y/%m/%d|%d-%b-%y|%B %d, %Y|%Y-%m-%dT%H:%M:%SZ|%m/%d/%Y %I:%M %p|%Y-%m|%b %Y|%m/%Y"


@pytest.mark.parametrize("form", DATE_FORMS.split("|"))
@pytest.mark.parametrize("repeats", [1, 2])
def test_dates_are_ordered(run, form, repeats):
    days = pd.date_range("2023-10-01", periods=200).repeat(repeats)
    frame = pd.DataFrame({"joined": days.strftime(form), "y": days.year == 2024})
    found = run("transduce", frame.to_csv, "--target", "y", "--json")
    assert found["empirical_risk"] == 0
    assert 20231200 < found["rule"]["threshold"] < 20240110


@pytest.mark.parametrize(
    ("flag", "form"), [("day-first", "%d/%m/%Y"), ("no-day-first", "%m/%d/%Y")]
)
def test_dates_that_read_both_ways_need_a_flag(run, flag, form):
    days = pd.date_range("2024-01-01", "2024-12-31")
    days = days[days.day <= 12]
    write = pd.DataFrame({"joined": days.strftime(form), "y": days.month > 6}).to_csv
    assert re.search(f"day or the month.* --{flag}", run("transduce", write, "--target", "y"))
    found = run("transduce", write, "--target", "y", f"--{flag}", "--json")
    assert found["empirical_risk"] == 0
    assert 20240600 < found["rule"]["threshold"] < 20240712


def test_dates_in_two_orders_are_refused(run):
    content = "d,x,y\n13/02/2024,1,0\n02/13/2024,2,1"
    assert "and others with the month first" in run("transduce", content, "--target", "y")
    assert "test error bound" in run("transduce", content, "--target", "y", "--ignore", "d")


@pytest.mark.parametrize(
    "words", [("May", "June"), ("10-20", "20-30"), ("T1000", "T2000"), ("1990-1995", "1996-2000")]
)
def test_other_text_is_no_date(run, words):
    frame = pd.DataFrame({"kind": words * 50, "y": [0, 1] * 50})
    assert "became 2 0/1 features" in run("transduce", frame.to_csv, "--target", "y")


def test_thousands_marks_beside_decimal_commas(run, rng):
    incomes = rng.integers(500, 90_000, 200)
    cells = [f"{income:,}".replace(",", ".") for income in incomes]
    rows = [f"{cell};0,5;{int(x > 40_000)}" for cell, x in zip(cells, incomes, strict=True)]
    found = run("transduce", "\n".join(["income;rate;y", *rows]), "--target", "y", "--json")
    assert found["empirical_risk"] == 0
    assert 35_000 < found["rule"]["threshold"] < 45_000


def test_labels_in_two_letter_cases_need_a_flag(run, labelled):
    options = ["--target", "Kind", "--positive", "big"]
    clean = run("transduce", labelled.to_csv, *options, "--json")
    labelled.loc[1::2, "Kind"] = labelled.Kind.str.title()
    assert "--ignore-case if they are one" in run("transduce", labelled.to_csv, *options)
    merged = run("transduce", labelled.to_csv, *options, "--ignore-case", "--json")
    assert merged["bound"] == clean["bound"]
    assert list(map(str.lower, merged["predictions"])) == clean["predictions"]
    apart = run("transduce", labelled.to_csv, *options, "--no-ignore-case", "--json")
    assert apart["empirical_risk"] > 0.15


def test_a_feature_may_look_like_an_id(run, labelled):
    found = run("transduce", labelled.to_csv, "--target", "Kind", "--feature", "id", "--json")
    assert (found["rule"]["feature_name"], found["empirical_risk"]) == ("id", 0)
    assert "--target" in run("transduce", labelled.to_csv, "--target", "Kind", "--feature", "Kind")


def test_the_split_repeats_and_goes_by_the_features_alone(run, labelled):
    def test_rows(frame, *flags):
        return run("transduce", frame.to_csv, "--target", "Kind", "--json", *flags)["test"]

    first = test_rows(labelled)
    assert first == test_rows(labelled) == test_rows(labelled.assign(Kind=["a", "b"] * 200))
    assert first != test_rows(labelled, "--seed", 1)
    assert first != test_rows(labelled.assign(size=labelled["size"] + 1))


def test_test_rows_that_are_not_random_are_refused(run, labelled):
    known = labelled.assign(Kind=["a", "b"] * 100 + [""] * 200)
    assert "remove the rows without a target" in run("transduce", known.to_csv, "--target", "Kind")
    assert len(run("transduce", known[:200].to_csv, "--target", "Kind", "--json")["test"]) == 100


def test_one_long_label_does_not_lengthen_the_others(run, labelled):
    labelled["Kind"] = labelled.Kind.replace("big", "b" * 100_000)
    labelled = pd.concat([labelled[labelled.Kind == "small"]] * 5 + [labelled[-2:]])
    tracemalloc.start()
    report = run("transduce", labelled.to_csv, "--target", "Kind", "--ignore", "id")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "test error bound" in report
    assert peak < 50e6  # padded, the labels alone would take 400 MB


def test_threshold(run, rng, tmp_path):
    frame = pd.DataFrame({"id": range(900), "p": rng.random(900)})
    frame["y"] = rng.random(900) < frame.p
    options = ["--score", "p", "--target", "y", "--control", "miss-rate", "--level", 0.1]
    expected = pb.certify_threshold(frame.p, frame.y, control="miss_rate", level=0.1).to_dict()
    plot = ["--plot", tmp_path / "t.png"]
    assert run("threshold", frame.to_csv, *options, *plot, "--json") == expected
    words = frame.assign(y=np.where(frame.y, "spam", "ham")).to_csv
    assert "--positive" in run("threshold", words, *options)
    assert run("threshold", words, *options, "--positive", "spam", "--json") == expected
    assert "no new example" in run("threshold", pd.concat([frame, frame]).to_csv, *options)


def test_a_threshold_takes_no_repeated_prompts_and_no_gaps(run, rng):
    frame = pd.DataFrame({"p": rng.random(200), "y": [0, 1] * 100})
    options = ["--score", "p", "--target", "y", "--control", "miss-rate", "--level", 0.1, "--json"]
    clean = run("threshold", frame.to_csv, *options)
    asked = frame.assign(prompt=[f"What is {row // 4}?" for row in range(200)]).to_csv
    assert "--ignore" in run("threshold", asked, *options)
    assert run("threshold", asked, *options, "--ignore", "prompt") == clean
    lines = frame.to_csv(index=False).splitlines()
    assert "above row 7" in run("threshold", "\n".join([*lines[:5], ",", *lines[5:]]), *options)
    assert run("threshold", "\n".join([*lines[:5], "", *lines[5:], ","]), *options) == clean


@pytest.mark.parametrize("names", [("+", "-"), ("EU", "NA"), ("full", "null"), ("é", "x")])
def test_only_an_empty_target_is_blank(run, labelled, names):
    labelled["Kind"] = np.where(labelled["size"] > 0.5, *names)
    labelled.loc[::2, "Kind"] = labelled.Kind.str.normalize("NFD")
    found = run("transduce", labelled.to_csv, "--target", "Kind", "--json")
    assert (len(found["test"]), set(found["predictions"])) == (200, set(names))
    labelled.loc[labelled["size"] <= 0.5, "Kind"] = ""
    assert "and blanks" in run("transduce", labelled.to_csv, "--target", "Kind")


def test_true_is_one(run, rng):
    y = rng.integers(2, size=200)
    frame = pd.DataFrame({"m1": y == 1, "m2": y ^ (rng.random(200) < 0.3), "target": y})
    found = run("transduce", frame.to_csv, "--target", "target", "--predictions", "--json")
    assert (found["name"], found["empirical_risk"]) == ("m1", 0)


def test_features_keep_their_precision_and_their_size(run, rng):
    order = rng.permutation(4000)
    frame = pd.DataFrame({"time": 2**60 + order, "word": order // 2, "y": order > 1777})
    frame["word"] = "w" + (frame.word % 1999).astype(str)
    report = run("transduce", frame.to_csv, "--target", "y")
    assert "1,048 0/1 features, for the commonest of its 1,999 values" in report
    assert "training error    0\n" in report


@pytest.mark.parametrize("labels", [2, 3])
def test_transduce_with_a_tree(run, rng, labels):
    frame = pd.DataFrame(rng.integers(4, size=(600, 2)), columns=["u", "v"])
    frame["y"] = np.array(list("abc"))[(frame.u > 1) * (1 + (frame.v > 0)) % labels]
    found = run("transduce", frame.to_csv, "--target", "y", "--depth", 2, "--json")
    assert found["predictions"] == frame.y[found["test"]].tolist()
    trees, labelled = pb.classes.Trees(frame[["u", "v"]], 2), ~frame.index.isin(found["test"])
    y = frame.y if labels > 2 else frame.y == "b"
    assert found["bound"] == pb.transduce(trees, y, labelled=labelled).bound


def test_json_writes_an_infinite_temperature_as_text(run):
    found = run("select", CLEAN, "--models", "A,A,B", "--minimisers", "--json")
    assert "inf" in found["temperatures"]
    json.dumps(found, allow_nan=False)
