"""Each method of `certify`, at its default grid, against its definition.

A simulation cannot see a small unpaid price in a loose bound, and these tests can.
"""

import itertools
import math

import naive
import numpy as np
import pytest
import textbook
from scipy import optimize, special, stats

import pacbound as pb
from pacbound import classes

N, M, DELTA = 1100, 12, 0.05
WITHOUT_GRID = {
    "seeger": textbook.seeger,
    "maurer": textbook.maurer,
    "mcallester": textbook.mcallester,
    "pinsker": textbook.pinsker,
    "refined_pinsker": textbook.refined_pinsker,
    "bennett": textbook.bennett,
    "lambda": textbook.pac_bayes_lambda,
}
WITH_GRID = {"catoni": (textbook.catoni, 4), "catoni_2002": (textbook.catoni_2002, 0.7)}
FORMS = ["uniform", "draw"]
DRAWN = textbook.AFTER_THE_HASH * DELTA
DELTAS = {"uniform": DELTA, "draw": DRAWN}


@pytest.fixture(params=["0/1", "real"])
def x(request, rng):
    errors = 1.0 * (rng.random((N, M)) < np.linspace(0.2, 0.3, M))
    return errors * rng.random((N, M)) if request.param == "real" else errors


@pytest.fixture(params=["uniform prior", "prior"])
def prior(request, rng):
    return rng.dirichlet(np.ones(M)) if request.param == "prior" else np.full(M, 1 / M)


def is_binary(x):
    return np.isin(x, (0, 1)).all()


def certified_law(found, reference):
    """The law that a certificate is about, and its divergence or log-ratio to a reference."""
    if found.kind == "posterior":
        return found.posterior, stats.entropy(found.posterior, reference)
    ratio = math.log(found.posterior[found.index] / reference[found.index])
    return np.eye(len(reference))[found.index], max(ratio, 0)


def gibbs_summary(risks, beta, prior):
    law = naive.gibbs(risks, beta, prior)
    return law @ risks, stats.entropy(law, prior)


def one_model_bound(x, column, level):
    if is_binary(x):
        return naive.binomial_upper(x[:, column].sum(), len(x), level)
    return textbook.kl_upper(x[:, column].mean(), -math.log(level) / len(x))


def test_occam(x, prior):
    each = [one_model_bound(x, j, DELTA * prior[j]) for j in range(M)]
    found = pb.certify(x, method="occam", prior=prior)
    assert found.bound == pytest.approx(each[x.mean(0).argmin()], abs=1e-9)
    found = pb.certify(x, method="occam", prior=prior, pick="bound")
    assert found.bound == pytest.approx(min(each), abs=1e-9)


@pytest.mark.parametrize("real", [False, True])
def test_localized_union(rng, real):
    """The risks are so dense that each step of the proof moves the count of contenders."""
    n, m = 2000, 400
    x = 1.0 * (rng.random((n, m)) < np.linspace(0.05, 0.45, m))
    x, level = x * (1 - real * rng.random((n, m)) / 9), DELTA / 10 / (2 * m)

    def upper(total):
        if real:
            return textbook.kl_upper(total / n, -math.log(level) / n)
        return naive.binomial_upper(total, n, level)

    def lower(total):
        return 1 - upper(n - total)

    totals = x.sum(0)
    best = upper(totals.min())
    if real:
        largest = optimize.brentq(lambda total: lower(total) - best, totals.min(), n - 1)
    else:
        largest = max(k for k in range(n // 2) if lower(k) <= best)
    contenders = sum(lower(total) <= upper(largest) for total in totals)
    assert 50 < contenders < m - 50
    expected = one_model_bound(x, totals.argmin(), 0.9 * DELTA / contenders)
    assert pb.certify(x, method="localized_union").bound == pytest.approx(expected, abs=1e-9)


def test_half_sample_shuffles_a_sorted_file(rng):
    x = rng.random((301, 20)) < np.linspace(0.2, 0.3, 20)
    x, chosen = x[np.argsort(x.sum(1))], x.sum(0).argmin()
    found = pb.certify(x, method="half_sample", rng=5)
    shuffled = x[textbook.draws_on(5, x).permutation(301)]
    weights, bound = np.minimum.accumulate(naive.half_sample_weights(shuffled, chosen)), 1.0
    for _ in range(60):
        share = stats.binom.pmf(np.arange(152), 151, bound) @ weights
        bound = naive.binomial_upper(x[:, chosen].sum(), 301, DRAWN * share)
    assert found.bound == pytest.approx(bound, abs=1e-8)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("method", WITHOUT_GRID)
def test_bounds_without_a_grid(x, prior, method, form):
    formula, risks, delta = WITHOUT_GRID[method], x.mean(0), DELTAS[form]
    found = pb.certify(x, method=method, prior=prior, form=form, rng=1)
    law, divergence = certified_law(found, prior)
    assert found.bound == pytest.approx(formula(law @ risks, divergence, N, delta), abs=1e-8)
    reached = formula(found.posterior @ risks, stats.entropy(found.posterior, prior), N, delta)
    best = textbook.least(lambda b: formula(*gibbs_summary(risks, b, prior), N, delta), 10, 1e4)
    assert reached == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("method", WITH_GRID)
def test_bounds_with_a_grid(x, prior, method, form):
    (formula, top), risks = WITH_GRID[method], x.mean(0)
    grid = textbook.lambdas(N, top)
    level = DELTAS[form] / len(grid)
    lam = min(grid, key=lambda lam: formula(*gibbs_summary(risks, lam, prior), N, level, lam))
    found = pb.certify(x, method=method, prior=prior, form=form, rng=1)
    np.testing.assert_allclose(found.posterior, naive.gibbs(risks, lam, prior))
    law, divergence = certified_law(found, prior)
    assert found.bound == pytest.approx(formula(law @ risks, divergence, N, level, lam), abs=1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_catoni_2007(x, prior, form):
    grid = textbook.lambdas(N)
    level, transformed = (
        DELTAS[form] / len(grid),
        {lam: naive.phi(lam / N, x).mean(0) for lam in grid},
    )

    def at_best_posterior(lam):
        return textbook.catoni_2007(*gibbs_summary(transformed[lam], lam, prior), N, level, lam)

    lam = min(grid, key=at_best_posterior)
    found = pb.certify(x, method="catoni_2007", prior=prior, form=form, rng=1)
    np.testing.assert_allclose(found.posterior, naive.gibbs(transformed[lam], lam, prior))
    law, divergence = certified_law(found, prior)
    expected = textbook.catoni_2007(law @ transformed[lam], divergence, N, level, lam)
    assert found.bound == pytest.approx(expected, abs=1e-9)


def localized_bound(x, prior, lam, beta, law, divergence, level, relaxed):
    variances = naive.pair_variance(x, x, lam / N)
    if relaxed:
        variances = (naive.phi(lam / N, 1) - 1) * np.mean((x[:, :, None] - x[:, None]) ** 2, 0)
    moment = math.log(naive.gibbs(x.mean(0), beta, prior) @ np.exp(beta * law @ variances))
    nats = lam / (lam - beta) * (divergence + moment - math.log(level))
    return textbook.catoni_2007(law @ naive.phi(lam / N, x).mean(0), nats, N, 1, lam)


def test_localized(x, prior):
    grid, risks, each = textbook.lambdas(N), x.mean(0), []
    for lam, share in itertools.product(grid, (1 / 16, 1 / 4, 1 / 2)):
        law = naive.gibbs(risks, lam * naive.phi(lam / N, 1), prior)
        divergence = stats.entropy(law, naive.gibbs(risks, share * lam, prior))
        level = DELTA / (3 * len(grid))
        each.append(
            localized_bound(x, prior, lam, share * lam, law, divergence, level, not is_binary(x))
        )
    found = pb.certify(x, method="localized", prior=prior)
    assert found.bound == pytest.approx(min(each), abs=1e-9)


def test_localized_draw(x, prior):
    found = pb.certify(x, method="localized", prior=prior, form="draw", rng=1)
    lam, grid, each = found.parameters["lam"], textbook.lambdas(N), []
    assert lam in grid
    for beta in (lam / 16, lam / 4, lam / 2):
        law, ratio = certified_law(found, naive.gibbs(x.mean(0), beta, prior))
        each.append(localized_bound(x, prior, lam, beta, law, ratio, DRAWN / 3 / len(grid), False))
    # The log-ratio to the prior is cut off at 0 on the way, which can only raise the bound.
    assert -1e-12 <= found.bound - min(each) < (1e-9 if found.kl > 0 else 1e-2)


def test_split_kl(x, prior):
    found = pb.certify(x, method="split_kl", prior=prior)
    law, divergence = certified_law(found, prior)
    above, below = (np.maximum(sign * (2 * x - 1), 0).mean(0) @ law for sign in (1, -1))
    centred = textbook.seeger(above, divergence, N, DELTA / 2)
    centred -= textbook.seeger_lower(below, divergence, N, DELTA / 2)
    assert divergence > 0.3
    assert found.bound == pytest.approx((1 + centred) / 2, abs=1e-9)


def test_unexpected_bernstein(x, prior):
    size, each = math.ceil(math.log2(math.sqrt(N / math.log(1 / DELTA)) / 2)), []
    for step in 0.5 ** np.arange(1, size + 1):
        energy = x.mean(0) + (-math.log1p(-step) - step) / step * np.mean(x**2, 0)
        mean, divergence = gibbs_summary(energy, step * N, prior)
        each.append(mean + (divergence + math.log(size / DELTA)) / (step * N))
    found = pb.certify(x, method="unexpected_bernstein", prior=prior)
    assert found.bound == pytest.approx(min(each), abs=1e-9)


def seeger_update(prior, rows, n, delta):
    """The Gibbs update on these rows whose Seeger bound on n examples is least."""
    risks = rows.mean(0)

    def promised(log_beta):
        return textbook.seeger(*gibbs_summary(risks, math.exp(log_beta), prior), n, delta)

    grid = np.linspace(math.log(math.sqrt(len(rows)) / 8), math.log(64 * len(rows)), 80)
    at = grid[np.argmin([promised(value) for value in grid])]
    found = optimize.minimize_scalar(promised, bounds=(at - 0.15, at + 0.15))
    return naive.gibbs(risks, math.exp(found.x), prior)


def test_split_prior(x, prior):
    found = pb.certify(x, method="split_prior", prior=prior, rng=3)
    first, second = np.split(x[textbook.draws_on(3, x).permutation(N)], 2)
    learnt = seeger_update(prior, first, N // 2, DRAWN)
    law = seeger_update(learnt, second, N // 2, DRAWN)
    np.testing.assert_allclose(found.posterior, law, atol=1e-3)
    expected = textbook.seeger(second.mean(0) @ law, stats.entropy(law, learnt), N // 2, DRAWN)
    assert found.bound == pytest.approx(expected, abs=2e-5)


def test_recursive(x, prior):
    """Three steps, on a quarter, a quarter and a half, with gamma = 1/2."""
    found = pb.certify(x, method="recursive", prior=prior, rng=3)
    rows, old, level = x[textbook.draws_on(3, x).permutation(N)], prior, DRAWN / 3
    for start, stop in itertools.pairwise([0, N // 4, N // 2, N]):
        unseen = rows[start:]
        new = seeger_update(old, rows[start:stop], len(unseen), level)
        errs, erred, divergence = unseen @ new, unseen @ old, stats.entropy(new, old)
        if start == 0:
            bound = textbook.seeger(errs.mean(), divergence, N, level)
        else:
            # The excess loss is -1/2, 0, 1/2 or 1; these are its chances to reach 0, 1/2 and 1.
            chances = 1 - np.mean(erred * (1 - errs)), errs.mean(), np.mean(errs * (1 - erred))
            steps = [textbook.seeger(p, divergence, len(unseen), level / 3) for p in chances]
            bound = (sum(steps) - 1) / 2 + bound / 2
        old = new
    assert found.bound == pytest.approx(bound, abs=2e-5)


N_POINTS = 300
DESCRIPTIONS = {  # features, the class, the points that describe a rule, and the descriptions
    "thresholds": (1, classes.Thresholds, 1, N_POINTS + 2),
    "stumps": (3, classes.Stumps, 1, 2 * 3 * N_POINTS + 2),
    "conjunctions": (2, classes.Conjunctions, 2, (N_POINTS + 1) ** 2 + 1),
    "intervals": (
        1,
        lambda X: classes.Intervals(X, 2),
        4,
        # The label on the far left is 0 with up to four changes, or 1 with up to three.
        sum(math.comb(N_POINTS, changes) for changes in [0, 1, 2, 3, 4, 0, 1, 2, 3]),
    ),
}


@pytest.mark.parametrize("kind", DESCRIPTIONS)
def test_compression(rng, kind):
    features, make, size, descriptions = DESCRIPTIONS[kind]
    X = rng.integers(12, size=(N_POINTS, features))  # ties must not lower the count
    y = (X[:, 0] > 4) ^ (rng.random(N_POINTS) < 0.1)
    found, errors = pb.certify(make(X), y=y), make(X).errors(y).min()
    expected = naive.binomial_upper(errors, N_POINTS - size, DELTA / descriptions)
    assert (found.method, found.bound) == ("compression", pytest.approx(expected, abs=1e-9))


def test_a_list_of_classes_on_grids(rng):
    y = (np.sin(9 * (x := rng.random(500))) > 0) ^ (rng.random(500) < 0.1)
    nested = [classes.Intervals(x, k, grid=np.arange(1, 10) / 10) for k in (1, 2, 3)]
    sizes = np.cumsum([math.comb(11, 2 * k) for k in range(4)])[1:]
    each = [
        naive.binomial_upper(cls.errors(y).min(), 500, DELTA / 3 / size)
        for cls, size in zip(nested, sizes, strict=True)
    ]
    assert pb.certify(nested, y=y).bound == pytest.approx(min(each), abs=1e-9)


def test_compare(x):
    found = pb.compare(x, methods=["occam", "seeger", "mcallester"])
    best = x.mean(0).argmin()
    assert found["occam"].bound == pytest.approx(one_model_bound(x, best, DELTA / 3 / M), abs=1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_localized_divergence(rng, x, prior, form):
    posterior, gibbs = rng.dirichlet(np.ones(M)), naive.gibbs(x.mean(0), 90, prior)
    found = pb.localized_divergence(
        x, beta=90, lam=330, prior=prior, posterior=posterior, form=form, rng=0
    )
    variances = naive.pair_variance(x, x, 0.3)
    if form == "draw":
        law, divergence = np.eye(M)[found.index], np.log(posterior / gibbs)[found.index].clip(0)
    else:
        law, divergence = posterior, stats.entropy(posterior, gibbs)
        if not is_binary(x):
            variances = (naive.phi(0.3, 1) - 1) * np.mean((x[:, :, None] - x[:, None]) ** 2, 0)
    moment = special.logsumexp(90 * law @ variances, b=gibbs)
    expected = 330 / 240 * (divergence + moment + 90 / 330 * math.log(1 / DELTAS[form]))
    assert found.bound == pytest.approx(expected, abs=1e-8)
