"""Trees on more than two labels, as a binary class with a block of points for each label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pacbound.classes import TreeRule, Trees


@dataclass(frozen=True)
class OneHotRule:
    labels: np.ndarray
    tree: TreeRule


class OneHotTrees:
    """It has no Gibbs laws."""

    def __init__(self, trees: Trees, vocabulary: np.ndarray) -> None:
        self._trees, self._vocabulary = trees, vocabulary
        self.n_points = trees.n_points * len(vocabulary)
        self.log_size = trees.log_size_for(len(vocabulary))

    def __repr__(self) -> str:
        return f"{self._trees!r} on {len(self._vocabulary)} labels"

    def argmin(self, cost: np.ndarray) -> OneHotRule:
        tree = self._trees.cheapest_tree(
            cost.reshape(len(self._vocabulary), -1).T, self._vocabulary
        )
        return OneHotRule((tree.labels == self._vocabulary[:, None]).ravel(), tree)
