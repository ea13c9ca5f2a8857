"""`localized_divergence`: how far a posterior is from the Gibbs law of the true risk."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from pacbound import bounds
from pacbound._base import checks
from pacbound._base._stored import public
from pacbound._base.arrays import Seed
from pacbound._base.reports import rounded_up
from pacbound._base.rounding import log_partition_error
from pacbound._inference.accounting.budget import Budget
from pacbound._inference.accounting.claims import Guarantee
from pacbound._inference.accounting.seeds import draws_for
from pacbound._inference.accounting.units import Units
from pacbound._inference.data.loss_sample import LossSample, Matrix, PerModel, read_distribution
from pacbound._inference.data.profiles import Evidence, Profiles
from pacbound._inference.designs.choice import summary_of
from pacbound._inference.families.family import FORMS, Form
from pacbound._inference.families.matrix_family import MatrixFamily


@public("pacbound")
@dataclass(frozen=True, eq=False, repr=False)
class Divergence(Guarantee):
    """A bound on a posterior's distance from an ideal prior, as `localized_divergence` returns it.

    Attributes
    ----------
    bound : float
        The upper bound, in nats, on the posterior's divergence from the Gibbs law of the true
        risk. For a draw, it is on the log of the ratio of their weights at the drawn model.
    kl : float
        The same quantity for the Gibbs law of the empirical risk, which can be computed. A draw's
        is raised to 0 if it is negative.
    log_moment : float
        The term that pays for how much the models' losses differ from the posterior's, or from the
        drawn model's.
    posterior : ndarray of shape (n_models,)
        The posterior's weights.
    index : int or None
        With ``form="draw"``, the column that was drawn.
    seed : int or None
        With ``form="draw"``, the value of ``rng`` that repeats the draw.
    delta : float
        The probability that the bound is wrong.
    statement : str
        The guarantee and its conditions, in one sentence.
    reading : str
        The size and direction of the input, as it was read.
    assumptions : tuple of str
        What else the guarantee rests on, which the library cannot check.
    budget : Budget
        What each share of `delta` paid for.

    Examples
    --------
    >>> import pacbound as pb
    >>> losses = [[1, 0]] * 30 + [[0, 1]] * 10 + [[0, 0]] * 160
    >>> found = pb.localized_divergence(losses, beta=20, lam=60, posterior=[0, 1])
    >>> print(f"{found.kl:.3f} on the sample, and at most {found.bound:.3f}")
    0.127 on the sample, and at most 1.818
    """

    bound: float
    kl: float
    log_moment: float
    posterior: np.ndarray
    index: int | None
    delta: float
    seed: int | None
    statement: str
    reading: str
    assumptions: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Read {self.reading}.\n{self.statement}"


def localized_divergence(
    losses: Matrix,
    *,
    beta: float,
    lam: float,
    posterior: PerModel | None = None,
    prior: PerModel | None = None,
    form: Form = "uniform",
    delta: float = 0.05,
    scores: bool | None = None,
    loss_range: tuple[float, float] | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> Divergence:
    r"""Bound how far a posterior is from the prior that favours the truly good models.

    The Gibbs law of a risk weighs each model by its prior weight times ``exp(-beta * risk)``. That
    of the true risk does not depend on the sample, so it may serve as a prior, and it wastes little
    weight on poor models. It is unknown, but the Kullback-Leibler divergence from it can be bounded
    from the sample. The result is a measure of complexity, and no bound on a risk.

    Parameters
    ----------
    losses : array_like of shape (n_examples, n_models)
        Each model's loss on each example.
    beta : float
        How strongly the Gibbs laws favour a low risk, for the losses scaled to [0, 1]. It is at
        least 0 and below `lam`.
    lam : float
        The bound's parameter, below the number of examples. A larger one lowers the factor in
        front of the bound, and raises the term for the variance.
    posterior : array_like of shape (n_models,), or mapping, optional
        Weights on the models that add up to 1, which may depend on the data. By default, the Gibbs
        law of the empirical risk at `beta`.
    prior : array_like of shape (n_models,), or mapping, optional
        Weights on the models that add up to 1, fixed in advance; uniform by default.
    form : {"uniform", "draw"}, default "uniform"
        ``"uniform"`` bounds the divergence, for all posteriors at once. ``"draw"`` draws one model
        from the posterior, and bounds the log of the ratio of its two weights.
    delta : float, default 0.05
        The probability that the bound is wrong.
    scores : bool, optional
        Whether higher values are better. An array is losses unless this says otherwise. A `Sample`
        needs it if its source stated no direction.
    loss_range : (float, float), optional
        The least and the greatest value possible, known in advance. By default it is the range that
        the input carries, or else (0, 1).
    rng : int or numpy.random.Generator, optional
        Seeds the draw, as in `certify`; see docs/seeds.md.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    Divergence
        ``.bound`` is the bound in nats, and ``.kl`` and ``.log_moment`` are its two terms.

    See Also
    --------
    certify : With ``method="localized"``, it turns this into a bound on a risk.
    pacbound.bounds.localized_divergence : The formula alone, on numbers.

    Notes
    -----
    The examples must be independent, and for a draw i.i.d. The models, `prior`, `beta` and `lam`
    must be fixed before they are seen, and for a draw, so must the way that the posterior follows
    from the data. Write rho for the posterior, and G_R and G_r for the Gibbs laws of the true and
    the empirical risk. The bound is

    .. math::

        KL(\rho, G_R) \le \frac{\lambda}{\lambda - \beta}
            \left( KL(\rho, G_r) + V + \frac{\beta}{\lambda} \log \frac{1}{\delta} \right)

    where lambda is `lam`. V is ``.log_moment``: the log of the mean of ``exp(beta * v)`` under G_r,
    for v the posterior's mean `pacbound.kernels.pair_variance` against a model, at the scale
    ``lam / n_examples``. For real losses, ``form="uniform"`` uses an upper bound on v.

    References
    ----------
    Catoni (2007), the localized divergence.

    Examples
    --------
    Of 1,000 models, 10 are good. A posterior that finds them is 4.6 nats from the uniform prior,
    and much nearer to the localized one.

    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((2000, 1000)) < np.repeat([0.1, 0.5], [10, 990])
    >>> found = pb.localized_divergence(losses, beta=25, lam=200)
    >>> print(f"{pb.bounds.kl_divergence(found.posterior):.3f}, {found.bound:.3f}")
    4.568, 0.661
    """
    checks.check_choice(form, "form", FORMS)
    budget = Budget(delta)
    sample = LossSample.read(losses, Units.of(loss_range, scores), prior=prior, workers=workers)
    matrix = sample.losses
    beta, lam = checks.check_number(beta, "beta"), checks.check_positive(lam, "lam")
    checks.require(0 <= beta < lam, beta, "beta", "be at least 0 and below lam")
    checks.require(lam < matrix.n, lam, "lam", f"be below the number of examples, {matrix.n}")
    family = MatrixFamily(matrix, sample.log_prior, workers=workers)
    weights, log_gibbs = family.posterior(beta), family.log_posterior(beta)
    if posterior is not None:
        weights = read_distribution(posterior, "posterior", sample.names, matrix.m)
    index, seed = None, None
    evidence: Evidence
    if form == "draw":
        generator, seed = draws_for(summary_of(sample), rng, budget)
        index = int(generator.choice(matrix.m, p=weights))
        evidence = matrix.take(np.array([index])).local()
        kl = np.log(weights[index]) - log_gibbs[index]
    else:
        evidence, live = Profiles.of(matrix, [weights]), weights > 0
        kl = -special.entr(weights).sum() - np.sum(weights[live] * log_gibbs[live])
    kl = max(float(kl), 0) + float(log_partition_error(beta, 0))
    (moment,) = family.log_moments(
        evidence, np.zeros(1, int), np.array([beta]), np.array([lam / matrix.n])
    )
    level = budget.spend("every posterior")
    bound = bounds.localized_divergence(kl, moment, level, beta=beta, lam=lam)
    claim = sample.claim().fixing(beta=beta, lam=lam)
    if form == "draw":
        claim, subject = claim.over("the one draw"), "the drawn model's log-ratio to"
    else:
        claim, subject = claim.independent(), "the divergence from"
    holds = f"{subject} the Gibbs law of the true risk is at most {rounded_up(bound)}"
    return Divergence(
        **claim.that(budget, holds, vacuous=bound == np.inf),
        bound=bound,
        kl=kl,
        log_moment=float(moment),
        posterior=weights,
        index=index,
        seed=seed,
        reading=sample.reading,
    )
