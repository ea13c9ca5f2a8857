"""`scipy.special`, loaded on first use: it takes longer to import than NumPy and the kernels."""

from __future__ import annotations

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):  # asked of every module by tools such as inspect and pickle
        raise AttributeError(name)
    function = getattr(importlib.import_module("scipy.special"), name)
    globals()[name] = function
    return function
