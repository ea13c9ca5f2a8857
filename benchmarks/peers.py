"""The peers that pacbound does not depend on. A row goes without those that are not installed."""

from __future__ import annotations

import functools
import importlib
import importlib.metadata
import os
from typing import Any

from pacbound import kernels

# By the name that the tables use: the module, and the package that pip installs.
OPTIONAL = {
    "NumKong": ("numkong", "numkong"),
    "FAISS": ("faiss", "faiss-cpu"),
    "JAX": ("jax", "jax"),
    "PyTorch": ("torch", "torch"),
    "scikit-learn": ("sklearn", "scikit-learn"),
}
ALWAYS = ("pacbound", "numpy", "scipy", "numba")
ONLY_CORE = "BENCHMARK_CORE_PEERS"  # if this variable is set, the others count as missing
AVX512_IN_NUMKONG = ("skylake", "icelake", "genoa", "sapphire", "turin")


@functools.cache
def load(name: str) -> Any:
    """The peer's module, or None if it is missing or cannot be imported."""
    if os.environ.get(ONLY_CORE):
        return None
    try:
        module = importlib.import_module(OPTIONAL[name][0])
    except (ImportError, OSError, ValueError):  # PyTorch raises the last two without its libraries
        return None
    if name == "JAX":
        module.config.update("jax_enable_x64", True)
    if name == "NumKong" and kernels.backend() == "avx2":  # to compare like with like
        for capability in AVX512_IN_NUMKONG:
            module.disable_capability(capability)
    return module


def missing() -> list[str]:
    return [name for name in OPTIONAL if load(name) is None]


def versions() -> dict[str, str]:
    present = [package for name, (_, package) in OPTIONAL.items() if load(name)]
    found = {}
    for package in [*ALWAYS, *present]:
        try:
            found[package] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:  # such as FAISS from conda
            found[package] = "unknown"
    return found


def summary() -> list[str]:
    installed = ", ".join(f"{package} {version}" for package, version in versions().items())
    lines = [f"Versions: {installed}."]
    if absent := missing():
        packages = " ".join(OPTIONAL[name][1] for name in absent)
        lines.append(f"Missing peers: {', '.join(absent)}. To add them: pip install {packages}")
    return lines
