"""The union bound with a win-share prior.

A model's share of delta is its chance of leading on a subsample. The steps named here are those of
the proof under "The win-share bound" in docs/half-sample.md.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from pacbound import _core, bounds
from pacbound._base import checks
from pacbound._base.rounding import BINOMIAL_TAIL
from pacbound._base.threads import map_tiles, shared_spans, spans
from pacbound._inference.certify.certificate import Outcome, Request
from pacbound._inference.data.losses import BinaryLosses
from pacbound._inference.families.matrix_family import MatrixFamily
from pacbound.kernels._distances.bit_matrix import BitMatrix

UNIFORM_SHARE = 0.1  # gamma: the part of the prior that every model has alike
SUBSAMPLE_SHARE = 0.4
SHUFFLES = 200
# Every iterate is a valid bound, so these two only decide when to stop trying.
MOST_ITERATIONS = 100
LEAST_GAIN = 1e-10
Weight = Callable[[float], float]  # from a limit on the true risk, a share of delta
STRONGEST_RIVALS = 64  # they settle most of a lead, and the others are then counted all at once
HELD_ENTRIES = 1 << 25  # of the shuffled lists, and of the table of threats
SHUFFLED_IN_TILE = 1 << 16, 1 << 22  # rows; the least and the most
COUNTED_IN_TILE = 1 << 22, 1 << 26  # pairs of words


def _cell_edges(n: int) -> np.ndarray:
    """Cells that cover [0, 1], each about half a standard deviation of the empirical risk wide."""
    step = 1 / (4 * math.sqrt(n))
    angles = step * np.arange(math.ceil(math.pi / 2 / step) + 1)
    return np.sin(np.minimum(angles, math.pi / 2)) ** 2


def _unlikely_counts(n: int, risk: float, level: float) -> int:
    """The number of k in 0..n with P(Binomial(n, risk) <= k) <= level."""
    return bisect.bisect_left(
        range(n), True, key=lambda k: special.betaincc(k + 1, n - k, risk) > level
    )


def _kept_lengths(n: int, low: float, high: float, delta: float, floor: float) -> tuple[int, int]:
    """Step 2: the lengths a and b, which the two lists reach whenever the bound is in this cell.

    They depend on the cell alone, and so that much of each list may be reshuffled.
    """
    wrong = _unlikely_counts(n, low, delta * floor)
    right = n + 1 - _unlikely_counts(n, high, delta)
    return wrong, right


def cell_seeds(seed: int, cell: int) -> np.ndarray:
    """A cell's shuffles do not depend on which cells came before."""
    words = np.random.SeedSequence(seed, spawn_key=(cell,)).generate_state(2 * SHUFFLES, np.uint64)
    return words.reshape(SHUFFLES, 2)


def _estimated_prior(leads: np.ndarray, size: int, floor: float) -> Weight:
    """Step 3: v(t), which is at most the estimate of the prior weight if the true risk is <= t."""
    distinct, counts = np.unique(leads[leads >= 0], return_counts=True)

    def weight(risk: float) -> float:
        wins = counts @ special.bdtr(distinct, size, risk) / SHUFFLES
        wins *= 1 - 100 * BINOMIAL_TAIL  # bdtr is less accurate than SciPy's incomplete beta
        return floor + (1 - UNIFORM_SHARE) * wins

    return weight


def _descend(bound: float, edge: float, tighten: Callable[[float], float]) -> tuple[float, bool]:
    """Step 4: iterates within one cell. Also says whether the bound left it at its lower edge."""
    for _ in range(MOST_ITERATIONS):
        tighter = tighten(bound)
        if tighter > bound - LEAST_GAIN:
            return min(tighter, bound), False
        if tighter <= edge:
            return edge, True
        bound = tighter
    return bound, False


def _first_minimiser(totals: np.ndarray, places: np.ndarray) -> int:
    """The bound holds for every model, so of those that tie it may take the one that wins ties."""
    tied = np.flatnonzero(totals == totals.min())
    return int(tied[places[tied].argmin()])


def _bound(
    losses: BinaryLosses,
    chosen: int,
    order: np.ndarray,
    places: np.ndarray,
    seed: int,
    delta: float,
) -> float:
    n, errors = losses.n, int(losses.sums[chosen])
    if losses.m == 1 or errors == n:
        return bounds.binomial_tail(errors, n, delta)

    is_wrong = losses.column(chosen)[order] > 0
    wrong, right = order[is_wrong], order[~is_wrong]
    size = math.ceil(SUBSAMPLE_SHARE * n)
    search = LeadSearch(losses.bits, losses.sums, chosen, places < places[chosen], size)
    floor, edges = UNIFORM_SHARE / losses.m, _cell_edges(n)

    def limit(weight: float) -> float:
        return bounds.binomial_tail(errors, n, delta, log_weight=math.log(weight))

    def through(cell: int, bound: float) -> tuple[float, bool]:
        a, b = _kept_lengths(n, edges[cell], edges[cell + 1], delta, floor)
        leads = search.leads(wrong[:a], right[:b], cell_seeds(seed, cell), losses.workers)
        prior = _estimated_prior(leads, size, floor)
        return _descend(bound, float(edges[cell]), lambda risk: limit(prior(risk)))

    bound = limit(floor)
    for cell in reversed(range(np.searchsorted(edges, bound))):
        bound, has_left = through(cell, bound)
        if not has_left:
            break
    return bound


def win_share(family: MatrixFamily, request: Request) -> Outcome:
    losses = family.losses.local()
    assert isinstance(losses, BinaryLosses)
    checks.require(losses.n < 1 << 31, losses.n, "the number of examples", "be below 2^31")
    delta = request.budget.spend("every model, by its chance of leading on a subsample")

    order = request.rng.permutation(losses.n)
    seed = int(request.rng.integers(1 << 62))
    # Step 1: ties go to the earlier place. The columns' own order may come from their results.
    places = request.rng.permutation(losses.m)

    chosen = _first_minimiser(losses.sums, places)
    pick = family.picks(np.array([chosen]))
    return Outcome(_bound(losses, chosen, order, places, seed, delta), pick.losses.risks[0], pick)


@dataclass(frozen=True)
class _Subsamples:
    """A row for each shuffle: its two lists, its lead, and the mask of its rows at that lead."""

    wrong: np.ndarray
    right: np.ndarray
    leads: np.ndarray
    masks: np.ndarray


class LeadSearch:
    """How many errors the chosen column can make on a subsample of `size` rows, and still win.

    `totals` are the columns' errors. `wins_ties` marks the rivals that beat it with as many errors.
    """

    def __init__(
        self, losses: BitMatrix, totals: np.ndarray, chosen: int, wins_ties: np.ndarray, size: int
    ) -> None:
        self.size = size
        self._losses = losses
        self._totals = totals
        self._chosen = chosen
        self._wins_ties = wins_ties.astype(np.uint8)
        strongest = np.argsort(totals, kind="stable")[: STRONGEST_RIVALS + 1]
        self._strongest = strongest[strongest != chosen]

    def _lower(self, found: _Subsamples, rivals: np.ndarray, which: slice, *, fresh: bool) -> None:
        lists = found.wrong[which], found.right[which], self.size
        state = found.leads[which], found.masks[which]
        _core.lower_leads(self._losses._words, rivals, self._wins_ties, *lists, *state, fresh)

    def _against_the_strongest(
        self, wrong: np.ndarray, right: np.ndarray, seeds: np.ndarray, workers: int | None
    ) -> _Subsamples:
        count = len(seeds)
        found = _Subsamples(
            np.empty((count, len(wrong)), np.int32),
            np.empty((count, len(right)), np.int32),
            np.empty(count, np.int64),
            np.zeros((count, self._losses._words.shape[1]), np.uint64),
        )

        def draw(which: slice) -> None:
            _core.shuffle_rows(wrong, self.size, seeds[which, 0], found.wrong[which])
            _core.shuffle_rows(right, self.size, seeds[which, 1], found.right[which])
            self._lower(found, self._strongest, which, fresh=True)

        least, most = (rows // self._losses.shape[0] for rows in SHUFFLED_IN_TILE)
        map_tiles(draw, shared_spans(count, least, most, workers), workers)
        return found

    def _threats(self, found: _Subsamples, workers: int | None) -> np.ndarray:
        """For each subsample and each column, whether that column beats the chosen one there."""
        words, subsamples = self._losses._words, BitMatrix._wrap(found.masks, self._losses.shape[0])
        # Twice a column's errors on a subsample is size + total - Hamming count. So it has fewer
        # than lead + wins_ties where count - (total - 2 wins_ties) exceeds size - 2 lead.
        limits = subsamples.column_counts(workers=1) - 2 * found.leads
        handicaps = self._totals.astype(np.int64) - 2 * self._wins_ties
        threats = np.empty((len(limits), len(words)), np.uint8)

        def test(rivals: slice) -> None:
            counts = np.empty(threats[:, rivals].shape, np.int32)
            _core.hamming(found.masks, words[rivals], counts, False)
            _core.mark_threats(counts, handicaps[rivals], limits, threats[:, rivals])

        least, most = (pairs // found.masks.size for pairs in COUNTED_IN_TILE)
        map_tiles(test, shared_spans(len(words), least, most, workers), workers)
        threats[:, self._chosen] = False
        return threats.view(bool)

    def _leads(
        self, wrong: np.ndarray, right: np.ndarray, seeds: np.ndarray, workers: int | None
    ) -> np.ndarray:
        found = self._against_the_strongest(wrong, right, seeds, workers)
        has_weaker_rivals = self._losses.shape[1] > len(self._strongest) + 1
        if has_weaker_rivals:
            threats = self._threats(found, workers)
            for row in np.flatnonzero(threats.any(axis=1)).tolist():
                self._lower(found, np.flatnonzero(threats[row]), slice(row, row + 1), fresh=False)
        return found.leads

    def leads(
        self, wrong: np.ndarray, right: np.ndarray, seeds: np.ndarray, workers: int | None
    ) -> np.ndarray:
        """The largest lead at which the chosen column wins, or -1, for each shuffle of the lists.

        A row of `seeds` shuffles the wrong list by its first entry, and the right by its second.
        """
        lists = wrong.astype(np.int32), right.astype(np.int32)
        batches = spans(len(seeds), HELD_ENTRIES // max(self._losses.shape))
        return np.concatenate([self._leads(*lists, seeds[batch], workers) for batch in batches])
