"""Repeats, gaps and cells that could be taken for something else."""

import csv
import decimal
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import pacbound as pb
from pacbound._evaluation import limits

LONG = {"model": "model", "example": "task", "value": "ok"}


@pytest.fixture
def read(tmp_path):
    def from_text(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return pb.read(tmp_path / name, **options)

    return from_text


@pytest.fixture
def wide(rng):
    return pd.DataFrame(1 * (rng.random((40, 3)) < 0.4), columns=list("abc"))


@pytest.fixture
def long(wide):
    return wide.rename_axis("task").reset_index().melt("task", var_name="model", value_name="ok")


@pytest.mark.parametrize(
    "ids",
    [
        {"doc_id": range(40)},
        {"question": [f"q{i}" for i in range(40)]},
        {"id": range(40), "epoch": None},
        {"": None, "id": range(40)},
        {"task": "xy" * 20, "doc_id": np.arange(40) // 2, "trial": None},
    ],
)
def test_a_repeated_id_is_no_new_example(read, wide, ids):
    table = pd.concat([wide, wide, 1 - wide], ignore_index=True)
    for name, labels in ids.items():
        counter = np.arange(120) // 40 if name else np.arange(120)
        table.insert(table.shape[1] - 3, name, counter if labels is None else list(labels) * 3)
    sample = read(table.to_csv(index=False))
    np.testing.assert_allclose(sample.values, (1 + wide) / 3)
    assert sample.names == ["a", "b", "c"]


def test_ids_that_disagree_need_a_choice(read, wide):
    text = wide.assign(id=range(40), question_id=np.arange(40) // 4).to_csv(index=False)
    with pytest.raises(ValueError, match=r"rows 2 and 3 repeat 0.*example='question_id'"):
        read(text)
    assert read(text, example="question_id").shape == (10, 3)
    assert read(text, group="question_id").groups == (np.arange(40) // 4).tolist()
    ignored = read(text, ignore="question_id")
    assert "share a value of 'question_id'" in pb.certify(ignored, scores=False).assumptions[0]


def test_repeated_text_is_named(read):
    text = "prompt,a,b\nfirst,0,1\nsecond,1,1\nthird,0,0\nsecond,0,1\n"
    with pytest.raises(ValueError, match="rows 3 and 5 repeat 'second'"):
        read(text)
    assert read(text, example="prompt").values.tolist() == [[0, 1], [0.5, 1], [0, 0]]


@pytest.mark.parametrize("model", ["model", "Agent", "who"])
@pytest.mark.parametrize("transpose", [False, True])
def test_a_long_table_gets_its_options(read, long, wide, model, transpose):
    text = long.rename(columns={"model": model, "task": "task_id"}).to_csv(index=False)
    with pytest.raises(ValueError, match=f"model='{model}', example='task_id', value='ok'"):
        read(text, transpose=transpose)
    np.testing.assert_array_equal(read(text, model=model).values, wide)


def test_metrics_are_not_repeats(long):
    both = pd.concat([long.assign(metric="accuracy"), long.assign(metric="f1")], ignore_index=True)
    with pytest.raises(ValueError, match="'accuracy', 'f1'; keep the rows of one"):
        pb.read(both, **LONG)


def test_results_are_never_joined_by_position(tmp_path, read, long, wide):
    with pytest.raises(ValueError, match="long table"):
        read(long[["model", "ok"]].to_csv(index=False))
    paths = [tmp_path / f"{name}.csv" for name in "ab"]
    for path in paths:
        wide[["a"]].to_csv(path, index=False)
    with pytest.raises(ValueError, match="never joined by position"):
        pb.read(paths)


def test_files_of_one_name_take_their_folders(tmp_path, wide):
    for name in "ab":
        (tmp_path / name).mkdir()
        table = pd.DataFrame({"id": range(40), "seconds": 0.5, "correct": wide[name]})
        table.to_csv(tmp_path / name / "results.csv", index=False)
    with pytest.raises(ValueError, match="value='correct'"):
        pb.read(tmp_path)
    sample = pb.read([tmp_path, tmp_path / "a/results.csv"], value="correct", scores=True)
    assert (sample.names, sample.notes[-1][:8]) == (["a", "b"], "The exam")
    np.testing.assert_array_equal(sample.values, wide[["a", "b"]])


@pytest.mark.parametrize("scores", [False, True])
def test_gaps(long, wide, scores):
    table, options = long.drop(index=[45, 47]), {**LONG, "scores": scores}
    with pytest.raises(ValueError, match=r"'b' has no result for the example 5; 2 of the 120"):
        pb.read(table, **options)
    worst, expected = pb.read(table, **options, missing="worst"), wide.copy()
    expected.loc[[5, 7], "b"] = 1 - scores
    np.testing.assert_array_equal(worst.values, expected)
    assert worst.assumptions == ()
    kept = {"drop-models": wide[["a", "c"]], "drop-examples": wide.drop(index=[5, 7])}
    for missing, expected in kept.items():
        sample = pb.read(table, **options, missing=missing)
        np.testing.assert_array_equal(sample.values, expected)
        assert (sample.names, sample.examples) == (list(expected), list(expected.index))
        assert "gaps" in sample.assumptions[0]


def test_a_gap_from_a_misspelt_name_says_so(long):
    long.loc[3, "model"] = "A"
    with pytest.raises(ValueError, match="are 'a' and 'A' meant to be the same"):
        pb.read(long, **LONG)


def test_a_blank_repeat_is_a_gap(read):
    text = "model,task,ok\na,x,1\na,x,\na,y,1\n"
    with pytest.raises(ValueError, match=r"row 3, column 3 \('ok'\) is empty"):
        read(text, **LONG)
    assert read(text, **LONG, scores=True, missing="worst").values.tolist() == [[0.5], [1]]


def test_a_filled_gap_settles_the_units(read):
    sample = read("a,b\n1,\n0,1\n1,1\n", missing="worst", scores=False)
    with pytest.raises(ValueError, match="read as losses"):
        pb.certify(sample, scores=True)
    with pytest.raises(ValueError, match=r"was read with \[0, 1\]"):
        pb.certify(sample, loss_range=(0, 10))


def test_an_average_does_not_hide_a_value_outside_the_range(read):
    with pytest.raises(ValueError, match="each repeat must lie in loss_range"):
        pb.certify(read("model,task,ok\na,x,2\na,x,0\na,y,1\n", **LONG), scores=False)
    with pytest.raises(ValueError, match=r"row 3, column 1 \('a'\) is 1.0000001, outside"):
        read("a,b\n0.5,1\n1.0000001,0\n", loss_range=(0, 1))


def test_an_example_is_in_one_group(long):
    long["repo"] = long.task // 4
    assert pb.read(long, **LONG, group="repo").groups == (np.arange(40) // 4).tolist()
    long.loc[0, "repo"] = 9
    with pytest.raises(ValueError, match="the example 0 is in the group 9 here, and in 0"):
        pb.read(long, **LONG, group="repo")


def test_an_index_is_never_data(tmp_path, wide):
    indexed = wide.assign(item=range(40), hard=wide.a * 0).set_index(["item", "hard"])
    indexed.to_parquet(tmp_path / "t.parquet")
    sample = pb.read(tmp_path / "t.parquet")
    assert (sample.names, sample.shape) == (["a", "b", "c"], (40, 3))
    assert "('hard')" in " ".join(sample.notes)


@pytest.mark.parametrize("name", ["llama-index", "gpt_no", "bert_id", "sample", "run"])
def test_a_model_may_have_the_name_of_an_id(read, rng, name):
    table = pd.DataFrame(rng.integers(1, 11, (30, 2)), columns=[name, "other"])
    assert read(table.to_csv(index=False)).names == [name, "other"]


def test_numbers_in_other_dress(tmp_path, read):
    pd.DataFrame({"a": map(decimal.Decimal, ["0.25", "0.5", "1"])}).to_parquet(tmp_path / "d.pq")
    assert pb.read(tmp_path / "d.pq").values.ravel().tolist() == [0.25, 0.5, 1]
    expected = [[1894.66, 1], [843.5, 0]]
    assert read('a,b\n"1,894.66",1\n843.5,0\n').values.tolist() == expected
    assert read("a;b\n1.894,66;1\n843,5;0\n").values.tolist() == expected
    with pytest.raises(ValueError, match="decimals or thousands"):
        read("a;b\n1,894;1\n843;0\n")
    assert read("a;b\n" + "0;1\n" * 20_000 + "0,5;1\n").values[-1].tolist() == [0.5, 1]


@pytest.mark.parametrize("closing", ["no quote", '"And then', 'she said "no" twice'])
@pytest.mark.parametrize("prompt_is_last", [True, False])
def test_stray_quotes_lose_no_row(read, wide, closing, prompt_is_last):
    prompts = [f"sentence {i}" for i in range(40)]
    prompts[3], prompts[30] = '"Wait, he said', closing
    table = wide.assign(prompt=prompts)[[*wide, "prompt"] if prompt_is_last else ["prompt", *wide]]
    text = table.to_csv(sep="\t", index=False, quoting=csv.QUOTE_NONE, quotechar="'")
    np.testing.assert_array_equal(read(text).values, wide)
    with pytest.raises(ValueError, match="a quote in row 5"):
        read(text.replace("sentence 9", "sentence\t9"))


@pytest.mark.parametrize("piece", [30, 1 << 20])
def test_lines_in_quotes_are_one_cell_even_if_they_look_like_rows(read, monkeypatch, piece):
    monkeypatch.setattr("pacbound._evaluation.tables.text.SMALLEST_BLOCK", piece)
    monkeypatch.setattr("pacbound._evaluation.tables.text.BLOCK_PER_COLUMN", 0)
    assert read('a,b,note\n1,0,"one\n0,0,two"\n0,1,x\n1,1,y\n').shape == (3, 2)
    sample = read('prompt,a,b\nfirst,1,0\n"Add: 7,0,1\n8,1,1\nand say",0,1\nlast,1,1\n')
    assert sample.values.tolist() == [[1, 0], [0, 1], [1, 1]]
    assert sample.notes[0] == "Quoted cells take in 2 more line(s), the first in row 3."
    with pytest.raises(ValueError, match="row 7, column 2"):
        read('prompt,a\n"one\n\ntwo",1\n\nthree,0\nfour,oops\n')


def test_long_lines_and_cells(read, rng):
    table = pd.DataFrame(rng.integers(2, size=(3, 14_042)), list("abc")).add_prefix("question_")
    sample = read(table.rename_axis("model").to_csv(), transpose=True)
    np.testing.assert_array_equal(sample.values, table.T)
    text = f'prompt,a\n{"x" * 200_000},1\n"{"y, " * 70_000}",0\nz,1\n'
    assert read(text).values.ravel().tolist() == [1, 0, 1]


def test_separators_inside_text(read, wide):
    table = wide.set_axis([f"Pick one; A | B; item {i}" for i in range(40)]).rename_axis("prompt")
    np.testing.assert_array_equal(read(table.to_csv()).values, wide)


def test_sheets_and_titles(tmp_path, wide):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame(["Results, May"]).to_excel(book, sheet_name="May", header=False, index=False)
        wide.to_excel(book, sheet_name="May", startrow=2, index=False)
        (1 - wide).to_excel(book, sheet_name="June", index=False)
    with pytest.raises(ValueError, match="sheets 'May', 'June'; choose one with sheet="):
        pb.read(path)
    np.testing.assert_array_equal(pb.read(path, sheet="may").values, wide)


def test_nested_records(read):
    rows = [{"run": {"model": m}, "id": i, "metrics": {"ok": i > 0}} for m in "ab" for i in (0, 1)]
    sample = read(json.dumps(rows), "t.json", model="run.model", value="metrics.ok")
    assert sample.values.tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize("depth", [limits.DEEPEST + 1, 200_000])
def test_the_limit_on_nesting(read, depth):
    with pytest.raises(ValueError, match="nested more than 200 levels"):
        read('{"a": ' + "[" * depth + "]" * depth + "}", "t.jsonl")


@pytest.mark.parametrize("name", ["t.eval", "t.xlsx"])
def test_the_limit_on_unpacking(tmp_path, monkeypatch, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", " " * (3 << 20))
    monkeypatch.setattr(limits, "LARGEST_MEMBER", 2 << 20)
    with pytest.raises(ValueError, match="unpacks to 3 MiB, and the limit is 2"):
        pb.read(tmp_path / name)
    (tmp_path / name).write_bytes(b"a,b")
    with pytest.raises(ValueError, match="not a whole zip archive"):
        pb.read(tmp_path / name)


def test_only_tables_need_the_extra(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n0,1\n")
    np.save(tmp_path / "t.npy", np.zeros((50, 2)))
    code = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow", "charset_normalizer"]))
import pacbound as pb, pacbound.cli
print(pb.certify(pb.read("t.npy", scores=False)).bound < 1)
try:
    pb.read("t.csv")
except ImportError as error:
    print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.splitlines() == ["True", "this needs PyArrow: pip install 'pacbound[files]'"]


@pytest.mark.parametrize("decimal", ".,")
def test_words_far_down_in_columns_of_numbers(tmp_path, rng, decimal):
    rows, columns = 300, 130
    values = rng.random((rows, columns))
    cells = np.char.replace(values.astype(str), ".", decimal)
    cells[250, 60], values[250, 60] = "yes", 1
    cells[251, 129], values[251, 129] = "", 1
    frame, path = pd.DataFrame(cells).add_prefix("m"), tmp_path / "wide.csv"
    frame.to_csv(path, sep=";", index=False)
    np.testing.assert_array_equal(np.asarray(pb.read(path, missing="worst", scores=False)), values)

    frame.loc[280, "m110"] = "broke"
    frame.to_csv(path, sep=";", index=False)
    with pytest.raises(ValueError, match=r"row 282, column 111 \('m110'\).*broke"):
        pb.read(path, missing="worst", scores=False)
