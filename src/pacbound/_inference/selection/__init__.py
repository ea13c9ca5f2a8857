"""Bounds on differences of risks.

_select      `select`, and its result
_families    the weighted families that it chooses among, from labelled columns or from classes
_candidates  each family's candidates, with their complexities
_chaining    the bounds between candidates, and Catoni's rule on them
_best_set    `best_set`, and its result
_paired      the paired tests and intervals behind it
"""

from pacbound._inference.selection._best_set import BestSet, best_set
from pacbound._inference.selection._chaining import ChainedChoice, select_from_bounds
from pacbound._inference.selection._select import Selection, select

__all__ = ["BestSet", "ChainedChoice", "Selection", "best_set", "select", "select_from_bounds"]
