"""Rectangles on tables of cells that are far from square."""

import numpy as np
import pytest

from pacbound import classes
from pacbound.classes import _rectangles


@pytest.mark.parametrize("turned_from", [0, _rectangles.TURNED_FROM])
def test_rectangles_do_not_depend_on_which_side_is_long(rng, monkeypatch, turned_from):
    monkeypatch.setattr(_rectangles, "TURNED_FROM", turned_from)
    X, cost = np.column_stack([rng.permutation(60), rng.integers(3, size=60)]), rng.normal(size=60)
    tall, wide = classes.Rectangles(X), classes.Rectangles(X[:, ::-1])
    assert tall.log_partition(cost) == pytest.approx(wide.log_partition(cost))
    np.testing.assert_allclose(tall.marginals(cost), wide.marginals(cost))
    for cls, points in ((tall, X), (wide, X[:, ::-1])):
        np.testing.assert_array_equal(cls.argmin(cost).predict(points), tall.argmin(cost).labels)
