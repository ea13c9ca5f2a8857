"""What `certify` asks of a method, what a method answers, and what the caller gets."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound._inference.core import Budget, Guarantee, describe_choice
from pacbound._inference.families import ClassPosterior, Picks
from pacbound._results import report
from pacbound.classes import Rule


@dataclass(frozen=True)
class Request:
    budget: Budget
    rng: np.random.Generator
    draw: bool = False
    lam: np.ndarray | None = None
    beta: np.ndarray | None = None
    by_bound: bool = False


@dataclass(frozen=True)
class Outcome:
    """A method's answer, on losses scaled to [0, 1]. With both a pick and a posterior, a draw."""

    bound: float
    risk: float
    pick: Picks | None = None
    posterior: np.ndarray | ClassPosterior | None = None
    kl: float | None = None
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        if self.posterior is None:
            return "hypothesis"
        return "posterior" if self.pick is None else "draw"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Certificate(Guarantee):
    """An upper bound on a true risk. `statement` says whose, and how surely.

    `index`, `name` and `rule` identify a single hypothesis; `model` is its class's position in a
    list of classes. `posterior` holds a weight for each column (whose labels are `names`), or is a
    ClassPosterior. `kl` is its divergence from the prior, or a draw's log-ratio. `assumptions`
    lists what the library could not check, and `budget` what delta paid for. `rng=seed` repeats a
    randomised result. With `scores=True`, `score_bound` and `empirical_score` are in scores.
    """

    bound: float
    empirical_risk: float
    method: str
    kind: str
    delta: float
    vacuous: bool
    statement: str
    reading: str
    index: int | None = None
    name: Any = None
    rule: Rule | None = None
    model: int | None = None
    posterior: np.ndarray | ClassPosterior | None = None
    names: list[Any] | None = None
    kl: float | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    seed: int | None = None

    def _heaviest(self) -> str | None:
        if not isinstance(self.posterior, np.ndarray) or self.kind == "draw":
            return None
        weights, names = self.posterior, self.names
        top = np.argsort(-weights, kind="stable")[:3]
        return ", ".join(f"{names[j] if names else f'column {j}'} {weights[j]:.3g}" for j in top)

    def __repr__(self) -> str:
        units = self._units
        limit = units.bound_text(self.bound) + (" (vacuous)" if self.vacuous else "")
        rows = {
            "method": self.method,
            "chosen": describe_choice(self.index, self.name, self.rule),
            "class": self.model,
            "most weight": self._heaviest(),
            f"empirical {units.measure}": units.value_text(self.empirical_risk),
            "KL": self.kl,
            "score bound" if units.scores else "bound": limit,
            "seed": self.seed,
        }
        return report(f"Read {self.reading}.", rows, self.statement)
