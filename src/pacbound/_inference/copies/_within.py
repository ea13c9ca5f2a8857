"""Copies in one sample. Rows may repeat in any way that some law of i.i.d. rows would explain."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from scipy import optimize

from pacbound._inference.copies._chances import EXACTLY_ONCE, is_refuted, surprise
from pacbound._inference.copies._fingerprints import fingerprints
from pacbound._numerics import special

FEW_DISTINCT = 30  # so few kinds of row, each many times, are a balanced design
MOST_COPIES_TRIED = 8  # candidates for the number of copies: the commonest counts, and the largest
KEPT_SHARES = (1.0, 0.9, 0.75, 0.6, 0.45, 0.3, 0.15)  # of the copies, after a split
STAKES = np.array([0.95, 0.5, 0.2])
LEAST_COUNTS = (1, 2)  # with 2 the bet ignores single rows, and so finds a copied minority
SHORTEST_BLOCK = 16  # fewer appended rows could never refute anything, at a nat each
TESTS = 2


@functools.lru_cache(maxsize=512)
def _payoffs(copies: int, kept: float, least: int) -> np.ndarray:
    """What a bet on a row's count returns, for the counts from 0 to `copies` + 1 or more.

    It is the ratio of a binomial law to the Poisson law of the same mean, both given that the count
    is at least `least`. Under any Poisson law its mean is at most 1.
    """
    counts = np.arange(least, copies + 1)
    log_factorials = special.gammaln(counts + 1)
    binomial = special.softmax(
        special.xlogy(counts, kept)
        + special.xlog1py(copies - counts, -kept)
        - special.gammaln(copies - counts + 1)
        - log_factorials
    )
    mean = binomial @ counts

    def excess(rate: float) -> float:
        above = special.gammainc(least - 1, rate) if least > 1 else 1.0
        return rate * above / special.gammainc(least, rate) - mean

    rate = optimize.brentq(excess, 1e-6, mean + 1)
    poisson = np.exp(counts * math.log(rate) - rate - log_factorials)
    poisson /= special.gammainc(least, rate)
    ratios = np.divide(binomial, poisson, out=np.zeros(len(counts)), where=poisson > 0)
    return np.concatenate([np.ones(least), ratios, [0.0]])


def evenness(counts: np.ndarray) -> float:
    """The evidence that the distinct rows' counts are more alike than Poisson counts can be."""
    if len(counts) < FEW_DISTINCT:
        return 0.0
    sizes, rows = np.unique_counts(counts)
    commonest = np.argsort(-rows, kind="stable")[:MOST_COPIES_TRIED]
    best = 0.0
    for copies in {*sizes[commonest].tolist(), int(sizes[-1])} - {1}:
        places = np.minimum(sizes, copies + 1)
        bets = [(kept, least) for kept in KEPT_SHARES for least in LEAST_COUNTS if least < copies]
        payoffs = np.array([_payoffs(copies, *bet)[places] for bet in bets])
        wealth = np.log1p(STAKES[:, None, None] * (payoffs - 1)) @ rows
        # The shares 1 / (m (m - 1)) add up to 1 over all numbers m of copies, tried or not.
        best = max(best, wealth.max() - math.log(wealth.size * copies * (copies - 1)))
    return best


def _appended(prints: np.ndarray) -> tuple[int, float]:
    """Where the last new row ends, and the evidence that the rows after it were appended copies."""
    _, firsts, kinds = np.unique(prints, return_index=True, return_inverse=True)
    end = int(firsts.max()) + 1
    earlier = np.bincount(kinds[:end])[np.unique(kinds[end:])]
    return end, surprise(earlier == 1, EXACTLY_ONCE)


def _sign_of_copies(prints: np.ndarray) -> str | None:
    n, (distinct, counts) = len(prints), np.unique(prints, return_counts=True)
    if n - len(counts) <= math.sqrt(n):  # a smaller share of the rows than a bound's own margin
        return None
    if is_refuted(evenness(counts), n, TESTS):
        sizes, rows = np.unique_counts(counts[counts > 1])
        usual = rows.argmax()
        return (
            f"{rows[usual]:,} of the {len(counts):,} distinct rows occur {sizes[usual]} times each"
        )
    if counts[np.searchsorted(distinct, prints[-SHORTEST_BLOCK:])].min() == 1:
        return None
    end, evidence = _appended(prints)
    if is_refuted(evidence, n, TESTS * n):  # it could have ended at any row
        return f"the last {n - end:,} rows only repeat earlier ones"
    return None


def refuse_copies(X: Any, y: np.ndarray) -> None:
    """For the examples on which a certificate rests."""
    if sign := _sign_of_copies(fingerprints(X, y)):
        raise ValueError(
            f"X and y hold copied rows: {sign}, which independent examples would not do. A bound "
            "would take each copy for new evidence. Pass the rows as they were before any "
            "oversampling or join, or keep one of each, as DataFrame.drop_duplicates() does"
        )
