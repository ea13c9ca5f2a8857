import pickle
import sys
from pathlib import Path

import naive
import numpy as np
import pytest

from pacbound import _core, kernels
from pacbound.kernels import BitMatrix
from pacbound.kernels._distances import products

ROWS = [1, 63, 64, 65, 447, 448, 449, 513, 1100]
COLUMNS = [1, 7, 8, 31, 33, 127, 129]


@pytest.mark.parametrize("rows", ROWS)
def test_packing_and_counts_around_word_and_tile_edges(backend, rng, rows):
    for columns in COLUMNS:
        a, b = rng.random((rows, columns)) < 0.4, rng.random((rows, 135 - columns)) < 0.7
        bits = kernels.pack(a)
        assert bits.shape == a.shape
        np.testing.assert_array_equal(bits.unpack(), a)
        np.testing.assert_array_equal(bits.column_counts(), a.sum(0))
        np.testing.assert_array_equal(kernels.hamming_counts(bits), naive.hamming(a, a))
        np.testing.assert_array_equal(kernels.hamming_counts(a, b), naive.hamming(a, b))
        np.testing.assert_array_equal(kernels.joint_counts(a, b), a.T.astype(int) @ b)


@pytest.mark.parametrize("shape", [(700, 1100), (300, 2300), (9000, 530), (140_000, 40)])
def test_tiled_counts(backend, rng, shape):
    x = rng.random(shape, np.float32) < 0.5
    ones, floats = x.sum(0), x.astype(np.float32)
    expected = ones[:, None] + ones - 2 * (floats.T @ floats)
    for workers in (1, 3):
        counts = kernels.hamming_counts(x, workers=workers)
        assert counts.dtype == np.int32
        np.testing.assert_array_equal(counts, expected)
    np.testing.assert_array_equal(kernels.hamming_counts(x[:, 3], x), expected[3:4])
    np.testing.assert_array_equal(kernels.hamming_counts(x, x[:, :20]), expected[:, :20])


@pytest.mark.parametrize("rows", [256, 65_536, 300_000])
def test_narrow_counters_never_wrap(backend, rows):
    # These nibbles reach the largest table entry at every position.
    patterns = [[0, 0, 0, 0], [1, 1, 1, 1], [1, 0, 0, 0], [0, 1, 1, 1]] * 5
    x = np.tile(np.array(patterns, bool).T, (rows // 4, 1))
    expected = naive.hamming(x[:4], x[:4]) * (rows // 4)
    np.testing.assert_array_equal(kernels.hamming_counts(x), expected)
    words, whole = kernels.pack(x).words, np.empty((20, 20), np.int32)
    _core.hamming(words, words, whole, False)
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, np.float16, float])
def test_any_dtype_and_layout_packs_alike(backend, rng, dtype):
    x = rng.random((130, 45)) < 0.5
    for variant in naive.layouts(x.astype(dtype)):
        np.testing.assert_array_equal(kernels.pack(variant).words, kernels.pack(x).words)


def test_large_inputs_pack_in_tiles_and_report_the_true_place(rng):
    x = rng.integers(0, 2, (1500, 4200), np.uint8)
    for variant in (x, np.asfortranarray(x)):
        np.testing.assert_array_equal(kernels.pack(variant).unpack(), x)
    x[1400, 4150] = 2
    with pytest.raises(ValueError, match="found 2 at row 1400, column 4150"):
        kernels.pack(x)


def test_booleans_viewed_from_other_bytes():
    x = np.full((70, 40), 2, np.uint8).view(bool)
    assert kernels.pack(x).column_counts().tolist() == [70] * 40


@pytest.mark.parametrize("bad", [0.5, -1, np.nan, 256])
def test_non_binary_data_is_refused(bad):
    with pytest.raises(ValueError, match=r"binary.*row 1, column 0"):
        kernels.pack([[0, 1], [bad, 0]])


def test_mismatched_and_empty_inputs():
    with pytest.raises(ValueError, match="a has 3 rows and b has 4"):
        kernels.hamming_counts(np.zeros((3, 2)), np.zeros((4, 2)))
    assert kernels.hamming_counts(np.zeros((0, 2))).tolist() == [[0, 0], [0, 0]]
    assert kernels.hamming_counts(np.zeros((5, 0))).shape == (0, 0)
    assert kernels.pack(np.zeros((0, 3))).unpack().shape == (0, 3)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("bitorder", ["big", "little"])
def test_from_packed_inverts_packbits(rng, axis, bitorder):
    x = rng.random((77, 21)) < 0.5
    packed = np.packbits(x, axis=axis, bitorder=bitorder)
    bits = BitMatrix.from_packed(packed, x.shape[axis], axis=axis, bitorder=bitorder)
    np.testing.assert_array_equal(bits.words, kernels.pack(x).words)


@pytest.mark.parametrize("shape", [(1, 1), (65, 9), (600, 4200), (140_000, 3)])
def test_products_and_row_counts(backend, rng, shape):
    x = rng.random(shape) < 0.5
    bits, u, v = kernels.pack(x), rng.normal(size=shape[0]), rng.normal(size=shape[1])
    np.testing.assert_allclose(bits @ v, x @ v, atol=1e-10)
    np.testing.assert_allclose(u @ bits, u @ x, atol=1e-10)
    np.testing.assert_array_equal(bits.matvec(v, workers=1), bits.matvec(v, workers=3))
    np.testing.assert_array_equal(bits.rmatvec(u, workers=1), bits.rmatvec(u, workers=3))
    chosen = np.arange(0, shape[1], 2)
    counts = products.row_counts(bits.words, chosen)
    np.testing.assert_array_equal(counts[: shape[0]], x[:, chosen].sum(1))


def test_selection_and_logic(rng):
    x, y = rng.random((150, 70)) < 0.5, rng.random(150) < 0.5
    bits, rows = kernels.pack(x), rng.integers(150, size=200)
    np.testing.assert_array_equal(bits[rows, 3:69:2].unpack(), x[rows, 3:69:2])
    np.testing.assert_array_equal(bits[y, [5, -1]].unpack(), x[y][:, [5, -1]])
    np.testing.assert_array_equal((~bits).column_counts(), (~x).sum(0))
    np.testing.assert_array_equal(bits ^ y, x ^ y[:, None])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(bits)), x)
    with pytest.raises(ValueError, match="index 150 positions"):
        bits[[150]]


def test_blocks_cover_the_matrix(rng):
    x = rng.random((100, 23)) < 0.5
    whole, upper = np.full((23, 23), -1), 0
    for rows, columns, counts in kernels.hamming_blocks(x, block_size=10):
        whole[rows, columns] = counts
    np.testing.assert_array_equal(whole, naive.hamming(x, x))
    upper = list(kernels.hamming_blocks(x, block_size=10, upper=True))
    assert len(upper) == 6


def test_out_is_filled_or_refused(rng):
    x, out = rng.random((100, 9)) < 0.5, np.empty((9, 9), np.int32)
    assert kernels.hamming_counts(x, out=out) is out
    np.testing.assert_array_equal(out, naive.hamming(x, x))
    for wrong in (np.empty((9, 9)), np.empty((9, 8), np.int32), out.T):
        with pytest.raises(ValueError, match="out must be"):
            kernels.hamming_counts(x, out=wrong)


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
    stored = bytes.fromhex((Path(__file__).parents[1] / "stored" / "bits-v1.hex").read_text())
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


@pytest.mark.slow
def test_an_output_past_two_to_the_31_entries(rng):
    x = rng.random((600, 46_342)) < 0.5
    counts = kernels.hamming_counts(x)
    assert counts.size > 2**31
    for column in (0, 23_170, 46_340, 46_341):
        expected = (x != x[:, [column]]).sum(0)
        np.testing.assert_array_equal(counts[column], expected)
        np.testing.assert_array_equal(counts[:, column], expected)
