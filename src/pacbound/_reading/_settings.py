"""Which settings of a run may matter, and how one is shown without giving a secret away."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pacbound._reading._runs import digest, short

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
Flat = dict[str, str]  # values as text, by their dotted names


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, item in value.items():
            if key != "params_passed":  # Inspect's copy of some of the params
                yield from _leaves(item, short(f"{name}.{key}" if name else str(key)))
    elif value not in (None, []):
        yield name, re.sub(" at 0x[0-9a-fA-F]+", "", str(value))  # a function's address


def flat(settings: dict[str, Any], ignored: Sequence[Any], of_task: bool = False) -> Flat:
    """Those that may matter. A task's own argument may, even if it is called timeout."""
    patterns = [SEEDS_AND_SECRETS] if of_task else [SEEDS_AND_SECRETS, SERVING, RUNNING]
    patterns += [re.compile(rf"(.*\.)?{re.escape(str(name))}(\..*)?") for name in ignored]
    leaves = list(itertools.islice(_leaves(settings), MOST_SETTINGS))
    if len(leaves) == MOST_SETTINGS:
        leaves.append(("others", digest(settings)[:8]))
    return {k: v for k, v in leaves if not any(x.fullmatch(k) for x in patterns)}


def differing(settings: Iterable[Flat]) -> set[str]:
    every = list(settings)
    return {name for name in set().union(*every) if len({x.get(name) for x in every}) > 1}


def labels(name: str, settings: Iterable[Flat]) -> list[str]:
    """name=value for each. Values that may be private are only numbered."""
    values, shown, hidden = [x.get(name, "None") for x in settings], {}, 0
    for value in sorted(set(values)):
        is_private = PRIVATE_NAME.search(name) or PRIVATE_VALUE.search(value)
        if is_private and not HARMLESS_VALUE.fullmatch(value):
            hidden += 1
            shown[value] = f"#{hidden}"
    return [f"{name}={shown.get(value, value)}" for value in values]
