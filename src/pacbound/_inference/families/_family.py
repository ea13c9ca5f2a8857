"""What the inductive bounds ask of hypotheses with a prior, on one sample."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound._inference.data import Evidence, LocalLosses, Profiles
from pacbound._inference.families._gibbs import GibbsLaws
from pacbound._numerics.rounding import log_partition_error
from pacbound._report.results import Result
from pacbound._system.pickles import public
from pacbound.classes import HypothesisClass, Rule

FORMS = ("uniform", "draw")  # a bound is on a posterior's average, or on one draw from it


@public("pacbound")
@dataclass(frozen=True, eq=False)
class ClassPosterior(Result):
    r"""A distribution on the rules of a hypothesis class, held without listing them.

    A result holds one as its ``.posterior`` when the input was a class, whose rules may be too many
    for a vector of weights. You do not build it yourself.

    Attributes
    ----------
    cost : ndarray of shape (n_points,)
        What a rule pays for predicting 1 at each of the class's points. It is negative where 1 is
        the right label.

    Notes
    -----
    This is the Gibbs posterior under the uniform prior. A rule h, which predicts 0 or 1 at each
    point x_i, has the probability

    .. math::

        P(h) \propto \exp\left( -\sum_i \mathrm{cost}_i \, h(x_i) \right)

    A bound on the posterior is on the rules' mean true risk, which you get by drawing a new rule
    for each prediction. For a bound on one drawn rule, call `certify` with ``form="draw"``.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> x = np.random.default_rng(0).random(200)
    >>> rules = pb.classes.Thresholds(x, grid=np.linspace(0, 1, 101))
    >>> posterior = pb.certify(rules, y=x > 0.5, method="seeger").posterior
    >>> chances = posterior.marginals()
    >>> print(f"{chances[x < 0.4].max():.3f} below 0.4, {chances[x > 0.6].min():.3f} above 0.6")
    0.000 below 0.4, 1.000 above 0.6
    """

    _cls: HypothesisClass = field(repr=False)
    cost: np.ndarray = field(repr=False)

    def marginals(self) -> np.ndarray:
        """Give, for each of the class's points, the probability that a drawn rule predicts 1.

        Returns
        -------
        ndarray of shape (n_points,)
            The probabilities, computed without sampling.
        """
        return self._cls.marginals(self.cost)

    def sample(self, *, rng: Any = None) -> Rule:
        """Draw one rule from the distribution.

        Parameters
        ----------
        rng : int or numpy.random.Generator, optional
            Seeds the draw.

        Returns
        -------
        pacbound.classes.Rule
            The rule, with ``.labels`` on the class's points and ``.predict`` for new ones.
        """
        return self._cls.sample(self.cost, rng=rng)


@dataclass(frozen=True)
class Picks:
    """Single hypotheses, and their losses. An energy is an empirical risk plus any penalty."""

    losses: LocalLosses
    energies: np.ndarray
    indices: list[int | None]
    rules: list[Rule | None]


class Family(GibbsLaws):
    """A temperature beta multiplies the empirical risk."""

    binary: bool
    log_size: float
    log_prior: np.ndarray | None = None  # None is uniform
    sizes: np.ndarray | None = None  # of the clusters, where the rows count by them
    fixed_in_advance = True
    has_gibbs = True  # otherwise it gives its minimiser and no more
    lists_members = True  # cheaply enough for `as_matrix` to be a default

    @abstractmethod
    def as_matrix(self) -> Any:
        """The same hypotheses as a MatrixFamily."""

    @abstractmethod
    def posterior(self, beta: float) -> np.ndarray | ClassPosterior: ...

    @abstractmethod
    def profiles(self, beta: np.ndarray) -> Profiles: ...

    @abstractmethod
    def draws(self, beta: np.ndarray, rng: np.random.Generator) -> Picks: ...

    @abstractmethod
    def minimiser(self) -> Picks: ...

    @abstractmethod
    def _tilted(
        self, rows: Evidence, which: np.ndarray, beta: np.ndarray, scale: np.ndarray
    ) -> np.ndarray: ...

    def rule(self, index: int) -> Rule | None:
        """The rule behind a column of `as_matrix`."""
        return None

    def risk(self, beta: float, energy: float) -> float:
        """The Gibbs law's empirical risk: its mean `energy`, less any penalty."""
        return energy

    def transformed(self, scale: float) -> Family:
        """The family whose energies are the means of Phi(loss)/Phi(1): for 0/1 losses, this one."""
        return self

    def transformed_energy(self, beta: float, scale: float, risk: float) -> float:
        """The mean energy in `transformed` of this family's Gibbs law, whose own is `risk`."""
        return risk

    def log_moments(
        self, rows: Evidence, which: np.ndarray, beta: np.ndarray, scale: np.ndarray
    ) -> np.ndarray:
        """For each t, log G[exp(beta[t] v)], rounded up.

        G is the Gibbs law at beta[t], and v the pair variance, at scale[t], of the hypothesis or
        posterior rows[which[t]] against a draw from G.
        """
        distinct, inverse = np.unique(beta, return_inverse=True)
        plain = self.log_partition(distinct)[inverse]
        tilted = self._tilted(rows, which, beta, scale)
        return np.maximum(tilted - plain, 0) + log_partition_error(beta, plain)
