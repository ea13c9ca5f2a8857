"""scikit-learn estimators that carry a certificate, and certificates for fitted models.

`loss_matrix` and `certify_ensemble` take models that you have fitted. The four estimators pass
scikit-learn's checks, and bound their own risk as they are fitted. The module needs scikit-learn,
which the extra ``pacbound[sklearn]`` installs.

A certificate needs i.i.d. examples, and covers only what was fixed before they were seen. An
earlier step of a Pipeline that learns from the same data voids it, as feature selection does. So
does trying several settings or seeds and keeping the least bound. Copied rows and a pandas index
that repeats are refused; see docs/copies.md.
"""

from pacbound._base.extras import optional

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
