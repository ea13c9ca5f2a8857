"""The same workloads under pytest-benchmark, each peer's result checked against ours."""

import pytest

from benchmarks import THREADS, batch_workloads, job_workloads

WORKLOADS = batch_workloads.WORKLOADS | job_workloads.WORKLOADS


@pytest.fixture(scope="module", params=WORKLOADS)
def named_workload(request):
    work = WORKLOADS[request.param]()
    return request.param, work, work.ours(THREADS)


@pytest.mark.parametrize("contender", range(4))
def test_speed(benchmark, named_workload, contender):
    benchmark.group, work, ours = named_workload
    if contender > len(work.peers):
        pytest.skip("no further peer")
    label = benchmark.name = ["pacbound", *work.peers][contender]
    if contender:
        work.peers[label].check(ours, benchmark.pedantic(work.peers[label].run, rounds=2))
    else:
        assert repr(benchmark.pedantic(work.ours, (THREADS,), rounds=5)) == repr(ours)
