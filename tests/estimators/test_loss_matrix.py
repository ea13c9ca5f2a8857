"""What `loss_matrix` knows reaches the bound: the range, the row labels and the classes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV

import pacbound as pb
from pacbound.estimators import certify_ensemble, loss_matrix

X, Y = np.arange(200.0)[:, None], np.zeros(200, int)
NEVER = DummyClassifier().fit(X[:3], [0, 0, 1])
COSTS = [[0, 1], [100, 0]]
WITHOUT_ERRORS = pb.certify(np.zeros(200), loss_range=(0, 100)).bound

ON_ARRAYS = {
    "itself": lambda x: x,
    "a column": lambda x: x[:, 0],
    "shuffled": lambda x: x[np.arange(200)[::-1]],
    "plain": np.array,
    "stacked": lambda x: np.vstack([x[:50], x[50:]]),
    "beside others": lambda x: np.column_stack([np.ones(200), x])[:, 1],
    "pickled": lambda x: pickle.loads(pickle.dumps(x)),
    "a frame": pd.DataFrame,
}
ON_FRAMES = {
    "itself": lambda x: x,
    "a column": lambda x: x["never"],
    "shuffled": lambda x: x.sample(frac=1, random_state=0),
    "an array": lambda x: x.to_numpy(),
    "stacked": lambda x: pd.concat([x[:50], x[50:]]),
    "beside others": lambda x: pd.DataFrame({"other": np.ones(200)}).join(x)["never"],
    "pickled": lambda x: pickle.loads(pickle.dumps(x)),
}


@pytest.mark.parametrize("use", ON_ARRAYS)
def test_an_array_carries_the_range_of_its_costs(use):
    losses = loss_matrix([NEVER], X, Y, loss=COSTS)
    assert pb.certify(ON_ARRAYS[use](losses)).bound == WITHOUT_ERRORS > 1
    assert isinstance(losses.mean(), float)


@pytest.mark.parametrize("use", ON_FRAMES)
def test_a_frame_carries_the_range_of_its_costs(use):
    losses = loss_matrix({"never": NEVER}, X, Y, loss=COSTS)
    assert type(losses) is pd.DataFrame
    assert pb.certify(ON_FRAMES[use](losses)).bound == WITHOUT_ERRORS


def test_every_taker_reads_the_range_and_the_caller_may_state_another():
    losses = loss_matrix({"a": NEVER, "b": NEVER}, X, Y, loss=COSTS)
    plain, stated = np.zeros((200, 2)), {"loss_range": (0, 100)}
    expected = pb.difference(*plain.T, **stated).upper
    assert pb.difference(losses["a"], losses["b"]).upper == expected
    assert pb.select(losses).excess_bound == pb.select(plain, **stated).excess_bound
    assert pb.mean_interval(losses["a"]).upper == pb.mean_interval(plain[:, 0], **stated).upper
    assert pb.certify(losses["a"] / 10, loss_range=(0, 10)).bound == pytest.approx(
        WITHOUT_ERRORS / 10
    )
    assert pb.certify(losses > 0).bound == pb.certify(plain).bound


@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_a_regressors_errors_need_a_range_from_the_caller(loss):
    model, y = DummyRegressor().fit(X, Y), np.linspace(0, 0.5, 200)
    losses = loss_matrix([model], X, y, loss=loss)
    with pytest.raises(ValueError, match="loss_range="):
        pb.certify(losses)
    assert pb.certify_unbounded(losses, moment=1).bound > losses.mean()
    for limits in ((0, 1), (0, 9)):
        expected = pb.certify(losses.tolist(), loss_range=limits).bound
        assert (
            pb.certify(loss_matrix([model], X, y, loss=loss, loss_range=limits)).bound == expected
        )
    assert pb.certify(losses, loss_range=(0, 9)).bound == expected
    with pytest.raises(ValueError, match="lie in loss_range"):
        loss_matrix([model], X, y, loss=loss, loss_range=(0, 0.1))


def test_a_function_carries_the_range_that_it_is_given():
    losses = loss_matrix(
        [NEVER], X, Y, loss=lambda y, guess: 100 * (y > guess), loss_range=(0, 100)
    )
    assert pb.certify(losses).bound == WITHOUT_ERRORS
    with pytest.warns(UserWarning, match="loss_range= has no effect"):
        assert pb.certify(loss_matrix([NEVER], X, Y, loss="brier", loss_range=(0, 9))).bound < 1


def test_the_index_is_kept():
    table = pd.DataFrame(X, index=[f"q{i}" for i in range(200)])
    groups = pd.Series(np.arange(200) // 2, table.index)
    y = np.arange(200) % 2
    assert loss_matrix({"never": NEVER}, X, pd.Series(y, table.index)).index.equals(table.index)
    for options in ({}, {"loss": "recall"}):
        losses = loss_matrix({"never": NEVER}, table, y | bool(options), **options)
        assert pb.certify(losses, groups=groups).bound > 0.5
        with pytest.raises(ValueError, match="different row labels"):
            pb.certify(losses, groups=groups[::-1])
    with pytest.raises(ValueError, match="different row labels"):
        loss_matrix([NEVER], table, groups[::-1])


def test_an_index_that_repeats_is_kept_or_refused():
    table = pd.DataFrame(X, index=np.arange(200) // 2)
    with pytest.raises(ValueError, match="as a dictionary"):
        loss_matrix([NEVER], table, Y)
    losses = loss_matrix({"never": NEVER}, table, Y)
    with pytest.raises(ValueError, match="repeats the label"):
        pb.certify(losses)
    as_clusters = pb.certify(losses, groups=losses.index).bound
    assert as_clusters > pb.certify(loss_matrix([NEVER], table.reset_index(drop=True), Y)).bound


@pytest.mark.parametrize(
    ("scoring", "advice"),
    [("balanced_accuracy", "balanced_accuracy"), ("neg_log_loss", "log"), ("f1_macro", "zero_one")],
)
def test_a_search_with_a_scoring_of_its_own_needs_a_loss(scoring, advice):
    search = GridSearchCV(DummyClassifier(), {"strategy": ["prior"]}, scoring=scoring)
    y, train = np.arange(200) % 2, (-X[1:], np.arange(199) % 2)
    with pytest.raises(ValueError, match=f"loss='{advice}'"):
        loss_matrix(search, X, y, train=train)
    assert loss_matrix(search, X, y, train=train, loss=advice).shape == (200, 1)


def test_balanced_accuracy_needs_every_label_that_a_model_knows():
    model, y = DummyClassifier().fit(X[:4], [0, 0, 1, 2]), np.arange(200) % 3
    with pytest.raises(ValueError, match="no example of 2"):
        loss_matrix([model], X, y % 2, loss="balanced_accuracy")
    found = pb.certify(loss_matrix([model], X, y, loss="balanced_accuracy"))
    assert found.empirical_score == pytest.approx(1 / 3)


@pytest.mark.parametrize("loss", ["zero_one", "brier", "log", "balanced_accuracy", COSTS])
def test_text_is_never_compared_with_numbers(loss):
    y = pd.Series(["ham", "spam"] * 100)
    with pytest.raises(TypeError, match="never equal"):
        loss_matrix([NEVER], X, y, loss=loss)
    with pytest.raises(TypeError, match="never equal"):
        certify_ensemble(NEVER, X, y, held_out=True)
    with pytest.raises(TypeError, match="never equal"):
        pb.vote.certify(np.zeros((200, 3), int), y)


def test_one_ensemble_is_not_taken_for_a_list_of_its_members():
    # The trees of a forest predict the positions 0 and 1, and not the labels 1 and 2.
    features = np.random.default_rng(0).integers(2, size=(200, 1))
    labels = 1 + features[:, 0]
    forest = RandomForestClassifier(3, random_state=0).fit(features[:100], labels[:100])
    with pytest.raises(TypeError, match=r"one RandomForestClassifier.*pass \[model\]"):
        loss_matrix(forest, features[100:], labels[100:])
    assert not loss_matrix([forest], features[100:], labels[100:]).any()


def test_a_regressors_search_is_not_judged_by_its_error_rate():
    search = GridSearchCV(DummyRegressor(strategy="constant"), {"constant": [0.0, 0.5]})
    targets = np.full(100, 0.25)
    given = {"X": X[100:], "y": targets, "train": (X[:100], targets)}
    with pytest.raises(ValueError, match=r"scoring='r2'.*loss='squared'"):
        loss_matrix(search, **given)
    assert np.all(loss_matrix(search, **given, loss="squared") == 0.25**2)


@pytest.mark.parametrize("as_column", [pd.DataFrame, lambda y: y[:, None]])
def test_the_labels_may_be_a_table_of_one_column(as_column):
    labels = np.arange(200) % 3 // 2
    assert np.array_equal(loss_matrix([NEVER], X, as_column(labels))[:, 0], labels)
    bounds = [
        certify_ensemble(NEVER, X, y, held_out=True).bound for y in (labels, as_column(labels))
    ]
    assert bounds[0] == bounds[1]
