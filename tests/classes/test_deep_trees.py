"""The deep tree, against a plain recursion and against the enumeration of its prunings."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from pacbound.classes._decision_trees import deep
from pacbound.classes._decision_trees.deep import Examples
from pacbound.estimators import CertifiedTreeClassifier, _classifiers


def log_leaf(y, labels):
    counts = np.bincount(y, minlength=labels)
    risings = special.gammaln(counts + 1 / labels) - special.gammaln(1 / labels)
    return risings.sum() - math.lgamma(len(y) + 1)


def entropy(y):
    return special.xlogy(len(y), len(y)) - special.xlogy(*[np.bincount(y)] * 2).sum()


def plain_tree(X, y, labels, looks_ahead):
    """Its log Z at kappa = 1, and its features in preorder, with None at a leaf."""
    leaf, cuts = log_leaf(y, labels), []
    for feature, x in enumerate(X.T if len(set(y)) > 1 else ()):
        own = [
            (round(entropy(y[x >= t]) + entropy(y[x < t]), 8), feature, t) for t in np.unique(x)[1:]
        ]
        cuts.append(own)
    if not (choices := sum(map(len, cuts))):
        return leaf, [None]

    def sides(cut, ahead):
        above = X[:, cut[1]] >= cut[2]
        return [plain_tree(X[rows], y[rows], labels, ahead) for rows in (above, ~above)]

    best = sorted(min(own) for own in cuts if own)[: 8 if looks_ahead else 1]
    if looks_ahead:
        best.sort(key=lambda cut: -round(sum(weight for weight, _ in sides(cut, False)), 8))
    (above, first), (below, second) = sides(best[0], looks_ahead)
    weight = np.logaddexp(leaf, above + below - math.log(choices)) - math.log(2)
    return weight, [best[0][1], *first, *second]


def grown(X, y, labels, looks_ahead):
    examples = Examples(np.ascontiguousarray(X.T, np.uint8), y, labels)
    return examples, examples.grow(np.arange(len(y)), looks_ahead=looks_ahead)


@pytest.mark.parametrize(("features", "bins", "labels"), [(1, 64, 2), (3, 3, 4), (10, 4, 3)])
def test_against_a_plain_recursion(rng, features, bins, labels):
    for _ in range(3):
        X, y = rng.integers(bins, size=(30, features)), rng.integers(labels, size=30)
        weights = []
        for looks_ahead in (False, True):
            tree = grown(X, y, labels, looks_ahead)[1]
            weight, order = plain_tree(X, y, labels, looks_ahead)
            assert [
                f if b else None for f, b in zip(tree.features, tree.belows, strict=True)
            ] == order
            assert tree.weights(1)[1][0] == pytest.approx(weight)
            weights.append(weight)
        assert weights[1] >= weights[0] - 1e-9


def xor_with_a_decoy():
    X = np.array([(a, b, a ^ b ^ (i >= 12)) for a in (0, 1) for b in (0, 1) for i in range(16)])
    return X, X[:, 0] ^ X[:, 1]


@pytest.mark.parametrize(
    ("looks_ahead", "root", "leaves", "nats"), [(False, 2, 8, 18.579930), (True, 0, 4, 11.187777)]
)
def test_the_known_answer(looks_ahead, root, leaves, nats):
    X, y = xor_with_a_decoy()
    examples, tree = grown(X, y, 2, looks_ahead)
    assert (tree.features[0], np.sum(tree.belows == 0)) == (root, leaves)
    assert -tree.weights(0.5)[1][0] == pytest.approx(nats, abs=1e-6)
    if looks_ahead:
        votes = tree.votes(0.5)[tree.leaves_of(examples.bins, np.arange(64)), y]
        assert votes == pytest.approx(0.970588, abs=1e-6)


@pytest.mark.parametrize("kappa", [0.125, 1])
def test_the_vote_is_that_of_all_the_prunings(rng, kappa):
    X, y = rng.integers(3, size=(14, 2)), rng.integers(3, size=14)
    tree = grown(X, y, 3, True)[1]
    below = tree.belows

    def leaves_under(at):
        return leaves_under(at + 1) + leaves_under(below[at]) if below[at] else [at]

    def prunings(at):
        """The weight of each, and the nodes at which it stops."""
        leaf = math.exp(log_leaf(np.repeat(range(3), tree.counts[at].astype(int)), 3))
        if not below[at]:
            return [(leaf, [at])]
        pairs, price = itertools.product(prunings(at + 1), prunings(below[at])), tree.choices[at]
        return [(leaf / 2, [at]), *((a * b / price**kappa / 2, i + j) for (a, i), (b, j) in pairs)]

    votes = np.zeros(tree.counts.shape)
    for weight, stops in prunings(0):
        for at in stops:
            votes[leaves_under(at)] += (
                weight * (tree.counts[at] + 1 / 3) / (tree.counts[at].sum() + 1)
            )
    expected = votes[below == 0] / sum(weight for weight, _ in prunings(0))
    np.testing.assert_allclose(tree.votes(kappa)[below == 0], expected)


def test_another_kappa_must_win_by_a_standard_error():
    errors = np.zeros((5, 1000), bool)
    errors[:, :100] = True
    errors[1, :10], errors[1, 100:108] = False, True  # a gain of 2, with an error of 4.2
    assert deep.chosen_kappa(errors) == 0.5
    errors[3, :5] = errors[4, :3] = False
    assert deep.chosen_kappa(errors) == 0.75


def test_a_feature_that_is_mostly_zero_keeps_its_cuts(rng):
    values = np.where(rng.random(5000) < 0.9, 0, rng.random(5000))
    for bins in (2, 7, 64):
        cuts = deep._thresholds(values, bins)
        assert len(cuts) == bins - 1
        assert np.ptp(np.bincount(np.searchsorted(cuts, values, "right"))[1:]) <= 2


@pytest.mark.parametrize(("holdout", "delta", "held"), [(0.3, 0.05, 120), (0.1, 0.2, 40)])
def test_the_bound_from_its_definition(rng, monkeypatch, holdout, delta, held):
    draws_on = _classifiers.draws_on  # it still takes its share of delta, but the split is known
    monkeypatch.setattr(
        _classifiers, "draws_on", lambda *given: (np.random.RandomState(3), draws_on(*given)[1])
    )
    X = rng.random((400, 4))
    y = np.array(["a", "b", "c"])[(X[:, 0] > 0.5) + 1 * (rng.random(400) < X[:, 1])]
    tree = CertifiedTreeClassifier(None, holdout=holdout, delta=delta, random_state=3).fit(X, y)
    rows = np.random.RandomState(3).permutation(400)[:held]
    errors = np.sum(tree.predict(X[rows]) != y[rows])
    assert tree.certificate_.empirical_risk == errors / held
    assert tree.bound_ == pytest.approx(
        stats.beta.isf(0.99 * delta, errors + 1, held - errors), abs=1e-9
    )

    # The held-out rows have no say in the tree, not even by a label or a value of their own.
    X[rows], y[rows] = 5 * rng.normal(size=(held, 4)), "d"
    other = CertifiedTreeClassifier(None, holdout=holdout, random_state=3, workers=1).fit(X, y)
    assert other.rule_.root == tree.rule_.root
    assert other.certificate_.vacuous


def test_the_defaults_hold_out_three_tenths_of_sorted_rows(rng):
    y = np.repeat(np.arange(20), 50)
    X = pd.DataFrame({"noise": rng.random(1000), "stamp": 2**60 + y})
    tree = CertifiedTreeClassifier(None, random_state=0).fit(X, y)
    assert tree.score(X, y) == 1
    assert tree.bound_ == pytest.approx(1 - 0.0495 ** (1 / 300))
    assert pickle.loads(pickle.dumps(tree)).rule_.root == tree.rule_.root


def test_a_chain_of_cuts_stops_at_a_depth_that_can_be_pickled(rng):
    kinds = rng.integers(300, size=3600)
    tree = CertifiedTreeClassifier(None, random_state=0).fit(np.eye(300)[kinds], kinds % 2)
    assert 0 < tree.depth_ <= 100
    assert pickle.loads(pickle.dumps(tree)).certificate_.to_dict()["bound"] == tree.bound_


def test_tiny_samples_and_bad_shares():
    for n in (2, 3, 8):
        tree = CertifiedTreeClassifier(None, random_state=0).fit(np.zeros((n, 1)), np.arange(n) % 2)
        assert tree.depth_ == 0
    for holdout in (0, 1, 30):
        with pytest.raises(ValueError, match="holdout must lie strictly between"):
            CertifiedTreeClassifier(None, holdout=holdout).fit([[0], [1]], [0, 1])
