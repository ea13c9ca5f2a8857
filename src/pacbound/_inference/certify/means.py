"""`mean_interval`: a confidence interval for one mean."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from pacbound import bounds
from pacbound._base import checks
from pacbound._base._stored import public
from pacbound._base.reports import rounded_down, rounded_up
from pacbound._base.rounding import up
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.claims import Guarantee
from pacbound._inference.accounting.grids import phi_grid
from pacbound._inference.accounting.units import Units
from pacbound._inference.certify.unbounded import Tail, TailMethod
from pacbound._inference.data.loss_sample import Column
from pacbound._inference.data.losses import LocalLosses
from pacbound.kernels._tails import gaffke_limit

MeanMethod = Literal["auto", "gaffke", TailMethod]
Side = Literal["both", "lower", "upper"]
SIGNS = {"lower": -1, "upper": 1}


@public("pacbound")
@dataclass(frozen=True, repr=False)
class MeanInterval(Guarantee):
    """A confidence interval for one mean, as `mean_interval` returns it.

    Attributes
    ----------
    lower, upper : float or None
        The ends of the interval, in the input's units. One that was not asked for is None.
    mean : float
        The sample mean; with clusters, the mean of their means.
    delta : float
        The probability that the interval is wrong.
    statement : str
        The guarantee and its conditions, in one sentence.
    assumptions : tuple of str
        What else the guarantee rests on, which the library cannot check.
    budget : Budget
        What each share of `delta` paid for.

    Examples
    --------
    >>> import pacbound as pb
    >>> found = pb.mean_interval([1] * 20 + [0] * 80, side="upper")
    >>> found.mean, found.lower, round(found.upper, 4)
    (0.2, None, 0.2772)
    """

    lower: float | None
    upper: float | None
    mean: float
    delta: float
    statement: str
    assumptions: tuple[str, ...]

    def __repr__(self) -> str:
        return f"The sample mean is {self._units.value_text(self.mean)}. {self.statement}"


def _unit_upper(losses: LocalLosses, budget: Budget, lam: ArrayLike | None, method: str) -> float:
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
    column: Column, sign: int, tail: Tail | None, budget: Budget, lam: ArrayLike | None, method: str
) -> float:
    """The lower end is minus the upper end for minus the values."""
    losses, units = column.signed(sign)
    if tail is None:
        return 0.0 + sign * units.upper(_unit_upper(losses, budget, lam, method))
    return sign * tail.best(losses, None, budget, lam).bound


def _limits_text(ends: dict[str, float], digits: int) -> str:
    limits = []
    if "lower" in ends:
        limits.append(f"at least {rounded_down(ends['lower'], digits)}")
    if "upper" in ends:
        limits.append(f"at most {rounded_up(ends['upper'], digits)}")
    return " and ".join(limits)


def mean_interval(
    x: ArrayLike,
    *,
    delta: float = 0.05,
    side: Side = "both",
    loss_range: tuple[float, float] | None = None,
    moment: float | None = None,
    order: float = 2.0,
    method: MeanMethod = "auto",
    lam: ArrayLike | None = None,
) -> MeanInterval:
    """Give a confidence interval for one mean, valid at any sample size.

    It assumes no shape for the distribution: only a known range, or a known bound on a moment.

    Parameters
    ----------
    x : array_like of shape (n_examples,), or Sample of one column
        The values. If a `Sample` has clusters, the interval is for the mean of their means.
    delta : float, default 0.05
        The probability that the interval is wrong. With two ends, each gets half.
    side : {"both", "lower", "upper"}, default "both"
        Which ends to give.
    loss_range : (float, float), optional
        The least and the greatest value possible, known in advance. By default it is the range that
        the input carries, or else (0, 1). It is not used with `moment`.
    moment : float, optional
        For values without limits, your assertion that the true mean of ``abs(x) ** order`` is at
        most this. It must come from knowledge of the problem, and not from the sample.
    order : float, default 2.0
        The order of that moment, above 1.
    method : {"auto", "gaffke", "heavy_tail", "truncation"}, default "auto"
        ``"gaffke"`` is Gaffke's interval, for bounded values only. ``"heavy_tail"`` is Catoni's:
        with `moment` it damps large values smoothly, and without it is his interval for bounded
        values, which is usually much wider than Gaffke's. ``"truncation"`` cuts large values off,
        and needs `moment`. ``"auto"`` is ``"gaffke"``, or with `moment` or `lam` ``"heavy_tail"``.
    lam : float or array_like of shape (n_values,), optional
        The positive parameter lambda of Catoni's intervals, in place of the default grid: a value
        or a grid fixed in advance, whose values share `delta`. Without `moment` it must be below
        the number of values. ``"gaffke"`` does not use it.

    Returns
    -------
    MeanInterval
        The interval is from ``.lower`` to ``.upper``.

    Raises
    ------
    ValueError
        If a value lies outside `loss_range`, or the sample contradicts `moment`.

    See Also
    --------
    certify : For a column that was chosen among several by looking.
    difference : For the gap between two means on the same examples.

    Notes
    -----
    The values must be independent, and their number and the options fixed in advance. Catoni's
    intervals let their means differ, and then cover the average of the means. For values at the two
    ends of the range alone, and no `lam`, ``"heavy_tail"`` is Chernoff's bound; it then assumes
    that no other value can occur.

    ``"gaffke"`` needs the values to share one mean, as i.i.d. ones do. On zeros and ones it is the
    exact binomial interval. See docs/gaffke.md.

    References
    ----------
    Catoni (2007), the intervals for bounded and for heavy-tailed values. Gaffke (2005),
    Learned-Miller and Thomas (2019) and Vlassis and Thomas (2026), Gaffke's bound.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> x = np.random.default_rng(0).uniform(0.4, 0.6, 200)
    >>> for method in ("heavy_tail", "gaffke"):
    ...     found = pb.mean_interval(x, method=method)
    ...     print(f"{method}: {found.lower:.3f} to {found.upper:.3f}")
    heavy_tail: 0.488 to 0.528
    gaffke: 0.495 to 0.520
    """
    budget, tail = Budget(delta), None
    checks.check_choice(side, "side", get_args(Side))
    checks.check_choice(method, "method", get_args(MeanMethod))
    if method == "auto":
        method = "gaffke" if moment is None and lam is None else "heavy_tail"
    if moment is None:
        checks.warn_unused("without moment=", method=method == "truncation", order=order != 2)
        checks.warn_unused("with method='gaffke'", lam=lam is not None and method == "gaffke")
        units = Units.of(loss_range, False)
    else:
        checks.warn_unused("with moment=", loss_range=loss_range is not None)
        units, tail = Units.unlimited(False), Tail.of(moment, order, method)
    column = Column.read(x, units, "x")
    sample = column.sample
    claim = sample.values_claim("values", any_values=method == "gaffke")
    if method != "gaffke":
        claim = claim.independent().fixing(lam=lam)
    if tail is not None:
        assertion = tail.assertion("|x|")
        tail.check(sample.losses.local(), np.abs, assertion)
        claim = claim.assuming(assertion)
    sides = list(SIGNS) if side == "both" else [side]
    parts = zip(sides, budget.split([f"the {end} end" for end in sides]), strict=True)
    ends = {end: _end(column, SIGNS[end], tail, part, lam, method) for end, part in parts}
    if ends.get("lower", -math.inf) > ends.get("upper", math.inf):
        raise ValueError("the interval is empty, so the sample contradicts moment=")
    return MeanInterval(
        **claim.that(budget, f"the true mean is {_limits_text(ends, sample.units.digits)}"),
        lower=ends.get("lower"),
        upper=ends.get("upper"),
        mean=float(column.values.mean()),
    )
