"""Transductive quantities that use the test labels. `y` labels all the points here."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from pacbound import bounds
from pacbound._base import checks
from pacbound._inference.transduce.problem import LabellingProblem
from pacbound._inference.transduce.split import Split
from pacbound.bounds._formula import width_price
from pacbound.classes import HypothesisClass


def _both_halves(
    cls: HypothesisClass | ArrayLike, y: ArrayLike, labelled: ArrayLike, positive: object
) -> tuple[LabellingProblem, LabellingProblem]:
    """The problem as it was split, and with its halves exchanged."""

    def problem(points: ArrayLike) -> LabellingProblem:
        split = Split.read(cls, y, points, positive, None, None)
        checks.require(
            len(split.problems) == 1, len(split.problems), "the number of classes", "be 1"
        )
        return split.problems[0]

    training = problem(labelled)
    checks.check_length(checks.as_array(y, "y"), "y", training.size, "point, test points included")
    if 2 * training.n != training.size:
        raise ValueError(
            f"this needs equal halves, but {training.n} of {training.size} are labelled"
        )
    return training, problem(training.test)


def improvement_guarantee(
    cls: HypothesisClass | ArrayLike,
    y: ArrayLike,
    *,
    labelled: ArrayLike,
    delta: float = 0.05,
    positive: object = None,
) -> float:
    r"""Bound the test error that successive improvement reaches, given the test labels.

    Successive improvement, ``method="improvement"`` of `pacbound.transduce`, starts at the prior
    and moves to a posterior that is proved no worse for as long as there is one. This says that it
    ends not far behind any Gibbs law of the test error, within a range of temperatures.

    Parameters
    ----------
    cls : HypothesisClass, or array_like of shape (2 * n, n_hypotheses)
        One class of rules on all the points, or each rule's predicted labels there. Columns that
        predict alike count as one member.
    y : array_like of shape (2 * n,)
        The label of every point, the test points included.
    labelled : array_like of int or bool
        The positions, or a mask, of the n training points: exactly half of all the points.
    delta : float, default 0.05
        The probability that the bound is wrong.
        `pacbound.transduce` runs the algorithm at half of its own `delta`, so pass that half.
    positive : object, optional
        The label that counts as 1, where binary labels are not 0/1 or booleans.

    Returns
    -------
    float
        An upper bound on the last posterior's mean test error. It is not capped at 1.

    Notes
    -----
    Let pi be the uniform prior on the members, r' the test error, and Q the law proportional to
    ``pi * exp(-l * r')``. Let D(h) be the share of all 2n points on which the member h differs from
    a draw from Q, on average. With brackets for a mean over the members,

    .. math::

        G(l) = -\frac{\log \pi[\exp(-l r')]}{l}
        + \frac{\log Q[\exp(72 \sqrt{e}\, l^2 D / n)] + \log((1 + \log n) / \delta)}{2 l}.

    The result is the least G over 32 values of l, spaced geometrically so that ``6 * sqrt(e) * l``
    runs from ``sqrt(n)`` to n.

    The halves must be split at random. The class may depend on all the features, but not on the
    labels or the split. G needs the test labels.

    References
    ----------
    Audibert (2009), the guarantee for successive improvement.

    Examples
    --------
    The best threshold errs on about 10% of the points.

    >>> import numpy as np
    >>> from pacbound import classes, oracle
    >>> rng = np.random.default_rng(0)
    >>> x = rng.random(10_000)
    >>> y = (x > 0.5) ^ (rng.random(10_000) < 0.1)
    >>> rules = classes.Thresholds(x)
    >>> print(f"{oracle.improvement_guarantee(rules, y, labelled=np.arange(5000)):.3f}")
    0.290
    """
    test = _both_halves(cls, y, labelled, positive)[1]
    n, price = test.n, width_price(test.n, checks.check_delta(delta))

    def at(temperature: float) -> float:
        energy = temperature * test.risk
        distance = test.distance(test.cls.marginals(energy.cost))
        plain = test.log_partition(energy)
        tilt = 72 * math.sqrt(math.e) * temperature**2 / n
        moment = test.log_partition(energy + -tilt * distance) - plain
        return float((moment + price) / 2 - plain) / temperature

    return min(map(at, np.geomspace(math.sqrt(n), n, 32) / (6 * math.sqrt(math.e))))


def localized_vc(
    cls: HypothesisClass | ArrayLike,
    y: ArrayLike,
    *,
    labelled: ArrayLike,
    delta: float = 0.05,
    temperature: float | None = None,
    positive: object = None,
) -> float:
    r"""Bound the excess test error of the best rule in training, given the test labels.

    The plain VC bound pays for every member of the class. This localized one pays little for a
    member whose error is far above the least.

    Parameters
    ----------
    cls : HypothesisClass, or array_like of shape (2 * n, n_hypotheses)
        One class of rules on all the points, or each rule's predicted labels there. Columns that
        predict alike count as one member.
    y : array_like of shape (2 * n,)
        The label of every point, the test points included.
    labelled : array_like of int or bool
        The positions, or a mask, of the n training points: exactly half of all the points.
    delta : float, default 0.05
        The probability that the bound is wrong.
    temperature : float, optional
        The inverse temperature t: positive, and fixed in advance. By default the best on a grid is
        taken, at a price.
    positive : object, optional
        The label that counts as 1, where binary labels are not 0/1 or booleans.

    Returns
    -------
    float
        An upper bound on the test error of a member of least training error, less the least test
        error.

    See Also
    --------
    pacbound.transduce : With ``method="vc"``, a bound on the same excess without the test labels.

    Notes
    -----
    Let f be the member of least training error r, g that of least test error r', and D the share
    of all 2n points on which they differ. With T = r + r', a member h has the complexity

    .. math:: C(h) = \log \sum_k \exp(-t (T(k) - T(h))),

    where k runs over the H members of the class, and the bound is

    .. math:: r(f) - r(g) + \sqrt{8 D (C(f) + C(g) + \log(1 / \delta)) / n}.

    Without a `temperature`, C(f) + C(g) is its least value at t = 0 and at 48 values spaced
    geometrically from 1 to 8n, plus ``log(1 + 2 * log(H))``.

    The halves must be split at random. The class may depend on all the features, but not on the
    labels or the split. Both g and T need the test labels.

    References
    ----------
    Audibert (2009), the localized VC bound, as corrected in docs/results.md.

    Examples
    --------
    >>> import numpy as np
    >>> from pacbound import classes, oracle
    >>> rng = np.random.default_rng(0)
    >>> x = rng.random(1000)
    >>> y = (x > 0.5) ^ (rng.random(1000) < 0.2)
    >>> print(f"{oracle.localized_vc(classes.Thresholds(x), y, labelled=np.arange(500)):.4f}")
    0.0204
    """
    training, test = _both_halves(cls, y, labelled, positive)
    total, log_size = training.risk + test.risk, training.cls.log_size
    chosen, best = training.minimiser().labels, test.minimiser().labels

    def complexity(heat: float) -> float:
        return 2 * (training.log_partition(heat * total) + log_size) + heat * (
            total(chosen) + total(best)
        )

    if temperature is None:
        grid = [0.0, *np.geomspace(1, 8 * training.n, 48)]
        nats = min(map(complexity, grid)) + math.log1p(2 * log_size)
    else:
        nats = complexity(checks.check_positive(temperature, "temperature"))
    distance = min(max(training.distance(chosen)(best), 0), 1)
    width = bounds.transductive_vc(distance, max(nats, 0) / 2, training.n, delta)
    return training.risk(chosen) - training.risk(best) + width
