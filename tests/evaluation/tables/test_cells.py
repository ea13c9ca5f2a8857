"""Words, encodings and empty rows give one sample in every kind of file."""

import gzip
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from evaluation.tables.advice import follow
from pyarrow import parquet

import pacbound as pb
from pacbound._evaluation.tables import frames

LONG = {"model": "model", "example": "id", "value": "passed"}
PASSED = np.arange(40) % 3 > 0
EXPECTED = PASSED.reshape(2, 20).T
TABLE = pd.DataFrame(
    {"model": np.repeat(["modèle A", "modèle B"], 20), "id": [f"q{i % 20}" for i in range(40)]}
).assign(passed=1 * PASSED)
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonlines": lambda table, path: table.to_json(path, orient="records", lines=True),
}


@pytest.fixture(params=[*WRITERS, "frame"])
def save(request, tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "HEAD_BYTES", 500)

    def saved(table):
        if request.param == "frame":
            return table
        WRITERS[request.param](table, path := tmp_path / f"table.{request.param}")
        return path

    return saved


@pytest.mark.parametrize(
    "words", [("PASS", "FAIL"), ("passed", "failed"), ("Correct", "Incorrect"), ("100%", "0 %")]
)
def test_words_that_need_no_option(save, words):
    source = save(TABLE.assign(passed=np.where(PASSED, *words)))
    np.testing.assert_array_equal(pb.read(source, **LONG).values, EXPECTED)


@pytest.mark.parametrize("words", [("won", "none"), (2, 1)])
def test_the_callers_words_leave_the_ids_alone(save, words):
    source = save(TABLE.assign(id=np.arange(40) % 20, passed=np.where(PASSED, *words)))
    sample = pb.read(source, **LONG, true_values=words[0], false_values=[words[1]])
    np.testing.assert_array_equal(sample.values, EXPECTED)
    assert sample.examples == list(range(20))


@pytest.mark.parametrize("gap", [-1.0, "timeout", "inf"])
def test_the_advice_on_a_marked_gap(save, gap):
    source = save(TABLE.assign(passed=[*map(type(gap), 1 * PASSED[:-2]), gap, type(gap)(0)]))
    options = {"loss_range": (0, 1), "missing": "drop-examples"}
    sample = follow(source, "na_values", **LONG, **options)
    np.testing.assert_array_equal(sample.values, np.delete(EXPECTED, 18, axis=0))


def test_a_word_has_one_meaning():
    with pytest.raises(ValueError, match="gives 'X' a second meaning"):
        pb.read(TABLE, **LONG, na_values="x", true_values="X")
    with pytest.raises(TypeError, match="takes words and numbers"):
        pb.read(TABLE, **LONG, na_values={"passed": -1})


def test_percentages_are_fractions():
    table = pd.DataFrame({"a": ["12.5%", "50%"]})
    assert pb.read(table).values.ravel().tolist() == [0.125, 0.5]
    with pytest.raises(ValueError, match="100% is read as 1"):
        pb.read(table, loss_range=(0, 100))


def test_a_verdict_in_the_first_row(tmp_path):
    (path := tmp_path / "t.csv").write_text("FAIL\nPASS\nPASS\n")
    assert pb.read(path).values.ravel().tolist() == [0, 1, 1]
    path.write_text("Results\npassed\nFAIL\nPASS\n")
    assert pb.read(path).names == ["passed"]
    path.write_text("correct\nincorrect\ncorrect\n")
    assert follow(path, "header").values.ravel().tolist() == [0, 1]


def test_an_unclear_comma_matters_only_where_it_is_used(save):
    source = save(TABLE.assign(latency="2,154"))
    np.testing.assert_array_equal(pb.read(source, **LONG).values, EXPECTED)
    assert follow(source, "decimal", **LONG | {"value": "latency"}).values[0, 0] == 2.154


def test_a_decimal_comma_leaves_typed_numbers_alone(save):
    table = pd.DataFrame({"a": [1.234, 0.5] * 20, "b": ["0,5", "1"] * 20})
    if not str(source := save(table)).endswith(".csv"):
        assert pb.read(source, decimal=",").values[0].tolist() == [1.234, 0.5]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    TABLE.to_csv(path := tmp_path / "t.txt", sep="\t", index=False, encoding=encoding)
    assert pb.read(path, **LONG).names == ["modèle A", "modèle B"]
    TABLE.replace("modèle A", "модель").head(20).to_csv(path, index=False, encoding="koi8-r")
    assert pb.read(path, **LONG, encoding="koi8-r").names == ["модель"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("sign", [*"µ±½—€ß", "“x”", "é charset=cp1252 "])
def test_signs_that_are_rare_in_prose(tmp_path, encoding, sign):
    ids = [f"{sign}{i}" for i in range(30)]
    pd.DataFrame({"id": ids, "a": 1}).to_csv(tmp_path / "t.csv", index=False, encoding=encoding)
    assert pb.read(tmp_path / "t.csv").examples == ids


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize("width", [1, 3])
def test_empty_rows_among_data_without_ids_are_gaps(tmp_path, form, width):
    table = pd.DataFrame(np.ones((12, width))).add_prefix("m")
    table.iloc[[0, 5, 10, 11]] = np.nan
    WRITERS[form](table, path := tmp_path / f"t.{form}")
    sample = follow(path, "missing", scores=True)
    assert (sample.shape, sample.values.mean()) == ((10, width), 0.8)


def test_blank_lines_are_skipped_and_a_last_row_of_gaps_is_not(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b\n\n1,1\n\n1,1\nNA,NA\n,\n\n")
    assert follow(path, "missing", scores=True).values.tolist() == [[1, 1], [1, 1], [0, 0]]
    path.write_text("a\n1\n\n1\n")
    assert "blank lines" in pb.read(path).assumptions[0]


@pytest.mark.parametrize("mark", ";|\t")
@pytest.mark.parametrize("top", ["", "Results, May\n", "id|a,b\n"])
def test_a_decimal_comma_is_no_delimiter(tmp_path, mark, top):
    text = top + "".join(f"q{i}|0,{i % 2}\n" for i in range(9))
    (path := tmp_path / "t.csv").write_text(text.replace("|", mark))
    sample = follow(path, "delimiter") if "May" in top else pb.read(path)
    assert sample.values.ravel().tolist() == [0, 0.1] * 4 + [0]


@pytest.mark.parametrize(("cell", "value"), [("0.5", 0.5), ("", 1), ("50%", 0.5)])
def test_another_cell_far_below_zeros_and_ones(tmp_path, cell, value):
    (path := tmp_path / "t.csv").write_text("a,b\n" + "0,1\n" * 300 + f"{cell},0\n")
    found = pb.read(path, missing="worst", scores=False).values
    assert found.tolist() == [[0, 1]] * 300 + [[value, 0]]


def test_a_quote_inside_a_cell_makes_no_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("pacbound._evaluation.tables.text.SMALLEST_BLOCK", 1 << 13)
    rows = "".join(f'q{i},1,"see\nx{i},0,y\nz{i},0,w"\n' for i in range(3000))
    (path := tmp_path / "t.csv").write_text('id,loss,note\nq,0,a 5" disk\n' + rows)
    assert pb.read(path, value="loss").values.ravel().tolist() == [0] + [1] * 3000


def test_parquet_with_nested_columns(tmp_path):
    cells = pa.Table.from_pandas(TABLE)
    cells = cells.append_column("tags", pa.array([[i % 20] for i in range(40)]))
    cells = cells.append_column("meta", pa.array([{"a": 1}] * 40))
    cells = cells.append_column("map", pa.array([[("k", 1)]] * 40, pa.map_(pa.string(), pa.int8())))
    parquet.write_table(cells, path := tmp_path / "t.parquet")
    for example in ("id", "tags"):
        np.testing.assert_array_equal(pb.read(path, **LONG | {"example": example}).values, EXPECTED)


def test_partitioned_parquet_is_one_table(tmp_path):
    table = pd.concat([TABLE.assign(mode=mode) for mode in ("closed", "open")], ignore_index=True)
    table.to_parquet(tmp_path / "t.parquet", partition_cols=["mode"])
    for source in (tmp_path, tmp_path / "t.parquet", list(tmp_path.glob("*/*/*"))):
        found, expected = (follow(x, "model", **LONG) for x in (source, table))
        assert sorted(found.names) == sorted(expected.names)
        np.testing.assert_array_equal(found[expected.names].values, expected.values)


def test_one_parquet_file_gains_no_column_from_its_folder(tmp_path):
    (tmp_path / "rate=1").mkdir()
    pd.DataFrame({"a": [0, 1, 1]}).to_parquet(path := tmp_path / "rate=1" / "t.parquet")
    assert pb.read(path).names == pb.read(path.parent).names == ["a"]


def test_damaged_files_get_their_names(tmp_path):
    parquet.write_table(pa.table([[0], [1]], names=["a", "a"]), tmp_path / "twice.parquet")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "twice.parquet").read_bytes()[:-9])
    np.save(path := tmp_path / "t.npy", np.zeros(3))
    path.write_bytes(path.read_bytes().replace(b"(3,)", b"(3, "))
    for name in ("twice.parquet", "cut.parquet", "t.npy"):
        with pytest.raises(ValueError, match=name):
            pb.read(tmp_path / name)


@pytest.mark.parametrize("last", [{}, {"new": 1}, {"m": {"ok": "yes"}}, {"note": "late"}])
def test_many_json_lines_read_as_few_do(tmp_path, monkeypatch, last):
    rows = [
        {
            "day": f"2024-01-{1 + i % 20:02}",
            "t": [0, 0.5][i // 20],
            "m": {"ok": i % 2},
            "note": None,
        }
        for i in range(40)
    ]
    rows[-1] |= last
    (path := tmp_path / "t.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    options = {"model": "t", "example": "day", "value": "m.ok"}
    few = pb.read(path, **options).to_dict()
    monkeypatch.setattr(frames, "HEAD_BYTES", 2000)
    assert pb.read(path, **options).to_dict() == few
    assert (few["names"], few["examples"][0]) == (["0", "0.5"], "2024-01-01")
    with pytest.raises(ValueError, match="row 41, column 2"):
        pb.read(path, value="t", loss_range=(0, 0.1), example=["day", "t"])


def test_small_files_that_would_expand(tmp_path):
    record = {"id": 1, "loss": 0, "k" * 200_000: dict.fromkeys(map(str, range(20_000)), 0)}
    (path := tmp_path / "keys.jsonl").write_text(json.dumps(record))
    assert pb.read(path, value="loss").shape == (1, 1)
    (path := tmp_path / "commas.csv").write_text(f"id;a;x\np;1;{',' * 300_000}\nq;0;y\nr;0;z\n")
    assert pb.read(path, ignore="x").values.ravel().tolist() == [1, 0, 0]
    (path := tmp_path / "blank.csv.gz").write_bytes(gzip.compress(b"\n" * (1 << 20)) * 500)
    with pytest.raises(ValueError, match="unpack it first"):
        pb.read(path)
