"""The union bound with a half-sample prior. docs/half-sample.md has the proof."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from pacbound import _core, bounds
from pacbound._base.rounding import RIVAL_SUM, log_gamma_error
from pacbound._base.threads import map_tiles, spans
from pacbound._inference.certify.certificate import Outcome, Request
from pacbound._inference.data.losses import BinaryLosses
from pacbound._inference.families.matrix_family import MatrixFamily
from pacbound.bounds._formula import log_choose
from pacbound.kernels._distances.bit_matrix import BitMatrix
from pacbound.kernels._distances.products import take_rows

UNIFORM_SHARE = 0.1
# A table of g(x)/g(reference) serves the steps whose own g is within exp(-SEGMENT) of the
# reference. Entries are clipped at exp(+-CLIP), which changes a weight by under exp(-100).
SEGMENT, CLIP = 200.0, 350.0
NO_ROW = -1  # stands for a row of zeros
TILE_ENTRIES = 1 << 25
TILES_AT_ONCE = 64  # each holds a sum for every step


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


def _whole_words(rows: np.ndarray, steps: int) -> np.ndarray:
    length = -(-steps // 64) * 64
    return np.pad(rows[:length], (0, max(length - len(rows), 0)), constant_values=NO_ROW)


class Walk:
    """The subsample starts as the rows `first`, of n. Step i adds gained[i] and drops lost[i].

    A segment is a range of steps that starts on a whole word, with the function's table for them.
    """

    def __init__(
        self,
        first: np.ndarray,
        gained: np.ndarray,
        lost: np.ndarray,
        n: int,
        segments: list[tuple[slice, np.ndarray]],
    ) -> None:
        self._segments = segments
        self._steps = segments[-1][0].stop
        self._rows = np.concatenate([_whole_words(x, self._steps) for x in (gained, lost)])
        self._is_first = np.zeros(n, bool)
        self._is_first[first] = True

    def _sums(self, bits: BitMatrix) -> np.ndarray:
        errors = (bits & self._is_first).column_counts(workers=1)
        rises, falls = np.split(take_rows(bits.words, self._rows, 1), 2, axis=1)
        sums = np.zeros(self._steps)
        for span, table in self._segments:
            word = span.start // 64
            _core.walk_sums(rises[:, word:], falls[:, word:], table, errors, sums[span])
        return sums

    def rival_sums(
        self, block: Callable[[slice], BitMatrix], columns: int, chosen: int, workers: int | None
    ) -> np.ndarray:
        """At each step, over all columns but the chosen one. `block` gives a span of them."""
        width = max(TILE_ENTRIES // len(self._is_first) // 64, 1) * 64
        after = range(chosen + 1, columns, width)
        tiles = spans(chosen, width) + [slice(at, min(at + width, columns)) for at in after]
        total = np.zeros(self._steps)
        for batch in spans(len(tiles), TILES_AT_ONCE):
            parts = map_tiles(lambda span: self._sums(block(span)), tiles[batch], workers)
            total += np.sum(parts, axis=0)
        return total
