"""Rows that have names are never paired by position, and an example counts once."""

import pickle

import numpy as np
import pandas as pd
import pytest

import pacbound as pb
from pacbound import classes

pytestmark = pytest.mark.filterwarnings("error")

N = 120
RNG = np.random.default_rng(11)
IDS = [f"q{i}" for i in range(N)]
Y = RNG.random(N) < 0.4
GUESSES = Y ^ (RNG.random(N) < 0.2)
MARGINS = Y + RNG.normal(size=N)
WRONG = RNG.random((N, 2)) < 0.3
TEST_PART = RNG.permutation(4 * N)[:N]  # as train_test_split leaves the index

# Each call pairs two arguments, which it makes with the two functions that it is given.
PAIRS = {
    "difference": lambda a, b: pb.difference(a(WRONG[:, 0]), b(WRONG[:, 1])).upper,
    "groups": lambda a, b: pb.certify(a(WRONG), groups=b(np.arange(N) // 2)).bound,
    "strata": lambda a, b: pb.rank(a(WRONG), strata=b(np.arange(N) % 2), rng=0).regret_bound,
    "groups and strata": lambda a, b: (
        pb.certify(WRONG, groups=a(np.arange(N) // 2), strata=b(np.arange(N) // 60), rng=0).bound
    ),
    "metric": lambda a, b: pb.certify(pb.metric(a(GUESSES), b(Y), "f1")).bound,
    "threshold": lambda a, b: (
        pb.certify_threshold(a(MARGINS), b(Y), control="miss_rate", level=0.3).threshold
    ),
    "class": lambda a, b: pb.certify(classes.Stumps(a(MARGINS), grid=[0.5]), y=b(Y)).bound,
    "race": lambda a, b: pb.Race(2).update({"u": a(WRONG[:, 0]), "v": b(WRONG[:, 1])}).regret_bound,
}
OF_TWO_RESULTS = ("difference", "race")


def labelled(index):
    return lambda values: (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index)


def backwards(index):
    return lambda values: labelled(index)(values)[::-1]


@pytest.fixture(params=PAIRS)
def name(request):
    return request.param


@pytest.mark.parametrize(
    "index",
    [
        IDS,
        range(N),
        TEST_PART,
        pd.RangeIndex(N, name="id"),
        pd.date_range("2020", periods=N),
        pd.MultiIndex.from_product([list("abc"), range(N // 3)]),
    ],
)
def test_equal_labels_are_taken_and_another_order_is_refused(name, index):
    call, expected = PAIRS[name], PAIRS[name](np.asarray, np.asarray)
    assert call(labelled(index), labelled(index)) == expected
    assert call(labelled(index), np.asarray) == call(np.asarray, labelled(index)) == expected
    with pytest.raises(ValueError, match=r"different row labels.*reindex.*pb\.read.*to_numpy"):
        call(labelled(index), backwards(index))
    assert call(labelled(index), lambda x: backwards(index)(x).reindex(index)) == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (IDS, [*IDS[:-1], "other"]),
        (IDS, [f"q{i + 60}" for i in range(N)]),
        (range(N), [*range(7), *range(8, N + 1)]),  # each lost a row to dropna
        (range(N), pd.Index(RNG.permutation(N), name="id")),
        (range(N), pd.CategoricalIndex(RNG.permutation(N))),
        (TEST_PART, np.sort(TEST_PART)),
        (pd.MultiIndex.from_arrays([[0] * N, IDS]), IDS[::-1]),
    ],
)
def test_other_labels_are_refused(name, first, second):
    for ours, theirs in ((first, second), (second, first)):
        with pytest.raises(ValueError, match="different row labels"):
            PAIRS[name](labelled(ours), labelled(theirs))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (range(N), IDS),
        (range(N), pd.RangeIndex(1, N + 1, name="id")),
        (range(N), pd.MultiIndex.from_arrays([[0] * N, IDS])),
        (IDS, pd.CategoricalIndex(IDS)),
        (TEST_PART, TEST_PART.astype(str)),
        (pd.MultiIndex.from_arrays([[0] * N, IDS]), IDS),
        (pd.MultiIndex.from_arrays([[0] * N, IDS]), pd.MultiIndex.from_arrays([IDS, [0] * N])),
    ],
)
def test_labels_that_do_not_disagree(name, first, second):
    call, expected = PAIRS[name], PAIRS[name](np.asarray, np.asarray)
    assert call(labelled(first), labelled(second)) == expected
    assert call(labelled(second), labelled(first)) == expected


@pytest.mark.parametrize("part", [TEST_PART, RNG.permutation(150)[:N], range(60, N + 60)])
def test_a_new_series_beside_the_part_of_a_split(name, part):
    if name in OF_TWO_RESULTS:  # which may be two slices of one table
        with pytest.raises(ValueError, match="different row labels"):
            PAIRS[name](labelled(None), labelled(part))
    else:
        assert PAIRS[name](labelled(None), labelled(part)) == PAIRS[name](np.asarray, np.asarray)


def test_a_series_against_the_ids_of_a_sample():
    sample = pb.Sample(values=WRONG, examples=IDS, scores=False)
    groups, other = pd.Series(np.arange(N) // 2, IDS), pd.Series(WRONG[:, 1], IDS)
    for call, series in (
        (lambda x: pb.certify(sample, groups=x).bound, groups),
        (lambda x: pb.difference(sample[0], x).upper, other),
    ):
        assert call(series) == call(series.to_numpy()) == call(series.reset_index(drop=True))
        with pytest.raises(ValueError, match="such as 'q0' and 'q119' at position 0"):
            call(series[::-1])


def test_labels_for_only_the_labelled_points():
    points = RNG.permutation(N)[:60]
    table = pd.DataFrame(WRONG)
    expected = pb.transduce(WRONG, Y[points], labelled=points).bound
    for index in (points, None, IDS[:60], TEST_PART[:60]):
        assert pb.transduce(table, pd.Series(Y[points], index), labelled=points).bound == expected
    with pytest.raises(ValueError, match="different row labels"):
        pb.transduce(table, pd.Series(Y[points], points).sort_index(), labelled=points)


OF_INDEPENDENT_ROWS = {
    "certify": lambda rows: pb.certify(rows(WRONG)),
    "compare": lambda rows: pb.compare(rows(WRONG), methods=["seeger"]),
    "unbounded": lambda rows: pb.certify_unbounded(rows(1.0 * WRONG), moment=1),
    "select": lambda rows: pb.select(rows(WRONG)),
    "best_set": lambda rows: pb.best_set(rows(WRONG)),
    "rank": lambda rows: pb.rank(rows(WRONG)),
    "difference": lambda rows: pb.difference(WRONG[:, 0], rows(WRONG[:, 1])),
    "mean_interval": lambda rows: pb.mean_interval(rows(WRONG[:, 0])),
    "metric": lambda rows: pb.metric(GUESSES, rows(Y), "f1"),
    "threshold": lambda rows: pb.certify_threshold(
        rows(MARGINS), Y, control="miss_rate", level=0.3
    ),
    "points": lambda rows: pb.certify(classes.Stumps(rows(MARGINS)), y=Y),
    "labels": lambda rows: pb.certify(classes.Stumps(MARGINS), y=rows(Y)),
    "race": lambda rows: pb.Race(2).update(rows(WRONG)),
    "race of a mapping": lambda rows: pb.Race(1).update({"u": rows(WRONG[:, 0])}),
}


@pytest.mark.parametrize("function", OF_INDEPENDENT_ROWS)
@pytest.mark.parametrize("index", [np.repeat(IDS[:60], 2), [*range(60), *range(60)]])
def test_an_index_that_repeats_is_refused(function, index):
    call = OF_INDEPENDENT_ROWS[function]
    with pytest.raises(ValueError, match=r"repeats the label ('q0'|0),.*groups=.*reset_index"):
        call(labelled(index))
    call(lambda values: labelled(index)(values).reset_index(drop=True))


def test_repeats_are_clusters_or_are_averaged():
    table = pd.DataFrame(WRONG, pd.Index(np.repeat(IDS[:60], 2), name="id"), list("uv"))
    expected = pb.certify(WRONG.reshape(60, 2, 2).mean(axis=1)).bound
    assert pb.certify(table, groups=table.index).bound == pytest.approx(expected)
    assert pb.certify(pb.read(table, scores=False)).bound == pytest.approx(expected)


def test_repeats_that_the_strata_explain():
    tasks = np.repeat(["a", "b"], 60)
    expected = pb.certify(WRONG, strata=tasks, rng=0).bound
    for index in (tasks, [*range(60), *range(60)]):
        assert pb.certify(pd.DataFrame(WRONG, index), strata=tasks, rng=0).bound == expected
    for index in (IDS[:60] * 2, np.arange(N) // 2):
        with pytest.raises(ValueError, match="repeats the label"):
            pb.certify(pd.DataFrame(WRONG, index), strata=tasks)


@pytest.mark.parametrize("index", [IDS, TEST_PART, range(N, 2 * N), pd.RangeIndex(N, name="id")])
@pytest.mark.parametrize("form", [lambda table: table, dict])
def test_a_race_meets_a_named_row_once(index, form):
    table = pd.DataFrame(WRONG, index, list("uv"))
    race = pb.Race(2).update(form(table.iloc[:50])).update(form(table.iloc[50:100]))
    race = pickle.loads(pickle.dumps(race))
    for again in (table.iloc[:50], table.iloc[99:]):
        with pytest.raises(ValueError, match=r"was in an earlier batch.*reset_index"):
            race.update(form(again))
    assert race.update(form(table.iloc[99:].reset_index(drop=True))).n_examples == N + 1


def test_the_last_model_of_a_race_meets_a_named_row_once():
    results = pd.Series(WRONG[:, 0], IDS)
    race = pb.Race(["u"]).update(results)
    with pytest.raises(ValueError, match="was in an earlier batch"):
        race.update(results)


def test_the_numbers_of_a_batchs_rows_may_start_again():
    table, race = pd.DataFrame(WRONG), pb.Race(2)
    for batch in (table, table, table[::-1], table[::-1], table.drop(3), table.drop(5)):
        race.update(batch)
    assert race.n_examples == 6 * N - 2


def test_a_metric_keeps_its_row_labels():
    guesses, y = pd.Series(GUESSES, IDS), pd.Series(Y, IDS)
    by_label = y.sort_values(kind="stable").index
    reordered = y[::-1].sort_values(kind="stable").index  # the same labels, on other rows
    first, second = (pb.metric(guesses[rows], y[rows], "f1") for rows in (by_label, reordered))
    with pytest.raises(ValueError, match="different row labels"):
        pb.difference(first, second)
    recall, groups = pb.metric(guesses, y, "recall"), pd.Series(np.arange(N) // 2, IDS)[Y]
    assert pb.certify(recall, groups=groups).bound == pb.certify(recall, groups=[*groups]).bound
    with pytest.raises(ValueError, match="different row labels"):
        pb.certify(recall, groups=groups[::-1])
    with pytest.raises(ValueError, match="was in an earlier batch"):
        pb.Race(1, scores=True).update(recall).update(recall)
