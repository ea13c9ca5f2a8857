"""Where both sides have names, columns are matched by them, and rows must agree in them.

Position decides only where one side has no names, as an array has none, and a pandas object with
the default numbering.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pacbound._base.checks import warn

Names = Sequence[Any] | None

# Integer labels are taken for one numbering of the rows, reordered or with a few gaps, if this
# share of them lies in range(n). The part of a split, even a training part, has fewer there.
SHARE_OF_ONE_NUMBERING = 0.95


def column_names(table: Any) -> list[Any] | None:
    if hasattr(type(table), "column_names"):  # an Arrow table, whose `columns` hold the data
        return list(table.column_names)
    return None if (columns := getattr(table, "columns", None)) is None else list(columns)


def model_names(values: Any) -> list[Any] | None:
    """Those of a table's columns, or the name of a Series."""
    if (names := column_names(values)) is not None:
        return names
    return None if (name := getattr(values, "name", None)) is None else [name]


def column_title(names: Names, column: int) -> str:
    return str(names[column]) if names else f"column {column}"


def row_labels(values: Any) -> Any:
    """A pandas index, or None."""
    index = getattr(values, "index", None)
    return index if index is not None and hasattr(index, "equals") else None


def entry_names(values: Any) -> list[Any] | None:
    """The keys of a mapping, or the labels of a Series."""
    if isinstance(values, Mapping):
        return list(values)
    index = row_labels(values)
    return None if index is None or values.ndim != 1 else list(index)


def are_positions(names: Sequence[Any]) -> bool:
    """pandas numbers what has no names."""
    return list(names) == list(range(len(names)))


def as_text(first: Sequence[Any], second: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Both lists of names as text if that makes them the same set, and otherwise as they are."""
    texts = list(map(str, first)), list(map(str, second))
    return texts if set(texts[0]) == set(texts[1]) else (list(first), list(second))


def matching(given: Names, wanted: Names, name: str, *, extra: bool = False) -> list[int] | None:
    """The place among `given` of each of `wanted`; None where position decides.

    With `extra`, names that are not wanted may be left over.
    """
    if given is None or wanted is None or list(given) == list(wanted):
        return None
    places, known = {label: place for place, label in enumerate(given)}, set(wanted)
    missing = [label for label in wanted if label not in places]
    unknown = [] if extra else [label for label in given if label not in known]
    if not missing and not unknown:
        if len(places) < len(given) or len(known) < len(wanted):
            raise ValueError(f"{name} cannot be matched by name, since a name repeats")
        return [places[label] for label in wanted]
    if are_positions(given):
        return None
    if are_positions(wanted) and len(missing) == len(wanted):
        _warn_unmatched(name)
        return None
    faults = []
    if missing:
        faults.append(f"lacks {missing[:5]}")
    if unknown:
        faults.append(f"has {unknown[:5]}")
    raise ValueError(f"{name} must match by name, but {' and '.join(faults)}")


def _warn_unmatched(name: str) -> None:
    warn(f"{name} has names, and what it goes with has none; it is matched by position")


def aligned(values: Any, names: Names, name: str) -> Any:
    """A mapping or Series in the order of `names`. Anything else comes back as it is."""
    if (given := entry_names(values)) is None:
        return values
    order = matching(given, names, name)
    if not isinstance(values, Mapping):
        if names is None and not are_positions(given):
            _warn_unmatched(name)
        return values if order is None else values.iloc[order]
    if names is None or set(given) != set(names):
        raise ValueError(f"{name} is a mapping, so its keys must be the names of the columns")
    return [values[label] for label in names]


def aligned_columns(table: Any, names: Names, name: str, *, extra: bool = False) -> Any:
    """A table with its columns in the order of `names`. Anything else comes back as it is."""
    given = None if names is None else column_names(table)
    if matching(given, names, name, extra=extra) is None:
        return table
    return table.select(list(names or ())) if hasattr(type(table), "select") else table[names]


def example_ids(values: Any) -> Any:
    """A pandas index, the list of a Sample's examples, or None."""
    if (index := row_labels(values)) is not None:
        return index
    examples = getattr(values, "examples", None)
    return examples if isinstance(examples, list) else None


def _may_be_row_numbers(index: Any) -> bool:
    """Whether the labels may be what is left of a default numbering: integers with no title."""
    return index.name is None and index.dtype.kind in "iu"


def is_default_index(index: Any) -> bool:
    """Whether it is the 0, 1, 2, ... that pandas gives to rows without names."""
    if not _may_be_row_numbers(index):
        return False
    return index.equals(sys.modules["pandas"].RangeIndex(len(index)))


def numbers_own_rows(index: Any) -> bool:
    """Whether it is a default index, perhaps after a shuffle or the loss of a few rows."""
    if not _may_be_row_numbers(index):
        return False
    labels = index.to_numpy(np.float64, na_value=-1)
    positions = np.count_nonzero((labels >= 0) & (labels < len(labels)))
    return bool(positions >= SHARE_OF_ONE_NUMBERING * len(labels))


def _goes_by_position(index: Any, other: Any, are_alike: bool) -> bool:
    """Whether `index` is a default one that says nothing about the labels in `other`.

    Predictions that were put in a new Series go with the labels of a test set. But two indexes
    that come from one numbering show that a side was sorted or filtered without the other.
    """
    if not is_default_index(index):
        return False
    if _may_be_row_numbers(other):
        return not are_alike and not numbers_own_rows(other)
    is_reordering = other.nlevels == 1 and other[0] in index and other.isin(index).all()
    return not is_reordering


def _first_difference(first: Sequence[Any], second: Sequence[Any]) -> int | None:
    """An id that was read from a file as "7" is the id 7."""
    for row, (ours, theirs) in enumerate(zip(first, second, strict=False)):
        if str(ours) != str(theirs):
            return row
    return None


def _levels_agree(first: Any, second: Any) -> bool:
    """Whether each level of the index with fewer is a level of the other."""
    fewer, more = sorted((first, second), key=lambda index: index.nlevels)
    levels = [more.get_level_values(k) for k in range(more.nlevels)]
    return all(any(map(fewer.get_level_values(k).equals, levels)) for k in range(fewer.nlevels))


def _as_index(ids: Any) -> Any:
    """A Sample's ids get a title, since they are never a default numbering."""
    if not isinstance(ids, list):
        return ids
    index = sys.modules["pandas"].Index(ids)
    return index.rename("example") if index.nlevels == 1 else index


def _indexes_agree(first: Any, second: Any, are_alike: bool) -> bool:
    return (
        first.equals(second)
        or _goes_by_position(first, second, are_alike)
        or _goes_by_position(second, first, are_alike)
        or (first.nlevels + second.nlevels > 2 and _levels_agree(first, second))
    )


def compare_rows(
    first: Any, first_name: str, second: Any, second_name: str, *, are_alike: bool = False
) -> None:
    """Refuses two results of `example_ids` that name other rows, or the same in another order.

    `are_alike` says that both belong to results, so that neither is likelier than the other to have
    lost its labels. The caller checks the lengths.
    """
    if first is None or second is None or first is second:
        return
    if isinstance(first, list) and isinstance(second, list):
        if first != second:
            raise ValueError(
                f"{first_name} and {second_name} do not hold the same examples in the same order; "
                "pb.read joins their files by id, if it gets them in one call"
            )
        return
    if len(first) != len(second) or not len(first):
        return
    if _indexes_agree(_as_index(first), _as_index(second), are_alike):
        return
    first, second = list(first), list(second)
    if (row := _first_difference(first, second)) is not None:
        raise ValueError(
            f"{first_name} and {second_name} have different row labels, such as {first[row]!r} and "
            f"{second[row]!r} at position {row}. Put one in the other's order with .reindex(), "
            "join tables of results by id with pb.read, or pass .to_numpy() to go by position"
        )


def check_rows(first: Any, first_name: str, second: Any, second_name: str) -> None:
    """Refuses two arguments whose rows are paired, but named differently."""
    if (rows := example_ids(first)) is not None:
        compare_rows(rows, first_name, example_ids(second), second_name)


def _strata_explain_repeats(index: Any, strata: Any) -> bool:
    """Whether the index is the strata themselves, or numbers the rows within each stratum."""
    labels = np.asarray(strata)
    if labels.shape != (len(index),):
        return True  # which is refused for its shape
    pandas = sys.modules["pandas"]
    codes = pandas.factorize(labels)[0]
    if np.array_equal(codes, index.factorize()[0]):
        return True
    return _may_be_row_numbers(index) and pandas.MultiIndex.from_arrays([codes, index]).is_unique


def refuse_repeats(index: Any, name: str, strata: Any = None) -> None:
    """For rows that must be independent. A Sample's repeats were settled when it was read."""
    if index is None or isinstance(index, list) or index.is_unique:
        return
    if strata is not None and _strata_explain_repeats(index, strata):
        return
    label = index[index.duplicated()][:1].tolist()[0]
    raise ValueError(
        f"the index of {name} repeats the label {label!r}, and rows of one example are not "
        "independent. Keep one row of each, average results with pb.read, or pass groups= if the "
        "function has it. If the rows are different examples, as they may be after pd.concat, pass "
        ".reset_index(drop=True) or .to_numpy()"
    )


def check_examples(given: Mapping[str, Any], *, groups: Any = None, strata: Any = None) -> Any:
    """Checks the arguments of one call, by name, that have a row for each independent example.

    Their row labels must agree, and without `groups` must not repeat. Returns those labels as
    `example_ids` does, and a default index only if there is no other.
    """
    arguments = (*given.items(), ("groups", groups), ("strata", strata))
    named = [(ids, name) for name, values in arguments if (ids := example_ids(values)) is not None]
    if not named:
        return None
    for first, second in itertools.combinations(named, 2):
        compare_rows(*first, *second)
    if groups is None:
        for ids, name in named:
            refuse_repeats(ids, name, strata)
    for ids, _ in named[:-1]:
        if isinstance(ids, list) or not is_default_index(ids):
            return ids
    return named[-1][0]
