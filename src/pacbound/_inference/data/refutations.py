"""Tests by which a sample can refute what the caller asserted: a moment, or i.i.d. rows.

Rows are compared by a 64-bit hash, their fingerprint. They may repeat, within a sample or between
it and a training set, in any way that some law of i.i.d. rows would explain. Evidence is in nats.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from scipy import optimize, sparse

from pacbound import kernels
from pacbound._base import checks, special
from pacbound._base.threads import spans

FALSE_REFUSAL = 1e-6  # the chance of refusing a true assertion
BETS = np.array([1 - 2.0**-4, *2.0 ** -np.arange(1, 24, 2)])

# With a Poisson number of examples, each distinct row has an independent Poisson count. Whatever
# its mean, that count is 1 with at most this chance.
EXACTLY_ONCE = 1 / math.e
ODD = np.uint64(0x9E3779B97F4A7C15)
ENTRIES_AT_ONCE = 1 << 15  # so that each step finds them in the cache
FEW_DISTINCT = 30  # so few kinds of row, each many times, are a balanced design
MOST_COPIES_TRIED = 8  # candidates for the number of copies: the commonest counts, and the largest
KEPT_SHARES = (1.0, 0.9, 0.75, 0.6, 0.45, 0.3, 0.15)  # of the copies, after a split
STAKES = np.array([0.95, 0.5, 0.2])
LEAST_COUNTS = (1, 2)  # with 2 the bet ignores single rows, and so finds a copied minority
SHORTEST_BLOCK = 16  # fewer appended rows could never refute anything, at a nat each
TESTS_WITHIN = 2
RESAMPLING = 3  # a training set may have grown so many times by synthetic rows
TESTS_BETWEEN = 4


def refutes_unit_mean(ratios: np.ndarray, *, among: int = 1) -> bool:
    """For independent ratios that are at least 0, and are said to have means of at most 1.

    Each product of 1 + bet (ratio - 1) then has a mean of at most 1, and so has their average,
    to which Markov's inequality applies. `among` such assertions are tested at once.
    """
    gains = np.minimum(ratios, 1e300) - 1
    wealth = kernels.logsumexp([np.log1p(bet * gains).sum() for bet in BETS])
    return wealth > math.log(len(BETS) * among / FALSE_REFUSAL)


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


def _scrambled(bits: np.ndarray) -> np.ndarray:
    """In place, one to one, and 0 stays 0. Round numbers differ only in their leading bits."""
    bits ^= bits >> np.uint64(32)
    bits *= ODD
    bits ^= bits >> np.uint64(29)
    return bits


def _cell_bits(cells: np.ndarray, is_wide: bool) -> np.ndarray:
    """A number has the same bits in any dtype, unless float64 would round it."""
    if is_wide:
        return _scrambled(cells.astype(np.uint64))
    if cells.dtype.kind in "biuf":
        return _scrambled(np.add(cells, 0.0, dtype=np.float64).view(np.uint64))  # -0.0 is 0.0
    texts = np.fromiter((hash(str(cell)) for cell in cells.flat), np.int64, cells.size)
    return texts.view(np.uint64).reshape(cells.shape)


def _blocks(table: Any) -> list[Any]:
    """Matrices that hold the table's columns, each in a dtype of their own."""
    if sparse.issparse(table):
        return [sparse.csr_array(table)]
    if hasattr(table, "iloc") and table.ndim == 2 and table.dtypes.nunique() > 1:
        return [np.asarray(column)[:, None] for _, column in table.items()]
    is_list = isinstance(table, list | tuple)
    try:
        holds_text = is_list and any(isinstance(row, str) for row in table)
        array = np.asarray(table, object if holds_text else None)  # NumPy would pad each text
    except ValueError:  # rows of unequal lengths, such as lists of words
        array = np.fromiter(table, object)
    return [array.reshape(len(array), array.size // max(len(array), 1))]


def fingerprints(X: Any, y: Any = None) -> np.ndarray:
    """Of rows of numbers or anything else, with their labels. Text's hold in this process only."""
    blocks = _blocks(X)
    if y is not None:
        labels = np.asarray(y).ravel()
        checks.check_length(labels, "y", blocks[0].shape[0], "row of X")
        blocks.append(labels[:, None])
    totals, first = np.zeros(blocks[0].shape[0], np.uint64), 1
    for block in blocks:
        width = block.shape[1]
        factors = _scrambled(np.arange(first, first + width, dtype=np.uint64) * ODD) | np.uint64(1)
        first += width
        if sparse.issparse(block):
            bits = _cell_bits(block.data, checks.is_wide(block.data))
            totals += sparse.csr_array((bits, block.indices, block.indptr), block.shape) @ factors
            continue
        is_wide = checks.is_wide(block)
        for rows in spans(len(block), max(ENTRIES_AT_ONCE // max(width, 1), 1)):
            totals[rows] += _cell_bits(block[rows], is_wide) @ factors
    return totals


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
    if is_refuted(evenness(counts), n, TESTS_WITHIN):
        sizes, rows = np.unique_counts(counts[counts > 1])
        usual = rows.argmax()
        return (
            f"{rows[usual]:,} of the {len(counts):,} distinct rows occur {sizes[usual]} times each"
        )
    if counts[np.searchsorted(distinct, prints[-SHORTEST_BLOCK:])].min() == 1:
        return None
    end, evidence = _appended(prints)
    if is_refuted(evidence, n, TESTS_WITHIN * n):  # it could have ended at any row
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
    return is_refuted(max(evidence), n, TESTS_BETWEEN)


def splits_copies(train: np.ndarray, new: np.ndarray) -> bool:
    """Whether examples were copied and then split. To copy the training set alone is harmless."""
    in_train, in_new = _counts(train, new)
    if in_new[in_train > 0].sum() <= math.sqrt(len(new)):
        return False
    pooled = evenness(in_train + in_new)
    is_too_even = is_refuted(pooled, len(train) + len(new), TESTS_BETWEEN)
    return is_too_even and pooled > evenness(in_train[in_train > 0])
