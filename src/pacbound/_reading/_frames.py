"""Tables from sources that are not delimited text."""

from __future__ import annotations

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pacbound._reading._cells import Words, tidy
from pacbound._reading._limits import open_archive
from pacbound._reading._options import Options
from pacbound._reading._progress import progress
from pacbound._reading._table import Table
from pacbound._reading._text import text_table
from pacbound._report.results import listing
from pacbound._system.extras import optional


def read_array(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # which never unpickles
    except ValueError as error:
        raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise ValueError(f"{path} must hold a matrix of numbers, not {array.shape} {array.dtype}")
    return array[:, None] if array.ndim == 1 else array


def array_table(path: Path) -> Table:
    array = read_array(path)

    def respell(columns: list[int]) -> dict[int, Words]:
        cells = {j: array[:, j].tolist() for j in columns}
        return {j: Words.of([str(x) if x == x else "" for x in cells[j]]) for j in columns}

    return Table(str(path), None, len(array), range(array.shape[1]), [array.T], {}, respell)


def _series_words(column: Any) -> Words:
    if column.dtype == object:  # which may hold lists, or 1 beside True
        column = column.map(str, na_action="ignore")
    codes, labels = column.factorize(use_na_sentinel=False)
    cells = zip(labels, labels.isna(), strict=True)
    return Words(codes, []).renamed(["" if is_blank else tidy(str(x)) for x, is_blank in cells])


def frame_table(source: str, frame: Any) -> Table:
    """An index that only counts the rows is left out. Any other comes first, and is never data."""
    pandas = optional("pandas")
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    if isinstance(frame.index, pandas.RangeIndex) and frame.index.name is None:
        levels = []
    names = ["" if level.name is None else level.name for level in levels] + list(frame.columns)
    columns = [*map(pandas.Series, levels), *(column for _, column in frame.items())]
    numeric = {j: x for j, x in enumerate(columns) if x.dtype.kind in "biuf"}
    numbers = [
        x.to_numpy() if isinstance(x.dtype, np.dtype) else x.to_numpy(float, na_value=np.nan)
        for x in numeric.values()
    ]

    def respell(wanted: list[int]) -> dict[int, Words]:
        return {j: _series_words(columns[j]) for j in wanted}

    words = respell([j for j in range(len(columns)) if j not in numeric])
    index = range(len(levels))
    return Table(source, names, len(frame), list(numeric), [numbers], words, respell, index=index)


def parquet_table(path: Path) -> Table:
    pandas = optional("pandas")
    optional("pyarrow")
    try:
        frame = pandas.read_parquet(path)
    except ValueError as error:
        raise ValueError(f"{path} is not a Parquet file: {error}") from None
    return frame_table(str(path), frame.rename(columns=str))


def _sheet(path: Path, book: Any, options: Options) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # the stated ones may be wrong, and would cut rows off
    if options.sheet is not None:
        chosen = [title for title in sheets if title.casefold() == options.sheet.casefold()]
    else:
        filled = (title for title, sheet in sheets.items() if any(row for row in sheet.values))
        chosen = list(filled) or list(sheets)[:1]
    if len(chosen) != 1:
        raise ValueError(
            f"{path} has the sheets {listing(list(sheets))}; choose one with "
            f"{options.name('sheet')}"
        )
    return sheets[chosen[0]]


def workbook_table(path: Path, options: Options) -> Table:
    """The sheet goes through the reader of text, which knows titles and headers."""
    openpyxl = optional("openpyxl")
    with open_archive(path) as archive, warnings.catch_warnings():
        archive.check(archive.names)
        warnings.simplefilter("ignore", UserWarning)  # about styles, which do not matter here
        try:
            with path.open("rb") as file:
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                rows = list(progress(str(path), items=_sheet(path, book, options).values))
        except (KeyError, SyntaxError, TypeError, OSError) as error:
            raise ValueError(f"{path} is not an .xlsx workbook: {error}") from None
    rows = [row if any(cell is not None for cell in row) else () for row in rows]
    width = max(map(len, rows), default=0)
    writer = csv.writer(text := io.StringIO())
    for row in rows:
        cells = [" ".join(cell.splitlines()) if isinstance(cell, str) else cell for cell in row]
        writer.writerow(cells and cells + [None] * (width - len(row)))
    return text_table(str(path), text.getvalue().encode(), replace(options, delimiter=","))


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "" if value is None else str(value)


def records_table(source: str, records: Iterable[tuple[int, dict[str, Any]]]) -> Table:
    """A key inside another is named outer.inner. An absent one is blank."""
    columns: dict[str, list[str]] = {}
    lines: list[int] = []
    for line, record in records:
        for key, cell in _flat(record):
            column = columns.setdefault(key, [])
            column[len(lines) :] = [""] * (len(lines) - len(column)) + [cell]
        lines.append(line)
    words = {}
    for j, column in enumerate(columns.values()):
        found = Words.of(column + [""] * (len(lines) - len(column)))
        words[j] = found.renamed(list(map(tidy, found.labels)))
    names = list(map(tidy, columns))
    return Table(source, names, len(lines), [], [], words, lambda _: {}, lines.__getitem__)
