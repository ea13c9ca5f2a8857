"""From SciPy's sparse matrices to words, with no dense array between."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from pacbound import _core
from pacbound._base.sparse import checked_sparse, damaged, summed_sparse
from pacbound._base.threads import map_tiles, spans
from pacbound.kernels._distances.packing import NotBinaryError, allocate_words, word_count
from pacbound.kernels._distances.products import column_counts

TILE_STORED = 1 << 19  # entries, on average
ROWS_TO_A_CACHE_LINE = 512  # no two threads may share a word, and none should share a line


def _compressed(x: Any, name: str) -> Any:
    """As CSR or CSC. Its indices are unchecked, and may repeat or be out of order."""
    if x.ndim not in (1, 2):
        raise ValueError(f"{name} must have examples in rows and 2 dimensions, not {x.shape}")
    if x.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {x.dtype}")
    matrix = checked_sparse(x, name, check_indices=x.ndim == 1)
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    return matrix if matrix.format in ("csr", "csc") else matrix.tocsc()


def _not_binary(matrix: Any, entry: int, name: str) -> NotBinaryError:
    line, place = np.searchsorted(matrix.indptr, entry, "right") - 1, matrix.indices[entry]
    row, column = (line, place) if matrix.format == "csr" else (place, line)
    return NotBinaryError(
        f"{name} is sparse, so it must be binary (0/1 or boolean), but found {matrix.data[entry]} "
        f"at row {row}, column {column}; where other values are allowed, pass {name}.toarray()"
    )


def _pack_stored(matrix: Any, name: str, workers: int | None) -> tuple[np.ndarray, int]:
    """The words with a bit set for each stored 1, and the number of those."""
    rows, columns = matrix.shape
    by_row = matrix.format == "csr"
    lines, length = (rows, columns) if by_row else (columns, rows)
    words = allocate_words(rows, columns)

    def pack_lines(span: slice) -> int:
        starts = matrix.indptr[span.start : span.stop + 1]
        stored = slice(starts[0], starts[-1])
        values, places = matrix.data[stored], np.ascontiguousarray(matrix.indices[stored])
        is_one = values == 1
        ones = int(np.count_nonzero(is_one))
        if ones != np.count_nonzero(values):
            raise _not_binary(matrix, starts[0] + np.argmax(values != is_one), name)
        out = words[:, span.start // 64 : word_count(span.stop)] if by_row else words[span]
        out.fill(0)
        offsets = (starts - starts[0]).astype(places.dtype)
        if not _core.pack_compressed(offsets, places, is_one.view(np.uint8), by_row, length, out):
            raise damaged(name, f"an index lies outside its shape, {matrix.shape}")
        return ones

    step = TILE_STORED * lines // max(matrix.nnz, words.size, 1)
    if by_row:
        step = max(step // ROWS_TO_A_CACHE_LINE, 1) * ROWS_TO_A_CACHE_LINE
    return words, sum(map_tiles(pack_lines, spans(lines, step), workers))


def pack_sparse(x: Any, name: str, workers: int | None) -> np.ndarray:
    """The words of a sparse matrix. A vector is one column."""
    matrix = _compressed(x, name)
    # Repeated entries stand for their sum. They matter only if a stored value is neither 0 nor 1,
    # or if two ones fell on one bit, so most matrices need no sorting to find them.
    with contextlib.suppress(NotBinaryError):
        words, ones = _pack_stored(matrix, name, workers)
        is_thin = matrix.nnz < words.size  # then its indices are quicker to scan than its words
        if (is_thin and matrix.has_canonical_format) or column_counts(words, workers).sum() == ones:
            return words
        del words  # before the second attempt allocates its own
    return _pack_stored(summed_sparse(matrix, name), name, workers)[0]
