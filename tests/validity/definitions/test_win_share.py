import itertools
import math
from collections import Counter

import naive
import numpy as np
import pytest
import textbook
from scipy import stats

import pacbound as pb
from pacbound import _core
from pacbound._inference.certify.win_share import cell_seeds


def shuffled(items, count, seed):
    rows = np.empty((1, len(items)), np.int32)
    _core.shuffle_rows(np.array(items, np.int32), count, np.array([seed], np.uint64), rows)
    return rows[0]


def by_definition(x, seed, delta=0.05 * textbook.AFTER_THE_HASH):
    (size, m), rng = x.shape, textbook.draws_on(seed, x)
    rows, root, places = rng.permutation(size), int(rng.integers(1 << 62)), rng.permutation(m)
    x = x[:, np.argsort(places)]
    j = x.sum(0).argmin()
    n, errors = math.ceil(0.4 * size), x[:, j].sum()
    edges = np.sin(np.minimum(np.arange(8 * size) / (4 * math.sqrt(size)), math.pi / 2)) ** 2
    counts, steps, leads = np.arange(size + 1), np.arange(n + 1), {}

    def lead(wrong, right):
        on_wrong, on_right = (np.vstack([np.zeros(m), x[r].cumsum(0)]) for r in (wrong, right))
        found = (
            on_wrong[np.minimum(steps, len(wrong))] + on_right[np.minimum(n - steps, len(right))]
        )
        is_behind = np.delete(found >= steps[:, None] + (np.arange(m) < j), j, axis=1)
        return max(steps[is_behind.all(1)], default=-1)

    bound = naive.binomial_upper(errors, size, delta / 10 / m)
    for _ in range(60):
        if (cell := np.searchsorted(edges, bound) - 1) not in leads:
            a = np.sum(stats.binom.cdf(counts, size, edges[cell]) <= delta / 10 / m)
            b = size + 1 - np.sum(stats.binom.cdf(counts, size, edges[cell + 1]) <= delta)
            wrong, right = rows[x[rows, j]][:a], rows[~x[rows, j]][:b]
            assert (len(wrong), len(right)) == (a, b)
            leads[cell] = [
                lead(shuffled(wrong, n, s), shuffled(right, n, t))
                for s, t in cell_seeds(root, cell)
            ]
        share = 0.1 / m + 0.9 * stats.binom.cdf(leads[cell], n, bound).mean()
        bound = max(edges[cell], min(bound, naive.binomial_upper(errors, size, delta * share)))
    return bound


@pytest.mark.parametrize("shape", [(1, 2), (7, 3), (130, 40), (200, 300)])
@pytest.mark.parametrize("risk", [0.01, 0.3, 0.8])
def test_from_its_definition(backend, rng, shape, risk):
    x = (rng.random((shape[0], 1)) < risk) ^ (
        rng.random(shape) < rng.uniform(0, risk / 3, shape[1])
    )
    x = x[np.argsort(x.sum(1))]
    x[0, -1] = False
    assert pb.certify(x, method="win_share", rng=4, workers=3).bound == pytest.approx(
        by_definition(x, 4), abs=1e-8
    )


def test_rivals_beyond_the_strongest_count_too(rng):
    x = rng.random((100, 400)) < np.append(0.15, np.full(399, 0.3))
    assert pb.certify(x, method="win_share", rng=1).bound == pytest.approx(
        by_definition(x, 1), abs=1e-8
    )


def test_k9():
    options = {"method": "win_share", "delta": 0.05 / textbook.AFTER_THE_HASH}
    first = np.arange(100)
    twins, opposites = np.c_[first < 20, first < 20], np.c_[first < 40, first >= 40]
    of_twins = [pb.certify(twins, rng=seed, **options) for seed in range(20)]
    assert [found.bound for found in of_twins] == pytest.approx([0.279803] * 20, abs=5e-7)
    assert {found.index for found in of_twins} == {0, 1}
    bounds = [pb.certify(opposites, rng=seed, **options).bound for seed in range(20)]
    assert min(bounds) == pytest.approx(0.500587, abs=5e-7)  # where it is first after the shuffle
    assert max(bounds) > min(bounds)


def test_a_table_sorted_best_first_is_covered(rng):
    failures = 0
    for _ in range(40):
        x = rng.random((300, 1000)) < 0.018
        x = x[:, np.argsort(x.sum(0), kind="stable")]
        failures += pb.certify(x, method="win_share", rng=rng).bound < 0.018
    assert failures <= stats.binom.ppf(0.999, 40, 0.05)


def test_the_shuffles_are_uniform():
    drawn = Counter(
        tuple(shuffled(range(5), 2, s)[:2]) for c in range(10) for s in cell_seeds(0, c).flat
    )
    assert (
        stats.chisquare([drawn[pair] for pair in itertools.permutations(range(5), 2)]).pvalue > 1e-3
    )
