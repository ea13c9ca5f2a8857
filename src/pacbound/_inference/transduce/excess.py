"""How far a rule's test error can exceed the best member's, from Audibert's relative bounds.

They need as many test points as labelled ones.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from pacbound import bounds
from pacbound._base.rounding import RUNNING_SUM, SHORT_SUM, tilted_count_error, up
from pacbound._base.threads import map_tiles
from pacbound._inference.accounting.budget import HALF, Budget
from pacbound._inference.accounting.grids import halvings
from pacbound._inference.transduce.pool import Pool
from pacbound.bounds._formula import width_grid, width_price
from pacbound.classes import ListedClass, Rule

XI = 0.1
PRIOR_RATIOS = (1 / 4, 1 / 16)  # the localizing temperature, over lambda


def _weighted_vc_excess(pool: Pool, rule: Rule, log_prior: np.ndarray, delta: float) -> float:
    """Each pair pays for its two weights in place of 2 log H."""
    distances = np.clip(pool.each_value(pool.distance(rule.labels)) + RUNNING_SUM, 0, 1)
    nats = up(-log_prior - pool.log_weight(rule))
    widths = bounds.transductive_vc(distances, nats / 2, pool.n, delta)
    return pool.risk(rule.labels) + float(np.max(widths - pool.each_value(pool.risk))) + RUNNING_SUM


def least_test_error(pool: Pool, rule: Rule, delta: float) -> float:
    """A floor under every member's test error. The rule is the empirical minimiser."""
    errors, log_weights = np.array([pool.errors(rule)]), np.array([pool.log_weight(rule)])
    if pool.log_prior is not None:  # only a lighter member can have a lower floor than a better one
        counts = np.round(pool.each_value(pool.mistakes))
        order = np.lexsort((pool.log_prior, counts))
        log_weights, first = np.unique(
            np.minimum.accumulate(pool.log_prior[order]), return_index=True
        )
        errors, log_weights = counts[order[first]], -up(-log_weights)
    floors = bounds.hypergeometric_tail(
        errors, pool.n, len(pool.test), delta, side="lower", log_weight=log_weights
    )
    return float(floors.min())


def _largest_over_members(members: ListedClass, pool: Pool, rule: Rule, spread: float) -> float:
    """max over h of n spread sqrt(D(rule, h)) minus the energy of h under the training errors."""
    flips, ones = 1 - 2 * rule.labels.astype(np.int8), int(rule.labels.sum())
    cost, rate = pool.mistakes.cost, spread * math.sqrt(pool.unit / pool.size) * pool.n

    def largest(block: int) -> float:
        gain, energies = members._each_energies(block, [flips, cost])
        gain += ones  # whole numbers, so exact
        np.sqrt(gain, out=gain)
        gain *= rate
        gain -= energies
        return gain.max()

    # A block is passed over if, even at the greatest distance, it stays below the rule itself.
    ceilings = up(rate * math.sqrt(len(flips))) - members._floors(cost)
    blocks = np.flatnonzero(ceilings >= pool.mistakes.constant - pool.mistakes(rule.labels) - 1)
    return max(map_tiles(largest, blocks.tolist(), members._workers))


def vc_excess(pool: Pool, rule: Rule, delta: float) -> float:
    """max over h of r(rule) - r(h) + sqrt(C D(rule, h)), for the empirical minimiser."""
    if pool.log_prior is not None:
        return _weighted_vc_excess(pool, rule, pool.log_prior, delta)
    spread = bounds.transductive_vc(1.0, pool.log_dichotomies, pool.n, delta)  # sqrt(C)
    risk = pool.risk(rule.labels)
    if isinstance(pool.cls, ListedClass):
        largest = _largest_over_members(pool.cls, pool, rule, spread)
        return (up(largest) - pool.mistakes.constant) / pool.n + risk + SHORT_SUM
    # sqrt(C D) <= C/(4 l) + l D for every l, and the right side is convex in l.
    low, high, best = spread / 2, spread * math.sqrt(pool.size), 1.0
    worst_rival = pool.rivals(rule)
    for _ in range(16):
        slope = math.sqrt(low * high)
        worst, distance = worst_rival(1.0, slope)
        best = min(best, spread**2 / (4 * slope) + risk + worst)
        low, high = (low, slope) if 4 * slope**2 * distance > spread**2 else (slope, high)
    return best


def width_excess(pool: Pool, rule: Rule, delta: float) -> float:
    """The same for any rule, on the event on which successive improvement already relies."""
    nats = pool.divergence(rule) + pool.cls.log_size + width_price(pool.n, delta)
    worst_rival = pool.rivals(rule)
    return pool.risk(rule.labels) + min(
        up(nats / lam) + worst_rival(1.0, 2 * lam / pool.n, 1 / lam)[0]
        for lam in width_grid(pool.n)
    )


def localized_excess(pool: Pool, rule: Rule, budget: Budget) -> tuple[float, dict[str, float]]:
    """The localized relative bound between the rule and every member h, as point masses.

    h's own complexity holds D(h, .), which the triangle inequality replaces by D(h, rule) +
    D(rule, .). The bound is then linear in h, and one `argmin` finds the worst. The i-th lambda
    from the top gets 1/((i + 1)(i + 2)) of half the budget, so that the price does not grow with n.
    """
    n, risk, distance = pool.n, pool.risk(rule.labels), pool.distance(rule.labels)

    @functools.cache
    def log_mean(temperature: float) -> float:
        """log of the prior's mean of exp(-temperature r + its localization term)."""
        energy = temperature * pool.risk + -(temperature**2 / (2 * XI * n)) * distance
        return pool.log_partition(energy) + tilted_count_error(temperature)

    best, parameters, worst_rival = 1.0, {}, pool.rivals(rule)
    for step, lam in enumerate(halvings(n / 4, math.sqrt(n) / 2).tolist()):
        share = HALF / ((step + 1) * (step + 2))
        level = budget.spend(
            "the excess, at each lambda and prior", share=share, among=len(PRIOR_RATIOS)
        )
        for temperature in (ratio * lam for ratio in PRIOR_RATIOS):
            complexity = 2 * (log_mean(temperature) + temperature * risk)
            complexity += pool.divergence(rule) + pool.cls.log_size
            at_rule = bounds.transductive_localized(0, complexity, n, level, lam=lam, xi=XI)
            nat = 1 / ((1 - XI) * lam)
            # The worst rival does no less harm than the rule itself.
            if at_rule - nat * (pool.cls.log_size - pool.divergence(rule)) >= best:
                continue
            kept = 1 - temperature / ((1 - XI) * lam)
            slope = (2 * lam + temperature**2 / (2 * XI * (1 - XI) * lam)) / n
            if (excess := at_rule + kept * risk + worst_rival(kept, slope, nat)[0]) < best:
                best, parameters = excess, {"lam": lam, "prior_temperature": temperature, "xi": XI}
    return best, parameters
