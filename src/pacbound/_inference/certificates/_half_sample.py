"""The union bound with a half-sample prior. docs/half-sample.md has the proof."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from pacbound import bounds
from pacbound._engine import NO_ROW, Walk
from pacbound._inference.certificates._certificate import Outcome, Request
from pacbound._inference.data import BinaryLosses
from pacbound._inference.families import MatrixFamily
from pacbound._numerics.rounding import RIVAL_SUM, log_gamma_error
from pacbound._numerics.terms import log_choose

UNIFORM_SHARE = 0.1
# A table of g(x)/g(reference) serves the steps whose own g is within exp(-SEGMENT) of the
# reference. Entries are clipped at exp(+-CLIP), which changes a weight by under exp(-100).
SEGMENT, CLIP = 200.0, 350.0


def _log_g(errors: np.ndarray | int) -> np.ndarray:
    return -2 * np.sqrt(errors + 20.0)


def _segments(steps: int, half: int) -> list[tuple[slice, np.ndarray]]:
    """Ranges of steps, each starting at a whole word, with their tables."""
    log_g, found, start = _log_g(np.arange(half + 1)), [], 0
    while start < steps:
        reach = int(np.searchsorted(-log_g, SEGMENT - log_g[start]))
        stop = steps if reach >= steps else reach // 64 * 64
        found.append((slice(start, stop), np.exp(np.clip(log_g - log_g[start], -CLIP, CLIP))))
        start = stop
    return found


def half_sample_weights(
    losses: BinaryLosses, chosen: int, order: np.ndarray, steps: int
) -> np.ndarray:
    """q_0 .. q_(steps - 1) for the chosen column, with the examples taken in the given order.

    From one i to the next, a rival's count gains the next example that the chosen column gets
    wrong and loses the last one that it gets right: a walk, over two gathered sets of rows.
    """
    half = (losses.n + 1) // 2
    is_wrong = losses.column(chosen)[order] > 0
    wrong, right = order[is_wrong][:half], order[~is_wrong][:half]
    gained, lost = np.full(half, NO_ROW), np.full(half, NO_ROW)
    gained[: len(wrong)] = wrong
    lost[half - len(right) :] = right[::-1]
    segments = _segments(steps, half)
    walk = Walk(right, gained, lost, losses.n, segments)
    total = walk.rival_sums(lambda span: losses.take(span).bits, losses.m, chosen, losses.workers)
    for span, table in segments:
        total[span] /= table[span]
    return UNIFORM_SHARE / losses.m + (1 - UNIFORM_SHARE) / (1 + total * (1 + RIVAL_SUM))


def half_sample_bound(losses: BinaryLosses, chosen: int, order: np.ndarray, delta: float) -> float:
    n, half, errors = losses.n, (losses.n + 1) // 2, int(losses.sums[chosen])
    if losses.m == 1 or errors == n:
        return bounds.binomial_tail(errors, n, delta)
    floor = UNIFORM_SHARE / losses.m
    # Every q is at least the floor, so the iteration may start from that bound instead of from 1.
    bound = bounds.binomial_tail(errors, n, delta, log_weight=math.log(floor))
    # Beyond these steps the binomial mass is below exp(-50), and q is replaced by the floor.
    i = np.arange(min(half, math.ceil(half * bound + 5 * math.sqrt(half))) + 1)
    gains = np.minimum.accumulate(half_sample_weights(losses, chosen, order, len(i))) - floor
    log_ways = log_choose(half, i) - log_gamma_error(half)
    for _ in range(100):
        chances = np.exp(log_ways + special.xlogy(i, bound) + special.xlog1py(half - i, -bound))
        weight = min(floor + np.sum(chances * gains), 1)
        previous, bound = bound, bounds.binomial_tail(errors, n, delta, log_weight=math.log(weight))
        if bound > previous - 1e-10:
            break
    return bound


def half_sample(family: MatrixFamily, request: Request) -> Outcome:
    losses, pick = family.losses.local(), family.minimiser()
    chosen = pick.indices[0]
    assert isinstance(losses, BinaryLosses) and chosen is not None
    delta = request.budget.spend("every model, by its chance of doing well on half the sample")
    bound = half_sample_bound(losses, chosen, request.rng.permutation(family.n), delta)
    return Outcome(bound, pick.losses.risks[0], pick)
