"""Tables whose cells have types: DataFrames, Parquet, .npy and JSON records."""

from __future__ import annotations

import functools
import tokenize
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pacbound._base.extras import optional
from pacbound._base.reports import listing
from pacbound._evaluation.limits import (
    SPARSEST,
    Record,
    check_cells,
    json_lines,
    progress,
    refusing,
)
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables.cells import Factor, Notation, tidy
from pacbound._evaluation.tables.table import Column, Table

NUMBER_KINDS = "biuf"
LONGEST_STRINGS = 1 << 30  # bytes that surely fit one of Arrow's plain arrays
FREE_PARQUET_CELLS, CELLS_PER_BYTE = 1 << 25, 1000  # beyond so many cells, at most so dense
LONGEST_PREFIX = 1000  # what a longer key holds is one cell, as each inner name would repeat it
HEAD_BYTES = 1 << 15  # whose records give Arrow its schema


def read_array(path: Path) -> np.ndarray:
    faults = ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError
    with refusing(f"{path} is not a .npy file of numbers", *faults):
        array = np.lib.format.open_memmap(path, mode="r")  # which never unpickles
    if array.dtype.kind not in NUMBER_KINDS or array.ndim not in (1, 2):
        raise ValueError(f"{path} must hold a matrix of numbers, not {array.shape} {array.dtype}")
    return array[:, None] if array.ndim == 1 else array


def array_table(path: Path, options: Options) -> Table:
    rows, width = (array := read_array(path)).shape
    cells = lambda j: array[:, j]  # noqa: E731
    return Table(str(path), None, width, rows, cells, range(width), options.notation, array=array)


def _series_cells(column: Any, notation: Notation) -> Column:
    if column.dtype.kind in NUMBER_KINDS:
        return column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
    if column.dtype == object:  # which may hold lists, or 1 beside True
        column = column.map(notation.spell, na_action="ignore")
    codes, labels = column.factorize(use_na_sentinel=False)
    cells = zip(labels, labels.isna(), strict=True)
    spelled = ["" if is_blank else notation.spell(label) for label, is_blank in cells]
    return Factor(codes, []).renamed(spelled).tidied()


def arrow_stream(content: bytes | memoryview) -> Any:
    """Arrow gets its own copy, so that its threads never have to call into Python."""
    stream = optional("pyarrow").BufferOutputStream()
    stream.write(b"\n")  # so that it takes no cell for a byte-order mark
    stream.write(content)
    return optional("pyarrow").BufferReader(stream.getvalue())


def arrow_factor(column: Any) -> Factor:
    """Of a column of strings."""
    if column.null_count or column.nbytes > LONGEST_STRINGS:
        column = column.cast("large_string").fill_null("")
    encoded = column.dictionary_encode().combine_chunks()
    codes = encoded.indices.to_numpy().astype(np.intp)
    return Factor(codes, encoded.dictionary.to_pylist()).tidied()


def _holds_numbers(kind: Any) -> bool:
    return str(kind).startswith(("int", "uint", "halffloat", "float", "double", "bool"))


def arrow_cells(column: Any, notation: Notation) -> Column:
    types = optional("pyarrow").types
    if types.is_floating(column.type) or (types.is_boolean(column.type) and not column.null_count):
        return column.to_numpy()
    if types.is_string(column.type):
        return arrow_factor(column)
    if types.is_nested(column.type):
        return Factor.of(list(map(notation.spell, column.to_pylist())))
    return _series_cells(column.to_pandas(), notation)


def _indexed_table(
    source: str,
    index: Any,
    columns: list[tuple[Any, bool]],
    cells: Callable[[int], Column],
    options: Options,
) -> Table:
    """`columns` are the names, each with whether it holds numbers.

    An index that only counts the rows is left out. Any other comes first, and is never data.
    """
    is_count = isinstance(index, optional("pandas").RangeIndex) and index.name is None
    levels = [] if is_count else [index.get_level_values(at) for at in range(index.nlevels)]
    first = [("" if x.name is None else x.name, x.dtype.kind in NUMBER_KINDS) for x in levels]
    names = [name for name, _ in first + columns]
    numeric = {j for j, (_, is_numeric) in enumerate(first + columns) if is_numeric}

    def fetch(j: int) -> Column:
        if j < len(levels):
            return _series_cells(levels[j], options.notation)
        return cells(j - len(levels))

    shape = len(names), len(index)
    return Table(source, names, *shape, fetch, numeric, options.notation, index=range(len(levels)))


def frame_table(source: str, frame: Any, options: Options) -> Table:
    series = [column for _, column in frame.items()]
    columns = [(column.name, column.dtype.kind in NUMBER_KINDS) for column in series]
    return _indexed_table(
        source, frame.index, columns, lambda j: _series_cells(series[j], options.notation), options
    )


def _dataset(source: Path, files: list[Path]) -> Any:
    """Text stays encoded, as one long cell may fill a column."""
    arrow = optional("pyarrow.dataset")
    names = optional("pyarrow.parquet").read_schema(files[0]).names
    if len(set(names)) < len(names):
        raise ValueError(f"{source} has two columns of one name: {listing(names)}; rename one")
    return arrow.dataset(
        [file.as_posix() for file in files],
        format=arrow.ParquetFileFormat(dictionary_columns=names),
        partitioning="hive" if source.is_dir() else None,
        partition_base_dir=source.as_posix(),
    )


def parquet_table(source: Path, files: list[Path], options: Options) -> Table:
    """One file, or those in a folder's partitions. A column is read when it is used."""
    damage = f"{source} is not a whole Parquet file", optional("pyarrow").ArrowException, OSError
    with refusing(*damage):
        dataset = _dataset(source, files)
        n_rows = dataset.count_rows()
    in_index = (dataset.schema.pandas_metadata or {}).get("index_columns", [])
    is_numeric = {field.name: _holds_numbers(field.type) for field in dataset.schema}
    names = [name for name in is_numeric if name not in in_index]

    width, size = len(options.value) or len(names), sum(file.stat().st_size for file in files)
    check_cells(str(source), n_rows, width, f"{options.name('value')} names the columns to use")
    if n_rows * width > max(FREE_PARQUET_CELLS, CELLS_PER_BYTE * size):
        raise ValueError(
            f"{source} unpacks to over {CELLS_PER_BYTE:,} cells for each of its bytes; read it "
            "with pandas, and pass the DataFrame"
        )

    def read(wanted: list[str]) -> Any:
        with refusing(*damage):
            return dataset.to_table(wanted, use_threads=options.workers != 1)

    # Each read has a fixed cost, so numbers that are all wanted come in one.
    all_numbers = None if options.value else read(list(filter(is_numeric.get, names)))

    def cells(j: int) -> Column:
        is_read = all_numbers is not None and is_numeric[names[j]]
        found: Any = all_numbers if is_read else read([names[j]])
        return arrow_cells(found.column(names[j]), options.notation)

    index = read([name for name in is_numeric if name in in_index]).to_pandas().index
    columns = [(name, is_numeric[name]) for name in names]
    return _indexed_table(str(source), index, columns, cells, options)


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A key inside another is named outer.inner. `json_normalize` would fill in absent keys."""
    for key, value in record.items():
        if isinstance(value, dict) and len(prefix + key) <= LONGEST_PREFIX:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def records_table(path: Path, records: Iterable[Record], options: Options) -> Table:
    """Of any keys and types. An absent key is a blank cell, which takes no memory."""
    by_key: dict[str, dict[int, Any]] = defaultdict(dict)
    lines: list[int] = []
    for row, (line, record) in enumerate(records):
        lines.append(line)
        for key, value in _flat(record):
            by_key[key][row] = value
    columns, names, notation = list(by_key.values()), list(map(tidy, by_key)), options.notation

    def fetch(j: int) -> Factor:
        return Factor.of(
            [notation.spell(columns[j].get(row)) for row in range(len(lines))]
        ).tidied()

    table = Table(str(path), names, len(names), len(lines), fetch, (), notation, lines.__getitem__)
    table.rare = {j for j, column in enumerate(columns) if SPARSEST * len(column) < len(lines)}
    table.stored = sum(map(len, columns))
    return table


def _uniform_records(path: Path, content: bytes, options: Options) -> Any:
    """None unless all the records have the keys and the types of the first ones.

    Left to itself, Arrow would turn text into dates, and build a full column for each stray key.
    """
    pa, arrow = optional("pyarrow"), optional("pyarrow.json")
    head = [record for _, record in json_lines(path, content[:HEAD_BYTES].splitlines()[:-1])]
    try:
        fields = list(pa.array(head).type) if head else []
        schema = pa.schema(x.with_type(pa.string()) if x.type == pa.null() else x for x in fields)
        if not fields or str(fields).count(":") * content.count(b"{") > len(content):
            return None
        cells = arrow.read_json(
            arrow_stream(content),
            arrow.ReadOptions(use_threads=options.workers != 1),
            arrow.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    while any(map(pa.types.is_struct, cells.schema.types)):
        cells = cells.flatten()
    return cells


def lines_table(path: Path, content: bytes, options: Options) -> Table:
    """A record on each line."""

    @functools.cache
    def any_records() -> Table:
        return records_table(path, json_lines(path, progress(path, content.splitlines())), options)

    if len(content) <= HEAD_BYTES or (cells := _uniform_records(path, content, options)) is None:
        return any_records()
    names, n_rows = list(map(tidy, cells.column_names)), len(cells)

    @functools.cache
    def lines() -> list[int]:
        return [at for at, line in enumerate(content.splitlines(), 1) if line.strip()]

    return Table(
        str(path),
        names,
        len(names),
        n_rows,
        lambda j: arrow_cells(cells.column(j), options.notation),
        {j for j, kind in enumerate(cells.schema.types) if _holds_numbers(kind)},
        options.notation,
        lambda row: lines()[row],
        as_written=lambda j: any_records().spelled(any_records().find(names[j], "the key")),
        rare={
            j for j, x in enumerate(cells.columns) if SPARSEST * (n_rows - x.null_count) < n_rows
        },
    )
