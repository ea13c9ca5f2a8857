"""The union bound with a win-share prior. docs/half-sample.md has the proof."""

from __future__ import annotations

import bisect
import math

import numpy as np
from scipy import special

from pacbound import _checks as checks
from pacbound import _core, bounds, kernels
from pacbound._inference.certificates._certificate import Outcome, Request
from pacbound._inference.data import BinaryLosses
from pacbound._inference.families import MatrixFamily
from pacbound._rounding import BINOMIAL_TAIL
from pacbound._threads import map_tiles, spans

UNIFORM_SHARE, SUBSAMPLE_SHARE, SHUFFLES = 0.1, 0.4, 200
FIRST_RIVALS = 64  # they settle most of a lead, and the others are then counted all at once
TILE_ENTRIES = 1 << 23


class _Contest:
    """The chosen column against its rivals, on subsamples of its own wrong and right examples."""

    def __init__(self, losses: BinaryLosses, chosen: int, order: np.ndarray) -> None:
        self._bits, self._sums, self._chosen = losses.bits, losses.sums, chosen
        self._workers, self.size = losses.workers, math.ceil(SUBSAMPLE_SHARE * losses.n)
        is_wrong = losses.column(chosen)[order] > 0
        self._wrong, self._right = (
            order[is_wrong].astype(np.int32),
            order[~is_wrong].astype(np.int32),
        )
        strongest = np.argsort(self._sums, kind="stable")[: FIRST_RIVALS + 1]
        self._first = strongest[strongest != chosen]

    def _leads(self, wrong: np.ndarray, right: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        (n, m), words, count = self._bits.shape, self._bits.words, len(seeds)
        wrong, right = np.tile(wrong, (count, 1)), np.tile(right, (count, 1))
        for lists, own_seeds in zip((wrong, right), seeds.T, strict=True):
            _core.shuffle_rows(lists, self.size, np.ascontiguousarray(own_seeds))
        leads, masks = np.empty(count, np.int64), np.zeros((count, words.shape[1]), np.uint64)

        def lower(rivals: np.ndarray, rows: slice, fresh: bool) -> None:
            lists = wrong[rows], right[rows]
            _core.lower_leads(
                words, rivals, self._chosen, *lists, self.size, leads[rows], masks[rows], fresh
            )

        lower(self._first, slice(None), True)
        if m > len(self._first) + 1:
            # The errors on a mask are half of (its size + all errors - the Hamming count).
            subsamples = kernels.BitMatrix._wrap(masks, n)
            counts = kernels.hamming_counts(subsamples, self._bits, workers=1)
            counts -= (self._sums - 2 * (np.arange(m) < self._chosen)).astype(counts.dtype)
            counts[:, self._chosen] = -n - 3
            threats = counts > (subsamples.column_counts(workers=1) - 2 * leads)[:, None]
            for row in np.flatnonzero(threats.any(axis=1)).tolist():
                lower(np.flatnonzero(threats[row]), slice(row, row + 1), False)
        return leads

    def leads(self, n_wrong: int, n_right: int, seeds: np.ndarray) -> np.ndarray:
        """For each pair of seeds, the most errors with which the column still leads, or -1."""
        wrong, right = self._wrong[:n_wrong], self._right[:n_right]
        tiles = spans(len(seeds), min(TILE_ENTRIES // max(self._bits.shape), SHUFFLES // 2))
        return np.concatenate(
            map_tiles(lambda span: self._leads(wrong, right, seeds[span]), tiles, self._workers)
        )


def _counts_up_to(n: int, risk: float, level: float) -> int:
    """The number of k in 0..n with P(Binomial(n, risk) <= k) <= level."""
    return bisect.bisect_left(
        range(n), True, key=lambda k: special.betaincc(k + 1, n - k, risk) > level
    )


def cell_seeds(seed: int, cell: int) -> np.ndarray:
    """A cell's shuffles do not depend on which cells came before."""
    words = np.random.SeedSequence(seed, spawn_key=(cell,)).generate_state(2 * SHUFFLES, np.uint64)
    return words.reshape(SHUFFLES, 2)


def win_share_bound(
    losses: BinaryLosses, chosen: int, rng: np.random.Generator, delta: float
) -> float:
    n, errors, floor = losses.n, int(losses.sums[chosen]), UNIFORM_SHARE / losses.m
    if losses.m == 1 or errors == n:
        return bounds.binomial_tail(errors, n, delta)
    contest, seed = _Contest(losses, chosen, rng.permutation(n)), int(rng.integers(1 << 62))
    step = 1 / (4 * math.sqrt(n))
    edges = (
        np.sin(np.minimum(step * np.arange(math.ceil(math.pi / 2 / step) + 1), math.pi / 2)) ** 2
    )
    bound = bounds.binomial_tail(errors, n, delta, log_weight=math.log(floor))
    for cell in range(int(np.searchsorted(edges, bound)) - 1, -1, -1):
        kept = (
            _counts_up_to(n, edges[cell], delta * floor),
            n + 1 - _counts_up_to(n, edges[cell + 1], delta),
        )
        leads = contest.leads(*kept, cell_seeds(seed, cell))
        leads, counts = np.unique(leads[leads >= 0], return_counts=True)
        for _ in range(100):
            wins = (
                counts
                @ special.bdtr(leads, contest.size, bound)
                / SHUFFLES
                * (1 - 100 * BINOMIAL_TAIL)
            )
            weight = floor + (1 - UNIFORM_SHARE) * wins
            found = bounds.binomial_tail(errors, n, delta, log_weight=math.log(weight))
            if found > bound - 1e-10:
                return min(found, bound)
            if (bound := max(found, float(edges[cell]))) == edges[cell]:
                break
        else:
            break
    return bound


def win_share(family: MatrixFamily, request: Request) -> Outcome:
    losses, pick = family.losses.local(), family.minimiser()
    chosen = pick.indices[0]
    assert isinstance(losses, BinaryLosses) and chosen is not None
    checks.require(losses.n < 1 << 31, losses.n, "the number of examples", "be below 2^31")
    delta = request.budget.spend("every hypothesis, by its chance of leading on a subsample")
    return Outcome(win_share_bound(losses, chosen, request.rng, delta), pick.losses.risks[0], pick)
