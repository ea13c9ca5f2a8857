"""The end-to-end jobs. Each side starts from the form of the data that suits it best."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import pacbound as pb
from benchmarks import numpy_jobs, numpy_kernels
from benchmarks.kernel_workloads import equal, stump_data, tree_errors
from benchmarks.workload import WORKLOADS, Peer, Workload, close, random_bits, threaded
from pacbound import classes, kernels, vote

N, M = 10**4, 10**5


def by_hypothesis(bits, dtype=np.float32):
    octets = bits.words.view(np.uint8)
    return np.unpackbits(octets, axis=1, count=bits.shape[0], bitorder="little").astype(dtype)


def losses(concentrated=False):
    """Near duplicates, over which the posteriors spread; or the same with one clear winner."""
    bits = random_bits(N, M, 4) ^ random_bits(N, 1, 2, seed=1)
    if concentrated:
        return kernels.BitMatrix.from_chunks([random_bits(N, 1, 3, seed=2), bits[:, 1:]], axis=1)
    return bits


def localized(concentrated):
    bits = losses(concentrated)
    peer = Peer(partial(numpy_jobs.localized, by_hypothesis(bits), 0.05), close(1e-5))
    return Workload(
        lambda workers: pb.certify(bits, method="localized", workers=workers).bound,
        {"NumPy float32": peer},
    )


def improvement(concentrated):
    """Rules that flip the truth at rates from 1/2 to 1/16, a quarter of them each; or one at 0."""
    truth = random_bits(N, 1, seed=9)
    flips = [random_bits(N, M // 4, halvings, halvings) for halvings in (1, 2, 3, 4)]
    flips[0] = (
        kernels.BitMatrix.from_chunks([np.zeros(N), flips[0][:, 1:]], axis=1)
        if concentrated
        else flips[0]
    )
    bits = kernels.BitMatrix.from_chunks(flips, axis=1) ^ truth
    y = (truth ^ random_bits(N, 1, 4, seed=8)).unpack()[:, 0]

    def ours(workers):
        found = pb.transduce(
            bits, y, labelled=np.arange(N // 2), method="improvement", workers=workers
        )
        return [step.risk for step in found.steps]

    peer = Peer(partial(numpy_jobs.improvement, by_hypothesis(bits), y, 0.025), close(1e-4))
    return Workload(ours, {"NumPy float32": peer})


def select():
    bits, models = losses(), np.arange(M) // (M // 50)
    peer = Peer(partial(numpy_jobs.select, by_hypothesis(bits), 50, 0.05, 0), close(1e-8))
    return Workload(
        lambda workers: pb.select(bits, models, rng=0, workers=workers).excess_bound,
        {"NumPy float32": peer},
    )


def half_sample():
    bits = losses()
    peer = Peer(partial(numpy_jobs.half_sample, by_hypothesis(bits, bool), 0.05, 0), close(1e-8))
    return Workload(
        lambda workers: pb.certify(bits, method="half_sample", rng=0, workers=workers).bound,
        {"NumPy": peer},
    )


def best_set():
    """All the risks tie, so nearly every pair must be tested."""
    bits = random_bits(N, 10**4, 2)
    yardstick = Peer(
        lambda: kernels.hamming_counts(bits), lambda kept, counts: equal(len(kept) > 9000, True)
    )
    return Workload(
        lambda workers: pb.best_set(bits, workers=workers), {"hamming_counts alone": yardstick}
    )


def real_best_set():
    """Some hundreds of the columns survive."""
    x = np.random.default_rng(0).random((2000, 10**4)) * np.linspace(0.5, 1, 10**4)
    return Workload(lambda workers: pb.best_set(x, workers=workers))


def rank():
    bits = kernels.pack(np.random.default_rng(0).random((N, 2000)) < np.linspace(0.1, 0.5, 2000))
    yardstick = Peer(
        lambda: kernels.hamming_counts(bits),
        lambda found, _: equal(found.best_rank[-1] > 1500, True),
    )
    return Workload(
        lambda workers: pb.rank(bits, workers=workers), {"hamming_counts alone": yardstick}
    )


def win_share():
    """Stumps at 300 thresholds on each of 10 features, of which three say something."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15_216, 10))
    y = X[:, :3] @ [1, 0.6, 0.4] + rng.normal(size=len(X)) > 0
    bits = pb.classes.Stumps(X, grid=np.linspace(-2.5, 2.5, 300)).predictions() ^ y
    yardstick = Peer(lambda: pb.certify(bits, method="half_sample", rng=0).bound, close(0.01))
    return Workload(
        lambda workers: pb.certify(bits, method="win_share", rng=0, workers=workers).bound,
        {"half_sample": yardstick},
    )


def gaffke_tail():
    a = np.random.default_rng(0).normal(size=(2000, 500)) - 0.05
    peer = Peer(lambda: threaded(numpy_jobs.gaffke_tail, a.T), close(1e-9))
    return Workload(lambda workers: kernels.gaffke_tail(a, workers=workers), {"NumPy": peer})


def out_of_bag():
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=20_000, dtype=np.uint8)
    predictions = np.where(rng.random((1000, 20_000)) < 0.2, 10, y).T
    mask = (rng.random((1000, 20_000)) < 0.368).T

    def ours(workers):
        counts = vote.pair_statistics(predictions, y, mask=mask, workers=workers)
        return counts.joint_errors, counts.overlaps

    peers = {"NumPy float32": numpy_jobs.pair_products, "Python loop": numpy_jobs.pair_loop}
    return Workload(
        ours, {name: Peer(partial(run, predictions, y, mask), equal) for name, run in peers.items()}
    )


def transduce():
    """The tree sees only the labelled half, while the class is built on all the points."""
    X, y = stump_data(10**6, 100)
    half = np.arange(len(y) // 2)

    def ours(workers):
        return pb.transduce(classes.Stumps(X, workers=workers), y, labelled=half).empirical_risk

    peer = Peer(lambda: tree_errors(X[: len(half)], y[half]) / len(half), close(1e-5))
    by_sorting = Peer(
        lambda: numpy_kernels.least_stump_errors(X[: len(half)], y[half]) / len(half), close(1e-5)
    )
    return Workload(ours, {"scikit-learn": peer, "NumPy float32": by_sorting})


def mapped(job):
    folder = tempfile.TemporaryDirectory()
    path, chunks = (
        Path(folder.name, "losses.bits"),
        (random_bits(N, M, 2, seed) for seed in range(10)),
    )
    size = kernels.BitMatrix.from_chunks(chunks, axis=1, shape=(N, 10 * M), path=path).nbytes
    return Workload(
        lambda workers, kept=folder: job(kernels.BitMatrix.load(path), workers=workers),
        {},
        "memory",
        size,
    )


WORKLOADS |= {
    "localized bound, 10^5 x 10^4, diffuse": partial(localized, False),
    "localized bound, concentrated": partial(localized, True),
    "successive improvement, 10^5 x 10^4, diffuse": partial(improvement, False),
    "successive improvement, concentrated": partial(improvement, True),
    "select, 10^5 in 50 families x 10^4": select,
    "half_sample, 10^5 x 10^4": half_sample,
    "best_set, 10^4 x 10^4": best_set,
    "best_set, 10^4 real x 2,000": real_best_set,
    "rank, 2,000 x 10^4": rank,
    "win_share, 6,000 stumps x 15,216": win_share,
    "gaffke_tail, 500 x 2,000": gaffke_tail,
    "out-of-bag pairs, 1,000 x 20,000": out_of_bag,
    "transduce on stumps, 10^6 x 100": transduce,
    "certify, 10^6 x 10^4 from disk": partial(mapped, pb.certify),
    "select, 10^6 in 50 families x 10^4 from disk": partial(
        mapped, partial(pb.select, models=np.arange(10 * M) % 50, rng=0)
    ),
}
