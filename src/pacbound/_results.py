"""What all results share: they are frozen, and turn into plain data."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from decimal import ROUND_CEILING, Decimal
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """Nested dictionaries, lists, strings and numbers, as `json` takes them."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no infinity
    return value if value is None or isinstance(value, bool | int | float | str) else str(value)


def rounded_up(bound: float) -> str:
    """Four significant digits, never below the bound."""
    if not math.isfinite(bound) or bound == 0:
        return f"{bound:g}"
    exact = Decimal(repr(float(bound)))
    return f"{float(exact.quantize(Decimal(1).scaleb(exact.adjusted() - 3), ROUND_CEILING)):g}"


def confidence(delta: float) -> str:
    return f"With probability at least {1 - Decimal(repr(delta)):f}"


def report(title: str, rows: Mapping[str, object], *closing: str) -> str:
    """A title, aligned rows (those that are None left out), and closing lines."""
    width = max(map(len, rows), default=0)
    shown = {k: f"{v:.4g}" if isinstance(v, float) else v for k, v in rows.items() if v is not None}
    return "\n".join([title, *(f"  {k:<{width}}  {v}" for k, v in shown.items()), *closing])


class Result:
    """Base of the frozen result dataclasses."""

    def to_dict(self) -> dict[str, Any]:
        """The public fields as plain Python data."""
        names = (field.name for field in dataclasses.fields(self))  # type: ignore[arg-type]
        return {name: plain(getattr(self, name)) for name in names if not name.startswith("_")}
