"""Hypotheses with a prior and their losses on one sample: all that the inductive bounds ask.

_gibbs          the arithmetic of Gibbs laws, and the search for the best temperature
_family         Family, the interface that the bounds are written against
_matrix_family  a family that answers from a loss matrix
_class_family   a family that answers through the class protocol
"""

from pacbound._inference.families._class_family import ClassFamily
from pacbound._inference.families._family import FORMS, ClassPosterior, Family, Picks
from pacbound._inference.families._gibbs import (
    Formula,
    GibbsLaws,
    exact_log_ratio,
    log_ratio,
    rebased,
)
from pacbound._inference.families._matrix_family import MatrixFamily

__all__ = [
    "FORMS",
    "ClassFamily",
    "ClassPosterior",
    "Family",
    "Formula",
    "GibbsLaws",
    "MatrixFamily",
    "Picks",
    "exact_log_ratio",
    "log_ratio",
    "rebased",
]
