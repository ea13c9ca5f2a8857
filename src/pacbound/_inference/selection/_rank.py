"""`rank`: an interval for the true rank of every model, all at once."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound._engine import close_order
from pacbound._inference.certificates import Hypotheses, certify_design
from pacbound._inference.core import Budget, Seed, Units
from pacbound._inference.data import LossSample, StrataOptions
from pacbound._inference.designs import Design, StrataTable, design_of
from pacbound._inference.selection._contests import Contests, contests_of
from pacbound._inference.selection._ranking import Ranking, on_leader
from pacbound._input import checks

PARTS = {"the ranks": 6, "the regret": 1, "the leader's own bound": 1}


def _rank_limits(paired: Contests, level: float, workers: int | None) -> tuple[np.ndarray, ...]:
    m = len(paired.order)
    victors = close_order(paired.victories(level))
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
    if sample.is_plain:
        certificate = Hypotheses.of_losses(sample).certify("auto", budget)
    else:
        certificate = certify_design(sample, design, "auto", budget)
    return certificate.index or 0, certificate.bound


def rank(
    losses: Any,
    *,
    delta: float = 0.05,
    certify_leader: bool = False,
    intervals: bool = False,
    groups: ArrayLike | None = None,
    largest_group: int | None = None,
    strata: ArrayLike | None = None,
    stratum_weights: Any = "equal",
    scores: bool | None = None,
    loss_range: tuple[float, float] = (0, 1),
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
    loss_range : (float, float), default (0, 1)
        The least and the greatest value possible, known in advance.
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
    paired, leader = contests_of(design), design.leader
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
    subject = f"rank and true {units.measure} lie in their intervals"
    holds = f"every model's true {subject if intervals else 'rank lies in its interval'}, "
    holds += f"and the leader {on_leader(units, bound, regret)}"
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
