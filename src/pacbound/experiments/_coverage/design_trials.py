"""Trials of the bounds on strata and metrics, of verdicts, and of the ranks' own intervals.

In each problem the models tie, and come sorted by their results. The strata's rows are sorted too.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, cast, get_args

import numpy as np
from scipy import special

import pacbound
from pacbound._evaluation.metrics import MetricName
from pacbound._inference.certify.certify import MethodOrAuto
from pacbound.experiments._coverage.trials import SEEDS, Check, Generator, Trial, against

MODELS = 4
WIDEST = 0.45
# Each stratum's size and error rate, and the weights. Between them they reach all four bounds.
STRATA: dict[str, tuple[list[int], list[float], str]] = {
    "opposed strata": ([30, 45, 30, 90, 60, 30], [0.1, 0.9, 0.2, 0.7, 0.05, 0.5], "equal"),
    "rare errors in strata": ([60, 200, 80], [0.03, 0.002, 0.01], "equal"),
    "two strata": ([40, 160], [0.4, 0.1], "equal"),
    "a tiny stratum": ([4, 100, 100, 100], [0.5, 0.3, 0.2, 0.4], "equal"),
    "strata by size": ([1, 3, 50, 150], [0.9, 0.5, 0.1, 0.3], "size"),
}
SEEDED_STRATA = {"six sorted strata": ([40, 40, 60, 60, 200, 200], [0.3] * 6, "equal")}
# The number of examples, the share of positives, and how far their scores lie above the others'.
POPULATIONS = {"common positives": (200, 0.4, 1.5), "rare positives": (400, 0.1, 2.5)}

# A sample, the true score of every model in it, and the options that go with it.
Draw = Callable[[Generator], tuple[pacbound.Sample, float, dict[str, Any]]]


def _plain(rng: Generator) -> tuple[pacbound.Sample, float, dict[str, Any]]:
    return pacbound.Sample(values=rng.random((150, MODELS)) < 0.7, scores=True), 0.7, {}


def _skewed(rng: Generator) -> tuple[pacbound.Sample, float, dict[str, Any]]:
    return pacbound.Sample(values=1 - rng.random((100, MODELS)) ** 4, scores=True), 0.8, {}


def _stratified(problem: str, rng: Generator) -> tuple[pacbound.Sample, float, dict[str, Any]]:
    sizes, risks, weights = (STRATA | SEEDED_STRATA)[problem]
    labels = np.repeat(np.arange(len(sizes)), sizes)
    is_right = rng.random((len(labels), MODELS)) >= np.repeat(risks, sizes)[:, None]
    is_right = is_right[np.lexsort((is_right.sum(axis=1), labels))]
    truth = 1 - np.average(risks, weights=sizes if weights == "size" else None)
    sample = pacbound.Sample(values=is_right, strata=labels.tolist(), scores=True)
    return sample, float(truth), {"stratum_weights": weights}


def _true_metric(name: str, share: float, shift: float) -> float:
    """Scores are normal with a variance of 1, and a classifier cuts halfway between the means."""
    right = float(special.ndtr(shift / 2))
    hits, misses, false_alarms = share * right, share * (1 - right), (1 - share) * (1 - right)
    others = {
        "precision": hits / (hits + false_alarms),
        "f1": 2 * hits / (2 * hits + misses + false_alarms),
        "roc_auc": float(special.ndtr(shift / np.sqrt(2))),
    }
    return others.get(name, right)


def _by_metric(
    name: MetricName, problem: str, rng: Generator
) -> tuple[pacbound.Sample, float, dict[str, Any]]:
    n, share, shift = POPULATIONS[problem]
    y = rng.random(n) < share
    noise = (rng.normal(size=(n, 1)) + rng.normal(size=(n, MODELS))) / np.sqrt(2)
    rows = np.lexsort((noise.sum(axis=1), y))
    values = (shift * y[:, None] + noise)[rows]
    sample = pacbound.metric(values if name == "roc_auc" else values > shift / 2, y[rows], name)
    return sample, _true_metric(name, share, shift), {}


def _outside(lower: Any, upper: Any, truth: float) -> Trial:
    return Trial(bool(np.any((truth < lower) | (truth > upper))), float(np.mean(upper - lower)) / 2)


def _judged(
    function: str, sample: pacbound.Sample, truth: float, rng: Generator, options: dict[str, Any]
) -> Trial:
    found: Any
    if function.startswith("difference"):
        margin = 0 if function.endswith("margin") else None
        found = pacbound.difference(sample[0], sample[1], margin=margin, **options)
        interval = _outside(found.lower, found.upper, 0.0)
        return interval._replace(failed=interval.failed or found.verdict == "fail")
    sample = sample[np.argsort(-np.mean(sample.values, axis=0), kind="stable")]
    if function == "best_set":
        found = pacbound.best_set(sample, **options)
        return Trial(rng.integers(MODELS) not in found.indices, found.regret_bound)
    if function == "rank":
        found = pacbound.rank(sample, intervals=True, **options)
        ranks = 1 + rng.permutation(MODELS)  # any one way of breaking the ties
        is_wrong = np.any((ranks < found.best_rank) | (ranks > found.worst_rank))
        intervals = _outside(found.lower, found.upper, truth)
        return intervals._replace(failed=intervals.failed or bool(is_wrong))
    method = "auto" if function == "certify" else cast(MethodOrAuto, function)
    return against(pacbound.certify(sample, method=method, **options).bound, 1 - truth)


def _trial(function: str, draw: Draw, rng: Generator, delta: float) -> Trial:
    sample, truth, options = draw(rng)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "tiny strata")
        return _judged(function, sample, truth, rng, {"delta": delta, "rng": rng} | options)


def _one_sorted_model(rng: Generator) -> tuple[pacbound.Sample, float, dict[str, Any]]:
    """Its errors come last in each stratum."""
    sizes, (risk, *_), weights = SEEDED_STRATA["six sorted strata"]
    is_right = np.concatenate([np.sort(rng.random(size) < risk) for size in sizes]) == 0
    labels = np.repeat(np.arange(len(sizes)), sizes).tolist()
    sample = pacbound.Sample(values=is_right[:, None], strata=labels, scores=True)
    return sample, 1 - risk, {"stratum_weights": weights}


def _with_seed(
    draw: Draw, seed: int | None, rng: Generator
) -> tuple[pacbound.Sample, float, dict[str, Any]]:
    sample, truth, options = draw(rng)
    return sample, truth, options | {"rng": seed}


def seeded_design_checks() -> Iterator[Check]:
    """With one seed in every trial, or none."""
    partial = functools.partial
    for label, seed in SEEDS.items():
        trial = partial(_trial, "certify", partial(_with_seed, _one_sorted_model, seed))
        yield Check("certify:strata", f"one sorted model, {label}", trial, WIDEST)
        for function in ("certify", "difference", "best_set", "rank"):
            for problem in SEEDED_STRATA:
                draw = partial(_with_seed, partial(_stratified, problem), seed)
                trial = partial(_trial, function, draw)
                yield Check(f"{function}:strata", f"{problem}, {label}", trial, WIDEST)
            draw = partial(_with_seed, partial(_by_metric, "roc_auc", "common positives"), seed)
            trial = partial(_trial, function, draw)
            yield Check("metric:roc_auc", f"{function}, {label}", trial, WIDEST)


def design_checks() -> Iterator[Check]:
    def check(bound: str, problem: str, function: str, draw: Draw) -> Check:
        return Check(bound, problem, functools.partial(_trial, function, draw), WIDEST)

    for problem, draw in (("tied coins", _plain), ("tied and skewed", _skewed)):
        yield check("difference:margin", problem, "difference:margin", draw)
        yield check("rank:intervals", problem, "rank", draw)
    functions = ("certify", "difference", "best_set", "rank")
    for problem in STRATA:
        for function in functions:
            yield check(
                f"{function}:strata", problem, function, functools.partial(_stratified, problem)
            )
    for name in get_args(MetricName):
        winners = ("shortlist", "averaged_holdout") if name in ("precision", "f1") else ()
        for problem in POPULATIONS:
            for function in (*functions, *winners):
                by_metric = functools.partial(_by_metric, name, problem)
                yield check(f"metric:{name}", f"{function}, {problem}", function, by_metric)
