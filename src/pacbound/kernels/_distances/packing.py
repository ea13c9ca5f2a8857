"""From arrays of zeros and ones to words: shape (columns, ceil(rows / 64)), padded with zeros."""

from __future__ import annotations

import numpy as np

from pacbound import _core
from pacbound._base._stored import stored
from pacbound._base.checks import require
from pacbound._base.memory import allocate
from pacbound._base.threads import check_workers, map_tiles, spans

TILE_ENTRIES = 1 << 21
TILE_SIDE = 4096


@stored("NotBinaryError")
class NotBinaryError(ValueError):
    """An entry is neither of the two values that packing expects."""


def word_count(rows: int) -> int:
    return (rows + 63) // 64


def count_dtype(rows: int) -> type[np.signedinteger]:
    return np.int32 if rows < 1 << 31 else np.int64


def allocate_words(rows: int, columns: int) -> np.ndarray:
    advice = "BitMatrix.from_chunks(..., path=) builds it on disk"
    return allocate((columns, word_count(rows)), np.uint64, advice)


def clear_padding(words: np.ndarray, rows: int) -> None:
    if rows % 64:
        words[:, -1] &= np.uint64((1 << rows % 64) - 1)


def _pack_flags(flags: np.ndarray, out: np.ndarray) -> None:
    if flags.strides[1] == 1 and (flags.shape[1] >= 8 or len(flags) <= 512):
        # A boolean made by viewing other bytes may hold any value, which the kernel reports.
        if not _core.pack_bytes(flags.view(np.uint8), out):
            _core.pack_bytes((flags.view(np.uint8) != 0).view(np.uint8), out)
        return
    packed = np.packbits(np.ascontiguousarray(flags.T), axis=1, bitorder="little")
    out[:, -1] = 0
    out.view(np.uint8)[:, : packed.shape[1]] = packed


def _pack_tile(
    tile: np.ndarray,
    out: np.ndarray,
    name: str,
    origin: tuple[int, int],
    values: tuple[float, float],
) -> None:
    if values == (0, 1):
        if tile.dtype.kind == "b":
            _pack_flags(tile, out)
            return
        if tile.strides[1] == tile.itemsize == 1 and _core.pack_bytes(tile.view(np.uint8), out):
            return
    zeros, ones = (tile == np.float64(v) if v not in (0, 1) else tile == int(v) for v in values)
    try:
        require(zeros | ones, tile, name, "be binary (0/1 or boolean)", origin)
    except ValueError as error:
        raise NotBinaryError(*error.args) from None
    _pack_flags(ones, out)


def pack_words(
    x: np.ndarray,
    name: str,
    workers: int | None,
    values: tuple[float, float] = (0, 1),
    origin: tuple[int, int] = (0, 0),
) -> np.ndarray:
    """Packs a numeric matrix in which values[0] stands for 0 and values[1] for 1."""
    rows, columns = x.shape
    words = allocate_words(rows, columns)
    if x.size <= TILE_ENTRIES:
        check_workers(workers)
        if x.size:
            _pack_tile(x, words, name, origin, values)
        return words
    # Tiles are long in the direction in which the input is contiguous.
    by_rows = abs(x.strides[1]) <= abs(x.strides[0])
    width = min(columns, TILE_SIDE if by_rows else max(TILE_ENTRIES // max(rows, 1), 32)) or 1
    height = max(TILE_ENTRIES // width // 512, 1) * 512

    def pack_tile(tile: tuple[slice, slice]) -> None:
        down, across = tile
        out = words[across, down.start // 64 : word_count(down.stop)]
        corner = (origin[0] + down.start, origin[1] + across.start)
        _pack_tile(x[down, across], out, name, corner, values)

    tiles = [(down, across) for down in spans(rows, height) for across in spans(columns, width)]
    map_tiles(pack_tile, tiles, workers)
    return words


def paste_words(words: np.ndarray, piece: np.ndarray, row: int) -> None:
    """ORs the packed columns of `piece` into those of `words`, starting at any row."""
    first, shift = divmod(row, 64)
    words[:, first : first + piece.shape[1]] |= piece << np.uint64(shift)
    if shift:
        spill = words[:, first + 1 : first + 1 + piece.shape[1]]
        spill |= piece[:, : spill.shape[1]] >> np.uint64(64 - shift)
