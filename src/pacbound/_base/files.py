"""Writes a file so that a failure leaves the old one whole, and locks a folder."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path

OWNER_ONLY = 0o600
LOCK = ".lock"
OPEN_FILES = Path("/proc/self/fd")


def _draft_prefix(target: Path) -> str:
    """A checksum stands for the name, which may be as long as a name can be."""
    return f".{zlib.crc32(os.fsencode(target.name)):08x}."


def _open_nameless(folder: Path, mode: int) -> int | None:
    """A file that ends with this process unless it is linked; Linux has them on local disks."""
    if sys.platform == "linux" and hasattr(os, "O_TMPFILE") and OPEN_FILES.is_dir():
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    return None


def _claim(descriptor: int) -> None:
    """Raises BlockingIOError if another holds the file. On Windows, being open protects it."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextlib.contextmanager
def _drafting(draft: Path, mode: int) -> Iterator[Path]:
    """An empty file to write, which on success is on the disk under the name `draft`."""
    nameless = _open_nameless(draft.parent, mode)
    flags = os.O_CREAT | os.O_EXCL | os.O_RDWR
    descriptor = os.open(draft, flags, mode) if nameless is None else nameless
    try:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            _claim(descriptor)
        written = draft if nameless is None else OPEN_FILES / str(descriptor)
        yield written
        os.fsync(descriptor)
        if nameless is not None:
            # Only when it is given a descriptor does Python follow the link in /proc.
            os.link(written, draft, src_dir_fd=descriptor)
    finally:
        os.close(descriptor)


def remove_abandoned_drafts(path: str | os.PathLike[str]) -> None:
    """Deletes what killed writers of this path left, where drafts need a name."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f"{_draft_prefix(target)}*.partial"):
        with contextlib.suppress(OSError):  # it is still being written, or is not ours to delete
            with draft.open("r+b") as file:
                _claim(file.fileno())
            draft.unlink()


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty file to write, which takes the name and the permissions of `path` on success."""
    old = os.stat(path).st_mode if os.path.exists(path) else None
    if old is not None and not stat.S_ISREG(old):  # a pipe or a device cannot be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    draft = target.with_name(f"{_draft_prefix(target)}{uuid.uuid4().hex}.partial")
    try:
        with _drafting(draft, 0o666 if old is None else OWNER_ONLY) as written:
            yield written
        if old is not None:
            draft.chmod(stat.S_IMODE(old))
        _rename(draft, target)
    except OSError as error:
        if error.filename in (draft, str(draft)):  # a name that means nothing to the caller
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with contextlib.suppress(OSError):  # it is gone, unless something has failed already
            draft.chmod(OWNER_ONLY)  # Windows deletes nothing that is read-only
            draft.unlink()


def _rename(draft: Path, target: Path) -> None:
    try:
        draft.replace(target)
    except PermissionError as error:
        causes = "it is protected, or on Windows it is open or mapped, as by BitMatrix.load"
        raise PermissionError(error.errno, f"cannot be replaced: {causes}", str(target)) from None


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps out others who ask for the same lock, until the block or this process ends."""
    import filelock  # here, so that importing pacbound stays light

    with contextlib.ExitStack() as stack:
        # A folder that cannot be written needs no lock, and some network file systems have none.
        with contextlib.suppress(OSError, NotImplementedError):
            stack.enter_context(filelock.FileLock(folder / LOCK))
        yield
