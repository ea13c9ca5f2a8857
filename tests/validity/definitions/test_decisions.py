"""A verdict against a margin, the planning of a sample's size, and each model's own interval."""

import naive
import numpy as np
import pytest
from scipy import stats

import pacbound as pb
from pacbound import bounds


def pair(only_a, only_b, n):
    """So many errors of each model alone."""
    rows = np.arange(n)
    return 1.0 * (rows < only_a), 1.0 * (rows >= n - only_b)


@pytest.mark.parametrize("scores", [False, True])
@pytest.mark.parametrize("errors", [(10, 10), (5, 30), (30, 5)])
def test_the_verdict_turns_where_a_limit_at_the_whole_delta_meets_the_margin(errors, scores):
    a, b = pair(*errors, 120)
    most, least = naive.gaffke_upper(b - a, 0.05), -naive.gaffke_upper(a - b, 0.05)
    given = (5 - 4 * a, 5 - 4 * b) if scores else (1 + 4 * a, 1 + 4 * b)
    for margin in {0, *(max(4 * end + step, 0) for end in (least, most) for step in (-1e-6, 1e-6))}:
        found = pb.difference(*given, margin=margin, scores=scores, loss_range=(1, 5))
        verdict = "pass" if 4 * most <= margin else "fail" if 4 * least > margin else "undecided"
        assert (found.verdict, found.margin, found.budget.spent) == (verdict, margin, 0.05)
        shortfall = (found.lower, found.upper) if scores else (-found.upper, -found.lower)
        assert shortfall == pytest.approx((min(4 * least, margin), max(4 * most, margin)), abs=1e-7)
        assert (found.examples_needed is not None) <= (verdict == "undecided")


def test_without_a_margin_there_is_no_verdict():
    found = pb.difference(*pair(5, 30, 120)).to_dict()
    assert (found["verdict"], found["margin"], found["examples_needed"]) == (None, None, None)
    assert (found["means"], found["n_examples"]) == (pytest.approx([5 / 120, 30 / 120]), 120)


@pytest.mark.parametrize("margin", [-0.01, np.nan, np.inf])
def test_a_bad_margin(margin):
    with pytest.raises(ValueError, match="margin must"):
        pb.difference([0, 1], [1, 0], margin=margin)


@pytest.mark.parametrize(
    ("errors", "verdict"), [((10, 10), "pass"), ((5, 15), "fail"), ((0, 0), "pass")]
)
def test_the_estimated_size_settles_about_four_samples_of_five(rng, errors, verdict):
    found = pb.difference(*pair(*errors, 100), margin=0.02 if errors == (0, 0) else 0.05)
    assert (found.verdict, "an estimate" in repr(found)) == ("undecided", True)
    n, chances = found.examples_needed, np.append(errors, 100 - sum(errors)) / 100
    counts = rng.multinomial(n, chances, 150)[:, :2]
    settled = [pb.difference(*pair(*c, n), margin=found.margin).verdict == verdict for c in counts]
    assert n == 150 if errors == (0, 0) else 0.68 < np.mean(settled) < 0.92
    assert np.mean(settled) > 0.68


def test_a_gap_on_the_margin_is_never_settled():
    found = pb.difference(*pair(9, 9, 100), margin=0)
    assert (found.verdict, found.examples_needed) == ("undecided", None)
    assert "no number of examples" in repr(found)


@pytest.mark.parametrize(
    ("bound", "risk", "models"), [(0.1, 0.04, 1), (0.3, 0.2, 50), (0.01, 0, 1)]
)
def test_the_examples_for_a_bound(rng, bound, risk, models):
    def power(n):
        counts = np.arange(n + 1)
        is_enough = bounds.binomial_tail(counts, n, 0.05 / models) <= bound
        return stats.binom.pmf(counts, n, risk) @ is_enough

    n = pb.examples_needed(bound=bound, risk=risk, models=models)
    assert power(n) >= 0.8 > max(map(power, range(n - 25, n)))
    samples = (rng.random((n, 1)) < np.append(risk, [1] * (models - 1)) for _ in range(400))
    reached = [pb.certify(x, method="occam").bound <= bound for x in samples]
    assert np.mean(reached) == pytest.approx(power(n), abs=0.06)


@pytest.mark.parametrize(("gap", "disagreement", "power"), [(0.1, 0.3, 0.8), (0.05, 0.05, 0.5)])
def test_the_examples_for_a_gap(rng, gap, disagreement, power):
    n = pb.examples_needed(gap=gap, disagreement=disagreement, power=power)
    chances = [(disagreement - gap) / 2, (disagreement + gap) / 2, 1 - disagreement]
    counts = rng.multinomial(n, chances, 400)[:, :2]
    proved = [pb.difference(*pair(*c, n)).better == "a" for c in counts]
    assert np.mean(proved) == pytest.approx(power, abs=0.07)

    def exact(n, level):
        lost, won = np.indices((n + 1, n + 1))
        mass = stats.binom.pmf(lost + won, n, disagreement)
        mass *= stats.binom.pmf(lost, lost + won, chances[0] / disagreement)
        return mass[stats.binom.cdf(lost, lost + won, 0.5) <= level].sum()

    assert exact(n, 0.025) >= power > exact(n - 1, 0.025)
    n = pb.examples_needed(gap=gap, disagreement=disagreement, power=power, models=4)
    assert exact(n, 0.05 / 12) >= power > exact(n - 1, 0.05 / 12)


def test_a_tiny_gap_needs_what_the_normal_law_says():
    normal = 0.2 * (stats.norm.isf(0.025) + stats.norm.ppf(0.8)) ** 2 / 1e-8
    assert pb.examples_needed(gap=1e-4, disagreement=0.2) == pytest.approx(normal, 1e-3)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, TypeError),
        ({"gap": 0.1}, TypeError),
        ({"gap": 0.1, "disagreement": 0.2, "risk": 0.1}, TypeError),
        ({"gap": 0.3, "disagreement": 0.2}, ValueError),
        ({"gap": 0, "disagreement": 0.2}, ValueError),
        ({"bound": 0.1, "risk": 0.1}, ValueError),
        ({"bound": 1e-20, "risk": 0}, ValueError),
        ({"bound": 0.2, "risk": 0.1, "power": 1}, ValueError),
    ],
)
def test_a_plan_that_cannot_be_made(options, error):
    with pytest.raises(error):
        pb.examples_needed(**options)


@pytest.mark.parametrize("certify_leader", [False, True])
def test_the_intervals_take_half_of_delta_from_the_ranks(rng, certify_leader):
    x = rng.random((300, 5)) < np.linspace(0.1, 0.4, 5)
    found = pb.rank(x, intervals=True, certify_leader=certify_leader)
    alone = pb.rank(x, delta=0.025, certify_leader=certify_leader)
    assert found.regret_bound == alone.regret_bound
    assert found.bound == (min(alone.bound, found.upper[found.leader]) if certify_leader else None)
    assert (found.best_rank.tolist(), alone.lower) == (alone.best_rank.tolist(), None)
    for errors, lower, upper in zip(x.sum(0).tolist(), found.lower, found.upper, strict=True):
        assert upper == pytest.approx(naive.binomial_upper(errors, 300, 0.0025))
        assert lower == pytest.approx(1 - naive.binomial_upper(300 - errors, 300, 0.0025))


def test_the_intervals_of_real_scores_in_clusters_that_count_by_size(rng):
    x, groups = 1 + 4 * rng.random((120, 2)), np.sort(rng.integers(45, size=120))
    options = {"scores": True, "loss_range": (1, 5), "groups": groups, "largest_group": 9}
    found = pb.rank(x, intervals=True, **options)
    for j in range(2):
        least = pb.certify(x[:, j], delta=0.025 / 4, **options).score_bound
        most = pb.certify(x[:, j], delta=0.025 / 4, **options | {"scores": False}).bound
        assert (found.lower[j], found.upper[j]) == pytest.approx((least, most))
