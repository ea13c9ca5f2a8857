"""The vote bounds as functions of the voters' weights, and their minimisers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import numpy as np
from scipy import optimize, special

from pacbound import bounds
from pacbound._base import checks
from pacbound._base.rounding import DIVERGENCE, Numbers
from pacbound._inference.data.groups import ByName
from pacbound._inference.data.loss_sample import PerModel, read_log_prior
from pacbound.bounds._formula import seeger_limit
from pacbound.vote._statistics import PairStatistics

VoteMethod = Literal[
    "first_order",
    "tandem",
    "chebyshev_cantelli",
    "c_bound_tandem",
    "disagreement",
    "c_bound",
    "c_bound_joint",
]
NamedWeights = Literal["prior", "optimal"]
# Not ArrayLike, which would take any string.
VoteWeights: TypeAlias = NamedWeights | np.ndarray | Sequence[float] | ByName

TWO_CLASS_METHODS = ("disagreement", "c_bound", "c_bound_joint")
METHODS: dict[VoteMethod, str] = {  # and what each one spends delta on
    "first_order": "the voters' mean risk",
    "tandem": "the tandem risk",
    "chebyshev_cantelli": "the voters' mean risk and the tandem risk, half each",
    "c_bound_tandem": "the voters' mean risk and the tandem risk, half each",
    "disagreement": "the voters' mean risk and the disagreement, half each",
    "c_bound": "the voters' mean risk and the disagreement, half each",
    "c_bound_joint": "the tandem risk and the disagreement, jointly",
}


class VoteBound:
    """A bound as a function of three summaries: Gibbs risk, a rate over pairs, and divergence."""

    def __init__(
        self, statistics: PairStatistics, method: str, delta: float, log_prior: np.ndarray | None
    ) -> None:
        checks.check_choice(method, "method", METHODS)
        counts = (
            statistics.disagreements if method in TWO_CLASS_METHODS else statistics.joint_errors
        )
        if counts is None:
            raise ValueError(f"method {method!r} needs pair_statistics(..., disagreements=True)")
        overlaps = np.maximum(statistics.overlaps, 1)
        self.method, self.delta, voters = method, checks.check_delta(delta), len(overlaps)
        self.risks, self.rates = (
            np.diag(statistics.joint_errors) / np.diag(overlaps),
            counts / overlaps,
        )
        self.n, self.n_pairs = (
            int(np.diag(statistics.overlaps).min()),
            int(statistics.overlaps.min()),
        )
        self.log_prior = np.full(voters, -np.log(voters)) if log_prior is None else log_prior
        if method == "c_bound_joint" and self.n_pairs != statistics.overlaps.max():
            raise ValueError("method 'c_bound_joint' needs every voter judged on the same examples")

    @property
    def has_evidence(self) -> bool:
        return (self.n if self.method == "first_order" else self.n_pairs) > 0

    def summaries(self, weights: np.ndarray) -> np.ndarray:
        live = weights > 0
        kl = np.sum(weights[live] * (np.log(weights[live]) - self.log_prior[live]))
        values = [weights @ self.risks, weights @ self.rates @ weights, kl + DIVERGENCE]
        return np.clip(values, 0, [1, 1, np.inf])

    def formula(self, risk: Numbers, rate: Numbers, kl: Numbers) -> Numbers:
        method = self.method
        if method == "first_order":
            return bounds.first_order(risk, kl, self.n, self.delta)
        if method == "tandem":
            return bounds.tandem(rate, kl, self.n_pairs, self.delta)
        if method == "c_bound_joint":
            rate = np.minimum(rate, 2 * np.minimum(risk, 1 - risk))  # as counts always have it
            return bounds.c_bound_joint(risk, rate, kl, self.n, self.delta)
        return getattr(bounds, method)(risk, rate, kl, self.n, self.delta, n_pairs=self.n_pairs)

    def __call__(self, weights: np.ndarray) -> float:
        return self.formula(*self.summaries(weights)) if self.has_evidence else 1.0

    def _relaxed(self, risk: Numbers, rate: Numbers, kl: Numbers) -> Numbers:
        """The lambda form of the first-order or tandem bound, which has a slope even above 1."""
        if self.method == "first_order":
            mean, limit = risk, seeger_limit(kl, self.n, self.delta)
        else:
            mean = np.maximum(risk - rate / 2, 0) if self.method in TWO_CLASS_METHODS else rate
            limit = seeger_limit(2 * kl, self.n_pairs, self.delta)
        return mean + limit + np.sqrt(limit * (2 * mean + limit))

    def _descend(self, function: Callable[..., Numbers], start: np.ndarray) -> np.ndarray:
        """L-BFGS on the logits. Only the slopes in the three summaries are found by differences."""
        live = self.log_prior > -np.inf

        def spread(logits: np.ndarray) -> np.ndarray:
            weights = np.zeros(len(live))
            weights[live] = special.softmax(logits)
            return weights

        def objective(logits: np.ndarray) -> tuple[float, np.ndarray]:
            weights = spread(logits)
            at = self.summaries(weights)
            steps = np.array([1e-7, 1e-7, 1e-4]) * np.where(at < [0.5, 0.5, np.inf], 1, -1)
            values = np.log(function(*(at + np.vstack([np.zeros(3), np.diag(steps)])).T) + 1e-300)
            by_risk, by_rate, by_kl = (values[1:] - values[0]) / steps
            slope = (by_risk * self.risks + 2 * by_rate * self.rates @ weights)[live]
            slope += by_kl * (special.log_softmax(logits) - self.log_prior[live])
            return values[0], weights[live] * (slope - weights[live] @ slope)

        logits = np.log(np.maximum(start[live], 1e-300))
        options = {"maxiter": 300, "ftol": 1e-12, "gtol": 1e-9}
        return spread(
            optimize.minimize(objective, logits, jac=True, method="L-BFGS-B", options=options).x
        )

    def minimiser(self) -> np.ndarray:
        prior = np.exp(self.log_prior)
        if not self.has_evidence:
            return prior
        relaxed = self._descend(self._relaxed, prior)
        polished = self._descend(self.formula, relaxed)
        return min((polished, relaxed, prior), key=self)


def optimal_weights(
    statistics: PairStatistics,
    *,
    method: VoteMethod = "tandem",
    delta: float = 0.05,
    prior: PerModel | None = None,
) -> np.ndarray:
    """Find the voters' weights that minimise a bound on their majority vote.

    Parameters
    ----------
    statistics : PairStatistics
        The counts from `pair_statistics`. The methods for two classes need
        ``disagreements=True`` there.
    method : str, default "tandem"
        The bound to minimise: any method of `pacbound.vote.certify`.
    delta : float, default 0.05
        The failure probability of that bound.
    prior : array_like of shape (n_voters,), or mapping, optional
        Weights on the voters that add up to 1, fixed in advance; uniform by default.

    Returns
    -------
    ndarray of shape (n_voters,)
        Weights that add up to 1. Their bound is never above that of the prior.

    See Also
    --------
    pacbound.vote.certify : With ``weights="optimal"``, it gives these weights and their bound.

    Notes
    -----
    The search is by gradients, starts at the prior, and finds a local minimum. The bounds hold for
    all weights at once, so neither the search nor a missed optimum harms their validity. The least
    bound need not mean the best vote: ``"first_order"`` tends to put nearly all the weight on the
    strongest voters.

    References
    ----------
    Masegosa et al. (2020), weighting a vote by minimising its bound.

    Examples
    --------
    Three voters err on a tenth of the examples, and a fourth guesses.

    >>> import numpy as np
    >>> import pacbound as pb
    >>> y = np.arange(2000) % 2
    >>> wrong = np.random.default_rng(0).random((2000, 4)) < [0.1, 0.1, 0.1, 0.5]
    >>> counts = pb.vote.pair_statistics(y[:, None] ^ wrong, y)
    >>> print(pb.vote.optimal_weights(counts).round(2))
    [0.31 0.37 0.32 0.  ]
    """
    log_prior = read_log_prior(prior, statistics.names, len(statistics.overlaps))
    return VoteBound(statistics, method, delta, log_prior).minimiser()
