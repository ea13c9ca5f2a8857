"""Joins results into a matrix, reduces the repeats and settles the gaps.

Several results of one model on one example become one, unless that would flatter the model.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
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
UNRELATED_GAPS = "that the gaps which dropped {} are unrelated to the results"
FALSE_ALARM = 0.005  # at most, for each test, if the repeats ignored the results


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
    is_order_recorded: bool = False  # the repeats are in the order of the times in their logs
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


def _is_lopsided(changes: np.ndarray) -> bool:
    """A sign test, with one vote for each row of `changes`."""
    from scipy import stats

    votes = np.nansum(np.sign(changes), axis=1)
    rises, falls = np.sum(votes > 0), np.sum(votes < 0)
    return bool(2 * stats.binom.cdf(min(rises, falls), rises + falls, 0.5) < FALSE_ALARM)


class Repeats:
    """The rows of `values`, by the example and the model that each belongs to.

    `counts` is examples by models, or has one column if a row holds all the models.
    """

    def __init__(self, results: Results, examples: Factor, values: np.ndarray) -> None:
        self._values, self._attempts, models = values, results.attempts, results.models
        n, m = len(examples.labels), len(models.labels) if models else 1
        what, advice = "the table of examples and models", "check what names them"
        check_cells(what, n, m, advice, stored=len(values))
        reserve(24 * n * m, what, advice)
        self._cells = models.codes * n + examples.codes if models else examples.codes
        self.counts = np.bincount(self._cells, minlength=n * m).reshape(m, n).T

    @cached_property
    def _ends(self) -> Any:
        """The "first" and the "last" row of each cell that has any."""
        rows = optional("pandas").Series(np.arange(len(self._cells)))
        if self._attempts is not None:
            rows = rows.iloc[np.argsort(self._attempts, kind="stable")]
        return rows.groupby(self._cells[rows]).agg(["first", "last"])

    def matrix(self, how: str | None) -> np.ndarray:
        """Examples by models; `how` is None without repeats. A gap in any is a gap in the mean."""
        cells, rows = self._cells, self._values
        if how == "mean":
            groups = optional("pandas").DataFrame(rows).groupby(cells)
            are_whole = groups.count().eq(groups.size(), axis=0)
            cells, rows = are_whole.index, np.where(are_whole, groups.mean(), np.nan)
        elif how:
            cells, rows = self._ends.index, rows[self._ends[how]]
        matrix = np.full((self.counts.size, rows.shape[1]), np.nan)
        matrix[cells] = rows
        return matrix.reshape(-1, len(self.counts)).T if rows.shape[1] == 1 else matrix

    def have_a_trend(self) -> bool:
        """From first to last rows, where no column says that they are two trials."""
        first, last = self._ends.to_numpy().T
        changes = self._values[last] - self._values[first]
        if self._attempts is not None:
            changes = changes[self._attempts[first] == self._attempts[last]]
        return _is_lopsided(changes)

    def follow_results_in_number(self) -> bool:
        """Fisher's exact test, for each model, of a high first result against many repeats."""
        from scipy import stats

        firsts = self.matrix("first")
        is_known = ~np.isnan(firsts)
        known = is_known.sum(axis=0)

        def is_high(values: np.ndarray) -> np.ndarray:
            return is_known & (values * known > np.where(is_known, values, 0).sum(axis=0))

        high, many = is_high(firsts), is_high(self.counts)
        law = stats.hypergeom(known, high.sum(axis=0), many.sum(axis=0))
        both = (high & many).sum(axis=0)
        tails = np.minimum(law.cdf(both), law.sf(both - 1))
        return bool(np.any(2 * tails * len(tails) < FALSE_ALARM))

    def follow_results_in_order(self, how: str, scores: bool | None) -> bool:
        """Whether first and last results differ beyond chance, and retries do not explain that.

        A model was retried if its examples with extra repeats all began worse than its others.
        """
        firsts = self.matrix("first")
        moves = np.sign(self.matrix("last") - firsts)
        better = np.sign(np.nansum(moves, axis=0)) if scores is None else 1 if scores else -1
        fewest = self.counts.min(axis=0, where=self.counts > 0, initial=len(self._cells))
        has_extra = self.counts > fewest
        usual = np.ma.masked_invalid(np.where(has_extra, np.nan, firsts)).mean(axis=0).filled(0)
        began_well = better * (firsts - usual) >= 0
        is_retried = has_extra.any(axis=0) & ~(has_extra & began_well).any(axis=0)
        moves[:, is_retried & (better * np.nansum(moves, axis=0) > 0)] = 0
        # Rows that replace stale ones may show a trend, but unlike sorted rows they go both ways.
        may_be_stale = how == "last" and self._attempts is None and 1 in moves and -1 in moves
        return not may_be_stale and _is_lopsided(moves)


def _lookalikes(labels: Sequence[Any] | None) -> str:
    seen: dict[str, Any] = {}
    for label in labels or ():
        bare = "".join(unicodedata.normalize("NFKC", str(label)).casefold().split()).rstrip(".")
        if (first := seen.setdefault(bare, label)) != label:
            return f" (are {first!r} and {label!r} meant to be the same?)"
    return ""


def _picked(labels: Any, kept: Any) -> Any:
    return labels and [labels[at] for at in kept]


class Grid:
    """Results and their labels, which `sample` takes step by step to examples by models."""

    def __init__(self, results: Results, options: Options) -> None:
        self._results, self._options, self._values = results, options, results.values
        self._scores = options.scores if results.scores is None else results.scores
        self._limits, self._n_filled = options.limits or Units(), 0
        self._worst = self._limits.low if self._scores else self._limits.high
        self._names: Any = results.models.labels if results.models else results.names
        self._examples: Any = results.examples.labels if results.examples else None
        self._extremes = self._checked_extremes()
        self._groups = self._of_examples(results.groups, "group")
        if results.strata and (doubt := _lookalikes(results.strata.labels)):
            raise ValueError(f"each spelling would be a stratum with a weight of its own{doubt}")
        both = options.spell(example=[options.stratum, *results.id_names])
        advice = f". Strata must be independent; pass {both} if those are different examples"
        self._strata = self._of_examples(results.strata, "stratum", advice)

    def _checked_extremes(self) -> tuple[float, float]:
        values, limits, options = self._values, self._limits, self._options
        low, high = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
        if options.limits and (low < limits.low or high > limits.high):
            row, column = np.argwhere((values < limits.low) | (values > limits.high))[0]
            value = str(values[row, column]).removesuffix(".0")
            raise ValueError(
                f"{self._results.place(row, column)} is {value}, outside the loss range "
                f"{limits.range_text}; pass {options.spell(na_values=value)} if it marks a gap, or "
                f"give {options.name('loss_range')} the limits that were known in advance"
            )
        return low, high

    def _of_examples(self, labels: Factor | None, what: str, advice: str = "") -> Any:
        """From a group or a stratum for each row, to one for each example."""
        if labels is None or (examples := self._results.examples) is None:
            return labels and labels.tolist()
        codes = np.empty(len(examples.labels), np.intp)
        codes[examples.codes] = labels.codes
        if (disagrees := codes[examples.codes] != labels.codes).any():
            row = disagrees.argmax()
            other = labels.labels[codes[examples.codes[row]]]
            raise ValueError(
                f"{self._results.place(row, 0)}: the example {examples[row]!r} is in the {what} "
                f"{labels[row]!r} here, and in {other!r} elsewhere{advice}"
            )
        return _picked(labels.labels, codes)

    def _check_repeats(self, repeats: Repeats, are_unequal: bool) -> None:
        results, how = self._results, self._options.repeats
        first, last, mean = (self._options.spell(repeats=x) for x in ("first", "last", "mean"))
        is_doubtful = how is None and are_unequal and not results.are_repeats_planned
        if is_doubtful and (repeats.follow_results_in_number() or repeats.have_a_trend()):
            raise ValueError(
                "some examples have more repeats than others, and those depend on the results, so "
                f"that an average would mislead. Pass {first} if failures were tried again, {last} "
                f"if later rows replace stale ones, or {mean} to bound the average itself"
            )
        is_doubtful = how in ("first", "last") and not results.is_order_recorded
        if is_doubtful and repeats.follow_results_in_order(str(how), self._scores):
            raise ValueError(
                "the order of the repeats depends on their results, as if they had been sorted, so "
                f"the {how} is no fair trial. Pass {mean} to bound their average, or remove the "
                "rows that do not count"
            )

    def _reduce_repeats(self) -> bool:
        """To one row for each example. Returns whether any had repeats."""
        results, examples = self._results, self._results.examples
        if examples is None or (results.models is None and not examples.repeats):
            return False
        repeats = Repeats(results, examples, self._values)
        if (most := repeats.counts.max()) == 1:
            self._values = repeats.matrix(None)
            return False
        how, least = self._options.repeats or "mean", repeats.counts[repeats.counts > 0].min()
        self._check_repeats(repeats, least < most)
        if least < most and how != "first":  # retrying only the failures would raise every mean
            results.assumptions.append(UNEQUAL_REPEATS)
        each = f"{least} to {most}" if least < most else str(most)
        done = "averaged" if how == "mean" else f"reduced to the {how}"
        results.notes.append(
            f"Repeated results of one example were {done}: {len(self._values):,} rows, with {each} "
            "for each example and model."
        )
        ends = [*self._extremes, self._worst if self._options.missing == "worst" else np.nan]
        self._values = repeats.matrix(how)
        self._values.clip(np.fmin.reduce(ends), np.fmax.reduce(ends), self._values)  # for rounding
        return True

    def _keep_models(self, kept: Any) -> None:
        self._values, self._names = self._values[:, kept], _picked(self._names, kept)

    def _keep_examples(self, kept: np.ndarray) -> None:
        self._values, self._examples = self._values[kept], _picked(self._examples, kept)
        self._groups, self._strata = _picked(self._groups, kept), _picked(self._strata, kept)
        strata, left = self._results.strata, set(self._strata or ())
        if strata and (lost := listing([x for x in strata.labels if x not in left])):
            self._results.notes.append(f"No example is left of {lost}, which the average omits.")

    def _fill_gaps(self) -> None:
        if self._options.missing == "worst" and (gaps := np.isnan(self._values)).any():
            self._values = np.where(gaps, self._worst, self._values)
            self._n_filled += int(gaps.sum())

    def _refuse_gaps(self, gaps: np.ndarray) -> None:
        results, names, examples = self._results, self._names, self._examples
        if len(blank := np.argwhere(np.isnan(results.values))):
            first = f"{results.place(*blank[0])} is empty or NaN"
        else:
            row, column = np.unravel_index(gaps.argmax(), gaps.shape)
            first = f"the model {names[column]!r} has no result for the example {examples[row]!r}"
        first += results.gap_hint + _lookalikes(names) + _lookalikes(examples)
        worst, by_model, by_example = (self._options.spell(missing=x) for x in GAP_CHOICES[1:])
        raise ValueError(
            f"{first}; {gaps.sum():,} of the {gaps.size:,} results "
            f"{'is' if gaps.sum() == 1 else 'are'} missing. Pass {worst} to count a gap as the "
            f"worst value, {by_model} to lose {gaps.any(axis=0).sum():,} of {gaps.shape[1]:,} "
            f"models, or {by_example} to lose {gaps.any(axis=1).sum():,} of {len(gaps):,} examples"
        )

    def _drop_gaps(self, gaps: np.ndarray) -> None:
        results, what = self._results, self._options.missing.removeprefix("drop-")
        if what == "refuse":
            self._refuse_gaps(gaps)
        is_lost = np.asarray(gaps.any(axis=1 if what == "examples" else 0))
        if is_lost.all():
            raise ValueError(f"all the {what} have gaps, so drop-{what} leaves none")
        lost = f"{is_lost.sum():,} of {len(is_lost):,} {what}"
        labels = self._examples if what == "examples" else self._names
        which = f": {listing(_picked(labels, np.flatnonzero(is_lost)), 5)}" if labels else ""
        results.notes.append(f"{lost} were dropped for their gaps{which}.")
        results.assumptions.append(UNRELATED_GAPS.format(lost))
        keep = self._keep_examples if what == "examples" else self._keep_models
        keep(np.flatnonzero(~is_lost))

    def sample(self) -> Sample:
        options, notes = self._options, self._results.notes
        self._fill_gaps()  # the blank ones, before a mean takes them in
        has_repeats = self._reduce_repeats()
        if options.only:
            known = self._names, self._values.shape[1]
            self._keep_models([position(name, "--pair", *known, "model") for name in options.only])
        self._fill_gaps()  # the absent ones
        if (filled := self._n_filled) and self._scores is None:
            raise ValueError(f"a gap counts as the worst value, but {NO_DIRECTION}")
        if filled:
            notes.append(f"{filled:,} missing result(s) count as the worst value, {self._worst:g}.")
        if np.isnan(self._values.min()):
            self._drop_gaps(np.isnan(self._values))
        return Sample(
            values=self._values,
            names=self._names,
            examples=self._examples,
            groups=self._groups,
            strata=self._strata,
            scores=self._scores,
            loss_range=(self._limits.low, self._limits.high) if options.limits or filled else None,
            notes=tuple(notes),
            assumptions=tuple(self._results.assumptions),
            _has_filled_gaps=bool(filled),
            _extremes=self._extremes if has_repeats and not np.isnan(self._extremes[0]) else None,
        )
