"""Copied rows are refused, and rows that repeat by chance are not."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from scipy import sparse, stats
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB

from pacbound import estimators, regression, vote
from pacbound._inference.data import refutations
from pacbound._inference.data.refutations import fingerprints, refuse_copies, shares_rows

RNG = np.random.default_rng(2)
X, Y = RNG.random((600, 3)), RNG.integers(2, size=600)
SEARCH = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]})
ASSERTED = {"sigma": 1, "feature_norm": 2, "particles": 10}


def forest():
    return RandomForestClassifier(4, random_state=0)


def held_out(model):
    model.fit(RNG.random((50, 3)), Y[:50])
    return lambda X, y: estimators.certify_ensemble(model, X, y, held_out=True)


CERTIFIERS = {
    "stump": estimators.CertifiedThresholdClassifier().fit,
    "deep tree": estimators.CertifiedTreeClassifier().fit,
    "small tree": estimators.CertifiedTreeClassifier(1).fit,
    "vote": estimators.BoundWeightedVote(forest()).fit,
    "out of bag": lambda X, y: estimators.certify_ensemble(forest().fit(X, y), X, y),
    "held-out vote": held_out(forest()),
    "held-out model": held_out(GaussianNB()),
    "regressor": estimators.TruncatedRegressor(radius=1, **ASSERTED).fit,
    "regression": lambda X, y: regression.pac_bayes_truncated(
        X, y, domain=regression.Ball(1), **ASSERTED
    ),
}


@pytest.mark.parametrize("name", CERTIFIERS)
@pytest.mark.parametrize("copies", [2, 3, 8])
def test_every_certificate_refuses_copies(name, copies):
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(100), copies))
    with pytest.raises(ValueError, match=f"100 distinct rows occur {copies} times each"):
        CERTIFIERS[name](X[rows], Y[rows])
    table = pd.DataFrame(np.column_stack([X[rows], Y[rows]])).drop_duplicates()
    CERTIFIERS[name](table.iloc[:, :3], table[3].astype(int))


@pytest.mark.parametrize("name", CERTIFIERS)
def test_every_certificate_needs_one_index_without_repeats(name):
    table, y = pd.DataFrame(X[:100]), pd.Series(Y[:100])
    with pytest.raises(ValueError, match="different row labels"):
        CERTIFIERS[name](table, y.sort_values())
    rows = np.random.default_rng(0).integers(100, size=100)
    with pytest.raises(ValueError, match="repeats the label"):
        CERTIFIERS[name](table.iloc[rows], y.iloc[rows])
    CERTIFIERS[name](table, y.sort_values().reindex(table.index))


def test_a_vote_needs_an_index_without_repeats():
    predictions = pd.DataFrame(1 * (X > 0.5), index=np.arange(600) // 2)
    with pytest.raises(ValueError, match="repeats the label"):
        vote.certify(predictions, Y)
    assert vote.certify(predictions.to_numpy(), Y).bound > 0.5


def test_a_fit_without_a_bound_takes_any_rows():
    rows = np.repeat(np.arange(100), 3)
    table, y = pd.DataFrame(X).iloc[rows], pd.Series(X @ [1, 2, 3]).iloc[rows]
    assert regression.least_squares(table, y).coefficients == pytest.approx([1, 2, 3])
    assert estimators.TruncatedRegressor(particles=10).fit(table, y).score(table, y) > 0.99


COPIED = {
    "and then split": RNG.permutation(np.repeat(np.arange(600), 3))[:1350],
    "many times, and split": RNG.permutation(np.repeat(np.arange(200), 40))[:6000],
    "a tenth of them": np.repeat(np.arange(600), np.where(np.arange(600) < 60, 5, 1)),
    "a tenth appended": np.append(np.arange(600), np.arange(60)),
}


@pytest.mark.parametrize("how", COPIED)
def test_rows_that_were_copied_unevenly(how):
    with pytest.raises(ValueError, match="copied rows"):
        refuse_copies(X[COPIED[how]], Y[COPIED[how]])


def test_oversampling_before_a_certified_step():
    pipeline = make_pipeline(
        RandomOverSampler(random_state=0), estimators.CertifiedTreeClassifier()
    )
    with pytest.raises(ValueError, match="copied rows"):
        pipeline.fit(X, np.arange(600) % 10 == 0)


@pytest.mark.parametrize("kinds", [3, 40, 300, 2000, 50_000])
@pytest.mark.parametrize("decay", [0, 1])
def test_independent_rows_are_accepted_in_any_order(rng, kinds, decay):
    law = np.arange(1.0, kinds + 1) ** -decay
    for n in (100, 3000):
        rows = rng.choice(kinds, n, p=law / law.sum())
        for ordered in (rows, np.sort(rows), np.sort(rows)[::-1]):
            refuse_copies(ordered[:, None], ordered % 2)
        for cut in (n // 20, n // 2, n - n // 20):
            assert not shares_rows(*np.split(fingerprints(rows), [cut]))


def test_a_balanced_design_of_few_cells_is_accepted():
    cells = np.tile(np.indices((4, 4)).reshape(2, -1).T, (50, 1))
    assert estimators.CertifiedTreeClassifier().fit(cells, cells[:, 0] > 1).bound_ < 0.02


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine])
def test_cross_validation_on_ordinary_data(load):
    data = load(return_X_y=True, as_frame=True)
    assert cross_val_score(estimators.CertifiedTreeClassifier(), *data).mean() > 0.8


@pytest.mark.parametrize("least", refutations.LEAST_COUNTS)
@pytest.mark.parametrize("copies", [3, 8, 300])
def test_no_poisson_law_makes_a_bet_gain(copies, least):
    rates, counts = np.geomspace(1e-3, 2 * copies, 300)[:, None], np.arange(copies + 2)
    for kept in refutations.KEPT_SHARES:
        means = stats.poisson.pmf(counts, rates) @ refutations._payoffs(copies, kept, least)
        assert means.max() <= 1 + 1e-9


def test_equal_rows_have_equal_fingerprints_in_any_form():
    table = np.indices((3, 3, 3)).reshape(3, -1).T - 1
    expected = fingerprints(table)
    assert len(set(expected)) == 27
    mixed = pd.DataFrame(table).astype({0: float, 2: "Int8"})
    for form in (-1.0 * -table.astype(np.float32), sparse.csc_matrix(table), mixed, table.tolist()):
        np.testing.assert_array_equal(fingerprints(form), expected)
    for rows in (["a b", "c", "a b"], [["a"], ["b", "c"], ["a"]], 2**60 + np.array([0, 1, 0])):
        first, second, third = fingerprints(rows)
        assert first == third != second


def losses(old, new, form=np.array):
    return estimators.loss_matrix(SEARCH, form(X[new]), Y[new], train=(form(X[old]), Y[old]))


@pytest.mark.parametrize("start", [1, 150, 260])
def test_a_partial_overlap_with_train(start):
    with pytest.raises(ValueError, match="some of the same rows"):
        losses(slice(300), slice(start, start + 300))
    assert losses(slice(300), slice(300, None)).mean().item() > 0.4


def test_one_shared_row_shows_in_memory_or_in_an_index():
    with pytest.raises(ValueError, match="some of the same rows"):
        losses(slice(300), slice(299, None), np.asarray)
    table = pd.DataFrame(X)
    with pytest.raises(ValueError, match="some of the same rows"):
        estimators.loss_matrix(SEARCH, table.loc[299:], Y[299:], train=(table.loc[:299], Y[:300]))
    assert len(losses(slice(0, None, 2), slice(1, None, 2), np.asarray)) == 300
    assert len(losses(slice(300), slice(300, None), pd.DataFrame)) == 300


def test_an_overlap_of_sparse_rows():
    search = GridSearchCV(LogisticRegression(), {"C": [1]})
    table = sparse.csr_array(X)
    with pytest.raises(ValueError, match="some of the same rows"):
        estimators.loss_matrix(search, table[200:], Y[200:], train=(table[:300], Y[:300]))


def test_copies_made_before_the_split_and_after_it():
    with pytest.raises(ValueError, match="some of the same rows"):
        losses(*train_test_split(np.repeat(np.arange(600), 3), random_state=0))
    rng = np.random.default_rng(0)
    coarse, y = rng.integers(12, size=(3000, 3)).astype(float), 1 * (rng.random(3000) < 0.1)
    train = coarse[:2000], y[:2000]
    tripled = tuple(np.repeat(each, 3, axis=0) for each in train)
    resampled = [kind(random_state=0).fit_resample(*train) for kind in (RandomOverSampler, SMOTE)]
    for given in (train, tripled, *resampled):
        assert len(estimators.loss_matrix(SEARCH, coarse[2000:], y[2000:], train=given)) == 1000
