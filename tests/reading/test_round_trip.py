"""Random tables, written in each form and read back."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import pacbound as pb
from pacbound._reading import _blocks, _text

NAMES = ["gpt, large", 'the "best"', "naïve", "a|b", "x;y", "llama-index", "NA", "3.10", "3.1"]
PROMPTS = ["q{}", "Pick; A | B, or {}", 'say "{}"', "first line\nsecond, {}", "é{}", "id_{}"]


@pytest.fixture(params=["standard library", "pandas"])
def parser(request, monkeypatch):
    """Small files take the paths of large ones."""
    monkeypatch.setattr(_text, "BLOCK_BYTES", 300)
    if request.param == "pandas":
        monkeypatch.setattr(_text, "LARGE_BYTES", 0)
        monkeypatch.setattr(_blocks, "FEW_COLUMNS", 4)


def random_frame(rng):
    n, m = rng.integers(25, 60), rng.integers(2, 7)
    values = [rng.integers(2, size=(n, m)), rng.random((n, m)), rng.random((n, m)) < 0.5]
    ids = [rng.choice(PROMPTS).format(i) for i in range(n)]
    ids = ids if rng.random() < 0.7 else (2 + rng.permutation(n)).tolist()
    names = rng.choice(NAMES, m, replace=False).tolist()
    return pd.DataFrame(values[rng.integers(3)], pd.Index(ids, name="doc_id"), names)


def save(table, path, form, rng):
    if form == "frame":
        return table
    path = path.with_suffix(f".{form}")
    if form == "csv":
        separator = rng.choice(list(",;\t|"))
        table.to_csv(
            path,
            index=False,
            sep=separator,
            decimal="," if separator == ";" else ".",
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]).item(),
            lineterminator=rng.choice(["\n", "\r\n"]).item(),
            encoding=rng.choice(["utf-8", "utf-8-sig"]).item(),
        )
    elif form == "parquet":
        table.to_parquet(path)
    elif form == "xlsx":
        table.to_excel(path, index=False)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_dict("records")))
    return path


def assert_holds(sample, frame, form):
    def ids(labels):
        return [" ".join(str(label).split()) for label in labels]

    found = pd.DataFrame(sample.values, ids(sample.examples), sample.names)
    assert found.shape == frame.shape
    np.testing.assert_allclose(  # a workbook keeps 16 digits, and an average rounds
        found.loc[ids(frame.index), frame.columns], frame, rtol=1e-15 * (form != "exact")
    )


FORMS = ["csv", "parquet", "jsonl", "xlsx", "frame"]


@pytest.mark.parametrize("form", FORMS)
def test_wide(rng, tmp_path, parser, form):
    for _ in range(30 if form == "csv" else 4):
        frame = random_frame(rng)
        source = save(frame.reset_index(), tmp_path / "wide", form, rng)
        assert_holds(pb.read(source), frame, form if form == "xlsx" else "exact")


@pytest.mark.parametrize("form", FORMS)
def test_long_with_repeats(rng, tmp_path, parser, form):
    for _ in range(12 if form == "csv" else 2):
        long = random_frame(rng).reset_index().melt("doc_id", var_name="model", value_name="ok")
        again = long.sample(frac=0.3, random_state=rng)
        long = pd.concat([long, again.assign(ok=rng.permutation(again.ok))], ignore_index=True)
        source = save(long.sample(frac=1, random_state=rng), tmp_path / "long", form, rng)
        sample = pb.read(source, model="model", example="doc_id", value="ok")
        assert_holds(sample, long.pivot_table("ok", "doc_id", "model"), form)
        assert any("averaged" in note for note in sample.notes)


def test_one_file_for_each_model(rng, tmp_path, parser):
    for trial in range(6):
        frame, folder = random_frame(rng), tmp_path / str(trial)
        frame.columns = [f"run {j}" for j in range(frame.shape[1])]
        folder.mkdir()
        for name, column in frame.items():
            table = column.rename("correct").sample(frac=1, random_state=rng).reset_index()
            save(table, folder / name, rng.choice(FORMS[:3]), rng)
        assert_holds(pb.read(folder), frame, "exact")


def test_models_in_rows(rng, tmp_path, parser):
    for _ in range(10):
        frame = random_frame(rng)
        source = save(frame.T.rename_axis("model").reset_index(), tmp_path / "t", "csv", rng)
        assert_holds(pb.read(source, transpose=True, header=True), frame, "exact")


ODDITIES = [
    "",
    "NA",
    "oops",
    "1,1",
    '"',
    '"1"',
    " 1 ",
    "yes",
    "1e-1",
    "inf",
    "\n",
    "\n,,,,,\n",
    "1_0",
]


@pytest.mark.parametrize("few_columns", [2, 100])
@pytest.mark.parametrize("ids", [False, True])
def test_both_parsers_agree_on_damaged_files(rng, tmp_path, monkeypatch, ids, few_columns):
    def outcome():
        try:
            return pb.read(path, missing="worst").to_dict()
        except ValueError as error:
            return str(error)

    path, kinds = tmp_path / "damaged.csv", set()
    monkeypatch.setattr(_blocks, "FEW_COLUMNS", few_columns)
    for oddity in ODDITIES * 5:
        cells = rng.integers(2, size=(60, 6)).astype(str).astype(object)
        cells[:, 0] = [f"q{i}" for i in range(60)] if ids else cells[:, 0]
        cells[rng.integers(30, 60), rng.choice([0, 2, 5])] = oddity
        path.write_text("\n".join(["n,a,b,c,d,e", *map(",".join, cells)]))
        expected = outcome()
        with monkeypatch.context() as patch:
            patch.setattr(_text, "LARGE_BYTES", 0)
            patch.setattr(_text, "BLOCK_BYTES", 1 << 20 if oddity == '"' else 150)
            assert outcome() == expected
        kinds.add(type(expected))
    assert kinds == {str, dict}
