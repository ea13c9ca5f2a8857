"""Numbers, archives and workbooks as they are saved, and small files that describe large tables."""

import csv
import gzip
import json
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import pacbound as pb
from pacbound._evaluation import limits


@pytest.fixture
def read(tmp_path):
    def from_bytes(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return pb.read(tmp_path / name, **options)

    return from_bytes


@pytest.mark.parametrize("top", ["loss\n", ""])
def test_one_column_of_decimal_commas_is_not_two_models(read, top):
    text = top + "55,5\n40,8\n53,7\n"
    with pytest.raises(ValueError, match="may be one number or several; pass decimal=','"):
        read(text)
    assert read(text, decimal=",").values.tolist() == [[55.5], [40.8], [53.7]]
    assert read(text, delimiter=",").shape == (3, 2)


def test_two_columns_of_errors_are_not_decimals(read):
    assert read("1,0\n0,1\n1,1\n").shape == read("a,b\n1,5\n0,7\n1,1\n").shape == (3, 2)


@pytest.mark.parametrize("space", [" ", "\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}"])
def test_spaces_between_thousands(read, space):
    text = f"2{space}193,26;1\n843,5;0\n"
    for options in ({}, {"decimal": ","}):
        assert read("a;b\n" + text, **options).values.tolist() == [[2193.26, 1], [843.5, 0]]
    assert read(f"a\n2{space}193,26\n843,5\n", decimal=",").values.tolist() == [[2193.26], [843.5]]


@pytest.mark.parametrize("rows", [50, 500, 5000])
@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("blank", ["", "NA", "n/a"])
def test_columns_of_every_length_read_alike(read, rng, rows, decimal, blank):
    table = pd.DataFrame(rng.random((rows, 3)), columns=list("abc"))
    table.loc[[1, rows - 1], "a"] = table.loc[rows - 2, "b"] = np.nan
    text = table.to_csv(sep=";", decimal=decimal, na_rep=blank, index=False)
    np.testing.assert_array_equal(read(text, missing="worst", scores=False).values, table.fillna(1))


def test_a_point_is_no_decimal_mark_beside_commas(read):
    assert read("a;b\n0,5;54.003\n0,25;1\n").values.tolist() == [[0.5, 54003], [0.25, 1]]
    with pytest.raises(ValueError, match=r"'1\.5', not a finite number"):
        read("a;b\n0,5;1.5\n0,25;0,75\n")


@pytest.mark.parametrize("ids", [["0.1", "0.10", "0.2"], ["17.03.2024", "18.03.2024", "1.4.2024"]])
def test_ids_with_points(read, ids):
    header = "id" if ids[0] == "0.1" else "day"
    sample = read(f"{header},a\n" + "".join(f"{id_},1\n" for id_ in ids))
    assert (sample.examples, sample.names) == (ids, ["a"])


def test_padding_before_quotes_and_uneven_ends(read):
    expected = [[1, 0], [0, 1], [1, 1]]
    assert read('"id", "a", "b"\n"x, y", 1, 0\n"z", "0", 1\nw, 1, 1\n').values.tolist() == expected
    assert (
        read("a,b\n1,0,,\n \n0,1\n1,1,\n", missing="worst", scores=False).values.tolist()
        == expected
    )
    assert read("a§b\n1§0\n0§1\n1§1\n", delimiter="§").values.tolist() == expected


def test_a_row_of_units_is_named(read):
    text = "id,a,b\n,%,%\nx,1,0\ny,0,1\nz,1,1\n"
    with pytest.raises(ValueError, match=r"holds units.*skip_rows=2, header=False"):
        read(text)
    assert read(text, skip_rows=2, header=False).shape == (3, 2)


def test_compressed_files(read, tmp_path, monkeypatch):
    for name in ("a.csv.gz", "b.jsonl.gz"):
        text = b'{"id": 1, "loss": 0}' if "json" in name else b"id,loss\n1,1\n"
        assert read(gzip.compress(text), name).shape == (1, 1)
    assert pb.read(tmp_path).names == ["a", "b"]
    with pytest.raises(ValueError, match="not a whole gzip file"):
        read(gzip.compress(b"a\n1\n")[:-5], "cut.csv.gz")
    with pytest.raises(ValueError, match=r"is a \.zip file, which is not read; unpack it"):
        read(b"PK", "t.zip")
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="unpacks to over 100 times its size; unpack it"):
        read(gzip.compress(b"0\n" * (1 << 20)), "t.csv.gz")


def test_reading_leaves_the_csv_modules_limit_alone(read):
    before = csv.field_size_limit()
    assert read(f"id,a\n{'x' * (before + 1)},1\ny,0\n").shape == (2, 1)
    assert csv.field_size_limit() == before


def workbook(path, rows, *changes):
    """`changes` are pairs of old and new text for the workbook's XML."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            for old, new in changes:
                content = content.replace(old, new)
            archive.writestr(name, content)
    return path


def test_formulas_count_only_if_they_were_calculated(tmp_path):
    rows = [["a", "b"], [1, "=1-A2"], [1, "=1-A3"]]
    zeros = [(b"</f><v />", b"</f><v>0</v>"), (b"</f><v></v>", b"</f><v>0</v>")]
    for changes in ([], zeros):  # some writers save 0 for every formula
        path = workbook(tmp_path / "t.xlsx", rows, *changes)
        with pytest.raises(ValueError, match="a formula that was saved without its value"):
            pb.read(path)
        assert pb.read(path, ignore="b").names == ["a"]
    path = workbook(tmp_path / "t.xlsx", rows, *zeros, (b'fullCalcOnLoad="1"', b""))
    assert pb.read(path).values.tolist() == [[1, 0], [1, 0]]


@pytest.fixture
def little_memory():
    pb.read(pd.DataFrame({"a": [0]}))  # the imports
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_empty_cells_far_out_in_a_sheet_cost_nothing(tmp_path, monkeypatch, little_memory):
    rows = [["a"]] + [[row % 2] for row in range(100)]
    path = workbook(tmp_path / "t.xlsx", rows, (b"</row>", b'<c r="XFD1" s="0"/></row>'))
    assert pb.read(path).shape == (100, 1)
    monkeypatch.setattr("pacbound._evaluation.tables.workbook.LAST_ROW", 1000)
    far = b'<row r="1000000000"><c r="A1000000000"><v>1</v></c></row></sheetData>'
    with pytest.raises(ValueError, match="has cells far from the others"):
        pb.read(workbook(path, rows, (b"</sheetData>", far)))
    note = b'<row r="600"><c r="XFD600"><v>1</v></c></row></sheetData>'
    with pytest.raises(ValueError, match="102 x 16,384 cells, of which only 102 are filled"):
        pb.read(workbook(path, rows, (b"</sheetData>", note)))


def test_unused_keys_cost_nothing(read, little_memory):
    text = "\n".join(json.dumps({"id": i // 2, "ok": i % 2, f"key{i}": 1}) for i in range(3000))
    assert read(text, "t.jsonl", value="ok").values.tolist() == [[0.5]] * 1500
    with pytest.raises(ValueError, match=r"3,000 x 3,002 cells.*value= names the columns"):
        read(text, "t.jsonl")


def test_a_parquet_file_is_counted_before_it_is_read(tmp_path, monkeypatch, little_memory):
    column = pa.array(np.zeros(100_000, bool))
    parquet.write_table(pa.table({f"m{j}": column for j in range(100)}), tmp_path / "t.parquet")
    monkeypatch.setattr(limits, "MOST_CELLS", 1 << 20)
    with pytest.raises(ValueError, match="100,000 x 100 cells, and the limit is 1,048,576"):
        pb.read(tmp_path / "t.parquet")
    assert pb.read(tmp_path / "t.parquet", value="m7").shape == (100_000, 1)


def test_a_long_table_whose_models_share_no_example(read, little_memory):
    text = "model,id,loss\n" + "".join(f"m{i},q{i},0\n" for i in range(2000))
    with pytest.raises(ValueError, match="2,000 x 2,000 cells, of which only 2,000"):
        read(text, model="model")


def test_short_empty_rows_are_counted_before_they_are_padded(read, little_memory):
    rows = ("0," * 999 + "1\n") * 20
    assert read(rows + ",\n" * 20_000, header=False).shape == (20, 1000)
    with pytest.raises(ValueError, match="20,040 x 1,000 cells"):
        read(rows + ",\n" * 20_000 + rows, header=False)


def test_one_long_label_of_a_cluster_does_not_lengthen_the_others(little_memory):
    table = pd.DataFrame({"topic": ["x" * 100_000] + ["y", "z"] * 200, "a": 0})
    assert "3 clusters" in repr(pb.certify(pb.read(table, group="topic", scores=False)))


def test_skipping_more_rows_than_there_are(read):
    for options in ({"skip_rows": 10**9}, {"skip_footer": 10**9}):
        with pytest.raises(ValueError, match="has no rows"):
            read("a,b\n0,1\n", **options)
