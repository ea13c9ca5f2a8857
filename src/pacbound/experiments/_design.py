"""What an experiment is, and what comes out of one."""

from __future__ import annotations

import csv
import math
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound._extras import new_axes, optional
from pacbound._results import Result

Row = dict[str, Any]


def grouped(rows: Sequence[Row], *keys: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def means(rows: Sequence[Row], settings: Collection[str] = ()) -> list[Row]:
    """Groups by the settings and by text, and averages the other columns.

    The first averaged column also gets its standard error.
    """
    names = [name for name in (rows[0] if rows else ()) if name != "replication"]
    keys = [name for name in names if name in settings or isinstance(rows[0][name], str)]
    measured = [name for name in names if name not in keys]
    table = []
    for key, group in grouped(rows, *keys).items():
        line = dict(zip(keys, key, strict=True)) | {"replications": len(group)}
        for name in measured:
            values = np.array([row[name] for row in group], float)
            line[name] = float(values.mean())
            if name == measured[0] and len(group) > 1:
                line["standard_error"] = float(values.std(ddof=1)) / math.sqrt(len(group))
        table.append(line)
    return table


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """`replicate(setting, rng, **parameters)` runs once for each setting and replication.

    It returns a row or a list of rows: dictionaries of strings and numbers. `replications` is one
    count, or one for each setting. `summarise` turns all the rows, each led by its setting, into
    the table; by default it averages the numbers that were returned. `draw(table, ax)` plots it.
    """

    name: str
    replicate: Callable[..., Row | list[Row]]
    settings: Sequence[Row] = ({},)
    replications: int | Sequence[int] = 1
    parameters: Mapping[str, Any] = field(default_factory=dict)
    summarise: Callable[[list[Row]], list[Row]] | None = None
    draw: Callable[[list[Row], Any], None] | None = None

    def _counts(self) -> list[int]:
        checks.require(len(self.settings) > 0, "none", "settings", "hold a setting")
        counts = np.broadcast_to(self.replications, len(self.settings)).tolist()
        return [checks.check_count(count, "replications") for count in counts]


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True, eq=False, repr=False)
class Results(Result):
    """`rows` holds every observation, and `table` their summary. Both are tidy lists of dicts."""

    name: str
    seed: int
    table: list[Row]
    rows: list[Row]
    _experiment: Experiment

    def _columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.table for name in row))

    def __repr__(self) -> str:
        names = self._columns()
        lines = [names, *([_cell(row.get(name)) for name in names] for row in self.table)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = ("  ".join(map(str.rjust, line, widths)) for line in lines)
        return "\n".join([f"Experiment {self.name}, seed {self.seed}.", *body])

    def to_pandas(self) -> Any:
        return optional("pandas").DataFrame(self.table)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Writes the table. Text that a spreadsheet would take for a formula gets a leading '."""

        def inert(value: Any) -> Any:
            is_formula = isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))
            return f"'{value}" if is_formula else value

        names = self._columns()
        with open(path, "w", newline="", encoding="utf-8") as file:
            lines: list[Any] = [names, *([row.get(name) for name in names] for row in self.table)]
            csv.writer(file).writerows(map(inert, line) for line in lines)

    def plot(self, *, ax: Any = None) -> Any:
        if self._experiment.draw is None:
            raise ValueError(f"experiment {self.name!r} has no figure: give it draw=")
        self._experiment.draw(self.table, ax := new_axes(ax, 8.5, 5))
        return ax


def draw_lines(
    table: list[Row], ax: Any, by: str, value: str, *, title: str, label: str, scale: str = "log"
) -> None:
    """`value` against n, with a line for each entry of the column `by`."""
    for (name,), rows in grouped(table, by).items():
        errors = [row.get("standard_error") or 0 for row in rows]
        sizes, values = [row["n"] for row in rows], [row[value] for row in rows]
        ax.errorbar(sizes, values, errors, marker="o", markersize=4, label=str(name))
    ax.set(xscale="log", yscale=scale, xlabel="examples N", ylabel=label, title=title)
    ax.legend(fontsize=8)
