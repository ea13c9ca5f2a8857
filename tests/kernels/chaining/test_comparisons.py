"""Catoni's bounds between candidates, compiled and through NumPy."""

import numpy as np
import pytest

from pacbound._inference.data.pairs import MomentPairs
from pacbound._inference.select import chaining


@pytest.mark.parametrize(("n", "price"), [(3, 50), (40, 3), (5000, 3), (10**7, 9)])
@pytest.mark.parametrize("binary", [False, True])
def test_compiled_comparisons_against_the_formula(backend, rng, n, price, binary):
    risks, prices = rng.random(37), price * rng.random(37)
    squares = np.minimum(np.abs(risks - risks[:, None]) + rng.random((37, 37)) / 9, 1)
    moments = MomentPairs(squares, 1.0, risks, risks, binary)

    class ThroughNumPy:
        def take(self, rows):
            return moments.take(rows)

    def matrix(pairs):
        evidence = type("Evidence", (), {"n": n, "risks": risks, "pair_cost": 1})()
        evidence.against_themselves = lambda workers: pairs
        return chaining.comparison_bounds(evidence, prices, 0.01, 2)

    np.testing.assert_allclose(matrix(moments), matrix(ThroughNumPy()), rtol=2e-15, atol=1e-15)
