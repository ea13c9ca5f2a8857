"""The coverage harness: a certificate must fail at most as often as it says, and say something."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from pacbound import _checks as checks
from pacbound.experiments._design import Experiment, Row, grouped
from pacbound.experiments._problems import true_risk
from pacbound.experiments._trials import Check, standard_checks

BATCH = 1000  # trials in one saved replication
FALSE_ALARM = 1e-3  # for the whole table, if every bound failed exactly as often as it may


def _batch(
    setting: Row, rng: np.random.Generator, delta: float, own: Sequence[Check] | None
) -> Row:
    wanted = (setting["bound"], setting["problem"])
    check = next(c for c in own or standard_checks(delta) if (c.bound, c.problem) == wanted)
    failed, widths = zip(*(check.trial(rng, delta) for _ in range(setting["trials"])), strict=True)
    return {
        "failures": int(np.sum(failed)),
        "width": float(np.mean(widths)),
        "widest": check.widest,
    }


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


def coverage(
    *,
    trials: int = 100_000,
    delta: float = 0.05,
    only: Sequence[str] | None = None,
    own: Sequence[Check] | None = None,
) -> Experiment:
    """An experiment with `trials` for each bound, spread over its problems.

    A row passes if a binomial test finds no failure rate above delta, and the bound is not too
    wide. `only` picks among the library's bounds by name; `own` checks others in their place.
    """
    delta, trials = checks.check_delta(delta), checks.check_count(trials, "trials")
    chosen = list(standard_checks(delta) if own is None else own)
    problems = Counter(check.bound for check in chosen)
    for name in only or ():
        checks.check_choice(name, "each of only", problems)
    settings, batches = [], []
    for check in (check for check in chosen if only is None or check.bound in only):
        share = trials / problems[check.bound]
        batches.append(math.ceil(share / BATCH))
        settings.append(
            {
                "bound": check.bound,
                "problem": check.problem,
                "trials": math.ceil(share / batches[-1]),
            }
        )
    return Experiment(
        name="coverage",
        replicate=_batch,
        settings=settings,
        replications=batches,
        parameters={"delta": delta, "own": own and list(own)},
        summarise=lambda rows: _verdicts(rows, delta),
    )


def exact_failure_rate(certify: Callable[[np.ndarray], Any], n: int, *, steps: int = 40) -> float:
    """The largest failure probability of a certificate for two hypotheses with 0/1 losses.

    `certify(losses)` must be deterministic and ignore the order of the rows. Every sample of n is
    enumerated, under every joint law whose four probabilities are multiples of 1/steps.
    """

    def compositions(total: int) -> np.ndarray:
        cuts = list(itertools.combinations_with_replacement(range(total + 1), 3))
        return np.diff(cuts, prepend=0, append=total)

    patterns = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    laws = compositions(checks.check_count(steps, "steps")) / steps
    failure = np.zeros(len(laws))
    for counts in compositions(checks.check_count(n, "n")):
        certificate = certify(np.repeat(patterns, counts, axis=0))
        log_ways = special.gammaln(n + 1) - special.gammaln(counts + 1).sum()
        chances = np.exp(log_ways + special.xlogy(counts, laws).sum(axis=1))
        failure += chances * (true_risk(certificate, laws @ patterns) > certificate.bound + 1e-15)
    return float(failure.max())
