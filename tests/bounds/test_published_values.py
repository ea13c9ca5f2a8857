"""Values computed by the authors' own code, or published by them. Each row is inputs, then value.

Sources: GRAAL-Research/majority-vote-bounds and Transductive-PAC-Bayes, StephanLorenzen/
MajorityVoteBounds, fortuinlab/pacbb, pyijiezhang/rpb and YiShanAngWu/Split-KL-R.
"""

import json
import math
from pathlib import Path

import pytest

from pacbound import bounds as b
from pacbound.bounds._transductive import exact_log_constant

RECORDS = json.loads(Path(__file__).with_name("published_values.json").read_text())


def on_all_points(exact):
    def bound(r, m, total, kl, delta):
        test = b.transductive_posterior(r, kl, m, total - m, delta, exact=exact)
        return (m * r + (total - m) * test) / total

    return bound


def recursive_excess(rates, kl, steps, gamma, n, delta, delta_mc):
    rates = b.monte_carlo(rates, n, 2 * delta_mc / (3 * steps))
    return b.recursive_excess(*rates, kl, n, delta / steps, gamma=gamma)


OURS = {
    "xi": b.xi,
    "pac_bound_0": lambda r, n, kl, delta: min(2 * b.maurer(r, kl, n, delta), 1),
    "pac_bound_1": lambda r, d, n, kl, delta: b.c_bound(r, d, kl, n, delta),
    "pac_bound_2": lambda r, d, n, kl, delta: b.c_bound_joint(r, d, kl, n, delta),
    "pac_bound_2p": lambda r, d, n, kl, delta: b.c_bound_joint(r, d, kl, n, delta, cap_tandem=True),
    "begin_cor7a": on_all_points(exact=False),
    "begin_thm5_Dstar": on_all_points(exact=True),
    "begin_complexity_Dstar": lambda m, total: math.exp(exact_log_constant(m, total - m)),
    "FO": lambda r, n, kl, delta: b.first_order(r, kl, n, delta),
    "TND": lambda e, n2, kl, delta: b.tandem(e, kl, n2, delta),
    "DIS": lambda r, d, n, n2, kl, delta: b.disagreement(r, d, kl, n, delta, n_pairs=n2),
    "CTD": lambda r, e, n, n2, kl, delta: b.c_bound_tandem(r, e, kl, n, delta, n_pairs=n2),
    "C1": lambda r, d, n, n2, kl, delta: b.c_bound(r, d, kl, n, delta, n_pairs=n2),
    "lambda": lambda r, n, kl, delta: min(2 * b.pac_bayes_lambda(r, kl, n, delta), 1),
    "CCTND": lambda r, e, n, n2, kl, delta, mu: b.chebyshev_cantelli(
        r, e, kl, n, delta, n_pairs=n2, mu=mu
    ),
    "mc_kl_certificate": lambda r, n, kl, draws, delta, mc: b.seeger(
        b.monte_carlo(r, draws, mc), kl, n, delta
    ),
    "rpb_B1": lambda r, kl, n, delta, steps, mc: b.seeger(
        b.monte_carlo(r, n, 2 * mc / steps), kl, n, delta / steps
    ),
    "rpb_Et": recursive_excess,
    "split_kl": b.split_kl,
    "unexpected_bernstein": b.unexpected_bernstein,
    "binomial_tail": lambda n, k, delta: b.binomial_tail(k, n, delta),
    "pac_bayes_kl": b.seeger,
}


@pytest.mark.parametrize("name", RECORDS)
def test_published_values(name):
    tolerance = 1e-3 if name.startswith("pac_bound_2") else 1e-7  # their optimiser's precision
    for *inputs, value in RECORDS[name]:
        expected = min(value, 1) if name == "FO" else value
        assert OURS[name](*inputs) == pytest.approx(expected, abs=tolerance), inputs
