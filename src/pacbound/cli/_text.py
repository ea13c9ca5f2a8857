"""Delimited text as people save it. Whatever is ambiguous is an error that names an option."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
from argparse import Namespace
from collections import Counter
from pathlib import Path

import numpy as np

from pacbound.cli._table import ID_NAME, Table

DELIMITERS = "\t;|,"  # the comma comes last, as it may be a decimal mark
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-"}
TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Row = tuple[int, list[str]]  # a line number and its cells


def _rows(text: str, delimiter: str, limit: int | None = None) -> list[Row]:
    if delimiter == " ":
        text = "\n".join(line.strip() for line in text.split("\n"))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return list(itertools.islice((row for row in rows if any(row[1])), limit))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _delimiter(text: str) -> str:
    for delimiter in DELIMITERS:
        if (rows := _rows(text, delimiter, 60)) and _usual_width(rows) > 1:
            return delimiter
    return " " if _usual_width(_rows(text, " ", 60) or [(0, [])]) > 1 else ";"


def _value(cell: str, decimal: str) -> float | None:
    """NaN for an empty cell, and None for text."""
    if (word := cell.lower().replace("\N{MINUS SIGN}", "-")) in MISSING:
        return math.nan
    if word in TRUTHS:
        return TRUTHS[word]
    if "_" in word or (decimal == "," and "." in word):
        return None
    try:
        return float(word.replace(decimal, "."))
    except ValueError:
        return None


def _decimal_mark(path: Path, rows: list[Row]) -> str:
    cells = {cell for _, row in rows for cell in row}
    commas = sorted(filter(COMMA_NUMBER.fullmatch, cells))
    if commas and all(map(THOUSANDS.fullmatch, commas)):
        raise ValueError(
            f"{path}: the comma in {commas[0]!r} may mark decimals or thousands; pass --decimal , "
            "for decimals, or save the file without thousands separators"
        )
    return "," if commas else "."


class _Layout:
    """Finds where the titles end and the data begin, from which columns mostly hold numbers."""

    def __init__(self, path: Path, rows: list[Row], values: dict[str, float | None]) -> None:
        self.path, self.rows, self.values = path, rows, values
        self.width = _usual_width(rows)
        self.body = [cells for _, cells in rows if len(cells) == self.width]
        sample = self.body[1:][-200:] or self.body
        self.numeric = [
            j
            for j in range(self.width)
            if sum(self._is_number(row[j]) for row in sample)
            > sum(self._is_text(row[j]) for row in sample)
        ]

    def _is_text(self, cell: str) -> bool:
        return self.values[cell] is None

    def _is_number(self, cell: str) -> bool:
        return (value := self.values[cell]) is not None and not math.isnan(value)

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
        below = [row for _, row in self.rows[position + 1 :] if len(row) == self.width]
        if self._is_names(cells):
            return True
        firsts = [row[0] for row in below]
        are_ids = all(first.isdecimal() or self._is_text(first) for first in firsts)
        if ID_NAME.fullmatch(cells[0]) and are_ids and len(set(firsts)) == len(firsts) > 2:
            return True  # the corner above a column of ids
        top = [self.values[cells[j]] for j in self.numeric]
        counts_up = top in (list(range(len(top))), list(range(1, len(top) + 1))) and len(top) > 1
        rest = {self.values[row[j]] for row in below for j in self.numeric}
        known = {value for value in top if value is not None and not math.isnan(value)}
        stands_out = len(below) > 2 and rest <= {0, 1} and not known <= {0, 1}
        if None in top or counts_up or stands_out:
            raise ValueError(
                f"{self.path}: row {line} ({', '.join(cells[:6])}) could be names or data; pass "
                "--header or --no-header"
            )
        return False


def _read(path: Path, arguments: Namespace) -> list[Row]:
    try:
        text = path.read_text(encoding=arguments.encoding)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{path} cannot be read as text ({error}); name its --encoding") from None
    if "\0" in text:
        raise ValueError(f"{path} is not delimited text, or needs another --encoding")
    lines = text.split("\n")
    delimiter = {"tab": "\t", "\\t": "\t"}.get(arguments.delimiter, arguments.delimiter)
    if hint := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE):  # Excel's own convention
        delimiter, lines[0] = delimiter or hint[1], ""
    skipped = max(arguments.skip_rows, 0)
    text = "\n" * skipped + "\n".join(lines[skipped:])
    try:
        rows = _rows(text, delimiter or _delimiter(text))
    except (csv.Error, TypeError) as error:
        raise ValueError(
            f"{path} cannot be split into cells ({error}); check --delimiter"
        ) from None
    if not rows:
        raise ValueError(f"{path} has no rows")
    # Spreadsheets pad every row with the same empty cells.
    width = max(max(j for j, cell in enumerate(cells) if cell) for _, cells in rows) + 1
    margin = min(next(j for j, cell in enumerate(cells) if cell) for _, cells in rows)
    return [(line, cells[margin:width]) for line, cells in rows]


def text_table(path: Path, arguments: Namespace) -> Table:
    rows = _read(path, arguments)
    decimal = arguments.decimal or _decimal_mark(path, rows[1:])
    values = {cell: _value(cell, decimal) for cell in {c for _, cells in rows for c in cells}}
    layout = _Layout(path, rows, values)
    titles = layout.titles()
    notes = [f"Row {line} was skipped as a title." for line, _ in rows[:titles]]
    for line, cells in rows[titles:]:
        if len(cells) != layout.width:
            raise ValueError(
                f"{path}: row {line} has {len(cells)} cell(s), and most rows have {layout.width}; "
                "mend it, or see --skip-rows and --delimiter"
            )
    header = layout.has_header(titles) if arguments.header is None else arguments.header
    if not header:
        notes.append(f"There is no header: row {rows[titles][0]} was read as data.")
    if not (body := rows[titles + header :]):
        raise ValueError(f"{path} has a header but no rows")
    spelled = np.array([cells for _, cells in body], object)
    numbers = np.array([[values[cell] for cell in cells] for _, cells in body], float)
    text = np.frompyfunc(lambda cell: cell if values[cell] is None else "", 1, 1)(spelled)
    lines = np.array([line for line, _ in body])
    return Table(path, rows[titles][1] if header else None, numbers, text, lines, notes, spelled)
