"""Gibbs draws and their tilted sums for many families of packed columns, without the GIL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pacbound import _core
from pacbound._engine._bitmatrix import BitMatrix
from pacbound._engine._pairs import two_point_variance
from pacbound._system.threads import map_tiles, spans

TILE_WORDS = 1 << 17


class Draws(NamedTuple):
    """A row for each family, under its uniform prior.

    `columns`, `risks` and `log_partitions` have an entry for each temperature. `log_moments` has
    one for each step t: log G[exp(beta v)], at the temperature which[t], where v is the pair
    variance of that temperature's draw against a member from G. None of it is rounded outward.
    """

    columns: np.ndarray
    risks: np.ndarray
    log_partitions: np.ndarray
    log_moments: np.ndarray


def draw_from_families(
    bits: BitMatrix,
    flipped: bool,
    families: Sequence[np.ndarray],
    beta: np.ndarray,
    levels: np.ndarray,
    steps: tuple[np.ndarray, np.ndarray],
    workers: int | None,
) -> Draws:
    """A draw is where the law's distribution function first exceeds its entry of `levels`.

    With `flipped` the bits are successes. `steps` are each one's `which`, and its scale lambda/n.
    """
    (which, scale), n = steps, bits.shape[0]
    which, sizes = np.array(which, np.int64), np.array(list(map(len, families)))
    columns, starts = np.concatenate(families), np.concatenate([[0], np.cumsum(sizes)])
    # beta (v - risk) is linear in the Hamming count and in the two risks.
    by_square, by_gap = beta[which] * two_point_variance(scale, *np.eye(2)[:, :, None])
    slopes = np.stack([by_square * (1 / n), -by_gap, -beta[which]], 1)
    drawn = np.empty(levels.shape, np.int64)
    risks, log_partitions = np.empty((2, *levels.shape))
    tilted = np.empty((len(families), len(which)))

    def weigh(span: slice) -> None:
        given = columns, starts[span.start :], beta / n, levels[span], which, slopes
        found = drawn[span], risks[span], log_partitions[span], tilted[span]
        _core.weigh_families(bits._words, n, flipped, *given, *found)

    step = TILE_WORDS // (int(sizes.max()) * bits._words.shape[1])
    map_tiles(weigh, spans(len(families), step), workers)
    tilted += by_gap * risks[:, which] - np.log(sizes)[:, None]
    log_moments = tilted - log_partitions[:, which]
    return Draws(columns[starts[:-1, None] + drawn], risks, log_partitions, log_moments)
