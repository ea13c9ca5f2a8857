"""Audibert's successive improvement: the least informative posterior that is provably no worse."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import kernels
from pacbound._base._stored import public
from pacbound._base.reports import Result
from pacbound._base.rounding import STEP_DIVERGENCE
from pacbound._inference.families.family import exact_log_ratio
from pacbound._inference.transduce.problem import LabellingProblem, LinearForm
from pacbound.bounds._formula import width_grid, width_price
from pacbound.classes import Finite, Rule
from pacbound.kernels._gibbs.energies import Energies


@public("pacbound")
@dataclass(frozen=True)
class Step(Result):
    r"""One move of successive improvement, as listed in the ``steps`` of a `Transduction`.

    A *posterior* is a set of weights on the members of the class. Starting from the prior, each
    step moves to the posterior nearest the prior that is proved to do no worse on the test points
    than the last one.

    Attributes
    ----------
    risk : float
        The new posterior's mean error on the labelled points.
    kl : float
        Its Kullback-Leibler divergence from the prior, in nats.
    lam : float
        The parameter of the bound that proved the move, from a grid that `transduce` pays for.
    eta : float
        How strongly the new posterior is concentrated; 0 would be the prior.
    distance : float
        The mean share of all the points on which a draw from the new posterior and a draw from the
        last one disagree.
    width : float
        The most by which the change in test error can exceed the change in training error. The
        training error falls by this much, so the test error cannot rise.

    Notes
    -----
    The new posterior gives a member h a weight proportional to

    .. math::

        \pi(h) \exp(-\eta (r(h) + 2 \lambda D(h) / n))

    where pi is the prior, r the training error, D the mean disagreement with the last posterior,
    lambda is ``lam`` and n the number of labelled points.

    References
    ----------
    Audibert (2009), successive improvement.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> rng = np.random.default_rng(0)
    >>> x, labelled = rng.random(2000), rng.permutation(2000)[:1000]
    >>> y = (x > 0.6) ^ (rng.random(2000) < 0.1)
    >>> found = pb.transduce(pb.classes.Thresholds(x), y, labelled=labelled, method="improvement")
    >>> for step in found.steps:
    ...     print(f"training error {step.risk:.3f}, down by {step.width:.3f}")
    training error 0.192, down by 0.122
    """

    risk: float
    kl: float
    lam: float
    eta: float
    distance: float
    width: float


class _Plane:
    """The Gibbs laws of r + slope D. Where the members fit, r and D are held for each."""

    def __init__(self, problem: LabellingProblem) -> None:
        self._problem, self._risks = problem, problem.member_risks

    def face(self, distance: LinearForm) -> None:
        self._distance = distance
        self._distances: Any = self._problem.at_each_member(distance)

    def energy(self, slope: float) -> LinearForm:
        return self._problem.risk + slope * self._distance

    def laws(
        self, slope: float
    ) -> tuple[Callable[[float], float], Callable[[float], tuple[float, float]]]:
        """Two functions of eta: the log partition function; the mean energy and the divergence."""
        if self._risks is not None:
            by_energy = Energies.of(
                self._risks + slope * self._distances, self._problem.log_prior, 1
            )

            def from_energies(eta: float) -> tuple[float, float]:
                law = by_energy.gibbs(np.array([eta]), 1)
                return law.mean[0], law.kl[0]

            return lambda eta: by_energy.log_partition(np.array([eta]), 1)[0], from_energies
        energy = self.energy(slope)

        def from_class(eta: float) -> tuple[float, float]:
            mean = energy(self._problem.cls.marginals(eta * energy.cost))
            return mean, max(
                exact_log_ratio(eta, mean, self._problem.log_partition(eta * energy)), 0
            )

        return lambda eta: self._problem.log_partition(eta * energy), from_class

    def law(self, slope: float, eta: float) -> tuple[np.ndarray, Rule]:
        """The marginals of a Gibbs law, and its most probable member."""
        members = self._problem.cls
        if isinstance(members, Finite) and self._risks is not None:  # saves passes over the matrix
            energies = self._risks + slope * self._distances
            weights = kernels.gibbs_weights(energies, eta, self._problem.log_prior)
            return np.clip(members._ones(0, weights), 0, 1), members.rule(int(weights.argmax()))
        cost = eta * self.energy(slope).cost
        return members.marginals(cost), members.argmin(cost)


class _Beaten(Exception):
    """The root lies beyond a divergence that another lambda already improves on."""


def _least_move(
    plane: _Plane, n: int, lam: float, risk: float, nats: float, to_beat: tuple[float, float]
) -> tuple[float, float] | None:
    """The (divergence, eta) of the least eta that satisfies the constraint at this lambda."""
    from scipy.optimize import brentq

    log_partition, law = plane.laws(2 * lam / n)
    if (at_lam := (nats - log_partition(lam)) / lam - risk) > 0:
        return None
    feasible: list[tuple[float, float]] = []
    shortfalls = {lam: at_lam}

    def shortfall(eta: float) -> float:
        if eta not in shortfalls:
            mean, kl = law(eta)
            shortfalls[eta] = mean + (kl + nats) / lam - risk
            if shortfalls[eta] <= 0:
                feasible.append((kl, eta))
            elif kl >= to_beat[0]:
                raise _Beaten
        return shortfalls[eta]

    with contextlib.suppress(_Beaten):
        probe = min(to_beat[1], lam)
        low, high = (0.0, probe) if shortfall(probe) <= 0 else (probe, lam)
        brentq(shortfall, low, high, xtol=1e-12, rtol=1e-9)
        return min(feasible, key=lambda entry: entry[1]) if feasible else (law(lam)[1], lam)
    return None


def improve(
    problem: LabellingProblem, delta: float
) -> tuple[list[Step], Rule, np.ndarray, np.ndarray]:
    """The steps; the last posterior's mode and marginals; and the prior's marginals."""
    n, plane = problem.n, _Plane(problem)
    start = marginals = np.asarray(problem.cls.marginals(np.zeros(problem.cls.n_points)))
    mode: Rule | None = None
    steps: list[Step] = []
    while True:
        risk, distance = problem.risk(marginals), problem.distance(marginals)
        nats = (steps[-1].kl if steps else 0) + width_price(n, delta) + STEP_DIVERGENCE
        plane.face(distance)
        best, lam = (np.inf, np.inf), 0.0
        for value in width_grid(n).tolist():
            if (move := _least_move(plane, n, value, risk, nats, best)) and move[0] < best[0]:
                best, lam = move, value
        if not lam:
            return steps, mode or problem.minimiser(), marginals, start
        kl, eta = map(float, best)
        marginals, mode = plane.law(2 * lam / n, eta)
        moved = distance(marginals)
        width = float(2 * lam * moved / n + (kl + nats) / lam)
        steps.append(Step(problem.risk(marginals), kl, lam, eta, moved, width))
