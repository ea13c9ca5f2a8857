"""Signs that a table's numbers are not what they would be taken for."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pacbound._reading import _names
from pacbound._reading._cells import Words, determines, joint_codes
from pacbound._reading._options import Options
from pacbound._reading._roles import Roles
from pacbound._reading._table import Table
from pacbound._report.results import listing

STANDARD_ERRORS = 3


def _pairs(parts: Sequence[Words]) -> tuple[float, int]:
    """How many pairs of rows agree in all the parts, and the most rows that do."""
    counts = np.unique(joint_codes(parts), return_counts=True)[1]
    return float(counts @ (counts - 1.0)) / 2, int(counts.max())


def is_binary(column: Words) -> bool:
    return set(column.labels) <= {0, 1}


def has_repeats(keys: Sequence[Words]) -> bool:
    codes = np.sort(joint_codes(keys))
    return bool(np.any(codes[1:] == codes[:-1]))


def tells_apart(column: Words, keys: Sequence[Words], may_be_results: bool = False) -> bool:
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


def _stacked_column(parts: list[Roles], name: Any) -> Words:
    """Blank in the tables that lack it."""
    columns = []
    for roles in parts:
        table, at = roles.table, roles.spare.get(name)
        columns.append(Words.repeating("", table.n_rows) if at is None else table.levels(at))
    return Words.joined(columns)


def refuse_told_apart(
    parts: list[Roles], keys: list[Words], results: Collection[Any], options: Options
) -> None:
    """Rows that share their `keys` are repeats only if no setting separates them.

    That is judged over all the tables together, since a setting may be constant within each.
    `results` names the columns that may hold results.
    """
    first, table = parts[0], parts[0].table
    source = table.source if len(parts) == 1 else f"the {len(parts)} files"
    trials = {roles.table.handle(j) for roles in parts for j in roles.numbered_trials}
    counters = [_stacked_column(parts, name) for name in trials]
    groupings = [keys, keys + counters] if counters else [keys]
    for name in dict.fromkeys(x for roles in parts for x in roles.spare if x not in trials):
        column = _stacked_column(parts, name)
        if name in results and not options.value and is_binary(column):
            continue  # 0 and 1 can differ in every repeat, as where failures were tried again
        if _names.METRIC.fullmatch(str(name)) and not determines(keys, column):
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


def refuse_mixed_columns(table: Table, columns: list[int], options: Options) -> None:
    """For columns that would each be taken for a model, while their names say otherwise."""
    if options.value or len(columns) < 2:
        return
    if labels := table.named(_names.LABEL, columns):
        others = [table.handle(j) for j in columns if j not in labels]
        raise ValueError(
            f"{table.source}: {table.title(labels[0])} looks like the true labels. If the other "
            "columns are predictions, compare them with it first, as pacbound.metric and `pacbound "
            f"transduce --predictions` do; if they are results, pass {options.spell(value=others)}"
        )
    results, measures = (table.named(x, columns) for x in (_names.BARE_RESULT, _names.MEASURE))
    if results or measures:
        chosen = results[:1] or [j for j in columns if j not in measures] or columns[:1]
        raise ValueError(
            f"{table.source}: {table.title((results or measures)[0])} is named for a quantity and "
            f"not for a model, so the columns {listing(list(map(table.handle, columns)))} would "
            "not be alike; name those that hold the results, as in "
            f"{options.spell(value=list(map(table.handle, chosen)))}"
        )


def refuse_setting(only_numbers: list[tuple[Roles, int, Words]], options: Options) -> None:
    """For each table's only column of numbers, with the model of each row.

    Unless its name says so, it is not taken for the results if it is constant for each model, or
    if it holds more than 0 and 1 and stands beside two words that could be a verdict.
    """
    are_constant, has_rival = True, False
    for roles, column, models in only_numbers:
        table = roles.table
        if _names.RESULT.fullmatch(table.name(column)):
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
