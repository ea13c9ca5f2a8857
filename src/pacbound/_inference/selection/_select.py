"""`select`: Catoni's choice among models, from chained bounds on differences of risks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import kernels
from pacbound._inference.certificates._certificate import describe_choice, sentence
from pacbound._inference.certificates._localized import FORMS
from pacbound._inference.core import _grids
from pacbound._inference.data import _sample as _reading
from pacbound._inference.data._losses import BinaryLosses, LocalLosses, Scale, joined
from pacbound._inference.families._class_family import as_classes, describe_classes
from pacbound._inference.families._family import ClassPosterior, Profiles
from pacbound._inference.selection._candidates import (
    Candidates,
    Model,
    candidates_of,
    comparison_bounds,
)
from pacbound._inference.selection._families import Grouping, class_models
from pacbound._results import Result, report, rounded_up
from pacbound._threads import map_tiles
from pacbound.classes import Rule

MOST_CANDIDATES = 8192


@dataclass(frozen=True, eq=False)
class ChainedChoice(Result):
    """The outcome of `select_from_bounds`. All positions refer to the matrix that was given."""

    choice: int
    excess_bound: float
    chained: np.ndarray
    performance: np.ndarray


def select_from_bounds(b: ArrayLike, *, workers: int | None = None) -> ChainedChoice:
    """Catoni's rule on any bounds b[t, u] >= R(u) - R(t), for candidates by rising complexity.

    performance[t] is the first candidate that t is not proved to match or beat, or t itself. The
    choice is the first with the highest performance. Its risk exceeds the best candidate's by at
    most `excess_bound`. A negative cycle proves the bounds wrong, and raises.
    """
    chained = kernels.floyd_warshall(b, workers=workers)
    checks.require(chained.size > 0, "an empty matrix", "b", "compare at least one candidate")
    unproved = chained > 0
    np.fill_diagonal(unproved, True)
    performance = unproved.argmax(axis=0)
    choice = int(performance.argmax())
    return ChainedChoice(choice, float(chained[:, choice].max()), chained, performance)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection(Result):
    """The chosen candidate, and the evidence for it.

    The arrays have an entry for each candidate, by rising complexity; `choice` is a position in
    them. `candidates` holds each one's column, and `rules` each one's rule in a class. With
    probability 1 - delta, R(u) - R(t) <= chained[t, u] <= bounds[t, u] for all t and u.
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
            "model": None if self.kind == "hypothesis" else self.model,
            "temperature": None if self.kind == "hypothesis" else self.temperatures[self.choice],
            "complexity": self.complexities[self.choice],
            "empirical risk": self.empirical_risk,
            "excess bound": rounded_up(self.excess_bound) + (" (vacuous)" if self.vacuous else ""),
            "seed": self.seed,
        }
        return report(f"Read {self.reading}.", rows, self.statement)


@dataclass(frozen=True)
class _Entries:
    """A row for each candidate, in the order in which they were made."""

    evidence: LocalLosses | Profiles
    models: np.ndarray  # positions
    labels: list[Any]
    beta: np.ndarray
    complexities: np.ndarray
    prices: np.ndarray
    columns: np.ndarray | None
    rules: list[Any] | None


def _single_columns(grouping: Grouping) -> _Entries:
    """Where every model is one column there is nothing to draw, and no complexity."""
    columns = np.concatenate(grouping.groups)
    size, zeros = len(columns), np.zeros(len(columns))
    log_weights = (
        zeros - np.log(size) if grouping.log_prior is None else grouping.log_prior[columns]
    )
    evidence, labels = grouping.target.take(columns).local(), grouping.labels[columns].tolist()
    return _Entries(evidence, np.arange(size), labels, zeros, zeros, -log_weights, columns, None)


def _gibbs_entries(
    model_at: Callable[[int], Model],
    count: int,
    beta: np.ndarray,
    delta: float,
    hedge: bool,
    rng: np.random.Generator | None,
    workers: int | None,
) -> _Entries:
    streams: list[Any] = [None] * count if rng is None else rng.spawn(count)

    def examine(position: int) -> tuple[Any, np.ndarray | None, Candidates]:
        model = model_at(position)
        return (
            model.label,
            model.columns,
            candidates_of(model, beta, delta, hedge, streams[position]),
        )

    found, labels, columns, rules = [], [], [], []
    for label, members, made in map_tiles(examine, range(count), workers):
        found.append(made)
        labels += [label] * len(made.beta)
        if made.picks is not None:
            inside: Any = made.picks.indices
            columns += inside if members is None else members[inside].tolist()
            rules += made.picks.rules
    parts: list[Any] = [made.evidence for made in found]
    sizes = [len(made.beta) for made in found]
    return _Entries(
        evidence=joined(parts, 1)
        if rng is not None
        else Profiles(np.vstack([p.means for p in parts]), np.hstack([p.squares for p in parts])),
        models=np.repeat(np.arange(count), sizes),
        labels=labels,
        beta=np.concatenate([made.beta for made in found]),
        complexities=np.concatenate([made.complexities for made in found]),
        prices=np.concatenate([made.prices for made in found]),
        columns=np.array(columns) if columns and None not in columns else None,
        rules=rules if rules and rules[0] is not None else None,
    )


def _temperatures(given: Any, n: int) -> np.ndarray:
    beta = _grids.beta_grid(n) if given is None else _grids.given_grid(given, "beta")
    top = _grids.lambda_grid(n)[0]
    checks.require(beta < top, beta, "beta", f"be below the largest lambda, {top:g}")
    return beta


def _check_size(single: list[bool], beta: np.ndarray) -> None:
    if (size := sum(1 if is_single else len(beta) for is_single in single)) > MOST_CANDIDATES:
        raise ValueError(
            f"select would compare {size:,} candidates, and the limit is {MOST_CANDIDATES:,}; "
            "group the columns into fewer models with models=, or use certify or best_set"
        )


def _spread(model: Model, beta: float, columns: int | None) -> np.ndarray | ClassPosterior:
    """The model's Gibbs law, on all the columns if there are any."""
    posterior = model.family.posterior(beta)
    if columns is None:
        return posterior
    weights: Any = np.zeros(columns)
    weights[model.columns] = posterior
    return weights


def select(
    losses: Any,
    models: ArrayLike | None = None,
    *,
    y: ArrayLike | None = None,
    delta: float = 0.05,
    prior: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    training_losses: Any = None,
    beta: ArrayLike | None = None,
    form: str = "draw",
    hedge: bool = True,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    positive: object = None,
    rng: Any = None,
    workers: int | None = None,
) -> Selection:
    """Takes the least complex candidate that no other is proved to beat, and bounds its excess.

    losses: as in `certify`. A list of classes on grids, with labels `y`, is a list of models.
    models: a label for each column. By default each column is its own model and nothing is drawn.
        Otherwise the candidates are a draw from each model's Gibbs law at each `beta`; redrawing
        until the result looks good voids it. form="uniform" compares those laws themselves.
    prior: on the columns, or on the classes. By default the models weigh the same.
    penalty: for each column, added to its empirical risk in the Gibbs laws; inf excludes it.
    training_losses: shape the Gibbs laws in place of `losses`, with the same range and direction.
    hedge: lets B charge a candidate its plain divergence from the prior, plus log 2, where that is
        less than its localized complexity. False gives the talk's B, which can stay wide at any n.

    The excess is over the best candidate, which need not be the best column of any model.
    """
    delta, scale = checks.check_delta(delta), Scale.of(loss_range, scores)
    checks.check_choice(form, "form", FORMS)
    generator, seed = checks.as_generator(rng)
    names, width = _reading.column_names(losses), None
    model_at: Callable[[int], Model]
    if (classes := as_classes(losses)) is not None:
        if scale != Scale() or any(x is not None for x in (models, penalty, training_losses)):
            raise ValueError(
                "models, penalty, training_losses, scores and loss_range need a matrix"
            )
        listed = class_models(classes, y, positive, prior)
        n, binary, reading = classes[0].n_points, True, describe_classes(classes)
        model_at, single = listed.__getitem__, [model.family.log_size == 0 for model in listed]
    else:
        if y is not None or positive is not None:
            raise TypeError("y and positive go with a hypothesis class, not with losses")
        target, training = _reading.read_losses(losses, scale, workers), None
        if training_losses is not None:
            training = _reading.read_losses(training_losses, scale, workers, "training_losses")
        if models is None and prior is None and penalty is None:
            _check_size([True] * target.m, np.zeros(1))
        grouping = Grouping.of(target, training, names, models, prior, penalty, scale, workers)
        n, binary, width = target.n, target.binary, target.m
        reading = scale.describe(n, width, binary)
        model_at, single = grouping.model, [len(columns) == 1 for columns in grouping.groups]
    temperatures = _temperatures(beta, n)
    _check_size(single, temperatures)
    if classes is None and all(single):
        kind, entries = "hypothesis", _single_columns(grouping)
    else:
        kind, source = ("draw", generator) if form == "draw" else ("posterior", None)
        # Only packed models are small and quick enough to go side by side; a user's class may
        # not even be thread-safe. The others use the threads within each model.
        packed = classes is None and isinstance(training or target, BinaryLosses)
        threads = workers if packed and n * target.m > 1 << 24 else 1
        entries = _gibbs_entries(model_at, len(single), temperatures, delta, hedge, source, threads)

    positions = entries.models if entries.columns is None else entries.columns
    order = np.lexsort((positions, entries.evidence.risks, entries.complexities))
    evidence = entries.evidence.take(order)
    matrix = comparison_bounds(evidence, binary, n, entries.prices[order], delta, workers)
    matrix *= scale.width
    outcome = select_from_bounds(matrix, workers=workers)
    chosen = order[outcome.choice]

    index = None if entries.columns is None else int(entries.columns[chosen])
    excess, vacuous = min(outcome.excess_bound, scale.width), outcome.excess_bound >= scale.width
    subject = "posterior's average" if kind == "posterior" else "hypothesis's"
    claim = f"the chosen {subject} true risk exceeds the best of the {len(order):,} candidates' by"
    given = "independent examples and models fixed before they were seen"
    posterior = None
    if kind != "hypothesis":
        posterior = _spread(model_at(entries.models[chosen]), entries.beta[chosen], width)
    return Selection(
        index=index,
        name=names[index] if names and index is not None else None,
        rule=entries.rules and entries.rules[chosen],  # type: ignore[arg-type]
        posterior=posterior,
        model=entries.labels[chosen],
        empirical_risk=scale.loss(evidence.risks[outcome.choice]),
        excess_bound=excess,
        vacuous=vacuous,
        choice=outcome.choice,
        candidates=None if entries.columns is None else entries.columns[order],
        rules=entries.rules and [entries.rules[t] for t in order],
        models=[entries.labels[t] for t in order],
        temperatures=entries.beta[order],
        empirical_risks=scale.low + scale.width * evidence.risks,
        complexities=entries.complexities[order],
        bounds=matrix,
        chained=outcome.chained,
        performance=outcome.performance,
        kind=kind,
        delta=delta,
        seed=seed if kind == "draw" else None,
        statement=sentence(delta, claim, excess, given, vacuous),
        reading=reading,
    )
