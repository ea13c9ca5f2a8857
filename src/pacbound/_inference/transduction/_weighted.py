"""The columns of a matrix of predictions as a class with a prior of the caller's."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pacbound import kernels
from pacbound.classes import Finite


class WeightedColumns(Finite):
    """Its Gibbs laws are under `log_prior`, and `log_size` covers the divergence of any member."""

    def __init__(self, bits: kernels.BitMatrix, log_prior: np.ndarray, workers: int | None) -> None:
        super().__init__(bits, fixed_in_advance=False, workers=workers)
        self.log_prior, self.log_size = log_prior, float(-log_prior.min())

    def log_partition(self, cost: ArrayLike) -> float:
        return kernels.log_partition(self._energies(0, np.asarray(cost)), 1.0, self.log_prior)

    def marginals(self, cost: ArrayLike) -> np.ndarray:
        weights = kernels.gibbs_weights(self._energies(0, np.asarray(cost)), 1.0, self.log_prior)
        return np.clip(self._ones(0, weights), 0, 1)
