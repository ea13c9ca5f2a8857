"""A table with a column for each model, or with a row for each."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from pacbound._reading._cells import Words
from pacbound._reading._grid import Results
from pacbound._reading._options import Options
from pacbound._reading._roles import MODEL, Roles
from pacbound._reading._table import Table

SUMMARY_NAME = re.compile(r"(grand )?total|sum|mean|average|avg", re.IGNORECASE)


def numbers(table: Table, columns: Sequence[int], options: Options) -> np.ndarray:
    """NaN where a cell is blank. Text is refused."""
    values = table.matrix(columns)
    may_hold_text = table.with_text(columns)
    for row, at in np.argwhere(np.isinf(values))[:1] if may_hold_text else ():
        see = ", ".join(map(options.name, ("ignore", "example", "decimal")))
        cell = table.cell(row, columns[at])[:80]
        raise ValueError(
            f"{table.place(row, columns[at])} is {cell!r}, not a finite number; see {see}"
        )
    return values


def refuse_long(roles: Roles, options: Options) -> None:
    if (found := roles.long_options()) is not None:
        raise ValueError(
            f"{roles.table.source} looks like a long table, with a row for each model and example; "
            f"pass {options.spell(**found)}, and {options.spell(scores=True)} if higher is better"
        )


def _refuse_repeated_text(roles: Roles, options: Options) -> None:
    table = roles.table
    for j in (j for j in roles.data if j in table.words and table.is_text(j)):
        if table.keys(j).repeats:
            example, group, ignore = (
                options.spell(**{option: table.handle(j)})
                for option in ("example", "group", "ignore")
            )
            raise ValueError(
                f"{table.source}: {roles.describe_repeat(j)}, which is text. Pass {example} if it "
                f"names the examples, {group} if it names clusters of them, or {ignore} if the "
                "rows are independent all the same"
            )


def _refuse_summary(table: Table, label: object, column: int | None = None) -> None:
    """For a column's label, or else the last row's. Finding that row's line costs a parse."""
    if isinstance(label, str) and SUMMARY_NAME.fullmatch(label):
        what = f"row {table.line(table.n_rows - 1)}" if column is None else f"column {column + 1}"
        raise ValueError(
            f"{table.source}: {what} ({label!r}) looks like a summary of the others; remove or "
            "rename it"
        )


def _with_empty_rows(results: Results, table: Table, options: Options) -> Results:
    """Without ids, a row of empty cells may be padding, or an example that has no results."""
    count, above = len(table.empty_rows), table.empty_rows[0]
    where = f"below row {table.line(above - 1)}" if above else "at the top"
    if options.missing != "refuse" and results.groups is None:
        place, rows = results.place, table.n_rows
        results.values = np.pad(results.values, ((0, count), (0, 0)), constant_values=np.nan)
        results.place = lambda row, at: place(row, at) if row < rows else f"the row {where}"
        return results
    results.notes.append(
        f"{count:,} row(s) of empty cells were skipped, the first {where}. If they are examples "
        f"without results, see {options.name('missing')}."
    )
    if above < table.n_rows:
        results.assumptions.append(f"that the {count:,} skipped empty row(s) were not examples")
    return results


def _transposed(roles: Roles, values: np.ndarray, options: Options) -> Results:
    table, columns = roles.table, roles.data
    options.refuse("a table with models in rows", "group")
    names, examples = None, None
    if roles.ids:
        naming = max(
            roles.ids, key=lambda j: (bool(MODEL.fullmatch(table.name(j))), table.is_text(j))
        )
        names = table.spelled([naming])[0].tolist()
        _refuse_summary(table, names[-1])
    if table.names:
        examples = Words.of([table.names[j] for j in columns])
        _refuse_summary(table, table.names[columns[-1]], columns[-1])
    return Results(values.T, examples, lambda at, row: table.place(row, columns[at]), names=names)


def _examples(roles: Roles, keys: list[int]) -> Words | None:
    """One row may lack its id. Several might be repeats, as under a spreadsheet's merged cell."""
    if len(keys) == 1 and not (ids := roles.table.keys(keys[0])).repeats:
        return ids
    return roles.examples(keys) if keys else None


def wide_results(table: Table, options: Options) -> Results:
    group = [] if options.group is None else [table.find(options.group, options.name("group"))]
    chosen = [table.find(name, options.name("value")) for name in options.value]
    roles = Roles(table, options, group + chosen)
    roles.data += chosen
    refuse_long(roles, options)
    roles.data = columns = chosen or roles.data
    roles.note()
    _refuse_repeated_text(roles, options)
    values = numbers(table, columns, options)
    if options.transpose:
        results = _transposed(roles, values, options)
        results.notes = table.notes
        return results
    keys = roles.key_columns()
    if keys:
        roles.refuse_metrics(keys)
    for j in (j for j in roles.ids if j in table.words):
        _refuse_summary(table, table.words[j][-1])
    if any(MODEL.fullmatch(table.name(j)) for j in keys):
        advice = options.spell(transpose=True)
        table.notes.append(f"If its rows are the models, as that name suggests, pass {advice}.")
    results = Results(
        values,
        _examples(roles, keys),
        lambda row, at: table.place(row, columns[at]),
        names=table.names and [table.names[j] for j in columns],
        groups=table.filled_keys(group[0]) if group else None,
        notes=table.notes,
        assumptions=roles.assumptions(keys),
    )
    if len(keys) == 1 and results.examples and results.examples.repeats:
        repeat = roles.describe_repeat(keys[0])
        results.notes.append(f"The ids repeat: {repeat}.")
    return _with_empty_rows(results, table, options) if table.empty_rows and not keys else results
