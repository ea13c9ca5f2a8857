"""Carries out an experiment: finds what its folder lacks, has that run, and makes the table."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
import os
from collections.abc import Callable
from typing import Any

from pacbound._base import checks
from pacbound._base.memory import reserve
from pacbound._base.reports import lasting_bar, plain, printable
from pacbound._base.threads import check_workers
from pacbound.experiments._design import Experiment, Results
from pacbound.experiments._running.batches import Backlog, Batch, Job, Task, installed_versions
from pacbound.experiments._running.cluster import cluster_versions, connected, run_on_cluster
from pacbound.experiments._running.local import run_locally
from pacbound.experiments._running.store import Saved, Store
from pacbound.experiments._tables import Row, free_name, means

REPLICATION_BYTES = 1000  # for its task and one short row, as saved and as reported
ROUNDING = 1e-9  # the relative difference up to which two versions' numbers are the same

Runner = Callable[[Job, Backlog], None]


def _led_by_setting(setting: Row, number: int, row: Row, reserved: set[str]) -> Row:
    """A returned column that would overwrite a setting, or pass for one, gets another name."""
    lead = {**setting, "replication": number}
    for name, value in row.items():
        if name not in reserved:
            lead[name] = value
        elif name not in lead or plain(lead[name]) != plain(value):
            lead[free_name(name, {*reserved, *row}, "_returned")] = value
    return lead


def _agree(old: Any, new: Any) -> bool:
    """A new column does no harm: the table averages it over the rows that have it."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() <= new.keys() and all(_agree(old[name], new[name]) for name in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_agree, old, new))
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=ROUNDING) or (math.isnan(old) and math.isnan(new))
    return bool(old == new)


def _spot_checks(saved: Saved) -> list[Task]:
    """Of each setting's n replications by the same versions, the first sqrt(n).

    A change that escapes them is in about one row of sqrt(n) or fewer, so it moves a mean by about
    its standard error or less.
    """
    groups: dict[tuple[str, int], list[Task]] = {}
    for versions, rows in saved.items():
        for task in sorted(rows):
            groups.setdefault((versions, task[0]), []).append(task)
    firsts = (tasks[: math.ceil(math.sqrt(len(tasks)))] for tasks in groups.values())
    return sorted({task for tasks in firsts for task in tasks})


def _recheck(
    store: Store, saved: Saved, current: str, job: Job, run: Runner, shown: bool
) -> list[Batch]:
    """Refuses the saved rows of other versions, unless a sample of them comes out the same.

    Returns that sample, to be saved so that the next run need not repeat it.
    """

    def compare(rows: dict[Task, list[Row]]) -> None:
        for versions, held in others.items():
            for task in rows.keys() & held.keys():
                if not _agree(held[task], rows[task]):
                    doubt = f", and does not fully record {store.doubt}" if store.doubt else ""
                    raise ValueError(
                        f"{store.folder} holds rows from {printable(versions)}{doubt}; "
                        f"with {current}, {job.describe(task)} comes out differently. "
                        "Choose another folder, or pass trust_folder=True to use its rows "
                        "all the same"
                    )

    def keep(batch: Batch) -> None:
        compare(batch.rows)
        passed.append(batch)
        bar.update(len(batch.rows))

    others = {v: rows for v, rows in saved.items() if v != current or store.doubt}
    earlier = {} if store.doubt else saved.get(current, {})
    compare(earlier)
    passed: list[Batch] = []
    if tasks := [task for task in _spot_checks(others) if task not in earlier]:
        with lasting_bar("checking saved rows", len(tasks), 0, shown) as bar:
            run(job, Backlog(tasks, keep))
    return passed


def execute(
    experiment: Experiment,
    *,
    folder: str | os.PathLike[str] | None,
    seed: int,
    workers: int | None,
    client: Any,
    scheduler: str | None,
    progress: bool,
    trust_folder: bool,
) -> Results:
    seed, workers = checks.check_count(seed, "seed", 0), check_workers(workers)
    trust_folder = checks.check_flag(trust_folder, "trust_folder")
    if client is not None and scheduler is not None:
        raise ValueError("give client or scheduler, not both")
    counts = experiment._counts()
    what = f"keeping the rows of {sum(counts):,} replications"
    reserve(REPLICATION_BYTES * sum(counts), what, "let each replication average many trials")
    tasks = [(at, i) for at, count in enumerate(counts) for i in range(count)]
    store = None if folder is None else Store(folder, experiment, seed)
    saved, is_partial = store.load(counts) if store else ({}, False)
    numbers = store.numbers if store else range(len(counts))
    job = Job(experiment.replicate, experiment.settings, experiment.parameters, seed, numbers)
    done: dict[Task, list[Row]] = {}
    versions: set[str] = set()
    for saved_by, rows in sorted(saved.items()):
        if rows.keys() - done.keys():
            done = rows | done
            versions.add(saved_by)
    waiting = [task for task in tasks if task not in done]
    is_in_doubt = store is not None and bool(store.doubt)
    needs_check = saved and not trust_folder and (waiting or is_in_doubt)

    def keep(batch: Batch) -> None:
        if store:
            store.add(batch)
        done.update(batch.rows)
        versions.add(batch.versions)
        bar.update(len(batch.rows))

    with contextlib.ExitStack() as stack:
        run: Runner = functools.partial(run_locally, workers=workers)
        current = installed_versions()
        if (client is not None or scheduler is not None) and (waiting or needs_check):
            client = stack.enter_context(connected(client, scheduler))
            run = functools.partial(run_on_cluster, client=client)
            current = cluster_versions(client)
        checked = []
        if store and needs_check:
            checked = _recheck(store, saved, current, job, run, progress)
        if store and waiting:
            store.claim()
            job = dataclasses.replace(job, numbers=store.numbers)
            stack.callback(store.flush)  # also at Ctrl-C, and after an error
            for batch in checked:
                store.add(batch)
        label = printable(experiment.name)
        bar = stack.enter_context(lasting_bar(label, len(tasks), len(done), progress))
        if waiting:
            run(job, Backlog(waiting, keep))
    names = {name for setting in experiment.settings for name in setting}
    reserved = names | {"replication"}
    observed = [
        _led_by_setting(experiment.settings[at], number, row, reserved)
        for at, number in tasks
        for row in done[at, number]
    ]
    summarise = experiment.summarise or functools.partial(means, settings=names)
    return Results(
        experiment.name,
        seed,
        summarise(observed),
        observed,
        experiment.draw,
        is_partial,
        versions=tuple(sorted(versions)),
    )
