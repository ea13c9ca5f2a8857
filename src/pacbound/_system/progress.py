"""The bar that long work shows. A user's text must be made `printable` to be its label."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any


@functools.cache
def _bar_class(in_notebooks: bool) -> Any:
    """Imported here, so that importing pacbound stays light."""
    if in_notebooks:
        from tqdm.auto import tqdm
    else:
        from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # tqdm's monitor is a thread that would outlive the call

    return Bar


def passing_bar(label: str, items: Iterable[Any] | None = None, **options: Any) -> Any:
    """Shows on a terminal once a second has passed, and goes when the work is done."""
    return _bar_class(False)(items, label, delay=1, leave=False, disable=None, **options)


def lasting_bar(label: str, total: int, done: int, is_shown: bool) -> Any:
    """For work that the caller asked to follow, in a terminal or a notebook."""
    return _bar_class(True)(total=total, initial=done, desc=label, disable=not is_shown)
