"""From flags and files to a sample, and from the library's keywords in messages back to flags."""

from __future__ import annotations

import dataclasses
import re
from argparse import Namespace
from collections.abc import Callable
from typing import Any, TypeVar

from pacbound._evaluation.options import Options
from pacbound._evaluation.read import read_sample
from pacbound._inference.data.sample import Sample

Answer = TypeVar("Answer")
FLAG_OF_KEYWORD = {"groups": "group", "strata": "stratum", "rng": "seed"}  # where they differ
KEYWORD = re.compile(
    r"(?<![^\s(])(?P<keyword>[a-z_]+)=(?P<value>'[\w-]+'|True|False)?(?![\w'])"  # pass rule='x'
    r"|(?<!\S)(?P<bare>[a-z]+_[a-z_]+\b|^[a-z]+(?= must| has| '))"  # lie in loss_range; delta must
)


def options(arguments: Namespace, **others: Any) -> Options:
    flags = {f.name: getattr(arguments, f.name, None) for f in dataclasses.fields(Options)}
    given = {name: value for name, value in flags.items() if value is not None}
    return Options(**given | others, are_flags=True)


def sample(arguments: Namespace, **others: Any) -> Sample:
    found = read_sample(arguments.files, options(arguments, **others))
    if found.scores is None:
        raise ValueError(
            "the results do not say which way is better; pass --scores if higher is, as where 1 "
            "means correct, or --no-scores if lower is, as where 1 means an error"
        )
    return found


def in_flags(message: str, arguments: Namespace) -> str:
    """Only the keywords that this command has as flags are rewritten."""

    def flag(found: re.Match[str]) -> str:
        keyword, value = found["keyword"] or found["bare"], found["value"]
        name = FLAG_OF_KEYWORD.get(keyword, keyword)
        if name not in arguments:
            return found[0]
        name = name.replace("_", "-")
        if value in (None, "True"):
            return f"--{name}"
        return f"--no-{name}" if value == "False" else f"--{name} {value[1:-1]}"

    return KEYWORD.sub(flag, message)


def call(
    function: Callable[..., Answer], arguments: Namespace, keywords: str, *data: Any, **others: Any
) -> Answer:
    """Passes the flags for `keywords` that were given, and words a refusal in flags."""
    flags = {name: getattr(arguments, FLAG_OF_KEYWORD.get(name, name)) for name in keywords.split()}
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return function(*data, **given, **others)
    except (ValueError, TypeError) as error:
        raise ValueError(in_flags(str(error), arguments)) from error
