"""`Race`: drops models as examples arrive, and is valid whenever one stops.

docs/race-and-thresholds.md has the proof.
"""

from __future__ import annotations

import copy
import math
import numbers
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pacbound import _core, kernels
from pacbound._base import checks, naming
from pacbound._base._stored import public
from pacbound._base.memory import allocate
from pacbound._base.reports import Result, plain, report, rounded_up
from pacbound._base.rounding import MEAN_OF_TERMS, bisect
from pacbound._base.threads import check_workers
from pacbound._evaluation.race_batches import Batch, Entrants
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.claims import Claim, describe_choice, describe_regret
from pacbound._inference.accounting.units import Units
from pacbound._inference.data.groups import EQUAL_CLUSTERS
from pacbound._inference.data.losses import RealLosses
from pacbound.kernels._distances.pair_sums import pair_sums
from pacbound.kernels._layout import padded_columns

FORMAT_VERSION = 2  # of a pickled race
FIELDS = "active names leader regret_bound n_examples evaluations empirical_risks empirical_scores"
RANDOM_ORDER = "that the examples come in random order, and none twice"
Ids = frozenset[tuple[str, Any]]
BETS = np.array([0.9, 0.6, 0.3, 0.15, 0.07, 0.03, 0.01])
COOLING = 3.0  # of the pooled rival's weights, in standard deviations of a total loss
FIRST_VARIANCE = 1e-12  # keeps the pooled rival's temperature finite before any example


def _with_ids(earlier: tuple[Ids, ...], new: Ids) -> tuple[Ids, ...]:
    """Sets of halving sizes, so that a small batch does not copy every id that came before."""
    while earlier and len(earlier[-1]) <= 2 * len(new):
        new = new | earlier[-1]
        earlier = earlier[:-1]
    return (*earlier, new) if new else earlier


@dataclass(frozen=True)
class _State:
    """All that a batch changes. An update replaces it in one assignment, or not at all."""

    standings: Standings
    names: list[Any] | None
    assumptions: tuple[str, ...] = (RANDOM_ORDER,)
    ids: tuple[Ids, ...] = ()
    is_clustered: bool = False
    was_fed_rows: bool = False

    @property
    def entrants(self) -> Entrants:
        count = len(self.standings.totals)
        return Entrants(count, self.names, self.standings.active, self.was_fed_rows)

    def _check_is_new(self, batch: Batch) -> None:
        for earlier in self.ids:
            if repeated := earlier & batch.ids:
                kind, label = min(repeated, key=repr)
                raise ValueError(
                    f"the {kind} {label!r} was in an earlier batch, and a race may meet each only "
                    "once. If the batches only label their rows alike, give them distinct ids, or "
                    "pass a DataFrame's .reset_index(drop=True)"
                )

    def _names_from(self, batch: Batch) -> list[Any] | None:
        """Names for a race that has none yet. A model that was dropped before stays without."""
        active, count = self.standings.active.tolist(), len(self.standings.totals)
        if not batch.names or len(set(batch.names)) != len(active):
            return None
        if len(active) < count and (len(active) == 1 or naming.are_positions(batch.names)):
            return None
        by_position = dict(zip(active, batch.names, strict=True))
        return [by_position.get(position) for position in range(count)]

    def after(self, batch: Batch, workers: int | None) -> _State:
        self._check_is_new(batch)
        return _State(
            standings=self.standings.after(batch.losses, workers),
            names=self.names or self._names_from(batch),
            assumptions=tuple(dict.fromkeys(self.assumptions + batch.assumptions)),
            ids=_with_ids(self.ids, batch.ids),
            is_clustered=self.is_clustered or batch.is_clustered,
            was_fed_rows=batch.is_one_row,
        )


@public("pacbound")
class Race(Result):
    """Find the best of several models with fewer evaluations, by dropping losers on the way.

    Evaluate the models that are still `active` on a batch of examples, pass the results to
    `update`, and repeat. A model that is proved worse than the others is dropped for good, and
    need not be evaluated again. The other functions are for a sample whose size was fixed in
    advance; a race may be read after every batch and stopped at will, for instance once
    `regret_bound` is small enough.

    Parameters
    ----------
    models : int or sequence
        How many models there are, or their names, which must be distinct.
    delta : float, default 0.05
        The probability that the race is ever wrong.
    pooled : bool, default False
        Whether to test each model against one weighted mixture of the active models, in place of
        each rival in turn. With m models an example then costs O(m) and not O(m^2), but there is no
        `regret_bound`.
    scores : bool, optional
        Whether higher values are better. Without it, arrays and DataFrames are losses, and a
        `Sample` must have been read as losses.
    loss_range : (float, float), optional
        The least and the greatest value possible, known in advance. By default (0, 1).
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    See Also
    --------
    best_set : The same question for a sample of fixed size, usually with a narrower bound.

    Notes
    -----
    The examples must be i.i.d., so they must come in random order and none twice, and the models
    must be fixed in advance. With probability at least ``1 - delta``, the best model is never
    dropped and `regret_bound` holds at all times, however the batches are sized and whenever one
    stops. If several tie for the least true risk, that is true of any one of them, and not of all
    at once.

    The race bets that each model is worse than each rival. A bet starts with a wealth of 1, and
    each example multiplies it by ``1 + b d``, where d is the model's loss minus the rival's as a
    share of the range, and b is one of seven stakes from 0.01 to 0.9. After a batch, a model other
    than the leader is dropped if its mean wealth, over the stakes and all its rivals, has reached
    ``1 / delta``. A bet is frozen once either model is dropped. Nothing here rests on Gaffke's
    bound.

    A race can be pickled between batches, and continued later.

    References
    ----------
    Ville (1939), the inequality that holds at all times. Waudby-Smith and Ramdas (2024), tests by
    betting. The race is derived for pacbound; see docs/race-and-thresholds.md.

    Examples
    --------
    Three models pass 50%, 70% and 80% of all questions. They get 50 at a time, until the leader is
    proved to be within 0.02 of the best.

    >>> import numpy as np
    >>> import pacbound as pb
    >>> rng, rates = np.random.default_rng(0), np.array([0.5, 0.7, 0.8])
    >>> race = pb.Race(["small", "medium", "large"], scores=True)
    >>> while race.regret_bound > 0.02:
    ...     race = race.update(rng.random((50, len(race.active))) < rates[race.active])
    >>> print(race.leader, race.names, race.examples_seen)
    2 ['large'] [100 250 250]
    """

    def __init__(
        self,
        models: int | Sequence[Any],
        *,
        delta: float = 0.05,
        pooled: bool = False,
        scores: bool | None = None,
        loss_range: tuple[float, float] | None = None,
        workers: int | None = None,
    ) -> None:
        if isinstance(models, str | float):
            raise TypeError(f"models must be a count or a list of names, not {models!r}")
        names = None if isinstance(models, numbers.Integral) else list(models)  # type: ignore[arg-type]
        m = checks.check_count(models if names is None else len(names), "models")
        if names is not None and len(set(names)) < m:
            raise ValueError("models must have distinct names")
        self._budget = Budget(delta)
        self._units = Units.of(loss_range, scores)
        self._workers = check_workers(workers)
        level = self._budget.spend("the bets against the true best, at all times")
        standings = Standings.at_start(m, level, checks.check_flag(pooled, "pooled"))
        self._state = _State(standings, names)
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        """Plain data, so that the private classes may change."""
        state = self._state
        return {
            "version": FORMAT_VERSION,
            "budget": self._budget,
            "units": self._units,
            "workers": self._workers,
            "state": vars(state) | {"standings": vars(state.standings)},
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored["version"] > FORMAT_VERSION:
            raise ValueError(
                f"this race has format version {stored['version']}; this pacbound reads up to "
                f"{FORMAT_VERSION}"
            )
        self._budget = stored["budget"]
        self._units = stored["units"]
        self._workers = stored["workers"]
        standings = Standings(**stored["state"]["standings"])
        self._state = _State(**stored["state"] | {"standings": standings})
        self._lock = threading.RLock()

    @property
    def active(self) -> np.ndarray:
        """The positions of the models that are still in the race."""
        return self._state.standings.active.copy()

    @property
    def names(self) -> list[Any] | None:
        """The names of the active models, or None if the race has no names."""
        return self._state.entrants.active_names

    @property
    def leader(self) -> int:
        """The position, among all the models, of the active one with the least total loss."""
        return self._state.standings.leader

    @property
    def n_examples(self) -> int:
        """The number of examples so far. A cluster counts as one."""
        return self._state.standings.n

    @property
    def evaluations(self) -> int:
        """The number of losses seen so far, over all the models."""
        return int(self._state.standings.seen.sum())

    @property
    def examples_seen(self) -> np.ndarray:
        """For every model, how many examples it was given before it was dropped, or so far."""
        return self._state.standings.seen.copy()

    @property
    def empirical_risks(self) -> np.ndarray | None:
        """Every model's mean loss on the examples that it was given; None before the first."""
        standings = self._state.standings
        return self._units.losses(standings.totals, standings.seen) if standings.n else None

    @property
    def empirical_scores(self) -> np.ndarray | None:
        """The same means as `empirical_risks`, as scores; None without ``scores=True``."""
        risks = self.empirical_risks
        return None if risks is None else self._units.score(risks)

    @property
    def budget(self) -> Budget:
        """What `delta` pays for."""
        return self._budget

    @property
    def delta(self) -> float:
        """The probability that the race is ever wrong."""
        return self._budget.delta

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the guarantee rests on that the library cannot check, as a tuple of phrases."""
        return self._state.assumptions

    @property
    def regret_bound(self) -> float | None:
        """The most by which the leader's true risk can exceed the best model's; None if pooled."""
        standings = self._state.standings
        return None if standings.pooled else self._units.gap(standings.regret())

    def update(self, batch: Any) -> Race:
        """Take the active models' results on new examples, and drop those proved worse.

        Parameters
        ----------
        batch : array_like of shape (n_examples, n_active), DataFrame, mapping or Sample
            The losses or scores, with the columns in the order of `active`. A vector is one
            example, or the examples of the only model that is left. A table or a mapping is matched
            by name, and its dropped models are ignored. A race without names takes those of the
            first batch that names all active models. A batch is refused if its index, or a
            `Sample`'s ids, hold an example or a cluster that came before; an index that only
            numbers the batch's rows from 0 may start again. Of a sample with groups, the clusters'
            means are raced.

        Returns
        -------
        Race
            This race, which is changed in place. A batch that is refused or interrupted changes
            nothing, and threads take their turns.
        """
        with self._lock:
            state = self._state
            checked = state.entrants.read(batch, self._units, self._workers)
            self._state = state.after(checked, self._workers)
        return self

    @property
    def statement(self) -> str:
        """The guarantee as it now stands, and its conditions, in one sentence."""
        now = copy.copy(self)  # which another thread cannot update meanwhile
        holds = "at all times a best model is active"
        if (regret := now.regret_bound) is not None:
            holds += f", and now the leader {describe_regret(regret)}"
        claim = Claim(self._units).given(self._units.describe(False)).fixing(models=True)
        if now._state.is_clustered:
            claim = claim.of(EQUAL_CLUSTERS)
        return claim.assuming(*now.assumptions).that(self._budget, holds)["statement"]

    def to_dict(self) -> dict[str, Any]:
        now = copy.copy(self)
        fields = [*FIELDS.split(), "delta", "budget", "assumptions", "statement"]
        return {name: plain(getattr(now, name)) for name in fields}

    def __repr__(self) -> str:
        now = copy.copy(self)
        units, state, leader = self._units, now._state, now.leader
        m = len(state.standings.totals)
        rows = {
            "active": f"{len(now.active):,} of {m:,}",
            "leader": describe_choice(leader, state.names and state.names[leader], None),
        }
        if (risks := now.empirical_risks) is not None:
            rows[f"empirical {units.measure}"] = units.value_text(risks[leader])
        if (regret := now.regret_bound) is not None:
            rows["regret bound"] = rounded_up(regret)
        rows["evaluations"] = f"{now.evaluations:,} of {m * now.n_examples:,}"
        rounds = "clusters" if state.is_clustered else "examples"
        title = f"A race after {now.n_examples:,} {rounds}; {units.direction}."
        return report(title, rows, now.statement)


def _log_wealths(a: np.ndarray, b: np.ndarray, workers: int | None) -> np.ndarray:
    """The sum of log(1 + bet (a[j] - b[k])) for every bet, j and k, from padded columns."""
    logs = allocate((len(BETS), len(a), len(b)), np.float64)
    for bet, out in zip(BETS, logs, strict=True):
        pair_sums(_core.LOG_LINEAR, -bet, a, b, out, workers)
    return logs


@dataclass(frozen=True)
class Standings:
    """A race after some batches. It never changes: `after` makes the next one.

    `wealth[b, j, k]` is the log wealth of the bet, at the stake b, that the j-th active model is
    worse than the model k, or than the one pooled rival. `totals` and `seen` are every model's
    loss and number of examples, and `variance` sums the pooled rivals' variances.
    """

    level: float
    pooled: bool
    wealth: np.ndarray
    active: np.ndarray
    totals: np.ndarray
    seen: np.ndarray
    variance: float

    @classmethod
    def at_start(cls, m: int, level: float, pooled: bool) -> Standings:
        shape = (len(BETS), m, 1 if pooled else m)
        wealth = allocate(shape, np.float64, "pooled=True needs no table of pairs")
        wealth.fill(0)
        if not pooled:
            wealth[:, np.arange(m), np.arange(m)] = -np.inf  # no model bets against itself
        seen = np.zeros(m, np.int64)
        return cls(level, pooled, wealth, np.arange(m), np.zeros(m), seen, FIRST_VARIANCE)

    @property
    def leader(self) -> int:
        return int(self.active[self.totals[self.active].argmin()])

    @property
    def n(self) -> int:
        return int(self.seen.max())

    def _log_goal(self) -> float:
        """Ville's inequality: the sum of a model's wealths at which it is dropped, rounded up."""
        rivals = 1 if self.pooled else max(len(self.totals) - 1, 1)
        return math.log(len(BETS) * rivals / self.level) + MEAN_OF_TERMS * (1 + self.n)

    def regret(self) -> float:
        """The largest lead that an active rival can have over the leader, in [0, 1]."""
        leader, goal, n = self.leader, self._log_goal(), self.n
        wealth = self.wealth[:, :, leader]

        def is_possible(lead: float) -> bool:
            fair = wealth - n * np.log1p(-BETS * lead)[:, None]
            return kernels.logsumexp(fair, axis=0)[self.active != leader].min() < goal

        if len(self.active) == 1 or not is_possible(0.0):
            return 0.0
        return float(bisect(is_possible, 0.0, 1.0))

    def _pooled_rival(self, losses: RealLosses) -> tuple[np.ndarray, float]:
        """A mixture that past batches alone decide, and the variance of the losses under it."""
        heat = COOLING / math.sqrt(self.variance)
        weights = kernels.gibbs_weights(self.totals[self.active], heat)
        mixed = losses.mix(weights)
        variance = losses.n * np.sum(weights * losses.squares) - np.sum(mixed**2)
        return padded_columns(mixed[:, None]), max(float(variance), 0)

    def _with_bets_settled(self, losses: RealLosses, workers: int | None) -> Standings:
        rivals, variance = self._pooled_rival(losses) if self.pooled else (losses.padded, 0.0)
        gains = _log_wealths(losses.padded, rivals, workers)
        if gains.shape == self.wealth.shape:
            wealth = np.add(gains, self.wealth, out=gains)
        else:  # the bets against dropped models are frozen
            wealth = self.wealth.copy()
            wealth[:, :, self.active] += gains
        totals, seen = self.totals.copy(), self.seen.copy()
        totals[self.active] += losses.sums
        seen[self.active] += losses.n
        variance += self.variance
        return replace(self, wealth=wealth, totals=totals, seen=seen, variance=variance)

    def _without_losers(self, workers: int | None) -> Standings:
        evidence = kernels.logsumexp(self.wealth, axis=(0, 2), workers=workers)
        stays = (evidence < self._log_goal()) | (self.active == self.leader)
        if stays.all():
            return self
        return replace(self, wealth=self.wealth[:, stays], active=self.active[stays])

    def after(self, losses: RealLosses, workers: int | None) -> Standings:
        """`losses` has a column for each active model."""
        return self._with_bets_settled(losses, workers)._without_losers(workers)
