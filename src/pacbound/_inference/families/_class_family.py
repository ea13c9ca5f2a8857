"""A family that answers through the class protocol, without listing its members."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._inference.data._losses import BinaryLosses, LocalLosses, Losses
from pacbound._inference.families._family import ClassPosterior, Family, Picks, Profiles
from pacbound._inference.families._matrix_family import ListedFamily
from pacbound.classes import HypothesisClass, Rule
from pacbound.classes._listed import ListedClass
from pacbound.kernels._distances import variance_rates


class ClassFamily(Family):
    """A class with labels. The 0/1 loss is y + (1 - 2y) h, so a cost on losses is one on h."""

    binary = True
    scan_points = 24

    def __init__(self, cls: HypothesisClass, y: Any, positive: object) -> None:
        self.cls, self.n, self.log_size = cls, cls.n_points, float(cls.log_size)
        self.y = checks.as_binary_labels(y, positive)
        checks.check_length(self.y, "y", self.n, "point of the class")
        self._signs = 1 - 2.0 * self.y

    def _log_partition(self, loss_cost: np.ndarray) -> float:
        return float(self.cls.log_partition(loss_cost * self._signs) - loss_cost[self.y].sum())

    def log_partition(self, beta: np.ndarray) -> np.ndarray:
        return np.array([self._log_partition(np.full(self.n, b / self.n)) for b in beta])

    def _mean_losses(self, beta: float) -> np.ndarray:
        return self.y + self._signs * self.posterior(beta).marginals()

    def _log_partition_and_risk(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.log_partition(beta), np.array([self._mean_losses(b).mean() for b in beta])

    def posterior(self, beta: float) -> ClassPosterior:
        return ClassPosterior(self.cls, beta / self.n * self._signs)

    def profiles(self, beta: np.ndarray) -> Profiles:
        means = np.array([self._mean_losses(b) for b in beta])
        return Profiles(means, means.mean(axis=1))

    def _picks(self, rules: list[Rule]) -> Picks:
        wrong = np.array([np.asarray(rule.labels, bool) != self.y for rule in rules])
        indices = [getattr(rule, "index", None) for rule in rules]
        return Picks(BinaryLosses(kernels.pack(wrong.T)), wrong.mean(axis=1), indices, list(rules))

    def draws(self, beta: np.ndarray, rng: np.random.Generator) -> Picks:
        return self._picks([self.posterior(b).sample(rng=rng) for b in beta])

    def minimiser(self) -> Picks:
        return self._picks([self.cls.argmin(self._signs)])

    def _tilted(
        self,
        against: LocalLosses | Profiles,
        which: np.ndarray,
        beta: np.ndarray,
        scale: np.ndarray,
    ) -> np.ndarray:
        logs = []
        for k, b, up, down in zip(which, beta, *variance_rates(scale), strict=True):
            own = against.means[k] if isinstance(against, Profiles) else against.column(k)
            cost = b / self.n * (1 + up * own - down * (1 - own))
            logs.append(self._log_partition(cost) + b * up * own.mean())
        return np.array(logs)

    def listed(self, workers: int | None) -> ListedFamily:
        if not hasattr(self.cls, "predictions"):
            raise ValueError(
                f"this needs a class that lists its members, which {self.cls!r} cannot"
            )
        return ListedFamily(_ClassLosses(self.cls, self.y, workers), workers=workers)


class _ClassLosses(Losses):
    """The error counts of a listed class, and its loss matrix only if that is asked for."""

    binary = True

    def __init__(self, cls: Any, y: np.ndarray, workers: int | None) -> None:
        self._cls, self._y, self._workers = cls, y, workers
        self._sums = np.asarray(cls.errors(y)) if hasattr(cls, "errors") else self._matrix.sums
        self.n, self.m = len(y), len(self._sums)

    @property
    def sums(self) -> np.ndarray:
        return self._sums

    @functools.cached_property
    def _matrix(self) -> BinaryLosses:
        return BinaryLosses(kernels.pack(self._cls.predictions()) ^ self._y, workers=self._workers)

    def local(self) -> LocalLosses:
        return self._matrix

    def take(self, columns: np.ndarray | slice) -> Losses:
        if isinstance(columns, slice) or not isinstance(self._cls, ListedClass):
            return self._matrix.take(columns)
        wrong = np.array([self._cls.rule(column).labels != self._y for column in columns])
        return BinaryLosses(kernels.pack(wrong.T))


def as_classes(given: Any) -> list[HypothesisClass] | None:
    """A class or a list of them as a list; None for anything else."""
    members = list(given) if isinstance(given, list | tuple) else [given]
    if not members or not hasattr(members[0], "log_partition"):
        return None
    needed = ("n_points", "log_size", "fixed_in_advance", "marginals", "sample", "argmin")
    for member in members:
        if missing := [name for name in needed if not hasattr(member, name)]:
            raise TypeError(f"{member!r} is no hypothesis class: it lacks {', '.join(missing)}")
        if member.n_points != members[0].n_points:
            sizes = f"{members[0].n_points} and {member.n_points}"
            raise ValueError(f"the classes must be on the same points, but have {sizes}")
    return members


def describe_classes(classes: list[HypothesisClass]) -> str:
    shown = repr(classes[0]) if len(classes) == 1 else f"{len(classes)} classes"
    return f"{classes[0].n_points:,} examples x {shown}; 0/1 losses, lower is better"
