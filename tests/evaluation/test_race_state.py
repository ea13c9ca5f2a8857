"""A race takes each example once, however a batch is shaped, and is never left half updated."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import pacbound as pb

X = 1.0 * (np.random.default_rng(0).random((300, 3)) < [0.6, 0.1, 0.8])


@pytest.mark.parametrize("names", [list("abc"), [0, 1, 2], [7, 5, 6]])
@pytest.mark.parametrize("is_named_at_start", [False, True])
def test_a_series_for_each_row_until_one_model_is_left(names, is_named_at_start):
    race = pb.Race(names if is_named_at_start else 3)
    for _, row in pd.DataFrame(X, columns=names).iterrows():
        race.update(row)
    assert (race.names, race.n_examples) == ([names[1]], 300)
    assert race.empirical_risks[1] == pytest.approx(X[:, 1].mean())


@pytest.mark.parametrize("names", [list("abc"), [0, 1, 2]])
def test_a_series_of_the_last_models_examples(names):
    table = pd.DataFrame(X, columns=names)
    race = pb.Race(names).update(table[200:]).update(table[names[1]][:200])
    assert race.n_examples == 300
    assert race.empirical_risks[1] == pytest.approx(X[:, 1].mean())


def test_what_could_be_another_models_results_is_refused():
    named = pb.Race(list("abc")).update(X)
    with pytest.raises(ValueError, match="results of 'a', and not of 'b'"):
        named.update(pd.Series([1, 1], name="a"))
    with pytest.raises(ValueError, match="could be the row or the column 1"):
        pb.Race([0, 1, 2]).update(X).update(pd.Series([1, 0, 1], name=1))
    race = pb.Race(2)
    with pytest.raises(ValueError, match="an entry for each of the 2 models"):
        for row in X[:, :2]:
            race.update(row)


def test_names_that_come_after_a_model_was_dropped():
    race = pb.Race(3).update(np.tile([0, 1, 0], (50, 1)))
    table = pd.DataFrame({"a": [0, 0], "c": [1, 1]})
    race.update(table).update(table[["c", "a"]])
    assert race.names == ["a", "c"]
    assert race.empirical_risks.tolist() == [0, 1, 4 / 54]


def sample(start, stop, **fields):
    ids = list(range(start, stop))
    return pb.Sample(values=X[start:stop], names=list("abc"), examples=ids, scores=False, **fields)


def test_an_example_or_a_cluster_comes_once():
    race = pb.Race(list("abc"))
    for start in range(0, 60, 3):
        race = pickle.loads(pickle.dumps(race.update(sample(start, start + 3))))
    for start in range(60):
        with pytest.raises(ValueError, match=f"the example {start} was in an earlier batch"):
            race.update(sample(start, start + 1))
    race.update(sample(60, 64, groups=list("ppqq")))
    with pytest.raises(ValueError, match="the cluster 'q' was in an earlier batch"):
        race.update(sample(64, 66, groups=list("qr")))
    assert race.n_examples == 62
    assert "i.i.d. clusters" in race.statement


@pytest.mark.parametrize("pooled", [False, True])
def test_an_interrupt_at_any_line_leaves_the_race_before_or_after(pooled):
    start = pb.Race(list("abc"), pooled=pooled).update(sample(0, 4))
    batch = sample(4, 60)
    whole = {repr(race.to_dict()) for race in (start, copy.copy(start).update(batch))}
    outcomes, lines_left = [], 0

    def interrupt(frame, event, _):
        nonlocal lines_left
        if "_evaluation" not in frame.f_code.co_filename:
            return None
        lines_left -= 1
        if lines_left == 0:
            raise KeyboardInterrupt
        return interrupt

    while lines_left <= 0:
        race, lines_left = copy.copy(start), len(outcomes) + 1
        earlier = sys.gettrace()
        sys.settrace(interrupt)
        try:
            race.update(batch)
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(earlier)
        outcomes.append(repr(race.to_dict()))
    assert len(outcomes) > 30
    assert set(outcomes) == whole


def test_threads_lose_no_update():
    race, batch = pb.Race(40), np.full((50, 40), 0.5)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(race.update, [batch] * 400))
    assert race.evaluations == 400 * batch.size


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_goes_its_own_way(duplicate):
    race = pb.Race(list("abc")).update(sample(0, 5))
    before = race.to_dict()
    twin = duplicate(race).update(sample(5, 200))
    assert race.to_dict() == before
    assert race.update(sample(5, 200)).to_dict() == twin.to_dict()
