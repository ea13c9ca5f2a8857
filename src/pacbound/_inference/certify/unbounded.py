"""Certificates for losses without an upper limit, under an asserted moment."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from pacbound import bounds, kernels
from pacbound._base import checks
from pacbound._base.rounding import DIVERGENCE, MEAN_OF_TERMS, up
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.grids import given_grid
from pacbound._inference.accounting.units import Units
from pacbound._inference.certify.certificate import Certificate, Outcome
from pacbound._inference.data.loss_sample import LossSample, PerModel
from pacbound._inference.data.losses import LocalLosses
from pacbound._inference.data.refutations import refutes_unit_mean

TailMethod = Literal["heavy_tail", "truncation"]
TAIL_METHODS: tuple[TailMethod, ...] = get_args(TailMethod)


@dataclass(frozen=True)
class Tail:
    """An asserted moment, and how losses are tamed with it."""

    moment: float
    order: float
    method: str

    @classmethod
    def of(cls, moment: float, order: float, method: str) -> Tail:
        checks.check_choice(method, "method", TAIL_METHODS)
        order = checks.check_number(order, "order")
        checks.require(1 < order < math.inf, order, "order", "exceed 1")
        return cls(checks.check_positive(moment, "moment"), order, method)

    @property
    def norm(self) -> float:
        """No mean exceeds this, whatever the sample."""
        return up(self.moment ** (1 / self.order))

    def assertion(self, size: str) -> str:
        return f"E {size}^{self.order:.15g} <= {self.moment:.15g}"

    def check(
        self, losses: LocalLosses, size: Callable[[np.ndarray], np.ndarray], assertion: str
    ) -> None:
        """Refuses a sample whose `size`, a function of the losses, is too large for the moment."""

        def ratio(values: np.ndarray) -> np.ndarray:
            with np.errstate(over="ignore"):
                return (size(values) / self.norm) ** self.order

        for column in np.flatnonzero(losses.mean_of(ratio) > 1).tolist():
            if refutes_unit_mean(ratios := ratio(losses.column(column)), among=losses.m):
                where = f" in column {column}" if losses.m > 1 else ""
                raise ValueError(
                    f"the sample contradicts {assertion}: that mean is "
                    f"{ratios.mean() * self.moment:.4g}{where}; moment must come from knowledge of "
                    "the problem, and the sample's own gives no certificate"
                )

    def grid(self, n: int, delta: float, lam: ArrayLike | None) -> np.ndarray:
        """Around the lambda that balances the deviation against the bias."""
        if lam is not None:
            return given_grid(lam, "lam")
        balance = ((1 - math.log(delta)) / (n * self.moment)) ** (1 / self.order)
        return n * balance * 2.0 ** np.arange(-1, 4)

    def _energies(self, losses: LocalLosses, scale: float) -> np.ndarray:
        def transform(block: np.ndarray) -> np.ndarray:
            if self.method == "heavy_tail":
                return bounds.heavy_tail_transform(scale, block, order=self.order)
            # Cutting at 1/(2 scale) has the same bias as the transform whose floor is 1/2.
            return bounds.phi(scale, np.minimum(block, 0.5 / scale))

        return losses.mean_of(transform) + MEAN_OF_TERMS * self.norm

    def best(
        self,
        losses: LocalLosses,
        log_prior: np.ndarray | None,
        budget: Budget,
        lam: ArrayLike | None,
    ) -> Outcome:
        """The least bound on the grid, at its best posterior."""
        n, grid = losses.n, self.grid(losses.n, budget.delta, lam)
        delta = budget.spend("each lambda of the grid", among=len(grid))

        def at(value: float) -> Outcome:
            energy = self._energies(losses, value / n)
            law = kernels.gibbs(energy, value, log_prior)
            kl = max(law.kl, 0) + DIVERGENCE
            bound = bounds.heavy_tail(
                law.mean, kl, n, delta, lam=value, moment=self.moment, order=self.order
            )
            posterior = kernels.gibbs_weights(energy, value, log_prior)
            risk = float(np.sum(posterior * losses.risks))
            return Outcome(bound, risk, None, posterior, kl, {"lam": value})

        return min(map(at, grid.tolist()), key=lambda outcome: outcome.bound)


def certify_unbounded(
    losses: ArrayLike,
    *,
    moment: float,
    order: float = 2.0,
    method: TailMethod = "heavy_tail",
    delta: float = 0.05,
    prior: PerModel | None = None,
    scores: bool | None = None,
    lam: ArrayLike | None = None,
) -> Certificate:
    """Choose weights on models, and bound their mean true risk, for losses without a limit.

    A squared error or a log loss has no known range. You assert a bound on a moment in its place,
    and the largest losses are damped before they are averaged. The result is a posterior: weights
    on the models, with a bound on their true risks averaged by those weights. It says nothing of
    any one model, unless there is only one.

    Parameters
    ----------
    losses : array_like of shape (n_examples, n_models)
        Each model's loss on each example: any finite numbers. A vector is one model.
    moment : float
        Your assertion that the true mean of ``max(loss, 0) ** order`` is at most this, for every
        model. It must come from knowledge of the problem: a sample moment gives no certificate.
    order : float, default 2.0
        The order of that moment, above 1.
    method : {"heavy_tail", "truncation"}, default "heavy_tail"
        Whether large losses are damped smoothly, by `pacbound.bounds.heavy_tail_transform`, or cut
        off at ``n_examples / (2 * lam)``.
    delta : float, default 0.05
        The probability that the bound is wrong.
    prior : array_like of shape (n_models,), or mapping, optional
        Weights on the models that add up to 1, fixed in advance; uniform by default.
    scores : bool, optional
        Whether higher values are better. A score s is then the loss ``-s``, also in `moment`.
    lam : float or array_like of shape (n_values,), optional
        The positive parameter lambda; a larger one damps more. It is a value or a grid, fixed in
        advance, whose values share `delta`. The default is five values around the one that
        balances the sampling error against the bias from damping.

    Returns
    -------
    Certificate
        ``.posterior`` holds the weights that minimise the bound, and ``.bound`` the bound. That is
        never above ``moment ** (1 / order)``, which the assertion alone implies, and is
        ``.vacuous`` there.

    Raises
    ------
    ValueError
        If the sample contradicts `moment`. A true assertion is refused less than once in a million
        calls, but a false one may well pass.

    See Also
    --------
    certify : For losses in a known range.
    mean_interval : With ``moment=``, both ends of an interval for one mean.

    Notes
    -----
    The examples must be independent, and the models and the options fixed before they are seen.
    The bound is only as true as `moment`. `pacbound.bounds.heavy_tail` has the formula.

    References
    ----------
    Catoni (2007), the bounds for unbounded losses.

    Examples
    --------
    Three models have exponential losses of means 1, 1.5 and 2, so no second moment exceeds 8.

    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).exponential([1, 1.5, 2], (2000, 3))
    >>> found = pb.certify_unbounded(losses, moment=8)
    >>> print(f"{found.empirical_risk:.3f}, at most {found.bound:.3f}", found.posterior.round(3))
    0.979, at most 1.177 [1. 0. 0.]
    """
    budget, tail = Budget(delta), Tail.of(moment, order, method)
    sample = LossSample.read(losses, Units.unlimited(scores), prior=prior)
    matrix = sample.losses.local()
    assertion = tail.assertion("max(-score, 0)" if sample.units.scores else "max(loss, 0)")
    tail.check(matrix, lambda loss: np.maximum(loss, 0), assertion)
    found = tail.best(matrix, sample.log_prior, budget, lam)
    claim = sample.claim().independent().fixing(lam=lam)
    claim = claim.assuming(f"{assertion} for every model")
    bound, vacuous = min(found.bound, tail.norm), found.bound >= tail.norm
    return Certificate(
        **claim.on_risk(budget, "posterior", found.risk, bound, vacuous),
        method=method,
        reading=sample.reading,
        posterior=found.posterior,
        names=sample.names,
        kl=found.kl,
        parameters=found.parameters,
    )
