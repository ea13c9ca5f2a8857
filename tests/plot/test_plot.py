"""The figures draw the numbers of their results."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pacbound as pb

NAMES = ["a", "b", "c", "d"]


@pytest.fixture
def scores(rng):
    return pd.DataFrame(rng.random((500, 4)) < [0.9, 0.88, 0.5, 0.05], columns=NAMES)


def test_the_figure_has_an_error_bar_for_each_interval(scores):
    found = pb.rank(scores, scores=True, intervals=True)
    ax = pb.plot.ranks(found, ax=Figure().add_subplot())
    bars = [ends[:, 0] for lines in ax.collections for ends in lines.get_segments()]
    np.testing.assert_allclose(
        sorted(map(tuple, bars)), sorted(zip(found.lower, found.upper, strict=True))
    )


def test_the_figure_of_a_verdict_marks_the_margin(scores):
    found = pb.difference(scores[NAMES[0]], scores[NAMES[2]], scores=True, margin=0.1)
    ax = pb.plot.difference(found, ax=Figure().add_subplot())
    assert (found.verdict, ax.lines[-1].get_xdata()[0]) == ("fail", 0.1)


def test_a_choice_from_bounds_has_a_figure():
    found = pb.select_from_bounds([[0, -0.1, np.inf], [0.2, 0, np.inf], [np.inf, 0.05, 0]])
    ax = pb.plot.chaining(found, ax=Figure().add_subplot())
    assert ax.images[0].get_array().shape == (3, 3)
