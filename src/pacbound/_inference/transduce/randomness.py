"""Whether the sample refutes that the labelled points were drawn at random.

Each test refuses a random split with a probability of at most FALSE_REFUSAL, by Serfling's
inequality: of k points drawn from N, the number that are marked departs from its mean by t with a
probability of at most 2 exp(-2 t^2 / v), where v = k (N - k + 1) / N.
"""

from __future__ import annotations

import math

import numpy as np

from pacbound._base.rounding import Numbers
from pacbound._inference.data.refutations import FALSE_REFUSAL
from pacbound._inference.transduce.pool import Form, Pool

STRETCHES = 32  # into which the rows are cut, to see whether something drifts along them
WAY_ON = (
    "so no bound on the test points follows. Choose the points to label at random, as in "
    "labelled=np.random.default_rng().permutation({size})[:{n}]"
)


def _largest_departure(drawn: Numbers, size: int, log_tests: float) -> Numbers:
    variance = drawn * (size - drawn + 1) / size
    return np.sqrt(variance * (log_tests + math.log(2 / FALSE_REFUSAL)) / 2)


def _tells_the_parts_apart(pool: Pool, log_pools: float) -> bool:
    """Whether a member predicts 1 far more often in one part than in the other."""
    part = min(pool.labelled, pool.test, key=len)
    limit = _largest_departure(len(part), pool.size, pool.log_dichotomies + log_pools)
    if limit >= len(part):
        return False
    cost = np.zeros(pool.blocks * pool.size)
    cost[: pool.size] = -len(part) / pool.size
    cost[part] += 1
    departure = Form(cost, 0.0)
    if (values := pool.at_each_member(departure)) is None:
        values = np.array([departure(pool.cls.argmin(sign * cost).labels) for sign in (1, -1)])
    return bool(np.abs(values).max() > limit)


def _drifts(marked: np.ndarray, size: int, tests: int = 1) -> bool:
    """Whether the marked positions, in rising order, crowd into a first or a last stretch."""
    ends = np.arange(1, STRETCHES) * size // STRETCHES
    departures = np.searchsorted(marked, ends) - ends * len(marked) / size
    limits = _largest_departure(ends, size, math.log(STRETCHES * tests))
    return bool(np.any(np.abs(departures) > limits))


def _is_a_stretch_of_sorted_rows(pool: Pool) -> bool:
    """The first rows are as good as random ones if the rows' own order is, so both must fail."""
    if not _drifts(pool.test, pool.size):
        return False
    in_order = pool.ones.reshape(pool.blocks, -1)[:, np.argsort(pool.labelled)]
    return any(_drifts(np.flatnonzero(ones), pool.n, pool.blocks) for ones in in_order)


def require_random_split(pools: list[Pool]) -> None:
    way_on = WAY_ON.format(size=pools[0].size, n=pools[0].n)
    if _is_a_stretch_of_sorted_rows(pools[0]):
        raise ValueError(
            "the labelled points are not a random part of all the points: they lie together, and "
            f"their labels show that the rows are sorted, {way_on}"
        )
    if any(_tells_the_parts_apart(pool, math.log(len(pools))) for pool in pools):
        raise ValueError(
            "the labelled points are not a random part of all the points, or the models were "
            f"fitted to them: one of the models tells them from the test points, {way_on}"
        )
