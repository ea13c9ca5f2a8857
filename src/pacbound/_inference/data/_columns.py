"""Input that is one column, or a pair of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pacbound._inference.core import Units
from pacbound._inference.data._loss_sample import LossSample
from pacbound._inference.data._losses import LocalLosses
from pacbound._inference.data._metric_data import paired_metric
from pacbound._inference.data._sample import Sample, units_of
from pacbound._inference.data._strata import StrataOptions
from pacbound._input import checks, naming


def as_vector(given: Any, name: str) -> Any:
    """The values of a Sample of one model. Anything else comes back as it is."""
    if not isinstance(given, Sample):
        return given
    if given.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but the sample has {given.shape[1]}")
    return checks.as_array(given.values, name)[:, 0]


@dataclass(frozen=True)
class Column:
    """One quantity whose mean is wanted, which has no better or worse direction.

    `values` are in the caller's units, one for each example or cluster.
    """

    sample: LossSample
    values: np.ndarray
    name: str

    @classmethod
    def read(cls, given: Any, units: Units, name: str) -> Column:
        numbers = checks.as_numbers(as_vector(given, name), name)
        checks.check_length(numbers, name, None, "")
        naming.check_examples({name: given})
        if isinstance(given, Sample):
            sample = LossSample.read(replace(given, scores=False), units, name=name)
        else:
            sample = LossSample.read(numbers, units_of(given, units), name=name)
        values = checks.as_floats(numbers, name)
        if sample.clusters is not None:
            values = sample.clusters.means(values)
        return cls(sample, values, name)

    def signed(self, sign: int) -> tuple[LocalLosses, Units]:
        """The values times a sign, as losses, with their units."""
        units = self.sample.units if sign > 0 else self.sample.units.mirrored()
        return LossSample.read(sign * self.values, units, name=self.name).losses.local(), units


def _shared(samples: list[Sample], field: str, given: Any) -> Any:
    """The groups or the strata, from either sample or from the caller."""
    carried = [labels for sample in samples if (labels := getattr(sample, field)) is not None]
    if not carried:
        return given
    if given is not None or carried[0] != carried[-1]:
        raise ValueError(f"a and b must have one set of {field}")
    return carried[0]


def _units_of_pair(a: Any, b: Any, given: Units) -> Units:
    """A Sample's units hold for a plain array beside it, but not for another Sample."""
    of_a, of_b = units_of(a, given), units_of(b, given)
    samples = [values for values in (a, b) if isinstance(values, Sample)]
    if not samples:  # each may carry the range of its costs
        return replace(given, low=min(of_a.low, of_b.low), high=max(of_a.high, of_b.high))
    units = units_of(a, of_b)
    if any(units_of(sample, units) != units for sample in samples):
        raise ValueError("a and b were read with different ranges; give read one loss_range=")
    return units


def read_pair(
    a: Any, b: Any, units: Units, groups: Any, largest_group: Any, strata: StrataOptions
) -> LossSample:
    """Two models' results on the same examples, as the two columns of one sample."""
    naming.compare_rows(naming.example_ids(a), "a", naming.example_ids(b), "b", are_alike=True)
    samples = [given for given in (a, b) if isinstance(given, Sample)]
    units = _units_of_pair(a, b, units)
    metric = paired_metric(*(x._metric if isinstance(x, Sample) else None for x in (a, b)))
    groups = _shared(samples, "groups", groups)
    if metric is None or metric.is_mean:  # the strata of any other are its labels
        strata = replace(strata, labels=_shared(samples, "strata", strata.labels))

    def read(given: Any, name: str) -> LossSample:
        if isinstance(given, Sample):
            given = replace(given, groups=None, strata=given.strata if metric else None)
        options = {"groups": groups, "largest_group": largest_group, "strata": strata}
        return LossSample.read(given, units, name=name, **options)

    first, second = read(a, "a"), read(b, "b")
    shapes = [(sample.losses.n, sample.losses.m) for sample in (first, second)]
    if shapes[0] != shapes[1] or shapes[0][1] != 1:
        raise ValueError(f"a and b must be one column each, of one length, but are {shapes}")
    names = [*(naming.model_names(a) or [None]), *(naming.model_names(b) or [None])]
    return replace(
        first,
        losses=first.losses.local().beside([second.losses.local()]),
        metric=metric,
        names=None if None in names else names,
        assumptions=tuple(dict.fromkeys(first.assumptions + second.assumptions)),
        has_filled_gaps=first.has_filled_gaps or second.has_filled_gaps,
    )
