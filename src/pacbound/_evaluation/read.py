"""`read`: from a source to a `Sample`."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pacbound import kernels
from pacbound._base import ranges
from pacbound._base.reports import listing
from pacbound._evaluation import files
from pacbound._evaluation.grid import Grid, Results, stacked
from pacbound._evaluation.logs.models import check_one_model
from pacbound._evaluation.logs.results import log_results
from pacbound._evaluation.logs.runs import Run
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables import frames
from pacbound._evaluation.tables.cells import Factor
from pacbound._evaluation.tables.doubts import refuse_summary_labels
from pacbound._evaluation.tables.results import long_results, wide_results
from pacbound._evaluation.tables.table import Table
from pacbound._inference.data.sample import Sample

ON_COLUMNS = ("model", "example", "value", "group", "stratum", "ignore", "only")
ON_CELLS = (*ON_COLUMNS, "skip_footer", "na_values", "true_values", "false_values")


def _stored_matrix(path: Path, options: Options) -> Sample | None:
    """A .bits or .npy file stays mapped, unless an option needs its cells."""
    limits, suffix = options.limits, path.suffix.lower()
    values: Any
    if suffix == ".bits":
        if options.only:
            raise ValueError("a BitMatrix file does not name its models")
        options.refuse("a BitMatrix file", "transpose", *ON_CELLS)
        values = kernels.BitMatrix.load(path)
    elif suffix == ".npy" and options.missing == "refuse" and not options.given(*ON_CELLS):
        values = frames.read_array(path).T if options.transpose else frames.read_array(path)
    else:
        return None
    loss_range = (limits.low, limits.high) if limits else None
    return Sample(values=values, scores=options.scores, loss_range=loss_range)


def _one_model_each(sides: dict[str, list[Table]], options: Options) -> Results:
    parts = []
    for name, tables in sides.items():
        part: Any = long_results(tables, options)
        check_one_model(name, part.models.labels)
        parts.append(replace(part, models=Factor.repeating(name, len(part.values))))
    return stacked(parts)


def _sample(sides: dict[str, list[Any]], notes: list[str], options: Options) -> Sample:
    """The tables or the runs under a path are one model. Those under "" name themselves."""
    are_logs, found = {isinstance(own[0], Run) for own in sides.values()}, sides.get("", [])
    if len(are_logs) > 1:
        raise ValueError("a table cannot be compared with logs")
    is_long = are_logs == {False} and (len(found) > 1 or bool(found and options.model))
    if are_logs.pop():
        results = log_results(sides, options)
    elif options.by_path:
        results = _one_model_each(sides, options)
    else:
        results = long_results(found, options) if is_long else wide_results(found[0], options)
    results.notes += notes
    sample = Grid(results, options).sample()
    if is_long:
        refuse_summary_labels(sample)
    return sample


def _paths(source: Any) -> list[Path]:
    given = [source] if isinstance(source, str | os.PathLike) else source
    paths: list[Any] = list(given) if hasattr(given, "__iter__") else []
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        shown = listing(paths, 3) if isinstance(source, list) else type(source).__name__
        raise TypeError(f"source must be a path, several, or a DataFrame, not {shown or '[]'}")
    return [Path(path).expanduser() for path in paths]


def read_sample(source: Any, options: Options) -> Sample:
    if hasattr(source, "to_pandas"):  # Arrow, Polars
        source = source.to_pandas()
    if hasattr(source, "iloc"):
        if options.loss_range is None:
            options = replace(options, loss_range=ranges.limited_range(source))
        frame = source.to_frame() if source.ndim == 1 else source
        table = frames.frame_table("the DataFrame", frame, options)
        return _sample({"": [files.checked(table, options)]}, [], options)
    paths, notes = _paths(source), list[str]()
    if options.by_path:
        if len({path.resolve() for path in paths}) < len(paths):
            raise ValueError(f"{paths[0]} is given twice")
    elif len(paths) == 1 and (sample := _stored_matrix(paths[0], options)) is not None:
        return sample
    sides = {str(path): [path] for path in paths} if options.by_path else {"": paths}
    opened = {name: files.open_all(own, notes, options) for name, own in sides.items()}
    return _sample(opened, notes, options)


def read(
    source: Any,
    *,
    model: Any = None,
    example: Any = None,
    value: Any = None,
    group: Any = None,
    stratum: Any = None,
    scores: bool | None = None,
    loss_range: tuple[float, float] | None = None,
    missing: str = "refuse",
    repeats: str | None = None,
    na_values: Any = None,
    true_values: Any = None,
    false_values: Any = None,
    per_example_mean: bool = False,
    transpose: bool = False,
    header: bool | None = None,
    skip_rows: int = 0,
    skip_footer: int = 0,
    ignore: Any = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    workers: int | None = None,
) -> Sample:
    r"""Read models' results on examples from tables or evaluation logs.

    The source may be a *wide* table, with a column for each model; *long* tables, with a row for
    each result; a table for each model; or the logs of lm-evaluation-harness or Inspect. Files are
    joined on the examples' ids, and repeats of an example are averaged within it. Whatever is
    ambiguous is an error that names the keyword to pass. docs/files.md and docs/logs.md have the
    details. Reading needs the extra ``pacbound[files]``.

    Parameters
    ----------
    source : path, list of paths, or DataFrame
        Files, or folders, which are searched with their subfolders. A file is delimited text unless
        its suffix is ``.parquet``, ``.xlsx``, ``.json``, ``.jsonl``, ``.eval``, ``.npy`` or
        ``.bits``, or a variant of one.
    model : str, int or list of them, optional
        The column of a long table that names the models, or several that do so together. Here and
        below, a column is given by its name, or by its number counted from 1.
    example : str, int or list of them, optional
        The column that names the examples, or several that do so together. By default a column that
        looks like ids is taken. Logs are matched by content, unless this names a field of theirs.
    value : str, int or list of them, optional
        The column that holds the results, or the columns to keep of a wide table. In logs it names
        the metric, the filter or the scorer.
    group : str or int, optional
        The column that names clusters of examples, where only the clusters are independent. In logs
        it is ``"task"``, or a field of the documents or of the metadata.
    stratum : str or int, optional
        Likewise, what names fixed tasks, where only the examples within one are i.i.d. Bounds are
        then on the macro-average; see docs/strata.md.
    scores : bool, optional
        Whether higher values are better. It is never guessed: unless a log states it, the sample
        has no direction, and whatever draws a conclusion from it asks for one.
    loss_range : (float, float), optional
        The least and the greatest value possible, known in advance. It is never guessed: without
        it, a bound takes its own ``loss_range``, which is (0, 1) by default.
    missing : {"refuse", "worst", "drop-models", "drop-examples"}, default "refuse"
        What to do with an absent or blank result: raise an error, count it as the worst value that
        `scores` and `loss_range` allow, or drop its model or its example. After a drop, every bound
        assumes that the gaps are unrelated to the results.
    repeats : {"mean", "first", "last"}, optional
        What counts of a model's several results on one example, in the order of a column such as
        ``trial``, or else of the rows. By default it is their mean, which is refused where the
        numbers of repeats depend on the results. The others are refused where their order does.
    na_values, true_values, false_values : str, number or list of them, optional
        More cells that stand for a gap, for 1 and for 0, in any letter case. Blanks, ``NA``,
        true/false, yes/no, pass/fail, correct/incorrect and percentages need no option.
    per_example_mean : bool, default False
        Whether to take the plain mean of each example's results in logs, even if that is not the
        figure that they report.
    transpose : bool, default False
        Whether a wide table has a row for each model, and a column for each example.
    header : bool, optional
        Whether the first row of a text file or a sheet names the columns. By default its cells
        decide.
    skip_rows : int, default 0
        How many lines to skip at the top of a text file or a sheet.
    skip_footer : int, default 0
        How many rows to leave out at the end of a table.
    ignore : str, int or list of them, optional
        Columns that hold no results, and that do not tell repeats apart. In logs, settings that
        make no other model.
    delimiter : str, optional
        The character between the cells of a text file. By default the first rows decide.
    decimal : {".", ","}, optional
        The decimal mark. By default the numbers decide.
    encoding : str, optional
        The encoding of a text file. By default its bytes decide between UTF-8, UTF-16 and
        Windows-1252.
    sheet : str, optional
        The name of the sheet to read, where several in a workbook have content.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    Sample
        The results as examples by models, to pass wherever losses go. Print it to see what the
        reader decided.

    Examples
    --------
    In this long table, the large model tried the second task twice.

    >>> import pathlib
    >>> import pacbound as pb
    >>> rows = "model,task,passed small,a,1 small,b,0 large,a,1 large,b,0 large,b,1".split()
    >>> _ = pathlib.Path("results.csv").write_text("\n".join(rows))
    >>> sample = pb.read("results.csv", model="model", example="task", value="passed", scores=True)
    >>> sample.names, sample.examples, sample.values.tolist()
    (['small', 'large'], ['a', 'b'], [[1.0, 1.0], [0.0, 0.5]])
    """
    keywords = {name: given for name, given in locals().items() if name != "source"}
    return read_sample(source, Options.of_keywords(keywords))
