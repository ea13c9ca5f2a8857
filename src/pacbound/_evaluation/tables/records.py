"""A table from JSON records. A key inside another is named outer.inner. An absent one is blank."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pacbound._base.extras import optional
from pacbound._base.reports import progress
from pacbound._evaluation.limits import SPARSEST, json_lines
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables.cells import Factor, tidy
from pacbound._evaluation.tables.frames import arrow_cells, arrow_stream
from pacbound._evaluation.tables.table import Table

LONGEST_PREFIX = 1000  # what a longer key holds is one cell, as each inner name would repeat it
HEAD_BYTES = 1 << 15  # whose records give Arrow its schema


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and len(prefix + key) <= LONGEST_PREFIX:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def records_table(
    path: Path, records: Iterable[tuple[int, dict[str, Any]]], options: Options
) -> Table:
    """Records of any keys and types, each with its line. Absent keys take no memory."""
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


def _read_with_arrow(path: Path, content: bytes, options: Options) -> Any:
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

    if len(content) <= HEAD_BYTES or (cells := _read_with_arrow(path, content, options)) is None:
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
        {j for j, kind in enumerate(cells.schema.types) if kind in ("int64", "double", "bool")},
        options.notation,
        lambda row: lines()[row],
        as_written=lambda j: any_records().spelled(any_records().find(names[j], "the key")),
        rare={
            j for j, x in enumerate(cells.columns) if SPARSEST * (n_rows - x.null_count) < n_rows
        },
    )
