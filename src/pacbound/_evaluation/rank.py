"""`rank`: an interval for the true rank of every model, all at once, and its tables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _core
from pacbound._base import checks, escaping
from pacbound._base._stored import public
from pacbound._base.arrays import Seed
from pacbound._base.extras import optional
from pacbound._base.naming import column_title
from pacbound._base.reports import interval_text, printable, table
from pacbound._evaluation.paired import PairedTests, paired_tests
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.claims import Guarantee, describe_regret
from pacbound._inference.accounting.units import Units
from pacbound._inference.certify.certify import Hypotheses
from pacbound._inference.data.groups import StrataOptions, StratumWeights
from pacbound._inference.data.loss_sample import LossSample, Matrix
from pacbound._inference.designs.choice import design_of
from pacbound._inference.designs.design import Design, StrataTable, strata_lines
from pacbound.kernels import BitMatrix

if TYPE_CHECKING:
    import pandas

PARTS = {"the ranks": 6, "the regret": 1, "the leader's own bound": 1}
MOST_SHOWN = 30


def _close_order(is_above: BitMatrix) -> BitMatrix:
    """In place, the transitive closure of a relation in which [k, j] is set only for k before j."""
    words = is_above._words
    _core.close_order(words, np.empty(len(words) + 2 * words.shape[1], np.uint64))
    return is_above


def _rank_limits(paired: PairedTests, level: float, workers: int | None) -> tuple[np.ndarray, ...]:
    m = len(paired.order)
    victors = _close_order(paired.victories(level))
    places = np.argsort(paired.order)
    defeats = victors.column_counts(workers=workers)
    victories = victors.matvec(np.ones(m), workers=workers).astype(np.int64)
    return 1 + defeats[places], m - victories[places]


def _own_limits(design: Design, budget: Budget) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each model's risk can be, on [0, 1]."""
    columns = np.arange(len(design.risks))
    level = budget.spend("each end of each model's interval", among=2 * len(columns))
    return -design.limits(columns, -1, level), design.limits(columns, 1, level)


def _certified_leader(sample: LossSample, design: Design, budget: Budget) -> tuple[int, float]:
    certificate = Hypotheses.of_losses(sample).certify("auto", budget, design=design)
    return certificate.index or 0, certificate.bound


def rank(
    losses: Matrix,
    *,
    delta: float = 0.05,
    certify_leader: bool = False,
    intervals: bool = False,
    groups: ArrayLike | None = None,
    largest_group: int | None = None,
    strata: ArrayLike | None = None,
    stratum_weights: StratumWeights = "equal",
    scores: bool | None = None,
    loss_range: tuple[float, float] | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> Ranking:
    """Give every model an interval for its true rank, all valid at once.

    The true rank orders the models by true risk, with 1 the best. Each pair gets a paired test,
    and a model that beats another also beats all that the other does. A model then ranks behind
    all that beat it, and ahead of all that it beats. The same tests bound the *regret* of the
    model with the best mean, the leader: how far its true risk can exceed the least.

    Parameters
    ----------
    losses : array_like of shape (n_examples, n_models), Sample or BitMatrix
        Each model's loss on each example. A DataFrame's columns name the models.
    delta : float, default 0.05
        The probability that any part of the result is wrong.
    certify_leader : bool, default False
        Whether to bound the leader's own true risk too, as the command line does. An eighth of
        `delta` then goes to `certify`, and another eighth to the regret, which makes that sharper
        when there are many models.
    intervals : bool, default False
        Whether to give every model an interval for its own true risk or score too, as for a table
        in a paper. Half of `delta` then goes to those, and the other shares are halved.
    groups : array_like of shape (n_examples,), optional
        A cluster label for each example, where examples within a cluster are not independent.
    largest_group : int, optional
        The largest size that a cluster can have, known in advance. With it the mean is over
        examples, and without it over the clusters' means.
    strata : array_like of shape (n_examples,), optional
        A label for each example, such as its task, where the tasks and their sizes are fixed and
        only the examples within each are i.i.d. The risk is then a weighted mean of the strata's.
        Each cluster of `groups` must lie in one stratum. See docs/strata.md.
    stratum_weights : {"equal", "size"} or mapping, default "equal"
        ``"equal"`` gives the macro-average, and ``"size"`` the mean over all the examples. A
        mapping gives each stratum a positive weight, fixed in advance; only the ratios count.
    scores : bool, optional
        Whether higher values are better. An array is losses unless this says otherwise. A `Sample`
        needs it if its source stated no direction.
    loss_range : (float, float), optional
        The least and the greatest value possible, known in advance. By default it is the range that
        the input carries, or else (0, 1).
    rng : int or numpy.random.Generator, optional
        Seeds the one shuffle that strata and some metrics need, as in `certify`; see docs/seeds.md.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    Ranking
        Each model's interval is from ``.best_rank`` to ``.worst_rank``.

    See Also
    --------
    best_set : Usually rules out more models, where only first place matters.

    Notes
    -----
    The examples, or the clusters, must be i.i.d., and the models and the sample's size must be
    fixed before the results are seen. No model is placed ahead of one that is as good, so the
    intervals hold however exact ties are broken.

    With m models, the ranks' share of `delta` is divided among the ``m (m - 1)`` ordered pairs.
    The tests and the regret use Gaffke's bound on the differences of two columns. For 0/1 losses
    without clusters the test is the exact sign test.

    References
    ----------
    Gaffke (2005), Learned-Miller and Thomas (2019) and Vlassis and Thomas (2026), the bound. The
    levels are derived for pacbound; see docs/gaffke.md.

    Examples
    --------
    Four classifiers have true error rates of 10%, 11%, 20% and 30%. A thousand examples cannot
    tell the first two apart.

    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((1000, 4)) < [0.10, 0.11, 0.20, 0.30]
    >>> ranking = pb.rank(losses)
    >>> print(ranking.best_rank, ranking.worst_rank)
    [1 1 3 4] [2 2 3 4]
    """
    budget, units = Budget(delta), Units.of(loss_range, scores)
    sample = LossSample.read(
        losses,
        units,
        groups=groups,
        largest_group=largest_group,
        strata=StrataOptions(strata, stratum_weights),
        workers=workers,
    )
    sample.warn_of_few_clusters()
    units, m = sample.units, sample.losses.m
    design = design_of(sample, rng, budget, compares=True)
    paired, leader = paired_tests(design), design.leader
    for_order, lower, upper = budget, None, None
    if checks.check_flag(intervals, "intervals"):
        for_order, for_intervals = budget.split(["", ""])
        least, most = _own_limits(design, for_intervals)
        lower, upper = np.transpose(list(map(units.interval, least, most)))
    for_ranks, bound = for_order, None
    if checks.check_flag(certify_leader, "certify_leader"):
        for_ranks, for_regret, for_leader = for_order.split(list(PARTS), list(PARTS.values()))
        leader, bound = _certified_leader(sample, design, for_leader)
        if intervals:  # both hold on the one event, so the sharper may be given
            bound = min(bound, units.upper(most[leader]))
    level = min(for_ranks.spend("each pair, in each order", among=max(m * (m - 1), 1)), 0.5)
    best, worst = _rank_limits(paired, level, workers)
    if certify_leader:  # the best model's rivals are fewer than the pairs
        own_level = for_regret.spend("each rival against the true best", among=max(m - 1, 1))
        level = max(level, own_level)
    regret = units.gap(paired.regret(leader, np.flatnonzero(best == 1), level))
    of_each = "rank lies in its interval"
    if intervals:
        of_each = f"rank and true {units.measure} lie in their intervals"
    holds = f"every model's true {of_each}, and the leader {_on_leader(units, bound, regret)}"
    claim = design.in_claim(sample.claim(any_values=not sample.is_plain))
    risks = units.losses(design.risks)
    return Ranking(
        **claim.that(budget, holds),
        lower=lower,
        upper=upper,
        strata=StrataTable.of(sample, design),
        seed=design.seed,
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


def _on_leader(units: Units, bound: float | None, regret: float) -> str:
    within = describe_regret(regret)
    if bound is None:
        return within
    side = "at least" if units.scores else "at most"
    return f"has a true {units.measure} of {side} {units.bound_text(bound)} and {within}"


@public("pacbound")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Guarantee):
    """An interval for the true rank of every model, as `rank` returns it.

    The arrays are in the order of the input's columns, and the tables run from the leader down.

    Attributes
    ----------
    best_rank, worst_rank : ndarray of int, shape (n_models,)
        The ends of each model's interval, both included. Rank 1 is the best.
    means : ndarray of shape (n_models,)
        Each column's sample mean, as a loss or a score, whichever was given.
    empirical_risks : ndarray of shape (n_models,)
        The same means as losses.
    lower, upper : ndarray of shape (n_models,) or None
        With ``intervals=True``, an interval for each column's true mean, in the units of ``means``.
    leader : int
        The column with the best mean.
    regret_bound : float
        The most by which the leader's true risk can exceed that of the best model.
    bound : float or None
        With ``certify_leader=True``, an upper bound on the leader's true risk.
    empirical_score : float or None
        With ``scores=True``, the leader's mean score.
    score_bound : float or None
        With both of those options, a lower bound on the leader's true score.
    names : list or None
        The columns' names, if they have names.
    strata : object or None
        With strata, their ``labels``, ``sizes`` and ``weights``, and ``means`` with a row for each
        stratum and a column for each model, in the input's units.
    seed : int or None
        For a randomised result, the value of ``rng`` that repeats it.
    delta : float
        The probability that any part of the result is wrong.
    statement : str
        The guarantee and its conditions, in one sentence.
    reading : str
        The size and direction of the input, as it was read.
    assumptions : tuple of str
        What else the guarantee rests on, which the library cannot check.
    budget : Budget
        What each share of `delta` paid for.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((1000, 4)) < [0.10, 0.11, 0.20, 0.30]
    >>> print(pb.rank(losses).to_csv())
    model,risk,best_rank,worst_rank,can_be_best
    column 1,0.094,1,2,True
    column 0,0.116,1,2,True
    column 2,0.22,3,3,False
    column 3,0.293,4,4,False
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
    lower: np.ndarray | None
    upper: np.ndarray | None
    strata: StrataTable | None
    seed: int | None

    def _table(self) -> dict[str, list[Any]]:
        order = np.argsort(self.empirical_risks, kind="stable")
        order = np.r_[self.leader, order[order != self.leader]]
        ends = {"lower": self.lower, "upper": self.upper}
        return {
            "model": [column_title(self.names, j) for j in order],
            self._units.measure: self.means[order].tolist(),
            **{name: end[order].tolist() for name, end in ends.items() if end is not None},
            "best_rank": self.best_rank[order].tolist(),
            "worst_rank": self.worst_rank[order].tolist(),
            "can_be_best": (self.best_rank[order] == 1).tolist(),
        }

    def to_pandas(self) -> pandas.DataFrame:
        """Give the table as a DataFrame, with a row for each model, from the leader down.

        Returns
        -------
        pandas.DataFrame
            Its columns are ``model``, the mean ``risk`` or ``score``, ``best_rank``,
            ``worst_rank`` and ``can_be_best``. With intervals, ``lower`` and ``upper`` follow the
            mean.
        """
        return optional("pandas").DataFrame(self._table())

    def to_csv(self) -> str:
        """Give the table of `to_pandas` as comma-separated text.

        Returns
        -------
        str
            A header and a line for each model. A name that a spreadsheet would run as a formula is
            made harmless.
        """
        columns = self._table()
        columns["model"] = list(map(printable, columns["model"]))
        return escaping.csv_text([columns, *zip(*columns.values(), strict=True)], "\n")

    def _cells(self) -> list[list[str]]:
        """A header and the rows. All the means and ends have one number of decimals."""
        columns, measure = self._table(), self._units.measure
        form = self._units.column_format(self.means)
        cells = {
            "model": columns["model"],
            measure: [format(x, form) for x in columns[measure]],
        }
        if self.lower is not None:
            ends = zip(columns["lower"], columns["upper"], strict=True)
            cells[f"true {measure}"] = [interval_text(*pair, form) for pair in ends]
        ranks = zip(columns["best_rank"], columns["worst_rank"], strict=True)
        cells["true rank"] = [f"{a} to {b}" if a < b else str(a) for a, b in ranks]
        cells["can be the best"] = [
            "yes" if is_kept else "no" for is_kept in columns["can_be_best"]
        ]
        return [list(cells), *map(list, zip(*cells.values(), strict=True))]

    def _summary(self) -> str:
        leader = printable(column_title(self.names, self.leader))
        return f"The leader, {leader}, {_on_leader(self._units, self.bound, self.regret_bound)}."

    def to_markdown(self) -> str:
        """Give the table and what it guarantees as Markdown, to paste into a page.

        Returns
        -------
        str
            The table, a sentence on the leader, and the statement.
        """
        closing = map(escaping.markdown_text, [self._summary(), self.statement])
        return "\n\n".join([escaping.markdown_table(self._cells()), *closing])

    def to_latex(self) -> str:
        """Give the table as LaTeX, with what it guarantees as the caption.

        Returns
        -------
        str
            A ``table`` environment that needs no package. Names stay text, whatever they hold.
        """
        return escaping.latex_table(self._cells(), f"{self._summary()} {self.statement}")

    def to_text(self, *, top: int | None = None) -> str:
        """Give the report as plain text. Printing the result shows it for the first 30 models.

        Parameters
        ----------
        top : int, optional
            How many models to list, from the leader down; by default, all.

        Returns
        -------
        str
            What was read, the table, a sentence on the leader, and the statement.
        """
        shown = len(self.means) if top is None else checks.check_count(top, "top")
        rows = [[*cells, name] for name, *cells in self._cells()[: shown + 1]]  # names can be long
        lines = table(rows, len(self.means) - shown)
        lines += strata_lines(self.strata, [self.leader], ["leader"])
        return "\n".join([f"Read {self.reading}.", *lines, self._summary(), self.statement])

    def __repr__(self) -> str:
        return self.to_text(top=MOST_SHOWN)
