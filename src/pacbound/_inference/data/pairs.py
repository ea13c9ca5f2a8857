"""Catoni's variance term v between each of some rows and each of some columns.

A row or column is a hypothesis or a posterior. A scale is lambda/n: one number, or one for each
row.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from pacbound.kernels._distances.pair_sums import real_pair_variance, two_point_variance
from pacbound.kernels._gibbs.laws import linear_log_sums


class Pairs(Protocol):
    def take(self, rows: np.ndarray | slice) -> Pairs: ...

    def variances(self, scale: Any) -> np.ndarray:
        """v(row, column)."""

    def reversed_variances(self, scale: float) -> np.ndarray:
        """v(column, row), still with a row for each row."""


@dataclass(frozen=True)
class MomentPairs:
    """From the mean squared differences, `totals` times `unit`, and the risks.

    That is exact for 0/1 losses. For real ones it is an upper bound, linear in each posterior.
    """

    totals: np.ndarray
    unit: float
    row_risks: np.ndarray
    column_risks: np.ndarray
    binary: bool

    def take(self, rows: np.ndarray | slice) -> MomentPairs:
        return replace(self, totals=self.totals[rows], row_risks=self.row_risks[rows])

    @functools.cached_property
    def squares(self) -> np.ndarray:
        return self.totals * self.unit

    @functools.cached_property
    def _gaps(self) -> np.ndarray:
        return self.row_risks[:, None] - self.column_risks if self.binary else self.squares

    @functools.cached_property
    def _reversed_gaps(self) -> np.ndarray:
        return self.column_risks - self.row_risks[:, None] if self.binary else self.squares

    def variances(self, scale: Any) -> np.ndarray:
        return two_point_variance(np.reshape(scale, (-1, 1)), self.squares, self._gaps)

    def reversed_variances(self, scale: float) -> np.ndarray:
        return two_point_variance(scale, self.squares, self._reversed_gaps)

    def tilted(
        self,
        which: np.ndarray,
        beta: np.ndarray,
        scale: np.ndarray,
        energies: np.ndarray,
        log_prior: np.ndarray | None,
    ) -> np.ndarray:
        """For Hamming counts, log sum prior exp(beta (v - energy)) over the columns.

        There is a sum for each entry of `which`, the row. v is linear in the count and in the gap.
        """
        by_square, by_gap = beta * two_point_variance(scale, *np.eye(2)[:, :, None])
        slopes = np.stack([by_square * self.unit, -by_gap, -beta], 1)
        logs = linear_log_sums(self.totals, which, self.column_risks, energies, log_prior, slopes)
        return logs + by_gap * self.row_risks[which]


@dataclass(frozen=True)
class RealPairs:
    """From the padded losses themselves, at the cost of a pass for each scale."""

    rows: np.ndarray
    columns: np.ndarray
    row_risks: np.ndarray
    column_risks: np.ndarray
    n: int
    workers: int | None

    def take(self, rows: np.ndarray | slice) -> RealPairs:
        return replace(self, rows=self.rows[rows], row_risks=self.row_risks[rows])

    def variances(self, scale: Any) -> np.ndarray:
        if np.ndim(scale):
            return np.vstack([self.take(slice(k, k + 1)).variances(a) for k, a in enumerate(scale)])
        gaps = self.row_risks[:, None] - self.column_risks
        return real_pair_variance(self.rows, self.columns, gaps, self.n, scale, 1.0, self.workers)

    def reversed_variances(self, scale: float) -> np.ndarray:
        gaps = self.column_risks[:, None] - self.row_risks
        return real_pair_variance(self.columns, self.rows, gaps, self.n, scale, 1.0, self.workers).T
