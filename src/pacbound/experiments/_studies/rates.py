"""Experiments on how errors fall with the sample size, with their fitted slopes and figures."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pacbound import bounds, regression
from pacbound._base import checks
from pacbound._base._stored import stored
from pacbound._inference.transduce.transduce import transduce
from pacbound.classes import Thresholds
from pacbound.experiments._design import Experiment, draw_lines, panels
from pacbound.experiments._laws import IntervalLaw, Law, LinearLaw, MarginLaw
from pacbound.experiments._tables import Row, grouped, means

LEGEND_ROOM = 2.5  # the factor by which an axis goes on below its lowest point


def checked_sizes(sizes: Sequence[int]) -> list[int]:
    return [checks.check_count(n, "each of sizes", 2) for n in sizes]


def fewer_when_large(settings: list[Row], most: int, points: float) -> list[int]:
    """Replications that spend about as many points on each setting."""
    return [int(np.clip(points // setting["n"], 4, most)) for setting in settings]


@stored("_toy")
def _toy(setting: Row, rng: np.random.Generator, law: Law, make_class: Any, delta: float) -> Row:
    n = setting["n"]
    x, y = law.sample(2 * n, rng)
    found = transduce(make_class(x), y[:n], labelled=np.arange(n), delta=delta, method="vc")
    errors = np.count_nonzero(found.predictions != y[n:])
    row: Row = {"test_errors": errors, "certified": round(found.bound * n)}
    is_noise_free = isinstance(law, IntervalLaw) and not law.noise
    if make_class is Thresholds and is_noise_free and [high for _, high in law.intervals] == [1]:  # type: ignore[attr-defined]
        plain, local = (bounds.toy_example(n, delta, localized=flag) for flag in (False, True))
        row |= {"vc_bound": plain, "localized_bound": local, "above_localized": errors > local}
    return row


@stored("_draw_toy")
def _draw_toy(table: list[Row], ax: Any) -> None:
    labels = {
        "vc_bound": "the talk's VC bound",
        "localized_bound": "the talk's localized bound",
        "certified": "certified by transduce",
        "test_errors": "realised (mean)",
    }
    for column, label in labels.items():
        if rows := [row for row in table if row.get(column) is not None]:
            ax.plot(
                *zip(*((row["n"], row[column]) for row in rows), strict=True),
                marker="o",
                label=label,
            )
    ax.set(xscale="log", xlabel="labelled points N", ylabel="errors on N test points")
    is_toy = any(row.get("vc_bound") is not None for row in table)
    ax.set_title(
        "Noise-free thresholds: localization removes the log N" if is_toy else "Test errors"
    )
    ax.legend()


def toy(
    *,
    sizes: Sequence[int] = (10**2, 10**3, 10**4, 10**5, 10**6, 10**7),
    replications: int | None = None,
    law: Law | None = None,
    make_class: Callable[[np.ndarray], Any] = Thresholds,
    delta: float = 0.05,
) -> Experiment:
    """Design an experiment that sets the test errors of a rule beside their bounds.

    Each replication draws n labelled points and n test points, and labels the latter by
    `pacbound.transduce` with ``method="vc"``. Without noise, a threshold makes about as many test
    errors at every n. The VC bound on that number grows like log n; the localized bound does not.

    Parameters
    ----------
    sizes : sequence of int, default (10**2, 10**3, 10**4, 10**5, 10**6, 10**7)
        The values of n.
    replications : int, optional
        The number at each size. By default 400, and fewer at large sizes.
    law : Law, optional
        The source of the data; by default ``IntervalLaw()``, a threshold without noise.
    make_class : callable, default Thresholds
        ``make_class(x)`` builds the hypothesis class on all the 2n points.
    delta : float, default 0.05
        The probability that each bound is wrong.

    Returns
    -------
    Experiment
        The design, to pass to `run`. Its table has, for each ``n``, the mean of the
        ``test_errors`` and of the number ``certified``. For noise-free thresholds it also has
        ``vc_bound`` and ``localized_bound``, from `pacbound.bounds.toy_example`, and
        ``above_localized``, the share of replications that exceed the latter.

    References
    ----------
    Audibert (2009), the transductive VC bound, its localized form and the toy example.

    Examples
    --------
    >>> from pacbound import experiments
    >>> design = experiments.toy(sizes=[100, 10_000], replications=5)
    >>> table = experiments.run(design, workers=1, progress=False).to_pandas()
    >>> print(table[["n", "test_errors", "certified", "vc_bound", "localized_bound"]].round(1))
           n  test_errors  certified  vc_bound  localized_bound
    0    100          1.8       12.0      54.4             51.9
    1  10000          1.2       19.0      91.2             51.9
    """
    settings: list[Row] = [{"n": n} for n in checked_sizes(sizes)]
    return Experiment(
        name="toy",
        replicate=_toy,
        settings=settings,
        replications=fewer_when_large(settings, 400, 1e8) if replications is None else replications,
        parameters={
            "law": law or IntervalLaw(),
            "make_class": make_class,
            "delta": checks.check_delta(delta),
        },
        draw=_draw_toy,
    )


@stored("_with_slopes")
def _with_slopes(rows: list[Row], by: tuple[str, ...]) -> list[Row]:
    """The means, each with the slope of its line against n on logarithmic axes."""
    table = means(rows, ["n", "law", "theory_slope"])
    for line in grouped(table, *by).values():
        pairs = [(row["n"], row["excess_risk"]) for row in line if row["excess_risk"] > 0]
        points = np.log(pairs).reshape(-1, 2)
        slope = (
            float(np.polyfit(points[:, 0], points[:, 1], 1)[0])
            if len(set(points[:, 0])) > 1
            else None
        )
        for row in line:
            row["fitted_slope"] = slope
    return table


def _law_settings(laws: Sequence[Any], sizes: Sequence[int]) -> list[Row]:
    return [{"law": at, "n": n} for at in range(len(laws)) for n in checked_sizes(sizes)]


@stored("_fast_rate")
def _fast_rate(setting: Row, rng: np.random.Generator, laws: Sequence[Any], make_class: Any) -> Row:
    law = laws[setting["law"]]
    x, y = law.sample(setting["n"], rng)
    kappa = getattr(law, "kappa", None)
    return {
        "margin": f"kappa = {kappa:g}" if kappa else type(law).__name__,
        "theory_slope": kappa and -kappa / (2 * kappa - 1),
        "excess_risk": law.excess_risk(make_class(x).argmin(1 - 2.0 * y)),
    }


@stored("_draw_slopes")
def _draw_slopes(table: list[Row], ax: Any, name: str, title: str) -> None:
    def label(row: Row) -> str:
        slopes = {"slope": row["fitted_slope"], "theory": row["theory_slope"]}
        return ", ".join([row[name], *(f"{k} {v:.2f}" for k, v in slopes.items() if v is not None)])

    labelled = [row | {"line": label(row)} for row in table]
    draw_lines(labelled, ax, "line", "excess_risk", title=title, label="mean excess risk")


def fast_rates(
    *,
    sizes: Sequence[int] = (10**2, 10**3, 10**4, 10**5, 10**6),
    replications: int | None = None,
    laws: Sequence[Law] = (MarginLaw(1), MarginLaw(2), MarginLaw(4)),
    make_class: Callable[[np.ndarray], Any] = Thresholds,
) -> Experiment:
    """Design an experiment on how fast the empirical minimiser's excess risk falls with n.

    On logarithmic axes the excess risk is close to a line against the sample size n. Under a
    margin exponent kappa (see `MarginLaw`), the theory gives it the slope
    ``-kappa / (2 * kappa - 1)``.

    Parameters
    ----------
    sizes : sequence of int, default (10**2, 10**3, 10**4, 10**5, 10**6)
        The values of n.
    replications : int, optional
        The number for each law and size. By default 300, and fewer at large sizes.
    laws : sequence of Law, default (MarginLaw(1), MarginLaw(2), MarginLaw(4))
        The sources of the data. One that has an attribute ``kappa`` gets the theory's slope.
    make_class : callable, default Thresholds
        ``make_class(x)`` builds the hypothesis class on a sample's points. Only its ``argmin`` is
        used.

    Returns
    -------
    Experiment
        The design, to pass to `run`. Its table has the mean ``excess_risk`` for each ``n`` and
        ``law`` (a position in `laws`), with that law's ``fitted_slope`` and ``theory_slope``.

    References
    ----------
    Mammen and Tsybakov (1999), fast rates under the margin condition.

    Examples
    --------
    >>> from pacbound import experiments
    >>> laws = [experiments.MarginLaw(kappa=2)]
    >>> design = experiments.fast_rates(laws=laws, sizes=[100, 1000, 10_000], replications=50)
    >>> line = experiments.run(design, workers=1, progress=False).table[0]
    >>> print(f"fitted {line['fitted_slope']:.3f}, theory {line['theory_slope']:.3f}")
    fitted -0.607, theory -0.667
    """
    settings = _law_settings(laws, sizes)
    title = "Fast rates under a margin condition"
    return Experiment(
        name="fast-rates",
        replicate=_fast_rate,
        settings=settings,
        replications=fewer_when_large(settings, 300, 1.5e8)
        if replications is None
        else replications,
        parameters={"laws": list(laws), "make_class": make_class},
        summarise=functools.partial(_with_slopes, by=("law",)),
        draw=functools.partial(_draw_slopes, name="margin", title=title),
    )


@stored("_least_squares")
def _least_squares(
    setting: Row, rng: np.random.Generator, laws: Sequence[Any], delta: float
) -> list[Row]:
    law = laws[setting["law"]]
    X, y = law.sample(setting["n"], rng)
    constants = {"sigma": law.sigma, "feature_norm": law.feature_norm, "delta": delta}
    fit = regression.pac_bayes_truncated(
        X, y, domain=regression.Ball(law.radius), rng=rng, **constants
    )
    estimates = {
        "least squares": regression.least_squares(X, y).coefficients,
        "truncated mean": fit.coefficients,
        "truncated draw": fit.draw,
    }
    return [
        {
            "estimator": f"{name}, d = {X.shape[1]}",
            "theory_slope": -1.0,
            "excess_risk": (excess := law.excess_risk(coefficients)),
            "times_n_over_d": excess * len(X) / X.shape[1],
            "truncated_bound": fit.excess_bound,
        }
        for name, coefficients in estimates.items()
    ]


def least_squares(
    *,
    sizes: Sequence[int] = (500, 2000, 8000, 32000),
    replications: int | None = None,
    laws: Sequence[Law] = (LinearLaw(2), LinearLaw(8)),
    delta: float = 0.05,
) -> Experiment:
    """Design an experiment on the excess risk of linear regression under heavy-tailed noise.

    With d features and n examples the excess risk should fall like d/n. The experiment compares
    least squares with the mean of `pacbound.regression.pac_bayes_truncated`, and with one draw
    from it.

    Parameters
    ----------
    sizes : sequence of int, default (500, 2000, 8000, 32000)
        The values of n.
    replications : int, optional
        The number for each law and size. By default 60, and fewer at large sizes.
    laws : sequence of Law, default (LinearLaw(2), LinearLaw(8))
        The sources of the data. Like `LinearLaw`, each needs the attributes ``radius``, ``sigma``
        and ``feature_norm``, and an ``excess_risk`` that takes coefficients.
    delta : float, default 0.05
        The probability that the truncated estimator's bound is wrong.

    Returns
    -------
    Experiment
        The design, to pass to `run`. Its table has a line for each ``law`` (a position in
        `laws`), ``n`` and ``estimator``. It gives the mean ``excess_risk``, the same in units of
        d/n (``times_n_over_d``), the ``truncated_bound``, and the ``fitted_slope`` against n on
        logarithmic axes beside the ``theory_slope`` of -1.

    References
    ----------
    Audibert (2009), the rates of least squares and the PAC-Bayesian truncated estimator.

    Examples
    --------
    >>> from pacbound import experiments
    >>> laws = [experiments.LinearLaw(d=2)]
    >>> design = experiments.least_squares(laws=laws, sizes=[200], replications=2)
    >>> line = experiments.run(design, workers=1, progress=False).table[0]
    >>> print(f"{line['estimator']}: {line['excess_risk']:.4f}")
    least squares, d = 2: 0.0069
    """
    settings = _law_settings(laws, sizes)
    title = "Least squares under heavy-tailed noise"
    return Experiment(
        name="least-squares",
        replicate=_least_squares,
        settings=settings,
        replications=fewer_when_large(settings, 60, 3e5) if replications is None else replications,
        parameters={"laws": list(laws), "delta": checks.check_delta(delta)},
        summarise=functools.partial(_with_slopes, by=("law", "estimator")),
        draw=functools.partial(_draw_slopes, name="estimator", title=title),
    )


def fitted_slope(rows: list[Row], value: str) -> Row:
    """By least squares on the logarithms, with the standard error that the rows' errors give."""
    rows = [row for row in rows if row[value] > 0]
    if len({row["n"] for row in rows}) < 2:
        return {"fitted_slope": None, "slope_error": None}
    sizes, values = (np.array([row[name] for row in rows]) for name in ("n", value))
    centred = np.log(sizes) - np.log(sizes).mean()
    weights = centred / np.sum(centred**2)
    errors = np.array([row.get("standard_error", 0) for row in rows]) / values
    slope, error = weights @ np.log(values), np.linalg.norm(weights * errors)
    return {"fitted_slope": float(slope), "slope_error": float(error)}


@stored("with_slopes")
def with_slopes(rows: list[Row]) -> list[Row]:
    table = means(rows, ["kappa", "n", "theory_slope"])
    for line in grouped(table, "kappa", "line").values():
        slope = fitted_slope(line, "value")
        for row in line:
            row.update(slope)
    return table


@stored("draw_rates")
def draw_rates(table: list[Row], ax: Any, *, title: str, label: str) -> None:
    """A panel for each exponent. The theory gives only a slope, so its lines end on the data."""
    by_kappa = grouped(table, "kappa")
    axes = panels(ax, 1, len(by_kappa), legend_height=0)
    for panel, ((kappa,), own) in zip(axes, by_kappa.items(), strict=True):
        theory = own[0]["theory_slope"]
        for (line,), rows in grouped(own, "line").items():
            sizes, values = (np.array([row[name] for row in rows]) for name in ("n", "value"))
            errors, slope = [row.get("standard_error", 0) for row in rows], rows[0]["fitted_slope"]
            name = line if slope is None else f"{line}: {slope:.2f}"
            panel.errorbar(sizes, values, errors, fmt="o-", markersize=4, capsize=2, label=name)
            (guide,) = panel.plot(sizes, values[-1] * (sizes / sizes[-1]) ** theory, "k--", lw=0.8)
        guide.set_label(f"the theory's slope: {theory:.2f}")
        panel.set(xscale="log", yscale="log", xlabel="examples N")
        panel.set_ylim(bottom=panel.get_ylim()[0] / LEGEND_ROOM)
        panel.set_title(f"margin exponent {kappa:g}", fontsize=10)
        panel.legend(loc="lower left", fontsize=7, frameon=False)
    axes[0].set_ylabel(label)
    ax.set_title(title)
