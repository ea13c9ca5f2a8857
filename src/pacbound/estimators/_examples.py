"""What every estimator asks of its examples, and where a randomised fit takes its draws."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from pacbound._base import checks, labelling, naming
from pacbound._base.arrays import row_codes
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.seeds import Summary, draws_for

RandomState = int | np.random.RandomState | None

SKLEARN_SEEDS = 2**31 - 1


def refuse_masks(X: Any, y: Any = None) -> None:
    """scikit-learn's own checks would drop them."""
    for name, values in (("X", X), ("y", y)):
        if isinstance(values, np.ma.MaskedArray):
            checks.as_array(values, name)


def read_targets(y: ArrayLike) -> np.ndarray:
    """A vector, which may come as a table of one column, as scikit-learn allows."""
    labels = labelling.as_labels(y, "y")
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    checks.check_length(labels, "y", None, "")
    return labels


def check_examples(X: Any, y: Any) -> None:
    """For the examples on which a certificate rests."""
    refuse_masks(X, y)
    naming.check_examples({"X": X, "y": y})


def as_seed(random_state: RandomState) -> int | None:
    if random_state is None:
        return None
    if isinstance(random_state, numbers.Integral):
        return checks.check_count(random_state, "random_state", 0)
    return int(check_random_state(random_state).randint(SKLEARN_SEEDS))


def draws_on(
    features: np.ndarray, y: np.ndarray, random_state: RandomState, budget: Budget
) -> tuple[np.random.Generator, int]:
    """As `draws_for`. A label counts by the row where it first occurs, however it is spelled."""
    _, firsts, positions = np.unique(y, return_index=True, return_inverse=True)
    labels = np.argsort(np.argsort(firsts))[positions]
    return draws_for(Summary(row_codes(features) + labels), as_seed(random_state), budget)
