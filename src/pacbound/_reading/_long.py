"""Tables with a row for each result, and tables that hold one model each."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from pacbound._reading import _doubts
from pacbound._reading._cells import Words
from pacbound._reading._grid import Results, stacked
from pacbound._reading._names import MODEL, RESULT, ROW_COUNTER
from pacbound._reading._options import Options
from pacbound._reading._roles import Roles
from pacbound._reading._table import Table
from pacbound._reading._wide import numbers, refuse_long
from pacbound._report.results import listing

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
    named = [j for j in range(table.width) if MODEL.fullmatch(table.name(j))]
    return [j for j in named if table.is_text(j) and table.keys(j).is_constant][:1]


class _Part:
    """One table's columns: the models', if it has any, the examples' and the values'."""

    def __init__(self, table: Table, file_name: str, options: Options) -> None:
        self.table, self.file_name, self._options = table, file_name, options
        self.model_columns = table.given(options, "model") or _constant_model(table)
        self._group, chosen = table.given(options, "group"), table.given(options, "value")
        self._stratum = table.given(options, "stratum")  # which may be part of an example's name
        taken = self.model_columns + chosen + self._group
        self.roles = roles = Roles(table, options, taken + self._stratum)
        if not self.model_columns:
            refuse_long(roles, chosen, options)
        self.keys = roles.key_columns()
        self.columns = chosen or [j for j in roles.data if not table.is_text(j)]
        if not self.keys:
            raise ValueError(
                f"{table.source} needs a column that names the examples, since results are never "
                f"joined by position; give it as {options.name('example')}"
            )
        if len({*taken, *self.keys}) < len(taken) + len(self.keys):
            raise ValueError("the model, the example, the value and the group need a column each")
        if {*taken} & {*self._stratum}:
            raise ValueError("the stratum cannot share a column with the model, value or group")

    def unclear_value(self) -> ValueError:
        table, options = self.table, self._options
        likely = self.roles.named(RESULT, self.columns) or self.columns
        found = listing(list(map(table.handle, self.columns))) or "none"
        advice = options.spell(value=table.handle(likely[0]) if likely else "COLUMN")
        return ValueError(
            f"{table.source} needs one column of results, and its columns of numbers are: {found}; "
            f"choose with {advice}"
        )

    def models(self, name: str) -> Words:
        """The first column gives the name, and any others its settings."""
        if not self.model_columns:
            return Words.repeating(name, self.table.n_rows)
        models = self.table.filled_keys(self.model_columns[0], as_spelled=True)
        for j in self.model_columns[1:]:
            both = Words.zipped([models, self.table.spelled(j)])
            models = both.renamed([f"{a} ({self.table.name(j)}={b})" for a, b in both.labels])
        return models

    def results(self, column: int, name: str) -> Results:
        table, options, roles = self.table, self._options, self.roles
        notes, values = list(table.notes), numbers(table, [column], options)
        if (models := self.models(name)).is_constant:
            _doubts.refuse_summaries(table, [], [column], values, options)
        if not options.example:
            ids = " and ".join(repr(table.handle(j)) for j in self.keys)
            notes.append(f"The examples are named by the column {ids}.")
        if not options.value and len(self.columns) == 1:
            notes.append(f"The results are in the column {table.handle(column)!r}.")
        assumptions = roles.assumptions(self.keys) if len(self.keys) > 1 else []
        return Results(
            values,
            roles.examples(self.keys),
            lambda row, _: table.place(row, column),
            models=models,
            groups=table.filled_keys(self._group[0]) if self._group else None,
            strata=table.filled_keys(self._stratum[0]) if self._stratum else None,
            id_names=list(map(table.handle, self.keys)),
            notes=notes,
            assumptions=assumptions,
        )

    def unused(self) -> dict[Any, int]:
        others = {*self.roles.free} - {*self.keys, *self.roles.named(ROW_COUNTER, self.roles.free)}
        return {self.table.name(j) or j + 1: j for j in sorted(others)}


def _check_repeats(parts: list[_Part], keys: list[Words], options: Options) -> None:
    """Over all the files together, since a setting may be constant within each."""
    unused = [(part.table, part.unused()) for part in parts]
    counters = {p.table.name(j) for p in parts for j in p.roles.numbered_trials}
    results = {part.table.name(j) for part in parts for j in part.columns}

    def column(name: Any) -> Words:
        cells = [
            t.keys(at[name]) if name in at else Words.repeating("", t.n_rows) for t, at in unused
        ]
        return Words.joined(cells)

    def advice(name: Any) -> str:
        first = parts[0]
        example = options.spell(example=[name, *map(first.table.handle, first.keys)])
        model = options.spell(model=[*map(first.table.handle, first.model_columns), name])
        ignore = options.spell(ignore=[*options.ignore, name])
        as_models = f" {model} if models," if first.model_columns else ""
        return f"{example} if they are different examples,{as_models} or {ignore} if repeats"

    names = dict.fromkeys(name for _, at in unused for name in at if name not in counters)
    binary = {name for name in results & names.keys() if _doubts.is_binary(column(name))}
    columns = ((name, column(name), name in results) for name in names if name not in binary)
    source = parts[0].table.source if len(parts) == 1 else f"the {len(parts)} files"
    _doubts.refuse_told_apart(source, keys, list(map(column, counters)), columns, advice)


def _assumed_of_files(parts: list[_Part], keys: list[Words]) -> list[str]:
    """Unless a column says that it names the models, the files' names might."""
    first = parts[0]
    if len(parts) == 1 or first.roles.named(MODEL, first.model_columns):
        return []
    files = Words.joined([Words.repeating(part.file_name, part.table.n_rows) for part in parts])
    return [FILES_ARE_REPEATS] if _doubts.separates(files, keys) else []


def _one_model_a_column(parts: list[_Part], options: Options) -> Results:
    """For files that hold several models each, of which no two have one name."""
    named = [(part, j, part.table.name(j)) for part in parts for j in part.columns]
    are_distinct = len({name for _, _, name in named}) == len(named)
    if options.model or not are_distinct or not all(part.columns for part in parts):
        raise next(part for part in parts if len(part.columns) != 1).unclear_value()
    return stacked([part.results(j, name) for part, j, name in named])


def long_results(tables: list[Table], options: Options) -> Results:
    """Without a column of models, a file is one model."""
    options.refuse("long tables or to several files", "transpose")
    names = _file_names([table.source for table in tables])
    parts = [_Part(table, name, options) for table, name in zip(tables, names, strict=True)]
    if any(len(part.columns) != 1 for part in parts):
        for part in parts:
            if (examples := part.roles.examples(part.keys)).repeats and not options.model:
                _check_repeats([part], [examples], options)
        return _one_model_a_column(parts, options)
    if not options.value:
        _doubts.refuse_setting([(p.roles, p.columns[0], p.models("")) for p in parts], options)
    results = stacked([part.results(part.columns[0], part.file_name) for part in parts])
    keys = [words for words in (results.models, results.examples) if words]
    if _doubts.has_repeats(keys):
        _check_repeats(parts, keys, options)
        results.assumptions += _assumed_of_files(parts, keys)
    return results
