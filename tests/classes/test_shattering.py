"""Shattering, growth functions and VC dimensions, and searches that cannot end."""

import math
import re

import numpy as np
import pytest

from pacbound import classes, kernels
from pacbound.classes import _shattering


def test_growth_and_shattering(rng):
    line, plane = np.arange(7), rng.random((7, 2))
    makes = [
        classes.Thresholds(line),
        classes.Intervals(line),
        classes.Intervals(line, 2),
        classes.Conjunctions(plane),
    ]
    assert [classes.vc_dimension(cls) for cls in makes] == [1, 2, 4, 2]
    assert classes.growth_function(makes[1], 5) == classes.sauer_bound(5, 2) == 16
    assert classes.shatters(makes[1], [0, 4])
    assert not classes.shatters(makes[1], [0, 4, 5])
    assert classes.shatters(classes.Stumps([[0, 1], [1, 0], [2, 2]]))


def test_vc_dimensions_on_a_thousand_points(rng):
    X = rng.random((1000, 5))
    lines = [classes.Thresholds(X[:, 0]), classes.Intervals(X[:, 0], 30), classes.Stumps(X[:, 0])]
    others = [classes.Finite(lines[0].predictions()), classes.Stumps(X[:, :4])]
    others.append(classes.Conjunctions(X[:100, :2]))
    assert [classes.vc_dimension(cls) for cls in lines + others] == [1, 60, 2, 1, 4, 2]
    assert classes.growth_function(lines[1], 500) == classes.sauer_bound(500, 60)
    assert classes.shatters(lines[1], [1, 2, 3])


def test_sauer_bound_from_either_end():
    for n in range(8):
        for d in range(10):
            assert classes.sauer_bound(n, d) == sum(math.comb(n, k) for k in range(d + 1))


@pytest.mark.parametrize("is_listed", [True, False])
def test_vc_dimension_says_what_it_proved(is_listed, monkeypatch):
    X = np.random.default_rng(0).random((40, 10))
    make = classes.Stumps if is_listed else lambda X: classes.Trees(X, 3, bins=3)
    monkeypatch.setattr(_shattering, "MOST_WORK", 100 * _shattering.STEP_WORK)
    monkeypatch.setattr(_shattering, "MOST_STEPS", 0)
    with pytest.raises(kernels.TooLargeError, match="fewer points") as refusal:
        classes.vc_dimension(make(X))
    monkeypatch.undo()
    pattern = r"at least (\d+), as it shatters the points \[(.*)\], and at most (\d+)"
    least, points, most = re.search(pattern, str(refusal.value)).groups()
    points = list(map(int, points.split(",")))
    assert 3 <= len(points) == int(least) < int(most)
    assert classes.shatters(make(X), points)
    assert classes.vc_dimension(make(X[:8])) <= int(most)


def test_slow_searches_are_allowed_fewer():
    X = np.random.default_rng(0).random((100, 4))
    allowed = [_shattering._LabelingSearch(classes.Trees(X, depth))._most for depth in (2, 3, 4)]
    assert allowed[0] > 5 * allowed[1] > 25 * allowed[2]


def test_a_matrix_in_place_of_a_class_is_named():
    with pytest.raises(TypeError, match="cls must be a hypothesis class"):
        classes.shatters(np.eye(3), [0, 1])
