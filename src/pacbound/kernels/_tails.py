"""The tail behind Gaffke's bound."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._engine import gaffke_log_tails
from pacbound._rounding import up_to_one


def gaffke_tail(
    a: ArrayLike, *, counts: ArrayLike | None = None, workers: int | None = None
) -> Any:
    """G = P(sum_i a[i] E_i >= 0), for independent unit exponentials E_i.

    A vector gives a float, and a matrix one value for each column. `counts` says how often each
    row occurs; a column with few distinct values is counted so anyway. The result is rounded up,
    by a relative 1e-9 at most for up to 10^5 distinct values, and is exact down to about 1e-290.
    """
    given = checks.as_numbers(a, "a")
    matrix = checks.as_points(given, "a")
    checks.check_not_empty(matrix.shape, "a")
    weights = None
    if counts is not None:
        weights = checks.as_vector(counts, "counts", len(matrix), "row of a")
        checks.require((weights >= 0) & (weights % 1 == 0), weights, "counts", "be whole numbers")

    def points(span: slice) -> tuple[np.ndarray, np.ndarray | None]:
        rows = checks.as_floats(matrix[:, span].T, "a")
        return rows, None if weights is None else np.tile(weights, (len(rows), 1))

    logs = gaffke_log_tails(points, (matrix.shape[1], len(matrix)), 0.0, workers)
    tails = np.where(logs > -np.inf, np.maximum(up_to_one(np.exp(logs)), 1e-300), 0)
    return float(tails[0]) if given.ndim == 1 else tails
