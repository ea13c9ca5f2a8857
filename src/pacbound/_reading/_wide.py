"""A table with a column for each model, or with a row for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pacbound._reading import _doubts
from pacbound._reading._cells import Words
from pacbound._reading._grid import Results
from pacbound._reading._names import MODEL, RESULT, ROW_COUNTER, SCOPE
from pacbound._reading._options import Options
from pacbound._reading._roles import Roles
from pacbound._reading._table import Table

LOOKED_AT = 50  # columns of data, in the search for those of a long table


def numbers(table: Table, columns: Sequence[int], options: Options) -> np.ndarray:
    """NaN where a cell is blank. Text is refused."""
    values = table.matrix(columns, options.workers)
    if not (is_text := np.isinf(values)).any():
        return values
    row, at = np.unravel_index(is_text.argmax(), is_text.shape)
    advice = "see " + ", ".join(map(options.name, ("ignore", "example", "decimal")))
    if row == 0 and not np.isfinite(values[0]).any() and not is_text[1:].any():
        skip = options.spell(skip_rows=table.line(0), header=False)
        advice = f"if that row holds units or a second header, remove it or pass {skip}"
    cell = table.spelled(columns[at])[int(row)][:80]
    raise ValueError(
        f"{table.place(int(row), columns[at])} is {cell!r}, not a finite number; {advice}"
    )


def _model_column(roles: Roles, recurring: list[int], n_values: int) -> int | None:
    """By its name, or else as the label with the fewest values beside one column of numbers."""
    table = roles.table
    named = [j for j in roles.named(MODEL, recurring) if table.is_text(j) or len(recurring) > 1]
    if named or len(recurring) < 2 or n_values != 1:
        return named[0] if named else None
    unnamed = [j for j in recurring if j in roles.data or table.name(j).lower() == "name"]
    unnamed = [j for j in unnamed if not SCOPE.fullmatch(table.name(j))]
    return min(unnamed, key=lambda j: len(table.keys(j).labels), default=None)


def _example_columns(roles: Roles, model: int, labels: list[int]) -> list[int]:
    """The likeliest id, after the task if the ids start again in each."""
    table, scopes = roles.table, roles.named(SCOPE, labels)
    ranked = sorted(
        labels, key=lambda j: (j in roles.ids, j not in scopes, len(table.keys(j).labels))
    )
    keys = [table.keys(j) for j in (model, *ranked[-1:])]
    return [j for j in scopes if _doubts.tells_apart(table.keys(j), keys)] + ranked[-1:]


def refuse_long(roles: Roles, chosen: list[int], options: Options) -> None:
    """For a table with a row for each model and example, which was not declared to be one."""
    table, first = roles.table, roles.data[:LOOKED_AT]
    labels = [j for j in first if table.is_text(j) or MODEL.fullmatch(table.name(j))]
    recurring = roles.recurring(roles.ids + labels)
    values = [j for j in roles.data + chosen if j not in labels]
    model = _model_column(roles, recurring, len(values))
    others = [j for j in recurring if j != model]
    if model is None or (not others and len(values) > 2):  # the latter has its models in rows
        return
    values.sort(key=lambda j: not RESULT.fullmatch(table.name(j)))
    advice = options.spell(
        model=table.handle(model),
        example=list(map(table.handle, _example_columns(roles, model, others))) or "COLUMN",
        value=table.handle(values[0]) if values else "COLUMN",
    )
    raise ValueError(
        f"{table.source} looks like a long table, with a row for each model and example; "
        f"pass {advice}, and {options.spell(scores=True)} if higher is better"
    )


def _refuse_repeated_text(roles: Roles, columns: list[int], options: Options) -> None:
    table = roles.table
    for j in columns:
        if table.is_text(j) and table.keys(j).repeats:
            example, group, ignore = (
                options.spell(**{option: table.handle(j)})
                for option in ("example", "group", "ignore")
            )
            raise ValueError(
                f"{table.source}: {roles.describe_repeat(j)}, which is text. Pass {example} if it "
                f"names the examples, {group} if it names clusters of them, or {ignore} if the "
                "rows are independent all the same"
            )


def _check_repeats(roles: Roles, keys: list[int], examples: Words, options: Options) -> None:
    table = roles.table

    def advice(name: Any) -> str:
        example = options.spell(example=[name, *map(table.handle, keys)])
        ignore = options.spell(ignore=[*options.ignore, name])
        return f"{example} if they are different examples, or {ignore} if they are repeats"

    others = {*roles.free} - {*keys, *roles.counters, *roles.named(ROW_COUNTER, roles.free)}
    others -= {j for j in roles.data if not options.value and _doubts.is_binary(table.keys(j))}
    columns = ((table.handle(j), table.keys(j), not table.is_text(j)) for j in sorted(others))
    counters = list(map(table.keys, roles.counters))
    _doubts.refuse_told_apart(table.source, [examples], counters, columns, advice)
    if len(keys) == 1:
        table.notes.append(f"The ids repeat: {roles.describe_repeat(keys[0])}.")


def _with_empty_rows(results: Results, table: Table, options: Options) -> Results:
    """Without ids, a row of empty cells may be padding, or an example that has no results."""
    count, above = len(table.empty_rows), table.empty_rows[0]
    where = f"below row {table.line(above - 1)}" if above else "at the top"
    if options.missing != "refuse" and not options.given("group", "stratum"):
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


def _transposed(roles: Roles, columns: list[int], values: np.ndarray, options: Options) -> Results:
    table = roles.table
    options.refuse("a table with models in rows", "group", "stratum")
    labels = roles.named(MODEL, roles.ids) or roles.ids
    naming = [max(labels, key=table.is_text)] if labels else []
    _doubts.refuse_summaries(table, naming, columns, values, options)
    return Results(
        values.T,
        Words.of([table.names[j] for j in columns]) if table.names else None,
        lambda at, row: table.place(row, columns[at]),
        names=table.spelled(naming[0]).tolist() if naming else None,
        notes=table.notes,
    )


def _examples(roles: Roles, keys: list[int], options: Options) -> Words | None:
    """One row may lack its id. Several might be repeats, as under a spreadsheet's merged cell."""
    if not keys:
        return None
    if roles.named(MODEL, keys):
        advice = options.spell(transpose=True)
        roles.table.notes.append(
            f"If its rows are the models, as that name suggests, pass {advice}."
        )
    if len(keys) == 1 and not roles.table.keys(keys[0]).repeats:
        return roles.table.keys(keys[0])
    if (examples := roles.examples(keys)).repeats:
        _check_repeats(roles, keys, examples, options)
    return examples


def wide_results(table: Table, options: Options) -> Results:
    group, stratum, chosen = (table.given(options, x) for x in ("group", "stratum", "value"))
    roles = Roles(table, options, group + stratum + chosen)
    refuse_long(roles, chosen, options)
    roles.note(columns := chosen or roles.data)
    _refuse_repeated_text(roles, columns, options)
    values = numbers(table, columns, options)
    if options.transpose:
        return _transposed(roles, columns, values, options)
    keys = roles.key_columns()
    _doubts.refuse_summaries(table, keys, columns, values, options)
    if len(columns) == 1 and not chosen and len(roles.ids) > 1:
        _doubts.refuse_setting([(roles, columns[0], Words.repeating("", table.n_rows))], options)
    results = Results(
        values,
        _examples(roles, keys, options),
        lambda row, at: table.place(row, columns[at]),
        names=table.names and [table.names[j] for j in columns],
        groups=table.filled_keys(group[0]) if group else None,
        strata=table.filled_keys(stratum[0]) if stratum else None,
        id_names=list(map(table.handle, keys)),
        notes=table.notes,
        assumptions=roles.assumptions(keys),
    )
    return _with_empty_rows(results, table, options) if table.empty_rows and not keys else results
