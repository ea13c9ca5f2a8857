"""Energies that are checked and reduced once, and then summed at many temperatures.

Two reductions make a grid of temperatures cost little more than one: integer energies become their
histogram, and many real ones become a few moments in each of some bins.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _core
from pacbound._base import checks, naming
from pacbound._base._stored import public
from pacbound._base.arrays import FloatArray, as_unrounded
from pacbound._base.reports import Result
from pacbound._base.threads import map_tiles, spans

NO_LAW = "there is no Gibbs law: no finite energy has any prior mass"
TILE_WORK = 1 << 19  # energies times temperatures
FEW_ENERGIES = 1 << 12  # up to here, neither a histogram nor tiles pay
TILE = 1 << 19  # energies, in a pass that takes no exponential

# The bins.
BINNED_ENERGIES, BINNED_TEMPERATURES = 1 << 15, 8  # binning pays from here on
WIDEST_BINNED_PRIOR = 600.0  # nats; its lightest weight must not underflow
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

Values = TypeVar("Values", bound=float | FloatArray, covariant=True)


@public("pacbound.kernels")
@dataclass(frozen=True)
class Gibbs(Result, Generic[Values]):
    """A summary of a Gibbs law at each inverse temperature, as `gibbs` returns it.

    The law weighs each hypothesis by its prior times ``exp(-beta * energy)``. Each field has the
    shape of ``beta``, after the other axes of ``energy`` if ``axis`` was given, and is a float if
    that leaves no axes.

    Attributes
    ----------
    log_partition : float or ndarray
        The logarithm of the sum of those weights, before they are normalised.
    mean, variance : float or ndarray
        The mean and the variance of the energy under the law.
    kl : float or ndarray
        The Kullback-Leibler divergence of the law from the prior, in nats. It equals
        ``-beta * mean - log_partition``, and can be negative if the prior sums to more than 1.

    Examples
    --------
    >>> from pacbound import kernels
    >>> law = kernels.gibbs([0.1, 0.2, 0.4], 10)
    >>> print(f"{law.log_partition:.4f} {law.mean:.4f} {law.variance:.4f} {law.kl:.4f}")
    -1.7496 0.1365 0.0044 0.3847
    """

    log_partition: Values
    mean: Values
    variance: Values
    kl: Values


@dataclass(frozen=True)
class Energies:
    """Checked energies, without those that can carry no mass, for use at many temperatures."""

    energy: np.ndarray
    log_prior: np.ndarray | None
    log_scale: float  # added to every log prior
    low: float
    high: float
    excludes_infinite: bool = False

    @classmethod
    def of(cls, energy: ArrayLike, log_prior: ArrayLike | None, workers: int | None) -> Energies:
        values = checks.as_exact_array(energy, "energy")
        checks.check_length(values, "energy", None, "")
        log_scale = -math.log(len(values)) if log_prior is None and len(values) else 0.0
        prior = None if log_prior is None else checked_log_prior(log_prior, len(values))
        if values.dtype.kind in "biu" and len(values) > FEW_ENERGIES:
            values, prior = _merge_equal(values, prior, workers)
        values = checks.as_floats(as_unrounded(values, "energy"), "energy")
        low, high = value_range(values, workers) if len(values) else (0.0, 0.0)
        if not low > -math.inf:
            checks.require(values > -np.inf, values, "energy", "not hold NaN or -inf")
        infinite = high == math.inf
        if infinite or (prior is not None and prior.min(initial=0) == -math.inf):
            live = values < np.inf
            if prior is not None:
                live &= prior > -np.inf
                prior = prior[live]
            values = values[live]
            low, high = value_range(values, workers) if len(values) else (0.0, 0.0)
        check_span(low, high)
        return cls(values, prior, log_scale, low, high, infinite)

    def _origins(self, beta: np.ndarray) -> np.ndarray:
        """Energies are measured from the most probable end, so that nothing large cancels."""
        if self.excludes_infinite:
            checks.require(beta >= 0, beta, "beta", "not be negative when an energy is infinite")
        return np.where(beta >= 0, self.low, self.high)

    def _sums(
        self, beta: np.ndarray, moments: bool, workers: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        origins = self._origins(beta)
        runs = spans(len(self.energy), TILE_WORK // 2)
        parts = np.empty((len(runs), len(beta), 4))

        def add(tile: tuple[int, slice]) -> None:
            run, grid = tile
            prior = None if self.log_prior is None else self.log_prior[runs[run]]
            energy = self.energy[runs[run]]
            _core.gibbs_sums(energy, prior, beta[grid], origins[grid], moments, parts[run, grid])

        grids = spans(len(beta), TILE_WORK // runs[0].stop)
        map_tiles(add, [(run, grid) for run in range(len(runs)) for grid in grids], workers)
        logs = np.empty(len(beta))
        _core.finish_sums(parts, logs)  # which also merges the runs' moments into parts[0]
        return logs + self.log_scale, parts[0]

    def _bins(self, beta: np.ndarray, workers: int | None) -> Bins | None:
        if len(self.energy) < BINNED_ENERGIES or len(beta) < BINNED_TEMPERATURES or beta.min() < 0:
            return None
        lightest, heaviest = (
            (0, 0) if self.log_prior is None else value_range(self.log_prior, workers)
        )
        if heaviest - lightest >= WIDEST_BINNED_PRIOR:
            return None
        log_odds = math.log(len(self.energy)) + heaviest - lightest
        return Bins.plan(self.low, self.high, beta, log_odds)

    def log_partition(self, beta: np.ndarray, workers: int | None) -> np.ndarray:
        if not len(self.energy):
            return np.full(len(beta), -np.inf)
        if bins := self._bins(beta, workers):
            logs = bins.log_sums(self.energy, self.log_prior, beta, workers)
            return logs + self.log_scale - beta * self.low
        return self._sums(beta, False, workers)[0] - beta * self._origins(beta)

    def gibbs(self, beta: np.ndarray, workers: int | None) -> Gibbs[FloatArray]:
        if not len(self.energy):
            raise ValueError(NO_LAW)
        logs, sums = self._sums(beta, True, workers)
        origins = self._origins(beta)
        kl = -beta * sums[:, 2] - logs
        # Against a prior of mass at most 1 the divergence is negative only by rounding.
        kl[(kl < 0) & (kl > -1e-12)] = 0
        return Gibbs(logs - beta * origins, origins + sums[:, 2], sums[:, 3].copy(), kl)


def check_span(low: float, high: float) -> None:
    checks.require(high - low < math.inf, high, "energy", "span less than the largest float")


def checked_beta(beta: ArrayLike) -> np.ndarray:
    temperatures = checks.as_floats(beta, "beta")
    checks.require(np.isfinite(temperatures), temperatures, "beta", "be finite")
    return temperatures


def prior_by_name(log_prior: Any, energy: Any) -> Any:
    if log_prior is None:
        return None
    return naming.aligned(log_prior, naming.entry_names(energy), "log_prior")


def checked_log_prior(log_prior: ArrayLike, length: int) -> np.ndarray:
    prior = checks.as_floats(log_prior, "log_prior")
    checks.check_length(prior, "log_prior", length, "energy")
    checks.require(prior < np.inf, prior, "log_prior", "not hold NaN or +inf")
    return prior


def _merge_equal(
    energy: np.ndarray, log_prior: np.ndarray | None, workers: int | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Integer energies as their histogram, where that is shorter and loses nothing."""
    if (found := _integer_levels(energy, workers)) is None:
        return energy, log_prior
    levels, counts = found
    if log_prior is None:
        return levels, np.log(counts)
    offsets = energy.astype(np.int64) - levels[0]
    tops = np.full(levels[-1] - levels[0] + 1, np.finfo(float).min)
    np.maximum.at(tops, offsets, log_prior)
    masses = np.bincount(offsets, np.exp(log_prior - tops[offsets]))
    live = np.flatnonzero(masses)
    return live + levels[0], tops[live] + np.log(masses[live])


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


def _integer_levels(
    energy: np.ndarray, workers: int | None
) -> tuple[np.ndarray, np.ndarray] | None:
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
    """As pb_binning in csrc/gibbs. A bin is left out where beta x height exceeds `horizon`."""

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
