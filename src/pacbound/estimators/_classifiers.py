"""Classifiers that bound their own risk from the training data."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pacbound import vote
from pacbound._base import checks
from pacbound._base._stored import public
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.claims import Claim
from pacbound._inference.accounting.units import Units
from pacbound._inference.certify.certificate import Certificate
from pacbound._inference.certify.certify import Hypotheses
from pacbound._inference.data.class_sample import Classes, ClassSample
from pacbound._inference.data.refutations import refuse_copies
from pacbound.bounds import binomial_tail
from pacbound.classes import StumpRule, Stumps, TreeRule, Trees, quantile_grid
from pacbound.classes._decision_trees.deep import deep_tree
from pacbound.estimators._ensembles import NO_EARLIER_LEARNING, out_of_bag_ballots
from pacbound.estimators._examples import (
    SKLEARN_SEEDS,
    RandomState,
    check_examples,
    draws_on,
    refuse_masks,
)
from pacbound.estimators._members import member_votes, sees_left_out_rows
from pacbound.vote._certify import certify_ballots
from pacbound.vote._weights import VoteMethod

TWO_CLASSES = "no other classes than the two at most that were seen"
DEFAULT_HOLDOUT = 0.3


def _validated(classifier: Any, X: Any, y: Any, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    check_examples(X, y)
    features, labels = validate_data(classifier, X, y, **options)
    check_classification_targets(labels)
    refuse_copies(_unrounded(X, features), labels)
    return features, labels


def _unrounded(X: Any, validated: np.ndarray) -> Any:
    """scikit-learn casts a table to one dtype, which may round a column of large integers."""
    return X if max(-float(validated.min()), float(validated.max())) >= 2**53 else validated


def _on_all_classes(trees: list[Trees], positions: np.ndarray, n_classes: int) -> Hypotheses:
    """The leaves pay for every class, also for one that only the rows set aside have."""
    assumptions = (TWO_CLASSES,) if n_classes <= 2 else ()
    found = Classes(trees, is_list=True, rows=None, assumptions=assumptions)
    return Hypotheses.of_classes(ClassSample.of_codes(found, positions, n_classes))


def _depth(node: Any) -> int:
    return 0 if isinstance(node, int) else 1 + max(_depth(node.above), _depth(node.below))


def _held_out_certificate(rule: TreeRule, y: np.ndarray, budget: Budget, seed: int) -> Certificate:
    """The rule never saw these examples, so its number of errors on them is binomial."""
    errors, n = int(np.count_nonzero(rule.labels != y)), len(y)
    bound = float(binomial_tail(errors, n, budget.spend("the one tree, on the held-out rows")))
    claim = Claim().over("the one split").assuming(NO_EARLIER_LEARNING)
    return Certificate(
        **claim.on_risk(budget, "hypothesis", errors / n, bound, bound >= 1),
        method="occam",
        reading=f"{n:,} held-out examples x 1 tree; 0/1 losses, lower is better",
        rule=rule,
        seed=seed,
    )


@public("pacbound.estimators")
class CertifiedThresholdClassifier(ClassifierMixin, BaseEstimator):
    """The decision stump of least training error, with a bound on its true error rate.

    A stump compares one feature with one threshold, and so tells two classes apart. The bound
    comes from the training data, and pays for the search over features and thresholds.

    Parameters
    ----------
    delta : float, default 0.05
        The probability that the bound is wrong.
    grid : array_like, list or dict, optional
        The thresholds to try, fixed before the data are seen: one vector for all the features, or
        one for each, as in `pacbound.classes.Stumps`. By default they are the sample's own values.

    Attributes
    ----------
    rule_ : pacbound.classes.StumpRule
        The stump. The prediction is ``classes_[1]`` where it holds, and ``classes_[0]`` elsewhere.
    bound_ : float
        The upper limit on the true error rate of `predict`.
    certificate_ : pacbound.Certificate
        That bound, with the training error, the statement and the assumptions.
    classes_ : ndarray of shape (n_classes,)
        The labels seen in `fit`, of which there are at most two.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It is set only if they all had names that are strings.

    Notes
    -----
    The bound assumes that no class occurs beyond those seen. Without `grid` it is a sample
    compression bound, which pays for the one example that supplies the threshold. With `grid` it
    is a union bound over the stumps; a grid taken from the same sample voids it.

    References
    ----------
    Littlestone and Warmuth (1986), sample compression; Langford (2005), the Occam bound. The
    localized union bound, used on a grid whose stumps can be listed, is derived for pacbound; see
    docs/results.md.

    Examples
    --------
    >>> import numpy as np
    >>> from pacbound.estimators import CertifiedThresholdClassifier
    >>> X = np.random.default_rng(0).random((500, 3))
    >>> stump = CertifiedThresholdClassifier().fit(X, X[:, 1] > 0.6)
    >>> print(f"feature {stump.rule_.feature} at {stump.rule_.threshold:.3f}")
    feature 1 at 0.602
    >>> print(f"{stump.bound_:.4f}")
    0.0218
    """

    def __init__(self, *, delta: float = 0.05, grid: Any = None) -> None:
        self.delta = delta
        self.grid = grid

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> CertifiedThresholdClassifier:
        """Find the best stump, and bound its true error rate.

        Parameters
        ----------
        X : array_like of shape (n_examples, n_features)
            The training examples.
        y : array_like of shape (n_examples,)
            Their labels, of at most two classes.

        Returns
        -------
        CertifiedThresholdClassifier
            This estimator, fitted.

        Raises
        ------
        ValueError
            If rows were copied, as docs/copies.md defines that, or a pandas index repeats.
        """
        features, labels = _validated(self, X, y)
        self.classes_, positions = np.unique(labels, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes."
            )
        table = X if hasattr(self, "feature_names_in_") else _unrounded(X, features)
        stumps = Hypotheses.read(Stumps(table, grid=self.grid), Units(), y=positions)
        stumps = stumps.assuming(TWO_CLASSES, NO_EARLIER_LEARNING)
        self.certificate_ = stumps.certify("auto", Budget(self.delta))
        self.rule_ = cast(StumpRule, self.certificate_.rule)
        self.bound_ = self.certificate_.bound
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label each example by the stump.

        Parameters
        ----------
        X : array_like of shape (n_examples, n_features)
            The examples.

        Returns
        -------
        ndarray of shape (n_examples,)
            Labels from ``classes_``.
        """
        check_is_fitted(self)
        refuse_masks(X)
        holds = self.rule_.predict(_unrounded(X, validate_data(self, X, reset=False)))
        return np.where(holds, self.classes_[-1], self.classes_[0]).astype(self.classes_.dtype)


@public("pacbound.estimators")
class CertifiedTreeClassifier(ClassifierMixin, BaseEstimator):
    """A decision tree with a bound on its true error rate: of any depth, or small and exact.

    By default, a tree of any depth is grown on most of the rows, and the others bound its error.

    With a number for `max_depth`, a random slice of the rows places the cuts, at each feature's
    quantiles. On the other rows an exact search finds the tree of least error at each depth, and
    the one with the least bound is kept. Such a tree can be read, but is usually less accurate and
    has a higher bound. There may be any number of classes either way.

    Parameters
    ----------
    max_depth : int, optional
        For a small tree: the depths from 1 to this are tried, and share `delta` equally. Each
        further level multiplies the search's time by about the number of cuts.
    bins : int, default 32
        The number of quantile bins, so that each feature has at most ``bins - 1`` cuts. A deep tree
        takes at most 64.
    holdout : float, default 0.3
        For a deep tree, the share of the rows that is held out to bound it, strictly between 0
        and 1. Less gives a better tree, and a wider margin. Fix it before seeing the data.
    delta : float, default 0.05
        The probability that the bound is wrong.
    random_state : int or numpy.random.RandomState, optional
        With a hash of the data, it decides which rows are set aside or held out. The same data
        give the same tree without it, unless they are very few; see docs/seeds.md.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Attributes
    ----------
    rule_ : pacbound.classes.TreeRule
        The tree, which prints as nested conditions.
    depth_ : int
        The depth from which it was chosen; for a deep tree, that of its deepest leaf.
    bound_ : float
        The upper limit on the true error rate of `predict`.
    certificate_ : pacbound.Certificate
        That bound, with the error on the rows that certify it, the statement, the assumptions and
        the ``seed`` that repeats the fit as `random_state`.
    classes_ : ndarray of shape (n_classes,)
        The labels seen in `fit`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It is set only if they all had names that are strings.

    Notes
    -----
    **A small tree.** The slice is a twentieth of the rows. If that is fewer than `bins`, it is
    `bins` rows or a fifth of them, whichever is less. The cuts are thus independent of the rows
    that certify, and a union bound covers every tree on them. It assumes that no class occurs
    beyond those seen in these rows.

    **A deep tree.** Each node tries its eight most promising cuts, and completes each greedily
    before it chooses. The leaves are then labelled by a Bayesian vote over all the prunings. The
    bound is the exact binomial one, on the held-out rows, so refitting on all the rows voids it.
    See docs/trees.md.

    The fit is randomised. Trying seeds or orders of the rows until the bound looks good voids it.

    References
    ----------
    Langford (2005), the Occam bound; Demirovic et al. (2022), optimal trees by depth-two counts;
    Willems et al. (1995), the weighting of all prunings.

    Examples
    --------
    The label needs two cuts, of which neither helps alone.

    >>> import numpy as np
    >>> from pacbound.estimators import CertifiedTreeClassifier
    >>> X = np.random.default_rng(0).integers(4, size=(1000, 2))
    >>> y = (X[:, 0] >= 2) ^ (X[:, 1] >= 2)
    >>> deep = CertifiedTreeClassifier().fit(X, y)
    >>> print(f"depth {deep.depth_}, error rate at most {deep.bound_:.4f}")
    depth 2, error rate at most 0.0100
    >>> small = CertifiedTreeClassifier(max_depth=3).fit(X, y)
    >>> print(f"depth {small.depth_}, error rate at most {small.bound_:.4f}")
    depth 2, error rate at most 0.0128
    """

    def __init__(
        self,
        max_depth: int | None = None,
        *,
        bins: int = 32,
        holdout: float = DEFAULT_HOLDOUT,
        delta: float = 0.05,
        random_state: RandomState = None,
        workers: int | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.bins = bins
        self.holdout = holdout
        self.delta = delta
        self.random_state = random_state
        self.workers = workers

    def fit(self, X: ArrayLike, y: ArrayLike) -> CertifiedTreeClassifier:
        """Find the tree, and bound its true error rate.

        Parameters
        ----------
        X : array_like of shape (n_examples, n_features)
            The training examples, at least two.
        y : array_like of shape (n_examples,)
            Their labels.

        Returns
        -------
        CertifiedTreeClassifier
            This estimator, fitted.

        Raises
        ------
        ValueError
            If rows were copied, as docs/copies.md defines that, or a pandas index repeats.
        pacbound.kernels.TooLargeError
            If the search for a small tree would take too long. Lower `max_depth` or `bins`, or use
            fewer features.
        """
        features, labels = _validated(self, X, y, ensure_min_samples=2)
        self.classes_ = np.unique(labels)
        bins = checks.check_count(self.bins, "bins", 2)
        table = X if hasattr(self, "feature_names_in_") else _unrounded(X, features)
        budget = Budget(self.delta)
        generator, seed = draws_on(features, labels, self.random_state, budget)
        fit_tree = self._fit_deep if self.max_depth is None else self._fit_small
        fit_tree(table, labels, generator.permutation(len(labels)), bins, budget, seed)
        return self

    def _fit_deep(
        self, table: Any, y: np.ndarray, order: np.ndarray, bins: int, budget: Budget, seed: int
    ) -> None:
        share = checks.check_number(self.holdout, "holdout")
        checks.require(0 < share < 1, share, "holdout", "lie strictly between 0 and 1")
        held_out, rest = np.split(order, [min(max(round(share * len(y)), 1), len(y) - 1)])
        rule = deep_tree(_safe_indexing(table, rest), y[rest], bins, self.workers)
        labels = rule.predict(_safe_indexing(table, held_out))
        self.rule_ = replace(rule, labels=labels)
        self.certificate_ = _held_out_certificate(self.rule_, y[held_out], budget, seed)
        self.depth_, self.bound_ = _depth(rule.root), self.certificate_.bound

    def _fit_small(
        self, table: Any, y: np.ndarray, order: np.ndarray, bins: int, budget: Budget, seed: int
    ) -> None:
        n = len(y)
        aside, rest = np.split(order, [max(n // 20, min(bins, n // 5), 1)])
        grid = quantile_grid(_safe_indexing(table, aside), bins)
        points = _safe_indexing(table, rest)
        depths = range(checks.check_count(self.max_depth, "max_depth"), 0, -1)  # deepest may refuse
        trees = [Trees(points, depth, grid=grid, workers=self.workers) for depth in depths][::-1]
        seen, positions = np.unique(y[rest], return_inverse=True)
        hypotheses = _on_all_classes(trees, positions, len(self.classes_))
        found: Any = hypotheses.assuming(NO_EARLIER_LEARNING).certify("auto", budget)
        codes = np.minimum(found.rule.classes.astype(int), len(seen) - 1)
        labels = seen[np.minimum(found.rule.labels.astype(int), len(seen) - 1)]
        self.rule_ = replace(found.rule, classes=seen[codes], labels=labels)
        self.certificate_ = replace(found, rule=self.rule_, seed=seed)
        self.depth_, self.bound_ = found.model + 1, found.bound

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label each example by the tree.

        Parameters
        ----------
        X : array_like of shape (n_examples, n_features)
            The examples.

        Returns
        -------
        ndarray of shape (n_examples,)
            Labels from ``classes_``.
        """
        check_is_fitted(self)
        refuse_masks(X)
        return self.rule_.predict(_unrounded(X, validate_data(self, X, reset=False)))


@public("pacbound.estimators")
class BoundWeightedVote(ClassifierMixin, BaseEstimator):
    """A bagged ensemble whose members are weighted to minimise a bound on their vote's error.

    Each member is trained on a random subset of the rows, its bag, and is judged on the rows
    outside it. So no data are set aside. The bound holds for all weights at once, and choosing
    them by it is allowed.

    Parameters
    ----------
    estimator : unfitted forest or bagging classifier, optional
        The ensemble, which is cloned; by default a ``RandomForestClassifier``. `certify_ensemble`
        lists those that qualify. A bagged member that could learn from rows of weight 0 is wrapped
        in a Pipeline, and so fitted on its bag alone.
    method : str, default "tandem"
        The bound to minimise: any method of `pacbound.vote.certify` but ``"c_bound_joint"``.
    delta : float, default 0.05
        The probability that the bound is wrong.
    random_state : int or numpy.random.RandomState, optional
        With a hash of the data, it seeds the ensemble; see docs/seeds.md. By default it is the
        ensemble's own.

    Attributes
    ----------
    estimator_ : classifier
        The fitted ensemble. Its own ``predict`` ignores the weights, and is not what is certified.
    weights_ : ndarray of shape (n_members,)
        The members' weights, which add up to 1. They are a local minimum of the bound.
    bound_ : float
        The upper limit on the true error rate of `predict`.
    certificate_ : pacbound.Certificate
        That bound, with the out-of-bag error, the statement, the assumptions and the ``seed`` that
        repeats the fit as `random_state`.
    classes_ : ndarray of shape (n_classes,)
        The labels seen in `fit`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It is set only if they all had names that are strings.

    See Also
    --------
    certify_ensemble : For an ensemble that is fitted already.

    Notes
    -----
    The fit is randomised. Trying seeds or orders of the rows until the bound looks good voids it.

    References
    ----------
    Masegosa et al. (2020), the tandem bound, its minimisation and its out-of-bag form.

    Examples
    --------
    >>> from pacbound.estimators import BoundWeightedVote
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = make_moons(5000, noise=0.12, random_state=0)
    >>> vote = BoundWeightedVote(RandomForestClassifier(10)).fit(X, y)
    >>> print(f"{len(vote.weights_)} weights, and a bound of about {vote.bound_:.1f}")
    10 weights, and a bound of about 0.1
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: VoteMethod = "tandem",
        delta: float = 0.05,
        random_state: RandomState = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.delta = delta
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> BoundWeightedVote:
        """Fit the ensemble, weight its members, and bound the true error rate of their vote.

        Parameters
        ----------
        X : array_like of shape (n_examples, n_features)
            The training examples, at least two.
        y : array_like of shape (n_examples,)
            Their labels.

        Returns
        -------
        BoundWeightedVote
            This estimator, fitted.

        Raises
        ------
        ValueError
            If the ensemble has no valid out-of-bag sample, rows were copied, as docs/copies.md
            defines that, or a pandas index repeats.
        """
        features, labels = _validated(self, X, y, ensure_min_samples=2)
        model = RandomForestClassifier() if self.estimator is None else clone(self.estimator)
        budget = Budget(self.delta)
        random_state = self.random_state
        if random_state is None:
            random_state = getattr(model, "random_state", None)
        generator, seed = draws_on(features, labels, random_state, budget)
        if hasattr(model, "random_state"):
            model.set_params(random_state=int(generator.integers(SKLEARN_SEEDS)))
        member = model.estimator if isinstance(model, BaggingClassifier) else None
        if member is not None and sees_left_out_rows(member):
            model.set_params(estimator=make_pipeline(member))  # which takes rows, and not weights
        with config_context(enable_metadata_routing=False):
            self.estimator_ = model.fit(features, labels)
        self.classes_ = self.estimator_.classes_
        ballots = out_of_bag_ballots(self.estimator_, features, labels, self.method, None)
        self.certificate_ = certify_ballots(
            ballots, self.method, "optimal", None, budget, [NO_EARLIER_LEARNING], seed
        )
        self.weights_ = np.asarray(self.certificate_.posterior)
        self.bound_ = self.certificate_.bound
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give each example the label that has the most weight among the members.

        Parameters
        ----------
        X : array_like of shape (n_examples, n_features)
            The examples.

        Returns
        -------
        ndarray of shape (n_examples,)
            Labels from ``classes_``.
        """
        check_is_fitted(self)
        refuse_masks(X)
        predictions = member_votes(self.estimator_, validate_data(self, X, reset=False))
        return self.classes_[vote.predict(predictions, self.weights_)]
