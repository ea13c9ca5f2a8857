"""The kernels behind a ranking: victories among all pairs, and their closure."""

import numpy as np
import pytest

import pacbound as pb
from pacbound import kernels
from pacbound._evaluation import paired
from pacbound._evaluation.rank import _close_order


def test_victories_over_several_tiles(backend, rng, monkeypatch):
    x = rng.random((300, 1)) + rng.normal(size=(300, 450)) / 9 + rng.random(450) / 2 > 0.9
    expected = pb.rank(x).to_dict()
    monkeypatch.setattr(paired, "LARGEST_SIDE", 64)
    assert pb.rank(x, workers=3).to_dict() == expected


@pytest.mark.parametrize(
    ("m", "density", "gap"), [(1, 0, 0), (70, 0.05, 0), (400, 0.01, 0), (700, 0.5, 150)]
)
def test_the_closure_of_an_order(rng, m, density, gap):
    above = np.triu(rng.random((m, m)) < density, 1 + gap) | np.triu(np.ones((m, m), bool), 400)
    found = _close_order(kernels.pack(above)).unpack()
    for k in range(m):
        above |= above[:, [k]] & above[k]
    np.testing.assert_array_equal(found, above)
