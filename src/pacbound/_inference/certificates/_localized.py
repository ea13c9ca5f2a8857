"""Catoni's localization: the prior is the Gibbs law of the true risk, which is never computed."""

from __future__ import annotations

import numpy as np

from pacbound import bounds
from pacbound._inference.certificates._certificate import Outcome, Request
from pacbound._inference.core import phi_grid
from pacbound._inference.data import Evidence
from pacbound._inference.families import Family, rebased
from pacbound._input import checks

BETA_SHARES = np.array([1 / 16, 1 / 4, 1 / 2])  # beta / lambda; alpha is lambda
Law = tuple[float, float, float]  # a transformed risk, a risk, and a divergence from the prior


class _Grid:
    """A row of temperatures beta for each lambda, which has a Gibbs posterior of its own."""

    def __init__(self, family: Family, request: Request) -> None:
        self.family, self.lam = family, phi_grid(family.n, request.lam)
        if request.beta is None:
            self._betas = self.lam[:, None] * BETA_SHARES
        else:
            checks.require(request.beta < self.lam.max(), request.beta, "beta", "be below lam")
            self._betas = np.broadcast_to(request.beta, (len(self.lam), len(request.beta)))
        self._delta = request.budget.spend(
            "every posterior, at each lambda and beta of the grid", among=self._betas.size
        )
        self._log_partitions = family.log_partition(self._betas.ravel()).reshape(self._betas.shape)
        self.stretch = bounds.phi(self.lam / family.n, 1.0)
        self.temperatures = self.lam * self.stretch

    def best(self, row: int, law: Law, evidence: Evidence | None) -> tuple[float, dict[str, float]]:
        """The least bound in a row. Without evidence for the variance, the most to hope for."""
        n, lam, (transformed, risk, kl) = self.family.n, self.lam[row], law
        if not len(beta := self._betas[row][usable := self._betas[row] < lam]):
            return np.inf, {}
        to_gibbs = rebased(kl, beta, risk, self._log_partitions[row][usable])
        moments = np.zeros(len(beta))
        if evidence is not None:
            which = np.zeros(len(beta), int)
            moments = self.family.log_moments(evidence, which, beta, np.full(len(beta), lam / n))
        values = bounds.localized_risk(
            transformed, to_gibbs, moments, n, self._delta, alpha=lam, beta=beta, lam=lam
        )
        at = values.argmin()
        found = {"lam": lam, "alpha": lam, "beta": beta[at], "log_moment": moments[at]}
        return float(values[at]), {name: float(value) for name, value in found.items()}


def _drawn(grid: _Grid, row: int, rng: np.random.Generator) -> Outcome:
    family, temperature = grid.family, grid.temperatures[row]
    pick = family.draws(np.array([temperature]), rng)
    risk = pick.losses.risks[0]
    transformed = pick.losses.mean_of(lambda loss: bounds.phi(grid.lam[row] / family.n, loss))[0]
    ratio = float(family.log_ratio(temperature, risk)[0])
    bound, parameters = grid.best(row, (transformed, risk, ratio), pick.losses)
    return Outcome(bound, risk, pick, family.posterior(temperature), ratio, parameters)


def localized(family: Family, request: Request) -> Outcome:
    """Tries the lambdas from the most promising, until none can win even with no variance."""
    grid = _Grid(family, request)
    risks, kls = family.gibbs(grid.temperatures)
    energies = map(family.transformed_energy, grid.temperatures, grid.lam / family.n, risks)
    laws = list(zip(grid.stretch * np.array(list(energies)), risks, kls, strict=True))
    hopes = [grid.best(row, laws[row], None)[0] for row in range(len(laws))]
    order = np.argsort(hopes)
    if request.draw:  # the posterior is settled before the draw, so this is one draw from one rule
        return _drawn(grid, order[0], request.rng)

    bound, parameters, winner = np.inf, {}, order[0]
    for batch in np.array_split(order, range(2, len(order), 2)):  # profiles come cheaper in pairs
        if hopes[batch[0]] >= bound:
            break
        profiles = family.profiles(grid.temperatures[batch])
        for place, row in enumerate(batch):
            if hopes[row] < bound:
                value, found = grid.best(row, laws[row], profiles.take(slice(place, place + 1)))
                if value < bound:
                    bound, parameters, winner = value, found, row
    posterior = family.posterior(grid.temperatures[winner])
    return Outcome(bound, risks[winner], None, posterior, float(kls[winner]), parameters)
