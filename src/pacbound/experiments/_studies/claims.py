"""The talks' headline claims as experiments. docs/talks.md shows what each one gives."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pacbound import oracle
from pacbound._base._stored import stored
from pacbound._inference.certify.certify import certify
from pacbound._inference.select.select import select
from pacbound._inference.transduce.transduce import transduce
from pacbound.classes import Thresholds
from pacbound.experiments._design import Experiment, SizedFigure
from pacbound.experiments._laws import IntervalLaw, MarginLaw
from pacbound.experiments._studies.rates import (
    checked_sizes,
    draw_rates,
    fewer_when_large,
    with_slopes,
)
from pacbound.experiments._tables import Row, grouped

DELTA = 0.05
EXPONENTS = (1, 2, 4)
GRID_STEP = 4  # each family has so many times the thresholds of the one before


def _shifted_grid(size: int, rng: np.random.Generator) -> np.ndarray:
    """Evenly spaced, and shifted apart from the sample, so that no threshold is just the best."""
    return (np.arange(size) + rng.random()) / size


def _fast_slope(kappa: float) -> float:
    return -kappa / (2 * kappa - 1)


def _design(
    name: str,
    replicate: Callable[..., Any],
    settings: list[Row],
    replications: int | Sequence[int],
    draw: Callable[..., None],
) -> Experiment:
    """One whose rows are the points of lines against n, each with a `kappa`."""
    return Experiment(
        name=name,
        replicate=replicate,
        settings=settings,
        replications=replications,
        summarise=with_slopes,
        draw=draw,
    )


@stored("_localization")
def _localization(setting: Row, rng: np.random.Generator) -> list[Row]:
    n = setting["n"]
    x, y = IntervalLaw().sample(n, rng)
    members = Thresholds(x, grid=_shifted_grid(n, rng))
    return [
        {"method": name, "n_times_bound": n * certify(members, y=y, method=name, delta=DELTA).bound}
        for name in ("seeger", "localized")
    ]


@stored("_draw_localization")
def _draw_localization(table: list[Row], ax: Any) -> None:
    for colour, ((method,), rows) in enumerate(grouped(table, "method").items()):
        sizes, values = (np.array([row[name] for row in rows]) for name in ("n", "n_times_bound"))
        errors = [row.get("standard_error", 0) for row in rows]
        ax.errorbar(sizes, values, errors, fmt="o-", color=f"C{colour}", capsize=3, label=method)
        if method == "seeger":  # log N for the grid, and log(2 sqrt(N) / delta)
            theory, label = np.log(2 * sizes**1.5 / DELTA), "theory: log(2 N^1.5 / delta)"
        else:
            theory, label = np.full(len(sizes), values.mean()), "theory: a constant"
        ax.plot(sizes, theory, "--", color=f"C{colour}", linewidth=1, label=label)
    ax.set(xscale="log", xlabel="examples N, and thresholds", ylabel="N x bound")
    ax.set(ylim=(0, None), title="Localization removes log N")
    ax.legend(fontsize=8)


def localization(
    *, sizes: Sequence[int] = (10**2, 10**3, 10**4, 10**5, 10**6), replications: int | None = None
) -> Experiment:
    settings: list[Row] = [{"n": n} for n in checked_sizes(sizes)]
    return Experiment(
        name="localization",
        replicate=_localization,
        settings=settings,
        replications=fewer_when_large(settings, 100, 1e7) if replications is None else replications,
        draw=SizedFigure(_draw_localization, 7, 4),
    )


@stored("_adaptation")
def _adaptation(setting: Row, rng: np.random.Generator) -> list[Row]:
    n, law = setting["n"], MarginLaw(setting["kappa"])
    x, y = law.sample(n, rng)
    sizes = [GRID_STEP**k for k in range(1, math.ceil(math.log(n, GRID_STEP)) + 1)]
    classes = [Thresholds(x, grid=_shifted_grid(size, rng)) for size in sizes]
    found = select(classes, y=y, delta=DELTA, rule="catoni", rng=rng)
    lines = {
        "the choice's excess risk": law.excess_risk(found.rule),
        "its bound": found.excess_bound,
    }
    theory = _fast_slope(law.kappa)
    return [{"line": line, "value": value, "theory_slope": theory} for line, value in lines.items()]


def adaptation(
    *,
    sizes: Sequence[int] = (1000, 3000, 10_000, 30_000, 100_000),
    replications: int | None = None,
) -> Experiment:
    settings: list[Row] = [{"kappa": k, "n": n} for k in EXPONENTS for n in checked_sizes(sizes)]
    counts = fewer_when_large(settings, 100, 5e6) if replications is None else replications
    draw = functools.partial(
        draw_rates, title="Selection adapts to the margin", label="excess risk"
    )
    return _design("adaptation", _adaptation, settings, counts, SizedFigure(draw, 9.5, 4))


@stored("_improvement_rate")
def _improvement_rate(setting: Row, rng: np.random.Generator) -> list[Row]:
    n, law = setting["n"], MarginLaw(setting["kappa"])
    x, y = law.sample(2 * n, rng)
    members, labelled = Thresholds(x), np.arange(n)
    best = members.errors(y, labelled=n + labelled).min() / n
    found = transduce(members, y[:n], labelled=labelled, delta=DELTA, method="improvement")
    assert found.probabilities is not None
    # transduce gives the steps half of its delta.
    guarantee = oracle.improvement_guarantee(members, y, labelled=labelled, delta=DELTA / 2)
    lines = {
        "the last posterior": np.mean(np.abs(found.probabilities[:, 1] - y[n:])),
        "its guarantee": guarantee,
    }
    theory = _fast_slope(law.kappa)
    return [
        {"line": line, "value": error - best, "theory_slope": theory}
        for line, error in lines.items()
    ]


def improvement_rate(
    *,
    sizes: Sequence[int] = (3000, 10_000, 30_000, 100_000, 300_000),
    replications: int | None = None,
) -> Experiment:
    settings: list[Row] = [{"kappa": k, "n": n} for k in EXPONENTS for n in checked_sizes(sizes)]
    counts = fewer_when_large(settings, 30, 6e5) if replications is None else replications
    title, label = "The rate of successive improvement", "test error above the best"
    draw = functools.partial(draw_rates, title=title, label=label)
    return _design(
        "improvement-rate", _improvement_rate, settings, counts, SizedFigure(draw, 9.5, 4)
    )
