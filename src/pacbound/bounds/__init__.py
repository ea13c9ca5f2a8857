"""Bounds as formulas on numbers. They see no data, and broadcast like ufuncs.

`risk` is an empirical risk in [0, 1], `kl` a divergence from the prior in nats, `n` the sample size
and `delta` the failure probability. A temperature (`lam`, `beta`, `alpha`) must be fixed before the
data are seen, or paid for out of `delta`. Results are rounded outward, and a bound on a risk that
would pass 1 is 1. docs/results.md gives each formula with its conditions.
"""

from pacbound.bounds._catoni import (
    catoni_2007,
    heavy_tail,
    heavy_tail_transform,
    localized_divergence,
    localized_risk,
    phi,
    phi_inverse,
    psi,
    relative,
)
from pacbound.bounds._inversion import (
    bernoulli_kl,
    binomial_tail,
    hypergeometric_tail,
    kl_divergence,
    kl_inverse,
)
from pacbound.bounds._posterior import (
    bennett,
    catoni,
    catoni_2002,
    maurer,
    mcallester,
    pac_bayes_lambda,
    pinsker,
    refined_pinsker,
    seeger,
    xi,
)
from pacbound.bounds._recent import (
    monte_carlo,
    recursive_excess,
    split_kl,
    unexpected_bernstein,
)
from pacbound.bounds._transductive import (
    toy_example,
    transductive_localized,
    transductive_posterior,
    transductive_relative,
    transductive_vc,
    transductive_width,
)
from pacbound.bounds._vote import (
    c_bound,
    c_bound_joint,
    c_bound_tandem,
    chebyshev_cantelli,
    disagreement,
    first_order,
    tandem,
)

__all__ = [
    "bennett",
    "bernoulli_kl",
    "binomial_tail",
    "c_bound",
    "c_bound_joint",
    "c_bound_tandem",
    "catoni",
    "catoni_2002",
    "catoni_2007",
    "chebyshev_cantelli",
    "disagreement",
    "first_order",
    "heavy_tail",
    "heavy_tail_transform",
    "hypergeometric_tail",
    "kl_divergence",
    "kl_inverse",
    "localized_divergence",
    "localized_risk",
    "maurer",
    "mcallester",
    "monte_carlo",
    "pac_bayes_lambda",
    "phi",
    "phi_inverse",
    "pinsker",
    "psi",
    "recursive_excess",
    "refined_pinsker",
    "relative",
    "seeger",
    "split_kl",
    "tandem",
    "toy_example",
    "transductive_localized",
    "transductive_posterior",
    "transductive_relative",
    "transductive_vc",
    "transductive_width",
    "unexpected_bernstein",
    "xi",
]
