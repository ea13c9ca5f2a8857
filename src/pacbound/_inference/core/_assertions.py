"""Whether a sample refutes what the caller asserted about a moment."""

from __future__ import annotations

import math

import numpy as np

from pacbound import kernels

FALSE_REFUSAL = 1e-6  # the chance of refusing a true assertion
BETS = np.array([1 - 2.0**-4, *2.0 ** -np.arange(1, 24, 2)])


def refutes_unit_mean(ratios: np.ndarray, *, among: int = 1) -> bool:
    """For independent ratios that are at least 0, and are said to have means of at most 1.

    Each product of 1 + bet (ratio - 1) then has a mean of at most 1, and so has their average,
    to which Markov's inequality applies. `among` such assertions are tested at once.
    """
    gains = np.minimum(ratios, 1e300) - 1
    wealth = kernels.logsumexp([np.log1p(bet * gains).sum() for bet in BETS])
    return wealth > math.log(len(BETS) * among / FALSE_REFUSAL)
