"""Assertions that the data contradict, and classes that break the protocol."""

import math

import naive
import numpy as np
import pytest

import pacbound as pb
from pacbound import classes, regression


@pytest.mark.parametrize("method", ["heavy_tail", "truncation"])
@pytest.mark.parametrize(
    ("draw", "moment"),
    [
        (lambda rng: rng.uniform(500, 1500, 50), 1e4),
        (lambda rng: rng.exponential(size=2000), 1),
        (lambda rng: np.append(rng.random(99), 1e7), 1),
    ],
)
def test_a_moment_that_the_sample_contradicts(rng, draw, moment, method):
    x, options = draw(rng), {"moment": moment, "method": method}
    with pytest.raises(ValueError, match=r"contradicts E max\(loss, 0\)\^2 .* in column 1"):
        pb.certify_unbounded(np.column_stack([0 * x, x]), **options)
    with pytest.raises(ValueError, match="contradicts"):
        pb.certify_unbounded(-x, scores=True, **options)
    for sign in (1, -1):
        with pytest.raises(ValueError, match=r"contradicts E \|x\|\^2"):
            pb.mean_interval(sign * x, **options)
    assert pb.certify_unbounded(-x, **options).bound <= math.sqrt(moment) * (1 + 1e-12)


def test_a_true_moment_is_accepted_though_the_sample_exceeds_it(rng):
    x = 1 + rng.pareto(2.5, (300, 200))
    assert np.mean(x**2, axis=0).max() > 10
    assert pb.certify_unbounded(x, moment=5).bound > 5 / 3


def truncated(X, y, sigma=1.0):
    constants = {"domain": regression.Ball(1), "sigma": sigma, "feature_norm": 1}
    return regression.pac_bayes_truncated(X, y, particles=30, rng=0, **constants)


def test_a_regression_bound_is_vacuous_unless_it_beats_predicting_zero(rng):
    X, noise = rng.choice([-1.0, 1.0], 4000), rng.normal(size=4000)
    weak, strong = truncated(X, X / 20 + noise), truncated(X, 0.9 * X + noise)
    assert weak.excess_bound == strong.excess_bound < 0.25
    assert (weak.vacuous, strong.vacuous) == (True, False)


def broken(**members):
    return type("Broken", (naive.Protocol,), members)


def setting(**attributes):
    def build(table):
        cls = naive.Protocol(table)
        vars(cls).update(attributes)
        return cls

    return build


RIGHT = naive.Protocol
BREAKS = {
    "0 at zero cost": broken(log_partition=lambda c, x: RIGHT.log_partition(c, x) + c.log_size),
    "cannot exceed minus the energy": broken(argmin=lambda c, cost: RIGHT.argmin(c, -cost)),
    "prior weight of at least": broken(
        __init__=lambda c, table: vars(c).update(vars(RIGHT(table)), log_size=1.0),
        log_partition=lambda c, cost: RIGHT(c.table).log_partition(cost),
    ),
    "minus the gradient": broken(marginals=lambda c, cost: RIGHT.marginals(c, -cost)),
    "a probability for each": broken(marginals=lambda c, cost: 50 * RIGHT.marginals(c, cost)),
    "must draw from": broken(sample=lambda c, cost, rng: c.argmin(cost)),
    "Gibbs law of its cost": broken(sample=lambda c, cost, rng: RIGHT.sample(c, -cost, rng=rng)),
    "0 or 1 for each": broken(_rule=lambda c, j: type("R", (), {"labels": 2 * c.table[:, j] - 1})),
    "must have the shape": broken(predictions=lambda c: c.table[:, :3]),
    "mean over the columns": broken(predictions=lambda c: 1 - c.table),
    "errors": broken(predictions=lambda c: c.table, errors=lambda c, y: np.zeros(50)),
    "True or False": setting(fixed_in_advance=lambda: False),
    "n_dichotomies": setting(n_dichotomies=2),
    "a description for each": setting(fixed_in_advance=False, compression=(1, 0.0)),
}


@pytest.mark.parametrize("identity", BREAKS)
def test_a_class_that_breaks_the_protocol(rng, identity):
    cls, y = BREAKS[identity](rng.random((100, 50)) < 0.5), rng.random(100) < 0.5
    for call in (
        lambda: pb.certify(cls, y=y),
        lambda: pb.compare([naive.Protocol(cls.table), cls], y=y),
        lambda: pb.select(cls, y=y),
        lambda: pb.transduce(cls, y, labelled=np.arange(50)),
    ):
        with pytest.raises(ValueError, match=f"breaks the class protocol: .*{identity}"):
            call()


def test_a_subclass_of_ours_is_checked_too(rng):
    class Summed(classes.Stumps):
        def log_partition(self, cost):
            return super().log_partition(cost) + self.log_size

    with pytest.raises(ValueError, match="0 at zero cost"):
        pb.certify(Summed(rng.random(50), grid=[0.5]), y=np.zeros(50))


@pytest.mark.parametrize("n", [1, 2, 7, 300, 20_000])
def test_right_classes_pass(rng, n):
    X, grid = rng.integers(9, size=(n, 2)), np.arange(9)
    for cls in (
        classes.Stumps(X),
        classes.Stumps(X, grid=grid),
        classes.Thresholds(rng.random(n)),
        classes.Conjunctions(X),
        classes.Intervals(X[:, 0], 2, grid=grid),
        classes.Intervals(rng.random(n), 30),
        classes.Finite(X > 4),
        naive.Protocol(np.ones((n, 1))),
    ):
        assert classes.check(cls) is None
