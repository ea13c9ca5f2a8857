"""Which runs are one model, and which are on one task. Runs are different unless they agree."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pacbound._base.reports import listing
from pacbound._evaluation.logs.runs import Run, digest, grouped, short
from pacbound._evaluation.options import Options

URL = re.compile(r"\w+://\S*")

# The settings that are known not to matter, by their dotted names: seeds and credentials anywhere;
SEEDS_AND_SECRETS = re.compile(
    r"(.*\.)?((random_|numpy_|torch_|fewshot_)?seed|[\w-]*(api|access|secret)[_-]?key|password"
    r"|authorization|header|(|hf_|api_|access_|(use_)?auth_)token)",
    re.IGNORECASE,
)
# how the model is served, in each place where a tool records that;
SERVING = re.compile(
    r"(config\.|plan\.config\.|metadata\.)?(model_\w+\.|gen_kwargs\.)?(device(_map)?|max_retries"
    r"|(max_)?batch(_sizes?)?|num_concurrent|(max|adaptive)_connections|(\w+_)?timeout)"
)
# and which examples are run, how often, and how they are logged.
RUNNING = re.compile(
    r"config\.(limit|sample_(id|shuffle)|epochs(_reducer)?|log_\w+|score_display|bootstrap_iters"
    r"|use_cache|max_(samples|tasks|subprocesses|sandboxes)|(fail|retry)_on_error|continue_on_fail)"
)
PRIVATE_NAME = re.compile(
    r"(?i)key|token(?!izer)|secret|pass|auth|cred|header|cookie|ur[li]|host|env"
)
# An address, a list of arguments, a provider's key, or more than fits in a name.
PRIVATE_VALUE = re.compile(r"://|:\d+(/|$)|(\d+\.){3}\d|[@=\n]|\b(sk|hf|gsk|xai)[-_]\w{8}|.{101}")
HARMLESS_VALUE = re.compile(r"None|True|False|-?\d{1,7}(\.\d+)?|<[^:]{1,30}>")
MOST_SETTINGS = 2000  # of a run, that are compared one by one
Settings = dict[str, str]  # values as text, by their dotted names


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, item in value.items():
            if key != "params_passed":  # Inspect's copy of some of the params
                yield from _leaves(item, short(f"{name}.{key}" if name else str(key)))
    elif value not in (None, []):
        yield name, re.sub(" at 0x[0-9a-fA-F]+", "", str(value))  # a function's address


def _flat(settings: dict[str, Any], ignored: Sequence[Any], of_task: bool = False) -> Settings:
    """Those that may matter. A task's own argument may, even if it is called timeout."""
    patterns = [SEEDS_AND_SECRETS] if of_task else [SEEDS_AND_SECRETS, SERVING, RUNNING]
    patterns += [re.compile(rf"(.*\.)?{re.escape(str(name))}(\..*)?") for name in ignored]
    leaves = list(itertools.islice(_leaves(settings), MOST_SETTINGS))
    if len(leaves) == MOST_SETTINGS:
        leaves.append(("others", digest(settings)[:8]))
    return {k: v for k, v in leaves if not any(x.fullmatch(k) for x in patterns)}


def _differing(settings: Iterable[Settings]) -> set[str]:
    every = list(settings)
    return {name for name in set().union(*every) if len({x.get(name) for x in every}) > 1}


def _labels(name: str, settings: Iterable[Settings]) -> list[str]:
    """name=value for each. Values that may be private are only numbered."""
    values, shown, hidden = [x.get(name, "None") for x in settings], {}, 0
    for value in sorted(set(values)):
        is_private = PRIVATE_NAME.search(name) or PRIVATE_VALUE.search(value)
        if is_private and not HARMLESS_VALUE.fullmatch(value):
            hidden += 1
            shown[value] = f"#{hidden}"
    return [f"{name}={shown.get(value, value)}" for value in values]


class _TaskVariant(NamedTuple):
    """A task under one choice of its arguments."""

    arguments: Settings
    size: int
    questions: set[str]
    answers: set[tuple[str, ...]]  # each with its id

    @classmethod
    def of(cls, runs: list[Run], arguments: Settings) -> _TaskVariant:
        contents = [entry.content for run in runs for entry in run.entries if entry.content]
        return cls(arguments, runs[0].size, {x[0] for x in contents}, {x[1:] for x in contents})

    def has_other_examples(self, other: _TaskVariant) -> bool:
        """A run of fewer examples does not count: the data set must be another."""
        fewest = min(len(self.questions), len(other.questions))
        if 2 * len(self.questions & other.questions) >= fewest:
            n_different = len(_differing([self.arguments, other.arguments]))
            return self.size != other.size and n_different == 1
        # The same ids with the same varied answers are one set of questions, in other words.
        shared = self.answers & other.answers
        return len(shared) < fewest or len({answer[:-1] for answer in shared}) < 2


def _named(name: str, shown: list[str]) -> str:
    return f"{name} ({', '.join(shown)})" if shown else name


def _data_arguments(runs: list[Run], arguments: dict[Run, Settings]) -> list[str]:
    """Of one task: those that change its examples wherever they differ."""
    alike = grouped(runs, lambda run: frozenset(arguments[run].items()))
    variants = [_TaskVariant.of(own, arguments[own[0]]) for own in alike]
    changing, keeping = set[str](), set[str]()
    for first, second in itertools.combinations(variants, 2):
        names = _differing([first.arguments, second.arguments])
        (changing if first.has_other_examples(second) else keeping).update(names)
    return sorted(changing - keeping)


def name_tasks(runs: list[Run]) -> None:
    """An argument that changes the examples makes another task."""
    arguments = {run: _flat(run.task_arguments, (), of_task=True) for run in runs}
    for alike in grouped(runs, lambda run: run.task):
        names = _data_arguments(alike, arguments)
        shown = [_labels(name, map(arguments.__getitem__, alike)) for name in names]
        for at, run in enumerate(alike):
            run.task_name = _named(run.task, [label[at] for label in shown])


def _differences(runs: list[Run], options: Options, in_detail: bool) -> Iterator[list[str]]:
    """For each setting in which the runs differ, the label of each run."""
    of_model, of_task = {}, {}
    for run in runs:
        model = run.model_details if in_detail else run.model_arguments
        task = run.task_details if in_detail else run.task_arguments
        of_model[run] = _flat(model, options.ignore)
        of_task[run] = _flat(task, options.ignore, of_task=not in_detail)
    on_one_task = grouped(runs, lambda run: run.task_name)
    for settings, compared in ((of_model, [runs]), (of_task, on_one_task)):
        names = set().union(*(_differing(map(settings.__getitem__, alike)) for alike in compared))
        yield from (_labels(name, settings.values()) for name in sorted(names))


def name_models(runs: list[Run], options: Options) -> None:
    """Runs that differ are named by every argument that does, and by as few details as serve."""
    bare = {run: URL.sub("<url>", run.model) for run in runs}
    shown: dict[Run, list[str]] = {run: [] for run in runs}
    for in_detail in (False, True):
        for alike in grouped(runs, lambda run: (bare[run], *shown[run])):
            for label in _differences(alike, options, in_detail):
                before = [tuple(shown[run]) for run in alike]
                if in_detail and len(set(zip(before, label, strict=True))) == len(set(before)):
                    continue
                for run, own in zip(alike, label, strict=True):
                    shown[run].append(own)
    for run in runs:
        run.model_name = _named(bare[run], sorted(shown[run]))
    for name, run in {run.model_name: run for run in runs if "=#" in run.model_name}.items():
        run.notes.append(f"{name} is the model in {run.path.name}.")


def check_one_model(path: str, names: list[str]) -> None:
    if len(names) > 1:
        raise ValueError(
            f"{path} holds the models {listing(names)}; choose two with --pair, or name a setting "
            "that does not matter with --ignore"
        )
