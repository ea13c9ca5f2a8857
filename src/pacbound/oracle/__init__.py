"""Quantities that need the data law or the test labels, or whose constants are unproved.

They are for simulations and for reading the theory. None of them is a certificate.
"""

from pacbound.oracle._expectations import (
    InformationSplit,
    catoni_2007_in_expectation,
    catoni_in_expectation,
    catoni_unbiased,
    information_split,
    relative_variance_bound,
    variance_bound,
    zhang_bound,
    zhang_risk,
)
from pacbound.oracle._rates import (
    adaptive_rate,
    entropy_rate,
    excess_squared_risk,
    fixed_design_rate,
    least_squares_rate,
    margin_coefficient,
    margin_constant,
    margin_function,
    parametric_dimension,
    projection_rate,
)
from pacbound.oracle._transductive import improvement_guarantee, localized_vc

__all__ = [
    "InformationSplit",
    "adaptive_rate",
    "catoni_2007_in_expectation",
    "catoni_in_expectation",
    "catoni_unbiased",
    "entropy_rate",
    "excess_squared_risk",
    "fixed_design_rate",
    "improvement_guarantee",
    "information_split",
    "least_squares_rate",
    "localized_vc",
    "margin_coefficient",
    "margin_constant",
    "margin_function",
    "parametric_dimension",
    "projection_rate",
    "relative_variance_bound",
    "variance_bound",
    "zhang_bound",
    "zhang_risk",
]
