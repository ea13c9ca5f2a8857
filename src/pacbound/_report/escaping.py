"""Tables for spreadsheets and pages, in which a user's text stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from pacbound._report.results import printable

# An underscore inside a word is no emphasis. The last three would start a link.
MARKUP = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=[/\w])|(?<=www)\.", re.I)


def _inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{cell}" if is_formula else cell


def csv_text(rows: Iterable[Iterable[Any]], line_end: str = "\r\n") -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    csv.writer(text := io.StringIO(), lineterminator=line_end).writerows(
        map(_inert, row) for row in rows
    )
    return text.getvalue()


def markdown_text(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", printable(text))


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    header, *body = (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)
    return "\n".join([header, "|" + "---|" * len(rows[0]), *body])
