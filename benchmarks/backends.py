"""The chosen back end beside the others, kernel by kernel: python -m benchmarks.backends."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.timing import best_times
from benchmarks.workload import random_bits
from pacbound import _core, bounds, classes, kernels


def calls() -> dict[str, Callable[..., Any]]:
    x = np.random.default_rng(0).random((2000, 2000))
    long, short, flags = random_bits(16_384, 1024), random_bits(256, 4096), x < 0.5
    trees = classes.Trees(x[:, :10], 3, bins=16, workers=1)
    return {
        "hamming_counts, long columns": partial(kernels.hamming_counts, long),
        "hamming_counts, short columns": partial(kernels.hamming_counts, short),
        "pack": partial(kernels.pack, flags),
        "bits @ matrix": partial(long.matvec, x[:1024, :16]),
        "floyd_warshall, 200": partial(kernels.floyd_warshall, x[:200, :200].copy()),
        "floyd_warshall, 1,000": partial(kernels.floyd_warshall, x[:1000, :1000].copy()),
        "squared distances": partial(kernels.column_distances, x[:, :500], None, "squared"),
        "pair_variance": partial(kernels.pair_variance, x[:, :200], scale=0.5),
        "logsumexp": partial(kernels.logsumexp, x),
        "logsumexp, axis 0": partial(kernels.logsumexp, x, 0),
        "logsumexp, rows of 10": partial(kernels.logsumexp, x.reshape(-1, 10), 1),
        "gibbs": partial(kernels.gibbs, x, 3.0, axis=1),
        "kl_inverse": partial(bounds.kl_inverse, x[:200], 0.1),
        "gaffke_tail": partial(kernels.gaffke_tail, x[:, :200] - 0.52),
        "trees": lambda workers: trees.best_tree(flags[:, 10]),
    }


def main() -> None:
    names = kernels.backends()[:-1] or kernels.backends()

    def on(name: str, call: Callable[..., Any]) -> None:
        _core.use_backend(name)
        call(workers=1)

    print(f"| One thread, ms | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for work, call in calls().items():
        times, _ = best_times({name: partial(on, name, call) for name in names})
        print(f"| {work} | {' | '.join(f'{times[name] * 1e3:.3g}' for name in names)} |")


if __name__ == "__main__":
    main()
