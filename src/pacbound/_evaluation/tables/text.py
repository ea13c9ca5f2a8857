"""A table from delimited text, as people save it.

Arrow reads the table. Python's `csv`, which takes rows of any width and knows their lines, reads
the first rows, and the tables that are not regular.
"""

from __future__ import annotations

import contextlib
import csv
import functools
import io
import itertools
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pacbound._base.extras import optional
from pacbound._evaluation.limits import progress
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables.cells import BLANKS, FRACTION, Factor, is_number, number
from pacbound._evaluation.tables.frames import arrow_cells, arrow_factor, arrow_stream
from pacbound._evaluation.tables.layout import WIDEST, Layout, Row, head_of, usual_width
from pacbound._evaluation.tables.table import Table

DELIMITERS = "\t;|,"  # the comma comes last, as it may be a decimal mark
ONE_COLUMN = ";"  # which, unlike the comma, splits no number
UNIT_SEPARATOR = "\x1f"
SEPARATOR_HINT = re.compile(rb'"?sep=(.)"?\n', re.IGNORECASE)  # Excel's own convention
WHOLE_NUMBER = r"[+-]?\d+([eE][+-]?\d+)?"
SEARCHED_BYTES = 1 << 17  # at the start for delimiters, and at the end for empty rows
SMALLEST_BLOCK, BLOCK_PER_COLUMN, LONGEST_CELL = 1 << 20, 1 << 11, 1 << 30  # bytes
BLANK_SPELLINGS = {"NaN", *BLANKS, *map(str.upper, BLANKS), *map(str.title, BLANKS)}
_CELL_LIMIT = threading.Lock()  # `csv` has one limit for the whole process


class StrayQuoteError(ValueError):
    """A quote takes in the lines below it, and is not closed as the standard asks."""


@dataclass(frozen=True)
class Text:
    """The `content` is in UTF-8, and its lines end in a line feed. It is read from `first_line`."""

    source: str
    content: bytes
    delimiter: str  # empty until it is known
    first_line: int = 1
    has_quotes: bool = True

    @functools.cached_property
    def start(self) -> int:
        skipped = itertools.islice(io.BytesIO(self.content), self.first_line - 1)
        return sum(map(len, skipped))

    @functools.cached_property
    def end(self) -> int:
        """Before the empty rows with which a spreadsheet may end a file."""
        tail = self.content[-SEARCHED_BYTES:]
        last = len(self.content) - len(tail) + len(tail.rstrip(f"{self.delimiter} \n".encode()))
        return self.content.find(b"\n", last) + 1 or len(self.content)

    @functools.cached_property
    def n_lines(self) -> int:
        return 1 + self.content.count(b"\n", self.start, self.end - 1)

    @functools.cached_property
    def is_quoted(self) -> bool:
        return self.has_quotes and b'"' in self.content

    def _reader(self, lines: Any, strict: bool = False) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE
        text = map(bytes.decode, lines)
        return csv.reader(
            text, delimiter=self.delimiter, quoting=quoting, skipinitialspace=True, strict=strict
        )

    @contextlib.contextmanager
    def rows(self, checks_quotes: bool = True) -> Iterator[Iterator[Row]]:
        """All but the blank lines. A row of several lines must be quoted by the standard."""
        stream = io.BytesIO(self.content)
        stream.seek(self.start)

        def numbered() -> Iterator[Row]:
            reader, line, start = self._reader(stream), self.first_line, self.start
            for cells in reader:
                written = self.content[start : stream.tell()]
                if checks_quotes and b"\n" in written.rstrip(b"\n"):
                    self._check_quotes(written, line)
                if written.strip(b" \n"):
                    yield line, cells
                line, start = self.first_line + reader.line_num, stream.tell()

        with _CELL_LIMIT:
            limit = csv.field_size_limit(LONGEST_CELL)
            try:
                yield numbered()
            finally:
                csv.field_size_limit(limit)

    def _check_quotes(self, row: bytes, line: int) -> None:
        try:
            next(self._reader([row], strict=True))
        except csv.Error:
            raise StrayQuoteError(f"a quote in row {line} is not closed") from None

    def head(self, checks_quotes: bool = True) -> list[Row]:
        with self.rows(checks_quotes) as rows:
            return head_of(rows)


def _is_one_column(text: Text, head: list[Row], options: Options) -> bool:
    """Whether the delimiter is really part of the numbers, as the comma of 55,5 may be."""
    has_name = len(head[0][1]) == 1
    lines = [text.delimiter.join(cells) for _, cells in (head[1:] if has_name else head)]
    if not all(is_number(number(line, ",")) for line in lines):
        return False
    are_errors = all(cells[-1].strip() in ("0", "1") for _, cells in head)
    if options.decimal is None and not are_errors:
        raise ValueError(
            f"{text.source}: {max(lines, key=len)!r} may be one number or several; pass "
            f"{options.spell(decimal=',')} for one, or {options.spell(delimiter=text.delimiter)}"
        )
    return options.decimal == ","


def _regularity(head: list[Row], skipped: int = 0) -> tuple[float, float]:
    """Of a delimiter: the share of the rows that it splits alike, and then that of numbers."""
    head = head[skipped:] or head
    width = usual_width(head)
    alike = [cells for _, cells in head if len(cells) == width]
    cells = [cell for row in alike[-5:] for cell in row[:20]]
    numbers = sum(is_number(number(cell)) or is_number(number(cell, ",")) for cell in cells)
    return len(alike) / len(head), numbers / len(cells)


def _find_delimiter(text: Text, options: Options) -> str:
    """The sniffers of `csv` and CleverCSV can split at a decimal comma, and so misread results."""
    seen = text.content[text.start : text.start + SEARCHED_BYTES]
    for marks in (DELIMITERS, " "):
        splits = [replace(text, delimiter=mark) for mark in marks if mark.encode() in seen]
        heads = [(split, split.head(checks_quotes=False)) for split in splits]
        if heads := [(split, head) for split, head in heads if usual_width(head) > 1]:
            split, head = max(heads, key=lambda pair: _regularity(pair[1]))
            rival, _ = max(heads, key=lambda pair: _regularity(pair[1], skipped=1))
            # A title with a comma may be all that spoke for splitting at decimal commas.
            if split.delimiter == "," and rival is not split and len(head) > 2:
                both = (options.spell(delimiter=x.delimiter) for x in (rival, split))
                raise ValueError(
                    f"{text.source} can be split in two ways; pass {' or '.join(both)}"
                )
            return ONE_COLUMN if _is_one_column(split, head, options) else split.delimiter
    return ONE_COLUMN


def _gap_spellings(options: Options) -> list[str]:
    usual = [blank for blank in BLANK_SPELLINGS if blank.lower() not in options.notation.words]
    return [*usual, *map(str, options.na_values)]


def _read_with_arrow(text: Text, layout: Layout, kinds: dict[int, str], options: Options) -> Any:
    """The columns that are used: as the `kinds` say, and otherwise as text."""
    pa, arrow = optional("pyarrow"), optional("pyarrow.csv")
    used = range(layout.margin, layout.margin + layout.width)
    types = {str(j): pa.null() for j in range(layout.cells)}
    types |= {str(j): pa.type_for_alias(kinds.get(j - layout.margin, "string")) for j in used}
    cells = arrow.read_csv(
        arrow_stream(memoryview(text.content)[text.start : text.end]),
        arrow.ReadOptions(
            column_names=list(types),
            block_size=min(max(SMALLEST_BLOCK, BLOCK_PER_COLUMN * layout.cells), LONGEST_CELL),
            use_threads=options.workers != 1,
        ),
        arrow.ParseOptions(
            delimiter=text.delimiter,
            quote_char='"' if text.is_quoted else False,
            newlines_in_values=text.is_quoted,
        ),
        arrow.ConvertOptions(
            column_types=types,
            null_values=_gap_spellings(options),
            true_values=["1"],
            false_values=["0"],
            decimal_point=layout.notation.decimal or ".",
            check_utf8=False,
        ),
    )
    columns = cells.columns[used.start : used.stop]
    return [column.cast("float64") if column.null_count else column for column in columns]


def _likely_kinds(layout: Layout, options: Options) -> list[dict[int, str]]:
    """Arrow's types for the columns, from the cheapest that the first rows allow, down to text."""
    forms = [FRACTION[layout.notation.decimal or "."].pattern, WHOLE_NUMBER]
    plain = re.compile("|".join([*forms, *map(re.escape, _gap_spellings(options))]))
    rows = [row for row in layout.body if len(row) == layout.width]
    rows = rows[-1:] if layout.width > WIDEST else rows
    floats = {j: "float64" for j in layout.numeric if all(plain.fullmatch(x[j]) for x in rows)}
    bits = {j: "bool" for j in floats if all(row[j] in ("0", "1") for row in rows)}
    return [floats | bits, floats, {}] if bits else [floats, {}]


def _has_blank_row(table: Table) -> bool:
    are_blank = np.ones(table.n_rows, bool)
    for j in sorted(range(table.width), key=lambda j: j not in table.numeric):
        cells = table.fetch(j)
        are_blank &= cells.is_blank if isinstance(cells, Factor) else np.isnan(cells)
        if not are_blank.any():
            return False
    return True


def _regular_table(text: Text, layout: Layout, options: Options) -> Table | None:
    """None if rows are empty or differ in width, or if spaces stand before quotes."""
    mark = re.escape(text.delimiter.encode())
    if text.is_quoted and b' "' in text.content and re.search(mark + b' +"[^"]', text.content):
        return None
    for kinds in _likely_kinds(layout, options):
        with contextlib.suppress(ValueError):
            columns = _read_with_arrow(text, layout, kinds, options)
            break
    else:
        return None
    as_text = functools.cache(lambda: _read_with_arrow(text, layout, {}, options))
    n_rows = len(columns[0])

    @functools.cache
    def lines() -> Sequence[int]:
        if text.n_lines == n_rows:
            return range(text.first_line, text.first_line + n_rows)
        with text.rows() as rows:
            return [line for line, _ in rows]

    table = layout.table(
        n_rows,
        lambda j: arrow_cells(columns[j], layout.notation),
        line=lambda row: lines()[row],
        as_written=functools.cache(lambda j: arrow_factor(as_text()[j])),
        empty_rows=[n_rows] * len(text.content[text.end :].split()),
    )
    return None if _has_blank_row(table) else table


def _check_quoted_lines(text: Text, table: Table) -> None:
    """Arrow would let a stray quote take in rows. `rows` refuses that; the rest gets a note."""
    with text.rows() as rows:
        taken = {line: count for line, cells in rows if (count := "".join(cells).count("\n"))}
    if taken:
        count, first = sum(taken.values()), min(taken)
        table.notes.append(
            f"Quoted cells take in {count:,} more line(s), the first in row {first}."
        )


def _table(text: Text, options: Options) -> Table:
    if not text.delimiter:
        text = replace(text, delimiter=_find_delimiter(text, options))
    layout = Layout(text.source, text.head(), options)
    text = replace(text, first_line=layout.first_line)
    if (table := _regular_table(text, layout, options)) is None:
        with text.rows() as rows:
            table = layout.table_of_rows(progress(text.source, rows))
    if text.is_quoted and text.n_lines > table.n_rows:
        _check_quoted_lines(text, table)
    if layout.width == 1 and text.content.find(b"\n\n", text.start, text.end) > 0:
        table.assumptions.append("that the blank lines in the table's one column are not gaps")
    return table


def text_table(source: str, content: bytes, options: Options) -> Table:
    """`content` is in UTF-8. Only if it breaks the standard are its quotes taken as plain text."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    mark = {"tab": "\t", "\\t": "\t"}.get(options.delimiter or "", options.delimiter or "")
    skipped = max(options.skip_rows, 0)
    if hint := SEPARATOR_HINT.match(content):
        mark, skipped = mark or hint[1].decode(), max(skipped, 1)
    if len(mark) > 1 or mark in ('"', "\n", "\r"):
        raise ValueError(f"{options.name('delimiter')} must be one character, not {mark!r}")
    if not mark.isascii():  # Arrow takes a byte
        content, mark = content.replace(mark.encode(), UNIT_SEPARATOR.encode()), UNIT_SEPARATOR
    text = Text(source, content, mark, first_line=min(skipped, len(content)) + 1)
    try:
        return _table(text, options)
    except StrayQuoteError as stray:
        try:
            table = _table(replace(text, has_quotes=False), options)
        except ValueError:
            raise ValueError(f"{source}: {stray}; remove or double it") from None
        table.notes.append(f"Quotes were read as plain text, since {stray}.")
        return table
