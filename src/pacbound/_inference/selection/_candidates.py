"""The candidates of Catoni's selection, their complexities, and the bounds between them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import bounds, kernels
from pacbound._inference.core._grids import lambda_grid
from pacbound._inference.data._losses import BinaryLosses, LocalLosses, Losses, RealLosses
from pacbound._inference.families._family import Family, Picks, Profiles, mean_variance
from pacbound._inference.families._matrix_family import ListedFamily
from pacbound._memory import allocate
from pacbound._threads import map_tiles, spans
from pacbound.bounds._catoni import upper_mean
from pacbound.kernels._distances import variance_rates

ROUNDING = 1e-13  # more than the error of an empirical gap plus its variance term


@dataclass(frozen=True)
class Model:
    """`family` holds the training losses. `target`, if they differ, the losses to be compared."""

    label: Any
    log_weight: float
    family: Family
    columns: np.ndarray | None = None
    target: Losses | None = None


@dataclass(frozen=True)
class Candidates:
    """One model's Gibbs laws, or a draw from each; `evidence` is in the target loss."""

    beta: np.ndarray
    complexities: np.ndarray
    prices: np.ndarray
    evidence: LocalLosses | Profiles
    picks: Picks | None


def candidates_of(
    model: Model, beta: np.ndarray, delta: float, hedge: bool, rng: np.random.Generator | None
) -> Candidates:
    """Spends the model's share of delta/2 on complexities. Without `rng`, nothing is drawn.

    A price bounds the log-ratio to a prior that is free of the data, less the candidate's log
    weight. That prior is the Gibbs law of the true risk, or with `hedge` an even mixture of it and
    the model's own prior: the log-ratio is then within log 2 of the smaller of the two.
    """
    family, n = model.family, model.family.n
    beta = beta if family.log_size > 0 else np.zeros(1)
    log_weight = model.log_weight - math.log(len(beta))
    picks = None if rng is None else family.draws(beta, rng)
    training = family.profiles(beta) if picks is None else picks.losses
    complexities = log_ratios = np.zeros(1)
    if family.log_size > 0:
        grid = lambda_grid(n)
        which, steps = np.nonzero(beta[:, None] < grid)
        hot, lam = beta[which], grid[steps]
        moments = family.log_moments(training, which, hot, lam / n)
        price = hot / lam * (math.log(len(grid)) - log_weight)
        each = bounds.localized_divergence(0, moments + price, delta / 2, beta=hot, lam=lam)
        np.minimum.at(complexities := np.full(len(beta), np.inf), which, each)
        log_ratios = complexities
        if hedge:
            plain = (
                family.gibbs(beta)[1] if picks is None else family.log_ratio(beta, picks.energies)
            )
            log_ratios = np.minimum(complexities, plain) + math.log(2)
    evidence = training
    if model.target is not None and picks is not None:
        evidence = model.target.take(np.array(picks.indices)).local()
    elif model.target is not None:
        posteriors: list[Any] = [family.posterior(temperature) for temperature in beta]
        evidence = ListedFamily(model.target).profiles_of(posteriors)
    return Candidates(beta, complexities, log_ratios - log_weight, evidence, picks)


def _variance_rows(evidence: LocalLosses | Profiles, binary: bool, workers: int | None) -> Any:
    """A function from a block of rows t to a function from the scale to v(u, t), as [t, u]."""
    if isinstance(evidence, RealLosses):
        serial = RealLosses(evidence.padded, evidence.n, 1)
        return lambda rows: lambda scale: serial.variances(serial.take(rows), scale).T
    if isinstance(evidence, Profiles):
        means, squares = evidence.means, evidence.squares
        distances = kernels.column_distances(means.T, metric="squared", workers=workers)
        norms = np.mean(means**2, axis=1)

        def from_profiles(rows: slice) -> Any:
            cross = (norms[rows, None] + norms - distances[rows]) / 2
            return lambda scale: mean_variance(binary, scale, squares, squares[rows, None], cross)

        return from_profiles
    assert isinstance(evidence, BinaryLosses)
    counts, sums, n = evidence.differences(evidence), evidence.sums, evidence.n

    def from_counts(rows: slice) -> Any:
        only_u = (counts[rows] + (sums - sums[rows, None])) / (2 * n)
        only_t = counts[rows] / n - only_u

        def variance(scale: float) -> np.ndarray:
            up, down = variance_rates(scale)
            return up * only_u + down * only_t

        return variance

    return from_counts


def comparison_bounds(
    evidence: LocalLosses | Profiles,
    binary: bool,
    n: int,
    prices: np.ndarray,
    delta: float,
    workers: int | None,
) -> np.ndarray:
    """B[t, u] >= R(u) - R(t), at delta/2."""
    size, risks, grid = len(prices), evidence.risks, lambda_grid(n)
    matrix = allocate((size, size), np.float64, "group the columns with models=")
    variances = _variance_rows(evidence, binary, workers)

    def fill(rows: slice) -> None:
        gaps = risks - risks[rows, None] + ROUNDING
        nats = prices + (prices[rows, None] + math.log(2 * len(grid)) - math.log(delta))
        variance = variances(rows)
        matrix[rows] = np.inf
        for alpha in grid:
            bound = upper_mean(gaps + variance(alpha / n), nats, n, alpha)
            np.minimum(matrix[rows], bound, out=matrix[rows])

    entries = 1 << 15
    if isinstance(evidence, RealLosses):
        entries = min(entries, (1 << 25) // n)
    map_tiles(fill, spans(size, max(entries // size, 4)), workers)
    np.fill_diagonal(matrix, 0)
    return matrix
