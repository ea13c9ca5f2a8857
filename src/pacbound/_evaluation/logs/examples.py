"""Which entries of the logs are one example. An example is known by its content."""

from __future__ import annotations

from typing import Any

from pacbound._evaluation.logs.runs import Entry, Run, digest
from pacbound._evaluation.options import Options
from pacbound._evaluation.tables.cells import Factor

Key = tuple[str, ...]


def _field(run: Run, entry: Entry, name: Any) -> str | None:
    return run.task if name == "task" else entry.fields.get(name)


def _no_field(entry: Entry, name: str, option: str) -> ValueError:
    return ValueError(
        f"{entry.place} has no field {name!r}; {option} takes 'task' or a field of the examples"
    )


def match_as_named(runs: list[Run], options: Options) -> None:
    """By the caller's fields. By its id alone, an entry takes the content that the id first had."""
    first: dict[tuple[str, str], Key] = {}
    rows = ((run, entry) for run in runs for entry in run.entries)
    for run, entry in rows:
        if list(options.example) != [run.id_field]:
            named = [_field(run, entry, name) for name in options.example]
            if None in named:
                raise _no_field(entry, options.example[named.index(None)], options.name("example"))
            entry.content = (digest(named),)
        elif entry.content:
            entry.content = first.setdefault((run.task, str(entry.id)), entry.content)


def _keys(runs: list[Run]) -> dict[Key, Key]:
    """The shortest start of each content that no run gives to two of its examples."""
    shared = set()
    for run in runs:
        owners: dict[Key, Key] = {}
        for content in {entry.content for entry in run.entries}:
            starts = (content[:length] for length in range(1, len(content)))
            shared |= {start for start in starts if owners.setdefault(start, content) != content}
    keys = {}
    for content in {entry.content for run in runs for entry in run.entries if entry.content}:
        starts = (content[:length] for length in range(1, len(content) + 1))
        keys[content] = next(start for start in starts if start not in shared)
    return keys


def _first_keys(
    runs: list[Run], tasks: dict[Run, str], keys: dict[Key, Key], options: Options
) -> dict[tuple[str, str], Key]:
    """For each task and id. An id may move with a shuffle, but its example may not change."""
    held = {run: {keys.get(entry.content) for entry in run.entries} for run in runs}
    firsts: dict[tuple[str, str], tuple[Run, Entry]] = {}
    for run in runs:
        for entry in (entry for entry in run.entries if entry.content):
            other, first = firsts.setdefault((tasks[run], str(entry.id)), (run, entry))
            has_moved = keys[entry.content] in held[other] or keys[first.content] in held[run]
            if not has_moved and not options.example:
                raise ValueError(
                    f"the example {entry.id!r} of {run.task!r} has one content in {first.place} "
                    f"and another in {entry.place}. Pass {options.spell(example=run.id_field)} if "
                    "it is one question, as with shuffled choices, or else a field that names it"
                )
    return {name: keys[entry.content] for name, (_, entry) in firsts.items()}


def examples_of(runs: list[Run], tasks: dict[Run, str], options: Options) -> Factor:
    """The example of each entry, under the task and the id that it was first met with."""
    keys = _keys(runs)
    by_id = _first_keys(runs, tasks, keys, options)
    labels: dict[Key, Any] = {}
    rows = []
    for run in runs:
        for entry in run.entries:
            name = tasks[run], str(entry.id)
            rows.append(keys[entry.content] if entry.content else by_id.get(name, name))
            labels.setdefault(rows[-1], (tasks[run], entry.id))
    return Factor(Factor.of(rows).codes, list(labels.values()))


def labels_of(
    rows: list[tuple[Run, Entry]], examples: Factor, option: str, options: Options
) -> Factor | None:
    """The "group" or the "stratum" of each entry, which a gap takes from its example."""
    codes, asked = examples.codes.tolist(), getattr(options, option)
    own = [_field(run, entry, asked or run.declared.get(option)) for run, entry in rows]
    known = {code: label for code, label in zip(codes, own, strict=True) if label is not None}
    if not known and not asked:
        return None
    unknown = {code: x for (_, x), code in zip(rows, codes, strict=True) if code not in known}
    for code, entry in unknown.items():
        if not asked:  # beside the clusters that a log declares, any other example is its own
            known[code] = str(examples.labels[code])
        elif entry.values or not known:
            raise _no_field(entry, asked, options.name(option))
        elif options.missing == "worst":
            advice = options.spell(missing="drop-examples")
            raise ValueError(f"{entry.place} is absent, so its {asked!r} is unknown; pass {advice}")
        else:  # no run holds the example, so it will be dropped or refused
            known[code] = next(iter(known.values()))
    return Factor.of([label or known[code] for label, code in zip(own, codes, strict=True)])
