"""One batch of a race: the active models' results, from a table, a mapping or a vector."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound._base import checks, naming
from pacbound._inference.accounting.units import Units
from pacbound._inference.data.loss_sample import LossSample
from pacbound._inference.data.losses import RealLosses
from pacbound._inference.data.sample import Sample, units_of

ONE_LEFT = "one model is left, so pass its results alone, as a table of one column"


@dataclass(frozen=True)
class Batch:
    """`names` are those that the batch gave the active models.

    `ids` are those of its examples and clusters. `is_one_row` says that it came as a vector with
    an entry for each model.
    """

    losses: RealLosses
    names: list[Any] | None
    ids: frozenset[tuple[str, Any]]
    assumptions: tuple[str, ...]
    is_clustered: bool
    is_one_row: bool


@dataclass(frozen=True)
class Entrants:
    """The models that a batch must cover: `active`, out of `count` that have the `names`."""

    count: int
    names: list[Any] | None
    active: np.ndarray
    were_fed_rows: bool

    @property
    def active_names(self) -> list[Any] | None:
        return self.names and [self.names[j] for j in self.active]

    def _is_row(self, series: Any) -> bool:
        """With one model left, whether a Series is labelled by models and not by examples."""
        if self.names is None:
            return False
        survivor, known = self.names[self.active[0]], set(self.names)
        # Numbers label examples too, so a row may have other entries only under words.
        is_row = survivor in series.index and all(
            label in known or isinstance(label, str) for label in series.index
        )
        if is_row and len(series) > 1 and series.name == survivor:
            raise ValueError(f"batch could be the row or the column {survivor!r}; {ONE_LEFT}")
        is_of_another = isinstance(series.name, str) and series.name in known - {survivor}
        if is_of_another and not is_row:
            raise ValueError(f"batch holds the results of {series.name!r}, and not of {survivor!r}")
        return is_row

    def _in_order(self, batch: Any) -> tuple[Any, list[Any] | None, Any]:
        """The active models' results in order, the names that the batch gave them, and its ids."""
        keys = naming.entry_names(batch)
        is_series = keys is not None and not isinstance(batch, Mapping)
        if is_series and len(self.active) == 1 and not self._is_row(batch):
            return batch, None, naming.check_examples({"batch": batch})
        if keys is None:
            table = naming.aligned_columns(batch, self.active_names, "batch", extra=True)
            return table, naming.column_names(table), naming.check_examples({"batch": batch})
        order = naming.matching(keys, self.active_names, "batch", extra=True) or range(len(keys))
        names = [keys[at] for at in order]
        entries = [batch[name] for name in names]
        columns = [checks.as_numbers(entry, "batch") for entry in entries]
        return np.transpose(columns), names, _rows_of_entries(entries, names)

    def _as_matrix(self, values: np.ndarray) -> np.ndarray:
        width = len(self.active)
        if values.ndim == 1 and width > 1:
            values = values[None]
        if values.shape == (self.count,) and self.were_fed_rows:
            raise ValueError(f"batch has an entry for each of the {self.count} models; {ONE_LEFT}")
        matrix = checks.as_columns(values, "batch")
        if matrix.shape[1] != width:
            raise ValueError(
                f"batch has {matrix.shape[1]} columns, but {width} models are active; it needs one "
                "for each of race.active"
            )
        return matrix

    def read(self, batch: Any, units: Units, workers: int | None) -> Batch:
        ordered, names, rows = self._in_order(batch)
        values = checks.as_numbers(ordered, "batch")
        matrix = self._as_matrix(values)
        parts = [batch[name] for name in names or ()] if isinstance(batch, Mapping) else [ordered]
        if any(units_of(part, units) != units for part in parts):
            raise ValueError(
                "batch comes with another direction or range than the race has; give Race the "
                "same scores= and loss_range="
            )
        given = ordered if isinstance(ordered, Sample) else matrix
        sample = LossSample.read(given, units, workers=workers, name="batch")
        return Batch(
            losses=sample.losses.local().as_real(),
            names=names,
            ids=_ids(batch, rows),
            assumptions=sample.assumed(),
            is_clustered=sample.clusters is not None,
            is_one_row=values.ndim == 1 and len(matrix) == 1 and self.count > 1,
        )


def _rows_of_entries(entries: list[Any], names: list[Any]) -> Any:
    """The row labels that the entries of a mapping share, if they have any."""
    labelled = [
        (rows, f"batch[{name!r}]")
        for entry, name in zip(entries, names, strict=True)
        if (rows := naming.row_labels(entry)) is not None
    ]
    if not labelled:
        return None
    labelled.sort(key=lambda pair: naming.is_default_index(pair[0]))  # real labels come first
    for other in labelled[1:]:
        naming.compare_rows(*labelled[0], *other, are_alike=True)
    naming.refuse_repeats(*labelled[0])
    return labelled[0][0]


def _ids(batch: Any, rows: Any) -> frozenset[tuple[str, Any]]:
    """An index that numbers the batch's own rows starts again in the next, and holds no ids."""
    labels = {}
    if isinstance(batch, Sample):
        labels = {"example": batch.examples, "cluster": batch.groups}
        rows = None if batch._metric is None else batch._metric.rows
    if rows is not None and not naming.numbers_own_rows(rows):
        labels["example"] = rows.tolist()
    return frozenset((kind, id_) for kind, ids in labels.items() if ids is not None for id_ in ids)
