"""Imports of optional packages, with the extra that brings each one."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any

_EXTRAS = {
    "pandas": ("pandas", "files"),
    "pyarrow": ("PyArrow", "files"),
    "charset_normalizer": ("charset-normalizer", "files"),
    "openpyxl": ("openpyxl", "files"),
    "backports": ("backports.zstd", "files"),
    "sklearn": ("scikit-learn", "sklearn"),
    "matplotlib": ("Matplotlib", "plot"),
    "distributed": ("Dask distributed", "dask"),
}


def optional(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package, extra = _EXTRAS[module.partition(".")[0]]
        raise ImportError(f"this needs {package}: pip install 'pacbound[{extra}]'") from error


def new_axes(ax: Any, width: float, height: float) -> Any:
    """`ax`, or the axes of a new Matplotlib figure of this size in inches."""
    if ax is not None:
        return ax
    return optional("matplotlib.pyplot").subplots(figsize=(width, height), layout="constrained")[1]
