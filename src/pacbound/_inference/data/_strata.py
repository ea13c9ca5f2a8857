"""Examples that come in fixed strata, such as the tasks of a benchmark."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound._inference.data._clusters import Clusters, totals_by_code
from pacbound._inference.data._losses import Losses
from pacbound._input import checks, labelling, naming
from pacbound._report.results import listing

AVERAGES = {"equal": "the macro-average of", "size": "the average by size of"}


@dataclass(frozen=True)
class StrataOptions:
    """`strata=` and `stratum_weights=`, as the caller gave them."""

    labels: Any = None
    weights: Any = "equal"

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
