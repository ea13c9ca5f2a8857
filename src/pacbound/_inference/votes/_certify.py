"""The vote itself, and its certificate."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _labels, _names, kernels
from pacbound._inference.certificates import Certificate
from pacbound._inference.core import Budget, Claim
from pacbound._inference.data import read_distribution, read_log_prior
from pacbound._inference.votes._statistics import Ballots
from pacbound._inference.votes._weights import METHODS, TWO_CLASS_METHODS, VoteBound

OUT_OF_BAG = (
    "that mask is true only where a voter has not seen the example, and was drawn without looking "
    "at the data"
)


def _winners(codes: np.ndarray, count: int, weights: np.ndarray) -> np.ndarray:
    """Each row's heaviest code; `weights` has an entry for each voter, or for each ballot."""
    places, slots = _labels.row_slots(codes, count)
    rows = np.arange(len(codes))
    cells = (rows[:, None] * slots.shape[1] + places).ravel()
    tally = np.bincount(cells, np.broadcast_to(weights, codes.shape).ravel(), slots.size)
    return slots[rows, tally.reshape(slots.shape).argmax(axis=1)]


def predict(predictions: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """For each row of an (examples, voters) matrix, the label with the most weight."""
    matrix, names = _labels.as_predictions(predictions), _names.column_names(predictions)
    shares = np.ones(voters := matrix.shape[1])
    if weights is not None:
        shares = read_distribution(weights, "weights", names, voters, "voter")
    (codes,), count = _labels.label_codes(matrix)
    first = (codes == _winners(codes, count, shares)[:, None]).argmax(axis=1)
    return matrix[np.arange(len(matrix)), first]


def _empirical_risk(ballots: Ballots, weights: np.ndarray) -> float:
    """On the examples that some voter of positive weight may be judged on."""
    (codes, truth), count = _labels.label_codes(ballots.predictions, ballots.labels)
    shares = weights[None] if ballots.unseen is None else ballots.unseen.unpack() * weights
    heard = np.broadcast_to(shares.any(axis=1), len(truth))
    wrong = (_winners(codes, count, shares) != truth)[heard]
    return float(wrong.mean()) if len(wrong) else 1.0


def _require_two_classes(ballots: Ballots, method: str) -> None:
    arrays, count = _labels.label_codes(ballots.predictions, ballots.labels)
    present = np.count_nonzero(sum(np.bincount(codes.ravel(), minlength=count) for codes in arrays))
    checks.require(present <= 2, present, "the number of classes", f"be 2 for method {method!r}")


def certify_ballots(
    ballots: Ballots, method: str, weights: Any, prior: Any, delta: float, assumptions: list[str]
) -> Certificate:
    checks.check_choice(method, "method", METHODS)
    budget, names, (n, voters) = Budget(delta), ballots.names, ballots.predictions.shape
    claim = Claim().given("voters fixed before they saw the examples on which they are judged")
    claim = claim.fixing(prior=prior).assuming(*assumptions)
    if two_class := method in TWO_CLASS_METHODS:
        _require_two_classes(ballots, method)
        claim = claim.assuming("two classes on every example, as on these")
    level = budget.spend(f"{METHODS[method]}, for all weights")
    log_prior = read_log_prior(prior, names, voters)
    bound = VoteBound(ballots.statistics(two_class), method, level, log_prior)
    if isinstance(weights, str):
        checks.check_choice(weights, "weights", ("prior", "optimal"))
        posterior = bound.minimiser() if weights == "optimal" else np.exp(bound.log_prior)
    else:
        posterior = read_distribution(weights, "weights", names, voters, "voter")
    value, (risk, rate, kl) = float(bound(posterior)), bound.summaries(posterior).tolist()
    parameters: dict[str, Any] = {"gibbs_risk": risk, "n": bound.n, "n_pairs": bound.n_pairs}
    parameters["disagreement_rate" if two_class else "tandem_risk"] = rate
    where = "" if ballots.unseen is None else ", out of bag"
    return Certificate(
        **claim.on_risk(budget, "vote", _empirical_risk(ballots, posterior), value, value >= 1),
        method=method,
        reading=f"{n:,} examples x {voters:,} voters{where}; error rates, lower is better",
        posterior=posterior,
        names=names,
        kl=kl,
        parameters=parameters,
    )


def certify(
    predictions: ArrayLike,
    y: ArrayLike,
    *,
    mask: kernels.BitMatrix | ArrayLike | None = None,
    method: str = "tandem",
    weights: ArrayLike | str = "prior",
    prior: ArrayLike | None = None,
    delta: float = 0.05,
    workers: int | None = None,
) -> Certificate:
    """Bounds the true risk of a weighted majority vote, however it breaks ties.

    predictions: (examples, voters) labels. The voters must not have seen these examples; or `mask`
        is True where they have not, and was drawn independently of the data, as a bootstrap is.
    method: "first_order", "tandem", "chebyshev_cantelli" or "c_bound_tandem"; and for two classes
        "disagreement", "c_bound" or "c_bound_joint". Choose it before seeing the data.
    weights: "prior", which is uniform by default; "optimal", which minimises the bound; or any
        distribution, also one chosen on these data. They come back as `posterior`.
    """
    ballots = Ballots.read(predictions, y, mask, workers)
    assumptions = [] if mask is None else [OUT_OF_BAG]
    return certify_ballots(ballots, method, weights, prior, delta, assumptions)
