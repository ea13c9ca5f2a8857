"""From runs to results: the metric, its direction, and which entries are one example."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from pacbound._base.reports import listing
from pacbound._evaluation.grid import Results
from pacbound._evaluation.logs import figures, models
from pacbound._evaluation.logs.runs import Entry, Grade, Metric, Run, digest, grouped, latest_runs
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables.cells import Factor, determines
from pacbound._evaluation.tables.roles import POOLED_TASKS

REWORDED = "that the tasks which differ in an argument do not ask one question in other words"
UNPLANNED = "that no log was cut short, although one does not say how many examples it should hold"
LIMITED = "that the examples to which a run was limited are a random part of its data set"
Key = tuple[str, ...]  # the content by which an example is known


def _choice(who: str, metrics: Iterable[Metric], options: Options) -> ValueError:
    choices = [",".join(metric) for metric in metrics]
    return ValueError(
        f"{who} these results: {listing(choices, 30)}; choose one before looking, as in "
        f"{options.spell(value=choices[:1])}, or several if the tasks differ"
    )


def _metric(runs: list[Run], options: Options) -> Metric:
    """The one that counts in these runs' task."""
    offered = {m: x for run in runs for entry in run.entries for m, x in entry.values.items()}
    if not offered:
        raise ValueError(f"the logs of {runs[0].task!r} hold no result for single examples")
    single = {metric: x for metric, x in offered.items() if not isinstance(x, list | dict)}
    wanted = set(map(str, options.value))
    fitting = [metric for metric in offered if ",".join(metric) in wanted]
    fitting = fitting or [metric for metric in offered if not wanted or wanted & {*metric}]
    fitting = [x for x in fitting if x in single] or fitting[:1]  # which is refused for its values
    if len(fitting) != 1:
        raise _choice(f"the task {runs[0].task!r} has", fitting or single, options)
    return fitting[0]


def _direction(runs: list[Run], metrics: dict[str, Metric], options: Options) -> bool | None:
    """Whether higher is better. The caller may overrule grades: a correct attack is a loss."""
    said = {run: run.is_higher_better.get(metrics[run.task][0]) for run in runs}
    for run in runs:
        is_graded = any(isinstance(x.values.get(metrics[run.task]), Grade) for x in run.entries)
        if is_graded and options.scores is None:
            said[run] = True
    if len(directions := set(said.values()) - {None}) > 1:
        raise ValueError("higher is better in some logs and lower in others; read them apart")
    if options.scores is not None and directions - {options.scores}:
        better = "lower" if options.scores else "higher"
        advice = options.spell(scores=not options.scores)
        raise ValueError(f"the logs say that {better} is better; pass {advice}")
    is_stated = {run.task for run in runs if said[run] is not None} == set(metrics)
    return directions.pop() if is_stated else options.scores


def _no_field(entry: Entry, name: str, option: str) -> ValueError:
    return ValueError(
        f"{entry.place} has no field {name!r}; {option} takes 'task' or a field of the examples"
    )


def _match_as_named(entries: list[Entry], options: Options) -> None:
    """By the caller's fields. By its id alone, an entry takes the content that the id first had."""
    first: dict[tuple[str, str], Key] = {}
    for entry in entries:
        if list(options.example) != [entry.run.id_field]:
            if None in (named := list(map(entry.label, options.example))):
                raise _no_field(entry, options.example[named.index(None)], options.name("example"))
            entry.content = (digest(named),)
        elif entry.content:
            entry.content = first.setdefault((entry.run.task, str(entry.id)), entry.content)


def _keys(runs: list[Run]) -> dict[Key, Key]:
    """The shortest start of each content that no run gives to two of its examples."""
    shared = set()
    for run in runs:
        owners: dict[Key, Key] = {}
        for content in {entry.content for entry in run.entries}:
            starts = (content[:length] for length in range(1, len(content)))
            shared |= {start for start in starts if owners.setdefault(start, content) != content}
    keys = {}
    for content in {entry.content for run in runs for entry in run.entries if entry.content}:
        starts = (content[:length] for length in range(1, len(content) + 1))
        keys[content] = next(start for start in starts if start not in shared)
    return keys


def _examples(runs: list[Run], entries: list[Entry], options: Options) -> Factor:
    """The example of each entry, under the task and the id that it was first met with.

    An id may move with a shuffle, but its example may not change.
    """
    keys = _keys(runs)
    held = {run: {keys.get(entry.content) for entry in run.entries} for run in runs}
    firsts: dict[tuple[str, str], Entry] = {}
    for entry in (entry for entry in entries if entry.content):
        run, first = entry.run, firsts.setdefault((entry.run.task_name, str(entry.id)), entry)
        has_moved = keys[entry.content] in held[first.run] or keys[first.content] in held[run]
        if not has_moved and not options.example:
            raise ValueError(
                f"the example {entry.id!r} of {run.task!r} has one content in {first.place} "
                f"and another in {entry.place}. Pass {options.spell(example=run.id_field)} if "
                "it is one question, as with shuffled choices, or else a field that names it"
            )
    labels: dict[Key, Any] = {}
    rows = []
    for entry in entries:
        name = entry.run.task_name, str(entry.id)
        rows.append(keys.get(entry.content or firsts.get(name, entry).content, name))
        labels.setdefault(rows[-1], (entry.run.task_name, entry.id))
    return Factor(Factor.of(rows).codes, list(labels.values()))


def _labels(entries: list[Entry], examples: Factor, option: str, options: Options) -> Factor | None:
    """The "group" or the "stratum" of each entry, which a gap takes from its example."""
    codes, asked = examples.codes.tolist(), getattr(options, option)
    own = [x.label(asked or (x.run.cluster if option == "group" else None)) for x in entries]
    known = {code: label for code, label in zip(codes, own, strict=True) if label is not None}
    if not known and not asked:
        return None
    unknown = {code: x for x, code in zip(entries, codes, strict=True) if code not in known}
    for code, entry in unknown.items():
        if not asked:  # beside the clusters that a log declares, any other example is its own
            known[code] = str(examples.labels[code])
        elif entry.values or not known:
            raise _no_field(entry, asked, options.name(option))
        elif options.missing == "worst":
            advice = options.spell(missing="drop-examples")
            raise ValueError(f"{entry.place} is absent, so its {asked!r} is unknown; pass {advice}")
        else:  # no run holds the example, so it will be dropped or refused
            known[code] = next(iter(known.values()))
    return Factor.of([label or known[code] for label, code in zip(own, codes, strict=True)])


def _note_coverage(results: Results, every: list[Run]) -> None:
    results.are_repeats_planned = True
    for runs in grouped(every, lambda run: (run.model_name, run.task_name)):
        each = [{entry.id for entry in run.entries} for run in runs]
        count = len(set().union(*each))
        if any(count < run.size and not run.is_shuffled for run in runs):
            results.assumptions.append(LIMITED)
        if not all(run.planned for run in runs):
            results.assumptions.append(UNPLANNED)
        if min(map(len, each)) < count < sum(map(len, each)):  # only some examples were run again
            results.are_repeats_planned = False
    results.assumptions = list(dict.fromkeys(results.assumptions))


def _note_tasks(results: Results, examples: Factor, tasks: Factor, options: Options) -> None:
    """`tasks` has the task of each row."""
    count = len(tasks.labels)
    tasks_of_each = np.bincount(np.unique(examples.codes * count + tasks.codes) // count)
    if shared := np.count_nonzero(tasks_of_each > 1):
        results.notes.append(f"{shared:,} example(s) are in several tasks, and count once each.")
    are_apart = results.strata and determines([results.strata], tasks)
    if tasks_of_each.min() < count and options.group != "task" and not are_apart:
        results.assumptions.append(POOLED_TASKS.format(count))
        apart = options.spell(stratum="task")
        results.notes.append(f"The tasks' examples are pooled; {apart} gives the macro-average.")


def _joined(runs: list[Run], options: Options) -> Results:
    if options.repeats in ("first", "last"):  # in time, while the models keep their order
        of_models = grouped(runs, lambda run: run.model_name)
        runs = [run for own in of_models for run in sorted(own, key=lambda run: run.started)]
    entries = [entry for run in runs for entry in run.entries]
    tasks = Factor.of([entry.run.task_name for entry in entries])
    examples = _examples(runs, entries, options)
    by_task = options.stratum == "task"  # as named here, with any argument that changes examples
    results = Results(
        np.array([[entry.value] for entry in entries]),
        examples,
        lambda row, _: f"the result in {entries[row].place}",
        models=Factor.of([entry.run.model_name for entry in entries]),
        groups=_labels(entries, examples, "group", options),
        strata=tasks if by_task else _labels(entries, examples, "stratum", options),
        is_order_recorded=True,
        id_names=options.example or [runs[0].id_field],
        notes=list(dict.fromkeys(note for run in runs for note in run.notes)),
    )
    _note_tasks(results, examples, tasks, options)
    _note_coverage(results, runs)
    if len({run.model_name for run in runs}) > len({run.model for run in runs}):
        results.gap_hint = f" ({options.name('ignore')} names a setting that makes no other model)"
    return results


def log_results(sides: dict[str, list[Run]], options: Options) -> Results:
    """The runs under a path are one model of that name. Those under "" name themselves."""
    options.refuse("evaluation logs", "model", "transpose", "skip_footer")
    sides = {path: latest_runs(runs) for path, runs in sides.items()}
    runs = [run for own in sides.values() for run in own]
    figures.check_plans(runs, options)
    if options.example:
        _match_as_named([entry for run in runs for entry in run.entries], options)
    metrics = {own[0].task: _metric(own, options) for own in grouped(runs, lambda run: run.task)}
    if len(chosen := dict.fromkeys(metrics.values())) > 1 and not options.value:
        raise _choice("the logs have", chosen, options)
    models.name_tasks(runs)
    for path, own in sides.items():
        models.name_models(own, options)
        if path:
            models.check_one_model(path, list(dict.fromkeys(run.model_name for run in own)))
            for run in own:
                run.model_name = path
    for run in runs:
        figures.settle_values(run, metrics[run.task], options)
    results = _joined(runs, options)
    every = list(dict.fromkeys(run.task_name for run in runs))
    on = f"the task {every[0]!r}" if len(every) == 1 else f"{len(every)} tasks"
    results.notes.insert(0, f"The logs give {listing(list(map(','.join, chosen)))} on {on}.")
    if len(every) > len(metrics):
        results.notes.append(f"Arguments that change the examples make the tasks {listing(every)}.")
        results.assumptions.append(REWORDED)
    results.scores = _direction(runs, metrics, options)
    return results
