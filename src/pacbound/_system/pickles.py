"""A pickle names a class by its module, and must still load after the class has moved.

A public class goes by its public module, which never changes. For a private class that moves, and
for the names that earlier releases stored, `MOVES` keeps the old module alive.
"""

from __future__ import annotations

import importlib
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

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
    ("_memory", "kernels", "TooLargeError"),
    ("_results", "_report.results", "Lines"),
    ("classes._tree_cuts", "_engine", "Cuts Subset"),
    ("kernels._bitmatrix", "kernels", "BitMatrix"),
    ("regression._domains", "regression", "Ball Box"),
    ("vote._statistics", "vote", "PairStatistics"),
]


# Releases up to 0.1.0 also pickled what a class had computed. These have no use.
OUTDATED_ATTRIBUTES = {
    "_order",
    "_cuts",
    "_starts",
    "_blocks",
    "_integers",
    "_floats",
    "_has_floats",
}


class Discarded:
    """Stands for an object that an earlier pickle holds, and that is computed afresh."""


def class_state_of_today(stored: dict[str, Any]) -> dict[str, Any]:
    """The attributes of one of the library's hypothesis classes, from those of any release."""
    if "_on_grid" in stored:
        return stored
    state = {name: value for name, value in stored.items() if name not in OUTDATED_ATTRIBUTES}
    if "_turns" in stored:  # half-planes; the `_bits` of a Finite are its matrix
        del state["_bits"]
    return state | {"_on_grid": stored["fixed_in_advance"]}


def public(module: str) -> Callable[[Class], Class]:
    """Gives a class the module from which users import it."""

    def rename(cls: Class) -> Class:
        cls.__module__ = module
        return cls

    return rename


class _OldModule(types.ModuleType):
    def __init__(self, old: str, home: str, classes: str) -> None:
        super().__init__(f"pacbound.{old}")
        self._home, self._classes = f"pacbound.{home}", classes.split()

    def __getattr__(self, name: str) -> Any:
        if name not in self._classes:
            raise AttributeError(name)
        return getattr(importlib.import_module(self._home), name)


def register_moves() -> None:
    for move in MOVES:
        module = _OldModule(*move)
        sys.modules[module.__name__] = module
