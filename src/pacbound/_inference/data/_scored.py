"""A scorer's values, each with a label or a loss: the input of a threshold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound._inference.core import Units
from pacbound._inference.data._columns import as_vector
from pacbound._inference.data._loss_sample import FILLED_GAPS, LossSample, refuse_designs
from pacbound._inference.data._sample import Sample
from pacbound._input import checks, labelling, naming


def _assumed(given: Any, name: str, *, only_upper: bool = False) -> tuple[str, ...]:
    if not isinstance(given, Sample):
        return ()
    refuse_designs(given, name)
    if given.groups is not None:
        raise ValueError(f"{name} has groups, but a threshold needs independent examples")
    if given._has_filled_gaps and not only_upper:
        return (*given.assumptions, FILLED_GAPS)
    return given.assumptions


@dataclass(frozen=True)
class Scored:
    """`given` are the values in their own dtype, and `values` the same numbers in float64.

    `outcomes` are booleans for labels, and losses in [0, 1] otherwise.
    """

    given: np.ndarray
    values: np.ndarray
    outcomes: np.ndarray
    units: Units
    assumptions: tuple[str, ...]

    @classmethod
    def with_labels(cls, values: Any, y: Any, positive: object) -> Scored:
        given, floats = _read_values(values, y)
        ones = labelling.as_binary_labels(as_vector(y, "y"), positive)
        assumed = _assumed(values, "values") + _assumed(y, "y")
        return cls(given, floats, ones, Units(), tuple(dict.fromkeys(assumed)))

    @classmethod
    def with_losses(cls, values: Any, y: Any, units: Units) -> Scored:
        given, floats = _read_values(values, y)
        assumed = _assumed(values, "values") + _assumed(y, "y", only_upper=True)
        sample = LossSample.read(y, units, name="y")
        if sample.units.scores:
            raise ValueError("y was read as scores, but control='risk' takes losses")
        losses = sample.losses.local().column(0)
        return cls(given, floats, losses, sample.units, tuple(dict.fromkeys(assumed)))


def _read_values(values: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """A threshold is a float64, so values that only a wider type tells apart are refused."""
    array = checks.as_array(as_vector(values, "values"), "values")
    given = checks.as_numbers(array, "values")
    floats = checks.as_vector(given, "values")
    advice = "be exact in float64 (subtract an offset, or convert them and all later values)"
    checks.require(checks.is_held_by(floats, array), array, "values", advice)
    checks.check_not_empty((len(floats), 1), "values")
    checks.check_length(checks.as_array(as_vector(y, "y"), "y"), "y", len(floats), "value")
    naming.check_examples({"values": values, "y": y})
    return given, floats
