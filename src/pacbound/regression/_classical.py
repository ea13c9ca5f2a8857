"""The estimators of Audibert's survey."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._results import Result
from pacbound.classes._features import as_points
from pacbound.regression._domains import Ball, Box, check_domain


@dataclass(frozen=True, eq=False)
class LinearFit(Result):
    """Predicts X @ coefficients, cut off at -limit and limit if there is one."""

    coefficients: np.ndarray
    limit: float | None = None

    def predict(self, X: ArrayLike) -> np.ndarray:
        values = as_points(X, "X", len(self.coefficients)) @ self.coefficients
        return values if self.limit is None else np.clip(values, -self.limit, self.limit)


def as_sample(X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    features = checks.as_floats(as_points(X, "X"), "X")
    checks.require(features.size > 0, str(features.shape), "X", "not be empty")
    return features, checks.as_vector(y, "y", len(features), "row of X")


def least_squares(X: ArrayLike, y: ArrayLike) -> LinearFit:
    """Ordinary least squares; of several solutions, the shortest."""
    return LinearFit(np.linalg.lstsq(*as_sample(X, y))[0])


def truncated_least_squares(X: ArrayLike, y: ArrayLike, *, limit: float) -> LinearFit:
    """Least squares, with its predictions cut off at a known limit on the regression function."""
    return LinearFit(least_squares(X, y).coefficients, checks.check_positive(limit, "limit"))


def ridge(X: ArrayLike, y: ArrayLike, *, penalty: float) -> LinearFit:
    """Minimises the mean squared error plus penalty times the squared norm of the coefficients."""
    features, targets = as_sample(X, y)
    weight = checks.check_number(penalty, "penalty")
    checks.require(0 <= weight < np.inf, weight, "penalty", "be finite and at least 0")
    n, d = features.shape
    stacked = np.vstack([features, np.sqrt(n * weight) * np.eye(d)])
    return least_squares(stacked, np.concatenate([targets, np.zeros(d)]))


def constrained_least_squares(X: ArrayLike, y: ArrayLike, *, domain: Ball | Box) -> LinearFit:
    """The empirical risk minimiser over a ball or a box."""
    check_domain(domain)
    return LinearFit(domain._fit(*as_sample(X, y)))


def projection(X: ArrayLike, y: ArrayLike) -> LinearFit:
    """The mean of y times each feature. The features must be orthonormal under the input law."""
    features, targets = as_sample(X, y)
    return LinearFit(targets @ features / len(targets))
