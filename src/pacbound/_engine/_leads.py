"""How many errors one column can make on a subsample, and still have the fewest.

The subsample with *lead* i holds the first i of the rows that the chosen column gets wrong, and the
first size - i of those that it gets right, as far as the two lists reach.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pacbound import _core
from pacbound._engine._bitmatrix import BitMatrix
from pacbound._system.threads import map_tiles, shared_spans, spans

STRONGEST_RIVALS = 64  # they settle most of a lead, and the others are then counted all at once
HELD_ENTRIES = 1 << 25  # of the shuffled lists, and of the table of threats
SHUFFLED_IN_TILE = 1 << 16, 1 << 22  # rows; the least and the most
COUNTED_IN_TILE = 1 << 22, 1 << 26  # pairs of words


@dataclass(frozen=True)
class _Subsamples:
    """A row for each shuffle: its two lists, its lead, and the mask of its rows at that lead."""

    wrong: np.ndarray
    right: np.ndarray
    leads: np.ndarray
    masks: np.ndarray


class Contest:
    """The chosen column against all others, on subsamples of `size` rows.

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
