"""Classes at the ends of their ranges: huge counts, wide numbers, and searches that cannot end."""

import math
import re

import numpy as np
import pytest

from pacbound import classes, kernels
from pacbound.classes import _shattering
from pacbound.classes._decision_trees import counting, deep


def test_a_count_that_overflows_spoils_no_other():
    trees = classes.Trees(np.arange(6), 12, grid=[3])
    spectrum = classes.error_spectrum(trees, [0, 0, 0, 1, 1, 1])
    assert spectrum.tolist() == [np.inf, 0, 0, np.inf, 0, 0, np.inf]


@pytest.mark.parametrize("within", [None, 7])
def test_counts_are_convolved_across_tiles(within, monkeypatch):
    monkeypatch.setattr(counting, "TILE", 3)
    X = np.random.default_rng(0).random((40, 3))
    trees, y = classes.Trees(X[:, :2], 3, grid=[0.5]), X[:, 2] < X[:, 0]
    spectrum = classes.error_spectrum(trees, y, within)
    assert spectrum.tolist() == np.bincount(trees.errors(y), minlength=41)[: len(spectrum)].tolist()


def test_more_intervals_than_points():
    cls = classes.Intervals(np.arange(200_000), 10**9)
    assert cls.n_members == cls.n_dichotomies == 2**200_000
    assert cls.compression == pytest.approx((200_000, 200_001 * math.log(2)))
    assert classes.vc_dimension(cls) == 200_000


def test_sauer_bound_from_either_end():
    for n in range(8):
        for d in range(10):
            assert classes.sauer_bound(n, d) == sum(math.comb(n, k) for k in range(d + 1))


@pytest.mark.parametrize("has_gap", [False, True])
def test_half_planes_on_long_doubles(has_gap):
    step = np.finfo(np.longdouble).eps if has_gap else 1
    X = 1 + step * np.random.default_rng(0).integers(5, size=(12, 2)).astype(np.longdouble)
    cls = classes.HalfPlanes(X)
    assert cls.n_members == classes.HalfPlanes(((X - 1) / step).astype(int)).n_members
    for rule in map(cls.rule, range(cls.n_members)):
        np.testing.assert_array_equal(rule.predict(X), rule.labels)


def test_a_tree_takes_no_target_for_regression():
    x = np.random.default_rng(0).random(30)
    trees = classes.Trees(x, 1, grid=[0.5])
    with pytest.raises(ValueError, match="regression"):
        trees.best_tree(x)
    assert np.array_equal(trees.best_tree(x > 0.5).labels, x > 0.5)
    assert trees.best_tree(x.astype(str)).labels.dtype.kind == "U"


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


@pytest.mark.parametrize("job", ["counts", "votes"])
def test_long_numpy_work_on_trees_asks_whether_to_stop(job, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    X = np.random.default_rng(0).integers(4, size=(30, 2))
    grown = deep.Examples(X.T.astype(np.uint8, order="C"), X[:, 0], 4).grow(
        np.arange(30), looks_ahead=False
    )
    for module in (counting, deep):
        monkeypatch.setattr(module, "stop_if_abandoned", stop)
    with pytest.raises(KeyboardInterrupt):
        if job == "counts":
            classes.error_spectrum(classes.Trees(X, 3), X[:, 0] > 1)
        else:
            grown.votes(0.5)
