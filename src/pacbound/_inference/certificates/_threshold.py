"""`certify_threshold`: where to cut a scorer so that one of its rates is guaranteed."""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _labels, _names, bounds
from pacbound._engine import gaffke_limit
from pacbound._inference.core import Budget, Claim, Guarantee, Units
from pacbound._inference.data import LossSample
from pacbound._results import report

RANKS = 64
CURVE_POINTS = 400
GUARANTEES = {
    "false_positive_rate": "a true false-positive rate of at most",
    "miss_rate": "a true miss rate of at most",
    "precision": "a true precision of at least",
    "risk": "a true mean loss among the flagged of at most",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Threshold(Guarantee):
    """An example is flagged when its value exceeds `threshold`.

    If nothing can be guaranteed the result is `vacuous`, and flags nothing; for a miss rate,
    everything. The share `flagged` and the rates are the operating point on the sample. They are
    no guarantees, and None where they do not apply.
    """

    threshold: float
    control: str
    level: float
    vacuous: bool
    flagged: float
    recall: float | None = None
    precision: float | None = None
    false_positive_rate: float | None = None
    miss_rate: float | None = None
    risk: float | None = None
    delta: float
    statement: str
    reading: str
    assumptions: tuple[str, ...]
    _curves: dict[str, np.ndarray]

    def predict(self, values: ArrayLike) -> np.ndarray:
        """Whether each value is flagged."""
        numbers = checks.as_floats(values, "values")
        checks.require(np.isfinite(numbers), numbers, "values", "be finite")
        return numbers > self.threshold

    def __repr__(self) -> str:
        rates = ("flagged", "recall", "precision", "false_positive_rate", "risk")
        rows = {"threshold": repr(self.threshold)}
        rows |= {f"{name.replace('_', ' ')}, on the sample": getattr(self, name) for name in rates}
        return report(f"Read {self.reading}.", rows, self.statement)


def _order_statistic(values: np.ndarray, level: float, delta: float) -> float:
    """The least of the values that a new one exceeds with probability at most `level`."""
    n = len(values)
    allowed = bisect.bisect_left(
        range(n), True, key=lambda k: bounds.binomial_tail(k, n, delta) > level
    )
    return float(np.sort(values)[n - allowed]) if allowed else math.inf


def _lowest_safe(
    values: np.ndarray, losses: np.ndarray, level: float, delta: float, binary: bool
) -> float:
    """The lowest threshold, on a grid of ranks, above which the mean loss is at most `level`."""
    first, last = math.ceil(math.log(delta) / math.log1p(-level)), len(values) - 1
    if first > last:
        return math.inf
    order = np.argsort(-values, kind="stable")
    ranks = np.unique(np.round(np.geomspace(first, last, RANKS)).astype(int))
    for threshold in np.unique(values[order[ranks]]).tolist():
        flagged = losses[values > threshold]
        if len(flagged) and flagged.mean() < level:
            total, n = flagged.sum(), len(flagged)
            limit = (
                bounds.binomial_tail(total, n, delta) if binary else gaffke_limit(flagged, delta)
            )
            if limit <= level:
                return threshold
    return math.inf


def _share(events: np.ndarray) -> float | None:
    return float(events.mean()) if len(events) else None


def _curves(values: np.ndarray, y: np.ndarray, on_labels: bool) -> dict[str, np.ndarray]:
    """The sample's rates at a few hundred thresholds, for the figure."""
    order = np.argsort(values)
    cuts = np.unique(values[order[np.linspace(0, len(values) - 1, CURVE_POINTS).astype(int)]])
    below = np.searchsorted(values[order], cuts, "right")
    flagged, total = len(values) - below, y.sum() - np.cumsum(y[order])[below - 1]
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(flagged > 0, total / flagged, np.nan)
        if not on_labels:
            return {"threshold": cuts, "risk": mean, "flagged": flagged / len(values)}
        return {
            "threshold": cuts,
            "precision": mean,
            "recall": total / y.sum(),
            "miss_rate": 1 - total / y.sum(),
            "false_positive_rate": (flagged - total) / (len(y) - y.sum()),
        }


def _on_labels(
    values: np.ndarray, ones: np.ndarray, control: str, level: float, budget: Budget
) -> tuple[float, dict[str, Any]]:
    if control == "precision":
        delta = budget.spend("each rank of the grid", among=RANKS)
        threshold = _lowest_safe(values, 1.0 - ones, 1 - level, delta, True)
    elif control == "false_positive_rate":
        threshold = _order_statistic(
            values[~ones], level, budget.spend("one rank of the negatives")
        )
    else:  # a value equal to that of the positive must be flagged too
        mirrored = _order_statistic(-values[ones], level, budget.spend("one rank of the positives"))
        threshold = math.nextafter(-mirrored, -math.inf)
    flags = values > threshold
    return threshold, {
        "_curves": _curves(values, ones, True),
        "recall": _share(flags[ones]),
        "miss_rate": _share(~flags[ones]),
        "precision": _share(ones[flags]),
        "false_positive_rate": _share(flags[~ones]),
    }


def _on_losses(
    values: np.ndarray, y: Any, units: Units, level: float, budget: Budget
) -> tuple[float, dict[str, Any]]:
    losses = LossSample.read(y, units, name="y").losses.local().column(0)
    delta = budget.spend("each rank of the grid", among=RANKS)
    threshold = _lowest_safe(values, losses, (level - units.low) / units.width, delta, False)
    risk = _share(losses[values > threshold])
    curves = _curves(values, units.low + units.width * losses, False)
    return threshold, {"risk": None if risk is None else units.loss(risk), "_curves": curves}


def certify_threshold(
    values: ArrayLike,
    y: ArrayLike,
    *,
    control: str,
    level: float,
    delta: float = 0.05,
    positive: object = None,
    loss_range: tuple[float, float] = (0, 1),
) -> Threshold:
    """Finds a threshold at which a rate meets `level`, with probability 1 - delta.

    values: what a scorer gives each example; higher ones are flagged. It must not have seen them.
    y: the binary labels; or with control="risk", each example's loss if it is flagged.
    control: "false_positive_rate" or "miss_rate", at most `level`; "precision", at least `level`;
        or "risk", the mean loss among the flagged, at most `level` and within `loss_range`.
    """
    budget, units = Budget(delta), Units.of(loss_range, False)
    checks.check_choice(control, "control", GUARANTEES)
    level, numbers = checks.check_number(level, "level"), checks.as_vector(values, "values")
    checks.check_not_empty((len(numbers), 1), "values")
    checks.check_length(checks.as_array(y, "y"), "y", len(numbers), "value")
    _names.check_rows(values, "values", y, "y")
    limits = units if control == "risk" else Units()
    inside = f"lie strictly between {limits.low:g} and {limits.high:g}"
    checks.require(limits.low < level < limits.high, level, "level", inside)
    claim = Claim(limits).fixing(scorer=True, level=level)
    if control == "risk":
        checks.warn_unused("with control='risk'", positive=positive is not None)
        claim, read = claim.given(units.describe(False)), units.describe(False)
        threshold, rates = _on_losses(numbers, y, units, level, budget)
    else:
        checks.warn_unused("on labels", loss_range=not units.is_unit)
        read = f"{np.count_nonzero(ones := _labels.as_binary_labels(y, positive)):,} positive"
        threshold, rates = _on_labels(numbers, ones, control, level, budget)
    guarantee, vacuous = f"{GUARANTEES[control]} {level:.15g}", math.isinf(threshold)
    fields = claim.that(budget, f"flagging the values above {threshold!r} has {guarantee}")
    if vacuous:
        fields["statement"] = (
            f"Nothing can be guaranteed: these examples prove {guarantee} for no threshold, so "
            f"{'nothing' if threshold > 0 else 'everything'} is flagged."
        )
    return Threshold(
        **fields,
        **rates,
        threshold=threshold,
        control=control,
        level=level,
        vacuous=vacuous,
        flagged=float(np.mean(numbers > threshold)),
        reading=f"{len(numbers):,} examples, {read}; higher values are flagged",
    )
