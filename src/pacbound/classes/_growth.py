"""Shattering and the growth function, for any class that lists its predictions."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import kernels
from pacbound.classes._finite import distinct_columns

MOST_SUBSETS = 200_000


def sauer_bound(n: int, dimension: int) -> int:
    """The most labelings of n points that a class of this VC dimension can have, exactly."""
    n, dimension = checks.check_count(n, "n", 0), checks.check_count(dimension, "dimension", 0)
    return sum(math.comb(n, size) for size in range(min(dimension, n) + 1))


def _dichotomies(cls: Any) -> kernels.BitMatrix:
    if not hasattr(cls, "predictions"):
        raise TypeError(f"cls must list its members with predictions(), which {cls!r} does not")
    bits = kernels.pack(cls.predictions())
    return bits[:, distinct_columns(bits)]


def _labelings(bits: kernels.BitMatrix, points: ArrayLike) -> int:
    restricted = bits[points, :]
    return len(distinct_columns(restricted)) if restricted.shape[0] else 1


def shatters(cls: Any, points: ArrayLike | None = None) -> bool:
    """Whether the class gives every labeling to its points, or to those at the given positions."""
    if points is None and hasattr(cls, "n_dichotomies"):
        return bool(cls.n_dichotomies == 2**cls.n_points)
    chosen = checks.as_indices(
        np.arange(cls.n_points) if points is None else points, "points", cls.n_points
    )
    return _labelings(_dichotomies(cls), chosen) == 2 ** len(chosen)


def _growth(bits: kernels.BitMatrix, size: int) -> int:
    n, ceiling = bits.shape[0], min(2**size, bits.shape[1])
    most = 0
    for tried, points in enumerate(itertools.combinations(range(n), size)):
        if (most := max(most, _labelings(bits, points))) == ceiling:
            break
        if tried == 1000 and math.comb(n, size) > MOST_SUBSETS:
            raise kernels.TooLargeError(
                f"there are {math.comb(n, size):,} sets of {size} among {n} points, and the limit "
                f"is {MOST_SUBSETS:,}; build the class on fewer points"
            )
    return most


def growth_function(cls: Any, n: int) -> int:
    """The most labelings that the class gives to any n of its points.

    It is exact for these points, and so a lower bound on the growth function over all points.
    """
    checks.require(checks.check_count(n, "n", 0) <= cls.n_points, n, "n", "not exceed n_points")
    if n == cls.n_points and hasattr(cls, "n_dichotomies"):
        return int(cls.n_dichotomies)
    return _growth(_dichotomies(cls), n)


def vc_dimension(cls: Any) -> int:
    """The size of the largest set, among the class's own points, that it shatters."""
    bits = _dichotomies(cls)
    size = 0
    while 2 ** (size + 1) <= bits.shape[1] and _growth(bits, size + 1) == 2 ** (size + 1):
        size += 1
    return size
