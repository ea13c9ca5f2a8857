"""`best_set`: the hypotheses that can still be the best."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound._inference.core import HALF, Budget, Guarantee, Units
from pacbound._inference.data import LocalLosses, Sample
from pacbound._inference.selection import _paired
from pacbound._results import rounded_down, rounded_up

MOST_SHOWN = 30


def _interval_level(budget: Budget, losses: LocalLosses) -> float:
    purpose = "each end of each difference, at each lambda"
    return budget.spend(purpose, share=HALF, among=_paired.ends_of_all_intervals(losses))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestSet(Guarantee):
    """The columns that are not ruled out, in their own order, and every column's empirical risk.

    With `intervals=True`, `lower` and `upper` bound each column's true risk less that of `leader`,
    the empirical minimiser, and `difference` does so for any pair; all hold together with the set.
    With `scores=True` these stay in losses, and `empirical_scores` has each column's mean score.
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
    assumptions: tuple[str, ...] = ()
    empirical_scores: np.ndarray | None = None
    _losses: LocalLosses | None = None
    _width: float = 1.0

    def __len__(self) -> int:
        return len(self.indices)

    def difference(self, j: int, k: int) -> tuple[float, float]:
        """An interval for the true risk of column j less that of column k."""
        if self._losses is None:
            raise ValueError("differences must be paid for in advance: pass intervals=True")
        pair = checks.as_indices([j, k], "(j, k)", self._losses.m)
        level = _interval_level(Budget(self.delta), self._losses)  # the share already paid
        lower, upper = _paired.differences(self._losses, pair[:1], int(pair[1]), level)
        return self._width * float(lower[0]), self._width * float(upper[0])

    def _row(self, column: int) -> list[str]:
        cells = [self._units.value_text(self.empirical_risks[column])]
        if self.lower is not None and self.upper is not None:
            low, high = self.lower[column], self.upper[column]
            low, high = (-high, -low) if self._units.scores else (low, high)
            cells.append(f"less the leader's [{rounded_down(low)}, {rounded_up(high)}]")
        return [*cells, str(self.column_names[column] if self.column_names else f"column {column}")]

    def __repr__(self) -> str:
        ranked = self.indices[np.argsort(self.empirical_risks[self.indices], kind="stable")]
        rows = [self._row(column) for column in ranked[:MOST_SHOWN]]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        lines = [
            f"Read {self.reading}.",
            f"{len(self)} can still be the best, by empirical {self._units.measure}:",
            *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        ]
        if len(self) > MOST_SHOWN:
            lines.append(f"  and {len(self) - MOST_SHOWN:,} more")
        return "\n".join([*lines, self.statement])


def best_set(
    losses: Any,
    *,
    delta: float = 0.05,
    intervals: bool = False,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    workers: int | None = None,
) -> BestSet:
    """Drops each column that another beats in an exact paired test.

    Any one minimiser of the true risk is kept with probability 1 - delta; several that tie need not
    all be. `intervals=True` spends half of delta on simultaneous intervals for the differences.
    """
    budget, intervals = Budget(delta), checks.check_flag(intervals, "intervals")
    sample = Sample.read(losses, Units.of(loss_range, scores), workers=workers)
    matrix, units, names = sample.losses.local(), sample.units, sample.names
    level = budget.spend(
        "each test that could drop the true best",
        share=HALF if intervals else Fraction(1),
        among=_paired.tests_of_one_column(matrix),
    )
    kept, leader = _paired.survivors(matrix, level), int(matrix.sums.argmin())
    best = "highest true score" if units.scores else "least true risk"
    holds, lower, upper = f"the set holds any one hypothesis of {best}", None, None
    if intervals:
        ends = _paired.differences(matrix, slice(None), leader, _interval_level(budget, matrix))
        lower, upper = (units.width * end for end in ends)
        holds += " and every interval holds"
    risks = units.low + units.width * matrix.risks
    return BestSet(
        **sample.claim.that(budget, holds),
        indices=kept,
        names=names and [names[j] for j in kept],
        leader=leader,
        empirical_risks=risks,
        empirical_scores=units.score(risks),
        empirical_score=units.score(float(risks[leader])),
        column_names=names,
        lower=lower,
        upper=upper,
        reading=sample.reading,
        _losses=matrix if intervals else None,
        _width=units.width,
    )
