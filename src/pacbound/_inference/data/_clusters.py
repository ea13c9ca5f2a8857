"""Examples that come in clusters, such as several samples for one question."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound._engine import padded_columns
from pacbound._inference.core import Claim
from pacbound._inference.data._losses import Losses, RealLosses
from pacbound._input import checks, labelling
from pacbound._system.memory import allocate
from pacbound._system.threads import spans

ENTRIES_IN_BLOCK = 1 << 21  # unpacked at a time
FEW_CLUSTERS = 30
EQUAL_CLUSTERS = "i.i.d. clusters that count alike, whatever their sizes"


def totals_by_code(losses: Losses, codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A row for each code, none of which is unused, with the total loss of its examples."""
    matrix, order = losses.local(), np.argsort(codes, kind="stable")
    starts = np.cumsum(counts) - counts
    totals = allocate((len(starts), matrix.m), np.float64)
    for block in spans(matrix.m, ENTRIES_IN_BLOCK // matrix.n):
        entries = matrix.take(block).as_real().padded[:, order]
        totals[:, block] = np.add.reduceat(entries, starts, axis=1).T
    return totals


@dataclass(frozen=True)
class Clusters:
    """Each cluster becomes one row, with a loss in [0, 1].

    That is its mean loss; or with a known `largest` size, its total over that size.
    """

    codes: np.ndarray
    counts: np.ndarray
    largest: int | None

    @classmethod
    def read(cls, groups: Any, largest: Any, n: int) -> Clusters | None:
        if groups is None:
            if largest is not None:
                raise TypeError("largest_group goes with groups=, a cluster label for each example")
            return None
        labels = labelling.as_labels(groups, "groups")
        checks.check_length(labels, "groups", n, "example")
        distinct, codes = labelling.vocabulary(labels)
        counts = np.bincount(codes)
        if largest is not None:
            largest = checks.check_count(largest, "largest_group")
        if largest is not None and counts.max() > largest:
            label = distinct.item(int(counts.argmax()))
            raise ValueError(
                f"cluster {label!r} has {counts.max()} examples, and largest_group is {largest}; "
                "that limit must be known in advance, not read off the sample"
            )
        return cls(codes, counts, largest)

    @property
    def sizes(self) -> np.ndarray | None:
        """What each row counts for in a risk, where they differ."""
        return None if self.largest is None else self.counts / self.largest

    def warn_if_few(self) -> None:
        if len(self.counts) < min(FEW_CLUSTERS, len(self.codes) / 2):
            checks.warn(
                f"the {len(self.codes):,} examples count as only {len(self.counts)}, one for each "
                "group. If the groups are fixed tasks, and not a sample of many possible ones, "
                "pass them as strata= for a far narrower answer"
            )

    def means(self, values: np.ndarray) -> np.ndarray:
        means = np.bincount(self.codes, values) / self.counts
        return np.clip(means, values.min(), values.max())

    def rows(self, losses: Losses) -> RealLosses:
        totals = totals_by_code(losses, self.codes, self.counts)
        totals /= self.largest or self.counts[:, None]
        return RealLosses(padded_columns(totals), len(totals), losses.local().workers)

    def in_claim(self, claim: Claim) -> Claim:
        if self.largest is None:
            return claim.of(EQUAL_CLUSTERS)
        claim = claim.of("i.i.d. clusters that count by their sizes")
        return claim.assuming(f"that no cluster can hold more than {self.largest:,} examples")
