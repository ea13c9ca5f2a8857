"""Joins results into a matrix, reduces the repeats and settles the gaps.

Several results of one model on one example become one, unless that would flatter the model.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacbound._base.extras import optional
from pacbound._base.memory import reserve
from pacbound._base.reports import listing
from pacbound._evaluation.limits import check_cells
from pacbound._evaluation.options import GAP_CHOICES, Options, position
from pacbound._evaluation.tables.cells import Factor
from pacbound._inference.accounting.units import Units
from pacbound._inference.data.sample import NO_DIRECTION, Sample

UNEQUAL_REPEATS = "that how often an example was repeated did not depend on its results"
FALSE_ALARM = 0.005  # at most, for each of the two tests, if the repeats ignored the results


@dataclass
class Results:
    """Rows of values, each for one example, with NaN for a gap. An example may have several.

    With `models`, a row is one model's and has one value; otherwise it has one for each of `names`.
    `place(row, column)` says where a value stands in its file.
    """

    values: np.ndarray
    examples: Factor | None
    place: Callable[[int, int], str]
    models: Factor | None = None
    names: list[Any] | None = None
    groups: Factor | None = None
    strata: Factor | None = None
    attempts: np.ndarray | None = None  # the order of repeats, where it is not that of the rows
    are_repeats_planned: bool = False  # the source shows that no result decided their numbers
    id_names: Sequence[Any] = ()  # the columns or fields that name the examples
    scores: bool | None = None  # the direction of logs, once the caller has been heard
    gap_hint: str = ""  # for a refusal, where the gaps may come from how the models were named
    notes: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)


def _by_text(parts: list[Factor]) -> Factor:
    """The id 7 in one file is the id "7" in another."""

    def text(label: Any) -> Any:
        return tuple(map(str, label)) if isinstance(label, tuple) else str(label)

    joined = Factor.joined(parts)
    merged = joined.renamed(list(map(text, joined.labels)))
    return merged if len(merged.labels) < len(joined.labels) else joined


def stacked(parts: list[Any]) -> Results:
    """Several files' results, each with `models` and `examples`."""
    if len(parts) == 1:
        return parts[0]
    ends = np.cumsum([len(part.values) for part in parts])

    def place(row: int, column: int) -> str:
        at = int(np.searchsorted(ends, row, "right"))
        return parts[at].place(row - ends[at] + len(parts[at].values), column)

    attempts = [np.zeros(len(x.values)) if x.attempts is None else x.attempts for x in parts]
    return Results(
        np.concatenate([part.values for part in parts]),
        _by_text([part.examples for part in parts]),
        place,
        models=Factor.joined([part.models for part in parts]),
        groups=parts[0].groups and _by_text([part.groups for part in parts]),
        strata=parts[0].strata and _by_text([part.strata for part in parts]),
        attempts=np.concatenate(attempts),
        id_names=parts[0].id_names,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        assumptions=list(dict.fromkeys(text for part in parts for text in part.assumptions)),
    )


def _extremes(results: Results, options: Options) -> tuple[float, float]:
    """The least and the greatest value, checked against the range."""
    values, limits = results.values, options.limits
    low, high = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
    if limits and (low < limits.low or high > limits.high):
        row, column = np.argwhere((values < limits.low) | (values > limits.high))[0]
        value = str(values[row, column]).removesuffix(".0")
        raise ValueError(
            f"{results.place(row, column)} is {value}, outside the loss range {limits.range_text}; "
            f"pass {options.spell(na_values=value)} if it marks a gap, or give "
            f"{options.name('loss_range')} the limits that were known in advance"
        )
    return low, high


def _of_examples(
    results: Results, labels: Factor | None, what: str, advice: str = ""
) -> list[Any] | None:
    """From a group or a stratum for each row, to one for each example."""
    examples = results.examples
    if labels is None or examples is None:
        return labels.tolist() if labels else None
    codes = np.empty(len(examples.labels), np.intp)
    codes[examples.codes] = labels.codes
    disagrees = codes[examples.codes] != labels.codes
    if disagrees.any():
        row = disagrees.argmax()
        other = labels.labels[codes[examples.codes[row]]]
        raise ValueError(
            f"{results.place(row, 0)}: the example {examples[row]!r} is in the {what} "
            f"{labels[row]!r} here, and in {other!r} elsewhere{advice}"
        )
    return _picked(labels.labels, codes)


def _strata(results: Results, options: Options) -> list[Any] | None:
    if results.strata and (doubt := _lookalikes(results.strata.labels)):
        raise ValueError(f"each spelling would be a stratum with a weight of its own{doubt}")
    both = options.spell(example=[options.stratum, *results.id_names])
    advice = f". Strata must be independent; pass {both} if those are different examples"
    return _of_examples(results, results.strata, "stratum", advice)


def _as_matrix(results: Results, values: np.ndarray, options: Options) -> tuple[np.ndarray, bool]:
    """Examples by models, with NaN for a gap; and whether any example had repeats."""
    examples, models = results.examples, results.models
    if examples is None or (models is None and not examples.repeats):
        return values, False
    n, m = len(examples.labels), len(models.labels) if models else 1
    what, advice = "the table of examples and models", "check what names them"
    check_cells(what, n, m, advice, stored=len(values))
    reserve(24 * n * m, what, advice)
    cells = models.codes * n + examples.codes if models else examples.codes
    counts = np.bincount(cells, minlength=n * m)

    def spread(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        matrix = np.full((n * m, rows.shape[1]), np.nan)
        matrix[places] = rows
        return matrix.reshape(m, n).T if models else matrix

    if counts.max() == 1:
        return spread(values, cells), False
    repeats, places = Repeats(values, cells, results.attempts), np.flatnonzero(counts)
    how, least, most = options.repeats or "mean", repeats.counts.min(), repeats.counts.max()
    if least < most and not options.repeats and not results.are_repeats_planned:
        firsts = spread(repeats.reduced("first"), places)
        if counts_follow_results(firsts, counts.reshape(m, n).T) or repeats.have_a_trend():
            raise dependence_refusal(options)
    if least < most and how != "first":  # retrying only the failures would raise every mean
        results.assumptions.append(UNEQUAL_REPEATS)
    each = f"{least} to {most}" if least < most else str(most)
    done = "averaged" if how == "mean" else f"reduced to the {how}"
    results.notes.append(
        f"Repeated results of one example were {done}: {len(values):,} rows, with {each} for each "
        "example and model."
    )
    return spread(repeats.reduced(how), places), True


def _lookalikes(labels: Sequence[Any]) -> str:
    seen: dict[str, Any] = {}
    for label in labels:
        bare = "".join(unicodedata.normalize("NFKC", str(label)).casefold().split()).rstrip(".")
        if (first := seen.setdefault(bare, label)) != label:
            return f" (are {first!r} and {label!r} meant to be the same?)"
    return ""


def _refusal(results: Results, gaps: np.ndarray, names: Any, options: Options) -> ValueError:
    row, column = np.unravel_index(gaps.argmax(), gaps.shape)
    if len(blank := np.argwhere(np.isnan(results.values))):
        first = f"{results.place(*blank[0])} is empty or NaN"
    else:
        example = results.examples and results.examples.labels[row]
        first = f"the model {names[column]!r} has no result for the example {example!r}"
    first += results.gap_hint
    for labels in (names, results.examples.labels if results.examples else None):
        first += _lookalikes(labels or ())
    worst, models, examples = (options.spell(missing=choice) for choice in GAP_CHOICES[1:])
    return ValueError(
        f"{first}; {gaps.sum():,} of the {gaps.size:,} results {'is' if gaps.sum() == 1 else 'are'}"
        f" missing. Pass {worst} to count a gap as the worst value, {models} to lose "
        f"{gaps.any(axis=0).sum():,} of {gaps.shape[1]:,} models, or {examples} to lose "
        f"{gaps.any(axis=1).sum():,} of {gaps.shape[0]:,} examples"
    )


def _picked(labels: Any, kept: Any) -> Any:
    return labels if labels is None or kept is None else [labels[at] for at in kept]


def _dropping(
    results: Results, gaps: np.ndarray, names: Any, options: Options
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The rows or the columns that remain."""
    if options.missing == "refuse":
        raise _refusal(results, gaps, names, options)
    what = options.missing.removeprefix("drop-")
    is_lost = np.asarray(gaps.any(axis=int(what == "examples")))
    if is_lost.all():
        raise ValueError(f"all the {what} have gaps, so {options.missing} leaves none")
    lost = f"{is_lost.sum():,} of {len(is_lost):,} {what}"
    labels = names if what == "models" else results.examples and results.examples.labels
    which = f": {listing(_picked(labels, np.flatnonzero(is_lost)), 5)}" if labels else ""
    results.notes.append(f"{lost} were dropped for their gaps{which}.")
    results.assumptions.append(f"that the gaps which dropped {lost} are unrelated to the results")
    kept = np.flatnonzero(~is_lost)
    return (kept, None) if what == "examples" else (None, kept)


def _note_lost_strata(results: Results, kept: list[Any] | None) -> None:
    left = set(kept or ())
    if results.strata and (lost := [x for x in results.strata.labels if x not in left]):
        results.notes.append(f"No example is left of {listing(lost)}, which the average omits.")


def _only(values: np.ndarray, names: Any, wanted: Sequence[str]) -> tuple[np.ndarray, Any]:
    kept = [position(name, "--pair", names, values.shape[1], "model") for name in wanted]
    return values[:, kept], _picked(names, kept)


def _filled(values: np.ndarray, worst: float | None) -> tuple[np.ndarray, int]:
    """With `worst` in the gaps, if one is given; and how many took it."""
    if worst is None or not (gaps := np.isnan(values)).any():
        return values, 0
    return np.where(gaps, worst, values), int(gaps.sum())


def as_sample(results: Results, options: Options) -> Sample:
    scores = options.scores if results.scores is None else results.scores
    names = results.models.labels if results.models else results.names
    low, high = _extremes(results, options)
    clusters, strata = _of_examples(results, results.groups, "group"), _strata(results, options)
    limits, extremes = options.limits or Units(), None
    worst = (limits.low if scores else limits.high) if options.missing == "worst" else None
    values, blank = _filled(results.values, worst)
    values, has_repeats = _as_matrix(results, values, options)
    if has_repeats:
        ends = np.array([low, high, worst], float)
        np.clip(values, np.fmin.reduce(ends), np.fmax.reduce(ends), out=values)  # against rounding
        extremes = None if np.isnan(low) else (low, high)
    if options.only:
        values, names = _only(values, names, options.only)
    values, absent = _filled(values, worst)
    if (filled := blank + absent) and scores is None:
        raise ValueError(f"a gap counts as the worst value, but {NO_DIRECTION}")
    if filled:
        results.notes.append(f"{filled:,} missing result(s) count as the worst value, {worst:g}.")
    rows, columns = None, None
    if np.isnan(values.min()):
        rows, columns = _dropping(results, np.isnan(values), names, options)
        values = values[rows] if columns is None else values[:, columns]
        _note_lost_strata(results, _picked(strata, rows))
    return Sample(
        values=values,
        names=_picked(names, columns),
        examples=_picked(results.examples and results.examples.labels, rows),
        groups=_picked(clusters, rows),
        strata=_picked(strata, rows),
        scores=scores,
        loss_range=(limits.low, limits.high) if options.limits or filled else None,
        notes=tuple(results.notes),
        assumptions=tuple(results.assumptions),
        _has_filled_gaps=bool(filled),
        _extremes=extremes,
    )


class Repeats:
    """Rows of values, by the cell that each belongs to, and in the order of their attempts.

    What it returns has a row for each cell that has any, in increasing order.
    """

    def __init__(self, values: np.ndarray, cells: np.ndarray, attempts: np.ndarray | None) -> None:
        self._values, self._attempts = values, attempts
        rows = optional("pandas").Series(np.arange(len(cells)))
        order = rows if attempts is None else rows.iloc[np.argsort(attempts, kind="stable")]
        self._cells, self._by_cell = cells, order.groupby(cells[order])
        self.counts = self._by_cell.size().to_numpy()

    def reduced(self, how: str) -> np.ndarray:
        """A gap in any repeat is a gap in their mean."""
        if how != "mean":
            return self._values[self._by_cell.agg(how)]
        groups = optional("pandas").DataFrame(self._values).groupby(self._cells)
        are_whole = groups.count().to_numpy() == self.counts[:, None]
        return np.where(are_whole, groups.mean(), np.nan)

    def have_a_trend(self) -> bool:
        """A sign test of last against first rows, where no column says that they are two trials."""
        from scipy import stats

        first, last = self._by_cell.first().to_numpy(), self._by_cell.last().to_numpy()
        changes = self._values[last] - self._values[first]
        if self._attempts is not None:
            changes = changes[self._attempts[first] == self._attempts[last]]
        directions = np.nansum(np.sign(changes), axis=1)  # one vote for a row of several models
        rises, falls = np.sum(directions > 0), np.sum(directions < 0)
        return bool(2 * stats.binom.cdf(min(rises, falls), rises + falls, 0.5) < FALSE_ALARM)


def counts_follow_results(firsts: np.ndarray, counts: np.ndarray) -> bool:
    """Fisher's exact test, for each model, of a high first result against many repeats.

    Both are examples by models, with NaN where there is no result.
    """
    from scipy import stats

    is_known = ~np.isnan(firsts)
    known = is_known.sum(axis=0)

    def is_high(values: np.ndarray) -> np.ndarray:
        return is_known & (values * known > np.where(is_known, values, 0).sum(axis=0))

    high, many = is_high(firsts), is_high(counts)
    law = stats.hypergeom(known, high.sum(axis=0), many.sum(axis=0))
    both = (high & many).sum(axis=0)
    tails = np.minimum(law.cdf(both), law.sf(both - 1))
    return bool(np.any(2 * tails * len(tails) < FALSE_ALARM))


def dependence_refusal(options: Options) -> ValueError:
    first, last, mean = (options.spell(repeats=how) for how in ("first", "last", "mean"))
    return ValueError(
        "some examples have more repeats than others, and those depend on the results, so that an "
        f"average would mislead. Pass {first} if failures were tried again, {last} if later rows "
        f"replace stale ones, or {mean} if the average itself is to be bounded"
    )
