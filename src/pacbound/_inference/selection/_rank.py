"""`rank`: an interval for the true rank of every model, all at once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _core, kernels
from pacbound._inference.core import Budget, Guarantee, Units
from pacbound._inference.data import LossSample
from pacbound._inference.selection._paired import Paired
from pacbound._results import table

MOST_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Guarantee):
    """Each column's true rank lies from `best_rank` to `worst_rank`, where 1 is the best.

    `means` are the columns' sample means as they were given, and `empirical_risks` the same as
    losses. `leader` is the position of the best of them.
    """

    best_rank: np.ndarray
    worst_rank: np.ndarray
    means: np.ndarray
    empirical_risks: np.ndarray
    leader: int
    names: list[Any] | None
    delta: float
    statement: str
    reading: str
    assumptions: tuple[str, ...]

    def __repr__(self) -> str:
        rows = [["true rank", f"empirical {self._units.measure}", "model"]]
        for j in np.argsort(self.empirical_risks, kind="stable")[:MOST_SHOWN]:
            ranks = f"{self.best_rank[j]} to {self.worst_rank[j]}"
            name = str(self.names[j]) if self.names else f"column {j}"
            rows.append([ranks, self._units.value_text(self.empirical_risks[j]), name])
        lines = table(rows, len(self.means) - MOST_SHOWN)
        return "\n".join([f"Read {self.reading}.", *lines, self.statement])


def rank(
    losses: Any,
    *,
    delta: float = 0.05,
    groups: ArrayLike | None = None,
    largest_group: int | None = None,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    workers: int | None = None,
) -> Ranking:
    """Bounds every column's rank by true risk, with probability 1 - delta for all at once.

    Each pair gets a paired test, and a column that beats another also beats all that the other
    does. Ties in true risk count as broken in any one fixed way. The options are as in `certify`.
    """
    budget, units = Budget(delta), Units.of(loss_range, scores)
    sample = LossSample.read(
        losses, units, groups=groups, largest_group=largest_group, workers=workers
    )
    paired, m = Paired.of(sample.losses.local(), sample.sizes), sample.losses.m
    level = budget.spend("each test that could reverse a pair", among=max(m * (m - 1) // 2, 1))
    words = kernels.pack(paired.victories(min(level, 0.5)).T, workers=workers).words.copy()
    _core.close_order(words, np.empty_like(words[0]))
    victors, places = kernels.BitMatrix._wrap(words, m), np.argsort(paired.order)
    risks, leader = sample.risks, int(paired.order[0])
    return Ranking(
        **sample.claim().that(budget, "every model's true rank lies in its interval"),
        best_rank=1 + victors.column_counts(workers=workers)[places],
        worst_rank=m - victors.matvec(np.ones(m), workers=workers).astype(np.int64)[places],
        means=units.directed(risks),
        empirical_risks=risks,
        empirical_score=units.score(float(risks[leader])),
        leader=leader,
        names=sample.names,
        reading=sample.reading,
    )
