"""Sparse matrices, and the arrays of other libraries."""

import tracemalloc

import numpy as np
import pytest
from foreign import OnlyArray, OnlyDLPack
from scipy import sparse

import pacbound as pb
from pacbound import bounds, classes, kernels
from pacbound.kernels._distances import sparse as _sparse

FORMATS = ["csr", "csc", "coo", "lil", "dok", "bsr"]


def race_after(batch):
    race = pb.Race(9)
    race.update(batch)
    return race


ON_REALS = {
    "logsumexp": lambda new, x: kernels.logsumexp(new(x), 0, b=new(x)),
    "log_partition": lambda new, x: kernels.log_partition(new(x[0]), new(x[1]), new(x[2])),
    "gibbs": lambda new, x: kernels.gibbs(new(x), new(x[0]), axis=1).kl,
    "gibbs_weights": lambda new, x: kernels.gibbs_weights(new(x[0]), 2.0, new(x[1])),
    "gibbs_draws": lambda new, x: kernels.gibbs_draws(new(x[0]), 2.0, new(x[1]), rng=0),
    "floyd_warshall": lambda new, x: kernels.floyd_warshall(new(x)),
    "shortest_paths": lambda new, x: kernels.shortest_paths(new(x)).distances,
    "min_plus": lambda new, x: kernels.min_plus(new(x), new(x.T)),
    "column_distances": lambda new, x: kernels.column_distances(new(x), new(x), "absolute"),
    "pair_variance": lambda new, x: kernels.pair_variance(new(x), scale=0.5),
    "gaffke_tail": lambda new, x: kernels.gaffke_tail(new(x - 0.5), counts=new(np.arange(9))),
    "products": lambda new, x: kernels.pack(x < 0.5) @ new(x),
    "positions": lambda new, x: kernels.pack(x < 0.5)[new(np.arange(3)), new(x[0] < 0.5)].words,
    "kl_inverse": lambda new, x: bounds.kl_inverse(new(x), new(x[0])),
    "seeger": lambda new, x: bounds.seeger(new(x), new(x[0]), 100, 0.05),
    "a class": lambda new, x: classes.Stumps(new(x)).marginals(new(x[0])),
    "labels": lambda new, x: classes.Stumps(x).errors(new(x[0] < 0.5), labelled=new(x[1] < 2)),
    "certify": lambda new, x: pb.certify(new(x), prior=new(np.arange(9) / 36)).bound,
    "groups": lambda new, x: pb.certify(x, groups=new(np.arange(9) // 3)).bound,
    "select": lambda new, x: pb.select(x, new(np.arange(9) // 3), rng=0).bounds,
    "mean_interval": lambda new, x: pb.mean_interval(new(x[0])).upper,
    "difference": lambda new, x: pb.difference(new(x[0]), new(x[1])).upper,
    "race": lambda new, x: race_after(new(x)).regret_bound,
    "threshold": lambda new, x: (
        pb.certify_threshold(new(x[0]), new(x[1] < 0.5), control="miss_rate", level=0.9).threshold
    ),
    "vote": lambda new, x: pb.vote.certify(new(x < 0.5), new(x[0] < 0.5)).bound,
    "transduce": lambda new, x: (
        pb.transduce(classes.Stumps(x), new(x[0] < 0.5), labelled=new(np.arange(9) < 6)).bound
    ),
}
ON_BITS = {
    "pack": lambda x: kernels.pack(x).words,
    "from_chunks": lambda x: kernels.BitMatrix.from_chunks([x, x]).words,
    "xor": lambda x: (kernels.pack(np.ones((70, 9))) ^ x).words,
    "hamming_counts": lambda x: kernels.hamming_counts(x),
    "condensed": lambda x: kernels.hamming_counts(x, condensed=True),
    "hamming_blocks": lambda x: next(iter(kernels.hamming_blocks(x)))[-1],
    "joint_counts": lambda x: kernels.joint_counts(x, x),
    "nearest": lambda x: kernels.nearest(x, k=2),
    "distinct_columns": kernels.distinct_columns,
    "greedy_cover": lambda x: kernels.greedy_cover(x, 20),
    "column_distances": lambda x: kernels.column_distances(x, x, "squared"),
    "disagreements": kernels.column_distances,
    "pair_variance": lambda x: kernels.pair_variance(x, scale=0.5),
    "a class": lambda x: classes.Finite(x).marginals(np.linspace(-1, 1, 70)),
    "certify": lambda x: pb.certify(x, scores=True).bound,
    "transduce": lambda x: pb.transduce(x, np.arange(40) % 2, labelled=np.arange(40)).predictions,
}


@pytest.mark.parametrize("name", ON_REALS)
@pytest.mark.parametrize("kind", [OnlyArray, OnlyDLPack])
def test_an_array_with_one_protocol(rng, name, kind):
    x = rng.random((9, 9), np.float32)
    np.testing.assert_array_equal(ON_REALS[name](kind, x), ON_REALS[name](np.asarray, x))


@pytest.mark.parametrize("name", ON_BITS)
@pytest.mark.parametrize("kind", [OnlyArray, OnlyDLPack, sparse.csr_array, sparse.csc_matrix])
def test_zeros_and_ones_of_another_kind(rng, name, kind):
    x = rng.random((70, 9)) < 0.3
    np.testing.assert_array_equal(ON_BITS[name](kind(x)), ON_BITS[name](x))


def test_an_array_on_a_device_is_named():
    class OnDevice(OnlyDLPack):
        def __dlpack__(self, **options):
            raise BufferError("not on the CPU")

    with pytest.raises(TypeError, match=r"a must be in main memory.*not on the CPU"):
        kernels.logsumexp(OnDevice(np.ones(3)))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
@pytest.mark.parametrize("shape", [(1, 1), (64, 3), (1100, 37), (0, 4), (4, 0)])
def test_sparse_matrices_pack_as_dense_ones(rng, monkeypatch, form, dtype, shape):
    x = (rng.random(shape) < 0.2).astype(dtype)
    stored = sparse.coo_array(x).asformat(form)
    for tile in (_sparse.TILE_STORED, 50):
        monkeypatch.setattr(_sparse, "TILE_STORED", tile)
        found = kernels.pack(stored, workers=2)
        assert found.shape == shape
        np.testing.assert_array_equal(found.words, kernels.pack(x).words)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_stored_zeros_and_repeats_mean_what_scipy_says(kind, index):
    values, places = np.array([1, 0.5, 0, 0.5, 1, -1]), np.array([2, 0, 1, 0, 1, 1], index)
    x = kind((values.copy(), places.copy(), np.array([0, 4, 6, 6], index)), shape=(3, 3))
    np.testing.assert_array_equal(kernels.pack(x).unpack(), x.toarray())
    assert (x.data.tolist(), x.indices.tolist()) == (values.tolist(), places.tolist())


def test_a_sparse_vector_is_one_column():
    vector = sparse.coo_array(np.array([1, 0, 1]))
    assert kernels.hamming_counts(vector, np.eye(3)).tolist() == [[1, 3, 1]]


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("values", [[1, 1], [0.5, 0], [np.nan, 0]])
def test_another_sparse_value_is_refused_with_its_place(monkeypatch, form, values):
    monkeypatch.setattr(_sparse, "TILE_STORED", 1)
    x = sparse.coo_array(([1, *values], ([3, 700, 700], [0, 5, 5])), shape=(900, 6)).asformat(form)
    for function in (kernels.pack, pb.certify):
        with pytest.raises(ValueError, match=r"at row 700, column 5; .*toarray"):
            function(x)


@pytest.mark.parametrize("place", [-1, 3])
def test_a_sparse_index_outside_the_shape_is_refused(place):
    x = sparse.csc_array(np.eye(3))
    x.indices[1] = place
    with pytest.raises(ValueError, match="damaged"):
        kernels.pack(x)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("function", [kernels.pack, pb.certify])
def test_a_sparse_matrix_never_becomes_dense(form, function):
    x = sparse.eye_array(20_000, 2000, dtype=bool, format=form)
    function(sparse.eye_array(3, format=form))  # the imports
    tracemalloc.start()
    function(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 2000 / 4
