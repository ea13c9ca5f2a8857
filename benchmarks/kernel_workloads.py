"""Each kernel, beside what a user could install instead."""

from __future__ import annotations

import math
from functools import partial

import faiss
import jax
import numba
import numkong
import numpy as np
import torch
from scipy import optimize, special
from scipy.sparse import csgraph
from scipy.spatial import distance
from sklearn.tree import DecisionTreeClassifier

from benchmarks import numpy_kernels
from benchmarks.workload import WORKLOADS, Peer, Workload, close, random_bits, threaded
from pacbound import bounds, classes, kernels
from pacbound._engine import log_products
from pacbound._system.threads import spans

jax.config.update("jax_enable_x64", True)
if kernels.backend() == "avx2":  # so that PACBOUND_BACKEND=avx2 compares like with like
    for capability in ("skylake", "icelake", "genoa", "sapphire", "turin"):
        numkong.disable_capability(capability)
equal = np.testing.assert_array_equal


def _same_upper_triangle(ours, theirs):
    for row, (mine, other) in enumerate(zip(ours, np.asarray(theirs), strict=True)):
        equal(mine[row:], other[row:])


def hamming(rows, columns, others=None):
    """Everyone writes into memory that is already mapped. NumKong fills one triangle only."""
    bits = random_bits(rows, columns)
    right = bits if others is None else random_bits(rows, others, seed=1)
    a, b = (np.array(x.words).view(np.uint8) for x in (bits, right))
    shape, strips = (len(a), len(b)), spans(len(a), max(len(a) // 64, 8))
    ours, faiss_out, tensor = (
        np.ones(shape, np.int32),
        np.ones(shape, np.int32),
        numkong.ones(shape, dtype="uint32"),
    )

    def with_numkong():
        if others is None:
            call = partial(numkong.hammings_symmetric, a, dtype="uint1", out=tensor)
        else:
            call = partial(
                numkong.hammings_packed, a, numkong.hammings_pack(b, dtype="uint1"), out=tensor
            )
        threaded(lambda s: call(start_row=s.start, end_row=s.stop), strips)
        return tensor

    def with_faiss():
        def strip(s):
            pointers = map(faiss.swig_ptr, (a[s], b))
            faiss.hammings(*pointers, len(a[s]), len(b), a.shape[1], faiss.swig_ptr(faiss_out[s]))

        threaded(strip, strips)
        return faiss_out

    check = _same_upper_triangle if others is None else equal
    return Workload(
        lambda workers: kernels.hamming_counts(bits, right, out=ours, workers=workers),
        {"NumKong": Peer(with_numkong, check), "FAISS": Peer(with_faiss, equal)},
        "logic",
        rows * ours.size / (2 if others is None else 1),
    )


def hamming_from_booleans():
    x = random_bits(16_384, 4096).unpack()
    by_hypothesis = np.ascontiguousarray(x.T)

    def check(ours, theirs):
        equal(distance.squareform(ours), np.rint(theirs * len(x)))

    pdist = Peer(lambda: distance.pdist(by_hypothesis, "hamming"), check)
    peers = {"NumPy float32": Peer(partial(numpy_kernels.hamming, x), equal), "SciPy": pdist}
    return Workload(lambda workers: kernels.hamming_counts(x, workers=workers), peers)


def real_distances(metric, name, power):
    x = np.random.default_rng(0).random((10_000, 500))
    rows = np.ascontiguousarray(x.T)
    tensor = torch.from_numpy(rows)
    peers = {
        "SciPy": Peer(
            lambda: distance.squareform(distance.pdist(rows, name)) / len(x), close(1e-12)
        ),
        "PyTorch": Peer(lambda: torch.cdist(tensor, tensor, power) ** power / len(x), close(1e-9)),
    }
    if metric == "squared":
        peers["NumPy Gram"] = Peer(partial(numpy_kernels.squared_distances, x), close(1e-12))
    else:
        peers["Numba loop"] = Peer(partial(numpy_kernels.absolute_distances, rows), close(1e-12))
    return Workload(
        lambda workers: kernels.column_distances(x, None, metric, workers=workers),
        peers,
        "multiply-add",
        x.size * len(rows) / 2,
    )


def logsumexp(shape, dtype=np.float64, axis=None):
    x = (10 * np.random.default_rng(0).normal(size=shape)).astype(dtype)
    on_device, tensor, axes = jax.numpy.asarray(x), torch.from_numpy(x), axis or 0
    jitted = jax.jit(partial(jax.nn.logsumexp, axis=axis))
    check = close(1e-13 if dtype == np.float64 else 1e-5)
    peers = {
        "JAX": Peer(lambda: jitted(on_device).block_until_ready(), check),
        "PyTorch": Peer(lambda: torch.logsumexp(tensor, axes), check),
        "SciPy": Peer(lambda: special.logsumexp(x, axis), check),
    }
    return Workload(
        lambda workers: kernels.logsumexp(x, axis, workers=workers), peers, "memory", x.nbytes
    )


def log_partition(integers):
    rng, beta = np.random.default_rng(0), np.geomspace(1, 1e4, 256)
    energy = rng.integers(10**4 + 1, size=10**7) if integers else rng.random(10**6)
    beta = beta / 1e4 if integers else beta
    on_device = jax.numpy.asarray(energy, float)
    jitted = jax.jit(
        lambda e: jax.lax.map(lambda b: jax.nn.logsumexp(-b * e) - math.log(len(e)), beta)
    )
    peer = Peer(lambda: jitted(on_device).block_until_ready(), close(1e-12))
    peers = {"JAX": peer}
    if integers:
        peers["NumPy bincount"] = Peer(partial(numpy_kernels.by_counts, energy, beta), close(1e-12))
    else:
        peers["NumPy histogram"] = Peer(partial(numpy_kernels.by_bins, energy, beta), close(1e-4))
    return Workload(lambda workers: kernels.log_partition(energy, beta, workers=workers), peers)


@numba.njit(parallel=True)
def _plain_floyd_warshall(b):
    d = b.copy()
    for k in range(len(d)):
        pivot = d[k].copy()
        for i in numba.prange(len(d)):
            inward, row = d[i, k], d[i]
            for j in range(len(d)):
                row[j] = min(row[j], inward + pivot[j])
    return d


def floyd_warshall(n):
    b = np.random.default_rng(0).uniform(0.01, 1, (n, n)) * (1 - np.eye(n))
    _plain_floyd_warshall(b[:2, :2].copy())
    peers = {"Numba loop": Peer(lambda: _plain_floyd_warshall(b), close(1e-13))}
    if n in (200, 2048):
        peers["SciPy"] = Peer(lambda: csgraph.floyd_warshall(b), close(1e-13))
    return Workload(
        lambda workers: kernels.floyd_warshall(b, workers=workers), peers, "add+min", n**3
    )


def stump_data(n, features):
    """Values that float32 holds, so that scikit-learn sees the same points."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, features), np.float32)
    return X, (X[:, 3] > 0.2) ^ (rng.random(n) < 0.1)


def tree_errors(X, y):
    """The errors of the depth-1 tree, read off its leaves. It is asked for purity, not accuracy."""
    tree = DecisionTreeClassifier(max_depth=1).fit(X, y).tree_
    return np.sum(tree.value[1:, 0].min(axis=1) * tree.n_node_samples[1:])


def stumps():
    X, y = stump_data(10**6, 20)
    wide = X.astype(float)
    peers = {
        "scikit-learn": Peer(lambda: tree_errors(X, y), close(1e-4)),
        "NumPy float32": Peer(partial(numpy_kernels.least_stump_errors, X, y), close(1e-4)),
    }
    return Workload(lambda workers: classes.Stumps(wide, workers=workers).errors(y).min(), peers)


def intervals():
    rng = np.random.default_rng(0)
    x, cost = rng.random(10**6), rng.normal(size=10**6) / 10
    cls, order = classes.Intervals(x, 10), np.argsort(x)

    def with_numpy():
        below = np.concatenate([[0], np.cumsum(cost[order])])
        closed, totals = np.zeros(len(below)), [0.0]  # closed[i]: the last interval ends before i
        for _ in range(10):
            opened = np.logaddexp.accumulate(closed + below)
            ends = np.logaddexp.accumulate(opened[:-1] - below[1:])
            totals.append(ends[-1])
            closed = np.concatenate([[-np.inf] * 2, ends[:-1]])
        return special.logsumexp(totals) - cls.log_size

    return Workload(
        lambda workers: cls.log_partition(cost), {"NumPy": Peer(with_numpy, close(1e-10))}
    )


def kl_inverse():
    rng = np.random.default_rng(0)
    q, c = rng.uniform(0.001, 0.6, 10**6), 10 ** rng.uniform(-4, -0.5, 10**6)

    def excess(p, mean, budget):
        return mean * math.log(mean / p) + (1 - mean) * math.log((1 - mean) / (1 - p)) - budget

    def loop():
        pairs = zip(q.tolist(), c.tolist(), strict=True)
        return [optimize.brentq(excess, pair[0], 1 - 1e-12, pair) for pair in pairs]

    return Workload(
        lambda workers: bounds.kl_inverse(q, c, workers=workers),
        {
            "NumPy Newton": Peer(partial(numpy_kernels.kl_inverse, q, c), close(1e-10)),
            "SciPy brentq": Peer(loop, close(1e-11)),
        },
    )


def particle_pass():
    rng = np.random.default_rng(0)
    X, y, particles = (
        rng.normal(size=(1000, 20)),
        rng.normal(size=1000),
        rng.normal(size=(500, 20)) / 9,
    )

    def losses():
        return (y - np.einsum("pd,nd->pn", particles, X)) ** 2 / 30

    def with_numpy():
        table = losses()
        return threaded(lambda row: np.log1p((u := row - table) * (u / 2 - 1)).sum(axis=1), table)

    def with_products():
        table = losses()
        return threaded(partial(numpy_kernels.log_products, table), table)

    peers = {
        "NumPy products": Peer(with_products, close(1e-11)),
        "NumPy": Peer(with_numpy, close(1e-11)),
    }
    return Workload(
        lambda workers: log_products(losses(), workers), peers, "multiply-add", 3 * 500**2 * 1000
    )


WORKLOADS |= {
    "hamming_counts, 4,096 x 16,384": partial(hamming, 16_384, 4096),
    "hamming_counts, ragged 4,001 x 16,001": partial(hamming, 16_001, 4001),
    "hamming_counts, small 200 x 1,000": partial(hamming, 1000, 200),
    "hamming_counts, 20,000 x 256": partial(hamming, 256, 20_000),
    "hamming_counts, 64 x 10^7": partial(hamming, 10**7, 64),
    "hamming_counts, 230,099 and 810 x 4,097": partial(hamming, 4097, 230_099, 810),
    "hamming_counts from booleans, 4,096 x 16,384": hamming_from_booleans,
    "absolute distances, 500 x 10^4": partial(real_distances, "absolute", "cityblock", 1),
    "squared distances, 500 x 10^4": partial(real_distances, "squared", "sqeuclidean", 2),
    "logsumexp, 10^7": partial(logsumexp, 10**7),
    "logsumexp, ragged 9,999,937": partial(logsumexp, 9_999_937),
    "logsumexp, 10^7 float32": partial(logsumexp, 10**7, np.float32),
    "logsumexp, 2,500 x 4,000, axis 0": partial(logsumexp, (2500, 4000), axis=0),
    "logsumexp, 2,500 x 4,000, axis 1": partial(logsumexp, (2500, 4000), axis=1),
    "logsumexp, float32, axis 0": partial(logsumexp, (2500, 4000), np.float32, 0),
    "logsumexp, float32, axis 1": partial(logsumexp, (2500, 4000), np.float32, 1),
    "logsumexp, 10^6 x 10, axis 1": partial(logsumexp, (10**6, 10), axis=1),
    "log_partition, 10^6 reals x 256": partial(log_partition, integers=False),
    "log_partition, 10^7 integers x 256": partial(log_partition, integers=True),
    "floyd_warshall, small 200": partial(floyd_warshall, 200),
    "floyd_warshall, 2,048": partial(floyd_warshall, 2048),
    "floyd_warshall, ragged 2,003": partial(floyd_warshall, 2003),
    "floyd_warshall, 4,099": partial(floyd_warshall, 4099),
    "Stumps and errors, 10^6 x 20": stumps,
    "Intervals.log_partition, 10^6, k = 10": intervals,
    "kl_inverse, 10^6": kl_inverse,
    "least-squares pass, 500 particles": particle_pass,
}
