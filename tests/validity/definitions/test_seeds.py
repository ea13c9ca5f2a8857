"""Where the draws come from: the hash, its guard, and sorted tables under fixed seeds."""

import math

import numpy as np
import pytest
import textbook
from scipy import stats

import pacbound as pb
from pacbound import classes
from pacbound._inference.accounting.seeds import Summary

K18 = np.repeat(np.arange(4), [150, 30, 15, 5])
RANDOM = np.random.default_rng(49)
ERRORS = RANDOM.random((600, 40)) < np.linspace(0.2, 0.4, 40)
REAL, TASKS = ERRORS * RANDOM.random(ERRORS.shape), np.arange(600) % 6
Y, X = RANDOM.random(600) < 0.4, RANDOM.random((600, 2))
STUMPS, TREES = classes.Stumps(X, grid=[0.3, 0.6]), classes.Trees(X, 2, grid=[0.3, 0.6])

RANDOMISED = {
    **{
        method: lambda method=method, **o: pb.certify(ERRORS, method=method, **o)
        for method in ("half_sample", "win_share", "split_prior", "recursive")
    },
    "shortlist": lambda **o: pb.certify(REAL, method="shortlist", **o),
    "averaged_holdout": lambda **o: pb.certify(REAL, method="averaged_holdout", **o),
    "a draw": lambda **o: pb.certify(ERRORS, method="seeger", form="draw", **o),
    "a draw from a class": lambda **o: pb.certify(STUMPS, y=Y, method="seeger", form="draw", **o),
    "compare": lambda **o: pb.compare(ERRORS, methods=["occam", "half_sample"], **o),
    "divergence": lambda **o: pb.localized_divergence(ERRORS, beta=9, lam=90, form="draw", **o),
    "select": lambda **o: pb.select(ERRORS, np.arange(40) % 4, **o),
    "select on classes": lambda **o: pb.select([STUMPS, TREES], y=Y, **o),
    "strata": lambda **o: pb.certify(REAL, strata=TASKS, **o),
    "difference": lambda **o: pb.difference(*ERRORS.T[:2], strata=TASKS, margin=0.01, **o),
    "best_set": lambda **o: pb.best_set(ERRORS[:, :4], strata=TASKS, intervals=True, **o),
    "rank": lambda **o: pb.rank(ERRORS[:, :4], strata=TASKS, certify_leader=True, **o),
    "AUC": lambda **o: pb.certify(pb.metric(X + Y[:, None] / 3, Y, "roc_auc"), **o),
    "F1": lambda **o: pb.certify(pb.metric(ERRORS ^ Y[:, None], Y, "f1"), method="shortlist", **o),
}


@pytest.mark.parametrize("name", RANDOMISED)
def test_the_same_input_gives_the_same_answer_and_a_seed_repeats_it(name):
    call = RANDOMISED[name]
    found = call()
    assert found.seed == 0
    assert call().to_dict() == call(rng=0).to_dict() == found.to_dict()
    other = call(rng=np.random.default_rng(1))
    assert other.seed != 0
    assert call(rng=other.seed).to_dict() == other.to_dict()


@pytest.mark.parametrize("name", RANDOMISED)
def test_a_hundredth_of_delta_pays_for_the_hash(name):
    budget = RANDOMISED[name]().budget
    (share,) = (share for share in budget.shares if "hash" in share.purpose)
    assert share.delta == pytest.approx(0.00025 if name == "compare" else 0.0005)
    assert budget.spent == pytest.approx(0.05)


def test_k18():
    assert Summary(K18).log_chance == pytest.approx(-6.497433, abs=1e-6)
    two, three = (Summary(np.tile(K18, k), np.repeat(np.arange(k), 200)) for k in (2, 3))
    assert three.log_chance == pytest.approx(3 * -6.497433, abs=1e-5)
    assert (three.seed(None, 0.05), two.seed(None, 0.05) > 0, two.seed(7, 0.05)) == (0, True, 7)


def test_the_guard_is_at_two_millionths_of_delta():
    summary = Summary(np.tile(K18, 3), np.repeat(np.arange(3), 200))
    at_the_edge = math.exp(summary.log_chance) / 2e-6
    assert summary.seed(None, at_the_edge * 1.001) == 0
    assert summary.seed(None, at_the_edge * 0.999) > 0


def test_the_chance_is_the_largest_that_a_law_can_give(rng):
    codes = rng.integers(5, size=40)
    counts = np.bincount(codes)
    expected = stats.multinomial.logpmf(counts, 40, counts / 40)
    assert Summary(codes).log_chance == pytest.approx(expected)


def test_a_likely_table_gets_a_fresh_seed():
    """One fixed shuffle would otherwise carry the whole risk of these ten sorted rows."""
    x = np.arange(10) < 3
    assert len({pb.certify(x, method="averaged_holdout").seed for _ in range(3)}) == 3


def test_compare_guards_at_the_level_of_one_method():
    x = np.arange(19)[:, None] >= np.arange(1, 19)  # every row has another total
    delta = 1.5 * math.factorial(19) / 19**19 / 2e-6
    assert pb.certify(x, method="half_sample", delta=delta).seed == 0
    assert pb.compare(x, methods=["half_sample", "occam"], delta=delta).seed > 0


def test_the_guard_of_the_auc_counts_one_label_only():
    """The two labels' losses depend on each other. With one error, either's are likely."""
    values, y = np.r_[1:201, 0.5, 201:400], np.arange(400) >= 200
    assert pb.certify(pb.metric(values, y, "roc_auc")).seed > 0


def test_the_draws_change_with_the_input_and_not_with_its_form():
    def first_draw(losses):
        return textbook.draws_on(0, losses).random()

    changed = ERRORS.copy()
    changed[0, 0] ^= True
    assert first_draw(changed) != first_draw(ERRORS) == first_draw(ERRORS[:, ::-1])
    expected = pb.certify(REAL, strata=TASKS).bound
    scored = pb.certify(7 - 5 * REAL[:, ::-1], strata=TASKS, scores=True, loss_range=(2, 7))
    assert scored.bound == pytest.approx(2 + 5 * expected)


def sorted_models(rng, seed):
    x = rng.random((300, 200)) < 0.018
    return pb.certify(x[:, np.argsort(x.sum(0))], method="win_share", rng=seed).bound < 0.018


def sorted_strata(rng, seed):
    sizes = [40, 40, 60, 60, 200, 200]
    x = np.concatenate([np.sort(rng.random(size) < 0.3) for size in sizes])
    return pb.certify(x, strata=np.repeat(np.arange(6), sizes), rng=seed).bound < 0.3


def sorted_rows(rng, seed):
    x = rng.random((60, 3)) ** 2
    return pb.certify(x[np.argsort(x.sum(1))], method="shortlist", rng=seed).bound < 1 / 3


@pytest.mark.parametrize("fails", [sorted_models, sorted_strata, sorted_rows])
def test_sorted_tables_under_fixed_seeds(rng, fails):
    """Seeds 0 and 17 are two that one fixed shuffle makes fail."""
    trials, seeds = 20, [None, 0, 17, *range(1, 8)]
    failures = np.array([sum(fails(rng, seed) for _ in range(trials)) for seed in seeds])
    assert failures.max() <= stats.binom.ppf(1 - 1e-4, trials, 0.05)
    assert failures.sum() <= stats.binom.ppf(0.999, trials * len(seeds), 0.05)


def test_a_negative_seed_is_refused():
    with pytest.raises(ValueError, match="rng must not be negative"):
        pb.certify(ERRORS, method="half_sample", rng=-1)
