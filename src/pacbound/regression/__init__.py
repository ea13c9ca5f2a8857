"""Linear least squares: the classical estimators, and the PAC-Bayesian truncated one.

``X`` holds the features as they are to be used: add a column of ones for an intercept. A vector is
one feature. A predictor's risk is its true mean squared error, and its excess risk is how far that
lies above the best linear predictor's, or the best in the domain where there is one.

Only `pac_bayes_truncated` comes with a bound. The rates of `least_squares` and `projection` are in
`pacbound.oracle`, and the other estimators' have no explicit constant.
"""

from pacbound.regression._classical import (
    LinearFit,
    constrained_least_squares,
    least_squares,
    projection,
    ridge,
    truncated_least_squares,
)
from pacbound.regression._particles import Ball, Box
from pacbound.regression._truncated import TruncatedFit, pac_bayes_truncated

__all__ = [
    "Ball",
    "Box",
    "LinearFit",
    "TruncatedFit",
    "constrained_least_squares",
    "least_squares",
    "pac_bayes_truncated",
    "projection",
    "ridge",
    "truncated_least_squares",
]
