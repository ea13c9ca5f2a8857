"""Inside another program: its limit on threads, and its own threads, with or without the GIL."""

import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import pacbound as pb
from pacbound import bounds, classes, kernels
from pacbound._base import machine, threads

CALLERS = 8


@pytest.fixture
def four_cpus(monkeypatch):
    monkeypatch.setattr(machine, "_affinity", lambda: 4)
    monkeypatch.setattr(machine, "_container_quota", lambda: np.inf)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def listed():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "pacbound"]


def test_threadpoolctl_keeps_the_kernels_on_their_caller(four_cpus, monkeypatch, rng):
    started, in_parallel = [], threads._in_parallel

    def recorded(task, tiles, workers):
        started.append(workers)
        return in_parallel(task, tiles, workers)

    monkeypatch.setattr(threads, "_in_parallel", recorded)
    edges = rng.random((500, 500))
    for limit, expected in [(1, set()), (2, {2}), (None, {4})]:
        started.clear()
        with threadpool_limits(limit):
            kernels.floyd_warshall(edges)
        assert {workers for workers in started if workers >= max(started)} == expected
    with threadpool_limits(1):
        kernels.floyd_warshall(edges, workers=3)
    assert started[-1] == 3


def test_limits_nest_and_leave_nothing_behind(four_cpus, monkeypatch):
    assert listed() == [4]
    with threadpool_limits(3):
        with threadpool_limits(1, user_api="pacbound"):
            assert listed() == [1]
        with threadpool_limits(1, user_api="blas"):
            assert listed() == [3]
        with threadpool_limits(99):
            assert listed() == [4]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with threadpool_limits(2):
        assert machine.allowed_cpus() == 2
    assert machine.allowed_cpus() == 1
    monkeypatch.setattr(machine, "_affinity", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert machine.allowed_cpus() == 16


def test_each_tile_goes_to_one_thread():
    taken = []
    threads.map_tiles(taken.append, range(100_000), CALLERS)
    assert sorted(taken) == list(range(100_000))


@pytest.mark.parametrize("workers", [None, 3])
def test_eight_callers_get_the_serial_results(rng, workers):
    """They share their inputs, and objects that fill their caches on first use."""
    x = rng.random((1500, 420))
    cost = x[:, 0] - 0.5

    def calls(workers):
        bits, stumps = kernels.pack(x < 0.3), classes.Stumps(x[:, :40], workers=workers)
        trees = classes.Trees(x[:, :4], 3, bins=8, workers=workers)
        return [
            lambda: kernels.hamming_counts(bits, workers=workers),
            lambda: kernels.nearest(bits, k=3, workers=workers),
            lambda: kernels.column_distances(x, x[:, :30], "squared", workers=workers),
            lambda: kernels.logsumexp(x, 0, workers=workers),
            lambda: kernels.log_partition(x.ravel(), np.arange(40), workers=workers),
            lambda: kernels.floyd_warshall(x[:420], workers=workers),
            lambda: kernels.gaffke_tail(x - 0.52, workers=workers),
            lambda: bounds.kl_inverse(x[:200], 0.1, workers=workers),
            lambda: stumps.marginals(cost),
            lambda: stumps.n_dichotomies,
            lambda: trees.argmin(cost).labels,
            lambda: trees.log_partition(cost),
            lambda: pb.certify(bits, method="win_share", rng=0, workers=workers).bound,
            lambda: pb.rank(x[:, :40], workers=workers).worst_rank,
        ]

    together = threading.Barrier(CALLERS)

    def at_once(call):
        together.wait(120)
        return call()

    with ThreadPoolExecutor(CALLERS) as pool:
        for shared, serial in zip(calls(workers), calls(1), strict=True):
            results, expected = list(pool.map(at_once, [shared] * CALLERS)), serial()
            for found in results:
                np.testing.assert_array_equal(found, expected)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_the_gil_stays_off():
    code = """
import sys, pacbound, pacbound.capi, pacbound.jit, pacbound.experiments
pacbound.certify([[0, 1]])
pacbound._base.memory.available_bytes()
print(sys._is_gil_enabled())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
