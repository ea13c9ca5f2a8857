import naive
import numpy as np
import pytest
from scipy import special, stats

from pacbound import kernels


@pytest.mark.parametrize("n", [1, 2, 3, 15, 16, 17, 255, 256, 257, 1025, 4100])
def test_logsumexp_against_mpmath(backend, rng, n):
    for values in (rng.normal(size=n), np.sort(rng.normal(size=n) * 300), -30 * np.arange(n)):
        exact = naive.logsumexp(values)
        assert abs(kernels.logsumexp(values) - exact) <= 1e-13 * max(abs(exact), abs(values.max()))


@pytest.mark.parametrize("low", [-40, -333.3, -700])
def test_a_dominant_term_keeps_the_rest(backend, low):
    exact = naive.logsumexp([0, low])
    assert kernels.logsumexp([0, low]) == pytest.approx(exact, rel=1e-13, abs=0)
    np.testing.assert_allclose(kernels.logsumexp(np.tile([[low], [0]], 9), axis=0), exact, 1e-13)


def test_edge_values(backend):
    assert kernels.logsumexp([]) == kernels.logsumexp([-np.inf] * 600) == -np.inf
    assert kernels.logsumexp([0, -np.inf]) == 0
    assert kernels.logsumexp([1, np.inf, np.inf]) == np.inf
    assert kernels.logsumexp([1e308, 1e308, -1e308]) == 1e308
    assert kernels.logsumexp(np.zeros((0, 2)), axis=0).tolist() == [-np.inf] * 2
    columns = np.tile([-np.inf, 0.0, -np.inf, 5.0], (30, 2))
    columns[7, 2::4] = np.inf
    expected = [-np.inf, np.log(30), np.inf, 5 + np.log(30)] * 2
    np.testing.assert_allclose(kernels.logsumexp(columns, axis=0), expected)


@pytest.mark.parametrize("fill", [0.0, -np.inf, np.inf])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_nan_is_named_wherever_it_is(backend, fill, axis):
    for row, column in [(0, 0), (17, 3), (599, 8)]:
        x = np.full((600, 9), fill)
        x[row, column] = np.nan
        with pytest.raises(ValueError, match=f"NaN at row {row}, column {column}"):
            kernels.logsumexp(x, axis)


@pytest.mark.parametrize("shape", [(700, 1100), (3, 300_000), (300_000, 5), (6, 50, 7)])
def test_axes_dtypes_layouts_and_workers(backend, rng, shape):
    narrow = rng.normal(size=shape).astype(np.float32) * 20
    x = narrow.astype(float)
    for axis in (None, 0, 1, -1, (0, -1)):
        found = kernels.logsumexp(x, axis, workers=1)
        np.testing.assert_allclose(found, special.logsumexp(x, axis), 1e-13, 1e-13)
        for variant in (narrow, np.asfortranarray(x), x.astype(">f8")):
            np.testing.assert_array_equal(kernels.logsumexp(variant, axis, workers=3), found)


@pytest.mark.parametrize("n", [1, 5, 257, 5000, 300_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_gibbs_moments(backend, rng, n, weighted):
    energy, beta = 50 + rng.random(n), np.array([[0, -3], [7.5, 900]])
    prior = rng.dirichlet(np.ones(n)) if weighted else np.full(n, 1 / n)
    log_prior = np.log(prior) if weighted else None
    law = kernels.gibbs(energy, beta, log_prior)
    for place, b in np.ndenumerate(beta):
        weights = naive.gibbs(energy - 50, b, prior)
        mean = weights @ energy
        expected = [
            special.logsumexp(-b * energy, b=prior),
            mean,
            weights @ (energy - mean) ** 2,
            stats.entropy(weights, prior),
        ]
        alone = kernels.gibbs(energy, float(b), log_prior)
        np.testing.assert_allclose([x[place] for x in vars(law).values()], expected, 1e-9, 1e-11)
        np.testing.assert_allclose(list(vars(alone).values()), expected, 1e-9, 1e-11)
        np.testing.assert_allclose(
            kernels.gibbs_weights(energy, b, log_prior), weights, 1e-9, 1e-300
        )
    np.testing.assert_allclose(
        kernels.log_partition(energy, beta, log_prior), law.log_partition, 1e-13, 1e-13
    )


@pytest.mark.parametrize("kind", ["uniform", "heavy tails", "constant", "integers", "two values"])
@pytest.mark.parametrize("weighted", [False, True])
def test_binned_and_histogram_grids_keep_twelve_digits(rng, kind, weighted):
    energy = {
        "uniform": rng.random(70_000),
        "heavy tails": np.abs(rng.standard_cauchy(70_000)) ** 2,
        "constant": np.full(70_000, 0.3),
        "integers": rng.integers(-5, 900, 70_000, np.int16),
        "two values": rng.choice([0.0, 1 / 3], 70_000),
    }[kind]
    beta = np.array([0, *np.geomspace(1e-6, 1e7, 30)])
    log_prior = rng.normal(size=len(energy)) * 20 if weighted else np.full(70_000, -np.log(70_000))
    expected = [special.logsumexp(log_prior - b * energy) for b in beta]
    found = kernels.log_partition(energy, beta, log_prior if weighted else None, workers=1)
    np.testing.assert_allclose(found, expected, 1e-12, 1e-12)
    again = kernels.log_partition(energy, beta, log_prior if weighted else None, workers=3)
    np.testing.assert_array_equal(again, found)


def test_hypotheses_without_mass_do_not_set_the_shift():
    assert kernels.log_partition([1000, 0], 1, [0, -np.inf]) == -1000
    assert kernels.log_partition([0, np.inf], 2.0) == pytest.approx(np.log(0.5))
    assert kernels.log_partition([1, 2], 1, [-np.inf, -np.inf]) == -np.inf
    energy = np.arange(10_000) % 2 * 2000
    assert kernels.log_partition(energy, 1, np.where(energy, 0, -5000.0)) == pytest.approx(
        np.log(5000) - 2000
    )


def test_energies_whose_span_overflows_are_refused():
    with pytest.raises(ValueError, match="span"):
        kernels.log_partition([1e308, -1e308], 0.0)


@pytest.mark.parametrize("beta", [1e5, 1e6])
def test_cold_posteriors_stay_finite(beta):
    np.testing.assert_array_equal(kernels.gibbs_weights([0.3, 0.31], beta), [1, 0])
    assert kernels.gibbs([0.3, 0.31], beta).kl == pytest.approx(np.log(2), rel=1e-14)


def test_draws_follow_the_weights():
    energy = np.array([0.0, 1.0, np.inf, 0.5])
    counts = np.bincount(kernels.gibbs_draws(energy, 1.0, size=20_000, rng=0))
    assert counts[2] == 0
    assert (
        stats.chisquare(counts[[0, 1, 3]], 20_000 * special.softmax(-energy[[0, 1, 3]])).pvalue
        > 0.01
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, np.nan], 1.0), "energy.*NaN at position 1"),
        (([0, 1], np.nan), "beta"),
        (([0, 1], 1, [0]), "log_prior has 1 entries"),
        (([0, 1], 1, [0, np.nan]), "log_prior.*NaN"),
        (([[0, 1]], 1), "1 dimension"),
    ],
)
def test_bad_input(arguments, message):
    for function in (kernels.log_partition, kernels.gibbs, kernels.gibbs_weights):
        with pytest.raises(ValueError, match=message):
            function(*arguments)
