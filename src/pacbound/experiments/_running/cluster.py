"""Runs replications on the caller's Dask cluster, in batches."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Iterator, Sequence
from typing import Any

from pacbound._base.extras import optional
from pacbound._base.machine import one_thread
from pacbound.experiments._running.batches import Backlog, Batch, Job, Task, installed_versions

BATCHES_PER_THREAD = 2  # one runs while the other travels


@contextlib.contextmanager
def connected(client: Any, scheduler: str | None) -> Iterator[Any]:
    """The caller's client, which stays open, or one of our own."""
    if client is not None:
        yield client
    else:
        with optional("distributed").Client(scheduler, set_as_default=False) as own:
            yield own


def cluster_versions(client: Any) -> str:
    return client.submit(installed_versions, pure=False).result()


def _run(job: Job, tasks: Sequence[Task]) -> Batch:
    with one_thread("blas"), one_thread("openmp"):  # as in every other way of running
        return job(tasks)


def run_on_cluster(job: Job, backlog: Backlog, client: Any) -> None:
    import cloudpickle

    distributed = optional("distributed")
    # As a task, the job is sent once, and is made again if the workers that hold it die.
    remote_job = client.submit(pickle.loads, cloudpickle.dumps(job), pure=False)
    running: dict[Any, list[Task]] = {}
    arrivals = distributed.as_completed(loop=client.loop)
    try:
        while not backlog.is_over:
            # Asked each time, since a cluster may grow while it works.
            places = BATCHES_PER_THREAD * max(sum(client.nthreads().values()), 1)
            while len(running) < places and (tasks := backlog.take(backlog.share(places))):
                future = client.submit(_run, remote_job, tasks, pure=False)
                running[future] = tasks
                arrivals.add(future)
            for future in arrivals.next_batch():
                tasks = running.pop(future)
                try:
                    backlog.finish(tasks, future.result())
                except distributed.KilledWorker:  # Dask has tried several times
                    if len(tasks) == 1:
                        raise job.death(tasks[0]) from None
                    backlog.put_back(tasks, after_death=True)
    finally:
        client.cancel([*running, remote_job])
