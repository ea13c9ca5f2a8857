"""The candidates of Catoni's selection: what each family puts forward, and at what price.

A family is a class, or the columns that share a label.
"""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from pacbound import bounds, kernels
from pacbound._base import checks, labelling
from pacbound._base.rounding import Numbers, up
from pacbound._base.threads import map_tiles
from pacbound._inference.accounting.grids import lambda_grid
from pacbound._inference.data.class_sample import ClassSample
from pacbound._inference.data.loss_sample import LossSample, read_distribution
from pacbound._inference.data.losses import BinaryLosses, Losses
from pacbound._inference.data.profiles import Evidence, Profiles
from pacbound._inference.families.class_family import ClassFamily
from pacbound._inference.families.family import (
    ClassPosterior,
    Family,
    Picks,
    log_ratio,
    rebased,
    rounded_log_moment,
)
from pacbound._inference.families.matrix_family import MatrixFamily
from pacbound.classes import Rule

MOST_CANDIDATES = 8192
MOST_IN_ONE_CALL = 1 << 30  # entries in a family, which take about 50 ms
WORK_PER_COLUMN = 4096  # its exponentials cost as much as so many entries
SIDE_BY_SIDE_FROM = 1 << 26  # entries in a family; with fewer, threads mostly wait for the GIL


class Costs(NamedTuple):
    """A price bounds the log-ratio to a prior that is free of the data, less the log weight."""

    complexities: np.ndarray
    prices: np.ndarray


@dataclass(frozen=True)
class Candidates:
    """An entry for each candidate: a Gibbs law, a draw from one, or an empirical minimiser.

    `evidence` is in the target loss. `columns` and `rules` hold None where there is none.
    """

    evidence: Evidence
    families: list[int]  # positions
    labels: list[Any]
    beta: np.ndarray
    complexities: np.ndarray
    prices: np.ndarray
    columns: list[int | None]
    rules: list[Rule | None]

    @classmethod
    def of_laws(
        cls,
        positions: Sequence[int],
        labels: Sequence[Any],
        beta: np.ndarray,
        costs: Costs,
        evidence: Evidence,
        columns: Sequence[int | None] | None = None,
        rules: Sequence[Rule | None] | None = None,
    ) -> Candidates:
        """One for each of some families at each temperature, family by family."""
        absent = [None] * (len(positions) * len(beta))
        return cls(
            evidence=evidence,
            families=[position for position in positions for _ in range(len(beta))],
            labels=[label for label in labels for _ in range(len(beta))],
            beta=np.tile(beta, len(positions)),
            complexities=costs.complexities.ravel(),
            prices=costs.prices.ravel(),
            columns=list(columns or absent),
            rules=list(rules or absent),
        )

    @classmethod
    def joined(cls, parts: list[Candidates]) -> Candidates:
        def chained(name: str) -> list[Any]:
            return list(itertools.chain.from_iterable(getattr(part, name) for part in parts))

        return cls(
            parts[0].evidence.beside([part.evidence for part in parts[1:]]),
            chained("families"),
            chained("labels"),
            np.concatenate([part.beta for part in parts]),
            np.concatenate([part.complexities for part in parts]),
            np.concatenate([part.prices for part in parts]),
            chained("columns"),
            chained("rules"),
        )

    def by_complexity(self) -> Candidates:
        """Ties break by empirical risk, and then by position."""
        positions = self.families if None in self.columns else self.columns
        order = np.lexsort((np.array(positions), self.evidence.risks, self.complexities))

        def ordered(items: list[Any]) -> list[Any]:
            return [items[at] for at in order.tolist()]

        return Candidates(
            self.evidence.take(order),
            ordered(self.families),
            ordered(self.labels),
            self.beta[order],
            self.complexities[order],
            self.prices[order],
            ordered(self.columns),
            ordered(self.rules),
        )


@dataclass(frozen=True)
class Plan:
    """`level` is for each lambda, and is shared among the candidates by their weights.

    With `hedge` a candidate's prior is an even mixture of the Gibbs law of the true risk and the
    family's own prior: the log-ratio is then within log 2 of the smaller of the two.
    """

    beta: np.ndarray
    level: float
    hedge: bool
    minimisers: bool

    def count(self, is_single: bool) -> int:
        """The candidates of one family."""
        return 1 if is_single else len(self.beta) + self.minimisers

    def log_weight_of_each(self, family_log_weight: float) -> float:
        """The candidates of a family with several members share its weight equally."""
        return family_log_weight - math.log(self.count(False))

    def costs(
        self, complexities: np.ndarray, log_weight: float, to_prior: Callable[[], Numbers]
    ) -> Costs:
        """`to_prior` gives the log-ratios to the family's prior, which only the hedge needs."""
        log_ratios = complexities
        if self.hedge:
            log_ratios = np.minimum(complexities, to_prior()) + math.log(2)
        return Costs(complexities, log_ratios - log_weight)


@dataclass(frozen=True)
class LambdaSteps:
    """Each pair of a temperature and a larger lambda. `which` is the temperature's position."""

    which: np.ndarray
    heat: np.ndarray
    lam: np.ndarray
    n_temperatures: int

    @classmethod
    def of(cls, beta: np.ndarray, n: int) -> LambdaSteps:
        grid = lambda_grid(n)
        which, places = np.nonzero(beta[:, None] < grid)
        return cls(which, beta[which], grid[places], len(beta))

    def complexities(
        self,
        moments: np.ndarray,
        log_weight: float,
        level: float,
        to_gibbs: np.ndarray | None = None,
    ) -> np.ndarray:
        """Bounds on the log-ratios to the Gibbs laws of the true risk, each at its best lambda.

        The last axis of `moments` has the steps. `to_gibbs` has a log-ratio to the sample's Gibbs
        law for each temperature; it is 0 for that law itself, and for a draw from it.
        """
        if to_gibbs is None:
            to_gibbs = np.zeros((*moments.shape[:-1], self.n_temperatures))
        weighted = moments - self.heat / self.lam * log_weight
        each = bounds.localized_divergence(
            to_gibbs[..., self.which], weighted, level, beta=self.heat, lam=self.lam
        )
        complexities = np.full(to_gibbs.shape, np.inf)
        np.minimum.at(complexities, (..., self.which), each)  # type: ignore[arg-type]
        return complexities


@dataclass(frozen=True)
class WeightedFamily:
    """`family` holds the training losses. `target`, if they differ, the losses to be compared."""

    position: int
    label: Any
    log_weight: float
    family: Family
    columns: np.ndarray | None = None
    target: Losses | None = None

    def _complexities(
        self,
        training: Evidence,
        beta: np.ndarray,
        log_weight: float,
        level: float,
        to_gibbs: np.ndarray | None = None,
    ) -> np.ndarray:
        n = self.family.n
        steps = LambdaSteps.of(beta, n)
        moments = self.family.log_moments(training, steps.which, steps.heat, steps.lam / n)
        return steps.complexities(moments, log_weight, level, to_gibbs)

    def _in_target_loss(
        self, training: Evidence, beta: np.ndarray, picks: Picks | None
    ) -> Evidence:
        if self.target is None:
            return training
        if picks is not None:
            return self.target.take(np.array(picks.indices)).local()
        posteriors: list[Any] = [self.family.posterior(temperature) for temperature in beta]
        return Profiles.of(self.target, posteriors)

    def _costs(
        self, plan: Plan, training: Evidence, picks: Picks | None, log_weight: float
    ) -> Costs:
        family, beta = self.family, plan.beta

        def to_prior() -> np.ndarray:
            if picks is None:
                return family.gibbs(beta)[1]
            return family.log_ratio(beta, picks.energies)

        complexities = self._complexities(training, beta, log_weight, plan.level)
        return plan.costs(complexities, log_weight, to_prior)

    def _as_candidates(
        self, beta: np.ndarray, costs: Costs, evidence: Evidence, picks: Picks | None
    ) -> Candidates:
        own = [self.position], [self.label]
        if picks is None:
            return Candidates.of_laws(*own, beta, costs, evidence)
        columns = picks.indices
        if self.columns is not None:
            columns = self.columns[np.array(columns)].tolist()
        return Candidates.of_laws(*own, beta, costs, evidence, columns, picks.rules)

    def _gibbs(self, plan: Plan, rng: np.random.Generator | None) -> Candidates:
        is_single = self.family.log_size == 0
        beta = np.zeros(1) if is_single else plan.beta
        picks = None if rng is None else self.family.draws(beta, rng)
        training = self.family.profiles(beta) if picks is None else picks.losses
        if is_single:
            costs = Costs(np.zeros(1), np.zeros(1) - self.log_weight)
        else:
            costs = self._costs(plan, training, picks, plan.log_weight_of_each(self.log_weight))
        return self._as_candidates(beta, costs, self._in_target_loss(training, beta, picks), picks)

    def _minimiser(self, plan: Plan, as_posterior: bool) -> Candidates:
        """A point mass is a draw too. Its prior mixes the Gibbs laws of all the temperatures."""
        family, beta, pick = self.family, plan.beta, self.family.minimiser()
        (index,), mixing = pick.indices, math.log(len(beta))
        log_weight = plan.log_weight_of_each(self.log_weight)
        plain = up(family.log_size if family.log_prior is None else -family.log_prior[index])
        to_gibbs = rebased(plain, beta, pick.energies[0], family.log_partition(beta))
        copies = pick.losses.take(np.zeros(len(beta), int))
        each = self._complexities(copies, beta, log_weight - mixing, plan.level, to_gibbs)
        costs = plan.costs(np.array([each.min() + mixing]), log_weight, lambda: plain)
        losses = pick.losses if self.target is None else self.target.take(np.array([index]))
        evidence = Profiles.of(losses, [np.ones(1)]) if as_posterior else losses.local()
        return self._as_candidates(np.array([np.inf]), costs, evidence, pick)

    def candidates(self, plan: Plan, rng: np.random.Generator | None) -> Candidates:
        """Without `rng`, nothing is drawn."""
        found = self._gibbs(plan, rng)
        if self.family.log_size == 0 or not plan.minimisers:
            return found
        return Candidates.joined([found, self._minimiser(plan, rng is None)])


def check_size(size: int) -> None:
    if size > MOST_CANDIDATES:
        raise ValueError(
            f"select would compare {size:,} candidates, and the limit is {MOST_CANDIDATES:,}; "
            "use certify or best_set, or group the columns with models=, by what they are and not "
            "by their losses"
        )


class Families(ABC):
    is_single: list[bool]  # for each family, whether it has one member
    is_penalised = False  # by more than exclusion
    threads: int | None = 1  # for going through them side by side

    @abstractmethod
    def __getitem__(self, position: int) -> WeightedFamily: ...

    def plain_candidates(self) -> Candidates | None:
        """The hypotheses themselves, where there is nothing to draw and no complexity."""
        return None

    def posterior(self, position: int, beta: float) -> np.ndarray | ClassPosterior:
        return self[position].family.posterior(beta)

    def _one_by_one(self, plan: Plan, streams: Sequence[np.random.Generator | None]) -> Candidates:
        def of_one(position: int) -> Candidates:
            return self[position].candidates(plan, streams[position])

        return Candidates.joined(map_tiles(of_one, range(len(streams)), self.threads))

    def _drawn(self, plan: Plan, streams: list[np.random.Generator]) -> Candidates:
        return self._one_by_one(plan, streams)

    def candidates(self, plan: Plan, rng: np.random.Generator | None) -> Candidates:
        """Each family draws from a stream of its own, so that threads change nothing."""
        count = len(self.is_single)
        check_size(sum(map(plan.count, self.is_single)))
        if rng is None:
            return self._one_by_one(plan, [None] * count)
        return self._drawn(plan, rng.spawn(count))


class ClassFamilies(Families):
    """A class without prior mass is left out."""

    def __init__(self, sample: ClassSample) -> None:
        members = sample.classes.members
        for member in members:
            if not ClassFamily.of(member, sample).has_gibbs:
                raise ValueError(
                    f"select needs Gibbs laws, which {member!r} does not give on these labels; "
                    "certify chooses among a list of classes too"
                )
            if not member.fixed_in_advance:
                raise ValueError(
                    f"select needs models fixed in advance, but {member!r} was built from the "
                    "sample's own points; use transduce, or a grid= fixed without looking at them"
                )
        weights = np.full(len(members), 1 / len(members))
        if sample.prior is not None:
            weights = read_distribution(sample.prior, "prior", None, len(members), "class")
        self._families = [
            WeightedFamily(
                position,
                label,
                math.log(weights[label]),
                ClassFamily(members[label], sample.y, sample.workers),
            )
            for position, label in enumerate(np.flatnonzero(weights).tolist())
        ]
        self.is_single = [each.family.log_size == 0 for each in self._families]

    def __getitem__(self, position: int) -> WeightedFamily:
        return self._families[position]


def _read_penalty(penalty: Any, sample: LossSample) -> np.ndarray:
    values = checks.as_floats(sample.by_name(penalty, "penalty"), "penalty")
    checks.check_length(values, "penalty", sample.losses.m, "column")
    checks.require(values > -np.inf, values, "penalty", "not hold NaN or -inf")
    return sample.units.unit_gap(values)


class ColumnFamilies(Families):
    """Columns by label. A column without prior mass, or with an infinite penalty, is in none."""

    def __init__(self, sample: LossSample, models: Any, penalty: Any, training_losses: Any) -> None:
        self._target = self._training = sample.losses
        self._workers, m = sample.workers, sample.losses.m
        if training_losses is not None:
            self._training = sample.read_beside(training_losses, "training_losses")
        self._labels = np.arange(m)
        if models is not None:
            self._labels = labelling.as_labels(sample.by_name(models, "models"), "models")
            checks.check_length(self._labels, "models", m, "column")
        self._log_prior = sample.log_prior
        if sample.has_prior and sample.log_prior is None:  # which is not uniform on the families
            self._log_prior = np.full(m, -math.log(m))
        self._penalty = None if penalty is None else _read_penalty(penalty, sample)
        live = np.ones(m, bool) if self._log_prior is None else self._log_prior > -np.inf
        columns = np.flatnonzero(live if self._penalty is None else live & (self._penalty < np.inf))
        if not len(columns):
            raise ValueError("no column has both prior mass and a finite penalty")
        if models is None:
            check_size(len(columns))
        self.is_penalised = self._penalty is not None and bool(np.ptp(self._penalty[columns]))
        if (codes := self._labels[columns]).dtype.kind not in "iu":
            (codes,), _ = labelling.label_codes(codes)
        order = np.argsort(codes, kind="stable")
        members, ends = columns[order], np.flatnonzero(np.diff(codes[order])) + 1
        edges = itertools.pairwise([0, *ends.tolist(), len(members)])
        self._columns = [members[start:stop] for start, stop in edges]
        self._equal_log_weight = -math.log(len(self._columns))
        self.is_single = [len(members) == 1 for members in self._columns]
        # Only packed families are small and quick enough; the others use threads within each.
        is_large = sample.n * m > SIDE_BY_SIDE_FROM * len(self._columns)
        if isinstance(self._training, BinaryLosses) and is_large:
            self.threads = sample.workers

    def __getitem__(self, position: int) -> WeightedFamily:
        """Built on demand: scattered columns are copied, one family at a time."""
        columns = self._columns[position]
        first, last = int(columns[0]), int(columns[-1])
        span = slice(first, last + 1) if last - first + 1 == len(columns) else columns
        log_weight, log_prior, penalty = self._equal_log_weight, None, None
        if self._log_prior is not None:
            log_weight = min(kernels.logsumexp(self._log_prior[span]), 0)
            log_prior = self._log_prior[span] - log_weight
        if self._penalty is not None:
            penalty = self._penalty[span] - self._penalty[span].min()
        family = MatrixFamily(self._training.take(span), log_prior, penalty, self._workers)
        target = None if self._training is self._target else self._target.take(span)
        return WeightedFamily(
            position, self._labels.item(first), log_weight, family, columns, target
        )

    def _can_draw_together(self, plan: Plan) -> bool:
        """For the commonest case, in which the loop over the families would mostly hold the GIL."""
        is_plain = self._log_prior is None and self._penalty is None and not plan.minimisers
        is_packed = self._training is self._target and isinstance(self._target, BinaryLosses)
        largest = max(map(len, self._columns)) * (self._target.n + WORK_PER_COLUMN)
        return is_plain and is_packed and not any(self.is_single) and largest <= MOST_IN_ONE_CALL

    def _drawn(self, plan: Plan, streams: list[np.random.Generator]) -> Candidates:
        """Where it can, one compiled call makes the draws and the moments of all the families."""
        if not self._can_draw_together(plan):
            return self._one_by_one(plan, streams)
        losses, beta = cast(BinaryLosses, self._target), plan.beta
        steps = LambdaSteps.of(beta, losses.n)
        levels = np.array([stream.random(len(beta)) for stream in streams])
        draws = losses.draw_from_families(
            self._columns, beta, levels, (steps.which, steps.lam / losses.n)
        )
        log_partitions = draws.log_partitions
        moments = rounded_log_moment(draws.log_moments, steps.heat, log_partitions[:, steps.which])
        log_weight = plan.log_weight_of_each(self._equal_log_weight)
        complexities = steps.complexities(moments, log_weight, plan.level)
        costs = plan.costs(
            complexities, log_weight, lambda: log_ratio(beta, draws.risks, log_partitions)
        )
        labels = [self._labels.item(columns[0]) for columns in self._columns]
        drawn = draws.columns.ravel()
        return Candidates.of_laws(
            range(len(labels)), labels, beta, costs, losses.take(drawn), drawn.tolist()
        )

    def plain_candidates(self) -> Candidates | None:
        if not all(self.is_single):
            return None
        size = len(self._columns)
        check_size(size)
        columns, zeros = np.concatenate(self._columns), np.zeros(size)
        is_every = np.array_equal(columns, np.arange(self._target.m))  # which needs no copy
        return Candidates(
            evidence=self._target.take(slice(None) if is_every else columns).local(),
            families=list(range(size)),
            labels=self._labels[columns].tolist(),
            beta=zeros,
            complexities=zeros,
            prices=zeros + math.log(size) if self._log_prior is None else -self._log_prior[columns],
            columns=columns.tolist(),
            rules=[None] * size,
        )

    def posterior(self, position: int, beta: float) -> np.ndarray:
        """On all the columns."""
        weights: Any = np.zeros(self._target.m)
        weights[self._columns[position]] = super().posterior(position, beta)
        return weights
