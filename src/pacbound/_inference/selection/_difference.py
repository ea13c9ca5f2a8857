"""`difference`: an interval for the gap between two models that were chosen in advance."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from pacbound._engine import gaffke_limit
from pacbound._inference.core import Budget, Guarantee, Units
from pacbound._inference.data import LossSample, Sample, check_same_examples, units_of
from pacbound._input import naming
from pacbound._report.results import report, rounded_down, rounded_up
from pacbound._system.pickles import public


@public("pacbound")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Difference(Guarantee):
    """An interval for the gap between two models, as `difference` returns it.

    Attributes
    ----------
    estimate : float
        The sample mean of a less that of b, in the input's own units.
    lower, upper : float
        The interval for the true mean of a less that of b, in the same units.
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
            "a less b": self.estimate,
            "interval": f"[{rounded_down(self.lower)}, {rounded_up(self.upper)}]",
            "proved better": {"a": a, "b": b, None: "neither"}[self.better],
        }
        return report(f"Read {self.reading}.", rows, self.statement)


def _name(values: Any) -> Any:
    return (naming.column_names(values) or [getattr(values, "name", None)])[0]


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

    The answer is a confidence interval for the true mean of `a` less that of `b`. It uses each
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
    are seen. Each end is Gaffke's bound at ``delta / 2``, whose proof is in a preprint; see
    docs/gaffke.md.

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
    budget, units = Budget(delta), Units.of(loss_range, scores)
    naming.check_rows(a, "a", b, "b")
    check_same_examples(a, "a", b, "b")
    units, samples = units_of(a, units_of(b, units)), [x for x in (a, b) if isinstance(x, Sample)]
    if any(units_of(x, units) != units for x in samples):
        raise ValueError("a and b were read with different ranges")
    if carried := [x.groups for x in samples if x.groups is not None]:
        if groups is not None or carried[0] != carried[-1]:
            raise ValueError("a and b must have one set of groups")
        a, b = (replace(x, groups=None) if isinstance(x, Sample) else x for x in (a, b))
        groups = carried[0]
    first, second = (
        LossSample.read(x, units, groups=groups, largest_group=largest_group, name=name)
        for name, x in (("a", a), ("b", b))
    )
    shapes = [(sample.losses.n, sample.losses.m) for sample in (first, second)]
    if shapes[0] != shapes[1] or shapes[0][1] != 1:
        raise ValueError(f"a and b must be one column each, of one length, but are {shapes}")
    pair = replace(
        first,
        losses=first.losses.local().beside([second.losses.local()]),
        assumptions=tuple(dict.fromkeys(first.assumptions + second.assumptions)),
    )
    names = [_name(a), _name(b)]
    columns, sign = pair.losses.local(), -1 if units.scores else 1
    gaps = sign * (columns.column(0) - columns.column(1))
    level = budget.spend("each end", among=2)
    lower, upper = (
        side * units.width * gaffke_limit(side * gaps, level, pair.sizes) for side in (-1, 1)
    )
    holds = (
        f"a's true {units.measure} less b's is at least {rounded_down(lower)} and at most "
        f"{rounded_up(upper)}"
    )
    return Difference(
        **pair.claim(any_values=True).that(budget, holds),
        estimate=float(sign * (pair.risks[0] - pair.risks[1])) + 0.0,
        lower=lower,
        upper=upper,
        better=None if lower <= 0 <= upper else "a" if sign * upper < 0 else "b",
        names=None if None in names else names,
        reading=pair.reading,
    )
