"""Containers, caches, permissions and schedulers."""

import math
import stat
import subprocess
import sys
from pathlib import Path

import dask
import numpy as np
import pytest

from pacbound import _core, kernels
from pacbound._system import containers, threads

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
    ("files", "limits"), [(UNIFIED, (3900, 3)), (OLDER, (3900, 3)), ({}, (math.inf, math.inf))]
)
def test_nested_control_groups_with_a_warm_page_cache(tmp_path, monkeypatch, files, limits):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(containers, "MOUNT", tmp_path)
    monkeypatch.setattr(containers, "MEMBERSHIPS", tmp_path / "cgroup")
    assert (containers.memory_room(), containers.cpu_quota()) == limits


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
