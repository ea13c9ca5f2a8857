"""Gaffke's bound on one risk, for examples and for clusters of them."""

import math

import naive
import numpy as np
import pytest
import textbook
from scipy import optimize

import pacbound as pb
from pacbound import experiments

DELTA = 0.05


def test_k7():
    found = pb.mean_interval([0.2] * 10, method="gaffke", side="upper")
    assert found.upper == pytest.approx(1 - 0.8 * 0.05**0.1)
    assert pb.certify([0] * 50 + [0.25] * 30 + [0.5] * 20).bound == pytest.approx(
        0.218459, abs=5e-7
    )
    totals, sizes = np.tile([[0, 1, 2, 1], [1, 2, 5, 4]], 5)
    x = np.concatenate([np.arange(size) < total for total, size in zip(totals, sizes, strict=True)])
    found = pb.certify(x, groups=np.repeat(np.arange(20), sizes), largest_group=5)
    assert (found.bound, found.empirical_risk) == pytest.approx((0.479834, 1 / 3), abs=5e-7)


def test_an_interval(rng):
    x = rng.random(60) ** 3
    found = pb.mean_interval(2 + 5 * x, method="gaffke", loss_range=(2, 7))
    lower, upper = 1 - naive.gaffke_upper(1 - x, DELTA / 2), naive.gaffke_upper(x, DELTA / 2)
    assert (found.lower, found.upper) == pytest.approx((2 + 5 * lower, 2 + 5 * upper), abs=1e-8)


def contenders(x):
    limit, risks = -math.log(DELTA / 10 / (2 * x.shape[1])) / len(x), x.mean(0)
    best = textbook.kl_upper(risks.min(), limit)
    largest = optimize.brentq(lambda r: textbook.kl_lower(r, limit) - best, best, 1 - 1e-9)
    return sum(textbook.kl_lower(r, limit) <= textbook.kl_upper(largest, limit) for r in risks)


@pytest.mark.parametrize("real", [False, True])
def test_the_winner(rng, real):
    x = (rng.random((300, 200)) < np.linspace(0.02, 0.98, 200)) * (
        1 - real * rng.random((300, 200)) / 9
    )
    assert 20 < (count := contenders(x)) < 180
    prior = rng.dirichlet(np.ones(200))
    best = np.lexsort((-prior, x.sum(0)))[0]
    found = pb.certify(x, method="gaffke")
    assert found.bound == pytest.approx(naive.gaffke_upper(x[:, best], 0.045 / count), abs=1e-9)
    assert (pb.certify(x).method == "gaffke", found.assumptions) == (real, ())
    weighted = pb.certify(x, method="gaffke", prior=prior).bound
    assert weighted == pytest.approx(naive.gaffke_upper(x[:, best], DELTA * prior[best]), abs=1e-9)


def test_it_covers_exactly_on_two_point_laws():
    """The theorem is cited, and these are its extreme cases."""
    for low, high in ((0, 1), (0.3, 1), (0.1, 0.6)):

        def certify(x, low=low, high=high):
            found = pb.certify(low + (high - low) * x, method="gaffke", delta=0.3)
            return type(
                "Rescaled", (), {"index": found.index, "bound": (found.bound - low) / (high - low)}
            )

        assert experiments.exact_failure_rate(certify, 6, steps=20) <= 0.3


@pytest.fixture
def clusters(rng):
    sizes = rng.integers(1, 7, 70)
    groups = rng.permutation(np.repeat(np.arange(70), sizes))
    x = rng.random((70, 5))[groups] + rng.random((len(groups), 5)) < np.linspace(0.6, 1.2, 5)
    totals = np.array([x[groups == g].sum(0) for g in range(70)])
    return x, np.char.add("question ", groups.astype(str)), totals, sizes


@pytest.mark.parametrize("call", [pb.certify, pb.best_set, pb.rank])
def test_clusters_that_count_alike_are_their_means(clusters, call):
    x, groups, totals, sizes = clusters
    found, expected = call(x, groups=groups).to_dict(), call(totals / sizes[:, None]).to_dict()
    for name in found.keys() - {"statement", "reading", "budget", "parameters"}:
        assert found[name] == pytest.approx(expected[name], abs=1e-9)
    assert "clusters" in found["statement"]


def test_clusters_that_count_by_their_sizes(clusters):
    (x, groups, totals, sizes), best = clusters, clusters[0].sum(0).argmin()
    options = {"groups": groups, "largest_group": 8}

    def upper(values, level):
        return naive.gaffke_upper(values, level, sizes, 8)

    found = pb.certify(x, **options)
    assert found.bound == pytest.approx(
        upper(totals[:, best], 0.045 / contenders(totals / 8)), abs=1e-9
    )
    assert (found.empirical_risk, len(found.assumptions)) == (pytest.approx(x.mean(0).min()), 1)
    gaps, found = totals[:, 1] - totals[:, 3], pb.difference(x[:, 1], x[:, 3], **options)
    assert (found.lower, found.upper) == pytest.approx(
        (-upper(-gaps, 0.025), upper(gaps, 0.025)), abs=1e-9
    )
    assert found.estimate == pytest.approx(x[:, 1].mean() - x[:, 3].mean())
    found = pb.best_set(x, **options)
    limits = [upper(totals[:, best] - totals[:, k], DELTA / 4) for k in range(5) if k != best]
    assert found.regret_bound == pytest.approx(max(limits), abs=1e-9)
    np.testing.assert_array_equal(found.indices, pb.best_set(totals / 8).indices)
    found = pb.best_set(x, intervals=True, **options)
    assert found.difference(1, 3).upper == pytest.approx(upper(gaps, DELTA / 20), abs=1e-9)
    np.testing.assert_array_equal(pb.rank(x, **options).best_rank, pb.rank(totals / 8).best_rank)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"groups": list("abbb"), "largest_group": 2},
            "cluster 'b' has 3 examples.*known in advance",
        ),
        ({"largest_group": 2}, "goes with groups="),
        ({"groups": [1, 2]}, "groups has 2 entries"),
        ({"groups": [1, 2, None, 3]}, "no missing label"),
        ({"groups": [1, 1, 2, 2], "largest_group": 2, "method": "seeger"}, "'gaffke' does"),
        ({"groups": [1, 1, 2, 2], "method": "half_sample"}, "needs 0/1"),
    ],
)
def test_bad_clusters(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pb.certify(np.eye(4), **options)
