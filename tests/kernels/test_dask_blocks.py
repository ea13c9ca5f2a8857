"""Dask arrays whose blocks are not what their description says, on the local scheduler."""

import itertools

import numpy as np
import pytest
from scipy import sparse

import pacbound as pb
from pacbound import kernels

da = pytest.importorskip("dask.array")

LOSSES = (np.arange(1200).reshape(400, 3) % 11 < 3).astype(float)
TAKERS = {
    "certify": lambda x: pb.certify(x).bound,
    "one column": lambda x: pb.certify(x[:, :1]).bound,
    "best_set": lambda x: list(pb.best_set(x).indices),
    "hamming_counts": kernels.hamming_counts,
    "condensed": lambda x: kernels.hamming_counts(x, condensed=True),
}


@pytest.mark.parametrize("name", TAKERS)
@pytest.mark.parametrize("change", [lambda b: b[:50], lambda b: np.tile(b, (2, 1))])
def test_blocks_of_another_height_are_refused_and_both_ways_on_work(name, change):
    blocks = da.from_array(LOSSES, chunks=(100, 3))
    x = blocks.map_blocks(change, dtype=float)
    with pytest.raises(ValueError, match=r"chunks declare \(100, .*compute"):
        TAKERS[name](x)
    declared = blocks.map_blocks(change, dtype=float, chunks=change(LOSSES[:100]).shape)
    np.testing.assert_equal(TAKERS[name](declared), TAKERS[name](x.compute()))


def test_so_are_narrower_blocks_and_those_of_any_other_argument():
    narrow = da.from_array(LOSSES, chunks=(100, 3)).map_blocks(lambda b: b[:, :1], dtype=float)
    short = da.ones(400, chunks=100).map_blocks(lambda b: b[:50], dtype=float)
    for call in (
        lambda: pb.certify(narrow),
        lambda: pb.certify(short),
        lambda: kernels.hamming_counts(LOSSES, narrow),
        lambda: kernels.log_partition(short, 1.0),
        lambda: kernels.log_partition(da.ones(400, chunks=70), 1.0, short),
    ):
        with pytest.raises(ValueError, match="chunks declare"):
            call()


@pytest.mark.parametrize("name", TAKERS)
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_blocks_are_read(name, kind):
    x = da.from_array(LOSSES, chunks=((150, 0, 250), (2, 1))).map_blocks(kind)
    np.testing.assert_equal(TAKERS[name](x), TAKERS[name](LOSSES))


def test_so_are_they_by_functions_that_gather_the_array():
    x = da.from_array(LOSSES, chunks=(150, 2)).map_blocks(sparse.csr_array)
    np.testing.assert_array_equal(kernels.joint_counts(x), kernels.joint_counts(LOSSES))


def test_sparse_blocks_may_hold_real_losses_and_repeated_entries():
    def as_halves(block):
        rows, columns = np.nonzero(np.tile(block, (2, 1)))
        values = np.full(len(rows), 0.25)
        return sparse.coo_array((values, (rows % len(block), columns)), shape=block.shape)

    x = da.from_array(LOSSES, chunks=(100, 3)).map_blocks(as_halves, dtype=float)
    assert pb.certify(x).bound == pb.certify(LOSSES / 2).bound


def test_an_empty_block_of_integers_does_not_truncate_its_neighbour():
    x = da.from_array(LOSSES / 2, chunks=((0, 150, 0, 250), 3))
    x = x.map_blocks(lambda b: b if len(b) else b.astype(int), dtype=float)
    assert pb.certify(x).bound == pb.certify(LOSSES / 2).bound


def test_values_that_change_between_passes_are_refused_until_persisted():
    calls = itertools.count()
    x = da.from_array(LOSSES, chunks=-1).map_blocks(lambda b: b / (2 + next(calls)), dtype=float)
    with pytest.raises(ValueError, match="persist"):
        pb.best_set(x)
    kept = x.persist()
    assert pb.certify(kept).bound == pb.certify(kept.compute()).bound
    assert list(pb.best_set(kept).indices) == list(pb.best_set(kept.compute()).indices)
