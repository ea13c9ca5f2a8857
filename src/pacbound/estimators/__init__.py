"""scikit-learn estimators that carry a certificate, and certificates for fitted models.

A certificate covers only what was fixed before its data were seen. A step of a Pipeline that learns
from the same data, or a search over hyperparameters by their bounds, voids it.
"""

from pacbound._extras import optional

optional("sklearn")

from pacbound.estimators._classifiers import (  # noqa: E402
    BoundWeightedVote,
    CertifiedThresholdClassifier,
    CertifiedTreeClassifier,
)
from pacbound.estimators._ensembles import certify_ensemble  # noqa: E402
from pacbound.estimators._losses import loss_matrix  # noqa: E402
from pacbound.estimators._regressor import TruncatedRegressor  # noqa: E402

__all__ = [
    "BoundWeightedVote",
    "CertifiedThresholdClassifier",
    "CertifiedTreeClassifier",
    "TruncatedRegressor",
    "certify_ensemble",
    "loss_matrix",
]
