import dataclasses

import numpy as np
import pytest
from scipy import optimize, special

from pacbound import oracle, regression
from pacbound.estimators import TruncatedRegressor
from pacbound.regression import Ball, Box
from pacbound.regression._particles import sample_posterior


@pytest.fixture
def sample(rng):
    X = rng.normal(size=(60, 3))
    return X, X @ [1, -2, 0.5] + rng.normal(size=60)


def test_closed_forms(sample):
    X, y = sample
    np.testing.assert_allclose(
        regression.least_squares(X, y).coefficients, np.linalg.solve(X.T @ X, y @ X)
    )
    ridge = np.linalg.solve(X.T @ X + 18 * np.eye(3), y @ X)
    np.testing.assert_allclose(regression.ridge(X, y, penalty=0.3).coefficients, ridge)
    assert np.abs(regression.truncated_least_squares(X, y, limit=1).predict(X)).max() == 1
    basis = np.linalg.qr(X)[0] * np.sqrt(60)
    np.testing.assert_allclose(
        regression.projection(basis, y).predict(basis), regression.least_squares(X, y).predict(X)
    )


@pytest.mark.parametrize(
    ("domain", "limits"),
    [
        (Ball(1), {"constraints": {"type": "ineq", "fun": lambda f: 1 - f @ f}}),
        (Ball(9), {}),
        (Box(-1, [2, 2, 0]), {"bounds": [(-1, 2), (-1, 2), (-1, 0)]}),
    ],
)
def test_constrained_against_a_generic_solver(sample, domain, limits):
    X, y = sample
    solved = optimize.minimize(
        lambda f: np.mean((y - X @ f) ** 2), np.zeros(3), tol=1e-14, **limits
    )
    np.testing.assert_allclose(
        regression.constrained_least_squares(X, y, domain=domain).coefficients, solved.x, atol=1e-5
    )


def test_the_explicit_rates(rng):
    X, excess = rng.choice([-1.0, 1.0], (40, 4)), []
    for _ in range(3000):
        fit = regression.least_squares(X, 2 * rng.normal(size=40))
        excess.append(oracle.excess_squared_risk(fit.coefficients, np.zeros(4), X.T @ X / 40))
    assert np.mean(excess) == pytest.approx(oracle.fixed_design_rate(2, 4, 40), 0.05)
    assert oracle.projection_rate(2, 1, 4, 40) == 0.5
    assert oracle.least_squares_rate(1, 2, 106, 3 / np.e**2) == pytest.approx(2060 / 106)


def quadrature(X, y, nodes, variance):
    """The mean and deviation of the exact posterior, on equally spaced nodes."""
    losses = (y - nodes @ X.T) ** 2 / (3 * variance)
    energy = [
        special.logsumexp(-np.log1p((u := row - losses) ** 2 / 2 - u).sum(1)) for row in losses
    ]
    weights = special.softmax(-np.array(energy))
    return weights @ nodes, np.sqrt(weights @ (nodes - weights @ nodes) ** 2)


@pytest.mark.parametrize(
    ("d", "domain", "slope", "outlier"),
    [
        (1, Ball(1), 0.3, 0),
        (1, Ball(1), 0.3, 3000),
        (1, Box(-1, 1), 3, 0),
        (2, Ball(1), 0.4, 0),
        (2, Ball(1), 3, 0),
        (2, Box(-1, 1), 3, 300),
    ],
)
def test_the_sampler_against_quadrature(rng, d, domain, slope, outlier):
    X = rng.uniform(-1, 1, (250, d)) / np.sqrt(d)
    y = slope * X.sum(1) + rng.standard_t(2.5, 250) / 9 + outlier * np.eye(250)[0]
    fit = sample_posterior(X, y, domain, 3.4**2, 1500, np.random.default_rng(0), None)
    steps = 600 if d == 1 else 28
    axis = (np.arange(steps) + 0.5) * 2 / steps - 1
    nodes = np.stack(np.meshgrid(*[axis] * d), -1).reshape(-1, d)
    mean, deviation = quadrature(X, y, nodes[domain._contains(nodes)], 3.4**2)
    assert fit.effective_size > 400
    assert domain._contains(fit.particles * (1 - 1e-12)).all()
    assert np.all(np.abs(fit.weights @ fit.particles - mean) < 0.15 * deviation)
    np.testing.assert_allclose(np.sqrt(fit.weights @ (fit.particles - mean) ** 2), deviation, 0.12)


def test_what_the_result_says(sample):
    X, y = sample
    options = {"domain": Ball(3), "sigma": 1, "feature_norm": 5, "particles": 50}
    fit = regression.pac_bayes_truncated(X, y, workers=1, **options)
    assert fit.excess_bound == pytest.approx(32**2 * (16.64 * 3 + 12 * np.log(20 / 0.99)) / 60)
    assert fit.excess_bound <= 17 * 32**2 * (3 + np.log(40)) / 60
    assert (fit.vacuous, len(fit.assumptions)) == (True, 2)
    assert "approximate" in repr(fit)
    again = regression.pac_bayes_truncated(X, y, rng=fit.seed, workers=3, **options)
    np.testing.assert_array_equal(again.coefficients, fit.coefficients)
    with pytest.raises(ValueError, match="at most feature_norm"):
        regression.pac_bayes_truncated(X * 9, y, **options)
    with pytest.raises(ValueError, match="y has 59 entries"):
        regression.least_squares(X, y[1:])


def test_the_fit_is_the_mean_of_the_posterior_at_the_stated_variance(rng):
    X = rng.uniform(-1, 1, (250, 1))
    y = 0.3 * X[:, 0] + rng.standard_t(2.5, 250) / 12
    fit = regression.pac_bayes_truncated(X, y, domain=Ball(1), sigma=0.2, spread=3, particles=1500)
    mean, deviation = quadrature(X, y, np.linspace(-1, 1, 600)[:, None], 3.4**2)
    assert np.abs(fit.coefficients - mean) < 0.15 * deviation
    np.testing.assert_allclose(np.sqrt(fit.weights @ (fit.particles - mean) ** 2), deviation, 0.12)


def test_a_sigma_that_the_sample_contradicts_is_refused(rng):
    X = rng.choice([-1.0, 1.0], (2000, 1))
    y = X[:, 0] / 2 + rng.normal(size=2000)
    options = {"domain": Ball(1), "feature_norm": 1, "particles": 30}
    with pytest.raises(ValueError, match=r"contradicts sigma = 0\.5"):
        regression.pac_bayes_truncated(X, y, sigma=0.5, **options)
    assert regression.pac_bayes_truncated(X, y, sigma=1, **options).excess_bound < 1
    assert TruncatedRegressor(particles=30).fit(X, y).coef_ == pytest.approx([0.5], abs=0.1)


def test_a_fit_from_too_few_effective_particles_is_refused(sample, monkeypatch):
    def one_in_forty(*given):
        cloud = sample_posterior(*given)
        return dataclasses.replace(cloud, inner_size=len(cloud.weights) / 40)

    monkeypatch.setattr(regression._truncated, "sample_posterior", one_in_forty)
    options = {"domain": Ball(3), "sigma": 1, "feature_norm": 5}
    with pytest.raises(ValueError, match="only 5 of 200 particles"):
        regression.pac_bayes_truncated(*sample, particles=200, **options)
    assert regression.pac_bayes_truncated(*sample, particles=1000, **options).excess_bound > 0
