import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import pacbound as pb

BETS = np.array([0.9, 0.6, 0.3, 0.15, 0.07, 0.03, 0.01])


@pytest.fixture(params=["0/1", "real"])
def x(request, rng):
    values = rng.random((600, 1)) + rng.normal(size=(600, 12)) / 3 + np.linspace(-0.2, 0.1, 12)
    return values.clip(0, 1) if request.param == "real" else 1.0 * (values > 0.6)


def test_k10():
    race = pb.Race(2).update([[0, 1]] * 7)
    assert race.active.tolist() == [0, 1]
    assert (race.update([0, 1]).active.tolist(), race.leader, race.regret_bound) == ([0], 0, 0)
    for wealth, examples in ((18.439055, 7), (32.581349, 8)):
        for factor, left in ((1 + 1e-6, 2), (1 - 1e-6, 1)):
            race = pb.Race(2, delta=1 / (wealth * factor)).update([[0, 1]] * examples)
            assert len(race.active) == left


def test_all_pairs_from_the_definition(x):
    race, wealth, active = pb.Race(12), np.ones((7, 12, 12)) - np.eye(12), np.arange(12)
    for stop in range(10, 601, 10):
        batch = x[stop - 10 : stop, active]
        gaps = batch[:, :, None] - batch[:, None]
        wealth[:, active[:, None], active] *= np.prod(1 + BETS[:, None, None, None] * gaps, axis=1)
        leader = active[x[:stop, active].sum(0).argmin()]
        active = active[(wealth[:, active].mean(0).sum(1) / 11 < 20) | (active == leader)]
        np.testing.assert_array_equal(race.update(batch).active, active)

        def excess(gap, k, leader=leader, stop=stop):
            return special.logsumexp(
                -stop * np.log1p(-BETS * gap), b=wealth[:, k, leader] / 7
            ) - np.log(220)

        limits = [optimize.brentq(excess, -1, 1, (k,)) for k in active if k != leader]
        assert (race.leader, race.regret_bound) == (
            leader,
            pytest.approx(max([0, *limits]), abs=1e-9),
        )
    assert 1 < len(active) < 8
    assert race.evaluations < 0.8 * x.size


def test_pooled_from_the_definition(x):
    race, wealth, active, spread = pb.Race(12, pooled=True), np.ones((7, 12)), np.arange(12), 1e-12
    for stop in range(10, 601, 10):
        batch = x[stop - 10 : stop, active]
        weights = special.softmax(-3 * x[: stop - 10, active].sum(0) / np.sqrt(spread))
        gaps = batch - (batch @ weights)[:, None]
        wealth[:, active] *= np.prod(1 + BETS[:, None, None] * gaps, axis=1)
        spread += np.sum(gaps**2 @ weights)
        leader = active[x[:stop, active].sum(0).argmin()]
        active = active[(wealth[:, active].mean(0) < 20) | (active == leader)]
        np.testing.assert_array_equal(race.update(batch).active, active)
    assert (1 < len(active) < 8, race.regret_bound) == (True, None)


def test_names_scores_and_pickles(x):
    names = list("abcdefghijkl")
    plain, named = pb.Race(12), pb.Race(names, scores=True, loss_range=(0, 4))
    assert (named.regret_bound, named.empirical_scores) == (4, None)
    for batch in np.split(x, 6):
        plain.update(batch[:, plain.active])
        table = pd.DataFrame(4 - 4 * batch, columns=names)
        named = pickle.loads(pickle.dumps(named.update(table[names[::-1]])))
    assert named.names == [names[j] for j in plain.active]
    assert named.regret_bound == pytest.approx(4 * plain.regret_bound)
    np.testing.assert_allclose(named.empirical_scores, 4 - 4 * plain.empirical_risks)
    with pytest.raises(ValueError, match="format version 3"):
        named.__setstate__({"version": 3})


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (np.zeros((5, 3)), "batch has 3 columns, but 2 models are active"),
        ([[0, 1], [0, 1.5]], "1.5 at row 1, column 1"),
        ([[0, np.nan]], "NaN"),
        (np.zeros((0, 2)), "no rows"),
        (pd.DataFrame({"a": [0], "c": [1]}), r"lacks \['b'\]"),
    ],
)
def test_a_refused_batch_changes_nothing(pooled, batch, message):
    race = pb.Race(list("abc"), pooled=pooled).update([[0, 0, 1]] * 30)
    before = pickle.dumps(race)
    with pytest.raises(ValueError, match=message):
        race.update(batch)
    assert pickle.dumps(race) == before


def test_a_mapping_has_a_column_for_each_name():
    race = pb.Race(list("abc")).update([[0, 0, 1]] * 30)
    race.update({"c": [1, 1], "b": [1, 1], "a": [0, 0]}).update(pd.Series({"b": 1, "c": 0, "a": 0}))
    assert race.empirical_risks.tolist() == [0, 3 / 33, 1]
    table = pd.DataFrame({"x": [0], "y": [1]})
    assert pb.Race(2).update(table).update(table[["y", "x"]]).empirical_risks.tolist() == [0, 1]
