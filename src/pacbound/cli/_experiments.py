"""The commands that run experiments."""

from __future__ import annotations

import importlib.util
from argparse import Namespace
from pathlib import Path
from typing import Any

from pacbound.cli._flags import call
from pacbound.cli._output import save, show, tell

RESULTS = "pacbound-results"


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
