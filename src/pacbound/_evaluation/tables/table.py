"""A file's cells, before anything is known of what they are for."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pacbound._base.memory import reserve
from pacbound._base.threads import map_tiles, spans
from pacbound._evaluation.options import Options, position, several
from pacbound._evaluation.tables.cells import DECIMALS_OR_THOUSANDS, Factor, Notation, are_whole

UNSAVED_FORMULA = "a formula that was saved without its value"
CELLS_AT_ONCE = 1 << 20  # for one thread
SAMPLED_ROWS = 500
DATE = r"\d\d?\.\d\d?\.\d\d|\d{4}\.\d\d?\.\d"
# Text that is meant as a number, and so gets an error where other text would be a label.
DRESSED_NUMBER = re.compile(rf"(?!{DATE})[-+($€£ ]*\d[\d.,'\s]*[%$€£)]?|{UNSAVED_FORMULA}")

Column = np.ndarray | Factor  # numbers, or text


@dataclass
class Table:
    """A column is only built when it is asked for, by `fetch`."""

    source: str
    names: list[Any] | None
    width: int
    n_rows: int
    fetch: Callable[[int], Column]
    numeric: Collection[int]  # the columns that are known to hold numbers
    notation: Notation
    line: Callable[[int], int] = lambda row: row + 1  # a row's number in the file
    as_written: Callable[[int], Factor] | None = None  # the text behind a column of numbers
    index: Sequence[int] = ()  # the columns that were a DataFrame's index
    rare: Collection[int] = ()  # those that hardly any row has
    stored: float = math.inf  # how many cells the file holds, if it leaves some out
    empty_rows: Sequence[int] = ()  # for each that was skipped, the number of rows above it
    array: np.ndarray | None = None  # all the cells, if they are one matrix already
    notes: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    _texts: dict[int, Factor] = field(default_factory=dict)
    _keys: dict[int, Factor] = field(default_factory=dict)

    @property
    def decimal(self) -> str:
        return self.notation.decimal

    @cached_property
    def _name_counts(self) -> Counter[Any]:
        return Counter(self.names)

    def name(self, column: int) -> str:
        return str(self.names[column]) if self.names else ""

    def named(self, pattern: re.Pattern[str], columns: Iterable[int]) -> list[int]:
        return [j for j in columns if pattern.fullmatch(self.name(j))]

    def handle(self, column: int) -> str | int:
        """What names a column in an option."""
        name = self.name(column)
        return name if name and self._name_counts[name] == 1 else column + 1

    def title(self, column: int) -> str:
        name = f" ({self.name(column)[:80]!r})" if self.name(column) else ""
        return f"column {column + 1}{name}"

    def place(self, row: int, column: int) -> str:
        return f"{self.source}: row {self.line(row)}, {self.title(column)}"

    def find(self, wanted: Any, option: str) -> int:
        return position(wanted, option, self.names, self.width, f"column of {self.source}")

    def given(self, options: Options, option: str) -> list[int]:
        """The columns that an option names."""
        return [self.find(name, options.name(option)) for name in several(getattr(options, option))]

    def _cells(self, column: int) -> Column:
        """Numbers or text, whichever the source has. Text is built once."""
        if column not in self._texts:
            if isinstance(cells := self.fetch(column), np.ndarray):
                return cells[: self.n_rows]
            self._texts[column] = cells.head(self.n_rows)
        return self._texts[column]

    def spelled(self, column: int) -> Factor:
        """The cells as they were written."""
        if isinstance(cells := self._cells(column), Factor):
            return cells
        if self.as_written:
            return self.as_written(column).head(self.n_rows)
        return Factor.of(np.where(cells == cells, cells.astype(str), "").tolist())

    def column(self, column: int) -> np.ndarray:
        """NaN where a cell is blank, and infinite where it is text."""
        cells = self._cells(column)
        if self.notation.words and isinstance(cells, np.ndarray) and np.isinf(cells).any():
            cells = self.spelled(column)  # the caller may have named "inf"
        if isinstance(cells, Factor):
            cells = self.notation.values(cells.labels)[cells.codes]
        return self.notation.decoded(np.asarray(cells, float))

    def matrix(self, columns: Sequence[int], workers: int | None = 1) -> np.ndarray:
        reserve(8 * self.n_rows * len(columns), f"the table in {self.source}")
        if self.array is not None and not self.notation.words:  # one pass, and not one a column
            return np.take(self.array[: self.n_rows], columns, axis=1).astype(float, copy=False)
        out = np.empty((len(columns), self.n_rows))

        def fill(tile: slice) -> None:
            for row, column in zip(out[tile], columns[tile], strict=True):
                row[:] = self.column(column)

        map_tiles(fill, spans(len(columns), CELLS_AT_ONCE // self.n_rows), workers)
        return out.T

    def numbers(self, columns: Sequence[int], options: Options) -> np.ndarray:
        """As `matrix`, but text is refused."""
        values = self.matrix(columns, options.workers)
        if options.limits and options.limits.high >= 100:
            self._refuse_percentages(columns, options)
        if not (is_text := np.isinf(values)).any():
            return values
        row, at = map(int, np.unravel_index(is_text.argmax(), is_text.shape))
        cell = self.spelled(columns[at])[row]
        if DECIMALS_OR_THOUSANDS.fullmatch(cell.rstrip("% ")):
            decimals, thousands = (options.spell(decimal=mark) for mark in ",.")
            advice = f"its comma may mark decimals or thousands: pass {decimals} or {thousands}"
        elif cell == UNSAVED_FORMULA:
            advice = "open the workbook in a spreadsheet, and save it"
        elif len(columns) > 1 and not np.isfinite(values[0]).any() and not is_text[1:].any():
            skip = options.spell(skip_rows=self.line(0), header=False)
            advice = f"if that row holds units or a second header, remove it or pass {skip}"
        else:
            advice = (
                f"pass {options.spell(na_values=cell[:80])} if it is a gap, or name it in "
                f"{options.name('true_values')} or {options.name('false_values')}; "
                f"{options.ignoring(self.handle(columns[at]))} leaves the column out"
            )
        place = self.place(row, columns[at])
        raise ValueError(f"{place} is {cell[:80]!r}, not a finite number; {advice}")

    def _refuse_percentages(self, columns: Sequence[int], options: Options) -> None:
        for j in columns:
            if any(cell.endswith("%") for cell in self.sampled(j)):
                raise ValueError(
                    f"{self.source}: {self.title(j)} holds percentages, and 100% is read as 1; "
                    f"give {options.name('loss_range')} in those units, or leave it out"
                )

    def sampled(self, column: int) -> list[str]:
        """A spread of a column's cells, unless its source holds them as numbers."""
        if not isinstance(factor := self._cells(column), Factor):
            return []
        return [factor[row] for row in range(0, self.n_rows, max(self.n_rows // SAMPLED_ROWS, 1))]

    def is_text(self, column: int) -> bool:
        """Mostly words, going by a spread of its rows."""
        if column in self.numeric:
            return False
        cells = self.sampled(column)
        values = {cell: self.notation.value(cell) for cell in set(cells)}
        text = {x for x in values if values[x] is None and not DRESSED_NUMBER.fullmatch(x)}
        filled = [cell for cell in cells if values[cell] == values[cell]]
        return 2 * sum(cell in text for cell in filled) > len(filled)

    def keys(self, column: int) -> Factor:
        """A column as ids: integers if all its cells are whole numbers, and otherwise text."""
        if column not in self._keys:
            self._keys[column] = self._as_integers(column) or self.spelled(column)
        return self._keys[column]

    def levels(self, column: int) -> Factor:
        """As `keys`, where the spelling of a number does not matter, which saves reading it."""
        if column not in self.numeric or isinstance(cells := self._cells(column), Factor):
            return self.keys(column)
        return self._as_integers(column) or Factor.of(np.asarray(cells, float))

    def _as_integers(self, column: int) -> Factor | None:
        if self.is_text(column):
            return None
        if isinstance(values := self._cells(column), Factor):  # without the caller's words
            values = Notation(self.decimal).values(values.labels)[values.codes]
        values = np.asarray(values, float)
        return Factor.of(values.astype(np.int64)) if are_whole(values, below=2**53) else None

    def filled_keys(self, column: int, as_spelled: bool = False) -> Factor:
        factor = self.spelled(column) if as_spelled else self.keys(column)
        if "" in factor.labels:
            place = self.place(int(factor.is_blank.argmax()), column)
            raise ValueError(f"{place} is empty, and every row needs it")
        return factor
