"""Certificates for fitted ensembles."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from pacbound._base import checks, labelling
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.units import Units
from pacbound._inference.certify.certificate import Certificate
from pacbound._inference.certify.certify import Hypotheses
from pacbound._inference.data.refutations import refuse_copies
from pacbound.estimators._examples import check_examples, read_targets
from pacbound.estimators._losses import loss_matrix, refuse_training_rows
from pacbound.estimators._members import (
    BAGGED,
    are_drawn_from,
    has_plain_leaves,
    member_votes,
    out_of_bag_obstacle,
    was_fitted_on,
)
from pacbound.vote._certify import certify_ballots
from pacbound.vote._statistics import Ballots
from pacbound.vote._weights import METHODS, TWO_CLASS_METHODS, VoteMethod, VoteWeights

HELD_OUT = "that these examples were held out from all fitting and tuning, which is unchecked"
NO_EARLIER_LEARNING = (
    "that neither the settings nor any step that made X learnt from these examples, which is "
    "unchecked"
)
NOT_THE_DATA = (
    "X and y are not the data that every member of forest was trained on, in the same order and "
    "without sample weights; pass exactly those, or fit it again on these"
)


def _label_positions(model: Any, y: ArrayLike) -> np.ndarray:
    """A label that the model never saw gets the position after the last."""
    labels = read_targets(y)
    labelling.check_comparable(model.classes_, labels)
    known = {label: position for position, label in enumerate(model.classes_.tolist())}
    positions = np.array([known.get(label, len(known)) for label in labels.tolist()])
    if not (positions < len(known)).any():
        raise ValueError(f"no label in y is among the model's classes, {model.classes_.tolist()}")
    return positions


def _ballots(model: Any, X: Any, y: ArrayLike, method: VoteMethod) -> tuple[np.ndarray, np.ndarray]:
    if method in TWO_CLASS_METHODS:
        classes = len(model.classes_)
        checks.require(
            classes <= 2, classes, "the number of classes", f"be 2 for method {method!r}"
        )
    predictions, positions = member_votes(model, X), _label_positions(model, y)
    checks.check_length(positions, "y", len(predictions), "row of X")
    return predictions, positions


def _refuse_without_bags(model: Any, reason: str | None) -> None:
    if reason is not None:
        raise ValueError(
            f"this {type(model).__name__} has no valid out-of-bag sample: {reason}. Its training "
            "rows cannot certify it; held_out=True is only for new rows, which it has never seen"
        )


def out_of_bag_ballots(
    model: Any, X: Any, y: ArrayLike, method: VoteMethod, workers: int | None
) -> Ballots:
    """Takes it that X and y are the training data."""
    _refuse_without_bags(model, out_of_bag_obstacle(model))
    predictions, positions = _ballots(model, X, y, method)
    bags = model.estimators_samples_
    if not are_drawn_from(bags, len(positions)):
        raise ValueError(NOT_THE_DATA)
    mask = np.ones(predictions.shape, bool, order="F")
    for member, bag in enumerate(bags):
        mask[bag, member] = False
    _refuse_without_bags(model, None if mask.any() else "every member saw every example")
    return Ballots.read(predictions, positions, mask, workers)


def _held_out_ballots(
    model: Any, X: Any, y: ArrayLike, method: VoteMethod, workers: int | None
) -> Ballots:
    predictions, positions = _ballots(model, X, y, method)
    can_count = not out_of_bag_obstacle(model) and all(map(has_plain_leaves, model.estimators_))
    if can_count and was_fitted_on(model, X, positions):
        raise ValueError("held_out=True, but X and y are the data that forest was trained on")
    refuse_training_rows(model, X)
    return Ballots.read(predictions, positions, None, workers)


def certify_ensemble(
    forest: Any,
    X: Any,
    y: ArrayLike,
    *,
    held_out: bool = False,
    method: VoteMethod = "tandem",
    weights: VoteWeights = "prior",
    delta: float = 0.05,
    workers: int | None = None,
) -> Certificate:
    """Bound the error rate of a fitted ensemble's majority vote, without setting data aside.

    Each member of a forest or bagging classifier is trained on a random subset of the rows, its
    bag. The bound judges each member "out of bag", on the training rows that it did not see. With
    ``held_out=True`` it uses new examples instead, and then takes any classifier.

    Parameters
    ----------
    forest : fitted classifier
        A model with one output. The Notes list those that can be certified out of bag.
    X : array_like of shape (n_examples, n_features)
        The training data, in their order; or with `held_out`, examples that it has never seen.
    y : array_like of shape (n_examples,)
        Their labels.
    held_out : bool, default False
        Whether `X` and `y` were held out from all fitting and tuning. The vote of an
        ``AdaBoostClassifier`` is then accepted too. Any classifier that is not a forest, bagging
        or AdaBoost gets the test-set bound on its own predictions, which ignores `method` and
        `weights`.
    method : str, default "tandem"
        The bound on the vote, as in `pacbound.vote.certify`, chosen before the data are seen.
        ``"c_bound_joint"`` needs `held_out`.
    weights : {"prior", "optimal"} or array_like of shape (n_members,), default "prior"
        The members' weights in the vote. ``"prior"`` is equal weights, or AdaBoost's own;
        ``"optimal"`` minimises the bound. Weights that you give may be chosen on these data.
    delta : float, default 0.05
        The probability that the bound is wrong.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    Certificate
        ``.bound`` limits the true error rate of the vote with the weights in ``.posterior``, or
        for the test-set bound, of the model itself.

    Raises
    ------
    ValueError
        Out of bag, if the model has no valid out-of-bag sample, or `X` and `y` are not its
        training data. With `held_out`, if the model shows that it was trained on them. Either way,
        if rows were copied, as docs/copies.md defines that, or a pandas index repeats.

    See Also
    --------
    BoundWeightedVote : Fits the ensemble too, and predicts by the vote that is certified.

    Notes
    -----
    The certified vote counts each member's label. The ``predict`` of a forest or of bagging
    averages probabilities, which is the same for fully grown trees but not for others.

    Out of bag, each member must be independent of the rows outside its bag. These qualify:

    - a random forest, and extra trees with ``bootstrap=True``;
    - bagged trees, logistic or ridge classifiers (not with the solvers ``sag`` and ``saga``), and
      Bernoulli, multinomial or complement naive Bayes;
    - any bagged member that takes no sample weights, such as a Pipeline.

    These are refused:

    - any other bagged member, since it gets the left-out rows at weight 0 and may learn from
      them. Wrap it in ``make_pipeline`` before fitting, as `BoundWeightedVote` does;
    - boosting, class or sample weights, frozen members, warm-started bagging, and subclasses
      with their own ``fit``, such as balanced forests.

    Every member is checked against its bag: a tree by its leaves, and any other by fitting it
    again. That the model's settings and the steps that made `X` did not learn from these examples
    cannot be checked, and is among the certificate's ``assumptions``.

    The bags are the model's own. If the rows were sorted, the bound holds over its
    ``random_state``, and not for each value of that. `BoundWeightedVote` has no such limit.

    With `held_out`, training rows are refused where the model shows that it saw them, as in
    `loss_matrix`. That it did not see them is always among the ``assumptions``.

    References
    ----------
    Masegosa et al. (2020), the tandem bound and its out-of-bag form; Langford (2005), the test-set
    bound. `pacbound.vote.certify` cites the other methods.

    Examples
    --------
    >>> from pacbound.estimators import certify_ensemble
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = make_moons(5000, noise=0.12, random_state=0)
    >>> forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    >>> certificate = certify_ensemble(forest, X, y)
    >>> print(f"the {certificate.kind} has a bound of about {certificate.bound:.1f}")
    the vote has a bound of about 0.1
    """
    if not is_classifier(forest):
        raise TypeError(f"forest must be a classifier, not {type(forest).__name__}")
    check_is_fitted(forest)
    checks.require(getattr(forest, "n_outputs_", 1) == 1, "several", "forest", "have one output")
    checks.check_choice(method, "method", METHODS)
    check_examples(X, y)
    budget = Budget(delta)
    if not checks.check_flag(held_out, "held_out"):
        ballots = out_of_bag_ballots(forest, X, y, method, workers)
        if not was_fitted_on(forest, X, ballots.labels):
            raise ValueError(NOT_THE_DATA)
        refuse_copies(X, ballots.labels)
        return certify_ballots(ballots, method, weights, None, budget, [NO_EARLIER_LEARNING])
    if not isinstance(forest, (*BAGGED, ensemble.AdaBoostClassifier)):
        is_weighted = not isinstance(weights, str) or weights != "prior"
        checks.warn_unused(
            "on a classifier that is no vote", method=method != "tandem", weights=is_weighted
        )
        losses = Hypotheses.read(loss_matrix([forest], X, y), Units(), workers=workers)
        refuse_copies(X, _label_positions(forest, y))
        return losses.assuming(HELD_OUT).certify("auto", budget)
    ballots = _held_out_ballots(forest, X, y, method, workers)
    refuse_copies(X, ballots.labels)
    prior = None
    if isinstance(forest, ensemble.AdaBoostClassifier):
        prior = forest.estimator_weights_[: len(forest.estimators_)]
        prior = prior / prior.sum()
    return certify_ballots(ballots, method, weights, prior, budget, [HELD_OUT])
