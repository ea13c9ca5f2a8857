"""BitMatrix files: their format, their damage, and writers that are killed."""

import subprocess
import sys
from pathlib import Path

import naive
import numpy as np
import pytest

from pacbound import kernels
from pacbound._base import files
from pacbound.kernels import BitMatrix


@pytest.mark.parametrize("axis", [0, 1])
def test_chunks_in_memory_and_on_disk(rng, tmp_path, axis):
    x = rng.random((333, 200)) < 0.5
    chunks = np.split(x, [1, 64, 64, 130], axis=axis)
    np.testing.assert_array_equal(BitMatrix.from_chunks(iter(chunks), axis=axis), x)
    mapped = BitMatrix.from_chunks(chunks, axis=axis, shape=x.shape, path=tmp_path / "x.bits")
    np.testing.assert_array_equal(kernels.hamming_counts(mapped), naive.hamming(x, x))
    with pytest.raises(ValueError, match="chunks end at"):
        BitMatrix.from_chunks(chunks[:2], axis=axis, shape=x.shape, path=tmp_path / "x.bits")
    np.testing.assert_array_equal(BitMatrix.load(tmp_path / "x.bits", mmap=False), x)
    assert [path.name for path in tmp_path.iterdir()] == ["x.bits"]


def test_version_1_files_stay_readable(tmp_path):
    stored = bytes.fromhex((Path(__file__).parents[2] / "stored" / "bits-v1.hex").read_text())
    expected = np.arange(70)[:, None] % [2, 3, 5] == 0
    (path := tmp_path / "old.bits").write_bytes(stored)
    np.testing.assert_array_equal(BitMatrix.load(path), expected)
    BitMatrix.load(path, mmap=False).save(path)
    assert path.read_bytes() == stored


def test_saving_over_a_mapped_file_loses_nothing(tmp_path):
    kernels.pack(np.eye(70)).save(path := tmp_path / "mine.bits")
    mapped, on_disk = BitMatrix.load(path), 1 - np.eye(70)
    if sys.platform == "win32":
        with pytest.raises(PermissionError, match=r"open or mapped.*mine.bits"):
            (~mapped).save(path)
        on_disk = np.eye(70)
    else:
        (~mapped).save(path)
    np.testing.assert_array_equal(mapped, np.eye(70))
    np.testing.assert_array_equal(BitMatrix.load(path), on_disk)
    assert list(tmp_path.iterdir()) == [path]
    del mapped
    BitMatrix.load(path)[:5].save(path)
    assert BitMatrix.load(path).shape == (5, 70)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:30], "truncated"),
        (lambda data: data + b"x", "damaged"),
        (lambda data: b"id,a,b\n" * 20, "not a pacbound"),
        (lambda data: data[:16] + b"\x09" + data[17:], "version 9"),
        (lambda data: data[:24] + b"\x45" + data[25:], "checksum"),
    ],
)
def test_bad_files_are_refused_by_name(tmp_path, damage, message):
    kernels.pack(np.eye(70)).save(path := tmp_path / "mine.bits")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"mine.bits.*{message}"):
        BitMatrix.load(path)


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
