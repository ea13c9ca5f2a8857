"""Replicated, resumable simulations that show the theorems at work, and test the certificates.

An `Experiment` is a design, and `run` carries it out. The functions named after an experiment
only build its design, and most take your own data law (see `Law`) and hypothesis class::

    design = experiments.fast_rates(laws=[MyLaw()], make_class=MyClass)
    results = experiments.run(design, folder="results/mine")
    results.to_pandas(), results.plot()

The empirical minimiser is the rule with the fewest errors on the sample. A rule's excess risk is
its true risk minus the least possible. docs/experiments.md says what each experiment shows.
"""

import os
from typing import Any

from pacbound._base import checks
from pacbound.experiments._coverage.harness import coverage, exact_failure_rate
from pacbound.experiments._coverage.trials import Check, Trial
from pacbound.experiments._design import Experiment, Results
from pacbound.experiments._laws import IntervalLaw, Law, LinearLaw, MarginLaw
from pacbound.experiments._plane_laws import BoxLaw
from pacbound.experiments._running.runner import execute as _execute
from pacbound.experiments._studies import claims, deviations, heavy_tails
from pacbound.experiments._studies.classes import trees, vc_dimension
from pacbound.experiments._studies.rates import fast_rates, least_squares, toy
from pacbound.experiments._studies.selection import improvement, selection, widths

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

_TALKS: dict[str, Any] = {
    "localization": claims.localization,
    "adaptation": claims.adaptation,
    "improvement-rate": claims.improvement_rate,
    "heavy-tails": heavy_tails.heavy_tails,
    "deviations": deviations.deviations,
}
_NAMED: dict[str, Any] = {
    "toy": toy,
    "fast-rates": fast_rates,
    "selection": selection,
    "improvement": improvement,
    "widths": widths,
    "least-squares": least_squares,
    "vc-dimension": vc_dimension,
    "trees": trees,
    **_TALKS,
}


def named(name: str, **options: Any) -> Experiment:
    """Build the shipped experiment that ``pacbound experiment NAME`` runs.

    Parameters
    ----------
    name : str
        One of ``"toy"``, ``"fast-rates"``, ``"selection"``, ``"improvement"``, ``"widths"``,
        ``"least-squares"``, ``"vc-dimension"`` and ``"trees"``; or one of the talks' claims in
        docs/talks.md: ``"localization"``, ``"adaptation"``, ``"improvement-rate"``,
        ``"heavy-tails"`` and ``"deviations"``. An underscore may stand for a hyphen.
    **options : dict
        Passed to the function of that name, such as ``sizes`` and ``replications``. The claims
        take just those two.

    Returns
    -------
    Experiment
        The design, to pass to `run`.

    Examples
    --------
    >>> from pacbound import experiments
    >>> design = experiments.named("toy", sizes=[100, 1000], replications=5)
    >>> design.settings
    [{'n': 100}, {'n': 1000}]
    """
    checks.check_choice(name := name.replace("_", "-"), "the experiment", _NAMED)
    return _NAMED[name](**options)


def run(
    experiment: Experiment | str,
    *,
    folder: str | os.PathLike[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    progress: bool = True,
    trust_folder: bool = False,
) -> Results:
    """Carry out an experiment, or resume it from its folder.

    Parameters
    ----------
    experiment : Experiment or str
        The design, or a name that `named` knows, for that experiment at its defaults.
    folder : str or path, optional
        Where the replications are saved as they finish. It must be new, empty, or this
        experiment's own. By default nothing is saved.
    seed : int, default 0
        The root of all the replications' random streams.
    workers : int, optional
        By default this process starts on the work, and if that takes over a second, worker
        processes join it on the other CPUs. With 1 the work stays in this process. With more it
        all goes to so many workers, so a replication that crashes cannot take this one with it.
    client : distributed.Client, optional
        Your Dask cluster, to use in place of local processes.
    scheduler : str, optional
        The address of a Dask scheduler, to use in place of `client`.
    progress : bool, default True
        Whether to show a progress bar.
    trust_folder : bool, default False
        Whether to add to rows that other versions of pacbound or NumPy saved, without checking
        that these versions give the same. The table may then average over two methods.

    Returns
    -------
    Results
        The summary in ``.table``, and every observation in ``.rows``.

    Raises
    ------
    ValueError
        If `folder` holds another configuration, other files, or rows that these versions of
        pacbound and NumPy do not reproduce.
    ChildProcessError
        If workers keep dying on one replication, as for lack of memory.

    Notes
    -----
    Each replication of each setting has its own random stream, so the results do not depend on
    the workers, provided that a replication changes nothing which another reads. For the same
    reason BLAS and OpenMP have one thread in a replication. One may be started more than once.

    Only the replications that `folder` lacks are run, so after Ctrl-C or a kill the same call
    carries on. More replications or more settings extend a folder and reuse what it holds, and
    fewer read a part of it. It is refused to both add and drop settings, or to change the name,
    the seed, the parameters or your own ``replicate``. A change in a global variable, or in a
    function that yours calls, goes unnoticed: take a new folder then.

    A folder that holds all the rows opens under any version. Before rows are added to those of
    other versions, a sample of the old ones is computed again, and must come out the same. See
    docs/formats.md.

    Examples
    --------
    The second call runs only the seven replications that the first did not.

    >>> from pacbound import experiments
    >>> for count in (3, 10):
    ...     design = experiments.toy(sizes=[100], replications=count)
    ...     results = experiments.run(design, folder="toy", workers=1, progress=False)
    ...     print([row["test_errors"] for row in results.rows])
    [2, 4, 0]
    [2, 4, 0, 2, 1, 0, 0, 0, 0, 1]
    """
    design = named(experiment) if isinstance(experiment, str) else experiment
    return _execute(
        design,
        folder=folder,
        seed=seed,
        workers=workers,
        client=client,
        scheduler=scheduler,
        progress=progress,
        trust_folder=trust_folder,
    )
