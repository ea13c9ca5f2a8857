"""The laws know the true risks of rules."""

import numpy as np
import pytest

from pacbound import classes, experiments
from pacbound.experiments._studies import heavy_tails

BOXES = experiments.BoxLaw((((0.1, 0.4), (0.2, 0.9)), ((0.5, 1.0), (0.0, 0.3))), 0.1)
ON_A_LINE = [classes.Thresholds, classes.Stumps, classes.Intervals, lambda X: classes.Trees(X, 3)]
IN_THE_PLANE = [classes.Stumps, classes.Conjunctions, classes.Rectangles, classes.HalfPlanes]


@pytest.mark.parametrize(
    ("law", "make"),
    [
        *((experiments.MarginLaw(2), make) for make in ON_A_LINE),
        *((experiments.IntervalLaw(((0.1, 0.3),), 0.2), make) for make in ON_A_LINE),
        *((BOXES, make) for make in [*IN_THE_PLANE, lambda X: classes.Trees(X, 2)]),
    ],
)
def test_a_law_knows_the_risk_of_every_rule_on_its_points(rng, law, make):
    members, (X, y) = make(law.sample(6, rng)[0]), law.sample(100_000, rng)
    drawn = [members.sample(np.zeros(6), rng=rng) for _ in range(4)]
    for rule in (members.argmin(np.ones(6)), members.argmin(-np.ones(6)), *drawn):
        assert law.risk(rule) == pytest.approx(np.mean(rule.predict(X) != y), abs=0.006)
    unknown = type("Own", (), {"predict": staticmethod(rule.predict)})
    assert law.risk(unknown) == pytest.approx(law.risk(rule), abs=2e-3)


@pytest.mark.parametrize(
    "law", [experiments.MarginLaw(2), experiments.IntervalLaw(((0.1, 0.3), (0.5, 0.8)), 0.2)]
)
def test_laws_know_their_risks(rng, law):
    x, y = law.sample(400_000, rng)
    rules = [
        classes.Intervals(x[:9], 2).sample(np.zeros(9), rng=rng),
        classes.Stumps(x[:9]).rule(5),
    ]
    measured = np.diff([np.mean(rule.predict(x) != y) for rule in rules])
    assert np.diff([law.excess_risk(rule) for rule in rules]) == pytest.approx(measured, abs=0.004)
    unknown = type("Own", (), {"predict": staticmethod(rules[0].predict)})
    assert law.excess_risk(unknown) == pytest.approx(law.excess_risk(rules[0]), abs=1e-5)


@pytest.mark.parametrize(
    "make", [classes.HalfPlanes, classes.Rectangles, lambda X: classes.Trees(X, 3)]
)
def test_risks_on_the_square_are_exact(rng, make):
    law = experiments.BoxLaw((((0.1, 0.4), (0.2, 0.9)), ((0.5, 1.0), (0.0, 0.3))), 0.1)
    members, (X, y) = make(rng.random((12, 2))), law.sample(200_000, rng)
    for _ in range(5):
        rule = members.sample(np.zeros(12), rng=rng)
        assert 0.1 + law.excess_risk(rule) == pytest.approx(
            np.mean(rule.predict(X) != y), abs=0.005
        )


def test_a_rule_on_other_points_is_refused(rng):
    rule = classes.Stumps(rng.random((5, 3))).argmin(np.ones(5))
    with pytest.raises(ValueError, match=r"2 feature.*reads 3"):
        BOXES.risk(rule)


def test_the_regression_laws_know_their_risks(rng):
    law = experiments.LinearLaw(2, 30)
    X, y = law.sample(200_000, rng)
    assert law.risk([1, 0]) == pytest.approx(np.mean((y - X[:, 0]) ** 2), rel=0.02)
    for has_rare_feature in (False, True):
        hard, guess = heavy_tails.HardLaw(20, has_rare_feature), np.array([0.5, -1])
        X, y = map(np.concatenate, zip(*(hard.sample(rng) for _ in range(10_000)), strict=True))
        best = X @ heavy_tails.COEFFICIENTS
        assert hard.excess_risk(guess) == pytest.approx(np.mean((X @ guess - best) ** 2), rel=0.03)
        assert np.mean((y - best) ** 2) == pytest.approx(1, abs=0.12)


def test_a_linear_law_keeps_its_true_coefficients_within_its_radius():
    with pytest.raises(ValueError, match=r"radius must be at least 0\.5"):
        experiments.LinearLaw(radius=0.4)
    assert experiments.LinearLaw(radius=0.5).radius == 0.5
