"""Data laws whose risks are known exactly, from the boxes in which a rule predicts 1."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pacbound._base import checks
from pacbound._base._stored import public
from pacbound.classes import ConjunctionRule, IntervalRule, RectangleRule, StumpRule, TreeRule
from pacbound.classes._decision_trees.rule import Node

QUADRATURE_POINTS = 1 << 20


@public("pacbound.experiments")
class Law(Protocol):
    """What an experiment asks of a data law: samples, and the true excess risk of a rule.

    Any object with these two methods will do; it need not inherit from this class. For
    classification the labels are booleans, or 0 and 1.

    Examples
    --------
    Here x is uniform on [0, 1], and the label says whether it is at least 0.3.

    >>> from pacbound import experiments
    >>> class Step:
    ...     def sample(self, n, rng):
    ...         x = rng.random(n)
    ...         return x, x >= 0.3
    ...     def excess_risk(self, rule):
    ...         return abs(rule.threshold - 0.3)
    >>> design = experiments.fast_rates(laws=[Step()], sizes=[100, 1000], replications=50)
    >>> table = experiments.run(design, workers=1, progress=False).table
    >>> [round(line["excess_risk"], 4) for line in table]
    [0.009, 0.0009]
    """

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw independent examples.

        Parameters
        ----------
        n : int
            How many.
        rng : numpy.random.Generator
            The source of all their randomness.

        Returns
        -------
        X : ndarray of shape (n,) or (n, n_features)
            The points, in the form that the hypothesis class takes.
        y : ndarray of shape (n,)
            Their labels, or in regression their targets.
        """

    def excess_risk(self, rule: Any) -> float:
        """Compute the true risk of a rule, less the least possible.

        Parameters
        ----------
        rule : pacbound.classes.Rule or ndarray of shape (n_features,)
            A member of the hypothesis class, or in regression the coefficients.

        Returns
        -------
        float
            The excess risk.
        """


class _UnitLaw(ABC):
    """x is uniform on [0, 1]."""

    @abstractmethod
    def _margin(self, x: np.ndarray) -> np.ndarray:
        """2 P(y = 1 | x) - 1."""

    @abstractmethod
    def _gain(self, low: float, high: float) -> float:
        """The integral of the margin: what predicting 1 there saves."""

    @abstractmethod
    def _best_gain(self) -> float: ...

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw independent examples.

        Parameters
        ----------
        n : int
            How many.
        rng : numpy.random.Generator
            The source of their randomness.

        Returns
        -------
        x : ndarray of shape (n,)
            Points that are uniform on [0, 1].
        y : ndarray of bool, shape (n,)
            Their labels.
        """
        x = rng.random(n)
        return x, 2 * rng.random(n) - 1 < self._margin(x)

    def excess_risk(self, rule: Any) -> float:
        """Compute the true error rate of a rule, less the least possible.

        Parameters
        ----------
        rule : pacbound.classes.Rule
            A rule on [0, 1], or any object whose ``predict`` labels such points.

        Returns
        -------
        float
            The excess risk: exact for the library's rules on one feature, and by the midpoint
            rule for anything else.
        """
        if (boxes := boxes_of_ones(rule, 1)) is None:
            x = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS
            gain = float(np.mean(self._margin(x) * rule.predict(x)))
        else:
            gain = sum(self._gain(low, high) for low, high in boxes[:, 0].tolist())
        return max(self._best_gain() - gain, 0.0)

    def risk(self, rule: Any) -> float:
        """Compute the true error rate of a rule.

        Parameters
        ----------
        rule : pacbound.classes.Rule
            As for `excess_risk`.

        Returns
        -------
        float
            Its excess risk, plus the least possible error rate.
        """
        share_of_ones = (1 + self._gain(0, 1)) / 2
        return share_of_ones - self._best_gain() + self.excess_risk(rule)


@public("pacbound.experiments")
@dataclass(frozen=True)
class IntervalLaw(_UnitLaw):
    """A data law on [0, 1] whose label is 1 within some intervals, up to noise.

    The points are uniform. The least possible error rate is `noise`.

    Parameters
    ----------
    intervals : tuple of (float, float), default ((0.5, 1.0),)
        The ends of disjoint intervals within [0, 1], in rising order.
    noise : float, default 0
        The probability that a label is flipped, at most 1/2.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> law = pb.experiments.IntervalLaw(((0.2, 0.6),), noise=0.1)
    >>> x, y = law.sample(500, np.random.default_rng(0))
    >>> found = pb.certify(pb.classes.Intervals(x), y=y)
    >>> print(f"true risk {law.risk(found.rule):.3f}, bound {found.bound:.3f}")
    true risk 0.115, bound 0.153
    """

    intervals: tuple[tuple[float, float], ...] = ((0.5, 1.0),)
    noise: float = 0.0

    def __post_init__(self) -> None:
        steps = np.diff([0, *np.ravel(self.intervals), 1])
        checks.require(
            bool(np.all(steps >= 0)), str(self.intervals), "intervals", "rise within [0, 1]"
        )
        checks.require(0 <= self.noise <= 0.5, self.noise, "noise", "lie in [0, 1/2]")

    def _margin(self, x: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(x), bool)
        for low, high in self.intervals:
            inside |= (x >= low) & (x < high)
        return (1 - 2 * self.noise) * (2 * inside.astype(np.int8) - 1)

    def _gain(self, low: float, high: float) -> float:
        inside = sum(max(min(high, stop) - max(low, start), 0) for start, stop in self.intervals)
        return (1 - 2 * self.noise) * (2 * inside - (high - low))

    def _best_gain(self) -> float:
        return sum(self._gain(*interval) for interval in self.intervals)


@public("pacbound.experiments")
@dataclass(frozen=True)
class MarginLaw(_UnitLaw):
    r"""A data law on [0, 1] whose best rule is a threshold at 1/2, with tunable noise near it.

    The points are uniform. The larger `kappa` is, the more the labels near the threshold are like
    coin flips, and the more slowly a learner's excess risk falls.

    Parameters
    ----------
    kappa : float, default 1
        The margin exponent, at least 1. At 1 the noise is the same everywhere.
    height : float, default 0.8
        How far the labels at 0 and 1 are from coin flips, in (0, 1]. At 1 they are certain.

    Notes
    -----
    With h for `height`,

    .. math:: 2 P(y = 1 \mid x) - 1 = h \, \mathrm{sign}(2 x - 1) \, |2 x - 1|^{\kappa - 1}.

    A threshold's excess risk is a multiple of its distance from 1/2 to the power `kappa`. On n
    examples that of the empirical minimiser falls like ``n ** (-kappa / (2 * kappa - 1))``.

    References
    ----------
    Mammen and Tsybakov (1999), the margin condition.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> law = pb.experiments.MarginLaw(kappa=2)
    >>> x, y = law.sample(1000, np.random.default_rng(0))
    >>> rule = pb.certify(pb.classes.Thresholds(x), y=y).rule
    >>> print(f"threshold {rule.threshold:.3f}, excess risk {law.excess_risk(rule):.4f}")
    threshold 0.476, excess risk 0.0005
    """

    kappa: float = 1.0
    height: float = 0.8

    def __post_init__(self) -> None:
        checks.require(self.kappa >= 1, self.kappa, "kappa", "be at least 1")
        checks.require(0 < self.height <= 1, self.height, "height", "lie in (0, 1]")

    def _margin(self, x: np.ndarray) -> np.ndarray:
        return np.copysign(self.height * np.abs(2 * x - 1) ** (self.kappa - 1), x - 0.5)

    def _gain(self, low: float, high: float) -> float:
        rise = abs(2 * high - 1) ** self.kappa - abs(2 * low - 1) ** self.kappa
        return self.height * rise / (2 * self.kappa)

    def _best_gain(self) -> float:
        return self._gain(0.5, 1)


@public("pacbound.experiments")
@dataclass(frozen=True)
class LinearLaw:
    """A data law for linear regression with heavy-tailed noise.

    Each feature is ``1 / sqrt(d)`` or its negative, by a fair coin. The true coefficients are all
    equal, with a norm of 1/2, and the noise is Student's t, scaled to a variance of 1. Any law for
    `least_squares` must assert `radius`, `sigma` and `feature_norm`, as this one does.

    Parameters
    ----------
    d : int, default 5
        The number of features.
    degrees_of_freedom : float, default 2.5
        Those of the noise, above 2. The fewer they are, the heavier its tails.
    radius : float, default 1
        The limit on the coefficients' norm that the estimator is given. It must be at least 1/2
        to take in the true ones.

    Attributes
    ----------
    sigma : float
        The standard deviation of the noise, 1.
    feature_norm : float
        The Euclidean norm of every point, 1.

    Examples
    --------
    >>> import numpy as np
    >>> from pacbound import experiments, regression
    >>> law = experiments.LinearLaw(d=3)
    >>> fit = regression.least_squares(*law.sample(1000, np.random.default_rng(0)))
    >>> print(f"{law.excess_risk(fit.coefficients):.4f}, {law.excess_risk(np.zeros(3)):.4f}")
    0.0049, 0.0833
    """

    d: int = 5
    degrees_of_freedom: float = 2.5
    radius: float = 1.0
    sigma = 1.0
    feature_norm = 1.0

    def __post_init__(self) -> None:
        checks.check_count(self.d, "d")
        checks.require(
            self.degrees_of_freedom > 2, self.degrees_of_freedom, "degrees_of_freedom", "exceed 2"
        )
        checks.require(
            self.radius >= 0.5,
            self.radius,
            "radius",
            "be at least 0.5, the true coefficients' norm",
        )

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw independent examples.

        Parameters
        ----------
        n : int
            How many.
        rng : numpy.random.Generator
            The source of their randomness.

        Returns
        -------
        X : ndarray of shape (n, d)
            The points.
        y : ndarray of shape (n,)
            Their targets.
        """
        X = rng.choice([-1.0, 1.0], (n, self.d)) / math.sqrt(self.d)
        noise = rng.standard_t(self.degrees_of_freedom, n) * math.sqrt(
            1 - 2 / self.degrees_of_freedom
        )
        return X, X.sum(axis=1) / (2 * math.sqrt(self.d)) + noise

    def excess_risk(self, rule: Any) -> float:
        """Compute the true mean squared error of a linear predictor, less the least possible.

        Parameters
        ----------
        rule : array_like of shape (d,)
            Its coefficients.

        Returns
        -------
        float
            The exact excess risk.
        """
        return float(np.mean((np.asarray(rule) - 1 / (2 * math.sqrt(self.d))) ** 2))

    def risk(self, rule: Any) -> float:
        """Compute the true mean squared error of a linear predictor.

        Parameters
        ----------
        rule : array_like of shape (d,)
            Its coefficients.

        Returns
        -------
        float
            Its excess risk, plus the variance of the noise.
        """
        return self.sigma**2 + self.excess_risk(rule)


def _whole_space(features: int) -> np.ndarray:
    return np.tile([-math.inf, math.inf], (features, 1))


def _sides(box: np.ndarray, feature: int, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The part at or above the threshold, and the part below."""
    above, below = box.copy(), box.copy()
    above[feature, 0] = below[feature, 1] = np.clip(threshold, *box[feature])
    return above, below


def _leaves_of_ones(rule: TreeRule, node: Node | int, box: np.ndarray) -> Iterator[np.ndarray]:
    if not isinstance(node, Node):
        if rule.classes[node]:
            yield box
        return
    above, below = _sides(box, node.feature, node.threshold)
    yield from _leaves_of_ones(rule, node.above, above)
    yield from _leaves_of_ones(rule, node.below, below)


def _boxes(rule: Any) -> tuple[int, list[Any]] | None:
    """The number of features that it reads, and its boxes."""
    if isinstance(rule, StumpRule):
        above, below = _sides(_whole_space(rule.n_features), rule.feature, rule.threshold)
        return rule.n_features, [above if rule.direction == ">=" else below]
    if isinstance(rule, IntervalRule):
        return 1, [[interval] for interval in rule.intervals]
    if isinstance(rule, ConjunctionRule):
        return len(rule.thresholds), [[(low, math.inf) for low in rule.thresholds]]
    if isinstance(rule, RectangleRule):
        return 2, [list(zip(rule.lows, rule.highs, strict=True))]
    if isinstance(rule, TreeRule):
        features = len(rule.feature_names)
        return features, list(_leaves_of_ones(rule, rule.root, _whole_space(features)))
    return None


def boxes_of_ones(rule: Any, features: int) -> np.ndarray | None:
    """(boxes, features, 2), cut to the unit cube. None for a rule of any other shape."""
    if (found := _boxes(rule)) is None:
        return None
    if found[0] != features:
        raise ValueError(
            f"this law's points have {features} feature(s), but the rule reads {found[0]}: {rule!r}"
        )
    return np.clip(np.array(found[1], float).reshape(-1, features, 2), 0, 1)
