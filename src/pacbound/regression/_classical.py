"""The estimators of Audibert's survey."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _names
from pacbound._inference.particles import Ball, Box, read_domain
from pacbound._results import Result


@dataclass(frozen=True, eq=False)
class LinearFit(Result):
    """Predicts X @ coefficients, cut off at -limit and limit if there is one."""

    coefficients: np.ndarray
    limit: float | None = None
    _columns: _names.Names = field(default=None, kw_only=True, repr=False)

    def predict(self, X: ArrayLike) -> np.ndarray:
        table = _names.aligned_columns(X, self._columns, "X", extra=True)
        values = checks.as_points(table, "X", len(self.coefficients)) @ self.coefficients
        return values if self.limit is None else np.clip(values, -self.limit, self.limit)


def as_sample(X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    features = checks.as_floats(checks.as_points(X, "X"), "X")
    checks.require(features.size > 0, str(features.shape), "X", "not be empty")
    _names.check_rows(X, "X", y, "y")
    return features, checks.as_vector(y, "y", len(features), "row of X")


def _fit(X: ArrayLike, coefficients: np.ndarray, limit: float | None = None) -> LinearFit:
    return LinearFit(coefficients, limit, _columns=_names.column_names(X))


def least_squares(X: ArrayLike, y: ArrayLike) -> LinearFit:
    """Ordinary least squares; of several solutions, the shortest."""
    return _fit(X, np.linalg.lstsq(*as_sample(X, y))[0])


def truncated_least_squares(X: ArrayLike, y: ArrayLike, *, limit: float) -> LinearFit:
    """Least squares, with its predictions cut off at a known limit on the regression function."""
    return _fit(X, least_squares(X, y).coefficients, checks.check_positive(limit, "limit"))


def ridge(X: ArrayLike, y: ArrayLike, *, penalty: float) -> LinearFit:
    """Minimises the mean squared error plus penalty times the squared norm of the coefficients."""
    features, targets = as_sample(X, y)
    weight = checks.check_number(penalty, "penalty")
    checks.require(0 <= weight < np.inf, weight, "penalty", "be finite and at least 0")
    if weight == 0:
        return _fit(X, least_squares(features, targets).coefficients)
    left, singular, right = np.linalg.svd(features, full_matrices=False)
    kept = singular > singular[0] * max(features.shape) * np.finfo(float).eps
    shrunk = (targets @ left)[kept] / (singular[kept] + len(targets) * weight / singular[kept])
    return _fit(X, shrunk @ right[kept])


def constrained_least_squares(X: ArrayLike, y: ArrayLike, *, domain: Ball | Box) -> LinearFit:
    """The empirical risk minimiser over a ball or a box."""
    return _fit(X, read_domain(domain, X)._fit(*as_sample(X, y)))


def projection(X: ArrayLike, y: ArrayLike) -> LinearFit:
    """The mean of y times each feature. The features must be orthonormal under the input law."""
    features, targets = as_sample(X, y)
    return _fit(X, targets @ features / len(targets))
