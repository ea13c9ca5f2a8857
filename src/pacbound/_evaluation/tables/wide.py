"""A table with a column for each model, or with a row for each."""

from __future__ import annotations

from typing import Any

import numpy as np

from pacbound._evaluation.grid import Results
from pacbound._evaluation.limits import check_cells
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables import doubts
from pacbound._evaluation.tables.cells import Factor
from pacbound._evaluation.tables.names import MODEL, NUMBERED_THING, RESULT, SCOPE
from pacbound._evaluation.tables.roles import Roles
from pacbound._evaluation.tables.table import Table

LOOKED_AT = 50  # columns of data, in the search for those of a long table


def _model_column(roles: Roles, recurring: list[int], n_values: int) -> int | None:
    """By its name, or else as the label with the fewest values beside one column of numbers."""
    table = roles.table
    named = [j for j in table.named(MODEL, recurring) if table.is_text(j) or len(recurring) > 1]
    if named or len(recurring) < 2 or n_values != 1:
        return named[0] if named else None
    unnamed = [j for j in recurring if j in roles.data or table.name(j).lower() == "name"]
    unnamed = [j for j in unnamed if not SCOPE.fullmatch(table.name(j))]
    return min(unnamed, key=lambda j: len(table.keys(j).labels), default=None)


def _example_columns(roles: Roles, model: int, labels: list[int]) -> list[int]:
    """The likeliest id, after the task if the ids start again in each."""
    table, scopes = roles.table, roles.table.named(SCOPE, labels)

    def size(j: int) -> int:
        return len(table.keys(j).labels)

    if not labels:
        return []
    finest = max(labels, key=lambda j: (j in roles.ids, j not in scopes, size(j)))
    # Ids may number each attempt, beside a column that names the questions.
    questions = [j for j in labels if size(finest) ** 0.5 < size(j) <= size(finest) / 2]
    questions = [j for j in questions if roles.names_examples(j, size(finest))]
    example = max(questions, key=size, default=finest)
    keys = [table.keys(model), table.keys(example)]
    return [j for j in scopes if doubts.tells_apart(table.keys(j), keys)] + [example]


def refuse_long(roles: Roles, options: Options) -> None:
    """For a table with a row for each model and example, which was not declared to be one."""
    table, first = roles.table, roles.data[:LOOKED_AT]
    labels = [j for j in first if table.is_text(j) or MODEL.fullmatch(table.name(j))]
    recurring = roles.recurring(roles.ids + labels)
    values = [j for j in roles.data + roles.values if j not in labels]
    model = _model_column(roles, recurring, len(values))
    others = [j for j in recurring if j != model]
    if len(options.example) == 1 and not table.keys(roles.ids[0]).repeats:
        return  # the caller's ids give each example one row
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
        f"pass {advice}, and {options.spell(scores=True)} if higher is better or "
        f"{options.spell(scores=False)} if lower is"
    )


def _refuse_repeated_text(roles: Roles, columns: list[int], options: Options) -> None:
    table = roles.table
    text = [j for j in columns if table.is_text(j) and table.keys(j).repeats]
    others = [j for j in columns if not table.is_text(j)]
    if not text or not others or options.value:  # then words among results are what is refused
        return
    name = table.handle(text[0])
    value = options.spell(value=list(map(table.handle, table.named(RESULT, others) or others[:3])))
    raise ValueError(
        f"{table.source}: {roles.describe_repeat(text[0])}, which is text. Pass "
        f"{options.spell(example=name)} if it names the examples, {options.spell(group=name)} if "
        f"it names clusters of them, or {options.ignoring(name)} if the rows are independent all "
        f"the same; or name the columns of results, as in {value}, and its own words in "
        f"{options.name('true_values')} and {options.name('false_values')} if it is one"
    )


def _refuse_models_in_rows(roles: Roles, columns: list[int], options: Options) -> None:
    table, keys = roles.table, roles.key_columns()
    if options.example or not keys:
        return
    are_tasks = len(table.named(NUMBERED_THING, columns)) == len(columns) > table.n_rows
    if are_tasks or table.named(MODEL, keys):
        raise ValueError(
            f"{table.source} seems to have a row for each model; pass "
            f"{options.spell(transpose=True)} if so, or "
            f"{options.spell(example=list(map(table.handle, keys)))} if its rows are the examples"
        )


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
    doubts.refuse_summaries(table, naming, columns, values, options)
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
    if (examples := roles.examples(keys)).repeats:
        numbers = {name for name, j in roles.spare.items() if not table.is_text(j)}
        doubts.refuse_told_apart([roles], [examples], numbers, options)
        if len(keys) == 1:
            table.notes.append(f"The ids repeat: {roles.describe_repeat(keys[0])}.")
    return examples


def results_in(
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
    refuse_long(roles, options)
    roles.note(columns := roles.values or roles.data)
    _refuse_repeated_text(roles, columns, options)
    values = table.numbers(columns, options)
    if options.transpose:
        return _transposed(roles, columns, values, options)
    keys = roles.key_columns()
    _refuse_models_in_rows(roles, columns, options)
    doubts.refuse_summaries(table, keys, columns, values, options)
    if len(columns) == 1 and not options.value and len(roles.ids) > 1:
        doubts.refuse_setting([(roles, columns[0], Factor.repeating("", table.n_rows))], options)
    examples = _examples(roles, options)
    roles.refuse_shared(examples)
    doubts.refuse_mixed_columns(table, columns, options)
    names = table.names and [table.names[j] for j in columns]
    results = results_in(roles, columns, values, examples, names=names)
    if blank := [
        j for j, x in zip(columns, values.T, strict=True) if np.isnan(x[0]) and np.isnan(x).all()
    ]:
        ignore = options.ignoring(*map(table.handle, blank[:10]))
        results.gap_hint = f" ({ignore} leaves out what is wholly empty)"
    return results if keys else _with_empty_rows(results, table, options)
