"""Examples that come in groups.

Clusters are drawn at random, such as several samples for one question. Strata are fixed, such as
the tasks of a benchmark.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from pacbound._base import checks, labelling, naming
from pacbound._base._stored import stored
from pacbound._base.memory import allocate
from pacbound._base.reports import listing
from pacbound._base.threads import spans
from pacbound._inference.accounting.claims import Claim
from pacbound._inference.data.losses import Losses, RealLosses
from pacbound.kernels._layout import padded_columns

ENTRIES_IN_BLOCK = 1 << 21  # unpacked at a time
FEW_CLUSTERS = 30
EQUAL_CLUSTERS = "i.i.d. clusters that count alike, whatever their sizes"
AVERAGES = {"equal": "the macro-average of", "size": "the average by size of"}


class ByName(Protocol):
    """A number for each name, as in a dict or a Series."""

    def items(self) -> Iterable[tuple[Any, float]]: ...


Average = Literal["equal", "size"]
StratumWeights: TypeAlias = Average | ByName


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


@dataclass(frozen=True)
class StrataOptions:
    """`strata=` and `stratum_weights=`, as the caller gave them."""

    labels: Any = None
    weights: StratumWeights = "equal"

    @property
    def has_weights(self) -> bool:
        return not isinstance(self.weights, str) or self.weights != "equal"

    @property
    def is_given(self) -> bool:
        return self.labels is not None or self.has_weights


def _given_weights(given: Any, labels: list[Any]) -> np.ndarray:
    if naming.entry_names(given) is None:
        raise TypeError("stratum_weights must be 'equal', 'size' or a mapping from each stratum")
    by_label = given if isinstance(given, Mapping) else given.to_dict()
    if len(by_label) < len(given):
        raise ValueError("stratum_weights names a stratum twice; give each one weight")
    if unweighted := [label for label in labels if label not in by_label]:
        raise ValueError(f"stratum_weights lacks {listing(unweighted)}")
    seen = set(labels)
    if unseen := [label for label in by_label if label not in seen]:
        raise ValueError(f"stratum_weights has {listing(unseen)}, of which there is no example")
    weights = checks.as_vector([by_label[label] for label in labels], "stratum_weights")
    advice = "be positive (leave out the examples of a stratum that does not count)"
    checks.require(weights > 0, weights, "stratum_weights", advice)
    return weights / weights.max()


def _of_clusters(codes: np.ndarray, clusters: Clusters, labels: list[Any]) -> np.ndarray:
    """Each cluster's stratum."""
    if clusters.largest is not None:
        raise ValueError("largest_group does not go with strata, in which clusters count alike")
    own = np.empty(len(clusters.counts), codes.dtype)
    own[clusters.codes] = codes
    if len(strays := np.flatnonzero(own[clusters.codes] != codes)):
        row = strays[0]
        both = f"{labels[codes[row]]!r} and {labels[own[clusters.codes[row]]]!r}"
        raise ValueError(f"the cluster of row {row} lies in two strata, {both}; each must have one")
    return own


@stored("Strata")
@dataclass(frozen=True)
class Strata:
    """`codes` has the stratum of each row, which is an example or a cluster."""

    labels: list[Any]
    codes: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray  # with a sum of 1
    average: str  # in words, up to "the strata"

    @classmethod
    def read(cls, options: StrataOptions, n: int, clusters: Clusters | None) -> Strata | None:
        if options.labels is None:
            if options.has_weights:
                raise TypeError("stratum_weights goes with strata=, a label for each example")
            return None
        given = labelling.as_labels(options.labels, "strata")
        checks.check_length(given, "strata", n, "example")
        distinct, codes = labelling.vocabulary(given)
        labels = distinct.tolist()
        if clusters is not None:
            codes = _of_clusters(codes, clusters, labels)
        sizes = np.bincount(codes)
        if isinstance(options.weights, str):
            checks.check_choice(options.weights, "stratum_weights", AVERAGES)
            weights = sizes if options.weights == "size" else np.ones(len(sizes))
            average = AVERAGES[options.weights]
        else:
            weights, average = _given_weights(options.weights, labels), "the weighted average of"
        return cls(labels, codes, sizes, weights / weights.sum(), average)

    @property
    def spread(self) -> float:
        """The standard error of the weighted mean, if every loss had a variance of 1."""
        return float(np.sqrt(np.sum(self.weights**2 / self.sizes)))

    def means(self, losses: Losses) -> np.ndarray:
        """A row for each stratum, and a column for each model."""
        return totals_by_code(losses, self.codes, self.sizes) / self.sizes[:, None]

    def deal(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Shuffles each stratum, and cuts it into as many rounds as the smallest has rows.

        Returns the rows round by round, and within a round stratum by stratum; and how many rows
        each round has of each stratum.
        """
        rounds = int(self.sizes.min())
        dealt = np.diff(np.outer(np.arange(rounds + 1), self.sizes) // rounds, axis=0)
        shuffled = rng.permutation(len(self.codes))
        by_stratum = shuffled[np.argsort(self.codes[shuffled], kind="stable")]
        round_of = np.repeat(np.tile(np.arange(rounds), len(self.sizes)), dealt.T.ravel())
        return by_stratum[np.argsort(round_of, kind="stable")], dealt
