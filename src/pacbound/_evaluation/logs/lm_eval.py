"""What lm-evaluation-harness writes with --log_samples.

A run leaves results_TIME.json, which names the model, and samples_TASK_TIME.jsonl for each task.
"""

from __future__ import annotations

import functools
import re
from datetime import datetime
from pathlib import Path
from typing import Any

from pacbound._evaluation.limits import json_lines, parse_json, progress
from pacbound._evaluation.logs.runs import Entry, Run, digest, fields_of, short
from pacbound._evaluation.options import Options

TIME = r"(\d{4}-\d\d-\d\dT[\d.-]+)"
SAMPLES_NAME = re.compile(rf"samples_(.+)_{TIME}\.jsonl")
RESULTS_NAME = re.compile(rf".+_{TIME}\.json")
DATA_ARGUMENTS = re.compile(r"dataset_\w+|(test|validation)_split|process_docs|custom_dataset")
# What a results file holds beside the run's settings, or what is taken from it under another name.
NO_SETTING = re.compile(
    r"results|groups|group_subtasks|configs?|versions|n-shot|n-samples|higher_is_better|task_hashes"
    r"|date|(start|end)_time|total_evaluation_time_seconds|pretty_env_info|model_name(_sanitized)?"
)


def is_results(path: Path) -> bool:
    return RESULTS_NAME.fullmatch(path.name) is not None


def samples_beside(results: Path) -> list[Path]:
    time = results.stem.rpartition("_")[2]
    return sorted(results.parent.glob(f"samples_*_{time}.jsonl"))


def _pairs(arguments: Any) -> dict[str, Any]:
    if isinstance(arguments, str):
        return dict(pair.strip().partition("=")[::2] for pair in arguments.split(",") if pair)
    return arguments or {}


def _entry(run: Run, number: int, line: dict[str, Any], options: Options) -> Entry:
    # In old versions a line did not list its metrics, nor name its filter.
    numeric = [key for key in line if isinstance(line[key], int | float | None)]
    listed = line.get("metrics") or [key for key in numeric if key not in ("doc_id", "target")]
    kept = [short(str(line["filter"]))] if "filter" in line else []
    values = {(short(str(name)), *kept): line.get(name) for name in listed}
    doc, id_ = line.get("doc"), line["doc_id"]
    question = line.get("doc_hash") or (doc and digest(doc))
    content = (str(question), str(id_)) if question else ()
    fields = fields_of([options.group, options.stratum, *options.example], line, doc)
    return Entry(run, id_, values, content, fields, line=number)


def _read_settings(run: Run, summary: dict[str, Any]) -> None:
    config = dict(summary.get("config") or {})
    run.model = short(str(summary.get("model_name") or config.get("model") or run.model))
    for key in ("model_args", "gen_kwargs"):
        config[key] = _pairs(config.get(key))
        run.model_arguments |= config[key]
    for key in ("chat_template", "system_instruction"):
        run.model_arguments[key] = (summary.get(f"{key}_sha") or "")[:8] or None
    run.model_details = {"config": config}
    for key, value in summary.get("configs", {}).get(run.task, {}).items():
        (run.task_arguments if DATA_ARGUMENTS.fullmatch(key) else run.task_details)[key] = value
    run.task_arguments["shots"] = summary.get("n-shot", {}).get(run.task)
    run.task_details |= {key: summary[key] for key in summary if not NO_SETTING.fullmatch(key)}
    run.task_details["version"] = summary.get("versions", {}).get(run.task)


def _read_results(run: Run, summary: dict[str, Any]) -> None:
    said = summary.get("higher_is_better", {}).get(run.task, {})
    run.is_higher_better = {name: bool(x) for name, x in said.items() if x is not None}
    run.is_higher_better.pop("perplexity", None)  # a sample holds its log-likelihood
    sizes = summary.get("n-samples", {}).get(run.task, {})
    run.size, run.planned = int(sizes.get("original", 0)), range(int(sizes.get("effective", 0)))
    for key, figure in summary.get("results", {}).get(run.task, {}).items():
        metric = tuple(key.split(",", 1))
        run.figures[metric] = run.figures[metric[:1]] = key, figure


_parse_once = functools.lru_cache(4)(parse_json)  # a results file may serve a thousand tasks


def lm_eval_run(path: Path, task: str, time: str, options: Options) -> Run:
    run = Run(path, path.resolve().parent.name, task, "doc_id")
    run.started = datetime.fromisoformat(time.replace("-", "")).timestamp()
    if beside := next(path.parent.glob(f"*_{time}.json"), None):
        summary = _parse_once(beside.read_bytes(), str(beside))
        _read_settings(run, summary)
        _read_results(run, summary)
    else:
        run.task_details["time"] = time
        run.notes.append(f"{path.name} has no results file, so its folder names the model.")
    with path.open("rb") as file:
        # Where the plan is known, a last line that was cut in two becomes a gap like the rest.
        whole = (line for line in file if not run.planned or line.endswith((b"\n", b"}")))
        lines = json_lines(path, progress(path, whole))
        run.entries = [_entry(run, at, line, options) for at, line in lines]
    if not run.entries:
        raise ValueError(f"{path} holds no samples")
    has_filters = all(len(metric) > 1 for metric in run.entries[0].values)
    if len({entry.id for entry in run.entries}) < len(run.entries) and not has_filters:
        raise ValueError(
            f"{path} has several lines for an example, and does not say which filter gave which; "
            "lm-evaluation-harness 0.4.7 and later do"
        )
    return run
