"""What the statistical layer asks of a hypothesis class, and of one of its members."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _labels, _names
from pacbound._results import Result

MOST_LISTED_BITS = 1 << 30


@dataclass(frozen=True, eq=False, repr=False)
class Rule(Result, ABC):
    """One member of a class: its boolean `labels` on the class's points, and `predict`.

    `index` is its position in `errors` and `predictions`, where the members are listed.
    """

    labels: np.ndarray
    index: int | None
    _columns: _names.Names = field(default=None, kw_only=True)

    @abstractmethod
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Boolean predictions on new points. Named features are matched by name."""

    def to_dict(self) -> dict[str, Any]:
        """The rule in words and its parameters, without the labels."""
        fields = Result.to_dict(self)
        return {"rule": repr(self)} | {name: fields[name] for name in fields if name != "labels"}


@runtime_checkable
class HypothesisClass(Protocol):
    """Answers questions about the energy E(h) = sum_i cost[i] h(x_i), under the uniform prior.

    Any object with these members can be passed to `certify`, `select` and `transduce`.
    """

    n_points: int
    log_size: float
    fixed_in_advance: bool

    def log_partition(self, cost: ArrayLike) -> float:
        """The logarithm of the mean of exp(-E)."""

    def marginals(self, cost: ArrayLike) -> np.ndarray:
        """For each point, the Gibbs probability of predicting 1."""

    def sample(self, cost: ArrayLike, *, rng: Any = None) -> Rule:
        """An exact draw from the law proportional to exp(-E)."""

    def argmin(self, cost: ArrayLike) -> Rule:
        """A member of least energy."""


class OnPoints:
    """Remembers how a table of points names its columns and rows."""

    _column_names: _names.Names = None
    _row_labels: Any = None

    def _take_names(self, table: Any) -> None:
        self._column_names, self._row_labels = _names.column_names(table), _names.row_labels(table)


class ListedIfSmall(OnPoints, ABC):
    """A class that answers without listing its members, and lists them only on request."""

    n_points: int

    @abstractmethod
    def predictions(self) -> Any: ...

    def errors(
        self, y: ArrayLike, *, labelled: ArrayLike | None = None, positive: object = None
    ) -> np.ndarray:
        """Each member's number of errors, in the order of `predictions`."""
        cost, ones = error_cost(y, labelled, positive, self.n_points, self._row_labels)
        return np.round(cost @ self.predictions()).astype(np.int64) + ones


def checked_cost(cost: ArrayLike, n_points: int) -> np.ndarray:
    values = checks.as_vector(cost, "cost", n_points, "point")
    checks.require(np.abs(values) < 1e290, values, "cost", "be small enough to add up")
    return values


def error_cost(
    y: ArrayLike, labelled: ArrayLike | None, positive: object, n_points: int, rows: Any
) -> tuple[np.ndarray, int]:
    """A cost and a constant whose sum over a rule's ones is its number of errors."""
    points = _labels.labelled_points(labelled, n_points, rows)
    ones = _labels.as_binary_labels(_labels.labels_at(y, points, n_points, rows), positive)
    cost = np.zeros(n_points, np.int8)
    cost[points] = 1 - 2 * ones.astype(np.int8)
    return cost, int(ones.sum())
