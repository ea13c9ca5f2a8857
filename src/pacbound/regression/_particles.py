"""Importance sampling of the truncated estimator's posterior.

The particles come from a Gaussian on the domain: a ball or a box of coefficients.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from pacbound import kernels
from pacbound._base import checks, naming
from pacbound._base._stored import public
from pacbound.kernels._distances.pair_sums import log_products

SWEEPS = 40
REJECTION_ROUNDS = 20
MOST_RECENTRINGS = 4
GOOD_SHARE = 0.5  # of the particles, as an effective sample size
LARGEST_LOSS = 1e30  # the pair kernel's limit


@public("pacbound.regression")
@dataclass(frozen=True)
class Ball:
    """The coefficients whose Euclidean norm is at most a radius, as a domain for regression.

    Parameters
    ----------
    radius : float
        The largest norm, positive and finite. The ball is centred at zero.

    Examples
    --------
    Without the constraint the coefficients would be 3 and 4, whose norm is 5.

    >>> from pacbound.regression import Ball, constrained_least_squares
    >>> fit = constrained_least_squares([[1, 0], [0, 1]], [3, 4], domain=Ball(2.5))
    >>> print(fit.coefficients.round(3))
    [1.5 2. ]
    """

    radius: float

    def __post_init__(self) -> None:
        checks.check_positive(self.radius, "radius")

    def _for_features(self, names: naming.Names) -> Ball:
        return self

    def _middle(self, d: int) -> np.ndarray:
        return np.zeros(d)

    def _nearest_zero(self, d: int) -> np.ndarray:
        return np.zeros(d)

    def _diameter(self, d: int) -> float:
        return 2 * self.radius

    def _spread(self, X: np.ndarray) -> np.ndarray:
        """For each row, the largest difference between two predictions."""
        return 2 * self.radius * np.linalg.norm(X, axis=1)

    def _contains(self, points: np.ndarray) -> np.ndarray:
        return np.linalg.norm(points, axis=1) <= self.radius

    def _chord(self, points: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each point may move along a unit direction, backwards and forwards."""
        along = points @ direction
        half = np.sqrt(np.maximum(along**2 + self.radius**2 - np.sum(points**2, axis=1), 0))
        return -along - half, -along + half

    def _fit(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        left, singular, right = np.linalg.svd(X, full_matrices=False)
        kept = singular > singular[0] * max(X.shape) * np.finfo(float).eps
        singular, right, target = singular[kept], right[kept], (y @ left)[kept]

        def shrunk(penalty: float) -> np.ndarray:
            return singular * target / (singular**2 + penalty)

        def overshoot(penalty: float) -> float:
            return float(np.linalg.norm(shrunk(penalty))) - self.radius

        if overshoot(0) <= 0:
            return shrunk(0) @ right
        enough = 2 * np.linalg.norm(singular * target) / self.radius
        solution = shrunk(optimize.brentq(overshoot, 0, enough, xtol=1e-300, maxiter=500)) @ right
        return solution * min(self.radius / np.linalg.norm(solution), 1)


@public("pacbound.regression")
@dataclass(frozen=True, eq=False)
class Box:
    """The coefficients that each lie between two limits, as a domain for regression.

    Parameters
    ----------
    low, high : float, or array_like of shape (n_features,)
        The least and the greatest coefficient: one number for all the features, or one for each.
        They must be finite, with `low` below `high`. Limits in a pandas Series are matched by name
        to a table's columns.

    Examples
    --------
    Without the constraint the coefficients would be 3 and 4.

    >>> from pacbound.regression import Box, constrained_least_squares
    >>> fit = constrained_least_squares([[1, 0], [0, 1]], [3, 4], domain=Box(0, [5, 1]))
    >>> print(fit.coefficients.round(3))
    [3. 1.]
    """

    low: ArrayLike
    high: ArrayLike

    def __post_init__(self) -> None:
        if (names := naming.entry_names(self.low)) is not None:
            object.__setattr__(self, "high", naming.aligned(self.high, names, "high"))
        low, high = checks.as_floats(self.low, "low"), checks.as_floats(self.high, "high")
        checks.require(np.isfinite(high - low) & (low < high), high, "high", "be finite, above low")

    def _for_features(self, names: naming.Names) -> Box:
        return Box(naming.aligned(self.low, names, "low"), naming.aligned(self.high, names, "high"))

    def _nearest_zero(self, d: int) -> np.ndarray:
        return np.clip(0, *self._ends(d))

    def _ends(self, d: int) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.asarray(self.low, float), np.asarray(self.high, float)
        if {low.shape, high.shape} - {(), (d,)}:
            raise ValueError(f"the box needs one limit or {d}, one per feature, at each end")
        return np.broadcast_to(low, d), np.broadcast_to(high, d)

    def _middle(self, d: int) -> np.ndarray:
        return np.mean(self._ends(d), axis=0)

    def _diameter(self, d: int) -> float:
        return float(np.linalg.norm(np.subtract(*self._ends(d))))

    def _spread(self, X: np.ndarray) -> np.ndarray:
        return np.abs(X) @ -np.subtract(*self._ends(X.shape[1]))

    def _contains(self, points: np.ndarray) -> np.ndarray:
        low, high = self._ends(points.shape[1])
        return np.all((points >= low) & (points <= high), axis=1)

    def _chord(self, points: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moving = np.abs(direction) > 1e-14
        walls = [
            (end - points)[:, moving] / direction[moving] for end in self._ends(len(direction))
        ]
        return np.minimum(*walls).max(axis=1), np.maximum(*walls).min(axis=1)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return optimize.lsq_linear(X, y, self._ends(X.shape[1]), method="bvls", tol=1e-13).x


def read_domain(domain: object, X: Any) -> Ball | Box:
    """With any named limits in the order of X's features."""
    if not isinstance(domain, Ball | Box):
        raise TypeError(f"domain must be a Ball or a Box, not {domain!r}")
    return domain._for_features(naming.column_names(X))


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
        cloud = Cloud(particles, weights, float(weights @ inner_sizes))
        clouds.append(cloud)
        calm = losses.std(axis=0) <= 0.5
        resolved = min(cloud.effective_size, cloud.inner_size) >= GOOD_SHARE * size
        if resolved or not calm.any() or np.array_equal(calm, trusted):
            break
        trusted = calm
    return max(reversed(clouds), key=lambda cloud: min(cloud.effective_size, GOOD_SHARE * size))
