"""Tables for spreadsheets and pages, in which a user's text stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from pacbound._base.reports import printable

# An underscore inside a word is no emphasis. The last three would start a link.
MARKUP = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=[/\w])|(?<=www)\.", re.I)
LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}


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


def latex_text(text: str) -> str:
    """Empty groups keep pairs such as -- from becoming one sign."""
    escaped = "".join(LATEX_SIGNS.get(sign, sign) for sign in printable(text))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)


def latex_table(rows: Sequence[Sequence[str]], caption: str) -> str:
    """The first row is the header, and the first column holds names."""

    def line(row: Sequence[str]) -> str:
        name, *numbers = map(latex_text, row)
        signed = (re.sub(r"-(?=\d)", "$-$", cell) for cell in numbers)
        # Without the braces, the line break before it would take a leading [ or * for its own.
        return " & ".join([f"{{{name}}}", *signed]) + r" \\"

    header, *body = map(line, rows)
    opening = [r"\begin{table}", r"\centering", rf"\caption{{{latex_text(caption)}}}"]
    tabular = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    lines = [*opening, tabular, r"\hline", header, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}"])
