"""Replicated, resumable experiments that show the theorems at work, and the coverage harness.

    results = experiments.run("toy", folder="results/toy")
    results = experiments.run(experiments.fast_rates(laws=[MyLaw()], make_class=MyClass))

Worker processes import the calling script, so guard it with `if __name__ == "__main__":`.
"""

from typing import Any

from pacbound import _checks
from pacbound.experiments._classes import trees, vc_dimension
from pacbound.experiments._coverage import coverage, exact_failure_rate
from pacbound.experiments._design import Experiment, Results
from pacbound.experiments._laws import IntervalLaw, Law, LinearLaw, MarginLaw
from pacbound.experiments._plane_laws import BoxLaw
from pacbound.experiments._rates import fast_rates, least_squares, toy
from pacbound.experiments._runner import execute as _execute
from pacbound.experiments._selection import improvement, selection, widths
from pacbound.experiments._trials import Check, Trial

__all__ = [
    "BoxLaw",
    "Check",
    "Experiment",
    "IntervalLaw",
    "Law",
    "LinearLaw",
    "MarginLaw",
    "Results",
    "Trial",
    "coverage",
    "exact_failure_rate",
    "fast_rates",
    "improvement",
    "least_squares",
    "named",
    "run",
    "selection",
    "toy",
    "trees",
    "vc_dimension",
    "widths",
]

_NAMED: dict[str, Any] = {
    "toy": toy,
    "fast-rates": fast_rates,
    "selection": selection,
    "improvement": improvement,
    "widths": widths,
    "least-squares": least_squares,
    "vc-dimension": vc_dimension,
    "trees": trees,
}


def named(name: str, **options: Any) -> Experiment:
    """The shipped experiment that `pacbound experiment NAME` runs."""
    _checks.check_choice(name := name.replace("_", "-"), "the experiment", _NAMED)
    return _NAMED[name](**options)


def run(
    experiment: Experiment | str,
    *,
    folder: Any = None,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Runs every replication that `folder` does not hold yet, saving each as it finishes.

    The engine is a Dask `client`, or the `scheduler` at an address, or else `workers` local
    processes; workers=1 stays in this process and needs no Dask. Each replication has its own seed
    stream, so the results are the same on all of them. More replications or more settings extend a
    folder; one that holds another configuration is refused.
    """
    design = named(experiment) if isinstance(experiment, str) else experiment
    return _execute(design, folder, seed, workers, client, scheduler, progress)
