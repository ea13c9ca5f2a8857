"""`difference`: the gap between two models chosen in advance; and `examples_needed` to show it."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pacbound._base import checks
from pacbound._base._stored import public
from pacbound._base.arrays import Seed
from pacbound._base.reports import report, rounded_down, rounded_up
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.claims import Guarantee
from pacbound._inference.accounting.units import Units
from pacbound._inference.data.groups import StrataOptions, StratumWeights
from pacbound._inference.data.loss_sample import read_pair
from pacbound._inference.designs.choice import design_of
from pacbound._inference.designs.design import StrataTable, strata_lines

Side = Literal["a", "b"]
Verdict = Literal["pass", "fail", "undecided"]

CONCLUSIONS = {"pass": "no worse than a by more than", "fail": "worse than a by more than"}
USUAL_POWER = 0.8
MOST_EXAMPLES = 1 << 50
DEVIATIONS = 8  # beyond so many, the number of disagreements adds nothing to the power
MOST_COUNTS = 2001  # of disagreements that are summed; of more, so many evenly spaced ones


@public("pacbound")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Difference(Guarantee):
    """An interval for the gap between two models, as `difference` returns it.

    Attributes
    ----------
    estimate : float
        The sample mean of a minus that of b, in the input's own units.
    lower, upper : float
        The interval for the true mean of a minus that of b, in the same units.
    better : {"a", "b"} or None
        The model that the interval proves better, or None if the interval holds 0.
    margin : float or None
        The margin that was given.
    verdict : {"pass", "fail", "undecided"} or None
        With a margin: ``"pass"`` if b is proved no worse than a by more than that, and ``"fail"``
        if it is proved worse by more.
    examples_needed : int or None
        If undecided, about how many examples would settle it in four samples of five, were the
        true gap the one seen. It is an estimate, and None if that gap is the margin itself.
    names : list or None
        The two models' names, if both came with one.
    means : ndarray of shape (2,)
        The sample means of a and b, in the input's own units.
    n_examples : int
        The number of examples.
    strata : object or None
        With strata, their ``labels``, ``sizes`` and ``weights``, and ``means`` with a row for each
        stratum and a column for each model, in the input's units.
    seed : int or None
        For a randomised result, the value of ``rng`` that repeats it.
    delta : float
        The probability that the interval is wrong.
    statement : str
        The guarantee and its conditions, in one sentence.
    reading : str
        The size and direction of the input, as it was read.
    assumptions : tuple of str
        What else the guarantee rests on, which the library cannot check.
    budget : Budget
        What each share of `delta` paid for.

    Examples
    --------
    >>> import pacbound as pb
    >>> gap = pb.difference([1] * 30 + [0] * 70, [1] * 10 + [0] * 90)
    >>> round(gap.estimate, 2), gap.lower > 0, gap.better
    (0.2, True, 'b')
    """

    estimate: float
    lower: float
    upper: float
    better: Side | None
    names: list[Any] | None
    delta: float
    statement: str
    reading: str
    assumptions: tuple[str, ...]
    margin: float | None
    verdict: Verdict | None
    examples_needed: int | None
    means: np.ndarray
    n_examples: int
    strata: StrataTable | None
    seed: int | None

    def _outlook(self) -> str | None:
        if self.verdict != "undecided":
            return None
        size = "no number of" if self.examples_needed is None else f"about {self.examples_needed:,}"
        return f"{size} examples (an estimate, if the true gap is the one seen)"

    def __repr__(self) -> str:
        a, b = self.names or "ab"
        rows = {
            "a": self.names and a,
            "b": self.names and b,
            "a - b": self.estimate,
            "interval": f"[{rounded_down(self.lower)}, {rounded_up(self.upper)}]",
            "margin": self.margin,
            "verdict": self.verdict,
            "to settle it": self._outlook(),
            "seed": self.seed,
        }
        if self.verdict is None:
            rows["proved better"] = {"a": a, "b": b, None: "neither"}[self.better]
        if self.strata is not None:
            rows = {"mean of a": self.means[0], "mean of b": self.means[1]} | rows
        by_stratum = strata_lines(self.strata, [0, 1], "ab")
        return report(f"Read {self.reading}.", rows, *by_stratum, self.statement)


def proved_better(lower: float, upper: float) -> Side | None:
    """From an interval for a's risk minus b's."""
    if upper < 0:
        return "a"
    if lower > 0:
        return "b"
    return None


def on_interval(units: Units, lower: float, upper: float) -> str:
    limits = f"at least {rounded_down(lower)} and at most {rounded_up(upper)}"
    return f"a's true {units.measure} minus b's is {limits}"


def _verdict(lower: float, upper: float, margin: float) -> Verdict:
    """From limits on a's risk minus b's."""
    if lower >= -margin:
        return "pass"
    return "fail" if upper < -margin else "undecided"


def _checked_margin(margin: float) -> float:
    number = checks.check_number(margin, "margin")
    checks.require(0 <= number < math.inf, number, "margin", "be finite and at least 0")
    return number


def _rounded_size(examples: float) -> int | None:
    """Up, to the two digits that such an estimate deserves."""
    return int(float(rounded_up(math.ceil(examples), 2))) if examples < math.inf else None


def _growth_to_settle(distance: float, width: float, error: float, level: float) -> float:
    """The factor by which a sample must grow, for a limit to pass a line with the usual power.

    The estimate is `distance` from the line and `width` from the limit. The part of the width that
    the standard `error` explains shrinks with the root of the factor, and the rest with the factor.
    """
    if not distance:
        return math.inf
    normal = min(-special.ndtri(level) * error, width)
    slow, fast = max(normal + special.ndtri(USUAL_POWER) * error, 0), width - normal
    return float((slow + math.sqrt(slow**2 + 4 * distance * fast)) / (2 * distance)) ** 2


def difference(
    a: ArrayLike,
    b: ArrayLike,
    *,
    delta: float = 0.05,
    margin: float | None = None,
    groups: ArrayLike | None = None,
    largest_group: int | None = None,
    strata: ArrayLike | None = None,
    stratum_weights: StratumWeights = "equal",
    scores: bool | None = None,
    loss_range: tuple[float, float] | None = None,
    rng: Seed = None,
) -> Difference:
    """Say by how much one model is better than another, on the same examples.

    The answer is a confidence interval for the true mean of `a` minus that of `b`. It uses each
    example's own difference, so it is narrow when the two models tend to fail together.

    Parameters
    ----------
    a, b : array_like of shape (n_examples,), or Sample of one column
        Each model's loss on each example, in the same order; or two samples from `metric`.
    delta : float, default 0.05
        The probability that the interval is wrong.
    margin : float, optional
        How much worse than `a` the model `b` may be, in the input's units. It asks for a verdict
        in place of a two-sided interval, and must be fixed in advance.
    groups : array_like of shape (n_examples,), optional
        A cluster label for each example, where examples within a cluster are not independent.
    largest_group : int, optional
        The largest size that a cluster can have, known in advance. With it the mean is over
        examples, and without it over the clusters' means.
    strata : array_like of shape (n_examples,), optional
        A label for each example, such as its task, where the tasks and their sizes are fixed and
        only the examples within each are i.i.d. The risk is then a weighted mean of the strata's.
        Each cluster of `groups` must lie in one stratum. See docs/strata.md.
    stratum_weights : {"equal", "size"} or mapping, default "equal"
        ``"equal"`` gives the macro-average, and ``"size"`` the mean over all the examples. A
        mapping gives each stratum a positive weight, fixed in advance; only the ratios count.
    scores : bool, optional
        Whether higher values are better. An array is losses unless this says otherwise. A `Sample`
        needs it if its source stated no direction.
    loss_range : (float, float), optional
        The least and the greatest value possible, known in advance. By default it is the range that
        the input carries, or else (0, 1).
    rng : int or numpy.random.Generator, optional
        Seeds the one shuffle that strata and some metrics need, as in `certify`; see docs/seeds.md.

    Returns
    -------
    Difference
        The interval is from ``.lower`` to ``.upper``, and ``.better`` names a proved winner. With
        a `margin`, ``.verdict`` is ``"pass"``, ``"fail"`` or ``"undecided"``.

    See Also
    --------
    best_set : With ``intervals=True``, it covers a pair that was chosen after looking.

    Notes
    -----
    The examples, or the clusters, must be i.i.d., and the pair must be chosen before the results
    are seen. Each end is Gaffke's bound at ``delta / 2``; see docs/gaffke.md.

    With a `margin`, each end takes the whole of `delta`. The truth lies on one side of the margin,
    so only one verdict can be wrong. For the interval to hold at the same `delta`, it is stretched
    to reach the margin: after a pass or a fail, one of its ends is the margin itself. Adding
    examples until a verdict comes voids it; take a new sample, of a size that is fixed first.

    References
    ----------
    Gaffke (2005); Learned-Miller and Thomas (2019); Vlassis and Thomas (2026).

    Examples
    --------
    Of 200 questions, both models pass 120, only the new one passes 30, and only the old one 10.

    >>> import pacbound as pb
    >>> new = [1] * 120 + [1] * 30 + [0] * 10 + [0] * 40
    >>> old = [1] * 120 + [0] * 30 + [1] * 10 + [0] * 40
    >>> gap = pb.difference(new, old, scores=True)
    >>> print(f"{gap.lower:.3f} to {gap.upper:.3f}; better: {gap.better}")
    0.034 to 0.166; better: a

    So the new one may replace the old.

    >>> pb.difference(old, new, scores=True, margin=0.01).verdict
    'pass'
    """
    budget = Budget(delta)
    margin = None if margin is None else _checked_margin(margin)
    by_stratum = StrataOptions(strata, stratum_weights)
    pair = read_pair(a, b, Units.of(loss_range, scores), groups, largest_group, by_stratum)
    pair.warn_of_few_clusters()
    units = pair.units
    design = design_of(pair, rng, budget, compares=True, is_pair=True)
    risks = units.losses(design.risks)
    gap = float(risks[0] - risks[1])

    if margin is None:
        level = budget.spend("each end", among=2)
    else:
        level = budget.spend("the one verdict that can be wrong")
    above, below = units.gap(design.gap_limits(np.array([0]), 1, [1, -1], level)[:, 0]).tolist()
    least, most = -below, above  # of a's risk minus b's

    verdict = needed = None
    if margin is not None:
        verdict = _verdict(least, most, margin)
        if verdict == "undecided":
            width = gap - least if gap > -margin else most - gap
            error = units.gap(design.gap_error(0, 1))
            growth = _growth_to_settle(abs(gap + margin), width, error, level)
            needed = _rounded_size(growth * pair.n_examples)
        least, most = min(least, 0.0 - margin), max(most, 0.0 - margin)

    lower, upper = units.directed_interval(least, most)
    holds = on_interval(units, lower, upper)
    if verdict in CONCLUSIONS:
        holds += f", so b is {CONCLUSIONS[verdict]} {margin:g}"
    return Difference(
        **design.in_claim(pair.claim(any_values=True)).that(budget, holds),
        estimate=units.directed_gap(gap),
        lower=lower,
        upper=upper,
        better=proved_better(least, most),
        margin=margin,
        verdict=verdict,
        examples_needed=needed,
        names=pair.names,
        means=units.directed(risks),
        n_examples=pair.n_examples,
        strata=StrataTable.of(pair, design),
        seed=design.seed,
        reading=pair.reading,
    )


def _least_enough(is_enough: Callable[[int], bool], start: int) -> int:
    """A number from `start` on that is enough, where one fewer is not."""
    high = max(start, 1)
    while not is_enough(high):
        if high > MOST_EXAMPLES:
            raise ValueError(f"this would take more than {MOST_EXAMPLES:.0e} examples")
        high *= 2
    return start + bisect.bisect_left(range(start, high), True, key=is_enough)


def _at_most(errors: int, n: int, risk: float) -> float:
    return float(special.betaincc(errors + 1, n - errors, risk))


def _for_a_bound(bound: float, risk: float, level: float, power: float) -> int:
    """The power peaks at each size that first allows one more error, so only those are tried."""

    def size_allowing(errors: int) -> int:
        return _least_enough(lambda n: _at_most(errors, n, bound) <= level, errors + 1)

    return size_allowing(_least_enough(lambda k: _at_most(k, size_allowing(k), risk) >= power, 0))


def _sign_test_power(n: int, gap: float, disagreement: float, level: float) -> float:
    from scipy import stats  # here, since it is slow to import

    mean = n * disagreement
    reach = DEVIATIONS * (math.sqrt(mean * (1 - disagreement)) + 1)
    low, high = max(math.floor(mean - reach), 0), min(math.ceil(mean + reach), n)
    counts = np.arange(low, high + 1, (high - low) // MOST_COUNTS // 2 * 2 + 1)
    chances = stats.binom.pmf(counts, n, disagreement)
    most_losses = counts - 1 - stats.binom.isf(level, counts, 0.5)
    is_proved = stats.binom.cdf(most_losses, counts, (1 - gap / disagreement) / 2)
    return float(chances @ is_proved / chances.sum())


def examples_needed(
    *,
    gap: float | None = None,
    disagreement: float | None = None,
    bound: float | None = None,
    risk: float | None = None,
    models: int = 1,
    delta: float = 0.05,
    power: float = USUAL_POWER,
) -> int:
    """Say how many examples it takes to tell two models apart, or to reach a bound.

    Give either `gap` and `disagreement`, or `bound` and `risk`. The losses are 0/1.

    Parameters
    ----------
    gap : float, optional
        The difference that you expect between two models' true error rates.
    disagreement : float, optional
        The share of examples on which exactly one of the two errs. It is at least `gap`. Models
        that fail together need fewer examples.
    bound : float, optional
        The error rate that you want to certify.
    risk : float, optional
        The true error rate that you expect, which is below `bound`.
    models : int, default 1
        How many models there are to choose the one, or the two, from after looking.
    delta : float, default 0.05
        The probability of failure that the later call will be given.
    power : float, default 0.8
        The chance with which that call should succeed.

    Returns
    -------
    int
        A number of i.i.d. examples at which the chance is at least `power`.

    Notes
    -----
    For a bound, success is that `certify` with ``method="occam"`` gives at most `bound`. Its
    default method needs about as many when all the models are close, and fewer otherwise.

    For a gap, success is that `difference` proves the better model better. With m models, it is
    that the test at ``delta / (m (m - 1))`` does, which is enough for `best_set` and `rank`.

    The chances are sums of binomial probabilities, with no normal approximation. Counts are whole,
    so the power rises in small teeth, and a few more examples can have slightly less.

    Examples
    --------
    >>> import pacbound as pb
    >>> pb.examples_needed(gap=0.02, disagreement=0.1)
    2043
    >>> pb.examples_needed(bound=0.05, risk=0.03, models=20)
    1336
    """
    models = checks.check_count(models, "models")
    delta = checks.check_delta(delta)
    power = checks.check_number(power, "power")
    checks.require(0 < power < 1, power, "power", "lie strictly between 0 and 1")
    given = [value is not None for value in (gap, disagreement, bound, risk)]
    if given == [False, False, True, True]:
        ceiling = checks.check_number(bound, "bound")
        expected = checks.check_number(risk, "risk")
        checks.require(0 < ceiling < 1, ceiling, "bound", "lie strictly between 0 and 1")
        checks.require(0 <= expected < ceiling, expected, "risk", "be at least 0 and below bound")
        return _for_a_bound(ceiling, expected, delta / models, power)
    if given != [True, True, False, False]:
        raise TypeError("give either gap= and disagreement=, or bound= and risk=")
    lead = checks.check_positive(gap, "gap")
    rate = checks.check_number(disagreement, "disagreement")
    checks.require(lead <= rate <= 1, rate, "disagreement", "lie between gap and 1")
    level = delta / max(models * (models - 1), 2)
    return _least_enough(lambda n: _sign_test_power(n, lead, rate, level) >= power, 1)
