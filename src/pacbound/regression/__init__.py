"""Linear least squares: the classical estimators, and the PAC-Bayesian truncated one.

X holds the features as they are to be used; add a column of ones for an intercept. The classical
estimators' rates are in `pacbound.oracle`.
"""

from pacbound._inference.particles import Ball, Box
from pacbound.regression._classical import (
    LinearFit,
    constrained_least_squares,
    least_squares,
    projection,
    ridge,
    truncated_least_squares,
)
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
