"""Where a rule of the library predicts 1, as disjoint boxes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pacbound.classes import ConjunctionRule, IntervalRule, Node, RectangleRule, StumpRule, TreeRule


def _whole_space(features: int) -> np.ndarray:
    return np.tile([-math.inf, math.inf], (features, 1))


def _sides(box: np.ndarray, feature: int, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The part at or above the threshold, and the part below."""
    above, below = box.copy(), box.copy()
    above[feature, 0] = below[feature, 1] = np.clip(threshold, *box[feature])
    return above, below


def _leaves_of_ones(rule: TreeRule, node: Node | int, box: np.ndarray) -> Iterator[np.ndarray]:
    if not isinstance(node, Node):
        if rule.classes[node]:
            yield box
        return
    above, below = _sides(box, node.feature, node.threshold)
    yield from _leaves_of_ones(rule, node.above, above)
    yield from _leaves_of_ones(rule, node.below, below)


def _boxes(rule: Any) -> tuple[int, list[Any]] | None:
    """The number of features that it reads, and its boxes."""
    if isinstance(rule, StumpRule):
        above, below = _sides(_whole_space(rule.n_features), rule.feature, rule.threshold)
        return rule.n_features, [above if rule.direction == ">=" else below]
    if isinstance(rule, IntervalRule):
        return 1, [[interval] for interval in rule.intervals]
    if isinstance(rule, ConjunctionRule):
        return len(rule.thresholds), [[(low, math.inf) for low in rule.thresholds]]
    if isinstance(rule, RectangleRule):
        return 2, [list(zip(rule.lows, rule.highs, strict=True))]
    if isinstance(rule, TreeRule):
        features = len(rule.feature_names)
        return features, list(_leaves_of_ones(rule, rule.root, _whole_space(features)))
    return None


def boxes_of_ones(rule: Any, features: int) -> np.ndarray | None:
    """(boxes, features, 2), cut to the unit cube. None for a rule of any other shape."""
    if (found := _boxes(rule)) is None:
        return None
    if found[0] != features:
        raise ValueError(
            f"this law's points have {features} feature(s), but the rule reads {found[0]}: {rule!r}"
        )
    return np.clip(np.array(found[1], float).reshape(-1, features, 2), 0, 1)
