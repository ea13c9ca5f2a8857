"""Exact trees, on CSV files with a header and the label last.

python -m benchmarks.trees speed FILE BINS DEPTH   beside STreeD and ConTree, on one thread each
python -m benchmarks.trees growth                  ten times the points
python -m benchmarks.trees study FILE...           the certified tree, beside CART with a hold-out
"""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from benchmarks.studies import features_and_target
from benchmarks.timing import best_times
from pacbound import bounds, classes, estimators, kernels

PEER_SECONDS, RUNS = 30, 3


def speed(path: str, bins: str, depth: str) -> None:
    """The peers get their features ready binned, and pacbound's time includes its binning."""
    from pycontree import ConTree
    from pystreed import STreeDClassifier

    (X, y), levels = features_and_target(path), int(depth)
    grid = classes.quantile_grid(X, int(bins))
    holds = np.hstack([x[:, None] >= cuts for x, cuts in zip(X.T, grid, strict=True)]) * 1
    ranks = np.transpose([cuts.searchsorted(x, "right") for x, cuts in zip(X.T, grid, strict=True)])
    limits = {"max_depth": levels, "time_limit": PEER_SECONDS}
    peers = {"STreeD": (STreeDClassifier(cost_complexity=0, **limits), holds)}
    peers["ConTree"] = ConTree(**limits), np.ascontiguousarray(ranks, float)
    make = partial(classes.Trees, X, levels, grid=grid, workers=1)
    trees, two, warm = make(), make(workers=2), (1 - 2.0 * y) / 500
    calls = {
        "ours": lambda: make().best_tree(y),
        "search": partial(trees.best_tree, y),
        "two threads": partial(two.best_tree, y),
        "log_partition": partial(trees.log_partition, warm),
        "marginals": partial(trees.marginals, warm),
    }
    times, results = best_times(calls | {k: partial(m.fit, D, y) for k, (m, D) in peers.items()})
    errors = [
        np.sum(results["ours"].labels != y),
        *(np.sum(m.predict(D) != y) for m, D in peers.values()),
    ]
    print(
        f"{trees}, {kernels.backend()}: {times['ours']:.3f} s; errors {list(map(int, errors))};",
        *(f"{times[name] / times['ours']:.0f}x {name};" for name in peers),
        f"log_partition {times['log_partition'] / times['search']:.1f} searches;",
        f"marginals {times['marginals'] / times['log_partition']:.1f} log_partitions;",
        f"two threads {times['search'] / times['two threads']:.2f}",
    )


def growth() -> None:
    rng, calls = np.random.default_rng(0), {}
    for n in (10**4, 10**5, 10**6):
        X = rng.random((n, 10))
        y = rng.random(n) < X[:, 0]
        make = partial(classes.Trees, X, 3, bins=8, workers=1)
        calls["search", n] = partial(make().best_tree, y)
        calls["with the index", n] = lambda make=make, y=y: make().best_tree(y)
    print(best_times(calls)[0])


def _cart(X: np.ndarray, y: np.ndarray, depth: int | None, seed: int) -> tuple[object, float]:
    grow, judge, y_grow, y_judge = train_test_split(X, y, test_size=0.3, random_state=seed)
    tree = DecisionTreeClassifier(max_depth=depth, random_state=seed).fit(grow, y_grow)
    return tree, bounds.binomial_tail(np.sum(tree.predict(judge) != y_judge), len(judge), 0.05)


def study(*paths: str) -> None:
    for path in paths:
        found = []
        for seed in range(RUNS):
            X, X_test, y, y_test = train_test_split(
                *features_and_target(path), test_size=0.2, random_state=seed
            )
            ours = estimators.CertifiedTreeClassifier(random_state=seed).fit(X, y)
            models = [(ours, ours.bound_), _cart(X, y, 3, seed), _cart(X, y, None, seed)]
            found.append([(1 - model.score(X_test, y_test), bound) for model, bound in models])
        cells = (f"{error:.3f}, {bound:.3f}" for error, bound in np.mean(found, axis=0))
        print(f"| {Path(path).stem} | {len(y):,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    {"speed": speed, "growth": growth, "study": study}[sys.argv[1]](*sys.argv[2:])
