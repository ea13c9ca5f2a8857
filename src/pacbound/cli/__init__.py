"""The `pacbound` command."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence

from pacbound._results import printable
from pacbound.cli._arguments import parser

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. Bad input is one line on standard error."""
    arguments = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal lacks
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(
                "warning:", printable(message), file=sys.stderr
            )
            return arguments.run(arguments) or 0
    except BrokenPipeError:  # the reader has gone, as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        print("pacbound: error:", printable(" ".join(str(error).split())), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pacbound: interrupted", file=sys.stderr)
        return 130
