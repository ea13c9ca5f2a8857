"""What the logs of evaluation tools have in common: runs of one model on one task."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound._reading._cells import Words
from pacbound._reading._grid import Results, stacked
from pacbound._reading._options import Options
from pacbound._report.results import listing

Metric = tuple[str, ...]  # a scorer or a metric, and then a key or a filter
POOLED_TASKS = (
    "that the examples of the {} tasks are one random sample, and not a fixed number from each"
)


@dataclass(frozen=True)
class Entry:
    """One attempt at one example. A metric that it lacks is a gap.

    `fingerprint` stands for the example's content, and `group` is its cluster if one was asked for.
    """

    id: Any
    place: str
    values: dict[Metric, Any]
    fingerprint: str | None = None
    group: Any = None


@dataclass
class Run:
    """`settings` tell apart the runs that give their models one name."""

    model: str
    task: str
    settings: dict[str, Any]
    entries: list[Entry]
    content: str  # what the fingerprints are made of
    are_losses: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def group_of(options: Options, task: str, *records: Any) -> Any:
    """The task, or a field of the example."""
    if options.group is None:
        return None
    found = (r[options.group] for r in records if isinstance(r, dict) and options.group in r)
    return task if options.group == "task" else next(map(str, found), None)


def _model_names(runs: list[Run]) -> Iterator[str]:
    """Runs on one task under different settings are different models, and not repeats."""
    seen: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        seen[run.model, run.task].append(run)
    telling: dict[str, set[str]] = defaultdict(set)
    for (model, _), alike in seen.items():
        keys = {key for run in alike for key in run.settings}
        telling[model] |= {k for k in keys if len({str(r.settings.get(k)) for r in alike}) > 1}
    for run in runs:
        shown = ", ".join(f"{key}={run.settings.get(key)}" for key in sorted(telling[run.model]))
        yield f"{run.model} ({shown})" if shown else run.model


def _metrics(runs: list[Run], options: Options) -> dict[str, Metric]:
    """The one that counts in each task."""
    offered: dict[str, dict[Metric, None]] = {run.task: {} for run in runs}
    for run in runs:
        offered[run.task] |= dict.fromkeys(m for entry in run.entries for m in entry.values)
    every = list(dict.fromkeys(metric for metrics in offered.values() for metric in metrics))
    chosen, wanted = {}, [str(name) for name in options.value]
    for task, metrics in offered.items():
        fitting = [m for m in metrics if ",".join(m) in wanted]
        fitting = fitting or [m for m in metrics if not wanted or {*m} & {*wanted}]
        if len(fitting) == 1 and (wanted or len(every) == 1):
            chosen[task] = fitting[0]
            continue
        if not (choices := [",".join(m) for m in (fitting or metrics if wanted else every)]):
            raise ValueError(f"the logs of the task {task!r} hold no result for single examples")
        who = f"the task {task!r} has" if wanted else "the logs have"
        advice = f"choose one before looking, as in {options.spell(value=choices[0])}"
        if len(set(map(frozenset, offered.values()))) > 1:
            advice += ", or several if the tasks differ"
        raise ValueError(f"{who} these results: {listing(choices, 30)}; {advice}")
    return chosen


def _check_fingerprints(runs: list[Run]) -> None:
    seen: dict[tuple[str, str, str], Entry] = {}
    for run in runs:
        for entry in (entry for entry in run.entries if entry.fingerprint):
            first = seen.setdefault((run.content, run.task, str(entry.id)), entry)
            if first.fingerprint != entry.fingerprint:
                raise ValueError(
                    f"the example {entry.id!r} of {run.task!r} has one {run.content} in "
                    f"{first.place} and another in {entry.place}, so they are different examples"
                )


def _number(entry: Entry, metric: Metric) -> float:
    value = entry.values.get(metric, math.nan)
    if not isinstance(value, int | float) or not (value != value or abs(value) < 1e308):
        raise ValueError(f"{entry.place} has the result {str(value)[:80]!r}, which is no number")
    return float(value)


def _results(run: Run, name: str, metric: Metric, options: Options) -> Results:
    entries = run.entries
    if run.content == "doc_hash":  # lm-evaluation-harness writes a line for each filter
        own = [e for e in entries if not e.values or metric[1:] in {m[1:] for m in e.values}]
        entries = own or entries
    ungrouped = [entry for entry in entries if entry.group is None]
    if options.group and ungrouped:
        raise ValueError(
            f"{ungrouped[0].place} has no field {options.group!r}; {options.name('group')} takes "
            "'task' or a field of the examples' metadata"
        )
    return Results(
        np.array([[_number(entry, metric)] for entry in entries]),
        Words.of([(run.task, entry.id) for entry in entries]),
        lambda row, _: f"the result in {entries[row].place}",
        models=Words.repeating(name, len(entries)),
        groups=Words.of([entry.group for entry in entries]) if options.group else None,
        notes=run.notes,
    )


def log_results(runs: list[Run], options: Options) -> Results:
    options.refuse("evaluation logs", "model", "example", "transpose", "ignore")
    _check_fingerprints(runs)
    metrics = _metrics(runs, options)
    named = zip(runs, _model_names(runs), strict=True)
    results = stacked([_results(run, name, metrics[run.task], options) for run, name in named])
    if len(directions := {metrics[run.task][0] not in run.are_losses for run in runs}) > 1:
        raise ValueError("higher is better in some of these logs, and lower in others")
    results.scores = directions.pop()
    chosen = listing(list(dict.fromkeys(map(",".join, metrics.values()))))
    tasks = f"the task {runs[0].task!r}"
    if len(metrics) > 1:
        tasks = f"{len(metrics)} tasks, whose examples are pooled"
        if options.group != "task":
            results.assumptions.append(POOLED_TASKS.format(len(metrics)))
    results.notes.insert(0, f"The logs give {chosen} on {tasks}.")
    return results
