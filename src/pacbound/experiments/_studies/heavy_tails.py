"""The upper tail of a linear fit's excess risk, under laws that are hard for least squares.

The claim is for all laws with a bounded variance, so each size gets the law that is hard at that
size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import regression
from pacbound._base._stored import stored
from pacbound.experiments._design import Experiment, SizedFigure, panels, shared_legend
from pacbound.experiments._studies.rates import checked_sizes, fitted_slope
from pacbound.experiments._tables import Row, grouped

DELTA, PARTICLES, TRIALS = 0.01, 100, 50  # the last, in one replication
COEFFICIENTS, DOMAIN = np.array([0.3, 0.3]), regression.Ball(1.0)
OUTLIERS, SIGHTINGS = 2 * DELTA, 2.0  # their mean numbers in a sample
LAWS = {"rare outliers": False, "and a rare feature": True}


@dataclass(frozen=True)
class HardLaw:
    """Two features of random sign, and noise of variance 1, for samples of n.

    Half of the variance lies in outliers, of which a sample holds one just often enough to reach
    the quantile. A rare second feature has the size 1/n, except on about two rows of a sample.
    """

    n: int
    has_rare_feature: bool

    @property
    def _rare(self) -> tuple[float, float]:
        """The chance that the second feature has its full size, and its size otherwise."""
        return (min(SIGHTINGS / self.n, 1), 1 / self.n) if self.has_rare_feature else (1, 1)

    def sample(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        n, (chance, size) = self.n, self._rare
        X = rng.choice([-1.0, 1.0], (n, 2)) / math.sqrt(2)
        X[:, 1] *= np.where(rng.random(n) < chance, 1, size)
        outliers = (rng.random(n) < OUTLIERS / n) * rng.choice([-1, 1], n) * math.sqrt(n / OUTLIERS)
        return X, X @ COEFFICIENTS + (rng.normal(size=n) + outliers) / math.sqrt(2)

    def excess_risk(self, coefficients: np.ndarray) -> float:
        chance, size = self._rare
        variances = np.array([1, chance + (1 - chance) * size**2]) / 2
        return float(variances @ (coefficients - COEFFICIENTS) ** 2)


@stored("_replicate_heavy_tails")
def _trials(setting: Row, rng: np.random.Generator) -> list[Row]:
    law, rows = HardLaw(setting["n"], LAWS[setting["law"]]), []
    for _ in range(TRIALS):
        X, y = law.sample(rng)
        truncated = regression.pac_bayes_truncated(
            X, y, domain=DOMAIN, sigma=1, feature_norm=1, delta=DELTA, particles=PARTICLES, rng=rng
        )
        fits: dict[str, Any] = {
            "least squares": regression.least_squares(X, y),
            "least squares in the ball": regression.constrained_least_squares(X, y, domain=DOMAIN),
            "the truncated estimator": truncated,
        }
        rows += [
            {
                "estimator": name,
                "excess_risk": law.excess_risk(fit.coefficients),
                "bound": truncated.excess_bound,
            }
            for name, fit in fits.items()
        ]
    return rows


@stored("_quantiles")
def _quantiles(rows: list[Row]) -> list[Row]:
    """`low` and `high` are the order statistics a standard error to either side of the quantile."""
    table = []
    for (law, estimator, n), own in grouped(rows, "law", "estimator", "n").items():
        excesses = [row["excess_risk"] for row in own]
        step = math.sqrt(DELTA * (1 - DELTA) / len(own))
        low, middle, high = np.quantile(
            excesses, np.minimum(1 - DELTA + step * np.arange(-1, 2), 1)
        ).tolist()
        table.append(
            {
                "law": law,
                "estimator": estimator,
                "n": n,
                "trials": len(own),
                "quantile": middle,
                "standard_error": (high - low) / 2,
                "low": low,
                "high": high,
                "times_n_over_d": middle * n / len(COEFFICIENTS),
                "truncated_bound": min(row["bound"] for row in own),
            }
        )
    for line in grouped(table, "law", "estimator").values():
        slope = fitted_slope(line, "quantile")
        for row in line:
            row.update(slope)
    return table


@stored("_draw_heavy_tails")
def _draw(table: list[Row], ax: Any) -> None:
    by_law = grouped(table, "law")
    axes = panels(ax, 1, len(by_law), legend_height=0.06)
    for panel, ((law,), own) in zip(axes, by_law.items(), strict=True):
        for (estimator,), rows in grouped(own, "estimator").items():
            names = "n", "quantile", "low", "high", "truncated_bound"
            sizes, values, low, high, bound = (
                np.array([row[name] for row in rows]) for name in names
            )
            errors = values - low, high - values
            panel.errorbar(
                sizes, values, errors, fmt="o-", markersize=4, capsize=2, label=estimator
            )
        panel.plot(
            sizes, bound, "k--", linewidth=0.8, label="theory: the truncated estimator's bound"
        )
        panel.set(xscale="log", yscale="log", xlabel="examples N")
        panel.set_title(law, fontsize=10)
    axes[0].set_ylabel(f"{1 - DELTA:.0%} quantile of the excess risk")
    ax.set_title("d/N without a logarithm, under heavy tails")
    shared_legend(ax, axes[0], 4)


def heavy_tails(
    *, sizes: Sequence[int] = (300, 1000, 3000, 10_000), replications: int = 30
) -> Experiment:
    return Experiment(
        name="heavy-tails",
        replicate=_trials,
        settings=[{"law": law, "n": n} for law in LAWS for n in checked_sizes(sizes)],
        replications=replications,
        summarise=_quantiles,
        draw=SizedFigure(_draw, 9.5, 4.4),
    )
