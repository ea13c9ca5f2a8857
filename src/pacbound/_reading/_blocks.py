"""Parses the rows of delimited text, a block at a time.

The standard library's parser defines the result and words the errors. pandas is several times
faster, and takes the blocks of a large file in which nothing is unusual.
"""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound._reading._cells import Words, as_numbers, tidy
from pacbound._reading._layout import Layout, split_lines
from pacbound._reading._table import Block
from pacbound._system.threads import map_tiles

BLANKS = ["", "NA", "NaN", "nan"]
FEW_COLUMNS = 150  # pandas pays for every column of every block


class OpenQuoteError(ValueError):
    """A block ends inside quotes, which a later one may close."""


@dataclass
class Parsed:
    """`text` has a list or a pandas Series for each column that is kept as text."""

    rows: int
    numbers: Block
    text: list[Any]
    empty_rows: list[int] = field(default_factory=list)
    stray_quotes: list[int] = field(default_factory=list)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Zeros and ones wait in a byte each, until the matrix is put together."""
    if values.dtype.kind == "i" and values.size and not np.bitwise_or.reduce(values, None) >> 8:
        return values.astype(np.uint8)
    if values.dtype.kind == "f" and np.all((values == 0) | (values == 1)):
        return values.astype(np.uint8)
    return values


def _are_distinct(cells: list[str]) -> bool:
    """Sorting the hashes takes a fraction of a hash table's time. A collision only costs time."""
    hashes = np.sort(np.fromiter(map(hash, cells), np.int64, len(cells)))
    return not np.any(hashes[1:] == hashes[:-1])


def _tidy_series(cells: Any, block: bytes) -> Any:
    if not block.isascii():
        return cells.map(tidy).astype(cells.dtype)
    return cells.str.strip() if any(space in block for space in b' \t"\v\f') else cells


class Parser:
    def __init__(self, layout: Layout, numeric: list[int], pandas: Any) -> None:
        self._layout, self._numeric, self._pandas = layout, numeric, pandas
        self._needs_declaring = False
        self.text_columns = sorted({*range(layout.width)} - {*numeric})

    def parse(self, block: bytes, lines_above: Callable[[], int]) -> Parsed:
        if b"\0" in block:
            raise UnicodeError("it holds NUL characters")
        if self._pandas is not None:
            with contextlib.suppress(ValueError, OverflowError):
                if (parsed := self._quickly(block)) is not None:
                    return parsed
        return self.exactly(block, lines_above)[0]

    def _unquoted(self, lines: list[str], first: int) -> Iterator[list[str]]:
        """The rows that a stray quote joined into one cell."""
        layout = self._layout
        for line in lines:
            cells = line.rstrip("\n").split(layout.delimiter)
            if line.strip() and not (len(cells) == layout.cells and layout.looks_like_row(line)):
                raise ValueError(
                    f"{layout.source}: a quote in row {first} opens a cell that takes in "
                    f"{len(lines) - 1} more line(s), which look like rows; remove or double it"
                )
            yield cells

    def _records(
        self, lines: list[str], lines_above: Callable[[], int], stray: list[int]
    ) -> list[list[str]]:
        """One for each line, and then an empty one. A cell's further lines give empty ones."""
        dialect: dict[str, Any] = {"delimiter": self._layout.delimiter, "skipinitialspace": True}
        if len(records := list(csv.reader([*lines, "\n"], **dialect))) > len(lines):
            return records
        records, reader = [], csv.reader([*lines, "\n"], **dialect)
        for cells in reader:
            taken = lines[len(records) : reader.line_num]
            if len(taken) > 1 and sum(map(self._layout.looks_like_row, taken)) > 1:
                stray.append(lines_above() + len(records) + 1)
                records += self._unquoted(taken, stray[-1])
            elif taken and reader.line_num > len(lines):
                line = lines_above() + len(records) + 1
                raise OpenQuoteError(f"{self._layout.source}: a quote in row {line} is not closed")
            else:
                records += [cells, *([] for _ in taken[1:])]
        return records

    def _numbers(self, cells: np.ndarray) -> np.ndarray:
        flat = cells.ravel().tolist()
        if len(set(flat[:200])) > 20:  # too many to gain by converting each once
            return as_numbers(flat, self._layout.decimal).reshape(cells.shape)
        words = Words.of(flat)
        values = _narrowed(as_numbers(words.labels, self._layout.decimal))
        return values[words.codes].reshape(cells.shape)

    def exactly(self, block: bytes, lines_above: Callable[[], int]) -> tuple[Parsed, list[int]]:
        """Also gives each row's line in the block, from 1."""
        layout, lines = self._layout, list(split_lines(block.decode(), self._layout.delimiter))
        start, stop = layout.margin, layout.margin + layout.width
        stray: list[int] = []
        rows: list[list[str]] = []
        places, empty = [], []
        for line, cells in enumerate(self._records(lines, lines_above, stray), 1):
            if not any(map(str.strip, cells)):
                if cells and lines[line - 1].strip(" \n"):
                    empty.append(len(rows))
                continue
            if start or len(cells) != stop:
                if len(cells) < stop or "".join(cells[:start] + cells[stop:]).strip():
                    raise layout.ragged(lines_above() + line, len(cells) - start)
                cells = cells[start:stop]
            rows.append(cells)
            places.append(line)
        size = len(rows) * layout.width
        table = np.fromiter(itertools.chain.from_iterable(rows), object, size)
        table = table.reshape(len(rows), layout.width)
        text = [list(map(tidy, table[:, j])) for j in self.text_columns]
        numbers = self._numbers(table[:, self._numeric] if text else table).T
        return Parsed(len(rows), numbers, text, empty, stray), places

    def _frame(self, block: bytes, **options: Any) -> Any:
        if tuple(map(int, self._pandas.__version__.split(".")[:2])) < (3, 1):
            options["float_precision"] = "round_trip"
        return self._pandas.read_csv(
            io.BytesIO(block),
            sep=self._layout.delimiter,
            header=None,
            decimal=self._layout.decimal or ".",
            keep_default_na=False,
            skipinitialspace=b" " in block,
            low_memory=False,
            **options,
        )

    def _columns(self, block: bytes, text: list[int]) -> list[Any]:
        """Declaring blanks or text slows pandas, so that waits until a block needs it."""
        infer = self._pandas.api.types.infer_dtype
        if not self._needs_declaring:
            columns = [column for _, column in self._frame(block, na_filter=False).items()]
            kinds = [infer(column) == "string" for column in columns]
            if [j for j, is_text in enumerate(kinds) if is_text] == text:
                return columns
            self._needs_declaring = True
        blanks = {j: BLANKS for j in range(self._layout.cells) if j not in text}
        frame = self._frame(block, na_values=blanks)
        if any(infer(frame[j]) != "string" for j in text if j in frame):
            frame = self._frame(block, na_values=blanks, dtype=dict.fromkeys(text, str))
        return [column for _, column in frame.items()]

    def _series_numbers(self, column: Any) -> np.ndarray:
        if column.dtype.kind in "biuf":
            return _narrowed(column.to_numpy())
        codes, labels = column.factorize()
        return _narrowed(as_numbers([*map(str, labels), ""], self._layout.decimal)[codes])

    def _quickly(self, block: bytes) -> Parsed | None:
        layout, text = self._layout, [self._layout.margin + j for j in self.text_columns]
        are_leading = text == list(range(len(text))) and layout.cells == layout.width
        if len(self._numeric) > FEW_COLUMNS and are_leading:
            return self._as_one_column(block)
        if layout.cells > 20 * FEW_COLUMNS:
            return None
        columns = self._columns(block, text)
        rows, used = len(columns[0]), slice(layout.margin, layout.margin + layout.width)
        if len(columns) != layout.cells or (
            b'"' in block and rows != block.count(b"\n") + (not block.endswith(b"\n"))
        ):
            return None
        for j in text:
            columns[j] = _tidy_series(
                columns[j].fillna("") if columns[j].hasnans else columns[j], block
            )

        def is_blank(j: int) -> Any:
            return columns[j] == "" if j in text else columns[j].isna()

        if is_blank(layout.cells - 1).any() or layout.cells > layout.width:
            # pandas pads a short row, and keeps an empty one.
            blank = np.array(list(map(is_blank, range(layout.cells))))
            if block.count(layout.delimiter.encode()) != rows * (layout.cells - 1):
                return None
            if blank.all(axis=0).any() or not np.delete(blank, used, axis=0).all():
                return None
        numbers = [self._series_numbers(columns[layout.margin + j]) for j in self._numeric]
        return Parsed(rows, numbers, [columns[j] for j in text])

    def _as_one_column(self, block: bytes) -> Parsed | None:
        """For very wide rows, with any text at their start."""
        layout, leading = self._layout, len(self.text_columns)
        delimiter, count = layout.delimiter.encode(), len(self._numeric)
        rows = [line.split(delimiter, leading) for line in block.splitlines() if line]
        for *text, rest in rows:
            is_plain = b'"' not in rest and all(
                b'"' not in cell.removeprefix(b'"').removesuffix(b'"') and cell.count(b'"') != 1
                for cell in text
            )
            if len(text) != leading or rest.count(delimiter) != count - 1 or not is_plain:
                return None
        flat = delimiter.join([row[-1] for row in rows] + [b""])
        values = np.frombuffer(flat, np.uint8)[::2] - np.uint8(ord("0"))  # if all are one digit
        if len(flat) != 2 * len(rows) * count or values.max(initial=0) > 9:
            options = {"na_values": BLANKS, "names": [0], "skip_blank_lines": False}
            values = self._series_numbers(self._frame(flat.replace(delimiter, b"\n"), **options)[0])
        numbers = values.reshape(len(rows), count)
        if numbers.dtype.kind == "f" and np.isnan(numbers).all(axis=1).any():
            return None
        labels = [[tidy(row[j].strip(b'"').decode()) for row in rows] for j in range(leading)]
        return Parsed(len(rows), numbers.T, labels)

    def words(self, parts: list[Parsed], workers: int | None) -> dict[int, Words]:
        def gather(at: int) -> Words:
            pieces = [part.text[at] for part in parts]
            if all(isinstance(piece, list) for piece in pieces):
                return Words.joined(list(map(Words.of, pieces)))
            series = [self._pandas.Series(piece, dtype=str) for piece in pieces]
            column = self._pandas.concat(series, ignore_index=True)
            could_be_ids = len(column) and (column == column.iloc[0]).sum() == 1
            if could_be_ids and _are_distinct(cells := column.to_numpy().tolist()):
                return Words(np.arange(len(cells)), cells)
            codes, labels = column.factorize()
            return Words(codes, labels.to_numpy().tolist())

        found = map_tiles(gather, range(len(self.text_columns)), workers)
        return dict(zip(self.text_columns, found, strict=True))
