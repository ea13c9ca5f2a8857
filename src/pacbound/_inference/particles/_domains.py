"""Bounded convex sets of coefficients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from pacbound._input import checks, naming
from pacbound._system.pickles import public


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
