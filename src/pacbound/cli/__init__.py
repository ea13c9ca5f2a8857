"""The ``pacbound`` command, whose subcommands are described in docs/command-line.md."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import traceback
from collections.abc import Sequence

__all__ = ["main"]

# None of these is a verdict's status, which is 0, 1 or 3. The last two are the shell's for signals.
REFUSED, CRASHED, INTERRUPTED, READER_GONE = 2, 70, 130, 141


def _is_broken_pipe(error: Exception) -> bool:
    """Windows may report it as an invalid argument, which then names no file."""
    if isinstance(error, OSError) and sys.platform == "win32" and error.filename is None:
        return error.errno in (errno.EPIPE, errno.EINVAL)
    return isinstance(error, BrokenPipeError)


def _drop_unwritable_output() -> None:
    """Otherwise the interpreter tries again as it exits, and then sets a status of its own."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _stop(status: int, message: str = "") -> int:
    with contextlib.suppress(OSError):
        print(message, end="", file=sys.stderr)
    _drop_unwritable_output()
    return status


def _load_and_run(argv: Sequence[str] | None) -> int:
    # Here, so that a broken NumPy or extension is a crash: Python's own status, 1, is a verdict.
    from pacbound.cli._arguments import parse_and_run
    from pacbound.cli._output import describe_error

    try:
        return parse_and_run(argv)
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        if _is_broken_pipe(error):  # as after `| head`
            return _stop(READER_GONE)
        return _stop(REFUSED, f"pacbound: error: {describe_error(error)}\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the ``pacbound`` command, and return its exit status.

    The report goes to standard output. Bad input, and each warning, is one line on standard error.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments after the program's name; by default, those of the process.

    Returns
    -------
    int
        0 on success; 1 if ``difference --margin`` or a check of ``coverage`` failed; 2 for bad
        input, a missing package or too little memory; 3 if ``difference --margin`` is undecided;
        70 after a crash; 130 after an interrupt; 141 if the output's reader has gone.

    Raises
    ------
    SystemExit
        With status 0 after ``--help`` or ``--version``, and 2 if the arguments cannot be parsed.

    Examples
    --------
    >>> import numpy as np
    >>> from pacbound.cli import main
    >>> losses = [[1, 0]] * 30 + [[0, 0]] * 70
    >>> np.savetxt("losses.csv", losses, "%d", ",", header="old,new", comments="")
    >>> main(["difference", "losses.csv", "--pair", "old", "new", "--no-scores"])
    Read 100 examples x 2 models; 0/1 losses, lower is better.
      a              old
      b              new
      a - b          0.3
      interval       [0.1983, 0.3999]
      proved better  new
    With probability at least 0.95, ...
    0
    """
    try:
        return _load_and_run(argv)
    except KeyboardInterrupt:
        return _stop(INTERRUPTED, "pacbound: interrupted\n")
    except Exception:
        return _stop(CRASHED, traceback.format_exc())
