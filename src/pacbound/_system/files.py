"""Writes a file so that a failure leaves the old one whole."""

from __future__ import annotations

import contextlib
import os
import stat
import uuid
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty file to write, which takes the name and the permissions of `path` on success."""
    old = os.stat(path).st_mode if os.path.exists(path) else None
    if old is not None and not stat.S_ISREG(old):  # a pipe or a device cannot be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        draft.touch(0o666 if old is None else 0o600, exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        if old is not None:
            draft.chmod(stat.S_IMODE(old))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
