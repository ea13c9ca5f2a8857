"""Bounds on differences of risks.

_select      `select`, and its result
_families    the weighted families that it chooses among, from labelled columns or from classes
_candidates  each family's candidates, with their complexities
_chaining    the bounds between candidates, and Catoni's rule on them
_best_set    `best_set`, and its result
_rank        `rank`, and its result
_paired      the paired tests and intervals behind those two
_sign_test   the test for a pair of 0/1 columns
_difference  `difference`, for one pair
_race        `Race`, for examples that arrive in batches
_standings   the bets that decide a race
"""

from pacbound._inference.selection._best_set import BestSet, best_set
from pacbound._inference.selection._chaining import ChainedChoice, select_from_bounds
from pacbound._inference.selection._difference import Difference, difference
from pacbound._inference.selection._race import Race
from pacbound._inference.selection._rank import Ranking, rank
from pacbound._inference.selection._select import Selection, select

__all__ = [
    "BestSet",
    "ChainedChoice",
    "Difference",
    "Race",
    "Ranking",
    "Selection",
    "best_set",
    "difference",
    "rank",
    "select",
    "select_from_bounds",
]
