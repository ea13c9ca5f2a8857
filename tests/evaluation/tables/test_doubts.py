"""Tables whose rows are not repeats, and numbers that are not results."""

import json

import numpy as np
import pandas as pd
import pytest

import pacbound as pb

LONG = {"model": "model", "example": "id", "value": "ok"}


@pytest.fixture
def crossed(rng):
    def table(**levels):
        levels = {"model": ["small", "large"], "id": range(40)} | levels
        frame = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
        return frame.assign(ok=rng.integers(2, size=len(frame))).sort_values("ok")

    return table


@pytest.mark.parametrize(
    "levels",
    [
        {"mode": ["open", "closed"]},
        {"mode": [0, 0.7]},
        {"mode": ["open", None]},
        {"mode": ["open", "closed"], "trial": range(3)},
        {"mode": ["open", "closed"], "shots": [0, 5]},
        {"mode": ["open"] * 3 + ["closed"] * 3},
    ],
)
def test_a_column_that_tells_repeats_apart_is_named(crossed, levels):
    with pytest.raises(ValueError, match="differ in the column 'mode'"):
        pb.read(crossed(**levels), **LONG)


def test_runs_that_are_not_numbered_are_no_trials(crossed):
    assert pb.read(crossed(run=["run-1", "run-2"]), **LONG).shape == (40, 2)
    with pytest.raises(ValueError, match="differ in the column 'run'"):
        pb.read(crossed(run=["baseline", "tuned"]), **LONG)


def test_each_option_that_the_refusal_offers_works(crossed):
    table = crossed(mode=["open", "closed"])
    offers = r"example=\['mode', 'id'\].*model=\['model', 'mode'\].*ignore='mode'"
    with pytest.raises(ValueError, match=offers):
        pb.read(table, **LONG)
    assert pb.read(table, **LONG | {"example": ["mode", "id"]}).shape == (80, 2)
    assert pb.read(table, **LONG, ignore="mode").shape == (40, 2)
    apart = pb.read(table, **LONG | {"model": ["model", "mode"]})
    expected = table.query("model == 'small' and mode == 'open'").ok.mean()
    assert apart["small (mode=open)"].values.mean() == pytest.approx(expected)


def test_an_id_that_starts_again_in_each_task(crossed):
    table = crossed(task=range(14)).query("id < 3 * task + 1")
    wide = table.pivot(index=["task", "id"], columns="model", values="ok").reset_index()
    for source, options in ((table, LONG), (wide, {"example": "id"})):
        with pytest.raises(ValueError, match=r"column 'task'.*example=\['task', 'id'\]"):
            pb.read(source, **options)
        assert pb.read(source, **options | {"example": ["task", "id"]}).shape == (len(wide), 2)


def test_a_setting_that_is_constant_in_each_file(crossed, tmp_path):
    for mode, rows in crossed(mode=["open", "closed"]).groupby("mode"):
        rows.to_csv(tmp_path / f"{mode}.csv", index=False)
    with pytest.raises(ValueError, match="differ in the column 'mode'"):
        pb.read(tmp_path, **LONG)


def test_a_file_for_each_model_is_not_advised_to_merge_them(crossed, tmp_path):
    for model, rows in crossed(mode=["open", "closed"]).groupby("model"):
        rows.drop(columns="model").assign(seconds=1).to_csv(tmp_path / f"{model}.csv", index=False)
    with pytest.raises(ValueError, match="different examples, or ignore='mode'"):
        pb.read(tmp_path, value="ok")
    assert "the files hold repeats" in pb.read(tmp_path, model="mode", value="ok").assumptions[0]


def test_a_setting_is_no_model_of_a_wide_table(crossed):
    table = crossed(model=["a"], temperature=[0, 0.7]).drop(columns="model")
    with pytest.raises(ValueError, match="differ in the column 'temperature'"):
        pb.read(table, example="id")


@pytest.mark.parametrize("trials", [2, 5])
@pytest.mark.parametrize("is_counted", [False, True])
def test_responses_and_timings_do_not_tell_repeats_apart(crossed, rng, trials, is_counted):
    for _ in range(10):
        table = crossed(epoch=range(trials))
        table["answer"] = rng.choice(list("ABCD"), len(table))
        table["reply"] = [f"Well, {i}" for i in range(len(table))]
        table["seconds"] = rng.integers(5, 60, len(table)) / 10
        table["topic"] = table.id % 3
        table = table if is_counted else table.drop(columns="epoch")
        assert pb.read(table, **LONG).shape == (40, 2)


@pytest.fixture(params=["errors", "reals"])
def wide(request, rng):
    values = rng.random((41, 3))
    frame = pd.DataFrame(values if request.param == "reals" else 1.0 * (values < 0.4))
    return frame.add_prefix("m").add_prefix("q", axis=0)


@pytest.mark.parametrize("kind", ["mean", "sum"])
@pytest.mark.parametrize("decimals", [2, 17])
@pytest.mark.parametrize("label", ["Accuracy", None])
def test_a_summary_is_known_by_its_values(wide, kind, decimals, label):
    below = pd.concat([wide, wide.agg([kind, "std"]).round(decimals).set_axis([label, "s"])])
    for footer in (1, 2):
        table = below[: len(wide) + footer].reset_index(drop=label is None)
        with pytest.raises(ValueError, match=f"row 42 looks like the {kind}.*footer={footer}"):
            pb.read(table)
        np.testing.assert_array_equal(pb.read(table, skip_footer=footer).values, wide)
    beside = wide.assign(overall=wide.agg(kind, axis=1).round(decimals))
    with pytest.raises(ValueError, match=f"like the {kind} of the columns.*ignore='overall'"):
        pb.read(beside)
    with pytest.raises(ValueError, match=f"like the {kind} of the rows"):
        pb.read(beside.T, transpose=True)
    np.testing.assert_array_equal(pb.read(beside, ignore="overall").values, wide)
    assert pb.read(beside, value=list(beside)).shape == (41, 4)


def test_a_summary_below_one_models_file(wide, tmp_path):
    for name, column in wide.items():
        column["Accuracy"] = column.mean()
        column.rename("loss").rename_axis("id").to_csv(tmp_path / f"{name}.csv")
    with pytest.raises(ValueError, match="row 43 looks like the mean"):
        pb.read(tmp_path)
    np.testing.assert_allclose(pb.read(tmp_path, skip_footer=1).values, wide[:41])


def test_a_summary_in_a_long_table(wide):
    below = pd.concat([wide, wide.mean().to_frame("all").T])
    for table, what in ((below, "example"), (wide.assign(all=wide.mean(axis=1)), "model")):
        long = table.rename_axis("id").reset_index().melt("id", var_name="model", value_name="ok")
        with pytest.raises(ValueError, match=f"the {what} 'all' looks like the mean"):
            pb.read(long, **LONG)


def test_a_coincidence_is_no_summary(rng):
    for _ in range(300):
        shape, levels = rng.integers([3, 1], [12, 5]), rng.choice([2, 3, 5, 11])
        values = rng.integers(levels, size=shape) / (levels - 1)
        values[:, -1] = values[:, 0] if rng.random() < 0.3 else values[:, -1]
        assert pb.read(pd.DataFrame(values).add_prefix("m")).shape == tuple(shape)


@pytest.mark.parametrize("label", [{}, {"label": "Good"}])
def test_the_only_numbers_may_be_a_setting(tmp_path, label):
    for model, temperature in (("small", 0.01), ("large", 0.7)):
        rows = [{"model": model, "id": f"q{i}", "temp": temperature} | label for i in range(9)]
        (tmp_path / f"{model}.json").write_text(json.dumps(rows), encoding="utf-8")
    with pytest.raises(ValueError, match="may be a setting; pass value='temp'"):
        pb.read(tmp_path)
    assert pb.read(tmp_path, value="temp").shape == (9, 2)


def test_the_only_numbers_beside_a_verdict_in_words(crossed, rng):
    table = crossed().assign(seconds=rng.random(80))
    with pytest.raises(ValueError, match="may be a setting"):
        pb.read(table.assign(ok=np.where(table.ok, "right", "wrong")), model="model")
    assert pb.read(table.drop(columns="ok"), model="model").shape == (40, 2)


@pytest.mark.parametrize("trials", [1, 3])
def test_helms_index_of_trials_is_no_result(tmp_path, trials):
    rows = [
        {"instance_id": f"id{i}", "train_trial_index": trial, "stats": [{"mean": (i, trial)}]}
        for i in range(9)
        for trial in range(trials)
    ]
    (path := tmp_path / "per_instance_stats.json").write_text(json.dumps(rows), encoding="utf-8")
    with pytest.raises(ValueError, match="no columns of data"):
        pb.read(path)
