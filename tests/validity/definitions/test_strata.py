"""The four bounds on a weighted mean of strata, and what the functions build from them."""

import itertools
import math

import naive
import numpy as np
import pandas as pd
import pytest
import textbook

import pacbound as pb
from pacbound._inference.designs.stratified import rounds_limits

SIZES = {"rounds": [40, 55, 130, 41, 70], "blocks": [40, 120], "hoeffding": [2, 60, 45]}
pytestmark = pytest.mark.filterwarnings("ignore:tiny strata")


def sample(rng, sizes, models=4, is_binary=False):
    """Rows sorted by stratum and by result, as a file may have them."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.random((len(labels), 1)) / 2 + rng.random((len(labels), models)) / 4
    x = (x + labels[:, None] % 2 / 10 + np.linspace(0, 0.15, models)).clip(0, 1)
    order = np.lexsort((x[:, 0], labels))
    return (1.0 * (x > 0.5) if is_binary else x)[order], labels[order]


def shuffle(seed, x, labels):
    return textbook.draws_on(seed, x, labels).permutation(len(x))


def shuffled_strata(values, labels, order):
    return [values[order][labels[order] == h] for h in np.unique(labels)]


def limit(form, values, labels, level, order, weights=None):
    """For values in [0, 1]."""
    strata = shuffled_strata(values, labels, order)
    weights = np.full(len(strata), 1 / len(strata)) if weights is None else weights
    if form != "hoeffding":
        level *= textbook.AFTER_THE_HASH
    if form == "rounds":
        return naive.rounds_limit(strata, weights, level)
    if form == "blocks":
        means = [weights @ [x.mean() for x in parts] for parts in naive.cut_into_rounds(strata)]
        return naive.gaffke_upper(np.array(means), level)
    spread = math.sqrt(np.sum(weights**2 / [len(x) for x in strata]))
    return weights @ [x.mean() for x in strata] + spread * math.sqrt(math.log(1 / level) / 2)


def gap_limit(form, first, second, labels, level, order):
    return 2 * limit(form, (1 + first - second) / 2, labels, level, order) - 1


def macro(x, labels):
    return pd.DataFrame(x).groupby(labels).mean().mean().to_numpy()


def test_the_known_values():
    strata, weights = [1.0 * (np.arange(40) % 4 == 0), 1.0 * (np.arange(120) % 10 == 0)], [0.5] * 2
    rounds = naive.cut_into_rounds(strata)
    assert naive.final_wealths(strata, weights, [0.25], 0.05) == pytest.approx([0.233878], abs=1e-6)
    row, dealt = (
        np.concatenate([x for parts in rounds for x in parts])[None],
        np.tile([1, 3], (40, 1)),
    )
    found = rounds_limits(lambda _: row, 1, dealt, np.array(weights), 0.05, None, 1)
    assert found == pytest.approx([0.276372], abs=1e-6)
    assert naive.rounds_limit(strata, np.array(weights), 0.05) == pytest.approx(0.276372, abs=1e-6)
    blocks = [(first.mean() + second.mean()) / 2 for first, second in rounds]
    assert naive.gaffke_upper(np.array(blocks), 0.05) == pytest.approx(0.267054, abs=1e-6)


@pytest.mark.parametrize("sizes", [[1], [3, 300], [9, 1, 140, 2], [12, 17, 29]])
@pytest.mark.parametrize("kind", ["real", "zeros", "ones"])
def test_the_kernel_against_its_twin(backend, rng, sizes, kind):
    draw = {"real": rng.random, "zeros": np.zeros, "ones": np.ones}[kind]
    strata, weights = list(map(draw, sizes)), rng.dirichlet(np.ones(len(sizes)))
    rounds = naive.cut_into_rounds(strata)
    row = np.concatenate([x for parts in rounds for x in parts])[None]
    dealt = np.array([list(map(len, parts)) for parts in rounds])
    expected = naive.rounds_limit(strata, weights, 0.2)
    assert rounds_limits(lambda _: row, 1, dealt, weights, 0.2, None, 1) == pytest.approx(
        [expected]
    )
    for target in (expected - 1e-6, expected + 1e-6, expected / 2, (1 + expected) / 2):
        (found,) = rounds_limits(lambda _: row, 1, dealt, weights, 0.2, target, 1)
        assert (found <= target, found >= expected - 1e-12) == (expected <= target, True)


@pytest.mark.parametrize("form", SIZES)
def test_certify_pays_for_every_model(rng, form):
    x, labels = sample(rng, SIZES[form])
    found = pb.certify(x, strata=labels, rng=5)
    assert (found.parameters, found.index) == ({"form": form}, macro(x, labels).argmin())
    assert found.empirical_risk == pytest.approx(macro(x, labels).min())
    assert found.bound == pytest.approx(
        limit(form, x[:, found.index], labels, 0.05 / 4, shuffle(5, x, labels)), 1e-7
    )
    assert found.seed == (None if form == "hoeffding" else 5)
    assert f"each of {len(SIZES[form])} independent strata" in found.statement


def test_certify_with_a_prior_and_weights_by_name(rng):
    x, labels = sample(rng, SIZES["rounds"])
    weights, names = np.array([2, 3, 5, 2, 4]), np.array(list("edcba"))
    options = {"strata": names[labels], "rng": 1, "prior": [0, 0.1, 0.6, 0.3]}
    found = pb.certify(x, stratum_weights=dict(zip(names, weights, strict=True)), **options)
    expected = limit(
        "rounds", x[:, 1], names[labels], 0.005, shuffle(1, x, names[labels]), weights[::-1] / 16
    )
    assert (found.index, found.bound) == (1, pytest.approx(expected))
    assert pb.certify(x, stratum_weights=pd.Series(weights, names), **options).bound == found.bound


@pytest.mark.parametrize("form", SIZES)
def test_every_form_follows_the_weights(rng, form):
    x, labels = sample(rng, SIZES[form], 1)
    weights = np.linspace(1.5, 1, len(SIZES[form]))
    found = pb.certify(x, strata=labels, stratum_weights=dict(enumerate(weights)), rng=3)
    assert found.parameters == {"form": form}
    expected = limit(form, x[:, 0], labels, 0.05, shuffle(3, x, labels), weights / weights.sum())
    assert found.bound == pytest.approx(expected, 1e-7)


def test_zeros_and_ones_that_count_alike_have_the_binomial_bound(rng):
    x, labels = sample(rng, SIZES["hoeffding"], is_binary=True)
    found = pb.certify(x, strata=labels, stratum_weights="size")
    assert found.bound == pytest.approx(naive.binomial_upper(int(x.sum(0).min()), 107, 0.05 / 4))
    assert "0/1 losses on every example" in found.statement
    assert pb.certify(x, strata=labels).parameters == {"form": "hoeffding"}


def test_the_binomial_bound_is_an_error_above_the_count():
    """499 examples always err, and one with a chance of 0.949: the plain bound then fails."""
    found = pb.certify(np.arange(500) > 0, strata=np.arange(500))
    assert found.bound >= (499 + 0.949) / 500 > naive.binomial_upper(499, 500, 0.05)


@pytest.mark.parametrize("form", SIZES)
def test_a_difference(rng, form):
    x, labels = sample(rng, SIZES[form], 2)
    found = pb.difference(*x.T, strata=labels, rng=2)
    totals = textbook.row_totals(x)
    rows = totals * (totals + 1) // 2 + textbook.row_totals(x[:, 0])
    order = textbook.draws(2, rows, labels).permutation(len(x))
    assert found.upper == pytest.approx(gap_limit(form, *x.T, labels, 0.025, order), abs=1e-7)
    assert -found.lower == pytest.approx(
        gap_limit(form, *x.T[::-1], labels, 0.025, order), abs=1e-7
    )
    np.testing.assert_allclose(found.means, macro(x, labels))


@pytest.mark.parametrize("form", ["rounds", "blocks"])
def test_sets_ranks_and_intervals(rng, form):
    x, labels = sample(rng, SIZES[form], 6)
    leader, order = macro(x, labels).argmin(), shuffle(4, x, labels)

    def limits(level):
        found = np.zeros((6, 6))
        for j, k in itertools.permutations(range(6), 2):
            found[j, k] = gap_limit(form, x[:, j], x[:, k], labels, level, order)
        return found, (found <= 0) & ~np.eye(6, dtype=bool)

    upper, beats = limits(0.05 / 5)
    found = pb.best_set(x, strata=labels, rng=4)
    assert found.indices.tolist() == np.flatnonzero(~beats.any(axis=0)).tolist()
    assert 1 < len(found) < 6
    assert found.regret_bound == pytest.approx(upper[leader, found.indices].max(), abs=1e-7)

    upper, beats = limits(0.05 / 30)
    found = pb.best_set(x, strata=labels, intervals=True, rng=4)
    gap = found.difference(2, 4)
    assert (gap.lower, gap.upper) == pytest.approx((-upper[4, 2], upper[2, 4]), abs=1e-7)

    ranking = pb.rank(x, strata=labels, intervals=True, rng=4)
    upper, beats = limits(0.025 / 30)
    beats = (np.linalg.matrix_power(np.eye(6) + beats, 6) > 0) & ~np.eye(6, dtype=bool)
    assert ranking.best_rank.tolist() == (1 + beats.sum(axis=0)).tolist()
    assert ranking.worst_rank.tolist() == (6 - beats.sum(axis=1)).tolist()
    for j in (0, 5):
        assert ranking.upper[j] == pytest.approx(limit(form, x[:, j], labels, 0.025 / 12, order))
        assert ranking.lower[j] == pytest.approx(
            1 - limit(form, 1 - x[:, j], labels, 0.025 / 12, order)
        )


def test_a_model_is_dropped_exactly_where_its_limit_passes_zero(rng):
    x, labels = sample(rng, SIZES["rounds"], 2)
    x, verdicts = 0.8 * x[:, :1] + 0.02 * rng.random(x.shape), set()
    for handicap in np.linspace(0, 0.06, 21):
        pair = x + np.array([0, handicap])
        upper = gap_limit("rounds", *pair.T, labels, 0.05, shuffle(4, pair, labels))
        assert (len(pb.best_set(pair, strata=labels, rng=4)) == 1) == (upper <= 0)
        verdicts.add(bool(upper <= 0))
    assert verdicts == {False, True}


def test_hoeffding_tells_models_apart_only_beyond_its_margin():
    labels = np.repeat([0, 1], [6, 600])
    x = np.ones((606, 1)) * [0.0, 0.2, 1.0]
    ranking = pb.rank(x, strata=labels)
    assert (ranking.best_rank.tolist(), ranking.worst_rank.tolist()) == ([1, 1, 3], [2, 2, 3])


def test_the_leaders_own_bound_in_a_ranking(rng):
    x, labels = sample(rng, SIZES["rounds"])
    found = pb.rank(x, strata=labels, certify_leader=True, rng=7)
    assert found.bound == pytest.approx(
        limit("rounds", x[:, found.leader], labels, 0.05 / 32, shuffle(7, x, labels))
    )


def test_the_leaders_bound_is_no_weaker_than_its_interval(rng):
    x, labels = sample(rng, SIZES["rounds"])
    options = {"strata": labels, "certify_leader": True, "intervals": True, "rng": 7}
    found = pb.rank(x, **options)
    assert found.bound == pytest.approx(
        limit("rounds", x[:, found.leader], labels, 0.05 / 16, shuffle(7, x, labels))
    )
    scored = pb.rank(5 - 4 * x, scores=True, loss_range=(1, 5), **options)
    assert scored.score_bound == pytest.approx(5 - 4 * found.bound)
    assert scored.score_bound == pytest.approx(scored.lower[scored.leader])


def test_clusters_within_strata_are_their_means(rng):
    x, labels = sample(rng, SIZES["rounds"])
    expected = pb.certify(x, strata=labels, rng=0)
    doubled = {"strata": np.tile(labels, 2), "groups": np.tile(np.arange(len(x)), 2)}
    assert pb.certify(np.tile(x, (2, 1)), rng=0, **doubled).bound == pytest.approx(expected.bound)
    with pytest.raises(ValueError, match="two strata"):
        pb.certify(x, strata=labels, groups=np.arange(len(x)) % 50)
    with pytest.raises(ValueError, match="largest_group"):
        pb.certify(x, strata=labels, groups=np.arange(len(x)), largest_group=3)


NEED_IID = {
    "select": pb.select,
    "compare": pb.compare,
    "mean_interval": pb.mean_interval,
    "certify_unbounded": lambda given: pb.certify_unbounded(given, moment=1),
    "localized_divergence": lambda given: pb.localized_divergence(given, beta=1, lam=2),
    "certify_threshold": lambda given: pb.certify_threshold(
        given, np.arange(given.shape[0]) % 2, control="false_positive_rate", level=0.2
    ),
}


@pytest.mark.parametrize("name", NEED_IID)
def test_the_other_functions_do_not_pool_strata(rng, name):
    x, labels = sample(rng, SIZES["blocks"], 1)
    with pytest.raises(ValueError, match="has strata"):
        NEED_IID[name](pb.Sample(values=x, strata=list(labels)))
