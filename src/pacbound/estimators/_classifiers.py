"""Classifiers that bound their own risk from the training data."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pacbound import vote
from pacbound._inference.certificates._certify import certify
from pacbound.classes import Stumps
from pacbound.estimators._fitted import certify_ensemble, member_votes


class CertifiedThresholdClassifier(ClassifierMixin, BaseEstimator):
    """The decision stump of least training error, for two classes.

    Its thresholds are sample values, certified by sample compression; or those of `grid`, which
    must be fixed in advance. After `fit`, `rule_` predicts `classes_[1]` where it holds, and
    `bound_` is the bound of `certificate_`.
    """

    def __init__(self, *, delta: float = 0.05, grid: Any = None) -> None:
        self.delta = delta
        self.grid = grid

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> CertifiedThresholdClassifier:
        features, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, positions = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes."
            )
        stumps = Stumps(X if hasattr(self, "feature_names_in_") else features, grid=self.grid)
        self.certificate_ = certify(stumps, y=positions, delta=self.delta)
        self.rule_: Any = self.certificate_.rule
        self.bound_ = self.certificate_.bound
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        holds = self.rule_.predict(validate_data(self, X, reset=False))
        return np.where(holds, self.classes_[-1], self.classes_[0]).astype(self.classes_.dtype)


class BoundWeightedVote(ClassifierMixin, BaseEstimator):
    """A bagged ensemble whose members are weighted to minimise an out-of-bag bound.

    `estimator` is an unfitted forest or bagging classifier, by default a random forest; `method`
    is as in `pacbound.vote.certify`. After `fit`, `bound_` is the bound of `certificate_` on the
    risk of `predict`, which is the vote of `estimator_`'s members under `weights_`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "tandem",
        delta: float = 0.05,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.delta = delta
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> BoundWeightedVote:
        X, y = validate_data(self, X, y, ensure_min_samples=2)
        check_classification_targets(y)
        model = RandomForestClassifier() if self.estimator is None else clone(self.estimator)
        if self.random_state is not None:
            model.set_params(random_state=self.random_state)
        self.estimator_ = model.fit(X, y)
        self.classes_ = self.estimator_.classes_
        self.certificate_ = certify_ensemble(
            self.estimator_, X, y, method=self.method, weights="optimal", delta=self.delta
        )
        self.weights_ = np.asarray(self.certificate_.posterior)
        self.bound_ = self.certificate_.bound
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        votes = member_votes(self.estimator_, validate_data(self, X, reset=False))
        return self.classes_[vote.predict(votes, self.weights_)]
