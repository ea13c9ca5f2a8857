"""The candidates of Catoni's selection, and their complexities."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import bounds
from pacbound._inference.core import lambda_grid
from pacbound._inference.data import Evidence, Losses, Profiles
from pacbound._inference.families import Family, Picks, rebased
from pacbound._numerics.rounding import up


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
        """Bounds on the log-ratios to the Gibbs laws of the true risk, each at its best lambda."""
        grid = lambda_grid(self.family.n)
        which, steps = np.nonzero(beta[:, None] < grid)
        heat, lam = beta[which], grid[steps]
        moments = self.family.log_moments(training, which, heat, lam / self.family.n)
        weighted = moments - heat / lam * log_weight
        each = bounds.localized_divergence(to_gibbs[which], weighted, level, beta=heat, lam=lam)
        np.minimum.at(complexities := np.full(len(beta), np.inf), which, each)
        return complexities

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
            log_ratios = np.minimum(complexities, plain) + math.log(2)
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
