"""What every formula does on the way in and on the way out."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

from pacbound import _checks as checks

Parameters = ParamSpec("Parameters")
Numbers = Any  # a float, or an array of them
Condition = tuple[Callable[[np.ndarray], np.ndarray], str]

SIDES = ("upper", "lower")
UNIT: Condition = (lambda x: (x >= 0) & (x <= 1), "lie in [0, 1]")
SIGNED_UNIT: Condition = (lambda x: np.abs(x) <= 1, "lie in [-1, 1]")
OPEN_UNIT: Condition = (lambda x: (x > 0) & (x < 1), "lie strictly between 0 and 1")
NON_NEGATIVE: Condition = (lambda x: x >= 0, "be at least 0")
POSITIVE: Condition = (lambda x: (x > 0) & (x < np.inf), "be positive and finite")
NUMBER: Condition = (lambda x: x == x, "be a number")
COUNT: Condition = (lambda x: (x >= 0) & (x % 1 == 0), "be a whole number, at least 0")
SIZE: Condition = (lambda x: (x >= 1) & (x % 1 == 0), "be a whole number, at least 1")

# A parameter's name says what it may hold.
CONDITIONS: dict[str, Condition] = {
    **dict.fromkeys(("risk", "tandem_risk", "disagreement_rate", "distance"), UNIT),
    **dict.fromkeys(("n", "n_pairs", "n_test", "draws"), SIZE),
    **dict.fromkeys(("lam", "alpha"), POSITIVE),
    **dict.fromkeys(("kl", "beta", "variance"), NON_NEGATIVE),
    "delta": OPEN_UNIT,
    "errors": COUNT,
    "log_weight": (lambda x: x <= 0, "be at most 0, as the logarithm of a probability"),
}


def formula(
    **special: Condition,
) -> Callable[[Callable[Parameters, Numbers]], Callable[Parameters, Numbers]]:
    """Checks the numeric arguments and passes them on as arrays; a 0-d result becomes a float."""

    def decorate(function: Callable[Parameters, Numbers]) -> Callable[Parameters, Numbers]:
        signature = inspect.signature(function)
        conditions = CONDITIONS | special

        @functools.wraps(function)
        def checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Numbers:
            arguments = signature.bind(*args, **kwargs).arguments
            with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
                for name, value in arguments.items():
                    if name == "side":
                        checks.check_choice(value, "side", SIDES)
                    elif name in conditions and (
                        value is not None or signature.parameters[name].default is not None
                    ):
                        arguments[name] = value = checks.as_floats(value, name)
                        checks.require(conditions[name][0](value), value, name, conditions[name][1])
                result = function(**arguments)  # type: ignore[call-arg]
            return result if np.ndim(result) else float(result)

        return checked

    return decorate


def up(x: Numbers) -> Numbers:
    """Raises a value by more than the rounding error of a short formula with no cancellation."""
    return x * (1 + np.copysign(2.0**-48, x))


def up_to_one(x: Numbers) -> Numbers:
    return np.minimum(up(x), 1)


def around(risk: Numbers, margin: Numbers, side: str) -> Numbers:
    return up_to_one(risk + margin) if side == "upper" else np.maximum(-up(up(margin) - risk), 0)


def bisect(holds: Callable[[Numbers], Numbers], inside: Numbers, outside: Numbers) -> Numbers:
    """The edge of the set where `holds`, from its outer side, to 2**-64 of the starting gap."""
    for _ in range(64):
        middle = (inside + outside) / 2
        within = holds(middle)
        inside, outside = np.where(within, middle, inside), np.where(within, outside, middle)
    return outside
