"""Ordering a feature by integer keys. NumPy's sort is slow on some CPUs with AVX-512."""

from __future__ import annotations

import numpy as np
from numpy import ndarray, uint64

from pacbound.classes._compiled import compiled

SIGN = uint64(1 << 63)
DIGIT_BITS = 11


@compiled
def sort_keys(
    bits: ndarray, is_float: bool, is_signed: bool, index_bits: int, keys: ndarray
) -> None:
    """Each value's leading distinctive bits, then its position: plain integers sort fastest."""
    low, high = ~uint64(0), uint64(0)
    for i in range(len(bits)):
        key = bits[i]
        if is_float and key > SIGN:
            key = uint64(0) - (key ^ SIGN)
        elif is_float and key == SIGN:
            key = uint64(0)
        keys[i] = key = key ^ SIGN if is_signed else key
        low, high = min(low, key), max(high, key)
    stretch = uint64(0)
    while stretch < 63 and (high - low) << stretch < SIGN:
        stretch += uint64(1)
    shift = uint64(index_bits)
    for i in range(len(bits)):
        keys[i] = ((keys[i] - low) << stretch) >> shift << shift | uint64(i)


@compiled
def _digit(key: uint64, place: int) -> uint64:
    return key >> uint64(64 - DIGIT_BITS * (place + 1)) & uint64((1 << DIGIT_BITS) - 1)


@compiled
def _scatter(source: ndarray, target: ndarray, place: int, counts: ndarray) -> None:
    free = np.cumsum(counts) - counts
    for key in source:
        digit = _digit(key, place)
        target[free[digit]] = key
        free[digit] += uint64(1)


@compiled
def radix_sort(keys: ndarray, out: ndarray) -> bool:
    """By three leading digits, then by insertion; `keys` is overwritten.

    Gives up, with `out` in some order, if those digits tell too few keys apart.
    """
    counts = np.zeros((3, 1 << DIGIT_BITS), np.uint64)
    for key in keys:
        for place in range(3):
            counts[uint64(place), _digit(key, place)] += uint64(1)
    _scatter(keys, out, 2, counts[2])
    _scatter(out, keys, 1, counts[1])
    _scatter(keys, out, 0, counts[0])
    moves_left = 4 * len(out)
    for i in range(1, len(out)):
        key = out[i]
        if out[i - 1] > key:
            place = i
            while place > 0 and out[place - 1] > key:
                out[place] = out[place - 1]
                place -= 1
            out[place] = key
            moves_left -= i - place
            if moves_left < 0:
                return False
    return True


@compiled
def finish_order(
    keys: ndarray, values: ndarray, index_bits: int, order: ndarray, is_cut: ndarray
) -> bool:
    """Settles neighbours with equal leading bits by their values. Gives up if there are many."""
    shift = uint64(index_bits)
    moves_left = 4 * len(keys)
    for i in range(len(keys)):
        order[i] = keys[i] - (keys[i] >> shift << shift)
    later, earlier, is_new = keys[1:], keys[:-1], is_cut[1:]
    for i in range(len(later)):
        is_new[i] = later[i] >> shift != earlier[i] >> shift
    tied: ndarray = np.flatnonzero(~is_cut[1:-1]) + 1
    for i in tied:
        place, point = i, order[i]
        while place > 0 and keys[place - 1] >> shift == keys[i] >> shift:
            if values[order[place - 1]] <= values[point]:
                break
            order[place] = order[place - 1]
            place -= 1
        order[place] = point
        moves_left -= i - place
        if moves_left < 0:
            return False
    for i in tied:
        is_cut[i] = values[order[i]] != values[order[i - 1]]
    return True
