"""Whether equal rows are copies of one example, or chance. docs/copies.md has the proofs.

_fingerprints  an integer for each row of any table, equal where the rows are
_chances       evidence in nats, and how much of it refutes
_within        copies among the examples of one sample
_between       rows that a training set shares with the examples that are to judge it
"""

from pacbound._inference.copies._between import shares_rows, shows_rows, splits_copies
from pacbound._inference.copies._fingerprints import fingerprints
from pacbound._inference.copies._within import refuse_copies

__all__ = ["fingerprints", "refuse_copies", "shares_rows", "shows_rows", "splits_copies"]
