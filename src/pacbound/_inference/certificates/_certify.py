"""`certify`: which hypothesis or posterior to take, and a bound on its true risk."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound import bounds
from pacbound._inference.certificates import _learnt_priors, _posteriors, _union
from pacbound._inference.certificates._certificate import Certificate, Outcome, Request, sentence
from pacbound._inference.certificates._half_sample import half_sample
from pacbound._inference.certificates._localized import FORMS, localized
from pacbound._inference.certificates._posteriors import with_lambda, without_parameter
from pacbound._inference.core._grids import given_grid
from pacbound._inference.data import _sample as _reading
from pacbound._inference.data._losses import Scale
from pacbound._inference.families._class_family import ClassFamily, as_classes, describe_classes
from pacbound._inference.families._family import Family
from pacbound._inference.families._matrix_family import ListedFamily
from pacbound.classes._listed import ListedClass


@dataclass(frozen=True)
class Method:
    run: Callable[[Any, Request], Outcome]
    options: tuple[str, ...] = ()  # those of form, lam, beta and pick that it takes
    listed: bool = False  # needs each member's losses
    binary: bool = False
    uniform_prior: bool = False
    randomised: bool = False


METHODS = {
    "occam": Method(_union.occam, ("pick",)),
    "localized_union": Method(_union.localized_union, listed=True, uniform_prior=True),
    "half_sample": Method(
        half_sample, listed=True, binary=True, uniform_prior=True, randomised=True
    ),
    "compression": Method(_union.compression),
    "seeger": Method(without_parameter(bounds.seeger), ("form",)),
    "maurer": Method(without_parameter(bounds.maurer), ("form",)),
    "mcallester": Method(without_parameter(bounds.mcallester), ("form",)),
    "pinsker": Method(without_parameter(bounds.pinsker), ("form",)),
    "refined_pinsker": Method(without_parameter(bounds.refined_pinsker), ("form",)),
    "bennett": Method(without_parameter(bounds.bennett), ("form",)),
    "lambda": Method(without_parameter(bounds.pac_bayes_lambda), ("form",)),
    "catoni": Method(with_lambda(bounds.catoni, 4.0), ("form", "lam")),
    "catoni_2002": Method(with_lambda(bounds.catoni_2002, 0.7), ("form", "lam")),
    "catoni_2007": Method(_posteriors.catoni_2007, ("form", "lam")),
    "localized": Method(localized, ("form", "lam", "beta")),
    "split_kl": Method(_posteriors.split_kl, listed=True),
    "unexpected_bernstein": Method(_posteriors.unexpected_bernstein, listed=True),
    "split_prior": Method(_learnt_priors.split_prior, listed=True, randomised=True),
    "recursive": Method(_learnt_priors.recursive, listed=True, randomised=True),
}

CLAIMS = {
    "hypothesis": "the chosen hypothesis has a true risk of",
    "posterior": "the posterior's average true risk is",
    "draw": "the one hypothesis drawn from the posterior has a true risk of",
}


@dataclass(frozen=True)
class Problem:
    """The checked input: one family for a matrix, or one for each class, which share delta."""

    families: list[Family]
    scale: Scale
    names: list[Any] | None
    reading: str
    workers: int | None
    is_list: bool = False

    @classmethod
    def of(
        cls, losses: Any, y: Any, positive: object, prior: Any, scale: Scale, workers: int | None
    ) -> Problem:
        if (classes := as_classes(losses)) is None:
            if y is not None or positive is not None:
                raise TypeError("y and positive go with a hypothesis class, not with losses")
            matrix = _reading.read_losses(losses, scale, workers)
            names = _reading.column_names(losses)
            log_prior = _reading.read_log_prior(prior, names, matrix.m)
            reading = scale.describe(matrix.n, matrix.m, matrix.binary)
            return cls(
                [ListedFamily(matrix, log_prior, workers=workers)], scale, names, reading, workers
            )
        if y is None:
            raise TypeError("a hypothesis class needs the labels, y=")
        if prior is not None or scale != Scale():
            raise ValueError(
                "prior, scores and loss_range need a loss matrix; a listed class gives one as "
                "cls.predictions() ^ y"
            )
        families: list[Family] = [ClassFamily(member, y, positive) for member in classes]
        is_list = isinstance(losses, list | tuple)
        return cls(families, scale, None, describe_classes(classes), workers, is_list)

    def obstacle(self, name: str) -> str | None:
        """Why the method does not apply, if it does not."""
        method = METHODS[name]
        for family in self.families:
            sampled = isinstance(family, ClassFamily) and not family.cls.fixed_in_advance
            if sampled and name != "compression":
                return (
                    "needs hypotheses fixed in advance, and this class was built from the sample; "
                    "give it a grid=, or use method='auto' or transduce"
                )
            if name == "compression" and not sampled:
                return "is for a class built from the sample's own points"
            if method.binary and not family.binary:
                return "needs 0/1 losses"
            if method.uniform_prior and getattr(family, "log_prior", None) is not None:
                return "needs the uniform prior"
        return None

    def automatic(self, family: Family) -> str:
        """Decided by the kind of input alone, never by its values."""
        if isinstance(family, ClassFamily) and not family.cls.fixed_in_advance:
            return "compression"
        if isinstance(family, ClassFamily) and not isinstance(family.cls, ListedClass):
            return "occam"
        uniform = getattr(family, "log_prior", None) is None
        return "localized_union" if uniform and family.log_size > 0 else "occam"

    def _outcome(self, family: Family, name: str, request: Request) -> Outcome:
        if isinstance(family, ClassFamily) and METHODS[name].listed:
            return METHODS[name].run(family.listed(self.workers), request)
        return METHODS[name].run(family, request)

    def certify(self, method: str, delta: float, rng: Any, **options: Any) -> Certificate:
        randomised = options.get("draw") or (method != "auto" and METHODS[method].randomised)
        generator, seed = checks.as_generator(rng if randomised else 0)
        request = Request(delta / len(self.families), generator, **options)
        names = [self.automatic(family) if method == "auto" else method for family in self.families]
        outcomes = [
            self._outcome(*pair, request) for pair in zip(self.families, names, strict=True)
        ]
        model = min(range(len(outcomes)), key=lambda i: (outcomes[i].bound, outcomes[i].risk))
        outcome, family = outcomes[model], self.families[model]
        index, rule = (
            (outcome.pick.indices[0], outcome.pick.rules[0]) if outcome.pick else (None, None)
        )
        if (
            rule is None
            and index is not None
            and isinstance(getattr(family, "cls", None), ListedClass)
        ):
            rule = family.cls.rule(index)  # type: ignore[attr-defined]
        bound, vacuous = self.scale.upper(outcome.bound), bool(outcome.bound >= 1)
        given = f"i.i.d. examples, {'0/1' if family.binary else 'bounded'} losses and " + (
            "a rule described by sample points"
            if names[model] == "compression"
            else "hypotheses fixed before the examples were seen"
        )
        return Certificate(
            bound=bound,
            empirical_risk=self.scale.loss(outcome.risk),
            method=names[model],
            kind=outcome.kind,
            delta=delta,
            vacuous=vacuous,
            statement=sentence(delta, CLAIMS[outcome.kind], bound, given, vacuous),
            reading=self.reading,
            index=index,
            name=self.names[index] if self.names and index is not None else None,
            rule=rule,
            model=model if self.is_list else None,
            posterior=outcome.posterior,
            names=None if outcome.posterior is None else self.names,
            kl=outcome.kl,
            parameters=outcome.parameters,
            seed=seed if randomised else None,
        )


def certify(
    losses: Any,
    *,
    y: ArrayLike | None = None,
    delta: float = 0.05,
    method: str = "auto",
    prior: ArrayLike | None = None,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    positive: object = None,
    form: str = "uniform",
    pick: str = "risk",
    lam: ArrayLike | None = None,
    beta: ArrayLike | None = None,
    rng: Any = None,
    workers: int | None = None,
) -> Certificate:
    """Chooses a hypothesis or a posterior, and bounds its true risk with probability 1 - delta.

    losses: (examples, hypotheses) as an array, DataFrame, BitMatrix or Dask array. Or a hypothesis
        class with the labels `y`; or a list of classes, which share delta equally.
    method: "auto" certifies the empirical minimiser; docs/results.md lists the others. Choose it
        before seeing the data, or use `compare`, which pays for the choice.
    prior: a distribution on the columns, fixed in advance.
    scores, loss_range: whether higher is better, and the limits known in advance.
    form: "draw" certifies one draw from the posterior instead of its average.
    pick: for "occam", "bound" takes the hypothesis of least bound instead of least risk.
    lam, beta: a value or grid fixed in advance, in place of the default grid.
    rng: seeds a randomised method. Redrawing until the bound looks good voids it.
    """
    delta = checks.check_delta(delta)
    checks.check_choice(method, "method", ["auto", *METHODS])
    checks.check_choice(form, "form", FORMS)
    checks.check_choice(pick, "pick", ("risk", "bound"))
    used = {
        "form": form == "draw",
        "pick": pick == "bound",
        "lam": lam is not None,
        "beta": beta is not None,
    }
    for option in (name for name, is_used in used.items() if is_used):
        if method == "auto" or option not in METHODS[method].options:
            takers = ", ".join(name for name, entry in METHODS.items() if option in entry.options)
            raise ValueError(f"method {method!r} does not take {option}=; these do: {takers}")
    problem = Problem.of(losses, y, positive, prior, Scale.of(loss_range, scores), workers)
    if method != "auto" and (obstacle := problem.obstacle(method)):
        raise ValueError(f"method {method!r} {obstacle}")
    grids = {
        name: given_grid(grid, name) for name, grid in (("lam", lam), ("beta", beta)) if used[name]
    }
    return problem.certify(method, delta, rng, draw=used["form"], by_bound=used["pick"], **grids)
