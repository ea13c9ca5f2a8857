"""Each method of `transduce`, alone and in a list of classes, against its definition."""

import math
from types import SimpleNamespace

import naive
import numpy as np
import pytest
import textbook
from scipy import special, stats

import pacbound as pb
from pacbound import classes

N, DELTA, XI = 3000, 0.05, 0.1


@pytest.fixture
def pool(rng):
    """Noisy enough that no excess bound is cut off at the bound on the test error."""
    x = rng.integers(30, size=2 * N)
    y, labelled = (x >= 11) ^ (rng.random(2 * N) < 0.25), rng.permutation(2 * N)[:N]
    table = x[:, None] >= np.arange(31)
    return SimpleNamespace(
        x=x,
        y=y,
        labelled=labelled,
        risks=(table != y[:, None])[labelled].mean(0),
        distances=naive.hamming(table, table) / (2 * N),
    )


def transduce(pool, method, copies):
    members = [classes.Thresholds(pool.x)] * copies
    return pb.transduce(members, pool.y, labelled=pool.labelled, method=method)


def assert_bounds(found, pool, excess, level):
    errors = round(pool.risks[found.index] * N)
    assert found.bound == textbook.most_test_errors(errors, N, N, level / 31) / N
    assert found.excess_bound == pytest.approx(excess, abs=1e-8)
    assert excess < found.bound


@pytest.mark.parametrize("copies", [1, 3])
class TestEachMethod:
    def test_vc(self, pool, copies):
        k, level = pool.risks.argmin(), DELTA / copies / 2
        widths = np.sqrt(8 * pool.distances[k] * math.log(31**2 / level) / N)
        excess = np.max(pool.risks[k] - pool.risks + widths)
        assert_bounds(transduce(pool, "vc", copies), pool, excess, level)

    def test_localized(self, pool, copies):
        """With D(h, .) relaxed to D(h, rule) + D(rule, .) in each rival's complexity."""
        risks, level, each = pool.risks, DELTA / copies / 2, []
        distance, gaps = pool.distances[risks.argmin()], risks.min() - risks
        for step, lam in enumerate(textbook.halvings(N / 4, math.sqrt(N) / 2)):
            for heat in (lam / 4, lam / 16):
                gibbs, tilt = naive.gibbs(risks, heat), heat**2 / (2 * XI * N)
                moment = special.logsumexp(tilt * distance, b=gibbs)
                complexity = -np.log(gibbs) + tilt * distance + moment
                price = (1 + XI) * math.log(2 * (step + 1) * (step + 2) / level)
                nats = complexity + complexity[risks.argmin()] + price
                each.append(np.max(gaps + 2 * lam * distance / N + nats / ((1 - XI) * lam)))
        assert_bounds(transduce(pool, "localized", copies), pool, min(each), level)

    def test_improvement(self, pool, copies):
        found, level = transduce(pool, "improvement", copies), DELTA / copies / 2
        grid = math.sqrt(N) * np.exp(np.arange(math.floor(math.log(N)) + 1) / 2)
        price, prior = math.log(math.log(math.e * N) / level), np.full(31, 1 / 31)

        def width(a, b):
            nats = stats.entropy(a, prior) + stats.entropy(b, prior) + price
            return np.min(2 * grid * (a @ pool.distances @ b) / N + nats / grid)

        law = prior
        for step in found.steps:
            energy = pool.risks + 2 * step.lam / N * law @ pool.distances
            law, previous = naive.gibbs(energy, step.eta), law
            assert (previous - law) @ pool.risks == pytest.approx(width(law, previous), abs=1e-7)
        gain = (prior - law) @ pool.risks - width(law, prior)
        assert gain > 0.01
        assert found.improvement == pytest.approx(gain, abs=1e-8)
        k = law.argmax()
        excess = min(
            np.max(pool.risks[k] - pool.risks + 2 * lam * pool.distances[k] / N)
            + (2 * math.log(31) + price) / lam
            for lam in grid
        )
        assert_bounds(found, pool, excess, level)

    def test_posterior(self, pool, copies):
        def bound(beta):
            law = naive.gibbs(pool.risks, beta)
            divergence = stats.entropy(law, np.ones(31))
            return textbook.transductive_posterior(
                law @ pool.risks, divergence, N, N, DELTA / copies
            )

        found = transduce(pool, "posterior", copies)
        assert found.posterior_bound == pytest.approx(bound(found.parameters["beta"]), abs=1e-9)
        assert found.posterior_bound == pytest.approx(textbook.least(bound, 10, 1e4), abs=1e-6)
        assert found.bound == found.excess_bound == 2 * found.posterior_bound


def test_the_excess_of_a_list_covers_the_other_classes(pool):
    members = [classes.Thresholds(pool.x), classes.Thresholds(pool.x, grid=[9, 20])]
    found = pb.transduce(members, pool.y, labelled=pool.labelled)
    alone = [pb.transduce(c, pool.y, labelled=pool.labelled, delta=DELTA / 2) for c in members]
    through = [np.mean(a.predictions != found.predictions) + a.excess_bound for a in alone]
    assert through[found.model] < through[1 - found.model]
    assert found.excess_bound == pytest.approx(max(through))


def least_test_errors(errors, n, level):
    return n - textbook.most_test_errors(n - errors, n, n, level)


@pytest.mark.parametrize("n", [300, N])
@pytest.mark.parametrize("weighted", [False, True])
def test_combined_with_or_without_a_prior(rng, pool, n, weighted):
    """The floor gives the lesser bound on a small sample of noise, and the pairs on the large."""
    table, y = pool.x[: 2 * n, None] >= np.arange(31), pool.y[: 2 * n]
    y = y if n == N else rng.random(2 * n) < 0.5
    errors, prior = np.sum((table != y[:, None])[:n], axis=0), np.full(31, 1 / 31)
    if weighted:  # a light runner-up has a lower floor than the winner
        prior = rng.random(31) * np.where(np.arange(31) == np.argsort(errors)[2], 1e-3, 1)
        prior /= prior.sum()
    k, distances = errors.argmin(), naive.hamming(table, table) / (2 * n)
    bound = textbook.most_test_errors(errors[k], n, n, DELTA / 2 * prior[k]) / n
    floors = [
        least_test_errors(c, n, 0.48 * DELTA * w) / n for c, w in zip(errors, prior, strict=True)
    ]
    widths = np.sqrt(8 * distances[k] * -np.log(0.02 * DELTA * prior[k] * prior) / n)
    excess = min(bound - min(floors), np.max((errors[k] - errors) / n + widths))
    assert (excess == bound - min(floors)) == (n < N)
    halves = np.repeat(prior, 2) / 2 if weighted else None  # equal columns pool their weights
    found = pb.transduce(
        np.repeat(table, 2, 1), y, labelled=np.arange(n), method="combined", prior=halves
    )
    assert (found.index, found.bound) == (2 * k, bound)
    assert found.excess_bound == pytest.approx(excess, abs=1e-6)


def test_the_other_methods_with_a_prior(rng, pool):
    table, prior = pool.x[:, None] >= np.arange(31), rng.dirichlet(np.ones(31))
    options = {"labelled": pool.labelled, "prior": prior}
    found = pb.transduce(table, pool.y, method="posterior", **options)
    law = naive.gibbs(pool.risks, found.parameters["beta"], prior)
    expected = textbook.transductive_posterior(
        law @ pool.risks, stats.entropy(law, prior), N, N, DELTA
    )
    assert found.posterior_bound == pytest.approx(expected, abs=1e-9)

    found, law = pb.transduce(table, pool.y, method="improvement", **options), prior
    assert found.steps
    for step in found.steps:
        law = naive.gibbs(pool.risks + 2 * step.lam / N * law @ pool.distances, step.eta, prior)
        assert (step.risk, step.kl) == pytest.approx((law @ pool.risks, stats.entropy(law, prior)))

    found, k = pb.transduce(table, pool.y, method="localized", **options), pool.risks.argmin()
    lam, heat, _ = found.parameters.values()
    step, gibbs = round(math.log2(N / 4 / lam)), naive.gibbs(pool.risks, heat, prior)
    complexity = np.log(np.exp(heat**2 / (2 * XI * N) * pool.distances) @ gibbs / gibbs)
    nats = complexity + complexity[k] + (1 + XI) * math.log(4 * (step + 1) * (step + 2) / DELTA)
    exact = pool.risks[k] - pool.risks + 2 * lam * pool.distances[k] / N + nats / ((1 - XI) * lam)
    assert exact.max() <= found.excess_bound < 1.15 * exact.max()


def test_a_prior_on_a_list_of_classes(pool):
    members = [classes.Thresholds(pool.x, grid=[3]), classes.Thresholds(pool.x)] * 2
    found = pb.transduce(members, pool.y, labelled=pool.labelled, prior=[0.9, 0, 0, 0.1])
    alone = pb.transduce(members[1], pool.y, labelled=pool.labelled, delta=DELTA / 10)
    assert (found.model, found.bound) == (3, alone.bound)
    with pytest.raises(ValueError, match="prior is on the columns"):
        pb.transduce(members[0], pool.y, labelled=pool.labelled, prior=[1])
