"""No member is judged on rows that it has seen. The labels are coin flips: every risk is 1/2."""

import numpy as np
import pandas as pd
import pytest
from imblearn import ensemble as balanced
from sklearn import ensemble, linear_model, naive_bayes, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pacbound import estimators
from pacbound.estimators import certify_ensemble, loss_matrix

RNG = np.random.default_rng(1)
X, NEW_X = RNG.random((2, 400, 4))
Y, NEW_Y = RNG.integers(2, size=(2, 400))
SHUFFLE = RNG.permutation(400)
NEAREST = KNeighborsClassifier(1)


def bagged(member, **options):
    return ensemble.BaggingClassifier(member, 6, random_state=0, **options)


def forest(**options):
    return ensemble.RandomForestClassifier(6, random_state=0, **options)


def test_warm_starts():
    model = bagged(NEAREST, warm_start=True).fit(X, Y).set_params(n_estimators=7).fit(X, Y)
    with pytest.raises(ValueError, match="warm start"):
        certify_ensemble(model, X, Y)
    model = forest(warm_start=True).fit(X, Y).set_params(n_estimators=9).fit(X, Y)
    assert certify_ensemble(model, X, Y).parameters["gibbs_risk"] > 0.4
    model.set_params(n_estimators=12).fit(X[SHUFFLE], Y[SHUFFLE])
    for rows in (np.arange(400), SHUFFLE):
        with pytest.raises(ValueError, match="not the data"):
            certify_ensemble(model, X[rows], Y[rows])


@pytest.mark.filterwarnings("ignore:Since KNeighborsClassifier does not")
@pytest.mark.parametrize(
    "member",
    [
        CalibratedClassifierCV(NEAREST, cv=3),
        linear_model.SGDClassifier(),
        linear_model.LogisticRegression(solver="sag"),
        naive_bayes.GaussianNB(),
        svm.SVC(),
    ],
)
def test_members_that_learn_from_rows_of_weight_zero(member):
    with pytest.raises(ValueError, match="weight 0"):
        certify_ensemble(bagged(member).fit(X, Y), X, Y)
    advised = certify_ensemble(bagged(make_pipeline(member)).fit(X, Y), X, Y)
    own = estimators.BoundWeightedVote(bagged(member)).fit(X, Y).certificate_
    assert min(found.parameters["gibbs_risk"] for found in (advised, own)) > 0.4


@pytest.mark.parametrize("member", estimators._members.BLIND_TO_WEIGHT_ZERO)
def test_the_members_taken_to_be_safe_are(member):
    weights, model = np.bincount(RNG.integers(400, size=400), minlength=400), member()
    model.set_params(**{name: 0 for name in model.get_params() if name == "random_state"})
    left_out = (weights == 0)[:, None]
    expected = model.fit(X - 0.0, Y, sample_weight=weights).predict(NEW_X)
    model.fit(np.where(left_out, 9 * NEW_X, X), Y ^ left_out[:, 0], sample_weight=weights)
    np.testing.assert_array_equal(model.predict(NEW_X), expected)


def test_a_frozen_member():
    model = bagged(make_pipeline(FrozenEstimator(KNeighborsClassifier(1).fit(X, Y)))).fit(X, Y)
    with pytest.raises(ValueError, match="frozen"):
        certify_ensemble(model, X, Y)


@pytest.mark.parametrize(
    "model",
    [
        bagged(NEAREST),
        bagged(linear_model.LogisticRegression(), max_features=3),
        bagged(make_pipeline(StandardScaler(), tree.DecisionTreeClassifier())),
        forest(monotonic_cst=[1, 0, 0, -1]),
    ],
)
def test_only_the_training_rows_in_their_order_serve_out_of_bag(model):
    found = certify_ensemble(model.fit(X, Y), X, Y)
    assert found.parameters["gibbs_risk"] > 0.4
    assert "settings" in found.assumptions[0]
    with pytest.raises(ValueError, match="not the data") as caught:
        certify_ensemble(model, X[SHUFFLE], Y[SHUFFLE])
    assert "held_out" not in str(caught.value)


TRACEABLE = [
    forest(),
    ensemble.RandomForestClassifier(20, max_depth=3, random_state=0),
    ensemble.ExtraTreesClassifier(3, random_state=0),
    ensemble.GradientBoostingClassifier(n_estimators=20, random_state=0),
    bagged(NEAREST),
    bagged(None, max_features=3),
    NEAREST,
    make_pipeline(StandardScaler(), tree.DecisionTreeClassifier()),
    GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}),
    balanced.BalancedRandomForestClassifier(4, random_state=0),
    balanced.BalancedBaggingClassifier(n_estimators=4, random_state=0),
]


@pytest.mark.parametrize("model", TRACEABLE)
def test_training_rows_are_not_held_out(model):
    model.fit(X, Y)
    with pytest.raises(ValueError, match="trained on"):
        certify_ensemble(model, X[SHUFFLE], Y[SHUFFLE], held_out=True)
    with pytest.raises(ValueError, match="trained on"):
        loss_matrix([model], X[SHUFFLE], Y[SHUFFLE])
    found = certify_ensemble(model, NEW_X, NEW_Y, held_out=True)
    assert found.bound > 0.5
    assert any("unchecked" in text and text in found.statement for text in found.assumptions)


@pytest.mark.parametrize("levels", [2, 5, 30, 1000])
@pytest.mark.parametrize("features", [1, 3])
def test_new_rows_on_a_lattice_are_not_mistaken_for_old(rng, levels, features):
    for model in (forest(), NEAREST, ensemble.ExtraTreesClassifier(3)):
        old, new = np.split(rng.integers(levels, size=(1200, features)), [400])
        model.fit(old, Y)
        assert len(loss_matrix([model], new[:400], NEW_Y)) == 400
        assert len(loss_matrix([model], new, np.tile(NEW_Y, 2))) == 800


def test_a_balanced_forest_has_no_out_of_bag_sample():
    with pytest.raises(ValueError, match="own way of drawing"):
        certify_ensemble(balanced.BalancedRandomForestClassifier(3).fit(X, Y), X, Y)


def test_options_of_a_vote_on_a_classifier_that_is_none():
    model = linear_model.LogisticRegression().fit(X, Y)
    with pytest.warns(UserWarning, match="method= has no effect"):
        certify_ensemble(model, NEW_X, NEW_Y, held_out=True, method="c_bound")
    with pytest.raises(ValueError, match="method must be one of"):
        certify_ensemble(model, NEW_X, NEW_Y, held_out=True, method="nonsense")


def test_a_loss_must_suit_its_model():
    classifier = linear_model.LogisticRegression().fit(X, Y)
    with pytest.raises(ValueError, match=r"only a 0/1 loss.*brier"):
        loss_matrix([classifier], NEW_X, NEW_Y, loss="squared")
    with pytest.raises(ValueError, match="labels, not probabilities"):
        loss_matrix([linear_model.LinearRegression().fit(X, Y)], NEW_X, NEW_Y)
    expected = (classifier.predict_proba(NEW_X)[:, 1] - NEW_Y) ** 2
    np.testing.assert_allclose(
        loss_matrix([classifier], NEW_X, NEW_Y, loss="brier")[:, 0], expected
    )


def test_the_stump_keeps_time_stamps_and_refuses_reordered_rows():
    table = pd.DataFrame({"other": X[:, 0], "time": 2**60 + np.arange(400)})
    y = table["time"] >= 2**60 + 77
    model = estimators.CertifiedThresholdClassifier().fit(table, y)
    assert model.score(table, y) == 1
    assert len(model.certificate_.assumptions) == 2
    with pytest.raises(ValueError, match="different row labels"):
        model.fit(table, y[::-1])


def unseen_forest():
    return FrozenEstimator(forest().fit(X[::-1] / 3, Y))


WRAPPERS = {
    "frozen": lambda: FrozenEstimator(forest().fit(X, Y)),
    "frozen pipeline": lambda: FrozenEstimator(make_pipeline(StandardScaler(), NEAREST).fit(X, Y)),
    "threshold": lambda: FixedThresholdClassifier(forest()),
    "calibrated": lambda: CalibratedClassifierCV(forest(), cv=2),
    "one against the rest": lambda: OneVsRestClassifier(forest()),
    "fewer features": lambda: RFE(forest(), n_features_to_select=2),
    "stacked": lambda: ensemble.StackingClassifier([("forest", forest())], cv=2),
    "a vote, behind others": lambda: ensemble.VotingClassifier(
        [("linear", linear_model.RidgeClassifier()), ("other", unseen_forest()), ("own", forest())]
    ),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_training_rows_are_seen_through_a_wrapper(wrapper):
    model = WRAPPERS[wrapper]().fit(X, Y)
    with pytest.raises(ValueError, match="was trained on"):
        loss_matrix([model], X[SHUFFLE], Y[SHUFFLE])
    assert loss_matrix([model], NEW_X, NEW_Y).mean() > 0.4


def test_a_nullable_frame_with_gaps():
    old, new = (pd.DataFrame(x).astype("Float64").mask(x < 0.02) for x in (X, NEW_X))
    model = tree.DecisionTreeClassifier(random_state=0).fit(old, Y)
    assert loss_matrix([model], new, NEW_Y).mean() > 0.4
    with pytest.raises(ValueError, match="was trained on"):
        loss_matrix([model], old, Y)


@pytest.mark.parametrize(
    ("model", "shared"),
    [(forest(), 200), (NEAREST, 40), (bagged(NEAREST), 390), (svm.SVC(), 300)],
)
def test_a_part_of_the_training_rows_is_found(model, shared):
    mixed = np.vstack([X[:shared], NEW_X[shared:]])
    with pytest.raises(ValueError, match="was trained on"):
        loss_matrix([model.fit(X, Y)], mixed, NEW_Y)
    assert loss_matrix([model], NEW_X, NEW_Y).mean() > 0.4


@pytest.mark.parametrize("spacing", [lambda ids: ids, np.log1p, lambda ids: ids / 10])
@pytest.mark.parametrize("trained", [150, 400, 2000])
def test_new_ids_are_not_mistaken_for_old(rng, spacing, trained):
    old, new = np.split(spacing(rng.permutation(4000)[:, None]), [trained])
    model = forest().fit(old, rng.integers(2, size=trained))
    assert loss_matrix([model], new, rng.integers(2, size=len(new))).mean() > 0.4


@pytest.mark.parametrize("model", [forest(), bagged(None)])
def test_sample_weights_are_named_as_the_cause(model):
    with pytest.raises(ValueError, match="sample weights let"):
        certify_ensemble(model.fit(X, Y, sample_weight=1 + 2 * Y), X, Y)
    assert certify_ensemble(model, NEW_X, NEW_Y, held_out=True).bound > 0.5


def test_rows_beyond_the_training_data_are_not_out_of_bag():
    with pytest.raises(ValueError, match="not the data"):
        certify_ensemble(forest().fit(X, Y), np.vstack([X, X[:10]]), np.append(Y, Y[:10]))
