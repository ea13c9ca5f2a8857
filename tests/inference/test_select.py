import json

import naive
import numpy as np
import pytest
from scipy import stats

import pacbound as pb
from pacbound import classes, kernels
from pacbound._inference._grids import beta_grid, lambda_grid


def naive_selection(x, training, models, found, hedge):
    """Complexities and B from their definitions, for the candidates that were drawn."""
    n, grid, labels = len(x), lambda_grid(len(x)), np.unique(models)
    laws, complexities, prices = [], [], []
    variances = {lam: naive.pair_variance(training, training, lam / n) for lam in grid}
    for t, (label, beta) in enumerate(zip(found.models, found.temperatures, strict=True)):
        inside = models == label
        gibbs = np.zeros(len(models))
        gibbs[inside] = naive.gibbs(training[:, inside].mean(0), beta)
        law = gibbs if found.candidates is None else np.eye(len(models))[found.candidates[t]]
        weight = 1 / len(labels) / (len(beta_grid(n)) if inside.sum() > 1 else 1)
        complexity = price = min(
            lam
            / (lam - beta)
            * (
                np.log(gibbs @ np.exp(beta * law @ variances[lam]))
                + beta / lam * np.log(2 * len(grid) / (0.05 * weight))
            )
            for lam in grid[grid > beta]
        )
        if hedge and inside.sum() > 1:
            price = min(
                complexity, max(law[inside] @ np.log(gibbs[inside] * inside.sum()), 0)
            ) + np.log(2)
        laws.append(law)
        complexities.append(complexity)
        prices.append(price - np.log(weight))
    laws, prices = np.array(laws), np.array(prices)
    risks, nats = laws @ x.mean(0), prices + prices[:, None] + np.log(2 * len(grid) / 0.05)
    each = [
        -np.expm1(
            -a * (risks - risks[:, None] + (laws @ naive.pair_variance(x, x, a) @ laws.T).T)
            - nats / n
        )
        / a
        for a in grid / n
    ]
    return complexities, np.min(each, axis=0) * (1 - np.eye(len(laws)))


@pytest.mark.parametrize("hedge", [False, True])
@pytest.mark.parametrize("case", ["0/1", "real", "uniform", "training loss"])
def test_complexities_and_bounds_from_their_definitions(rng, case, hedge):
    x = 1.0 * (rng.random((300, 13)) < np.linspace(0.2, 0.5, 13))
    x = x * rng.random(x.shape) if case == "real" else x
    training = 0.5 * x + 0.5 * rng.random(x.shape) if case == "training loss" else x
    models = np.array([*"abc" * 4, "alone"])
    options = {"uniform": {"form": "uniform"}, "training loss": {"training_losses": training}}
    found = pb.select(x, models, hedge=hedge, rng=0, **options.get(case, {}))
    complexities, expected = naive_selection(x, training, models, found, hedge)
    assert found.models.count("alone") == 1
    assert np.all(np.diff(found.complexities) >= 0)
    np.testing.assert_allclose(found.complexities, complexities, atol=1e-8)
    np.testing.assert_allclose(found.bounds, expected, atol=1e-9)
    assert np.all(found.bounds >= expected)
    np.testing.assert_allclose(found.chained, naive.floyd_warshall(expected), atol=1e-9)
    assert found.excess_bound == found.chained[:, found.choice].max()
    assert found.posterior[models == found.model].sum() == pytest.approx(1)
    json.dumps(found.to_dict())


def test_each_column_its_own_model_in_any_order(rng):
    x = rng.random((800, 25)) < np.linspace(0.2, 0.5, 25)
    found, order = pb.select(x), rng.permutation(25)
    assert (found.index, found.seed, found.kind) == (x.sum(0).argmin(), None, "hypothesis")
    np.testing.assert_allclose(
        found.bounds, naive_selection(x, x, np.arange(25), found, True)[1], atol=1e-9
    )
    shuffled = pb.select(x[:, order], workers=3)
    assert (order[shuffled.index], shuffled.excess_bound) == (found.index, found.excess_bound)
    assert pb.select(5 - 5 * x, scores=True, loss_range=(0, 5)).excess_bound == pytest.approx(
        5 * found.excess_bound
    )
    assert pb.select(x[:, :1]).excess_bound == 0


def test_chaining_changes_the_choice():
    # Only through candidate 1 is candidate 2 proved no worse than candidate 0.
    b = np.array([[0, -1, 1], [3, 0, -1], [3, 3, 0]])
    assert (b > 0)[:, 2].argmax() == 0
    found = pb.select_from_bounds(b)
    assert (found.performance.tolist(), found.choice, found.excess_bound) == ([0, 1, 2], 2, 0)


def test_a_beaten_candidate_cannot_win():
    assert pb.select_from_bounds([[0, 5, -1], [5, 0, 5], [5, 5, 0]]).choice == 2
    with pytest.raises(kernels.NegativeCycleError):
        pb.select_from_bounds([[0, -1], [0.5, 0]])


def test_the_four_cases_of_the_guarantee(rng):
    for _ in range(300):
        risks = rng.random(6)
        b = (risks - risks[:, None] + rng.exponential(0.2, (6, 6))) * (1 - np.eye(6))
        found, width = pb.select_from_bounds(b), b + b.T
        t, p = found.choice, found.performance
        for s, gap in enumerate(found.chained[:, t] - 1e-12):
            if s < p[t]:
                assert gap <= 0
            elif s < t:
                assert gap <= width[s, p[s]]
            elif p[s] == p[t]:
                assert gap <= width[s, p[t]] + width[p[t], t]
            else:
                assert gap <= width[s, t]


def test_default_grids_find_a_clear_winner_and_tighten_with_n(rng):
    risks, excess = np.where(np.arange(200) == 137, 0.1, 0.4), []
    for n in (1000, 16_000):
        found = pb.select(rng.random((n, 200)) < risks, np.arange(200) // 50, rng=0)
        assert (found.index, found.model) == (137, 2)
        excess.append(found.excess_bound)
    assert excess[1] < excess[0] / 3 < 0.05


def test_penalties_and_priors(rng):
    x, models = rng.random((500, 6)) < [0.1, 0.4, 0.4, 0.4, 0.4, 0.4], [0, 0, 0, 1, 1, 1]
    assert pb.select(x, models, rng=0).index == 0
    assert 0 not in pb.select(x, models, penalty=[np.inf, 0, 0, 0, 0, 0], rng=0).candidates
    assert set(pb.select(x, models, prior=[0, 0, 0, 0, 0.5, 0.5], rng=0).candidates) <= {4, 5}
    found = pb.select(x, [0] * 6, penalty=np.arange(6)[::-1] / 10, beta=20, form="uniform")
    np.testing.assert_allclose(
        found.posterior, naive.gibbs(x.mean(0) + np.arange(6)[::-1] / 10, 20)
    )


def test_draws_follow_the_gibbs_law(rng):
    x = rng.random((50, 4)) < 0.4
    counts = np.bincount([pb.select(x, [0] * 4, beta=9, rng=seed).index for seed in range(400)])
    assert stats.chisquare(counts, 400 * naive.gibbs(x.mean(0), 9)).pvalue > 1e-3


def test_classes_equal_their_loss_matrices(rng):
    y = (np.sin(9 * (x := rng.random(500))) > 0) ^ (rng.random(500) < 0.1)
    nested = [classes.Intervals(x, k, grid=np.arange(1, 8) / 8) for k in (1, 2)]
    matrix = np.hstack([cls.predictions() ^ y for cls in nested])
    models = np.repeat([0, 1], [cls.n_members for cls in nested])
    listed, unlisted = (
        pb.select(matrix, models, form="uniform"),
        pb.select(nested, y=y, form="uniform"),
    )
    np.testing.assert_allclose(unlisted.bounds, listed.bounds, atol=1e-8)
    drawn = pb.select([naive.Protocol(cls.predictions()) for cls in nested], y=y, rng=0)
    columns = [
        rule.column + model * nested[0].n_members
        for rule, model in zip(drawn.rules, drawn.models, strict=True)
    ]
    twin = type(
        "Drawn",
        (),
        {"models": drawn.models, "temperatures": drawn.temperatures, "candidates": columns},
    )
    np.testing.assert_allclose(
        drawn.bounds, naive_selection(matrix, matrix, models, twin, True)[1], atol=1e-8
    )


def test_refusals():
    with pytest.raises(ValueError, match=r"8,193 candidates.*models="):
        pb.select(np.zeros((2, 8193)))
    with pytest.raises(ValueError, match="grid="):
        pb.select(classes.Thresholds([1, 2]), y=[0, 1])
    with pytest.raises(ValueError, match="models has 1 entries"):
        pb.select(np.zeros((2, 2)), [0])
    with pytest.raises(ValueError, match="beta must be below"):
        pb.select(np.zeros((10, 2)), [0, 0], beta=9)
