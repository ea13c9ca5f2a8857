"""Shatter enumeration for thresholds. The cut c splits off a feature's c lowest points."""

from __future__ import annotations

import numpy as np
from numpy import ndarray, uint64

from pacbound.classes._compiled import compiled

SIGN = uint64(1 << 63)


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
def finish_order(
    keys: ndarray, values: ndarray, index_bits: int, order: ndarray, is_cut: ndarray
) -> bool:
    """Settles neighbours with equal leading bits by their values. Gives up if there are many."""
    shift = uint64(index_bits)
    moves_left = 4 * len(keys)
    for i in range(len(keys)):
        order[i] = point = np.int64(keys[i] - (keys[i] >> shift << shift))
        is_cut[i] = i > 0 and keys[i] >> shift != keys[i - 1] >> shift
        place = i
        while place > 0 and keys[place - 1] >> shift == keys[i] >> shift:
            if values[order[place - 1]] <= values[point]:
                break
            order[place] = order[place - 1]
            place -= 1
        order[place] = point
        moves_left -= i - place
        if moves_left < 0:
            return False
    for i in range(1, len(keys)):
        if not is_cut[i]:
            is_cut[i] = values[order[i]] != values[order[i - 1]]
    return True


@compiled
def _mix(point: int) -> uint64:
    x = uint64(point + 1) * uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> uint64(32)) * uint64(0xD6E8FEB86659FD93)
    return x ^ x >> uint64(29)


@compiled
def _same_side(
    values: ndarray, order: ndarray, a: int, b: int, size: int, verified: ndarray
) -> bool:
    """Whether two sides hold the same points. Side 2f is the bottom of feature f, 2f + 1 its top.

    `verified` remembers the size at which a pair last agreed, so only later points are compared.
    """
    n = order.shape[1]
    pair = a * 2 * len(order) + b
    slot = np.int64(_mix(pair) % uint64(len(verified)))
    start = verified[slot, 1] if verified[slot, 0] == pair else 0
    edge = values[b // 2, order[b // 2, n - size if b % 2 else size - 1]]
    for rank in range(start, size):
        value = values[b // 2, order[a // 2, n - 1 - rank if a % 2 else rank]]
        if value < edge if b % 2 else value > edge:
            return False
    verified[slot, 0], verified[slot, 1] = pair, size
    return True


@compiled
def drop_shared_cuts(
    values: ndarray,
    order: ndarray,
    is_cut: ndarray,
    first: int,
    stop: int,
    hashes: ndarray,
    hash_mask: uint64,
    verified: ndarray,
) -> None:
    """Clears each cut that splits the points as one of an earlier feature does.

    Covers cuts whose smaller side has first <= size < stop points; `hashes` and `verified` carry
    on to the next call. Equal hashes only propose a duplicate, which `_same_side` then decides.
    """
    features, n = order.shape
    slots = 16
    while slots < 16 * features:
        slots *= 2
    sides, stamps = np.zeros(slots, np.int64), np.zeros(slots, np.int64)
    for size in range(first, stop):
        for side in range(2 * features):
            feature = side // 2
            hashes[side] += _mix(order[feature, n - size if side % 2 else size - 1])
            position = n - size if side % 2 else size
            if not is_cut[feature, position]:
                continue
            digest = hashes[side] & hash_mask
            slot = np.int64(digest & uint64(slots - 1))
            while stamps[slot] == size:
                other = sides[slot]
                if hashes[other] & hash_mask == digest and _same_side(
                    values, order, side, other, size, verified
                ):
                    is_cut[feature, position] = False
                    break
                slot = (slot + 1) & (slots - 1)
            else:
                sides[slot], stamps[slot] = side, size


@compiled
def cut_energies(
    order: ndarray, cuts: ndarray, starts: ndarray, cost: ndarray, directions: int, out: ndarray
) -> None:
    """For each cut, the cost above it and, with two directions, then the cost below it."""
    n = order.shape[1]
    below = np.zeros(n + 1)
    member = 0
    for feature in range(len(order)):
        total = 0.0
        for rank in range(n):
            total += cost[order[feature, rank]]
            below[rank + 1] = total
        for cut in cuts[starts[feature] : starts[feature + 1]]:
            out[member] = total - below[cut]
            if directions == 2:
                out[member + 1] = below[cut]
            member += directions


@compiled
def cut_ones(
    order: ndarray, cuts: ndarray, starts: ndarray, weights: ndarray, directions: int, out: ndarray
) -> None:
    """Adds to each point the weight of the members that predict 1 on it."""
    n = order.shape[1]
    member = 0
    for feature in range(len(order)):
        change = np.zeros(n + 1)
        for cut in cuts[starts[feature] : starts[feature + 1]]:
            change[cut] += weights[member]
            if directions == 2:
                change[0] += weights[member + 1]
                change[cut] -= weights[member + 1]
            member += directions
        total = 0.0
        for rank in range(n):
            total += change[rank]
            out[order[feature, rank]] += total


@compiled
def cut_words(order: ndarray, cuts: ndarray, directions: int, words: ndarray) -> None:
    """The packed predictions of one feature's members. Padding bits are left to the caller."""
    above = np.full(words.shape[1], ~uint64(0))
    rank = 0
    for number in range(len(cuts)):
        while rank < cuts[number]:
            above[order[rank] // 64] ^= uint64(1) << uint64(order[rank] % 64)
            rank += 1
        for word in range(len(above)):
            words[directions * number, word] = above[word]
            if directions == 2:
                words[2 * number + 1, word] = ~above[word]
