"""A law on the unit square, on which the risks of the planar classes are known exactly."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacbound._base import checks
from pacbound._base._stored import public
from pacbound.classes import HalfPlaneRule
from pacbound.experiments._laws import boxes_of_ones

Box = tuple[tuple[float, float], tuple[float, float]]  # the ends on each feature
SQUARE: Box = ((0.0, 1.0), (0.0, 1.0))
QUADRATURE_SIDE = 1 << 10


def _overlap(first: Any, second: Any) -> float:
    ends = np.array([first, second], float)
    return float(np.prod(np.maximum(ends[:, :, 1].min(axis=0) - ends[:, :, 0].max(axis=0), 0)))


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


def _area_by_midpoints(rule: Any, box: Box) -> float:
    steps = (np.arange(QUADRATURE_SIDE) + 0.5) / QUADRATURE_SIDE
    axes = np.meshgrid(*(low + (high - low) * steps for low, high in box))
    return _overlap(box, box) * float(np.mean(rule.predict(np.reshape(axes, (2, -1)).T)))


def _area_of_ones(rule: Any, box: Box) -> float:
    if (parts := boxes_of_ones(rule, 2)) is not None:
        return sum(_overlap(part, box) for part in parts)
    if not hasattr(rule, "predict"):
        raise TypeError(f"rule must have a predict that labels points of the square, not {rule!r}")
    if not isinstance(rule, HalfPlaneRule):
        return _area_by_midpoints(rule, box)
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
    >>> print(f"true risk {law.risk(found.rule):.3f}, bound {found.bound:.3f}")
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
        rule : pacbound.classes.Rule
            A rule on the two features, or any object whose ``predict`` labels such points.

        Returns
        -------
        float
            The excess risk: exact for the library's rules, and by the midpoint rule for anything
            else.
        """
        missed = sum(_overlap(box, box) - 2 * _area_of_ones(rule, box) for box in self.boxes)
        return (1 - 2 * self.noise) * max(missed + _area_of_ones(rule, SQUARE), 0.0)

    def risk(self, rule: Any) -> float:
        """Compute the true error rate of a rule.

        Parameters
        ----------
        rule : pacbound.classes.Rule
            As for `excess_risk`.

        Returns
        -------
        float
            Its excess risk, plus `noise`.
        """
        return self.noise + self.excess_risk(rule)
