"""The steps of docs/gaffke-proof.md, in exact rational numbers."""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple

import naive
import numpy as np
import pytest

SEEDS = pytest.mark.parametrize("seed", range(25))


def tail(terms):
    return naive.gaffke_tail(list(terms), Fraction)


def positives(rng, count):
    return [Fraction(int(rng.integers(1, 30)), int(rng.integers(1, 30))) for _ in range(count)]


class Tails(NamedTuple):
    A: Fraction
    F: Fraction
    B: Fraction

    @classmethod
    def of(cls, terms, c, d):
        return cls(tail([*terms, -d]), tail(terms), tail([*terms, c]))

    @property
    def t(self):
        return (self.F - self.A) / (self.B - self.A)


@SEEDS
def test_step_1_a_centred_law_is_a_mixture_of_pairs(seed):
    rng = np.random.default_rng(seed)
    above = dict(zip(positives(rng, 3), positives(rng, 3), strict=True))
    below = dict(zip(positives(rng, 4), positives(rng, 4), strict=True))
    m, opposite = (sum(size * mass for size, mass in side.items()) for side in (above, below))
    below = {d: mass * m / opposite for d, mass in below.items()}
    weights = {(u, d): (u + d) * above[u] * below[d] / m for u in above for d in below}
    assert {u: sum(weights[u, d] * d / (u + d) for d in below) for u in above} == above
    assert {d: sum(weights[u, d] * u / (u + d) for u in above) for d in below} == below


def lemma(rng, r, c):
    d, s = positives(rng, 2)
    others = [size * int(rng.choice([-1, 1])) for size in positives(rng, rng.integers(6))]
    before, after = (Tails.of([*others, term], c, d) for term in (r, -s))
    assert d * (before.A - after.A) == r * (before.F - before.A) + s * (after.F - after.A)
    assert c * (before.B - after.B) == r * (before.B - before.F) + s * (after.B - after.F)
    assert before.t >= after.t
    slack = (1 - after.t) * (c + d) * (before.A - after.A) - c * (before.F - after.F)
    assert slack == (r - c) * (before.B - before.A) * (before.t - after.t)
    return slack


@SEEDS
def test_step_3_the_lemma_holds_and_needs_the_ordering(seed):
    rng = np.random.default_rng(seed)
    for _ in range(8):
        small, large = sorted(positives(rng, 2))
        assert lemma(rng, r=large, c=small) >= 0
    assert lemma(rng, r=Fraction(1), c=Fraction(2)) < 0


class System:
    """Variables of two values, ordered as in step 1. A set holds those that are low."""

    def __init__(self, rng, n):
        self.b, *self.highs = sorted(positives(rng, n + 1), reverse=True)
        self.lows = positives(rng, n)
        self.chances = [u / (u + d) for u, d in zip(self.highs, self.lows, strict=True)]

    def terms(self, low, n):
        return [self.b, *(-self.lows[i] if i in low else self.highs[i] for i in range(n))]

    def law_of_chain(self, order):
        sets = [frozenset(order[:j]) for j in range(len(order) + 1)]
        tails = [*(tail(self.terms(low, len(order))) for low in sets), 0]
        return {low: tails[j] - tails[j + 1] for j, low in enumerate(sets)}

    def true_law(self):
        law = {}
        for flags in itertools.product([False, True], repeat=len(self.lows)):
            each = (p if is_low else 1 - p for p, is_low in zip(self.chances, flags, strict=True))
            law[frozenset(np.flatnonzero(flags).tolist())] = math.prod(each)
        return law


@SEEDS
def test_step_4_inserting_a_variable_moves_mass_upward(seed):
    rng, n = np.random.default_rng(seed), seed % 5
    system, order = System(rng, n + 1), rng.permutation(n).tolist()
    sums = [system.terms(order[:j], n) for j in range(n + 1)]
    sums.append([-system.b, *sums[-1][1:]])
    t = [Tails.of(terms, system.highs[n], system.lows[n]).t for terms in sums]
    assert (t[0], t[-1], t) == (1, 0, sorted(t, reverse=True))
    longer = [system.law_of_chain([*order[:j], n, *order[j:]]) for j in range(n + 1)]

    def averaged(low):
        return sum((t[j] - t[j + 1]) * law.get(low, 0) for j, law in enumerate(longer))

    for low, mass in system.law_of_chain(order).items():
        assert averaged(low) + averaged(low | {n}) == mass
        assert averaged(low | {n}) >= system.chances[n] * mass


@SEEDS
def test_step_2_some_chain_is_worse_than_the_truth_and_obeys_the_theorem(seed):
    n = 1 + seed % 4
    system = System(np.random.default_rng(seed), n)
    truth = system.true_law()
    tails = {low: tail(system.terms(low, n)) for low in truth}
    chains = [system.law_of_chain(order) for order in itertools.permutations(range(n))]

    def failure(law, level):
        return sum(mass for low, mass in law.items() if tails[low] <= level)

    for level in tails.values():
        assert failure(truth, level) <= max(failure(law, level) for law in chains) <= level
