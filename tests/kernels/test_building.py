"""Building a BitMatrix from pieces: padding, names, and writers that are killed."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from pacbound._base import files
from pacbound.kernels import BitMatrix

WRITER = """
import sys
from pacbound._base import files
from pacbound.kernels import BitMatrix

def chunks():
    print("writing", flush=True)
    sys.stdin.readline()
    yield [[1], [1]]

if sys.argv[2] == "named":
    files._open_nameless = lambda folder, mode: None
BitMatrix.from_chunks(chunks(), shape=(2, 1), path=sys.argv[1])
"""


def start_writer(path, draft):
    command = [sys.executable, "-c", WRITER, path, draft]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert writer.stdout.readline() == "writing\n"
    return writer


def test_a_killed_writer_leaves_nothing_where_a_file_needs_no_name(tmp_path):
    if (descriptor := files._open_nameless(tmp_path, 0o600)) is None:
        pytest.skip("this file system has no files without names")
    open(descriptor).close()
    with start_writer(tmp_path / "x.bits", "nameless") as writer:
        writer.kill()
    assert list(tmp_path.iterdir()) == []


def test_elsewhere_the_next_write_removes_its_draft_and_spares_a_live_one(tmp_path):
    path = tmp_path / "x.bits"
    with start_writer(path, "named") as live:
        with start_writer(path, "named") as killed:
            killed.kill()
        assert len(list(tmp_path.iterdir())) == 2
        BitMatrix.from_chunks([[[0], [1]]]).save(path)
        live.communicate("\n")
    assert live.returncode == 0
    assert list(tmp_path.iterdir()) == [path]
    assert BitMatrix.load(path).column_counts().tolist() == [2]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("bitorder", ["big", "little"])
def test_bytes_that_may_be_padded_need_their_count(axis, bitorder):
    options = {"axis": axis, "bitorder": bitorder}
    assert BitMatrix.from_packed(
        np.packbits(np.eye(16, dtype=int), **options), **options
    ).shape == (16, 16)
    padded = np.packbits(np.ones((15, 15), int), **options)
    with pytest.raises(ValueError, match=r"count=.*from 9 to 16"):
        BitMatrix.from_packed(padded, **options)
    assert BitMatrix.from_packed(padded, 15, **options).shape == (15, 15)


def test_tables_are_joined_by_their_names():
    table = pd.DataFrame({"good": [0, 0, 0], "bad": [1, 1, 0]}, index=["x", "y", "z"])
    assert BitMatrix.from_chunks([table, table[["bad", "good"]]]).column_counts().tolist() == [0, 4]
    with pytest.raises(ValueError, match="match by name"):
        BitMatrix.from_chunks([table, table.rename(columns={"bad": "other"})])
    with pytest.raises(ValueError, match="row labels"):
        BitMatrix.from_chunks([table, table[::-1]], axis=1)
    assert BitMatrix.from_chunks([table, table[::-1].reindex(table.index)], axis=1).shape == (3, 4)
