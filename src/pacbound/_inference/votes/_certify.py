"""The vote itself, and its certificate."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._inference.certificates._certificate import Certificate, sentence
from pacbound._inference.data import _sample as _reading
from pacbound._inference.votes._statistics import as_ballots, pair_statistics
from pacbound._inference.votes._weights import TWO_CLASS_METHODS, VoteBound
from pacbound.kernels._distances import label_codes


def _tally(codes: np.ndarray, labels: int, weights: np.ndarray) -> np.ndarray:
    """(examples, labels) weights; `weights` has one entry for each voter, or for each ballot."""
    cells = (np.arange(len(codes))[:, None] * labels + codes).ravel()
    shares = np.broadcast_to(weights, codes.shape).ravel()
    return np.bincount(cells, shares, len(codes) * labels).reshape(-1, labels)


def predict(predictions: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """For each row of an (examples, voters) matrix, the label with the most weight."""
    ballots = checks.as_columns(checks.as_labels(predictions, "predictions"), "predictions")
    _reading.check_not_empty(ballots.shape, "predictions")
    shares = np.ones(ballots.shape[1])
    if weights is not None:
        shares = checks.as_distribution(weights, "weights", ballots.shape[1], "voter")
    (codes,), labels = label_codes(ballots)
    winners = _tally(codes, labels, shares).argmax(axis=1)
    return ballots[np.arange(len(ballots)), (codes == winners[:, None]).argmax(axis=1)]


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
    ballots, labels = as_ballots(predictions, y)
    names, (n, voters) = _reading.column_names(predictions), ballots.shape
    (codes, truth), count = label_codes(ballots, labels)
    if two_class := method in TWO_CLASS_METHODS:
        present = np.count_nonzero(
            np.bincount(codes.ravel(), minlength=count) + np.bincount(truth, minlength=count)
        )
        checks.require(
            present <= 2, present, "the number of classes", f"be 2 for method {method!r}"
        )
    statistics = pair_statistics(codes, truth, mask=mask, disagreements=two_class, workers=workers)
    bound = VoteBound(statistics, method, delta, _reading.read_log_prior(prior, names, voters))
    if isinstance(weights, str):
        checks.check_choice(weights, "weights", ("prior", "optimal"))
        posterior = bound.minimiser() if weights == "optimal" else np.exp(bound.log_prior)
    else:
        posterior = checks.as_distribution(
            _reading.aligned(weights, names), "weights", voters, "voter"
        )

    tally = _tally(
        codes, count, posterior if mask is None else np.asarray(mask).reshape(n, -1) * posterior
    )
    heard = tally.any(axis=1)
    wrong = (tally.argmax(axis=1) != truth)[heard]
    value, (risk, rate, kl) = float(bound(posterior)), bound.summaries(posterior).tolist()
    given = "i.i.d. examples" + (" of two classes" if two_class else "")
    given += " and voters fixed before they saw the examples on which they are judged"
    parameters: dict[str, Any] = {"gibbs_risk": risk, "n": bound.n, "n_pairs": bound.n_pairs}
    parameters["disagreement_rate" if two_class else "tandem_risk"] = rate
    return Certificate(
        bound=value,
        empirical_risk=float(wrong.mean()) if len(wrong) else 1.0,
        method=method,
        kind="vote",
        delta=bound.delta,
        vacuous=value >= 1,
        statement=sentence(
            bound.delta, "the weighted majority vote has a true risk of", value, given, value >= 1
        ),
        reading=f"{n:,} examples x {voters:,} voters{'' if mask is None else ', out of bag'}; "
        "error rates, lower is better",
        posterior=posterior,
        names=names,
        kl=kl,
        parameters=parameters,
    )
