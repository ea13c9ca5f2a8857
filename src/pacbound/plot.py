"""Figures of results.

Each function draws on ``ax``, or on a new figure, and returns the axes, so ``ax.figure.savefig``
saves it. A result that was computed with ``scores=True`` is drawn in scores. The figures need
Matplotlib, which the extra ``pacbound[plot]`` installs.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound._base import checks
from pacbound._base.extras import new_axes, optional
from pacbound._base.naming import Names, column_title
from pacbound._base.reports import printable, rounded_down, rounded_up
from pacbound._evaluation.best_set import BestSet
from pacbound._evaluation.difference import Difference
from pacbound._evaluation.race import Race
from pacbound._evaluation.rank import Ranking
from pacbound._evaluation.threshold import Threshold
from pacbound._inference.accounting.claims import describe_choice, describe_regret
from pacbound._inference.accounting.units import Units
from pacbound._inference.certify.certificate import Certificate
from pacbound._inference.certify.certify import Hypotheses
from pacbound._inference.certify.compare import Comparison
from pacbound._inference.data.loss_sample import Matrix, PerModel
from pacbound._inference.select.chaining import ChainedChoice
from pacbound._inference.select.select import Selection
from pacbound._inference.transduce.transduce import Transduction
from pacbound.bounds import seeger
from pacbound.classes import HypothesisClass

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "bounds",
    "certificate",
    "chaining",
    "difference",
    "leaderboard",
    "race",
    "ranks",
    "spectrum",
    "temperature",
    "threshold",
    "transduction",
]

BOUND, RISK, MUTED = "tab:blue", "tab:orange", "0.65"


def _label_rows(ax: Axes, labels: list[str]) -> None:
    shown = [printable(label)[:60] for label in labels]
    ax.set_yticks(range(len(labels)), shown, parse_math=False)  # names stay text, $ and all
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _draw_bounds(ax: Axes, rows: Sequence[Certificate], labels: list[str]) -> None:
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


def certificate(result: Certificate, *, ax: Axes | None = None) -> Axes:
    """Draw one certificate's bound beside its empirical risk.

    The title holds the certificate's statement, and what was chosen if that is one model.

    Parameters
    ----------
    result : Certificate
        What `pacbound.certify` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((500, 8)) < np.linspace(0.1, 0.4, 8)
    >>> ax = pb.plot.certificate(pb.certify(losses))
    >>> print(ax.get_title(loc="left").splitlines()[0])
    Chosen: column 1
    """
    ax = new_axes(ax, 8, 3)
    _draw_bounds(ax, [result], [result.method])
    chosen = describe_choice(result.index, result.name, result.rule)
    lines = [
        *([f"Chosen: {printable(' '.join(chosen.split()))[:90]}"] if chosen else []),
        *textwrap.wrap(result.statement, 95),
    ]
    ax.set_title("\n".join(lines), loc="left", fontsize=9, parse_math=False)
    return ax


def bounds(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw the bounds of several methods, each beside its empirical risk.

    There is a row for each method. The title says whether the bounds share delta, and so hold
    together, or each holds alone.

    Parameters
    ----------
    comparison : Comparison
        What `pacbound.compare` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((500, 8)) < np.linspace(0.1, 0.4, 8)
    >>> ax = pb.plot.bounds(pb.compare(losses, methods=["occam", "seeger", "mcallester"]))
    >>> print(ax.get_title())
    Bounds at delta = 0.05, shared by all
    """
    rows = comparison.certificates
    ax = new_axes(ax, 7, 1.5 + 0.27 * len(rows))
    _draw_bounds(ax, rows, [row.method for row in rows])
    shared = "shared by all" if comparison.simultaneous else "for each alone"
    ax.set_title(f"Bounds at delta = {comparison.delta:g}, {shared}")
    return ax


def temperature(
    losses: Matrix | HypothesisClass,
    *,
    y: ArrayLike | None = None,
    delta: float = 0.05,
    prior: PerModel | None = None,
    scores: bool | None = None,
    loss_range: tuple[float, float] | None = None,
    positive: object = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how the Gibbs posterior trades empirical risk against divergence from the prior.

    The Gibbs posterior weighs each hypothesis by its prior times ``exp(-beta * empirical_risk)``.
    For beta from 0.5 to 16 times the number of examples, the figure shows its empirical risk and
    Seeger's bound on its true risk, with a dot at the tightest. Its Kullback-Leibler divergence
    from the prior is on a second axis, at the right.

    Parameters
    ----------
    losses : array_like of shape (n_examples, n_hypotheses), Sample or HypothesisClass
        Each hypothesis's loss on each example, or one class of rules that was fixed in advance.
    y : array_like of shape (n_examples,), optional
        The labels, which a class needs and losses do not take.
    delta : float, default 0.05
        The probability that the bound is wrong.
    prior : array_like of shape (n_hypotheses,), optional
        Each column's weight, fixed in advance and adding up to 1; by default, all are equal. A
        class always has the uniform prior.
    scores : bool, optional
        Whether higher values are better. An array is losses unless this says otherwise. A `Sample`
        needs it if its source stated no direction.
    loss_range : (float, float), optional
        The least and the greatest value possible, known in advance. By default it is the range that
        the input carries, or else (0, 1).
    positive : object, optional
        The label that counts as 1, where binary labels are not 0/1 or booleans.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    For i.i.d. examples, and hypotheses fixed in advance, the whole curve holds at once, so its
    tightest point may be chosen after looking. It bounds the posterior's average of the true
    risks, and not the risk of any one hypothesis.

    References
    ----------
    Seeger (2002) and Maurer (2004), the bound on the Bernoulli divergence.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((500, 8)) < np.linspace(0.1, 0.4, 8)
    >>> ax = pb.plot.temperature(losses)
    >>> print(ax.get_lines()[-1].get_label())
    tightest: 0.168
    """
    delta, units = checks.check_delta(delta), Units.of(loss_range, scores)
    hypotheses = Hypotheses.read(losses, units, y=y, positive=positive, prior=prior)
    if obstacle := hypotheses.obstacle("seeger"):
        raise ValueError(f"this figure {obstacle}")
    if hypotheses.sample.is_list:
        raise ValueError("this figure takes one class")
    family, units = hypotheses.families[0], hypotheses.sample.units
    beta = np.geomspace(0.5, 16 * family.n, 120)
    risk, kl = family.gibbs(beta)
    limit = seeger(risk, kl, family.n, delta)
    best = limit.argmin()
    observed, limits = (units.directed(units.losses(x)) for x in (risk, limit))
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


def leaderboard(result: BestSet, *, top: int = 40, ax: Axes | None = None) -> Axes:
    """Draw the models by empirical risk, and mark those that can still be the best.

    A cross marks a model that is ruled out. If the result has intervals, each model also gets a
    bar: the interval for its true gap to the leader, laid off from the leader's empirical risk. The
    bar is not an interval for the model's own risk.

    Parameters
    ----------
    result : BestSet
        What `pacbound.best_set` returned.
    top : int, default 40
        The most models to show, from the least empirical risk on.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((500, 8)) < np.linspace(0.1, 0.4, 8)
    >>> ax = pb.plot.leaderboard(pb.best_set(losses, intervals=True))
    >>> print(ax.get_title())
    2 of 8 remain at delta = 0.05
    """
    ranked, units = _best_first(result.empirical_risks, top), result._units
    ax = new_axes(ax, 9, 1.6 + 0.2 * len(ranked))
    places = np.arange(len(ranked))
    risks = result.empirical_risks[ranked]
    kept = np.isin(ranked, result.indices)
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


def _model_rows(
    ax: Axes, names: Names, columns: np.ndarray, values: list[str], is_count: bool = True
) -> None:
    """Names on the left, and a value for each on the right."""
    _label_rows(ax, [column_title(names, j) for j in columns])
    right = ax.secondary_yaxis("right")
    right.set_yticks(range(len(columns)), values)
    for side in (ax, right):
        side.tick_params(axis="y", labelsize=7, length=0)
    if is_count:
        ax.xaxis.set_major_locator(optional("matplotlib.ticker").MaxNLocator(integer=True))
    ax.grid(axis="x", color="0.92")
    ax.set_axisbelow(True)


def _title_and_legend(ax: Axes, heading: str, delta: float, shown: int, total: int) -> None:
    """A title, with the legend in a row below it."""
    some = f" (the first {shown} of {total:,})" if shown < total else ""
    ax.set_title(f"{heading} at delta = {delta:g}{some}", fontsize=10, pad=22)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize=8, frameon=False)


def _error_bars(result: Ranking, ends: np.ndarray, ranked: np.ndarray, ax: Axes) -> None:
    places, means = np.arange(len(ranked)), result.means[ranked]
    best, worst = result.best_rank[ranked], result.worst_rank[ranked]
    reach = np.abs(ends[:, ranked] - means)
    for rows, colour, label in (
        (best == 1, BOUND, "can be the best"),
        (best > 1, "0.45", "cannot"),
    ):
        if rows.any():
            style: dict[str, Any] = {"color": colour, "markersize": 4, "capsize": 2, "label": label}
            ax.errorbar(means[rows], places[rows], xerr=reach[:, rows], fmt="o", **style)
    texts = [f"{a} to {b}" if a < b else str(a) for a, b in zip(best, worst, strict=True)]
    _model_rows(ax, result.names, ranked, texts, is_count=False)
    ax.set_xlabel(f"{result._units.measure}; on the right, the true rank")
    _title_and_legend(
        ax, "Intervals and ranks that hold together", result.delta, len(ranked), len(result.means)
    )


def ranks(result: Ranking, *, top: int = 40, ax: Axes | None = None) -> Axes:
    """Draw the interval for each model's true rank.

    A bar covers the ranks that the model can have, and is blue if it can be the best. A dot marks
    its rank in the sample, and its sample mean stands at the right.

    For a result with ``intervals=True``, each model has an error bar for its true risk or score
    instead, and its ranks stand at the right.

    Parameters
    ----------
    result : Ranking
        What `pacbound.rank` returned.
    top : int, default 40
        The most models to show, from the least empirical risk on.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((500, 8)) < np.linspace(0.1, 0.4, 8)
    >>> ax = pb.plot.ranks(pb.rank(losses), top=5)
    >>> print(ax.get_title())
    Ranks that hold together at delta = 0.05 (the first 5 of 8)
    """
    ranked, units = _best_first(result.empirical_risks, top), result._units
    ax = new_axes(ax, 9, 1.8 + 0.2 * len(ranked))
    places = np.arange(len(ranked))
    if result.lower is not None:
        _error_bars(result, np.array([result.lower, result.upper]), ranked, ax)
        return ax
    best, worst = result.best_rank[ranked], result.worst_rank[ranked]
    for rows, colour, label in ((best == 1, BOUND, "can be the best"), (best > 1, MUTED, "cannot")):
        width, left = (worst - best + 0.6)[rows], best[rows] - 0.3
        if rows.any():
            ax.barh(places[rows], width, 0.45, left, color=colour, label=label)
    ax.plot(places + 1, places, "o", color=RISK, markersize=4, label="rank in the sample")
    _model_rows(ax, result.names, ranked, units.column_texts(result.empirical_risks[ranked]))
    ax.set(xlabel=f"true rank; on the right, the empirical {units.measure}", xlim=(0.2, None))
    _title_and_legend(ax, "Ranks that hold together", result.delta, len(ranked), len(result.means))
    return ax


def race(result: Race, *, top: int = 40, ax: Axes | None = None) -> Axes:
    """Draw how many examples each model of a race has lasted.

    A bar is blue if its model is still active, and the model's mean on the examples that it saw
    stands at the right. The title gives the share of the evaluations that the race saved.

    Parameters
    ----------
    result : Race
        A `pacbound.Race` that has had at least one example.
    top : int, default 40
        The most models to show: the active ones first, then those that lasted longest.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((500, 8)) < np.linspace(0.1, 0.4, 8)
    >>> race = pb.Race(8)
    >>> for batch in np.split(losses, 10):
    ...     race = race.update(batch[:, race.active])
    >>> print(pb.plot.race(race).get_title())
    2 remain, and 48% of the evaluations were saved, at delta = 0.05
    """
    risks = result.empirical_risks
    if risks is None:
        raise ValueError("the race has had no examples yet")
    seen, is_active = result.examples_seen, np.isin(np.arange(len(risks)), result.active)
    ranked = np.lexsort((risks, -seen, ~is_active))[: checks.check_count(top, "top")]
    ax = new_axes(ax, 9, 1.8 + 0.2 * len(ranked))
    places = np.arange(len(ranked))
    for rows, colour, label in ((is_active, BOUND, "active"), (~is_active, MUTED, "dropped")):
        if rows[ranked].any():
            ax.barh(
                places[rows[ranked]], seen[ranked][rows[ranked]], 0.6, color=colour, label=label
            )
    units = result._units
    _model_rows(ax, result._state.names, ranked, units.column_texts(risks[ranked]))
    ax.set_xlabel(f"examples evaluated; on the right, the empirical {units.measure} on those")
    saved = 1 - result.evaluations / (len(risks) * result.n_examples)
    heading = f"{is_active.sum():,} remain, and {saved:.0%} of the evaluations were saved,"
    _title_and_legend(ax, heading, result.delta, len(ranked), len(risks))
    return ax


def difference(result: Difference, *, ax: Axes | None = None) -> Axes:
    """Draw the interval for one model's true mean minus another's.

    A dot marks the difference in the sample, and a line marks zero. An interval that misses the
    line proves one of the two better.

    Parameters
    ----------
    result : Difference
        What `pacbound.difference` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import pacbound as pb
    >>> gap = pb.difference([1] * 30 + [0] * 70, [1] * 10 + [0] * 90)
    >>> print(pb.plot.difference(gap).get_title())
    a - b
    [0.1123, 0.2919] at delta = 0.05
    """
    ax = new_axes(ax, 7, 2.2)
    a, b = result.names or "ab"
    ax.hlines(0, result.lower, result.upper, color=BOUND, linewidth=3)
    ax.plot(result.estimate, 0, "o", color=RISK)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    if result.margin is not None:
        line = result._units.directed_gap(-result.margin)
        ax.axvline(line, color="black", linestyle="--", linewidth=0.8, label="margin")
        ax.legend(title=result.verdict, fontsize=8)
    ax.set(yticks=[], xlabel=f"difference in {result._units.measure}")
    ends = f"[{rounded_down(result.lower)}, {rounded_up(result.upper)}]"
    pair = f"{printable(a)[:40]} - {printable(b)[:40]}"
    ax.set_title(f"{pair}\n{ends} at delta = {result.delta:g}", fontsize=10, parse_math=False)
    return ax


def threshold(result: Threshold, *, ax: Axes | None = None) -> Axes:
    """Draw the controlled rate and its price at each threshold, and mark the one chosen.

    The price is the false-positive rate when the miss rate is controlled, the share flagged when
    the risk is, and otherwise the recall. Both curves are the sample's own, and are not bounds. A
    dotted line marks the level that was asked for. If no threshold could be certified, the title
    says so.

    Parameters
    ----------
    result : Threshold
        What `pacbound.certify_threshold` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> y = np.arange(1000) % 2
    >>> values = np.random.default_rng(0).normal(2 * y)
    >>> cut = pb.certify_threshold(values, y, control="miss_rate", level=0.1)
    >>> print(pb.plot.threshold(cut).get_legend_handles_labels()[1][1])
    false positive rate, on the sample
    """
    prices = {"miss_rate": "false_positive_rate", "risk": "flagged"}
    ax = new_axes(ax, 7, 4.2)
    curves, control = result._curves, result.control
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


def chaining(selection: Selection | ChainedChoice, *, ax: Axes | None = None) -> Axes:
    """Draw a selection's bounds between every two candidates, before and after chaining.

    A cell bounds its column's true risk minus its row's, so a blue cell, which is negative, proves
    the column no worse than the row. The left panel, "B", is the selection's ``.bounds``. The
    right one is ``.chained``, the least sum of those bounds along any path of candidates, and has
    a star at the choice. Candidates are in order of rising complexity.

    Parameters
    ----------
    selection : Selection or ChainedChoice
        What `pacbound.select` returned; or `pacbound.select_from_bounds`, whose result has only
        the chained bounds.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((500, 8)) < np.linspace(0.1, 0.4, 8)
    >>> ax = pb.plot.chaining(pb.select(losses))
    >>> print(ax.get_ylabel())
    candidate, by rising complexity
    """
    size = len(selection.chained)
    gap = math.ceil(size / 12)
    panels, middles, titles = [selection.chained], [(size - 1) / 2], ["chained B"]
    gap_name, start = "R(column) - R(row)", 0
    if isinstance(selection, Selection):  # which also holds the bounds before chaining
        start = size + gap
        panels = [selection.bounds, np.full((size, gap), np.nan), *panels]
        middles, titles = [*middles, start + middles[0]], ["B", *titles]
        if selection._units.scores:
            gap_name = "score(row) - score(column)"
    cells = np.hstack(panels)
    reach = float(np.abs(cells[np.isfinite(cells)]).max()) or 1.0
    ax = new_axes(ax, 10, 4.6)
    image = ax.imshow(cells, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label=f"bound on {gap_name}")
    ax.set_xticks(middles, titles)
    ax.tick_params(axis="x", length=0)
    ax.yaxis.set_major_locator(optional("matplotlib.ticker").MaxNLocator(integer=True))
    ax.plot(start + selection.choice, selection.choice, "k*", markersize=11, clip_on=False)
    ax.set(ylabel="candidate, by rising complexity", frame_on=False)
    ax.set_title(f"The choice (star) {describe_regret(selection.excess_bound)}")
    return ax


def spectrum(counts: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw how many members of a class make each number of errors.

    A second line counts those with at most so many, which is the size of the Rashomon set.

    Parameters
    ----------
    counts : array_like of shape (n_counts,)
        What `pacbound.classes.error_spectrum` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import pacbound as pb
    >>> unions = pb.classes.Intervals(range(10), k=2)
    >>> counts = pb.classes.error_spectrum(unions, [0, 1, 1, 0, 1, 1, 1, 0, 0, 1], within=3)
    >>> print(pb.plot.spectrum(counts).get_title())
    140 members make from 1 to 4 errors
    """
    counts = checks.as_vector(counts, "counts")
    checks.require(counts >= 0, counts, "counts", "be at least 0")
    checks.require(counts.any(), "none", "counts", "hold a member")
    present, totals = np.flatnonzero(counts), np.cumsum(counts)
    errors = np.arange(present[0], present[-1] + 1)
    ax = new_axes(ax, 7, 4.2)
    ax.step(errors, totals[errors], where="post", color=RISK, label="with at most so many errors")
    ax.plot(present, counts[present], ".", color=BOUND, label="with exactly so many")
    ax.xaxis.set_major_locator(optional("matplotlib.ticker").MaxNLocator(integer=True))
    total = f"{totals[-1]:,.0f}" if totals[-1] < 1e9 else f"{totals[-1]:.3g}"
    ax.set(yscale="log", xlabel="errors", ylabel="members")
    ax.set_title(f"{total} members make from {errors[0]:,} to {errors[-1]:,} errors")
    ax.legend(fontsize=8)
    return ax


def transduction(result: Transduction, *, ax: Axes | None = None) -> Axes:
    """Draw a transduction's training error beside its bounds on the test error and the excess.

    The excess is the rule's test error minus the least in the class. With ``method="improvement"``,
    the posterior's training error after each step comes first.

    Parameters
    ----------
    result : Transduction
        What `pacbound.transduce` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> x = np.random.default_rng(0).random(1000)
    >>> result = pb.transduce(pb.classes.Thresholds(x), x > 0.5, labelled=np.arange(500))
    >>> print([label.get_text() for label in pb.plot.transduction(result).get_yticklabels()])
    ['training error', 'test error bound', 'excess bound']
    """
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
