"""Feature values and grids of thresholds, kept exactly as they were given."""

from __future__ import annotations

from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound._memory import allocate
from pacbound._threads import map_tiles, spans


def as_points(X: Any, name: str, features: int | None = None) -> np.ndarray:
    """A matrix of finite numbers, one row for each point. A vector is one feature."""
    points = checks.as_columns(checks.as_numbers(X, name), name)
    if features is not None and points.shape[1] != features:
        raise ValueError(f"{name} must have {features} feature(s), but its shape is {points.shape}")
    for rows in spans(len(points), (1 << 22) // max(points.shape[1], 1)):
        checks.require(np.isfinite(points[rows]), points[rows], name, "be finite", (rows.start, 0))
    return points


def exact_dtype(values: np.ndarray) -> np.dtype:
    """float64, unless that would merge large integers such as time stamps."""
    if values.dtype.kind in "iu" and values.size and max(-int(values.min()), values.max()) > 2**53:
        return values.dtype.newbyteorder("=")
    return checks.FLOAT64


def by_feature(X: Any, name: str, features: int | None, workers: int | None) -> np.ndarray:
    """A private copy of the points with one contiguous row for each feature."""
    points = as_points(X, name, features)
    if not points.size:
        raise ValueError(f"{name} needs a point and a feature, but its shape is {points.shape}")
    rows = allocate(points.shape[::-1], exact_dtype(points))

    def transpose(span: slice) -> None:
        rows[:, span] = points[span].T

    map_tiles(transpose, spans(len(points), max((1 << 15) // len(rows), 256)), workers)
    return rows


def at_least(values: np.ndarray, threshold: float) -> np.ndarray:
    """values >= threshold, with no rounding of the threshold to a narrower type."""
    return values.astype(exact_dtype(values), copy=False) >= threshold


def as_grids(grid: Any, features: int) -> list[np.ndarray]:
    """Sorted, distinct thresholds for each feature.

    One vector serves all the features; a matrix has a column for each, and a list a vector.
    """
    if isinstance(grid, list | tuple) and len(grid) and np.ndim(grid[0]):
        columns = list(grid)
    else:
        table = checks.as_numbers(grid, "grid")
        if table.ndim == 0:
            raise TypeError(f"grid must hold the thresholds themselves, not the number {grid!r}")
        columns = [table] * features if table.ndim == 1 else list(table.T)
    if len(columns) != features:
        raise ValueError(f"grid has thresholds for {len(columns)} feature(s), not {features}")
    grids = []
    for column in columns:
        values = checks.as_numbers(column, "grid")
        checks.check_length(values, "grid", None, "")
        checks.require(values == values, values, "grid", "not hold NaN")
        grids.append(np.unique(values.astype(exact_dtype(values))))
    if not any(map(len, grids)):
        raise ValueError("grid is empty")
    return grids


def feature_names(X: Any, features: int) -> list[str]:
    if hasattr(X, "columns"):
        return [str(name) for name in X.columns]
    return ["x"] if features == 1 else [f"x[{feature}]" for feature in range(features)]
