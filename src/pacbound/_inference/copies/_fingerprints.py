"""A 64-bit hash of each row, by which equal rows are counted."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from pacbound._input import checks
from pacbound._system.threads import spans

ODD = np.uint64(0x9E3779B97F4A7C15)
ENTRIES_AT_ONCE = 1 << 15  # so that each step finds them in the cache


def _scrambled(bits: np.ndarray) -> np.ndarray:
    """In place, one to one, and 0 stays 0. Round numbers differ only in their leading bits."""
    bits ^= bits >> np.uint64(32)
    bits *= ODD
    bits ^= bits >> np.uint64(29)
    return bits


def _cell_bits(cells: np.ndarray, is_wide: bool) -> np.ndarray:
    """A number has the same bits in any dtype, unless float64 would round it."""
    if is_wide:
        return _scrambled(cells.astype(np.uint64))
    if cells.dtype.kind in "biuf":
        return _scrambled(np.add(cells, 0.0, dtype=np.float64).view(np.uint64))  # -0.0 is 0.0
    texts = np.fromiter((hash(str(cell)) for cell in cells.flat), np.int64, cells.size)
    return texts.view(np.uint64).reshape(cells.shape)


def _blocks(table: Any) -> list[Any]:
    """Matrices that hold the table's columns, each in a dtype of their own."""
    if sparse.issparse(table):
        return [sparse.csr_array(table)]
    if hasattr(table, "iloc") and table.ndim == 2 and table.dtypes.nunique() > 1:
        return [np.asarray(column)[:, None] for _, column in table.items()]
    is_list = isinstance(table, list | tuple)
    try:
        holds_text = is_list and any(isinstance(row, str) for row in table)
        array = np.asarray(table, object if holds_text else None)  # NumPy would pad each text
    except ValueError:  # rows of unequal lengths, such as lists of words
        array = np.fromiter(table, object)
    return [array.reshape(len(array), array.size // max(len(array), 1))]


def fingerprints(X: Any, y: Any = None) -> np.ndarray:
    """Of rows of numbers or anything else, with their labels. Text's hold in this process only."""
    blocks = _blocks(X)
    if y is not None:
        labels = np.asarray(y).ravel()
        checks.check_length(labels, "y", blocks[0].shape[0], "row of X")
        blocks.append(labels[:, None])
    totals, first = np.zeros(blocks[0].shape[0], np.uint64), 1
    for block in blocks:
        width = block.shape[1]
        factors = _scrambled(np.arange(first, first + width, dtype=np.uint64) * ODD) | np.uint64(1)
        first += width
        if sparse.issparse(block):
            bits = _cell_bits(block.data, checks.is_wide(block.data))
            totals += sparse.csr_array((bits, block.indices, block.indptr), block.shape) @ factors
            continue
        is_wide = checks.is_wide(block)
        for rows in spans(len(block), max(ENTRIES_AT_ONCE // max(width, 1), 1)):
            totals[rows] += _cell_bits(block[rows], is_wide) @ factors
    return totals
