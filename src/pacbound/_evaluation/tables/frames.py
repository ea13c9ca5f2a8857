"""Tables from DataFrames, Parquet and .npy, and the cells of pandas' and Arrow's columns."""

from __future__ import annotations

import contextlib
import tokenize
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pacbound._base.extras import optional
from pacbound._base.reports import listing
from pacbound._evaluation.limits import check_cells
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables.cells import Factor, Notation
from pacbound._evaluation.tables.table import Column, Table

NUMBER_KINDS = "biuf"
LONGEST_STRINGS = 1 << 30  # bytes that surely fit one of Arrow's plain arrays
FREE_PARQUET_CELLS, CELLS_PER_BYTE = 1 << 25, 1000  # beyond so many cells, at most so dense


def read_array(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # which never unpickles
    except (ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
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


@contextlib.contextmanager
def _as_parquet(source: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except (optional("pyarrow").ArrowException, OSError) as error:
        raise ValueError(f"{source} is not a whole Parquet file: {error}") from None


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
    types = optional("pyarrow").types
    with _as_parquet(source):
        dataset = _dataset(source, files)
        n_rows = dataset.count_rows()
    in_index = (dataset.schema.pandas_metadata or {}).get("index_columns", [])
    kinds = (types.is_integer, types.is_floating, types.is_boolean)
    is_numeric = {x.name: any(is_kind(x.type) for is_kind in kinds) for x in dataset.schema}
    names = [name for name in is_numeric if name not in in_index]

    width, size = len(options.value) or len(names), sum(file.stat().st_size for file in files)
    check_cells(str(source), n_rows, width, f"{options.name('value')} names the columns to use")
    if n_rows * width > max(FREE_PARQUET_CELLS, CELLS_PER_BYTE * size):
        raise ValueError(
            f"{source} unpacks to over {CELLS_PER_BYTE:,} cells for each of its bytes; read it "
            "with pandas, and pass the DataFrame"
        )

    def read(wanted: list[str]) -> Any:
        with _as_parquet(source):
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
