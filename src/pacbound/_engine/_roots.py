"""Roots of the Bernoulli divergence, and of the binomial tail."""

from __future__ import annotations

import numpy as np

from pacbound import _core
from pacbound._system.threads import map_tiles, spans

TILE = 1 << 15


def kl_roots(
    means: np.ndarray, limits: np.ndarray, upper: bool, out: np.ndarray, workers: int | None
) -> bool:
    """There is one limit, or one for each mean. Returns False, unfinished, for invalid input."""
    if 0 < len(means) <= TILE:
        return _core.kl_inverse(means, limits, upper, out)

    def solve(span: slice) -> bool:
        limit = limits[span] if len(limits) > 1 else limits
        return _core.kl_inverse(means[span], limit, upper, out[span])

    return all(map_tiles(solve, spans(len(means), TILE), workers))


def binomial_roots(
    errors: np.ndarray, n: np.ndarray, log_level: np.ndarray, upper: bool
) -> np.ndarray:
    """The exact binomial bound, rounded outward, for arrays that broadcast."""
    columns = np.empty((3, *np.broadcast(errors, n, log_level).shape))
    columns[0], columns[1], columns[2] = errors, n, log_level
    out = np.empty(columns.shape[1:])
    counts, sizes, log_levels = columns.reshape(3, -1)
    _core.binomial_bounds(counts, sizes, log_levels, upper, out.reshape(-1))
    return out
