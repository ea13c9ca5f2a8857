"""`stratum=` in every layout gives what `strata=` gives on the bare matrix."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from evaluation.logs.test_logs import lm_eval

import pacbound as pb

TASKS = np.repeat(["algebra", "law", "virology"], [120, 300, 180])
IDS = np.concatenate([np.arange(120), np.arange(300), np.arange(180)])
SCORES = 1 * (np.random.default_rng(0).random((600, 2)) < [0.6, 0.8]) | (TASKS == "law")[:, None]
WIDE = pd.DataFrame({"task": TASKS, "id": IDS, "a": SCORES[:, 0], "b": SCORES[:, 1]})
LONG = WIDE.melt(["task", "id"], var_name="model", value_name="correct")
BY_TASK = {"stratum": "task", "example": ["task", "id"], "scores": True}


def one_file_each(folder):
    for model, rows in LONG.groupby("model"):
        rows.drop(columns="model").to_csv(folder / f"{model}.csv", index=False)
    return pb.read(folder, **BY_TASK)


def logs(folder):
    for second, model in enumerate("ab"):
        tasks = {task: WIDE[model][task == TASKS].tolist() for task in dict.fromkeys(TASKS)}
        lm_eval(folder, model, second, tasks)
    return pb.read(folder, stratum="task")


LAYOUTS = {
    "wide": lambda _: pb.read(WIDE, **BY_TASK),
    "no ids": lambda _: pb.read(WIDE.drop(columns="id"), stratum="TASK", scores=True),
    "long": lambda _: pb.read(LONG, model="model", value="correct", **BY_TASK),
    "repeats": lambda _: pb.read(pd.concat([WIDE, WIDE], ignore_index=True), **BY_TASK),
    "a file each": one_file_each,
    "logs": logs,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_strata_reach_the_bound(layout, tmp_path):
    sample = LAYOUTS[layout](tmp_path)
    assert Counter(sample.strata) == Counter(TASKS)
    assert sample.assumptions == ()
    found = pb.rank(sample, intervals=True, rng=1)
    expected = pb.rank(SCORES, strata=TASKS, scores=True, intervals=True, rng=1)
    assert found.means == pytest.approx(WIDE.groupby("task")[["a", "b"]].mean().mean().to_numpy())
    assert found.lower == pytest.approx(expected.lower, abs=1e-12)
    assert "macro-average" in found.statement


@pytest.mark.parametrize(("table", "options"), [(WIDE, {}), (LONG, {"model": "model"})])
def test_an_example_in_two_strata_is_refused(table, options):
    advice = r"in the stratum 'algebra' here.*example=\['task', 'id'\]"
    with pytest.raises(ValueError, match=advice):
        pb.read(table, stratum="task", example="id", scores=True, **options)


def test_a_question_of_two_tasks_is_refused_until_they_are_declared_different(tmp_path):
    lm_eval(tmp_path, "a", 1, {"quiz": [1, 0], "quiz1": [1, 1]})
    for path in tmp_path.glob("a/samples_quiz1_*"):
        path.write_text(path.read_text("utf-8").replace('"quiz1', '"quiz'), "utf-8")
    with pytest.raises(ValueError, match=r"independent; pass example=\['task', 'doc_id'\]"):
        pb.read(tmp_path, stratum="task")
    assert pb.read(tmp_path, stratum="task", example=["task", "doc_id"]).shape == (4, 1)


def test_tasks_that_share_a_stratum_are_still_pooled(tmp_path):
    lm_eval(tmp_path, "a", 1, {"arc": [1, 0, 1, 1], "quiz": [1, 1, 0]})
    sample = pb.read(tmp_path, stratum="topic")
    assert sample.strata == list("0011001")
    assert "the 2 tasks are one random sample" in " ".join(sample.assumptions)
    assert "stratum='task' gives the macro-average" in repr(pb.read(tmp_path))
    with pytest.raises(ValueError, match="has no field 'subject'; stratum= takes 'task'"):
        pb.read(tmp_path, stratum="subject")


def test_dropped_examples_take_their_strata_along():
    gappy = WIDE.assign(a=WIDE.a.where((TASKS != "algebra") & (IDS > 0)))
    sample = pb.read(gappy, missing="drop-examples", **BY_TASK)
    assert sample.strata == ["law"] * 299 + ["virology"] * 179
    assert "No example is left of 'algebra'" in repr(sample)


def test_clusters_within_strata():
    passages = [f"{task} {id_ // 3}" for task, id_ in zip(TASKS, IDS, strict=True)]
    sample = pb.read(WIDE.assign(passage=passages), group="passage", **BY_TASK)
    expected = pb.certify(SCORES, groups=passages, strata=TASKS, scores=True, rng=1)
    assert pb.certify(sample, rng=1).bound == expected.bound


def test_what_cannot_be_a_stratum(tmp_path):
    with pytest.raises(ValueError, match=r"row 2, column 1 \('task'\) is empty"):
        pb.read(WIDE.drop(columns="id").assign(task=["law", None, *TASKS[2:]]), stratum="task")
    with pytest.raises(ValueError, match=r"are 'Law\.' and 'law' meant to be the same"):
        pb.read(WIDE.drop(columns="id").assign(task=["Law.", *TASKS[1:]]), stratum="task")
    with pytest.raises(ValueError, match="cannot share a column"):
        pb.read(LONG, model="model", stratum="model", example=["task", "id"])
    with pytest.raises(ValueError, match="stratum= does not apply to a table with models in rows"):
        pb.read(WIDE, stratum="task", transpose=True)
    pb.kernels.pack(SCORES).save(tmp_path / "scores.bits")
    with pytest.raises(ValueError, match="stratum= does not apply to a BitMatrix file"):
        pb.read(tmp_path / "scores.bits", stratum=1)
