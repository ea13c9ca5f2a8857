"""The certificates of trees, rectangles, half-planes, and classes that give only a minimiser."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import pacbound as pb
from pacbound import classes

N, GRID = 150, [0.25, 0.5, 0.75]


def binomial(errors, n, members):
    return stats.beta.isf(0.05 / members, errors + 1, n - errors)


@pytest.fixture
def data(rng):
    X = rng.random((N, 2))
    return X, np.where(rng.random(N) < 0.05, 0, (X[:, 0] > 0.5) * (1 + (X[:, 1] > 0.25)))


@pytest.mark.parametrize(
    ("make", "labels", "describing", "members"),
    [
        (lambda X: classes.Trees(X, 2, grid=GRID), 2, 0, 6**3 * 2**4),
        (lambda X: classes.Trees(X, 2, grid=GRID), 3, 0, 6**3 * 3**4),
        (lambda X: classes.Trees(X, 3, grid=GRID), 3, 0, 6**7 * 3**8),
        (lambda X: classes.Trees(X, 3, bins=8), 2, 7, (2 * N) ** 7 * 2**8),
        (lambda X: classes.Trees(X, 2), 2, 3, (2 * N) ** 3 * 2**4),
        (lambda X: classes.Trees(X, 2), 3, 3, (2 * N) ** 3 * 3**4),
        (lambda X: classes.Rectangles(X, grid=GRID), 2, 0, 10 * 10 + 1),
        (classes.Rectangles, 2, 4, N**4 + 1),
        (classes.HalfPlanes, 2, 2, N * (N - 1) + 2),
    ],
)
def test_what_each_class_pays(data, make, labels, describing, members):
    X, y = data[0], np.minimum(data[1], labels - 1)
    found = pb.certify(make(X), y=y)
    errors = np.count_nonzero(found.rule.predict(X) != y)
    assert found.bound == pytest.approx(binomial(errors, N - describing, members))
    assert errors < 20
    assert ("no other labels than the 3" in found.statement) == (labels == 3)


def test_transduction_with_trees_on_three_labels(data):
    (X, y), labelled = data, np.arange(100)
    trees = classes.Trees(X, 2, grid=GRID)
    found = pb.transduce(trees, y[:100], labelled=labelled)
    np.testing.assert_array_equal(found.predictions, found.rule.predict(X[100:]))
    errors = np.count_nonzero(found.rule.predict(X[:100]) != y[:100])
    assert errors == np.count_nonzero(
        classes.Trees(X[:100], 2, grid=GRID).best_tree(y[:100]).labels != y[:100]
    )
    tails = stats.hypergeom.cdf(errors, N, errors + np.arange(51), 100)
    assert found.bound == pytest.approx(np.flatnonzero(tails > 0.025 / (6**3 * 3**4))[-1] / 50)
    for refused in (
        lambda: pb.transduce(trees, y[:100], labelled=labelled, method="posterior"),
        lambda: pb.select([trees], y=y),
        lambda: pb.certify(trees, y=y, method="seeger"),
    ):
        with pytest.raises(ValueError, match=r"Gibbs laws|its best member"):
            refused()


def test_a_class_with_only_its_minimiser(data):
    X, y = data[0], data[1] > 0
    stumps = classes.Stumps(X, grid=GRID)
    known = {"n_points": N, "fixed_in_advance": True, "log_size": math.log(14)}
    own = SimpleNamespace(**known, argmin=stumps.argmin)
    assert pb.certify(own, y=y).bound == pb.certify(stumps, y=y, method="occam").bound
    assert [row.method for row in pb.compare(own, y=y)] == ["occam"]
    ours, theirs = (pb.transduce(x, y[:75], labelled=np.arange(75)) for x in (own, stumps))
    assert ours.bound == theirs.bound
    with pytest.raises(ValueError, match="argmin must give a rule of least energy"):
        classes.check(SimpleNamespace(**known, argmin=lambda cost: stumps.argmin(-cost)))
    with pytest.raises(ValueError, match="log_size must count"):
        classes.check(SimpleNamespace(**known | {"log_size": 0}, argmin=stumps.argmin))


def test_selection_over_depths(rng):
    X = rng.random((3000, 2))
    y = (X[:, 0] >= 0.5) ^ (X[:, 1] >= 0.25) ^ (rng.random(3000) < 0.1)
    trees = [classes.Trees(X, depth, grid=GRID) for depth in (1, 2, 3)]
    found = pb.select(trees, y=y, rng=0)
    assert np.mean(found.rule.predict(X) != y) < 0.12
