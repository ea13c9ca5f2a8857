"""`compare`: every applicable bound on one sample, side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from pacbound import _checks as checks
from pacbound._inference.certificates._certificate import Certificate
from pacbound._inference.certificates._certify import Hypotheses
from pacbound._inference.certificates._methods import METHODS
from pacbound._inference.core import Budget, Guarantee, Units


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Guarantee):
    """Certificates from the tightest up; index it by method name, or iterate over it.

    If `simultaneous`, they hold together and `best` may be quoted. Otherwise `best` and `budget`
    are None, and each certificate has the whole of delta in its own.
    """

    certificates: tuple[Certificate, ...]
    best: Certificate | None
    simultaneous: bool
    delta: float
    seed: int | None
    statement: str
    reading: str
    assumptions: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Certificate]:
        return iter(self.certificates)

    def __len__(self) -> int:
        return len(self.certificates)

    def __getitem__(self, method: str) -> Certificate:
        return {certificate.method: certificate for certificate in self}[method]

    def __repr__(self) -> str:
        units = self._units
        limit, width = "at least" if units.scores else "bound", units.digits + 7
        lines = [f"  {'method':<22}{'bounds a':<12}{'empirical':>{width}}{'KL':>8}{limit:>{width}}"]
        for row in self:
            kl = "" if row.kl is None else f"{row.kl:.2f}"
            lines.append(
                f"  {row.method:<22}{row.kind:<12}{units.value_text(row.empirical_risk):>{width}}"
                f"{kl:>8}{units.bound_text(row.bound):>{width}}{' (vacuous)' * row.vacuous}"
            )
        return "\n".join([f"Read {self.reading}.", *lines, self.statement])


def _chosen(methods: Sequence[str] | None, hypotheses: Hypotheses) -> list[str]:
    if methods is None:
        has_matrix = all(family.lists_members for family in hypotheses.families)
        suited = (name for name, method in METHODS.items() if has_matrix or not method.needs_matrix)
        methods = [name for name in suited if not hypotheses.obstacle(name)]
    names = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    checks.require(len(names) > 0, "none", "methods", "name a method that applies")
    for name in names:
        checks.check_choice(name, "each of methods", METHODS)
        hypotheses.require(name)
    return names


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
    budget, together = Budget(delta), checks.check_flag(simultaneous, "simultaneous")
    units = Units.of(loss_range, scores)
    hypotheses = Hypotheses.read(
        losses, units, y=y, positive=positive, prior=prior, workers=workers
    )
    names = _chosen(methods, hypotheses)
    generator, seed = checks.as_generator(rng)
    parts = budget.split(names) if together else [Budget(delta) for _ in names]
    rows = [hypotheses.certify(*pair, generator) for pair in zip(names, parts, strict=True)]
    rows.sort(key=lambda certificate: certificate.bound)
    randomised = any(row.seed is not None for row in rows)
    claim = hypotheses.sample.claim().over("the shuffles" if randomised else None)
    if together:
        note = f"each has 1/{len(names)} of delta, so the tightest may be quoted"
        fields = claim.that(budget, "the bounds hold together", note=note)
        fields |= {"score_bound": rows[0].score_bound, "empirical_score": rows[0].empirical_score}
    else:
        note = "they do NOT hold together, so the tightest may not be quoted"
        fields = claim.that(budget, "any one bound chosen in advance holds", note=note)
        fields["budget"] = None
    return Comparison(
        **fields,
        certificates=tuple(rows),
        best=rows[0] if together else None,
        simultaneous=together,
        seed=seed if randomised else None,
        reading=hypotheses.sample.reading,
    )
