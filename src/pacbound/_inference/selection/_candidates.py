"""The candidates of Catoni's selection, and their complexities."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import bounds
from pacbound._inference.core import lambda_grid
from pacbound._inference.data import BinaryLosses, Evidence, Losses, Profiles
from pacbound._inference.families import Family, Picks, log_ratio, rebased
from pacbound._numerics.rounding import log_partition_error, up


@dataclass(frozen=True)
class Candidates:
    """An entry for each candidate: a Gibbs law, a draw from one, or an empirical minimiser.

    A price bounds the log-ratio to a prior that is free of the data, less the candidate's log
    weight. `evidence` is in the target loss. `columns` and `rules` hold None where there is none.
    """

    evidence: Evidence
    families: list[int]  # positions
    labels: list[Any]
    beta: np.ndarray
    complexities: np.ndarray
    prices: np.ndarray
    columns: list[Any]
    rules: list[Any]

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


@dataclass(frozen=True)
class Steps:
    """Each pair of a temperature and a larger lambda. `which` is the temperature's position."""

    which: np.ndarray
    heat: np.ndarray
    lam: np.ndarray

    @classmethod
    def of(cls, beta: np.ndarray, n: int) -> Steps:
        grid = lambda_grid(n)
        which, places = np.nonzero(beta[:, None] < grid)
        return cls(which, beta[which], grid[places])

    def complexities(
        self, moments: np.ndarray, log_weight: float, level: float, to_gibbs: np.ndarray
    ) -> np.ndarray:
        """Bounds on the log-ratios to the Gibbs laws of the true risk, each at its best lambda.

        The last axis of `moments` has the steps, and that of `to_gibbs` the temperatures.
        """
        weighted = moments - self.heat / self.lam * log_weight
        each = bounds.localized_divergence(
            to_gibbs[..., self.which], weighted, level, beta=self.heat, lam=self.lam
        )
        complexities = np.full(to_gibbs.shape, np.inf)
        np.minimum.at(complexities, (..., self.which), each)  # type: ignore[arg-type]
        return complexities


def _hedged(complexities: np.ndarray, plain: np.ndarray) -> np.ndarray:
    return np.minimum(complexities, plain) + math.log(2)


def drawn_together(
    losses: BinaryLosses,
    families: list[np.ndarray],
    labels: list[Any],
    plan: Plan,
    streams: list[np.random.Generator],
) -> Candidates:
    """What `WeightedFamily.candidates` gives one by one, for equal priors and no minimisers."""
    beta, count = plan.beta, len(families)
    steps = Steps.of(beta, losses.n)
    levels = np.array([stream.random(len(beta)) for stream in streams])
    draws = losses.draw_from_families(families, beta, levels, (steps.which, steps.lam / losses.n))
    error = log_partition_error(steps.heat, draws.log_partitions[:, steps.which])
    moments = np.maximum(draws.log_moments, 0) + error
    log_weight = -math.log(count) - math.log(len(beta))
    complexities = log_ratios = steps.complexities(moments, log_weight, plan.level, 0 * levels)
    if plan.hedge:
        log_ratios = _hedged(complexities, log_ratio(beta, draws.risks, draws.log_partitions))
    positions = np.repeat(np.arange(count), len(beta)).tolist()
    return Candidates(
        evidence=losses.take(draws.columns.ravel()),
        families=positions,
        labels=[labels[position] for position in positions],
        beta=np.tile(beta, count),
        complexities=complexities.ravel(),
        prices=log_ratios.ravel() - log_weight,
        columns=draws.columns.ravel().tolist(),
        rules=[None] * len(positions),
    )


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
        to_gibbs: np.ndarray,
    ) -> np.ndarray:
        n = self.family.n
        steps = Steps.of(beta, n)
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

    def _gibbs(
        self, plan: Plan, beta: np.ndarray, log_weight: float, rng: np.random.Generator | None
    ) -> Candidates:
        family, size, level, hedge = self.family, len(beta), plan.level, plan.hedge
        picks = None if rng is None else family.draws(beta, rng)
        training = family.profiles(beta) if picks is None else picks.losses
        complexities = log_ratios = np.zeros(1)
        if family.log_size > 0:
            complexities = log_ratios = self._complexities(
                training, beta, log_weight, level, np.zeros(size)
            )
        if family.log_size > 0 and hedge:
            plain = (
                family.gibbs(beta)[1] if picks is None else family.log_ratio(beta, picks.energies)
            )
            log_ratios = _hedged(complexities, plain)
        columns: Any = [None] * size if picks is None else picks.indices
        if picks is not None and self.columns is not None:
            columns = self.columns[columns].tolist()
        return Candidates(
            evidence=self._in_target_loss(training, beta, picks),
            families=[self.position] * size,
            labels=[self.label] * size,
            beta=beta,
            complexities=complexities,
            prices=log_ratios - log_weight,
            columns=columns,
            rules=[None] * size if picks is None else picks.rules,
        )

    def _minimiser(self, plan: Plan, log_weight: float, as_posterior: bool) -> Candidates:
        """A point mass is a draw too. Its prior mixes the Gibbs laws of all the temperatures."""
        family, beta, pick = self.family, plan.beta, self.family.minimiser()
        (index,), mixing = pick.indices, math.log(len(beta))
        plain = up(family.log_size if family.log_prior is None else -family.log_prior[index])
        to_gibbs = rebased(plain, beta, pick.energies[0], family.log_partition(beta))
        copies = pick.losses.take(np.zeros(len(beta), int))
        each = self._complexities(copies, beta, log_weight - mixing, plan.level, to_gibbs)
        complexity = each.min() + mixing
        price = min(complexity, plain) + math.log(2) if plan.hedge else complexity
        losses = pick.losses if self.target is None else self.target.take(np.array([index]))
        return Candidates(
            evidence=Profiles.of(losses, [np.ones(1)]) if as_posterior else losses.local(),
            families=[self.position],
            labels=[self.label],
            beta=np.array([np.inf]),
            complexities=np.array([complexity]),
            prices=np.array([price - log_weight]),
            columns=[index if self.columns is None else int(self.columns[index])],
            rules=pick.rules,
        )

    def candidates(self, plan: Plan, rng: np.random.Generator | None) -> Candidates:
        """They share the family's weight equally. Without `rng`, nothing is drawn."""
        if self.family.log_size == 0:
            return self._gibbs(plan, np.zeros(1), self.log_weight, rng)
        log_weight = self.log_weight - math.log(plan.count(False))
        found = self._gibbs(plan, plan.beta, log_weight, rng)
        if not plan.minimisers:
            return found
        return Candidates.joined([found, self._minimiser(plan, log_weight, rng is None)])
