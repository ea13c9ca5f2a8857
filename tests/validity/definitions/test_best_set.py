"""The set, the regret, the intervals, the ranks and one difference, from Gaffke's tail."""

import naive
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pacbound as pb
from pacbound import kernels

DELTA = 0.05


def sign_tests(x, level):
    """[j, k] is whether k beats j."""
    only = x.T.astype(float) @ ~x
    return (stats.binom.sf(only - 1, only + only.T, 0.5) <= level) & (only > only.T)


def gaffke_tests(x, level):
    gaps = (x[:, None] - x[:, :, None]).reshape(len(x), -1)
    tails = kernels.gaffke_tail(np.vstack([gaps, np.ones(gaps.shape[1])]))
    return tails.reshape(x.shape[1], -1) <= level


def correlated(rng, n, m, real):
    x = rng.random((n, 1)) + rng.normal(size=(n, m)) / 4 + rng.uniform(-0.2, 0.2, m)
    return x.clip(0, 1) if real else x > 0.6


@pytest.mark.parametrize("delta", [0.05, 0.9])
@pytest.mark.parametrize("shape", [(6, 2), (12, 3), (200, 40), (150, 1100)])
def test_against_all_the_sign_tests(rng, shape, delta):
    for _ in range(1 if shape[1] > 100 else 20):
        x = rng.random((shape[0], 1)) + rng.normal(size=shape) / 6 < rng.uniform(0.2, 0.6, shape[1])
        dropped = sign_tests(x, min(delta / (shape[1] - 1), 0.5)).any(1)
        np.testing.assert_array_equal(pb.best_set(x, delta=delta).indices, np.flatnonzero(~dropped))


@pytest.mark.parametrize("shape", [(12, 3), (60, 30), (150, 200)])
def test_real_losses_against_all_the_tests(rng, shape):
    """A survivor is tested against one rival only, which may keep a column but drops none."""
    extra = unbeaten = 0
    for _ in range(6):
        x = correlated(rng, *shape, True)
        kept = np.flatnonzero(~gaffke_tests(x, DELTA / (shape[1] - 1)).any(1))
        found = pb.best_set(x).indices
        assert set(kept) <= set(found)
        extra, unbeaten = extra + len(found) - len(kept), unbeaten + len(kept)
    assert extra <= 0.03 * unbeaten


@pytest.mark.parametrize("real", [False, True])
def test_the_regret(rng, real):
    for _ in range(3):
        x = 1.0 * correlated(rng, 80, 25, real)
        found, leader = pb.best_set(x), x.sum(0).argmin()
        limits = [
            naive.gaffke_upper(x[:, leader] - x[:, k], DELTA / 24)
            for k in found.indices
            if k != leader
        ]
        assert found.regret_bound == pytest.approx(max([0, *limits]), abs=1e-9)
    scaled = pb.best_set(5 - 3 * x, scores=True, loss_range=(2, 5))
    assert scaled.regret_bound == pytest.approx(3 * found.regret_bound)


def test_the_regret_is_not_always_against_the_rival_that_looks_strongest():
    x = np.column_stack([np.zeros(100), np.zeros(100), np.arange(100) < 3])
    assert pb.best_set(x).regret_bound == pytest.approx(1 - (DELTA / 2) ** 0.01)


def test_k8(k4):
    found = pb.difference(k4[:, 1], k4[:, 0])
    assert (found.estimate, found.lower, found.upper) == pytest.approx(
        (0.1, 0.033356, 0.176223), abs=5e-7
    )
    assert found.better == "b"
    assert pb.best_set(k4[:, [0, 0]]).regret_bound == pytest.approx(1 - 0.05**0.01)
    assert pb.best_set(k4[:, :1]).regret_bound == 0


def test_identical_columns_and_names():
    frame = pd.DataFrame({"a": [1] * 40, "b": [0] * 40, "twin": [1] * 40})
    assert pb.best_set(frame, scores=True).names == ["a", "twin"]
    assert pb.best_set(np.ones((3, 1))).indices.tolist() == [0]
    found = pb.best_set(frame, intervals=True)
    assert found.difference("twin", "b").to_dict() == found.difference(2, 1).to_dict()
    with pytest.raises(ValueError, match="no columns are named 'c'"):
        found.difference("a", "c")
    with pytest.raises(ValueError, match="intervals=True"):
        pb.best_set(frame).difference(0, 1)


@pytest.mark.parametrize("real", [False, True])
def test_the_intervals_the_set_and_the_regret_agree(rng, real):
    x = 1.0 * correlated(rng, 100, 8, real)
    found = pb.best_set(x, intervals=True)

    def upper(j, k):
        return naive.gaffke_upper(x[:, j] - x[:, k], DELTA / 56) if j != k else 0

    gap = found.difference(3, 1)
    assert (gap.lower, gap.upper) == pytest.approx((-upper(1, 3), upper(3, 1)), abs=1e-9)
    assert found.lower == pytest.approx([-upper(found.leader, j) for j in range(8)], abs=1e-9)
    assert found.upper == pytest.approx([upper(j, found.leader) for j in range(8)], abs=1e-9)
    assert 1 < len(found) < 8
    np.testing.assert_array_equal(found.indices, np.flatnonzero(found.lower <= 0))
    assert found.regret_bound == -found.lower.min()


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (9, 2), (100, 63), (60, 130), (40, 600)])
def test_ranks(rng, shape, real):
    m = shape[1] if shape[1] < 600 or not real else 200
    x = correlated(rng, shape[0], m, real)
    beaten = (gaffke_tests if real else sign_tests)(x, DELTA / max(m * (m - 1), 1))
    for k in range(m):
        beaten |= beaten[:, [k]] & beaten[k]
    found = pb.rank(x, workers=3)
    np.testing.assert_array_equal(found.best_rank, 1 + beaten.sum(1))
    np.testing.assert_array_equal(found.worst_rank, m - beaten.sum(0))
    np.testing.assert_allclose(pb.rank(1 - 1.0 * x, scores=True).means, 1 - x.mean(0))


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("certify_leader", [False, True])
def test_what_a_ranking_says_of_its_leader(rng, real, certify_leader):
    x = correlated(rng, 150, 20, real) * 1.0
    found = pb.rank(x, certify_leader=certify_leader)
    alone = pb.rank(x, delta=DELTA * (0.75 if certify_leader else 1))
    np.testing.assert_array_equal(found.worst_rank, alone.worst_rank)
    level, leader = DELTA / 8 / 19 if certify_leader else DELTA / 380, x.mean(0).argmin()
    rivals = [k for k in np.flatnonzero(found.best_rank == 1) if k != leader]
    regret = max(naive.gaffke_upper(x[:, leader] - x[:, k], level) for k in rivals)
    assert found.regret_bound == pytest.approx(regret, abs=1e-8)
    assert found.bound == (pb.certify(x, delta=DELTA / 8).bound if certify_leader else None)
    assert found.budget.spent == DELTA


def test_one_difference_in_the_units_given(rng):
    a, b = rng.random((2, 50)) ** [[1], [3]]
    lower, upper = -naive.gaffke_upper(b - a, DELTA / 2), naive.gaffke_upper(a - b, DELTA / 2)
    for scores, better in ((False, "b"), (True, "a")):
        found = pb.difference(2 + 3 * a, 2 + 3 * b, scores=scores, loss_range=(2, 5))
        assert (found.lower, found.upper) == pytest.approx((3 * lower, 3 * upper), abs=1e-8)
        assert (found.estimate, found.better) == (pytest.approx(3 * np.mean(a - b)), better)
    with pytest.raises(ValueError, match="one column each, of one length"):
        pb.difference(a, b[1:])
    with pytest.raises(ValueError, match="b must lie in loss_range"):
        pb.difference(a, 2 * b)


@pytest.mark.parametrize("function", [pb.rank, pb.best_set])
def test_the_regret_meets_every_model_that_can_be_first(function):
    """The runner-up is the leader's twin, and the third model is the one that may be far better."""
    x = np.zeros((100, 3))
    x[:20, :2], x[20:41, 2] = 1, 1
    level = DELTA / 6 if function is pb.rank else DELTA / 2
    expected = naive.gaffke_upper(x[:, 0] - x[:, 2], level)
    assert function(x).regret_bound == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("function", [pb.rank, pb.best_set])
def test_the_regret_of_clusters_that_count_by_their_sizes(rng, function):
    groups, x = rng.integers(40, size=120), rng.random((120, 2))
    found = function(x, groups=groups, largest_group=12)
    gaps = np.bincount(groups, x[:, found.leader] - x[:, 1 - found.leader])
    terms = np.append(
        gaps - found.regret_bound * np.bincount(groups), 12 * (1 - found.regret_bound)
    )
    assert kernels.gaffke_tail(terms) == pytest.approx(
        DELTA / 2 if function is pb.rank else DELTA, rel=1e-5
    )


@pytest.mark.parametrize("scores", [False, True])
@pytest.mark.parametrize(("only_a", "only_b"), [(0, 0), (9, 5), (2, 6), (20, 2), (2, 20)])
def test_a_model_is_called_better_only_if_the_interval_says_so(only_a, only_b, scores):
    a, b = np.repeat([[1, 0], [0, 1], [0, 0]], [only_a, only_b, 70], axis=0).T
    found = pb.difference(a, b, scores=scores)
    higher, lower = ("a", "b") if scores else ("b", "a")
    assert found.better == {(20, 2): higher, (2, 20): lower}.get((only_a, only_b))
    assert (found.lower <= 0 <= found.upper) == (found.better is None)


def test_a_ranking_says_when_the_leader_is_proved_best():
    assert "the leader is the best" in pb.rank([[0, 1]] * 50).statement


def test_one_of_two_equal_models_is_ruled_out_at_most_at_delta():
    """The exact chance, where the two disagree on every example."""
    n, wins = 100, np.arange(101)
    tables = (np.c_[np.arange(n) < k, np.arange(n) >= k] for k in wins)
    is_ruled_out = [pb.rank(x).best_rank.max() > 1 for x in tables]
    assert 0.03 < stats.binom.pmf(wins, n, 0.5) @ is_ruled_out <= DELTA


@pytest.mark.parametrize("scores", [False, True])
@pytest.mark.parametrize("strata", [None, np.arange(400) % 2])
def test_a_later_difference_is_in_the_units_of_one_made_in_advance(rng, scores, strata):
    x = pd.DataFrame(1 + 4 * (rng.random((400, 2)) < [0.7, 0.4]), columns=["old", "new"])
    options = {"scores": scores, "loss_range": (1, 5), "strata": strata}
    later = pb.best_set(x, intervals=True, **options).difference("old", "new")
    direct = pb.difference(x["old"], x["new"], **options)
    close = 1e-9 if strata is None else 0.1  # each has its own shuffle
    assert (later.lower, later.upper) == pytest.approx((direct.lower, direct.upper), abs=close)
    assert (later.estimate, *later.means) == pytest.approx((direct.estimate, *direct.means))
    for field in ("better", "names", "n_examples", "delta"):
        assert getattr(later, field) == getattr(direct, field)
    assert repr(later).splitlines()[1:3] == repr(direct).splitlines()[1:3]


def test_integers_that_float64_would_round_are_refused_in_a_narrow_range():
    start = 2**60
    a, b = start + np.arange(100), start + np.arange(100) + 20
    with pytest.raises(ValueError, match="a must be exact in float64"):
        pb.difference(a, b, loss_range=(start, start + 1024))
    assert pb.difference(a, b, loss_range=(0, 2**61)).better is None


def test_the_regret_over_small_clusters_is_not_against_the_strongest_rival_alone():
    x = np.column_stack([np.zeros(100), np.zeros(100), np.arange(100) < 3])
    found = pb.best_set(x, groups=np.arange(100), largest_group=10)
    expected = naive.gaffke_upper(np.zeros(100), DELTA / 2, np.ones(100), 10)
    assert found.regret_bound == pytest.approx(expected)


def test_a_later_difference_is_at_the_level_that_was_paid(rng):
    found = pb.best_set(correlated(rng, 80, 4, True), intervals=True, delta=0.001)
    other = (found.leader + 1) % 4
    gap = found.difference(other, found.leader)
    assert (gap.lower, gap.upper) == (found.lower[other], found.upper[other])
