"""Who beats whom among packed 0/1 columns, as bits; and the closure of that order."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pacbound import _core
from pacbound._engine._bitmatrix import BitMatrix, pick_columns
from pacbound._engine._hamming import count_differences
from pacbound._system.memory import allocate
from pacbound._system.threads import block_pairs, map_tiles, spans

SIDE = 384  # whole words of bits, and whole tiles of the counting kernels


def sign_victories(
    bits: BitMatrix,
    errors: np.ndarray,
    leads: np.ndarray,
    solve: Callable[[np.ndarray], None],
    workers: int | None,
) -> BitMatrix:
    """[k, j] is whether the column k beats j. The columns come by rising `errors`.

    k beats j if it has at least leads[their Hamming count] fewer errors. An entry of `leads` may be
    0, until `solve` has been called with that count among others.
    """
    m = len(errors)
    beaten = allocate((m, -(-m // 64)), np.uint64, "best_set needs no table of pairs")
    beaten.fill(0)

    def test(tile: tuple[slice, slice]) -> None:
        rivals, suspects = tile
        earlier = pick_columns(bits, rivals)
        later = earlier if rivals == suspects else pick_columns(bits, suspects)
        counts = count_differences(later, earlier, 1)
        given = (
            counts,
            errors[suspects],
            errors[rivals],
            leads,
            beaten[suspects, rivals.start // 64 :],
        )
        if not _core.mark_beaten(*given):
            solve(counts)
            _core.mark_beaten(*given)

    map_tiles(test, block_pairs(spans(m, SIDE), spans(m, SIDE), True), workers)
    return BitMatrix._wrap(beaten, m)


def close_order(is_above: BitMatrix) -> BitMatrix:
    """In place, the transitive closure of a relation in which [k, j] is set only for k before j."""
    words = is_above._words
    _core.close_order(words, np.empty(len(words) + 2 * words.shape[1], np.uint64))
    return is_above
