"""Work that cannot end is refused or can be stopped, and bad input gets a message of its own."""

import json
import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import pacbound as pb
from pacbound import classes, cli, experiments, kernels
from pacbound._base import reports

HERE = {"workers": 1, "progress": False}


def test_a_sparse_graph_has_no_edge_where_it_has_no_entry():
    graph = sparse.coo_array(([2.0, 0.0], ([0, 1], [1, 2])), shape=(3, 3))
    expected = [[0, 2, 2], [np.inf, 0, 0], [np.inf, np.inf, 0]]
    for form in (graph, graph.tocsr()):
        assert kernels.floyd_warshall(form).tolist() == expected


def test_a_frame_with_other_nodes_in_its_columns_is_refused():
    with pytest.raises(ValueError, match="by name"):
        kernels.floyd_warshall(pd.DataFrame(np.ones((2, 2)), ["a", "b"], ["b", "c"]))


def test_distances_refuse_integers_that_would_be_rounded():
    with pytest.raises(ValueError, match="exact in float64"):
        kernels.column_distances(np.array([[2**60, 2**60 + 1]]), metric="absolute")


@pytest.mark.parametrize("function", [kernels.gibbs, kernels.gibbs_weights])
def test_energies_whose_span_overflows(function):
    with pytest.raises(ValueError, match="energy"):
        function([1e308, -1e308], 0.0)


def test_a_tree_search_counts_its_labels_and_nodes(rng):
    with pytest.raises(kernels.TooLargeError, match="100,000"):
        classes.Trees(rng.random((10**5, 3)), 2).best_tree(np.arange(10**5).astype(str))
    with pytest.raises(kernels.TooLargeError, match="depth 26"):
        classes.Trees(np.arange(50) % 2, 26)


def test_rectangles_do_not_depend_on_which_side_is_long(rng):
    X, cost = np.column_stack([rng.permutation(60), rng.integers(3, size=60)]), rng.normal(size=60)
    tall, wide = classes.Rectangles(X), classes.Rectangles(X[:, ::-1])
    assert tall.log_partition(cost) == pytest.approx(wide.log_partition(cost))
    np.testing.assert_allclose(tall.marginals(cost), wide.marginals(cost))
    for cls, points in ((tall, X), (wide, X[:, ::-1])):
        np.testing.assert_array_equal(cls.argmin(cost).predict(points), tall.argmin(cost).labels)


def test_a_tail_with_thousands_of_tiny_terms_ends():
    assert kernels.gaffke_tail(np.r_[1, [1e-9] * 5000, [-1e-9] * 5000]) == pytest.approx(1)


LONG_CALLS = {
    "many labels": "classes.Trees(rng.random((20_000, 12)), 3).best_tree(np.arange(20_000) % 300)",
    "many features": "classes.Trees(rng.random((20_000, 600)), 3).argmin(rng.normal(size=20_000))",
    "many draws": "classes.rademacher(classes.Rectangles(rng.random((1200, 2))), 10**6)",
    "a spectrum": "X = rng.random((9999, 20)); "
    "classes.error_spectrum(classes.Trees(X, 3), X[:, 0] < X[:, 1])",
}


@pytest.mark.parametrize("call", LONG_CALLS)
@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_search_of_hours_can_be_interrupted(call, threads):
    code = f"""
import signal, threading, numpy as np
from pacbound import classes
rng = np.random.default_rng(0)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(2, signal.raise_signal, [signal.SIGINT]).start()
{LONG_CALLS[call]}
"""
    environment = os.environ | {"OMP_NUM_THREADS": threads}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, timeout=120
    )
    assert done.stderr.rstrip().endswith(b"KeyboardInterrupt")


def test_more_replications_than_fit_in_memory():
    with pytest.raises(kernels.TooLargeError, match="replications"):
        experiments.run(experiments.toy(replications=10**12), **HERE)


def constant(setting, rng):
    return {"value": 1.0, "who": "a\x1b[2Jb"}


@pytest.mark.parametrize("content", [{}, [1], None, "rows"])
def test_a_damaged_replication_is_named(tmp_path, content):
    design = experiments.Experiment(name="a", replicate=constant)
    experiments.run(design, folder=tmp_path, **HERE)
    (tmp_path / "replications" / "0000-000000.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=r"0000-000000.json is damaged"):
        experiments.run(design, folder=tmp_path, **HERE)


@pytest.mark.parametrize("fewer", [["--sizes", "40"], ["--replications", "1"]])
def test_a_part_of_an_experiment_leaves_the_whole_table(tmp_path, capsys, fewer):
    command = ["experiment", "toy", "--folder", str(tmp_path), "--workers", "1", "--quiet"]
    whole = [*command, "--sizes", "20", "40", "--replications", "2"]
    assert cli.main(whole) == 0
    saved = [(tmp_path / name).read_bytes() for name in ("table.csv", "figure.png")]
    assert cli.main([*whole, *fewer]) == 0
    assert [(tmp_path / name).read_bytes() for name in ("table.csv", "figure.png")] == saved
    assert "partial-table.csv" in capsys.readouterr().out
    assert (tmp_path / "partial-table.csv").read_bytes() != saved[0]


def test_no_report_prints_a_control_character(rng):
    X = pd.DataFrame(rng.random((30, 2)), columns=["a\x1b[2J", "b\x07"])
    cost = np.where((X > 0.3).all(axis=1) & (X < 0.9).all(axis=1), -9.0, 1.0)
    kinds = (classes.Rectangles, classes.HalfPlanes, classes.Stumps, classes.Conjunctions)
    table = experiments.run(experiments.Experiment(name="a\x07", replicate=constant), **HERE)
    for shown in [*(kind(X).argmin(cost) for kind in kinds), table]:
        assert repr(shown).replace("\n", "").isprintable()
        assert "\\x" in repr(shown)


def test_a_progress_bar_leaves_no_thread_behind():
    before = set(threading.enumerate())
    list(reports.passing_bar("counting", range(3)))
    experiments.run(experiments.Experiment(name="a", replicate=constant), workers=1)
    assert set(threading.enumerate()) <= before


def test_a_wrong_kind_of_argument_is_named():
    with pytest.raises(TypeError, match="cls must be a hypothesis class"):
        classes.shatters(np.eye(3), [0, 1])
    with pytest.raises(TypeError, match="certify must return a certificate"):
        experiments.exact_failure_rate(lambda losses: 0.9, 4)


def test_a_choice_from_bounds_has_a_figure():
    found = pb.select_from_bounds([[0, -0.1, np.inf], [0.2, 0, np.inf], [np.inf, 0.05, 0]])
    ax = pb.plot.chaining(found, ax=Figure().add_subplot())
    assert ax.images[0].get_array().shape == (3, 3)


def test_a_bare_memory_error_is_explained(monkeypatch, capsys):
    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr("pacbound.cli._inputs.sample", exhaust)
    assert cli.main(["certify", "losses.csv"]) == 2
    assert capsys.readouterr().err == "pacbound: error: out of memory\n"


def certify_into(output, tmp_path):
    (tmp_path / "losses.csv").write_text("a,b\n0,1\n0,1\n")
    command = [sys.executable, "-m", "pacbound", "certify", str(tmp_path / "losses.csv")]
    command.append("--no-scores")
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, env=buffered, text=True)
    return done.returncode, done.stderr


def test_buffered_output_to_a_reader_that_has_gone(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert certify_into(pipe, tmp_path) == (141, "")  # as a shell reports SIGPIPE


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_buffered_output_to_a_full_disk(tmp_path):
    with open("/dev/full", "wb") as full:
        status, message = certify_into(full, tmp_path)
    assert (status, message) == (2, "pacbound: error: [Errno 28] No space left on device\n")
