"""The BitMatrix file, version 1: a 64-byte header, then the words. See docs/formats.md."""

from __future__ import annotations

import os
import struct
import sys
import traceback
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pacbound._base.files import remove_abandoned_drafts, replacing
from pacbound._base.memory import reserve
from pacbound.kernels._distances.packing import word_count

MAGIC = b"\x89PACBOUND BITS\r\n"
VERSION = 1
FIELDS = struct.Struct("<16sQQQ20x")  # magic, version, rows, columns; a CRC-32 follows
HEADER_SIZE = FIELDS.size + 4


def _header(rows: int, columns: int) -> bytes:
    fields = FIELDS.pack(MAGIC, VERSION, rows, columns)
    return fields + zlib.crc32(fields).to_bytes(4, "little")


def _map(path: Path, rows: int, columns: int, writeable: bool) -> np.ndarray:
    shape = (columns, word_count(rows))
    if not rows * columns:
        return np.zeros(shape, np.uint64)
    return np.memmap(path, np.uint64, "r+" if writeable else "r", HEADER_SIZE, shape)


def _fill_mapped(path: Path, rows: int, columns: int, fill: Callable[[np.ndarray], None]) -> None:
    """The map ends with this call: Windows neither renames nor deletes a file that is mapped."""
    words = _map(path, rows, columns, writeable=True)
    fill(words)
    if isinstance(words, np.memmap):
        words.flush()


def write(
    path: str | os.PathLike[str], rows: int, columns: int, fill: Callable[[np.ndarray], None]
) -> None:
    """`fill` gets the zeroed words. The file takes its name only once it is complete."""
    remove_abandoned_drafts(path)
    with replacing(path) as draft:
        with draft.open("wb") as file:
            size = HEADER_SIZE + 8 * columns * word_count(rows)
            file.write(_header(rows, columns))
            file.truncate(size)
            if hasattr(os, "posix_fallocate"):  # a full disk is then an error, not a bus fault
                os.posix_fallocate(file.fileno(), 0, size)
        try:
            _fill_mapped(draft, rows, columns, fill)
        except BaseException as error:
            if sys.platform == "win32":
                traceback.clear_frames(error.__traceback__)  # or they would keep the map
            raise


def read(path: str | os.PathLike[str], mmap: bool) -> tuple[np.ndarray, int]:
    """The words and the number of rows."""
    path = Path(path)
    with path.open("rb") as file:
        header = file.read(HEADER_SIZE)
    if not header or not MAGIC.startswith(header[: len(MAGIC)]):
        raise ValueError(f"{path} is not a pacbound BitMatrix file")
    if len(header) < HEADER_SIZE:
        raise ValueError(f"{path} is truncated: it ends inside its header")
    _, version, rows, columns = FIELDS.unpack_from(header)
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}; this pacbound reads up to {VERSION}"
        )
    if header != _header(rows, columns):
        raise ValueError(f"{path} is damaged: its header fails its checksum")
    expected, size = HEADER_SIZE + 8 * columns * word_count(rows), path.stat().st_size
    if size != expected:
        raise ValueError(
            f"{path} is {'truncated' if size < expected else 'damaged'}: it has {size:,} bytes, "
            f"and a {rows} x {columns} matrix takes {expected:,}"
        )
    if not mmap:
        reserve(size, f"loading {path}", "mmap=True maps it instead")
    words = _map(path, rows, columns, writeable=False)
    return (np.asarray(words) if mmap else np.array(words)), rows
