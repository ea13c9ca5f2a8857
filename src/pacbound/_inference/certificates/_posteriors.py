"""Bounds that hold for all posteriors at once, each with the posterior that minimises it."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from pacbound import bounds
from pacbound._inference.certificates._certificate import Outcome, Request
from pacbound._inference.core import lambda_grid, phi_grid
from pacbound._inference.families import Family, Formula, MatrixFamily
from pacbound._numerics.rounding import GIBBS_MEAN, MEAN_OF_TERMS, Numbers
from pacbound._numerics.terms import bernstein_grid_size, bernstein_rate

EVERY_POSTERIOR = "every posterior, by its divergence from the prior"
EACH_LAMBDA = "every posterior, at each lambda of the grid"


def _at_temperature(
    family: Family, beta: float, formula: Formula, request: Request, parameters: dict[str, Any]
) -> Outcome:
    """The formula at the Gibbs law, or at one draw, whose log-ratio stands for the KL."""
    if request.draw:
        pick = family.draws(np.array([beta]), request.rng)
        energy, risk = pick.energies[0], pick.losses.risks[0]
        kl = float(family.log_ratio(beta, energy)[0])
    else:
        energy, kl = family.gibbs_at(beta)
        pick, risk = None, family.risk(beta, energy)
    bound = float(formula(energy, kl))
    return Outcome(bound, risk, pick, family.posterior(beta), kl, parameters)


def without_parameter(name: str) -> Callable[[Family, Request], Outcome]:
    """The method for the formula of this name in `bounds`."""

    def method(family: Family, request: Request) -> Outcome:
        delta = request.budget.spend(EVERY_POSTERIOR)

        def formula(risk: Numbers, kl: Numbers) -> Numbers:
            return getattr(bounds, name)(risk, kl, family.n, delta)

        beta = family.best_temperature(formula)
        return _at_temperature(family, beta, formula, request, {"beta": beta})

    return method


def with_lambda(name: str, top_scale: float) -> Callable[[Family, Request], Outcome]:
    """The same for a formula whose best posterior at each lambda is the Gibbs law at lambda."""

    def method(family: Family, request: Request) -> Outcome:
        grid = lambda_grid(family.n, top_scale) if request.lam is None else request.lam
        delta = request.budget.spend(EACH_LAMBDA, among=len(grid))

        def formula(risk: Numbers, kl: Numbers, lam: Numbers) -> Numbers:
            return getattr(bounds, name)(risk, kl, family.n, delta, lam=lam)

        lam = float(grid[np.argmin(formula(*family.gibbs(grid), grid))])
        found = {"beta": lam, "lam": lam, "grid_size": len(grid)}
        return _at_temperature(family, lam, functools.partial(formula, lam=lam), request, found)

    return method


def catoni_2007(family: Family, request: Request) -> Outcome:
    """The posterior is the Gibbs law of the transformed risk; for 0/1 losses, a multiple of it."""
    n, grid = family.n, phi_grid(family.n, request.lam)
    level = request.budget.spend(EACH_LAMBDA, among=len(grid))

    def at(lam: float, asked: Request) -> Outcome:
        stretch = bounds.phi(lam / n, 1.0)

        def formula(energy: Numbers, kl: Numbers) -> Numbers:
            return bounds.catoni_2007(energy * stretch, kl, n, level, lam=lam)

        found = {"lam": lam, "grid_size": len(grid)}
        return _at_temperature(family.transformed(lam / n), lam * stretch, formula, asked, found)

    # The posterior is settled before any draw, so that there is one draw from one rule.
    averaged = dataclasses.replace(request, draw=False)
    best = min((at(lam, averaged) for lam in grid.tolist()), key=lambda outcome: outcome.bound)
    return at(best.parameters["lam"], request) if request.draw else best


def split_kl(family: MatrixFamily, request: Request) -> Outcome:
    """Splits the losses at the middle of their range, which pays when many lie near it."""
    losses = family.losses.local()
    delta = request.budget.spend(f"{EVERY_POSTERIOR}: half above the middle, and half below")
    plus = np.minimum(losses.mean_of(lambda loss: np.maximum(2 * loss - 1, 0)), 1)
    minus = np.clip(plus - (2 * losses.risks - 1), 0, 1)

    def at(beta: float) -> Outcome:
        posterior, kl = family.posterior(beta), family.gibbs_at(beta)[1]
        above, below = np.sum(posterior * plus) + GIBBS_MEAN, np.sum(posterior * minus) - GIBBS_MEAN
        centred = bounds.split_kl(min(above, 1), max(below, 0), family.n, delta, kl=kl)
        return Outcome(
            (1 + centred) / 2, family.risk_of(posterior), None, posterior, kl, {"beta": beta}
        )

    return min(map(at, lambda_grid(family.n, 32.0).tolist()), key=lambda outcome: outcome.bound)


def unexpected_bernstein(family: MatrixFamily, request: Request) -> Outcome:
    """For each step size, the best posterior is the Gibbs law of risk + rate * squared loss."""
    n, squares = family.n, family.losses.local().squares
    delta = request.budget.spend("every posterior, at each step size of the formula's own grid")

    def at(step: float) -> Outcome:
        rate = bernstein_rate(step)
        tilted = family.penalised(rate * squares)
        posterior = tilted.posterior(step * n)
        risk, square = (np.sum(posterior * x) + GIBBS_MEAN for x in (family.losses.risks, squares))
        kl = float(tilted.log_ratio(step * n, risk - MEAN_OF_TERMS + rate * square)[0])
        bound = bounds.unexpected_bernstein(min(risk, 1), square, n, delta, kl=kl)
        return Outcome(bound, family.risk_of(posterior), None, posterior, kl, {"beta": step * n})

    steps = 0.5 ** np.arange(1, bernstein_grid_size(n, delta) + 1)
    return min(map(at, steps.tolist()), key=lambda outcome: outcome.bound)
