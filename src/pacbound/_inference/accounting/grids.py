"""The default grids. They depend on the sample size alone, and each value gets an equal share."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pacbound._base import checks

COLDEST_SCALE = 0.8  # lambda / n: Phi needs it below 1


def halvings(top: float, bottom: float) -> np.ndarray:
    """top, top/2, ... down to bottom, and at least top."""
    return top / 2.0 ** np.arange(max(math.floor(math.log2(top / bottom)), 0) + 1)


def lambda_grid(n: int, top_scale: float = COLDEST_SCALE) -> np.ndarray:
    """The best lambda is near sqrt(2 n complexity / variance), which is seldom below 2 sqrt(n)."""
    return halvings(top_scale * n, 2 * math.sqrt(n))


def beta_grid(n: int) -> np.ndarray:
    """Below sqrt(n)/2, a Gibbs law ignores even the differences that the sample can prove."""
    return halvings(COLDEST_SCALE * n / 2, math.sqrt(n) / 2)


def given_grid(values: Any, name: str) -> np.ndarray:
    grid = np.unique(checks.as_vector(np.atleast_1d(values), name))
    checks.require(len(grid) > 0, "nothing", name, "hold a value")
    checks.require(grid > 0, grid, name, "be positive")
    return grid


def phi_grid(n: int, given: Any) -> np.ndarray:
    """The caller's lambdas, or the default ones, for a bound that applies Phi to losses up to 1."""
    grid = lambda_grid(n) if given is None else given_grid(given, "lam")
    checks.require(grid < n, grid, "lam", f"be below the number of examples, {n}")
    return grid
