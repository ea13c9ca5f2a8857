"""What each command does, on models' results or with an experiment. `_transduce` has one more."""

from __future__ import annotations

import importlib.util
from argparse import Namespace
from pathlib import Path
from typing import Any

import pacbound
from pacbound import plot
from pacbound.cli import _features, _inputs
from pacbound.cli._inputs import call
from pacbound.cli._output import save, show, tell

# The sample carries the direction, the range, the groups and the strata.
COMMON = "delta rng workers"
DESIGN = "largest_group stratum_weights"
EXIT_STATUS = {None: 0, "pass": 0, "fail": 1, "undecided": 3}  # by verdict
RESULTS = "pacbound-results"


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


def _output(results: Any, path: Path) -> Path:
    """A run of only some of what the folder holds must not replace the table or figure of all."""
    return path.with_stem(f"partial-{path.stem}") if results._is_partial else path


def _run(design: Any, arguments: Namespace) -> tuple[Any, Path]:
    from pacbound import experiments

    folder = arguments.folder or Path(RESULTS, design.name)
    options = {"folder": folder, "progress": not arguments.quiet}
    keywords = "seed workers scheduler trust_folder"
    results = call(experiments.run, arguments, keywords, design, **options)
    notes = [f"The table and each replication are saved in {folder}."]
    table = _output(results, folder / "table.csv")
    if results._is_partial:
        notes.append(f"The folder holds more than this run, whose table is {table.name}.")
    results.to_csv(table)
    show(results, notes, arguments)
    return results, folder


def _draw_results(results: Any, folder: Path, path: Path | None) -> None:
    if path or importlib.util.find_spec("matplotlib"):
        save(results.plot, path or _output(results, folder / "figure.png"))
    else:
        tell(["No figure was drawn: the extra pacbound[plot] installs Matplotlib."])


def _talks(arguments: Namespace) -> None:
    """Each claim gets a folder within the one given, and a figure named after it."""
    from pacbound import experiments

    folder, plot = arguments.folder or Path(RESULTS), arguments.plot
    for name in experiments._TALKS:
        own = {
            "name": name,
            "folder": folder / name,
            "plot": plot and plot.with_stem(f"{plot.stem}-{name}"),
        }
        experiment(Namespace(**vars(arguments) | own))


def experiment(arguments: Namespace) -> None:
    from pacbound import experiments

    if arguments.name == "talks":
        return _talks(arguments)
    design = call(experiments.named, arguments, "replications sizes", arguments.name)
    results, folder = _run(design, arguments)
    return _draw_results(results, folder, arguments.plot)


def coverage(arguments: Namespace) -> int:
    from pacbound import experiments

    design = call(experiments.coverage, arguments, "trials delta only")
    results, folder = _run(design, arguments)
    _draw_results(results, folder, arguments.plot)
    return int(not all(row["passed"] for row in results.table))
