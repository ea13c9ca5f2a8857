"""Statements in expectation, and bounds that hold population variances."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import _names, bounds, kernels
from pacbound._formula import NUMBER, SIGNED_UNIT, formula
from pacbound._inference.data import read_distribution
from pacbound._results import Result
from pacbound._rounding import (
    Numbers,
)


@dataclass(frozen=True)
class InformationSplit(Result):
    """expected_kl = mutual_information + prior_mismatch, in nats."""

    expected_kl: float
    mutual_information: float
    prior_mismatch: float


def information_split(posteriors: ArrayLike, prior: ArrayLike | None = None) -> InformationSplit:
    """Splits the mean KL(posterior, prior) over replications, given a posterior in each row.

    The mean posterior stands for its expectation, so few replications understate the information.
    """
    rows = checks.as_floats(posteriors, "posteriors")
    if rows.ndim != 2 or not rows.size:
        raise ValueError(f"posteriors must be (replications, hypotheses), not {rows.shape}")
    mean, names = rows.mean(axis=0), _names.column_names(posteriors)
    if prior is not None:
        prior = read_distribution(prior, "prior", names, len(mean))
    return InformationSplit(
        float(np.mean([bounds.kl_divergence(row, prior) for row in rows])),
        float(np.mean([bounds.kl_divergence(row, mean) for row in rows])),
        bounds.kl_divergence(mean, prior),
    )


@formula(transformed_risk=NUMBER)
def catoni_2007_in_expectation(
    transformed_risk: Numbers, kl: Numbers, n: Numbers, *, lam: Numbers
) -> Numbers:
    """A bound on the expected risk, from the expected transformed risk and divergence."""
    return bounds.phi_inverse(lam / n, transformed_risk + kl / lam)


@formula()
def catoni_in_expectation(risk: Numbers, kl: Numbers, n: Numbers, *, lam: Numbers) -> Numbers:
    """The exact Laplace bound on the expected risk, from the expected empirical risk and KL."""
    return np.expm1(-(lam * risk + kl) / n) / np.expm1(-lam / n)


@formula()
def catoni_unbiased(risk: Numbers, kl: Numbers, n: Numbers, *, lam: Numbers) -> Numbers:
    """A statistic whose expectation is at least the expected risk. It has no confidence level."""
    return (lam * risk + kl) / n / -np.expm1(-lam / n)


@formula()
def variance_bound(
    risk: Numbers, variance: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers
) -> Numbers:
    """risk + a psi(a) variance + (kl + log(1/delta))/lam, with a = lam/n.

    `variance` is the posterior mean of the losses' true variances; a sample variance will not do.
    """
    return risk + lam / n * bounds.psi(lam / n) * variance + (kl - np.log(delta)) / lam


@formula(gap=SIGNED_UNIT)
def relative_variance_bound(
    gap: Numbers, variance: Numbers, kl: Numbers, n: Numbers, delta: Numbers, *, lam: Numbers
) -> Numbers:
    """The same for the difference of two posteriors' risks, with psi(2a) and both divergences."""
    return gap + lam / n * bounds.psi(2 * lam / n) * variance + (kl - np.log(delta)) / lam


@formula(risk=NUMBER)
def zhang_bound(risk: Numbers, kl: Numbers, delta: Numbers, *, lam: Numbers) -> Numbers:
    """risk + (kl + log(1/delta))/lam: a bound on the posterior mean of `zhang_risk`."""
    return risk + (kl - np.log(delta)) / lam


def as_population(losses: ArrayLike, weights: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """A finite population of examples, and the probability of each."""
    matrix = checks.as_columns(checks.as_floats(losses, "losses"), "losses")
    checks.require(matrix.size > 0, str(matrix.shape), "losses", "not be empty")
    checks.require(np.isfinite(matrix), matrix, "losses", "be finite")
    _names.check_rows(losses, "losses", weights, "weights")
    if weights is None:
        return matrix, np.full(len(matrix), 1 / len(matrix))
    return matrix, checks.as_distribution(weights, "weights", len(matrix), "row")


def zhang_risk(losses: ArrayLike, scale: float, *, weights: ArrayLike | None = None) -> np.ndarray:
    """-log(E exp(-scale loss)) / scale for each column, where the rows are the whole population."""
    matrix, chances = as_population(losses, weights)
    scale, live = checks.check_positive(scale, "scale"), chances > 0
    return -kernels.logsumexp(np.log(chances[live, None]) - scale * matrix[live], axis=0) / scale
