"""From the flags and the files to a sample."""

from __future__ import annotations

import dataclasses
from argparse import Namespace
from typing import Any

from pacbound._inference.data import Sample
from pacbound._reading import Options, read_sample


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
