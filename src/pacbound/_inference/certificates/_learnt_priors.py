"""Priors learnt on part of the sample. It is shuffled first, as files are often sorted."""

from __future__ import annotations

import itertools
import math

import numpy as np

from pacbound import bounds, kernels
from pacbound._inference.certificates._certificate import Outcome, Request
from pacbound._inference.families import MatrixFamily
from pacbound._numerics.rounding import MIXED_MEAN

EXCESS_WEIGHT = 0.5  # gamma in Recursive PAC-Bayes
MOST_STEPS, FEWEST_EXAMPLES = 4, 250


def _updated(
    family: MatrixFamily, log_prior: np.ndarray | None, examples: np.ndarray, n: int, delta: float
) -> tuple[np.ndarray, float]:
    """The Gibbs update on these examples that promises the least bound on n; and its divergence."""
    part = MatrixFamily(family.losses.local().rows(examples), log_prior, workers=family.workers)
    beta = part.best_temperature(lambda risk, kl: bounds.seeger(risk, kl, n, delta))
    logs = part.log_posterior(beta)
    return logs - kernels.logsumexp(logs), part.gibbs_at(beta)[1]


def split_prior(family: MatrixFamily, request: Request) -> Outcome:
    """Learns a prior on half of the examples, and applies Seeger's bound to the other half."""
    first, second = np.split(request.rng.permutation(family.n), [family.n // 2])
    log_prior, delta = family.log_prior, request.budget.spend("every posterior, on the second half")
    if len(first):
        log_prior, _ = _updated(family, log_prior, first, len(second), delta)
    log_posterior, kl = _updated(family, log_prior, second, len(second), delta)
    posterior = np.exp(log_posterior)
    held_out = np.sum(posterior * family.losses.local().rows(second).risks)
    bound = bounds.seeger(min(held_out + MIXED_MEAN, 1), kl, len(second), delta)
    sizes = {"prior_examples": len(first)}
    return Outcome(bound, family.risk_of(posterior), None, posterior, kl, sizes)


def recursive(family: MatrixFamily, request: Request) -> Outcome:
    """Recursive PAC-Bayes on parts that double in size.

    Each posterior learns from one more part, and is judged against the one before on all the
    examples that that one has not seen. The means over posteriors are exact, not sampled.
    """
    n, losses = family.n, family.losses.local()
    steps = min(max(int(math.log2(n / FEWEST_EXAMPLES)) + 1, 1), MOST_STEPS)
    starts = [0, *(n >> shift for shift in range(steps - 1, -1, -1))]
    order, delta = request.rng.permutation(n), request.budget.spend("each step", among=steps)
    log_weights, bound, old = family.log_prior, 1.0, np.ones(n)
    for start, stop in itertools.pairwise(starts):
        unseen = order[start:]
        log_weights, kl = _updated(family, log_weights, order[start:stop], len(unseen), delta)
        new = losses.mix(np.exp(log_weights))
        errs, erred = new[unseen], old[unseen]
        rates = [1 - np.mean(erred * (1 - errs)), errs.mean(), np.mean(errs * (1 - erred))]
        not_only_old, risk, only_new = np.minimum(np.add(rates, MIXED_MEAN), 1)
        if start:
            excess = bounds.recursive_excess(
                not_only_old, risk, only_new, kl, len(unseen), delta, gamma=EXCESS_WEIGHT
            )
            bound = min(max(excess + EXCESS_WEIGHT * bound, 0), 1)
        else:
            bound = bounds.seeger(risk, kl, n, delta)
        old = new
    assert log_weights is not None
    posterior = np.exp(log_weights)
    return Outcome(bound, family.risk_of(posterior), None, posterior, kl, {"steps": steps})
