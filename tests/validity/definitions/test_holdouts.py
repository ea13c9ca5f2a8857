"""The average of hold-outs and its shortlist, against a plain loop over the definition."""

import itertools
import math

import naive
import numpy as np
import pytest
import textbook
from scipy import optimize

import pacbound as pb
from pacbound import kernels
from pacbound._inference.certify import holdouts

KAPPA, GAMMA, B = 0.6, 0.1, 200


def bets_of(a, b, total):
    bets = []
    for t in range(len(a)):
        ratio = a[:t].sum() / b[:t].sum() if b[:t].sum() else 0
        v = (1 / 4 + np.sum((a[:t] - ratio * b[:t]) ** 2)) / (t + 1)
        bets.append(min(1 - KAPPA, 2 / math.sqrt(total * v)))
    return np.array(bets)


def leader(a, b, subset, models):
    def loss(j):
        return a[subset, j].sum() / b[subset, j].sum() if b[subset, j].sum() else 1

    return min(models, key=loss)


def subsets_at(chances, rng):
    """The library's draws: 16 random bits for each example and subset."""
    draws = rng.bit_generator.random_raw(len(chances) * B // 4).view(np.uint16).reshape(-1, B)
    return (draws < np.round(chances * 65536)[:, None]).T


def by_definition(a, b, shortlist, rng, delta=0.05 * textbook.AFTER_THE_HASH):
    total, m = a.shape
    order, models, n = rng.permutation(total), rng.permutation(m), int(0.7 * total)
    (a, later_a), (b, later_b) = np.split(a[order], [n]), np.split(b[order], [n])
    risks = (a.sum(0) + later_a.sum(0)) / (b.sum(0) + later_b.sum(0))
    listed, leaders = models, None
    if shortlist:
        leaders = np.array([leader(a, b, s, models) for s in subsets_at(np.full(n, 0.9), rng)])
        listed = leaders[rng.integers(B, size=3)]
    j = min(listed, key=lambda j: risks[j])
    rho = 1 - (1 - np.mean(leaders == j)) ** 3 if shortlist else 1

    bets, ratio = bets_of(a[:, j], b[:, j], total), a[:, j].sum() / b[:, j].sum()

    def factors(at):
        return 1 + bets * (at * b[:, j] - a[:, j])

    added = 2 * np.std(a[:, j] - ratio * b[:, j]) / math.sqrt(total) + 1 / total
    q = np.round(KAPPA / factors(ratio + added / b[:, j].mean()) * 65536) / 65536
    led = [s for s in subsets_at(q, rng) if leader(a, b, s, models) == j]

    def excess(at):
        terms = [np.prod(np.where(s, KAPPA / q, (factors(at) - KAPPA) / (1 - q))) for s in led]
        stake = GAMMA / m * np.prod(factors(at)) + (1 - GAMMA) / B * sum(terms)
        tail = naive.gaffke_tail([*(later_a[:, j] - at * later_b[:, j]), 1 - at])
        return tail - delta * stake / rho

    return j, optimize.brentq(excess, 1e-9, 1 - 1e-9, xtol=1e-13), rho


def close_models(rng, is_binary):
    x = (0.5 * rng.random((90, 1)) + 0.5 * rng.random((90, 7))) ** 2
    x = 1.0 * (x > 0.4) if is_binary else x
    return x[:, np.argsort(x.sum(0))]


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize("method", ["averaged_holdout", "shortlist"])
def test_the_bound_at_its_defaults(rng, method, is_binary):
    rhos = []
    for seed in range(4):
        x = close_models(rng, is_binary)
        draws = textbook.draws_on(seed, x)
        chosen, bound, rho = by_definition(x, np.ones_like(x), method == "shortlist", draws)
        found = pb.certify(x, method=method, rng=seed)
        assert (found.index, found.seed, found.kind) == (chosen, seed, "hypothesis")
        assert found.empirical_risk == pytest.approx(x[:, chosen].mean())
        assert 0 <= found.bound - bound < 1e-8
        assert found.assumptions == ()
        rhos.append(rho)
    assert method != "shortlist" or min(rhos) < 0.99


@pytest.mark.parametrize("name", ["f1", "precision"])
@pytest.mark.parametrize("method", ["averaged_holdout", "shortlist"])
def test_the_winner_by_a_ratio(rng, method, name):
    y = rng.random(150) < 0.4
    predictions = y[:, None] ^ (rng.random((150, 6)) < 0.2)
    hits, errors = predictions & y[:, None], predictions != y[:, None]
    faults = 1.0 * (errors if name == "f1" else errors & predictions)
    draws = textbook.draws(3, 2 * textbook.row_totals(errors) + y)
    chosen, share, _ = by_definition(faults, faults + hits, method == "shortlist", draws)
    expected = 2 * (1 - share) / (2 - share) if name == "f1" else 1 - share
    found = pb.certify(pb.metric(predictions, y, name), method=method, rng=3)
    assert found.index == chosen
    assert 0 <= expected - found.score_bound < 1e-8


def test_the_known_values_summed_over_all_subsets():
    t = np.arange(20)
    x = np.column_stack([t % 4, t % 5]) / 8
    subsets = np.array(list(itertools.product([False, True], repeat=14)))
    totals = subsets @ x[:14]
    led = kernels.pack(subsets[totals[:, 0] <= totals[:, 1]].T)
    bets = holdouts.bet_sizes(x[:14, 0], np.ones(14), 20)
    stake = holdouts.Stake(x[:14, 0], np.ones(14), bets, np.full(14, 0.5), led, 2**14, 2)
    assert math.exp(stake.log_at(0.35)) == pytest.approx(2.124602, abs=1e-6)
    for rho, bound in [(1, 0.437191), (0.5, 0.391844)]:
        found = holdouts.bound_with(stake, x[14:, 0], np.ones(6), 0.05 / rho)
        assert found == pytest.approx(bound, abs=1e-6)


@pytest.mark.parametrize("method", ["averaged_holdout", "shortlist"])
def test_the_first_of_equal_columns_has_no_advantage(rng, method):
    x = np.tile(rng.random((60, 1)), 4)
    assert len({pb.certify(x, method=method, rng=seed).index for seed in range(30)}) == 4


@pytest.mark.parametrize("x", [[0.5], [[0.0, 1.0]], [1.0] * 9, [0.0] * 9, [[0.2, 0.3]] * 2])
@pytest.mark.parametrize("method", ["averaged_holdout", "shortlist"])
def test_the_smallest_and_the_constant_samples(method, x):
    found = pb.certify(x, method=method, rng=0)
    assert found.empirical_risk <= found.bound <= 1
    assert found.bound > 0.2
