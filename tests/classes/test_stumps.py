"""The sort, the shared cuts and the bucketed search of stumps, against plain NumPy."""

import copy
import pickle

import naive
import numpy as np
import pytest

import pacbound as pb
from pacbound import classes
from pacbound.classes._stumps import search, sorting
from pacbound.classes._stumps.search import EnergyLimits
from pacbound.classes._stumps.sorting import sort_features


@pytest.mark.parametrize("shortest", [1, 200, 1024])
def test_cuts_that_are_shared_over_a_range_of_sizes(rng, monkeypatch, shortest):
    monkeypatch.setattr(sorting, "SHORTEST_END", shortest)
    monkeypatch.setattr(sorting, "END_PER_FEATURE", 0)
    x, noise = rng.random((2, 6000))
    late = np.where(x < 0.4, 0.4 * noise, x)  # shares no small side at the bottom
    once = np.where(x < 0.3, noise, -noise).round(4)
    X = np.column_stack([x, noise, late, once, -x.round(2)])
    sides = np.hstack([column[:, None] >= np.unique(column) for column in X.T])
    splits = {column.tobytes() for column in np.packbits((sides ^ sides[0]).T, axis=1)}
    assert classes.Stumps(X).n_dichotomies == 2 * len(splits)


@pytest.mark.parametrize("spread", [1e-3, 1e-7, 1e-13])
def test_many_values_with_the_same_leading_digits(rng, spread):
    x = np.append(1 + spread * rng.random(3000), -1e300)
    ones = classes.Thresholds(x).errors(np.zeros(len(x)))
    np.testing.assert_array_equal(ones, [*(x[:, None] >= np.unique(x)).sum(axis=0), 0])


def test_signed_zeros_tie():
    assert classes.Thresholds([-0.0, 0.0, -1.0]).n_dichotomies == 3


@pytest.mark.parametrize("cluster", [5, 3000])
def test_values_that_differ_only_in_their_last_bits(rng, cluster):
    x = rng.permutation(
        [-1e300, 1e300, *(1 + np.arange(cluster) * 2.0**-52), *rng.normal(size=2000)]
    )
    np.testing.assert_array_equal(
        classes.Thresholds(x).errors(x >= 1), np.abs(np.arange(len(x) + 1) - np.sum(x < 1))
    )


FEATURES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy tail": lambda rng, n: np.exp(9 * rng.normal(size=n)),
    "mostly 0": lambda rng, n: rng.random(n) * (rng.random(n) < 0.02),
    "two values": lambda rng, n: 1.0 * (rng.random(n) < 0.3),
    "constant": lambda rng, n: np.full(n, 7.0),
    "signed zeros": lambda rng, n: rng.choice([-0.0, 0.0, -1.0], n),
    "sorted": lambda rng, n: np.arange(n) // 3 / 7,
    "crowded": lambda rng, n: np.append(1 + 1e-13 * rng.random(n - 1), -1e30),
}


def table(rng, n, dtype=np.float64):
    return np.column_stack([make(rng, n) for make in FEATURES.values()]).astype(dtype)


@pytest.mark.parametrize("n", [1, 2, 32, 33, 700, 40_000, 300_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.uint64])
def test_the_sort_is_stable_and_marks_each_rise(rng, n, dtype):
    if np.dtype(dtype).kind == "f":
        values = np.ascontiguousarray(table(rng, n, dtype).T)
    else:
        limits = np.iinfo(dtype)
        values = rng.integers(limits.min, limits.max, (3, n), dtype, endpoint=True)
        values >>= np.array([[0], [30], [61]], dtype)
    order, is_cut = sort_features(values)
    np.testing.assert_array_equal(order, np.argsort(values, kind="stable"))
    ordered = np.sort(values)
    np.testing.assert_array_equal(is_cut[:, 1:-1], ordered[:, 1:] != ordered[:, :-1])
    assert not is_cut[:, [0, -1]].any()


def stump_energies(column, cost):
    order = np.argsort(column)
    below = np.append(0, np.cumsum(cost[order])[:-1][np.diff(column[order]) != 0])
    return np.append(below, cost.sum() - below)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [5, 4099, 70_001])
def test_buckets_enclose_each_features_least_energy(backend, rng, n, dtype):
    X, cost = table(rng, n, dtype), rng.normal(size=n)
    least = np.array([stump_energies(column, cost).min() for column in X.T])
    limits = EnergyLimits.of(np.ascontiguousarray(X.T), cost, 2)
    assert np.all(limits.floors <= least) and least.min() <= limits.ceiling
    exact = [list(FEATURES).index(name) for name in ("two values", "constant")]
    np.testing.assert_allclose(limits.floors[exact], least[exact], atol=1e-4)


COSTS = {
    "noise": lambda rng, X: rng.choice([-1.0, 1.0], len(X)),
    "real": lambda rng, X: rng.normal(size=len(X)),
    "a heavy tail": lambda rng, X: np.where(X[:, 1] > 50, -1, 1) * rng.random(len(X)),
    "a shared cut": lambda rng, X: np.where(X[:, 0] > 0.3, -1, 1) * rng.random(len(X)),
    "a shared cut, in whole numbers": lambda rng, X: np.where(X[:, 0] > 0.3, 1, -1),
    "all ones": lambda rng, X: -np.ones(len(X)),
    "all zeros": lambda rng, X: np.ones(len(X)),
    "free": lambda rng, X: np.zeros(len(X)),
}


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("seed", range(3))
def test_the_best_stump_is_the_first_of_the_listed(backend, monkeypatch, cost, seed):
    rng = np.random.default_rng(seed)
    X = table(rng, 5000)
    X = np.column_stack([X, -X[:, 0], X[:, 0] ** 3])
    cost, lazy = COSTS[cost](rng, X), classes.Stumps(X)
    found = lazy.argmin(cost)
    monkeypatch.setattr(search, "BUCKETED_FROM", 10**9)
    expected = classes.Stumps(X).argmin(cost)
    assert found.to_dict() == expected.to_dict()
    np.testing.assert_array_equal(found.labels, expected.labels)


def test_a_search_counts_no_members_and_keeps_its_own_points(rng):
    X = rng.normal(size=(5000, 4))
    y, expected = X[:, 2] > 0.5, classes.Stumps(X).errors(X[:, 2] > 0.5).argmin()
    cls = classes.Stumps(X)
    X[:] = 0
    rule = cls.argmin(1 - 2.0 * y)
    assert "n_members" not in vars(cls)
    np.testing.assert_array_equal(rule.labels, y)
    assert pickle.loads(pickle.dumps(rule)).index == copy.copy(rule).index == expected
    assert pickle.loads(pickle.dumps(cls)).n_members == cls.n_members
    assert not hasattr(cls, "anything") and not hasattr(rule, "anything")


@pytest.mark.parametrize("grid", [None, np.linspace(-2, 2, 41)])
@pytest.mark.parametrize("n", [601, 600])
def test_shared_cuts_when_no_order_is_kept(rng, monkeypatch, n, grid):
    for switch, size in {"KEPT_VALUES": 0, "SHORTEST_END": 9, "END_PER_FEATURE": 0}.items():
        monkeypatch.setattr(sorting, switch, size)
    X = table(rng, n)
    halves = np.where(X[:, 0] < np.median(X[:, 0]), -1, 1) * rng.random(n)  # shares only one cut
    X = np.column_stack([X, halves, -X[:, 0].round(1), X[:, 0] + rng.normal(size=n) / 30])
    cls, cost = classes.Stumps(X, grid=grid), rng.normal(size=n) / 9
    predictions = cls.predictions().unpack()
    expected = naive.stump_labelings(X) if grid is None else naive.distinct(predictions)
    assert cls.n_dichotomies == len(expected)
    for _ in range(3):  # by the third, the orders are kept after all
        assert cls.log_partition(cost) == pytest.approx(
            naive.Protocol(predictions).log_partition(cost)
        )


@pytest.mark.parametrize("noise", [0.05, 0.5])
def test_transduction_may_pass_over_features(rng, monkeypatch, noise):
    X = rng.normal(size=(20_000, 6))
    X[:, 5] = X[:, 2] + X[:, 5] / 9
    y = (X[:, 2] > 0) ^ (rng.random(len(X)) < noise)
    monkeypatch.setattr(sorting, "BLOCK_VALUES", 1)
    expected = pb.transduce(classes.Stumps(X), y, labelled=np.arange(10_000)).to_dict()
    monkeypatch.setattr(sorting, "KEPT_VALUES", 0)
    assert pb.transduce(classes.Stumps(X), y, labelled=np.arange(10_000)).to_dict() == expected
