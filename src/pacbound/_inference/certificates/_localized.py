"""Catoni's localization: the prior is the Gibbs law of the true risk, which is never computed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pacbound import _checks as checks
from pacbound import bounds
from pacbound._inference.certificates._certificate import Outcome, Request, sentence
from pacbound._inference.certificates._posteriors import transformed_risks
from pacbound._inference.core._grids import phi_grid
from pacbound._inference.data import _sample as _reading
from pacbound._inference.data._losses import LocalLosses, Scale
from pacbound._inference.families._family import ROUNDING, Family, Profiles
from pacbound._inference.families._matrix_family import ListedFamily
from pacbound._results import Result

BETA_SHARES = np.array([1 / 16, 1 / 4, 1 / 2])  # beta / lambda; alpha is lambda
FORMS = ("uniform", "draw")


def localized(family: Family, request: Request) -> Outcome:
    """Tries the lambdas from the most promising, until none can win even with no variance."""
    n, grid = family.n, phi_grid(family.n, request.lam)
    if request.beta is None:
        betas = grid[:, None] * BETA_SHARES
    else:
        betas = np.broadcast_to(request.beta, (len(grid), len(request.beta)))
        checks.require(request.beta < grid.max(), request.beta, "beta", "be below lam")
    delta = request.delta / betas.size
    stretch = bounds.phi(grid / n, 1.0)
    temperatures = grid * stretch
    risks, kls = family.gibbs(temperatures)
    transformed = risks * stretch
    if isinstance(family, ListedFamily) and not family.binary:
        transformed = 1e-14 + np.array(
            [
                np.sum(family.posterior(temperature) * transformed_risks(family, lam / n))
                for lam, temperature in zip(grid, temperatures, strict=True)
            ]
        )

    def best(
        row: int, mean: float, risk: float, kl: float, against: LocalLosses | Profiles | None
    ) -> tuple[float, dict[str, float]]:
        lam = grid[row]
        if not len(beta := betas[row][betas[row] < lam]):
            return np.inf, {}
        to_gibbs = kl + beta * risk + log_partitions[row][betas[row] < lam]
        to_gibbs = np.maximum(to_gibbs + ROUNDING * (1 + beta + kl), 0)
        moments = np.zeros(len(beta))
        if against is not None:
            which = np.zeros(len(beta), int)
            moments = family.log_moments(against, which, beta, np.full(len(beta), lam / n))
        values = bounds.localized_risk(
            mean, to_gibbs, moments, n, delta, alpha=lam, beta=beta, lam=lam
        )
        at = values.argmin()
        found = {"lam": lam, "alpha": lam, "beta": beta[at], "log_moment": moments[at]}
        return float(values[at]), {name: float(value) for name, value in found.items()}

    log_partitions = family.log_partition(betas.ravel()).reshape(betas.shape)
    hopes = [best(row, transformed[row], risks[row], kls[row], None)[0] for row in range(len(grid))]
    order = np.argsort(hopes)
    if request.draw:  # the posterior is settled before the draw, so this is one draw from one rule
        row = order[0]
        pick = family.draws(temperatures[[row]], request.rng)
        risk = pick.losses.risks[0]
        mean = pick.losses.mean_of(lambda loss: bounds.phi(grid[row] / n, loss))[0]
        ratio = float(family.log_ratio(temperatures[row], risk)[0])
        bound, parameters = best(row, mean, risk, ratio, pick.losses)
        return Outcome(bound, risk, pick, family.posterior(temperatures[row]), ratio, parameters)

    bound, parameters, winner = np.inf, {}, order[0]
    for batch in np.array_split(order, range(2, len(order), 2)):  # profiles come cheaper in pairs
        if hopes[batch[0]] >= bound:
            break
        profiles = family.profiles(temperatures[batch])
        for place, row in enumerate(batch):
            if hopes[row] < bound:
                against = profiles.take(slice(place, place + 1))
                value, found = best(row, transformed[row], risks[row], kls[row], against)
                if value < bound:
                    bound, parameters, winner = value, found, row
    posterior = family.posterior(temperatures[winner])
    return Outcome(bound, risks[winner], None, posterior, float(kls[winner]), parameters)


@dataclass(frozen=True, eq=False, repr=False)
class Divergence(Result):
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
    delta, scale = checks.check_delta(delta), Scale.of(loss_range, scores)
    matrix, names = _reading.read_losses(losses, scale, workers), _reading.column_names(losses)
    beta, lam = checks.check_number(beta, "beta"), checks.check_positive(lam, "lam")
    checks.require(0 <= beta < lam, beta, "beta", "be at least 0 and below lam")
    checks.require(lam < matrix.n, lam, "lam", f"be below the number of examples, {matrix.n}")
    family = ListedFamily(matrix, _reading.read_log_prior(prior, names, matrix.m), workers=workers)
    weights = family.posterior(beta)
    if posterior is not None:
        posterior = _reading.aligned(posterior, names)
        weights = checks.as_distribution(posterior, "posterior", matrix.m, "column")
    log_gibbs = -beta * matrix.risks - family.log_partition(np.array([beta]))
    log_gibbs += -family.log_size if family.log_prior is None else family.log_prior
    index, seed = None, None
    against: LocalLosses | Profiles
    if form == "draw":
        generator, seed = checks.as_generator(rng)
        index = int(generator.choice(matrix.m, p=weights))
        against, kl = (
            matrix.take(np.array([index])).local(),
            np.log(weights[index]) - log_gibbs[index],
        )
    else:
        live = weights > 0
        against = family.profiles_of([weights])
        kl = -special.entr(weights).sum() - np.sum(weights[live] * log_gibbs[live])
    kl = max(float(kl), 0) + ROUNDING * (1 + beta)
    moment = family.log_moments(
        against, np.zeros(1, int), np.array([beta]), np.array([lam / matrix.n])
    )[0]
    bound = bounds.localized_divergence(kl, moment, delta, beta=beta, lam=lam)
    subject = "the drawn hypothesis's log-ratio to" if form == "draw" else "the divergence from"
    claim = f"{subject} the Gibbs law of the true risk is"
    statement = sentence(delta, claim, bound, "independent examples", bound == np.inf)
    reading = scale.describe(matrix.n, matrix.m, matrix.binary)
    return Divergence(bound, kl, float(moment), weights, index, delta, seed, statement, reading)
