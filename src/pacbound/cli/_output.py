"""Reports, JSON and figures."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pacbound._base.extras import optional
from pacbound._base.files import replacing
from pacbound._base.reports import plain, printable

# An SVG then keeps its words as text, and is the same from run to run.
REPEATABLE_SVG = {"svg.fonttype": "none", "svg.hashsalt": "pacbound"}


def save(draw: Callable[[], Any], path: Path | None) -> None:
    if path is not None:
        optional("matplotlib").use("agg")
        figure = draw().figure
        path = path if path.suffix else path.with_suffix(".png")
        kind = path.suffix[1:].lower()
        undated = {"metadata": {"Date": None}} if kind == "svg" else {}
        with replacing(path) as draft, optional("matplotlib").rc_context(REPEATABLE_SVG):
            figure.savefig(draft, dpi=130, format=kind, **undated)
        optional("matplotlib.pyplot").close(figure)


def tell(notes: Sequence[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)


def describe_error(error: Exception) -> str:
    message = printable(" ".join(str(error).split()))
    return message or ("out of memory" if isinstance(error, MemoryError) else type(error).__name__)


def _as_json(fields: dict[str, Any]) -> str:
    try:
        return json.dumps(fields, allow_nan=False)
    except ValueError:  # an array holds an infinity; only then is each entry worth a visit
        return json.dumps(plain(fields))


def show(result: Any, notes: Sequence[str], arguments: Namespace, report: str = "") -> None:
    """The report opens with what was read; with --json the notes go to standard error."""
    if arguments.json:
        print(_as_json(result.to_dict()))
        tell(notes)
    else:
        opening, *rest = (report or repr(result)).split("\n")
        print(*map(printable, [opening, *notes, *rest]), sep="\n")
