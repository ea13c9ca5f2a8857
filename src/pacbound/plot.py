"""Figures of results. Each function draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._extras import new_axes, optional
from pacbound._inference.certificates._certify import Problem
from pacbound._inference.certificates._compare import Comparison
from pacbound._inference.data._losses import Scale
from pacbound._inference.selection._best_set import BestSet
from pacbound._inference.selection._select import Selection
from pacbound._inference.transduction._transduce import Transduction
from pacbound._results import rounded_up
from pacbound.bounds import seeger

__all__ = ["bounds", "chaining", "leaderboard", "temperature", "transduction"]

BOUND, RISK, MUTED = "tab:blue", "tab:orange", "0.65"


def _label_rows(ax: Any, labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), labels, parse_math=False)  # names stay text, $ and all
    ax.set_ylim(len(labels) - 0.4, -0.6)


def bounds(comparison: Comparison, *, ax: Any = None) -> Any:
    """The bounds of `compare` side by side, each drawn from its empirical risk."""
    rows = comparison.certificates
    ax = new_axes(ax, 7, 1.5 + 0.27 * len(rows))
    places, risks, limits = (
        range(len(rows)),
        [r.empirical_risk for r in rows],
        [r.bound for r in rows],
    )
    ax.hlines(places, risks, limits, color=MUTED)
    ax.plot(risks, places, "o", color=RISK, label="empirical risk")
    ax.plot(limits, places, "s", color=BOUND, label="bound")
    for place, limit in enumerate(limits):
        ax.annotate(rounded_up(limit), (limit, place), (7, -3), textcoords="offset points", size=8)
    _label_rows(ax, [row.method for row in rows])
    ax.margins(x=0.12)
    shared = "shared by all" if comparison.simultaneous else "for each alone"
    ax.set(xlabel="risk", title=f"Bounds at delta = {comparison.delta:g}, {shared}")
    ax.legend(loc="upper right")
    return ax


def temperature(
    losses: Any,
    *,
    y: ArrayLike | None = None,
    delta: float = 0.05,
    prior: ArrayLike | None = None,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    positive: object = None,
    ax: Any = None,
) -> Any:
    """Seeger's bound, the empirical risk and the KL of the Gibbs posterior at each temperature."""
    delta, scale = checks.check_delta(delta), Scale.of(loss_range, scores)
    problem = Problem.of(losses, y, positive, prior, scale, None)
    if obstacle := problem.obstacle("seeger") or (problem.is_list and "takes one class"):
        raise ValueError(f"this figure {obstacle}")
    family = problem.families[0]
    beta = np.geomspace(0.5, 16 * family.n, 120)
    risk, kl = family.gibbs(beta)
    limit = scale.low + scale.width * seeger(risk, kl, family.n, delta)
    ax = new_axes(ax, 7, 4.2)
    lines = ax.plot(beta, limit, color=BOUND, label="Seeger's bound")
    lines += ax.plot(beta, scale.low + scale.width * risk, color=RISK, label="empirical risk")
    best = limit.argmin()
    lines += ax.plot(
        beta[best], limit[best], "o", color=BOUND, label=f"least: {rounded_up(limit[best])}"
    )
    ax.set(xscale="log", xlabel="inverse temperature beta", ylabel="risk")
    ax.set_title(f"The Gibbs posterior, at delta = {delta:g}")
    twin = ax.twinx()
    lines += twin.plot(beta, kl, "--", color="0.4", label="KL (right axis)")
    twin.set_ylabel("KL to the prior, in nats")
    twin.legend(handles=lines, loc="center right")
    return ax


def leaderboard(result: BestSet, *, top: int = 40, ax: Any = None) -> Any:
    """The `top` models by empirical risk, with those that can still be the best marked."""
    ranked = np.argsort(result.empirical_risks, kind="stable")[: checks.check_count(top, "top")]
    ax = new_axes(ax, 9, 1.6 + 0.2 * len(ranked))
    places, risks, kept = (
        np.arange(len(ranked)),
        result.empirical_risks[ranked],
        np.isin(ranked, result.indices),
    )
    if result.lower is not None and result.upper is not None:
        ends = (risks[0] + result.lower[ranked], risks[0] + result.upper[ranked])
        ax.hlines(places, *ends, color="0.8", label="leader's + interval for the difference")
    ax.plot(risks[kept], places[kept], "o", color=BOUND, label="can still be the best")
    ax.plot(risks[~kept], places[~kept], "x", color="0.45", label="ruled out")
    names = result.column_names
    _label_rows(ax, [str(names[j])[:60] if names else f"column {j}" for j in ranked])
    ax.tick_params(axis="y", labelsize=7)
    total = len(result.empirical_risks)
    ax.set(
        xlabel="empirical risk",
        title=f"{len(result)} of {total} remain at delta = {result.delta:g}",
    )
    ax.legend(loc="upper right", fontsize=8)
    return ax


def chaining(selection: Selection, *, ax: Any = None) -> Any:
    """B beside chained B. A blue cell proves its column no worse than its row."""
    size = len(selection.bounds)
    gap = math.ceil(size / 12)
    both = np.hstack([selection.bounds, np.full((size, gap), np.nan), selection.chained])
    reach = float(np.nanmax(np.abs(both))) or 1.0
    ax = new_axes(ax, 10, 4.6)
    image = ax.imshow(both, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label="bound on R(column) - R(row)")
    ax.set_xticks([(size - 1) / 2, size + gap + (size - 1) / 2], ["B", "chained B"])
    ax.tick_params(axis="x", length=0)
    ax.yaxis.set_major_locator(optional("matplotlib.ticker").MaxNLocator(integer=True))
    ax.plot(size + gap + selection.choice, selection.choice, "k*", markersize=11, clip_on=False)
    ax.set(ylabel="candidate, by rising complexity", frame_on=False)
    ax.set_title(f"The choice (star) is within {rounded_up(selection.excess_bound)} of the best")
    return ax


def transduction(result: Transduction, *, ax: Any = None) -> Any:
    """The training error at each step of improvement, and the final rule's error and bound."""
    rows = {f"step {i + 1}: training error": s.risk for i, s in enumerate(result.steps or ())}
    rows |= {"training error": result.empirical_risk}
    limits = {"test error bound": result.bound, "excess bound": result.excess_bound}
    ax = new_axes(ax, 7, 1.5 + 0.3 * (len(rows) + len(limits)))
    values = [*rows.values(), *limits.values()]
    bars = ax.barh(range(len(values)), values, color=[RISK] * len(rows) + [BOUND] * len(limits))
    ax.bar_label(bars, [rounded_up(value) for value in values], padding=3)
    _label_rows(ax, [*rows, *limits])
    ax.margins(x=0.12)
    ax.set(
        xlabel="error rate", title=f"Transduction by {result.method!r} at delta = {result.delta:g}"
    )
    return ax
