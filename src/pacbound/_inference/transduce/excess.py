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
from pacbound._inference.transduce.problem import LabellingProblem
from pacbound.bounds._formula import width_grid, width_price
from pacbound.classes import ListedClass, Rule

XI = 0.1
PRIOR_RATIOS = (1 / 4, 1 / 16)  # the localizing temperature, over lambda


def _weighted_vc_excess(
    problem: LabellingProblem, rule: Rule, log_prior: np.ndarray, delta: float
) -> float:
    """Each pair pays for its two weights in place of 2 log H."""
    distances = np.clip(problem.each_value(problem.distance(rule.labels)) + RUNNING_SUM, 0, 1)
    nats = up(-log_prior - problem.log_weight(rule))
    widths = bounds.transductive_vc(distances, nats / 2, problem.n, delta)
    return (
        problem.risk(rule.labels)
        + float(np.max(widths - problem.each_value(problem.risk)))
        + RUNNING_SUM
    )


def least_test_error(problem: LabellingProblem, rule: Rule, delta: float) -> float:
    """A floor under every member's test error. The rule is the empirical minimiser."""
    errors, log_weights = np.array([problem.errors(rule)]), np.array([problem.log_weight(rule)])
    if (
        problem.log_prior is not None
    ):  # only a lighter member can have a lower floor than a better one
        counts = np.round(problem.each_value(problem.mistakes))
        order = np.lexsort((problem.log_prior, counts))
        log_weights, first = np.unique(
            np.minimum.accumulate(problem.log_prior[order]), return_index=True
        )
        errors, log_weights = counts[order[first]], -up(-log_weights)
    floors = bounds.hypergeometric_tail(
        errors, problem.n, len(problem.test), delta, side="lower", log_weight=log_weights
    )
    return float(floors.min())


def _largest_over_members(
    members: ListedClass, problem: LabellingProblem, rule: Rule, spread: float
) -> float:
    """max over h of n spread sqrt(D(rule, h)) minus the energy of h under the training errors."""
    flips, ones = 1 - 2 * rule.labels.astype(np.int8), int(rule.labels.sum())
    cost, rate = problem.mistakes.cost, spread * math.sqrt(problem.unit / problem.size) * problem.n

    def largest(block: int) -> float:
        gain, energies = members._each_energies(block, [flips, cost])
        gain += ones  # whole numbers, so exact
        np.sqrt(gain, out=gain)
        gain *= rate
        gain -= energies
        return gain.max()

    # A block is passed over if, even at the greatest distance, it stays below the rule itself.
    ceilings = up(rate * math.sqrt(len(flips))) - members._floors(cost)
    blocks = np.flatnonzero(
        ceilings >= problem.mistakes.constant - problem.mistakes(rule.labels) - 1
    )
    return max(map_tiles(largest, blocks.tolist(), members._workers))


def vc_excess(problem: LabellingProblem, rule: Rule, delta: float) -> float:
    """max over h of r(rule) - r(h) + sqrt(C D(rule, h)), for the empirical minimiser."""
    if problem.log_prior is not None:
        return _weighted_vc_excess(problem, rule, problem.log_prior, delta)
    spread = bounds.transductive_vc(1.0, problem.log_dichotomies, problem.n, delta)  # sqrt(C)
    risk = problem.risk(rule.labels)
    if isinstance(problem.cls, ListedClass):
        largest = _largest_over_members(problem.cls, problem, rule, spread)
        return (up(largest) - problem.mistakes.constant) / problem.n + risk + SHORT_SUM
    # sqrt(C D) <= C/(4 l) + l D for every l, and the right side is convex in l.
    low, high, best = spread / 2, spread * math.sqrt(problem.size), 1.0
    worst_rival = problem.rivals(rule)
    for _ in range(16):
        slope = math.sqrt(low * high)
        worst, distance = worst_rival(1.0, slope)
        best = min(best, spread**2 / (4 * slope) + risk + worst)
        low, high = (low, slope) if 4 * slope**2 * distance > spread**2 else (slope, high)
    return best


def width_excess(problem: LabellingProblem, rule: Rule, delta: float) -> float:
    """The same for any rule, on the event on which successive improvement already relies."""
    nats = problem.divergence(rule) + problem.cls.log_size + width_price(problem.n, delta)
    worst_rival = problem.rivals(rule)
    return problem.risk(rule.labels) + min(
        up(nats / lam) + worst_rival(1.0, 2 * lam / problem.n, 1 / lam)[0]
        for lam in width_grid(problem.n)
    )


def localized_excess(
    problem: LabellingProblem, rule: Rule, budget: Budget
) -> tuple[float, dict[str, float]]:
    """The localized relative bound between the rule and every member h, as point masses.

    h's own complexity holds D(h, .), which the triangle inequality replaces by D(h, rule) +
    D(rule, .). The bound is then linear in h, and one `argmin` finds the worst. The i-th lambda
    from the top gets 1/((i + 1)(i + 2)) of half the budget, so that the price does not grow with n.
    """
    n, risk, distance = problem.n, problem.risk(rule.labels), problem.distance(rule.labels)

    @functools.cache
    def log_mean(temperature: float) -> float:
        """log of the prior's mean of exp(-temperature r + its localization term)."""
        energy = temperature * problem.risk + -(temperature**2 / (2 * XI * n)) * distance
        return problem.log_partition(energy) + tilted_count_error(temperature)

    best, parameters, worst_rival = 1.0, {}, problem.rivals(rule)
    for step, lam in enumerate(halvings(n / 4, math.sqrt(n) / 2).tolist()):
        share = HALF / ((step + 1) * (step + 2))
        level = budget.spend(
            "the excess, at each lambda and prior", share=share, among=len(PRIOR_RATIOS)
        )
        for temperature in (ratio * lam for ratio in PRIOR_RATIOS):
            complexity = 2 * (log_mean(temperature) + temperature * risk)
            complexity += problem.divergence(rule) + problem.cls.log_size
            at_rule = bounds.transductive_localized(0, complexity, n, level, lam=lam, xi=XI)
            nat = 1 / ((1 - XI) * lam)
            # The worst rival does no less harm than the rule itself.
            if at_rule - nat * (problem.cls.log_size - problem.divergence(rule)) >= best:
                continue
            kept = 1 - temperature / ((1 - XI) * lam)
            slope = (2 * lam + temperature**2 / (2 * XI * (1 - XI) * lam)) / n
            if (excess := at_rule + kept * risk + worst_rival(kept, slope, nat)[0]) < best:
                best, parameters = excess, {"lam": lam, "prior_temperature": temperature, "xi": XI}
    return best, parameters
