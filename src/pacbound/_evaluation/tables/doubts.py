"""Signs that a table's rows, columns or numbers are not what they would be taken for."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pacbound._base.reports import listing
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables import names
from pacbound._evaluation.tables.cells import Factor, determines, joint_codes
from pacbound._evaluation.tables.roles import Roles
from pacbound._evaluation.tables.table import Table
from pacbound._inference.data.sample import Sample

LOOKED_AT = 50  # columns of data, in the search for those of a long table
STANDARD_ERRORS = 3
COINCIDENCE = 1e-3  # a match that chance gives less often than this is no accident
MOST_SUMMARIES = 3  # as in a sum, a mean and a standard deviation below a table
MOST_DECIMALS = 10  # of a summary that was rounded


def _pairs(parts: Sequence[Factor]) -> tuple[float, int]:
    """How many pairs of rows agree in all the parts, and the most rows that do."""
    counts = np.unique(joint_codes(parts), return_counts=True)[1]
    return float(counts @ (counts - 1.0)) / 2, int(counts.max())


def is_binary(column: Factor) -> bool:
    return set(column.labels) <= {0, 1}


def has_repeats(keys: Sequence[Factor]) -> bool:
    """Asked of every long table, for which `_pairs` would take too long."""
    codes = np.sort(joint_codes(keys))
    return bool(np.any(codes[1:] == codes[:-1]))


def tells_apart(column: Factor, keys: Sequence[Factor], may_be_results: bool = False) -> bool:
    """Whether a column of a few recurring values separates the rows that share their `keys`.

    It does if it makes them unique. It also does if they agree in it less often than any two rows
    do, beyond chance: a response or a result would agree more often, being to the same question.
    """
    rows, values = len(column.codes), len(column.labels)
    repeated, most = _pairs(keys)
    if not repeated or values > min(rows / 2, max(most, math.sqrt(rows))):
        return False
    agreeing = _pairs([*keys, column])[0]
    expected = repeated * _pairs([column])[0] / math.comb(rows, 2)
    is_rare = agreeing < expected - STANDARD_ERRORS * math.sqrt(expected)
    return is_rare or (agreeing == 0 and not may_be_results)


def _stacked_column(parts: Sequence[Roles], name: Any) -> Factor:
    """Blank in the tables that lack it."""
    columns = []
    for roles in parts:
        table, at = roles.table, roles.spare.get(name)
        columns.append(Factor.repeating("", table.n_rows) if at is None else table.levels(at))
    return Factor.joined(columns)


def refuse_told_apart(parts: Sequence[Roles], keys: list[Factor], results: Collection[Any]) -> None:
    """Rows that share their `keys` are repeats only if no setting separates them.

    That is judged over all the tables together, since a setting may be constant within each.
    `results` names the columns that may hold results.
    """
    first, table, options = parts[0], parts[0].table, parts[0].options
    source = table.source if len(parts) == 1 else f"the {len(parts)} files"
    trials = {roles.table.handle(j) for roles in parts for j in roles.numbered_trials}
    counters = [_stacked_column(parts, name) for name in trials]
    groupings = [keys, keys + counters] if counters else [keys]
    for name in dict.fromkeys(x for roles in parts for x in roles.spare if x not in trials):
        column = _stacked_column(parts, name)
        if name in results and not options.value and is_binary(column):
            continue  # 0 and 1 can differ in every repeat, as where failures were tried again
        if names.METRIC.fullmatch(str(name)) and not determines(keys, column):
            kinds = f"several kinds of result for an example, in the column {name!r}"
            raise ValueError(
                f"{source} has {kinds}: {listing(column.labels)}; keep the rows of one"
            )
        if any(tells_apart(column, grouping, name in results) for grouping in groupings):
            example = options.spell(example=[name, *map(table.handle, first.key_columns())])
            model = options.spell(model=[*map(table.handle, first.models), name])
            as_models = f" {model} if models," if first.models else ""
            raise ValueError(
                f"{source}: rows that look like repeats differ in the column {name!r} "
                f"({listing(column.labels, 4)}). Pass {example} if they are different examples,"
                f"{as_models} or {options.ignoring(name)} if repeats"
            )


def _model_column(roles: Roles, recurring: list[int], n_values: int) -> int | None:
    """By its name, or else as the label with the fewest values beside one column of numbers."""
    table = roles.table
    named = [
        j for j in table.named(names.MODEL, recurring) if table.is_text(j) or len(recurring) > 1
    ]
    if named or len(recurring) < 2 or n_values != 1:
        return named[0] if named else None
    unnamed = [j for j in recurring if j in roles.data or table.name(j).lower() == "name"]
    unnamed = [j for j in unnamed if not names.SCOPE.fullmatch(table.name(j))]
    return min(unnamed, key=lambda j: len(table.keys(j).labels), default=None)


def _example_columns(roles: Roles, model: int, labels: list[int]) -> list[int]:
    """The likeliest id, after the task if the ids start again in each."""
    table, scopes = roles.table, roles.table.named(names.SCOPE, labels)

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
    return [j for j in scopes if tells_apart(table.keys(j), keys)] + [example]


def refuse_long(roles: Roles, options: Options) -> None:
    """For a table with a row for each model and example, which was not declared to be one."""
    table, first = roles.table, roles.data[:LOOKED_AT]
    labels = [j for j in first if table.is_text(j) or names.MODEL.fullmatch(table.name(j))]
    recurring = roles.recurring(roles.ids + labels)
    values = [j for j in roles.data + roles.values if j not in labels]
    model = _model_column(roles, recurring, len(values))
    others = [j for j in recurring if j != model]
    if len(options.example) == 1 and not table.keys(roles.ids[0]).repeats:
        return  # the caller's ids give each example one row
    if model is None or (not others and len(values) > 2):  # the latter has its models in rows
        return
    values.sort(key=lambda j: not names.RESULT.fullmatch(table.name(j)))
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


def refuse_repeated_text(roles: Roles, columns: list[int], options: Options) -> None:
    table = roles.table
    text = [j for j in columns if table.is_text(j) and table.keys(j).repeats]
    others = [j for j in columns if not table.is_text(j)]
    if not text or not others or options.value:  # then words among results are what is refused
        return
    value = options.spell(
        value=list(map(table.handle, table.named(names.RESULT, others) or others[:3]))
    )
    raise roles.unclear_role(
        text[0],
        "which is text",
        f"; or name the columns of results, as in {value}, and its own words in "
        f"{options.name('true_values')} and {options.name('false_values')} if it is one",
    )


def refuse_models_in_rows(roles: Roles, columns: list[int], options: Options) -> None:
    table, keys = roles.table, roles.key_columns()
    if options.example or not keys:
        return
    are_tasks = len(table.named(names.NUMBERED_THING, columns)) == len(columns) > table.n_rows
    if are_tasks or table.named(names.MODEL, keys):
        raise ValueError(
            f"{table.source} seems to have a row for each model; pass "
            f"{options.spell(transpose=True)} if so, or "
            f"{options.spell(example=list(map(table.handle, keys)))} if its rows are the examples"
        )


def refuse_mixed_columns(table: Table, columns: list[int], options: Options) -> None:
    """For columns that would each be taken for a model, while their names say otherwise."""
    if options.value or len(columns) < 2:
        return
    if labels := table.named(names.LABEL, columns):
        others = [table.handle(j) for j in columns if j not in labels]
        raise ValueError(
            f"{table.source}: {table.title(labels[0])} looks like the true labels. If the other "
            "columns are predictions, compare them with it first, as pacbound.metric and `pacbound "
            f"transduce --predictions` do; if they are results, pass {options.spell(value=others)}"
        )
    results, measures = (table.named(x, columns) for x in (names.BARE_RESULT, names.MEASURE))
    if results or measures:
        chosen = results[:1] or [j for j in columns if j not in measures] or columns[:1]
        raise ValueError(
            f"{table.source}: {table.title((results or measures)[0])} is named for a quantity and "
            f"not for a model, so the columns {listing(list(map(table.handle, columns)))} would "
            "not be alike; name those that hold the results, as in "
            f"{options.spell(value=list(map(table.handle, chosen)))}"
        )


def refuse_setting(only_numbers: list[tuple[Roles, int, Factor]], options: Options) -> None:
    """For each table's only column of numbers, with the model of each row.

    Unless its name says so, it is not taken for the results if it is constant for each model, or
    if it holds more than 0 and 1 and stands beside two words that could be a verdict.
    """
    are_constant, has_rival = True, False
    for roles, column, models in only_numbers:
        table = roles.table
        if names.RESULT.fullmatch(table.name(column)):
            return
        values = table.column(column)
        one_each = np.empty(len(models.labels))
        one_each[models.codes] = values
        are_constant &= np.array_equal(one_each[models.codes], values)
        if np.any((values > 0) & (values != 1)):
            has_rival |= any(len(table.levels(j).labels) == 2 for j in roles.data if j != column)
    if are_constant or has_rival:
        raise ValueError(
            f"{table.source}: the only numbers are in {table.title(column)}, and may be a setting; "
            f"pass {options.spell(value=table.handle(column))} if they are the results"
        )


def _half_unit(values: np.ndarray) -> float:
    """Half a unit of their last decimal. Whole numbers, and those of many decimals, are exact."""
    decimals = next((d for d in range(MOST_DECIMALS) if np.all(values.round(d) == values)), 0)
    return 0.5 * 10.0**-decimals if decimals else 0.0


def _errors(last: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray | None:
    """How far `last` is from the mean or the sum of the `others`, if rounding explains that."""
    counts = np.maximum((~np.isnan(others)).sum(axis=0), 1)
    summary = np.nansum(others, axis=0) / (counts if kind == "mean" else 1)
    errors = np.abs(last - summary)
    return errors if np.all(errors <= _half_unit(last) + 1e-7 * np.abs(summary)) else None


def _is_summary(last: np.ndarray, others: np.ndarray, kind: str, of_examples: bool) -> bool:
    filled = np.flatnonzero(~np.isnan(last))
    if _errors(last[filled[:2]], others[:, filled[:2]], kind) is None:  # as nearly always
        return False
    last, others = last[filled], others[:, filled]
    if (errors := _errors(last, others, kind)) is None or (others == last).all(axis=1).any():
        return False
    # In each place, the chance that a row like the others would come as close.
    spread = np.fmax(np.fmax.reduce(others) - np.fmin.reduce(others), 1e-100)
    chances = np.maximum((others == last).mean(axis=0), 2 * errors / spread)
    if of_examples:  # copies of one model are one piece of evidence
        chances = chances[np.unique(others, axis=1, return_index=True)[1]]
    return bool(np.prod(np.clip(chances, (len(others) + 1) ** -2, 1)) < COINCIDENCE)


def _last_summary(values: np.ndarray, of_examples: bool) -> tuple[int, str] | None:
    """One of the last rows, and whether it is the mean or the sum of those above."""
    for row in range(max(len(values) - MOST_SUMMARIES, 2), len(values)):
        for kind in ("mean", "sum"):
            if _is_summary(values[row], values[:row], kind, of_examples):
                return row, kind
    return None


def refuse_summaries(roles: Roles, ids: list[int], columns: list[int], values: np.ndarray) -> None:
    """A last row or column that sums up the others is no example and no model."""
    table, options = roles.table, roles.options
    found = _last_summary(values, not options.transpose)
    labels = (table.spelled(j)[-1] for j in ids if j not in table.numeric)
    if found or any(map(names.SUMMARY.fullmatch, labels)):
        row, kind = found or (table.n_rows - 1, "summary")
        footer = options.spell(skip_footer=options.skip_footer + table.n_rows - row)
        raise ValueError(
            f"{table.source}: row {table.line(row)} looks like the {kind} of the rows above it; "
            f"pass {footer} to leave it out"
        )
    found = None if options.value else _last_summary(values.T, options.transpose)
    if found or (options.transpose and names.SUMMARY.fullmatch(table.name(columns[-1]))):
        at, kind = found or (len(columns) - 1, "summary")
        ignore = options.ignoring(*map(table.handle, columns[at:]))
        raise ValueError(
            f"{table.source}: {table.title(columns[at])} looks like the {kind} of the columns "
            f"before it; pass {ignore} to leave it out"
        )


def refuse_summary_labels(sample: Sample) -> None:
    """For long tables, in which a summary has a row for each model or for each example."""
    sides = (sample.values, sample.examples, "example"), (sample.values.T, sample.names, "model")
    for values, labels, what in sides:
        if labels and (found := _last_summary(values, of_examples=what == "example")):
            raise ValueError(
                f"the {what} {labels[found[0]]!r} looks like the {found[1]} of the others; remove "
                "its rows"
            )
