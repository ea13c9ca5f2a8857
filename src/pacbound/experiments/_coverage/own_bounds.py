"""A user's bound, on the problems that the library's own bounds meet."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from pacbound._base import checks
from pacbound.experiments._coverage.sorted_trials import TABLES, sorted_losses
from pacbound.experiments._coverage.trials import (
    PROBLEMS,
    Check,
    Drawn,
    Generator,
    Trial,
    against,
    true_risk,
    widest_allowed,
)

OwnBounds = Mapping[str, Callable[[np.ndarray, float], Any]]
MANY_COINS = 100, 1 << 12  # examples and models


class Judged(NamedTuple):
    """A bound, with the empirical and the true risk of what it is about."""

    bound: float
    empirical_risk: float
    true_risk: float


def checked_bounds(bounds: OwnBounds | None, taken: Collection[str]) -> dict[str, Any]:
    """The parameter that holds them. Without any it is left out, as in the folders of such runs."""
    if bounds is None:
        return {}
    if not isinstance(bounds, Mapping):
        raise TypeError(
            f"bounds must map each name to a function, as in {{'mine': f}}, not {bounds!r}"
        )
    for name, bound in bounds.items():
        if not isinstance(name, str) or not callable(bound):
            raise TypeError(f"bounds must map text to functions, not {name!r} to {bound!r}")
        checks.require(name not in taken, name, "each name in bounds", "differ from the library's")
    return {"bounds": dict(bounds)} if bounds else {}


def _weights(choice: Any, name: str, models: int) -> np.ndarray:
    if np.ndim(choice):
        return checks.as_distribution(choice, f"the posterior of {name!r}", models, "model")
    (index,) = checks.as_indices([choice], f"the choice of {name!r}", models)
    return np.arange(models) == index


def judged(name: str, bound: Callable[..., Any], drawn: Drawn, delta: float) -> Judged | None:
    """None where the bound says that it does not apply."""
    losses, risks = drawn
    means = np.mean(losses, axis=0)
    found = bound(np.array(losses), delta)  # a copy, which it may overwrite
    if found is None:
        return None
    if hasattr(found, "bound"):
        limit, about = found.bound, functools.partial(true_risk, found)
    else:
        limit, choice = found if isinstance(found, tuple) else (found, means.argmin())
        about = functools.partial(np.dot, _weights(choice, name, len(means)))
    limit = checks.check_number(limit, f"the bound of {name!r}")
    checks.require(not np.isnan(limit), limit, f"the bound of {name!r}", "be a number")
    return Judged(limit, float(about(means)), float(about(risks)))


def _many_coins(rng: Generator) -> Drawn:
    return rng.random(MANY_COINS) < 0.5, np.full(MANY_COINS[1], 0.5)


def _sorted(table: str, rng: Generator) -> Drawn:
    losses, risk = sorted_losses(table, rng)
    return losses, np.full(losses.shape[1], risk)


def _trial(name: str, bound: Any, sample: Any, rng: Generator, delta: float) -> Trial | None:
    found = judged(name, bound, sample(rng), delta)
    return None if found is None else against(found.bound, found.true_risk)


def own_checks(bounds: OwnBounds, delta: float) -> Iterator[Check]:
    """The small problems, and then those that show a missing price at once."""
    for name, bound in bounds.items():
        trial: Any = functools.partial(_trial, name, bound)
        for title, problem in PROBLEMS.items():
            widest = widest_allowed(problem.n, problem.m, delta)
            yield Check(name, title, functools.partial(trial, problem.sample), widest)
        yield Check(name, "many coins", functools.partial(trial, _many_coins))
        for table in TABLES:
            yield Check(name, table, functools.partial(trial, functools.partial(_sorted, table)))
