"""Columns that need a role, and advice that leads to the right sample."""

import numpy as np
import pandas as pd
import pytest
from evaluation.tables.advice import follow, offers

import pacbound as pb

QUESTIONS = np.arange(200) // 4
SHARED = {
    "question_id": QUESTIONS,
    "prompt": [f"p{i}" for i in QUESTIONS],
    "Frage": [f"Was kommt nach {i} ?" for i in QUESTIONS],
    "slug_key": [f"s{i}" for i in QUESTIONS],
}


@pytest.fixture
def attempts(rng):
    return pd.DataFrame({"uid": [f"u{i}" for i in range(200)], "ok": rng.integers(2, size=200)})


@pytest.mark.parametrize("name", SHARED)
@pytest.mark.parametrize("is_long", [False, True])
def test_an_id_or_a_prompt_that_repeats_needs_a_role(attempts, name, is_long):
    table, options = attempts.assign(**{name: SHARED[name]}), {"example": "uid", "value": "ok"}
    if is_long:
        table = pd.concat([table.assign(model=model) for model in "ab"], ignore_index=True)
        options["model"] = "model"
    means = attempts.ok.groupby(QUESTIONS).mean()
    np.testing.assert_array_equal(follow(table, "example", **options).values[:, 0], means)
    assert len(set(follow(table, "group", **options).groups)) == 50
    assert follow(table, "ignore", **options).shape[0] == 200


def test_what_needs_no_role(attempts):
    table = attempts.assign(
        prompt="Be brief", context="", question_id=QUESTIONS, doc=QUESTIONS // 5
    )
    table.loc[0, "context"] = "one"
    assert pb.read(table, example="uid", value="ok", group="doc").shape == (200, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_the_advice_on_a_long_table_names_the_questions(attempts, order):
    table = attempts.assign(question_id=QUESTIONS).iloc[:, ::order]
    table = pd.concat([table.assign(model=model) for model in "ab"], ignore_index=True)
    assert follow(table, "model").shape == (50, 2)


@pytest.mark.parametrize("corner", ["model", "name"])
def test_models_in_rows(rng, corner):
    table = pd.DataFrame(rng.integers(2, size=(4, 30))).add_prefix("task")
    table.insert(0, corner, list("abcd"))
    assert follow(table, "transpose").names == list("abcd")
    assert follow(table, "example").shape == (4, 30)


@pytest.mark.parametrize(
    "names", [("correct", "confidence"), ("score", "other"), ("mine", "latency_ms")]
)
def test_another_quantity_is_no_model(rng, names):
    table = pd.DataFrame(rng.random((20, 2)), columns=names)
    assert follow(table, "value").names == [names[0]]
    assert pb.read(table, value=list(names)).shape == (20, 2)


def test_labels_and_predictions_are_no_results(rng):
    table = pd.DataFrame(rng.integers(2, size=(20, 3)), columns=["label", "good", "lazy"])
    with pytest.raises(ValueError, match=r"the true labels.*predictions.*value=\['good', 'lazy'\]"):
        pb.read(table)


def test_text_and_empty_columns_beside_the_results(attempts):
    chatty = attempts.assign(finish_reason=["stop", "length"] * 100)
    assert follow(chatty, "value").names == ["ok"]
    assert follow(attempts.rename(columns={"ok": "a"}).assign(notes=None), "ignore").names == ["a"]


def test_a_verdict_in_words_is_offered_before_a_setting(attempts):
    table = attempts.assign(
        model="a", temp=0.7, label=np.where(attempts.ok, "Correct", "Incorrect")
    )
    assert offers(table.drop(columns="ok"), model="model")["value"] == {"value": "label"}


def test_pooled_tasks_are_an_assumption(attempts):
    table = attempts.assign(task=["x"] * 150 + ["y"] * 50)
    for options in ({}, {"example": "uid"}, {"ignore": "task"}, {"example": ["task", "uid"]}):
        assumed = " ".join(pb.read(table, **options).assumptions)
        assert "the 2 tasks are one random sample" in assumed
    for role in ("stratum", "group"):
        assert pb.read(table, **{role: "task"}).assumptions == ()


def test_tiny_values_are_no_summary(rng):
    assert pb.read(pd.DataFrame(1e-11 * rng.random((30, 4))).add_prefix("m")).shape == (30, 4)
