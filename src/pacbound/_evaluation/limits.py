"""What all the formats share: limits that real files are far below, JSON, archives and errors."""

from __future__ import annotations

import contextlib
import gzip
import io
import json
import math
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pacbound._base.extras import optional
from pacbound._base.reports import passing_bar

MOST_CELLS, MOST_ROWS = 1 << 30, 1 << 26
FREE_CELLS, SPARSEST = 1 << 20, 100  # beyond so many cells, one in so many must be in the file
FREE_BYTES, MOST_EXPANSION = 1 << 22, 100  # beyond so many bytes, a file unpacks so many times
DEEPEST = 200  # levels of JSON
LARGEST_MEMBER = 1 << 29  # bytes unpacked, of one member that is read
LARGEST_ARCHIVE = 1 << 34  # of all the members that are read
ZSTANDARD = 93
Record = tuple[int, dict[str, Any]]  # a JSON object, after the number of its line


def progress(source: object, items: Iterable[Any]) -> Any:
    return passing_bar(f"reading {str(source)[-40:]!r}", items, unit_scale=True)


@contextlib.contextmanager
def refusing(message: str, *faults: type[Exception]) -> Iterator[None]:
    """Turns a library's errors on a damaged file into a refusal."""
    try:
        yield
    except FileNotFoundError:
        raise
    except faults as error:
        raise ValueError(f"{message}: {error}") from None


def check_cells(what: str, rows: int, columns: int, advice: str, stored: float = math.inf) -> None:
    """Call this before a table is built. `stored` is how many of its cells the source holds."""
    size, cells = f"{what} would have {rows:,} x {columns:,} cells", rows * columns
    if cells > max(FREE_CELLS, SPARSEST * stored):
        raise ValueError(f"{size}, of which only {stored:,} are filled; {advice}")
    if cells > MOST_CELLS:
        raise ValueError(f"{size}, and the limit is {MOST_CELLS:,}; {advice}")
    if rows > MOST_ROWS:
        advice = "pass so many results as an array, or in a .npy file"
        raise ValueError(f"{what} has {rows:,} rows, and the limit is {MOST_ROWS:,}; {advice}")


def check_expansion(path: Path, unpacked_size: int, advice: str) -> None:
    if unpacked_size > max(FREE_BYTES, MOST_EXPANSION * path.stat().st_size):
        raise ValueError(f"{path} unpacks to over {MOST_EXPANSION} times its size; {advice}")


def unpacked(path: Path) -> bytes:
    """The content of a file, which may be compressed with gzip."""
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    content = io.BytesIO()
    faults = gzip.BadGzipFile, zlib.error, EOFError
    with refusing(f"{path} is not a whole gzip file", *faults), gzip.open(path) as file:
        while content.write(file.read(1 << 20)):
            check_expansion(path, content.tell(), "unpack it first")
    return content.getvalue()


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST + 1):
        nested = (x.values() if type(x) is dict else x for x in level if type(x) in (dict, list))
        if not (level := [child for children in nested for child in children]):
            return False
    return True


def parse_json(text: bytes, place: str) -> Any:
    try:
        value = json.loads(text)
        if text.count(b"[") + text.count(b"{") <= DEEPEST or not _is_too_deep(value):
            return value
    except RecursionError:
        pass
    except ValueError as error:
        raise ValueError(f"{place} is not valid JSON: {error}") from None
    raise ValueError(f"{place} is nested more than {DEEPEST} levels deep, which is the limit")


def json_lines(path: Path, lines: Any) -> Iterator[Record]:
    """The object on each line that is not blank."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            if not isinstance(record := parse_json(line, f"{path}: line {number}"), dict):
                raise ValueError(f"{path}: line {number} is not a JSON object")
            yield number, record


class Archive:
    """Reads members by their declared sizes, which `zipfile` does not let them exceed."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path, self._archive = path, archive
        self.names = list(dict.fromkeys(archive.namelist()))  # a later member replaces an earlier

    def check(self, names: list[str]) -> int:
        """Returns their size, unpacked."""
        members = list(map(self._archive.getinfo, names))
        sizes = [member.file_size for member in members]
        for size, limit in ((max(sizes, default=0), LARGEST_MEMBER), (sum(sizes), LARGEST_ARCHIVE)):
            if size > limit:
                excess = f"to {size >> 20:,} MiB, and the limit is {limit >> 20:,}"
                raise ValueError(f"{self._path} has content that unpacks {excess}")
        methods = {member.compress_type for member in members}
        if other := methods - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, ZSTANDARD}:
            raise ValueError(f"{self._path} uses zip method {min(other)}, which is not read")
        return sum(sizes)

    def read(self, name: str) -> bytes:
        self.check([name])
        with self._archive.open(name) as member:
            # Small reads, since each is unpacked whole before it is cut to the declared size.
            return b"".join(iter(lambda: member.read(4096), b""))

    def json(self, name: str) -> Any:
        return parse_json(self.read(name), f"{self._path}: {name}")


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    library: Any = zipfile
    faults: tuple[type[Exception], ...] = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
    try:
        with zipfile.ZipFile(path) as archive:
            methods = {member.compress_type for member in archive.infolist()}
        if ZSTANDARD in methods:
            home = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
            library = library if sys.version_info >= (3, 14) else optional(f"{home}.zipfile")
            faults += (library.BadZipFile, optional(home).ZstdError)
        with library.ZipFile(path) as archive:
            yield Archive(path, archive)
    except faults as error:
        raise ValueError(f"{path} is not a whole zip archive: {error}") from None
