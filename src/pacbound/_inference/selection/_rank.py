"""`rank`: an interval for the true rank of every model, all at once."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _core, _pages, kernels
from pacbound._extras import optional
from pacbound._inference.certificates import Hypotheses
from pacbound._inference.core import Budget, Guarantee, Units
from pacbound._inference.data import LossSample
from pacbound._inference.selection._paired import Paired
from pacbound._names import column_title
from pacbound._results import printable, rounded_up, table

MOST_SHOWN = 30
PARTS = {"the ranks": 6, "the regret": 1, "the leader's own bound": 1}


def _on_leader(units: Units, bound: float | None, regret: float) -> str:
    within = f"is within {rounded_up(regret)} of the best"
    if bound is None:
        return within
    side = "at least" if units.scores else "at most"
    return f"has a true {units.measure} of {side} {units.bound_text(bound)} and {within}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Guarantee):
    """Each column's true rank lies from `best_rank` to `worst_rank`, where 1 is the best.

    `means` are the columns' sample means as they were given, and `empirical_risks` the same as
    losses. `leader` is the position of the best of them, and its true risk exceeds the least by at
    most `regret_bound`. With `certify_leader=True`, that risk is at most `bound`.
    """

    best_rank: np.ndarray
    worst_rank: np.ndarray
    means: np.ndarray
    empirical_risks: np.ndarray
    leader: int
    regret_bound: float
    bound: float | None
    names: list[Any] | None
    delta: float
    statement: str
    reading: str
    assumptions: tuple[str, ...]

    def _table(self) -> dict[str, list[Any]]:
        order = np.argsort(self.empirical_risks, kind="stable")
        order = np.r_[self.leader, order[order != self.leader]]
        return {
            "model": [column_title(self.names, j) for j in order],
            self._units.measure: self.means[order].tolist(),
            "best_rank": self.best_rank[order].tolist(),
            "worst_rank": self.worst_rank[order].tolist(),
            "can_be_best": (self.best_rank[order] == 1).tolist(),
        }

    def to_pandas(self) -> Any:
        """The table: a row for each model, from the leader down."""
        return optional("pandas").DataFrame(self._table())

    def to_csv(self) -> str:
        """The table as text, with no name that a spreadsheet would run as a formula."""
        columns = self._table()
        columns["model"] = list(map(printable, columns["model"]))
        return _pages.csv_text([columns, *zip(*columns.values(), strict=True)], "\n")

    def _cells(self) -> list[list[str]]:
        rows = [["model", self._units.measure, "true rank", "can be the best"]]
        largest = float(np.abs(self.means).max()) or 0.5
        decimals = max(self._units.digits - math.ceil(math.log10(largest)), 0)
        for name, mean, best, worst, is_kept in zip(*self._table().values(), strict=True):
            ranks = f"{best} to {worst}" if best < worst else str(best)
            rows.append([name, f"{mean:.{decimals}f}", ranks, "yes" if is_kept else "no"])
        return rows

    def _summary(self) -> str:
        leader = printable(column_title(self.names, self.leader))
        return f"The leader, {leader}, {_on_leader(self._units, self.bound, self.regret_bound)}."

    def to_markdown(self) -> str:
        """The table and what it guarantees, to paste into a page."""
        closing = map(_pages.markdown_text, [self._summary(), self.statement])
        return "\n\n".join([_pages.markdown_table(self._cells()), *closing])

    def to_text(self, *, top: int | None = None) -> str:
        """The report, with every model or the `top` ones."""
        shown = len(self.means) if top is None else checks.check_count(top, "top")
        rows = [[*cells, name] for name, *cells in self._cells()[: shown + 1]]  # names can be long
        lines = table(rows, len(self.means) - shown)
        return "\n".join([f"Read {self.reading}.", *lines, self._summary(), self.statement])

    def __repr__(self) -> str:
        return self.to_text(top=MOST_SHOWN)


def _rank_limits(paired: Paired, level: float, workers: int | None) -> tuple[np.ndarray, ...]:
    m = paired.losses.m
    words = kernels.pack(paired.victories(level).T, workers=workers).words.copy()
    _core.close_order(words, np.empty_like(words[0]))
    victors, places = kernels.BitMatrix._wrap(words, m), np.argsort(paired.order)
    best = 1 + victors.column_counts(workers=workers)
    return best[places], m - victors.matvec(np.ones(m), workers=workers).astype(np.int64)[places]


def rank(
    losses: Any,
    *,
    delta: float = 0.05,
    certify_leader: bool = False,
    groups: ArrayLike | None = None,
    largest_group: int | None = None,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    workers: int | None = None,
) -> Ranking:
    """Bounds every column's rank by true risk, with probability 1 - delta for all at once.

    Each pair gets a paired test, and a column that beats another also beats all that the other
    does. Ties in true risk count as broken in any one fixed way. The same tests bound the leader's
    regret. `certify_leader=True` gives an eighth of delta to `certify`'s bound on the leader, and
    another to a sharper regret, as the command line does. The other options are as in `certify`.
    """
    budget, units = Budget(delta), Units.of(loss_range, scores)
    sample = LossSample.read(
        losses, units, groups=groups, largest_group=largest_group, workers=workers
    )
    units, m = sample.units, sample.losses.m
    paired = Paired.of(sample.losses.local(), sample.sizes)
    risks, leader, for_ranks, bound = sample.risks, int(paired.order[0]), budget, None
    if checks.check_flag(certify_leader, "certify_leader"):
        for_ranks, for_regret, for_leader = budget.split(list(PARTS), list(PARTS.values()))
        certificate = Hypotheses.of_losses(sample).certify("auto", for_leader)
        leader, bound = certificate.index or 0, certificate.bound
    level = min(for_ranks.spend("each pair", among=max(m * (m - 1) // 2, 1)), 0.5)
    best, worst = _rank_limits(paired, level, workers)
    if certify_leader:  # the best model's rivals are fewer than the pairs
        level = max(
            level, for_regret.spend("each rival against the true best", among=max(m - 1, 1))
        )
    regret = units.width * paired.regret(leader, np.flatnonzero(best == 1), level)
    holds = "every model's true rank lies in its interval, and the leader "
    holds += _on_leader(units, bound, regret)
    return Ranking(
        **sample.claim().that(budget, holds),
        best_rank=best,
        worst_rank=worst,
        means=units.directed(risks),
        empirical_risks=risks,
        empirical_score=units.score(float(risks[leader])),
        leader=leader,
        regret_bound=regret,
        bound=bound,
        score_bound=None if bound is None else units.score_bound(bound),
        names=sample.names,
        reading=sample.reading,
    )
