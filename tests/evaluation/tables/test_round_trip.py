"""Random tables, written in each form and read back."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import pacbound as pb
from pacbound._evaluation.tables import text as _text

NAMES = ["gpt, large", 'the "best"', "naïve", "a|b", "x;y", "llama-index", "NA", "3.10", "3.1"]
PROMPTS = ["q{}", "Pick; A | B, or {}", 'say "{}"', "first line\nsecond, {}", "é{}", "id_{}"]


@pytest.fixture(params=[300, _text.SMALLEST_BLOCK])
def parser(request, monkeypatch):
    """Small files are also read in many blocks, some of which a row does not fit."""
    monkeypatch.setattr(_text, "SMALLEST_BLOCK", request.param)
    monkeypatch.setattr(_text, "BLOCK_PER_COLUMN", 1)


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
        path.write_text(
            "".join(json.dumps(row) + "\n" for row in table.to_dict("records")), encoding="utf-8"
        )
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
        assert_holds(pb.read(folder, scores=True), frame, "exact")


def test_models_in_rows(rng, tmp_path, parser):
    for _ in range(10):
        frame = random_frame(rng)
        source = save(frame.T.rename_axis("model").reset_index(), tmp_path / "t", "csv", rng)
        assert_holds(pb.read(source, transpose=True, header=True), frame, "exact")


PIECES = [*",;|\t\n\"' \\#=", "\r\n", "\n\n", '""', ', "', "\n1,0,1\n", "1;0\n", "0", "1,5", "NA"]
PIECES += ["word", "sep=;", "é", "\u2028", "\x1f", "\x0c", "\ufeff", "\N{GRINNING FACE}"]


def any_text(rng):
    return "".join(rng.choice(PIECES, rng.choice([0, 1, 3, 12])))


def as_read(text):
    return text.replace("\r\n", "\n").strip()


def test_any_text_that_pandas_writes_is_read_back_whole(rng, tmp_path, parser):
    for _ in range(150):
        n, m = rng.choice([3, 8, 60]), rng.integers(1, 4)
        values = rng.integers(2, size=(n, m)) if rng.random() < 0.5 else rng.random((n, m))
        names = [f"{any_text(rng)}m{j}{any_text(rng)}" for j in range(m)]
        ids = [f"{any_text(rng)}q{i}.{any_text(rng)}" for i in range(n)]
        table = pd.DataFrame(values, columns=names)
        table.insert(rng.integers(m + 1), "prompt", ids)
        table.insert(rng.integers(m + 2), "reply", [any_text(rng) for _ in ids])
        sample = pb.read(save(table, tmp_path / "any", "csv", rng), ignore="reply")
        assert sample.names == list(map(as_read, names))
        assert sample.examples == list(map(as_read, ids))
        np.testing.assert_array_equal(sample.values, values)


CELLS = {"": np.nan, "NA": np.nan, "null": np.nan, '"1"': 1, " 1 ": 1, "yes": 1, "1e-1": 0.1}
DAMAGE = ["oops", "1,1", '"', "inf", "1_0", "0x1"]


@pytest.mark.parametrize("ids", [False, True])
def test_an_odd_cell_far_down_is_read_or_placed(rng, tmp_path, parser, ids):
    path = tmp_path / "odd.csv"
    for cell in [*CELLS, *DAMAGE]:
        values = rng.integers(2, size=(300, 4))
        cells, row = values.astype(str).astype(object), rng.integers(250, 300)
        cells[row, 2] = cell
        lines = ["a,b,c,d", *map(",".join, cells)]
        lines = [f"q{i},{line}" for i, line in enumerate(lines)] if ids else lines
        path.write_bytes("\n".join(lines).encode())
        if cell in DAMAGE:
            with pytest.raises(ValueError, match=f"row {row + 2}"):
                pb.read(path)
            continue
        expected = values.astype(float)
        expected[row, 2] = np.nan_to_num(CELLS[cell], nan=2)
        found = pb.read(path, missing="worst", scores=False, loss_range=(0, 2))
        np.testing.assert_array_equal(found.values, expected)
