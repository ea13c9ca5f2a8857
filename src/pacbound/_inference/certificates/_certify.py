"""`certify`: which hypothesis or posterior to take, and a bound on its true risk."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._inference.certificates._certificate import Certificate, Request
from pacbound._inference.certificates._methods import METHODS, automatic
from pacbound._inference.core import Budget, Units, given_grid
from pacbound._inference.data import ClassSample, LossSample, read_input
from pacbound._inference.families import FORMS, ClassFamily, Family, MatrixFamily


@dataclass(frozen=True)
class Hypotheses:
    """The checked input: one family for a matrix, or one for each class, which share delta."""

    sample: LossSample | ClassSample
    families: list[Family]
    assumptions: tuple[str, ...] = ()

    @classmethod
    def read(
        cls,
        losses: Any,
        units: Units,
        *,
        y: Any = None,
        positive: object = None,
        prior: Any = None,
        workers: int | None = None,
        **clusters: Any,
    ) -> Hypotheses:
        sample = read_input(losses, y, positive, prior, units, workers, **clusters)
        if isinstance(sample, LossSample):
            return cls.of_losses(sample)
        if prior is not None:
            raise ValueError("prior needs a loss matrix; a class has the uniform prior")
        members = sample.classes.members
        return cls(sample, [ClassFamily.of(each, sample) for each in members])

    @classmethod
    def of_losses(cls, sample: LossSample) -> Hypotheses:
        family = MatrixFamily(sample.losses, sample.log_prior, None, sample.workers, sample.sizes)
        return cls(sample, [family])

    def assuming(self, *assumptions: str) -> Hypotheses:
        return replace(self, assumptions=assumptions)

    def obstacle(self, method: str) -> str | None:
        return next(filter(None, map(METHODS[method].obstacle, self.families)), None)

    def require(self, method: str) -> None:
        if obstacle := self.obstacle(method):
            raise ValueError(f"method {method!r} {obstacle}")

    def certify(self, method: str, budget: Budget, rng: Any = None, **options: Any) -> Certificate:
        """The least bound among the families. `options` are those of a Request."""
        names = [automatic(family) if method == "auto" else method for family in self.families]
        chance = "the one set of shuffles" if METHODS[names[0]].shuffles else None
        chance = "the one draw" if options.get("draw") else chance
        generator, seed = checks.as_generator(rng if chance else 0)
        parts = budget.split([f"{len(names)} classes" if len(names) > 1 else ""] * len(names))
        outcomes = [
            METHODS[name](family, Request(part, generator, **options))
            for name, family, part in zip(names, self.families, parts, strict=True)
        ]
        best = min(range(len(outcomes)), key=lambda i: (outcomes[i].bound, outcomes[i].risk))
        outcome, sample, index, rule = outcomes[best], self.sample, None, None
        if outcome.pick is not None:
            index, rule = outcome.pick.indices[0], outcome.pick.rules[0]
        if rule is None and index is not None:
            rule = self.families[best].rule(index)
        claim = sample.claim(METHODS[names[best]].any_values).assuming(*self.assumptions)
        claim = claim.over(chance).fixing(lam=options.get("lam"), beta=options.get("beta"))
        risk, bound = sample.units.loss(outcome.risk), sample.units.upper(outcome.bound)
        return Certificate(
            **claim.on_risk(budget, outcome.kind, risk, bound, outcome.bound >= 1),
            method=names[best],
            reading=sample.reading,
            index=index,
            name=sample.name_of(index),
            rule=rule,
            model=best if sample.is_list else None,
            posterior=outcome.posterior,
            names=None if outcome.posterior is None else sample.names,
            kl=outcome.kl,
            parameters=outcome.parameters,
            seed=seed if chance else None,
        )


def certify(
    losses: Any,
    *,
    y: ArrayLike | None = None,
    delta: float = 0.05,
    method: str = "auto",
    prior: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    largest_group: int | None = None,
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
    groups: a cluster label for each example, where only the clusters are independent, as with
        several samples for one question. The risk is then the mean of the clusters' means.
    largest_group: the most examples that a cluster can hold, known in advance. The risk is then
        the mean over examples, so that a cluster counts by its size.
    scores, loss_range: whether higher is better, and the limits known in advance.
    form: "draw" certifies one draw from the posterior instead of its average.
    pick: for "occam", "bound" takes the hypothesis of least bound instead of least risk.
    lam, beta: a value or grid fixed in advance, in place of the default grid.
    rng: seeds a randomised method. Redrawing until the bound looks good voids it.
    """
    budget = Budget(delta)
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
    units = Units.of(loss_range, scores)
    hypotheses = Hypotheses.read(
        losses,
        units,
        y=y,
        positive=positive,
        prior=prior,
        workers=workers,
        groups=groups,
        largest_group=largest_group,
    )
    if method != "auto":
        hypotheses.require(method)
    grids = {
        name: given_grid(grid, name) for name, grid in (("lam", lam), ("beta", beta)) if used[name]
    }
    return hypotheses.certify(
        method, budget, rng, draw=used["form"], by_bound=used["pick"], **grids
    )
