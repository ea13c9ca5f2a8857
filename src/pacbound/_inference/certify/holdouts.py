"""The winner for real losses: an average of hold-outs, with or without a shortlist.

The first 70% of the examples give each model a stake, by betting that it would lead on a random
subset of them and do well on the others. The rest then judge it by Gaffke's bound, at a level that
grows with the stake. The symbols and steps are those of docs/holdouts.md.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pacbound import kernels
from pacbound._base.rounding import MEAN_OF_TERMS, SHORT_SUM
from pacbound._base.threads import spans
from pacbound._inference.certify.certificate import Outcome, Request
from pacbound._inference.data.losses import BinaryLosses, LocalLosses
from pacbound._inference.designs.design import least_rejected
from pacbound._inference.designs.ratios import Ratios
from pacbound._inference.families.matrix_family import MatrixFamily
from pacbound.kernels._tails import gaffke_log_tails

BETTING_SHARE = 0.7  # of the examples
CHOOSING_SHARE = 0.6  # kappa: of those, the share in a subset
UNIFORM_SHARE = 0.1  # gamma: the part of the prior that every model has alike
SUBSETS = 200
SHORTLIST_RATE, SHORTLIST_LENGTH = 0.9, 3
LOTS = 1 << 16  # a subset takes an example with a chance of so many in this
DRAWN_AT_ONCE, SUMMED_AT_ONCE = 1 << 12, 1 << 21  # examples; entries

# For some columns, their losses on each subset of the betting examples.
SubsetLosses = Callable[[kernels.BitMatrix, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class LossTerms:
    """The models' losses, each as a ratio of two sums over the examples, of `a` and of `b`.

    `of_model` gives one model's a and b on every example; b is 1 for an ordinary mean.
    """

    n: int
    risks: np.ndarray
    of_model: Callable[[int], tuple[np.ndarray, np.ndarray]]
    on_rows: Callable[[np.ndarray], SubsetLosses]


def _subset_totals(
    losses: LocalLosses, subsets: kernels.BitMatrix, columns: np.ndarray
) -> np.ndarray:
    """A row for each column. A total depends on the subset's own examples alone."""
    block = losses.take(columns)
    if isinstance(block, BinaryLosses):
        return kernels.joint_counts(block.bits, subsets, workers=losses.workers)
    return subsets.rmatvec(block.as_real().padded[:, : block.n], workers=losses.workers)


def _terms_of_means(losses: LocalLosses) -> LossTerms:
    def on_rows(rows: np.ndarray) -> SubsetLosses:
        part = losses.rows(rows)
        return lambda subsets, columns: _subset_totals(part, subsets, columns)

    return LossTerms(
        losses.n, losses.risks, lambda j: (losses.column(j), np.ones(losses.n)), on_rows
    )


def _terms_of_ratios(ratios: Ratios) -> LossTerms:
    """The loss rises with the share of faults among faults and hits, so that share is bounded."""
    faults, hits = (BinaryLosses(x, workers=ratios.workers) for x in (ratios.faults, ratios.hits))

    def on_rows(rows: np.ndarray) -> SubsetLosses:
        parts = faults.rows(rows), hits.rows(rows)

        def shares(subsets: kernels.BitMatrix, columns: np.ndarray) -> np.ndarray:
            bad, good = (_subset_totals(part, subsets, columns) for part in parts)
            return np.where(bad + good > 0, bad / np.maximum(bad + good, 1), 1)

        return shares

    def terms(j: int) -> tuple[np.ndarray, np.ndarray]:
        return faults.column(j), faults.column(j) + hits.column(j)

    return LossTerms(faults.n, ratios.risks, terms, on_rows)


def _draw_subsets(lots: np.ndarray, rng: np.random.Generator) -> kernels.BitMatrix:
    """A column for each subset, which holds example t with the chance lots[t] / LOTS."""

    def drawn(rows: slice) -> np.ndarray:
        words = rng.bit_generator.random_raw((rows.stop - rows.start) * SUBSETS // 4)
        return words.view(np.uint16).reshape(-1, SUBSETS) < lots[rows, None].astype(np.uint16)

    chunks = map(drawn, spans(len(lots), DRAWN_AT_ONCE))
    return kernels.BitMatrix.from_chunks(chunks, shape=(len(lots), SUBSETS), workers=1)


def _leaders(losses_on: SubsetLosses, subsets: kernels.BitMatrix, models: np.ndarray) -> np.ndarray:
    """Each subset's first minimiser, in the order of `models`."""
    least, leaders = np.full(SUBSETS, np.inf), np.empty(SUBSETS, np.int64)
    for block in spans(len(models), SUMMED_AT_ONCE // max(subsets.shape[0], SUBSETS)):
        losses = losses_on(subsets, models[block])
        lowest = losses.min(axis=0)
        is_lower = lowest < least
        leaders[is_lower] = models[block][losses.argmin(axis=0)[is_lower]]
        least = np.minimum(least, lowest)
    return leaders


def bet_sizes(a: np.ndarray, b: np.ndarray, n_examples: int) -> np.ndarray:
    """Each comes from the spread of the earlier examples about their own ratio."""

    def before(values: np.ndarray) -> np.ndarray:
        return np.cumsum(np.append(0.0, values))[:-1]

    ratios = before(a) / np.maximum(before(b), 1)
    squares = before(a * a) - 2 * ratios * before(a * b) + ratios**2 * before(b * b)
    variances = (0.25 + np.maximum(squares, 0)) / np.arange(1, len(a) + 1)
    return np.minimum(1 - CHOOSING_SHARE, 2 / np.sqrt(n_examples * variances))


def _lots(a: np.ndarray, b: np.ndarray, bets: np.ndarray, n_examples: int) -> np.ndarray:
    """q, in lots. Any chances would be valid; these even out the subsets' weights near the root."""
    ratio, counted = a.sum() / max(b.sum(), 1), max(b.sum(), 1) / max(len(b), 1)
    deviation = math.sqrt(np.sum((a - ratio * b) ** 2) / max(len(a), 1))
    guess = ratio + (2 * deviation / math.sqrt(n_examples) + 1 / n_examples) / counted
    chances = CHOOSING_SHARE / (1 + bets * (guess * b - a))
    return np.clip(np.round(chances * LOTS), 1, LOTS - 1)


@dataclass(frozen=True)
class Stake:
    """A(m) of one model. `led` are the subsets that it leads, out of `drawn` at the `chances`."""

    a: np.ndarray
    b: np.ndarray
    bets: np.ndarray
    chances: np.ndarray
    led: kernels.BitMatrix
    drawn: int
    models: int

    def log_at(self, m: float) -> float:
        gains = self.bets * (m * self.b - self.a)
        uniform = math.log(UNIFORM_SHARE / self.models) + np.log1p(gains).sum()
        # Where a factor is 0, a subset counts only if it holds the example. This floor has the
        # same effect, and keeps the sums finite.
        left_out = np.maximum(1 - CHOOSING_SHARE + gains, 1e-300) / (1 - self.chances)
        outside, inside = np.log(left_out), np.log(CHOOSING_SHARE / self.chances)
        subsets = outside.sum() + self.led.rmatvec(inside - outside, workers=1)
        subsets += math.log((1 - UNIFORM_SHARE) / self.drawn)
        rounding = MEAN_OF_TERMS * (1 + np.abs(outside).sum() + len(gains))
        return kernels.logsumexp(np.append(subsets, uniform)) - rounding


def bound_with(stake: Stake, a: np.ndarray, b: np.ndarray, level: float) -> float:
    """The root of G(a - m b, 1 - m) = level * A(m), on the examples that the stake has not seen."""

    def excess(m: float) -> float:
        terms = (a - m * b)[None]
        log_tail = gaffke_log_tails(lambda _: (terms, None), terms.shape, 1 - m, 1)[0]
        return log_tail - math.log(level) - stake.log_at(m)

    return min(least_rejected(excess, 0.0, 1.0) + SHORT_SUM, 1)


def _shortlisted(leaders: np.ndarray, rng: np.random.Generator) -> dict[int, float]:
    """The listed models, each with the chance rho that it had of being listed."""
    listed = leaders[rng.integers(SUBSETS, size=SHORTLIST_LENGTH)].tolist()
    return {j: 1 - (1 - float(np.mean(leaders == j))) ** SHORTLIST_LENGTH for j in listed}


def _certified(losses: LossTerms, request: Request, shortlists: bool) -> tuple[int, float]:
    """The chosen model and its bound. Nothing but the choice and G reads the judging examples."""
    rng, purpose = request.rng, "every model, by its chance of leading on a subset"
    delta = request.budget.spend(purpose)
    betting, judging = np.split(rng.permutation(losses.n), [int(BETTING_SHARE * losses.n)])
    # The columns' own order may come from their results.
    models = rng.permutation(len(losses.risks))
    losses_on = losses.on_rows(betting)

    listed, chances_of_listing = models, {}
    if shortlists:
        subsets = _draw_subsets(np.full(len(betting), round(SHORTLIST_RATE * LOTS)), rng)
        chances_of_listing = _shortlisted(_leaders(losses_on, subsets, models), rng)
        listed = np.array(list(chances_of_listing))
    chosen = int(listed[losses.risks[listed].argmin()])

    a, b = losses.of_model(chosen)
    bets = bet_sizes(a[betting], b[betting], losses.n)
    lots = _lots(a[betting], b[betting], bets, losses.n)
    subsets = _draw_subsets(lots, rng)
    led = subsets[:, _leaders(losses_on, subsets, models) == chosen]
    stake = Stake(a[betting], b[betting], bets, lots / LOTS, led, SUBSETS, len(models))
    level = delta / chances_of_listing.get(chosen, 1.0)
    return chosen, bound_with(stake, a[judging], b[judging], level)


def holdouts(shortlists: bool) -> Callable[[MatrixFamily, Request], Outcome]:
    def run(family: MatrixFamily, request: Request) -> Outcome:
        chosen, bound = _certified(_terms_of_means(family.losses.local()), request, shortlists)
        pick = family.picks(np.array([chosen]))
        return Outcome(bound, pick.losses.risks[0], pick)

    return run


def holdouts_on_ratios(ratios: Ratios, request: Request, shortlists: bool) -> tuple[int, float]:
    chosen, share = _certified(_terms_of_ratios(ratios), request, shortlists)
    return chosen, min(ratios.loss_at(share) + SHORT_SUM, 1)
