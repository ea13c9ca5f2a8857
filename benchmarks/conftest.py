"""The option --quick, and what a saved run records beside pytest-benchmark's account of the CPU."""

from benchmarks import THREADS, peers
from pacbound import kernels


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run the benchmarks at smaller sizes")


def pytest_benchmark_update_machine_info(machine_info):
    machine_info["versions"] = peers.versions()
    machine_info["missing_peers"] = peers.missing()
    machine_info["backend"] = kernels.backend()
    machine_info["threads"] = THREADS


def pytest_terminal_summary(terminalreporter):
    for line in peers.summary():
        terminalreporter.write_line(line)
