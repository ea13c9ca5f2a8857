"""Where classes lived in earlier releases. A pickle names them so, and must still load."""

from __future__ import annotations

import importlib
import sys
import types
from typing import Any

# The old module, the package that has its classes now, and those classes.
MOVES = [
    ("_inference._best_set", "_inference.selection", "BestSet"),
    ("_inference._certificate", "_inference.certificates", "Certificate"),
    ("_inference._compare", "_inference.certificates", "Comparison"),
    ("_inference._family", "_inference.families", "ClassPosterior"),
    ("_inference._improvement", "_inference.transduction", "Step"),
    ("_inference._localized", "_inference.certificates", "Divergence"),
    ("_inference._losses", "_inference.data", "BinaryLosses RealLosses"),
    ("_inference._means", "_inference.certificates", "MeanInterval"),
    ("_inference._select", "_inference.selection", "ChainedChoice Selection"),
    ("_inference._transduce", "_inference.transduction", "Transduction"),
    ("kernels._bitmatrix", "kernels", "BitMatrix"),
    ("regression._domains", "regression", "Ball Box"),
    ("vote._statistics", "vote", "PairStatistics"),
]


class _OldModule(types.ModuleType):
    def __init__(self, old: str, home: str, classes: str) -> None:
        super().__init__(f"pacbound.{old}")
        self._home, self._classes = f"pacbound.{home}", classes.split()

    def __getattr__(self, name: str) -> Any:
        if name not in self._classes:
            raise AttributeError(name)
        return getattr(importlib.import_module(self._home), name)


def register() -> None:
    for move in MOVES:
        module = _OldModule(*move)
        sys.modules[module.__name__] = module
