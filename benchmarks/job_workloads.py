"""The end-to-end jobs. Each side starts from the form of the data that suits it best."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import pacbound as pb
from benchmarks import numpy_jobs
from benchmarks.class_workloads import stump_data, stump_peers
from benchmarks.workload import (
    Peer,
    Row,
    Workload,
    checkpoint_losses,
    close,
    equal,
    random_bits,
    threaded,
)
from pacbound import classes, kernels, vote

FAMILIES = 50


def by_hypothesis(bits, dtype=np.float32):
    octets = bits.words.view(np.uint8)
    return np.unpackbits(octets, axis=1, count=bits.shape[0], bitorder="little").astype(dtype)


def losses(m, n, concentrated=False):
    """Near duplicates, over which the posteriors spread; or the same with one clear winner."""
    bits = random_bits(n, m, 4) ^ random_bits(n, 1, 2, seed=1)
    if concentrated:
        return kernels.BitMatrix.from_chunks([random_bits(n, 1, 3, seed=2), bits[:, 1:]], axis=1)
    return bits


def localized(m, n, concentrated=False):
    bits = losses(m, n, concentrated)
    peer = Peer(partial(numpy_jobs.localized, by_hypothesis(bits), 0.05), close(1e-5))
    return Workload(
        lambda workers: pb.certify(bits, method="localized", workers=workers).bound,
        {"NumPy float32": peer},
    )


def improvement(m, n, concentrated=False):
    """Rules that flip the truth at rates from 1/2 to 1/16, a quarter of them each; or one at 0."""
    truth = random_bits(n, 1, seed=9)
    flips = [random_bits(n, m // 4, halvings, halvings) for halvings in (1, 2, 3, 4)]
    flips[0] = (
        kernels.BitMatrix.from_chunks([np.zeros(n), flips[0][:, 1:]], axis=1)
        if concentrated
        else flips[0]
    )
    bits = kernels.BitMatrix.from_chunks(flips, axis=1) ^ truth
    y = (truth ^ random_bits(n, 1, 4, seed=8)).unpack()[:, 0]

    def ours(workers):
        found = pb.transduce(
            bits, y, labelled=np.arange(n // 2), method="improvement", workers=workers
        )
        return [step.risk for step in found.steps]

    peer = Peer(partial(numpy_jobs.improvement, by_hypothesis(bits), y, 0.025), close(1e-4))
    return Workload(ours, {"NumPy float32": peer})


def select(m, n):
    bits, models = losses(m, n), np.arange(m) // (m // FAMILIES)
    peer = Peer(partial(numpy_jobs.select, by_hypothesis(bits), FAMILIES, 0.05, 0), close(1e-8))
    return Workload(
        lambda workers: pb.select(bits, models, rng=0, workers=workers).excess_bound,
        {"NumPy float32": peer},
    )


def half_sample(m, n):
    bits = losses(m, n)
    peer = Peer(partial(numpy_jobs.half_sample, by_hypothesis(bits, bool), 0.05, 0), close(1e-8))
    return Workload(
        lambda workers: pb.certify(bits, method="half_sample", rng=0, workers=workers).bound,
        {"NumPy": peer},
    )


def _counts_alone(bits, check):
    return {"hamming_counts alone": Peer(lambda: kernels.hamming_counts(bits), check, True)}


def select_columns(m, n):
    x = checkpoint_losses(n, m, binary=True)
    bits = kernels.pack(x)
    peer = Peer(partial(numpy_jobs.select_columns, x.T.astype(np.float32), 0.05), close(1e-9))
    return Workload(
        lambda workers: pb.select(bits, workers=workers).excess_bound, {"NumPy and Numba": peer}
    )


def best_set(m, n):
    """All the risks tie, so nearly every pair must be tested."""
    bits = random_bits(n, m, 2)
    yardstick = _counts_alone(bits, lambda kept, _: equal(len(kept) > 0.9 * m, True))
    return Workload(lambda workers: pb.best_set(bits, workers=workers).indices, yardstick)


def real_best_set(m, n):
    """Some hundreds of the columns survive."""
    x = np.random.default_rng(0).random((n, m)) * np.linspace(0.5, 1, m)
    return Workload(lambda workers: pb.best_set(x, workers=workers).indices)


def _ranks(losses, workers):
    found = pb.rank(losses, workers=workers)
    return np.stack([found.best_rank, found.worst_rank])


def rank(m, n):
    bits = kernels.pack(checkpoint_losses(n, m, binary=True))
    yardstick = _counts_alone(bits, lambda ranks, _: equal(ranks[0, 0] > m / 2, True))
    return Workload(partial(_ranks, bits), yardstick)


def real_rank(m, n):
    return Workload(partial(_ranks, checkpoint_losses(n, m, binary=False)))


def win_share(m, n):
    """Stumps on 10 features, of which three say something."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 10))
    y = X[:, :3] @ [1, 0.6, 0.4] + rng.normal(size=n) > 0
    bits = classes.Stumps(X, grid=np.linspace(-2.5, 2.5, m // 20)).predictions() ^ y
    yardstick = Peer(lambda: pb.certify(bits, method="half_sample", rng=0).bound, close(0.02), True)
    return Workload(
        lambda workers: pb.certify(bits, method="win_share", rng=0, workers=workers).bound,
        {"half_sample": yardstick},
    )


def gaffke_tail(columns, rows):
    a = np.random.default_rng(0).normal(size=(rows, columns)) - 0.05
    peer = Peer(lambda: threaded(numpy_jobs.gaffke_tail, a.T), close(1e-9))
    return Workload(lambda workers: kernels.gaffke_tail(a, workers=workers), {"NumPy": peer})


def out_of_bag(voters, n):
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=n, dtype=np.uint8)
    predictions = np.where(rng.random((voters, n)) < 0.2, 10, y).T
    mask = (rng.random((voters, n)) < 0.368).T

    def ours(workers):
        counts = vote.pair_statistics(predictions, y, mask=mask, workers=workers)
        return counts.joint_errors, counts.overlaps

    peers = {"NumPy float32": numpy_jobs.pair_products, "Python loop": numpy_jobs.pair_loop}
    return Workload(
        ours, {name: Peer(partial(run, predictions, y, mask), equal) for name, run in peers.items()}
    )


def transduce(n, features):
    """The peers see only the labelled half, while the class is built on all the points."""
    X, y = stump_data(n, features)
    half = np.arange(n // 2)

    def ours(workers):
        return pb.transduce(classes.Stumps(X, workers=workers), y, labelled=half).empirical_risk

    return Workload(ours, stump_peers(X[: n // 2], y[: n // 2], n // 2))


def mapped(job, m, n):
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "losses.bits")
    chunks = (random_bits(n, m // 10, 2, seed) for seed in range(10))
    size = kernels.BitMatrix.from_chunks(chunks, axis=1, shape=(n, m), path=path).nbytes
    return Workload(
        lambda workers, kept=folder: job(kernels.BitMatrix.load(path), workers), {}, "memory", size
    )


def _certified(bits, workers):
    return pb.certify(bits, workers=workers).bound


def _selected(bits, workers):
    return pb.select(bits, np.arange(bits.shape[1]) % FAMILIES, rng=0, workers=workers).excess_bound


_MANY, _QUICK = (10**5, 10**4), (5000, 2000)
ROWS = [
    Row("localized bound, {} x {}, diffuse", localized, _MANY, _QUICK),
    Row(
        "localized bound, {} x {}, concentrated",
        partial(localized, concentrated=True),
        _MANY,
        _QUICK,
    ),
    Row("successive improvement, {} x {}, diffuse", improvement, _MANY, _QUICK),
    Row(
        "successive improvement, {} x {}, concentrated",
        partial(improvement, concentrated=True),
        _MANY,
        _QUICK,
    ),
    Row("select, {} in 50 families x {}", select, _MANY, _QUICK),
    Row("select, {} checkpoints x {}", select_columns, (2000, 16_000), (500, 4000)),
    Row("half_sample, {} x {}", half_sample, _MANY, _QUICK),
    Row("best_set, {} tied x {}", best_set, (10**4, 10**4), (2000, 2000)),
    Row("best_set, {} real x {}", real_best_set, (10**4, 2000), (1000, 1000)),
    Row("rank, {} checkpoints x {}", rank, (2000, 10**4), (600, 4000)),
    Row("rank, {} real checkpoints x {}", real_rank, (500, 10**4), (100, 2000)),
    Row("win_share, {} stumps x {}", win_share, (6000, 15_216), (1000, 3000)),
    Row("gaffke_tail, {} x {}", gaffke_tail, (500, 2000), (100, 2000)),
    Row("out-of-bag pairs, {} x {}", out_of_bag, (1000, 20_000), (150, 5000)),
    Row("transduce on stumps, {} x {}", transduce, (10**6, 100), (50_000, 20)),
    Row("certify, {} x {} from disk", partial(mapped, _certified), (10**6, 10**4), (50_000, 2000)),
    Row(
        "select, {} in 50 families x {} from disk",
        partial(mapped, _selected),
        (10**6, 10**4),
        (50_000, 2000),
    ),
]
