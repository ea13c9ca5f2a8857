"""Exact trees, on CSV files with a header and the label last.

python -m benchmarks.trees speed FILE BINS DEPTH   beside STreeD and ConTree, on one thread each
python -m benchmarks.trees growth                  ten times the points
python -m benchmarks.trees study FILE...           the small tree, beside CART with a hold-out
python -m benchmarks.trees deep FILE...            the deep tree, beside CART at its best
"""

from __future__ import annotations

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.tree import DecisionTreeClassifier

from benchmarks.real_data import features_and_target
from benchmarks.timing import best_times
from pacbound import bounds, classes, estimators, kernels
from pacbound._inference.accounting.budget import Budget
from pacbound.estimators._examples import draws_on

PEER_SECONDS, RUNS = 30, 3
HOLDOUTS, SMALL_SAMPLE, SMALL_RUNS, LARGE_RUNS = (0.1, 0.2, 0.3), 300, 30, 5
PRICES = np.array([0, 0.5, 1, 2, 4, 8])  # of a leaf, in examples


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
            ours = estimators.CertifiedTreeClassifier(3, random_state=seed).fit(X, y)
            models = [(ours, ours.bound_), _cart(X, y, 3, seed), _cart(X, y, None, seed)]
            found.append([(1 - model.score(X_test, y_test), bound) for model, bound in models])
        cells = (f"{error:.3f}, {bound:.3f}" for error, bound in np.mean(found, axis=0))
        print(f"| {Path(path).stem} | {len(y):,} | {' | '.join(cells)} |", flush=True)


def _tuned_cart(X: np.ndarray, y: np.ndarray, holdout: float, seed: int) -> tuple[object, float]:
    """Its pruning and its criterion are cross-validated. It holds out the deep tree's own rows."""
    generator, _ = draws_on(X, y, seed, Budget(0.05))
    judge, grow = np.split(generator.permutation(len(y)), [round(holdout * len(y))])
    grid = {"ccp_alpha": PRICES / len(grow), "criterion": ["gini", "entropy"]}
    search = GridSearchCV(DecisionTreeClassifier(random_state=seed), grid, cv=KFold(3))
    errors = np.sum(search.fit(X[grow], y[grow]).predict(X[judge]) != y[judge])
    return search, bounds.binomial_tail(errors, len(judge), 0.05)


def _deep_run(X: np.ndarray, y: np.ndarray, size: float, seed: int) -> list[list[float]]:
    """For each hold-out: CART's test error and bound, and ours with our seconds."""
    X, X_test, y, y_test = train_test_split(X, y, train_size=size, random_state=seed)
    found = []
    for holdout in HOLDOUTS:
        cart, bound = _tuned_cart(X, y, holdout, seed)
        ours = estimators.CertifiedTreeClassifier(
            None, holdout=holdout, random_state=seed, workers=1
        )
        start = time.perf_counter()
        ours.fit(X, y)
        seconds = time.perf_counter() - start
        errors = [1 - model.score(X_test, y_test) for model in (cart, ours)]
        found.append([errors[0], bound, errors[1], ours.bound_, seconds])
    return found


def deep(*paths: str) -> None:
    """Each line is at the hold-out that gives CART its lowest mean bound."""
    for path in paths:
        X, y = features_and_target(path)
        for size, runs in ((SMALL_SAMPLE, SMALL_RUNS), (0.8, LARGE_RUNS)):
            found = np.array(
                Parallel(-1)(delayed(_deep_run)(X, y, size, seed) for seed in range(runs))
            )
            best = found[:, :, 1].mean(axis=0).argmin()
            mean, error = found[:, best].mean(axis=0), stats.sem(found[:, best])
            cells = [Path(path).stem, size, f"{HOLDOUTS[best]:.0%}"]
            cells += [f"{mean[0]:.4f}, {mean[1]:.4f}", f"{mean[2]:.4f}, {mean[3]:.4f}"]
            cells += [f"{error[2]:.4f}, {error[3]:.4f}", f"{mean[4]:.2f}"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    {"speed": speed, "growth": growth, "study": study, "deep": deep}[sys.argv[1]](*sys.argv[2:])
