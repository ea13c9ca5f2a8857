"""All the decision trees of one depth on a set of cuts."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _labels, _names, kernels
from pacbound._engine import distinct_columns
from pacbound._threads import check_workers
from pacbound.classes import _features
from pacbound.classes._protocol import MOST_LISTED_BITS, ListedIfSmall, checked_cost
from pacbound.classes._tree_cuts import Cuts
from pacbound.classes._tree_rule import TreeRule, leaf_codes, pruned
from pacbound.classes._tree_search import Search

DEFAULT_BINS = 32
MOST_SECONDS, MOST_SECONDS_IF_DEEP, DEEP = 86_400, 600, 5
MOST_COUNTED_BITS = 1 << 24


def _quantile_cuts(values: np.ndarray, bins: int) -> np.ndarray:
    """At most bins - 1 of the values themselves; the next one up where a quantile is the least."""
    ordered = np.sort(values)
    places = np.arange(1, min(bins, len(values))) * len(values) // min(bins, len(values))
    places = np.maximum(places, np.searchsorted(ordered, ordered[0], "right"))
    return np.unique(ordered[places[places < len(values)]])


def quantile_grid(X: ArrayLike, bins: int = DEFAULT_BINS) -> list[np.ndarray]:
    """A `grid=` at each feature's quantiles. It is fixed in advance for other points than these."""
    return _quantile_grid(_features.exact_features(X, None, None), bins)


def _quantile_grid(features: list[np.ndarray], bins: int) -> list[np.ndarray]:
    grids = [_quantile_cuts(values, checks.check_count(bins, "bins", 2)) for values in features]
    return grids if any(map(len, grids)) else [features[0][:1], *grids[1:]]


class Trees(ListedIfSmall):
    """Every complete tree of a depth: a cut x[f] >= t at each inner node, and a label at each leaf.

    Trees that agree count apart, and a shallower tree is one whose leaves repeat. The cuts are
    those of `grid`, as in `Stumps`, which must be fixed in advance; or else they part the points'
    own values into `bins` (32) quantiles. With more than two labels, `best_tree` works, and so do
    `certify` and `transduce` by the methods that need only it.
    """

    def __init__(
        self,
        X: ArrayLike,
        depth: int,
        *,
        grid: Any = None,
        bins: int | None = None,
        workers: int | None = None,
    ) -> None:
        self.depth, self._workers = checks.check_count(depth, "depth"), check_workers(workers)
        self._values = _features.exact_features(X, None, workers)
        self._take_names(X)
        self._names = tuple(_features.feature_names(self._column_names, len(self._values)))
        self.n_points, self.fixed_in_advance = len(self._values[0]), grid is not None
        if grid is None:
            grids = _quantile_grid(self._values, DEFAULT_BINS if bins is None else bins)
        elif bins is not None:
            raise TypeError("give grid= or bins=, not both")
        else:
            grids = _features.as_grids(grid, len(self._values), self._column_names)
        self._thresholds = [(f, t) for f, cuts in enumerate(grids) for t in cuts.tolist()]
        sizes = list(map(len, grids))
        ranks = np.empty((len(grids), self.n_points), np.min_scalar_type(max(sizes)))
        for feature, cuts in enumerate(grids):
            ranks[feature] = _features.search(cuts, self._values[feature], "right")
        self._cuts, self.n_cuts = Cuts(ranks, sizes), sum(sizes)
        seconds = self._cuts.seconds(self.depth)
        if seconds > (MOST_SECONDS if self.depth < DEEP else MOST_SECONDS_IF_DEEP):
            raise kernels.TooLargeError(
                f"one search of depth {self.depth} on {self.n_cuts:,} cuts would take about "
                f"{seconds / 3600:.2g} hours; a level less divides that by about "
                f"{self.n_cuts:,}, or take fewer cuts or features"
            )
        self.log_size = self.log_size_for(2)

    def __repr__(self) -> str:
        cuts = "fixed in advance" if self.fixed_in_advance else "at their quantiles"
        return f"Trees({self.n_points:,} points, depth {self.depth}, {self.n_cuts:,} cuts {cuts})"

    @property
    def n_members(self) -> int:
        return self.n_cuts ** (2**self.depth - 1) * 2**2**self.depth

    def log_size_for(self, labels: int) -> float:
        """The logarithm of the number of trees, if a leaf may hold any of so many labels."""
        return (2**self.depth - 1) * math.log(self.n_cuts) + 2**self.depth * math.log(labels)

    @property
    def compression(self) -> tuple[int, float]:
        """How many sample points describe a member, and the logarithm of the descriptions."""
        nodes = 2**self.depth - 1
        return nodes, nodes * math.log(len(self._names) * self.n_points) + (nodes + 1) * math.log(2)

    def _search(self, cost: np.ndarray, soft: bool) -> Search:
        table = np.ascontiguousarray(cost.reshape(self.n_points, -1))
        return Search(self._cuts, table, soft, self.depth, self._workers)

    def _rule(self, cost: np.ndarray, classes: np.ndarray, rng: Any = None) -> TreeRule:
        with self._search(cost, rng is not None) as search:
            cuts, leaves = search.tree(rng)
        root = pruned([self._thresholds[cut] for cut in cuts], leaves)
        labels = classes[leaf_codes(root, self._values, np.arange(self.n_points))]
        return TreeRule(labels, None, root, classes, self._names, _columns=self._column_names)

    def log_partition(self, cost: ArrayLike) -> float:
        """The logarithm of the mean of exp(-E), for E(h) = sum_i cost[i] h(x_i)."""
        with self._search(checked_cost(cost, self.n_points), True) as search:
            return 0.0 - search.value()

    def marginals(self, cost: ArrayLike) -> np.ndarray:
        """For each point, the Gibbs probability of predicting 1."""
        with self._search(checked_cost(cost, self.n_points), True) as search:
            return search.marginals()

    def sample(self, cost: ArrayLike, *, rng: Any = None) -> TreeRule:
        """An exact draw from the law proportional to exp(-E)."""
        cost = checked_cost(cost, self.n_points)
        return self._rule(cost, np.array([False, True]), np.random.default_rng(rng))

    def argmin(self, cost: ArrayLike) -> TreeRule:
        """A tree of least energy."""
        return self._rule(checked_cost(cost, self.n_points), np.array([False, True]))

    def cheapest_tree(self, costs: ArrayLike, classes: ArrayLike) -> TreeRule:
        """A tree of least total cost, where costs[i, k] is that of giving point i `classes[k]`."""
        table, classes = checks.as_floats(costs, "costs"), np.asarray(classes)
        if table.shape != (self.n_points, len(classes)):
            raise ValueError(f"costs must be {self.n_points} x {len(classes)}, not {table.shape}")
        checked_cost(table.ravel(), table.size)
        if len(classes) > 2:
            return self._rule(table, classes)
        return self._rule(table[:, -1] - table[:, 0], classes[[0, -1]])

    def best_tree(self, y: ArrayLike) -> TreeRule:
        """A tree of least error, on any number of labels."""
        checks.check_length(labels := _labels.as_labels(y, "y"), "y", self.n_points, "point")
        _names.compare_rows(self._row_labels, "the points", _names.row_labels(y), "y")
        classes, codes = _labels.vocabulary(labels)
        return self.cheapest_tree(-1.0 * (codes[:, None] == np.arange(len(classes))), classes)

    def _fits(self, bits: int) -> bool:
        return self.log_size + math.log(self.n_points) <= math.log(bits)

    def predictions(self) -> kernels.BitMatrix:
        """A (points, members) matrix, for a very small class."""
        if not self._fits(MOST_LISTED_BITS):
            raise kernels.TooLargeError(
                f"{self!r} has about 10^{self.log_size / math.log(10):.0f} members, too many to "
                "list; argmin, log_partition, marginals and sample do not list them"
            )
        holds = np.array(list(map(self._cuts.holds, range(self.n_cuts))))[:, None, None]
        trees = np.repeat([[False], [True]], self.n_points, axis=1)
        for _ in range(self.depth):
            trees = np.where(holds, trees[:, None], trees).reshape(-1, self.n_points)
        return kernels.pack(trees.T)

    @functools.cached_property
    def n_dichotomies(self) -> int | None:
        """The exact number of labelings of the points; None if the members are too many."""
        return len(distinct_columns(self.predictions())) if self._fits(MOST_COUNTED_BITS) else None
