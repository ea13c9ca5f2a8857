"""Each kernel, beside what a user could install instead."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from scipy import optimize, special
from scipy.sparse import csgraph
from scipy.spatial import distance

import pacbound as pb
from benchmarks import numpy_kernels, peers
from benchmarks.workload import (
    Peer,
    Row,
    Workload,
    checkpoint_losses,
    close,
    equal,
    random_bits,
    spans,
    threaded,
)
from pacbound import bounds, kernels

MOST_NODES_FOR_SCIPY = 2048


def _same_upper_triangle(ours, theirs):
    for row, (mine, other) in enumerate(zip(ours, np.asarray(theirs), strict=True)):
        equal(mine[row:], other[row:])


def _with_numkong(numkong, a, b, strips):
    """It fills one triangle only, if both sides are the same."""
    tensor = numkong.ones((len(a), len(b)), dtype="uint32")

    def run():
        if b is a:
            call = partial(numkong.hammings_symmetric, a, dtype="uint1", out=tensor)
        else:
            packed = numkong.hammings_pack(b, dtype="uint1")
            call = partial(numkong.hammings_packed, a, packed, out=tensor)
        threaded(lambda s: call(start_row=s.start, end_row=s.stop), strips)
        return tensor

    return Peer(run, _same_upper_triangle if b is a else equal)


def _with_faiss(faiss, a, b, strips):
    out = np.ones((len(a), len(b)), np.int32)

    def strip(s):
        pointers = map(faiss.swig_ptr, (a[s], b))
        faiss.hammings(*pointers, len(a[s]), len(b), a.shape[1], faiss.swig_ptr(out[s]))

    def run():
        threaded(strip, strips)
        return out

    return Peer(run, equal)


def hamming(columns, rows, others=None):
    """All but NumPy write into memory that is already mapped."""
    bits = random_bits(rows, columns)
    right = bits if others is None else random_bits(rows, others, seed=1)
    words = np.array(bits.words)
    right_words = words if others is None else np.array(right.words)
    a = words.view(np.uint8)
    b = a if others is None else right_words.view(np.uint8)
    ours, strips = np.ones((len(a), len(b)), np.int32), spans(len(a), max(len(a) // 64, 8))
    rivals = {
        "NumPy float32": Peer(partial(numpy_kernels.hamming_of_words, words, right_words), equal)
    }
    for name, make in (("NumKong", _with_numkong), ("FAISS", _with_faiss)):
        if module := peers.load(name):
            rivals[name] = make(module, a, b, strips)
    return Workload(
        lambda workers: kernels.hamming_counts(bits, right, out=ours, workers=workers),
        rivals,
        "logic",
        rows * ours.size / (2 if others is None else 1),
    )


def hamming_from_booleans(columns, rows):
    x = checkpoint_losses(rows, columns, binary=True)
    by_model = np.ascontiguousarray(x.T)

    def check(ours, theirs):
        equal(distance.squareform(ours), np.rint(theirs * len(x)))

    pdist = Peer(lambda: distance.pdist(by_model, "hamming"), check)
    rivals = {"NumPy float32": Peer(partial(numpy_kernels.hamming, x), equal), "SciPy": pdist}
    return Workload(lambda workers: kernels.hamming_counts(x, workers=workers), rivals)


def real_distances(metric, columns, examples):
    x = np.random.default_rng(0).random((examples, columns))
    rows = np.ascontiguousarray(x.T)
    name, power = ("sqeuclidean", 2) if metric == "squared" else ("cityblock", 1)
    rivals = {
        "SciPy": Peer(
            lambda: distance.squareform(distance.pdist(rows, name)) / len(x), close(1e-12)
        )
    }
    if torch := peers.load("PyTorch"):
        tensor = torch.from_numpy(rows)
        rivals["PyTorch"] = Peer(
            lambda: torch.cdist(tensor, tensor, power) ** power / len(x), close(1e-9)
        )
    if metric == "squared":
        rivals["NumPy Gram"] = Peer(partial(numpy_kernels.squared_distances, x), close(1e-12))
    else:
        rivals["Numba loop"] = Peer(partial(numpy_kernels.absolute_distances, rows), close(1e-12))
    return Workload(
        lambda workers: kernels.column_distances(x, None, metric, workers=workers),
        rivals,
        "multiply-add",
        x.size * len(rows) / 2,
    )


def with_jax(make, *arrays, tolerance=1e-11):
    """`make(jax)` gives the function to compile. There is no peer if JAX is missing."""
    if not (jax := peers.load("JAX")):
        return {}
    jitted, on_device = jax.jit(make(jax)), list(map(jax.numpy.asarray, arrays))
    return {"JAX": Peer(lambda: jax.block_until_ready(jitted(*on_device)), close(tolerance))}


def logsumexp(*shape, dtype=np.float64, axis=None):
    x = (10 * np.random.default_rng(0).normal(size=shape)).astype(dtype)
    tolerance = 1e-13 if dtype == np.float64 else 1e-5
    rivals = {
        "NumPy": Peer(partial(numpy_kernels.logsumexp, x, axis), close(tolerance)),
        "SciPy": Peer(partial(special.logsumexp, x, axis), close(tolerance)),
        **with_jax(lambda jax: partial(jax.nn.logsumexp, axis=axis), x, tolerance=tolerance),
    }
    if torch := peers.load("PyTorch"):
        rivals["PyTorch"] = Peer(
            partial(torch.logsumexp, torch.from_numpy(x), axis or 0), close(tolerance)
        )
    return Workload(
        lambda workers: kernels.logsumexp(x, axis, workers=workers), rivals, "memory", x.nbytes
    )


def log_partition(size, integers):
    rng, beta = np.random.default_rng(0), np.geomspace(1, 1e4, 256)
    energy = rng.integers(10**4 + 1, size=size) if integers else rng.random(size)
    beta = beta / 1e4 if integers else beta

    def each_beta(jax):
        return lambda e: jax.lax.map(lambda b: jax.nn.logsumexp(-b * e) - math.log(size), beta)

    rivals = with_jax(each_beta, energy.astype(float), tolerance=1e-12)
    if integers:
        rivals["NumPy bincount"] = Peer(
            partial(numpy_kernels.by_counts, energy, beta), close(1e-12)
        )
    else:
        rivals["NumPy histogram"] = Peer(partial(numpy_kernels.by_bins, energy, beta), close(1e-4))
    return Workload(lambda workers: kernels.log_partition(energy, beta, workers=workers), rivals)


def _shortest_paths(b, limit):
    numpy_kernels.floyd_warshall(b[:2, :2].copy())
    rivals = {"Numba loop": Peer(partial(numpy_kernels.floyd_warshall, b), close(1e-13))}
    if len(b) <= MOST_NODES_FOR_SCIPY:
        rivals["SciPy"] = Peer(partial(csgraph.floyd_warshall, b), close(1e-13))
    return Workload(
        lambda workers: kernels.floyd_warshall(b, workers=workers), rivals, limit, len(b) ** 3
    )


def floyd_warshall(n):
    return _shortest_paths(
        np.random.default_rng(0).uniform(0.01, 1, (n, n)) * (1 - np.eye(n)), "add+min"
    )


def closed_bounds(n, flaw=False):
    """Catoni's bounds between checkpoints, which no path shortens; or but for one entry."""
    b = pb.select(checkpoint_losses(16_000, n, binary=True)).bounds
    b[-1, -2] += flaw
    return _shortest_paths(b, None)


def tight_closure(n):
    """Distances in the plane: closed, but with triangles too tight to prove in bytes."""
    points = np.random.default_rng(0).random((n, 2))
    return _shortest_paths(distance.squareform(distance.pdist(points)), None)


def binomial_tail(count, n):
    """SciPy's quantile is not rounded outward."""
    errors = np.arange(count) * (n // 2 // count)
    peer = Peer(partial(special.betainccinv, errors + 1, n - errors, 0.05), close(1e-11))
    return Workload(
        lambda workers: bounds.binomial_tail(errors, n, 0.05), {"SciPy's quantile": peer}
    )


def kl_inverse(size):
    rng = np.random.default_rng(0)
    q, c = rng.uniform(0.001, 0.6, size), 10 ** rng.uniform(-4, -0.5, size)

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


def particle_pass(count):
    from pacbound.kernels._distances.pair_sums import (
        log_products,  # private, so another build may lack it
    )

    rng = np.random.default_rng(0)
    X, y, particles = (
        rng.normal(size=(1000, 20)),
        rng.normal(size=1000),
        rng.normal(size=(count, 20)) / 9,
    )

    def losses():
        return (y - np.einsum("pd,nd->pn", particles, X)) ** 2 / 30

    def with_numpy():
        table = losses()
        return threaded(lambda row: np.log1p((u := row - table) * (u / 2 - 1)).sum(axis=1), table)

    def with_products():
        table = losses()
        return threaded(partial(numpy_kernels.log_products, table), table)

    rivals = {
        "NumPy products": Peer(with_products, close(1e-11)),
        "NumPy": Peer(with_numpy, close(1e-11)),
    }
    return Workload(
        lambda workers: log_products(losses(), workers), rivals, "multiply-add", 3 * count**2 * 1000
    )


_single = partial(logsumexp, dtype=np.float32)
_WIDE, _QUICK_WIDE = (2500, 4000), (500, 1000)
ROWS = [
    Row("hamming_counts, {} x {}", hamming, (4096, 16_384), (1024, 8192)),
    Row("hamming_counts, ragged {} x {}", hamming, (4001, 16_001), (1001, 8001)),
    Row("hamming_counts, small {} x {}", hamming, (200, 1000), (200, 1000)),
    Row("hamming_counts, short {} x {}", hamming, (20_000, 256), (3000, 256)),
    Row("hamming_counts, long {} x {}", hamming, (64, 10**7), (64, 10**6)),
    Row("hamming_counts, {0} and {2} x {1}", hamming, (230_099, 4097, 810), (10_099, 4097, 210)),
    Row(
        "hamming_counts from booleans, {} checkpoints x {}",
        hamming_from_booleans,
        (4096, 16_384),
        (300, 4096),
    ),
    Row(
        "absolute distances, {} x {}",
        partial(real_distances, "absolute"),
        (500, 10**4),
        (200, 2000),
    ),
    Row(
        "squared distances, {} x {}", partial(real_distances, "squared"), (500, 10**4), (200, 2000)
    ),
    Row("logsumexp, {}", logsumexp, (10**7,), (10**6,)),
    Row("logsumexp, ragged {}", logsumexp, (9_999_937,), (999_937,)),
    Row("logsumexp, {} float32", _single, (10**7,), (10**6,)),
    Row("logsumexp, {} x {}, axis 0", partial(logsumexp, axis=0), _WIDE, _QUICK_WIDE),
    Row("logsumexp, {} x {}, axis 1", partial(logsumexp, axis=1), _WIDE, _QUICK_WIDE),
    Row("logsumexp, {} x {} float32, axis 0", partial(_single, axis=0), _WIDE, _QUICK_WIDE),
    Row("logsumexp, {} x {} float32, axis 1", partial(_single, axis=1), _WIDE, _QUICK_WIDE),
    Row(
        "logsumexp, short rows {} x {}, axis 1",
        partial(logsumexp, axis=1),
        (10**6, 10),
        (10**5, 10),
    ),
    Row(
        "log_partition, {} reals x 256",
        partial(log_partition, integers=False),
        (10**6,),
        (300_000,),
    ),
    Row(
        "log_partition, {} integers x 256",
        partial(log_partition, integers=True),
        (10**7,),
        (300_000,),
    ),
    Row("floyd_warshall, small {}", floyd_warshall, (200,), (200,)),
    Row("floyd_warshall, random {}", floyd_warshall, (2048,), (512,)),
    Row("floyd_warshall, ragged {}", floyd_warshall, (2003,), (503,)),
    Row("floyd_warshall, large {}", floyd_warshall, (4099,), (700,)),
    Row("floyd_warshall, closed small {}", closed_bounds, (500,), (400,)),
    Row("floyd_warshall, closed {}", closed_bounds, (2000,), (600,)),
    Row(
        "floyd_warshall, closed but for one entry, {}",
        partial(closed_bounds, flaw=True),
        (500,),
        (400,),
    ),
    Row("floyd_warshall, distances in the plane, {}", tight_closure, (500,), (400,)),
    Row("kl_inverse, {}", kl_inverse, (10**6,), (30_000,)),
    Row("binomial_tail, {} counts of {}", binomial_tail, (5000, 10**4), (5000, 10**4)),
    Row("binomial_tail, {} counts of a large {}", binomial_tail, (500, 10**9), (50, 10**9)),
    Row("least-squares pass, {} particles", particle_pass, (500,), (100,)),
]
