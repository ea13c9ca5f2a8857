"""Roots of the Bernoulli divergence."""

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
