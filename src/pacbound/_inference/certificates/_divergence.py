"""`localized_divergence`: how far a posterior is from the Gibbs law of the true risk."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pacbound import _checks as checks
from pacbound import bounds
from pacbound._inference.core import Budget, Guarantee, Units
from pacbound._inference.data import Evidence, LossSample, Profiles, read_distribution
from pacbound._inference.families import FORMS, MatrixFamily
from pacbound._results import rounded_up
from pacbound._rounding import log_partition_error


@dataclass(frozen=True, eq=False, repr=False)
class Divergence(Guarantee):
    """`bound` is built from `kl`, the divergence from the empirical Gibbs law, and `log_moment`."""

    bound: float
    kl: float
    log_moment: float
    posterior: np.ndarray
    index: int | None
    delta: float
    seed: int | None
    statement: str
    reading: str
    assumptions: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Read {self.reading}.\n{self.statement}"


def localized_divergence(
    losses: Any,
    *,
    beta: float,
    lam: float,
    posterior: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    form: str = "uniform",
    delta: float = 0.05,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    rng: Any = None,
    workers: int | None = None,
) -> Divergence:
    """Bounds a posterior's divergence from the Gibbs law of the true risk at `beta`.

    Fix 0 <= beta < lam < n in advance; they apply to the losses scaled to [0, 1]. The posterior
    is by default the empirical Gibbs law at beta. With form="draw", the bound is on the log-ratio
    at one draw from it; redrawing until the bound looks good voids it.
    """
    checks.check_choice(form, "form", FORMS)
    budget = Budget(delta)
    sample = LossSample.read(losses, Units.of(loss_range, scores), prior=prior, workers=workers)
    matrix = sample.losses
    beta, lam = checks.check_number(beta, "beta"), checks.check_positive(lam, "lam")
    checks.require(0 <= beta < lam, beta, "beta", "be at least 0 and below lam")
    checks.require(lam < matrix.n, lam, "lam", f"be below the number of examples, {matrix.n}")
    family = MatrixFamily(matrix, sample.log_prior, workers=workers)
    weights, log_gibbs = family.posterior(beta), family.log_posterior(beta)
    if posterior is not None:
        weights = read_distribution(posterior, "posterior", sample.names, matrix.m)
    index, seed = None, None
    evidence: Evidence
    if form == "draw":
        generator, seed = checks.as_generator(rng)
        index = int(generator.choice(matrix.m, p=weights))
        evidence = matrix.take(np.array([index])).local()
        kl = np.log(weights[index]) - log_gibbs[index]
    else:
        evidence, live = Profiles.of(matrix, [weights]), weights > 0
        kl = -special.entr(weights).sum() - np.sum(weights[live] * log_gibbs[live])
    kl = max(float(kl), 0) + float(log_partition_error(beta, 0))
    (moment,) = family.log_moments(
        evidence, np.zeros(1, int), np.array([beta]), np.array([lam / matrix.n])
    )
    level = budget.spend("every posterior")
    bound = bounds.localized_divergence(kl, moment, level, beta=beta, lam=lam)
    claim = sample.claim().independent().fixing(beta=beta, lam=lam)
    subject = "the divergence from"
    if form == "draw":
        claim, subject = claim.over("the one draw"), "the drawn hypothesis's log-ratio to"
    holds = f"{subject} the Gibbs law of the true risk is at most {rounded_up(bound)}"
    return Divergence(
        **claim.that(budget, holds, vacuous=bound == np.inf),
        bound=bound,
        kl=kl,
        log_moment=float(moment),
        posterior=weights,
        index=index,
        seed=seed,
        reading=sample.reading,
    )
