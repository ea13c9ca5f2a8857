"""From runs to results: the metric, its direction, and the models and examples together."""

from __future__ import annotations

import numpy as np

from pacbound._reading import _examples, _figures, _gaps, _models, _retries
from pacbound._reading._cells import Words
from pacbound._reading._grid import Results
from pacbound._reading._options import Options
from pacbound._reading._runs import Grade, Metric, Run, grouped
from pacbound._report.results import listing

POOLED_TASKS = (
    "that the examples of the {} tasks are one random sample, and not a fixed number from each"
)
REWORDED = "that the tasks which differ in an argument do not ask one question in other words"
UNPLANNED = "that no log was cut short, although one does not say how many examples it should hold"
LIMITED = "that the examples to which a run was limited are a random part of its data set"


def _offered(runs: list[Run]) -> dict[str, dict[Metric, bool]]:
    """Each task's metrics, and whether each is one value for an example."""
    offered: dict[str, dict[Metric, bool]] = {run.task: {} for run in runs}
    for run in runs:
        values = (item for entry in run.entries for item in entry.values.items())
        offered[run.task] |= {metric: not isinstance(x, list | dict) for metric, x in values}
    return offered


def _metric(task: str, metrics: dict[Metric, bool], options: Options) -> Metric:
    if not metrics:
        raise ValueError(f"the logs of the task {task!r} hold no result for single examples")
    wanted = set(map(str, options.value))
    fitting = [metric for metric in metrics if ",".join(metric) in wanted]
    fitting = fitting or [metric for metric in metrics if not wanted or wanted & {*metric}]
    fitting = list(filter(metrics.get, fitting)) or fitting[:1]  # which is refused for its values
    if len(fitting) != 1:
        raise _choice(
            f"the task {task!r} has", fitting or list(filter(metrics.get, metrics)), options
        )
    return fitting[0]


def _choice(who: str, metrics: list[Metric], options: Options) -> ValueError:
    choices = [",".join(metric) for metric in metrics]
    return ValueError(
        f"{who} these results: {listing(choices, 30)}; choose one before looking, as in "
        f"{options.spell(value=choices[:1])}, or several if the tasks differ"
    )


def _metrics(runs: list[Run], options: Options) -> dict[str, Metric]:
    """The one that counts in each task."""
    chosen = {task: _metric(task, metrics, options) for task, metrics in _offered(runs).items()}
    if not options.value and len(every := list(dict.fromkeys(chosen.values()))) > 1:
        raise _choice("the logs have", every, options)
    return chosen


def _direction(runs: list[Run], metrics: dict[str, Metric], options: Options) -> bool | None:
    """Whether higher is better. The caller may overrule grades: a correct attack is a loss."""
    said = {run: run.is_higher_better.get(metrics[run.task][0]) for run in runs}
    if options.scores is None:
        for run in runs:
            if any(isinstance(x.values.get(metrics[run.task]), Grade) for x in run.entries):
                said[run] = True
    if len(directions := set(said.values()) - {None}) > 1:
        raise ValueError(
            "higher is better in some of these logs and lower in others; read one kind"
        )
    if options.scores is not None and directions - {options.scores}:
        better, given = "lower" if options.scores else "higher", not options.scores
        raise ValueError(
            f"the logs say that {better} is better; pass {options.spell(scores=given)}"
        )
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


def _note_tasks(results: Results, examples: Words, tasks: Words, options: Options) -> None:
    """`tasks` has the task of each row."""
    count = len(tasks.labels)
    tasks_of_each = np.bincount(np.unique(examples.codes * count + tasks.codes) // count)
    if shared := np.count_nonzero(tasks_of_each > 1):
        results.notes.append(f"{shared:,} example(s) are in several tasks, and count once each.")
    strata = results.strata
    are_apart = strata and len(Words.zipped([strata, tasks]).labels) == len(strata.labels)
    if tasks_of_each.min() < count and options.group != "task" and not are_apart:
        results.assumptions.append(POOLED_TASKS.format(count))
        apart = options.spell(stratum="task")
        results.notes.append(f"The tasks' examples are pooled; {apart} gives the macro-average.")


def _model_names(
    sides: dict[str, list[Run]], tasks: dict[Run, str], options: Options
) -> dict[Run, str]:
    names: dict[Run, str] = {}
    for path, runs in sides.items():
        own = _models.model_names(runs, tasks, options)
        if path:
            _models.check_one_model(path, list(dict.fromkeys(own.values())))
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
    entries, row_tasks = [entry for _, entry in rows], Words.of([tasks[run] for run, _ in rows])
    examples = _examples.examples_of(runs, tasks, options)
    results = Results(
        np.array([[entry.value] for entry in entries]),
        examples,
        lambda row, _: f"the result in {rows[row][1].place}",
        models=Words.of([names[run] for run, _ in rows]),
        id_names=options.example or [runs[0].id_field],
        notes=list(dict.fromkeys(note for run in runs for note in run.notes)),
    )
    if options.group == "task":
        results.groups = Words.of([run.task for run, _ in rows])
    else:
        results.groups = _examples.labels_of(entries, examples, "group", options)
    if options.stratum == "task":  # as named here, with any argument that changes the examples
        results.strata = row_tasks
    else:
        results.strata = _examples.labels_of(entries, examples, "stratum", options)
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
    _gaps.check_plans(runs, options)
    if list(options.example) == [runs[0].id_field]:
        _examples.match_by_id(runs)
    tasks, metrics = _models.task_names(runs), _metrics(runs, options)
    names = _model_names(sides, tasks, options)
    for run in runs:
        _figures.settle_values(run, metrics[run.task], options)
    results = _joined(names, tasks, options)
    chosen = listing(list(dict.fromkeys(map(",".join, metrics.values()))))
    every = list(dict.fromkeys(tasks.values()))
    on = f"the task {every[0]!r}" if len(every) == 1 else f"{len(every)} tasks"
    results.notes.insert(0, f"The logs give {chosen} on {on}.")
    if len(every) > len(metrics):
        results.notes.append(f"Arguments that change the examples make the tasks {listing(every)}.")
        results.assumptions.append(REWORDED)
    results.scores = _direction(runs, metrics, options)
    return results
