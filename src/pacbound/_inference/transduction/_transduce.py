"""`transduce`: predictions for given test points, and a bound on their error."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._inference.core import Budget, Guarantee, describe_choice
from pacbound._inference.transduction._improvement import Step
from pacbound._inference.transduction._methods import METHODS, Labelling
from pacbound._inference.transduction._pool import Pool
from pacbound._inference.transduction._split import Split
from pacbound._results import report, rounded_down, rounded_up
from pacbound.classes import Rule


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Transduction(Guarantee):
    """`predictions` for the points at the positions `test`, and bounds that hold together.

    `bound` is on their error rate, and `excess_bound` on how far it exceeds the best member's.
    Where a method has a posterior, `probabilities` gives its chance of each of `labels` at each
    test point. `posterior_bound` is on its mean test error, and `improvement` is how far that is
    proved to lie below the prior's.
    """

    predictions: np.ndarray
    test: np.ndarray
    bound: float
    excess_bound: float
    empirical_risk: float
    method: str
    delta: float
    vacuous: bool
    statement: str
    reading: str
    index: int | None
    name: Any
    rule: Rule | None
    model: int | None
    labels: np.ndarray
    probabilities: np.ndarray | None
    posterior_bound: float | None
    improvement: float | None
    steps: tuple[Step, ...] | None
    parameters: dict[str, Any]
    kind: str = "test"
    assumptions: tuple[str, ...] = ()

    def __repr__(self) -> str:
        rows = {
            "method": self.method,
            "chosen": describe_choice(self.index, self.name, self.rule),
            "class": self.model,
            "steps": None if self.steps is None else len(self.steps),
            "training error": self.empirical_risk,
            "posterior bound": self.posterior_bound and rounded_up(self.posterior_bound),
            "test error bound": rounded_up(self.bound) + (" (vacuous)" if self.vacuous else ""),
            "excess bound": rounded_up(self.excess_bound),
        }
        return report(f"Read {self.reading}.", rows, self.statement)


def _excess_over_all(pools: list[Pool], outcomes: list[Labelling], chosen: int) -> float:
    """Another class's best test error is at least that of its rule less that rule's excess.

    The two rules' test errors differ by at most the share of test points on which they disagree,
    which can be counted.
    """
    ours = outcomes[chosen].predictions(pools[chosen])
    through_each = (
        np.mean(ours != outcome.predictions(pool)) + outcome.excess
        for pool, outcome in zip(pools, outcomes, strict=True)
    )
    return float(min(max(through_each), outcomes[chosen].bound))


def _in_words(found: Labelling, excess: float) -> str:
    claims = [
        f"the predictions exceed the best member's test error by at most {rounded_up(excess)} and "
        f"err on a share of the test points of at most {rounded_up(found.bound)}"
    ]
    if found.posterior_bound is not None:
        claims.append(
            f"the posterior's mean test error is at most {rounded_up(found.posterior_bound)}"
        )
    if found.improvement:
        claims.append(
            f"the last posterior beats the prior by at least {rounded_down(found.improvement)}"
        )
    return ", and ".join(claims)


def transduce(
    cls: Any,
    y: ArrayLike,
    *,
    labelled: ArrayLike,
    delta: float = 0.05,
    method: str = "vc",
    prior: ArrayLike | None = None,
    positive: object = None,
    workers: int | None = None,
) -> Transduction:
    """Labels the test points, and bounds the error of those labels with probability 1 - delta.

    cls: a hypothesis class on all the points; or a (points, hypotheses) matrix of predictions,
        with any number of labels; or a list of classes, which share delta. It may depend
        on the points' features, but not on their labels or on the split.
    y: the labels of the labelled points, in their order; or of all points, the rest being ignored.
    labelled: positions or a mask. **They must have been drawn at random**; files are often sorted.
    positive: the label that the class's 1 stands for; errors count in telling it from the rest.
    prior: on the columns of a matrix, or on a list's classes, fixed in advance. One without weight
        is left out.
    method: "vc" takes the empirical minimiser. "combined" does too and is the one to use: with
        equal halves it pays for two bounds on the excess, and reports the lesser. "localized"
        bounds the excess without the log of the class's size. "improvement" runs successive
        improvement, and takes the most probable member of its last posterior. Those two need equal
        halves. "posterior" takes the vote of the Gibbs law with the least bound.

    For a list, the class with the least bound predicts, and the excess is over all the classes.
    """
    budget = Budget(delta)
    checks.check_choice(method, "method", METHODS)
    split = Split.read(cls, y, labelled, positive, prior, workers)
    pools = split.pools
    n, n_test = pools[0].n, len(pools[0].test)
    if method in ("localized", "improvement") and n != n_test:
        raise ValueError(
            f"method {method!r} needs equal halves, but there are {n} labelled and {n_test} test "
            "points; the others take any split"
        )
    for pool in pools if method not in ("vc", "combined") else ():
        if not hasattr(pool.cls, "log_partition"):
            raise ValueError(
                f"method {method!r} needs Gibbs laws, which {pool.cls!r} does not give; 'combined' "
                "needs only the best member"
            )
    pools[0].warn_unless_random()
    outcomes = list(map(METHODS[method], pools, split.budgets(budget)))
    best = min(range(len(pools)), key=lambda i: (outcomes[i].bound, outcomes[i].risk))
    pool, outcome, excess = pools[best], outcomes[best], _excess_over_all(pools, outcomes, best)
    index, vacuous = getattr(outcome.rule, "index", None), bool(outcome.bound >= 1)
    if index is not None and split.columns is not None:
        index = int(split.columns[index])
    return Transduction(
        **split.claim.that(budget, _in_words(outcome, excess), vacuous=vacuous),
        predictions=outcome.predictions(pool),
        test=pool.test,
        bound=float(outcome.bound),
        excess_bound=excess,
        empirical_risk=outcome.risk,
        method=method,
        vacuous=vacuous,
        reading=split.reading,
        index=index,
        name=split.names[index] if split.names and index is not None else None,
        rule=getattr(outcome.rule, "tree", outcome.rule) if split.columns is None else None,
        model=None if split.places is None else split.places[best],
        labels=pool.vocabulary,
        probabilities=None if outcome.marginals is None else pool.probabilities(outcome.marginals),
        posterior_bound=outcome.posterior_bound,
        improvement=outcome.improvement,
        steps=outcome.steps,
        parameters=outcome.parameters,
    )
