"""`difference`: an interval for the gap between two models that were chosen in advance."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from pacbound import _names
from pacbound._engine import gaffke_limit
from pacbound._inference.core import Budget, Guarantee, Units
from pacbound._inference.data import LossSample, Sample, check_same_examples, units_of
from pacbound._results import report, rounded_down, rounded_up


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Difference(Guarantee):
    """The true mean of a less that of b lies from `lower` to `upper`, in the input's units.

    `better` is "a" or "b" if the interval proves one of them better, and otherwise None. `names`
    are those of the two, if both came with one.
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
    return (_names.column_names(values) or [getattr(values, "name", None)])[0]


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
    """Gaffke's interval for mean(a) - mean(b), from two models' values on the same examples.

    The pair must be fixed in advance; `best_set(intervals=True)` pays for choosing it afterwards.
    The options are as in `certify`.
    """
    budget, units = Budget(delta), Units.of(loss_range, scores)
    _names.check_rows(a, "a", b, "b")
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
