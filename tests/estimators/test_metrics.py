"""Metrics from fitted models and from searches."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

import pacbound as pb


@pytest.fixture
def split(rng):
    X = rng.normal(size=(500, 3))
    y = np.where(X[:, 0] + rng.normal(size=500) > 0.5, "ill", "well")
    return (X[:200], y[:200]), X[200:], y[200:]


@pytest.mark.parametrize("name", ["precision", "recall", "f1", "balanced_accuracy", "roc_auc"])
@pytest.mark.parametrize("positive", ["ill", "well"])
def test_fitted_models_by_a_metric(split, name, positive):
    train, X, y = split
    models = {"linear": LogisticRegression().fit(*train), "Bayes": GaussianNB().fit(*train)}
    found = pb.rank(pb.estimators.loss_matrix(models, X, y, loss=name, positive=positive))
    chances = [m.predict_proba(X)[:, int(positive == "well")] for m in models.values()]
    outputs = chances if name == "roc_auc" else np.greater(chances, 0.5)
    expected = [getattr(metrics, f"{name}_score")(y == positive, output) for output in outputs]
    assert (found.names, found.means) == (list(models), pytest.approx(expected))


@pytest.mark.filterwarnings("error")
def test_a_searchs_scoring_is_followed_on_request_and_otherwise_named(split):
    train, X, y = split
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, scoring="balanced_accuracy")
    with pytest.raises(ValueError, match="loss='balanced_accuracy'"):
        pb.estimators.loss_matrix(search, X, y, train=train)
    sample = pb.estimators.loss_matrix(search, X, y, train=train, loss=search.scoring)
    assert "true balanced accuracy" in pb.certify(sample).statement
    pb.estimators.loss_matrix(search.set_params(scoring="accuracy"), X, y, train=train)
