"""Gaffke's tail G and its inverse, for many sets of points at once.

`gaffke_tail` checks its input. The functions below it serve the statistical layer, and ask for the
points a tile at a time, so that those of all pairs of models are never held together.
csrc/tails/gaffke.c has the series.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _core
from pacbound._base import checks, naming
from pacbound._base.arrays import FloatArray, as_rounded_up, as_unrounded
from pacbound._base.rounding import up_to_one
from pacbound._base.threads import map_tiles, spans

TILE_POINTS = 1 << 17
LEAST_POINTS = 512  # a set of a few tied values costs about as much as so many points
LEAST_TAIL = 1e-300  # a positive chance must not underflow to 0
UNSEEN_WORST = 1.0  # the largest difference of two losses, which the test adds to the sample

# For a span of the sets: a row of values for each, and their counts if they are not all 1.
Points = Callable[[slice], tuple[np.ndarray, np.ndarray | None]]


@overload
def gaffke_tail(
    a: Sequence[float],
    *,
    counts: ArrayLike | None = None,
    workers: int | None = None,
) -> float: ...


@overload
def gaffke_tail(
    a: ArrayLike, *, counts: ArrayLike | None = None, workers: int | None = None
) -> float | FloatArray: ...


def gaffke_tail(
    a: ArrayLike, *, counts: ArrayLike | None = None, workers: int | None = None
) -> float | FloatArray:
    r"""Compute the chance that a weighted sum of independent exponentials is at least 0.

    This is the tail behind Gaffke's bound on a mean, in which it serves as a p-value.

    Parameters
    ----------
    a : array_like of shape (n_terms,) or (n_terms, n_columns)
        The finite weights, of either sign. Each column is a sum of its own.
    counts : array_like of shape (n_terms,), optional
        How often each row occurs, in whole numbers; once by default. Each occurrence has its own
        exponential. A column with few distinct values is counted in this way anyway.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    float or ndarray of float64, shape (n_columns,)
        The chance: a float for a vector, and one value for each column of a matrix.

    See Also
    --------
    pacbound.mean_interval : With ``method="gaffke"``, the interval that inverts this tail.

    Notes
    -----
    For independent exponentials E of mean 1, the result is

    .. math:: G(a) = P\left( \sum_i a_i E_i \ge 0 \right).

    It is rounded up, by a relative 1e-9 at most for up to 100,000 distinct values, and keeps that
    accuracy down to about 1e-290. A positive chance is never returned as less than 1e-300.
    Over 30,000 tiny terms of each sign beside a few large ones would take too long at that
    accuracy. The result is then still an upper bound, but a looser one.

    Suppose that some independent values are each at most b, a positive number known in advance.
    Then G of those values, with b appended, is a p-value for the hypothesis that each has a mean of
    at least 0. docs/gaffke-proof.md has the proof, and docs/gaffke.md the method.

    References
    ----------
    Gaffke (2005); Learned-Miller and Thomas (2019); Vlassis and Thomas (2026).

    Examples
    --------
    For two values of 1 and eight of -1, with b = 1 appended, it is the sign test's p-value: the
    chance of at most 2 heads in 10 tosses.

    >>> from pacbound import kernels
    >>> print(f"{kernels.gaffke_tail([1, -1], counts=[2 + 1, 8]):.4f}")
    0.0547
    >>> print(f"{kernels.gaffke_tail([1, 0.5, -1, -2]):.4f}")
    0.2667
    """
    given = as_rounded_up(a, "a")  # the tail rises with each weight
    matrix = checks.as_points(given, "a")
    checks.check_not_empty(matrix.shape, "a")
    weights = None
    if counts is not None:
        naming.check_rows(a, "a", counts, "counts")
        weights = checks.as_vector(
            as_unrounded(counts, "counts"), "counts", len(matrix), "row of a"
        )
        checks.require((weights >= 0) & (weights % 1 == 0), weights, "counts", "be whole numbers")

    def points(span: slice) -> tuple[np.ndarray, np.ndarray | None]:
        rows = checks.as_floats(matrix[:, span].T, "a")
        return rows, None if weights is None else np.tile(weights, (len(rows), 1))

    logs = gaffke_log_tails(points, (matrix.shape[1], len(matrix)), 0.0, workers)
    tails = np.where(logs > -np.inf, np.maximum(up_to_one(np.exp(logs)), LEAST_TAIL), 0)
    return float(tails[0]) if given.ndim == 1 else tails


def _each_set(
    points: Points,
    shape: tuple[int, int],
    sizes: np.ndarray | None,
    top: float,
    log_level: float | None,
    workers: int | None,
) -> np.ndarray:
    found = np.empty(shape[0])

    def solve(span: slice) -> None:
        values, counts = points(span)
        _core.gaffke(values, counts, sizes, top, log_level, found[span])

    step = TILE_POINTS // max(shape[1], LEAST_POINTS)
    if log_level is not None:
        step //= 4  # a root takes several tails
    map_tiles(solve, spans(shape[0], step), workers)
    return found


def gaffke_log_tails(
    points: Points, shape: tuple[int, int], top: float, workers: int | None
) -> np.ndarray:
    """log G(values, top) for each of the (sets, points), rounded up."""
    return _each_set(points, shape, None, top, None, workers)


def gaffke_limits(
    points: Points,
    shape: tuple[int, int],
    sizes: np.ndarray | None,
    level: float,
    workers: int | None,
) -> np.ndarray:
    """For each set, the m at which G(values - m sizes, 1 - m) is `level`, rounded up.

    The sizes are at most 1, and 1 by default; no value exceeds its size.
    """
    return _each_set(points, shape, sizes, 1.0, math.log(level), workers)


def gaffke_limit(values: np.ndarray, level: float, sizes: np.ndarray | None = None) -> float:
    """The same for one set."""
    row = np.ascontiguousarray(values, np.float64)[None]
    return float(gaffke_limits(lambda _: (row, None), row.shape, sizes, level, 1)[0])


def beats(
    columns: np.ndarray,
    n: int,
    pairs: tuple[np.ndarray, np.ndarray],
    sums: tuple[np.ndarray, np.ndarray],
    level: float,
) -> np.ndarray:
    """Whether G(winner - loser, 1) <= level, for pairs of padded columns with entries in [0, 1].

    `sums` are those of each loser - winner, and of its squares. Only the pairs that a limit on G
    leaves too close to call get its series.
    """
    verdicts = np.empty(len(pairs[0]), np.uint8)
    _core.screen_pairs(columns, *pairs, *sums, math.log(level), verdicts)
    close = np.flatnonzero(verdicts == _core.TOO_CLOSE)
    winners, losers = pairs[0][close], pairs[1][close]

    def differences(span: slice) -> tuple[np.ndarray, None]:
        values = np.empty((span.stop - span.start, n))
        for winner, loser, row in zip(winners[span], losers[span], values, strict=True):
            np.subtract(columns[winner, :n], columns[loser, :n], out=row)
        return values, None

    is_beaten = verdicts == _core.BELOW
    log_tails = gaffke_log_tails(differences, (len(close), n), UNSEEN_WORST, 1)
    is_beaten[close] = log_tails <= math.log(level)
    return is_beaten
