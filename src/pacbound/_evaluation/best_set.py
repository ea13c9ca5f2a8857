"""`best_set`: the models that can still be the best."""

from __future__ import annotations

import numbers
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound._base import checks
from pacbound._base._stored import public
from pacbound._base.arrays import Seed
from pacbound._base.naming import column_title
from pacbound._base.reports import rounded_down, rounded_up, table
from pacbound._evaluation.difference import Difference, on_interval, proved_better
from pacbound._evaluation.paired import paired_tests
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.claims import Guarantee, describe_regret
from pacbound._inference.accounting.units import Units
from pacbound._inference.data.groups import StrataOptions, StratumWeights
from pacbound._inference.data.loss_sample import LossSample, Matrix
from pacbound._inference.designs.choice import design_of
from pacbound._inference.designs.design import Design, StrataTable, strata_lines

MOST_SHOWN = 30


def _names_at(names: list[Any] | None, columns: Iterable[int]) -> list[Any] | None:
    return None if names is None else [names[column] for column in columns]


def _intervals(
    design: Design, columns: np.ndarray, reference: int, level: float, units: Units
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each column's risk minus the reference's can be."""
    below, above = units.gap(design.gap_limits(columns, reference, [-1, 1], level))
    return 0.0 - below, above


@public("pacbound")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestSet(Guarantee):
    """The models that can still be the best, as `best_set` returns them.

    ``len(result)`` is their number. With ``scores=True``, ``empirical_risks``, ``lower`` and
    ``upper`` stay in losses, where lower is better.

    Attributes
    ----------
    indices : ndarray of int, shape (n_kept,)
        The columns that are not ruled out, in rising order of position.
    names : list or None
        Their names, if the columns have names.
    leader : int
        The column with the least mean loss on the sample.
    regret_bound : float
        The most by which the leader's true risk can exceed that of the best model.
    empirical_risks : ndarray of shape (n_models,)
        The mean loss of every column, whether it was kept or not.
    empirical_scores : ndarray of shape (n_models,) or None
        With ``scores=True``, the mean score of every column.
    empirical_score : float or None
        With ``scores=True``, the leader's mean score.
    column_names : list or None
        The names of all the columns.
    lower, upper : ndarray of shape (n_models,) or None
        With ``intervals=True``, an interval for each column's true risk minus the leader's.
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
    >>> found = pb.best_set(losses, intervals=True)
    >>> len(found), found.leader
    (2, 1)
    >>> gap = found.difference(2, 0)
    >>> print(f"{gap.lower:.3f} to {gap.upper:.3f}")
    0.059 to 0.149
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
    regret_bound: float
    assumptions: tuple[str, ...]
    empirical_scores: np.ndarray | None
    strata: StrataTable | None
    seed: int | None
    _design: Design | None  # kept for `difference`, if the intervals were paid for
    _level: float  # what was paid for each end of a difference
    _n_examples: int

    def __len__(self) -> int:
        return len(self.indices)

    def _position(self, column: Hashable) -> int:
        if isinstance(column, numbers.Integral):
            return int(checks.as_indices([int(column)], "(j, k)", len(self.empirical_risks))[0])
        names = self.column_names or []
        if names.count(column) != 1:
            raise ValueError(f"{names.count(column) or 'no'} columns are named {column!r}")
        return names.index(column)

    def difference(self, j: Hashable, k: Hashable) -> Difference:
        """Give an interval for the true mean of one model minus that of another.

        It needs ``intervals=True`` in `best_set`. All the intervals then hold together, so the
        pair may be chosen after looking.

        Parameters
        ----------
        j, k : int or name
            The two columns. An integer is a position, and anything else a name.

        Returns
        -------
        Difference
            As from `pacbound.difference`, in the input's own units, with `j` as a and `k` as b.
        """
        if self._design is None:
            raise ValueError("differences must be paid for in advance: pass intervals=True")
        pair = [self._position(j), self._position(k)]
        units, risks = self._units, self.empirical_risks[pair]
        column, reference = np.array(pair[:1]), pair[1]
        (least,), (most,) = _intervals(self._design, column, reference, self._level, units)
        lower, upper = units.directed_interval(float(least), float(most))
        among = f"Among those intervals, {on_interval(units, lower, upper)}."
        strata = self.strata
        if strata is not None:
            strata = replace(strata, means=strata.means[:, pair])
        return Difference(
            estimate=units.directed_gap(float(risks[0] - risks[1])),
            lower=lower,
            upper=upper,
            better=proved_better(least, most),
            names=_names_at(self.column_names, pair),
            margin=None,
            verdict=None,
            examples_needed=None,
            means=units.directed(risks),
            n_examples=self._n_examples,
            strata=strata,
            seed=self.seed,
            delta=self.delta,
            budget=self.budget,
            statement=f"{self.statement} {among}",
            reading=self.reading,
            assumptions=self.assumptions,
            _units=units,
        )

    def _row(self, column: int, mean: str) -> list[str]:
        cells = [mean]
        if self.lower is not None and self.upper is not None:
            low, high = self._units.directed_interval(self.lower[column], self.upper[column])
            cells.append(f"minus the leader's [{rounded_down(low)}, {rounded_up(high)}]")
        return [*cells, column_title(self.column_names, column)]

    def __repr__(self) -> str:
        ranked = self.indices[np.argsort(self.empirical_risks[self.indices], kind="stable")]
        shown = ranked[:MOST_SHOWN]
        means = self._units.column_texts(self.empirical_risks[shown])
        lines = [
            f"Read {self.reading}.",
            f"{len(self)} can still be the best, by empirical {self._units.measure}:",
            *table(list(map(self._row, shown, means)), len(self) - MOST_SHOWN),
            *strata_lines(self.strata, [self.leader], ["leader"]),
        ]
        return "\n".join([*lines, self.statement])


def best_set(
    losses: Matrix,
    *,
    delta: float = 0.05,
    intervals: bool = False,
    groups: ArrayLike | None = None,
    largest_group: int | None = None,
    strata: ArrayLike | None = None,
    stratum_weights: StratumWeights = "equal",
    scores: bool | None = None,
    loss_range: tuple[float, float] | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> BestSet:
    """Find the models that can still be the best, and how far behind the leader can be.

    A model is dropped when another beats it in a paired test on the same examples. The leader,
    which is the model with the least mean loss, is always kept. Its *regret* is the amount by
    which its true risk exceeds the least true risk of all the models.

    Parameters
    ----------
    losses : array_like of shape (n_examples, n_models), Sample or BitMatrix
        Each model's loss on each example. A DataFrame's columns name the models.
    delta : float, default 0.05
        The probability that any part of the result is wrong.
    intervals : bool, default False
        Whether to pay for an interval on the difference of every two models. The set is then the
        models that these do not prove worse than the leader. It and the regret bound are larger.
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
    BestSet
        The kept columns are ``.indices``, and ``.regret_bound`` limits the regret of ``.leader``.

    See Also
    --------
    rank : An interval for the rank of every model.
    Race : The same question, for examples that arrive in batches.

    Notes
    -----
    The examples, or the clusters, must be i.i.d., and the models and the sample's size must be
    fixed before the results are seen. With probability at least ``1 - delta``, the best model is
    kept and the regret bound holds. If several tie for the least true risk, that is true of any
    one of them, and not of all at once.

    With m models, each test is at the level ``delta / (m - 1)``, or ``delta / (m (m - 1))`` with
    `intervals`. The tests and the limits are Gaffke's bound on the differences of two columns.
    For 0/1 losses without clusters the test is the exact sign test.

    References
    ----------
    Hansen et al. (2011), the model confidence set. Gaffke (2005), Learned-Miller and Thomas (2019)
    and Vlassis and Thomas (2026), the bound. The levels are derived for pacbound; see
    docs/gaffke.md.

    Examples
    --------
    Four classifiers have true error rates of 10%, 11%, 20% and 30%. The second leads by luck, but
    the first is kept.

    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((1000, 4)) < [0.10, 0.11, 0.20, 0.30]
    >>> found = pb.best_set(losses)
    >>> print(found.indices, found.leader, f"{found.regret_bound:.4f}")
    [0 1] 1 0.0083
    """
    budget, units = Budget(delta), Units.of(loss_range, scores)
    intervals = checks.check_flag(intervals, "intervals")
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
    leader = design.leader
    lower = upper = None
    if intervals:
        level = min(budget.spend("each end of each difference", among=max(m * (m - 1), 1)), 0.5)
        lower, upper = _intervals(design, np.arange(m), leader, level, units)
        kept = np.flatnonzero(lower <= 0)
        regret = 0.0 - float(lower.min())
    else:
        level = min(budget.spend("each rival against the true best", among=max(m - 1, 1)), 0.5)
        paired = paired_tests(design)
        kept = np.union1d(paired.survivors(level), [leader])
        regret = units.gap(paired.regret(leader, kept, level))
    holds = f"a best model is in this set and the leader {describe_regret(regret)}"
    if intervals:
        holds = f"every interval holds, {holds}"
    risks, names = units.losses(design.risks), sample.names
    claim = design.in_claim(sample.claim(any_values=not sample.is_plain))
    return BestSet(
        **claim.that(budget, holds),
        indices=kept,
        names=_names_at(names, kept),
        leader=leader,
        regret_bound=regret,
        empirical_risks=risks,
        empirical_scores=units.score(risks),
        empirical_score=units.score(float(risks[leader])),
        column_names=names,
        lower=lower,
        upper=upper,
        reading=sample.reading,
        strata=StrataTable.of(sample, design),
        seed=design.seed,
        _design=design if intervals else None,
        _level=level,
        _n_examples=sample.n_examples,
    )
