"""Union bounds for one hypothesis, by default the empirical minimiser."""

from __future__ import annotations

import bisect as sorted_search
import math
from fractions import Fraction

import numpy as np
from scipy import special

from pacbound import bounds
from pacbound._inference.certificates._certificate import Outcome, Request
from pacbound._inference.families import ClassFamily, Family, MatrixFamily, Picks
from pacbound._rounding import BINOMIAL_TAIL, KL_LIMIT, Numbers, bisect, up, up_to_one

LOCALIZING_SHARE = Fraction(1, 10)


def _upper(family: Family, totals: Numbers, delta: float, log_weight: Numbers) -> Numbers:
    """The test-set bound at the level delta * exp(log_weight)."""
    if family.binary:
        return bounds.binomial_tail(totals, family.n, delta, log_weight=log_weight)
    limit = up((-math.log(delta) - log_weight) / family.n)
    return bounds.kl_inverse(up_to_one(totals / family.n), limit)


def _certified(
    family: Family, pick: Picks, delta: float, log_weight: float, **parameters: int
) -> Outcome:
    bound = _upper(family, pick.losses.sums[0], delta, log_weight)
    return Outcome(bound, pick.losses.risks[0], pick, parameters=parameters)


def occam(family: Family, request: Request) -> Outcome:
    delta = request.budget.spend("every hypothesis, by its prior weight")
    if family.log_prior is None:
        return _certified(family, family.minimiser(), delta, -up(family.log_size))
    log_prior, pick = np.minimum(family.log_prior, 0), family.minimiser()
    if request.by_bound:
        matrix = family.as_matrix()
        each = _upper(family, matrix.losses.sums, delta, log_prior)
        pick = matrix.picks(np.lexsort((matrix.losses.sums, each))[:1])
    return _certified(family, pick, delta, log_prior[pick.indices[0]])


def _largest_plausible_total(family: Family, risk: float, level: float) -> float:
    """The largest total loss whose lower confidence limit is at most `risk`, or a little more."""
    n = family.n
    if family.binary:

        def implausible(count: int) -> bool:
            return bool(special.betainc(count, n - count + 1, risk) < level * (1 - BINOMIAL_TAIL))

        return sorted_search.bisect_left(range(1, n + 1), True, key=implausible)
    limit = -math.log(level) / n * (1 + KL_LIMIT)

    def plausible(mean: Numbers) -> Numbers:
        return special.rel_entr(mean, risk) + special.rel_entr(1 - mean, 1 - risk) <= limit

    return n * float(up_to_one(bisect(plausible, risk, 1.0)))


def localized_union(family: MatrixFamily, request: Request) -> Outcome:
    """Pays only for the hypotheses that could have won."""
    totals, pick = family.losses.sums, family.minimiser()
    level = request.budget.spend(
        "limits on each hypothesis, to count the contenders",
        share=LOCALIZING_SHARE,
        among=2 * len(totals),
    )
    best_risk = _upper(family, pick.losses.sums[0], level, 0.0)
    worst_winner = _upper(family, _largest_plausible_total(family, best_risk, level), level, 0.0)
    rivals = int(np.count_nonzero(totals <= _largest_plausible_total(family, worst_winner, level)))
    delta = request.budget.spend("each contender", share=1 - LOCALIZING_SHARE, among=rivals)
    return _certified(family, pick, delta, 0.0, contenders=rivals)


def compression(family: ClassFamily, request: Request) -> Outcome:
    """For a class built from the sample: a rule is described by a few of the sample's points."""
    if not hasattr(family.cls, "compression"):
        raise ValueError(
            f"{family.cls!r} is not fixed in advance and has no `compression` scheme, so no "
            "inductive bound holds; use transduce, or a grid fixed without looking at the sample"
        )
    size, log_descriptions = family.cls.compression
    pick = family.minimiser()
    errors, others = int(pick.losses.sums[0]), family.n - size
    bound, delta = 1.0, request.budget.spend("every description of a rule by sample points")
    if errors < others:
        bound = bounds.binomial_tail(errors, others, delta, log_weight=-up(log_descriptions))
    return Outcome(bound, errors / family.n, pick, parameters={"describing_points": size})
