"""Precision, recall, F1, balanced accuracy and the AUC, each from its definition."""

import itertools
import pickle

import naive
import numpy as np
import pandas as pd
import pytest
import textbook
from scipy import optimize
from sklearn import metrics

import pacbound as pb

NAMES = ["precision", "recall", "f1", "balanced_accuracy", "roc_auc"]
OUTCOMES = np.array(list(itertools.product([0, 1], repeat=3)))  # the label and two predictions
KNOWN = np.repeat(OUTCOMES, [100, 5, 10, 5, 5, 5, 15, 55], axis=0)


def classifiers(rng, name, n=400, noises=(0.5, 0.55, 1.0, 3.0)):
    """With the rows sorted by label and by score."""
    y = np.sort(rng.random(n) < 0.3)
    values = np.round(y[:, None] + rng.normal(size=(n, len(noises))) * noises, 1)
    values = values[np.lexsort((values[:, 0], y))]
    return (values if name == "roc_auc" else values > 0.5), y


def parts(name, y, predicted):
    """The numerator and the denominator of one less the metric."""
    hits, false_alarms, misses = y * predicted, (1 - y) * predicted, y * (1 - predicted)
    if name == "f1":
        return false_alarms + misses, 2 * hits + false_alarms + misses
    return false_alarms, hits + false_alarms


def loss_limits(name, y, predicted, level):
    a, b = parts(name, y, predicted)
    faults, counted = int(a.sum()), int(np.count_nonzero(b))
    shares = 1 - naive.binomial_upper(counted - faults, counted, level)
    shares = np.array([shares, naive.binomial_upper(faults, counted, level)])
    return shares / (2 - shares) if name == "f1" else shares


def gap_limit(name, y, first, second, level):
    """On the first's loss less the second's."""
    rows = np.concatenate([np.column_stack([y, first, second]), OUTCOMES])
    (a1, b1), (a2, b2) = (parts(name, rows[:, 0], rows[:, j]) for j in (1, 2))
    edges = np.linspace(*loss_limits(name, 1 * y, 1 * second, level / 20), 33)

    def root(cell):
        def excess(m):
            terms = np.max([a1 - a2 - s * (b1 - b2) - m * b1 for s in cell], axis=0)
            return pb.kernels.gaffke_tail([*terms[:-8], terms[-8:].max()]) - 0.9 * level

        return optimize.brentq(excess, -1, 1, xtol=1e-12)

    return max(map(root, itertools.pairwise(edges)))


def test_the_known_values():
    sample = pb.metric(KNOWN[:, 1:], KNOWN[:, 0], "f1")
    assert pb.certify(sample[0]).score_bound == pytest.approx(0.789541, abs=1e-6)
    assert pb.difference(sample[1], sample[0], delta=0.1).upper == pytest.approx(0.029378, abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_the_estimates_are_scikit_learns(rng, name):
    predictions, y = classifiers(rng, name)
    expected = [getattr(metrics, f"{name}_score")(y, column) for column in predictions.T]
    sample = pb.metric(pd.DataFrame(predictions, columns=list("abcd")), y, name)
    found = pb.certify(sample, rng=0)
    assert (found.name, found.assumptions) == ("abcd"[np.argmax(expected)], ())
    assert found.empirical_score == pytest.approx(max(expected))
    assert max(expected) - 0.15 < found.score_bound < max(expected)
    assert f"its true {sample._metric.title} is at least" in found.statement
    np.testing.assert_allclose(pb.rank(sample).means, expected)
    np.testing.assert_allclose(pb.best_set(sample).empirical_scores, expected)
    apart = pb.difference(*(pb.metric(predictions[:, j], y, name) for j in (0, 3)), rng=1)
    assert (apart.estimate, apart.better) == (pytest.approx(expected[0] - expected[3]), "a")
    assert pb.difference(sample["a"], sample["d"], rng=1).lower == apart.lower


@pytest.mark.parametrize("name", ["precision", "f1"])
def test_a_ratio_pays_for_every_model_and_each_end(rng, name):
    predictions, y = classifiers(rng, name)
    sample = pb.metric(predictions, y, name)
    found = pb.certify(sample)
    assert found.bound == pytest.approx(
        loss_limits(name, y, predictions[:, found.index], 0.0125)[1]
    )
    ranking = pb.rank(sample, intervals=True)
    for j in range(4):
        expected = 1 - loss_limits(name, y, predictions[:, j], 0.025 / 8)
        assert (ranking.upper[j], ranking.lower[j]) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["precision", "f1"])
def test_differences_sets_and_ranks_of_ratios(rng, name):
    predictions, y = classifiers(rng, name, 250, (0.4, 0.45, 3.0))
    sample = pb.metric(predictions, y, name)

    def limit(j, k, level):
        return gap_limit(name, y, predictions[:, j], predictions[:, k], level)

    found = pb.difference(sample[0], sample[1])
    assert (-found.lower, found.upper) == pytest.approx((limit(0, 1, 0.025), limit(1, 0, 0.025)))
    kept = pb.best_set(sample, intervals=False)
    assert kept.indices.tolist() == [0, 1]
    assert kept.regret_bound == pytest.approx(limit(kept.leader, 1 - kept.leader, 0.025))
    assert pb.rank(sample).best_rank.tolist() == [1, 1, 3]
    stored = pickle.loads(pickle.dumps(pb.best_set(sample, intervals=True)))
    assert -stored.difference(0, 2).lower == pytest.approx(limit(0, 2, 0.05 / 6))


@pytest.mark.parametrize("name", ["precision", "f1"])
def test_a_ratio_is_beaten_exactly_where_its_limit_is_negative(rng, name):
    verdicts = set()
    for noise in np.linspace(0.5, 1.1, 12):
        sample = pb.metric(*classifiers(rng, name, 300, (0.5, noise)), name)
        is_proved = pb.difference(sample[0], sample[1], delta=0.1).better is not None
        assert (len(pb.best_set(sample)) == 1) == is_proved
        verdicts.add(is_proved)
    assert verdicts == {False, True}


def test_recall_and_balanced_accuracy_are_means_by_label(rng):
    predictions, y = classifiers(rng, "recall")
    is_right = predictions == y[:, None]
    recall, balanced = (pb.metric(predictions, y, name) for name in NAMES[1::2])
    assert pb.certify(recall).bound == pb.certify(is_right[y], scores=True).bound
    assert pb.select(recall).index == pb.select(is_right[y], scores=True).index
    expected = pb.certify(is_right, scores=True, strata=y, rng=0)
    assert pb.certify(balanced, rng=0).bound == expected.bound


@pytest.mark.parametrize("flip", [False, True])
def test_the_auc_by_its_blocks(rng, flip):
    values, y = classifiers(rng, "roc_auc", 130)
    values, y = (-values, ~y) if flip else (values, y)
    sample = pb.metric(values, y, "roc_auc")
    found = pb.certify(sample, rng=6)
    shuffler = textbook.draws_on(6, (1 - sample.values)[y == (2 * y.sum() > len(y))])
    rare, common = (shuffler.permutation(np.flatnonzero(y != x)) for x in (flip, not flip))
    blocks = [np.concatenate(block) for block in naive.cut_into_rounds([rare, common])]
    losses = [1 - metrics.roc_auc_score(y[rows], values[rows, found.index]) for rows in blocks]
    level = 0.05 * textbook.AFTER_THE_HASH / 4
    assert found.bound == pytest.approx(naive.gaffke_upper(np.array(losses), level), 1e-7)


@pytest.mark.parametrize("name", NAMES)
def test_labels_by_name(rng, name):
    predictions, y = classifiers(rng, name)
    words = np.array(["ham", "spam"])
    spelled = predictions if name == "roc_auc" else words[1 * predictions]
    expected = pb.certify(pb.metric(predictions, y, name), rng=0).bound
    for given in (spelled, predictions):
        assert (
            pb.certify(pb.metric(given, words[1 * y], name, positive="spam"), rng=0).bound
            == expected
        )


def test_balanced_accuracy_on_many_labels(rng):
    y = rng.choice(list("abc"), 600, p=[0.8, 0.1, 0.1])
    predicted = np.where(rng.random(600) < 0.8, y, "a")
    found = pb.certify(pb.metric(predicted, y, "balanced_accuracy"))
    assert found.empirical_score == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert found.assumptions == ("no other labels than the 3 that were seen",)


def test_a_model_that_flags_nothing_has_no_precision_to_certify():
    sample = pb.metric([[0, 1], [0, 0], [0, 1]] * 30, [1, 0, 1] * 30, "precision")
    found = pb.certify(sample[0])
    assert (found.empirical_score, found.score_bound, found.vacuous) == (0, 0, True)
    assert pb.certify(sample).index == 1
    assert pb.difference(sample[0], sample[1]).better is None


@pytest.mark.parametrize("name", ["precision", "f1", "balanced_accuracy", "roc_auc"])
def test_what_needs_a_mean_explains_its_refusal(rng, name):
    sample = pb.metric(*classifiers(rng, name), name)
    calls = [
        lambda: pb.select(sample),
        lambda: pb.compare(sample),
        lambda: pb.mean_interval(sample[0], method="gaffke"),
        lambda: pb.Race(4, scores=True).update(sample),
        lambda: pb.certify_unbounded(sample, moment=1),
        lambda: pb.certify_threshold(sample[0], np.arange(400) % 2, control="miss_rate", level=0.5),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="is no mean; certify, difference"):
            call()
    with pytest.raises(ValueError, match="these apply: auto, occam"):
        pb.certify(sample, method="seeger")
    for option in ({"groups": np.arange(400)}, {"strata": [0] * 400}, {"stratum_weights": "size"}):
        with pytest.raises(ValueError, match="no bound on"):
            pb.rank(sample, **option)
        with pytest.raises(ValueError, match="no bound on"):
            pb.difference(sample[0], sample[1], **option)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.3, 0.8], [0, 1], "f1"), "not probabilities"),
        (([0, 2], [0, 1], "f1"), "unless positive="),
        (([0, 1], [1, 2], "f1"), "unless positive="),
        (([0, 1], [0, 0], "recall"), "no positive example"),
        (([0, 1], [1, 1], "roc_auc"), "no negative example"),
        (([0, np.nan], [0, 1], "roc_auc"), "NaN"),
        (([0, 1], [1, 1], "balanced_accuracy"), "two labels"),
        (([0, 1, 1], [0, 1], "f1"), "one per row"),
        (([0, 1], [0, 1], "f1_macro"), "name must be one of"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        pb.metric(*arguments)


def test_a_difference_needs_one_metric_on_one_set_of_labels():
    f1 = pb.metric([0, 1, 1], [0, 1, 0], "f1")
    for other, message in [
        (pb.metric([0, 1, 1], [0, 1, 0], "precision"), "one metric"),
        ([0, 1, 1], "one metric"),
        (pb.metric([0, 1, 1], [0, 1, 1], "f1"), "same labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            pb.difference(f1, other)
