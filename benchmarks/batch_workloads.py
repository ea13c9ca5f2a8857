"""What other libraries call: neighbours, products, axes, weights, and compiled entry points."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numba
import numpy as np
from scipy import special
from scipy.spatial import distance

from benchmarks import numpy_kernels, peers
from benchmarks.kernel_workloads import with_jax
from benchmarks.workload import Peer, Row, Workload, close, equal, random_bits, threaded
from pacbound import jit, kernels


def nearest(columns: int, rows: int) -> Workload:
    bits = random_bits(rows, columns)
    words = np.array(bits.words)

    def with_numpy() -> np.ndarray:
        blocks = np.array_split(numpy_kernels.hamming_of_words(words, words), 16)
        return np.vstack(threaded(lambda block: np.sort(np.partition(block, 10)[:, :10]), blocks))

    rivals = {"NumPy float32": Peer(with_numpy, equal)}
    if faiss := peers.load("FAISS"):
        index, codes = faiss.IndexBinaryFlat(rows), words.view(np.uint8)
        index.add(codes)
        rivals["FAISS"] = Peer(lambda: index.search(codes, 10)[0], equal)
    return Workload(
        lambda workers: kernels.nearest(bits, bits, 10, workers=workers)[1],
        rivals,
        "logic",
        rows * columns**2,
    )


def distinct_columns(columns: int) -> Workload:
    bits = random_bits(2048, columns // 2)
    bits = bits[:, np.random.default_rng(0).integers(columns // 2, size=columns)]
    whole = np.array(bits.words).view("V256")[:, 0]

    def with_dict() -> list[int]:
        firsts: dict[bytes, int] = {}
        for position, column in enumerate(whole.tolist()):
            firsts.setdefault(column, position)
        return list(firsts.values())

    rivals = {
        "NumPy": Peer(lambda: np.sort(np.unique(whole, return_index=True)[1]), equal),
        "a dict": Peer(with_dict, equal),
    }
    return Workload(lambda workers: kernels.distinct_columns(bits, workers=workers), rivals)


def greedy_cover(columns: int) -> Workload:
    bits, radius = random_bits(2048, columns), 960

    def with_numpy() -> list[int]:
        waiting, words, centres = np.arange(columns), bits.words, []
        while len(waiting):
            centres.append(waiting[0])
            far = np.bitwise_count(words ^ words[0]).sum(axis=1, dtype=np.int16) > radius
            waiting, words = waiting[far], words[far]
        return centres

    return Workload(
        lambda workers: kernels.greedy_cover(bits, radius, workers=workers),
        {"NumPy": Peer(with_numpy, equal)},
    )


def products(columns: int, rows: int, by_row: bool) -> Workload:
    """BLAS gets a ready float32 matrix in each layout, and keeps six digits."""
    bits = random_bits(rows, columns)
    weights = np.random.default_rng(0).random((columns, 16) if by_row else (16, rows))
    narrow, unpacked = weights.astype(np.float32), bits.unpack()

    def product(x: np.ndarray) -> np.ndarray:
        return x @ narrow if by_row else narrow @ x

    rivals = {
        f"float32 BLAS, {order} order": Peer(
            partial(product, unpacked.astype(np.float32, order)), close(1e-4)
        )
        for order in "CF"
    }
    method = bits.matvec if by_row else bits.rmatvec
    return Workload(lambda workers: method(weights, workers=workers), rivals)


def along_an_axis(rows: int, columns: int, axis: int) -> Workload:
    energy = np.random.default_rng(0).random((rows, columns))
    log_size = math.log(energy.shape[axis])
    rivals = with_jax(lambda jax: lambda e: jax.nn.logsumexp(-30 * e, axis) - log_size, energy)
    rivals["NumPy"] = Peer(
        lambda: numpy_kernels.logsumexp(-30 * energy, axis) - log_size, close(1e-11)
    )
    return Workload(
        lambda workers: kernels.log_partition(energy, 30, axis=axis, workers=workers), rivals
    )


def gibbs_along_rows(rows: int, columns: int) -> Workload:
    energy = np.random.default_rng(0).random((rows, columns))

    def moments(library: Any, e: Any) -> tuple[Any, ...]:
        least = e.min(1, keepdims=True)
        weights = library.exp(30 * (least - e))
        total = weights.sum(1)
        mean = (weights * e).sum(1) / total
        variance = (weights * (e - mean[:, None]) ** 2).sum(1) / total
        return library.log(total / columns) - 30 * least[:, 0], mean, variance

    def ours(workers: int) -> tuple[np.ndarray, ...]:
        law = kernels.gibbs(energy, 30, axis=1, workers=workers)
        return law.log_partition, law.mean, law.variance

    rivals = with_jax(lambda jax: partial(moments, jax.numpy), energy)
    rivals["NumPy"] = Peer(partial(moments, np, energy), close(1e-11))
    return Workload(ours, rivals)


def weighted_logsumexp(size: int) -> Workload:
    a, b = 10 * np.random.default_rng(0).random((2, size))
    rivals = with_jax(lambda jax: lambda a, b: jax.nn.logsumexp(a, b=b), a, b)
    rivals["SciPy"] = Peer(partial(special.logsumexp, a, b=b), close(1e-13))
    return Workload(lambda workers: kernels.logsumexp(a, b=b, workers=workers), rivals)


def condensed(columns: int, rows: int) -> Workload:
    x = (bits := random_bits(rows, columns)).unpack()
    peer = Peer(lambda: distance.squareform(numpy_kernels.hamming(x), checks=False), equal)
    return Workload(
        lambda workers: kernels.hamming_counts(bits, condensed=True, workers=workers),
        {"NumPy float32": peer},
    )


def union(columns: int, rows: int) -> Workload:
    a, b = random_bits(rows, columns), random_bits(rows, columns, seed=1)
    peer = Peer(lambda: a.words | b.words, equal)
    return Workload(lambda workers: (a | b).words, {"NumPy on the words": peer})


@numba.njit
def _ours_in_numba(rows: np.ndarray) -> list[float]:
    return [jit.log_partition(row, 30.0) for row in rows]


@numba.njit(fastmath=True)
def _plain_in_numba(rows: np.ndarray) -> list[float]:
    return [np.log(np.exp(30 * (row.min() - row)).mean()) - 30 * row.min() for row in rows]


@numba.njit
def _tails(errors: np.ndarray) -> list[float]:
    return [jit.binomial_tail(k, 10_000, 0.05) for k in errors]


def log_partition_in_numba() -> Workload:
    rows = np.random.default_rng(0).random((1000, 1000))
    peer = Peer(partial(_plain_in_numba, rows), close(1e-12))
    return Workload(lambda workers: _ours_in_numba(rows), {"Numba loop": peer})


def binomial_tail_in_numba() -> Workload:
    """SciPy's quantile alone is neither checked nor rounded outward."""
    errors = np.arange(5000)
    peer = Peer(partial(special.betainccinv, errors + 1, 10_000 - errors, 0.05), close(1e-12))
    return Workload(lambda workers: _tails(errors), {"SciPy's quantile": peer})


_BITS, _QUICK_BITS = (10**5, 10**4), (5000, 2000)
_WIDE, _QUICK_WIDE = (2500, 4000), (500, 1000)
ROWS = [
    Row("nearest, {} x {}, k = 10", nearest, (12_000, 2048), (2000, 2048)),
    Row("distinct_columns, {} x 2,048", distinct_columns, (10**5,), (10**4,)),
    Row("greedy_cover, {} x 2,048", greedy_cover, (12_000,), (2000,)),
    Row("condensed counts, {} x {}", condensed, (12_000, 2048), (2000, 2048)),
    Row("bits @ 16 vectors, {} x {}", partial(products, by_row=True), _BITS, _QUICK_BITS),
    Row("16 vectors @ bits, {} x {}", partial(products, by_row=False), _BITS, _QUICK_BITS),
    Row("union of bits, {} x {}", union, _BITS, _QUICK_BITS),
    Row("log_partition, {} x {}, axis 1", partial(along_an_axis, axis=1), _WIDE, _QUICK_WIDE),
    Row("log_partition, {} x {}, axis 0", partial(along_an_axis, axis=0), _WIDE, _QUICK_WIDE),
    Row(
        "log_partition, short rows {} x {}, axis 1",
        partial(along_an_axis, axis=1),
        (10**6, 10),
        (10**5, 10),
    ),
    Row("gibbs, {} x {}, axis 1", gibbs_along_rows, _WIDE, _QUICK_WIDE),
    Row("logsumexp with weights, {}", weighted_logsumexp, (10**7,), (10**6,)),
    Row("jit.log_partition, 1,000 calls on 1,000", log_partition_in_numba, (), ()),
    Row("jit.binomial_tail, 5,000 calls", binomial_tail_in_numba, (), ()),
]
