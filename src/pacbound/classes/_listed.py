"""The class protocol for classes that can go through their members' energies block by block."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._engine import count_dtype
from pacbound._memory import allocate
from pacbound._threads import check_workers, map_tiles, spans
from pacbound.classes._protocol import OnPoints, Rule, checked_cost, error_cost

Value = TypeVar("Value")


class ListedClass(OnPoints, ABC):
    """The whole protocol, for members that come in consecutive blocks of the given sizes.

    A subclass writes `_energies`, `_ones`, `_rule` and `predictions`. These names are kept from
    release to release; the underscore says that they are to be written, and not called.
    """

    def __init__(
        self,
        n_points: int,
        block_sizes: Sequence[int],
        fixed_in_advance: bool,
        workers: int | None = None,
    ) -> None:
        self._offsets = np.cumsum([0, *block_sizes])
        self._workers = check_workers(workers)
        self.n_points = n_points
        self.n_members = int(self._offsets[-1])
        self.log_size = math.log(self.n_members)
        self.fixed_in_advance = checks.check_flag(fixed_in_advance, "fixed_in_advance")

    @abstractmethod
    def _energies(self, block: int, cost: np.ndarray) -> np.ndarray:
        """The energy of each of the block's members, as a new float64 array."""

    @abstractmethod
    def _ones(self, block: int, weights: np.ndarray) -> np.ndarray:
        """For each point, the total weight of the block's members that predict 1."""

    @abstractmethod
    def _rule(self, index: int) -> Rule:
        """The member at this position, counted across the blocks."""

    @abstractmethod
    def predictions(self) -> kernels.BitMatrix:
        """A (points, members) matrix, in the order of `errors`."""

    def __repr__(self) -> str:
        members = "members fixed in advance" if self.fixed_in_advance else "distinct dichotomies"
        return f"{type(self).__name__}({self.n_points:,} points, {self.n_members:,} {members})"

    def _map(self, task: Callable[[int], Value]) -> list[Value]:
        return map_tiles(task, range(len(self._offsets) - 1), self._workers)

    def _block_log_sums(self, cost: np.ndarray) -> np.ndarray:
        return np.array(self._map(lambda b: kernels.logsumexp(self._energies(b, -cost), workers=1)))

    def _count_errors(self, block: int, cost: np.ndarray, ones: int, out: np.ndarray) -> None:
        np.add(self._energies(block, cost), ones, out=out, casting="unsafe")

    def rule(self, index: int) -> Rule:
        """The member at a position of `errors` and `predictions`."""
        return self._rule(range(self.n_members)[index])

    def log_partition(self, cost: ArrayLike) -> float:
        """The logarithm of the mean of exp(-E), for E(h) = sum_i cost[i] h(x_i)."""
        sums = self._block_log_sums(checked_cost(cost, self.n_points))
        return kernels.logsumexp(sums) - self.log_size

    def marginals(self, cost: ArrayLike) -> np.ndarray:
        """For each point, the Gibbs probability of predicting 1."""
        gain = -checked_cost(cost, self.n_points)

        def weigh(block: int) -> tuple[float, float, np.ndarray]:
            weights = self._energies(block, gain)
            weights -= (top := weights.max())
            # Underflow is slow, and such weights are lost beside the block's largest, which is 1.
            np.exp(np.maximum(weights, -700, out=weights), out=weights)
            return top, weights.sum(), self._ones(block, weights)

        top, mass, ones = -np.inf, 0.0, np.zeros(self.n_points)
        blocks = range(len(self._offsets) - 1)
        for batch in spans(len(blocks), 16):  # bounds the vectors held at once
            for level, block_mass, block_ones in map_tiles(weigh, blocks[batch], self._workers):
                old, new = math.exp(min(top - level, 0)), math.exp(min(level - top, 0))
                top, mass = max(top, level), old * mass + new * block_mass
                ones = old * ones + new * block_ones
        return np.clip(ones / mass, 0, 1)

    def sample(self, cost: ArrayLike, *, rng: Any = None) -> Rule:
        """An exact draw from the law proportional to exp(-E)."""
        cost, rng = checked_cost(cost, self.n_points), np.random.default_rng(rng)
        block = 0
        if len(self._offsets) > 2:
            block = kernels.gibbs_draws(-self._block_log_sums(cost), 1.0, rng=rng)
        within = kernels.gibbs_draws(self._energies(block, cost), 1.0, rng=rng)
        return self._rule(int(self._offsets[block]) + within)

    def argmin(self, cost: ArrayLike) -> Rule:
        """The first member of least energy."""
        cost = checked_cost(cost, self.n_points)

        def best(block: int) -> tuple[float, int]:
            energies = self._energies(block, cost)
            return energies[(within := energies.argmin())], int(self._offsets[block] + within)

        return self._rule(min(self._map(best))[1])

    def errors(
        self, y: ArrayLike, *, labelled: ArrayLike | None = None, positive: object = None
    ) -> np.ndarray:
        """Each member's number of errors. `labelled` (positions or a mask) picks the points."""
        cost, ones = error_cost(y, labelled, positive, self.n_points, self._row_labels)
        advice = "argmin and log_partition do not list the members"
        counts = allocate((self.n_members,), count_dtype(self.n_points), advice)

        def count(block: int) -> None:
            self._count_errors(block, cost, ones, counts[slice(*self._offsets[block : block + 2])])

        self._map(count)
        return counts
