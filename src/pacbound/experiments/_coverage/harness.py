"""The coverage harness: a certificate must fail at most as often as it says, and say something."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import special

from pacbound._base import checks
from pacbound._base._stored import stored
from pacbound._base.reports import printable
from pacbound.experiments._coverage.design_trials import design_checks, seeded_design_checks
from pacbound.experiments._coverage.overfitting import overfitting_checks
from pacbound.experiments._coverage.own_bounds import OwnBounds, checked_bounds, own_checks
from pacbound.experiments._coverage.paired_trials import paired_checks
from pacbound.experiments._coverage.sorted_trials import seeded_checks, sorted_checks
from pacbound.experiments._coverage.trials import PROBLEMS, Check, standard_checks, true_risk
from pacbound.experiments._design import Experiment, SizedFigure
from pacbound.experiments._tables import Row, grouped

BATCH = 1000  # trials in one saved replication
FALSE_ALARM = 1e-3  # for the whole table, if every bound failed exactly as often as it may
# A dropped price fails most trials of an overfitting problem, and each trial is costly.
OVERFITTING_SHARE, FEWEST_OVERFITTING_TRIALS = 0.01, 20
ROW_INCHES = 0.15


def _spread_checks(delta: float) -> Iterator[Check]:
    """Those over which a bound's trials are spread."""
    return itertools.chain(standard_checks(delta), paired_checks(delta), design_checks())


def _extra_checks() -> Iterator[Check]:
    """Those in which a fault shows at once, and which so need few trials."""
    return itertools.chain(
        overfitting_checks(), sorted_checks(), seeded_checks(), seeded_design_checks()
    )


@stored("_batch")
def _batch(
    setting: Row,
    rng: np.random.Generator,
    delta: float,
    own: Sequence[Check] | None,
    bounds: OwnBounds | None = None,
) -> list[Row]:
    """No row, if the bound never applies to this problem."""
    wanted = (setting["bound"], setting["problem"])
    others = own or itertools.chain(_spread_checks(delta), _extra_checks())
    known = itertools.chain(own_checks(bounds or {}, delta), others)
    check = next(c for c in known if (c.bound, c.problem) == wanted)
    trials = [check.trial(rng, delta) for _ in range(setting["trials"])]
    if not any(trials):
        return []
    # A trial in which the bound declines is no failure, and has no width.
    failed, widths = zip(*filter(None, trials), strict=True)
    row = {"failures": int(np.sum(failed)), "width": float(np.mean(widths)), "widest": check.widest}
    return [row]


@stored("_verdicts")
def _verdicts(rows: list[Row], delta: float) -> list[Row]:
    groups, table = grouped(rows, "bound", "problem"), []
    for (bound, problem), batches in groups.items():
        trials, failures = (sum(row[name] for row in batches) for name in ("trials", "failures"))
        width = float(np.mean([row["width"] for row in batches]))
        p_value = float(special.bdtrc(failures - 1, trials, delta))
        table.append(
            {
                "bound": bound,
                "problem": problem,
                "trials": trials,
                "failure_rate": failures / trials,
                "p_value": p_value,
                "width": width,
                "widest": batches[0]["widest"],
                "passed": p_value > FALSE_ALARM / len(groups) and width <= batches[0]["widest"],
            }
        )
    return table


@stored("_draw_coverage")
def _draw_coverage(table: list[Row], ax: Any, delta: float) -> None:
    """A row for each bound, from the one that fails most, and a mark for each of its problems."""
    worst = {
        b: max(row["failure_rate"] for row in own) for (b,), own in grouped(table, "bound").items()
    }
    order = sorted(worst, key=lambda bound: -worst[bound])
    kinds = (
        (True, "o", "tab:blue", "passed"),
        (False, "X", "tab:red", "fails too often, or is too wide"),
    )
    for passed, marker, colour, label in kinds:
        if rows := [row for row in table if row["passed"] == passed]:
            rates, trials = (
                np.array([row[name] for row in rows]) for name in ("failure_rate", "trials")
            )
            places = [order.index(row["bound"]) for row in rows]
            style = {"color": colour, "markersize": 4, "elinewidth": 0.7, "label": label}
            ax.errorbar(
                rates, places, xerr=np.sqrt(rates * (1 - rates) / trials), fmt=marker, **style
            )
    ax.axvline(delta, color="black", linestyle="--", linewidth=1, label=f"delta = {delta:g}")
    ax.set_yticks(range(len(order)), list(map(printable, order)), fontsize=7, parse_math=False)
    ax.set_ylim(len(order) - 0.4, -0.6)
    ax.set(xlabel="failure rate on each problem, with its standard error", title="Coverage")
    ax.legend(loc="lower right", fontsize=8)


def coverage(
    *,
    trials: int = 100_000,
    delta: float = 0.05,
    only: Sequence[str] | None = None,
    own: Sequence[Check] | None = None,
    bounds: OwnBounds | None = None,
) -> Experiment:
    """Design a test that certificates fail no more often than they say, and are not too wide.

    Each certificate is computed many times, on simulated problems whose true risks are known.
    docs/experiments.md describes the problems, and what no simulation can show.

    Parameters
    ----------
    trials : int, default 100_000
        The number for each bound, spread evenly over its problems and rounded up. The library's
        bounds also meet problems with so much to choose from that a missing term shows at once.
        Each of those gets a hundredth of `trials` besides, and at least ``min(trials, 20)``.
    delta : float, default 0.05
        The probability of failure that each certificate is given.
    only : sequence of str, optional
        The names of the bounds to test, such as ``"occam"`` or ``"vote:tandem"``; by default all.
        ``coverage().settings`` lists them.
    own : sequence of Check, optional
        Your own checks, with problems of their own, to run in place of the library's.
    bounds : mapping, optional
        Your own bounds by name, to run beside the library's. ``bound(losses, delta)`` takes a
        matrix with values in [0, 1], and returns an upper bound on the true risk of its first
        column of least mean. For another choice it returns a pair, of the bound and a column or a
        posterior's weights, or a `pacbound.Certificate`. It returns None where it does not apply.
        `only` leaves all of these in.

    Returns
    -------
    Experiment
        The design, to pass to `run`. Its table has, for each ``bound`` and ``problem``, the
        ``trials``, the ``failure_rate`` and its ``p_value``, the mean ``width``, the ``widest``
        allowed, and whether it ``passed``. Its figure shows the failure rates.

    See Also
    --------
    exact_failure_rate : The failure rate without sampling error, on tiny problems.

    Notes
    -----
    A line passes if its mean width is at most ``widest``, and a one-sided binomial test finds no
    failure rate above `delta`. The tests share a level of 0.001 equally, so valid bounds fail any
    of them in at most one table in a thousand. Passing is evidence, and no proof.

    Examples
    --------
    >>> from pacbound import experiments
    >>> design = experiments.coverage(trials=120, only=["mean_interval"])
    >>> table = experiments.run(design, workers=1, progress=False).to_pandas()
    >>> print(table[["problem", "trials", "failure_rate", "passed"]])
               problem  trials  failure_rate  passed
    0             tied      20          0.05    True
    1  near duplicates      20          0.05    True
    2       one winner      20          0.00    True
    3      risk near 0      20          0.00    True
    4     ten examples      20          0.05    True
    5      real losses      20          0.00    True

    Hoeffding's bound for one model, applied to the best of many, is caught.

    >>> import numpy as np
    >>> def naive(losses, delta):
    ...     return losses.mean(axis=0).min() + np.sqrt(np.log(1 / delta) / (2 * len(losses)))
    >>> design = experiments.coverage(trials=600, only=[], bounds={"naive": naive})
    >>> table = experiments.run(design, workers=1, progress=False).table
    >>> [line["problem"] for line in table if not line["passed"]]
    ['many coins']
    """
    delta, trials = checks.check_delta(delta), checks.check_count(trials, "trials")
    spread = list(_spread_checks(delta) if own is None else own)
    problems = Counter(check.bound for check in spread)
    shares = [(check, trials / problems[check.bound]) for check in spread]
    few = max(OVERFITTING_SHARE * trials, min(trials, FEWEST_OVERFITTING_TRIALS))
    if own is None:  # these come last and leave the others' counts alone, so stored folders grow
        shares += [(check, few) for check in _extra_checks()]
    names = dict.fromkeys(check.bound for check, _ in shares)
    added = checked_bounds(bounds, names)
    for name in only or ():
        checks.check_choice(name, "each of only", [*names, *(bounds or ())])
    shares = [(check, share) for check, share in shares if only is None or check.bound in only]
    for check in own_checks(bounds or {}, delta):
        shares.append((check, trials / len(PROBLEMS) if check.problem in PROBLEMS else few))
    settings, batches = [], []
    for check, share in shares:
        batches.append(math.ceil(share / BATCH))
        size = math.ceil(share / batches[-1])
        settings.append({"bound": check.bound, "problem": check.problem, "trials": size})
    height = 1.8 + ROW_INCHES * len({setting["bound"] for setting in settings})
    return Experiment(
        name="coverage",
        replicate=_batch,
        settings=settings,
        replications=batches,
        parameters={"delta": delta, "own": own and list(own), **added},
        summarise=functools.partial(_verdicts, delta=delta),
        draw=SizedFigure(functools.partial(_draw_coverage, delta=delta), height=height),
    )


def exact_failure_rate(certify: Callable[[np.ndarray], Any], n: int, *, steps: int = 40) -> float:
    """Compute how often a certificate can fail, for two hypotheses with 0/1 losses.

    An example has one of four pairs of losses. Every sample of `n` examples is enumerated, under
    every law whose four probabilities are multiples of ``1 / steps``. So the answer has no
    sampling error, but covers only those laws.

    Parameters
    ----------
    certify : callable
        ``certify(losses)`` takes a 0/1 matrix of shape (n, 2) and returns a
        `pacbound.Certificate`. It must be deterministic, and ignore the order of the rows.
    n : int
        The number of examples. `certify` is called about ``n**3 / 6`` times.
    steps : int, default 40
        The fineness of the grid of laws.

    Returns
    -------
    float
        The largest probability, among those laws, that the true risk exceeds the bound. For a
        valid certificate it is at most delta.

    Examples
    --------
    >>> import pacbound as pb
    >>> def occam(losses):
    ...     return pb.certify(losses, method="occam", delta=0.05)
    >>> print(f"{pb.experiments.exact_failure_rate(occam, 6, steps=20):.4f}")
    0.0446
    """

    def compositions(total: int) -> np.ndarray:
        cuts = list(itertools.combinations_with_replacement(range(total + 1), 3))
        return np.diff(cuts, prepend=0, append=total)

    patterns = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    laws = compositions(checks.check_count(steps, "steps")) / steps
    failure = np.zeros(len(laws))
    for counts in compositions(checks.check_count(n, "n")):
        certificate = certify(np.repeat(patterns, counts, axis=0))
        if not all(hasattr(certificate, field) for field in ("bound", "index")):
            raise TypeError(
                "certify must return a certificate, with .bound and .index or .posterior, and "
                f"not {type(certificate).__name__}"
            )
        log_ways = special.gammaln(n + 1) - special.gammaln(counts + 1).sum()
        chances = np.exp(log_ways + special.xlogy(counts, laws).sum(axis=1))
        failure += chances * (true_risk(certificate, laws @ patterns) > certificate.bound + 1e-15)
    return float(failure.max())
