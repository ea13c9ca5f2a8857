"""Points under their cuts, laid out as the kernel for trees reads them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacbound._system.memory import reserve
from pacbound._system.threads import spans

SETS = 16  # lanes of the kernel: all the points, and the others a cut each
READ_AHEAD = 8  # entries that the kernel loads past a row's end
CHUNK, MOST_TALLIED_CUTS = 1 << 14, 400  # points that fit a cache; cuts whose tallies repay it


@dataclass(frozen=True)
class Subset:
    """By cut and chunk, from `lists` on, the points where the cut is its feature's highest."""

    points: np.ndarray
    lists: np.ndarray
    chunks: int

    @property
    def members(self) -> np.ndarray:
        return self.points[self.lists[-1 - self.chunks] :]

    def where(self, mask: np.ndarray) -> Subset:
        kept = np.flatnonzero(mask.take(self.points))
        return Subset(self.points.take(kept), np.searchsorted(kept, self.lists), self.chunks)


def _listed(ranks: np.ndarray, sizes: Sequence[int], lengths: np.ndarray) -> Subset:
    """Points with equally many entries are adjacent, so that the kernel's loop is predicted."""
    n, count = len(lengths), sum(sizes)
    chunks = spans(n, CHUNK if n > 4 * CHUNK and count <= MOST_TALLIED_CUTS else n)
    pieces: list[list[np.ndarray]] = [[] for _ in range(count + 1)]
    for chunk in chunks:
        later = lengths[chunk].astype(np.min_scalar_type(len(sizes)))
        by_length, lists = np.argsort(later, kind="stable"), iter(pieces)
        points, later = (chunk.start + by_length).astype(np.int32), later[by_length]
        for row, size in zip(ranks[:, points], sizes, strict=True):
            later -= row > 0
            ends = np.cumsum(np.bincount(row, minlength=size + 1))
            for piece in np.split(points[np.lexsort((later, row))], ends)[1:-1]:
                next(lists).append(piece)
        next(lists).append(points)
    flat = [piece for lists_of_cut in pieces for piece in lists_of_cut]
    return Subset(np.concatenate(flat), np.cumsum([0, *map(len, flat)]), len(chunks))


class Cuts:
    """Points as the kernel reads them. `ranks[f, i]` counts feature f's cuts that hold on i."""

    def __init__(self, ranks: np.ndarray, sizes: Sequence[int]) -> None:
        self.ranks, self.count, n = ranks, int(sum(sizes)), ranks.shape[1]
        self.features = np.repeat(np.arange(len(sizes)), sizes)
        starts = np.cumsum([0, *sizes], dtype=np.int32)
        self.firsts = np.append(starts[self.features], starts[-1])
        self.steps = np.arange(self.count) - self.firsts[:-1]
        self.blocks = spans(self.count, SETS - 1)
        reserve(16 * (len(sizes) + 2) * n, "the index of the points by their cuts")
        table = np.full((n, len(sizes) + 2), -1, np.int32)
        table[:, 0], table[:, -2:0:-1] = self.count, (starts[:-1, None] - 1 + ranks).T
        is_entry = np.ones(table.shape, bool)
        is_entry[:, -2:0:-1] = ranks.T > 0
        lengths = is_entry.sum(axis=1)
        self.entries = np.pad(table[is_entry], (0, READ_AHEAD))
        self.rows = np.cumsum(lengths) - lengths
        self.everything = _listed(ranks, sizes, lengths - 2)
        self.pairs = float(np.sum((lengths - 1.0) ** 2)) / 2
        self._sets: dict[int, np.ndarray] = {}

    @property
    def is_swept(self) -> np.ndarray:
        """For two cuts, whether the second is computed under the first, and not the other way."""
        blocks = np.arange(self.count) // (SETS - 1)
        return blocks[:, None] <= blocks

    def holds(self, cut: int) -> np.ndarray:
        return self.ranks[self.features[cut]] > self.steps[cut]

    def sets(self, block: int) -> np.ndarray:
        if block not in self._sets:
            bits = np.ones(self.ranks.shape[1], np.uint16)
            for lane, cut in enumerate(range(self.count)[self.blocks[block]], 1):
                bits += self.holds(cut) * np.uint16(1 << lane)
            self._sets[block] = bits
        return self._sets[block]

    def calls(self, depth: int) -> float:
        """Of the kernel, in one search."""
        if depth < 3:
            return 1
        return (
            (len(self.blocks) + (depth > 3))
            / (1 + (depth > 3))
            * math.exp(min((depth - 3) * math.log(2 * self.count), 600))
        )

    def seconds(self, depth: int) -> float:
        """Roughly, for the best tree on one core."""
        share = 0.5 ** max(depth - 3, 0)
        return self.calls(depth) * (3e-9 * self.pairs * share + 1.2e-8 * self.count**2 + 5e-5)
