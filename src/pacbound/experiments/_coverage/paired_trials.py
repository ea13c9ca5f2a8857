"""Trials of the bounds on real losses, clusters, pairs, ranks, races and thresholds."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

import pacbound
from pacbound._evaluation.threshold import Control
from pacbound.experiments._coverage.trials import (
    PROBLEMS,
    Check,
    Drawn,
    Generator,
    Problem,
    Trial,
    against,
)


def _rare_large(n: int, m: int, rng: Generator) -> Drawn:
    """Most samples hold none of the losses of 1, which are half of the risk."""
    chances = np.linspace(0.005, 0.006, m)
    losses = np.where(rng.random((n, m)) < chances, 1, 0.01 * rng.random((n, m)))
    return losses, chances + (1 - chances) / 200


def _tied_and_skewed(n: int, m: int, rng: Generator) -> Drawn:
    return rng.random((n, m)) ** 4, np.full(m, 0.2)


STRAINING = {
    **{name: PROBLEMS[name] for name in ("tied", "one winner", "ten examples", "real losses")},
    "tied and skewed": Problem(200, 30, _tied_and_skewed, binary=False),
    "rare large losses": Problem(100, 10, _rare_large, binary=False),
}


def _winner(problem: Problem, rng: Generator, delta: float) -> Trial:
    losses, risks = problem.sample(rng)
    found: Any = pacbound.certify(losses, method="gaffke", delta=delta)
    return against(found.bound, risks[found.index])


def _mean(problem: Problem, rng: Generator, delta: float) -> Trial:
    losses, risks = problem.sample(rng)
    found: Any = pacbound.mean_interval(losses[:, 0], method="gaffke", delta=delta)
    return Trial(not found.lower <= risks[0] <= found.upper, (found.upper - found.lower) / 2)


def _difference(problem: Problem, rng: Generator, delta: float) -> Trial:
    losses, risks = problem.sample(rng)
    found = pacbound.difference(losses[:, 0], losses[:, -1], delta=delta)
    is_inside = found.lower <= risks[0] - risks[-1] <= found.upper
    return Trial(not is_inside, (found.upper - found.lower) / 2)


def _set_and_regret(found: Any, kept: np.ndarray, risks: np.ndarray) -> Trial:
    gap = against(found.regret_bound or 0, risks[found.leader] - risks.min())
    too_low = found.regret_bound is not None and gap.failed
    return Trial(risks.argmin() not in kept or too_low, gap.width)


def _regret(problem: Problem, rng: Generator, delta: float) -> Trial:
    losses, risks = problem.sample(rng)
    found = pacbound.best_set(losses, delta=delta)
    return _set_and_regret(found, found.indices, risks)


def _ranks(found: Any, risks: np.ndarray) -> Trial:
    """The width is a share of all the ranks, scaled to stand beside the widths of risks."""
    ranks = 1 + np.argsort(np.argsort(risks, kind="stable"))
    is_outside = (ranks < found.best_rank) | (ranks > found.worst_rank)
    return Trial(
        bool(is_outside.any()), np.mean(found.worst_rank - found.best_rank) / len(risks) / 4
    )


def _ranked(problem: Problem, rng: Generator, delta: float) -> Trial:
    losses, risks = problem.sample(rng)
    return _ranks(pacbound.rank(losses, delta=delta), risks)


def _two_equal(rng: Generator, delta: float) -> Trial:
    """Fails if either model is said not to be the best."""
    found = pacbound.rank(rng.random((2000, 2)) < 0.5, delta=delta)
    return Trial(bool(np.max(found.best_rank) > 1), found.regret_bound)


def _raced(pooled: bool, problem: Problem, rng: Generator, delta: float) -> Trial:
    """Looks after each batch, and stops as soon as the race is wrong."""
    losses, risks = problem.sample(rng)
    race = pacbound.Race(len(risks), delta=delta, pooled=pooled)
    for batch in np.array_split(losses, 10):
        race.update(batch[:, race.active])
        trial = _set_and_regret(race, race.active, risks)
        if trial.failed:
            break
    return trial


def _clustered(function: str, by_size: bool, rng: Generator, delta: float) -> Trial:
    """Up to ten samples to a question, which a model mostly gets all right or all wrong."""
    sizes = rng.choice([2, 10], 60) if by_size else np.full(60, 10)
    groups = np.repeat(np.arange(60), sizes)
    is_hard = rng.random((60, 3)) < np.where(sizes == 2, 0.1, 0.4)[:, None]
    losses = is_hard[groups] ^ (rng.random((len(groups), 3)) < 0.02)
    risks = np.full(3, 0.02 + 0.96 * (0.35 if by_size else 0.4))
    options: dict[str, Any] = {"groups": groups, "largest_group": 10 if by_size else None}
    found: Any
    if function == "difference":
        found = pacbound.difference(losses[:, 0], losses[:, 1], delta=delta, **options)
        return Trial(not found.lower <= 0 <= found.upper, (found.upper - found.lower) / 2)
    found = getattr(pacbound, function)(losses, delta=delta, **options)
    if function == "certify":
        return against(found.bound, risks[0])
    return (
        _ranks(found, risks) if function == "rank" else _set_and_regret(found, found.indices, risks)
    )


def _thresholded(control: Control, problem: str, rng: Generator, delta: float) -> Trial:
    """A value x is uniform on a lattice, and positive with probability x or, if flat, 0.7999."""
    n, steps = {"tied values": (500, 20), "40 examples": (40, 10_000)}.get(problem, (1000, 10_000))
    lattice = (np.arange(steps) + 0.5) / steps
    chances = np.full(steps, 0.7999) if problem == "flat" else lattice
    drawn = rng.integers(steps, size=n)
    positive, level = rng.random(n) < chances[drawn], 0.8 if control == "precision" else 0.2
    y = ~positive if control == "risk" else positive
    found = pacbound.certify_threshold(lattice[drawn], y, control=control, level=level, delta=delta)
    flagged = found.predict(lattice)
    if control in ("precision", "risk"):
        return against(0.2, np.mean(1 - chances[flagged]) if flagged.any() else 0)
    among, errs = (
        (1 - chances, flagged) if control == "false_positive_rate" else (chances, ~flagged)
    )
    return against(0.2, among[errs].sum() / among.sum())


def paired_checks(delta: float) -> Iterator[Check]:
    trials: dict[str, Any] = {
        "mean_interval:gaffke": _mean,
        "difference": _difference,
        "best_set:regret": _regret,
        "rank": _ranked,
        "Race": functools.partial(_raced, False),
        "Race:pooled": functools.partial(_raced, True),
    }
    for name, problem in STRAINING.items():
        widest = 2 * np.sqrt(np.log(problem.m * problem.n / delta) / problem.n)
        for bound, trial in trials.items():
            yield Check(bound, name, functools.partial(trial, problem), widest)
        if name not in PROBLEMS:
            yield Check("gaffke", name, functools.partial(_winner, problem), widest)
    yield Check("rank:ties", "two equal models", _two_equal, 0.1)
    for function in ("certify", "best_set", "rank", "difference"):
        for name, by_size in (("ten to a question", False), ("unequal clusters", True)):
            yield Check(
                f"{function}:groups", name, functools.partial(_clustered, function, by_size), 0.35
            )
    for control in get_args(Control):
        for name in ("calibrated", "tied values", "flat", "40 examples"):
            trial = functools.partial(_thresholded, control, name)
            yield Check(
                f"threshold:{control}", name, trial, 0.15 if name == "calibrated" else np.inf
            )
