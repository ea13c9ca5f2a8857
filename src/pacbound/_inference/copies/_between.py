"""Rows of a training set among those that are to judge it. Rows come as fingerprints."""

from __future__ import annotations

import math

import numpy as np

from pacbound._inference.copies._chances import EXACTLY_ONCE, is_refuted, surprise
from pacbound._inference.copies._within import evenness

RESAMPLING = 3  # a training set may have grown so many times by synthetic rows
TESTS = 4


def _counts(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How often each distinct row occurs on each side."""
    distinct, kinds = np.unique_inverse(np.concatenate([old, new]))
    in_old, in_new = (np.bincount(x, minlength=len(distinct)) for x in np.split(kinds, [len(old)]))
    return in_old, in_new


def _once_in(others: np.ndarray, own: np.ndarray) -> float:
    """The evidence that too many single rows of one side occur exactly once on the other."""
    return surprise(others[own == 1] == 1, EXACTLY_ONCE)


def shows_rows(kept: np.ndarray, new: np.ndarray) -> bool:
    """Whether rows that a model chose to keep, in whatever way, are among the `new` ones."""
    in_kept, in_new = _counts(kept, new)
    return is_refuted(_once_in(in_new, in_kept), len(new), 1)


def shares_rows(train: np.ndarray, new: np.ndarray) -> bool:
    """Whether a training set and the `new` rows have more in common than two samples would."""
    in_train, in_new = _counts(train, new)
    shared = (in_train > 0) & (in_new > 0)
    if not shared.any():
        return False
    n = len(train) + len(new)
    parted = min(RESAMPLING * 2 * len(train) * len(new) / n**2, 0.5)  # the chance, for a pair
    evidence = [
        surprise(shared[in_train + in_new == 2], parted),
        _once_in(in_new, in_train),
        _once_in(in_train, in_new),
    ]
    return is_refuted(max(evidence), n, TESTS)


def splits_copies(train: np.ndarray, new: np.ndarray) -> bool:
    """Whether examples were copied and then split. To copy the training set alone is harmless."""
    in_train, in_new = _counts(train, new)
    if in_new[in_train > 0].sum() <= math.sqrt(len(new)):
        return False
    pooled = evenness(in_train + in_new)
    is_too_even = is_refuted(pooled, len(train) + len(new), TESTS)
    return is_too_even and pooled > evenness(in_train[in_train > 0])
