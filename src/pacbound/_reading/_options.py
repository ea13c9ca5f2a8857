"""What the caller said about the files."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pacbound._inference.core import Units

GAP_CHOICES = ("refuse", "worst", "drop-models", "drop-examples")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `read`. `only` keeps some models, so that the others' gaps do not matter."""

    model: Any = None
    example: Sequence[Any] = ()
    value: Sequence[Any] = ()
    group: Any = None
    scores: bool | None = None
    loss_range: tuple[float, float] | None = None
    missing: str = "refuse"
    transpose: bool = False
    header: bool | None = None
    skip_rows: int = 0
    ignore: Sequence[Any] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    workers: int | None = None
    has_ids: bool = True
    only: Sequence[str] = ()
    are_flags: bool = False

    @property
    def limits(self) -> Units | None:
        if self.loss_range is None:
            return None
        return Units.of(self.loss_range, False, self.name("loss_range").rstrip("="))

    def name(self, option: str) -> str:
        """An option as this caller would write it."""
        return "--" + option.replace("_", "-") if self.are_flags else f"{option}="

    def spell(self, **values: Any) -> str:
        """Options with their values, ready to be pasted."""
        if not self.are_flags:
            return ", ".join(f"{option}={value!r}" for option, value in values.items())
        flags = []
        for option, value in values.items():
            if isinstance(value, bool):
                flags.append(self.name(option if value else f"no-{option}"))
            else:
                each = value if isinstance(value, list) else [value]
                flags += [f"{self.name(option)} {shlex.quote(str(item))}" for item in each]
        return " ".join(flags)

    def refuse(self, source: str, *options: str) -> None:
        """For options that cannot apply to this kind of source."""
        for option in options:
            if getattr(self, option) not in (None, False, (), []):
                raise ValueError(f"{self.name(option)} does not apply to {source}")
