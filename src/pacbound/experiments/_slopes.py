"""Lines against n on logarithmic axes, for each margin exponent: their slopes, and their figure."""

from __future__ import annotations

from typing import Any

import numpy as np

from pacbound.experiments._design import panels
from pacbound.experiments._tables import Row, grouped, means

LEGEND_ROOM = 2.5  # the factor by which an axis goes on below its lowest point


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


def with_slopes(rows: list[Row]) -> list[Row]:
    table = means(rows, ["kappa", "n", "theory_slope"])
    for line in grouped(table, "kappa", "line").values():
        slope = fitted_slope(line, "value")
        for row in line:
            row.update(slope)
    return table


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
