"""Costs of very different sizes, against every member's energy in exact arithmetic."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest
from small_classes import MAKERS, N, X

from pacbound import classes


def costs():
    rng = np.random.default_rng(2)
    for huge in (
        [1e20],
        [-1e20],
        [1e20, -1e20, 1e20, -1e20, 1e20],
        [3.3e19, -1e20, 7.1e19, -1e20, 1e20],
        [1e280, -1e200, 1e100, -1e15],
        [1e12, -1e12, 1e12 + 1, -1e12],
    ):
        for _ in range(3):
            cost = rng.normal(size=N)
            cost[rng.permutation(N)[: len(huge)]] = huge
            yield cost
    yield 1e20 * rng.choice([-1.0, 1.0], N)


@functools.cache
def dichotomies(cls):
    return np.unique(cls.predictions().unpack().T, axis=0, return_counts=True)


def exact(cls, cost):
    """Each distinct labeling, its number of members, and its energy."""
    labelings, counts = dichotomies(cls)
    return labelings, counts, [energy(labels, cost) for labels in labelings]


def energy(labels, cost):
    return sum(map(Fraction, cost[labels]))


def test_one_huge_cost_hides_no_other():
    x = np.arange(1000.0)
    cost = np.where(x >= 500, -1.0, 1.0)
    cost[0] = 1e20
    assert cost[classes.Stumps(x).argmin(cost).labels].sum() == -500


def test_nor_where_stumps_are_found_without_sorting():
    X = np.random.default_rng(0).random((5000, 3))
    cost = np.where(X[:, 2] >= 0.5, -1.0, 1.0)
    cost[X[:, 2].argmin()] = 1e20
    np.testing.assert_array_equal(classes.Stumps(X).argmin(cost).labels, cost < 0)


@pytest.mark.parametrize("name", MAKERS)
def test_every_query_is_exact(name):
    cls, matrix = MAKERS[name](X), np.column_stack(list(costs()))
    leasts, logs = classes.least_energies(cls, matrix), classes.log_partitions(cls, matrix)
    for cost, found_least, found_log in zip(matrix.T, leasts, logs, strict=True):
        labelings, counts, energies = exact(cls, cost)
        least = min(energies)
        weights = counts * np.exp([float(least - own) for own in energies])
        log_mean = math.log(weights.sum() / counts.sum()) - float(least)
        assert energy(cls.argmin(cost).labels, cost) == least
        assert found_least == pytest.approx(float(least), 1e-9)
        assert [cls.log_partition(cost), found_log] == pytest.approx([log_mean] * 2, 1e-9, 1e-9)
        assert cls.marginals(cost) == pytest.approx(weights @ labelings / weights.sum(), abs=1e-8)
        assert energy(cls.sample(cost, rng=0).labels, cost) - least < 20


@pytest.mark.parametrize("name", MAKERS)
def test_a_least_energy_has_no_scale(name):
    cls, cost = MAKERS[name](X), next(costs()) * 2.0**-80
    assert energy(cls.argmin(cost).labels, cost) == min(exact(cls, cost)[2])


@pytest.mark.parametrize("name", MAKERS)
def test_a_very_cold_law_sits_on_the_best_labeling(name):
    cls, cost = MAKERS[name](X), np.random.default_rng(0).normal(size=N)
    for scale in (1e10, 1e15, 1e200):
        np.testing.assert_array_equal(cls.marginals(scale * cost), cls.argmin(cost).labels)


def test_a_tie_among_huge_unrelated_costs_is_refused():
    half = 2.0**30 * np.random.default_rng(0).normal(size=20)
    cls, cost = classes.Intervals(np.arange(41)), np.concatenate([half, [2.0**36], half])
    with pytest.raises(ValueError, match="scale it down"):
        cls.marginals(cost * 2.0**20)
    assert cls.marginals(cost / 2**12).max() == pytest.approx(0.5)


@pytest.mark.parametrize("labels", [2, 3])
def test_a_forbidden_label_hides_no_cost_of_a_tree(labels):
    trees, table = classes.Trees(X, 2, bins=4), np.random.default_rng(0).random((N, labels))
    table[0, 0] = table[1] = 100
    best = trees.cheapest_tree(table, range(labels)).labels
    table[0, 0] = table[1] = 1e20
    np.testing.assert_array_equal(trees.cheapest_tree(table, range(labels)).labels, best)


def test_what_cannot_be_narrowed_is_refused():
    cls, rng = classes.Thresholds(np.arange(60)), np.random.default_rng(0)
    cost = np.append(1e20 * rng.normal(size=40), np.ones(20))
    with pytest.raises(ValueError, match="give the huge entries one size, or set the small"):
        cls.marginals(cost)
    for mended in (np.where(cost == 1, 1, 1e20 * np.sign(cost)), np.where(cost == 1, 0, cost)):
        labelings, _, energies = exact(cls, mended)
        weights = np.exp([float(min(energies) - own) for own in energies])
        assert cls.marginals(mended) == pytest.approx(weights @ labelings / weights.sum())


def test_an_integer_that_a_float_would_round_is_refused():
    cls, cost = classes.Thresholds([0, 0]), np.array([2**53 + 1, -(2**53)])
    for costs in (cost, np.tile(cost[:, None], 20)):
        with pytest.raises(ValueError, match="exact in float64"):
            classes.least_energies(cls, costs)
    with pytest.raises(ValueError, match="exact in float64"):
        cls.argmin(cost)
