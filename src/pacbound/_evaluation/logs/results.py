"""From runs to results: the metric, its direction, and the models and examples together."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from pacbound._base.reports import listing
from pacbound._evaluation.grid import Results
from pacbound._evaluation.logs import examples as _examples
from pacbound._evaluation.logs import figures, models
from pacbound._evaluation.logs import runs as _retries
from pacbound._evaluation.logs.runs import Grade, Metric, Run, grouped
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables.cells import Factor
from pacbound._evaluation.tables.roles import POOLED_TASKS

REWORDED = "that the tasks which differ in an argument do not ask one question in other words"
UNPLANNED = "that no log was cut short, although one does not say how many examples it should hold"
LIMITED = "that the examples to which a run was limited are a random part of its data set"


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


def _note_coverage(results: Results, on_one_task: list[list[Run]]) -> None:
    """Each list has one model's runs on one task."""
    results.are_repeats_planned = True
    for runs in on_one_task:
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
    strata = results.strata
    are_apart = strata and len(Factor.zipped([strata, tasks]).labels) == len(strata.labels)
    if tasks_of_each.min() < count and options.group != "task" and not are_apart:
        results.assumptions.append(POOLED_TASKS.format(count))
        apart = options.spell(stratum="task")
        results.notes.append(f"The tasks' examples are pooled; {apart} gives the macro-average.")


def _model_names(
    sides: dict[str, list[Run]], tasks: dict[Run, str], options: Options
) -> dict[Run, str]:
    names: dict[Run, str] = {}
    for path, runs in sides.items():
        own = models.model_names(runs, tasks, options)
        if path:
            models.check_one_model(path, list(dict.fromkeys(own.values())))
        for name, run in {name: run for run, name in own.items() if "=#" in name}.items():
            run.notes.append(f"{name} is the model in {run.path.name}.")
        names |= dict.fromkeys(runs, path) if path else own
    return names


def _joined(names: dict[Run, str], tasks: dict[Run, str], options: Options) -> Results:
    runs = list(names)
    if options.repeats in ("first", "last"):  # in time, while the models keep their order
        of_models = grouped(runs, names.__getitem__)
        runs = [run for own in of_models for run in sorted(own, key=lambda run: run.started)]
    rows = [(run, entry) for run in runs for entry in run.entries]
    row_tasks = Factor.of([tasks[run] for run, _ in rows])
    examples = _examples.examples_of(runs, tasks, options)
    results = Results(
        np.array([[entry.value] for _, entry in rows]),
        examples,
        lambda row, _: f"the result in {rows[row][1].place}",
        models=Factor.of([names[run] for run, _ in rows]),
        groups=_examples.labels_of(rows, examples, "group", options),
        id_names=options.example or [runs[0].id_field],
        notes=list(dict.fromkeys(note for run in runs for note in run.notes)),
    )
    if options.stratum == "task":  # as named here, with any argument that changes the examples
        results.strata = row_tasks
    else:
        results.strata = _examples.labels_of(rows, examples, "stratum", options)
    _note_tasks(results, examples, row_tasks, options)
    _note_coverage(results, grouped(runs, lambda run: (names[run], tasks[run])))
    if len({*names.values()}) > len({run.model for run in runs}):
        results.gap_hint = f" ({options.name('ignore')} names a setting that makes no other model)"
    return results


def log_results(sides: dict[str, list[Run]], options: Options) -> Results:
    """The runs under a path are one model of that name. Those under "" name themselves."""
    options.refuse("evaluation logs", "model", "transpose", "skip_footer")
    sides = {path: _retries.current(runs) for path, runs in sides.items()}
    runs = [run for own in sides.values() for run in own]
    figures.check_plans(runs, options)
    if options.example:
        _examples.match_as_named(runs, options)
    metrics = {own[0].task: _metric(own, options) for own in grouped(runs, lambda run: run.task)}
    if len(chosen := dict.fromkeys(metrics.values())) > 1 and not options.value:
        raise _choice("the logs have", chosen, options)
    tasks = models.task_names(runs)
    names = _model_names(sides, tasks, options)
    for run in runs:
        figures.settle_values(run, metrics[run.task], options)
    results = _joined(names, tasks, options)
    every = list(dict.fromkeys(tasks.values()))
    on = f"the task {every[0]!r}" if len(every) == 1 else f"{len(every)} tasks"
    results.notes.insert(0, f"The logs give {listing(list(map(','.join, chosen)))} on {on}.")
    if len(every) > len(metrics):
        results.notes.append(f"Arguments that change the examples make the tasks {listing(every)}.")
        results.assumptions.append(REWORDED)
    results.scores = _direction(runs, metrics, options)
    return results
