"""The same features and labels, given in another way, have the same certificate."""

import functools

import numpy as np
import pandas as pd
import pytest
from invariance import switches
from invariance.entry_points import ON_LABELS, POINTS, examples

from pacbound import regression, vote

X, Y = examples()
CHANGES = {
    "units": lambda: (512 * X - 64, Y),
    "features": lambda: (X[:, [2, 0, 1]], Y),
    "labels": lambda: (X, ~Y),
    "float32": lambda: (X.astype(np.float32), Y.astype(np.int8)),
    "pandas": lambda: (pd.DataFrame(X, columns=list("uvw")), pd.Series(Y)),
    "integers": lambda: ((256 * X).astype(np.int16), Y.astype(np.uint64)),
}
NEEDS = {"integers": "units"}  # integers are in other units too
every = pytest.mark.parametrize("name", ON_LABELS)


def meaning(name, result):
    entry = ON_LABELS[name]
    return {field: getattr(result, field) for field in (entry.width, *entry.same)}


@functools.cache
def baseline(name):
    result = ON_LABELS[name].call(X, Y)
    is_regression = isinstance(result, regression.TruncatedFit)  # it needs thousands of rows
    assert is_regression or not getattr(result, "vacuous", False)
    return meaning(name, result)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (name, change)
        for name, entry in ON_LABELS.items()
        for change in CHANGES
        if NEEDS.get(change, change) not in entry.exempt
    ],
)
def test_another_arrangement(name, change):
    found = ON_LABELS[name].call(*CHANGES[change]())
    assert meaning(name, found) == pytest.approx(baseline(name), abs=1e-6)


@every
def test_another_delta(name):
    entry = ON_LABELS[name]
    strict, lax = (entry.call(X, Y, delta=delta) for delta in (0.001, 0.25))
    for found, delta in ((strict, 0.001), (lax, 0.25)):
        assert found.delta == found.budget.delta == delta
        assert 0 < found.budget.spent <= delta
        assert f"probability at least {1 - delta}" in found.statement
    assert getattr(strict, entry.width) > getattr(lax, entry.width)


@every
def test_past_every_switch_of_size(name, monkeypatch):
    expected = baseline(name)
    switches.lower(monkeypatch)
    assert meaning(name, ON_LABELS[name].call(X, Y)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("method", ["first_order", "tandem", "c_bound", "c_bound_joint"])
def test_permuted_voters_with_their_prior_and_mask(method, rng):
    voters = Y[:, None] ^ (rng.random((POINTS, 7)) < np.linspace(0.02, 0.2, 7))
    prior, mask = rng.dirichlet(np.ones(7)), rng.random((POINTS, 7)) < 0.9

    def bound(at):
        masked = {} if method == "c_bound_joint" else {"mask": mask[:, at]}
        return vote.certify(voters[:, at], Y, prior=prior[at], method=method, **masked).bound

    assert bound(np.arange(7)[::-1]) == pytest.approx(bound(np.arange(7)))
