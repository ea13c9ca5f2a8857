"""Repeats whose number the results decided, and `repeats=`."""

import numpy as np
import pandas as pd
import pytest
from evaluation.tables.advice import follow

import pacbound as pb

LONG = {"model": "model", "example": "id", "value": "ok"}


def retried(rng, n=500):
    """Each failure is tried once more."""
    first = pd.DataFrame({"id": range(n), "attempt": 1, "ok": rng.integers(2, size=n)})
    again = first[first.ok == 0].assign(attempt=2, ok=lambda x: rng.integers(2, size=len(x)))
    return pd.concat([first, again], ignore_index=True)


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("is_counted", [False, True])
def test_retried_failures_are_refused_and_the_first_attempts_are_offered(rng, is_long, is_counted):
    table = retried(rng)
    firsts = table[table.attempt == 1].ok.tolist()
    table = (
        table.sort_values("ok", ascending=False) if is_counted else table.drop(columns="attempt")
    )
    source, options = (table.assign(model="a"), LONG) if is_long else (table, {})
    sample = follow(source, "repeats", **options)
    assert sample.values[np.argsort(sample.examples), 0].tolist() == firsts
    assert sample.assumptions == ()


def test_one_model_of_several_may_have_been_retried(rng):
    plain = pd.DataFrame({"id": range(500), "attempt": 1, "ok": 1, "model": "a"})
    with pytest.raises(ValueError, match="depend on the results"):
        pb.read(pd.concat([plain, retried(rng).assign(model="b")], ignore_index=True), **LONG)


def test_stale_rows_of_a_resumed_run():
    table = pd.DataFrame({"id": [*range(19), *range(20)], "ok": [0] * 21 + [1] * 18})
    with pytest.raises(ValueError, match="repeats='last' if later rows replace stale ones"):
        pb.read(table)
    means = [pb.read(table, repeats=how).values.mean() for how in ("first", "last", "mean")]
    assert means == pytest.approx([0.05, 0.9, 0.475])


def test_repeats_that_ignore_the_results_are_seldom_refused(rng):
    refused = 0
    for _ in range(60):
        ids = np.repeat(np.arange(60), rng.integers(1, 4, 60))
        table = pd.DataFrame(rng.random((len(ids), 3)) < rng.random(60)[ids, None]).add_prefix("m")
        try:
            sample = pb.read(table.assign(id=ids))
        except ValueError:
            refused += 1
        else:
            np.testing.assert_allclose(sample.values, table.groupby(ids).mean())
    assert refused <= 2


@pytest.mark.parametrize(("how", "expected"), [("first", [1, 1]), ("last", [0.25, 0.5])])
def test_a_gap_in_the_chosen_attempt_stays_a_gap(how, expected):
    runs = ["run-10", "run-9", "run-9", "run-10"]
    table = pd.DataFrame({"id": list("ppqq"), "run": runs, "a": [0.25, None, None, 0.5]})
    sample = pb.read(table, repeats=how, missing="worst", scores=False)
    assert sample.values.ravel().tolist() == expected


def trials(rng, counts):
    """Independent trials of examples that differ in difficulty."""
    ids = np.repeat(np.arange(len(counts)), counts)
    return pd.DataFrame(
        {"id": ids, "ok": 1 * (rng.random(len(ids)) < rng.random(len(counts))[ids])}
    )


@pytest.mark.parametrize("how", ["first", "last"])
@pytest.mark.parametrize("scores", [None, True, False])
@pytest.mark.parametrize("is_counted", [False, True])
@pytest.mark.parametrize("ascending", [False, True])
@pytest.mark.parametrize("fewest", [1, 5])
def test_one_of_sorted_trials_is_refused(rng, how, scores, is_counted, ascending, fewest):
    table = trials(rng, rng.integers(fewest, 6, 100)).sort_values("ok", ascending=ascending)
    if is_counted:
        table["trial"] = table.groupby("id").cumcount()
    for source, options in ((table.assign(model="a"), LONG), (table, {"example": "id"})):
        source = source.reset_index(drop=True)
        sample = follow(source, "repeats", **options, repeats=how, scores=scores)
        assert sample.values.mean() == pytest.approx(table.groupby("id").ok.mean().mean())


@pytest.mark.parametrize("scores", [None, True])
def test_retries_excuse_an_order_only_if_the_failures_come_first(rng, scores):
    table = retried(rng).drop(columns="attempt")
    first = pb.read(table, repeats="first", scores=scores)
    assert first.values.ravel().tolist() == table.ok[:500].tolist()
    passes_first = table.sort_values("ok", ascending=False, ignore_index=True)
    with pytest.raises(ValueError, match="order of the repeats depends on their results"):
        pb.read(passes_first, repeats="first", scores=scores)


def test_a_better_rerun_may_replace_stale_rows(rng):
    table = pd.DataFrame(
        {"id": [*range(200)] * 2, "ok": rng.random(400) < np.repeat([0.3, 0.8], 200)}
    )
    assert pb.read(table, repeats="last").values.ravel().tolist() == table.ok[200:].tolist()


def test_trials_in_a_fair_order_are_seldom_refused(rng):
    refused = 0
    for _ in range(60):
        table = trials(rng, rng.integers(1, 6, 100))
        try:
            sample = pb.read(table, example="id", repeats="first")
        except ValueError:
            refused += 1
        else:
            assert sample.values.ravel().tolist() == table.groupby("id").ok.first().tolist()
    assert refused <= 2
