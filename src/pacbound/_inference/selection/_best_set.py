"""`best_set`: the hypotheses that can still be the best."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from pacbound import _checks as checks
from pacbound import _core, bounds, kernels
from pacbound._inference.core._grids import lambda_grid
from pacbound._inference.data import _sample as _reading
from pacbound._inference.data._losses import BinaryLosses, LocalLosses, RealLosses, Scale
from pacbound._results import Result, confidence
from pacbound._threads import map_tiles, spans
from pacbound.kernels._distances import pair_sums, variance_rates

BLOCK = 512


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


def _binary_judge(losses: BinaryLosses, level: float) -> Any:
    test, sums = _SignTest(losses.n, level), losses.sums

    def beaten(suspects: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        bits = [losses.take(columns).bits for columns in (suspects, rivals)]
        leads = test.leads(kernels.hamming_counts(*bits, workers=1))
        leads += sums[rivals].astype(leads.dtype)
        return leads.min(axis=1) <= sums[suspects]

    return beaten


def _real_judge(losses: RealLosses, level: float) -> Any:
    """Squared distances bracket the variance term; it is computed only where they do not decide."""
    n, grid = losses.n, lambda_grid(losses.n)
    prices = (math.log(len(grid)) - math.log(level)) / grid + 1e-13

    def beaten(suspects: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        ours, theirs = (RealLosses(losses.padded[columns], n, 1) for columns in (suspects, rivals))
        gaps = ours.risks[:, None] - theirs.risks
        squares = (
            pair_sums(_core.SQUARED, 0, ours.padded, theirs.padded, np.empty(gaps.shape), 1) / n
        )
        dropped = np.zeros(len(suspects), bool)
        for scale, price, up, down in zip(grid / n, prices, *variance_rates(grid / n), strict=True):
            dropped |= (gaps - up * squares > price).any(axis=1)
            doubtful = (gaps - down * squares > price) & ~dropped[:, None]
            for j in np.flatnonzero(doubtful.any(axis=1)):
                variances = theirs.take(doubtful[j]).variances(ours.take(slice(j, j + 1)), scale)
                dropped[j] = (gaps[j, doubtful[j]] - variances[:, 0] > price).any()
        return dropped

    return beaten


def _survivors(losses: LocalLosses, delta: float) -> np.ndarray:
    """Columns meet their rivals from the best down, so that most leave after the first few."""
    order = np.argsort(losses.sums, kind="stable")
    level = min(delta / max(losses.m - 1, 1), 0.5)
    judge: Any = _binary_judge if losses.binary else _real_judge
    beaten = judge(losses, level)
    side = min(BLOCK, max(math.isqrt((1 << (32 if losses.binary else 26)) // losses.n), 8))

    def survive(span: slice) -> np.ndarray:
        suspects = order[span]
        for rivals in [slice(0, 1), *spans(span.stop, side)]:
            if len(suspects):
                suspects = suspects[~beaten(suspects, order[rivals])]
        return suspects

    return np.sort(np.concatenate(map_tiles(survive, spans(losses.m, side)[::-1], losses.workers)))


def _differences(
    losses: LocalLosses, columns: np.ndarray | slice, reference: int, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on R(column) - R(reference), out of a union over all ordered pairs."""
    ours, theirs = losses.take(columns), losses.take(np.array([reference]))
    n, grid, gaps = losses.n, lambda_grid(losses.n), ours.risks - theirs.risks
    share = delta / (max(losses.m * (losses.m - 1), 1) * len(grid))
    if isinstance(theirs, BinaryLosses):
        differing = ours.differences(theirs)[0] / n
        more, fewer = np.maximum(differing + gaps, 0) / 2, np.maximum(differing - gaps, 0) / 2
        up, down = variance_rates(grid[:, None] / n)
        variances = up * more + down * fewer, up * fewer + down * more
    else:
        a, b = ours.as_real(), theirs.as_real()
        variances = (
            np.array([a.variances(b, lam / n)[:, 0] for lam in grid]),
            np.array([b.variances(a, lam / n)[0] for lam in grid]),
        )
    above, below = (
        bounds.relative(sign * gaps, variance + 1e-13, 0, n, share, lam=grid[:, None]).min(axis=0)
        for sign, variance in zip((1, -1), variances, strict=True)
    )
    differs = np.arange(losses.m)[columns] != reference
    return np.maximum(-below, -1) * differs + 0.0, np.minimum(above, 1) * differs


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestSet(Result):
    """The columns that are not ruled out, in their own order, and every column's empirical risk.

    With `intervals=True`, `lower` and `upper` bound each column's true risk less that of `leader`,
    the empirical minimiser, and `difference` does so for any pair; all hold together with the set.
    """

    indices: np.ndarray
    names: list[Any] | None
    leader: int
    empirical_risks: np.ndarray
    column_names: list[Any] | None
    lower: np.ndarray | None
    upper: np.ndarray | None
    delta: float
    statement: str
    reading: str
    _losses: LocalLosses | None = None
    _width: float = 1.0

    def __len__(self) -> int:
        return len(self.indices)

    def difference(self, j: int, k: int) -> tuple[float, float]:
        """An interval for the true risk of column j less that of column k."""
        if self._losses is None:
            raise ValueError("differences must be paid for in advance: pass intervals=True")
        pair = checks.as_indices([j, k], "(j, k)", self._losses.m)
        lower, upper = _differences(self._losses, pair[:1], int(pair[1]), self.delta / 2)
        return self._width * float(lower[0]), self._width * float(upper[0])

    def __repr__(self) -> str:
        ranked = self.indices[np.argsort(self.empirical_risks[self.indices], kind="stable")]
        lines = [f"Read {self.reading}.", f"{len(self)} can still be the best:"]
        for j in ranked[:30]:
            gap = ""
            if self.lower is not None and self.upper is not None:
                low, high = np.floor(1e4 * self.lower[j]) / 1e4, np.ceil(1e4 * self.upper[j]) / 1e4
                gap = f"less the leader's [{low:+.4f}, {high:+.4f}]  "
            name = self.column_names[j] if self.column_names else f"column {j}"
            lines.append(f"  {self.empirical_risks[j]:.4f}  {gap}{name}")
        if len(self) > 30:
            lines.append(f"  and {len(self) - 30:,} more")
        return "\n".join([*lines, self.statement])


def best_set(
    losses: Any,
    *,
    delta: float = 0.05,
    intervals: bool = False,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    workers: int | None = None,
) -> BestSet:
    """Drops each column that another beats in an exact paired test.

    Any one minimiser of the true risk is kept with probability 1 - delta; several that tie need not
    all be. `intervals=True` spends half of delta on simultaneous intervals for the differences.
    """
    delta, scale = checks.check_delta(delta), Scale.of(loss_range, scores)
    matrix = _reading.read_losses(losses, scale, workers).local()
    names, leader = _reading.column_names(losses), int(matrix.sums.argmin())
    kept = _survivors(matrix, delta / 2 if intervals else delta)
    lower = upper = None
    if intervals:
        lower, upper = (
            scale.width * x for x in _differences(matrix, slice(None), leader, delta / 2)
        )
    also = " and every interval holds" if intervals else ""
    return BestSet(
        indices=kept,
        names=names and [names[j] for j in kept],
        leader=leader,
        empirical_risks=scale.low + scale.width * matrix.risks,
        column_names=names,
        lower=lower,
        upper=upper,
        delta=delta,
        statement=f"{confidence(delta)}, the set holds any one hypothesis of least true risk"
        f"{also}, given i.i.d. examples and hypotheses fixed before the examples were seen.",
        reading=scale.describe(matrix.n, matrix.m, matrix.binary),
        _losses=matrix if intervals else None,
        _width=scale.width,
    )
