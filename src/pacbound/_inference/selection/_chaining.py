"""The bounds between candidates, and the choice that follows from chaining them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._inference.core import lambda_grid
from pacbound._inference.data import Evidence
from pacbound._memory import allocate
from pacbound._results import Result
from pacbound._rounding import MEAN_OF_TERMS
from pacbound._terms import upper_mean
from pacbound._threads import map_tiles, spans

RULES = ("catoni", "minimax")


def comparison_bounds(
    evidence: Evidence, prices: np.ndarray, level: float, workers: int | None
) -> np.ndarray:
    """B[t, u] >= R(u) - R(t). `level` is for each alpha; the prices share it among the pairs."""
    size, n, risks = len(prices), evidence.n, evidence.risks
    matrix = allocate((size, size), np.float64, "compare fewer candidates")
    pairs, grid = evidence.against_themselves(workers), lambda_grid(n)

    def fill(rows: slice) -> None:
        gaps = risks - risks[rows, None] + MEAN_OF_TERMS
        nats = prices + (prices[rows, None] - math.log(level))
        block = pairs.take(rows)
        matrix[rows] = np.inf
        for alpha in grid:
            bound = upper_mean(gaps + block.reversed_variances(alpha / n), nats, n, alpha)
            np.minimum(matrix[rows], bound, out=matrix[rows])

    entries = min(1 << 15, (1 << 25) // evidence.pair_cost)
    map_tiles(fill, spans(size, max(entries // size, 4)), workers)
    np.fill_diagonal(matrix, 0)
    return matrix


@dataclass(frozen=True, eq=False)
class ChainedChoice(Result):
    """The outcome of `select_from_bounds`. All positions refer to the matrix that was given."""

    choice: int
    excess_bound: float
    chained: np.ndarray
    performance: np.ndarray


def select_from_bounds(
    b: ArrayLike, *, rule: str = "catoni", workers: int | None = None
) -> ChainedChoice:
    """Catoni's rule on any bounds b[t, u] >= R(u) - R(t), for candidates by rising complexity.

    performance[t] is the first candidate that t is not proved to match or beat, or t itself. The
    choice is the first with the highest performance. Its risk exceeds the best candidate's by at
    most `excess_bound`. A negative cycle proves the bounds wrong, and raises.

    rule="minimax" takes the first candidate of least excess bound instead.
    """
    checks.check_choice(rule, "rule", RULES)
    chained = kernels.floyd_warshall(b, workers=workers)
    checks.require(chained.size > 0, "an empty matrix", "b", "compare at least one candidate")
    unproved = chained > 0
    np.fill_diagonal(unproved, True)
    performance = unproved.argmax(axis=0)
    choice = int(performance.argmax() if rule == "catoni" else chained.max(axis=0).argmin())
    return ChainedChoice(choice, float(chained[:, choice].max()), chained, performance)
