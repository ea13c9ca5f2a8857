"""A file's cells, before anything is known of what they are for."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pacbound._extras import optional

ID_NAME = re.compile(
    r"|#|unnamed: ?0|(.*[ _.-])?(id|idx|index|key|no\.?|nr\.?|number)|row|example|sample|instance"
    r"|item|task|question|model|name",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Table:
    """`numbers` is NaN where a cell is empty or text. `text` is "" unless the cell is text.

    `lines` gives each row's number in the file. `spelled` keeps the cells as they were written.
    """

    path: Path
    names: list[str] | None
    numbers: np.ndarray
    text: np.ndarray
    lines: np.ndarray
    notes: list[str]
    spelled: np.ndarray | None = None

    def title(self, column: int) -> str:
        name = f" ({self.names[column]!r})" if self.names and self.names[column] else ""
        return f"column {column + 1}{name}"

    def place(self, row: int, column: int) -> str:
        return f"{self.path}: row {self.lines[row]}, {self.title(column)}"

    def find(self, wanted: str, option: str) -> int:
        """A column by name, by name in another letter case, or by number from 1."""
        for fold in (str, str.casefold):
            matches = [
                j for j, name in enumerate(self.names or []) if fold(name) == fold(wanted.strip())
            ]
            if len(matches) == 1:
                return matches[0]
            if matches:
                raise ValueError(
                    f"{option} {wanted!r} names {len(matches)} columns; give its number"
                )
        if wanted.isdecimal() and 1 <= int(wanted) <= self.numbers.shape[1]:
            return int(wanted) - 1
        known = (
            f"its columns are {', '.join(self.names[:20])}" if self.names else "it has no header"
        )
        raise ValueError(
            f"{option} {wanted!r} is no column of {self.path}: {known}; a number from 1 also does"
        )

    def strings(self, column: int) -> list[str]:
        if self.spelled is not None:
            return self.spelled[:, column].tolist()
        pairs = zip(self.text[:, column], self.numbers[:, column].tolist(), strict=True)
        return [text or ("" if number != number else f"{number:.15g}") for text, number in pairs]


def read_array(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # which never unpickles
    except ValueError as error:
        raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise ValueError(f"{path} must hold a matrix of numbers, not {array.shape} {array.dtype}")
    return array[:, None] if array.ndim == 1 else array


def array_table(path: Path) -> Table:
    numbers = read_array(path).astype(float)
    no_text = np.broadcast_to(np.array("", object), numbers.shape)
    return Table(path, None, numbers, no_text, np.arange(1, len(numbers) + 1), [])


def parquet_table(path: Path) -> Table:
    pandas = optional("pandas")
    optional("pyarrow")
    try:
        frame = pandas.read_parquet(path)
    except ValueError as error:
        raise ValueError(f"{path} is not a Parquet file: {error}") from None
    if not isinstance(frame.index, pandas.RangeIndex):
        frame = frame.reset_index(names=["index"] * frame.index.nlevels, allow_duplicates=True)
    numbers, text = np.full(frame.shape, np.nan), np.full(frame.shape, "", object)
    for j, (_, column) in enumerate(frame.items()):
        if pandas.api.types.is_numeric_dtype(column := column.convert_dtypes()):
            numbers[:, j] = column.to_numpy(float, na_value=np.nan)
        else:
            text[:, j] = column.astype("string").fillna("").str.strip()
    names = [str(name) for name in frame.columns]
    return Table(path, names, numbers, text, np.arange(1, len(frame) + 1), [])
