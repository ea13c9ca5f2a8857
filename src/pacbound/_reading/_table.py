"""A file's cells, before anything is known of what they are for."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound._reading._cells import Words, as_numbers, number, tidy
from pacbound._report.results import listing
from pacbound._system.memory import allocate
from pacbound._system.threads import map_tiles

DRESSED_NUMBER = re.compile(r"[-+($€£ ]*\d[\d.,'\s]*[%$€£)]?")

# Consecutive rows of the numeric columns, a column at a time.
Block = np.ndarray | list[np.ndarray]


def _as_slice(positions: list[int]) -> slice | list[int]:
    is_run = positions == list(range(positions[0], positions[0] + len(positions)))
    return slice(positions[0], positions[-1] + 1) if is_run else positions


@dataclass
class Table:
    """The `numeric` columns are in `blocks`, and the others in `words`.

    `respell` reads columns again as text, for labels and messages. `line` gives a row's number in
    the file. `index` lists the columns that were a DataFrame's index. `empty_rows` has, for each
    skipped row of empty cells, the number of rows above it.
    """

    source: str
    names: list[Any] | None
    n_rows: int
    numeric: Sequence[int]
    blocks: list[Block]
    words: dict[int, Words]
    respell: Callable[[list[int]], dict[int, Words]]
    line: Callable[[int], int] = lambda row: row + 1
    decimal: str = ""
    index: Sequence[int] = ()
    empty_rows: Sequence[int] = ()
    notes: list[str] = field(default_factory=list)
    workers: int | None = None

    def __post_init__(self) -> None:
        self.width = len(self.numeric) + len(self.words)
        self._slots = {column: slot for slot, column in enumerate(self.numeric)}
        self._keys: dict[int, Words] = {}

    def name(self, column: int) -> str:
        return str(self.names[column]) if self.names else ""

    def handle(self, column: int) -> str | int:
        """What names a column in an option."""
        name = self.name(column)
        return name if name and (self.names or []).count(name) == 1 else column + 1

    def title(self, column: int) -> str:
        name = f" ({self.name(column)[:80]!r})" if self.name(column) else ""
        return f"column {column + 1}{name}"

    def place(self, row: int, column: int) -> str:
        return f"{self.source}: row {self.line(row)}, {self.title(column)}"

    def find(self, wanted: Any, option: str) -> int:
        """A column by name, by name in another letter case, or by number from 1."""
        names, text = list(map(str, self.names or [])), tidy(str(wanted))
        for fold in (str, str.casefold):
            matches = [j for j, name in enumerate(names) if fold(name) == fold(text)]
            if len(matches) == 1:
                return matches[0]
            if matches:
                raise ValueError(
                    f"{option} {wanted!r} names {len(matches)} columns; give its number"
                )
        if text.isdecimal() and 1 <= int(text) <= self.width:
            return int(text) - 1
        known = f"its columns are {listing(names, 20)}" if names else "it has no header"
        raise ValueError(
            f"{option} {wanted!r} is no column of {self.source}: {known}; a number from 1 also does"
        )

    def spelled(self, columns: Sequence[int]) -> list[Words]:
        """The cells as they were written."""
        if unread := [j for j in columns if j not in self.words]:
            self.words |= self.respell(unread)
        return [self.words[j] for j in columns]

    def cell(self, row: int, column: int) -> str:
        return self.spelled([column])[0][row]

    def matrix(self, columns: Sequence[int]) -> np.ndarray:
        """NaN where a cell is blank, and infinite where it is text."""
        out = allocate((len(columns), self.n_rows), np.float64)
        if self.blocks and isinstance(first := self.blocks[0], np.ndarray) and np.isfortran(first):
            out = out.reshape(out.shape[::-1]).T  # as the blocks lie, so that none is transposed
        places = [at for at, j in enumerate(columns) if j in self._slots]
        slots = [self._slots[columns[at]] for at in places]
        ends = np.cumsum([0, *(len(block[0]) for block in self.blocks if slots)])

        def fill(at: int) -> None:
            block, rows = self.blocks[at], out[:, ends[at] : ends[at + 1]]
            if isinstance(block, list):
                for place, slot in zip(places, slots, strict=True):
                    rows[place] = block[slot]
            else:
                rows[_as_slice(places)] = block[_as_slice(slots)]

        map_tiles(fill, range(len(ends) - 1), self.workers)
        for at, j in enumerate(columns):
            if j not in self._slots:
                out[at] = as_numbers(self.words[j].labels, self.decimal)[self.words[j].codes]
        return out.T

    def with_text(self, columns: Sequence[int]) -> list[int]:
        """Those that are kept as words, or have a cell that is no finite number."""
        has_text = np.zeros(len(self.numeric), bool)
        for block in self.blocks:
            if isinstance(block, list):
                has_text |= np.array(
                    [x.dtype.kind == "f" and np.isinf(x).any() for x in block], bool
                )
            elif block.dtype.kind == "f":
                has_text |= np.isinf(block).any(axis=1)
        return [j for j in columns if j not in self._slots or has_text[self._slots[j]]]

    def column(self, column: int) -> np.ndarray:
        return self.matrix([column])[:, 0]

    def is_text(self, column: int) -> bool:
        """Mostly words. Numbers with a unit or separators are not, so that they get an error."""
        if column in self._slots and column not in self.words:
            return False
        words = self.words[column]
        spread = words.codes[:: max(self.n_rows // 500, 1)]
        cells = [
            (cell, number(cell, self.decimal)) for cell in map(words.labels.__getitem__, spread)
        ]
        filled = [(cell, value) for cell, value in cells if value is None or not math.isnan(value)]
        text = sum(value is None and not DRESSED_NUMBER.fullmatch(cell) for cell, value in filled)
        return 2 * text > len(filled)

    def keys(self, column: int) -> Words:
        """A column as ids: integers if all its cells are whole numbers, and otherwise text."""
        if column not in self._keys:
            self._keys[column] = self._as_keys(column)
        return self._keys[column]

    def _as_keys(self, column: int) -> Words:
        if column in self._slots or not self.is_text(column):
            values = self.column(column)
            if np.all((np.abs(values) < 2**53) & (values == np.floor(values))):
                return Words.of_integers(values.astype(np.int64))
        return self.spelled([column])[0]

    def filled_keys(self, column: int, as_spelled: bool = False) -> Words:
        words = self.spelled([column])[0] if as_spelled else self.keys(column)
        blanks = words.rows_of("")
        if len(blanks):
            raise ValueError(f"{self.place(blanks[0], column)} is empty, and every row needs it")
        return words
