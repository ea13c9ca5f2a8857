"""Dates among the features, as numbers that keep their order and can be read in a rule."""

from __future__ import annotations

import re

import numpy as np

from pacbound._reading import Table
from pacbound._system.extras import optional

# A date has a year. Without one, pandas would also take May, 10-20 and 12:30.
WITH_YEAR = re.compile(r"^\d{4}[-./ T]\w|^\d{8}T|\w[-./, ]+\d{4}\b|^\w+([-./ ])\w+\1\d\d\b")
DAY_AND_MONTH = re.compile(r"(\d\d?)[-./ ](\d\d?)[-./ ]")  # in either order, before the year
MONTHS = 12


def _is_day_first(table: Table, column: int, pairs: np.ndarray, stated: bool | None) -> bool:
    """`pairs` has the two numbers before each year. One above 12 is a day."""
    day_is_first, day_is_second = pairs.max(axis=0, initial=0) > MONTHS
    where = f"{table.source}: {table.title(column)}"
    if day_is_first and day_is_second:
        raise ValueError(
            f"{where} has dates with the day first, and others with the month first; write them "
            "all in one way, or leave the column out with --ignore"
        )
    if day_is_first or day_is_second:
        return bool(day_is_first)
    if stated is None and (pairs[:, 0] != pairs[:, 1]).any():
        raise ValueError(
            f"{where} has dates such as {table.spelled(column)[0]!r}, and none shows whether the "
            "day or the month comes first; pass --day-first or --no-day-first"
        )
    return bool(stated)


def dates(table: Table, column: int, day_first: bool | None) -> np.ndarray | None:
    """17 March 2024 is 20240317, and noon that day 20240317.12. None if the column is no dates."""
    if not table.is_text(column):
        return None
    cells = [cell for cell in table.spelled(column).labels if cell]
    if not cells or not all(map(WITH_YEAR.search, cells)):
        return None
    pandas = optional("pandas")
    try:
        moments = pandas.to_datetime(cells, format="mixed", utc=True)
    except (ValueError, OverflowError):
        return None
    found = list(map(DAY_AND_MONTH.match, cells))
    pairs = np.array([match.groups() for match in found if match], int).reshape(-1, 2)
    months, days = np.array(moments.month), np.array(moments.day)
    if _is_day_first(table, column, pairs, day_first):
        has_pair = np.array(found, bool)
        days[has_pair], months[has_pair] = pairs.T
    time = (moments.hour * 100 + moments.minute) * 100 + moments.second
    values = np.array((moments.year * 100 + months) * 100 + days + time / 1e6)
    return values[table.filled_keys(column, as_spelled=True).codes]
