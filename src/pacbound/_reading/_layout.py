"""The layout of delimited text, from its first rows. What is ambiguous is an error."""

from __future__ import annotations

import csv
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from pacbound._reading._cells import GROUPED, is_number, number
from pacbound._reading._options import Options
from pacbound._reading._roles import ID_NAME

DELIMITERS = "\t;|,"  # the comma comes last, as it may be a decimal mark
COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
POINT_NUMBER = re.compile(r"[+-]?\d*\.\d+([eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
MOST_ROWS, MOST_CELLS = 200, 2000  # that a decision looks at, down and across

Row = tuple[int, list[str]]  # a line number and its cells


def split_lines(text: str, delimiter: str) -> Iterable[str]:
    lines = io.StringIO(text, newline=None)
    return (line.strip() + "\n" for line in lines) if delimiter == " " else lines


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Those that hold something, each with the line where it starts."""
    reader = csv.reader(split_lines(text, delimiter), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if any(stripped := list(map(str.strip, cells))):
            yield line, stripped
        line = reader.line_num + 1


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_delimiter(text: str) -> str:
    """The one that splits the rows most alike, and then the one that leaves the most numbers."""

    def merit(delimiter: str) -> tuple[float, float]:
        rows = list(itertools.islice(_rows(text, delimiter), 60))
        if (width := _usual_width(rows)) < 2:
            return 0, 0
        alike = [cells for _, cells in rows if len(cells) == width]
        cells = [cell for row in alike[-5:] for cell in row[:20]]
        numbers = sum(is_number(number(cell)) or is_number(number(cell, ",")) for cell in cells)
        return len(alike) / len(rows), numbers / len(cells)

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS if delimiter in text}
    if any(alike for alike, _ in merits.values()):
        return max(merits, key=merits.__getitem__)
    return " " if merit(" ")[0] else ";"


def decimal_mark(source: str, cells: Iterable[str], options: Options) -> str:
    """Empty if no cell shows it."""
    votes, unclear = Counter[str](), []
    for cell in set(cells):
        if THOUSANDS.fullmatch(cell):
            unclear.append(cell)
        elif COMMA_NUMBER.fullmatch(cell) or GROUPED[","].fullmatch(cell):
            votes[","] += 1
        elif POINT_NUMBER.fullmatch(cell) or GROUPED["."].fullmatch(cell):
            votes["."] += 1
    if votes:
        return "." if votes["."] > votes[","] else ","
    if commas := sorted(cell for cell in unclear if "," in cell):
        raise ValueError(
            f"{source}: the comma in {commas[0]!r} may mark decimals or thousands; pass "
            f"{options.spell(decimal=',')} for decimals, or {options.spell(decimal='.')}"
        )
    return ""


class Layout:
    """Finds where the titles end and the data begin, from which columns mostly hold numbers.

    A row has `cells` cells, of which the `width` after the first `margin` are used.
    """

    def __init__(self, source: str, text: str, delimiter: str, options: Options) -> None:
        self.source, self.delimiter, self._options = source, delimiter, options
        if not (rows := list(itertools.islice(_rows(text, delimiter), MOST_ROWS))):
            raise ValueError(f"{source} has no rows")
        # Spreadsheets pad every row with the same empty cells.
        self.cells = _usual_width(rows)
        self.margin = min(next(j for j, cell in enumerate(row) if cell) for _, row in rows)
        end = max(len(row) - next(j for j, x in enumerate(row[::-1]) if x) for _, row in rows)
        self.rows = [(line, row[self.margin : end]) for line, row in rows]
        self.width = _usual_width(self.rows)
        seen = (cell for _, row in self.rows[1:] for cell in row[:MOST_CELLS])
        self.decimal = options.decimal or decimal_mark(source, seen, options)
        self._value = functools.cache(functools.partial(number, decimal=self.decimal))
        body = [row for _, row in self.rows if len(row) == self.width]
        columns = zip(*(body[1:] or body), strict=True)
        self.numeric = [j for j, column in enumerate(columns) if self._holds_numbers(column)]

    def _holds_numbers(self, column: tuple[str, ...]) -> bool:
        if self.width > MOST_CELLS and is_number(number(column[-1])):
            return True  # any text above it is then refused as text among numbers
        return sum(map(self._is_number, column)) > sum(map(self._is_text, column))

    def _is_text(self, cell: str) -> bool:
        return self._value(cell) is None

    def _is_number(self, cell: str) -> bool:
        return is_number(self._value(cell))

    def _is_names(self, cells: list[str]) -> bool:
        """Every column but the first is named, and by text where the column holds numbers."""
        if len(cells) != self.width or not all(cells[1:]):
            return False
        named = [cells[j] for j in self.numeric if cells[j]]
        return not any(map(self._is_number, named)) and any(map(self._is_text, named or cells))

    def _is_title(self, position: int) -> bool:
        cells = self.rows[position][1]
        if position + 1 == len(self.rows) or not self._is_text(next(filter(None, cells))):
            return False
        if len(cells) == self.width and all(cells[1:]):
            return self.width == 1 and self._is_text(self.rows[position + 1][1][0])
        # Above a column of ids, a lone word could also be a row whose cells are all empty.
        lone = not any(cells[1:]) and (0 in self.numeric or len(cells) != self.width)
        return lone or self._names_follow(position)

    def _names_follow(self, position: int) -> bool:
        following = (cells for _, cells in self.rows[position + 1 : position + 10])
        return bool(self.numeric) and any(map(self._is_names, following))

    def titles(self) -> int:
        return sum(1 for _ in itertools.takewhile(self._is_title, range(len(self.rows))))

    def has_header(self, position: int) -> bool:
        line, cells = self.rows[position]
        if self._is_names(cells):
            return True
        below = [row for _, row in self.rows[position + 1 :] if len(row) == self.width]
        firsts = [row[0] for row in below]
        are_ids = all(first.isdecimal() or self._is_text(first) for first in firsts)
        is_corner = cells[0] not in firsts if cells[0] else len(set(firsts)) == len(firsts)
        if ID_NAME.fullmatch(cells[0]) and are_ids and is_corner and len(firsts) > 2:
            return True
        top = [self._value(cells[j]) for j in self.numeric]
        counts_up = top in (list(range(len(top))), list(range(1, len(top) + 1))) and len(top) > 1
        rest = {self._value(row[j]) for row in below for j in self.numeric[:MOST_CELLS]}
        known = set(filter(is_number, top))
        stands_out = len(below) > 2 and rest <= {0, 1} and not known <= {0, 1}
        if None in top or counts_up or stands_out:
            choices = (self._options.spell(header=header) for header in (True, False))
            raise ValueError(
                f"{self.source}: row {line} ({', '.join(cells[:6])}) could be names or data; pass "
                f"{' or '.join(choices)}"
            )
        return False

    def ragged(self, line: int, cells: int) -> ValueError:
        return ValueError(
            f"{self.source}: row {line} has {cells} cell(s), and most rows have {self.width}; mend "
            f"it, or see {self._options.name('skip_rows')} and {self._options.name('delimiter')}"
        )

    def looks_like_row(self, line: str) -> bool:
        """Whether a line, with its quotes taken as plain text, has numbers where the rows do."""
        cells = line.rstrip("\n").split(self.delimiter)
        if (extra := len(cells) - self.cells) < 0 or (extra and not self.numeric):
            return False
        return self.width > 1 and any(
            not any(self._is_text(cells[shift + self.margin + j]) for j in self.numeric)
            for shift in {0, extra}
        )
