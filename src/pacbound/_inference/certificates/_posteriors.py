"""Bounds that hold for all posteriors at once, each with the posterior that minimises it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from pacbound import bounds
from pacbound._formula import Numbers
from pacbound._inference.certificates._certificate import Outcome, Request
from pacbound._inference.core._grids import lambda_grid, phi_grid
from pacbound._inference.families._family import Family
from pacbound._inference.families._matrix_family import ListedFamily
from pacbound.bounds._recent import bernstein_grid_size, bernstein_rate

Formula = Callable[[Numbers, Numbers], Numbers]  # of an empirical risk and a divergence
MINIMA_REFINED = 2


class GibbsLaws(Protocol):
    n: int
    scan_points: int

    def gibbs(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


def best_temperature(family: GibbsLaws, formula: Formula) -> float:
    """Scans a logarithmic grid and zooms in on its lowest local minima, as there may be several.

    No union bound is due, and a missed optimum costs only tightness.
    """

    def values_at(beta: np.ndarray) -> np.ndarray:
        risk, kl = family.gibbs(beta)
        return formula(risk, kl) + 1e-15 * risk  # among vacuous bounds, prefer the lower risk

    beta = np.geomspace(math.sqrt(family.n) / 8, 64 * family.n, family.scan_points)
    values = values_at(beta)
    walled = np.concatenate([[np.inf], values, [np.inf]])
    minima = np.flatnonzero((values < walled[:-2]) & (values <= walled[2:]))
    centres = beta[minima[np.argsort(values[minima])[:MINIMA_REFINED]]]
    ratio, points = beta[1] / beta[0], family.scan_points // 3 + 1
    for _ in range(2):
        beta = centres[:, None] * ratio ** np.linspace(-1, 1, points)
        values = values_at(beta.ravel()).reshape(beta.shape)
        centres = beta[np.arange(len(beta)), values.argmin(axis=1)]
        ratio **= 2 / (points - 1)
    return float(beta.flat[values.argmin()])


def gibbs_outcome(
    family: Family, beta: float, formula: Formula, request: Request, **parameters: Any
) -> Outcome:
    """The formula at the Gibbs law, or at one draw, whose log-ratio stands for the KL."""
    pick = family.draws(np.array([beta]), request.rng) if request.draw else None
    if pick is None:
        risk, kl = family.gibbs(np.array([beta]))
    else:
        risk = pick.losses.risks
        kl = family.log_ratio(beta, risk)
    bound = float(formula(risk[0], kl[0]))
    found = {"beta": beta} | parameters
    return Outcome(bound, risk[0], pick, family.posterior(beta), float(kl[0]), found)


def without_parameter(bound: Callable[..., Numbers]) -> Callable[[Family, Request], Outcome]:
    def method(family: Family, request: Request) -> Outcome:
        def formula(risk: Numbers, kl: Numbers) -> Numbers:
            return bound(risk, kl, family.n, request.delta)

        return gibbs_outcome(family, best_temperature(family, formula), formula, request)

    return method


def with_lambda(
    bound: Callable[..., Numbers], top_scale: float
) -> Callable[[Family, Request], Outcome]:
    """For a bound whose best posterior at each lambda is the Gibbs law at lambda."""

    def method(family: Family, request: Request) -> Outcome:
        grid = lambda_grid(family.n, top_scale) if request.lam is None else request.lam
        delta = request.delta / len(grid)
        lam = float(grid[np.argmin(bound(*family.gibbs(grid), family.n, delta, lam=grid))])

        def formula(risk: Numbers, kl: Numbers) -> Numbers:
            return bound(risk, kl, family.n, delta, lam=lam)

        return gibbs_outcome(family, lam, formula, request, lam=lam, grid_size=len(grid))

    return method


def transformed_risks(family: ListedFamily, scale: float) -> np.ndarray:
    return family.losses.local().mean_of(lambda loss: bounds.phi(scale, loss))


def catoni_2007(family: Family, request: Request) -> Outcome:
    """The posterior is the Gibbs law of the transformed risk; for 0/1 losses, a multiple of it."""
    n, grid = family.n, phi_grid(family.n, request.lam)
    delta = request.delta / len(grid)

    def at(lam: float, draw: bool) -> Outcome:
        stretch = bounds.phi(lam / n, 1.0)  # so that transformed losses lie in [0, 1] too
        transformed = family
        if isinstance(family, ListedFamily) and not family.binary:
            penalty = transformed_risks(family, lam / n) / stretch - family.losses.risks
            transformed = ListedFamily(family.losses, family.log_prior, penalty, family.workers)
        beta = np.array([lam * stretch])
        pick, posterior = None, transformed.posterior(beta[0])
        if draw:
            pick = transformed.draws(beta, request.rng)
            mean = pick.losses.mean_of(lambda loss: bounds.phi(lam / n, loss)) / stretch
            risk, kl = pick.losses.risks[0], transformed.log_ratio(beta, mean)
        else:
            mean, kl = transformed.gibbs(beta)
            listed = isinstance(family, ListedFamily)
            risk = np.sum(posterior * family.losses.risks) if listed else mean[0]  # type: ignore[attr-defined]
        bound = bounds.catoni_2007(mean[0] * stretch, kl[0], n, delta, lam=lam)
        return Outcome(
            bound, risk, pick, posterior, float(kl[0]), {"lam": lam, "grid_size": len(grid)}
        )

    best = min((at(lam, False) for lam in grid.tolist()), key=lambda outcome: outcome.bound)
    return at(best.parameters["lam"], True) if request.draw else best


def _weighted(
    family: ListedFamily, posterior: np.ndarray, bound: float, kl: float, **parameters: Any
) -> Outcome:
    risk = float(np.sum(posterior * family.losses.risks))
    return Outcome(bound, risk, None, posterior, float(kl), parameters)


def split_kl(family: ListedFamily, request: Request) -> Outcome:
    """Splits the losses at the middle of their range, which pays when many lie near it."""
    losses = family.losses.local()
    plus = np.minimum(losses.mean_of(lambda loss: np.maximum(2 * loss - 1, 0)), 1)
    minus = np.clip(plus - (2 * losses.risks - 1), 0, 1)

    def at(beta: float) -> Outcome:
        posterior, kl = family.posterior(beta), family.gibbs(np.array([beta]))[1][0]
        above, below = np.sum(posterior * plus) + 1e-14, np.sum(posterior * minus) - 1e-14
        centred = bounds.split_kl(min(above, 1), max(below, 0), family.n, request.delta, kl=kl)
        return _weighted(family, posterior, (1 + centred) / 2, kl, beta=beta)

    return min(map(at, lambda_grid(family.n, 32.0).tolist()), key=lambda outcome: outcome.bound)


def unexpected_bernstein(family: ListedFamily, request: Request) -> Outcome:
    """For each step size, the best posterior is the Gibbs law of risk + rate * squared loss."""
    n, squares = family.n, family.losses.local().squares

    def at(step: float) -> Outcome:
        rate = bernstein_rate(step)
        tilted = ListedFamily(family.losses, family.log_prior, rate * squares, family.workers)
        posterior = tilted.posterior(step * n)
        risk, square = (np.sum(posterior * x) + 1e-14 for x in (family.losses.risks, squares))
        kl = tilted.log_ratio(step * n, risk - 1e-13 + rate * square)[0]
        bound = bounds.unexpected_bernstein(min(risk, 1), square, n, request.delta, kl=kl)
        return _weighted(family, posterior, bound, kl, beta=step * n)

    steps = 0.5 ** np.arange(1, bernstein_grid_size(n, request.delta) + 1)
    return min(map(at, steps.tolist()), key=lambda outcome: outcome.bound)
