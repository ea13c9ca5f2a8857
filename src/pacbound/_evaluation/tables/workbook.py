"""A table from a sheet of an .xlsx workbook."""

from __future__ import annotations

import functools
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pacbound._base.extras import optional
from pacbound._base.reports import listing
from pacbound._evaluation import limits
from pacbound._evaluation.options import Options, position
from pacbound._evaluation.tables.layout import Layout, head_of
from pacbound._evaluation.tables.table import UNSAVED_FORMULA, Table

LAST_ROW = 1 << 20  # of a sheet
FREE_PADDING = 1 << 24  # empty cells that openpyxl may build before the filled ones are counted
# Programs that write formulas without computing them ask for this, and save 0 or no value.
UNCALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
STRAY_CELLS = "remove the cells and the formats beside the table"


def _filled_cells(path: Path, sheet: Any) -> Iterator[Any]:
    padding = optional("openpyxl.cell.read_only").EMPTY_CELL
    sheet.reset_dimensions()  # or each row is padded to the size that the sheet declares
    built = stored = 0
    for line, row in enumerate(limits.progress(sheet.title, sheet.iter_rows()), 1):
        own = [cell for cell in row if cell is not padding]
        built, stored = built + len(row), stored + len(own)
        if line > LAST_ROW or built > max(FREE_PADDING, limits.SPARSEST * stored):
            raise ValueError(f"{path} has cells far from the others; {STRAY_CELLS}")
        yield from (cell for cell in own if cell.value is not None)


def _sheet(path: Path, book: Any, options: Options) -> Any:
    sheets, titles = book.worksheets, [sheet.title for sheet in book.worksheets]
    option = options.name("sheet")
    if options.sheet is not None:
        return sheets[position(options.sheet, option, titles, len(titles), f"sheet of {path}")]
    filled = [sheet for sheet in sheets if next(_filled_cells(path, sheet), None)]
    if len(filled) > 1:
        raise ValueError(f"{path} has the sheets {listing(titles)}; choose one with {option}")
    return (filled or sheets)[0]


def _read_cells(path: Path, options: Options) -> list[Any]:
    openpyxl = optional("openpyxl")
    faults = LookupError, SyntaxError, TypeError, OSError
    with limits.open_archive(path) as archive, warnings.catch_warnings(), path.open("rb") as file:
        limits.check_expansion(path, archive.check(archive.names), "save it as .csv")
        warnings.simplefilter("ignore", UserWarning)  # about styles, which do not matter here
        with limits.refusing(f"{path} is not an .xlsx workbook", *faults):
            has_values = not UNCALCULATED.search(archive.read("xl/workbook.xml"))
            book = openpyxl.load_workbook(file, read_only=True, data_only=has_values)
            cells = _filled_cells(path, _sheet(path, book, options))
            return [cell for cell in cells if cell.row > options.skip_rows]


def workbook_table(path: Path, options: Options) -> Table:
    """The cells become text, whose titles and header `Layout` finds."""
    cells = _read_cells(path, options)
    if any(isinstance(cell.value, float) for cell in cells):  # so that no text changes their mark
        options = replace(options, decimal=options.decimal or ".")

    @functools.lru_cache(None, typed=True)  # many cells may share one long string
    def as_text(value: Any) -> str:
        return " ".join(options.notation.spell(value).splitlines()).strip()

    width = max((cell.column for cell in cells), default=0)
    n_rows = len({cell.row for cell in cells})
    limits.check_cells(str(path), n_rows, width, STRAY_CELLS, len(cells))
    rows: dict[int, list[str]] = {}
    for line, own in itertools.groupby(cells, lambda cell: cell.row):
        row = rows[line] = [""] * width
        for cell in own:
            row[cell.column - 1] = UNSAVED_FORMULA if cell.data_type == "f" else as_text(cell.value)
    layout = Layout(str(path), head_of(rows.items()), options)
    lines = range(layout.first_line, max(rows) + 1)
    return layout.table_of_rows((line, rows.get(line, [])) for line in lines)
