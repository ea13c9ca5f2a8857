"""What the reader decided about gaps and repeats is right, and reaches the statement."""

import numpy as np
import pandas as pd
import pytest

import pacbound as pb

NAN = np.nan


def test_a_filled_gap_is_cautious_for_one_model_and_assumed_for_a_comparison():
    a = 1.0 * (np.arange(400) % 2)
    sample = pb.read(
        pd.DataFrame({"a": a, "b": np.where(np.arange(400) % 5, a, NAN)}),
        missing="worst",
        scores=False,
    )
    assert not any("missing" in text for text in pb.certify(sample).assumptions)
    for found in (pb.difference(sample["a"], sample["b"]), pb.rank(sample), pb.best_set(sample)):
        assert "each missing result would really have been the worst value" in found.statement


@pytest.mark.parametrize(("ids", "is_assumed"), [("ppqqrr", False), ("ppqrrs", True)])
def test_unequal_repeats(ids, is_assumed):
    table = pd.DataFrame({"id": list(ids), "a": [0, 1, 1, 0, 0, 1]})
    found = pb.certify(pb.read(table, example="id", scores=False))
    assert ("how often an example was repeated" in found.statement) == is_assumed


def test_a_blank_repeat_in_a_wide_table_is_a_gap():
    table = pd.DataFrame({"id": list("ppqq"), "a": [0.5, NAN, 0, 1], "b": [1, 0, 0, 0]})
    with pytest.raises(ValueError, match="is empty or NaN"):
        pb.read(table, example="id")
    assert pb.read(table, example="id", missing="worst", scores=False).values.tolist() == [
        [0.75, 0.5],
        [0.5, 0],
    ]
    assert pb.read(table, example="id", missing="drop-examples").examples == ["q"]


def test_dropped_examples_take_their_groups_along():
    table = pd.DataFrame({"id": list("pqrst"), "topic": list("uuvwx"), "a": [NAN, 1, NAN, 0, 1]})
    sample = pb.read(table, example="id", group="topic", missing="drop-examples")
    assert (sample.examples, sample.groups) == (list("qst"), list("uwx"))


@pytest.mark.parametrize("suffix", [".npy", ".bits"])
def test_a_stored_matrix_keeps_the_direction_and_the_range(tmp_path, suffix):
    x, path = np.array([[0, 1]] * 20), tmp_path / f"scores{suffix}"
    np.save(path, x) if suffix == ".npy" else pb.kernels.pack(x).save(path)
    found = pb.certify(pb.read(path, scores=True, loss_range=(0, 2)))
    assert (found.index, found.empirical_score) == (1, 1)
    assert "scores in [0, 2]" in found.statement


def test_the_options_on_cells_apply_to_a_stored_matrix(tmp_path):
    np.save(tmp_path / "x.npy", [[0, 0.5, 1], [1, NAN, 0], [0, 1, 0.25]])
    sample = pb.read(tmp_path / "x.npy", ignore=1, skip_footer=1, missing="worst", scores=False)
    assert sample.values.tolist() == [[0.5, 1], [1, 0]]


@pytest.mark.parametrize("largest", [1, 255, 256, 511, 512, 65_536])
@pytest.mark.parametrize("width", [2, 200])
def test_integers_survive_in_a_file_of_many_blocks(tmp_path, monkeypatch, rng, largest, width):
    monkeypatch.setattr("pacbound._evaluation.tables.text.SMALLEST_BLOCK", 1 << 12)
    monkeypatch.setattr("pacbound._evaluation.tables.text.BLOCK_PER_COLUMN", 1)
    x = rng.integers(largest + 1, size=(20_000 // width, width))
    x[-1] = largest
    pd.DataFrame(x).add_prefix("m").to_csv(tmp_path / "x.csv", index=False)
    np.testing.assert_array_equal(pb.read(tmp_path / "x.csv", loss_range=(0, 1e5)).values, x)
