"""The commands on models' results."""

from __future__ import annotations

from argparse import Namespace

import pacbound
from pacbound import plot
from pacbound.cli import _features, _inputs
from pacbound.cli._flags import call
from pacbound.cli._output import save, show, tell

# The sample carries the direction, the range, the groups and the strata.
COMMON = "delta rng workers"
DESIGN = "largest_group stratum_weights"
EXIT_STATUS = {None: 0, "pass": 0, "fail": 1, "undecided": 3}  # by verdict


def certify(arguments: Namespace) -> None:
    sample = _inputs.sample(arguments)
    result = call(pacbound.certify, arguments, f"{COMMON} {DESIGN} method", sample)
    show(result, sample.notes, arguments)
    save(lambda: plot.certificate(result), arguments.plot)


def compare(arguments: Namespace) -> None:
    sample = _inputs.sample(arguments)
    simultaneous = not arguments.full_delta
    result = call(pacbound.compare, arguments, COMMON, sample, simultaneous=simultaneous)
    show(result, sample.notes, arguments)
    save(lambda: plot.bounds(result), arguments.plot)


def select(arguments: Namespace) -> None:
    sample = _inputs.sample(arguments)
    models = arguments.models and [label.strip() for label in arguments.models.split(",")]
    result = call(pacbound.select, arguments, f"{COMMON} rule minimisers", sample, models)
    show(result, sample.notes, arguments)
    save(lambda: plot.chaining(result), arguments.plot)


def best_set(arguments: Namespace) -> None:
    sample = _inputs.sample(arguments)
    result = call(pacbound.best_set, arguments, f"{COMMON} {DESIGN} intervals", sample)
    show(result, sample.notes, arguments)
    save(lambda: plot.leaderboard(result), arguments.plot)


def rank(arguments: Namespace) -> None:
    if arguments.json and arguments.format != "text":
        raise ValueError("--json and --format cannot both be given")
    sample = _inputs.sample(arguments)
    keywords = f"{COMMON} {DESIGN} intervals"
    result = call(pacbound.rank, arguments, keywords, sample, certify_leader=True)
    if arguments.format == "text":
        show(result, sample.notes, arguments, result.to_text())
    elif arguments.format in ("markdown", "latex"):
        print(result.to_markdown() if arguments.format == "markdown" else result.to_latex())
        tell(sample.notes)
    else:
        print(result.to_csv(), end="")
        tell([f"Read {result.reading}.", *sample.notes, result.statement])
    save(lambda: plot.ranks(result), arguments.plot)


def difference(arguments: Namespace) -> int:
    if arguments.pair:
        sample = _inputs.sample(arguments, only=arguments.pair)
    elif len(arguments.files) == 2:
        sample = _inputs.sample(arguments, by_path=True)
    else:
        raise ValueError("name two models with --pair, or give two paths that hold one each")
    if sample.shape[1] != 2:
        raise ValueError(
            "a difference needs both its models, and one was dropped for its gaps; pass "
            "--missing drop-examples or --missing worst instead"
        )
    keywords = f"delta rng {DESIGN} margin"
    result = call(pacbound.difference, arguments, keywords, sample[0], sample[1])
    show(result, sample.notes, arguments)
    save(lambda: plot.difference(result), arguments.plot)
    return EXIT_STATUS[result.verdict]


def threshold(arguments: Namespace) -> None:
    values, y, positive, notes = _features.scored_data(arguments)
    keywords = "delta control level loss_range"
    result = call(pacbound.certify_threshold, arguments, keywords, values, y, positive=positive)
    show(result, notes, arguments)
    save(lambda: plot.threshold(result), arguments.plot)
