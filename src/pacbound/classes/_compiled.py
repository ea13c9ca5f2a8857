"""Numba for the irregular loops. Import the modules that use this only when they are needed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    """A damaged file or a full disk costs a compilation, and no more."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(*arguments)


def compiled(function: Callable[..., Any]) -> Any:
    """Compiles on first call, releasing the GIL. Cached on disk where anything is writable."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _OptionalCache(function)  # what cache=True does, with this class
    return dispatcher
