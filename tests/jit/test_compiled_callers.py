"""Users' Numba and Cython code, built in a folder of its own against the installed package."""

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pacbound import capi


@pytest.fixture
def outside(tmp_path):
    shutil.copytree(Path(__file__).parent / "outside", tmp_path, dirs_exist_ok=True)

    def python(*arguments, **environment):
        command = [sys.executable, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python


def test_numba_callers_are_cached_across_processes(outside):
    assert [outside("numba_user.py"), outside("numba_user.py")] == ["0\n", "2\n"]
    assert outside("numba_user.py", NUMBA_DISABLE_JIT="1") == "0\n"


def test_cimport_without_the_gil(outside):
    outside("build_cython_user.py", str(Path(__file__).parents[2] / "setup.py"))
    found = json.loads(outside("-c", "import cython_user; print(cython_user.run())"))
    assert found == pytest.approx(
        [math.exp(-40), 1 - 1 / math.e, 10, 0, 0, 10, 10, 0, 10, 0, 3, -math.log(2), 1 - 0.05**0.1],
        1e-13,
        0,
    )
    found = json.loads(outside("-c", "import cython_user; print(cython_user.run_bounds())"))
    assert found == pytest.approx([1 - (0.05 / (20 * math.e)) ** 0.01, 1 / 3, 56 / 1024], 1e-9)


def test_the_exported_signatures_do_not_change():
    assert {name: repr(capsule).split('"')[1] for name, capsule in capi.__pyx_capi__.items()} == {
        "hamming": "int64_t (uint64_t const *, uint64_t const *, Py_ssize_t)",
        "hamming_counts": "int (uint64_t const *, Py_ssize_t, uint64_t const *, Py_ssize_t, "
        "Py_ssize_t, int32_t *)",
        "logsumexp": "double (double const *, Py_ssize_t)",
        "min_plus": "int (double const *, double const *, Py_ssize_t, Py_ssize_t, Py_ssize_t, "
        "double *)",
        "floyd_warshall": "int (double *, Py_ssize_t)",
        "kl_inverse": "double (double, double, int)",
        "log_partition": "double (double const *, double const *, Py_ssize_t, double)",
        "binomial_tail": "double (int64_t, int64_t, double, double, int)",
        "seeger": "double (double, double, int64_t, double, int)",
        "gaffke_tail": "double (double const *, double const *, Py_ssize_t)",
    }
