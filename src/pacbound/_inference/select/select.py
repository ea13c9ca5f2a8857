"""`select`: Catoni's choice among families, from chained bounds on differences of risks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from pacbound._base import checks
from pacbound._base._stored import public
from pacbound._base.arrays import Seed
from pacbound._base.reports import report, rounded_up
from pacbound._inference.accounting.budget import HALF, Budget
from pacbound._inference.accounting.claims import Claim, Guarantee, describe_choice
from pacbound._inference.accounting.grids import beta_grid, given_grid, lambda_grid
from pacbound._inference.accounting.seeds import draws_for
from pacbound._inference.accounting.units import Units
from pacbound._inference.data.class_sample import ClassSample, Models, read_input
from pacbound._inference.data.loss_sample import LossSample, Matrix, PerModel
from pacbound._inference.designs.choice import summary_of
from pacbound._inference.families.family import FORMS, ClassPosterior, Form
from pacbound._inference.select.candidates import (
    Candidates,
    ClassFamilies,
    ColumnFamilies,
    Families,
    Plan,
)
from pacbound._inference.select.chaining import (
    RULES,
    ChoiceRule,
    comparison_bounds,
    select_from_bounds,
)
from pacbound.classes import Rule


@public("pacbound")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection(Guarantee):
    """The candidate that `select` chose, and the evidence for it.

    `select` explains families, candidates and complexity. The arrays and lists here have an entry
    for each candidate, in order of rising complexity. Risks and bounds are in losses, also with
    ``scores=True``.

    Attributes
    ----------
    index : int or None
        The chosen column, or the rule's position in a class that numbers its members. It is None
        if a whole Gibbs law was chosen.
    name : object or None
        That column's name, if it has one.
    rule : pacbound.classes.Rule or None
        The chosen rule, if the families are classes and one member was chosen.
    posterior : ndarray of shape (n_models,), ClassPosterior or None
        The Gibbs law that was chosen or drawn from; for a matrix, as weights on all the columns.
        It is None for an empirical minimiser, and where each column stands alone.
    model : object
        The chosen family: its label in `models`, or else the position of the class or the column.
    empirical_risk : float
        The chosen candidate's mean loss on the sample.
    empirical_score : float or None
        With ``scores=True``, its mean score.
    excess_bound : float
        The most by which its true risk can exceed that of the best candidate.
    vacuous : bool
        Whether that bound is the whole width of the loss range, and so says nothing.
    kind : {"hypothesis", "draw", "posterior"}
        What the candidates are: columns that stand alone, members drawn once from the Gibbs laws,
        or those laws themselves, whose risk is the weighted mean of their members' risks.
    choice : int
        The chosen candidate's position in the arrays below.
    candidates : ndarray of int, shape (n_candidates,), or None
        Each candidate's ``index``, if all have one.
    rules : list of pacbound.classes.Rule, or None
        Each candidate's rule, if all have one.
    models : list
        Each candidate's family.
    temperatures : ndarray of shape (n_candidates,)
        The ``beta`` of each candidate's Gibbs law. It is infinite for an empirical minimiser, and 0
        in a family of one member.
    empirical_risks : ndarray of shape (n_candidates,)
        Each candidate's mean loss on the sample.
    complexities : ndarray of shape (n_candidates,)
        Each candidate's complexity, in nats.
    bounds : ndarray of shape (n_candidates, n_candidates)
        ``bounds[t, u]`` is an upper bound on the true risk of candidate u minus that of t.
    chained : ndarray of shape (n_candidates, n_candidates)
        The same bounds, each lowered to the least sum along a path from t to u.
    performance : ndarray of int, shape (n_candidates,)
        The count that Catoni's rule maximises; see `ChainedChoice`.
    delta : float
        The probability that any of the bounds is wrong.
    seed : int or None
        The value of ``rng`` that repeats the draws, or None if nothing was drawn.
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
    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((2000, 30)) < np.repeat([0.3, 0.1, 0.2], 10)
    >>> families = np.repeat(["linear", "forest", "kernel"], 10)
    >>> found = pb.select(losses, families)
    >>> print(found.kind, len(found.models), found.index, f"{found.excess_bound:.3f}")
    draw 18 15 0.050
    """

    index: int | None
    name: Any
    rule: Rule | None
    posterior: np.ndarray | ClassPosterior | None
    model: Any
    empirical_risk: float
    excess_bound: float
    vacuous: bool
    choice: int
    candidates: np.ndarray | None
    rules: list[Rule] | None
    models: list[Any]
    temperatures: np.ndarray
    empirical_risks: np.ndarray
    complexities: np.ndarray
    bounds: np.ndarray
    chained: np.ndarray
    performance: np.ndarray
    kind: str
    delta: float
    seed: int | None
    statement: str
    reading: str
    assumptions: tuple[str, ...] = ()

    def __repr__(self) -> str:
        rows = {
            "candidates": len(self.models),
            "chosen": describe_choice(self.index, self.name, self.rule),
            "family": None if self.kind == "hypothesis" else self.model,
            "temperature": None if self.kind == "hypothesis" else self.temperatures[self.choice],
            "complexity": self.complexities[self.choice],
            f"empirical {self._units.measure}": self._units.value_text(self.empirical_risk),
            "excess bound": rounded_up(self.excess_bound) + (" (vacuous)" if self.vacuous else ""),
            "seed": self.seed,
        }
        return report(f"Read {self.reading}.", rows, self.statement)


def _temperatures(given: ArrayLike | None, n: int) -> np.ndarray:
    beta = beta_grid(n) if given is None else given_grid(given, "beta")
    top = lambda_grid(n)[0]
    checks.require(beta < top, beta, "beta", f"be below the largest lambda, {top:g}")
    return beta


def _families(
    sample: LossSample | ClassSample,
    models: ArrayLike | Mapping[Any, Any] | None,
    penalty: PerModel | None,
    training: Matrix | None,
) -> Families:
    if isinstance(sample, LossSample):
        return ColumnFamilies(sample, models, penalty, training)
    if any(option is not None for option in (models, penalty, training)):
        raise ValueError("models, penalty and training_losses need a matrix")
    return ClassFamilies(sample)


def _choose(
    sample: LossSample | ClassSample,
    families: Families,
    candidates: Candidates,
    kind: str,
    claim: Claim,
    budget: Budget,
    seed: int | None,
    rule: ChoiceRule,
) -> Selection:
    """Compares the candidates, which are in order, with the second half of delta."""
    units, risks, grid = sample.units, candidates.evidence.risks, lambda_grid(sample.n)
    level = budget.spend("every pair of candidates, at each alpha", share=HALF, among=len(grid))
    matrix = comparison_bounds(candidates.evidence, candidates.prices, level, sample.workers)
    units.scale_gaps(matrix)
    outcome = select_from_bounds(matrix, rule=rule, workers=sample.workers)
    at, posterior = outcome.choice, None
    if kind != "hypothesis" and candidates.beta[at] < np.inf:
        posterior = families.posterior(candidates.families[at], candidates.beta[at])
    columns = None if None in candidates.columns else np.array(candidates.columns)
    index = candidates.columns[at]
    return Selection(
        **claim.on_excess(budget, kind, units.loss(risks[at]), outcome.excess_bound, len(risks)),
        index=index,
        name=sample.name_of(index),
        rule=candidates.rules[at],
        posterior=posterior,
        model=candidates.labels[at],
        choice=at,
        candidates=columns,
        rules=None if None in candidates.rules else cast(list[Rule], candidates.rules),
        models=candidates.labels,
        temperatures=candidates.beta,
        empirical_risks=units.losses(risks),
        complexities=candidates.complexities,
        bounds=matrix,
        chained=outcome.chained,
        performance=outcome.performance,
        seed=seed,
        reading=sample.reading,
    )


def select(
    losses: Models,
    models: ArrayLike | Mapping[Any, Any] | None = None,
    *,
    y: ArrayLike | None = None,
    delta: float = 0.05,
    prior: PerModel | None = None,
    penalty: PerModel | None = None,
    training_losses: Matrix | None = None,
    beta: ArrayLike | None = None,
    rule: ChoiceRule = "minimax",
    minimisers: bool = False,
    form: Form = "draw",
    hedge: bool = True,
    scores: bool | None = None,
    loss_range: tuple[float, float] | None = None,
    positive: object = None,
    rng: Seed = None,
    workers: int | None = None,
) -> Selection:
    r"""Choose among families of models, and bound how much that choice can lose.

    A *family* is a set of models that belong together, such as the trees of one depth. A rich
    family fits the sample better by luck alone, so the least mean loss is no proof of the least
    true risk. This is the method of Olivier Catoni's talk "Learning, information theory and
    thermodynamics", which settles the matter in four steps.

    1. Each family puts forward a few *candidates*. Its *Gibbs law* at a value `beta` weighs each
       member by its prior times ``exp(-beta * mean loss)``: a small `beta` spreads the weight, and
       a large one puts it on the family's winner. One member is drawn at random at each `beta`.
    2. Each candidate gets a *complexity*, which measures how much it owes to this sample. It is
       small if `beta` is small, or if the family's good members have nearly the same losses,
       however many they are.
    3. Every two candidates get a *pairwise bound* on the difference of their true risks. It is the
       difference on the sample, plus a margin that grows with their complexities and with how much
       their losses differ from example to example. A bound of 0 or less proves one no worse than
       the other. The bounds are then *chained*: a sum along a path replaces a bound that it beats.
    4. A `rule` picks one candidate. Its *excess bound*, the largest of its chained bounds against
       the others, is the most by which its true risk can exceed the best candidate's.

    Parameters
    ----------
    losses : array_like of shape (n_examples, n_models), Sample, BitMatrix, class or list of classes
        Each model's loss on each example. Or hypothesis classes from `pacbound.classes`, each of
        which is one family; they must be fixed in advance, as those built with ``grid=`` are.
    models : array_like of shape (n_models,), optional
        The label of each column's family. By default each column stands alone: the candidates are
        the columns themselves, their complexities are 0, and nothing is drawn.
    y : array_like of shape (n_examples,), optional
        The true labels, of two kinds. Classes need them, and a matrix takes none.
    delta : float, default 0.05
        The probability that any of the bounds is wrong.
    prior : array_like of shape (n_models,) or (n_classes,), optional
        Weights that add up to 1, on the columns or on the classes. One without weight is left out.
        By default the families weigh the same, and so do the members within each.
    penalty : array_like of shape (n_models,), optional
        An amount added to each column's mean loss in the Gibbs laws, and not in the comparisons;
        ``inf`` leaves the column out. For a matrix only.
    training_losses : array_like of shape (n_examples, n_models), optional
        Other losses of the same models on the same examples, with the same range and direction.
        They shape the Gibbs laws, while `losses` is what is compared. For a matrix only.
    beta : float or array_like, optional
        The values at which the Gibbs laws are taken, for losses scaled to [0, 1]. With n examples
        each must be positive and below ``0.8 n``. By default they halve from ``0.4 n`` down to
        ``sqrt(n) / 2``.
    rule : {"minimax", "catoni"}, default "minimax"
        ``"minimax"`` takes the candidate with the least excess bound, at no cost in `delta`. It
        usually has less risk too. ``"catoni"`` is the talk's rule, which favours simple candidates.
        It orders them by complexity, and takes the simplest of those that are proved no worse than
        the longest run of simpler ones, counted from the start.
    minimisers : bool, default False
        Whether each family's empirical minimiser, its winner on the sample, is a candidate too.
    form : {"draw", "uniform"}, default "draw"
        With ``"uniform"`` nothing is drawn, and the candidates are the Gibbs laws themselves. The
        risk of one is that of drawing a new member for each prediction.
    hedge : bool, default True
        Whether the pairwise bounds charge a candidate the lesser of its complexity and its plain
        divergence from its family's prior, at a price of ``log(2)``. False gives the talk's own
        bounds, which can stay wide at any sample size if a family's members disagree widely.
    scores : bool, optional
        Whether higher values are better. An array is losses unless this says otherwise. A `Sample`
        needs it if its source stated no direction.
    loss_range : (float, float), optional
        The least and the greatest value possible, known in advance. By default it is the range that
        the input carries, or else (0, 1).
    positive : label, optional
        The label that a class's 1 stands for, unless `y` holds 0 and 1 or booleans.
    rng : int or numpy.random.Generator, optional
        Seeds the draws, as in `certify`; see docs/seeds.md.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    Selection
        The chosen family is ``.model``, and the chosen member ``.index`` or ``.rule``.
        ``.excess_bound`` is its excess bound.

    See Also
    --------
    best_set : Usually a narrower bound on the loss from taking the best column of a matrix.
    certify : A bound on the chosen model's own risk.
    select_from_bounds : The chaining and the rule alone, on bounds of your own.

    Notes
    -----
    The examples must be independent, and i.i.d. where members are drawn; the probability is then
    over that one set of draws too. The models, their families and every option but `rule` must be
    fixed before the losses are seen, so the columns may not be grouped by how well they did.

    The excess is over the best *candidate*, which need not be the best member of any family, and it
    does not say that either is good. There can be at most 8,192 candidates.

    Half of `delta` pays for the complexities. A complexity C is an upper bound on the divergence of
    a Gibbs law from the same law built on the true risks, or for a draw on the log of the ratio of
    its probabilities under the two. The other half pays for the pairwise bounds. For candidates t
    and u, with true risks R, mean losses r and losses scaled to [0, 1], these are

    .. math::

        R_u - R_t \le \min_\alpha \Phi^{-1}(r_u - r_t + v_{tu} + (C_t + C_u + L) / \alpha)

    Here ``Phi(x) = -log(1 - a x) / a`` with ``a = alpha / n``, which is close to x. The variance
    term v is the mean of ``Phi(x) - x`` over the examples, x being u's loss less t's.
    ``L = log(2 g / (delta w_t w_u))`` pays for the g values of alpha that are tried and for the
    pair, where a weight w is the family's prior weight, shared equally among its candidates. For
    whole Gibbs laws, R, r and v are averaged over their members, and on losses other than 0/1 an
    upper bound stands in for v.

    References
    ----------
    Catoni (2007), the talk "Learning, information theory and thermodynamics" by Olivier Catoni: the
    complexities, the comparison theorem and the selection rule, with the corrections listed in
    docs/results.md. The hedge and the minimax rule are derived for pacbound, on the same page.

    Examples
    --------
    Three families have ten classifiers each, with true error rates of 30%, 10% and 20%.

    >>> import numpy as np
    >>> import pacbound as pb
    >>> losses = np.random.default_rng(0).random((2000, 30)) < np.repeat([0.3, 0.1, 0.2], 10)
    >>> families = np.repeat(["linear", "forest", "kernel"], 10)
    >>> found = pb.select(losses, families)
    >>> print(found.model, found.index, f"{found.empirical_risk:.4f} {found.excess_bound:.3f}")
    forest 15 0.0935 0.050
    """
    budget, hedge = Budget(delta), checks.check_flag(hedge, "hedge")
    checks.check_choice(rule, "rule", RULES)
    minimisers = checks.check_flag(minimisers, "minimisers")
    checks.check_choice(form, "form", FORMS)
    sample = read_input(losses, y, positive, prior, Units.of(loss_range, scores), workers)
    families = _families(sample, models, penalty, training_losses)
    temperatures, grid = _temperatures(beta, sample.n), lambda_grid(sample.n)
    claim = sample.claim().fixing(families=models, penalty=penalty, beta=beta)
    candidates, generator, seed = families.plain_candidates(), None, None
    if candidates is None and form == "draw":
        generator, seed = draws_for(summary_of(sample), rng, budget)
        kind, claim = "draw", claim.over("the one set of draws")
    else:
        kind, claim = "posterior" if candidates is None else "hypothesis", claim.independent()
    level = budget.spend(
        "every candidate's complexity, at each lambda", share=HALF, among=len(grid)
    )
    if candidates is None:
        candidates = families.candidates(Plan(temperatures, level, hedge, minimisers), generator)
    else:
        checks.warn_unused(
            "where each column stands alone; see models=",
            beta=beta is not None,
            form=form != "draw",
            hedge=not hedge,
            minimisers=minimisers,
            training_losses=training_losses is not None,
            penalty=families.is_penalised,
        )
    return _choose(sample, families, candidates.by_complexity(), kind, claim, budget, seed, rule)
