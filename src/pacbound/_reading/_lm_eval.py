"""What lm-evaluation-harness writes with --log_samples.

A run leaves results_TIME.json, which names the model, and samples_TASK_TIME.jsonl for each task.
"""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Any

from pacbound._reading._limits import json_lines, parse_json
from pacbound._reading._options import Options
from pacbound._reading._progress import progress
from pacbound._reading._runs import Entry, Run, group_of

TIME = r"(\d{4}-\d\d-\d\dT[\d.-]+)"
SAMPLES_NAME = re.compile(rf"samples_(.+)_{TIME}\.jsonl")
RESULTS_NAME = re.compile(rf".+_{TIME}\.json")
# They do not change the model, or are secret. max_tokens, tokenizer and add_bos_token do change it.
PLUMBING = re.compile(
    r"key|(?<![be]os_)token(?!s|izer$)|secret|password|auth|header|url|device|batch|concurr|retries",
    re.IGNORECASE,
)


def is_results(path: Path) -> bool:
    return RESULTS_NAME.fullmatch(path.name) is not None


def samples_beside(results: Path) -> list[Path]:
    time = results.stem.rpartition("_")[2]
    return sorted(results.parent.glob(f"samples_*_{time}.jsonl"))


def _pairs(arguments: Any) -> dict[str, Any]:
    if isinstance(arguments, str):
        arguments = dict(pair.partition("=")[::2] for pair in arguments.split(",") if pair)
    return {k: v for k, v in (arguments or {}).items() if not PLUMBING.search(k)}


def _entry(place: str, line: dict[str, Any], task: str, options: Options) -> Entry:
    # In old versions a line did not list its metrics, nor name its filter.
    listed = line.get("metrics") or [key for key in line if key not in ("doc_id", "target")]
    kept = [line["filter"]] if "filter" in line else []
    values = {
        (metric, *kept): float("nan") if line.get(metric) is None else line[metric]
        for metric in listed
        if isinstance(line.get(metric), int | float | None)
    }
    group = group_of(options, task, line.get("doc"), line)
    return Entry(line["doc_id"], place, values, line.get("doc_hash"), group)


def lm_eval_run(path: Path, task: str, time: str, options: Options) -> Run:
    with path.open("rb") as file:
        lines = json_lines(path, progress(str(path), items=file))
        entries = [_entry(f"{path}, line {at}", line, task, options) for at, line in lines]
    if not entries:
        raise ValueError(f"{path} holds no samples")
    ids = Counter(entry.id for entry in entries)
    if max(ids.values()) > 1 and any(len(metric) == 1 for metric in entries[0].values):
        raise ValueError(
            f"{path} has several lines for an example, and does not say which filter gave which; "
            "lm-evaluation-harness 0.4.7 and later do"
        )
    run = Run(path.resolve().parent.name, task, {}, entries, "doc_hash")
    if (beside := next(path.parent.glob(f"*_{time}.json"), None)) is None:
        run.settings = {"time": time}
        run.notes.append(f"{path.name} has no results file, so its folder names the model.")
        return run
    summary = parse_json(beside.read_bytes(), str(beside))
    config = summary.get("config") or {}
    run.model = summary.get("model_name") or config.get("model") or run.model
    run.settings = _pairs(config.get("model_args")) | _pairs(config.get("gen_kwargs"))
    run.settings["shots"] = summary.get("n-shot", {}).get(task)
    for key in ("chat_template_sha", "system_instruction_sha"):
        run.settings[key.removesuffix("_sha")] = (summary.get(key) or "")[:8] or None
    directions = summary.get("higher_is_better", {}).get(task, {})
    run.are_losses = {metric for metric, is_higher in directions.items() if is_higher is False}
    if len(ids) < (expected := summary.get("n-samples", {}).get(task, {}).get("effective", 0)):
        run.notes.append(f"{path.name} holds {len(ids):,} of its run's {expected:,} examples.")
    return run
