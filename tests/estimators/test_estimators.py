import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import datasets, ensemble
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from pacbound import bounds, certify, estimators, vote
from pacbound.estimators import _classifiers


@parametrize_with_checks(
    [
        estimators.CertifiedThresholdClassifier(),
        estimators.CertifiedTreeClassifier(),
        estimators.CertifiedTreeClassifier(3),
        estimators.BoundWeightedVote(ensemble.RandomForestClassifier(8, random_state=0)),
        estimators.TruncatedRegressor(particles=100),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def data():
    X, y = datasets.make_classification(
        3000, 6, class_sep=2, n_clusters_per_class=1, random_state=0
    )
    return X[:1500], np.array(["no", "yes"])[y[:1500]], X[1500:], np.array(["no", "yes"])[y[1500:]]


@pytest.mark.parametrize(
    "model",
    [estimators.CertifiedThresholdClassifier(), estimators.BoundWeightedVote(random_state=0)],
)
def test_bounds_hold_in_a_pipeline(data, model):
    pipeline = make_pipeline(FunctionTransformer(np.arcsinh), model).fit(*data[:2])
    assert 1 - pipeline.score(*data[2:]) < model.bound_ < 0.35


def test_the_regressor_resists_outliers(rng):
    X = rng.normal(size=(500, 3))
    y = X @ [1, 2, 3] + 4 + rng.normal(size=500) + 2000 * (np.arange(500) < 3)
    robust = estimators.TruncatedRegressor(random_state=0).fit(X, y)
    assert robust.excess_bound_ is None
    assert np.abs(LinearRegression().fit(X, y).coef_ - [1, 2, 3]).max() > 2
    np.testing.assert_allclose([*robust.coef_, robust.intercept_], [1, 2, 3, 4], atol=0.25)
    asserted = estimators.TruncatedRegressor(radius=6, sigma=1, feature_norm=24**0.5).fit(
        X[3:], y[3:]
    )
    assert asserted.excess_bound_ == pytest.approx(
        62**2 * (16.64 * 4 + 12 * np.log(20 / 0.99)) / 497
    )


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestClassifier(10),
        ensemble.ExtraTreesClassifier(10, bootstrap=True),
        ensemble.BaggingClassifier(max_features=0.7),
        ensemble.BaggingClassifier(KNeighborsClassifier(), bootstrap=False, max_samples=0.5),
    ],
)
def test_out_of_bag_certificates(data, model):
    X, y, X_new, y_new = data
    model.set_params(random_state=0).fit(X, y)
    features = getattr(model, "estimators_features_", [slice(None)] * 10)
    votes = np.column_stack(
        [m.predict(X[:, f]) for m, f in zip(model.estimators_, features, strict=True)]
    )
    mask = np.column_stack(
        [~np.isin(np.arange(1500), drawn) for drawn in model.estimators_samples_]
    )
    assert (
        estimators.certify_ensemble(model, X, y).bound
        == vote.certify(votes, y == "yes", mask=mask).bound
    )
    assert (
        estimators.certify_ensemble(model, X_new, y_new, held_out=True).parameters["n_pairs"]
        == 1500
    )
    with pytest.raises(ValueError, match="not the data"):
        estimators.certify_ensemble(model, X[:99], y[:99])


def test_mistaken_data_are_noticed(data):
    X, y, X_new, y_new = data
    forest = ensemble.RandomForestClassifier(5, random_state=0).fit(X, y)
    for wrong in ((X[::-1], y[::-1]), (X_new, y_new)):
        with pytest.raises(ValueError, match="not the data"):
            estimators.certify_ensemble(forest, *wrong)
    with pytest.raises(ValueError, match="trained on"):
        estimators.certify_ensemble(forest, X, y, held_out=True)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.AdaBoostClassifier(n_estimators=5),
        ensemble.GradientBoostingClassifier(n_estimators=5),
        ensemble.RandomForestClassifier(5, bootstrap=False),
        ensemble.RandomForestClassifier(5, class_weight="balanced"),
        ensemble.BaggingClassifier(bootstrap=False),
    ],
)
def test_no_valid_out_of_bag_sample(data, model):
    model.set_params(random_state=0).fit(*data[:2])
    with pytest.raises(ValueError, match="held_out=True"):
        estimators.certify_ensemble(model, *data[:2])
    assert (
        1 - model.score(*data[2:])
        < estimators.certify_ensemble(model, *data[2:], held_out=True).bound
        < 1
    )


def test_loss_matrix(data):
    models = {
        "linear": LogisticRegression().fit(*data[:2]),
        "near": KNeighborsClassifier(1).fit(*data[:2]),
    }
    losses = estimators.loss_matrix(models, *data[2:])
    assert losses.mean().tolist() == pytest.approx(
        [1 - m.score(*data[2:]) for m in models.values()]
    )
    assert certify(losses, method="occam").bound == pytest.approx(
        bounds.binomial_tail(losses.sum().min(), 1500, 0.025)
    )
    line = LinearRegression().fit([[0], [1]], [0, 1])
    np.testing.assert_allclose(estimators.loss_matrix([line], [[3]], [1], loss="squared"), [[4]])


@pytest.fixture
def halves(rng):
    X = rng.normal(size=(400, 3))
    y = np.array(["a", "b", "c"])[np.digitize(X[:, 0] + rng.normal(size=400), [-0.5, 0.5])]
    return (X[:200], y[:200]), (X[200:], y[200:])


def test_the_candidates_of_a_search(halves):
    train, (X, y) = halves
    search = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1], "fit_intercept": [True]})
    for given in (search, clone(search).fit(*train)):
        found = estimators.loss_matrix(given, X, y, train=train)
        assert list(found) == ["C=0.0001, fit_intercept=True", "C=1, fit_intercept=True"]
        expected = LogisticRegression(C=1e-4).fit(*train).predict(X) != y
        np.testing.assert_array_equal(found.iloc[:, 0], expected)
    drawn = RandomizedSearchCV(LogisticRegression(), {"C": np.arange(1, 50)}, n_iter=3)
    found = estimators.loss_matrix(drawn.fit(*train), X, y, train=train)
    assert list(found) == [f"C={each['C']}" for each in drawn.cv_results_["params"]]
    for scores in (drawn, drawn.cv_results_):
        with pytest.raises(ValueError, match="cross-validation scores cannot be certified"):
            estimators.loss_matrix(scores, X, y)
    with pytest.raises(ValueError, match="the same rows"):
        estimators.loss_matrix(search, train[0][::-2], train[1][::-2], train=train)


def test_losses_on_probabilities_and_costs(halves):
    train, (X, y) = halves
    model, truth = LogisticRegression().fit(*train), np.searchsorted(["a", "b", "c"], y)
    chances, guess = model.predict_proba(X), np.searchsorted(model.classes_, model.predict(X))

    def losses(**options):
        return estimators.loss_matrix([model], X, y, **options)[:, 0]

    own = np.maximum(chances[np.arange(200), truth], 0.2)
    np.testing.assert_allclose(losses(loss="log", clip=0.2), np.log(own) / np.log(0.2))
    assert losses(loss="log", clip=0.2).max() == 1
    costs = np.array([[0, 0.1, 1], [0.2, 0, 0.3], [0.7, 0.4, 0]])
    named = pd.DataFrame(costs, list("abc"), list("abc")).iloc[::-1, [1, 0, 2]]
    np.testing.assert_array_equal(losses(loss=named), costs[truth, guess])
    expected = np.sum(costs[truth] * chances, axis=1)
    np.testing.assert_allclose(losses(loss=costs, probabilities=True), expected)
    own = losses(loss=lambda y, p: 1 - p.max(axis=1), probabilities=True)
    np.testing.assert_array_equal(own, 1 - chances.max(axis=1))
    np.testing.assert_array_equal(losses(loss=5 * costs), 5 * costs[truth, guess])
    with pytest.raises(ValueError, match="the cost matrix is"):
        losses(loss=costs[:2, :2])


@pytest.fixture
def known_split(monkeypatch):
    """The budget is charged as usual, but the rows' order does not depend on them."""
    draws_on = _classifiers.draws_on
    monkeypatch.setattr(
        _classifiers, "draws_on", lambda *given: (np.random.RandomState(0), draws_on(*given)[1])
    )


@pytest.mark.usefixtures("known_split")
@pytest.mark.parametrize("labels", [2, 3])
def test_a_tree_pays_for_its_cuts_labels_and_depth(rng, labels):
    X = pd.DataFrame(rng.random((2000, 2)), columns=["u", "v"])
    codes = (X.u > 0.5) * (1 + (X.v > 0.3)) % labels
    y = np.array(["a", "b", "c"])[np.where(rng.random(2000) < 0.1, 0, codes)]
    model = estimators.CertifiedTreeClassifier(3, bins=8, random_state=0).fit(X, y)
    aside, rest = np.split(np.random.RandomState(0).permutation(2000), [100])
    assert model.rule_.root.threshold in X.iloc[aside].to_numpy()
    errors = np.sum(model.predict(X.iloc[rest]) != y[rest])
    expected = stats.beta.isf(0.0495 / 3 / (14**3 * labels**4), errors + 1, 1900 - errors)
    assert (model.depth_, model.bound_) == (2, pytest.approx(expected))
    assert "\n" + " " * 18 + "else:" in repr(model.certificate_)


@pytest.mark.usefixtures("known_split")
@pytest.mark.parametrize("common", [1, 2, 3])
def test_a_tree_pays_for_a_label_that_only_the_rows_set_aside_have(rng, common):
    X, y = rng.random((400, 2)), np.arange(400) % common
    aside, rest = np.split(np.random.RandomState(0).permutation(400), [20])
    y[aside[:2]] = 7, 8
    model = estimators.CertifiedTreeClassifier(1, bins=4, random_state=0).fit(X, y)
    assert f"no other labels than the {common + 2} that were seen" in model.certificate_.statement
    errors = np.sum(model.predict(X[rest]) != y[rest])
    expected = stats.beta.isf(0.0495 / (6 * (common + 2) ** 2), errors + 1, 380 - errors)
    assert model.bound_ == pytest.approx(expected)


def test_the_default_tree_is_deep_and_a_small_one_keeps_its_depth(rng):
    X = rng.random((2000, 1))
    y = (12 * X[:, 0]).astype(int) % 2
    deep, small = (estimators.CertifiedTreeClassifier(*depth).fit(X, y) for depth in ([], [3]))
    assert deep.depth_ > 3 >= small.depth_
    assert deep.bound_ < 0.1 < small.bound_


RANDOMISED = {
    "deep tree": estimators.CertifiedTreeClassifier(),
    "small tree": estimators.CertifiedTreeClassifier(2, bins=4),
    "vote": estimators.BoundWeightedVote(ensemble.RandomForestClassifier(4), method="first_order"),
    "regressor": estimators.TruncatedRegressor(radius=2, sigma=1, feature_norm=2, particles=20),
}


@pytest.mark.parametrize("name", RANDOMISED)
def test_the_same_data_give_the_same_fit_and_a_seed_repeats_it(rng, name):
    X = rng.random((200, 3)).astype(np.float32)
    y = 1 * (X[:, 0] + rng.random(200) > 1)

    def fit(X, random_state=None):
        return clone(RANDOMISED[name]).set_params(random_state=random_state).fit(X, y).certificate_

    found = fit(X)
    assert found.seed == 0
    assert found.to_dict() == fit(np.asfortranarray(X, float)).to_dict()
    assert found.budget.shares[0].delta == pytest.approx(0.0005)
    assert found.budget.spent == pytest.approx(0.05)
    other = fit(X, np.random.RandomState(1))
    assert other.to_dict() == fit(X, other.seed).to_dict()
    assert {**other.to_dict(), "seed": 0} != found.to_dict()


def test_a_likely_sample_gets_a_fresh_seed():
    X, y = np.zeros((10, 1)), np.arange(10) // 5
    seeds = {estimators.CertifiedTreeClassifier().fit(X, y).certificate_.seed for _ in range(3)}
    assert len(seeds) == 3


def test_no_fixed_seed_fails_on_rows_sorted_by_label():
    """With a constant feature, the tree predicts the commoner label, and errs at 0.3."""
    X, counts = np.zeros((100, 1)), np.arange(15, 46)
    chances, rates = stats.binom.pmf(counts, 100, 0.3), []
    for seed in range(12):
        tree = estimators.CertifiedTreeClassifier(delta=0.2, random_state=seed)
        found = [tree.fit(X, np.arange(100) < count).bound_ for count in counts]
        rates.append(chances @ np.less(found, 0.3))
    assert np.mean(rates) < 0.2
    assert max(rates) < 0.4


def test_the_bags_differ_from_sample_to_sample_under_one_seed(rng):
    model = estimators.BoundWeightedVote(ensemble.RandomForestClassifier(2, random_state=5))
    bags = []
    for X in rng.random((2, 50, 1)):
        bags.append(model.fit(X, np.arange(50) // 25).estimator_.estimators_samples_[0])
        assert model.certificate_.seed == 5
    assert not np.array_equal(*bags)
