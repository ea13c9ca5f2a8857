"""The estimators of Audibert's survey."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pacbound._base import checks, naming
from pacbound._base._stored import public
from pacbound._base.reports import Result
from pacbound.regression._particles import Ball, Box, read_domain


@public("pacbound.regression")
@dataclass(frozen=True, eq=False)
class LinearFit(Result):
    """A fitted linear predictor, as the classical estimators return it. It carries no bound.

    Attributes
    ----------
    coefficients : ndarray of shape (n_features,)
        The weight of each feature.
    limit : float or None
        If not None, predictions are cut off at ``-limit`` and ``limit``.

    Examples
    --------
    >>> from pacbound import regression
    >>> fit = regression.least_squares([[1, 0], [1, 1], [1, 2]], [1, 3, 5])
    >>> print(fit.coefficients.round(3), fit.predict([[1, 10]]).round(3))
    [1. 2.] [21.]
    """

    coefficients: np.ndarray
    limit: float | None = None
    _columns: naming.Names = field(default=None, kw_only=True, repr=False)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the response at each row.

        Parameters
        ----------
        X : array_like of shape (n_points, n_features)
            The features. If this and the training table both have named columns, they are matched
            by name, and other columns are ignored.

        Returns
        -------
        ndarray of shape (n_points,)
            ``X @ coefficients``, cut off at the limit if there is one.
        """
        table = naming.aligned_columns(X, self._columns, "X", extra=True)
        values = checks.as_points(table, "X", len(self.coefficients)) @ self.coefficients
        return values if self.limit is None else np.clip(values, -self.limit, self.limit)


def as_sample(X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    features = checks.as_floats(checks.as_points(X, "X"), "X")
    checks.require(features.size > 0, str(features.shape), "X", "not be empty")
    naming.check_rows(X, "X", y, "y")
    return features, checks.as_vector(y, "y", len(features), "row of X")


def _fit(X: ArrayLike, coefficients: np.ndarray, limit: float | None = None) -> LinearFit:
    return LinearFit(coefficients, limit, _columns=naming.column_names(X))


def least_squares(X: ArrayLike, y: ArrayLike) -> LinearFit:
    """Fit the linear predictor of least mean squared error on the sample.

    Parameters
    ----------
    X : array_like of shape (n_examples, n_features)
        The features.
    y : array_like of shape (n_examples,)
        The responses.

    Returns
    -------
    LinearFit
        The ordinary least-squares fit. Of several solutions, it is the one of least Euclidean norm.

    Notes
    -----
    It comes with no bound. For simulations, `pacbound.oracle.excess_squared_risk` gives its excess
    risk. Its rates are `pacbound.oracle.fixed_design_rate` and
    `pacbound.oracle.least_squares_rate`.

    References
    ----------
    Audibert (2009), the survey of least-squares estimators.

    Examples
    --------
    The column of ones gives an intercept.

    >>> from pacbound import regression
    >>> fit = regression.least_squares([[1, 0], [1, 1], [1, 2], [1, 3]], [1, 2, 2, 4])
    >>> print(fit.coefficients.round(3))
    [0.9 0.9]
    """
    return _fit(X, np.linalg.lstsq(*as_sample(X, y))[0])


def truncated_least_squares(X: ArrayLike, y: ArrayLike, *, limit: float) -> LinearFit:
    """Fit least squares, and cut its predictions off at a known limit.

    Parameters
    ----------
    X : array_like of shape (n_examples, n_features)
        The features.
    y : array_like of shape (n_examples,)
        The responses.
    limit : float
        A positive limit on ``abs(E[y | x])`` at every x, known in advance.

    Returns
    -------
    LinearFit
        The coefficients of `least_squares`, with predictions kept from ``-limit`` to ``limit``.

    See Also
    --------
    pac_bayes_truncated : It softens large losses in the fit itself, and has a bound.

    Notes
    -----
    If `limit` is right, the cut never raises the risk. The known rate has no explicit constant.

    References
    ----------
    Audibert (2009), the survey of least-squares estimators.

    Examples
    --------
    >>> from pacbound import regression
    >>> fit = regression.truncated_least_squares([-1, 0, 1], [-2, 0, 2], limit=3)
    >>> print(fit.predict([1, 10, -10]).round(3))
    [ 2.  3. -3.]
    """
    return _fit(X, least_squares(X, y).coefficients, checks.check_positive(limit, "limit"))


def ridge(X: ArrayLike, y: ArrayLike, *, penalty: float) -> LinearFit:
    r"""Fit least squares with a penalty on the size of the coefficients.

    Parameters
    ----------
    X : array_like of shape (n_examples, n_features)
        The features.
    y : array_like of shape (n_examples,)
        The responses.
    penalty : float
        The weight lambda of the penalty, at least 0. At 0 this is `least_squares`.

    Returns
    -------
    LinearFit
        The penalised fit.

    Notes
    -----
    Over the n examples, the coefficients f minimise

    .. math:: \frac{1}{n} \sum_i (y_i - x_i \cdot f)^2 + \lambda \|f\|^2.

    The error is a mean, so scikit-learn's ``alpha`` is ``n * penalty``. A column of ones is
    penalised like any other. The known rate has no explicit constant.

    References
    ----------
    Audibert (2009), the survey of least-squares estimators.

    Examples
    --------
    >>> from pacbound import regression
    >>> for penalty in (0, 1):
    ...     print(regression.ridge([-1, 1], [-3, 3], penalty=penalty).coefficients.round(3))
    [3.]
    [1.5]
    """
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
    """Fit least squares with the coefficients kept in a ball or a box.

    Parameters
    ----------
    X : array_like of shape (n_examples, n_features)
        The features.
    y : array_like of shape (n_examples,)
        The responses.
    domain : Ball or Box
        The coefficients that are allowed.

    Returns
    -------
    LinearFit
        The predictor of least mean squared error on the sample, among those in `domain`.

    Notes
    -----
    It comes with no bound, and the known rate has no explicit constant.

    References
    ----------
    Audibert (2009), the survey of least-squares estimators.

    Examples
    --------
    Without the constraint the coefficients would be 3 and 4.

    >>> from pacbound import regression
    >>> X, y = [[1, 0], [0, 1]], [3, 4]
    >>> fit = regression.constrained_least_squares(X, y, domain=regression.Ball(1))
    >>> print(fit.coefficients.round(3))
    [0.6 0.8]
    """
    return _fit(X, read_domain(domain, X)._fit(*as_sample(X, y)))


def projection(X: ArrayLike, y: ArrayLike) -> LinearFit:
    """Estimate each coefficient as the mean of the response times its feature.

    Parameters
    ----------
    X : array_like of shape (n_examples, n_features)
        The features.
    y : array_like of shape (n_examples,)
        The responses.

    Returns
    -------
    LinearFit
        The fit whose coefficients are ``y @ X / n_examples``.

    Notes
    -----
    The features must be orthonormal under the law of the inputs: the expectation of ``outer(x, x)``
    must be the identity. This is not checked. The rate is `pacbound.oracle.projection_rate`.

    References
    ----------
    Audibert (2009), the projection estimator.

    Examples
    --------
    Independent standard normal features are orthonormal.

    >>> import numpy as np
    >>> from pacbound import regression
    >>> X = np.random.default_rng(0).normal(size=(10_000, 2))
    >>> print(regression.projection(X, X @ [1, -2]).coefficients.round(3))
    [ 1.016 -2.001]
    """
    features, targets = as_sample(X, y)
    return _fit(X, targets @ features / len(targets))
