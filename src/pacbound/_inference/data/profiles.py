"""Posteriors as the pair bounds see them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pacbound import kernels
from pacbound._inference.data.losses import Losses
from pacbound._inference.data.pairs import MomentPairs, Pairs


class Evidence(Protocol):
    """Some hypotheses (`LocalLosses`) or some posteriors (`Profiles`) on one sample."""

    @property
    def n(self) -> int: ...

    @property
    def risks(self) -> np.ndarray: ...

    @property
    def pair_cost(self) -> int:
        """The entries read for the variance term of one pair."""

    def column(self, index: int) -> np.ndarray:
        """One's loss, or mean loss, on each example."""

    def take(self, which: np.ndarray | slice, /) -> Evidence: ...

    def beside(self, others: Sequence[Any]) -> Evidence:
        """These, and then others of their kind."""

    def against(self, columns: Losses) -> Pairs: ...

    def against_themselves(self, workers: int | None) -> Pairs: ...


@dataclass(frozen=True)
class Profiles:
    """Each posterior's mean loss on every example, and its mean squared loss."""

    means: np.ndarray
    squares: np.ndarray
    binary: bool
    pair_cost = 1

    @classmethod
    def of(cls, losses: Losses, posteriors: Sequence[np.ndarray]) -> Profiles:
        matrix = losses.local()
        means = np.array([matrix.mix(weights) for weights in posteriors])
        squares = np.array([np.sum(weights * matrix.squares) for weights in posteriors])
        return cls(means, squares, matrix.binary)

    @classmethod
    def of_errors(cls, chances: np.ndarray) -> Profiles:
        return cls(chances, chances.mean(axis=1), True)

    @property
    def n(self) -> int:
        return self.means.shape[1]

    @property
    def risks(self) -> np.ndarray:
        return self.means.mean(axis=1)

    def column(self, index: int) -> np.ndarray:
        return self.means[index]

    def take(self, rows: np.ndarray | slice) -> Profiles:
        return Profiles(self.means[rows], self.squares[rows], self.binary)

    def beside(self, others: Sequence[Profiles]) -> Profiles:
        parts = [self, *others]
        means, squares = np.vstack([p.means for p in parts]), np.hstack([p.squares for p in parts])
        return Profiles(means, squares, self.binary)

    def _pairs(self, squares: np.ndarray, products: np.ndarray) -> Pairs:
        """For independent draws. Where the risks are needed, the losses are their own squares."""
        differences = self.squares[:, None] + squares - 2 * products
        return MomentPairs(differences, 1.0, self.squares, squares, self.binary)

    def against(self, columns: Losses) -> Pairs:
        matrix = columns.local()
        return self._pairs(matrix.squares, np.array([matrix.means_with(m) for m in self.means]))

    def against_themselves(self, workers: int | None) -> Pairs:
        distances = kernels.column_distances(self.means.T, metric="squared", workers=workers)
        norms = np.mean(self.means**2, axis=1)
        return self._pairs(self.squares, (norms[:, None] + norms - distances) / 2)
