"""What the caller said about the files."""

from __future__ import annotations

import math
import numbers
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pacbound._base import checks
from pacbound._base.reports import listing
from pacbound._base.threads import check_workers
from pacbound._evaluation.tables.cells import Notation, tidy
from pacbound._inference.accounting.units import Units

GAP_CHOICES = ("refuse", "worst", "drop-models", "drop-examples")
REPEAT_CHOICES = ("mean", "first", "last")
LISTS = ("model", "example", "value", "ignore", "na_values", "true_values", "false_values")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `read`, and then what only the commands ask for."""

    model: Sequence[Any] = ()
    example: Sequence[Any] = ()
    value: Sequence[Any] = ()
    group: Any = None
    stratum: Any = None
    scores: bool | None = None
    loss_range: tuple[float, float] | None = None
    missing: str = "refuse"
    repeats: str | None = None
    na_values: Sequence[Any] = ()
    true_values: Sequence[Any] = ()
    false_values: Sequence[Any] = ()
    per_example_mean: bool = False
    transpose: bool = False
    header: bool | None = None
    skip_rows: int = 0
    skip_footer: int = 0
    ignore: Sequence[Any] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    workers: int | None = None
    only: Sequence[str] = ()  # the models to keep, so that the others' gaps do not matter
    by_path: bool = False  # each path is one model
    are_flags: bool = False

    @classmethod
    def of_keywords(cls, given: dict[str, Any]) -> Options:
        """From all the keywords of `read`. A command's parser has checked its flags already."""
        checks.check_choice(given["missing"], "missing", GAP_CHOICES)
        for name, choices in (("repeats", REPEAT_CHOICES), ("decimal", (".", ","))):
            if given[name] is not None:
                checks.check_choice(given[name], name, choices)
        for name in ("scores", "per_example_mean", "transpose", "header"):
            if given[name] is not None:
                given[name] = checks.check_flag(given[name], name)
        for name in ("skip_rows", "skip_footer"):
            given[name] = checks.check_count(given[name], name, 0)
        given["workers"] = check_workers(given["workers"])
        given |= {name: several(given[name]) for name in LISTS}
        return cls(**given)

    @property
    def limits(self) -> Units | None:
        if self.loss_range is None:
            return None
        return Units.of(self.loss_range, False, self.name("loss_range").rstrip("="))

    @cached_property
    def notation(self) -> Notation:
        meanings = {"na_values": math.nan, "true_values": 1.0, "false_values": 0.0}
        words: dict[str, float] = {}
        for option, meaning in meanings.items():
            for word in getattr(self, option):
                if not isinstance(word, str | numbers.Real):
                    raise TypeError(f"{self.name(option)} takes words and numbers, not {word!r}")
                if words.setdefault(str(word).strip().lower(), meaning) is not meaning:
                    raise ValueError(f"{self.name(option)} gives {word!r} a second meaning")
        return Notation(self.decimal or "", words)

    def name(self, option: str) -> str:
        """An option as this caller would write it."""
        return "--" + option.replace("_", "-") if self.are_flags else f"{option}="

    def spell(self, **values: Any) -> str:
        """Options with their values, ready to be pasted."""
        if not self.are_flags:
            alone = {k: v[0] for k, v in values.items() if isinstance(v, list) and len(v) == 1}
            return ", ".join(f"{option}={value!r}" for option, value in (values | alone).items())
        flags = []
        for option, value in values.items():
            if isinstance(value, bool):
                flags.append(self.name(option if value else f"no-{option}"))
            else:
                flags += [f"{self.name(option)} {shlex.quote(str(x))}" for x in several(value)]
        return " ".join(flags)

    def ignoring(self, *columns: Any) -> str:
        """The option that leaves out these columns too."""
        return self.spell(ignore=[*self.ignore, *columns])

    def given(self, *options: str) -> list[str]:
        return [option for option in options if getattr(self, option) not in (None, False, (), [])]

    def refuse(self, source: str, *options: str) -> None:
        """For options that cannot apply to this kind of source."""
        if given := self.given(*options):
            raise ValueError(f"{self.name(given[0])} does not apply to {source}")


def several(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, list | tuple | set) else [names]


def position(wanted: Any, option: str, names: Sequence[Any] | None, count: int, what: str) -> int:
    """A column or a model by name, by name in another letter case, or by number from 1."""
    spelled, text = [tidy(str(name)) for name in names or ()], tidy(str(wanted))
    for fold in (str, str.casefold):
        matches = [at for at, name in enumerate(spelled) if fold(name) == fold(text)]
        if len(matches) > 1:
            raise ValueError(f"{option} {wanted!r} names more than one {what}; give its number")
        if matches:
            return matches[0]
    if text.isdecimal() and 1 <= int(text) <= count:
        return int(text) - 1
    known = f"the names are {listing(spelled, 20)}" if spelled else "none has a name"
    raise ValueError(f"{option} {wanted!r} is no {what}: {known}; a number from 1 also does")
