"""Runs of one model on one task, as any tool logs them, and which count among their retries."""

from __future__ import annotations

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

Metric = tuple[str, ...]  # a scorer or a metric, and then a key or a filter
Item = TypeVar("Item")
LONGEST_NAME = 300  # characters


class Grade(float):
    """A result that its log calls correct or incorrect, which says that higher is better."""


@dataclass(slots=True)
class Entry:
    """One attempt at one example."""

    run: Run
    id: Any
    values: dict[Metric, Any]
    content: tuple[str, ...] = ()  # the question, then whatever tells its copies apart, then its id
    fields: dict[str, str] = field(default_factory=dict)  # those that an option names
    epoch: int = 1
    line: int = 0  # in its file, if that has a line for each
    is_invalidated: bool = False
    value: float = math.nan  # of the metric that is chosen; NaN is a gap

    @property
    def place(self) -> str:
        within = f"line {self.line}" if self.line else f"sample {self.id!r}, epoch {self.epoch}"
        return f"{self.run.path}, {within}"

    def label(self, name: Any) -> str | None:
        return self.run.task if name == "task" else self.fields.get(name)


@dataclass(eq=False)
class Run:
    """The model's settings hold for all its tasks, and a task's compare runs of that task alone.

    The arguments name a model where they differ, and the details only if the arguments do not.
    """

    path: Path
    model: str
    task: str
    id_field: str  # what the tool calls an example's id
    entries: list[Entry] = field(default_factory=list, repr=False)
    model_name: str = ""  # with the settings that tell it from the others that are read
    task_name: str = ""  # likewise
    model_arguments: dict[str, Any] = field(default_factory=dict)
    model_details: dict[str, Any] = field(default_factory=dict)
    task_arguments: dict[str, Any] = field(default_factory=dict)
    task_details: dict[str, Any] = field(default_factory=dict)
    size: int = 0  # of the whole data set, if the log says
    planned: Sequence[Any] = ()  # likewise, the ids that the run set out to do
    is_shuffled: bool = False  # so that a limit takes a random part
    epochs: int = 1
    first_stop: int | None = None  # the first epoch in which early stopping left a sample out
    cluster: str | None = None  # the field that the log declares for "group"
    reducer: str = "mean"  # of an example's epochs
    figures: dict[Metric, tuple[str, Any]] = field(default_factory=dict)  # as named in the log
    is_higher_better: dict[str, bool] = field(default_factory=dict)  # said of the figures
    is_unscored: bool = False
    lineage: str | None = None  # what a run shares with its retries and rescorings
    started: float = 0  # in seconds
    last_change: Callable[[], float] = lambda: 0.0  # costly, and seldom needed
    notes: list[str] = field(default_factory=list)


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def short(name: Item) -> Item | str:
    """A name is copied for each example or setting under it, so a long one could fill memory."""
    text = str(name)
    return name if len(text) <= LONGEST_NAME else f"{text[:80]}...{digest(text)}...{text[-80:]}"


def fields_of(names: Sequence[Any], *records: Any) -> dict[str, str]:
    """Each from the last record that has it, and spaced as in Inspect's summaries."""
    found = {name: x[name] for x in records if isinstance(x, dict) for name in names if name in x}
    return {name: " ".join(str(value).split()) for name, value in found.items()}


def _scores(run: Run) -> list[str]:
    return sorted(repr((entry.id, entry.values)) for entry in run.entries)


def _n_invalidated(run: Run) -> int:
    return sum(entry.is_invalidated for entry in run.entries)


def _last_copy(copies: list[Run]) -> Run:
    """Of the logs of one attempt, which may have been scored again or edited."""
    changes = {run: run.last_change() for run in copies}
    *earlier, last = sorted(copies, key=changes.__getitem__)
    for run in earlier:
        is_rescored = _scores(run) != _scores(last)
        is_edited = is_rescored or _n_invalidated(run) != _n_invalidated(last)
        if is_edited and changes[run] == changes[last]:
            raise ValueError(f"{run.path} and {last.path} give one run two results; read one")
        if is_rescored and last.figures and last.figures == run.figures:
            last.notes.append(f"{last.path.name} still states the figure of its original.")
            last.figures = {}
    return last


def _latest(attempts: list[Run]) -> Run:
    newest = max(run.started for run in attempts)
    copies = [run for run in attempts if run.started == newest]
    last = _last_copy(copies) if len(copies) > 1 else copies[0]
    last.notes += [f"{last.path.name} replaces {x.path.name}." for x in attempts if x is not last]
    return last


def latest_runs(runs: list[Run]) -> list[Run]:
    """A run that was never scored is left out too: it has no results, and so no gaps either."""
    lines = grouped(runs, lambda run: (run.lineage or run, run.model, run.task))
    latest = list(map(_latest, lines))
    kept = [run for run in latest if not run.is_unscored] or latest
    skipped = (run.path.name for run in latest if run.is_unscored and run not in kept)
    kept[0].notes += [f"{name} was skipped: it was not scored." for name in skipped]
    return kept
