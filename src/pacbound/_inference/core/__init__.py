"""What every certificate is made with.

_budget      hands out delta, and records what each share paid for
_units       the range and direction of the caller's values
_claims      writes each statement, and the fields that go with it
_assertions  tests an asserted moment against the sample
_seeds       where a randomised certificate takes its draws from
_grids       the default grids of temperatures
"""

from pacbound._inference.core._assertions import FALSE_REFUSAL, refutes_unit_mean
from pacbound._inference.core._budget import HALF, Budget
from pacbound._inference.core._claims import Claim, Guarantee, describe_choice, describe_regret
from pacbound._inference.core._grids import beta_grid, given_grid, halvings, lambda_grid, phi_grid
from pacbound._inference.core._seeds import Seed, Summary, draws_for
from pacbound._inference.core._units import Units

__all__ = [
    "FALSE_REFUSAL",
    "HALF",
    "Budget",
    "Claim",
    "Guarantee",
    "Seed",
    "Summary",
    "Units",
    "beta_grid",
    "describe_choice",
    "describe_regret",
    "draws_for",
    "given_grid",
    "halvings",
    "lambda_grid",
    "phi_grid",
    "refutes_unit_mean",
]
