"""Figures of results. Each function draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._extras import new_axes, optional
from pacbound._inference.certificates import Certificate, Comparison, Hypotheses, Threshold
from pacbound._inference.core import Units, describe_choice
from pacbound._inference.selection import BestSet, Difference, Race, Ranking, Selection
from pacbound._inference.transduction import Transduction
from pacbound._names import column_title
from pacbound._results import printable, rounded_down, rounded_up
from pacbound.bounds import seeger

__all__ = [
    "bounds",
    "certificate",
    "chaining",
    "difference",
    "leaderboard",
    "race",
    "ranks",
    "temperature",
    "threshold",
    "transduction",
]

BOUND, RISK, MUTED = "tab:blue", "tab:orange", "0.65"


def _label_rows(ax: Any, labels: list[str]) -> None:
    shown = [printable(label)[:60] for label in labels]
    ax.set_yticks(range(len(labels)), shown, parse_math=False)  # names stay text, $ and all
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _draw_bounds(ax: Any, rows: Sequence[Certificate], labels: list[str]) -> None:
    units, places = rows[0]._units, range(len(rows))
    observed = [units.directed(row.empirical_risk) for row in rows]
    limits = [units.directed(row.bound) for row in rows]
    ax.hlines(places, observed, limits, color=MUTED)
    ax.plot(observed, places, "o", color=RISK, label=f"empirical {units.measure}")
    ax.plot(limits, places, "s", color=BOUND, label="lower bound" if units.scores else "bound")
    offset, side = ((-7, -3), "right") if units.scores else ((7, -3), "left")
    for place, row in enumerate(rows):
        text, at = units.bound_text(row.bound), (limits[place], place)
        ax.annotate(text, at, offset, textcoords="offset points", size=8, ha=side)
    _label_rows(ax, labels)
    ax.margins(x=0.12)
    ax.set_xlabel(units.measure)
    ax.legend(loc="upper left" if units.scores else "upper right", fontsize=8)


def certificate(result: Certificate, *, ax: Any = None) -> Any:
    """The bound of one certificate, drawn from its empirical risk, under its statement."""
    ax = new_axes(ax, 8, 3)
    _draw_bounds(ax, [result], [result.method])
    chosen = describe_choice(result.index, result.name, result.rule)
    lines = [
        *([f"Chosen: {printable(' '.join(chosen.split()))[:90]}"] if chosen else []),
        *textwrap.wrap(result.statement, 95),
    ]
    ax.set_title("\n".join(lines), loc="left", fontsize=9, parse_math=False)
    return ax


def bounds(comparison: Comparison, *, ax: Any = None) -> Any:
    """The bounds of `compare` side by side, each drawn from its empirical risk."""
    rows = comparison.certificates
    ax = new_axes(ax, 7, 1.5 + 0.27 * len(rows))
    _draw_bounds(ax, rows, [row.method for row in rows])
    shared = "shared by all" if comparison.simultaneous else "for each alone"
    ax.set_title(f"Bounds at delta = {comparison.delta:g}, {shared}")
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
    delta, units = checks.check_delta(delta), Units.of(loss_range, scores)
    hypotheses = Hypotheses.read(losses, units, y=y, positive=positive, prior=prior)
    if obstacle := hypotheses.obstacle("seeger") or (
        hypotheses.sample.is_list and "takes one class"
    ):
        raise ValueError(f"this figure {obstacle}")
    family, units = hypotheses.families[0], hypotheses.sample.units
    beta = np.geomspace(0.5, 16 * family.n, 120)
    risk, kl = family.gibbs(beta)
    best = (limit := seeger(risk, kl, family.n, delta)).argmin()
    observed, limits = (units.directed(units.low + units.width * x) for x in (risk, limit))
    ax = new_axes(ax, 7, 4.2)
    lines = ax.plot(beta, limits, color=BOUND, label="Seeger's bound")
    lines += ax.plot(beta, observed, color=RISK, label=f"empirical {units.measure}")
    tightest = f"tightest: {units.bound_text(units.upper(limit[best]))}"
    lines += ax.plot(beta[best], limits[best], "o", color=BOUND, label=tightest)
    ax.set(xscale="log", xlabel="inverse temperature beta", ylabel=units.measure)
    ax.set_title(f"The Gibbs posterior, at delta = {delta:g}")
    twin = ax.twinx()
    lines += twin.plot(beta, kl, "--", color="0.4", label="KL (right axis)")
    twin.set_ylabel("KL to the prior, in nats")
    twin.legend(handles=lines, loc="center right")
    return ax


def leaderboard(result: BestSet, *, top: int = 40, ax: Any = None) -> Any:
    """The `top` models by empirical risk, with those that can still be the best marked."""
    ranked, units = _best_first(result.empirical_risks, top), result._units
    ax = new_axes(ax, 9, 1.6 + 0.2 * len(ranked))
    places, risks, kept = (
        np.arange(len(ranked)),
        result.empirical_risks[ranked],
        np.isin(ranked, result.indices),
    )
    if result.lower is not None and result.upper is not None:
        ends = (risks[0] + result.lower[ranked], risks[0] + result.upper[ranked])
        ax.hlines(
            places,
            *map(units.directed, ends),
            color="0.8",
            label="leader's + interval for the difference",
        )
        ax.vlines(units.directed(risks[0]), -1, len(ranked), color=BOUND, linewidth=0.6)
    observed = units.directed(risks)
    ax.plot(observed[kept], places[kept], "o", color=BOUND, label="can still be the best")
    ax.plot(observed[~kept], places[~kept], "x", color="0.45", label="ruled out")
    names = result.column_names
    _label_rows(ax, [column_title(names, j) for j in ranked])
    ax.tick_params(axis="y", labelsize=7)
    total = len(result.empirical_risks)
    ax.set(
        xlabel=f"empirical {units.measure}",
        title=f"{len(result)} of {total} remain at delta = {result.delta:g}",
    )
    ax.legend(loc="upper left" if units.scores else "upper right", fontsize=8)
    return ax


def _best_first(risks: np.ndarray, top: int) -> np.ndarray:
    return np.argsort(risks, kind="stable")[: checks.check_count(top, "top")]


def _model_rows(ax: Any, names: Any, columns: np.ndarray, values: list[str]) -> None:
    """Names on the left, and a value for each on the right."""
    _label_rows(ax, [column_title(names, j) for j in columns])
    (right := ax.secondary_yaxis("right")).set_yticks(range(len(columns)), values)
    for side in (ax, right):
        side.tick_params(axis="y", labelsize=7, length=0)
    ax.xaxis.set_major_locator(optional("matplotlib.ticker").MaxNLocator(integer=True))
    ax.grid(axis="x", color="0.92")
    ax.set_axisbelow(True)


def _head(ax: Any, heading: str, delta: float, shown: int, total: int) -> None:
    """A title, with the legend in a row below it."""
    some = f" (the first {shown} of {total:,})" * (shown < total)
    ax.set_title(f"{heading} at delta = {delta:g}{some}", fontsize=10, pad=22)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize=8, frameon=False)


def ranks(result: Ranking, *, top: int = 40, ax: Any = None) -> Any:
    """The interval of each of the `top` models' true rank, with its mean on the right."""
    ranked, units = _best_first(result.empirical_risks, top), result._units
    ax, places = new_axes(ax, 9, 1.8 + 0.2 * len(ranked)), np.arange(len(ranked))
    best, worst = result.best_rank[ranked], result.worst_rank[ranked]
    for rows, colour, label in ((best == 1, BOUND, "can be the best"), (best > 1, MUTED, "cannot")):
        width, left = (worst - best + 0.6)[rows], best[rows] - 0.3
        if rows.any():
            ax.barh(places[rows], width, 0.45, left, color=colour, label=label)
    ax.plot(places + 1, places, "o", color=RISK, markersize=4, label="rank in the sample")
    _model_rows(
        ax, result.names, ranked, list(map(units.value_text, result.empirical_risks[ranked]))
    )
    ax.set(xlabel=f"true rank; on the right, the empirical {units.measure}", xlim=(0.2, None))
    _head(ax, "Ranks that hold together", result.delta, len(ranked), len(result.means))
    return ax


def race(result: Race, *, top: int = 40, ax: Any = None) -> Any:
    """How many examples each of the `top` models lasted, with its mean on the right."""
    if (risks := result.empirical_risks) is None:
        raise ValueError("the race has had no examples yet")
    seen, is_active = result.examples_seen, np.isin(np.arange(len(risks)), result.active)
    ranked = np.lexsort((risks, -seen, ~is_active))[: checks.check_count(top, "top")]
    ax, places = new_axes(ax, 9, 1.8 + 0.2 * len(ranked)), np.arange(len(ranked))
    for rows, colour, label in ((is_active, BOUND, "active"), (~is_active, MUTED, "dropped")):
        if rows[ranked].any():
            ax.barh(
                places[rows[ranked]], seen[ranked][rows[ranked]], 0.6, color=colour, label=label
            )
    units = result._units
    _model_rows(ax, result._names, ranked, list(map(units.value_text, risks[ranked])))
    ax.set_xlabel(f"examples evaluated; on the right, the empirical {units.measure} on those")
    saved = 1 - result.evaluations / (len(risks) * result.n_examples)
    heading = f"{is_active.sum():,} remain, and {saved:.0%} of the evaluations were saved,"
    _head(ax, heading, result.delta, len(ranked), len(risks))
    return ax


def difference(result: Difference, *, ax: Any = None) -> Any:
    """The interval for one model's true mean less another's, beside zero."""
    ax, (a, b) = new_axes(ax, 7, 2.2), result.names or "ab"
    ax.hlines(0, result.lower, result.upper, color=BOUND, linewidth=3)
    ax.plot(result.estimate, 0, "o", color=RISK)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    ax.set(yticks=[], xlabel=f"difference in {result._units.measure}")
    ends = f"[{rounded_down(result.lower)}, {rounded_up(result.upper)}]"
    pair = f"{printable(a)[:40]} less {printable(b)[:40]}"
    ax.set_title(f"{pair}\n{ends} at delta = {result.delta:g}", fontsize=10, parse_math=False)
    return ax


def threshold(result: Threshold, *, ax: Any = None) -> Any:
    """The controlled rate and its price on the sample, at each threshold, with the one chosen."""
    prices = {"miss_rate": "false_positive_rate", "risk": "flagged"}
    ax, curves, control = new_axes(ax, 7, 4.2), result._curves, result.control
    for name, colour in ((control, BOUND), (prices.get(control, "recall"), RISK)):
        label = f"{name.replace('_', ' ')}, on the sample"
        ax.step(curves["threshold"], curves[name], where="post", color=colour, label=label)
        if not result.vacuous and getattr(result, name) is not None:
            ax.plot(result.threshold, getattr(result, name), "o", color=colour)
    ax.axhline(result.level, color=BOUND, linestyle=":", label=f"the level, {result.level:g}")
    title = "Nothing can be guaranteed"
    if not result.vacuous:
        ax.axvline(result.threshold, color=MUTED, linewidth=0.8)
        title = f"Threshold {result.threshold:.6g}"
    ax.set(xlabel="threshold", title=f"{title} at delta = {result.delta:g}")
    ax.legend(fontsize=8)
    return ax


def chaining(selection: Selection, *, ax: Any = None) -> Any:
    """B beside chained B. A blue cell proves its column no worse than its row."""
    size = len(selection.bounds)
    gap = math.ceil(size / 12)
    both = np.hstack([selection.bounds, np.full((size, gap), np.nan), selection.chained])
    reach = float(np.nanmax(np.abs(both))) or 1.0
    ax = new_axes(ax, 10, 4.6)
    image = ax.imshow(both, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    gap_name = "score(row) - score(column)" if selection._units.scores else "R(column) - R(row)"
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label=f"bound on {gap_name}")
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
