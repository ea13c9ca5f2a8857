"""Roots of the Bernoulli divergence, and of the binomial and hypergeometric tails."""

from __future__ import annotations

from collections.abc import Callable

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


def _solved(kernel: Callable[..., None], upper: bool, *arguments: np.ndarray) -> np.ndarray:
    """Runs a kernel on vectors over arrays that broadcast."""
    columns = np.empty((len(arguments), *np.broadcast(*arguments).shape))
    for position, values in enumerate(arguments):
        columns[position] = values
    out = np.empty(columns.shape[1:])
    kernel(*columns.reshape(len(arguments), -1), upper, out.reshape(-1))
    return out


def binomial_roots(
    errors: np.ndarray, n: np.ndarray, log_level: np.ndarray, upper: bool
) -> np.ndarray:
    """The exact binomial bound, rounded outward."""
    return _solved(_core.binomial_bounds, upper, errors, n, log_level)


def hypergeometric_roots(
    errors: np.ndarray, n: np.ndarray, n_test: np.ndarray, log_level: np.ndarray, upper: bool
) -> np.ndarray:
    """The exact bound on the error rate of the test points."""
    return _solved(_core.hypergeometric_bounds, upper, errors, n, n_test, log_level)
