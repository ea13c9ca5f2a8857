"""What the statistical layer asks of a hypothesis class, and of one of its members."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from pacbound._base import naming
from pacbound._base._stored import public
from pacbound._base.reports import Result


@public("pacbound.classes")
@dataclass(frozen=True, eq=False, repr=False)
class Rule(Result, ABC):
    """One member of a hypothesis class, which can label new points.

    A class's ``argmin`` and ``sample`` return one, and a certificate holds one as ``.rule``. The
    library's rules print in words. To write your own, subclass this as a frozen dataclass and
    supply `predict`.

    Attributes
    ----------
    labels : ndarray of bool, shape (n_points,)
        The rule's predictions on the class's own points.
    index : int or None
        Its position in the class's ``errors`` and ``predictions``. It is None for `Intervals`,
        `Rectangles` and `Trees`, which find a rule without numbering the members.

    Examples
    --------
    >>> import pacbound as pb
    >>> rule = pb.classes.Thresholds([1.0, 2.0, 3.0, 4.0]).argmin([1, 1, -1, -1])
    >>> print(rule, rule.labels, rule.index)
    1 if x >= 3.0 [False False  True  True] 2
    >>> print(rule.predict([2.5, 10.0]))
    [False  True]
    """

    labels: np.ndarray
    index: int | None
    _columns: naming.Names = field(default=None, kw_only=True)

    @abstractmethod
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label new points.

        Parameters
        ----------
        X : array_like of shape (n_new, n_features)
            The points; a vector is one feature. If both this table and the class's have named
            columns, they are matched by name, and further columns are ignored.

        Returns
        -------
        ndarray of shape (n_new,)
            True where the rule predicts 1. A `TreeRule` gives entries of its ``classes``.
        """

    def to_dict(self) -> dict[str, Any]:
        """Give the rule as plain Python data.

        Returns
        -------
        dict
            The rule in words under ``"rule"``, and its fields other than ``labels``.
        """
        fields = Result.to_dict(self)
        return {"rule": repr(self)} | {name: fields[name] for name in fields if name != "labels"}


@public("pacbound.classes")
@runtime_checkable
class HypothesisClass(Protocol):
    r"""The four queries by which the bounds reach a set of binary rules.

    Each query takes a *cost* for each point, which a rule pays if it predicts 1 there. The total
    that a rule pays is its *energy*. With the cost ``1 - 2 * y`` for 0/1 labels ``y``, the energy
    is the rule's number of errors minus the number of ones in ``y``.

    This is a protocol: `pacbound.certify`, `pacbound.select` and `pacbound.transduce` take any
    object with these attributes and methods, and no base class is needed. See docs/classes.md for
    what a class of your own may add or leave out.

    Attributes
    ----------
    n_points : int
        The number of points.
    log_size : float
        The logarithm of the number of members.
    fixed_in_advance : bool
        Whether the members were chosen independently of the sample. No check can test this, and a
        bound that relies on it is void if it is wrong.

    See Also
    --------
    ListedClass : Supplies the four queries for members that can be listed.
    check : Tests that a class's answers agree with one another.

    Notes
    -----
    The prior is uniform on the members. A member h has the energy E(h), and the *Gibbs law* gives
    it the probability p(h):

    .. math::

        E(h) = \sum_i \mathrm{cost}_i \, h(x_i), \qquad p(h) = \frac{e^{-E(h)}}{\sum_g e^{-E(g)}}

    Here x_i is the i-th point, h(x_i) is 0 or 1, and g runs over the members.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> cls = pb.classes.Thresholds([1.0, 2.0, 3.0, 4.0])
    >>> cost = 1 - 2 * np.array([0, 0, 1, 1])
    >>> cls.argmin(cost)
    1 if x >= 3.0
    >>> print(f"{cls.log_partition(cost):.3f}", cls.marginals(cost).round(3))
    1.087 [0.067 0.251 0.749 0.933]
    """

    n_points: int
    log_size: float
    fixed_in_advance: bool

    def log_partition(self, cost: ArrayLike) -> float:
        """Compute the logarithm of the mean of exp(-energy) over the members.

        Parameters
        ----------
        cost : array_like of shape (n_points,)
            What a rule pays for predicting 1 at each point. A negative cost is a reward.

        Returns
        -------
        float
            The log partition function. It is that of a mean and not of a sum, so 0 at zero cost.
        """

    def marginals(self, cost: ArrayLike) -> np.ndarray:
        """Compute each point's probability of a 1, when a member is drawn from the Gibbs law.

        Parameters
        ----------
        cost : array_like of shape (n_points,)
            What a rule pays for predicting 1 at each point. A negative cost is a reward.

        Returns
        -------
        ndarray of shape (n_points,)
            The probabilities, which are minus the gradient of `log_partition`.
        """

    def sample(self, cost: ArrayLike, *, rng: Any = None) -> Rule:
        """Draw one member from the Gibbs law, with probability proportional to exp(-energy).

        Parameters
        ----------
        cost : array_like of shape (n_points,)
            What a rule pays for predicting 1 at each point. A negative cost is a reward.
        rng : int or numpy.random.Generator, optional
            The seed or generator of the draw; by default, a fresh one.

        Returns
        -------
        Rule
            A random member. The draw is exact, and not the state of a Markov chain.
        """

    def argmin(self, cost: ArrayLike) -> Rule:
        """Find a member of least energy.

        Parameters
        ----------
        cost : array_like of shape (n_points,)
            What a rule pays for predicting 1 at each point. A negative cost is a reward.

        Returns
        -------
        Rule
            The member. With the cost ``1 - 2 * y``, it has the fewest errors on the labels ``y``.
        """
