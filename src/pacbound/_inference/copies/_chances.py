"""Evidence against i.i.d. rows, in nats."""

from __future__ import annotations

import math

import numpy as np

from pacbound._inference.core import FALSE_REFUSAL

# With a Poisson number of examples, each distinct row has an independent Poisson count. Whatever
# its mean, that count is 1 with at most this chance.
EXACTLY_ONCE = 1 / math.e


def surprise(is_success: np.ndarray, chance: float) -> float:
    """Minus the logarithm of Chernoff's bound on so many successes or more."""
    successes, trials = int(np.count_nonzero(is_success)), len(is_success)
    if successes <= chance * trials:
        return 0.0
    outcomes = (successes, chance), (trials - successes, 1 - chance)
    return sum(count * math.log(count / (trials * each)) for count, each in outcomes if count)


def is_refuted(evidence: float, n: int, among: float) -> bool:
    """For one of `among` tests on Poisson counts, whose total is n with chance 1 / (e sqrt n)."""
    return evidence > math.log(among * math.e * math.sqrt(n) / FALSE_REFUSAL)
