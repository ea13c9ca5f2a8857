"""Importance sampling of the truncated estimator's posterior, from a Gaussian on the domain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from pacbound import kernels
from pacbound._engine import log_products
from pacbound._inference.particles._domains import Ball, Box
from pacbound._input import checks

SWEEPS = 40
REJECTION_ROUNDS = 20
MOST_RECENTRINGS = 4
GOOD_SHARE = 0.5  # of the particles, as an effective sample size
LARGEST_LOSS = 1e30  # the pair kernel's limit


@dataclass(frozen=True)
class Cloud:
    """Each weight holds an integral over the particles, of which `inner_size` are effective."""

    particles: np.ndarray
    weights: np.ndarray
    inner_size: float

    @property
    def effective_size(self) -> float:
        return float(1 / np.sum(self.weights**2))


def _truncated_normal(low: np.ndarray, high: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By the inverse distribution in log space, mirrored into the precise left tail."""
    sign = np.where(low + high > 0, -1, 1)
    start, stop = np.minimum(sign * low, sign * high), np.maximum(sign * low, sign * high)
    top, coins = special.log_ndtr(stop), rng.random(len(low))
    level = top + np.log1p(coins * np.expm1(special.log_ndtr(start) - top))
    return sign * np.clip(special.ndtri_exp(level), start, stop)


def _propose(
    X: np.ndarray, y: np.ndarray, domain: Ball | Box, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draws from exp(-|y - X f|^2) on the domain, with their log densities up to a constant."""
    d = X.shape[1]
    middle = domain._middle(d)
    strengths, axes = np.linalg.eigh(2 * X.T @ X)
    # A little extra precision keeps the Gaussian proper along directions that the data leave flat.
    strengths = np.maximum(strengths, 0) + 0.01 / domain._diameter(d) ** 2
    precision = axes * strengths @ axes.T
    centre = middle + axes @ (2 * (y - X @ middle) @ X @ axes / strengths)

    points = np.empty((0, d))
    for _ in range(REJECTION_ROUNDS):
        tries = centre + rng.standard_normal((size, d)) / np.sqrt(strengths) @ axes.T
        points = np.vstack([points, tries[domain._contains(tries)]])[:size]
        if len(points) == size:
            break
    else:  # little of the Gaussian is inside: run a Gibbs chain for each particle instead
        points = np.tile(middle + 0.99 * (domain._fit(X, y) - middle), (size, 1))
        for _ in range(SWEEPS):
            for direction in np.vstack([axes.T, np.eye(d)]):
                pull = precision @ direction
                sharpness = np.sqrt(pull @ direction)
                peak = (centre - points) @ pull / sharpness**2
                low, high = ((end - peak) * sharpness for end in domain._chord(points, direction))
                points += np.outer(peak + _truncated_normal(low, high, rng) / sharpness, direction)
    return points, -np.sum(((points - centre) @ axes) ** 2 * strengths, axis=1) / 2


def sample_posterior(
    X: np.ndarray,
    y: np.ndarray,
    domain: Ball | Box,
    variance: float,
    size: int,
    rng: np.random.Generator,
    workers: int | None,
) -> Cloud:
    """Outliers pull the proposal away, so it is refitted without them; the weights use them all."""
    X, y = X / np.sqrt(3 * variance), y / np.sqrt(3 * variance)
    trusted, clouds = np.ones(len(y), bool), []
    for _ in range(1 + MOST_RECENTRINGS):
        particles, log_density = _propose(X[trusted], y[trusted], domain, size, rng)
        fitted = particles @ X.T
        # Less y^2, which all the particles share and which would swamp their differences.
        losses = fitted * (fitted - 2 * y)
        checks.require(
            np.abs(losses).max() < LARGEST_LOSS, np.abs(y).max(), "y / sigma", "be smaller"
        )
        terms = -log_density - log_products(losses, workers)
        energy = kernels.logsumexp(terms, 1, workers=workers)
        weights = kernels.gibbs_weights(energy + log_density, 1.0)
        inner_sizes = np.exp(2 * energy - kernels.logsumexp(2 * terms, 1, workers=workers))
        clouds.append(cloud := Cloud(particles, weights, float(weights @ inner_sizes)))
        calm = losses.std(axis=0) <= 0.5
        resolved = min(cloud.effective_size, cloud.inner_size) >= GOOD_SHARE * size
        if resolved or not calm.any() or np.array_equal(calm, trusted):
            break
        trusted = calm
    return max(reversed(clouds), key=lambda cloud: min(cloud.effective_size, GOOD_SHARE * size))
