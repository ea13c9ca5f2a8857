"""A class on labelled and test points together, with errors and distances as linear forms."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._inference.data._sample import check_not_empty
from pacbound.classes import Finite, HypothesisClass, Rule
from pacbound.classes._finite import distinct_columns
from pacbound.classes._listed import ListedClass
from pacbound.classes._protocol import labelled_points, labels_at
from pacbound.kernels._distances import label_codes, one_hot

MOST_HELD_MEMBERS = 1 << 24
ROUNDING = 1e-10  # more than the error of a rate that was summed point by point


@dataclass(frozen=True)
class Form:
    """The function h -> sum_i cost[i] h(x_i) + constant."""

    cost: np.ndarray
    constant: float

    def __call__(self, predictions: np.ndarray) -> float:
        return float(np.sum(self.cost * predictions) + self.constant)

    def __add__(self, other: Form) -> Form:
        return Form(self.cost + other.cost, self.constant + other.constant)

    def __rmul__(self, factor: float) -> Form:
        return Form(factor * self.cost, factor * self.constant)

    __array_ufunc__ = None


@dataclass(frozen=True)
class Pool:
    """With more than two labels, `cls` has a point for each (label, example), in blocks by label.

    Two rules then differ in two of those points for each example on which they disagree, so all
    that is written for binary classes holds with counts halved.
    """

    cls: HypothesisClass
    labelled: np.ndarray
    test: np.ndarray
    ones: np.ndarray  # the true labels of the labelled examples, on the class's points
    vocabulary: np.ndarray  # the label behind each code
    blocks: int = 1
    columns: np.ndarray | None = None  # each member's place in the caller's matrix

    @classmethod
    def of_class(cls, members: HypothesisClass, y: Any, labelled: Any, positive: object) -> Pool:
        points, test, labels = _split(y, labelled, members.n_points)
        return cls(members, points, test, *_two_labels(labels, positive))

    @classmethod
    def of_matrix(
        cls, predictions: Any, y: Any, labelled: Any, positive: object, workers: int | None
    ) -> Pool:
        bits, blocks = predictions, 1
        if not isinstance(predictions, kernels.BitMatrix):
            bits = checks.as_columns(checks.as_labels(predictions, "predictions"), "predictions")
        check_not_empty(bits.shape, "predictions")
        points, test, labels = _split(y, labelled, bits.shape[0])
        if positive is not None and not isinstance(bits, kernels.BitMatrix):
            # The predictions are either spelled like the labels, or are 0/1 already.
            spelled = positive in (0, 1) or not np.all((bits == 0) | (bits == 1))
            bits = kernels.pack(bits == positive if spelled else bits, workers=workers)
        if isinstance(bits, kernels.BitMatrix) or bits.dtype == bool:
            bits = kernels.pack(bits, workers=workers)
            ones, vocabulary = _two_labels(labels, positive)
        else:
            (codes, y_codes), count = label_codes(bits, labels)
            vocabulary = np.zeros(max(count, 2), np.result_type(bits, labels))
            vocabulary[y_codes], vocabulary[codes] = labels, bits
            if count <= 2:
                bits, ones = kernels.pack(codes, workers=workers), y_codes == 1
            else:
                bits, blocks = one_hot(codes, count, workers), count
                ones = (y_codes == np.arange(count)[:, None]).ravel()
        columns = distinct_columns(bits)
        distinct = bits if len(columns) == bits.shape[1] else bits[:, columns]
        members = Finite(distinct, fixed_in_advance=False, workers=workers)
        members.n_dichotomies = len(columns)
        return cls(members, points, test, ones, vocabulary, blocks, columns)

    @property
    def n(self) -> int:
        return len(self.labelled)

    @property
    def size(self) -> int:
        return len(self.labelled) + len(self.test)

    @property
    def unit(self) -> float:
        return 1.0 if self.blocks == 1 else 0.5

    @property
    def log_dichotomies(self) -> float:
        """The members of a class on a grid may repeat a dichotomy; any upper bound is safe."""
        count = getattr(self.cls, "n_dichotomies", None)
        return (self.cls.log_size if count is None else math.log(count)) * (1 + 1e-15)

    @functools.cached_property
    def mistakes(self) -> Form:
        """The number of training errors."""
        cost = np.zeros((self.blocks, self.size))
        cost[:, self.labelled] = self.unit * (1 - 2.0 * self.ones.reshape(self.blocks, -1))
        return Form(cost.ravel(), self.unit * int(self.ones.sum()))

    @functools.cached_property
    def risk(self) -> Form:
        return (1 / self.n) * self.mistakes

    def distance(self, predictions: np.ndarray) -> Form:
        """The share of all the points on which h differs from a rule or a posterior's draw."""
        ones = np.asarray(predictions, float)
        return (self.unit / self.size) * Form(1 - 2 * ones, float(ones.sum()))

    def errors(self, rule: Rule) -> int:
        return round(self.mistakes(rule.labels))

    def minimiser(self) -> Rule:
        return self.cls.argmin(self.mistakes.cost)

    def log_partition(self, energy: Form) -> float:
        return float(self.cls.log_partition(energy.cost) - energy.constant)

    def listed(self, form: Form) -> np.ndarray | None:
        """The form's value at each member, if the class lists them and they fit in memory."""
        members = self.cls
        if not isinstance(members, ListedClass) or members.n_members > MOST_HELD_MEMBERS:
            return None
        blocks = members._map(lambda block: members._energies(block, form.cost))
        return np.concatenate(blocks) + form.constant

    @functools.cached_property
    def listed_risks(self) -> np.ndarray | None:
        return self.listed(self.risk)

    def rivals(self, rule: Rule) -> Callable[[float, float], tuple[float, float]]:
        """A function of (a, b): the max over h of b D(rule, h) - a r(h), and D at that h."""
        distance = self.distance(rule.labels)
        risks, distances = self.listed_risks, self.listed(distance)

        def worst(risk_weight: float, distance_weight: float) -> tuple[float, float]:
            if risks is None or distances is None:
                energy = risk_weight * self.risk + -distance_weight * distance
                rival = self.cls.argmin(energy.cost).labels
                risk, gap = self.risk(rival), distance(rival)
            else:
                at = np.argmax(distance_weight * distances - risk_weight * risks)
                risk, gap = risks[at], distances[at]
            return distance_weight * (gap + ROUNDING) - risk_weight * (risk - ROUNDING), gap

        return worst

    def probabilities(self, marginals: np.ndarray) -> np.ndarray:
        """(test points, labels), in the order of `vocabulary`."""
        table = np.asarray(marginals, float).reshape(self.blocks, -1)[:, self.test].T
        return np.hstack([1 - table, table]) if self.blocks == 1 else table

    def predictions(self, marginals: np.ndarray) -> np.ndarray:
        return self.vocabulary[self.probabilities(marginals).argmax(axis=1)]

    def warn_unless_random(self) -> None:
        """Warns if a member tells the two parts apart as a random split would once in 10^6."""
        part = min(self.labelled, self.test, key=len)
        cost = np.zeros(self.blocks * self.size)
        cost[: self.size] = -1 / self.size
        cost[part] += 1 / len(part)
        limit = math.sqrt((self.log_dichotomies + math.log(2e6)) / (2 * len(part)))
        if limit >= 1:
            return
        imbalance = Form(cost, 0.0)
        if (values := self.listed(imbalance)) is None:
            values = np.array([imbalance(self.cls.argmin(sign * cost).labels) for sign in (1, -1)])
        if np.abs(values).max() > limit:
            warnings.warn(
                "the labelled points do not look like a random part of all the points (are the "
                "rows sorted?); unless they are one, the bounds do not hold",
                stacklevel=3,
            )


def _two_labels(labels: np.ndarray, positive: object) -> tuple[np.ndarray, np.ndarray]:
    """The labels as booleans, and how to spell 0 and 1: as booleans if 0 stands for several."""
    ones = checks.as_binary_labels(labels, positive)
    if positive is None:
        return ones, np.array([False, True]).astype(labels.dtype)
    if len(others := set(labels[~ones].tolist())) != 1:
        return ones, np.array([False, True])
    return ones, np.array([*others, positive], object if labels.dtype == object else None)


def _split(y: Any, labelled: Any, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if labelled is None:
        raise TypeError("labelled must give the positions, or a mask, of the labelled points")
    points = labelled_points(labelled, size)
    if not 0 < len(points) < size:
        raise ValueError(
            f"labelled must leave both labelled and test points, but has {len(points)} of {size}"
        )
    is_test = np.ones(size, bool)
    is_test[points] = False
    return points, np.flatnonzero(is_test), checks.as_labels(labels_at(y, points, size), "y")
