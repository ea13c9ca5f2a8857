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
