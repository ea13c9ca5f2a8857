"""Sparse matrices built from their own arrays: untidy, padded or damaged."""

import numpy as np
import pytest
from scipy import sparse

import pacbound as pb
from pacbound import kernels

ROWS, COLUMNS = 70, 5
LABELS = np.arange(ROWS) % 3 == 0
BITS = kernels.pack(np.tri(ROWS, COLUMNS))

TAKERS = {
    "pack": lambda x: kernels.pack(x).unpack(),
    "xor": lambda x: (BITS ^ x).unpack(),
    "from_chunks": lambda x: kernels.BitMatrix.from_chunks([x, x]).unpack(),
    "hamming_counts": lambda x: kernels.hamming_counts(BITS, x),
    "condensed": lambda x: kernels.hamming_counts(x, condensed=True),
    "hamming_blocks": lambda x: next(kernels.hamming_blocks(x))[2],
    "joint_counts": kernels.joint_counts,
    "column_distances": kernels.column_distances,
    "pair_variance": lambda x: kernels.pair_variance(x, scale=0.5),
    "nearest": kernels.nearest,
    "distinct_columns": kernels.distinct_columns,
    "greedy_cover": lambda x: kernels.greedy_cover(x, 25),
    "certify": lambda x: pb.certify(x).bound,
    "compare": lambda x: repr(pb.compare(x, rng=0)),
    "select": lambda x: pb.select(x, rng=0).excess_bound,
    "best_set": lambda x: pb.best_set(x).to_dict(),
    "rank": lambda x: pb.rank(x).to_dict(),
    "transduce": lambda x: pb.transduce(x, LABELS[::2], labelled=np.arange(0, ROWS, 2)).bound,
}
GRAPH_TAKERS = {
    "floyd_warshall": kernels.floyd_warshall,
    "shortest_paths": lambda x: kernels.shortest_paths(x).distances,
    "min_plus": lambda x: kernels.min_plus(x, x),
}


def raw(form, values, rows, columns, shape):
    """The entries as they come, neither sorted within a line nor merged."""
    if form == "coo":
        return sparse.coo_array((values, (rows, columns)), shape=shape)
    lines, places, count = (rows, columns, shape[0]) if form == "csr" else (columns, rows, shape[1])
    order = np.argsort(lines, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(lines, minlength=count)))
    kind = sparse.csr_array if form == "csr" else sparse.csc_array
    return kind((values[order], places[order], starts), shape=shape)


def untidy(rng, dense, form, flaw):
    rows, columns = np.nonzero(dense if flaw in ("unsorted", "halves") else np.ones_like(dense))
    values = dense[rows, columns].astype(float)
    parts = {"halves": [values / 2] * 2, "cancelling": [np.ones_like(values), values - 1]}
    parts = parts.get(flaw, [values])
    rows, columns = np.tile(rows, len(parts)), np.tile(columns, len(parts))
    order = np.lexsort((columns, rows)) if flaw == "halves" else rng.permutation(len(rows))
    return raw(form, np.concatenate(parts)[order], rows[order], columns[order], dense.shape)


def arrays_of(x):
    return [x.data, *x.coords] if x.format == "coo" else [x.data, x.indices, x.indptr]


@pytest.mark.parametrize("name", TAKERS)
def test_untidy_entries_give_what_the_dense_matrix_does(rng, name):
    dense = rng.random((ROWS, COLUMNS)) < 0.3
    expected = TAKERS[name](dense)
    for form in ("csr", "csc", "coo"):
        for flaw in ("unsorted", "zeros", "halves", "cancelling"):
            x = untidy(rng, dense, form, flaw)
            x.has_canonical_format = True  # as it stays when the arrays are changed in place
            before = [array.copy() for array in arrays_of(x)]
            np.testing.assert_equal(TAKERS[name](x), expected)
            np.testing.assert_equal(arrays_of(x), before)


@pytest.mark.parametrize("name", TAKERS)
@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_one_that_is_stored_twice_is_a_two(name, form):
    x = raw(form, np.ones(3), np.array([0, 66, 66]), np.array([1, 2, 2]), (ROWS, COLUMNS))
    x.has_canonical_format = True
    with pytest.raises(ValueError, match=r"found 2\.0 at row 66, column 2"):
        TAKERS[name](x)


def test_true_that_is_stored_twice_is_true():
    x = raw("csr", np.ones(2, bool), np.array([1, 1]), np.array([0, 0]), (2, 2))
    np.testing.assert_array_equal(kernels.pack(x).unpack(), x.toarray())


@pytest.mark.parametrize("name", GRAPH_TAKERS)
@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_repeated_edges_add_up_and_a_stored_zero_is_an_edge(name, form):
    x = raw(form, np.array([9, 1, 0, 2.0]), np.array([0, 0, 1, 0]), np.array([2, 1, 2, 1]), (3, 3))
    x.has_canonical_format = True
    dense = [[np.inf, 3, 9], [np.inf, np.inf, 0], [np.inf] * 3]
    np.testing.assert_array_equal(GRAPH_TAKERS[name](x), GRAPH_TAKERS[name](dense))


@pytest.mark.parametrize("name", GRAPH_TAKERS)
def test_the_padding_of_blocks_and_diagonals_is_no_edge(name):
    line = sparse.csr_array(np.eye(4, k=1) + np.eye(4, k=-1) + np.diag([5.0, 0], 2))
    for x in (line.tobsr((2, 2)), line.tobsr((1, 4)), line.todia(), line.tolil(), line.todok()):
        np.testing.assert_array_equal(GRAPH_TAKERS[name](x), GRAPH_TAKERS[name](line))
    line.data[0] = 0
    np.testing.assert_array_equal(GRAPH_TAKERS[name](line.tobsr((1, 1))), GRAPH_TAKERS[name](line))


DAMAGES = {
    "a start far past the end": lambda x: x.indptr.put(1, 2**30),
    "a negative start": lambda x: x.indptr.put(1, -(2**30)),
    "a last start past the end": lambda x: x.indptr.put(-1, 2**30),
    "too few starts": lambda x: setattr(x, "indptr", x.indptr[:2]),
    "too few values": lambda x: setattr(x, "data", x.data[:1]),
    "an index past the end": lambda x: x.indices.put(0, 2**30),
    "a negative index": lambda x: x.indices.put(0, -1),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
@pytest.mark.parametrize("value", [1, 0.5])
def test_damage_behind_a_cached_flag_is_refused(damage, form, value):
    x = sparse.csr_array(value * np.eye(6)).asformat(form)
    assert x.has_canonical_format
    DAMAGES[damage](x)
    for function in (kernels.pack, pb.certify, *GRAPH_TAKERS.values()):
        with pytest.raises(ValueError, match="damaged"):
            function(x)


def test_damage_in_the_other_formats_is_refused():
    coo, lil, dia = (sparse.eye_array(6, format=form) for form in ("coo", "lil", "dia"))
    coo.coords[1][0] = 2**30
    lil.data[0].extend([1.0] * 1000)
    dia.offsets = np.arange(5)
    for x in (coo, lil, dia):
        for function in (kernels.pack, kernels.floyd_warshall):
            with pytest.raises(ValueError, match="damaged"):
                function(x)
