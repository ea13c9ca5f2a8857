"""`transduce`: predictions for given test points, and a bound on their error."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import bounds
from pacbound._inference.certificates._certificate import describe_choice, sentence
from pacbound._inference.certificates._posteriors import best_temperature
from pacbound._inference.data._sample import column_names
from pacbound._inference.families._class_family import as_classes
from pacbound._inference.families._family import ROUNDING
from pacbound._inference.transduction import _excess
from pacbound._inference.transduction._improvement import Step, improve
from pacbound._inference.transduction._pool import Pool
from pacbound._results import Result, report, rounded_up
from pacbound.classes import Rule


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Transduction(Result):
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


@dataclass(frozen=True)
class _Outcome:
    """A rule, or with `rule` None the vote of the posterior that has these marginals."""

    rule: Rule | None
    risk: float
    bound: float
    excess: float
    marginals: np.ndarray | None = None
    posterior_bound: float | None = None
    improvement: float | None = None
    steps: tuple[Step, ...] | None = None
    parameters: dict[str, Any] = field(default_factory=dict)


def _test_error(pool: Pool, rule: Rule, delta: float, side: str = "upper") -> float:
    """Holds for every member at once, so any rule may be chosen."""
    return bounds.hypergeometric_tail(
        pool.errors(rule),
        pool.n,
        len(pool.test),
        delta,
        side=side,
        log_weight=-pool.log_dichotomies,
    )


def _for_rule(pool: Pool, rule: Rule, delta: float, excess: float, **details: Any) -> _Outcome:
    bound = _test_error(pool, rule, delta / 2)
    return _Outcome(rule, pool.errors(rule) / pool.n, bound, min(max(excess, 0), bound), **details)


def _vc(pool: Pool, delta: float) -> _Outcome:
    rule = pool.minimiser()
    if pool.n == len(pool.test):
        return _for_rule(pool, rule, delta, _excess.vc_excess(pool, rule, delta / 2))
    spread = _test_error(pool, rule, delta / 2) - _test_error(pool, rule, delta / 2, "lower")
    return _for_rule(pool, rule, delta, spread + 1e-15)


def _localized(pool: Pool, delta: float) -> _Outcome:
    rule = pool.minimiser()
    excess, parameters = _excess.localized_excess(pool, rule, delta / 2)
    return _for_rule(pool, rule, delta, excess, parameters=parameters)


def _improvement(pool: Pool, delta: float) -> _Outcome:
    steps, rule, marginals, start = improve(pool, delta / 2)
    gain = 0.0
    if steps:
        moved = min(max(pool.distance(start)(marginals), 0), 1)
        width = bounds.transductive_width(moved, steps[-1].kl + 1e-7, pool.n, delta / 2)
        gain = max(pool.risk(start) - steps[-1].risk - width, 0.0)
    excess = _excess.width_excess(pool, rule, delta / 2)
    return _for_rule(
        pool, rule, delta, excess, marginals=marginals, steps=tuple(steps), improvement=gain
    )


class _TrainingGibbs:
    """The Gibbs laws of the training error, as `best_temperature` asks for them."""

    scan_points = 24

    def __init__(self, pool: Pool) -> None:
        self._pool, self.n = pool, pool.n

    def gibbs(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        energies = [b * self._pool.risk for b in beta]
        risk = np.array([self._pool.risk(self._pool.cls.marginals(e.cost)) for e in energies])
        logs = np.array([self._pool.log_partition(energy) for energy in energies])
        kl = -beta * risk - logs + ROUNDING * (1 + beta + np.abs(logs))
        return np.clip(risk + 1e-13, 0, 1), np.maximum(kl, 0)


def _posterior(pool: Pool, delta: float) -> _Outcome:
    def formula(risk: Any, kl: Any) -> Any:
        return bounds.transductive_posterior(risk, kl, pool.n, len(pool.test), delta)

    laws = _TrainingGibbs(pool)
    beta = best_temperature(laws, formula)
    (risk,), (kl,) = laws.gibbs(np.array([beta]))
    mean_error, marginals = formula(risk, kl), pool.cls.marginals((beta * pool.risk).cost)
    vote = min(2 * mean_error, 1.0)  # where the vote errs, so does half of the posterior
    parameters = {"beta": beta, "kl": float(kl)}
    return _Outcome(None, float(risk), vote, vote, marginals, mean_error, parameters=parameters)


METHODS = {"vc": _vc, "localized": _localized, "improvement": _improvement, "posterior": _posterior}


def _excess_over_all(pools: list[Pool], outcomes: list[_Outcome], chosen: int) -> float:
    """Another class's best test error is at least that of its rule less that rule's excess.

    The two rules' test errors differ by at most the share of test points on which they disagree,
    which can be counted.
    """
    ours = _predictions(pools[chosen], outcomes[chosen])
    through_each = (
        np.mean(ours != _predictions(pool, outcome)) + outcome.excess
        for pool, outcome in zip(pools, outcomes, strict=True)
    )
    return float(min(max(through_each), outcomes[chosen].bound))


def _predictions(pool: Pool, outcome: _Outcome) -> np.ndarray:
    votes: Any = outcome.marginals if outcome.rule is None else outcome.rule.labels
    return pool.predictions(votes)


def transduce(
    cls: Any,
    y: ArrayLike,
    *,
    labelled: ArrayLike,
    delta: float = 0.05,
    method: str = "vc",
    positive: object = None,
    workers: int | None = None,
) -> Transduction:
    """Labels the test points, and bounds the error of those labels with probability 1 - delta.

    cls: a hypothesis class on all the points; or a (points, hypotheses) matrix of predictions,
        with any number of labels; or a list of classes, which share delta equally. It may depend
        on the points' features, but not on their labels or on the split.
    y: the labels of the labelled points, in their order; or of all points, the rest being ignored.
    labelled: positions or a mask. **They must have been drawn at random**; files are often sorted.
    method: "vc" takes the empirical minimiser. "localized" bounds its excess without the log of
        the class's size. "improvement" runs successive improvement, and takes the most probable
        member of its last posterior. Those two need equal halves. "posterior" takes the vote of
        the Gibbs law with the least bound.

    For a list, the class with the least bound predicts, and the excess is over all the classes.
    """
    delta = checks.check_delta(delta)
    checks.check_choice(method, "method", METHODS)
    if (classes := as_classes(cls)) is None:
        pools = [Pool.of_matrix(cls, y, labelled, positive, workers)]
        shown = f"{round(np.exp(pools[0].log_dichotomies)):,} distinct hypotheses"
    else:
        pools = [Pool.of_class(members, y, labelled, positive) for members in classes]
        shown = repr(classes[0]) if len(classes) == 1 else f"{len(classes)} classes"
    n, n_test = pools[0].n, len(pools[0].test)
    if method in ("localized", "improvement") and n != n_test:
        raise ValueError(
            f"method {method!r} needs equal halves, but there are {n} labelled and {n_test} test "
            "points; 'vc' and 'posterior' take any split"
        )
    pools[0].warn_unless_random()
    outcomes = [METHODS[method](pool, delta / len(pools)) for pool in pools]
    model = min(range(len(pools)), key=lambda i: (outcomes[i].bound, outcomes[i].risk))
    pool, outcome, rule = pools[model], outcomes[model], outcomes[model].rule

    index, names = getattr(rule, "index", None), column_names(cls)
    if index is not None and pool.columns is not None:
        index = int(pool.columns[index])
    excess = _excess_over_all(pools, outcomes, model)
    claim = (
        f"the predictions exceed the best member's test error by at most "
        f"{rounded_up(excess)} and err on a share of the test points of"
    )
    given = "a split drawn at random and a class that depends on neither it nor the labels"
    return Transduction(
        predictions=_predictions(pool, outcome),
        test=pool.test,
        bound=float(outcome.bound),
        excess_bound=excess,
        empirical_risk=outcome.risk,
        method=method,
        delta=delta,
        vacuous=bool(outcome.bound >= 1),
        statement=sentence(delta, claim, outcome.bound, given, outcome.bound >= 1),
        reading=f"{n:,} labelled and {n_test:,} test examples x {shown}; "
        "error rates, lower is better",
        index=index,
        name=names[index] if names and index is not None else None,
        rule=None if classes is None else rule,
        model=model if classes is not None and isinstance(cls, list | tuple) else None,
        labels=pool.vocabulary,
        probabilities=None if outcome.marginals is None else pool.probabilities(outcome.marginals),
        posterior_bound=outcome.posterior_bound,
        improvement=outcome.improvement,
        steps=outcome.steps,
        parameters=outcome.parameters,
    )
