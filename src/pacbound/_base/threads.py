"""Runs GIL-free tiles on short-lived threads.

No pool outlives a call, so forking is safe. The calling thread works too and returns to Python
after every tile, which is where Ctrl-C is noticed. A tile that may run for long calls
`stop_if_abandoned` now and then, so that the other threads stop too.

Nothing here relies on the GIL: each step on shared state is one call that CPython makes atomic.
"""

from __future__ import annotations

import _thread
import collections
import contextlib
import ctypes
import math
import operator
import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pacbound._base.machine import allowed_cpus

Tile = TypeVar("Tile")
Value = TypeVar("Value")

# The threads now inside a parallel call, and the locks of those about to start. Concurrent calls
# share the CPUs through this.
_busy: set[object] = set()

# For each of those threads, the number of its tile and the failures of its call so far.
_tiles_in_hand: dict[int, tuple[int, dict[int, BaseException]]] = {}
INTERRUPTION = -1  # the number under which Ctrl-C is recorded, before every tile's failure
SECONDS_BETWEEN_WAKINGS = 0.05  # on Windows, Ctrl-C does not end a wait for a lock

# Waking another CPU and joining its thread take up to half a millisecond.
SECONDS_PER_THREAD = 1e-3
_seconds_per_tile: dict[object, float] = {}  # by the code of the task
_libc = ctypes.PyDLL(None) if sys.platform == "linux" else None  # a PyDLL keeps the GIL
_can_place = hasattr(_libc, "pthread_setaffinity_np") and hasattr(_libc, "sched_getcpu")


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_busy.clear)
    os.register_at_fork(after_in_child=_tiles_in_hand.clear)


class _Abandoned(Exception):
    """An earlier failure will be raised, so this tile's result is of no use."""


def stop_if_abandoned() -> None:
    index, failures = _tiles_in_hand.get(_thread.get_ident(), (0, {}))
    if failures and min(failures.copy()) < index:  # a copy, since other threads may add to it
        raise _Abandoned


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` that cover range(length)."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def block_pairs(
    downs: list[slice], acrosses: list[slice], upper: bool
) -> list[tuple[slice, slice]]:
    """The tiles of a matrix. With `upper`, none below the diagonal, and those on it last: they are
    half the work, which evens out the end."""
    pairs = [(d, a) for d in downs for a in acrosses if not upper or a.start >= d.start]
    return sorted(pairs, key=lambda pair: pair[0] == pair[1]) if upper else pairs


def check_workers(workers: int | None) -> int | None:
    if workers is None or workers == -1:
        return None
    if not hasattr(workers, "__index__") or operator.index(workers) < 1:
        raise ValueError(f"workers must be a positive integer or None, not {workers!r}")
    return operator.index(workers)


def shared_spans(length: int, least: int, most: int, workers: int | None) -> list[slice]:
    """As many spans for each thread, at least two, where that leaves them `least` to `most` long.

    It is only for work whose result cannot depend on where the spans end.
    """
    threads = check_workers(workers) or allowed_cpus()
    each = max(math.ceil(length / (threads * max(most, 1))), 2)
    return spans(length, max(math.ceil(length / (threads * each)), least))


def map_tiles(
    task: Callable[[Tile], Value], tiles: Sequence[Tile], workers: int | None
) -> list[Value]:
    """[task(tile) for tile in tiles], in parallel. Of several failures the first is raised."""
    workers = check_workers(workers)
    if len(tiles) <= 1:
        return [task(tile) for tile in tiles]
    if _thread.get_ident() in _busy:  # a tile of an outer call, which has the threads already
        return _within_a_tile(task, tiles)
    if workers is None:
        workers = allowed_cpus() - len(_busy)
    if workers <= 1:
        return [task(tile) for tile in tiles]
    return _on_enough_threads(task, tiles, workers)


def _on_enough_threads(
    task: Callable[[Tile], Value], tiles: Sequence[Tile], workers: int
) -> list[Value]:
    """Takes only the threads that the remaining tiles can keep busy, going by the latest ones.

    Those may be from an earlier call. If that misleads, the first tile here corrects it.
    """
    code = getattr(getattr(task, "func", task), "__code__", None)
    durations: list[float] = []

    def timed(tile: Tile) -> Value:
        start = time.perf_counter()
        result = task(tile)
        durations.append(time.perf_counter() - start)
        return result

    results: list[Value] = []
    seconds = _seconds_per_tile.get(code, math.inf)
    while left := len(tiles) - len(results):
        threads = int(min(workers, left, seconds * left / SECONDS_PER_THREAD))
        if threads > 1:
            results += _in_parallel(timed, tiles[len(results) :], threads)
        else:
            results.append(timed(tiles[len(results)]))
            seconds = durations[-1]
    _seconds_per_tile[code] = sum(durations) / len(durations)
    return results


def _within_a_tile(task: Callable[[Tile], Value], tiles: Sequence[Tile]) -> list[Value]:
    results = []
    for tile in tiles:
        stop_if_abandoned()
        results.append(task(tile))
    return results


def _in_parallel(task: Callable[[Tile], Value], tiles: Sequence[Tile], workers: int) -> list[Value]:
    results: list[Any] = [None] * len(tiles)
    failures: dict[int, BaseException] = {}
    # Without the GIL, an iterator could give two threads the same tile. Each thread ends at a None.
    pending = collections.deque([*range(len(tiles)), *[None] * workers])
    finished: set[_thread.LockType] = set()

    def work() -> None:
        thread = _thread.get_ident()
        while not failures and (index := pending.popleft()) is not None:
            try:
                _tiles_in_hand[thread] = index, failures
                results[index] = task(tiles[index])
            except BaseException as error:
                failures[index if isinstance(error, Exception) else INTERRUPTION] = error
            finally:
                _tiles_in_hand.pop(thread, None)

    def assist(running: _thread.LockType) -> None:
        try:
            _busy.add(_thread.get_ident())
            _busy.discard(running)
            with starting:
                placement.set_free()
            work()
        finally:
            _busy.discard(_thread.get_ident())
            finished.add(running)
            running.release()

    def wait_for(helpers: list[_thread.LockType]) -> None:
        for running in helpers:
            while running not in finished:
                running.acquire(timeout=SECONDS_BETWEEN_WAKINGS)

    helpers = [_thread.allocate_lock() for _ in range(workers - 1)]
    placement, starting = Placement(), _thread.allocate_lock()
    claimed, started = {_thread.get_ident(), *helpers}, []
    try:
        _busy.update(claimed)
        with starting:
            for running in helpers:
                running.acquire()
                # threading.Thread would make the caller wait until the new thread is scheduled.
                thread = _thread.start_new_thread(assist, (running,))
                started.append(running)
                placement.send_away(thread)
        work()
        _busy.difference_update(claimed)
        wait_for(started)
    except BaseException as interruption:
        failures[INTERRUPTION] = interruption
        _tiles_in_hand.pop(_thread.get_ident(), None)
        _busy.difference_update(claimed)
        wait_for(started)
    if failures:
        raise failures[min(failures)]
    return results


class Placement:
    """Starts the helper threads of one call on other CPUs than their caller's.

    After an idle spell, Linux often queues a new thread behind the one that made it, and moves it
    only milliseconds later. A short call has ended by then, and was slower than on one thread.
    The system may refuse either step, which only costs time.
    """

    def __init__(self) -> None:
        self._allowed = os.sched_getaffinity(0) if _can_place else set()
        others = self._allowed - {_libc.sched_getcpu()} if _libc and _can_place else set()
        words = max(others, default=0) // 64 + 1
        self._mask = sum(1 << cpu for cpu in others).to_bytes(8 * words, "little")
        self._has_others = bool(others)

    def send_away(self, thread: int) -> None:
        """From the caller. The thread must not be able to end meanwhile."""
        if _libc and self._has_others:
            size = ctypes.c_size_t(len(self._mask))
            _libc.pthread_setaffinity_np(ctypes.c_void_p(thread), size, self._mask)

    def set_free(self) -> None:
        """From the helper, once it runs, so that nothing which it starts inherits the limit."""
        if self._has_others:
            with contextlib.suppress(OSError):
                os.sched_setaffinity(0, self._allowed)
