"""The pairs above the diagonal as one vector, which is how SciPy's clustering takes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pacbound._system.memory import allocate
from pacbound._system.threads import spans

Fill = Callable[[slice, slice, np.ndarray], Any]  # writes the block between two spans of columns
STRIP_ENTRIES = 1 << 22


def condensed_pairs(
    fill: Fill, columns: int, dtype: DTypeLike, advice: str, out: np.ndarray | None
) -> np.ndarray:
    """A strip of rows at a time, so that the square matrix is never held."""
    out = allocate((columns * (columns - 1) // 2,), dtype, advice, out)
    height = min(max(STRIP_ENTRIES // max(columns, 1) // 32, 1) * 32, 256)
    space, at = np.empty(height * columns, dtype), 0
    for down in spans(columns - 1, height):
        rows, width = down.stop - down.start, columns - down.start
        fill(down, slice(down.start, columns), strip := space[: rows * width].reshape(rows, width))
        for after, row in enumerate(strip, 1):
            out[at : at + width - after] = row[after:]
            at += width - after
    return out
