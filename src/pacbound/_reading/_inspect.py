"""Inspect's logs: one JSON object, or the same in pieces in a zip archive named .eval."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pacbound._reading._cells import number
from pacbound._reading._limits import Archive, open_archive
from pacbound._reading._options import Options
from pacbound._reading._progress import progress
from pacbound._reading._runs import Entry, Metric, Run, group_of

GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}  # correct, partial, incorrect, no answer
WHOLE_INPUT = 1000  # characters; a summary shortens a longer one


def is_inspect_log(log: Any) -> bool:
    return isinstance(log, dict) and isinstance(log.get("eval"), dict) and "task" in log["eval"]


def _grade(value: Any) -> Any:
    if not isinstance(value, str):
        return math.nan if value is None else value
    return GRADES.get(value, value if number(value) is None else number(value))


def _values(scores: dict[str, Any]) -> Iterator[tuple[Metric, Any]]:
    for scorer, score in scores.items():
        if isinstance(value := score.get("value"), dict):
            yield from (((scorer, key), _grade(part)) for key, part in value.items())
        elif not isinstance(value, float) or value == value:  # NaN marks an unscored sample
            yield (scorer,), _grade(value)


def _entry(path: Path, sample: dict[str, Any], task: str, options: Options) -> Entry:
    text = sample.get("input")
    is_whole = isinstance(text, str) and len(text) < WHOLE_INPUT and not text.endswith("...")
    return Entry(
        sample["id"],
        f"{path}, sample {sample['id']!r}, epoch {sample.get('epoch', 1)}",
        dict(_values(sample.get("scores") or {})),
        " ".join(str(text).split()) if is_whole else None,
        group_of(options, task, sample.get("metadata")),
    )


def inspect_run(
    path: Path, log: dict[str, Any], samples: Iterable[dict[str, Any]], options: Options
) -> Run:
    """A run has no entries if its samples were not logged."""
    spec, task = log["eval"], log["eval"]["task"]
    attempts = {(s["id"], s.get("epoch", 1)): _entry(path, s, task, options) for s in samples}
    settings = (spec.get("model_generate_config") or {}) | (spec.get("task_args") or {})
    for key in ("seed", "max_connections", "max_retries", "timeout"):  # they make no other model
        settings.pop(key, None)
    settings["solver"] = spec.get("solver")
    run = Run(spec["model"], task, settings, list(attempts.values()), "input")
    if attempts and (status := log.get("status", "started")) != "success":
        run.notes.append(f"The run in {path.name} did not finish: its status is {status!r}.")
        groups = {entry.id: entry.group for entry in run.entries}
        epochs = range(1, min((spec.get("config") or {}).get("epochs") or 1, 1000) + 1)
        for planned in (spec.get("dataset") or {}).get("sample_ids") or ():
            group = groups.get(planned, group_of(options, task))
            run.entries += [
                Entry(planned, f"{path}, sample {planned!r}, epoch {epoch}", {}, None, group)
                for epoch in epochs
                if (planned, epoch) not in attempts
            ]
    return run


def _samples(path: Path, archive: Archive) -> Iterable[dict[str, Any]]:
    """The summaries have the scores without the transcripts, at a hundredth of the size."""
    members = [x for x in archive.names if x.startswith("samples/") and x.endswith(".json")]
    if "summaries.json" in archive.names:
        summaries = archive.json("summaries.json")
        if len(summaries) >= len(members) and any(each.get("scores") for each in summaries):
            return summaries
    archive.check(members)
    return map(archive.json, progress(str(path), items=members))


def archive_run(path: Path, options: Options) -> Run:
    with open_archive(path) as archive:
        headers = [name for name in ("header.json", "_journal/start.json") if name in archive.names]
        if not headers or not is_inspect_log(log := archive.json(headers[0])):
            raise ValueError(f"{path} is not an Inspect log: it has no header.json")
        return inspect_run(path, log, _samples(path, archive), options)
