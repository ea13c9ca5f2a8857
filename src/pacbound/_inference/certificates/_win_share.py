"""The union bound with a win-share prior.

A model's share of delta is its chance of leading on a subsample. The steps named here are those of
the proof under "The win-share bound" in docs/half-sample.md.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from pacbound import bounds
from pacbound._engine import Contest
from pacbound._inference.certificates._certificate import Outcome, Request
from pacbound._inference.data import BinaryLosses
from pacbound._inference.families import MatrixFamily
from pacbound._input import checks
from pacbound._numerics.rounding import BINOMIAL_TAIL

UNIFORM_SHARE = 0.1  # gamma: the part of the prior that every model has alike
SUBSAMPLE_SHARE = 0.4
SHUFFLES = 200
# Every iterate is a valid bound, so these two only decide when to stop trying.
MOST_ITERATIONS = 100
LEAST_GAIN = 1e-10

Weight = Callable[[float], float]  # from a limit on the true risk, a share of delta


def _cell_edges(n: int) -> np.ndarray:
    """Cells that cover [0, 1], each about half a standard deviation of the empirical risk wide."""
    step = 1 / (4 * math.sqrt(n))
    angles = step * np.arange(math.ceil(math.pi / 2 / step) + 1)
    return np.sin(np.minimum(angles, math.pi / 2)) ** 2


def _unlikely_counts(n: int, risk: float, level: float) -> int:
    """The number of k in 0..n with P(Binomial(n, risk) <= k) <= level."""
    return bisect.bisect_left(
        range(n), True, key=lambda k: special.betaincc(k + 1, n - k, risk) > level
    )


def _kept_lengths(n: int, low: float, high: float, delta: float, floor: float) -> tuple[int, int]:
    """Step 2: the lengths a and b, which the two lists reach whenever the bound is in this cell.

    They depend on the cell alone, and so that much of each list may be reshuffled.
    """
    wrong = _unlikely_counts(n, low, delta * floor)
    right = n + 1 - _unlikely_counts(n, high, delta)
    return wrong, right


def cell_seeds(seed: int, cell: int) -> np.ndarray:
    """A cell's shuffles do not depend on which cells came before."""
    words = np.random.SeedSequence(seed, spawn_key=(cell,)).generate_state(2 * SHUFFLES, np.uint64)
    return words.reshape(SHUFFLES, 2)


def _estimated_prior(leads: np.ndarray, size: int, floor: float) -> Weight:
    """Step 3: v(t), which is at most the estimate of the prior weight if the true risk is <= t."""
    distinct, counts = np.unique(leads[leads >= 0], return_counts=True)

    def weight(risk: float) -> float:
        wins = counts @ special.bdtr(distinct, size, risk) / SHUFFLES
        wins *= 1 - 100 * BINOMIAL_TAIL  # bdtr is less accurate than SciPy's incomplete beta
        return floor + (1 - UNIFORM_SHARE) * wins

    return weight


def _descend(bound: float, edge: float, tighten: Callable[[float], float]) -> tuple[float, bool]:
    """Step 4: iterates within one cell. Also says whether the bound left it at its lower edge."""
    for _ in range(MOST_ITERATIONS):
        tighter = tighten(bound)
        if tighter > bound - LEAST_GAIN:
            return min(tighter, bound), False
        if tighter <= edge:
            return edge, True
        bound = tighter
    return bound, False


def _first_minimiser(totals: np.ndarray, places: np.ndarray) -> int:
    """The bound holds for every model, so of those that tie it may take the one that wins ties."""
    tied = np.flatnonzero(totals == totals.min())
    return int(tied[places[tied].argmin()])


def _bound(
    losses: BinaryLosses,
    chosen: int,
    order: np.ndarray,
    places: np.ndarray,
    seed: int,
    delta: float,
) -> float:
    n, errors = losses.n, int(losses.sums[chosen])
    if losses.m == 1 or errors == n:
        return bounds.binomial_tail(errors, n, delta)

    is_wrong = losses.column(chosen)[order] > 0
    wrong, right = order[is_wrong], order[~is_wrong]
    size = math.ceil(SUBSAMPLE_SHARE * n)
    contest = Contest(losses.bits, losses.sums, chosen, places < places[chosen], size)
    floor, edges = UNIFORM_SHARE / losses.m, _cell_edges(n)

    def limit(weight: float) -> float:
        return bounds.binomial_tail(errors, n, delta, log_weight=math.log(weight))

    def through(cell: int, bound: float) -> tuple[float, bool]:
        a, b = _kept_lengths(n, edges[cell], edges[cell + 1], delta, floor)
        leads = contest.leads(wrong[:a], right[:b], cell_seeds(seed, cell), losses.workers)
        prior = _estimated_prior(leads, size, floor)
        return _descend(bound, float(edges[cell]), lambda risk: limit(prior(risk)))

    bound = limit(floor)
    for cell in reversed(range(np.searchsorted(edges, bound))):
        bound, has_left = through(cell, bound)
        if not has_left:
            break
    return bound


def win_share(family: MatrixFamily, request: Request) -> Outcome:
    losses = family.losses.local()
    assert isinstance(losses, BinaryLosses)
    checks.require(losses.n < 1 << 31, losses.n, "the number of examples", "be below 2^31")
    delta = request.budget.spend("every model, by its chance of leading on a subsample")

    order = request.rng.permutation(losses.n)
    seed = int(request.rng.integers(1 << 62))
    # Step 1: ties go to the earlier place. The columns' own order may come from their results.
    places = request.rng.permutation(losses.m)

    chosen = _first_minimiser(losses.sums, places)
    pick = family.picks(np.array([chosen]))
    return Outcome(_bound(losses, chosen, order, places, seed, delta), pick.losses.risks[0], pick)
