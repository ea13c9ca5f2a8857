"""Shatter enumeration for thresholds. The cut c splits off a feature's c lowest points."""

from __future__ import annotations

import numpy as np
from numpy import ndarray, uint64

from pacbound.classes._compiled import compiled

PROBES = 16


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
    pair = a * 2 * len(order) + b
    slot = np.int64(_mix(pair) % uint64(len(verified)))
    start = verified[slot, 1] if verified[slot, 0] == pair else 0
    edge = values[b // 2, _point(order, b, size - 1)]
    for rank in range(start, size):
        value = values[b // 2, _point(order, a, rank)]
        if value < edge if b % 2 else value > edge:
            return False
    verified[slot, 0], verified[slot, 1] = pair, size
    return True


@compiled
def _point(order: ndarray, side: int, rank: int) -> int:
    return order[side // 2, order.shape[1] - 1 - rank if side % 2 else rank]


@compiled
def _may_share(values: ndarray, order: ndarray, first: int, stop: int) -> ndarray:
    """The sides that could hold the same points as another at a size in range(first, stop).

    At any such size, a side has its own first `first` points, and none beyond its first `stop`.
    A few points therefore rule out most pairs.
    """
    sides = 2 * len(order)
    if stop - first < PROBES * sides:  # then hashing is the cheaper
        return np.arange(sides)
    is_open = np.zeros(sides, np.bool_)
    for b in range(sides):
        row = values[b // 2]
        edge = row[_point(order, b, stop - 1)]
        for a in range(b - b % 2):
            for rank in range(max(first - PROBES, 0), first):
                value = row[_point(order, a, rank)]
                if value < edge if b % 2 else value > edge:
                    break
            else:
                is_open[a] = is_open[b] = True
    return np.flatnonzero(is_open)


@compiled
def drop_shared_cuts(
    values: ndarray,
    order: ndarray,
    is_cut: ndarray,
    first: int,
    stop: int,
    hashes: ndarray,
    hashed: ndarray,
    hash_mask: uint64,
    verified: ndarray,
) -> None:
    """Clears each cut that splits the points as one of an earlier feature does.

    Covers cuts whose smaller side has first <= size < stop points. Each side's hash, the number of
    points in it, and `verified` carry on to the next call. Equal hashes only propose a duplicate,
    which `_same_side` then decides.
    """
    features, n = order.shape
    slots = 16
    while slots < 16 * features:
        slots *= 2
    sides, stamps = np.zeros(slots, np.int64), np.zeros(slots, np.int64)
    suspects = _may_share(values, order, first, stop)
    for side in suspects:
        for rank in range(hashed[side], first - 1):
            hashes[side] += _mix(_point(order, side, rank))
        hashed[side] = stop - 1
    for size in range(first, stop):
        for side in suspects:
            feature = side // 2
            hashes[side] += _mix(_point(order, side, size - 1))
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
    order: ndarray,
    cuts: ndarray,
    starts: ndarray,
    cost: ndarray,
    base: float,
    directions: int,
    out: ndarray,
) -> None:
    """For each cut, the cost above it and, with two directions, then the cost below it.

    Each is raised by `base`. `out` may hold integers, if the costs are whole.
    """
    below = np.empty(order.shape[1] + 1, out.dtype)
    member = 0
    for feature in range(len(order)):
        below[0] = total = base - base
        points, sums = order[feature], below[1:]
        for rank in range(len(points)):
            total += cost[uint64(points[rank])]
            sums[rank] = total
        for cut in cuts[starts[feature] : starts[feature + 1]]:
            out[uint64(member)] = total - below[uint64(cut)] + base
            if directions == 2:
                out[uint64(member + 1)] = below[uint64(cut)] + base
            member += directions


@compiled
def list_cuts(is_cut: ndarray, out: ndarray) -> None:
    """The marked positions of each row in turn."""
    count = 0
    for row in is_cut:
        for position in range(len(row)):
            if row[position]:
                out[uint64(count)] = position
                count += 1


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
