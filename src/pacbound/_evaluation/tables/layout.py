"""Where the titles end and the data begin, in rows of text. What is ambiguous is an error."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from pacbound._evaluation.options import Options
from pacbound._evaluation.tables.cells import VERDICT_PAIRS, Factor, decimal_mark, is_number, tidy
from pacbound._evaluation.tables.names import ID_NAME
from pacbound._evaluation.tables.table import Column, Table

FEWEST_ROWS, HEAD_ROWS, HEAD_CELLS = 6, 200, 10_000  # from which the layout is decided
WIDEST = 2000  # cells of a row that a decision looks at closely
MOST_TITLES = 10

Row = tuple[int, list[str]]  # a line number and its cells


def head_of(rows: Iterable[Row]) -> list[Row]:
    """The first rows that hold something."""
    head, cells = [], 0
    for row in rows:
        if any(map(str.strip, row[1])):
            head.append(row)
            cells += len(row[1])
        if len(head) == HEAD_ROWS or (len(head) >= FEWEST_ROWS and cells > HEAD_CELLS):
            break
    return head


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _leading_blanks(cells: list[str]) -> int:
    return next(at for at, cell in enumerate(cells) if cell)


class Layout:
    """Decided from the `head` of a table, by which of its columns mostly hold numbers.

    A row has `cells` cells, of which the `width` after the first `margin` are used. The data begin
    in `first_line`, and `body` holds their first rows.
    """

    def __init__(self, source: str, head: list[Row], options: Options) -> None:
        if not head:
            raise ValueError(f"{source} has no rows")
        self.source, self._options, self.notes = source, options, list[str]()
        # Spreadsheets pad every row with the same empty cells.
        rows = [(line, list(map(str.strip, cells))) for line, cells in head]
        self.cells = usual_width(rows)
        self.margin = min(_leading_blanks(row) for _, row in rows)
        end = max(len(row) - _leading_blanks(row[::-1]) for _, row in rows)
        self._head = [(line, row[self.margin : end]) for line, row in rows]
        self.width = usual_width(self._head)

        seen = (cell for _, row in self._head[1:] for cell in row[:WIDEST])
        self.notation = replace(options.notation, decimal=options.decimal or decimal_mark(seen))
        self._value = functools.cache(self.notation.value)
        whole = [row for _, row in self._head if len(row) == self.width]
        columns = zip(*(whole[1:] or whole), strict=True)
        self.numeric = [j for j, cells in enumerate(columns) if self._holds_numbers(cells)]

        top = self._skip_titles()
        self.names = self._header(top)
        self.body = [row for _, row in self._head[top + 1 if self.names else top :]]
        line, cells = head[top]
        self.first_line = line + 1 + "".join(cells).count("\n") if self.names else line

    def _is_text(self, cell: str) -> bool:
        return self._value(cell) is None

    def _holds_numbers(self, column: Sequence[str]) -> bool:
        if self.width > WIDEST and is_number(self._value(column[-1])):
            return True  # any text above it is then refused as text among numbers
        values = list(map(self._value, column))
        return sum(map(is_number, values)) > values.count(None)

    def _is_name(self, position: int, column: int) -> bool:
        """Text, or a word such as "passed" above a column that is not written in such words."""
        cell = self._head[position][1][column]
        for words in (self.notation.words, *VERDICT_PAIRS):
            if cell.lower() in words and is_number(self._value(cell)) and cell.isalpha():
                below = (row for _, row in self._head[position + 1 :] if len(row) == self.width)
                return not any(row[column].lower() in words for row in below)
        return self._is_text(cell)

    def _is_header(self, position: int) -> bool:
        """Every column but the first is named, and by text where the column holds numbers."""
        cells = self._head[position][1]
        if len(cells) != self.width or not all(cells[1:]):
            return False
        if not (filled := [j for j in self.numeric[:WIDEST] if cells[j]]):
            return any(map(self._is_text, cells))
        others = [self._value(cells[j]) for j in filled if not self._is_name(position, j)]
        return len(others) < len(filled) and not any(map(is_number, others))

    def _is_title(self, position: int) -> bool:
        cells = self._head[position][1]
        following = range(position + 1, min(position + MOST_TITLES, len(self._head)))
        if not following or not self._is_text(next(filter(None, cells), "")):
            return False
        if len(cells) == self.width and all(cells[1:]):
            return self.width == 1 and self._is_name(position + 1, 0)
        # Above a column of ids, a lone word could also be a row whose cells are all empty.
        if not any(cells[1:]) and (0 in self.numeric or len(cells) != self.width):
            return True
        return bool(self.numeric) and any(map(self._is_header, following))

    def _skip_titles(self) -> int:
        top = 0
        while self._is_title(top):
            self.notes.append(f"Row {self._head[top][0]} was skipped as a title.")
            top += 1
        return top

    def _heads_ids(self, corner: str, firsts: list[str]) -> bool:
        are_ids = all(first.isdecimal() or self._is_text(first) for first in firsts)
        is_apart = corner not in firsts if corner else len(set(firsts)) == len(firsts)
        return bool(ID_NAME.fullmatch(corner)) and are_ids and is_apart and len(firsts) > 2

    def _could_be_names(self, cells: list[str], below: list[list[str]]) -> bool:
        top = [self._value(cells[j]) for j in self.numeric]
        counts_up = top in (list(range(len(top))), list(range(1, len(top) + 1))) and len(top) > 1
        rest = {self._value(row[j]) for row in below for j in self.numeric[:WIDEST]}
        stands_out = len(below) > 2 and rest <= {0, 1} and not set(filter(is_number, top)) <= {0, 1}
        is_verdict = any(cells[j].lower() in dict(VERDICT_PAIRS) for j in self.numeric)  # "correct"
        return None in top or counts_up or stands_out or is_verdict

    def _has_header(self, top: int) -> bool:
        line, cells = self._head[top]
        below = [row for _, row in self._head[top + 1 :] if len(row) == self.width]
        if self._is_header(top) or self._heads_ids(cells[0], [row[0] for row in below]):
            return True
        if self._could_be_names(cells, below):
            choices = (self._options.spell(header=header) for header in (True, False))
            raise ValueError(
                f"{self.source}: row {line} ({', '.join(cells[:6])[:200]}) could be names or data; "
                f"pass {' or '.join(choices)}"
            )
        return False

    def _header(self, top: int) -> list[str] | None:
        line, cells = self._head[top]
        if len(cells) != self.width:
            raise self._ragged(line, len(cells))
        if not (self._has_header(top) if self._options.header is None else self._options.header):
            self.notes.append(f"There is no header: row {line} was read as data.")
            return None
        if top + 1 == len(self._head):
            raise ValueError(f"{self.source} has a header but no rows")
        return list(map(tidy, cells))

    def _ragged(self, line: int, cells: int) -> ValueError:
        return ValueError(
            f"{self.source}: row {line} has {cells} cell(s), and most rows have {self.width}; mend "
            f"it, or see {self._options.name('skip_rows')} and {self._options.name('delimiter')}"
        )

    def table(self, n_rows: int, fetch: Callable[[int], Column], **fields: Any) -> Table:
        shape = self.names, self.width, n_rows
        numeric, notes = set(self.numeric), self.notes
        return Table(self.source, *shape, fetch, numeric, self.notation, notes=notes, **fields)

    def table_of_rows(self, rows: Iterable[Row]) -> Table:
        """The rows may differ in how many empty cells end them."""
        kept: list[list[str]] = []
        lines, empty, end = [], [], self.margin + self.width
        for line, cells in rows:
            if not any(map(str.strip, cells)):
                empty.append(len(kept))
            elif len(cells) < end or any(map(str.strip, cells[: self.margin] + cells[end:])):
                margin = 0 if cells[0].strip() else self.margin
                raise self._ragged(line, len(cells) - margin)
            else:
                kept.append(cells)
                lines.append(line)

        def fetch(j: int) -> Factor:
            return Factor.of([cells[self.margin + j] for cells in kept]).tidied()

        return self.table(len(kept), fetch, line=lines.__getitem__, empty_rows=empty)
