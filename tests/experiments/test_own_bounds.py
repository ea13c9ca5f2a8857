"""A user's own bound in the experiments."""

import math
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

import pacbound as pb
from pacbound import bounds, experiments

HERE = {"workers": 1, "progress": False}


def union(losses, delta):
    n, m = losses.shape
    return (
        bounds.binomial_tail(losses.sum(axis=0).min(), n, delta / m)
        if losses.dtype == bool
        else None
    )


def unpaid(losses, delta):
    return union(losses, delta * losses.shape[1])


def test_ones_own_bounds_are_tested_beside_the_librarys(tmp_path):
    own = {"union": union, "unpaid": unpaid, "$silent$": lambda losses, delta: 1.0}
    design = experiments.coverage(trials=240, only=["mean_interval"], bounds=own)
    results = experiments.run(design, folder=tmp_path, **HERE)
    passed = {(row["bound"], row["problem"]): row["passed"] for row in results.table}
    assert all(
        verdict for (name, _), verdict in passed.items() if name in ("union", "mean_interval")
    )
    assert ("union", "real losses") not in passed
    assert not any(passed["unpaid", name] for name in ("tied", "many coins", "sorted coins"))
    assert not passed["$silent$", "tied"]
    labels = [label.get_text() for label in results.plot(ax=Figure().subplots()).get_yticklabels()]
    assert (labels[0], set(labels)) == ("unpaid", {*own, "mean_interval"})
    assert (
        pickle.loads(pickle.dumps(results)).plot(ax=Figure().subplots()).get_title() == "Coverage"
    )
    other = experiments.coverage(trials=240, only=["mean_interval"], bounds=own | {"union": unpaid})
    with pytest.raises(ValueError, match="another configuration"):
        experiments.run(other, folder=tmp_path, **HERE)


def test_each_form_of_an_answer_in_widths():
    own = {
        "number": union,
        "certificate": lambda losses, delta: pb.certify(losses, method="occam", delta=delta),
        "last column": lambda losses, delta: (0.3, losses.shape[1] - 1),
        "even weights": lambda losses, delta: (0.31, np.full(10, 0.1)),
        "declines": lambda losses, delta: None,
    }
    design = experiments.widths(sizes=[400], hypotheses=[10], replications=3, bounds=own)
    lines = {line["method"]: line for line in experiments.run(design, **HERE).table}
    for name in ("number", "certificate"):
        assert lines[name]["width"] == pytest.approx(lines["occam"]["width"])
    assert (lines["last column"]["coverage"], lines["even weights"]["coverage"]) == (0, 1)
    assert lines["last column"]["width"] == pytest.approx(-0.1, abs=0.04)
    assert "declines" not in lines


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ([union], "map each name"),
        ({"occam": union}, "differ from the library's"),
        ({"mine": lambda losses, delta: math.nan}, "the bound of 'mine'"),
        ({"mine": lambda losses, delta: (0.5, 99)}, "the choice of 'mine'"),
        ({"mine": lambda losses, delta: (0.5, [1, 1])}, "the posterior of 'mine'"),
    ],
)
def test_a_bad_bound_is_named(own, message):
    with pytest.raises((TypeError, ValueError), match=message):
        experiments.run(
            experiments.widths(sizes=[20], hypotheses=[2], replications=1, bounds=own), **HERE
        )


def test_a_certify_that_returns_no_certificate_is_named():
    with pytest.raises(TypeError, match="certify must return a certificate"):
        experiments.exact_failure_rate(lambda losses: 0.9, 4)
