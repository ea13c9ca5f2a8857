"""The complexities and the comparisons of `select`, at the default grids."""

import json

import naive
import numpy as np
import pytest
import textbook

import pacbound as pb
from pacbound import classes

DRAWN = 0.05 * textbook.AFTER_THE_HASH


def naive_selection(x, training, models, found, hedge, prior=None, penalty=0):
    """Complexities and B from their definitions, for the candidates that were drawn."""
    n, grid, labels = len(x), textbook.lambdas(len(x)), np.unique(models)
    laws, complexities, prices = [], [], []
    delta = DRAWN if found.kind == "draw" else 0.05
    if prior is None:
        prior = np.array([1 / len(labels) / np.sum(models == label) for label in models])
    variances = {lam: naive.pair_variance(training, training, lam / n) for lam in grid}
    for t, (label, beta) in enumerate(zip(found.models, found.temperatures, strict=True)):
        inside = models == label
        gibbs = np.zeros(len(models))
        within = prior[inside] / prior[inside].sum()
        gibbs[inside] = naive.gibbs((training.mean(0) + penalty)[inside], beta, within)
        law = gibbs if found.candidates is None else np.eye(len(models))[found.candidates[t]]
        weight = prior[inside].sum() / (len(textbook.betas(n)) if inside.sum() > 1 else 1)
        complexity = price = min(
            lam
            / (lam - beta)
            * (
                np.log(gibbs @ np.exp(beta * law @ variances[lam]))
                + beta / lam * np.log(2 * len(grid) / (delta * weight))
            )
            for lam in grid[grid > beta]
        )
        if hedge and inside.sum() > 1:
            price = min(complexity, max(law[inside] @ np.log(gibbs[inside] / within), 0)) + np.log(
                2
            )
        laws.append(law)
        complexities.append(complexity)
        prices.append(price - np.log(weight))
    laws, prices = np.array(laws), np.array(prices)
    risks, nats = laws @ x.mean(0), prices + prices[:, None] + np.log(2 * len(grid) / delta)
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


@pytest.mark.parametrize("hedge", [False, True])
def test_families_that_are_drawn_from_together(rng, backend, hedge):
    """0/1 losses, equal priors and no family of one: the case that has a compiled path."""
    x = 1.0 * (rng.random((300, 13)) < np.linspace(0.2, 0.5, 13))
    models = np.array([*"abc" * 4, "a"])
    found = pb.select(x, models, hedge=hedge, rng=0)
    complexities, expected = naive_selection(x, x, models, found, hedge)
    np.testing.assert_allclose(found.complexities, complexities, atol=1e-8)
    np.testing.assert_allclose(found.bounds, expected, atol=1e-9)
    assert np.all(found.bounds >= expected)


@pytest.mark.parametrize("form", ["draw", "uniform"])
@pytest.mark.parametrize("option", ["prior", "penalty"])
def test_a_prior_or_a_penalty(rng, option, form):
    x, models = 1.0 * (rng.random((300, 9)) < np.linspace(0.2, 0.5, 9)), np.arange(9) % 3
    given = {option: rng.dirichlet(np.ones(9))}
    found = pb.select(x, models, form=form, rng=0, **given)
    complexities, expected = naive_selection(x, x, models, found, True, **given)
    np.testing.assert_allclose(found.complexities, complexities, atol=1e-8)
    np.testing.assert_allclose(found.bounds, expected, atol=1e-9)


def test_a_prior_on_single_columns_or_on_classes(rng):
    x, prior = 1.0 * (rng.random((300, 5)) < 0.3), rng.dirichlet(np.ones(5))
    found = pb.select(x, prior=prior)
    expected = naive_selection(x, x, np.arange(5), found, True, prior=prior)[1]
    np.testing.assert_allclose(found.bounds, expected, atol=1e-9)
    singles = [classes.Finite(column[:, None]) for column in x.T]
    on_classes = pb.select(singles, y=np.zeros(300), prior=prior, form="uniform")
    np.testing.assert_allclose(on_classes.bounds, expected, atol=1e-9)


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
        {
            "models": drawn.models,
            "temperatures": drawn.temperatures,
            "candidates": columns,
            "kind": "draw",
        },
    )
    np.testing.assert_allclose(
        drawn.bounds, naive_selection(matrix, matrix, models, twin, True)[1], atol=1e-8
    )


@pytest.mark.parametrize("hedge", [False, True])
def test_minimisers_as_candidates(rng, hedge):
    x, models = 1.0 * (rng.random((300, 12)) < np.linspace(0.2, 0.5, 12)), np.arange(12) % 2
    found = pb.select(x, models, minimisers=True, hedge=hedge, rng=0)
    betas, lambdas, risks = textbook.betas(300), textbook.lambdas(300), x.mean(0)
    weight, prices = 1 / 2 / (len(betas) + 1), []

    def complexity(j, beta, weight, is_drawn):
        inside = models == models[j]
        gibbs, each = naive.gibbs(risks[inside], beta), []
        to_gibbs = 0 if is_drawn else -np.log(gibbs[j // 2])
        for lam in lambdas[lambdas > beta]:
            moment = np.log(gibbs @ np.exp(beta * naive.pair_variance(x, x, lam / 300)[j, inside]))
            price = beta / lam * np.log(2 * len(lambdas) / (DRAWN * weight))
            each.append(lam / (lam - beta) * (to_gibbs + moment + price))
        return min(each), max(np.log(6 * gibbs[j // 2]), 0)

    for j, beta, reported in zip(
        found.candidates, found.temperatures, found.complexities, strict=True
    ):
        if beta == np.inf:
            assert risks[j] == risks[models == models[j]].min()
            least = min(complexity(j, b, weight / len(betas), False)[0] for b in betas)
            local, plain = least + np.log(len(betas)), np.log(6)
        else:
            local, plain = complexity(j, beta, weight, True)
        assert reported == pytest.approx(local, abs=1e-8)
        prices.append((min(local, plain) + np.log(2) if hedge else local) - np.log(weight))
    assert np.isinf(found.temperatures).sum() == 2
    chosen, nats = x[:, found.candidates], np.add.outer(prices, prices)
    each = [
        textbook.catoni_2007(
            naive.phi(lam / 300, chosen[:, None] - chosen[:, :, None]).mean(0),
            nats,
            300,
            DRAWN / 2 / len(lambdas),
            lam,
        )
        for lam in lambdas
    ]
    np.testing.assert_allclose(found.bounds, np.min(each, 0) * (1 - np.eye(len(nats))), atol=1e-9)


@pytest.mark.parametrize("form", ["draw", "uniform"])
def test_the_minimax_rule(rng, form):
    y = (np.sin(9 * (x := rng.random(400))) > 0) ^ (rng.random(400) < 0.2)
    nested = [classes.Intervals(x, k, grid=np.arange(1, 30) / 30) for k in (1, 2, 3)]
    options = {"y": y, "form": form, "minimisers": True, "rng": 0}
    talk, minimax = pb.select(nested, rule="catoni", **options), pb.select(nested, **options)
    np.testing.assert_array_equal(minimax.chained, talk.chained)
    assert minimax.excess_bound == talk.chained.max(0).min() < talk.excess_bound
    assert minimax.choice == talk.chained.max(0).argmin() != talk.choice
