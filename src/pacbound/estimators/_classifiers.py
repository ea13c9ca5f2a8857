"""Classifiers that bound their own risk from the training data."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pacbound import _checks as checks
from pacbound._inference import votes
from pacbound._inference.certificates import Hypotheses
from pacbound._inference.core import Budget, Units
from pacbound.classes import Stumps, Trees, quantile_grid
from pacbound.estimators._ensembles import NO_EARLIER_LEARNING, out_of_bag_ballots
from pacbound.estimators._losses import check_examples
from pacbound.estimators._members import member_votes, sees_left_out_rows

TWO_CLASSES = "no other classes than the two at most that were seen"


def _validated(classifier: Any, X: Any, y: Any, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    check_examples(X, y)
    features, labels = validate_data(classifier, X, y, **options)
    check_classification_targets(labels)
    return features, labels


def _unrounded(X: Any, validated: np.ndarray) -> Any:
    """scikit-learn casts a table to one dtype, which may round a column of large integers."""
    return X if np.abs(validated).max() >= 2**53 else validated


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
        features, y = _validated(self, X, y)
        self.classes_, positions = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes."
            )
        table = X if hasattr(self, "feature_names_in_") else _unrounded(X, features)
        stumps = Hypotheses.read(Stumps(table, grid=self.grid), Units(), y=positions)
        stumps = stumps.assuming(TWO_CLASSES, NO_EARLIER_LEARNING)
        self.certificate_ = stumps.certify("auto", Budget(self.delta))
        self.rule_: Any = self.certificate_.rule
        self.bound_ = self.certificate_.bound
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        check_examples(X)
        holds = self.rule_.predict(_unrounded(X, validate_data(self, X, reset=False)))
        return np.where(holds, self.classes_[-1], self.classes_[0]).astype(self.classes_.dtype)


class CertifiedTreeClassifier(ClassifierMixin, BaseEstimator):
    """The best decision tree of the depth that has the least bound, on any number of classes.

    A random slice of the rows, a twentieth if they are many, gives each feature its `bins`
    quantiles. The other rows choose the tree and certify it, and the depths share delta. After
    `fit`, `rule_` is the tree, `depth_` the depth it was chosen from, and `bound_` the bound of
    `certificate_`. Refitting until the bound looks good voids it.
    """

    def __init__(
        self,
        max_depth: int = 3,
        *,
        bins: int = 32,
        delta: float = 0.05,
        random_state: Any = None,
        workers: int | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.bins = bins
        self.delta = delta
        self.random_state = random_state
        self.workers = workers

    def fit(self, X: Any, y: Any) -> CertifiedTreeClassifier:
        features, y = _validated(self, X, y, ensure_min_samples=2)
        self.classes_, n = np.unique(y), len(y)
        bins = checks.check_count(self.bins, "bins", 2)
        table = X if hasattr(self, "feature_names_in_") else _unrounded(X, features)
        order = check_random_state(self.random_state).permutation(n)
        aside, rest = np.split(order, [max(n // 20, min(bins, n // 5), 1)])
        grid, points = (
            quantile_grid(_safe_indexing(table, aside), bins),
            _safe_indexing(table, rest),
        )
        depths = range(checks.check_count(self.max_depth, "max_depth"), 0, -1)  # deepest may refuse
        trees = [Trees(points, depth, grid=grid, workers=self.workers) for depth in depths][::-1]
        seen, positions = np.unique(y[rest], return_inverse=True)
        hypotheses = Hypotheses.read(trees, Units(), y=positions)
        hypotheses = hypotheses.assuming(*[TWO_CLASSES] * (len(seen) <= 2), NO_EARLIER_LEARNING)
        found: Any = hypotheses.certify("auto", Budget(self.delta))
        codes = np.minimum(found.rule.classes.astype(int), len(seen) - 1)
        labels = seen[np.minimum(found.rule.labels.astype(int), len(seen) - 1)]
        self.rule_ = replace(found.rule, classes=seen[codes], labels=labels)
        self.certificate_ = replace(found, rule=self.rule_)
        self.depth_, self.bound_ = found.model + 1, found.bound
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        check_examples(X)
        return self.rule_.predict(_unrounded(X, validate_data(self, X, reset=False)))


class BoundWeightedVote(ClassifierMixin, BaseEstimator):
    """A bagged ensemble whose members are weighted to minimise an out-of-bag bound.

    `estimator` is an unfitted forest or bagging classifier, by default a random forest; `method`
    is as in `pacbound.vote.certify`. After `fit`, `bound_` is the bound of `certificate_` on the
    risk of `predict`, which is the vote of `estimator_`'s members under `weights_`. A member that
    could learn from rows of weight 0 is wrapped in a Pipeline, and so fitted on its bag alone.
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
        X, y = _validated(self, X, y, ensure_min_samples=2)
        model = RandomForestClassifier() if self.estimator is None else clone(self.estimator)
        if self.random_state is not None:
            model.set_params(random_state=self.random_state)
        member = model.estimator if isinstance(model, BaggingClassifier) else None
        if member is not None and sees_left_out_rows(member):
            model.set_params(estimator=make_pipeline(member))  # which takes rows, and not weights
        with config_context(enable_metadata_routing=False):
            self.estimator_ = model.fit(X, y)
        self.classes_ = self.estimator_.classes_
        ballots = out_of_bag_ballots(self.estimator_, X, y, self.method, None)
        self.certificate_ = votes.certify_ballots(
            ballots, self.method, "optimal", None, self.delta, [NO_EARLIER_LEARNING]
        )
        self.weights_ = np.asarray(self.certificate_.posterior)
        self.bound_ = self.certificate_.bound
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        check_examples(X)
        predictions = member_votes(self.estimator_, validate_data(self, X, reset=False))
        return self.classes_[votes.predict(predictions, self.weights_)]
