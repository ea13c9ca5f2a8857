"""`Race`: drops models as examples arrive, and is valid whenever one stops."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pacbound import kernels
from pacbound._engine import log_wealths, padded_columns
from pacbound._inference.core import Budget, Claim, Units, describe_choice
from pacbound._inference.data import LossSample, RealLosses, Sample, units_of
from pacbound._input import checks, naming
from pacbound._numerics.rounding import MEAN_OF_TERMS, bisect
from pacbound._report.results import Result, plain, report, rounded_up
from pacbound._system.memory import allocate
from pacbound._system.pickles import public
from pacbound._system.threads import check_workers

BETS = np.array([0.9, 0.6, 0.3, 0.15, 0.07, 0.03, 0.01])
COOLING = 3.0  # of the pooled rival's weights, in standard deviations of a total loss
FORMAT_VERSION = 1  # of a pickled race
FIELDS = "active names leader regret_bound n_examples evaluations empirical_risks empirical_scores"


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
    scores : bool, default False
        Whether higher values are better.
    loss_range : (float, float), default (0, 1)
        The least and the greatest value possible, known in advance.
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
    each example multiplies it by ``1 + b d``, where d is the model's loss less the rival's as a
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
        scores: bool = False,
        loss_range: tuple[float, float] = (0, 1),
        workers: int | None = None,
    ) -> None:
        if isinstance(models, str | float):
            raise TypeError(f"models must be a count or a list of names, not {models!r}")
        self._names = None if isinstance(models, numbers.Integral) else list(models)  # type: ignore[arg-type]
        m = checks.check_count(models if self._names is None else len(self._names), "models")
        if self._names is not None and len(set(self._names)) < m:
            raise ValueError("models must have distinct names")
        self._budget, self._units = Budget(delta), Units.of(loss_range, scores)
        self._level = self._budget.spend("the bets against the true best, at all times")
        self._pooled, self._workers = checks.check_flag(pooled, "pooled"), check_workers(workers)
        # The log wealth of each bet that a model is worse than a rival.
        shape = (len(BETS), m, 1 if self._pooled else m)
        self._wealth = allocate(shape, np.float64, "pooled=True needs no table of pairs")
        self._wealth.fill(0)
        if not self._pooled:
            self._wealth[:, np.arange(m), np.arange(m)] = -np.inf
        self._active, self._totals, self._seen = np.arange(m), np.zeros(m), np.zeros(m, np.int64)
        self._variance = 1e-12
        self._assumptions = ["that the examples come in random order, and none twice"]

    def __getstate__(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, "state": vars(self)}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored["version"] > FORMAT_VERSION:
            raise ValueError(
                f"this race has format version {stored['version']}; this pacbound reads up to "
                f"{FORMAT_VERSION}"
            )
        vars(self).update(stored["state"])

    @property
    def active(self) -> np.ndarray:
        """The positions of the models that are still in the race."""
        return self._active.copy()

    @property
    def names(self) -> list[Any] | None:
        """The names of the active models, or None if the race has no names."""
        return self._names and [self._names[j] for j in self._active]

    @property
    def leader(self) -> int:
        """The position, among all the models, of the active one with the least total loss."""
        return int(self._active[self._totals[self._active].argmin()])

    @property
    def n_examples(self) -> int:
        """The number of examples so far."""
        return int(self._seen.max())

    @property
    def evaluations(self) -> int:
        """The number of losses seen so far, over all the models."""
        return int(self._seen.sum())

    @property
    def examples_seen(self) -> np.ndarray:
        """For every model, how many examples it was given before it was dropped, or so far."""
        return self._seen.copy()

    @property
    def empirical_risks(self) -> np.ndarray | None:
        """Every model's mean loss on the examples that it was given; None before the first."""
        if not self.n_examples:
            return None
        return self._units.low + self._units.width * self._totals / self._seen

    @property
    def empirical_scores(self) -> np.ndarray | None:
        """The same means as `empirical_risks`, as scores; None without ``scores=True``."""
        return self._units.score(self.empirical_risks) if self.n_examples else None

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
        return tuple(self._assumptions)

    def _log_goal(self) -> float:
        """The sum of a model's wealths at which it is dropped, rounded up."""
        rivals = 1 if self._pooled else max(len(self._totals) - 1, 1)
        return math.log(len(BETS) * rivals / self._level) + MEAN_OF_TERMS * (1 + self.n_examples)

    @property
    def regret_bound(self) -> float | None:
        """The most by which the leader's true risk can exceed the best model's; None if pooled."""
        if self._pooled:
            return None
        wealth, goal = self._wealth[:, self._active, self.leader], self._log_goal()

        def is_possible(gap: float) -> bool:
            shifted = wealth - self.n_examples * np.log1p(-BETS * gap)[:, None]
            return kernels.logsumexp(shifted, axis=0)[self._active != self.leader].min() < goal

        if len(self._active) == 1 or not is_possible(0.0):
            return 0.0
        return self._units.width * float(bisect(is_possible, 0.0, 1.0))

    def _in_order(self, batch: Any) -> tuple[Any, list[Any] | None]:
        """The active models' losses in their order, and the names that the batch gave them."""
        is_column = len(self._active) == 1 and not isinstance(batch, Mapping)
        if is_column or (keys := naming.entry_names(batch)) is None:
            table = naming.aligned_columns(batch, self.names, "batch", extra=True)
            return table, naming.column_names(table)
        order = naming.matching(keys, self.names, "batch", extra=True) or range(len(keys))
        columns = [checks.as_numbers(batch[keys[at]], "batch") for at in order]
        return np.transpose(columns), [keys[at] for at in order]

    def _read(self, batch: Any) -> RealLosses:
        width, values = len(self._active), checks.as_numbers(batch, "batch")
        matrix = (
            values[None] if values.ndim == 1 and width > 1 else checks.as_columns(values, "batch")
        )
        if matrix.shape[1] != width:
            raise ValueError(
                f"batch has {matrix.shape[1]} columns, but {width} models are active; it needs one "
                "for each of race.active"
            )
        if units_of(batch, self._units) != self._units:
            raise ValueError("batch was read with another direction or range than the race has")
        given = batch if isinstance(batch, Sample) else matrix
        sample = LossSample.read(given, self._units, workers=self._workers, name="batch")
        return sample.losses.local().as_real()

    def _pooled_rival(self, losses: RealLosses) -> tuple[np.ndarray, float]:
        """A mixture that past batches alone decide, and the variance of the losses under it."""
        heat = COOLING / math.sqrt(self._variance)
        weights = kernels.gibbs_weights(self._totals[self._active], heat)
        mixed = losses.mix(weights)
        variance = losses.n * np.sum(weights * losses.squares) - np.sum(mixed**2)
        return padded_columns(mixed[:, None]), max(float(variance), 0)

    def update(self, batch: Any) -> Race:
        """Take the active models' results on new examples, and drop those proved worse.

        Parameters
        ----------
        batch : array_like of shape (n_examples, n_active), DataFrame, mapping or Sample
            The losses or scores, with the columns in the order of `active`. A vector is one
            example, or the examples of the only model that is left. A table or a mapping is matched
            by name, and its dropped models are ignored. A race without names takes those of the
            first batch that names all the models.

        Returns
        -------
        Race
            This race, which is changed in place. A batch that is refused changes nothing.
        """
        ordered, names = self._in_order(batch)
        losses, active = self._read(ordered), self._active
        rivals, variance = self._pooled_rival(losses) if self._pooled else (losses.padded, 0.0)
        gains = log_wealths(BETS, losses.padded, rivals, self._workers)
        if self._names is None and names and len(set(names)) == len(self._totals):
            self._names = names
        if isinstance(batch, Sample):
            self._assumptions += [a for a in batch.assumptions if a not in self._assumptions]
        self._wealth[:, active[:, None], [0] if self._pooled else active] += gains
        self._totals[active] += losses.sums
        self._seen[active] += losses.n
        self._variance += variance
        wealth = kernels.logsumexp(self._wealth[:, active], axis=(0, 2), workers=self._workers)
        self._active = active[(wealth < self._log_goal()) | (active == self.leader)]
        return self

    @property
    def statement(self) -> str:
        """The guarantee as it now stands, and its conditions, in one sentence."""
        holds = "at all times any one best model is active"
        if (regret := self.regret_bound) is not None:
            holds += f", and now the leader is within {rounded_up(regret)} of it"
        claim = Claim(self._units).given(self._units.describe(False)).fixing(models=True)
        return claim.assuming(*self.assumptions).that(self._budget, holds)["statement"]

    def to_dict(self) -> dict[str, Any]:
        fields = [*FIELDS.split(), "delta", "budget", "assumptions", "statement"]
        return {name: plain(getattr(self, name)) for name in fields}

    def __repr__(self) -> str:
        units, leader, regret = self._units, self.leader, self.regret_bound
        risks, m = self.empirical_risks, len(self._totals)
        rows = {
            "active": f"{len(self._active):,} of {m:,}",
            "leader": describe_choice(leader, self._names and self._names[leader], None),
            f"empirical {units.measure}": None
            if risks is None
            else units.value_text(risks[leader]),
            "regret bound": None if regret is None else rounded_up(regret),
            "evaluations": f"{self.evaluations:,} of {m * self.n_examples:,}",
        }
        better = "higher" if units.scores else "lower"
        title = f"A race after {self.n_examples:,} examples; {better} is better."
        return report(title, rows, self.statement)
