"""Delimited text as people save it."""

from __future__ import annotations

import bisect
import codecs
import contextlib
import csv
import functools
import importlib
import importlib.util
import itertools
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from pacbound._reading._blocks import FEW_COLUMNS, OpenQuoteError, Parsed, Parser
from pacbound._reading._cells import Words, tidy
from pacbound._reading._layout import Layout, decimal_mark, find_delimiter, split_lines
from pacbound._reading._options import Options
from pacbound._reading._progress import progress
from pacbound._reading._roles import ID_NAME
from pacbound._reading._table import Table
from pacbound._system.threads import map_tiles

HEAD_BYTES, HEAD_LINES = 1 << 15, 12  # the layout is decided from the longer of these
BLOCK_BYTES = 1 << 22
LARGE_BYTES = 1 << 21  # from here on, pandas saves more time than its import takes
LINE_END = re.compile(rb"\r\n?|\n")
SEPARATOR_HINT = re.compile(rb'"?sep=(.)"?(?=[\r\n])', re.IGNORECASE)  # Excel's own convention


Text = bytes | mmap.mmap  # in UTF-8


@contextlib.contextmanager
def decoding(path: Path, options: Options) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        advice = options.name("encoding")
        raise ValueError(f"{path} cannot be read as text ({error}); name its {advice}") from None


def as_utf8(path: Path, options: Options) -> Text:
    """A large file in UTF-8 is mapped, and decoded a block at a time."""
    try:
        is_utf8 = codecs.lookup(options.encoding).name.startswith("utf-8")
    except LookupError as error:
        raise UnicodeError(error) from None
    with path.open("rb") as file:
        if is_utf8 and path.stat().st_size > LARGE_BYTES:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read().decode(options.encoding).encode()


def _after_lines(data: Text, count: int, start: int = 0) -> int:
    for _ in range(count):
        start = end.end() if (end := LINE_END.search(data, start)) else len(data)
    return start


def _after_line(data: Text, position: int) -> int:
    return data.find(b"\n", position) + 1 or len(data)


def _head(data: Text, start: int) -> str:
    end = start
    for _ in range(HEAD_LINES):
        end = _after_line(data, end)
    end = max(end, _outside_quotes(data, start, start + HEAD_BYTES))
    return data[start : _outside_quotes(data, start, end - 1)].decode()


def _outside_quotes(data: Text, start: int, position: int) -> int:
    """The first line end from `position` after an even number of quotes, if one is near."""
    end = plain = _after_line(data, position)
    quotes = text.count(b'"') if b'"' in (text := data[start:end]) else 0
    while quotes % 2:
        if (quote := data.find(b'"', end, plain + BLOCK_BYTES)) < 0:
            return plain
        following = _after_line(data, quote)
        quotes, end = quotes + data[end:following].count(b'"'), following
    return end


class _Body:
    """The rows below the header."""

    def __init__(self, data: Text, start: int, layout: Layout, workers: int | None) -> None:
        self._data, self._layout, self._workers, self._cuts = data, layout, workers, [start]
        while (last := self._cuts[-1]) < len(data):
            self._cuts.append(_outside_quotes(data, last, last + BLOCK_BYTES))
        is_worth_it = len(data) > LARGE_BYTES and layout.delimiter.isascii()
        has_pandas = is_worth_it and importlib.util.find_spec("pandas")
        self._pandas = importlib.import_module("pandas") if has_pandas else None
        self.starts = [0]

    def _lines_above(self, block: int) -> int:
        above = self._data[: self._cuts[block]]
        return above.count(b"\n") + above.count(b"\r") - above.count(b"\r\n")

    def _block(self, block: int) -> tuple[bytes, functools.partial[int]]:
        data = self._data[self._cuts[block] : self._cuts[block + 1]]
        return data, functools.partial(self._lines_above, block)

    def parse(self, numeric: list[int]) -> tuple[list[Parsed], dict[int, Words]]:
        parser = Parser(self._layout, numeric, self._pandas)

        def parse(block: int) -> Parsed:
            parsed = parser.parse(*self._block(block))
            bar.update(self._cuts[block + 1] - self._cuts[block])
            return parsed

        try:
            with progress(self._layout.source, size=len(self._data)) as bar:
                parts = map_tiles(parse, range(len(self._cuts) - 1), self._workers)
        except OpenQuoteError:
            if len(self._cuts) == 2:
                raise
            del self._cuts[1:-1]  # a quote inside a cell misled the count
            return self.parse(numeric)
        if isinstance(self._data, mmap.mmap):
            self._data.madvise(mmap.MADV_DONTNEED)  # only a message reads it again
        self.starts = [0, *itertools.accumulate(part.rows for part in parts)]
        return parts, parser.words(parts, self._workers) if parts else {}

    def respell(self, columns: list[int]) -> dict[int, Words]:
        return self.parse(sorted({*range(self._layout.width)} - {*columns}))[1]

    def line(self, row: int) -> int:
        block = bisect.bisect_right(self.starts, row) - 1
        parser = Parser(self._layout, list(range(self._layout.width)), None)
        lines = parser.exactly(*self._block(block))[1]
        return self._lines_above(block) + lines[row - self.starts[block]]


def _find_layout(source: str, data: Text, top: int, options: Options) -> Layout:
    delimiter = {"tab": "\t", "\\t": "\t"}.get(options.delimiter or "", options.delimiter)
    skipped = max(options.skip_rows, 0)
    if hint := SEPARATOR_HINT.match(data, top):
        delimiter, skipped = delimiter or hint[1].decode(), max(skipped, 1)
    text = "\n" * skipped + _head(data, _after_lines(data, skipped, top))
    if "\0" in text:
        raise UnicodeError("it holds NUL characters")
    try:
        return Layout(source, text, delimiter or find_delimiter(text), options)
    except (csv.Error, TypeError) as error:
        raise ValueError(
            f"{source} cannot be split into cells ({error}); check {options.name('delimiter')}"
        ) from None


def _late_decimal_mark(table: Table, options: Options) -> str:
    """For a file whose first rows hold only whole numbers."""
    if not (suspects := table.with_text(table.numeric)):
        return ""
    columns = table.respell(suspects)
    cells = (cell for words in columns.values() for cell in words.labels)
    return decimal_mark(table.source, cells, options)


def _table(
    data: Text, start: int, layout: Layout, names: list[str] | None, workers: int | None
) -> Table:
    body = _Body(data, start, layout, workers)
    parts, words = body.parse(layout.numeric)
    if not body.starts[-1]:
        raise ValueError(f"{layout.source} has a header but no rows")
    placed = zip(parts, body.starts, strict=False)
    quotes = [line for part in parts for line in part.stray_quotes]
    return Table(
        layout.source,
        names,
        body.starts[-1],
        layout.numeric,
        [part.numbers for part in parts],
        words,
        body.respell,
        body.line,
        layout.decimal,
        empty_rows=[above + row for part, above in placed for row in part.empty_rows],
        notes=[f"The quote in row {line} was read as plain text." for line in quotes[:3]],
        workers=workers,
    )


def text_table(source: str, data: Text, options: Options) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(data) + 1))
    data = data if data.find(b"\n", 0) >= 0 else data[:].replace(b"\r", b"\n")
    top = len(codecs.BOM_UTF8) * (data[:3] == codecs.BOM_UTF8)
    layout = _find_layout(source, data, top, options)
    titles = layout.titles()
    line, cells = layout.rows[titles]
    if len(cells) != layout.width:
        raise layout.ragged(line, len(cells))
    notes = [f"Row {line} was skipped as a title." for line, _ in layout.rows[:titles]]
    start, names = _after_lines(data, line - 1, top), None
    if layout.has_header(titles) if options.header is None else options.header:
        reader = csv.reader(
            split_lines(_head(data, start), layout.delimiter),
            delimiter=layout.delimiter,
            skipinitialspace=True,
        )
        next(reader)
        start, names = _after_lines(data, reader.line_num, start), list(map(tidy, cells))
        if layout.width > FEW_COLUMNS and ID_NAME.fullmatch(names[0]):
            layout.numeric = [j for j in layout.numeric if j]  # the rest may then be all digits
    else:
        notes.append(f"There is no header: row {line} was read as data.")
    table = _table(data, start, layout, names, options.workers)
    if not layout.decimal and (mark := _late_decimal_mark(table, options)):
        layout.decimal = mark
        table = _table(data, start, layout, names, options.workers)
    table.notes[:0] = notes
    return table
