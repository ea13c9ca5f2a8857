"""From a file's cells to a loss matrix, or to features and labels."""

from __future__ import annotations

import math
import re
from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import kernels
from pacbound._inference.core import Units
from pacbound.cli._table import ID_NAME, Table, array_table, parquet_table, read_array
from pacbound.cli._text import text_table

DRESSED_NUMBER = re.compile(r"[-+($€£ ]*\d[\d.,'\s]*[%$€£)]?")
SUMMARY_NAME = re.compile(r"(grand )?total|sum|mean|average|avg", re.IGNORECASE)


@dataclass(frozen=True)
class Named:
    """A matrix with column names, which is all that the library asks of a DataFrame."""

    values: np.ndarray
    columns: list[str]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.values, dtype)


def _table(arguments: Namespace) -> Table:
    suffix = arguments.file.suffix.lower()
    if suffix in (".parquet", ".pq"):
        table = parquet_table(arguments.file)
    else:
        table = (
            array_table(arguments.file)
            if suffix == ".npy"
            else text_table(arguments.file, arguments)
        )
    if not table.numbers.size:
        raise ValueError(f"{table.path} has no {'columns' if len(table.numbers) else 'rows'}")
    return table


def _is_text_column(table: Table, column: int) -> bool:
    """Mostly words. Numbers with a unit or separators are not, so that they get an error."""
    words = sum(not DRESSED_NUMBER.fullmatch(cell) for cell in table.text[:, column] if cell)
    filled = np.count_nonzero(table.text[:, column]) + np.count_nonzero(
        ~np.isnan(table.numbers[:, column])
    )
    return bool(2 * words > filled)


def _looks_like_ids(table: Table, column: int, by_counting: bool) -> bool:
    numbers = table.numbers[:, column]
    is_named = table.names is not None and ID_NAME.fullmatch(table.names[column]) is not None
    if _is_text_column(table, column):
        return is_named or len(set(table.text[:, column])) == len(numbers)
    if is_named and len(numbers) > 2:  # no 0/1 loss, and no fraction, is such a column
        return bool(np.all(numbers == np.round(numbers)) and numbers.max() > 1)
    if is_named:
        return len(set(numbers.tolist())) == len(numbers)
    return by_counting and len(numbers) > 2 and bool(np.all(np.diff(numbers) == 1))


def _data_columns(
    table: Table, arguments: Namespace, taken: list[int], by_counting: bool
) -> tuple[list[int], list[int]]:
    """The columns that hold data, and those that name the rows."""
    ignored = {*taken, *(table.find(name, "--ignore") for name in arguments.ignore)}
    columns = [j for j in range(table.numbers.shape[1]) if j not in ignored]
    if arguments.id_column is None:
        ids = [j for j in columns if _looks_like_ids(table, j, by_counting and j == columns[0])]
    else:
        ids = (
            []
            if arguments.id_column == "none"
            else [table.find(arguments.id_column, "--id-column")]
        )
    table.notes.extend(
        f"{table.title(j).replace('c', 'C', 1)} names the rows, and is not data." for j in ids
    )
    if not (columns := [j for j in columns if j not in ids]):
        raise ValueError(f"{table.path} has no columns of data; see --delimiter and --id-column")
    return columns, ids


def _numbers(table: Table, columns: list[int]) -> np.ndarray:
    numbers = table.numbers[:, columns]
    for row, at in np.argwhere(~np.isfinite(numbers))[:1]:
        cell, place = table.strings(columns[at])[row], table.place(row, columns[at])
        if not table.text[row, columns[at]]:
            raise ValueError(
                f"{place} is {f'{cell!r}, not a finite number' if cell else 'empty or NaN'}"
            )
        raise ValueError(
            f"{place} is {cell!r}, not a number; see --ignore, --id-column and --decimal"
        )
    return numbers


def losses(arguments: Namespace) -> tuple[Any, list[str]]:
    """The loss matrix, with examples in rows, and what the reader should know of its reading."""
    suffix = arguments.file.suffix.lower()
    if suffix == ".bits":
        if arguments.transpose or arguments.ignore:
            raise ValueError("--transpose and --ignore do not apply to a BitMatrix file")
        return kernels.BitMatrix.load(arguments.file), []
    if suffix == ".npy" and not arguments.ignore and arguments.id_column is None:
        return read_array(arguments.file).T if arguments.transpose else read_array(
            arguments.file
        ), []
    table, units = _table(arguments), Units.of(arguments.loss_range, False, "--loss-range")
    columns, ids = _data_columns(table, arguments, [], by_counting=True)
    row_names = table.strings(max(ids, key=lambda j: _is_text_column(table, j))) if ids else None
    if row_names and SUMMARY_NAME.fullmatch(row_names[-1]):
        raise ValueError(
            f"{table.path}: row {table.lines[-1]} ({row_names[-1]!r}) looks like a summary of the "
            "others; remove or rename it"
        )
    numbers = _numbers(table, columns)
    for row, at in np.argwhere((numbers < units.low) | (numbers > units.high))[:1]:
        raise ValueError(
            f"{table.place(row, columns[at])} is {numbers[row, at]:g}, outside the loss range "
            f"[{units.low:g}, {units.high:g}]; see --id-column and --header, or give "
            "--loss-range the limits that were known in advance"
        )
    names = table.names and [table.names[j] for j in columns]
    if arguments.transpose:
        numbers, names = numbers.T, row_names
    elif ids and table.names and table.names[ids[0]].casefold() == "model":
        table.notes.append("If its rows are the models, as that name suggests, pass --transpose.")
    return Named(numbers, names) if names else numbers, table.notes


def as_label(cell: str) -> str:
    """One spelling for 1, 1.0 and 1e0."""
    try:
        return f"{float(cell) + 0:.15g}" if math.isfinite(float(cell)) else cell
    except ValueError:
        return cell.strip()


def _labels(table: Table, column: int) -> np.ndarray:
    """Strings, "" where blank. Words such as "True" keep their spelling, in lower case."""
    labels = []
    for spelled, text, number in zip(
        table.strings(column), table.text[:, column], table.numbers[:, column], strict=True
    ):
        word = spelled.lower() if spelled.isalpha() else f"{number + 0:.15g}"
        labels.append(text or ("" if np.isnan(number) else word))
    return np.array(labels)


def _filled_labels(table: Table, column: int) -> np.ndarray:
    labels = _labels(table, column)
    for row in np.flatnonzero(labels == "")[:1]:
        raise ValueError(f"{table.place(row, column)} is empty")
    return labels


def labelled_data(arguments: Namespace) -> tuple[Named, np.ndarray, list[str]]:
    """Features, or with --predictions labels; the target; and notes.

    A text feature becomes one 0/1 feature for each of its values.
    """
    table = _table(arguments)
    target = table.find(arguments.target, "--target")
    columns, _ = _data_columns(table, arguments, [target], by_counting=False)
    blocks, names = [], []
    for j in columns:
        name = table.names[j] if table.names else f"column {j + 1}"
        if arguments.predictions:
            blocks.append(_filled_labels(table, j))
            names.append(name)
        elif _is_text_column(table, j):
            values = np.unique(labels := _filled_labels(table, j))
            blocks.append(labels[:, None] == values)
            names += [f"({name} is {value})" for value in values]
            table.notes.append(f"The text in {table.title(j)} became {len(values)} 0/1 features.")
        else:
            blocks.append(_numbers(table, [j]))
            names.append(name)
    return Named(np.column_stack(blocks), names), _labels(table, target), table.notes
