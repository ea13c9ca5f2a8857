"""The command that labels the test rows of a file."""

from __future__ import annotations

import re
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

import pacbound
from pacbound import plot
from pacbound._base import checks
from pacbound._base.arrays import row_codes
from pacbound._inference.accounting.seeds import Summary
from pacbound.cli._features import Named, labelled_data
from pacbound.cli._inputs import call
from pacbound.cli._output import save, show

# The library's advice on a split that is not random, and what the command offers in its place.
IN_PYTHON = re.compile(r"as in labelled=.*")
IN_A_FILE = "or remove the rows without a target, and the rest will be split at random"


def _shuffled_rows(values: np.ndarray, arguments: Namespace) -> np.ndarray:
    """Drawn from the features, so that a file has one split and no one order serves all files."""
    if arguments.predictions:
        values = np.unique(values, return_inverse=True)[1].reshape(values.shape)
    return Summary(row_codes(values)).generator(arguments.seed or 0).permutation(len(values))


def _labelled_rows(columns: Named, is_blank: np.ndarray, arguments: Namespace) -> np.ndarray:
    if is_blank.any():
        if arguments.test_fraction is not None:
            raise ValueError("the blank targets mark the test rows, so leave --test-fraction out")
        checks.warn_unused("where blank targets mark the test rows", rng=arguments.seed is not None)
        return np.flatnonzero(~is_blank)
    fraction = 0.5 if arguments.test_fraction is None else arguments.test_fraction
    n_test = round(fraction * len(is_blank)) if 0 < fraction < 1 else 0
    leave_both = f"leave both labelled and test rows among {len(is_blank):,}"
    checks.require(0 < n_test < len(is_blank), fraction, "--test-fraction", leave_both)
    return _shuffled_rows(columns.values, arguments)[n_test:]


def _positive(stated: str | None, seen: list[str], arguments: Namespace) -> str | None:
    """The label that 1 stands for in a rule; None where all the labels are kept."""
    if stated is not None or arguments.predictions:
        return stated
    if len(seen) <= 2:
        return max(seen)
    if arguments.depth is None:
        raise ValueError(
            f"stumps tell two labels apart, and the target has {len(seen)}: {seen[:10]}; "
            "--depth takes them all, --positive LABEL sets one against the rest, and only"
            " an empty target marks a test row"
        )
    return None


def _members(columns: Named, positive: str | None, arguments: Namespace) -> Any:
    if arguments.predictions:
        return columns if positive is None else replace(columns, values=columns.values == positive)
    if arguments.depth is None:
        return call(pacbound.classes.Stumps, arguments, "workers", columns)
    return call(pacbound.classes.Trees, arguments, "bins workers", columns, arguments.depth)


def _seen_labels(labels: np.ndarray) -> list[str]:
    seen = np.unique(labels[labels != ""]).tolist()
    if not seen:
        raise ValueError("every target is blank; --target names a column with some labels")
    if len(seen) == 1 and (labels == "").any():
        raise ValueError(
            f"the target holds only {seen[0]!r} and blanks. Blanks mark the test rows; if they "
            "stand for the other label, write that label in"
        )
    return seen


def transduce(arguments: Namespace) -> None:
    if arguments.depth is None and arguments.bins is not None:
        raise ValueError("--bins goes with --depth")
    if arguments.depth is not None and arguments.predictions:
        raise ValueError("--depth and --predictions cannot both be given")
    columns, labels, positive, notes = labelled_data(arguments)
    is_blank, seen = labels == "", _seen_labels(labels)
    labelled = _labelled_rows(columns, is_blank, arguments)
    positive = _positive(positive, seen, arguments)
    predicted = np.unique(columns.values).tolist() if arguments.predictions else []
    others = sorted({*seen, *predicted} - {positive})
    truth = labels if positive is None else labels == positive
    known: dict[str, Any] = {"y": truth[labelled], "labelled": labelled}
    if positive is not None and is_blank.any() and len(others) == 1:
        # The hidden labels may hold a third, and the library then says what it assumes.
        known |= {"y": labels[labelled], "positive": positive}
    members = _members(columns, positive, arguments)
    try:
        result = call(pacbound.transduce, arguments, "delta method workers", members, **known)
    except ValueError as refusal:
        raise ValueError(IN_PYTHON.sub(IN_A_FILE, str(refusal))) from refusal

    if positive is not None:
        notes.append(f"In the rule, 1 stands for the label {positive!r}.")
    if is_blank.any():
        notes.append("The test rows are those with a blank target.")
    else:
        error = np.mean(result.predictions != truth[result.test])
        notes.append(f"The rows were split at random; on the test rows, the error is {error:.4g}.")
    if positive is not None and result.predictions.dtype == bool:
        other = others[0] if len(others) == 1 else f"not {positive}"
        names = np.array([other, positive], object)  # as text, each would be padded
        result = replace(result, predictions=names[result.predictions.astype(int)], labels=names)
    show(result, notes, arguments)
    save(lambda: plot.transduction(result), arguments.plot)
