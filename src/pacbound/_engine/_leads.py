"""How many errors one column can make on a subsample, and still have the fewest.

The subsample with *lead* i holds the first i of the rows that the chosen column gets wrong, and the
first size - i of those that it gets right, as far as the two lists reach.
"""

from __future__ import annotations

import numpy as np

from pacbound import _core
from pacbound._engine._bitmatrix import BitMatrix
from pacbound._engine._hamming import count_differences
from pacbound._system.threads import map_tiles, spans

STRONGEST_RIVALS = 64  # they settle most of a lead, and the others are then counted all at once
TILE_ENTRIES = 1 << 23
MOST_SHUFFLES_IN_TILE = 100


def _shuffled(rows: np.ndarray, count: int, seeds: np.ndarray) -> np.ndarray:
    """A copy of the list for each seed, with its first `count` entries drawn at random."""
    copies = np.tile(rows.astype(np.int32), (len(seeds), 1))
    _core.shuffle_rows(copies, count, np.ascontiguousarray(seeds))
    return copies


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

    def _threats(self, masks: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """For each subsample and each column, whether that column beats the chosen one there."""
        subsamples = BitMatrix._wrap(masks, self._losses.shape[0])
        sizes = subsamples.column_counts(workers=1)
        # Twice a column's errors on a subsample is size + total - Hamming count. So it has fewer
        # than lead + wins_ties where count - (total - 2 wins_ties) exceeds size - 2 lead.
        counts = count_differences(subsamples, self._losses, 1)
        counts -= (self._totals - 2 * self._wins_ties).astype(counts.dtype)
        threats = counts > (sizes - 2 * leads)[:, None]
        threats[:, self._chosen] = False
        return threats

    def _leads(self, wrong: np.ndarray, right: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        words = self._losses.words
        wrong_lists = _shuffled(wrong, self.size, seeds[:, 0])
        right_lists = _shuffled(right, self.size, seeds[:, 1])
        leads = np.empty(len(seeds), np.int64)
        masks = np.zeros((len(seeds), words.shape[1]), np.uint64)

        def lower(rivals: np.ndarray, which: slice, *, fresh: bool) -> None:
            lists = wrong_lists[which], right_lists[which], self.size
            _core.lower_leads(
                words, rivals, self._wins_ties, *lists, leads[which], masks[which], fresh
            )

        lower(self._strongest, slice(None), fresh=True)
        has_weaker_rivals = len(words) > len(self._strongest) + 1
        if has_weaker_rivals:
            threats = self._threats(masks, leads)
            for row in np.flatnonzero(threats.any(axis=1)).tolist():
                lower(np.flatnonzero(threats[row]), slice(row, row + 1), fresh=False)
        return leads

    def leads(
        self, wrong: np.ndarray, right: np.ndarray, seeds: np.ndarray, workers: int | None
    ) -> np.ndarray:
        """The largest lead at which the chosen column wins, or -1, for each shuffle of the lists.

        A row of `seeds` shuffles the wrong list by its first entry, and the right by its second.
        """
        step = min(TILE_ENTRIES // max(self._losses.shape), MOST_SHUFFLES_IN_TILE)
        tiles = spans(len(seeds), step)
        return np.concatenate(
            map_tiles(lambda s: self._leads(wrong, right, seeds[s]), tiles, workers)
        )
