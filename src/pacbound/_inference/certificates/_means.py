"""Confidence intervals for one mean, and certificates for losses without an upper limit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import bounds, kernels
from pacbound._formula import up
from pacbound._inference.certificates._certificate import Certificate, sentence
from pacbound._inference.certificates._certify import CLAIMS
from pacbound._inference.core._grids import given_grid, phi_grid
from pacbound._inference.data import _sample as _reading
from pacbound._inference.data._losses import Scale, read_block
from pacbound._results import Result, confidence, rounded_up
from pacbound._threads import spans

TAIL_METHODS = ("heavy_tail", "truncation")


@dataclass(frozen=True)
class _Tail:
    """An asserted moment, and how losses are tamed with it."""

    moment: float
    order: float
    method: str

    @classmethod
    def of(cls, moment: Any, order: Any, method: str) -> _Tail:
        checks.check_choice(method, "method", TAIL_METHODS)
        order = checks.check_number(order, "order")
        checks.require(1 < order < math.inf, order, "order", "exceed 1")
        return cls(checks.check_positive(moment, "moment"), order, method)

    def grid(self, n: int, delta: float, lam: Any) -> np.ndarray:
        """Around the lambda that balances the deviation against the bias."""
        if lam is not None:
            return given_grid(lam, "lam")
        balance = ((1 - math.log(delta)) / (n * self.moment)) ** (1 / self.order)
        return n * balance * 2.0 ** np.arange(-1, 4)

    def transformed_means(self, losses: np.ndarray, scale: float) -> np.ndarray:
        def transform(block: np.ndarray) -> np.ndarray:
            if self.method == "heavy_tail":
                return bounds.heavy_tail_transform(scale, block, order=self.order)
            # Cutting at 1/(2 scale) has the same bias as the transform whose floor is 1/2.
            return bounds.phi(scale, np.minimum(block, 0.5 / scale))

        blocks = spans(len(losses), (1 << 20) // losses.shape[1])
        means = sum(transform(losses[rows]).sum(axis=0) for rows in blocks) / len(losses)
        return means + 1e-13 * self.moment ** (1 / self.order)

    def best(
        self, losses: np.ndarray, log_prior: np.ndarray | None, delta: float, lam: Any
    ) -> tuple[float, float, np.ndarray, float]:
        """The least bound, with its lambda, posterior and divergence."""
        n = len(losses)
        grid, found = self.grid(n, delta, lam), []
        for value in grid.tolist():
            energy = self.transformed_means(losses, value / n)
            law = kernels.gibbs(energy, value, log_prior)
            kl = max(law.kl, 0) + 1e-12
            bound = bounds.heavy_tail(
                law.mean, kl, n, delta / len(grid), lam=value, moment=self.moment, order=self.order
            )
            found.append((bound, value, kernels.gibbs_weights(energy, value, log_prior), kl))
        return min(found, key=lambda entry: entry[0])


def _finite_matrix(values: Any, name: str) -> np.ndarray:
    matrix = checks.as_columns(checks.as_floats(values, name), name)
    _reading.check_not_empty(matrix.shape, name)
    checks.require(np.isfinite(matrix), matrix, name, "be finite")
    return matrix


def certify_unbounded(
    losses: ArrayLike,
    *,
    moment: float,
    order: float = 2.0,
    method: str = "heavy_tail",
    delta: float = 0.05,
    prior: ArrayLike | None = None,
    scores: bool = False,
    lam: ArrayLike | None = None,
) -> Certificate:
    """Certifies the best posterior for losses without an upper limit.

    `moment` asserts that E max(loss, 0)^order <= moment for every hypothesis. It must come from
    knowledge of the problem: a sample moment gives no certificate. `method` is "heavy_tail" or
    "truncation". A score s is the loss -s.
    """
    delta, tail = checks.check_delta(delta), _Tail.of(moment, order, method)
    matrix, names = _finite_matrix(losses, "losses"), _reading.column_names(losses)
    matrix = -matrix if scores else matrix
    log_prior = _reading.read_log_prior(prior, names, matrix.shape[1])
    bound, best_lam, posterior, kl = tail.best(matrix, log_prior, delta, lam)
    free = up(tail.moment ** (1 / tail.order))  # what the assertion alone implies
    assumption = f"E max(loss, 0)^{tail.order:g} <= {tail.moment:g} for every hypothesis"
    given = f"independent examples, hypotheses fixed in advance and {assumption}"
    read = "scores (higher is better), reported negated as losses" if scores else "losses"
    return Certificate(
        bound=float(min(bound, free)),
        empirical_risk=float(np.sum(posterior * matrix.mean(axis=0))),
        method=method,
        kind="posterior",
        delta=delta,
        vacuous=bool(bound >= free),
        statement=sentence(delta, CLAIMS["posterior"], min(bound, free), given, bound >= free),
        reading=f"{len(matrix):,} examples x {matrix.shape[1]:,} models; unbounded {read}, "
        "lower is better",
        posterior=posterior,
        names=names,
        kl=kl,
        parameters={"lam": best_lam},
        assumptions=(assumption,),
    )


@dataclass(frozen=True, repr=False)
class MeanInterval(Result):
    """A confidence interval; a side that was not asked for is None."""

    lower: float | None
    upper: float | None
    mean: float
    delta: float
    statement: str
    assumptions: tuple[str, ...]

    def __repr__(self) -> str:
        return f"The sample mean is {self.mean:.4g}. {self.statement}"


def _bounded_upper(x: np.ndarray, scale: Scale, delta: float, lam: Any) -> float:
    losses = read_block(x, scale, "x", None)
    if losses.binary and lam is None:  # for 0/1 values alone, the best lambda is free
        return bounds.kl_inverse(losses.risks[0], up(-math.log(delta) / losses.n))
    grid = phi_grid(losses.n, lam)
    means = [losses.mean_of(lambda w, a=a: bounds.phi(a, w))[0] for a in grid / losses.n]
    return float(
        bounds.catoni_2007(up(np.array(means)), 0, losses.n, delta / len(grid), lam=grid).min()
    )


def mean_interval(
    x: ArrayLike,
    *,
    delta: float = 0.05,
    side: str = "both",
    loss_range: tuple[float, float] = (0, 1),
    moment: float | None = None,
    order: float = 2.0,
    method: str = "heavy_tail",
    lam: ArrayLike | None = None,
) -> MeanInterval:
    """Catoni's confidence interval for the mean of independent values; each side costs delta/2.

    The values lie in `loss_range`. Or, with `moment`, they are unbounded and the caller asserts
    that E |x|^order <= moment; `method` is then "heavy_tail" or "truncation".
    """
    delta = checks.check_delta(delta)
    checks.check_choice(side, "side", ("both", "upper", "lower"))
    checks.check_length(values := checks.as_floats(x, "x"), "x", None, "")
    column, share = _finite_matrix(values, "x"), delta / 2 if side == "both" else delta
    assumptions: tuple[str, ...] = ()
    if moment is None:
        scale = Scale.of(loss_range, False)
        upper = scale.upper(_bounded_upper(column, scale, share, lam))
        negated = Scale(-scale.high, -scale.low)
        lower = 0.0 - negated.upper(_bounded_upper(-column, negated, share, lam))
    else:
        tail = _Tail.of(moment, order, method)
        assumptions = (f"E |x|^{tail.order:g} <= {tail.moment:g}",)
        upper, lower = (sign * tail.best(sign * column, None, share, lam)[0] for sign in (1, -1))
    claims = {
        "lower": f"at least {-float(rounded_up(-lower)) + 0:g}",
        "upper": f"at most {rounded_up(upper)}",
    }
    claim = " and ".join(text for end, text in claims.items() if side in ("both", end))
    given = " and ".join(["independent values", *assumptions])
    return MeanInterval(
        lower=None if side == "upper" else lower,
        upper=None if side == "lower" else upper,
        mean=float(column.mean()),
        delta=delta,
        statement=f"{confidence(delta)}, the true mean is {claim}, given {given}.",
        assumptions=assumptions,
    )
