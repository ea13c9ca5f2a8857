"""`read`: finds the files, and sends each to its reader."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pacbound import kernels
from pacbound._inference.data import Sample
from pacbound._input import checks
from pacbound._reading import _frames, _inspect, _lm_eval
from pacbound._reading._grid import as_sample
from pacbound._reading._limits import json_lines, parse_json
from pacbound._reading._long import long_results
from pacbound._reading._options import GAP_CHOICES, Options
from pacbound._reading._progress import progress
from pacbound._reading._runs import Run, log_results
from pacbound._reading._table import Table
from pacbound._reading._text import as_utf8, decoding, text_table
from pacbound._reading._wide import wide_results
from pacbound._report.results import listing
from pacbound._system.threads import check_workers

RECORDS = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".xlsx", ".eval", *RECORDS)  # those read in a folder


@contextlib.contextmanager
def _as_documented(path: Path, tool: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not laid out as {tool} writes it ({error!r})") from None


def _open_records(path: Path, options: Options) -> Table | Run | None:
    if found := _lm_eval.SAMPLES_NAME.fullmatch(path.name):
        with _as_documented(path, "lm-evaluation-harness"):
            return _lm_eval.lm_eval_run(path, found[1], found[2], options)
    with decoding(path, options):
        data = as_utf8(path, options)[:]
    if path.suffix.lower() != ".json":
        lines = progress(str(path), items=data.splitlines())
        return _frames.records_table(str(path), json_lines(path, lines))
    if _inspect.is_inspect_log(content := parse_json(data, str(path))):
        with _as_documented(path, "Inspect"):
            return _inspect.inspect_run(path, content, content.get("samples") or (), options)
    if isinstance(content, list) and all(isinstance(record, dict) for record in content):
        return _frames.records_table(str(path), enumerate(content, 1))
    return None


def _open(path: Path, options: Options) -> Table | Run | None:
    """None for JSON that is neither a log nor a list of records."""
    suffix = path.suffix.lower()
    if suffix in RECORDS:
        return _open_records(path, options)
    if suffix == ".eval":
        with _as_documented(path, "Inspect"):
            return _inspect.archive_run(path, options)
    if suffix in (".xlsx", ".xlsm"):
        return _frames.workbook_table(path, options)
    if suffix in (".parquet", ".pq"):
        return _frames.parquet_table(path)
    if suffix == ".npy":
        return _frames.array_table(path)
    with decoding(path, options):
        return text_table(str(path), as_utf8(path, options), options)


def _checked(table: Table) -> Table:
    if not table.n_rows or not table.width:
        raise ValueError(f"{table.source} has no {'columns' if table.n_rows else 'rows'}")
    return table


def read_table(path: Path, options: Options) -> Table:
    if not isinstance(table := _open(path, options), Table):
        raise ValueError(f"{path} is not a table")
    return _checked(table)


def _in_folder(folder: Path) -> list[Path]:
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise ValueError(f"{folder} has no file that ends in {', '.join(SUFFIXES)}")
    return files


def _files(paths: Sequence[Path]) -> dict[Path, bool]:
    """Each file once, and whether it was asked for by name."""
    found: dict[Path, tuple[Path, bool]] = {}
    for given in paths:
        for path in _in_folder(given) if given.is_dir() else [given]:
            samples = _lm_eval.samples_beside(path) if _lm_eval.is_results(path) else []
            for file in samples or [path]:
                found.setdefault(file.resolve(), (file, path is given))
    return dict(found.values())


def _open_all(paths: Sequence[Path], options: Options) -> tuple[list[Any], list[str]]:
    """The tables or the runs, and notes on the files of a folder that hold neither."""
    opened: dict[Path, Table | Run] = {}
    skipped, files = {}, _files(paths)
    for path in progress(str(paths[0]), items=files) if len(files) > 1 else files:
        found = _open(path, options)
        if found is not None and (isinstance(found, Table) or found.entries):
            opened[path] = found
            continue
        reason = "holds no samples, so it has no result for each example"
        if found is None and _lm_eval.is_results(path):
            reason = "has no samples files beside it; lm-evaluation-harness needs --log_samples"
        elif found is None:
            reason = "is neither an Inspect log nor a list of records"
        if files[path]:
            raise ValueError(f"{path} {reason}")
        skipped[path] = reason
    if any(isinstance(found, Run) for found in opened.values()):
        for path in [path for path, found in opened.items() if isinstance(found, Table)]:
            if files[path]:
                raise ValueError(f"{path} is a table, and cannot be read together with logs")
            skipped[path] = "is not a log"
            del opened[path]
    if not opened:
        raise ValueError("{} {}".format(*next(iter(skipped.items()))))
    return list(opened.values()), [f"{p.name} was skipped: it {why}." for p, why in skipped.items()]


def _stored_matrix(path: Path, options: Options) -> Sample | None:
    """A .bits or .npy file stays mapped, unless an option needs its cells."""
    limits, suffix = options.limits, path.suffix.lower()
    on_cells = ("model", "example", "value", "group", "ignore")
    needs_cells = options.only or any(getattr(options, x) not in (None, (), []) for x in on_cells)
    values: Any
    if suffix == ".bits":
        options.refuse("a BitMatrix file", "transpose", *on_cells)
        if options.only:
            raise ValueError("a BitMatrix file does not name its models")
        values = kernels.BitMatrix.load(path)
    elif suffix == ".npy" and options.missing == "refuse" and not needs_cells:
        values = _frames.read_array(path).T if options.transpose else _frames.read_array(path)
    else:
        return None
    return Sample(
        values=values,
        scores=bool(options.scores),
        loss_range=(limits.low, limits.high) if limits else None,
        _is_directed=options.scores is not None,
    )


def read_sample(source: Any, options: Options) -> Sample:
    notes: list[str] = []
    if hasattr(source, "to_pandas"):  # Arrow, Polars
        source = source.to_pandas()
    if hasattr(source, "iloc"):
        frame = source.to_frame() if source.ndim == 1 else source
        found = [_frames.frame_table("the DataFrame", frame)]
    else:
        given = [source] if isinstance(source, str | os.PathLike) else source
        paths: list[Any] = list(given) if hasattr(given, "__iter__") else []
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            shown = listing(paths, 3) if isinstance(source, list) else type(source).__name__
            raise TypeError(f"source must be a path, several, or a DataFrame, not {shown or '[]'}")
        paths = [Path(path).expanduser() for path in paths]
        if len(paths) == 1 and (sample := _stored_matrix(paths[0], options)) is not None:
            return sample
        found, notes = _open_all(paths, options)
    if isinstance(found[0], Run):
        results = log_results(found, options)  # type: ignore[arg-type]
    elif len(found) == 1 and options.model is None:
        results = wide_results(_checked(found[0]), options)
    else:
        results = long_results(list(map(_checked, found)), options)
    results.notes += notes
    return as_sample(results, options)


def _several(names: Any) -> list[Any]:
    return [] if names is None else list(names) if isinstance(names, list | tuple) else [names]


def read(
    source: Any,
    *,
    model: Any = None,
    example: Any = None,
    value: Any = None,
    group: Any = None,
    scores: bool | None = None,
    loss_range: tuple[float, float] | None = None,
    missing: str = "refuse",
    transpose: bool = False,
    header: bool | None = None,
    skip_rows: int = 0,
    ignore: Any = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    workers: int | None = None,
) -> Sample:
    r"""Read models' results on examples from tables or evaluation logs.

    The source may be a *wide* table, with a column for each model; *long* tables, with a row for
    each result; a table for each model; or the logs of lm-evaluation-harness or Inspect. Files are
    joined on the examples' ids, and repeats of an example are averaged within it. Whatever is
    ambiguous is an error that names the keyword to pass. docs/files.md has the details.

    Parameters
    ----------
    source : path, list of paths, or DataFrame
        Files, or folders, which are searched with their subfolders. A file is delimited text unless
        its suffix is ``.parquet``, ``.xlsx``, ``.json``, ``.jsonl``, ``.eval``, ``.npy`` or
        ``.bits``, or a variant of one.
    model : str or int, optional
        The column of a long table that names the models. Here and below, a column is given by its
        name, or by its number counted from 1.
    example : str, int or list of them, optional
        The column that names the examples, or several that do so together. By default a column that
        looks like ids is taken.
    value : str, int or list of them, optional
        The column that holds the results, or the columns to keep of a wide table. In logs it names
        the metric, the filter or the scorer.
    group : str or int, optional
        The column that names clusters of examples, where only the clusters are independent. In logs
        it is ``"task"``, or a field of the documents or of the metadata.
    scores : bool, optional
        Whether higher values are better. Logs say so themselves; a table is by default of losses.
    loss_range : (float, float), optional
        The least and the greatest value possible, known in advance. It is never guessed: without
        it, a bound takes its own ``loss_range``, which is (0, 1) by default.
    missing : {"refuse", "worst", "drop-models", "drop-examples"}, default "refuse"
        What to do with an absent or blank result: raise an error, count it as the worst value that
        `scores` and `loss_range` allow, or drop its model or its example. After a drop, every bound
        assumes that the gaps are unrelated to the results.
    transpose : bool, default False
        Whether a wide table has a row for each model, and a column for each example.
    header : bool, optional
        Whether the first row of a text file or a sheet names the columns. By default its cells
        decide.
    skip_rows : int, default 0
        How many lines to skip at the top of a text file or a sheet.
    ignore : str, int or list of them, optional
        Columns that hold no results.
    delimiter : str, optional
        The character between the cells of a text file. By default the first rows decide.
    decimal : {".", ","}, optional
        The decimal mark. By default the numbers decide.
    encoding : str, default "utf-8-sig"
        The encoding of a text file. The default is UTF-8, with or without a byte-order mark.
    sheet : str, optional
        The name of the sheet to read, where several in a workbook have content.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    Sample
        The results as examples by models, to pass wherever losses go. Print it to see what the
        reader decided.

    Notes
    -----
    A bound on averaged repeats is on the true mean of that average. If failures were tried again
    until they passed, the average flatters the model, and no reader can tell.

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
    checks.check_choice(missing, "missing", GAP_CHOICES)
    if decimal is not None:
        checks.check_choice(decimal, "decimal", (".", ","))
    options = Options(
        model=model,
        example=_several(example),
        value=_several(value),
        group=group,
        scores=None if scores is None else checks.check_flag(scores, "scores"),
        loss_range=loss_range,
        missing=missing,
        transpose=checks.check_flag(transpose, "transpose"),
        header=None if header is None else checks.check_flag(header, "header"),
        skip_rows=checks.check_count(skip_rows, "skip_rows", 0),
        ignore=_several(ignore),
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        workers=check_workers(workers),
    )
    return read_sample(source, options)
