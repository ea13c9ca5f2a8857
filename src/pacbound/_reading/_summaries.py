"""A last row or column that sums up the others is no example and no model."""

from __future__ import annotations

import numpy as np

from pacbound._inference.data import Sample
from pacbound._reading import _names
from pacbound._reading._options import Options
from pacbound._reading._table import Table

COINCIDENCE = 1e-3  # a match that chance gives less often than this is no accident
MOST_SUMMARIES = 3  # as in a sum, a mean and a standard deviation below a table
MOST_DECIMALS = 10  # of a summary that was rounded


def _half_unit(values: np.ndarray) -> float:
    """Half a unit of their last decimal. Whole numbers, and those of many decimals, are exact."""
    decimals = next((d for d in range(MOST_DECIMALS) if np.all(values.round(d) == values)), 0)
    return 0.5 * 10.0**-decimals if decimals else 0.0


def _errors(last: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray | None:
    """How far `last` is from the mean or the sum of the `others`, if rounding explains that."""
    counts = np.maximum((~np.isnan(others)).sum(axis=0), 1)
    summary = np.nansum(others, axis=0) / (counts if kind == "mean" else 1)
    errors = np.abs(last - summary)
    return errors if np.all(errors <= _half_unit(last) + 1e-7 * np.abs(summary)) else None


def _is_summary(last: np.ndarray, others: np.ndarray, kind: str, of_examples: bool) -> bool:
    filled = np.flatnonzero(~np.isnan(last))
    if _errors(last[filled[:2]], others[:, filled[:2]], kind) is None:  # as nearly always
        return False
    last, others = last[filled], others[:, filled]
    if (errors := _errors(last, others, kind)) is None or (others == last).all(axis=1).any():
        return False
    # In each place, the chance that a row like the others would come as close.
    spread = np.fmax(np.fmax.reduce(others) - np.fmin.reduce(others), 1e-100)
    chances = np.maximum((others == last).mean(axis=0), 2 * errors / spread)
    if of_examples:  # copies of one model are one piece of evidence
        chances = chances[np.unique(others, axis=1, return_index=True)[1]]
    return bool(np.prod(np.clip(chances, (len(others) + 1) ** -2, 1)) < COINCIDENCE)


def _last_summary(values: np.ndarray, of_examples: bool) -> tuple[int, str] | None:
    """One of the last rows, and whether it is the mean or the sum of those above."""
    for row in range(max(len(values) - MOST_SUMMARIES, 2), len(values)):
        for kind in ("mean", "sum"):
            if _is_summary(values[row], values[:row], kind, of_examples):
                return row, kind
    return None


def refuse_summaries(
    table: Table, ids: list[int], columns: list[int], values: np.ndarray, options: Options
) -> None:
    found = _last_summary(values, not options.transpose)
    labels = (table.spelled(j)[-1] for j in ids if j not in table.numeric)
    if found or any(map(_names.SUMMARY.fullmatch, labels)):
        row, kind = found or (table.n_rows - 1, "summary")
        footer = options.spell(skip_footer=options.skip_footer + table.n_rows - row)
        raise ValueError(
            f"{table.source}: row {table.line(row)} looks like the {kind} of the rows above it; "
            f"pass {footer} to leave it out"
        )
    found = None if options.value else _last_summary(values.T, options.transpose)
    if found or (options.transpose and _names.SUMMARY.fullmatch(table.name(columns[-1]))):
        at, kind = found or (len(columns) - 1, "summary")
        ignore = options.ignoring(*map(table.handle, columns[at:]))
        raise ValueError(
            f"{table.source}: {table.title(columns[at])} looks like the {kind} of the columns "
            f"before it; pass {ignore} to leave it out"
        )


def refuse_summary_labels(sample: Sample) -> None:
    """For long tables, in which a summary has a row for each model or for each example."""
    sides = (sample.values, sample.examples, "example"), (sample.values.T, sample.names, "model")
    for values, labels, what in sides:
        if labels and (found := _last_summary(values, of_examples=what == "example")):
            raise ValueError(
                f"the {what} {labels[found[0]]!r} looks like the {found[1]} of the others; remove "
                "its rows"
            )
