"""A matrix of zeros and ones at one bit an entry."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pacbound import _checks as checks
from pacbound._engine import _packing, _products, _storage
from pacbound._memory import allocate
from pacbound._threads import spans

_REVERSED_BITS = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


class BitMatrix:
    """An immutable 0/1 matrix, examples in rows and hypotheses in columns.

    Make one with `pack`, `from_packed`, `from_chunks` or `load`. `bits @ v` and `u @ bits` are
    products with a real vector or matrix, and `bits[rows, columns]` selects by slices, positions
    or masks.
    """

    __slots__ = ("_rows", "_words")
    __array_ufunc__ = None  # so that `vector @ bits` comes here instead of unpacking
    _rows: int
    _words: np.ndarray

    def __init__(self) -> None:
        raise TypeError("make a BitMatrix with pack, from_packed, from_chunks or load")

    @classmethod
    def _wrap(cls, words: np.ndarray, rows: int) -> BitMatrix:
        bits = object.__new__(cls)
        bits._words, bits._rows = words, rows
        return bits

    @property
    def shape(self) -> tuple[int, int]:
        return self._rows, len(self._words)

    @property
    def nbytes(self) -> int:
        return self._words.nbytes

    @property
    def words(self) -> np.ndarray:
        """Read-only uint64 words: entry (i, j) is bit i % 64 of words[j, i // 64]."""
        view = self._words.view()
        view.flags.writeable = False
        return view

    def __repr__(self) -> str:
        return f"BitMatrix({self._rows} examples x {len(self._words)} hypotheses)"

    def unpack(self, *, out: np.ndarray | None = None) -> np.ndarray:
        """The matrix as booleans."""
        out = allocate(self.shape, bool, "unpack a slice of the columns at a time", out)
        for block in _products.column_blocks(self._words, 1 << 15):
            octets = self._words[block].view(np.uint8)
            out[:, block] = np.unpackbits(octets, axis=1, count=self._rows, bitorder="little").T
        return out

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.unpack(), dtype)

    def __getitem__(self, key: Any) -> BitMatrix:
        """Rows and columns are selected independently, and the result is always a matrix."""
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if not isinstance(columns, slice):
            columns = checks.as_indices(np.atleast_1d(columns), "columns", len(self._words))
        words = np.ascontiguousarray(self._words[columns])
        if isinstance(rows, slice):
            if rows.indices(self._rows) == (0, self._rows, 1):
                return self._wrap(words, self._rows)
            rows = np.arange(*rows.indices(self._rows))
        rows = checks.as_indices(np.atleast_1d(rows), "rows", self._rows)
        return self._wrap(_products.take_rows(words, rows, None), len(rows))

    def __invert__(self) -> BitMatrix:
        words = np.invert(self._words, out=_packing.allocate_words(*self.shape))
        _packing.clear_padding(words, self._rows)
        return self._wrap(words, self._rows)

    def _combine(self, operation: np.ufunc, other: BitMatrix | ArrayLike) -> BitMatrix:
        other = as_bits(other, "the right operand", None)
        if other.shape not in (self.shape, (self._rows, 1)):
            raise ValueError(f"cannot combine shapes {self.shape} and {other.shape}")
        words = operation(self._words, other._words, out=_packing.allocate_words(*self.shape))
        return self._wrap(words, self._rows)

    def __xor__(self, other: BitMatrix | ArrayLike) -> BitMatrix:
        """`predictions ^ y` are the 0/1 losses. One column applies to every column."""
        return self._combine(np.bitwise_xor, other)

    def __and__(self, other: BitMatrix | ArrayLike) -> BitMatrix:
        return self._combine(np.bitwise_and, other)

    def __or__(self, other: BitMatrix | ArrayLike) -> BitMatrix:
        return self._combine(np.bitwise_or, other)

    __rxor__, __rand__, __ror__ = __xor__, __and__, __or__

    def column_counts(self, *, workers: int | None = None) -> np.ndarray:
        """The number of ones in each column, as int64."""
        return _products.column_counts(self._words, workers)

    def matvec(self, weights: ArrayLike, *, workers: int | None = None) -> np.ndarray:
        """`bits @ weights`: for a posterior, its mean loss on each example.

        A matrix has a column for each posterior, and takes one pass for sixteen.
        """
        if (weights := checks.as_numbers(weights, "weights")).ndim == 2:
            vectors = _as_vectors(weights, 0, len(self._words), "column")
            sums = _products.batch_dots(self._words, vectors, True, workers)
            return np.ascontiguousarray(sums[: self._rows])
        weights = checks.as_vector(weights, "weights", len(self._words), "column")
        return _products.row_dots(self._words, weights, workers)[: self._rows]

    def rmatvec(self, weights: ArrayLike, *, workers: int | None = None) -> np.ndarray:
        """`weights @ bits`: for a cost on each example, the energy of each hypothesis.

        A matrix has a row for each cost.
        """
        if (weights := checks.as_numbers(weights, "weights")).ndim == 2:
            vectors = _as_vectors(weights, 1, self._rows, "row")
            return _products.batch_dots(self._words, vectors, False, workers).T
        weights = checks.as_vector(weights, "weights", self._rows, "row")
        return _products.column_dots(self._words, weights, workers)

    __matmul__ = matvec
    __rmatmul__ = rmatvec

    @classmethod
    def from_packed(
        cls, packed: ArrayLike, count: int | None = None, *, axis: int = 0, bitorder: str = "big"
    ) -> BitMatrix:
        """The matrix x, from `numpy.packbits(x, axis=axis, bitorder=bitorder)`.

        `count` is x's length along that axis; without it, the padding counts as entries.
        """
        packed = checks.as_array(packed, "packed")
        checks.check_choice(bitorder, "bitorder", ("big", "little"))
        checks.require(axis in (0, 1, -1, -2), axis, "axis", "be 0 or 1")
        if packed.dtype != np.uint8 or packed.ndim != 2:
            raise ValueError(f"packed must be a uint8 matrix, not {packed.shape} {packed.dtype}")
        length = packed.shape[axis]
        count = 8 * length if count is None else checks.check_count(count, "count", 0)
        if (count + 7) // 8 != length:
            raise ValueError(f"count is {count}, but packed has {length} bytes along axis {axis}")
        octets = _REVERSED_BITS[packed] if bitorder == "big" else packed
        if axis % 2:
            chunks = (
                np.unpackbits(octets[rows], axis=1, count=count, bitorder="little")
                for rows in spans(len(octets), 512)
            )
            return cls.from_chunks(chunks, shape=(len(octets), count))
        words = _packing.allocate_words(count, packed.shape[1])
        words[:, -1:] = 0
        words.view(np.uint8)[:, :length] = octets.T
        _packing.clear_padding(words, count)
        return cls._wrap(words, count)

    @classmethod
    def from_chunks(
        cls,
        chunks: Iterable[BitMatrix | ArrayLike],
        *,
        axis: int = 0,
        shape: tuple[int, int] | None = None,
        path: str | os.PathLike[str] | None = None,
        workers: int | None = None,
    ) -> BitMatrix:
        """Joins blocks of examples (axis 0) or of hypotheses (axis 1), one at a time.

        With `path` and the final `shape`, the matrix is built in that file and comes back mapped,
        so it need not fit in memory.
        """
        checks.require(axis in (0, 1), axis, "axis", "be 0 or 1")
        pieces: Iterable[BitMatrix] = (
            as_bits(chunk, f"chunk {number}", workers) for number, chunk in enumerate(chunks)
        )
        if shape is None:
            if path is not None:
                raise ValueError("path= needs shape=, the shape of the whole matrix")
            if not (pieces := list(pieces)):
                raise ValueError("chunks is empty")
            total = sum(piece.shape[axis] for piece in pieces)
            shape = (pieces[0].shape[0], total) if axis else (total, pieces[0].shape[1])
        rows, columns = (checks.check_count(length, "shape", 0) for length in shape)
        with contextlib.ExitStack() as stack:
            if path is None:
                (words := _packing.allocate_words(rows, columns)).fill(0)
            else:
                words = stack.enter_context(_storage.writing(path, rows, columns))
            _join(pieces, axis, shape, words)
        return cls._wrap(words, rows) if path is None else cls.load(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that `load` maps back. An existing file is replaced atomically."""
        with _storage.writing(path, *self.shape) as words:
            for block in _products.column_blocks(self._words):
                words[block] = self._words[block]

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, mmap: bool = True) -> BitMatrix:
        """Maps a saved matrix without reading it, or with `mmap=False` reads it into memory."""
        return cls._wrap(*_storage.read(path, mmap))


def _as_vectors(weights: np.ndarray, axis: int, length: int, per: str) -> np.ndarray:
    if weights.shape[axis] != length:
        raise ValueError(
            f"weights has shape {weights.shape}, but axis {axis} needs {length} entries, "
            f"one for each {per}"
        )
    checks.require(np.isfinite(weights), weights, "weights", "be finite")
    return weights.T if axis else weights


def _join(
    pieces: Iterable[BitMatrix], axis: int, shape: tuple[int, int], words: np.ndarray
) -> None:
    start = 0
    for number, piece in enumerate(pieces):
        stop = start + piece.shape[axis]
        if piece.shape[1 - axis] != shape[1 - axis] or stop > shape[axis]:
            raise ValueError(f"chunk {number}, of shape {piece.shape}, does not fit shape {shape}")
        if axis:
            words[start:stop] = piece._words
        else:
            _packing.paste_words(words, piece._words, start)
        start = stop
    if start != shape[axis]:
        raise ValueError(f"the chunks end at {start} along axis {axis}, but shape is {shape}")


def as_bits(x: BitMatrix | ArrayLike, name: str, workers: int | None) -> BitMatrix:
    if isinstance(x, BitMatrix):
        return x
    matrix = checks.as_columns(checks.as_numbers(x, name), name)
    return BitMatrix._wrap(_packing.pack_words(matrix, name, workers), len(matrix))


def pack(x: BitMatrix | ArrayLike, *, workers: int | None = None) -> BitMatrix:
    """Packs a matrix of 0/1 or booleans, of any dtype and memory layout."""
    matrix = x if isinstance(x, BitMatrix) else checks.as_array(x, "x")
    if len(matrix.shape) != 2:
        raise ValueError(f"x must have 2 dimensions, not {matrix.shape}; one column is x[:, None]")
    return as_bits(matrix, "x", workers)


def one_hot(codes: np.ndarray, labels: int, workers: int | None) -> BitMatrix:
    """A block of rows for each label: columns then differ in two bits for each disagreement."""
    blocks = (pack(codes == label, workers=workers) for label in range(labels))
    return BitMatrix.from_chunks(blocks, shape=(labels * len(codes), codes.shape[1]))


def first_equal_columns(bits: BitMatrix) -> np.ndarray:
    """For each column, the position of the first that equals it."""
    words = bits.words
    factors = np.random.default_rng(0).integers(1 << 63, size=words.shape[1], dtype=np.uint64)
    checksums = np.einsum("jw,w->j", words, 2 * factors + 1)
    _, leaders, groups = np.unique(checksums, return_index=True, return_inverse=True)
    firsts = leaders[groups]
    # Equal checksums only propose. Columns that turn out to differ are sorted by all their words.
    proposed = np.flatnonzero(firsts != np.arange(len(words)))
    blocks = (proposed[s] for s in spans(len(proposed), (1 << 15) // max(words.shape[1], 1)))
    wrong = [block[(words[block] != words[firsts[block]]).any(axis=1)] for block in blocks]
    if len(rest := np.concatenate([proposed[:0], *wrong])):
        whole = words[rest].view(np.dtype((np.void, 8 * words.shape[1])))[:, 0]
        _, leaders, groups = np.unique(whole, return_index=True, return_inverse=True)
        firsts[rest] = rest[leaders[groups]]
    return firsts


def distinct_columns(bits: BitMatrix) -> np.ndarray:
    """The position of the first of each set of equal columns, in rising order."""
    return np.flatnonzero(first_equal_columns(bits) == np.arange(bits.shape[1]))
