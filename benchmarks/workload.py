"""What a benchmark is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchmarks import THREADS
from pacbound import kernels


@dataclass(frozen=True)
class Peer:
    """`check(ours, theirs)` asserts that the results agree."""

    run: Callable[[], Any]
    check: Callable[[Any, Any], None]


@dataclass(frozen=True)
class Workload:
    """`ours(workers)` does the work. `operations` counts it in the units of one of the limits."""

    ours: Callable[[int], Any]
    peers: dict[str, Peer] = field(default_factory=dict)
    limit: str | None = None
    operations: float = 0


WORKLOADS: dict[str, Callable[[], Workload]] = {}


def close(tolerance: float) -> Callable[[Any, Any], None]:
    return lambda ours, theirs: np.testing.assert_allclose(ours, theirs, tolerance, tolerance)


def threaded(task: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(task, items))


def random_bits(rows: int, columns: int, halvings: int = 1, seed: int = 0) -> kernels.BitMatrix:
    """Independent bits, each set with probability 2**-halvings."""
    rng = np.random.default_rng(seed)
    packed = np.full((columns, (rows + 7) // 8), 255, np.uint8)
    for _ in range(halvings):
        packed &= rng.integers(256, size=packed.shape, dtype=np.uint8)
    return kernels.BitMatrix.from_packed(packed.T, rows, bitorder="little")
