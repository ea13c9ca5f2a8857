"""What an experiment is, and what comes out of one."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound._extras import new_axes, optional
from pacbound._files import replacing
from pacbound._pages import csv_text
from pacbound._results import Result
from pacbound.experiments._tables import Row, grouped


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
    _draw: Callable[[list[Row], Any], None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A figure function that cannot be pickled, such as a lambda, is left behind."""
        try:
            pickle.dumps(self._draw)
        except (pickle.PicklingError, AttributeError, TypeError):
            return vars(self) | {"_draw": None}
        return vars(self)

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
        names = self._columns()
        lines: list[Any] = [names, *([row.get(name) for name in names] for row in self.table)]
        with replacing(path) as draft:
            draft.write_text(csv_text(lines), encoding="utf-8", newline="")

    def plot(self, *, ax: Any = None) -> Any:
        if self._draw is None:
            raise ValueError(f"experiment {self.name!r} has no figure: give it draw=")
        self._draw(self.table, ax := new_axes(ax, 8.5, 5))
        return ax


def draw_lines(
    table: list[Row],
    ax: Any,
    by: str,
    value: str,
    *,
    title: str,
    label: str,
    scale: str = "log",
    on_top: str | None = None,
) -> None:
    """`value` against n, a line for each entry of the column `by`; one may be dashed `on_top`."""
    for (name,), rows in grouped(table, by).items():
        rows = [row for row in rows if row.get(value) is not None]
        style = (
            {"linestyle": "--", "color": "black", "zorder": 9, "marker": ""}
            if name == on_top
            else {}
        )
        errors = [row.get("standard_error") or 0 for row in rows]
        sizes, values = [row["n"] for row in rows], [row[value] for row in rows]
        ax.errorbar(
            sizes, values, errors, **{"marker": "o", "markersize": 4, "label": str(name)} | style
        )
    ax.set(xscale="log", yscale=scale, xlabel="examples N", ylabel=label, title=title)
    ax.legend(fontsize=8)
