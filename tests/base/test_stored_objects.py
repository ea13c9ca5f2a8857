"""Objects pickled by the release that wrote races in format 1, before classes moved to rooms."""

import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest

import pacbound as pb

STORED = Path(__file__).parents[1] / "stored"
X = (np.arange(60)[:, None] * [7, 11] % 20) / 20
Y = (X[:, 0] > 0.3) ^ (X[:, 1] > 0.6)
LOSSES = 1.0 * (np.arange(120)[:, None] * [1, 3, 7] % 10 < [8, 3, 4])


def loaded(name):
    return pickle.loads(zlib.decompress(bytes.fromhex((STORED / name).read_text())))


@pytest.fixture
def old():
    return loaded("objects-with-races-v1.hex")


def test_each_prints_and_pickles_again(old):
    for item in old.values():
        assert repr(pickle.loads(pickle.dumps(item))) == repr(item)
    assert isinstance(old["error"], pb.kernels.TooLargeError)


def test_classes_and_samples_still_answer(old):
    cost = 1 - 2.0 * Y
    trees = pb.classes.Trees(X, 2, grid=[0.3, 0.6])
    for stored, fresh in ((old["trees"], trees), (old["rectangles"], pb.classes.Rectangles(X))):
        assert stored.log_partition(cost) == pytest.approx(fresh.log_partition(cost))
        assert stored.argmin(cost).predict(X) @ cost == fresh.argmin(cost).labels @ cost
    assert pb.certify(old["trees"], y=Y).bound == pytest.approx(
        old["tree_certificate"].bound, 1e-12
    )
    risks = pb.rank(old["sample"], scores=False).empirical_risks
    assert risks == pytest.approx(old["ranking"].empirical_risks, 1e-14, 0)


def test_races_go_on_from_where_they_were(old):
    named = pb.Race(list("abc"), loss_range=(0, 2)).update(2 * LOSSES[:60])
    pooled = pb.Race(3, pooled=True).update(LOSSES[:20]).update(LOSSES[20:60])
    for stored, fresh, scale in ((old["race"], named, 2), (old["pooled"], pooled, 1)):
        assert stored.active.tolist() == [1, 2]
        batch = scale * LOSSES[60:, 1:]
        assert stored.update(batch).to_dict() == fresh.update(batch).to_dict()


def test_classes_that_were_stored_with_their_orders():
    fresh = {
        "stumps": pb.classes.Stumps(X),
        "on_a_grid": pb.classes.Stumps(X, grid=[0.3, 0.6]),
        "thresholds": pb.classes.Thresholds(X[:, 0]),
        "intervals": pb.classes.Intervals(X[:, 0], 2),
        "half_planes": pb.classes.HalfPlanes(X),
    }
    for name, stored in loaded("classes-with-their-orders.hex").items():
        cost = 1 - 2.0 * Y
        assert repr(stored) == repr(fresh[name])
        np.testing.assert_array_equal(stored.errors(Y), fresh[name].errors(Y))
        np.testing.assert_allclose(stored.marginals(cost), fresh[name].marginals(cost), atol=1e-14)
        assert stored.sample(cost, rng=0).index == fresh[name].sample(cost, rng=0).index
