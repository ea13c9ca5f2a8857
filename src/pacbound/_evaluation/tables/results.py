"""From tables to results.

A wide table has a column or a row for each model. A long one has a row for each result, and a file
that holds one model is a long table too.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from pacbound._base.reports import listing
from pacbound._evaluation.grid import Results, stacked
from pacbound._evaluation.limits import check_cells
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables import doubts
from pacbound._evaluation.tables.cells import Factor, determines
from pacbound._evaluation.tables.names import MODEL, RESULT
from pacbound._evaluation.tables.roles import Roles
from pacbound._evaluation.tables.table import Table

FILES_ARE_REPEATS = "that the files hold repeats of the same models, and not different models"


def _with_empty_rows(results: Results, table: Table, options: Options) -> Results:
    """Without ids, a row of empty cells among the data is an example that has no results."""
    above = [count for count in table.empty_rows if count < table.n_rows]
    if at_end := len(table.empty_rows) - len(above):
        results.notes.append(f"{at_end:,} row(s) of empty cells at the end were skipped.")
    if not above:
        return results
    place, rows = results.place, table.n_rows
    where = f"{table.source}: a row above row {table.line(above[0])}"
    if options.given("group", "stratum") and options.missing != "drop-examples":
        drop = options.spell(missing="drop-examples")
        raise ValueError(f"{where} is empty, so its group or stratum is unknown; pass {drop}")
    width = results.values.shape[1]
    check_cells(table.source, rows + len(above), width, "remove its empty rows", rows * width)
    results.values = np.pad(results.values, ((0, len(above)), (0, 0)), constant_values=np.nan)
    results.place = lambda row, at: place(row, at) if row < rows else where
    return results


def _transposed(roles: Roles, columns: list[int], values: np.ndarray, options: Options) -> Results:
    table = roles.table
    options.refuse("a table with models in rows", "group", "stratum")
    labels = table.named(MODEL, roles.ids) or roles.ids
    naming = [max(labels, key=table.is_text)] if labels else []
    doubts.refuse_summaries(roles, naming, columns, values)
    return Results(
        values.T,
        Factor.of([table.names[j] for j in columns]) if table.names else None,
        lambda at, row: table.place(row, columns[at]),
        names=table.spelled(naming[0]).tolist() if naming else None,
        notes=table.notes,
    )


def _examples(roles: Roles, options: Options) -> Factor | None:
    """One row may lack its id. Several might be repeats, as under a spreadsheet's merged cell."""
    table, keys = roles.table, roles.key_columns()
    if not keys:
        return None
    if len(keys) == 1 and not table.keys(keys[0]).repeats:
        return table.keys(keys[0])
    if (examples := roles.examples_by(keys)).repeats:
        numbers = {name for name, j in roles.spare.items() if not table.is_text(j)}
        doubts.refuse_told_apart([roles], [examples], numbers)
        if len(keys) == 1:
            table.notes.append(f"The ids repeat: {roles.describe_repeat(keys[0])}.")
    return examples


def _results_in(
    roles: Roles, columns: list[int], values: np.ndarray, examples: Factor | None, **fields: Any
) -> Results:
    """The `values` of some columns, with what the other columns say about each row."""
    table = roles.table
    return Results(
        values,
        examples,
        lambda row, at: table.place(row, columns[at]),
        groups=table.filled_keys(roles.group[0]) if roles.group else None,
        strata=table.filled_keys(roles.stratum[0]) if roles.stratum else None,
        attempts=roles.attempts(),
        id_names=list(map(table.handle, roles.key_columns())),
        notes=list(table.notes),
        assumptions=table.assumptions + roles.assumptions(examples),
        **fields,
    )


def wide_results(table: Table, options: Options) -> Results:
    roles = Roles(table, options)
    doubts.refuse_long(roles, options)
    roles.note(columns := roles.values or roles.data)
    doubts.refuse_repeated_text(roles, columns, options)
    values = table.numbers(columns, options)
    if options.transpose:
        return _transposed(roles, columns, values, options)
    keys = roles.key_columns()
    doubts.refuse_models_in_rows(roles, columns, options)
    doubts.refuse_summaries(roles, keys, columns, values)
    if len(columns) == 1 and not options.value and len(roles.ids) > 1:
        doubts.refuse_setting([(roles, columns[0], Factor.repeating("", table.n_rows))], options)
    examples = _examples(roles, options)
    roles.refuse_shared(examples)
    doubts.refuse_mixed_columns(table, columns, options)
    names = table.names and [table.names[j] for j in columns]
    results = _results_in(roles, columns, values, examples, names=names)
    starts_blank = np.flatnonzero(np.isnan(values[0]))
    if blank := [columns[at] for at in starts_blank if np.isnan(values[:, at]).all()]:
        ignore = options.ignoring(*map(table.handle, blank[:10]))
        results.gap_hint = f" ({ignore} leaves out what is wholly empty)"
    return results if keys else _with_empty_rows(results, table, options)


def _file_names(sources: list[str]) -> list[str]:
    """The files' stems; or where those repeat, their folders or their paths."""
    paths = [Path(source.removesuffix(".gz")).resolve() for source in sources]
    common = Path(os.path.commonpath([path.parent for path in paths]))
    inside = [path.relative_to(common) for path in paths]
    for naming in (lambda p: Path(p.stem), lambda p: p.parent, lambda p: p.with_suffix("")):
        if len(set(names := [naming(path).as_posix() for path in inside])) == len(paths):
            return names
    return [path.as_posix() for path in inside]


class _LongTable(Roles):
    """With the `columns` that may hold its results, and the example of each row."""

    def __init__(self, table: Table, file_name: str, options: Options) -> None:
        named = [] if options.model else table.named(MODEL, range(table.width))
        only_model = [j for j in named if table.is_text(j) and table.keys(j).is_constant][:1]
        super().__init__(table, options, models=table.given(options, "model") or only_model)
        if not self.models:
            doubts.refuse_long(self, options)
        keys, taken = self.key_columns(), [*self.models, *self.values, *self.group]
        self.columns = self.values or [j for j in self.data if not table.is_text(j)]
        if not keys:
            raise ValueError(
                f"{table.source} needs a column that names the examples, since results are never "
                f"joined by position; give it as {options.name('example')}"
            )
        if len({*taken, *keys}) < len(taken) + len(keys):
            raise ValueError("the model, the example, the value and the group need a column each")
        if {*taken} & {*self.stratum}:  # which may be part of an example's name
            raise ValueError("the stratum cannot share a column with the model, value or group")
        self.file_name, self.examples = file_name, self.examples_by(keys)

    def unclear_value(self) -> ValueError:
        table, options = self.table, self.options
        binary = [j for j in self.columns if doubts.is_binary(table.levels(j))]
        likely = table.named(RESULT, self.columns) or binary
        found = listing(list(map(table.handle, self.columns))) or "none"
        advice = options.spell(value=table.handle(likely[0]) if likely else "COLUMN")
        return ValueError(
            f"{table.source} needs one column of results, and its columns of numbers are: {found}; "
            f"choose with {advice}. Other words are named in {options.name('true_values')} and "
            f"{options.name('false_values')}"
        )

    def row_models(self, name: str) -> Factor:
        """The first column gives the name, and any others its settings."""
        if not self.models:
            return Factor.repeating(name, self.table.n_rows)
        models = self.table.filled_keys(self.models[0], as_spelled=True)
        for j in self.models[1:]:
            both = Factor.zipped([models, self.table.spelled(j)])
            models = both.renamed([f"{a} ({self.table.name(j)}={b})" for a, b in both.labels])
        return models

    def results(self, column: int, name: str) -> Results:
        table, options = self.table, self.options
        values, models = table.numbers([column], options), self.row_models(name)
        if models.is_constant:
            doubts.refuse_summaries(self, [], [column], values)
        results = _results_in(self, [column], values, self.examples, models=models)
        if not options.example:
            ids = " and ".join(map(repr, results.id_names))
            results.notes.append(f"The examples are named by the column {ids}.")
        if not options.value and len(self.columns) == 1:
            results.notes.append(f"The results are in the column {table.handle(column)!r}.")
        return results


def _assumed_of_files(parts: list[_LongTable], keys: list[Factor]) -> list[str]:
    """Unless a column says that it names the models, the files' names might."""
    first = parts[0]
    if len(parts) == 1 or first.table.named(MODEL, first.models):
        return []
    files = Factor.joined([Factor.repeating(part.file_name, part.table.n_rows) for part in parts])
    return [] if determines(keys, files) else [FILES_ARE_REPEATS]


def _one_model_a_column(parts: list[_LongTable], options: Options) -> Results:
    """For files that hold several models each, of which no two have one name."""
    for part in parts:
        if part.examples.repeats and not options.model:
            results = set(map(part.table.handle, part.columns))
            doubts.refuse_told_apart([part], [part.examples], results)
    named = [(part, j, part.table.name(j)) for part in parts for j in part.columns]
    are_distinct = len({name for _, _, name in named}) == len(named)
    if options.model or not are_distinct or not all(part.columns for part in parts):
        raise next(part for part in parts if len(part.columns) != 1).unclear_value()
    for part in parts:
        doubts.refuse_mixed_columns(part.table, part.columns, options)
    return stacked([part.results(j, name) for part, j, name in named])


def _one_column_each(parts: list[_LongTable], options: Options) -> Results:
    if not options.value:
        doubts.refuse_setting([(p, p.columns[0], p.row_models("")) for p in parts], options)
    results = stacked([part.results(part.columns[0], part.file_name) for part in parts])
    keys = [key for key in (results.models, results.examples) if key]
    if doubts.has_repeats(keys):
        names = {part.table.handle(part.columns[0]) for part in parts}
        doubts.refuse_told_apart(parts, keys, names)
        results.assumptions += _assumed_of_files(parts, keys)
    return results


def long_results(tables: list[Table], options: Options) -> Results:
    """Without a column of models, a file is one model."""
    options.refuse("long tables or to several files", "transpose")
    names = _file_names([table.source for table in tables])
    parts = [_LongTable(table, name, options) for table, name in zip(tables, names, strict=True)]
    is_one_each = all(len(part.columns) == 1 for part in parts)
    results = (_one_column_each if is_one_each else _one_model_a_column)(parts, options)
    for part in parts:
        part.refuse_shared(part.examples)
    return results
