"""`difference`: an interval for the gap between two models that were chosen in advance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from pacbound._engine import gaffke_limit
from pacbound._inference.core import Budget, Guarantee, Units
from pacbound._inference.data import read_pair
from pacbound._report.results import report, rounded_down, rounded_up
from pacbound._system.pickles import public


@public("pacbound")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Difference(Guarantee):
    """An interval for the gap between two models, as `difference` returns it.

    Attributes
    ----------
    estimate : float
        The sample mean of a minus that of b, in the input's own units.
    lower, upper : float
        The interval for the true mean of a minus that of b, in the same units.
    better : {"a", "b"} or None
        The model that the interval proves better, or None if the interval holds 0.
    names : list or None
        The two models' names, if both came with one.
    delta : float
        The probability that the interval is wrong.
    statement : str
        The guarantee and its conditions, in one sentence.
    reading : str
        The size and direction of the input, as it was read.
    assumptions : tuple of str
        What else the guarantee rests on, which the library cannot check.
    budget : Budget
        What each share of `delta` paid for.

    Examples
    --------
    >>> import pacbound as pb
    >>> gap = pb.difference([1] * 30 + [0] * 70, [1] * 10 + [0] * 90)
    >>> round(gap.estimate, 2), gap.lower > 0, gap.better
    (0.2, True, 'b')
    """

    estimate: float
    lower: float
    upper: float
    better: str | None
    names: list[Any] | None
    delta: float
    statement: str
    reading: str
    assumptions: tuple[str, ...]

    def __repr__(self) -> str:
        a, b = self.names or "ab"
        rows = {
            "a": self.names and a,
            "b": self.names and b,
            "a - b": self.estimate,
            "interval": f"[{rounded_down(self.lower)}, {rounded_up(self.upper)}]",
            "proved better": {"a": a, "b": b, None: "neither"}[self.better],
        }
        return report(f"Read {self.reading}.", rows, self.statement)


def _proved_better(lower: float, upper: float) -> str | None:
    """From an interval for a's risk minus b's."""
    if upper < 0:
        return "a"
    if lower > 0:
        return "b"
    return None


def difference(
    a: ArrayLike,
    b: ArrayLike,
    *,
    delta: float = 0.05,
    groups: ArrayLike | None = None,
    largest_group: int | None = None,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
) -> Difference:
    """Say by how much one model is better than another, on the same examples.

    The answer is a confidence interval for the true mean of `a` minus that of `b`. It uses each
    example's own difference, so it is narrow when the two models tend to fail together.

    Parameters
    ----------
    a, b : array_like of shape (n_examples,), or Sample of one column
        Each model's loss on each example, in the same order.
    delta : float, default 0.05
        The probability that the interval is wrong.
    groups : array_like of shape (n_examples,), optional
        A cluster label for each example, where examples within a cluster are not independent.
    largest_group : int, optional
        The largest size that a cluster can have, known in advance. With it the mean is over
        examples, and without it over the clusters' means.
    scores : bool, default False
        Whether higher values are better.
    loss_range : (float, float), default (0, 1)
        The least and the greatest value possible, known in advance.

    Returns
    -------
    Difference
        The interval is from ``.lower`` to ``.upper``, and ``.better`` names a proved winner.

    See Also
    --------
    best_set : With ``intervals=True``, it covers a pair that was chosen after looking.

    Notes
    -----
    The examples, or the clusters, must be i.i.d., and the pair must be chosen before the results
    are seen. Each end is Gaffke's bound at ``delta / 2``; see docs/gaffke.md.

    References
    ----------
    Gaffke (2005); Learned-Miller and Thomas (2019); Vlassis and Thomas (2026).

    Examples
    --------
    Of 200 questions, both models pass 120, only the new one passes 30, and only the old one 10.

    >>> import pacbound as pb
    >>> new = [1] * 120 + [1] * 30 + [0] * 10 + [0] * 40
    >>> old = [1] * 120 + [0] * 30 + [1] * 10 + [0] * 40
    >>> gap = pb.difference(new, old, scores=True)
    >>> print(f"{gap.lower:.3f} to {gap.upper:.3f}; better: {gap.better}")
    0.034 to 0.166; better: a
    """
    budget = Budget(delta)
    pair = read_pair(a, b, Units.of(loss_range, scores), groups, largest_group)
    units, columns = pair.units, pair.losses.local()
    gaps = units.directed_gap(columns.column(0) - columns.column(1))
    level = budget.spend("each end", among=2)
    lower = -units.gap(gaffke_limit(-gaps, level, pair.sizes))
    upper = units.gap(gaffke_limit(gaps, level, pair.sizes))
    holds = (
        f"a's true {units.measure} minus b's is at least {rounded_down(lower)} and at most "
        f"{rounded_up(upper)}"
    )
    return Difference(
        **pair.claim(any_values=True).that(budget, holds),
        estimate=units.directed_gap(float(pair.risks[0] - pair.risks[1])),
        lower=lower,
        upper=upper,
        better=_proved_better(*units.directed_interval(lower, upper)),
        names=pair.names,
        reading=pair.reading,
    )
