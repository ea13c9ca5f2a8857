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

# For each old module, its classes and the module that has each now.
MOVES = {
    "_engine._half_planes": {"Turns": "classes._half_planes"},
    "_engine._tree_cuts": {
        "Cuts": "classes._decision_trees.cuts",
        "Subset": "classes._decision_trees.cuts",
    },
    "_inference._best_set": {"BestSet": "_evaluation.best_set"},
    "_inference._certificate": {"Certificate": "_inference.certify.certificate"},
    "_inference._compare": {"Comparison": "_inference.certify.compare"},
    "_inference._family": {"ClassPosterior": "_inference.families.family"},
    "_inference._improvement": {"Step": "_inference.transduce.improvement"},
    "_inference._localized": {"Divergence": "_inference.certify.divergence"},
    "_inference._losses": {
        "BinaryLosses": "_inference.data.losses",
        "RealLosses": "_inference.data.losses",
    },
    "_inference._means": {"MeanInterval": "_inference.certify.means"},
    "_inference._select": {
        "ChainedChoice": "_inference.select.chaining",
        "Selection": "_inference.select.select",
    },
    "_inference._transduce": {"Transduction": "_inference.transduce.transduce"},
    "_inference.certificates._certificate": {"Certificate": "_inference.certify.certificate"},
    "_inference.certificates._compare": {"Comparison": "_inference.certify.compare"},
    "_inference.certificates._divergence": {"Divergence": "_inference.certify.divergence"},
    "_inference.certificates._means": {"MeanInterval": "_inference.certify.means"},
    "_inference.certificates._threshold": {"Threshold": "_evaluation.threshold"},
    "_inference.core._budget": {
        "Share": "_inference.accounting.budget",
        "Budget": "_inference.accounting.budget",
    },
    "_inference.core._units": {"Units": "_inference.accounting.units"},
    "_inference.data._batches": {"Entrants": "_evaluation.race_batches"},
    "_inference.data._losses": {
        "BinaryLosses": "_inference.data.losses",
        "RealLosses": "_inference.data.losses",
    },
    "_inference.data._metric_data": {"Metric": "_inference.data.sample"},
    "_inference.data._sample": {"Sample": "_inference.data.sample"},
    "_inference.data._strata": {"Strata": "_inference.data.groups"},
    "_inference.designs._ratios": {"Ratios": "_inference.designs.ratios"},
    "_inference.designs._stratified": {"Stratified": "_inference.designs.stratified"},
    "_inference.designs._table": {"StrataTable": "_inference.designs.design"},
    "_inference.families._family": {"ClassPosterior": "_inference.families.family"},
    "_inference.selection._best_set": {"BestSet": "_evaluation.best_set"},
    "_inference.selection._chaining": {"ChainedChoice": "_inference.select.chaining"},
    "_inference.selection._difference": {"Difference": "_evaluation.difference"},
    "_inference.selection._race": {"Race": "_evaluation.race"},
    "_inference.selection._rank": {"Ranking": "_evaluation.rank"},
    "_inference.selection._select": {"Selection": "_inference.select.select"},
    "_inference.selection._standings": {"Standings": "_evaluation.race"},
    "_inference.transduction._improvement": {"Step": "_inference.transduce.improvement"},
    "_inference.transduction._transduce": {"Transduction": "_inference.transduce.transduce"},
    "_memory": {"TooLargeError": "kernels"},
    "_report.results": {"Lines": "_base.reports"},
    "_results": {"Lines": "_base.reports"},
    "classes._cuts": {
        "Stumps": "classes._stumps.stumps",
        "Thresholds": "classes._stumps.stumps",
        "StumpRule": "classes._stumps.stumps",
    },
    "classes._tree_cuts": {
        "Cuts": "classes._decision_trees.cuts",
        "Subset": "classes._decision_trees.cuts",
    },
    "classes._tree_rule": {
        "Node": "classes._decision_trees.rule",
        "TreeRule": "classes._decision_trees.rule",
    },
    "classes._trees": {"Trees": "classes._decision_trees.trees"},
    "kernels._bitmatrix": {"BitMatrix": "kernels"},
    "kernels._partition": {"Gibbs": "kernels"},
    "regression._domains": {"Ball": "regression", "Box": "regression"},
}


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


def stored(name: str) -> Callable[[Class], Class]:
    """For a private class that pickles hold."""
    return lambda cls: cls


def public(module: str) -> Callable[[Class], Class]:
    """Gives a class the module from which users import it."""

    def rename(cls: Class) -> Class:
        cls.__module__ = module
        return cls

    return rename


class _OldModule(types.ModuleType):
    def __init__(self, old: str, homes: dict[str, str]) -> None:
        super().__init__(f"pacbound.{old}")
        self._homes = homes

    def __getattr__(self, name: str) -> Any:
        if name not in self._homes:
            raise AttributeError(name)
        return getattr(importlib.import_module(f"pacbound.{self._homes[name]}"), name)


def register_moves() -> None:
    for old, homes in MOVES.items():
        module = _OldModule(old, homes)
        sys.modules[module.__name__] = module
