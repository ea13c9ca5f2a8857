"""How each class finds the values of a bundle. See _bundles.py, and csrc/generic/tallies.h."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pacbound import _core
from pacbound._engine._bitmatrix import BitMatrix, as_bits, pick_columns
from pacbound._engine._bundles import LANES, Bundle, Evaluation, Plan
from pacbound._engine._half_planes import Turns
from pacbound._engine._hamming import count_differences
from pacbound._engine._logsumexp import log_sum_exp
from pacbound._engine._products import batch_dots
from pacbound._engine._rectangles import CellList
from pacbound._engine._stumps import CutList, Layout
from pacbound._engine._tree_cuts import Cuts
from pacbound._system.threads import map_tiles, spans

MEMBERS_AT_ONCE = 1 << 15
LARGEST_GAIN = 300.0  # of a rectangle, in nats; csrc/generic/bundle_rectangles.h says why


def _pooled(values: np.ndarray, soft: bool) -> np.ndarray:
    """The value of some sets of members together, from a row for each."""
    return -log_sum_exp(-values, 0, 1) if soft else values.min(axis=0)


def _on_weights(evaluate: Evaluation, soft: bool) -> Evaluation:
    """For a kernel whose soft form takes exp(-cost)."""

    def of_costs(bundle: Bundle) -> np.ndarray | None:
        weights = bundle.weighed()
        return None if weights is None else evaluate(weights)

    return of_costs if soft else evaluate


def _filled_by(kernel: Callable[..., None], *arguments: object) -> Callable[[Bundle], np.ndarray]:
    def evaluate(bundle: Bundle) -> np.ndarray:
        out = np.empty(LANES)
        kernel(bundle, *arguments, out)
        return out

    return evaluate


def stump_plan(members: CutList, n: int, soft: bool, workers: int | None) -> Plan:
    layouts = map_tiles(members.layout, range(len(members.blocks)), workers)

    def evaluate(bundle: Bundle) -> np.ndarray:
        def by_feature(layout: Layout) -> np.ndarray:
            out = np.empty((len(layout.order), bundle.values.shape[1]))
            _core.bundle_stumps(bundle, *layout, out)
            return out

        return _pooled(np.concatenate(map_tiles(by_feature, layouts, workers)), soft)

    return Plan(n, None, _on_weights(evaluate, soft), None if soft else evaluate)


def interval_plan(places: np.ndarray, cells: int, states: int, soft: bool) -> Plan:
    return Plan(cells, places, _on_weights(_filled_by(_core.bundle_intervals, states), soft))


def half_plane_plan(turns: Turns, places: np.ndarray, soft: bool) -> Plan:
    evaluate = _filled_by(_core.bundle_half_planes, turns)
    return Plan(len(turns.counts), places, _on_weights(evaluate, soft))


def rectangle_plan(cells: CellList, soft: bool) -> Plan:
    evaluate = _filled_by(_core.bundle_rectangles, cells.starts, cells.columns, cells.width)

    def evaluate_softly(bundle: Bundle) -> np.ndarray | None:
        may_gain_much = np.minimum(bundle.values, 0).sum(axis=0).min() < -LARGEST_GAIN
        if may_gain_much and evaluate(bundle).min() < -LARGEST_GAIN:
            return None
        return _on_weights(evaluate, True)(bundle)

    return Plan(len(cells.columns), cells.places, evaluate_softly if soft else evaluate)


def conjunction_plan(
    places: np.ndarray, shape: tuple[int, ...], members: np.ndarray, soft: bool
) -> Plan:
    """A member is a cell of the table, and pays for all those at or beyond it on every axis."""

    def evaluate(bundle: Bundle) -> np.ndarray:
        table = bundle.values.reshape(*shape, LANES)
        for axis in range(len(shape)):
            layers = np.moveaxis(table, axis, 0)
            for step in reversed(range(len(layers) - 1)):
                layers[step] += layers[step + 1]
        blocks = (bundle.values[members[span]] for span in spans(len(members), MEMBERS_AT_ONCE))
        return _pooled(np.array([_pooled(energies, soft) for energies in blocks]), soft)

    return Plan(math.prod(shape), places, evaluate)


def matrix_plan(bits: BitMatrix, soft: bool, workers: int | None) -> Plan:
    blocks = [pick_columns(bits, span) for span in spans(bits.shape[1], MEMBERS_AT_ONCE)]

    def evaluate(bundle: Bundle) -> np.ndarray:
        energies = (batch_dots(block._words, bundle.values, False, workers) for block in blocks)
        return _pooled(np.array([_pooled(each, soft) for each in energies]), soft)

    def of_signs(bundle: Bundle) -> np.ndarray | None:
        """A member's energy is its distance from the ideal labeling, plus the latter's energy."""
        if bundle.largest > 1 or not bundle.values.all():
            return None
        ideal = as_bits(bundle.values < 0, "costs", 1)
        distances = [count_differences(ideal, block, workers).min(axis=1) for block in blocks]
        return np.min(distances, axis=0) - ideal.column_counts(workers=1)

    return Plan(bits.shape[0], None, evaluate, None if soft else of_signs)


def _stump_trees(cuts: Cuts, costs: np.ndarray, soft: bool) -> np.ndarray:
    """The values at depth 1. A leaf is free if it predicts 0."""
    by_cut = []
    for ranks, size in zip(cuts.ranks, np.bincount(cuts.features), strict=False):
        by_rank = np.empty((size + 1, LANES))
        _core.fill_bundle(costs, ranks.astype(np.int64), by_rank)
        from_the_top = np.cumsum(by_rank[::-1], axis=0)
        sides = np.array([from_the_top[:-1], from_the_top[-1] - from_the_top[:-1]])
        leaves = -np.logaddexp(0, -sides) if soft else np.minimum(sides, 0)
        by_cut.append(leaves.sum(axis=0))
    return _pooled(np.concatenate(by_cut), soft)


def _trees_of_two(cuts: Cuts, costs: np.ndarray, soft: bool) -> np.ndarray:
    table, points = np.empty((2, cuts.count + 1, 2, LANES)), cuts.everything
    layout = cuts.firsts, cuts.entries, cuts.rows, points.points, points.lists
    _core.stumps(*layout, costs, None, table, soft)
    sides = table[0, :-1]
    if soft:  # the kernel takes the mean over the stumps of a side, and not their sum
        sides -= math.log(4 * cuts.count)
    return _pooled(sides.sum(axis=1), soft)


def tree_plan(cuts: Cuts, depth: int, soft: bool) -> Plan | None:
    """From depth 3, a single search fills the lanes already."""
    if depth > 2:
        return None
    of_depth = _stump_trees if depth == 1 else _trees_of_two
    return Plan(cuts.ranks.shape[1], None, lambda bundle: of_depth(cuts, bundle.values, soft))
