"""What a run was to hold and does not."""

from __future__ import annotations

import itertools
import math
import sys

from pacbound._reading._options import Options
from pacbound._reading._runs import Entry, Run

FREE_GAPS = 1 << 18  # beyond these, the logs must hold a result for each gap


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
    gaps = [
        Entry(id_, f"{run.path}, sample {id_!r}, epoch {epoch}", {}, epoch=epoch)
        for id_, epoch in attempts
        if (id_, epoch) not in reached
    ]
    if gaps:
        whole = len(reached) + len(gaps)
        run.notes.append(f"{run.path.name} holds {len(reached):,} of its run's {whole:,} results.")
        run.figures = {}  # which cannot be checked
    run.entries = sorted(run.entries + gaps, key=lambda entry: entry.epoch)
