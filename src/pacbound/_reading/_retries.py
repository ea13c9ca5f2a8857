"""Which logs count. A retry or a rescoring replaces its original."""

from __future__ import annotations

from pacbound._reading._runs import Run, grouped


def _scores(run: Run) -> list[str]:
    return sorted(repr((entry.id, entry.values)) for entry in run.entries)


def _invalidated(run: Run) -> int:
    return sum(entry.is_invalidated for entry in run.entries)


def _last_copy(copies: list[Run]) -> Run:
    """Of the logs of one attempt, which may have been scored again or edited."""
    changes = {run: run.last_change() for run in copies}
    *earlier, last = sorted(copies, key=changes.__getitem__)
    for run in earlier:
        is_rescored = _scores(run) != _scores(last)
        is_edited = is_rescored or _invalidated(run) != _invalidated(last)
        if is_edited and changes[run] == changes[last]:
            raise ValueError(f"{run.path} and {last.path} give one run two results; read one")
        if is_rescored and last.figures and last.figures == run.figures:
            last.notes.append(f"{last.path.name} still states the figure of its original.")
            last.figures = {}
    return last


def _latest(attempts: list[Run]) -> Run:
    newest = max(run.started for run in attempts)
    copies = [run for run in attempts if run.started == newest]
    last = _last_copy(copies) if len(copies) > 1 else copies[0]
    last.notes += [f"{last.path.name} replaces {x.path.name}." for x in attempts if x is not last]
    return last


def current(runs: list[Run]) -> list[Run]:
    """A run that was never scored is left out too: it has no results, and so no gaps either."""
    lines = grouped(runs, lambda run: (run.lineage or run, run.model, run.task))
    latest = list(map(_latest, lines))
    kept = [run for run in latest if not run.is_unscored] or latest
    skipped = (run.path.name for run in latest if run.is_unscored and run not in kept)
    kept[0].notes += [f"{name} was skipped: it was not scored." for name in skipped]
    return kept
