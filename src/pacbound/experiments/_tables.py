"""From every replication's rows to a table of means, with nothing lost and nothing merged."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

Row = dict[str, Any]


def _key(value: Any) -> Hashable:
    """Equal exactly where the values are, also for lists, mappings, arrays and NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return frozenset((name, _key(item)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    if isinstance(value, bool) or (isinstance(value, float) and math.isnan(value)):
        return type(value).__name__, repr(value)  # as True equals 1, and NaN nothing
    return value if isinstance(value, Hashable) else id(value)


def grouped(rows: Sequence[Row], *keys: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def _alike(rows: Sequence[Row], names: Collection[str]) -> list[list[Row]]:
    """Groups by these columns and by text. A row that lacks one differs from those that have it."""
    groups = defaultdict(list)
    for row in rows:
        groups[_key({k: v for k, v in row.items() if k in names or isinstance(v, str)})].append(row)
    return list(groups.values())


def free_name(name: str, taken: Collection[str], suffix: str) -> str:
    return free_name(name + suffix, taken, suffix) if name in taken else name


def _indices(rows: list[Row]) -> list[str]:
    """The numeric columns that tell one replication's rows apart, and are no measurements.

    Those take the same values in every replication; failing any, it is the first integer that no
    replication repeats.
    """
    runs = list(grouped(rows, "replication").values())
    if len(runs) == len(rows):
        return []
    steady, distinct = [], []
    for name in dict.fromkeys(name for row in rows for name in row if name != "replication"):
        values = [Counter(_key(row.get(name)) for row in run) for run in runs]
        is_whole = all(isinstance(row.get(name), int) for row in rows)
        if len(values[0]) > 1 and all(v == values[0] for v in values) and (is_whole or runs[1:]):
            steady.append(name)
        elif is_whole and all(max(v.values()) == 1 for v in values):
            distinct.append(name)
    return steady or distinct[:1]


def _mean(values: list[Any]) -> Any:
    """Of numbers, or entry by entry of lists that have one shape; anything else is kept whole."""
    try:
        return np.array(values, float).mean(axis=0).tolist()
    except (TypeError, ValueError):
        return values


def standard_error(values: Sequence[float]) -> float:
    """Of the mean of at least two."""
    return float(np.std(np.array(values, float), ddof=1)) / math.sqrt(len(values))


def _line(rows: list[Row], keys: Collection[str]) -> Row:
    names = list(dict.fromkeys(name for row in rows for name in row if name != "replication"))
    line = {k: v for k, v in rows[0].items() if k in keys or isinstance(v, str)}
    measured = [name for name in names if name not in line]
    line[free_name("replications", names, "_averaged")] = len(rows)
    for name in measured:
        values = [row[name] for row in rows if row.get(name) is not None]
        line[name] = _mean(values) if values else None
        if name == measured[0] and len(values) > 1 and isinstance(line[name], float):
            line[free_name("standard_error", names, "_of_mean")] = standard_error(values)
        if 0 < len(values) < len(rows):
            line[free_name(f"{name}_count", names, "_")] = len(values)
    return line


def means(rows: Sequence[Row], settings: Collection[str] = ()) -> list[Row]:
    """Groups by the settings, by text and by indices, and averages the other columns.

    The first averaged column also gets its standard error, and one that some rows lack its count.
    """
    table = []
    for group in _alike(rows, settings):
        keys = {*settings, *_indices(group)}
        table += [_line(members, keys) for members in _alike(group, keys)]
    return table
