"""Tables with a row for each result, and tables that hold one model each."""

from __future__ import annotations

import os
from pathlib import Path

from pacbound._base.reports import listing
from pacbound._evaluation.grid import Results, stacked
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables import doubts
from pacbound._evaluation.tables.cells import Factor, determines
from pacbound._evaluation.tables.names import MODEL, RESULT
from pacbound._evaluation.tables.roles import Roles
from pacbound._evaluation.tables.table import Table
from pacbound._evaluation.tables.wide import refuse_long, results_in

FILES_ARE_REPEATS = "that the files hold repeats of the same models, and not different models"


def _file_names(sources: list[str]) -> list[str]:
    """The files' stems; or where those repeat, their folders or their paths."""
    paths = [Path(source.removesuffix(".gz")).resolve() for source in sources]
    common = Path(os.path.commonpath([path.parent for path in paths]))
    inside = [path.relative_to(common) for path in paths]
    for naming in (lambda p: Path(p.stem), lambda p: p.parent, lambda p: p.with_suffix("")):
        if len(set(names := [naming(path).as_posix() for path in inside])) == len(paths):
            return names
    return [path.as_posix() for path in inside]


def _constant_model(table: Table) -> list[int]:
    """The column, if there is one, that names the file's only model."""
    named = table.named(MODEL, range(table.width))
    return [j for j in named if table.is_text(j) and table.keys(j).is_constant][:1]


class _Part:
    """One table's columns: the models', if it has any, the examples' and the values'."""

    def __init__(self, table: Table, file_name: str, options: Options) -> None:
        self.table, self.file_name, self._options = table, file_name, options
        models = table.given(options, "model") or _constant_model(table)
        self.roles = roles = Roles(table, options, models=models)
        if not models:
            refuse_long(roles, options)
        keys, taken = roles.key_columns(), models + roles.values + roles.group
        self.columns = roles.values or [j for j in roles.data if not table.is_text(j)]
        if not keys:
            raise ValueError(
                f"{table.source} needs a column that names the examples, since results are never "
                f"joined by position; give it as {options.name('example')}"
            )
        if len({*taken, *keys}) < len(taken) + len(keys):
            raise ValueError("the model, the example, the value and the group need a column each")
        if {*taken} & {*roles.stratum}:  # which may be part of an example's name
            raise ValueError("the stratum cannot share a column with the model, value or group")
        self.examples = roles.examples(keys)

    def unclear_value(self) -> ValueError:
        table, options = self.table, self._options
        binary = [j for j in self.columns if doubts.is_binary(table.levels(j))]
        likely = table.named(RESULT, self.columns) or binary
        found = listing(list(map(table.handle, self.columns))) or "none"
        advice = options.spell(value=table.handle(likely[0]) if likely else "COLUMN")
        return ValueError(
            f"{table.source} needs one column of results, and its columns of numbers are: {found}; "
            f"choose with {advice}. Other words are named in {options.name('true_values')} and "
            f"{options.name('false_values')}"
        )

    def models(self, name: str) -> Factor:
        """The first column gives the name, and any others its settings."""
        if not self.roles.models:
            return Factor.repeating(name, self.table.n_rows)
        models = self.table.filled_keys(self.roles.models[0], as_spelled=True)
        for j in self.roles.models[1:]:
            both = Factor.zipped([models, self.table.spelled(j)])
            models = both.renamed([f"{a} ({self.table.name(j)}={b})" for a, b in both.labels])
        return models

    def results(self, column: int, name: str) -> Results:
        table, options = self.table, self._options
        values, models = table.numbers([column], options), self.models(name)
        if models.is_constant:
            doubts.refuse_summaries(table, [], [column], values, options)
        results = results_in(self.roles, [column], values, self.examples, models=models)
        if not options.example:
            ids = " and ".join(map(repr, results.id_names))
            results.notes.append(f"The examples are named by the column {ids}.")
        if not options.value and len(self.columns) == 1:
            results.notes.append(f"The results are in the column {table.handle(column)!r}.")
        return results


def _assumed_of_files(parts: list[_Part], keys: list[Factor]) -> list[str]:
    """Unless a column says that it names the models, the files' names might."""
    first = parts[0]
    if len(parts) == 1 or first.table.named(MODEL, first.roles.models):
        return []
    files = Factor.joined([Factor.repeating(part.file_name, part.table.n_rows) for part in parts])
    return [] if determines(keys, files) else [FILES_ARE_REPEATS]


def _one_model_a_column(parts: list[_Part], options: Options) -> Results:
    """For files that hold several models each, of which no two have one name."""
    for part in parts:
        if part.examples.repeats and not options.model:
            results = set(map(part.table.handle, part.columns))
            doubts.refuse_told_apart([part.roles], [part.examples], results, options)
    named = [(part, j, part.table.name(j)) for part in parts for j in part.columns]
    are_distinct = len({name for _, _, name in named}) == len(named)
    if options.model or not are_distinct or not all(part.columns for part in parts):
        raise next(part for part in parts if len(part.columns) != 1).unclear_value()
    for part in parts:
        doubts.refuse_mixed_columns(part.table, part.columns, options)
    return stacked([part.results(j, name) for part, j, name in named])


def _one_column_each(parts: list[_Part], options: Options) -> Results:
    if not options.value:
        doubts.refuse_setting([(p.roles, p.columns[0], p.models("")) for p in parts], options)
    results = stacked([part.results(part.columns[0], part.file_name) for part in parts])
    keys = [key for key in (results.models, results.examples) if key]
    if doubts.has_repeats(keys):
        names = {part.table.handle(part.columns[0]) for part in parts}
        doubts.refuse_told_apart([part.roles for part in parts], keys, names, options)
        results.assumptions += _assumed_of_files(parts, keys)
    return results


def long_results(tables: list[Table], options: Options) -> Results:
    """Without a column of models, a file is one model."""
    options.refuse("long tables or to several files", "transpose")
    names = _file_names([table.source for table in tables])
    parts = [_Part(table, name, options) for table, name in zip(tables, names, strict=True)]
    is_one_each = all(len(part.columns) == 1 for part in parts)
    results = (_one_column_each if is_one_each else _one_model_a_column)(parts, options)
    for part in parts:
        part.roles.refuse_shared(part.examples)
    return results
