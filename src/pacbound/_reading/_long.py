"""Tables with a row for each result, and tables that hold one model each."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from pacbound._reading._cells import Words
from pacbound._reading._grid import Results, stacked
from pacbound._reading._options import Options
from pacbound._reading._roles import MODEL, VALUE, Roles
from pacbound._reading._table import Table
from pacbound._reading._wide import numbers, refuse_long
from pacbound._report.results import listing


def _file_names(sources: list[str]) -> list[str]:
    """The files' stems; or where those repeat, their folders or their paths."""
    paths = [Path(source).resolve() for source in sources]
    common = Path(os.path.commonpath([path.parent for path in paths]))
    inside = [path.relative_to(common) for path in paths]
    for naming in (lambda p: p.stem, lambda p: str(p.parent), lambda p: str(p.with_suffix(""))):
        if len(set(names := list(map(naming, inside)))) == len(paths):
            return names
    return list(map(str, inside))


class _Part:
    """One table's columns: the model's, if it has one, the examples' and the values'."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self._options = table, options
        self._model, self._group = (
            None if given is None else table.find(given, options.name(option))
            for option, given in (("model", options.model), ("group", options.group))
        )
        chosen = [table.find(name, options.name("value")) for name in options.value]
        if self._model is None:
            constant = (j for j in table.words if len(table.words[j].labels) == 1)
            self._model = next((j for j in constant if MODEL.fullmatch(table.name(j))), None)
        taken = [j for j in (self._model, self._group, *chosen) if j is not None]
        self._roles = roles = Roles(table, options, taken)
        if self._model is None:
            roles.data += chosen
            refuse_long(roles, options)
        self._keys = roles.key_columns()
        self.columns = chosen or [j for j in roles.data if not table.is_text(j)]
        if not self._keys:
            raise ValueError(
                f"{table.source} needs a column that names the examples, since results are never "
                f"joined by position; give it as {options.name('example')}"
            )
        roles.refuse_metrics(self._keys)
        if len({*taken, *self._keys}) < len(taken) + len(self._keys):
            raise ValueError("the model, the example, the value and the group need a column each")

    def unclear_value(self) -> ValueError:
        table, options = self.table, self._options
        likely = [j for j in self.columns if VALUE.fullmatch(table.name(j))] or self.columns
        found = listing(list(map(table.handle, self.columns))) or "none"
        advice = options.spell(value=table.handle(likely[0]) if likely else "COLUMN")
        return ValueError(
            f"{table.source} needs one column of results, and its columns of numbers are: {found}; "
            f"choose with {advice}"
        )

    def results(self, column: int, name: str) -> Results:
        table, options, roles = self.table, self._options, self._roles
        if self._model is None:
            models = Words.repeating(name, table.n_rows)
        else:
            models = table.filled_keys(self._model, as_spelled=True)
        notes = list(table.notes)
        if not options.example:
            ids = " and ".join(repr(table.handle(j)) for j in self._keys)
            notes.append(f"The examples are named by the column {ids}.")
        if not options.value and len(self.columns) == 1:
            notes.append(f"The results are in the column {table.handle(column)!r}.")
        return Results(
            numbers(table, [column], options),
            roles.examples(self._keys),
            lambda row, _: table.place(row, column),
            models=models,
            groups=None if self._group is None else table.filled_keys(self._group),
            notes=notes,
            assumptions=roles.assumptions(self._keys) if len(self._keys) > 1 else [],
        )


def long_results(tables: list[Table], options: Options) -> Results:
    """Without a column of models, a file is one model; or several, if no two files name one."""
    options.refuse("long tables or to several files", "transpose")
    parts = [_Part(table, options) for table in tables]
    if all(len(part.columns) == 1 for part in parts):
        names = _file_names([table.source for table in tables])
        return stacked(
            [p.results(p.columns[0], name) for p, name in zip(parts, names, strict=True)]
        )
    named = [(part, j, part.table.name(j)) for part in parts for j in part.columns]
    are_distinct = len({name for _, _, name in named}) == len(named)
    if options.model is None and are_distinct and np.all([len(part.columns) for part in parts]):
        return stacked([part.results(j, name) for part, j, name in named])
    raise next(part for part in parts if len(part.columns) != 1).unclear_value()
