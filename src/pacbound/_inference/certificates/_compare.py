"""`compare`: every applicable bound on one sample, side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._inference.certificates._certificate import Certificate
from pacbound._inference.certificates._certify import METHODS, Problem
from pacbound._inference.data._losses import Scale
from pacbound._inference.families._class_family import ClassFamily
from pacbound._results import Result, rounded_up
from pacbound.classes._listed import ListedClass


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Certificates from the tightest up; index it by method name, or iterate over it.

    If `simultaneous`, they hold together and `best` may be quoted. Otherwise `best` is None.
    """

    certificates: tuple[Certificate, ...]
    best: Certificate | None
    simultaneous: bool
    delta: float
    seed: int | None
    statement: str
    reading: str

    def __iter__(self) -> Iterator[Certificate]:
        return iter(self.certificates)

    def __len__(self) -> int:
        return len(self.certificates)

    def __getitem__(self, method: str) -> Certificate:
        return {certificate.method: certificate for certificate in self}[method]

    def __repr__(self) -> str:
        lines = [f"  {'method':<22}{'bounds a':<12}{'empirical':>10}{'KL':>8}{'bound':>9}"]
        for row in self:
            kl = "" if row.kl is None else f"{row.kl:.2f}"
            lines.append(
                f"  {row.method:<22}{row.kind:<12}{row.empirical_risk:>10.4g}{kl:>8}"
                f"{rounded_up(row.bound):>9}{' (vacuous)' if row.vacuous else ''}"
            )
        return "\n".join([f"Read {self.reading}.", *lines, self.statement])


def compare(
    losses: Any,
    *,
    y: ArrayLike | None = None,
    delta: float = 0.05,
    methods: Sequence[str] | None = None,
    simultaneous: bool = True,
    prior: ArrayLike | None = None,
    scores: bool = False,
    loss_range: tuple[float, float] = (0, 1),
    positive: object = None,
    rng: Any = None,
    workers: int | None = None,
) -> Comparison:
    """Runs the `methods` of `certify`: by default all that apply to this kind of input.

    delta is split equally, so that the smallest bound may be quoted. With `simultaneous=False`
    each has the whole of delta, which shows what it would give alone but licenses no choice among
    them. Some methods are randomised; rerunning until a bound looks good voids it.
    """
    delta = checks.check_delta(delta)
    problem = Problem.of(losses, y, positive, prior, Scale.of(loss_range, scores), workers)
    if methods is None:
        listed = all(
            isinstance(family.cls, ListedClass)
            for family in problem.families
            if isinstance(family, ClassFamily)
        )
        suited = (name for name, method in METHODS.items() if listed or not method.listed)
        methods = [name for name in suited if not problem.obstacle(name)]
    names = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    checks.require(len(names) > 0, "none", "methods", "name a method that applies")
    for name in names:
        checks.check_choice(name, "each of methods", METHODS)
        if obstacle := problem.obstacle(name):
            raise ValueError(f"method {name!r} {obstacle}")
    generator, seed = checks.as_generator(rng)
    share = delta / len(names) if simultaneous else delta
    rows = sorted(
        (problem.certify(name, share, generator) for name in names), key=lambda c: c.bound
    )
    statement = (
        f"Each has 1/{len(names)} of delta = {delta:g}: they hold together, so the smallest may "
        "be quoted."
        if simultaneous
        else f"Each has the full delta = {delta:g}: they do NOT hold together, so the smallest may "
        "not be quoted."
    )
    randomised = any(row.seed is not None for row in rows)
    return Comparison(
        certificates=tuple(rows),
        best=rows[0] if simultaneous else None,
        simultaneous=bool(simultaneous),
        delta=delta,
        seed=seed if randomised else None,
        statement=statement,
        reading=problem.reading,
    )
