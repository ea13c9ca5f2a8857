"""`mean_interval`: a confidence interval for one mean."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import bounds
from pacbound._engine import gaffke_limit
from pacbound._inference.certificates._unbounded import TAIL_METHODS, Tail
from pacbound._inference.core import Budget, Guarantee, Units, phi_grid
from pacbound._inference.data import LocalLosses, LossSample, Sample
from pacbound._results import rounded_down, rounded_up
from pacbound._rounding import up

SIGNS = {"lower": -1, "upper": 1}


@dataclass(frozen=True, repr=False)
class MeanInterval(Guarantee):
    """A confidence interval; a side that was not asked for is None."""

    lower: float | None
    upper: float | None
    mean: float
    delta: float
    statement: str
    assumptions: tuple[str, ...]

    def __repr__(self) -> str:
        return f"The sample mean is {self._units.value_text(self.mean)}. {self.statement}"


def _unit_upper(losses: LocalLosses, budget: Budget, lam: Any, method: str) -> float:
    if method == "gaffke":
        return gaffke_limit(losses.column(0), budget.spend("Gaffke's bound"))
    if losses.binary and lam is None:  # for 0/1 values alone, the best lambda is free
        delta = budget.spend("Chernoff's bound")
        return bounds.kl_inverse(losses.risks[0], up(-math.log(delta) / losses.n))
    grid = phi_grid(losses.n, lam)
    delta = budget.spend("each lambda of the grid", among=len(grid))
    means = [losses.mean_of(lambda w, a=a: bounds.phi(a, w))[0] for a in grid / losses.n]
    return float(bounds.catoni_2007(up(np.array(means)), 0, losses.n, delta, lam=grid).min())


def _end(
    values: np.ndarray,
    sign: int,
    units: Units,
    tail: Tail | None,
    budget: Budget,
    lam: Any,
    method: str,
) -> float:
    """The lower end is minus the upper end for minus the values."""
    signed = units if sign > 0 else Units(-units.high, -units.low)
    losses = LossSample.read(sign * values, signed, name="x").losses.local()
    if tail is None:
        return 0.0 + sign * signed.upper(_unit_upper(losses, budget, lam, method))
    return sign * tail.best(losses, None, budget, lam).bound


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

    method="gaffke" is much narrower, and needs the values to share one mean, as i.i.d. ones do.

    The values lie in `loss_range`. Or, with `moment`, they are unbounded and the caller asserts
    that E |x|^order <= moment; `method` is then "heavy_tail" or "truncation", and a sample that
    contradicts the assertion is refused.
    """
    budget, tail = Budget(delta), None
    checks.check_choice(side, "side", ("both", *SIGNS))
    checks.check_choice(method, "method", ("gaffke", *TAIL_METHODS))
    values = checks.as_floats(x, "x")
    values = values[:, 0] if isinstance(x, Sample) and values.shape[1] == 1 else values
    checks.check_length(values, "x", None, "")
    if moment is None:
        checks.warn_unused("without moment=", method=method == "truncation", order=order != 2)
        checks.warn_unused("with method='gaffke'", lam=lam is not None and method == "gaffke")
        units = Units.of(loss_range, False)
    else:
        checks.warn_unused("with moment=", loss_range=not np.array_equal(loss_range, (0, 1)))
        units, tail = Units.unlimited(False), Tail.of(moment, order, method)
    if isinstance(x, Sample):  # a mean has no direction
        sample = LossSample.read(replace(x, scores=False), units, name="x")
        units, values = sample.units, sample.clusters.means(values) if sample.clusters else values
    else:
        sample = LossSample.read(values, units, name="x")
    claim = sample.values_claim("values", any_values=method == "gaffke")
    if method != "gaffke":
        claim = claim.independent().fixing(lam=lam)
    if tail is not None:
        tail.check(sample.losses.local(), np.abs, assertion := tail.assertion("|x|"))
        claim = claim.assuming(assertion)
    sides = list(SIGNS) if side == "both" else [side]
    parts = zip(sides, budget.split([f"the {end} end" for end in sides]), strict=True)
    ends = {end: _end(values, SIGNS[end], units, tail, part, lam, method) for end, part in parts}
    if ends.get("lower", -math.inf) > ends.get("upper", math.inf):
        raise ValueError("the interval is empty, so the sample contradicts moment=")
    words = {"lower": ("at least", rounded_down), "upper": ("at most", rounded_up)}
    limits = (f"{words[end][0]} {words[end][1](at, units.digits)}" for end, at in ends.items())
    return MeanInterval(
        **claim.that(budget, f"the true mean is {' and '.join(limits)}"),
        lower=ends.get("lower"),
        upper=ends.get("upper"),
        mean=float(values.mean()),
    )
