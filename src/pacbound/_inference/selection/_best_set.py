"""`best_set`: the hypotheses that can still be the best."""

from __future__ import annotations

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._inference.core import Budget, Guarantee, Units
from pacbound._inference.data import LocalLosses, LossSample
from pacbound._inference.selection._paired import Paired
from pacbound._names import column_title
from pacbound._results import rounded_down, rounded_up, table

MOST_SHOWN = 30


def _interval_level(budget: Budget, m: int) -> float:
    return min(budget.spend("each end of each difference", among=max(m * (m - 1), 1)), 0.5)


def _intervals(
    paired: Paired, columns: np.ndarray, reference: int, level: float, width: float
) -> tuple[np.ndarray, np.ndarray]:
    below, above = (width * paired.limits(columns, reference, sign, level) for sign in (-1, 1))
    return 0.0 - below, above


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestSet(Guarantee):
    """The columns that are not ruled out, in their own order, and every column's empirical risk.

    The true risk of `leader`, the empirical minimiser, exceeds the least by at most `regret_bound`.

    With `intervals=True`, `lower` and `upper` bound each column's true risk less the leader's, and
    `difference` does so for any pair; the set is then the columns whose interval reaches 0. With
    `scores=True` these stay in losses, and `empirical_scores` has each column's mean score.
    """

    indices: np.ndarray
    names: list[Any] | None
    leader: int
    empirical_risks: np.ndarray
    column_names: list[Any] | None
    lower: np.ndarray | None
    upper: np.ndarray | None
    delta: float
    statement: str
    reading: str
    regret_bound: float | None = None
    assumptions: tuple[str, ...] = ()
    empirical_scores: np.ndarray | None = None
    _losses: LocalLosses | None = None
    _sizes: np.ndarray | None = None
    _width: float = 1.0

    def __len__(self) -> int:
        return len(self.indices)

    def _position(self, column: Any) -> int:
        if isinstance(column, numbers.Integral):
            return int(checks.as_indices([int(column)], "(j, k)", len(self.empirical_risks))[0])
        if (count := (self.column_names or []).count(column)) != 1:
            raise ValueError(f"{count or 'no'} columns are named {column!r}")
        return (self.column_names or []).index(column)

    def difference(self, j: Any, k: Any) -> tuple[float, float]:
        """An interval for the true risk of column j less that of column k.

        An integer is a position, and anything else a name.
        """
        if self._losses is None:
            raise ValueError("differences must be paid for in advance: pass intervals=True")
        level = _interval_level(Budget(self.delta), self._losses.m)  # as it was already paid
        column, paired = np.array([self._position(j)]), Paired.of(self._losses, self._sizes)
        lower, upper = _intervals(paired, column, self._position(k), level, self._width)
        return float(lower[0]), float(upper[0])

    def _row(self, column: int) -> list[str]:
        cells = [self._units.value_text(self.empirical_risks[column])]
        if self.lower is not None and self.upper is not None:
            low, high = self.lower[column], self.upper[column]
            low, high = (-high, -low) if self._units.scores else (low, high)
            cells.append(f"less the leader's [{rounded_down(low)}, {rounded_up(high)}]")
        return [*cells, column_title(self.column_names, column)]

    def __repr__(self) -> str:
        ranked = self.indices[np.argsort(self.empirical_risks[self.indices], kind="stable")]
        lines = [
            f"Read {self.reading}.",
            f"{len(self)} can still be the best, by empirical {self._units.measure}:",
            *table([self._row(column) for column in ranked[:MOST_SHOWN]], len(self) - MOST_SHOWN),
        ]
        return "\n".join([*lines, self.statement])


def best_set(
    losses: Any,
    *,
    delta: float = 0.05,
    intervals: bool = False,
    groups: ArrayLike | None = None,
    largest_group: int | None = None,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    workers: int | None = None,
) -> BestSet:
    """Drops each column that another beats in a paired test, and bounds the leader's regret.

    Any one minimiser of the true risk is kept with probability 1 - delta; several that tie need not
    all be. `intervals=True` pays for an interval on every difference instead, and drops just the
    columns that these prove worse than the leader: the set and the regret bound are then larger.
    The other options are as in `certify`.
    """
    budget, units = Budget(delta), Units.of(loss_range, scores)
    intervals = checks.check_flag(intervals, "intervals")
    sample = LossSample.read(
        losses, units, groups=groups, largest_group=largest_group, workers=workers
    )
    units, m = sample.units, sample.losses.m
    paired = Paired.of(sample.losses.local(), sample.sizes)
    leader, lower, upper = int(paired.order[0]), None, None
    if intervals:
        lower, upper = _intervals(
            paired, np.arange(m), leader, _interval_level(budget, m), units.width
        )
        kept, regret = np.flatnonzero(lower <= 0), 0.0 - float(lower.min())
    else:
        level = min(budget.spend("each rival against the true best", among=max(m - 1, 1)), 0.5)
        kept = paired.survivors(level)
        regret = units.width * paired.regret(leader, kept, level)
    holds = (
        f"{'every interval holds, ' if intervals else ''}the set holds any one hypothesis of "
        f"{'highest true score' if units.scores else 'least true risk'} and the leader is within "
        f"{rounded_up(regret)} of it"
    )
    risks, names = sample.risks, sample.names
    return BestSet(
        **sample.claim().that(budget, holds),
        indices=kept,
        names=names and [names[j] for j in kept],
        leader=leader,
        regret_bound=regret,
        empirical_risks=risks,
        empirical_scores=units.score(risks),
        empirical_score=units.score(float(risks[leader])),
        column_names=names,
        lower=lower,
        upper=upper,
        reading=sample.reading,
        _losses=paired.losses if intervals else None,
        _sizes=sample.sizes,
        _width=units.width,
    )
