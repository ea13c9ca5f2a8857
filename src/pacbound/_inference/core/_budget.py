"""The one account of delta."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from pacbound import _checks as checks
from pacbound._results import Result

HALF = Fraction(1, 2)


@dataclass(frozen=True)
class Share(Result):
    """`delta` in all went to `count` bounds that serve one `purpose`."""

    purpose: str
    delta: float
    count: int


class Budget(Result):
    """Hands out a failure probability, records what it paid for, and refuses to overspend.

    A result's `budget` has its `delta`, the `shares` of it, and the total `spent`. A bound that
    holds for many hypotheses at once counts as one: it pays for them through its prior.
    """

    def __init__(self, delta: float) -> None:
        self._delta = checks.check_delta(delta)
        self._left = Fraction(1)
        self._payments: list[tuple[str, Fraction, int]] = []
        self._parts: list[tuple[str, Fraction, Budget]] = []

    @property
    def delta(self) -> float:
        return self._delta

    def _take(self, purpose: str, share: Fraction, among: int) -> float:
        if not 0 < share <= self._left:
            raise RuntimeError(
                f"delta is overspent: {purpose} would take {share} of it, and {self._left} is left"
            )
        if not (level := float(Fraction(self._delta) * share / among)):
            raise ValueError(f"delta, {self._delta:g}, is too small to share among {among} bounds")
        self._left -= share
        return level

    def spend(self, purpose: str, *, share: Fraction = Fraction(1), among: int = 1) -> float:
        """Takes a share of the whole, and returns the level of each of the bounds it is for."""
        level = self._take(purpose, share, among)
        self._payments.append((purpose, share, among))
        return level

    def split(self, labels: Sequence[str], weights: Sequence[float] | None = None) -> list[Budget]:
        """Parts of the whole, equal by default. `shares` adds up those with one label."""
        exact = [Fraction(weight) for weight in weights or [1] * len(labels)]
        total, first = sum(exact), len(self._parts)
        for label, weight in zip(labels, exact, strict=True):
            level = self._take(label or "a part", weight / total, 1)
            self._parts.append((label, weight / total, Budget(level)))
        return [part for _, _, part in self._parts[first:]]

    def _entries(self) -> Iterator[tuple[str, Fraction, int]]:
        yield from self._payments
        for label, weight, part in self._parts:
            for purpose, share, count in part._entries():
                yield f"{label}: {purpose}" if label else purpose, weight * share, count

    @property
    def shares(self) -> tuple[Share, ...]:
        totals: dict[str, tuple[Fraction, int]] = {}
        for purpose, share, count in self._entries():
            earlier, counted = totals.get(purpose, (Fraction(0), 0))
            totals[purpose] = earlier + share, counted + count
        whole = Fraction(self._delta)
        return tuple(Share(p, float(whole * share), count) for p, (share, count) in totals.items())

    @property
    def spent(self) -> float:
        return float(Fraction(self._delta) * sum(share for _, share, _ in self._entries()))

    def to_dict(self) -> dict[str, Any]:
        shares = [share.to_dict() for share in self.shares]
        return {"delta": self._delta, "spent": self.spent, "shares": shares}

    def __repr__(self) -> str:
        rows = [("delta", "bounds", "paid for")]
        rows += [(f"{s.delta:.4g}", f"{s.count:,}", s.purpose) for s in self.shares]
        rows.append((f"{self.spent:.4g}", "", f"in all, of {self._delta:.4g}"))
        first, second = (max(len(row[at]) for row in rows) for at in (0, 1))
        return "\n".join(f"{a:<{first}}  {b:>{second}}  {c}" for a, b, c in rows)
