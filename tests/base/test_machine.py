"""Containers, caches, permissions, locks, consoles and schedulers."""

import json
import math
import os
import re
import stat
import subprocess
import sys
import threading
from pathlib import Path

import dask
import numpy as np
import psutil
import pytest

from pacbound import _core, experiments, kernels
from pacbound._base import files, machine, memory, threads

UNIFIED = {
    "cgroup": "0::/pod/task",
    "pod/memory.max": "4000",
    "pod/memory.current": "3900",
    "pod/memory.stat": "anon 100\nactive_file 3000\ninactive_file 800",
    "pod/cpu.max": "250000 100000",
    "pod/task/memory.max": "max",
    "pod/task/cpu.max": "max 100000",
}
OLDER = {
    "cgroup": "4:memory:/pod/task\n3:cpu,cpuacct:/pod/task\n2:cpuset:/",
    "memory/pod/task/memory.limit_in_bytes": "4000",
    "memory/pod/task/memory.usage_in_bytes": "3900",
    "memory/pod/task/memory.stat": "total_active_file 3000\ntotal_inactive_file 800",
    "cpu/cpu.cfs_quota_us": "-1",
    "cpu/cpu.cfs_period_us": "100000",
    "cpu/pod/cpu.cfs_quota_us": "250000",
    "cpu/pod/cpu.cfs_period_us": "100000",
}


@pytest.mark.parametrize(
    ("tree", "limits"), [(UNIFIED, (3900, 3)), (OLDER, (3900, 3)), ({}, (math.inf, math.inf))]
)
def test_nested_control_groups_with_a_warm_page_cache(tmp_path, monkeypatch, tree, limits):
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "MOUNT", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIPS", tmp_path / "cgroup")
    assert (machine.memory_room(), machine.cpu_quota()) == limits


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mode bits; links need rights")
def test_saving_keeps_the_permissions_and_the_link(tmp_path):
    (path := tmp_path / "private.bits").touch(0o600)
    (link := tmp_path / "link.bits").symlink_to(path)
    kernels.pack(np.eye(3)).save(link)
    assert (stat.S_IMODE(path.stat().st_mode), link.is_symlink()) == (0o600, True)
    assert kernels.BitMatrix.load(path).shape == (3, 3)


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_a_task_of_a_local_scheduler_has_one_worker(scheduler):
    assert dask.delayed(threads.allowed_cpus)().compute(scheduler=scheduler) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_the_extension_exports_no_kernel():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", _core.__file__], text=True)
    assert "PyInit__core" in symbols
    assert " pb_" not in symbols
    assert Path(_core.__file__).with_name("__init__.pxd").exists()


def test_the_memory_guard_knows_this_machine():
    assert memory.ALWAYS_GRANTED < memory.available_bytes() <= psutil.virtual_memory().total


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no CPU affinities")
def test_the_affinity_limits_the_workers():
    process = psutil.Process()
    allowed = process.cpu_affinity()
    process.cpu_affinity(allowed[:1])
    try:
        assert machine.allowed_cpus() == 1
    finally:
        process.cpu_affinity(allowed)


HOLDER = """
import pathlib, sys
from pacbound._base import files
with files.locked(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    input()
"""


def test_a_run_waits_for_the_folder_until_its_holder_dies(tmp_path):
    options = {"folder": tmp_path, "workers": 1, "progress": False}
    design = experiments.toy(sizes=[20], replications=1)
    run = threading.Thread(target=experiments.run, args=[design], kwargs=options, daemon=True)
    command = [sys.executable, "-c", HOLDER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"held"
        run.start()
        run.join(1)
        assert not (tmp_path / "experiment.json").exists()
        holder.kill()
    run.join(120)
    assert (tmp_path / "experiment.json").exists()


def test_a_folder_of_other_files_is_left_as_it_was(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ValueError, match="other files"):
        experiments.run(experiments.toy(), folder=tmp_path, workers=1)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_folder_that_cannot_take_a_lock_is_used_without(tmp_path):
    (tmp_path / files.LOCK).mkdir()
    design = experiments.toy(sizes=[20], replications=1)
    assert experiments.run(design, folder=tmp_path, workers=1, progress=False).rows


@pytest.mark.parametrize("encoding", ["cp437", "cp1252"])
def test_a_console_that_is_not_utf_8(tmp_path, encoding):
    def command(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "pacbound", *arguments, "--no-scores"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONIOENCODING": encoding},
            capture_output=True,
        )
        return done.returncode, (done.stdout + done.stderr).decode(encoding)

    (tmp_path / "t.csv").write_text("caf\xe9,\u6a21\u578b\n" + "1,0\n" * 30, encoding="utf-8")
    status, table = command("rank", "t.csv", "--format", "csv")
    assert (status, "caf\xe9" in table, "\\u6a21\\u578b" in table) == (0, True, True)
    assert "\r\r" not in table
    assert json.loads(command("certify", "t.csv", "--json")[1])["name"] == "\u6a21\u578b"
    status, message = command("certify", "\u6a21.csv")
    assert (status, message.count("\n"), "\\u6a21.csv" in message) == (2, 1, True)


def test_the_kernels_load_without_scipy_special():
    code = "import sys, pacbound.kernels; print('scipy.special' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_every_extension_that_a_back_end_is_built_for_is_asked_of_the_cpu():
    folder = Path(__file__).parents[2] / "csrc"
    source = "".join(path.read_text(encoding="utf-8") for path in folder.rglob("*.[ch]"))
    targets = re.findall(r'(?:_FEATURES |PB_BEGIN_TARGET\()"(.+?)"', source)
    built_for = {name.upper() for target in targets for name in target.split(",")}
    assert "AVX512F" in built_for
    assert built_for | {"AVX512VL"} <= set(re.findall(r"\bbit_(\w+)", source))
