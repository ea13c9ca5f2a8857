"""Which runs are one model, and which are on one task. Runs are different unless they agree."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pacbound._reading._options import Options
from pacbound._reading._runs import Run, grouped
from pacbound._reading._settings import Flat, differing, flat, labels
from pacbound._report.results import listing

URL = re.compile(r"\w+://\S*")


class _Variant(NamedTuple):
    """A task under one choice of its arguments."""

    arguments: Flat
    size: int
    questions: set[str]
    answers: set[tuple[str, ...]]  # each with its id

    @classmethod
    def of(cls, runs: list[Run], arguments: Flat) -> _Variant:
        contents = [entry.content for run in runs for entry in run.entries if entry.content]
        return cls(arguments, runs[0].size, {x[0] for x in contents}, {x[1:] for x in contents})

    def has_other_examples(self, other: _Variant) -> bool:
        """A run of fewer examples does not count: the data set must be another."""
        fewest = min(len(self.questions), len(other.questions))
        if 2 * len(self.questions & other.questions) >= fewest:
            return (
                self.size != other.size and len(differing([self.arguments, other.arguments])) == 1
            )
        # The same ids with the same varied answers are one set of questions, in other words.
        shared = self.answers & other.answers
        return len(shared) < fewest or len({answer[:-1] for answer in shared}) < 2


def _named(name: str, shown: list[str]) -> str:
    return f"{name} ({', '.join(shown)})" if shown else name


def _data_arguments(runs: list[Run], arguments: dict[Run, Flat]) -> list[str]:
    """Of one task: those that change its examples wherever they differ."""
    alike = grouped(runs, lambda run: frozenset(arguments[run].items()))
    variants = [_Variant.of(own, arguments[own[0]]) for own in alike]
    changing, keeping = set[str](), set[str]()
    for first, second in itertools.combinations(variants, 2):
        names = differing([first.arguments, second.arguments])
        (changing if first.has_other_examples(second) else keeping).update(names)
    return sorted(changing - keeping)


def task_names(runs: list[Run]) -> dict[Run, str]:
    """An argument that changes the examples makes another task."""
    arguments = {run: flat(run.task_arguments, (), of_task=True) for run in runs}
    tasks = {}
    for alike in grouped(runs, lambda run: run.task):
        names = _data_arguments(alike, arguments)
        shown = [labels(name, map(arguments.__getitem__, alike)) for name in names]
        for at, run in enumerate(alike):
            tasks[run] = _named(run.task, [label[at] for label in shown])
    return tasks


def _differences(
    runs: list[Run], tasks: dict[Run, str], options: Options, in_detail: bool
) -> Iterator[list[str]]:
    """For each setting in which the runs differ, the label of each run."""
    of_model, of_task = {}, {}
    for run in runs:
        model = run.model_details if in_detail else run.model_arguments
        task = run.task_details if in_detail else run.task_arguments
        of_model[run] = flat(model, options.ignore)
        of_task[run] = flat(task, options.ignore, of_task=not in_detail)
    for settings, compared in ((of_model, [runs]), (of_task, grouped(runs, tasks.__getitem__))):
        names = set().union(*(differing(map(settings.__getitem__, alike)) for alike in compared))
        yield from (labels(name, settings.values()) for name in sorted(names))


def model_names(runs: list[Run], tasks: dict[Run, str], options: Options) -> dict[Run, str]:
    """Runs that differ are named by every argument that does, and by as few details as serve."""
    bare = {run: URL.sub("<url>", run.model) for run in runs}
    shown: dict[Run, list[str]] = {run: [] for run in runs}
    for in_detail in (False, True):
        for alike in grouped(runs, lambda run: (bare[run], *shown[run])):
            for label in _differences(alike, tasks, options, in_detail):
                before = [tuple(shown[run]) for run in alike]
                if in_detail and len(set(zip(before, label, strict=True))) == len(set(before)):
                    continue
                for run, own in zip(alike, label, strict=True):
                    shown[run].append(own)
    return {run: _named(bare[run], sorted(shown[run])) for run in runs}


def check_one_model(path: str, names: list[str]) -> None:
    if len(names) > 1:
        raise ValueError(
            f"{path} holds the models {listing(names)}; choose two with --pair, or name a setting "
            "that does not matter with --ignore"
        )
