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
from pacbound._inference.families import Family, Picks


@dataclass(frozen=True)
class Candidates:
    """An entry for each candidate: a Gibbs law, or a draw from one.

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
class WeightedFamily:
    """`family` holds the training losses. `target`, if they differ, the losses to be compared."""

    position: int
    label: Any
    log_weight: float
    family: Family
    columns: np.ndarray | None = None
    target: Losses | None = None

    def _complexities(
        self, training: Evidence, beta: np.ndarray, log_weight: float, level: float
    ) -> np.ndarray:
        """Bounds on the log-ratios to the Gibbs laws of the true risk, each at its best lambda."""
        grid = lambda_grid(self.family.n)
        which, steps = np.nonzero(beta[:, None] < grid)
        heat, lam = beta[which], grid[steps]
        moments = self.family.log_moments(training, which, heat, lam / self.family.n)
        weighted = moments - heat / lam * log_weight
        each = bounds.localized_divergence(0, weighted, level, beta=heat, lam=lam)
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

    def candidates(
        self, beta: np.ndarray, level: float, hedge: bool, rng: np.random.Generator | None
    ) -> Candidates:
        """`level` is for each lambda, and shared by weight. Without `rng`, nothing is drawn.

        With `hedge` the prior is an even mixture of the Gibbs law of the true risk and the family's
        own prior: the log-ratio is then within log 2 of the smaller of the two.
        """
        family = self.family
        beta = beta if family.log_size > 0 else np.zeros(1)
        size, log_weight = len(beta), self.log_weight - math.log(len(beta))
        picks = None if rng is None else family.draws(beta, rng)
        training = family.profiles(beta) if picks is None else picks.losses
        complexities = log_ratios = np.zeros(1)
        if family.log_size > 0:
            complexities = log_ratios = self._complexities(training, beta, log_weight, level)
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
