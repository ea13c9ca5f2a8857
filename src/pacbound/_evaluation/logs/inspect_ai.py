"""Inspect's logs: one JSON object, or the same in pieces in a zip archive named .eval."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any

from pacbound._evaluation.limits import open_archive, progress
from pacbound._evaluation.logs.runs import Entry, Grade, Metric, Run, digest, fields_of, short
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables.cells import number

GRADES = {"C": Grade(1), "P": Grade(0.5), "I": Grade(0), "N": Grade(0)}  # N is no answer
SAMPLE_MEMBER = re.compile(r"samples/.*\.json", re.DOTALL)
SPREAD = re.compile(r"(.*[/_])?(stderr|std|var|ci)(_.*)?")  # metrics that are no headline
# A summary cuts long text, drops long metadata, and puts a word such as (Image) for a picture.
SHORTENED = re.compile(r"""\(content truncated\)|\.\.\.['"]|Key removed from|'\([A-Z]\w+\)'""")
# What a log's header holds beside the run's settings, or what is taken from it under another name.
NO_SETTING = re.compile(
    r"(eval|eval_set|run|task)_id|created|task_(display_name|description|args)|\w+_passed|dataset"
    r"|model(_\w+)?|solver(_args)?|viewer|shards"
)


def is_inspect_log(log: Any) -> bool:
    return isinstance(log, dict) and isinstance(log.get("eval"), dict) and "task" in log["eval"]


def _section(record: dict[str, Any], key: str) -> dict[str, Any]:
    return record.get(key) or {}


def _grade(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return GRADES.get(value, value if number(value) is None else number(value))


def _values(sample: dict[str, Any]) -> Iterator[tuple[Metric, Any]]:
    for scorer, score in _section(sample, "scores").items():
        name, value = short(scorer), score.get("value")
        if isinstance(value, dict):
            yield from (((name, key), _grade(part)) for key, part in value.items())
        elif value == value:  # NaN marks an unscored sample
            yield (name,), _grade(value)


def _question(given: Any) -> Any:
    """Without the messages' ids, which are new in each run."""
    if isinstance(given, str):
        return " ".join(given.split())
    if isinstance(given, dict):
        inner = given.get("content", given.get("text"))
        return given if inner is None else _question(inner)
    parts = [_question(part) for part in given or ()]
    return parts[0] if len(parts) == 1 else parts


def _entry(run: Run, sample: dict[str, Any], names: list[str]) -> Entry:
    id_, epoch = short(sample["id"]), int(sample.get("epoch", 1))
    entry = Entry(run, id_, dict(_values(sample)), epoch=epoch)
    if question := _question(sample.get("input")):
        answers = sorted(sample.get("choices") or ()) or sample.get("target")
        entry.content = digest(question), digest(answers), str(id_)
    entry.fields = fields_of(names, sample, sample.get("metadata"))
    entry.is_invalidated = bool(sample.get("invalidation"))
    return entry


def _declared_cluster(log: dict[str, Any]) -> str | None:
    """The field that was given to stderr(cluster=), from the results or else from the header."""
    scores, spec = _section(log, "results").get("scores") or [], log["eval"]
    given = [m.get("params") for score in scores for m in score.get("metrics", {}).values()]
    listed = [scorer.get("metrics") for scorer in spec.get("scorers") or ()] + [spec.get("metrics")]
    given += [m.get("options") for metrics in listed if isinstance(metrics, list) for m in metrics]
    return next((x["cluster"] for x in given if isinstance(x, dict) and x.get("cluster")), None)


def _field_names(log: dict[str, Any], options: Options) -> list[str]:
    names = [options.group or _declared_cluster(log), options.stratum, *options.example]
    return [name for name in names if name not in (None, "task")]


def _figures(results: dict[str, Any], reducer: str) -> dict[Metric, tuple[str, Any]]:
    """For each score, the declared headline, or else its first metric that is no spread.

    A metric that is reported by group gives the whole as "all".
    """
    figures: dict[Metric, tuple[str, Any]] = {}
    headline = _section(results, "headline").get("metric", "all")
    for score in results.get("scores") or ():
        metrics = {k: v for k, v in score.get("metrics", {}).items() if not SPREAD.fullmatch(k)}
        if metrics and score.get("reducer") in (None, reducer):
            name = next(key for key in ("all", headline, *metrics) if key in metrics)
            scorer = score.get("scorer", score["name"])
            metric = (scorer,) if scorer == score["name"] else (scorer, score["name"])
            figures.setdefault(metric, (name, metrics[name]["value"]))
    return figures


def _read_settings(run: Run, log: dict[str, Any]) -> None:
    spec = log["eval"]
    run.model_arguments = _section(spec, "model_args") | _section(spec, "model_generate_config")
    run.model_arguments["solver"] = spec.get("solver")
    run.model_details = {key: spec[key] for key in spec if key.startswith(("model_", "solver_"))}
    run.model_details.pop("solver_args_passed", None)
    run.task_arguments = {"dataset": _section(spec, "dataset").get("name")} | _section(
        spec, "task_args"
    )
    run.task_details = {key: spec[key] for key in spec if not NO_SETTING.fullmatch(key)}
    task_file = PureWindowsPath(spec.get("task_file") or "").name  # which takes either slash
    run.task_details |= {"plan": log.get("plan"), "task_file": task_file}
    if run.reducer != "mean":  # the best of 5 is not the best of 3
        run.task_details["reducer"] = f"{run.reducer} of {run.epochs}"


def _read_plan(run: Run, spec: dict[str, Any], results: dict[str, Any]) -> None:
    dataset, config = _section(spec, "dataset"), _section(spec, "config")
    run.size, run.epochs = int(dataset.get("samples") or 0), max(int(config.get("epochs") or 1), 1)
    counted = range(1, int(results.get("total_samples", 0)) // run.epochs + 1)  # in old logs
    run.planned = list(dict.fromkeys(map(short, dataset.get("sample_ids") or ()))) or counted
    seed = config.get("sample_shuffle")  # or a truth value
    is_shuffled = bool(dataset.get("shuffled") or seed) or type(seed) is int
    run.is_shuffled = is_shuffled and not config.get("sample_id")
    stops = _section(results, "early_stopping").get("early_stops") or ()
    run.first_stop = min((int(stop["epoch"]) for stop in stops), default=None)
    reducers = config.get("epochs_reducer") or ["mean"]
    run.reducer = short(str(_section(results, "headline").get("reducer") or reducers[0]))


def _seconds(time: str | None) -> float:
    return datetime.fromisoformat(time).timestamp() if time else 0


def _last_change(samples: Iterable[dict[str, Any]]) -> float:
    """A rescored or edited copy differs from its original only in the times of its events."""
    changes = (x for s in samples for x in [*(s.get("events") or ()), s.get("invalidation") or {}])
    return max((_seconds(change.get("timestamp")) for change in changes), default=0)


def _run(path: Path, log: dict[str, Any], samples: Iterable[Any], options: Options) -> Run:
    """A run has no entries if its samples were not logged."""
    spec, results = log["eval"], _section(log, "results")
    run = Run(path, short(str(spec["model"])), short(str(spec["task"])), "id")
    run.lineage, run.started = str(spec.get("task_id") or ""), _seconds(spec.get("created"))
    _read_plan(run, spec, results)
    _read_settings(run, log)
    if not options.group and (cluster := _declared_cluster(log)):
        run.cluster = cluster
        run.notes.append(f"The examples are in the clusters that the logs declare, by {cluster!r}.")
    reached, failed, names = {}, False, _field_names(log, options)
    for sample in samples:
        entry = _entry(run, sample, names)
        reached[entry.id, entry.epoch] = entry
        failed |= bool(sample.get("error"))
    run.entries = list(reached.values())
    if (status := log.get("status", "started")) == "success":
        run.figures = _figures(results, run.reducer)
        run.is_unscored = not failed and not any(entry.values for entry in run.entries)
    else:
        run.notes.append(f"The run in {path.name} did not finish: its status is {status!r}.")
    return run


def json_run(path: Path, log: dict[str, Any], options: Options) -> Run:
    run = _run(path, log, samples := log.get("samples") or (), options)
    changed = _last_change(samples)  # now, so that the transcripts need not be kept
    run.last_change = lambda: changed
    return run


def _whole_samples(path: Path) -> Iterator[dict[str, Any]]:
    with open_archive(path) as archive:
        archive.check(members := list(filter(SAMPLE_MEMBER.fullmatch, archive.names)))
        yield from map(archive.json, progress(path, members))


def _is_shortened(summary: dict[str, Any], names: list[str]) -> bool:
    """In the question, or in one of the fields that will be read."""
    fields = fields_of(names, summary, summary.get("metadata"))
    used = [summary.get("input"), summary.get("target"), fields]
    return fields.keys() < set(names) or SHORTENED.search(repr(used)) is not None


def archive_run(path: Path, options: Options) -> Run:
    """The summaries have the scores at a hundredth of the size, but do not show invalidations."""
    with open_archive(path) as archive:
        headers = [name for name in ("header.json", "_journal/start.json") if name in archive.names]
        if not headers or not is_inspect_log(log := archive.json(headers[0])):
            raise ValueError(f"{path} is not an Inspect log: it has no header.json")
        summaries = archive.json("summaries.json") if "summaries.json" in archive.names else []
        are_all = len(summaries) >= len(list(filter(SAMPLE_MEMBER.fullmatch, archive.names)))
    have_scores = any(summary.get("scores") for summary in summaries)
    names = _field_names(log, options)
    is_shortened = any(_is_shortened(summary, names) for summary in summaries)
    are_enough = are_all and have_scores and not is_shortened and not log.get("invalidated")
    run = _run(path, log, summaries if are_enough else _whole_samples(path), options)
    run.last_change = lambda: _last_change(_whole_samples(path))
    return run
