"""What Catoni's selection chooses among: families of labelled columns, or classes."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from typing import Any, cast

import numpy as np

from pacbound import kernels
from pacbound._inference.data import BinaryLosses, ClassSample, LossSample, read_distribution
from pacbound._inference.families import ClassFamily, ClassPosterior, MatrixFamily
from pacbound._inference.selection._candidates import (
    Candidates,
    Plan,
    WeightedFamily,
    drawn_together,
)
from pacbound._input import checks, labelling
from pacbound._system.threads import map_tiles

MOST_CANDIDATES = 8192
MOST_IN_ONE_CALL = 1 << 30  # entries in a family, which take about 50 ms
WORK_PER_COLUMN = 4096  # its exponentials cost as much as so many entries
SIDE_BY_SIDE_FROM = 1 << 26  # entries in a family; with fewer, threads mostly wait for the GIL


def check_size(size: int) -> None:
    if size > MOST_CANDIDATES:
        raise ValueError(
            f"select would compare {size:,} candidates, and the limit is {MOST_CANDIDATES:,}; "
            "use certify or best_set, or group the columns with models=, by what they are and not "
            "by their losses"
        )


class Families(ABC):
    is_single: list[bool]  # for each family, whether it has one member
    is_penalised = False  # by more than exclusion
    threads: int | None = 1  # for going through them side by side

    @abstractmethod
    def __getitem__(self, position: int) -> WeightedFamily: ...

    def plain_candidates(self) -> Candidates | None:
        """The hypotheses themselves, where there is nothing to draw and no complexity."""
        return None

    def posterior(self, position: int, beta: float) -> np.ndarray | ClassPosterior:
        return self[position].family.posterior(beta)

    def candidates(self, plan: Plan, rng: np.random.Generator | None) -> Candidates:
        count = len(self.is_single)
        check_size(sum(map(plan.count, self.is_single)))
        streams: list[Any] = [None] * count if rng is None else rng.spawn(count)

        def of_one(position: int) -> Candidates:
            return self[position].candidates(plan, streams[position])

        return Candidates.joined(map_tiles(of_one, range(count), self.threads))


class ClassFamilies(Families):
    """A class without prior mass is left out."""

    def __init__(self, sample: ClassSample) -> None:
        members = sample.classes.members
        for member in members:
            if not ClassFamily.of(member, sample).has_gibbs:
                raise ValueError(
                    f"select needs Gibbs laws, which {member!r} does not give on these labels; "
                    "certify chooses among a list of classes too"
                )
            if not member.fixed_in_advance:
                raise ValueError(
                    f"select needs hypotheses fixed in advance, but {member!r} was built from the "
                    "sample's own points; use transduce, or a grid= fixed without looking at them"
                )
        weights = np.full(len(members), 1 / len(members))
        if sample.prior is not None:
            weights = read_distribution(sample.prior, "prior", None, len(members), "class")
        self._families = [
            WeightedFamily(
                position,
                label,
                math.log(weights[label]),
                ClassFamily(members[label], sample.y, sample.workers),
            )
            for position, label in enumerate(np.flatnonzero(weights).tolist())
        ]
        self.is_single = [each.family.log_size == 0 for each in self._families]

    def __getitem__(self, position: int) -> WeightedFamily:
        return self._families[position]


def _read_penalty(penalty: Any, sample: LossSample) -> np.ndarray:
    values = checks.as_floats(sample.by_name(penalty, "penalty"), "penalty")
    checks.check_length(values, "penalty", sample.losses.m, "column")
    checks.require(values > -np.inf, values, "penalty", "not hold NaN or -inf")
    return sample.units.unit_gap(values)


class ColumnFamilies(Families):
    """Columns by label. A column without prior mass, or with an infinite penalty, is in none."""

    def __init__(self, sample: LossSample, models: Any, penalty: Any, training_losses: Any) -> None:
        self._target = self._training = sample.losses
        self._workers, m = sample.workers, sample.losses.m
        if training_losses is not None:
            self._training = sample.read_beside(training_losses, "training_losses")
        self._labels = np.arange(m)
        if models is not None:
            self._labels = labelling.as_labels(sample.by_name(models, "models"), "models")
            checks.check_length(self._labels, "models", m, "column")
        self._log_prior = sample.log_prior
        if sample.has_prior and sample.log_prior is None:  # which is not uniform on the families
            self._log_prior = np.full(m, -math.log(m))
        self._penalty = None if penalty is None else _read_penalty(penalty, sample)
        live = np.ones(m, bool) if self._log_prior is None else self._log_prior > -np.inf
        columns = np.flatnonzero(live if self._penalty is None else live & (self._penalty < np.inf))
        if not len(columns):
            raise ValueError("no column has both prior mass and a finite penalty")
        if models is None:
            check_size(len(columns))
        self.is_penalised = self._penalty is not None and bool(np.ptp(self._penalty[columns]))
        if (codes := self._labels[columns]).dtype.kind not in "iu":
            (codes,), _ = labelling.label_codes(codes)
        order = np.argsort(codes, kind="stable")
        members, ends = columns[order], np.flatnonzero(np.diff(codes[order])) + 1
        edges = itertools.pairwise([0, *ends.tolist(), len(members)])
        self._columns = [members[start:stop] for start, stop in edges]
        self.is_single = [len(members) == 1 for members in self._columns]
        # Only packed families are small and quick enough; the others use threads within each.
        is_large = sample.n * m > SIDE_BY_SIDE_FROM * len(self._columns)
        if isinstance(self._training, BinaryLosses) and is_large:
            self.threads = sample.workers

    def __getitem__(self, position: int) -> WeightedFamily:
        """Built on demand: scattered columns are copied, one family at a time."""
        columns = self._columns[position]
        first, last = int(columns[0]), int(columns[-1])
        span = slice(first, last + 1) if last - first + 1 == len(columns) else columns
        log_weight, log_prior, penalty = -math.log(len(self._columns)), None, None
        if self._log_prior is not None:
            log_weight = min(kernels.logsumexp(self._log_prior[span]), 0)
            log_prior = self._log_prior[span] - log_weight
        if self._penalty is not None:
            penalty = self._penalty[span] - self._penalty[span].min()
        family = MatrixFamily(self._training.take(span), log_prior, penalty, self._workers)
        target = None if self._training is self._target else self._target.take(span)
        return WeightedFamily(
            position, self._labels.item(first), log_weight, family, columns, target
        )

    def _can_draw_together(self, plan: Plan) -> bool:
        """For the commonest case, in which the loop over the families would mostly hold the GIL."""
        is_plain = self._log_prior is None and self._penalty is None and not plan.minimisers
        is_packed = self._training is self._target and isinstance(self._target, BinaryLosses)
        largest = max(map(len, self._columns)) * (self._target.n + WORK_PER_COLUMN)
        return is_plain and is_packed and not any(self.is_single) and largest <= MOST_IN_ONE_CALL

    def candidates(self, plan: Plan, rng: np.random.Generator | None) -> Candidates:
        if rng is None or not self._can_draw_together(plan):
            return super().candidates(plan, rng)
        count, losses = len(self._columns), cast(BinaryLosses, self._target)
        check_size(count * plan.count(False))
        labels = [self._labels.item(columns[0]) for columns in self._columns]
        return drawn_together(losses, self._columns, labels, plan, rng.spawn(count))

    def plain_candidates(self) -> Candidates | None:
        if not all(self.is_single):
            return None
        check_size(size := len(self._columns))
        columns, zeros = np.concatenate(self._columns), np.zeros(size)
        is_every = np.array_equal(columns, np.arange(self._target.m))  # which needs no copy
        return Candidates(
            evidence=self._target.take(slice(None) if is_every else columns).local(),
            families=list(range(size)),
            labels=self._labels[columns].tolist(),
            beta=zeros,
            complexities=zeros,
            prices=zeros + math.log(size) if self._log_prior is None else -self._log_prior[columns],
            columns=columns.tolist(),
            rules=[None] * size,
        )

    def posterior(self, position: int, beta: float) -> np.ndarray:
        """On all the columns."""
        weights: Any = np.zeros(self._target.m)
        weights[self._columns[position]] = super().posterior(position, beta)
        return weights
