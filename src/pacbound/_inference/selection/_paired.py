"""Gaffke's bound on the difference of two columns: who beats whom, and by how much at most.

Column k beats j at a level if the upper limit for R(k) - R(j) is at most 0. For 0/1 losses that is
the exact sign test.
"""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import special

from pacbound._engine import Points, gaffke_limits, gaffke_log_tails, squared_differences
from pacbound._inference.data import BinaryLosses, LocalLosses, RealLosses
from pacbound._numerics.rounding import MEAN_OF_TERMS
from pacbound._system.memory import allocate
from pacbound._system.threads import map_tiles, spans

BLOCK = 512


def _log_tail_ceiling(total: np.ndarray, square: np.ndarray, n: int) -> np.ndarray:
    """Chernoff's bound on log G(-d, 1), from the sums of d >= -1 and of its squares."""
    lead, spread = np.maximum(total - n * MEAN_OF_TERMS - 1, 0), square + n * MEAN_OF_TERMS + 1
    return spread * np.log1p(lead / spread) - lead


class Paired(ABC):
    """`sizes` are those of the clusters, where the rows count by them."""

    pairs_in_tile: int  # times the number of rows

    def __init__(self, losses: LocalLosses, sizes: np.ndarray | None) -> None:
        self.losses, self.sizes, self.sums = losses, sizes, losses.sums
        self.order = np.argsort(self.sums, kind="stable")
        self.side = min(BLOCK, max(math.isqrt(self.pairs_in_tile // losses.n), 8))

    @staticmethod
    def of(losses: Any, sizes: np.ndarray | None) -> Paired:
        return (_BinaryPaired if losses.binary else _RealPaired)(losses, sizes)

    @abstractmethod
    def _squares(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The sums of squared differences."""

    @abstractmethod
    def _points(self, columns: np.ndarray, reference: int, sign: int) -> tuple[Points, int]:
        """The differences sign * (column - reference), and how many values stand for each."""

    @abstractmethod
    def _beaten(self, suspects: np.ndarray, rivals: np.ndarray, level: float) -> np.ndarray:
        """For each suspect and rival, whether the rival beats it."""

    @abstractmethod
    def _unbeaten(self, suspects: np.ndarray, rivals: list[np.ndarray], level: float) -> np.ndarray:
        """The suspects that remain after meeting each block of rivals in turn."""

    def limits(self, columns: np.ndarray, reference: int, sign: int, level: float) -> np.ndarray:
        """Upper limits for sign * (R(column) - R(reference))."""
        points, width = self._points(columns, reference, sign)
        found = gaffke_limits(points, (len(columns), width), self.sizes, level, self.losses.workers)
        return np.where(columns == reference, 0.0, found)

    def survivors(self, level: float) -> np.ndarray:
        """Columns meet their rivals from the best down, so that most leave after the first few."""

        def survive(span: slice) -> np.ndarray:
            rivals = [self.order[block] for block in [slice(0, 1), *spans(span.stop, self.side)]]
            return self._unbeaten(self.order[span], rivals, level)

        tiles = spans(self.losses.m, self.side)[::-1]
        return np.sort(np.concatenate(map_tiles(survive, tiles, self.losses.workers)))

    def regret(self, leader: int, kept: np.ndarray, level: float) -> float:
        """The largest limit for R(leader) - R(k) over the kept k, and at least 0."""
        if not len(rivals := kept[kept != leader]):
            return 0.0
        n, totals = self.losses.n, self.sums[leader] - self.sums[rivals]
        squares = self._squares(np.array([leader]), rivals)[0]
        likeliest = np.argmax(totals - special.ndtri(level) * np.sqrt(squares))
        most = max(self.limits(rivals[[likeliest]], leader, -1, level)[0], 0.0)
        if self.sizes is None and most < 1:  # a rival whose limit is proved lower needs no root
            shifted = (squares - 2 * most * totals + n * most**2) / (1 - most) ** 2
            ceilings = _log_tail_ceiling((n * most - totals) / (1 - most), shifted, n)
            rivals = rivals[ceilings > math.log(level)]
        return float(self.limits(rivals, leader, -1, level).max(initial=most))

    def victories(self, level: float) -> np.ndarray:
        """[j, k] is whether the k-th of `order` beats the j-th. Only an earlier one can."""
        m = self.losses.m
        beaten = allocate((m, m), bool, "best_set needs no table of pairs")
        beaten.fill(False)

        def test(tile: tuple[slice, slice]) -> None:
            beaten[tile] = self._beaten(self.order[tile[0]], self.order[tile[1]], level)

        blocks = spans(m, self.side)
        tiles = [(down, across) for at, down in enumerate(blocks) for across in blocks[: at + 1]]
        map_tiles(test, tiles, self.losses.workers)
        return beaten


class _SignTest:
    """For each number of disagreements, the least lead in errors that rejects; filled on demand."""

    def __init__(self, n: int, level: float) -> None:
        self._leads, self._level = np.zeros(n + 1, np.int32 if n < 1 << 30 else np.int64), level

    def _solve(self, differing: np.ndarray) -> np.ndarray:
        def rejects(losses: np.ndarray) -> np.ndarray:
            tail = special.betainc(
                np.maximum(losses, 1), np.maximum(differing - losses + 1, 1), 0.5
            )
            return (losses > differing) | ((2 * losses > differing) & (tail <= self._level))

        guess = (differing + 1 - special.ndtri(self._level) * np.sqrt(differing)) / 2
        least = np.minimum(np.ceil(guess).astype(np.int64), differing + 1)
        while (step := ~rejects(least) * 1 - rejects(least - 1)).any():
            least += step
        return 2 * least - differing

    def leads(self, differing: np.ndarray) -> np.ndarray:
        leads = self._leads[differing]
        if not leads.all():
            missing = np.flatnonzero(np.bincount(differing[leads == 0]))
            self._leads[missing] = self._solve(missing)
            leads = self._leads[differing]
        return leads


class _BinaryPaired(Paired):
    losses: BinaryLosses
    pairs_in_tile = 1 << 32

    def __init__(self, losses: LocalLosses, sizes: np.ndarray | None) -> None:
        super().__init__(losses, sizes)
        self._test = functools.cache(functools.partial(_SignTest, losses.n))

    def _squares(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.losses.take(columns).differences(self.losses.take(rows))

    def _points(self, columns: np.ndarray, reference: int, sign: int) -> tuple[Points, int]:
        differing = self._squares(np.array([reference]), columns)[0]
        above = (differing + sign * (self.sums[columns] - self.sums[reference])) / 2
        counts = np.column_stack([above, differing - above, self.losses.n - differing])
        values = np.tile([1.0, -1.0, 0.0], (len(columns), 1))
        return lambda span: (values[span], counts[span]), 3

    def _least_losses(self, suspects: np.ndarray, rivals: np.ndarray, level: float) -> np.ndarray:
        """The error count from which each suspect would be beaten by each rival."""
        leads = self._test(level).leads(self._squares(suspects, rivals))
        leads += self.sums[rivals].astype(leads.dtype)
        return leads

    def _beaten(self, suspects: np.ndarray, rivals: np.ndarray, level: float) -> np.ndarray:
        least = self._least_losses(suspects, rivals, level)
        return least <= self.sums[suspects, None].astype(least.dtype)

    def _unbeaten(self, suspects: np.ndarray, rivals: list[np.ndarray], level: float) -> np.ndarray:
        for block in rivals:
            if len(suspects):
                least = self._least_losses(suspects, block, level).min(axis=1)
                suspects = suspects[least > self.sums[suspects]]
        return suspects


class _RealPaired(Paired):
    """Two sums decide most pairs, and G the rest. Skipping a test is always safe."""

    losses: RealLosses
    pairs_in_tile = 1 << 26

    def _squares(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return squared_differences(self.losses.padded[rows], self.losses.padded[columns], 1)

    def _between(self, first: np.ndarray, second: np.ndarray) -> Points:
        entries = self.losses.padded[:, : self.losses.n]
        return lambda span: (entries[first[span]] - entries[second[span]], None)

    def _points(self, columns: np.ndarray, reference: int, sign: int) -> tuple[Points, int]:
        ends = columns, np.full(len(columns), reference)
        return self._between(*ends[::sign]), self.losses.n

    def _evidence(self, suspects: np.ndarray, rivals: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each pair a z-score, and the sums of the differences and of their squares."""
        totals, squares = (
            self.sums[suspects, None] - self.sums[rivals],
            self._squares(suspects, rivals),
        )
        return (totals - 1) / np.sqrt(squares + 1), totals, squares

    def _tested(self, losers: np.ndarray, winners: np.ndarray, level: float) -> np.ndarray:
        shape = len(losers), self.losses.n
        return gaffke_log_tails(self._between(winners, losers), shape, 1.0, 1) <= math.log(level)

    @staticmethod
    def _least_score(level: float) -> float:
        """G is lightest for a run of straight losses, and even then needs a higher z-score."""
        return -0.7 * special.ndtri(level) - 0.5

    def _beaten(self, suspects: np.ndarray, rivals: np.ndarray, level: float) -> np.ndarray:
        scores, totals, squares = self._evidence(suspects, rivals)
        beaten = _log_tail_ceiling(totals, squares, self.losses.n) <= math.log(level)
        j, k = np.nonzero(~beaten & (totals > 0) & (scores > self._least_score(level)))
        beaten[j, k] = self._tested(suspects[j], rivals[k], level)
        return beaten

    def _unbeaten(self, suspects: np.ndarray, rivals: list[np.ndarray], level: float) -> np.ndarray:
        """G is computed once for each survivor of the screen, against its strongest rival."""
        highest, strongest = np.full(len(suspects), self._least_score(level)), suspects
        for block in rivals:
            if not len(suspects):
                break
            evidence = self._evidence(suspects, block)
            at = evidence[0].argmax(axis=1)
            score, total, square = (x[np.arange(len(at)), at] for x in evidence)
            strongest = np.where((score > highest) & (total > 0), block[at], strongest)
            stays = _log_tail_ceiling(total, square, self.losses.n) > math.log(level)
            suspects, strongest = suspects[stays], strongest[stays]
            highest = np.maximum(highest, score)[stays]
        is_beaten = strongest != suspects
        is_beaten[is_beaten] = self._tested(suspects[is_beaten], strongest[is_beaten], level)
        return suspects[~is_beaten]
