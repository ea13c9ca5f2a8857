"""The bounds on strata and on metrics, beside the approximations that guarantee nothing.

python -m benchmarks.strata margins       57 tasks of the sizes of MMLU's, and the time of `rank`
python -m benchmarks.strata forms         rounds, blocks and Hoeffding's bound, as strata shrink
python -m benchmarks.strata metrics FILE...  CSV files with a header and a binary label last
"""

from __future__ import annotations

import sys
import timeit
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import special
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import pacbound as pb
from pacbound._inference.designs import stratified

DELTA, SAMPLES, RESAMPLES = 0.05, 1000, 2000
Z = -special.ndtri(DELTA)
TASKS, SMALLEST, LARGEST = 57, 100, 1534
METRIC_EXAMPLES, METRIC_SAMPLES = 2000, 40


def task_sizes() -> np.ndarray:
    """From 100 to 1,534, mostly small, and about 14,000 in all."""
    return np.round(SMALLEST * (LARGEST / SMALLEST) ** np.linspace(0, 1, TASKS) ** 4.35).astype(int)


def errors(sizes: np.ndarray, models: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Tasks and questions differ in difficulty, and the models in skill."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    difficulty = rng.normal(-0.8, 0.8, len(sizes))[labels] + rng.normal(0, 1.5, len(labels))
    chances = special.expit(difficulty[:, None] + np.linspace(0, 0.02 * models, models))
    return rng.random(chances.shape) < chances, labels


def _clt_margin(values: np.ndarray, labels: np.ndarray) -> float:
    by_task = pd.Series(values, dtype=float).groupby(labels)
    return Z * np.sqrt((by_task.var() / by_task.size()).sum()) / by_task.ngroups


def _margins(sizes: np.ndarray, rng: np.random.Generator) -> tuple[float, ...]:
    """Of one model and of a difference, and then the central limit theorem's for the two."""
    x, labels = errors(sizes, 2, rng)
    one = pb.certify(x[:, 0], strata=labels, delta=DELTA, rng=rng)
    gap = pb.difference(*x.T, strata=labels, delta=2 * DELTA, rng=rng)
    normal = _clt_margin(x[:, 0], labels), _clt_margin(1 * x[:, 0] - x[:, 1], labels)
    return one.bound - one.empirical_risk, gap.upper - gap.estimate, *normal


def margins() -> None:
    rng, sizes = np.random.default_rng(0), task_sizes()
    found = np.array([_margins(sizes, rng) for _ in range(SAMPLES)])
    ratios = found[:, :2] / found[:, 2:]
    print(f"{TASKS} tasks, {sizes.sum():,} examples; margins over the stratified CLT's")
    for name, own in zip(("one model", "a difference"), ratios.T, strict=True):
        print(f"{name}: {own.mean():.3f} (standard error {own.std() / np.sqrt(SAMPLES):.3f})")
    x, labels = errors(sizes, 50, rng)
    calls = {
        "certify, one model": lambda: pb.certify(x[:, 0], strata=labels),
        "rank, 50 models": lambda: pb.rank(x, strata=labels),
        "with intervals": lambda: pb.rank(x, strata=labels, intervals=True, certify_leader=True),
    }
    for name, call in calls.items():
        print(f"{name}: {min(timeit.repeat(call, number=1, repeat=5)) * 1e3:,.0f} ms")


def forms() -> None:
    rng, names = np.random.default_rng(0), ("rounds", "blocks", "hoeffding")
    warnings.filterwarnings("ignore", "tiny strata")
    print(
        "| Sizes | Step | One model: rounds, blocks, Hoeffding | A difference |\n|---|--:|---|---|"
    )
    for smallest, others in [(s, o) for o in (1, 3, 20) for s in (2, 4, 8, 16, 40, 200)]:
        sizes = np.array([smallest, *[200] * others])
        spread = np.sqrt(np.sum(1 / sizes)) / len(sizes)
        by_form = []
        for name in names:
            with mock.patch.object(stratified, "choose_form", return_value=name):
                by_form.append(np.mean([_margins(sizes, rng)[:2] for _ in range(30)], 0) / spread)
        cells = [", ".join(f"{x:.2f}" for x in own) for own in np.transpose(by_form)]
        step = 1 / (smallest * len(sizes) * spread)
        print(f"| {smallest} and {others} x 200 | {step:.2f} | {' | '.join(cells)} |")


def _f1(counts: np.ndarray, y: np.ndarray, flags: np.ndarray) -> np.ndarray:
    return 2 * (counts @ (y & flags)) / (counts @ y + counts @ flags)


def _metric_ratios(y: np.ndarray, flags: np.ndarray, rng: np.random.Generator) -> list[float]:
    """Our margins over the percentile bootstrap's, for F1 and for a difference of two."""
    outcomes, counts = np.unique(np.column_stack([y, flags]), axis=0, return_counts=True)
    resampled = rng.multinomial(len(y), counts / len(y), RESAMPLES)
    first, second = (_f1(resampled, outcomes[:, 0], outcomes[:, j]) for j in (1, 2))
    sample = pb.metric(flags, y, "f1")
    one = pb.certify(sample[0], delta=DELTA)
    gap = pb.difference(sample[0], sample[1], delta=DELTA)
    low, high = np.quantile(first - second, [DELTA / 2, 1 - DELTA / 2])
    return [
        (one.empirical_score - one.score_bound) / (one.empirical_score - np.quantile(first, DELTA)),
        (gap.upper - gap.lower) / (high - low),
    ]


def metrics(*paths: str) -> None:
    """Two classifiers learn on 3,000 rows, and samples are drawn from the others."""
    for path in paths:
        rng, table = np.random.default_rng(0), pd.read_csv(path).sample(frac=1, random_state=0)
        X, labels = scale(pd.get_dummies(table.iloc[:, :-1]).astype(float)), table.iloc[:, -1]
        y = (labels == labels.value_counts().idxmin()).to_numpy()
        models = HistGradientBoostingClassifier(random_state=0), LogisticRegression(max_iter=999)
        flags = np.column_stack([m.fit(X[:3000], y[:3000]).predict(X[3000:]) for m in models])
        draws = rng.integers(len(flags), size=(METRIC_SAMPLES, METRIC_EXAMPLES))
        one, gap = np.mean([_metric_ratios(y[3000:][at], flags[at], rng) for at in draws], axis=0)
        print(f"{Path(path).stem}: F1 {one:.2f}x the bootstrap, and a difference {gap:.2f}x")


if __name__ == "__main__":
    {"margins": margins, "forms": forms, "metrics": metrics}[sys.argv[1]](*sys.argv[2:])
