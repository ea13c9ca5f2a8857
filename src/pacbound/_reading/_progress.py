"""The bar that long reading shows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(source: str, *, items: Iterable[Any] | None = None, size: int | None = None) -> Any:
    """Over `items`, or `size` bytes. It shows on a terminal, once a second has passed."""
    label, unit = f"reading {source[-40:]!r}", "it" if size is None else "B"
    return tqdm(items, label, size, unit=unit, unit_scale=True, delay=1, leave=False, disable=None)
