"""A run's results: completed with its gaps, reduced as its log says, and checked against it."""

from __future__ import annotations

import itertools
import math
import re
import statistics
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from pacbound._evaluation.logs.runs import Entry, Metric, Run, grouped
from pacbound._evaluation.options import Options

Reducer = Callable[[list[float]], float]
LARGEST = 1e300  # so that no sum of results overflows
# For k, from the numbers of epochs that passed and that failed.
COUNTING: dict[str, Callable[[int, int, int], float]] = {
    "at_least": lambda k, passed, failed: passed >= k,
    "pass_at": lambda k, passed, failed: 1 - math.comb(failed, k) / math.comb(passed + failed, k),
    "pass_k": lambda k, passed, failed: math.comb(passed, k) / math.comb(passed + failed, k),
}
FREE_GAPS = 1 << 18  # beyond these, the logs must hold a result for each gap


def _majority(values: list[float]) -> float:
    mode = statistics.mode(values)
    return mode if 2 * values.count(mode) > len(values) else math.nan


PLAIN: dict[str, Reducer] = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "mode": statistics.mode,
    "majority": _majority,
    "max": max,
    "min": min,
}


def _reducer(run: Run, options: Options) -> Reducer:
    name = "mean" if options.per_example_mean else run.reducer.removeprefix("inspect_ai/")
    if name in PLAIN:
        return PLAIN[name]
    if not (parts := re.fullmatch(rf"({'|'.join(COUNTING)})_(\d+)", name)):
        raise ValueError(
            f"{run.path} reduces its epochs by {name!r}, which is not known here; pass "
            f"{options.spell(per_example_mean=True)} to bound their mean instead"
        )

    def reduce(values: list[float]) -> float:
        passed = sum(value >= 1 for value in values)
        try:
            return float(COUNTING[parts[1]](int(parts[2]), passed, len(values) - passed))
        except ZeroDivisionError:  # fewer than k epochs
            return math.nan

    return reduce


def _value(entry: Entry, metric: Metric) -> float:
    if (value := entry.values.get(metric)) is None:
        return math.nan
    if isinstance(value, list):
        raise ValueError(
            f"{entry.place} has the list {str(value)[:80]} for {metric[0]!r}: that metric is "
            "computed from all the examples together, and is no mean of a number for each"
        )
    if not isinstance(value, int | float) or abs(value) > LARGEST:
        raise ValueError(f"{entry.place} has the result {str(value)[:80]!r}, which is no number")
    return float(value)


def _reduced(entries: list[Entry], reduce: Reducer) -> Iterator[Entry]:
    """One for each example. A gap in an epoch is one in its example."""
    for epochs in grouped(entries, lambda entry: entry.id):
        values = [entry.value for entry in epochs]
        yield replace(epochs[0], value=math.nan if any(map(math.isnan, values)) else reduce(values))


def _scored(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if not math.isnan(entry.value)]


def _check_figure(run: Run, metric: Metric, options: Options) -> None:
    """The tools compute it over the results that there are."""
    name, stated = run.figures.get(metric, ("", None))
    if not isinstance(stated, int | float) or not abs(stated) < LARGEST:
        return
    examples = _scored(_reduced(_scored(run.entries), _reducer(run, options)))
    found = statistics.fmean([entry.value for entry in examples] or [math.nan])
    if math.isclose(found, stated, rel_tol=1e-6, abs_tol=1e-9):
        return
    both = f"{run.path} states {name} = {stated:.7g}, but its examples' results give {found:.7g}"
    if not options.per_example_mean:
        raise ValueError(
            f"{both}, so a bound would be on another quantity; pass "
            f"{options.spell(per_example_mean=True)} to bound the mean of those results"
        )
    run.notes.append(f"{both}, which is what is bounded.")
    run.is_higher_better = {}  # that was said of the figure


def settle_values(run: Run, metric: Metric, options: Options) -> None:
    """Gives each entry its value. Means are taken later, with the other repeats."""
    if run.id_field == "doc_id":  # lm-evaluation-harness writes a line for each example and filter
        own = [x for x in run.entries if not x.values or metric[1:] in {m[1:] for m in x.values}]
        run.entries = own or run.entries
    for entry in run.entries:
        entry.value = _value(entry, metric)
    add_gaps(run)
    _check_figure(run, metric, options)
    if invalidated := [entry for entry in run.entries if entry.is_invalidated]:
        run.notes.append(
            f"{run.path.name} has {len(invalidated):,} invalidated sample(s), as gaps."
        )
    for entry in invalidated:
        entry.value = math.nan
    takes_one_epoch = options.repeats in ("first", "last")
    if not takes_one_epoch and (reduce := _reducer(run, options)) is not statistics.fmean:
        run.notes.append(f"The epochs of an example are reduced by {run.reducer}, as in its log.")
        run.entries = list(_reduced(run.entries, reduce))


def _n_examples(run: Run) -> int:
    return max(len(run.planned[: sys.maxsize]), len({entry.id for entry in run.entries}))


def check_plans(runs: list[Run], options: Options) -> None:
    planned = sum(_n_examples(run) * run.epochs for run in runs)
    if planned > FREE_GAPS + 2 * (held := sum(len(run.entries) for run in runs)):
        raise ValueError(f"the logs hold {held:,} of {planned:,} results; finish their runs first")
    used_epochs = 1 if options.repeats == "first" else math.inf
    for run in runs:
        if run.first_stop and run.first_stop <= used_epochs and options.missing != "worst":
            first = f", or {options.spell(repeats='first')}" if run.first_stop > 1 else ""
            raise ValueError(
                f"{run.path} stopped early on its own results, so they are no fair sample. Run it "
                f"to the end, or pass {options.spell(missing='worst')} to count the rest as the "
                f"worst value{first}"
            )


def add_gaps(run: Run) -> None:
    """An entry for each attempt that is absent. The entries end up in the order of their epochs."""
    reached = {(entry.id, entry.epoch) for entry in run.entries}
    held = dict.fromkeys(entry.id for entry in run.entries)
    # A plan may only count its examples, and its ids then stand in for those that are absent.
    others = (id_ for id_ in run.planned if id_ not in held)
    ids = [*held, *itertools.islice(others, _n_examples(run) - len(held))]
    attempts = itertools.product(ids, range(1, run.epochs + 1))
    gaps = [Entry(run, id_, {}, epoch=k) for id_, k in attempts if (id_, k) not in reached]
    if gaps:
        whole = len(reached) + len(gaps)
        run.notes.append(f"{run.path.name} holds {len(reached):,} of its run's {whole:,} results.")
        run.figures = {}  # which cannot be checked
    run.entries = sorted(run.entries + gaps, key=lambda entry: entry.epoch)
