"""On a real cluster of worker processes, on loopback."""

import logging
import os

import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

import pacbound as pb
from pacbound import experiments, kernels
from pacbound._base import threads


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": logging.CRITICAL,
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def fatal_once(marker):
    """Returns a function that kills the first worker process to call it."""
    tester = os.getpid()

    def maybe_die():
        if os.getpid() != tester and not marker.exists():
            marker.touch()
            psutil.Process().kill()

    return maybe_die


def test_kernels(client, rng):
    x, energy, log_prior = rng.random((300, 25)) < 0.5, rng.random(1000), rng.normal(size=1000)
    lazy = da.from_array(x, chunks=((70, 0, 230), (10, 15)))
    np.testing.assert_array_equal(kernels.hamming_counts(lazy), kernels.hamming_counts(x))
    for a, b in [(lazy, x[:, :3]), (kernels.pack(x), lazy[:, :3]), (lazy, lazy[:, :3].rechunk(99))]:
        np.testing.assert_array_equal(
            kernels.hamming_counts(a, b), kernels.hamming_counts(x, x[:, :3])
        )
    for prior in (None, log_prior):
        found = kernels.log_partition(da.from_array(energy, 300), [0, 5, 1e4], prior)
        np.testing.assert_allclose(
            found, kernels.log_partition(energy, [0, 5, 1e4], prior), atol=1e-12
        )


@pytest.mark.parametrize("real", [False, True])
def test_certify_and_select(client, rng, real):
    x = 1.0 * (rng.random((400, 12)) < np.linspace(0.2, 0.6, 12))
    x[399, 11] = 0.5 if real else 1
    lazy = da.from_array(x, chunks=(150, 5))
    for method in ("auto", "seeger", "localized", "recursive"):
        found, expected = (
            pb.certify(data, method=method, scores=True, rng=0) for data in (lazy, x)
        )
        assert (found.index, found.bound) == (
            expected.index,
            pytest.approx(expected.bound, abs=1e-12),
        )
    for models in (None, np.arange(12) % 3):
        found, expected = (pb.select(data, models, scores=True, rng=0) for data in (lazy, x))
        np.testing.assert_array_equal(found.candidates, expected.candidates)
        np.testing.assert_allclose(found.chained, expected.chained, atol=1e-12)
    x[333, 7] = np.nan
    with pytest.raises(ValueError, match="NaN at row 333, column 7"):
        pb.certify(da.from_array(x, chunks=(150, 5)))


def test_a_worker_killed_while_counting(client, rng, tmp_path):
    x, maybe_die = rng.random((400, 12)) < 0.3, fatal_once(tmp_path / "died")

    def perilous(block, block_id):
        if block_id == (2, 1):
            maybe_die()
        return block

    lazy = da.from_array(x, chunks=(100, 6)).map_blocks(perilous, meta=x[:0, :0])
    assert pb.certify(lazy).to_dict() == pb.certify(x).to_dict()
    assert (tmp_path / "died").exists()


def test_replications_survive_a_killed_worker(client, tmp_path):
    maybe_die = fatal_once(tmp_path / "died")

    def replicate(setting, rng):
        if setting["step"] == 2:
            maybe_die()
        return {"value": rng.normal()}

    design = experiments.Experiment(
        name="mine", replicate=replicate, settings=[{"step": i} for i in range(4)], replications=5
    )
    alone = experiments.run(design, workers=1, progress=False)
    assert len({row["value"] for row in alone.rows}) == 20
    assert experiments.run(design, client=client, progress=False).rows == alone.rows
    assert (tmp_path / "died").exists()
    assert (
        experiments.run(design, scheduler=client.scheduler.address, progress=False).rows
        == alone.rows
    )


def test_a_task_does_not_start_threads_of_its_own(client):
    def cpus():
        os.environ.pop("OMP_NUM_THREADS", None)
        return threads.allowed_cpus()

    assert client.submit(cpus).result() == 1


@pytest.mark.parametrize("row", [1, 38])
def test_one_real_block_makes_the_whole_matrix_real(row):
    x = 1.0 * (np.arange(40)[:, None] % [3, 5] == 0)
    x[row : row + 2, 1] = 0.5  # the total stays whole
    found = pb.certify(da.from_array(x, chunks=(20, 2)), method="occam")
    assert (found.bound, found.statement) == (
        pb.certify(x, method="occam").bound,
        pb.certify(x, method="occam").statement,
    )
