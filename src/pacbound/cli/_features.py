"""From a table to labels, and to scores or features. Dates become numbers in their order."""

from __future__ import annotations

import re
from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound._base.extras import optional
from pacbound._base.labelling import LONGEST_PADDED
from pacbound._evaluation.files import read_table
from pacbound._evaluation.tables.cells import TRUTHS, Factor, label_key
from pacbound._evaluation.tables.roles import Roles
from pacbound._evaluation.tables.table import Table
from pacbound.cli import _inputs

FEWEST_INDICATORS, MOST_INDICATOR_CELLS = 64, 1 << 22  # for one text feature

# A date has a year. Without one, pandas would also take May, 10-20 and 12:30.
WITH_YEAR = re.compile(r"^\d{4}[-./ T]\w|^\d{8}T|\w[-./, ]+\d{4}\b|^\w+([-./ ])\w+\1\d\d\b")
DAY_AND_MONTH = re.compile(r"(\d\d?)[-./ ](\d\d?)[-./ ]")  # in either order, before the year
MONTHS = 12


@dataclass(frozen=True)
class Named:
    """A matrix with column names, which is all that the library asks of a DataFrame."""

    values: np.ndarray
    columns: list[str]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.values, dtype)


def _numbers(table: Table, column: int) -> np.ndarray:
    """Floats; or integers, if floats would round them, as they do time stamps in nanoseconds."""
    values = table.column(column)
    is_finite = np.isfinite(values)
    if not is_finite.all():
        row = int(is_finite.argmin())
        cell = table.spelled(column)[row][:80]
        fault = f"{cell!r}, not a finite number; see --decimal" if cell else "empty; fill it in"
        raise ValueError(f"{table.place(row, column)} is {fault}, or --ignore a feature")
    if np.abs(values).max() >= 2**53:
        factor = table.spelled(column)
        if all(cell.lstrip("+-").isdecimal() for cell in factor.labels):
            return np.array(list(map(int, factor.labels)), object)[factor.codes]
    return values


class _Labels:
    """Gives each label one spelling, in all the columns that it is asked for."""

    def __init__(self, table: Table, ignore_case: bool | None) -> None:
        self._table, self._ignore_case = table, ignore_case
        self.spellings: dict[str, str] = {}  # by key

    def key(self, cell: str) -> str:
        return label_key(cell.casefold() if self._ignore_case else cell, self._table.decimal)

    def _spelling(self, cell: str) -> str:
        spelling = cell.lower() if cell.lower() in TRUTHS else label_key(cell, self._table.decimal)
        return self.spellings.setdefault(self.key(cell), spelling)

    def _refuse_two_cases(self, column: int) -> None:
        """Late may be a slip for late, but the genotype Aa is not aa."""
        firsts: dict[str, str] = {}
        for label in self.spellings.values():
            if (first := firsts.setdefault(label.casefold(), label)) != label:
                raise ValueError(
                    f"{self._table.source}: the label {label[:80]!r} in {self._table.title(column)}"
                    f" differs from {first[:80]!r} only in letter case; pass --ignore-case if they "
                    "are one label, or --no-ignore-case if they are two"
                )

    def of(self, column: int) -> np.ndarray:
        factor, known = self._table.spelled(column), len(self.spellings)
        distinct = list(map(self._spelling, factor.labels))
        if self._ignore_case is None and len(self.spellings) > known:
            self._refuse_two_cases(column)
        kind = object if max(map(len, distinct)) > LONGEST_PADDED else str
        return np.array(distinct, kind)[factor.codes]

    def filled(self, column: int) -> np.ndarray:
        labels = self.of(column)
        if len(blanks := np.flatnonzero(labels == "")):
            raise ValueError(f"{self._table.place(blanks[0], column)} is empty, and needs a label")
        return labels

    def positive(self, stated: str | None, target: np.ndarray) -> str | None:
        if stated is None:
            return None
        seen = np.unique(target[target != ""]).tolist()
        if (positive := self.spellings.get(self.key(stated))) not in seen:
            raise ValueError(f"--positive is {stated!r}, but the labels are {seen[:10]}")
        return positive


def _name(table: Table, column: int) -> str:
    return table.name(column) if table.names else f"column {column + 1}"


def _indicators(table: Table, column: int, ignore_case: bool | None) -> Named:
    """A 0/1 feature for each value, or for the commonest where there are very many."""
    factor: Factor = table.filled_keys(column, as_spelled=True)
    if ignore_case:
        factor = factor.renamed([label.casefold() for label in factor.labels])
    most = max(MOST_INDICATOR_CELLS // table.n_rows, FEWEST_INDICATORS)
    common = np.argsort(-np.bincount(factor.codes), kind="stable")[:most]
    kept = sorted(common.tolist(), key=factor.labels.__getitem__)
    note = f"The text in {table.title(column)} became {len(kept):,} 0/1 features"
    if len(factor.labels) > most:
        note += f", for the commonest of its {len(factor.labels):,} values"
    table.notes.append(f"{note}.")
    names = [f"({_name(table, column)} is {factor.labels[code]})" for code in kept]
    return Named(factor.codes[:, None] == kept, names)


def _date_features(
    table: Table, columns: list[int], day_first: bool | None
) -> dict[int, np.ndarray]:
    found = {j: dates(table, j, day_first) for j in columns if j not in table.index}
    days = {j: values for j, values in found.items() if values is not None}
    table.notes += [f"The dates in {table.title(j)} are ordered, as YYYYMMDD." for j in days]
    return days


def _note_empty_rows(table: Table) -> None:
    if table.empty_rows:
        table.notes.append(f"{len(table.empty_rows):,} row(s) of empty cells were skipped.")


def _refuse_repeats_and_gaps(table: Table, roles: Roles) -> None:
    """A threshold is certified on i.i.d. examples, of which each has one whole row."""
    keys = roles.key_columns()
    if keys and Factor.zipped(list(map(table.keys, keys))).repeats:
        raise ValueError(
            f"{table.source}: {roles.describe_repeat(keys[-1])}, and a repeat is no new example; "
            "keep one row for each, or name the true ids with --example"
        )
    for column in roles.spare.values():
        if roles.names_examples(column, table.n_rows) and roles.recurring([column]):
            raise ValueError(
                f"{table.source}: {roles.describe_repeat(column)}; keep one row for each, or "
                "--ignore that column if the rows are independent all the same"
            )
    if not keys and (gaps := [row for row in table.empty_rows if row < table.n_rows]):
        raise ValueError(
            f"{table.source} has empty cells for a row above row {table.line(gaps[0])}; fill them "
            "in if it is an example, or else remove that row"
        )


def labelled_data(arguments: Namespace) -> tuple[Named, np.ndarray, str | None, list[str]]:
    """Features, or with --predictions labels; the target; the positive label; and notes."""
    options = _inputs.options(arguments)
    table = read_table(arguments.file, options)
    target = table.find(arguments.target, "--target")
    chosen = [table.find(name, "--feature") for name in arguments.feature or ()]
    if target in chosen:
        raise ValueError(f"{table.title(target)} is the --target, and cannot be a --feature too")
    free = chosen or Roles(table, options, [target]).free
    days = {} if arguments.predictions else _date_features(table, free, arguments.day_first)
    if not chosen:
        roles = Roles(table, options, [target, *days], of_features=True)
        chosen = sorted([*roles.data, *days])
        roles.note(chosen)
    labels = _Labels(table, arguments.ignore_case)
    y = labels.of(target)

    def features(column: int) -> Named:
        name = _name(table, column)
        if arguments.predictions:
            return Named(labels.filled(column), [name])
        if column in days:
            return Named(days[column], [name])
        if table.is_text(column):
            return _indicators(table, column, arguments.ignore_case)
        return Named(_numbers(table, column), [name])

    blocks = list(map(features, chosen))
    names = [name for block in blocks for name in block.columns]
    matrix = Named(np.column_stack([block.values for block in blocks]), names)
    _note_empty_rows(table)
    return matrix, y, labels.positive(arguments.positive, y), table.notes


def scored_data(arguments: Namespace) -> tuple[np.ndarray, np.ndarray, str | None, list[str]]:
    """A scorer's values; the labels, or for a risk the losses; the positive label; and notes."""
    options = _inputs.options(arguments, value=[arguments.score, arguments.target])
    table = read_table(arguments.file, options)
    score, target = table.find(arguments.score, "--score"), table.find(arguments.target, "--target")
    _refuse_repeats_and_gaps(table, Roles(table, options, [score, target]))
    _note_empty_rows(table)
    if arguments.control == "risk":
        return _numbers(table, score), _numbers(table, target), arguments.positive, table.notes
    labels = _Labels(table, arguments.ignore_case)
    y = labels.filled(target)
    if (positive := labels.positive(arguments.positive, y)) is not None:
        return _numbers(table, score), y, positive, table.notes
    if not labels.spellings.keys() <= {"0", "1"}:
        seen = sorted(labels.spellings.values())[:10]
        raise ValueError(f"the labels are {seen}; say which is to be flagged with --positive")
    return _numbers(table, score), y == labels.spellings.get("1", ""), None, table.notes


def _is_day_first(table: Table, column: int, pairs: np.ndarray, stated: bool | None) -> bool:
    """`pairs` has the two numbers before each year. One above 12 is a day."""
    day_is_first, day_is_second = pairs.max(axis=0, initial=0) > MONTHS
    where = f"{table.source}: {table.title(column)}"
    if day_is_first and day_is_second:
        raise ValueError(
            f"{where} has dates with the day first, and others with the month first; write them "
            "all in one way, or leave the column out with --ignore"
        )
    if day_is_first or day_is_second:
        return bool(day_is_first)
    if stated is None and (pairs[:, 0] != pairs[:, 1]).any():
        raise ValueError(
            f"{where} has dates such as {table.spelled(column)[0]!r}, and none shows whether the "
            "day or the month comes first; pass --day-first or --no-day-first"
        )
    return bool(stated)


def dates(table: Table, column: int, day_first: bool | None) -> np.ndarray | None:
    """17 March 2024 is 20240317, and noon that day 20240317.12. None if the column is no dates."""
    if not table.is_text(column):
        return None
    cells = [cell for cell in table.spelled(column).labels if cell]
    if not cells or not all(map(WITH_YEAR.search, cells)):
        return None
    pandas = optional("pandas")
    try:
        moments = pandas.to_datetime(cells, format="mixed", utc=True)
    except (ValueError, OverflowError):
        return None
    found = list(map(DAY_AND_MONTH.match, cells))
    pairs = np.array([match.groups() for match in found if match], int).reshape(-1, 2)
    months, days = np.array(moments.month), np.array(moments.day)
    if _is_day_first(table, column, pairs, day_first):
        has_pair = np.array(found, bool)
        days[has_pair], months[has_pair] = pairs.T
    time = (moments.hour * 100 + moments.minute) * 100 + moments.second
    values = np.array((moments.year * 100 + months) * 100 + days + time / 1e6)
    return values[table.filled_keys(column, as_spelled=True).codes]
