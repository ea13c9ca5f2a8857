"""Experiments on the classes themselves: their sizes, and the choice of a tree's depth."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pacbound._base import checks
from pacbound._base._stored import stored
from pacbound._inference.certify.certify import certify
from pacbound._inference.select.select import select
from pacbound.classes import HalfPlanes, Intervals, Rectangles, Thresholds, Trees
from pacbound.experiments._design import Experiment, draw_lines, panels, shared_legend
from pacbound.experiments._laws import IntervalLaw, Law
from pacbound.experiments._plane_laws import BoxLaw
from pacbound.experiments._studies.rates import checked_sizes, fewer_when_large
from pacbound.experiments._tables import Row, grouped, means, standard_error

NOISE = 0.1
CHEQUERS = (((0.0, 0.5), (0.0, 0.5)), ((0.5, 1.0), (0.5, 1.0)))
# Each class holds the best rule of its law.
CLASSES: dict[str, tuple[Callable[[np.ndarray], Any], Any]] = {
    "thresholds": (Thresholds, IntervalLaw(noise=NOISE)),
    "intervals": (Intervals, IntervalLaw(((0.25, 0.75),), NOISE)),
    "half-planes": (HalfPlanes, BoxLaw((((0.5, 1.0), (0.0, 1.0)),), NOISE)),
    "rectangles": (Rectangles, BoxLaw((((0.15, 0.85), (0.15, 0.85)),), NOISE)),
    "trees of depth 2": (lambda X: Trees(X, 2, bins=len(X)), BoxLaw(CHEQUERS, NOISE)),
}
STAIRS = BoxLaw(
    (((0.0, 0.25), (0.0, 0.75)), ((0.25, 0.75), (0.0, 0.375)), ((0.75, 1.0), (0.625, 1.0))), 0.2
)


@stored("_vc_dimension")
def _vc_dimension(setting: Row, rng: np.random.Generator, delta: float) -> Row:
    make_class, law = CLASSES[setting["class"]]
    x, y = law.sample(setting["n"], rng)
    members = make_class(x)
    certificate, count = certify(members, y=y, delta=delta), members.n_dichotomies
    return {
        "log10_dichotomies": math.log10(count or min(members.n_members, 2 ** len(x))),
        "excess_risk": (excess := law.excess_risk(certificate.rule)),
        "bound_less_best_risk": certificate.bound - NOISE,
        "coverage": NOISE + excess <= certificate.bound,
    }


@stored("_summarise_vc_dimension")
def _summarise_vc_dimension(rows: list[Row]) -> list[Row]:
    """The default table, with a standard error for each of the other two measures too."""
    table = means(rows, ["class", "n"])
    for line, own in zip(table, grouped(rows, "class", "n").values(), strict=True):
        if len(own) > 1:
            for name in ("excess_risk", "bound_less_best_risk"):
                line[f"{name}_error"] = standard_error([row[name] for row in own])
    return table


@stored("_draw_vc_dimension")
def _draw_vc_dimension(table: list[Row], ax: Any) -> None:
    titles = {
        "log10_dichotomies": "log10 of the dichotomies\n(for trees, an upper bound)",
        "excess_risk": "the minimiser's\nexcess risk",
        "bound_less_best_risk": "its certificate,\nless the best risk",
    }
    sizes, axes = sorted({row["n"] for row in table}), panels(ax, 1, 3, legend_height=0.08)
    for panel, (value, title) in zip(axes, titles.items(), strict=True):
        is_count = value == "log10_dichotomies"
        error = "standard_error" if is_count else f"{value}_error"
        lines = [row | {"standard_error": row.get(error)} for row in table]
        scale = "linear" if is_count else "log"
        draw_lines(lines, panel, "class", value, title=title, label="", scale=scale)
        panel.get_legend().remove()
        panel.title.set_fontsize(10)
        panel.set_xticks(sizes, map(str, sizes))
        panel.set_xticks([], minor=True)
        panel.yaxis.set_major_formatter("{x:g}")
        if not is_count:
            panel.yaxis.set_minor_formatter(lambda y, _: f"{y:g}" if f"{y:.0e}"[0] in "25" else "")
    shared_legend(ax, axes[0], len(CLASSES))


def vc_dimension(
    *,
    sizes: Sequence[int] = (25, 50, 100, 200, 400),
    replications: int | None = None,
    delta: float = 0.05,
) -> Experiment:
    """Design an experiment on how a class's size governs its excess risk and its certificate.

    A class's size on n points is its number of dichotomies: the distinct ways in which its members
    label them. The classes are thresholds, intervals, half-planes, rectangles and trees of depth
    2, each built from the sample's own points. Each has a law whose best rule it holds, with a
    tenth of the labels flipped.

    Parameters
    ----------
    sizes : sequence of int, default (25, 50, 100, 200, 400)
        The values of n.
    replications : int, optional
        The number for each class and size. By default 60, and fewer at large sizes.
    delta : float, default 0.05
        The probability that each certificate is wrong.

    Returns
    -------
    Experiment
        The design, to pass to `run`. Its table has, for each ``class`` and ``n``, the means of
        ``log10_dichotomies`` (for trees, an upper bound), of the empirical minimiser's
        ``excess_risk``, and of its certificate minus the least possible risk
        (``bound_less_best_risk``). The suffix ``_error`` gives the standard errors of the last two.
        ``coverage`` is the share of certificates that held.

    References
    ----------
    Vapnik and Chervonenkis (1971), the count of dichotomies; Littlestone and Warmuth (1986), the
    sample compression bound that certifies these classes.

    Examples
    --------
    >>> from pacbound import experiments
    >>> design = experiments.vc_dimension(sizes=[25], replications=1)
    >>> for line in experiments.run(design, workers=1, progress=False).table:
    ...     print(f"{line['class']}: {line['log10_dichotomies']:.3f}")
    thresholds: 1.415
    intervals: 2.513
    half-planes: 2.780
    rectangles: 3.568
    trees of depth 2: 6.248
    """
    settings: list[Row] = [
        {"class": name, "n": n} for name in CLASSES for n in checked_sizes(sizes)
    ]
    return Experiment(
        name="vc-dimension",
        replicate=_vc_dimension,
        settings=settings,
        replications=fewer_when_large(settings, 60, 1e4) if replications is None else replications,
        parameters={"delta": checks.check_delta(delta)},
        summarise=_summarise_vc_dimension,
        draw=_draw_vc_dimension,
    )


@stored("_trees")
def _trees(setting: Row, rng: np.random.Generator, law: Law, depth: int, delta: float) -> list[Row]:
    X, y = law.sample(setting["n"], rng)
    classes = [Trees(X, level + 1, grid=np.arange(1, 8) / 8) for level in range(depth)]
    options: dict[str, Any] = {"y": y, "delta": delta}
    results: dict[str, Any] = {
        "select, Catoni's rule": select(classes, rule="catoni", rng=rng, **options),
        "select, minimax": select(classes, rule="minimax", minimisers=True, rng=rng, **options),
        "structural risk minimisation": certify(classes, method="occam", **options),
    }
    choices = {name: (result.model + 1, result.rule) for name, result in results.items()}
    choices["empirical minimiser"] = depth, classes[-1].argmin(1 - 2.0 * y)
    return [
        {"procedure": name, "excess_risk": law.excess_risk(rule), "depth": level}
        for name, (level, rule) in choices.items()
    ]


def trees(
    *,
    sizes: Sequence[int] = (100, 300, 1000, 3000),
    replications: int | None = None,
    law: Law = STAIRS,
    max_depth: int = 4,
    delta: float = 0.05,
) -> Experiment:
    """Design an experiment that compares ways to choose the depth of a decision tree.

    The four procedures are `pacbound.select` by Catoni's rule and by the minimax rule; structural
    risk minimisation, which takes the least Occam bound; and the empirical minimiser at the
    greatest depth. The cuts are the multiples of 1/8 between 0 and 1.

    Parameters
    ----------
    sizes : sequence of int, default (100, 300, 1000, 3000)
        The sample sizes n.
    replications : int, optional
        The number at each size. By default 10, and fewer at large sizes.
    law : Law, optional
        The source of the data, whose ``excess_risk`` must take a tree. By default it is a
        `BoxLaw` with a noise of 0.2, whose best tree has depth 3.
    max_depth : int, default 4
        The depths from 1 to this are the choices.
    delta : float, default 0.05
        The probability of failure that `pacbound.select` and the Occam bound are each given.

    Returns
    -------
    Experiment
        The design, to pass to `run`. Its table has, for each ``n`` and ``procedure``, the mean
        ``excess_risk`` and the mean ``depth`` chosen.

    References
    ----------
    Catoni (2007), selection by chained comparisons; Langford (2005), the Occam bound. The minimax
    rule is derived for pacbound; see docs/results.md.

    Examples
    --------
    >>> from pacbound import experiments
    >>> design = experiments.trees(sizes=[300], replications=1, max_depth=3)
    >>> for line in experiments.run(design, workers=1, progress=False).table:
    ...     print(f"{line['procedure']}: depth {line['depth']:.0f}")
    select, Catoni's rule: depth 3
    select, minimax: depth 3
    structural risk minimisation: depth 2
    empirical minimiser: depth 3
    """
    settings: list[Row] = [{"n": n} for n in checked_sizes(sizes)]
    depth = checks.check_count(max_depth, "max_depth")
    return Experiment(
        name="trees",
        replicate=_trees,
        settings=settings,
        replications=fewer_when_large(settings, 10, 3e4) if replications is None else replications,
        parameters={"law": law, "depth": depth, "delta": checks.check_delta(delta)},
        draw=functools.partial(
            draw_lines,
            by="procedure",
            value="excess_risk",
            title="Choosing a tree's depth",
            scale="linear",
            label="mean excess risk",
        ),
    )
