"""What other libraries call: neighbours, products, axes, weights, and compiled entry points."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import faiss
import jax
import numba
import numpy as np
from scipy import special
from scipy.spatial import distance

from benchmarks import numpy_kernels
from benchmarks.kernel_workloads import equal
from benchmarks.workload import Peer, Workload, close, random_bits
from pacbound import jit, kernels


def nearest() -> Workload:
    bits = random_bits(2048, 12_000)
    codes, index = np.array(bits.words).view(np.uint8), faiss.IndexBinaryFlat(2048)
    index.add(codes)
    peer = Peer(lambda: index.search(codes, 10)[0], equal)
    return Workload(
        lambda workers: kernels.nearest(bits, bits, 10, workers=workers)[1],
        {"FAISS": peer},
        "logic",
        2048 * 12_000**2,
    )


def distinct_columns() -> Workload:
    bits = random_bits(2048, 50_000)[:, np.random.default_rng(0).integers(50_000, size=10**5)]
    whole = np.array(bits.words).view("V256")[:, 0]

    def with_dict() -> list[int]:
        firsts: dict[bytes, int] = {}
        for position, column in enumerate(whole.tolist()):
            firsts.setdefault(column, position)
        return list(firsts.values())

    peers = {
        "NumPy": Peer(lambda: np.sort(np.unique(whole, return_index=True)[1]), equal),
        "a dict": Peer(with_dict, equal),
    }
    return Workload(lambda workers: kernels.distinct_columns(bits, workers=workers), peers)


def greedy_cover() -> Workload:
    bits, radius = random_bits(2048, 12_000), 960

    def with_numpy() -> list[int]:
        waiting, words, centres = np.arange(12_000), bits.words, []
        while len(waiting):
            centres.append(waiting[0])
            far = np.bitwise_count(words ^ words[0]).sum(axis=1, dtype=np.int16) > radius
            waiting, words = waiting[far], words[far]
        return centres

    return Workload(
        lambda workers: kernels.greedy_cover(bits, radius, workers=workers),
        {"NumPy": Peer(with_numpy, equal)},
    )


def products(by_row: bool) -> Workload:
    """BLAS gets a ready float32 matrix in each layout, and keeps six digits."""
    bits = random_bits(10**4, 10**5)
    weights = np.random.default_rng(0).random((10**5, 16) if by_row else (16, 10**4))
    narrow, unpacked = weights.astype(np.float32), bits.unpack()

    def product(x: np.ndarray) -> np.ndarray:
        return x @ narrow if by_row else narrow @ x

    peers = {
        f"float32 BLAS, {order} order": Peer(
            partial(product, unpacked.astype(np.float32, order)), close(1e-4)
        )
        for order in "CF"
    }
    method = bits.matvec if by_row else bits.rmatvec
    return Workload(lambda workers: method(weights, workers=workers), peers)


def _with_jax(function: Any, *arrays: np.ndarray) -> dict[str, Peer]:
    jitted, on_device = jax.jit(function), list(map(jax.numpy.asarray, arrays))
    return {"JAX": Peer(lambda: jax.block_until_ready(jitted(*on_device)), close(1e-11))}


def along_an_axis(shape: tuple[int, int], axis: int) -> Workload:
    energy = np.random.default_rng(0).random(shape)
    peers = _with_jax(lambda e: jax.nn.logsumexp(-30 * e, axis) - math.log(shape[axis]), energy)
    return Workload(
        lambda workers: kernels.log_partition(energy, 30, axis=axis, workers=workers), peers
    )


def gibbs_along_rows() -> Workload:
    energy = np.random.default_rng(0).random((2500, 4000))

    def moments(e: Any) -> tuple[Any, ...]:
        log_sums = jax.nn.logsumexp(-30 * e, 1, keepdims=True)
        mean = ((weights := jax.numpy.exp(-30 * e - log_sums)) * e).sum(1)
        return log_sums[:, 0] - math.log(4000), mean, (weights * (e - mean[:, None]) ** 2).sum(1)

    def ours(workers: int) -> tuple[np.ndarray, ...]:
        law = kernels.gibbs(energy, 30, axis=1, workers=workers)
        return law.log_partition, law.mean, law.variance

    return Workload(ours, _with_jax(moments, energy))


def weighted_logsumexp() -> Workload:
    a, b = 10 * np.random.default_rng(0).random((2, 10**7))
    peers = _with_jax(lambda a, b: jax.nn.logsumexp(a, b=b), a, b)
    peers["SciPy"] = Peer(partial(special.logsumexp, a, b=b), close(1e-13))
    return Workload(lambda workers: kernels.logsumexp(a, b=b, workers=workers), peers)


def condensed() -> Workload:
    x = (bits := random_bits(2048, 12_000)).unpack()
    peer = Peer(lambda: distance.squareform(numpy_kernels.hamming(x), checks=False), equal)
    return Workload(
        lambda workers: kernels.hamming_counts(bits, condensed=True, workers=workers),
        {"NumPy float32": peer},
    )


def union() -> Workload:
    a, b = random_bits(10**4, 10**5), random_bits(10**4, 10**5, seed=1)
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


WORKLOADS = {
    "nearest, 12,000 x 2,048, k = 10": nearest,
    "distinct_columns, 10^5 x 2,048": distinct_columns,
    "greedy_cover, 12,000 x 2,048": greedy_cover,
    "condensed counts, 12,000 x 2,048": condensed,
    "bits @ 16 vectors, 10^5 x 10^4": partial(products, True),
    "16 vectors @ bits, 10^5 x 10^4": partial(products, False),
    "union of bits, 10^5 x 10^4": union,
    "log_partition, 2,500 x 4,000, axis 1": partial(along_an_axis, (2500, 4000), 1),
    "log_partition, 2,500 x 4,000, axis 0": partial(along_an_axis, (2500, 4000), 0),
    "log_partition, 10^6 x 10, axis 1": partial(along_an_axis, (10**6, 10), 1),
    "gibbs, 2,500 x 4,000, axis 1": gibbs_along_rows,
    "logsumexp with weights, 10^7": weighted_logsumexp,
    "jit.log_partition, 1,000 calls on 1,000": log_partition_in_numba,
    "jit.binomial_tail, 5,000 calls": binomial_tail_in_numba,
}
