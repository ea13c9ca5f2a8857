"""A law on the unit square, on which the risks of the planar classes are known exactly."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound import _checks as checks
from pacbound.classes import HalfPlaneRule, RectangleRule, TreeRule

Box = tuple[tuple[float, float], tuple[float, float]]  # the ends on each feature
SQUARE: Box = ((0.0, 1.0), (0.0, 1.0))


def _overlap(first: Any, second: Any) -> float:
    ends = np.array([first, second], float)
    return float(np.prod(np.maximum(ends[:, :, 1].min(axis=0) - ends[:, :, 0].max(axis=0), 0)))


def _boxes_of_ones(rule: TreeRule, node: Any, box: np.ndarray) -> Iterator[np.ndarray]:
    if isinstance(node, int):
        yield from [box] * bool(rule.classes[node])
        return
    above, below = box.copy(), box.copy()
    above[node.feature, 0] = below[node.feature, 1] = np.clip(node.threshold, *box[node.feature])
    yield from _boxes_of_ones(rule, node.above, above)
    yield from _boxes_of_ones(rule, node.below, below)


def _area_to_the_left(start: Any, end: Any, box: Box) -> float:
    (left, right), (bottom, top) = box
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]])
    heights = (corners - start) @ [start[1] - end[1], end[0] - start[0]]
    kept = []
    for (a, here), (b, there) in itertools.pairwise(zip(corners, heights, strict=True)):
        kept += [a] * bool(here >= 0)
        if here * there < 0:
            kept.append(a + (b - a) * here / (here - there))
    x, y = np.reshape(kept, (-1, 2)).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _area_of_ones(rule: Any, box: Box) -> float:
    if isinstance(rule, RectangleRule):
        return _overlap(np.transpose([rule.lows, rule.highs]), box)
    if isinstance(rule, TreeRule):
        return sum(
            _overlap(part, box) for part in _boxes_of_ones(rule, rule.root, np.array(box, float))
        )
    if not isinstance(rule, HalfPlaneRule):
        raise TypeError(
            f"BoxLaw knows the risks of rectangles, half-planes and trees, not {rule!r}"
        )
    if rule.constant is not None:
        return rule.constant * _overlap(box, box)
    return _area_to_the_left(rule.start, rule.end, box)


@dataclass(frozen=True)
class BoxLaw:
    """On the unit square, the label is 1 within disjoint `boxes`, and flipped with chance `noise`.

    A box is ((low, high), (low, high)).
    """

    boxes: tuple[Box, ...] = (((0.25, 0.75), (0.25, 0.75)),)
    noise: float = 0.0

    def __post_init__(self) -> None:
        steps = np.diff(np.array(self.boxes, float), prepend=0, append=1)
        overlaps = (_overlap(*pair) for pair in itertools.combinations(self.boxes, 2))
        are_proper = bool(np.all(steps >= 0)) and not any(overlaps)
        checks.require(are_proper, str(self.boxes), "boxes", "be disjoint and in the unit square")
        checks.require(0 <= self.noise <= 0.5, self.noise, "noise", "lie in [0, 1/2]")

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X, ends = rng.random((n, 2)), np.array(self.boxes)
        inside = (X[:, None] >= ends[:, :, 0]) & (X[:, None] < ends[:, :, 1])
        return X, np.any(inside.all(axis=2), axis=1) ^ (rng.random(n) < self.noise)

    def excess_risk(self, rule: Any) -> float:
        """For a rectangle, a half-plane or a tree."""
        missed = sum(_overlap(box, box) - 2 * _area_of_ones(rule, box) for box in self.boxes)
        return (1 - 2 * self.noise) * max(missed + _area_of_ones(rule, SQUARE), 0.0)
