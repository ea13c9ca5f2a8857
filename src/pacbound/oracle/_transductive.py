"""Transductive quantities that use the test labels. `y` labels all the points here."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import bounds
from pacbound._inference.transduction import Pool, Split
from pacbound._terms import width_price


def _both_halves(
    cls: Any, y: ArrayLike, labelled: ArrayLike, positive: object
) -> tuple[Pool, Pool]:
    """The pool as it was split, and with its halves exchanged."""

    def pool(points: ArrayLike) -> Pool:
        split = Split.read(cls, y, points, positive, None, None)
        checks.require(len(split.pools) == 1, len(split.pools), "the number of classes", "be 1")
        return split.pools[0]

    training = pool(labelled)
    checks.check_length(checks.as_array(y, "y"), "y", training.size, "point, test points included")
    if 2 * training.n != training.size:
        raise ValueError(
            f"this needs equal halves, but {training.n} of {training.size} are labelled"
        )
    return training, pool(training.test)


def improvement_guarantee(
    cls: Any,
    y: ArrayLike,
    *,
    labelled: ArrayLike,
    delta: float = 0.05,
    positive: object = None,
) -> float:
    """G: a bound on the mean test error of successive improvement's last posterior.

    It is the least value over a grid of l with 6 sqrt(e) l in [sqrt(n), n]. `transduce` runs the
    algorithm at half of its own delta.
    """
    test = _both_halves(cls, y, labelled, positive)[1]
    n, price = test.n, width_price(test.n, checks.check_delta(delta))

    def at(temperature: float) -> float:
        energy = temperature * test.risk
        distance = test.distance(test.cls.marginals(energy.cost))
        plain = test.log_partition(energy)
        tilt = 72 * math.sqrt(math.e) * temperature**2 / n
        moment = test.log_partition(energy + -tilt * distance) - plain
        return float((moment + price) / 2 - plain) / temperature

    return min(map(at, np.geomspace(math.sqrt(n), n, 32) / (6 * math.sqrt(math.e))))


def localized_vc(
    cls: Any,
    y: ArrayLike,
    *,
    labelled: ArrayLike,
    delta: float = 0.05,
    temperature: float | None = None,
    positive: object = None,
) -> float:
    """The localized VC bound on the empirical minimiser's test error less the best test error.

    With a `temperature` fixed in advance, a member's complexity is the log of the sum over members
    of exp(-temperature (their total error less its own)), total meaning training plus test. Without
    one, the best on a grid is taken, at the extra price log(1 + 2 log H).
    """
    training, test = _both_halves(cls, y, labelled, positive)
    total, log_size = training.risk + test.risk, training.cls.log_size
    chosen, best = training.minimiser().labels, test.minimiser().labels

    def complexity(heat: float) -> float:
        return 2 * (training.log_partition(heat * total) + log_size) + heat * (
            total(chosen) + total(best)
        )

    if temperature is None:
        grid = [0.0, *np.geomspace(1, 8 * training.n, 48)]
        nats = min(map(complexity, grid)) + math.log1p(2 * log_size)
    else:
        nats = complexity(checks.check_positive(temperature, "temperature"))
    distance = min(max(training.distance(chosen)(best), 0), 1)
    width = bounds.transductive_vc(distance, max(nats, 0) / 2, training.n, delta)
    return training.risk(chosen) - training.risk(best) + width
