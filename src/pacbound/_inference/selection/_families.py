"""The models of Catoni's selection, from a loss matrix and its labels or from classes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._inference.data import _sample as _reading
from pacbound._inference.data._losses import Losses, Scale
from pacbound._inference.families._class_family import ClassFamily
from pacbound._inference.families._matrix_family import ListedFamily
from pacbound._inference.selection._candidates import Model
from pacbound.classes import HypothesisClass
from pacbound.kernels._distances import label_codes


def class_models(
    classes: list[HypothesisClass], y: Any, positive: object, prior: Any
) -> list[Model]:
    if y is None:
        raise TypeError("a hypothesis class needs the labels, y=")
    for member in classes:
        if not member.fixed_in_advance:
            raise ValueError(
                f"select needs hypotheses fixed in advance, but {member!r} was built from the "
                "sample's own points; build it with grid=, or use transduce"
            )
    weights = np.full(len(classes), 1 / len(classes))
    if prior is not None:
        weights = checks.as_distribution(prior, "prior", len(classes), "class")
    return [
        Model(position, math.log(weight), ClassFamily(member, y, positive))
        for position, (member, weight) in enumerate(zip(classes, weights, strict=True))
        if weight > 0
    ]


@dataclass(frozen=True)
class Grouping:
    """Columns by model. A column without prior mass, or with an infinite penalty, is in none."""

    target: Losses
    training: Losses | None
    labels: np.ndarray
    groups: list[np.ndarray]
    log_prior: np.ndarray | None
    penalty: np.ndarray | None
    workers: int | None

    @classmethod
    def of(
        cls,
        target: Losses,
        training: Losses | None,
        names: list[Any] | None,
        models: Any,
        prior: Any,
        penalty: Any,
        scale: Scale,
        workers: int | None,
    ) -> Grouping:
        if training is not None and (training.n, training.m) != (target.n, target.m):
            raise ValueError(
                f"training_losses is {training.n} x {training.m}, but losses is "
                f"{target.n} x {target.m}"
            )
        labels = np.arange(target.m)
        if models is not None:
            labels = checks.as_labels(_reading.aligned(models, names), "models")
            checks.check_length(labels, "models", target.m, "column")
        log_prior = _reading.read_log_prior(prior, names, target.m)
        if prior is not None and log_prior is None:  # uniform on columns is not uniform on models
            log_prior = np.full(target.m, -math.log(target.m))
        live = np.ones(target.m, bool) if log_prior is None else log_prior > -np.inf
        if penalty is not None:
            penalty = checks.as_floats(_reading.aligned(penalty, names), "penalty") / scale.width
            checks.check_length(penalty, "penalty", target.m, "column")
            checks.require(penalty > -np.inf, penalty, "penalty", "not hold NaN or -inf")
            live &= penalty < np.inf
        if not live.any():
            raise ValueError("no column has both prior mass and a finite penalty")
        columns = np.flatnonzero(live)
        codes = label_codes(labels[columns])[0][0]
        order = np.argsort(codes, kind="stable")
        groups = np.split(columns[order], np.flatnonzero(np.diff(codes[order])) + 1)
        return cls(target, training, labels, groups, log_prior, penalty, workers)

    def model(self, position: int) -> Model:
        """Built on demand: scattered columns are copied, one model at a time."""
        columns = self.groups[position]
        first, last = int(columns[0]), int(columns[-1])
        span = slice(first, last + 1) if last - first + 1 == len(columns) else columns
        log_weight, log_prior = -math.log(len(self.groups)), None
        if self.log_prior is not None:
            log_weight = min(kernels.logsumexp(self.log_prior[span]), 0)
            log_prior = self.log_prior[span] - log_weight
        penalty = None if self.penalty is None else self.penalty[span] - self.penalty[span].min()
        target = self.target.take(span)
        training = target if self.training is None else self.training.take(span)
        family = ListedFamily(training, log_prior, penalty, self.workers)
        label = self.labels[first : first + 1].tolist()[0]
        return Model(label, log_weight, family, columns, None if training is target else target)
