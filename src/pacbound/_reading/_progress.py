"""The bar that long reading shows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pacbound._system.progress import passing_bar


def progress(source: str, *, items: Iterable[Any] | None = None, size: int | None = None) -> Any:
    """Over `items`, or `size` bytes. It shows on a terminal, once a second has passed."""
    label, unit = f"reading {source[-40:]!r}", "it" if size is None else "B"
    return passing_bar(label, items, total=size, unit=unit, unit_scale=True)
