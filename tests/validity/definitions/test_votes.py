"""Each bound on a vote, from the ballots: held out and out of bag, with a prior and weights."""

import math

import numpy as np
import pytest
import textbook
from scipy import optimize, stats

from pacbound import vote

N, M, DELTA = 6000, 6, 0.05


@pytest.fixture
def election(rng):
    y = rng.integers(2, size=N)
    ballots = y[:, None] ^ (rng.random((N, M)) < np.linspace(0.04, 0.16, M))
    return ballots, y, rng.dirichlet(np.ones(M)), rng.dirichlet(np.ones(M))


def expected_bounds(ballots, y, mask, weights, prior):
    wrong, both = ballots != y[:, None], mask[:, :, None] & mask[:, None]
    n, pairs, kl = mask.sum(0).min(), both.sum(0).min(), stats.entropy(weights, prior)

    def over_pairs(event):
        return weights @ (np.sum(event & both, 0) / both.sum(0)) @ weights

    risk = weights @ (np.sum(wrong & mask, 0) / mask.sum(0))
    tandem = over_pairs(wrong[:, :, None] & wrong[:, None])
    split = over_pairs(ballots[:, :, None] != ballots[:, None])
    risk_high, tandem_high, risk_low, tandem_low = (
        end(*arguments, DELTA / 2)
        for end in (textbook.seeger, textbook.seeger_lower)
        for arguments in ((risk, kl, n), (tandem, 2 * kl, pairs))
    )

    def cantelli(mu):
        mean = risk_low if mu >= 0 else risk_high
        return (tandem_high - 2 * mu * mean + mu**2) / (0.5 - mu) ** 2

    least_split = 1 - textbook.maurer(1 - split, 2 * kl, pairs, DELTA / 2)
    margin = 1 - 2 * textbook.maurer(risk, kl, n, DELTA / 2)
    return {
        "first_order": 2 * textbook.seeger(risk, kl, n, DELTA),
        "tandem": 4 * textbook.seeger(tandem, 2 * kl, pairs, DELTA),
        "disagreement": 4 * risk_high - 2 * textbook.seeger_lower(split, 2 * kl, pairs, DELTA / 2),
        "c_bound": 1 - margin**2 / (1 - 2 * least_split),
        "c_bound_tandem": min((tandem_high - risk_low**2) / (tandem_low - risk_high + 0.25), 1),
        "chebyshev_cantelli": min(map(cantelli, np.linspace(-1, 0.4, 14_001))),
    }


@pytest.mark.parametrize("out_of_bag", [False, True])
def test_each_bound(rng, election, out_of_bag):
    ballots, y, weights, prior = election
    mask = rng.random((N, M)) < (np.linspace(0.6, 0.9, M) if out_of_bag else 1)
    options = {"mask": mask if out_of_bag else None, "weights": weights, "prior": prior}
    for method, bound in expected_bounds(ballots, y, mask, weights, prior).items():
        found = vote.certify(ballots, y, method=method, **options)
        assert found.bound == pytest.approx(bound, abs=1e-7), method
        assert not found.vacuous, method


def test_the_joint_c_bound(election):
    """The largest C-bound on a trinomial confidence region for (tandem risk, disagreement)."""
    ballots, y, weights, prior = election
    wrong = (ballots != y[:, None]) @ weights
    seen = np.array(
        [np.mean(wrong**2), np.mean(2 * wrong * (1 - wrong)), np.mean((1 - wrong) ** 2)]
    )
    limit = (2 * stats.entropy(weights, prior) + math.log((textbook.xi(N) + N) / DELTA)) / N
    found = optimize.minimize(
        lambda p: (1 - 2 * p[0] - p[1]) ** 2 / (1 - 2 * p[1]),
        seen[:2],
        bounds=[(0.01, 0.3), (0.01, 0.49)],
        constraints={
            "type": "ineq",
            "fun": lambda p: limit - stats.entropy(seen, [*p, 1 - sum(p)]),
        },
        tol=1e-12,
    )
    bound = vote.certify(ballots, y, method="c_bound_joint", weights=weights, prior=prior).bound
    assert 0 <= bound - (1 - found.fun) < 2e-5
