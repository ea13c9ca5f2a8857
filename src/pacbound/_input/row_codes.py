"""An integer for each row of a table of numbers, for the hash that seeds a certificate's draws."""

from __future__ import annotations

import numpy as np

ENTRIES_AT_ONCE = 1 << 18


def row_codes(table: np.ndarray) -> np.ndarray:
    """Each depends on its row's values alone: not on their order, their dtype or the CPU."""
    rows = table.reshape(len(table), -1)
    codes = np.empty(len(rows), np.int64)
    step = max(ENTRIES_AT_ONCE // max(rows.shape[1], 1), 1)
    for start in range(0, len(rows), step):
        with np.errstate(over="ignore"):  # a long double may become infinite, which is a value too
            values = rows[start : start + step].astype(np.float64)
        values += 0.0  # -0.0 becomes 0.0
        # Swapped, the leading bits, which are all that round numbers have, cannot overflow.
        codes[start : start + step] = values.view(np.int64).byteswap().sum(axis=1)
    return codes
