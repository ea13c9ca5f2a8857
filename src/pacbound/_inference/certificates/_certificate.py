"""What `certify` asks of a method, what a method answers, and what the caller gets."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound._inference.families._family import ClassPosterior, Picks
from pacbound._results import Result, confidence, report, rounded_up
from pacbound.classes import Rule


@dataclass(frozen=True)
class Request:
    delta: float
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
class Certificate(Result):
    """An upper bound on a true risk. `statement` says whose, and how surely.

    `index`, `name` and `rule` identify a single hypothesis; `model` is its class's position in a
    list of classes. `posterior` holds a weight for each column (whose labels are `names`), or is a
    ClassPosterior. `kl` is its divergence from the prior, or a draw's log-ratio. `assumptions`
    lists what the caller asserted. `rng=seed` repeats a randomised result.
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
        rows = {
            "method": self.method,
            "chosen": describe_choice(self.index, self.name, self.rule),
            "class": self.model,
            "most weight": self._heaviest(),
            "empirical risk": self.empirical_risk,
            "KL": self.kl,
            "bound": rounded_up(self.bound) + (" (vacuous)" if self.vacuous else ""),
            "seed": self.seed,
        }
        return report(f"Read {self.reading}.", rows, self.statement)


def describe_choice(index: int | None, name: Any, rule: Rule | None) -> str | None:
    if rule is not None:
        return repr(rule)
    if index is None:
        return None
    return f"column {index}" if name is None else f"{name} (column {index})"


def sentence(delta: float, claim: str, bound: float, given: str, vacuous: bool) -> str:
    """The one sentence that says what is bounded, how surely, and on which assumption."""
    ending = "; the bound is vacuous" if vacuous else ""
    return f"{confidence(delta)}, {claim} at most {rounded_up(bound)}, given {given}{ending}."
