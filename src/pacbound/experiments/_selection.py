"""Experiments that set the procedures beside simpler ones."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound._inference.certificates import certify, compare
from pacbound._inference.selection import select
from pacbound._inference.transduction import transduce
from pacbound.classes import Intervals, Thresholds
from pacbound.experiments._design import Experiment, draw_lines
from pacbound.experiments._laws import IntervalLaw, Law
from pacbound.experiments._problems import true_risk
from pacbound.experiments._rates import checked_sizes, fewer_when_large
from pacbound.experiments._tables import Row, grouped

THREE_INTERVALS = IntervalLaw(((0.113, 0.307), (0.452, 0.548), (0.761, 0.894)), noise=0.2)


def intervals_on_grid(x: np.ndarray) -> list[Intervals]:
    """Stored configurations know this function by its name."""
    return [Intervals(x, k, grid=np.arange(1, 200) / 200) for k in range(1, 11)]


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
    chained = select(classes, y=y, delta=delta, rng=rng)
    unhedged = select(classes, y=y, delta=delta, hedge=False, rng=rng)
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
    """Catoni's selection over k = 1..10 intervals, beside the oracle, hold-out and SRM.

    `make_classes(x)` gives the models, each fixed in advance; k counts them from 1.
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
    """Successive improvement against the empirical minimiser, on thresholds with label noise."""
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
        draw=_draw_improvement,
    )


def spread_risks(n: int, m: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Independent 0/1 losses with risks from 0.2 to 0.4. Stored configurations know it by name."""
    risks = np.linspace(0.2, 0.4, m)
    return rng.random((n, m), np.float32) < risks, risks


def _widths(setting: Row, rng: np.random.Generator, problem: Any, delta: float) -> list[Row]:
    losses, risks = problem(setting["n"], setting["m"], rng)
    rows = sorted(compare(losses, delta=delta, simultaneous=False, rng=rng), key=lambda c: c.method)
    return [
        {
            "method": row.method,
            "width": row.bound - row.empirical_risk,
            "coverage": true_risk(row, risks) <= row.bound,
        }
        for row in rows
    ]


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
    ax.set_yticks(range(len(order)), labels, fontsize=8)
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
) -> Experiment:
    """The width and coverage of every method of `certify`, each at the full delta.

    `problem(n, m, rng)` returns a loss matrix and its columns' true risks.
    """
    return Experiment(
        name="widths",
        replicate=_widths,
        settings=[{"n": n, "m": int(m)} for n in checked_sizes(sizes) for m in hypotheses],
        replications=replications,
        parameters={"problem": problem, "delta": checks.check_delta(delta)},
        draw=_draw_widths,
    )
