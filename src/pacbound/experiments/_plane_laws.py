"""A law on the unit square, on which the risks of the planar classes are known exactly."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound._input import checks
from pacbound._system.pickles import public
from pacbound.classes import HalfPlaneRule, RectangleRule, TreeRule

Box = tuple[tuple[float, float], tuple[float, float]]  # the ends on each feature
SQUARE: Box = ((0.0, 1.0), (0.0, 1.0))


def _overlap(first: Any, second: Any) -> float:
    ends = np.array([first, second], float)
    return float(np.prod(np.maximum(ends[:, :, 1].min(axis=0) - ends[:, :, 0].max(axis=0), 0)))


def _boxes_of_ones(rule: TreeRule, node: Any, box: np.ndarray) -> Iterator[np.ndarray]:
    if isinstance(node, int):
        if rule.classes[node]:
            yield box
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
        if here >= 0:
            kept.append(a)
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


@public("pacbound.experiments")
@dataclass(frozen=True)
class BoxLaw:
    """A data law on the unit square whose label is 1 within some boxes, up to noise.

    The points are uniform. The least possible error rate is `noise`.

    Parameters
    ----------
    boxes : tuple of ((float, float), (float, float)), default (((0.25, 0.75), (0.25, 0.75)),)
        Disjoint boxes within the square, each as the low and high ends on the first feature and
        on the second.
    noise : float, default 0
        The probability that a label is flipped, at most 1/2.

    Examples
    --------
    >>> import numpy as np
    >>> import pacbound as pb
    >>> law = pb.experiments.BoxLaw(noise=0.1)
    >>> X, y = law.sample(100, np.random.default_rng(0))
    >>> found = pb.certify(pb.classes.Rectangles(X), y=y)
    >>> print(f"true risk {law.noise + law.excess_risk(found.rule):.3f}, bound {found.bound:.3f}")
    true risk 0.184, bound 0.388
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
        """Draw independent examples.

        Parameters
        ----------
        n : int
            How many.
        rng : numpy.random.Generator
            The source of their randomness.

        Returns
        -------
        X : ndarray of shape (n, 2)
            Points that are uniform on the unit square.
        y : ndarray of bool, shape (n,)
            Their labels.
        """
        X, ends = rng.random((n, 2)), np.array(self.boxes)
        inside = (X[:, None] >= ends[:, :, 0]) & (X[:, None] < ends[:, :, 1])
        return X, np.any(inside.all(axis=2), axis=1) ^ (rng.random(n) < self.noise)

    def excess_risk(self, rule: Any) -> float:
        """Compute the true error rate of a rule, less the least possible.

        Parameters
        ----------
        rule : RectangleRule, HalfPlaneRule or TreeRule
            A rule of `pacbound.classes` on the two features. Any other kind is refused.

        Returns
        -------
        float
            The exact excess risk.
        """
        missed = sum(_overlap(box, box) - 2 * _area_of_ones(rule, box) for box in self.boxes)
        return (1 - 2 * self.noise) * max(missed + _area_of_ones(rule, SQUARE), 0.0)
