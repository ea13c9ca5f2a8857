"""Many energies as a few levels, so that a grid of temperatures costs little more than one."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pacbound import _core
from pacbound._system.threads import map_tiles, spans

TILE = 1 << 19
RUN = 1 << 16  # energies in one running sum, whose rounding error then stays below 1e-12
MOST_TILES = 64  # each has a table of moments to be merged
MOST_BINS = 1 << 18
EVALUATED_IN_TILE = 1 << 18  # bins times temperatures
NEGLIGIBLE = 45.0  # exp(-45) of the total is far below its rounding error
# Beta times a bin's width is at most this wherever the bin can matter. Eight Taylor terms then
# leave a relative 2e-13.
WIDEST_DECAY = 0.19
OFFSET_DECAY = 8.0  # the largest beta times the offset, below which the bins are evenly spaced
MANTISSA_BITS = 52
FACTORIALS = np.array([math.factorial(k) for k in range(_core.BIN_MOMENTS)], float)


def value_range(x: np.ndarray, workers: int | None) -> tuple[float, float]:
    """(min, max) in one pass over memory; NaN if there is one."""

    def ends_of(part: np.ndarray) -> tuple[float, float]:
        if part.dtype == np.float64 and part.flags.c_contiguous and part.flags.aligned:
            return _core.value_range(part)
        return part.min().item(), part.max().item()

    if len(x) <= TILE:
        return ends_of(x)
    ends = np.array(map_tiles(lambda s: ends_of(x[s]), spans(len(x), TILE), workers), x.dtype)
    return ends.min().item(), ends.max().item()


def integer_levels(energy: np.ndarray, workers: int | None) -> tuple[np.ndarray, np.ndarray] | None:
    """The distinct values and their counts, unless the values are too scattered to gain by it."""
    low, high = map(int, value_range(energy, workers))
    if high - low > min(len(energy) // 2, TILE) or high >= 1 << 63:
        return None

    def count(span: slice) -> np.ndarray:
        counts = np.zeros(high - low + 1, np.int64)
        dtype = np.int32 if np.can_cast(energy.dtype, np.int32) else np.int64
        _core.histogram(np.require(energy[span], dtype, ["C", "A"]), low, counts)
        return counts

    step = max(TILE, 16 * (high - low))
    counts = np.sum(map_tiles(count, spans(len(energy), step), workers), axis=0)
    present = np.flatnonzero(counts)
    return present + low, counts[present]


def _bits_of(x: float) -> int:
    return int(np.float64(x).view(np.int64))


class Bins(NamedTuple):
    """As pb_binning in pacbound.h. A bin is left out where beta x height exceeds `horizon`."""

    low: float
    farthest: float
    offset: float
    bits: int
    horizon: float

    @classmethod
    def plan(cls, low: float, high: float, beta: np.ndarray, log_odds: float) -> Bins | None:
        """For beta >= 0. All the weights together are at most exp(log_odds) times the lowest
        energy's. It is None if the temperatures or the energies span too many octaves."""
        hottest, coldest, horizon = float(beta.min()), float(beta.max()), NEGLIGIBLE + log_odds
        farthest = min(high - low, horizon / hottest) if hottest else high - low
        offset = min(OFFSET_DECAY / coldest if coldest else math.inf, farthest or 1.0)
        if not 1e-290 < offset <= farthest + offset < 1e290:
            return None
        bits = math.ceil(math.log2((log_odds + OFFSET_DECAY) / WIDEST_DECAY))
        bins = cls(low, farthest, 2.0 ** math.floor(math.log2(offset)), bits, horizon)
        return bins if bins.size <= MOST_BINS else None

    @property
    def size(self) -> int:
        span = _bits_of(self.farthest + self.offset) - _bits_of(self.offset)
        return (span >> MANTISSA_BITS - self.bits) + 1

    def _moments(
        self, energy: np.ndarray, log_prior: np.ndarray | None, top: float, workers: int | None
    ) -> np.ndarray:
        size, binning = self.size, self._asdict()

        def of_tile(span: slice) -> np.ndarray:
            moments = np.zeros((size, _core.BIN_MOMENTS))
            weights = None if log_prior is None else np.exp(log_prior[span] - top)
            _core.bin_moments(energy[span], weights, binning, RUN, moments)
            return moments

        step = max(TILE // 4, 8 * size, -(-len(energy) // MOST_TILES))
        total, *others = map_tiles(of_tile, spans(len(energy), step), workers)
        for moments in others:
            total += moments
        return total

    def log_sums(
        self,
        energy: np.ndarray,
        log_prior: np.ndarray | None,
        beta: np.ndarray,
        workers: int | None,
    ) -> np.ndarray:
        """log sum prior exp(-beta (energy - low)), for a prior that spans less than e^600."""
        top = 0.0 if log_prior is None else value_range(log_prior, workers)[1]
        steps = np.arange(self.size + 1) << MANTISSA_BITS - self.bits
        edges = (steps + _bits_of(self.offset)).view(np.float64) - self.offset
        table = np.empty((2 + _core.BIN_MOMENTS, self.size))
        table[1] = edges[1:] - edges[:-1]
        table[0] = edges[:-1] + table[1] / 2
        table[2:] = (self._moments(energy, log_prior, top, workers) / FACTORIALS).T
        beta, sums = np.ascontiguousarray(beta), np.empty(len(beta))
        tiles = spans(len(beta), EVALUATED_IN_TILE // self.size)
        map_tiles(
            lambda s: _core.binned_log_sums(table, beta[s], self.horizon, sums[s]), tiles, workers
        )
        return sums + top
