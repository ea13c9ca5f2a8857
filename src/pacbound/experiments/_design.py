"""What an experiment is, and what comes out of one."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pacbound._base import checks, reports
from pacbound._base._stored import by_public_name, public, stored
from pacbound._base.escaping import csv_text
from pacbound._base.extras import new_axes, optional
from pacbound._base.files import replacing
from pacbound._base.reports import Result, printable
from pacbound.experiments._tables import Row, grouped


@public("pacbound.experiments")
@dataclass(frozen=True, kw_only=True)
class Experiment:
    """The design of a simulation: a function to repeat, and the settings at which to repeat it.

    `run` calls ``replicate(setting, rng, **parameters)`` once for each setting and replication.

    Parameters
    ----------
    name : str
        The title of the results, which a folder also records.
    replicate : callable
        It draws from ``rng``, a NumPy ``Generator``, and returns a row or a list of rows. A row is
        a dictionary of strings and numbers.
    settings : sequence of dict, default ({},)
        What varies, such as ``[{"n": 100}, {"n": 1000}]``.
    replications : int or sequence of int, default 1
        How often to repeat: one count for all the settings, or one for each.
    parameters : mapping, optional
        Keyword arguments for `replicate` that are the same at every setting.
    summarise : callable, optional
        ``summarise(rows)`` turns all the rows, each led by its setting and its ``replication``
        number, into the table, a list of dictionaries. The Notes describe the default.
    draw : callable, optional
        ``draw(table, ax)`` plots the table on Matplotlib axes, for `Results.plot`.

    Notes
    -----
    The default table has a line for each setting, each text value that a row holds, and each
    index. An index is a numeric column that tells the rows of one replication apart: one that
    takes the same values in every replication, or failing that, the first column of integers
    that no replication repeats.

    The other columns are averaged over the rows that have them, so a boolean becomes a rate.
    ``replications`` counts a line's rows, and ``standard_error`` belongs to its first averaged
    column. A column that some rows lack gets its own count, with the suffix ``_count``.

    A returned column that would overwrite a setting gets the suffix ``_returned``.

    Examples
    --------
    >>> from pacbound import bounds, experiments
    >>> def replicate(setting, rng):
    ...     errors = rng.binomial(setting["n"], 0.2)
    ...     return {"bound": bounds.binomial_tail(errors, setting["n"], 0.05)}
    >>> design = experiments.Experiment(
    ...     name="test set", replicate=replicate, settings=[{"n": 50}, {"n": 500}], replications=20
    ... )
    >>> experiments.run(design, workers=1, progress=False)
    Experiment test set, seed 0.
      n  replications   bound  standard_error
     50            20  0.2933         0.01774
    500            20  0.2342          0.0034
    """

    name: str
    replicate: Callable[..., Row | list[Row]]
    settings: Sequence[Row] = ({},)
    replications: int | Sequence[int] = 1
    parameters: Mapping[str, Any] = field(default_factory=dict)
    summarise: Callable[[list[Row]], list[Row]] | None = None
    draw: Callable[[list[Row], Any], None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        parameters = {name: by_public_name(value) for name, value in self.parameters.items()}
        return vars(self) | {"parameters": parameters}

    def __copy__(self) -> Experiment:
        return replace(self)  # the state above is only for pickles

    def _counts(self) -> list[int]:
        checks.require(len(self.settings) > 0, "none", "settings", "hold a setting")
        counts = np.broadcast_to(self.replications, len(self.settings)).tolist()
        return [checks.check_count(count, "replications") for count in counts]


@stored("SizedFigure")
@dataclass(frozen=True)
class SizedFigure:
    """A `draw` that needs another size than the usual, in inches, for a figure of its own."""

    draw: Callable[[list[Row], Any], None]
    width: float = 8.5
    height: float = 5.0

    def __call__(self, table: list[Row], ax: Any) -> None:
        self.draw(table, ax)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.4g}" if isinstance(value, float) else printable(value)


@public("pacbound.experiments")
@dataclass(frozen=True, eq=False, repr=False)
class Results(Result):
    """The observations of an experiment and their summary, as `run` returns them.

    It prints as its table.

    Attributes
    ----------
    name : str
        The experiment's name.
    seed : int
        The seed that repeats the run.
    table : list of dict
        The summary, a dictionary for each line. `Experiment` describes the default one.
    rows : list of dict
        Every row that a replication returned, led by its setting and its ``replication`` number.
    versions : tuple of str
        The versions of pacbound and NumPy that computed the rows. There are several only if a
        folder was carried on after an upgrade, or a cluster's workers differ, and then the printed
        table ends with them.

    Examples
    --------
    >>> from pacbound import experiments
    >>> design = experiments.toy(sizes=[100, 1000], replications=5)
    >>> results = experiments.run(design, workers=1, progress=False)
    >>> len(results.rows), len(results.table)
    (10, 2)
    >>> print(results.to_pandas()[["n", "test_errors", "certified"]])
          n  test_errors  certified
    0   100          1.8       12.0
    1  1000          1.0       16.0
    """

    name: str
    seed: int
    table: list[Row]
    rows: list[Row]
    _draw: Callable[[list[Row], Any], None] | None = None
    _is_partial: bool = False  # its folder holds more settings or replications
    versions: tuple[str, ...] = ()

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
        cells = [[_cell(row.get(name)) for name in names] for row in self.table]
        body = reports.table([names, *cells], right=range(len(names)), indent="")
        text = [f"Experiment {printable(self.name)}, seed {self.seed}.", *body]
        if len(self.versions) > 1:
            text.append(printable(f"The rows come from {', and from '.join(self.versions)}."))
        return "\n".join(text)

    def to_pandas(self) -> Any:
        """Convert the table to a DataFrame.

        Returns
        -------
        pandas.DataFrame
            A row for each line of ``table``.
        """
        return optional("pandas").DataFrame(self.table)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the table as a CSV file.

        Text that a spreadsheet would take for a formula gets a leading apostrophe.

        Parameters
        ----------
        path : str or path
            The file, which is replaced if it exists.
        """
        names = self._columns()
        lines: list[Any] = [names, *([row.get(name) for name in names] for row in self.table)]
        with replacing(path) as draft:
            draft.write_text(csv_text(lines), encoding="utf-8", newline="")

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the experiment's figure.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.

        Raises
        ------
        ValueError
            If the experiment has no ``draw``. One that cannot be pickled, such as a lambda, is
            lost when the results are pickled.
        """
        if self._draw is None:
            raise ValueError(f"experiment {self.name!r} has no figure: give it draw=")
        figure = self._draw if isinstance(self._draw, SizedFigure) else SizedFigure(self._draw)
        ax = new_axes(ax, figure.width, figure.height)
        figure(self.table, ax)
        return ax


@stored("draw_lines")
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


def panels(ax: Any, rows: int, columns: int, *, legend_height: float) -> list[Any]:
    """Axes within `ax`, row by row, above a strip for a legend that they share."""
    ax.set_axis_off()
    width, height = 1 / columns, (1 - legend_height) / rows
    return [
        ax.inset_axes(
            [(column + 0.14) * width, 1 - (row + 0.86) * height, 0.82 * width, 0.74 * height]
        )
        for row in range(rows)
        for column in range(columns)
    ]


def shared_legend(ax: Any, panel: Any, columns: int) -> None:
    """Names one panel's lines below them all."""
    handles, labels = panel.get_legend_handles_labels()
    ax.legend(handles, labels, loc="lower center", ncols=columns, fontsize=8, frameon=False)
