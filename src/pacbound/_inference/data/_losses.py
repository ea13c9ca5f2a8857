"""A loss matrix scaled to [0, 1]: packed if it is 0/1, and in padded columns otherwise."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._engine import _packing, _products
from pacbound._threads import map_tiles, spans
from pacbound.kernels import _distances


@dataclass(frozen=True)
class Scale:
    """The caller's units. A score s is the loss low + high - s."""

    low: float = 0.0
    high: float = 1.0
    scores: bool = False

    @classmethod
    def of(cls, loss_range: Any, scores: bool, name: str = "loss_range") -> Scale:
        ends = checks.as_floats(loss_range, name)
        if ends.shape != (2,) or not 0 < float(ends[1]) - float(ends[0]) < math.inf:
            raise ValueError(
                f"{name} must be finite (low, high) with low < high, not {loss_range!r}; "
                "certify_unbounded takes losses without a limit"
            )
        return cls(float(ends[0]), float(ends[1]), bool(scores))

    @property
    def width(self) -> float:
        return self.high - self.low

    def loss(self, unit: float) -> float:
        return self.high if unit >= 1 else float(self.low + self.width * unit)

    def upper(self, unit: float) -> float:
        """As `loss`, rounded up."""
        error = 0.0 if (self.low, self.high) == (0, 1) else 4 * math.ulp(max(-self.low, self.high))
        return min(self.loss(unit) + error, self.high)

    def describe(self, examples: int, models: int, binary: bool) -> str:
        values = "0/1" if binary and (self.low, self.high) == (0, 1) else None
        kind = f"{values} " if values else ""
        span = "" if values else f" in [{self.low:g}, {self.high:g}]"
        read = f"{kind}losses{span}, lower is better"
        if self.scores:
            read = f"{kind}scores{span} (higher is better), reported as losses: lower is better"
        return f"{examples:,} examples x {models:,} models; {read}"


class Losses(ABC):
    """n examples by m hypotheses. `sums` are the column totals: exact integers if `binary`."""

    n: int
    m: int
    binary: bool

    @property
    @abstractmethod
    def sums(self) -> np.ndarray: ...

    @functools.cached_property
    def risks(self) -> np.ndarray:
        return self.sums / self.n

    @abstractmethod
    def take(self, columns: np.ndarray | slice) -> Losses: ...

    @abstractmethod
    def local(self) -> LocalLosses:
        """The entries themselves, in this process."""

    def differences(self, others: BinaryLosses) -> np.ndarray:
        """For 0/1 losses, the Hamming counts from each of `others` to each column."""
        return self.local().differences(others)


class LocalLosses(Losses):
    """Losses whose entries are at hand. The constants up and down are `variance_rates`."""

    workers: int | None

    def local(self) -> LocalLosses:
        return self

    @abstractmethod
    def take(self, columns: np.ndarray | slice) -> LocalLosses: ...

    @abstractmethod
    def rows(self, examples: np.ndarray) -> LocalLosses: ...

    @abstractmethod
    def mix(self, weights: np.ndarray) -> np.ndarray:
        """A posterior's mean loss on each example."""

    @abstractmethod
    def means_with(self, factors: np.ndarray) -> np.ndarray:
        """For each column, the mean of loss times factor."""

    @abstractmethod
    def mean_of(self, function: Any) -> np.ndarray:
        """For each column, the mean of function(loss); the function must keep 0 at 0."""

    @abstractmethod
    def as_real(self) -> RealLosses: ...

    @functools.cached_property
    def squares(self) -> np.ndarray:
        return self.mean_of(np.square)

    def column(self, index: int) -> np.ndarray:
        return self.take(slice(index, index + 1)).mix(np.ones(1))


class BinaryLosses(LocalLosses):
    """With `flipped` the bits are successes, so that a mapped file of scores is never copied."""

    binary = True

    def __init__(
        self,
        bits: kernels.BitMatrix,
        flipped: bool = False,
        workers: int | None = None,
        sums: np.ndarray | None = None,
    ) -> None:
        self._bits, self._flipped, self.workers, self._sums = bits, flipped, workers, sums
        self.n, self.m = bits.shape

    @property
    def sums(self) -> np.ndarray:
        if self._sums is None:
            ones = self._bits.column_counts(workers=self.workers)
            self._sums = self.n - ones if self._flipped else ones
        return self._sums

    @property
    def bits(self) -> kernels.BitMatrix:
        return ~self._bits if self._flipped else self._bits

    def take(self, columns: np.ndarray | slice) -> BinaryLosses:
        sums = None if self._sums is None else self._sums[columns]
        bits = kernels.BitMatrix._wrap(self._bits._words[columns], self.n)
        return BinaryLosses(bits, self._flipped, self.workers, sums)

    def rows(self, examples: np.ndarray) -> BinaryLosses:
        words = _products.take_rows(self._bits._words, examples, self.workers)
        bits = kernels.BitMatrix._wrap(words, len(examples))
        return BinaryLosses(bits, self._flipped, self.workers)

    def mix(self, weights: np.ndarray) -> np.ndarray:
        ones = self._bits.matvec(weights, workers=self.workers)
        return np.clip(1 - ones if self._flipped else ones, 0, 1)

    def column(self, index: int) -> np.ndarray:
        return self.take(slice(index, index + 1)).bits.unpack()[:, 0].astype(float)

    def mix_by_count(self, weights: np.ndarray) -> np.ndarray:
        """`mix` for several posteriors that depend only on the error count, in one pass.

        weights[k, c] is the mass that posterior k gives to each column with c errors.
        """
        order = np.argsort(self.sums, kind="stable")

        def add(span: slice) -> np.ndarray:
            counts, starts = np.unique(self.sums[order[span]], return_index=True)
            total = np.zeros((len(weights), self.n))
            for count, columns in zip(counts, np.split(order[span], starts[1:]), strict=True):
                ones = _products.row_counts(self._bits._words, columns)[: self.n]
                total += weights[:, count, None] * ones
            return total

        ones = np.sum(map_tiles(add, spans(self.m, max(self.m // 32, 8192)), self.workers), axis=0)
        return np.clip(1 - ones if self._flipped else ones, 0, 1)

    def means_with(self, factors: np.ndarray) -> np.ndarray:
        total = self._bits.rmatvec(factors, workers=self.workers)
        return (factors.sum() - total if self._flipped else total) / self.n

    def mean_of(self, function: Any) -> np.ndarray:
        return self.risks * function(1.0)

    def differences(self, others: BinaryLosses) -> np.ndarray:
        counts = kernels.hamming_counts(others._bits, self._bits, workers=self.workers)
        return counts if others._flipped == self._flipped else self.n - counts

    def as_real(self) -> RealLosses:
        return RealLosses(_distances.padded_columns(self.bits.unpack()), self.n, self.workers)


class RealLosses(LocalLosses):
    """One padded row for each hypothesis. einsum, unlike BLAS, rounds alike on any CPU count."""

    binary = False

    def __init__(self, padded: np.ndarray, n: int, workers: int | None = None) -> None:
        self.padded, self.n, self.m, self.workers = padded, n, len(padded), workers

    @functools.cached_property
    def sums(self) -> np.ndarray:
        return self.padded.sum(axis=1)

    def take(self, columns: np.ndarray | slice) -> RealLosses:
        return RealLosses(self.padded[columns], self.n, self.workers)

    def rows(self, examples: np.ndarray) -> RealLosses:
        padded = _distances.padded_columns(self.padded[:, examples].T)
        return RealLosses(padded, len(examples), self.workers)

    def mix(self, weights: np.ndarray) -> np.ndarray:
        return np.clip(np.einsum("j,ji->i", weights, self.padded[:, : self.n]), 0, 1)

    def means_with(self, factors: np.ndarray) -> np.ndarray:
        return np.einsum("ji,i->j", self.padded[:, : self.n], factors) / self.n

    def mean_of(self, function: Any) -> np.ndarray:
        blocks = spans(self.m, (1 << 18) // self.n)
        totals = map_tiles(lambda s: function(self.padded[s]).sum(axis=1), blocks, self.workers)
        return np.concatenate(totals) / self.n

    def as_real(self) -> RealLosses:
        return self

    def variances(self, others: RealLosses, scale: float) -> np.ndarray:
        """The pair variance of each of these columns against each of `others`."""
        gaps = self.risks[:, None] - others.risks
        return _distances.real_pair_variance(
            self.padded, others.padded, gaps, self.n, scale, 1.0, self.workers
        )


def joined(parts: list[LocalLosses], axis: int) -> LocalLosses:
    """Blocks of examples (axis 0) or of hypotheses (axis 1) as one matrix."""
    workers = parts[0].workers
    if all(isinstance(part, BinaryLosses) for part in parts):
        blocks = [part.bits for part in parts]  # type: ignore[attr-defined]
        return BinaryLosses(kernels.BitMatrix.from_chunks(blocks, axis=axis), workers=workers)
    matrix = np.concatenate([part.as_real().padded[:, : part.n].T for part in parts], axis)
    return RealLosses(_distances.padded_columns(matrix), len(matrix), workers)


def read_block(
    values: Any, scale: Scale, name: str, workers: int | None, origin: tuple[int, int] = (0, 0)
) -> LocalLosses:
    """Checks a non-empty matrix, and packs it if it holds only the two ends of the range."""
    matrix = checks.as_columns(checks.as_numbers(values, name), name)
    ends = (scale.low, scale.high)
    try:
        words = _packing.pack_words(matrix, name, workers, ends)
        return BinaryLosses(kernels.BitMatrix._wrap(words, len(matrix)), scale.scores, workers)
    except _packing.NotBinaryError:
        pass
    padded = _distances.padded_columns(matrix)
    for block in spans(len(padded), (1 << 20) // len(matrix)):
        entries = padded[block, : len(matrix)]
        condition = f"lie in loss_range, [{scale.low:g}, {scale.high:g}]"
        inside = (entries >= scale.low) & (entries <= scale.high)
        checks.require(inside.T, entries.T, name, condition, (origin[0], origin[1] + block.start))
        entries[:] = (scale.high - entries if scale.scores else entries - scale.low) / scale.width
    return RealLosses(padded, len(matrix), workers)
