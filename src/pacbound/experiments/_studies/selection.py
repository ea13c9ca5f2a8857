"""Experiments that set the procedures beside simpler ones."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pacbound._base import checks
from pacbound._base._stored import stored
from pacbound._base.reports import printable
from pacbound._inference.certify.certify import certify
from pacbound._inference.certify.compare import compare
from pacbound._inference.certify.methods import METHODS
from pacbound._inference.select.select import select
from pacbound._inference.transduce.transduce import transduce
from pacbound.classes import Intervals, Thresholds
from pacbound.experiments._coverage.own_bounds import Judged, OwnBounds, checked_bounds, judged
from pacbound.experiments._coverage.trials import true_risk
from pacbound.experiments._design import Experiment, draw_lines
from pacbound.experiments._laws import IntervalLaw, Law
from pacbound.experiments._studies.rates import checked_sizes, fewer_when_large
from pacbound.experiments._tables import Row, grouped, means

THREE_INTERVALS = IntervalLaw(((0.113, 0.307), (0.452, 0.548), (0.761, 0.894)), noise=0.2)


@stored("intervals_on_grid")
def intervals_on_grid(x: np.ndarray) -> list[Intervals]:
    """Stored configurations know this function by its name."""
    return [Intervals(x, k, grid=np.arange(1, 200) / 200) for k in range(1, 11)]


@stored("_replicate_selection")
def _selection(
    setting: Row, rng: np.random.Generator, law: Law, make_classes: Any, delta: float
) -> list[Row]:
    x, y = law.sample(setting["n"], rng)
    classes, cut = make_classes(x), max(round(0.7 * len(x)), 1)
    minimisers = [members.argmin(1 - 2.0 * y) for members in classes]
    trained = [members.argmin(1 - 2.0 * y[:cut]) for members in make_classes(x[:cut])]
    held_out = int(np.argmin([np.sum(rule.predict(x[cut:]) != y[cut:]) for rule in trained]))
    oracle = int(np.argmin([law.excess_risk(rule) for rule in minimisers]))
    lowest = int(np.argmin([np.count_nonzero(rule.labels != y) for rule in minimisers]))
    chained = select(classes, y=y, delta=delta, rule="catoni", rng=rng)
    unhedged = select(classes, y=y, delta=delta, rule="catoni", hedge=False, rng=rng)
    structural = certify(classes, y=y, delta=delta, method="occam")
    choices: dict[str, Any] = {
        "Catoni's selection": (chained.model, chained.rule),
        "Catoni's selection, hedge=False": (unhedged.model, unhedged.rule),
        "oracle's choice": (oracle, minimisers[oracle]),
        "hold-out, then refit": (held_out, minimisers[held_out]),
        "structural risk minimisation": (structural.model, structural.rule),
        "empirical minimiser": (lowest, minimisers[lowest]),
    }
    return [
        {"procedure": name, "excess_risk": law.excess_risk(rule), "k": model + 1}
        for name, (model, rule) in choices.items()
    ]


def selection(
    *,
    sizes: Sequence[int] = (300, 1000, 3000, 10_000, 30_000, 100_000),
    replications: int | None = None,
    law: Law = THREE_INTERVALS,
    make_classes: Callable[[np.ndarray], Sequence[Any]] = intervals_on_grid,
    delta: float = 0.05,
) -> Experiment:
    """Design an experiment that compares ways to choose among hypothesis classes.

    By default the classes are the unions of at most k intervals, for k from 1 to 10. Six
    procedures each choose a class and a rule in it:

    - `pacbound.select` by Catoni's rule, with and without its ``hedge``;
    - an oracle, which knows the true risk of each class's empirical minimiser;
    - a hold-out, which trains on 70% of the sample, chooses on the rest, and fits again on all;
    - structural risk minimisation, which takes the least Occam bound;
    - the empirical minimiser over all the classes.

    Parameters
    ----------
    sizes : sequence of int, default (300, 1000, 3000, 10_000, 30_000, 100_000)
        The sample sizes n.
    replications : int, optional
        The number at each size. By default 50, and fewer at large sizes.
    law : Law, optional
        The source of the data; by default an `IntervalLaw` with three intervals and a noise of
        0.2.
    make_classes : callable, optional
        ``make_classes(x)`` builds the list of classes on a sample's points. Their members must be
        fixed in advance, as on a grid. The default's intervals end at multiples of 1/200.
    delta : float, default 0.05
        The probability of failure that `pacbound.select` and the Occam bound are each given.

    Returns
    -------
    Experiment
        The design, to pass to `run`. Its table has, for each ``n`` and ``procedure``, the mean
        ``excess_risk`` and the mean ``k``, which is the chosen class's position counted from 1.

    References
    ----------
    Catoni (2007), selection by chained comparisons; Langford (2005), the Occam bound.

    Examples
    --------
    >>> from pacbound import experiments
    >>> design = experiments.selection(sizes=[300], replications=2)
    >>> table = experiments.run(design, workers=1, progress=False).table
    >>> for line in table[2:5]:
    ...     print(f"{line['procedure']}: {line['excess_risk']:.4f}")
    oracle's choice: 0.0372
    hold-out, then refit: 0.0402
    structural risk minimisation: 0.0372
    """
    settings: list[Row] = [{"n": n} for n in checked_sizes(sizes)]
    title = "Choosing the number of intervals"
    return Experiment(
        name="selection",
        replicate=_selection,
        settings=settings,
        replications=fewer_when_large(settings, 50, 1.5e6)
        if replications is None
        else replications,
        parameters={"law": law, "make_classes": make_classes, "delta": checks.check_delta(delta)},
        draw=functools.partial(
            draw_lines,
            by="procedure",
            value="excess_risk",
            title=title,
            label="mean excess risk",
            on_top="oracle's choice",
        ),
    )


@stored("_improvement")
def _improvement(
    setting: Row, rng: np.random.Generator, law: Law, make_class: Any, delta: float
) -> list[Row]:
    n = setting["n"]
    x, y = law.sample(2 * n, rng)
    members, y = make_class(x), np.asarray(y, bool)
    best = members.argmin(np.concatenate([np.zeros(n), 1 - 2.0 * y[n:]])).labels[n:]
    minimiser = members.argmin(np.concatenate([1 - 2.0 * y[:n], np.zeros(n)])).labels[n:]
    improved = transduce(members, y[:n], labelled=np.arange(n), delta=delta, method="improvement")
    assert improved.probabilities is not None and improved.steps is not None
    chances_of_one = {
        "successive improvement: posterior": (improved.probabilities[:, 1], len(improved.steps)),
        "successive improvement: its mode": (improved.predictions, len(improved.steps)),
        "empirical minimiser": (minimiser, 0),
    }
    floor = np.mean(best != y[n:])
    rows: list[Row] = []
    for name, (ones, steps) in chances_of_one.items():
        excess = {"excess_test_error": np.mean(np.abs(1.0 * ones - y[n:])) - floor}
        # Without a step the posterior is still the prior, and is no result of the method.
        rows.append(
            {"estimator": name, **(excess if steps or ones is minimiser else {}), "steps": steps}
        )
    return rows


@stored("_summarise_improvement")
def _summarise_improvement(rows: list[Row]) -> list[Row]:
    """The excess leads also where a run lacks it, so that the standard error is its own."""
    leading = dict.fromkeys(("n", "estimator", "excess_test_error"))
    return means([leading | row for row in rows], ["n"])


@stored("_draw_improvement")
def _draw_improvement(table: list[Row], ax: Any) -> None:
    idle = [row for row in table if row["estimator"] != "empirical minimiser" and not row["steps"]]
    title, label = "Successive improvement", "test error above the best member's"
    if idle:
        title += f" (no step at N = {', '.join(dict.fromkeys(str(row['n']) for row in idle))})"
    shown = [row for row in table if row not in idle]
    draw_lines(shown, ax, "estimator", "excess_test_error", title=title, label=label)


def improvement(
    *,
    sizes: Sequence[int] = (200, 1000, 5000, 25_000, 125_000),
    replications: int | None = None,
    law: Law | None = None,
    make_class: Callable[[np.ndarray], Any] = Thresholds,
    delta: float = 0.05,
) -> Experiment:
    """Design an experiment that compares successive improvement with the empirical minimiser.

    Successive improvement, a method of `pacbound.transduce`, starts from the prior and moves to a
    new posterior only when a bound proves that one better. Each replication draws n labelled
    points and n test points.

    Parameters
    ----------
    sizes : sequence of int, default (200, 1000, 5000, 25_000, 125_000)
        The values of n.
    replications : int, optional
        The number at each size. By default 100, and fewer at large sizes.
    law : Law, optional
        The source of the data; by default ``IntervalLaw(noise=0.1)``, a noisy threshold.
    make_class : callable, default Thresholds
        ``make_class(x)`` builds the hypothesis class on all the 2n points.
    delta : float, default 0.05
        The probability of failure that `pacbound.transduce` is given.

    Returns
    -------
    Experiment
        The design, to pass to `run`. Its table has a line for each ``n`` and ``estimator``: the
        last posterior, its most probable member, and the empirical minimiser. It gives the mean
        number of ``steps``, and the mean ``excess_test_error`` above the member that is best on
        the test points. A replication without a step still holds the prior, and is left out of
        the method's excess.

    References
    ----------
    Audibert (2009), successive improvement.

    Examples
    --------
    >>> from pacbound import experiments
    >>> design = experiments.improvement(sizes=[1000], replications=3)
    >>> for line in experiments.run(design, workers=1, progress=False).table:
    ...     print(f"{line['estimator']}: {line['excess_test_error']:.3f}")
    successive improvement: posterior: 0.082
    successive improvement: its mode: 0.001
    empirical minimiser: 0.001
    """
    settings: list[Row] = [{"n": n} for n in checked_sizes(sizes)]
    return Experiment(
        name="improvement",
        replicate=_improvement,
        settings=settings,
        replications=fewer_when_large(settings, 100, 1e6) if replications is None else replications,
        parameters={
            "law": law or IntervalLaw(noise=0.1),
            "make_class": make_class,
            "delta": checks.check_delta(delta),
        },
        summarise=_summarise_improvement,
        draw=_draw_improvement,
    )


@stored("spread_risks")
def spread_risks(n: int, m: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Independent 0/1 losses with risks from 0.2 to 0.4. Stored configurations know it by name."""
    risks = np.linspace(0.2, 0.4, m)
    return rng.random((n, m), np.float32) < risks, risks


@stored("_widths")
def _widths(
    setting: Row,
    rng: np.random.Generator,
    problem: Any,
    delta: float,
    bounds: OwnBounds | None = None,
) -> list[Row]:
    losses, risks = drawn = problem(setting["n"], setting["m"], rng)
    rows = sorted(compare(losses, delta=delta, simultaneous=False, rng=rng), key=lambda c: c.method)
    found: dict[str, Judged | None] = {
        row.method: Judged(row.bound, row.empirical_risk, true_risk(row, risks)) for row in rows
    }
    found |= {name: judged(name, bound, drawn, delta) for name, bound in (bounds or {}).items()}
    return [
        {
            "method": name,
            "width": each.bound - each.empirical_risk,
            "coverage": each.true_risk <= each.bound,
        }
        for name, each in found.items()
        if each is not None
    ]


@stored("_draw_widths")
def _draw_widths(table: list[Row], ax: Any) -> None:
    """A row for each bound, and a mark for each (N, M); sqrt(N) is taken out of the widths."""
    methods = {name: rows for (name,), rows in grouped(table, "method").items()}
    order = sorted(
        methods, key=lambda name: np.mean([r["width"] * r["n"] ** 0.5 for r in methods[name]])
    )
    sizes, counts = (list(dict.fromkeys(row[key] for row in table)) for key in ("n", "m"))
    for (n, m), rows in grouped(table, "n", "m").items():
        places = [
            order.index(row["method"]) + 0.2 * (counts.index(m) - (len(counts) - 1) / 2)
            for row in rows
        ]
        style = {"color": f"C{counts.index(m)}", "marker": "os^Dv"[sizes.index(n) % 5], "s": 14}
        ax.scatter(
            [row["width"] * n**0.5 for row in rows], places, label=f"N = {n}, M = {m}", **style
        )
    labels = [f"{name} ({min(row['coverage'] for row in methods[name]):.0%})" for name in order]
    ax.set_yticks(range(len(order)), list(map(printable, labels)), fontsize=8, parse_math=False)
    ax.invert_yaxis()
    ax.set(
        xlabel="(bound - empirical risk) x sqrt(N)", title="Width of each bound (lowest coverage)"
    )
    ax.legend(fontsize=7)


def widths(
    *,
    sizes: Sequence[int] = (100, 1000, 10_000),
    hypotheses: Sequence[int] = (10, 100, 1000),
    replications: int = 100,
    problem: Callable[[int, int, np.random.Generator], Any] = spread_risks,
    delta: float = 0.05,
    bounds: OwnBounds | None = None,
) -> Experiment:
    """Design an experiment on how wide each method of `pacbound.certify` is, and how often right.

    Each replication draws a matrix of losses on n examples and m hypotheses, and certifies it by
    every method that applies, as `pacbound.compare` does.

    Parameters
    ----------
    sizes : sequence of int, default (100, 1000, 10_000)
        The values of n.
    hypotheses : sequence of int, default (10, 100, 1000)
        The values of m.
    replications : int, default 100
        The number for each n and m.
    problem : callable, optional
        ``problem(n, m, rng)`` returns losses in [0, 1] of shape (n, m), and the true risks of
        their columns. The default has independent 0/1 losses, with risks spread from 0.2 to 0.4.
    delta : float, default 0.05
        The probability that a bound is wrong. Each method gets all of it.
    bounds : mapping, optional
        Your own bounds by name, to run beside the library's. ``bound(losses, delta)`` takes a
        matrix with values in [0, 1], and returns an upper bound on the true risk of its first
        column of least mean. For another choice it returns a pair, of the bound and a column or a
        posterior's weights, or a `pacbound.Certificate`. It returns None where it does not apply.

    Returns
    -------
    Experiment
        The design, to pass to `run`. Its table has, for each ``n``, ``m`` and ``method``, the
        mean ``width``, which is the bound minus the empirical risk, and the ``coverage``, which is
        the share of replications in which the bound held.

    Examples
    --------
    >>> from pacbound import experiments
    >>> design = experiments.widths(sizes=[200], hypotheses=[10], replications=3)
    >>> table = experiments.run(design, workers=1, progress=False).table
    >>> width = {line["method"]: line["width"] for line in table}
    >>> print(f"occam {width['occam']:.3f}, seeger {width['seeger']:.3f}")
    occam 0.082, seeger 0.131
    """
    return Experiment(
        name="widths",
        replicate=_widths,
        settings=[{"n": n, "m": int(m)} for n in checked_sizes(sizes) for m in hypotheses],
        replications=replications,
        parameters={
            "problem": problem,
            "delta": checks.check_delta(delta),
            **checked_bounds(bounds, METHODS),
        },
        draw=_draw_widths,
    )
