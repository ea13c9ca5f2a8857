"""`certify` on strata, and on metrics that are not means."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pacbound._inference.certificates._certificate import Certificate, Request
from pacbound._inference.certificates._holdouts import holdouts_on_ratios
from pacbound._inference.core import Budget, Seed, draws_for
from pacbound._inference.data import LossSample
from pacbound._inference.designs import Design, Ratios, StrataTable, summary_of

ON_RATIOS = ("averaged_holdout", "shortlist")


def _by_union(design: Design, log_prior: np.ndarray | None, budget: Budget) -> tuple[int, float]:
    """The model of least estimate among those with any prior weight, and its bound."""
    level = budget.spend("every model, by its prior weight")
    if log_prior is None:
        chosen, weight = design.leader, 1 / len(design.risks)
    else:
        chosen = int(np.lexsort((-log_prior, design.risks, np.isinf(log_prior)))[0])
        weight = math.exp(min(log_prior[chosen], 0))
    if not level * weight:
        return chosen, 1.0
    return chosen, float(design.limits(np.array([chosen]), 1, level * weight)[0])


def _require_suited(method: str, design: Design, sample: LossSample) -> None:
    suited = ["auto", "occam"]
    if isinstance(design, Ratios):
        suited += ON_RATIOS
    if method not in suited:
        subject = "strata" if sample.metric is None else sample.metric.title
        raise ValueError(
            f"method {method!r} needs a mean of i.i.d. losses; for {subject}, these apply: "
            + ", ".join(suited)
        )
    if method in ON_RATIOS and sample.log_prior is not None:
        raise ValueError(f"method {method!r} needs the uniform prior")


def certify_design(
    sample: LossSample, design: Design, method: str, budget: Budget, rng: Seed = None
) -> Certificate:
    _require_suited(method, design, sample)
    claim = sample.claim(any_values=design.form != "binomial", only_upper=True)
    if isinstance(design, Ratios) and method in ON_RATIOS:
        generator, seed = draws_for(summary_of(sample), rng, budget)
        request = Request(budget, generator)
        chosen, bound = holdouts_on_ratios(design, request, method == "shortlist")
        fields: dict[str, Any] = {"method": method, "seed": seed}
        claim = claim.over("the one set of shuffles")
    else:
        chosen, bound = _by_union(design, sample.log_prior, budget)
        fields = {"method": "occam", "seed": design.seed, "parameters": {"form": design.form}}
        claim = design.in_claim(claim)
    units = sample.units
    risk = units.loss(design.risks[chosen])
    return Certificate(
        **claim.on_risk(budget, "hypothesis", risk, units.upper(bound), bound >= 1),
        **fields,
        reading=sample.reading,
        index=chosen,
        name=sample.name_of(chosen),
        strata=StrataTable.of(sample, design),
    )
