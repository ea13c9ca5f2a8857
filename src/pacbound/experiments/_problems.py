"""Problems with known true risks, chosen to strain the bounds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Drawn = tuple[np.ndarray, np.ndarray]  # losses, and the true risk of each column


@dataclass(frozen=True)
class Problem:
    n: int
    m: int
    draw: Callable[[int, int, np.random.Generator], Drawn]
    binary: bool = True

    def sample(self, rng: np.random.Generator) -> Drawn:
        return self.draw(self.n, self.m, rng)


def _coins(best: float, others: float) -> Callable[[int, int, np.random.Generator], Drawn]:
    def draw(n: int, m: int, rng: np.random.Generator) -> Drawn:
        risks = np.where(np.arange(m) == m // 2, best, others)
        return rng.random((n, m)) < risks, risks

    return draw


def _near_duplicates(n: int, m: int, rng: np.random.Generator) -> Drawn:
    flips = np.linspace(0.005, 0.03, m)
    return (rng.random((n, 1)) < 0.25) ^ (rng.random((n, m)) < flips), 0.25 + flips / 2


def _skewed(n: int, m: int, rng: np.random.Generator) -> Drawn:
    powers = np.linspace(4, 5, m)
    return rng.random((n, m)) ** powers, 1 / (powers + 1)


PROBLEMS = {
    "tied": Problem(400, 40, _coins(0.3, 0.3)),
    "near duplicates": Problem(400, 20, _near_duplicates),
    "one winner": Problem(400, 20, _coins(0.2, 0.45)),
    "risk near 0": Problem(300, 20, _coins(0.005, 0.02)),
    "ten examples": Problem(10, 4, _coins(0.4, 0.45)),
    "real losses": Problem(200, 10, _skewed, binary=False),
}

HEAVY_MOMENT = 3.0


def heavy_tailed(n: int, m: int, rng: np.random.Generator) -> Drawn:
    """Pareto losses with no third moment, and a second of at most HEAVY_MOMENT."""
    scales = np.linspace(0.9, 1, m) * np.sqrt(HEAVY_MOMENT / 5)
    return scales * (1 + rng.pareto(2.5, (n, m))), scales * 2.5 / 1.5


def true_risk(certificate: Any, risks: np.ndarray) -> Any:
    """Of whatever the certificate is about. `risks` has the hypotheses on its last axis."""
    if certificate.index is not None:
        return risks[..., certificate.index]
    return risks @ certificate.posterior
