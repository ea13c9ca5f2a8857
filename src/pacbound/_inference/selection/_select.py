"""`select`: Catoni's choice among families, from chained bounds on differences of risks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._inference.core import (
    HALF,
    Budget,
    Claim,
    Guarantee,
    Units,
    beta_grid,
    describe_choice,
    given_grid,
    lambda_grid,
)
from pacbound._inference.data import ClassSample, LossSample, read_input
from pacbound._inference.families import FORMS, ClassPosterior
from pacbound._inference.selection._candidates import Candidates, Plan
from pacbound._inference.selection._chaining import RULES, comparison_bounds, select_from_bounds
from pacbound._inference.selection._families import ClassFamilies, ColumnFamilies, Families
from pacbound._results import report, rounded_up
from pacbound.classes import Rule


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection(Guarantee):
    """The chosen candidate, and the evidence for it.

    The arrays have an entry for each candidate, by rising complexity; `choice` is a position in
    them. `candidates` holds each one's column, `rules` its rule in a class, and `models` its
    family's label. With probability 1 - delta, R(u) - R(t) <= chained[t, u] <= bounds[t, u] for
    all t and u. So the bound of `minimax_choice`, the candidate of least excess bound, holds too.
    An empirical minimiser has an infinite temperature, and no `posterior`.
    """

    index: int | None
    name: Any
    rule: Rule | None
    posterior: np.ndarray | ClassPosterior | None
    model: Any
    empirical_risk: float
    excess_bound: float
    vacuous: bool
    choice: int
    candidates: np.ndarray | None
    rules: list[Rule] | None
    models: list[Any]
    temperatures: np.ndarray
    empirical_risks: np.ndarray
    complexities: np.ndarray
    bounds: np.ndarray
    chained: np.ndarray
    performance: np.ndarray
    kind: str
    delta: float
    seed: int | None
    statement: str
    reading: str
    assumptions: tuple[str, ...] = ()
    minimax_choice: int | None = None
    minimax_excess_bound: float | None = None
    _minimax: str = ""

    def __repr__(self) -> str:
        rows = {
            "candidates": len(self.models),
            "chosen": describe_choice(self.index, self.name, self.rule),
            "family": None if self.kind == "hypothesis" else self.model,
            "temperature": None if self.kind == "hypothesis" else self.temperatures[self.choice],
            "complexity": self.complexities[self.choice],
            f"empirical {self._units.measure}": self._units.value_text(self.empirical_risk),
            "excess bound": rounded_up(self.excess_bound) + (" (vacuous)" if self.vacuous else ""),
            "seed": self.seed,
        }
        if self.minimax_excess_bound is not None and self.minimax_excess_bound < self.excess_bound:
            bound = rounded_up(self.minimax_excess_bound)
            rows["rule='minimax'"] = f"takes {self._minimax}, with an excess bound of {bound}"
        return report(f"Read {self.reading}.", rows, self.statement)


def _temperatures(given: Any, n: int) -> np.ndarray:
    beta = beta_grid(n) if given is None else given_grid(given, "beta")
    top = lambda_grid(n)[0]
    checks.require(beta < top, beta, "beta", f"be below the largest lambda, {top:g}")
    return beta


def _families(
    sample: LossSample | ClassSample, models: Any, penalty: Any, training: Any
) -> Families:
    if isinstance(sample, LossSample):
        return ColumnFamilies(sample, models, penalty, training)
    if any(option is not None for option in (models, penalty, training)):
        raise ValueError("models, penalty and training_losses need a matrix")
    return ClassFamilies(sample)


def _choose(
    sample: LossSample | ClassSample,
    families: Families,
    candidates: Candidates,
    kind: str,
    claim: Claim,
    budget: Budget,
    seed: int | None,
    rule: str,
) -> Selection:
    """Compares the candidates, which are in order, with the second half of delta."""
    units, risks, grid = sample.units, candidates.evidence.risks, lambda_grid(sample.n)
    level = budget.spend("every pair of candidates, at each alpha", share=HALF, among=len(grid))
    matrix = comparison_bounds(candidates.evidence, candidates.prices, level, sample.workers)
    matrix *= units.width
    outcome = select_from_bounds(matrix, rule=rule, workers=sample.workers)
    at, excesses, posterior = outcome.choice, outcome.chained.max(axis=0), None
    if kind != "hypothesis" and candidates.beta[at] < np.inf:
        posterior = families.posterior(candidates.families[at], candidates.beta[at])
    columns = None if None in candidates.columns else np.array(candidates.columns)
    index, minimax = candidates.columns[at], int(excesses.argmin())
    other = candidates.columns[minimax]
    shown = describe_choice(other, sample.name_of(other), candidates.rules[minimax])
    return Selection(
        **claim.on_excess(budget, kind, units.loss(risks[at]), outcome.excess_bound, len(risks)),
        index=index,
        name=sample.name_of(index),
        rule=candidates.rules[at],
        posterior=posterior,
        model=candidates.labels[at],
        choice=at,
        candidates=columns,
        rules=None if None in candidates.rules else candidates.rules,
        models=candidates.labels,
        temperatures=candidates.beta,
        empirical_risks=units.low + units.width * risks,
        complexities=candidates.complexities,
        bounds=matrix,
        chained=outcome.chained,
        performance=outcome.performance,
        seed=seed,
        minimax_choice=minimax,
        minimax_excess_bound=min(float(excesses[minimax]), units.width),
        _minimax=shown or f"candidate {minimax}, of family {candidates.labels[minimax]}",
        reading=sample.reading,
    )


def select(
    losses: Any,
    models: ArrayLike | None = None,
    *,
    y: ArrayLike | None = None,
    delta: float = 0.05,
    prior: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    training_losses: Any = None,
    beta: ArrayLike | None = None,
    rule: str = "catoni",
    minimisers: bool = False,
    form: str = "draw",
    hedge: bool = True,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    positive: object = None,
    rng: Any = None,
    workers: int | None = None,
) -> Selection:
    """Takes the least complex candidate that no other is proved to beat, and bounds its excess.

    losses: as in `certify`. A list of classes on grids, with labels `y`, is a list of families.
    models: each column's family. By default each column stands alone and nothing is drawn.
        Otherwise the candidates are a draw from each family's Gibbs law at each `beta`; redrawing
        until the result looks good voids it. form="uniform" compares those laws themselves.
    rule: "minimax" takes the candidate of least excess bound instead, at no cost in delta. It
        usually has less risk too.
    minimisers: enters each family's empirical minimiser as one more candidate.
    prior: on the columns, or on the classes. By default the families weigh the same.
    penalty: for each column, added to its empirical risk in the Gibbs laws; inf excludes it.
    training_losses: shape the Gibbs laws in place of `losses`, with the same range and direction.
    hedge: lets B charge a candidate its plain divergence from the prior, plus log 2, where that is
        less than its localized complexity. False gives the talk's B, which can stay wide at any n.

    The excess is over the best candidate, which need not be the best column of any family.
    """
    budget, hedge = Budget(delta), checks.check_flag(hedge, "hedge")
    checks.check_choice(rule, "rule", RULES)
    minimisers = checks.check_flag(minimisers, "minimisers")
    checks.check_choice(form, "form", FORMS)
    generator, seed = checks.as_generator(rng)
    sample = read_input(losses, y, positive, prior, Units.of(loss_range, scores), workers)
    families = _families(sample, models, penalty, training_losses)
    temperatures, grid = _temperatures(beta, sample.n), lambda_grid(sample.n)
    claim = sample.claim().independent().fixing(families=models, penalty=penalty, beta=beta)
    level = budget.spend(
        "every candidate's complexity, at each lambda", share=HALF, among=len(grid)
    )
    plan = Plan(temperatures, level, hedge, minimisers)
    if (candidates := families.plain_candidates()) is not None:
        checks.warn_unused(
            "where each column stands alone; see models=",
            beta=beta is not None,
            form=form != "draw",
            hedge=not hedge,
            minimisers=minimisers,
            training_losses=training_losses is not None,
            penalty=families.is_penalised,
        )
        kind = "hypothesis"
    elif form == "draw":
        candidates = families.candidates(plan, generator)
        kind, claim = "draw", claim.over("the one set of draws")
    else:
        candidates, kind = families.candidates(plan, None), "posterior"
    recorded = seed if kind == "draw" else None
    return _choose(
        sample, families, candidates.by_complexity(), kind, claim, budget, recorded, rule
    )
