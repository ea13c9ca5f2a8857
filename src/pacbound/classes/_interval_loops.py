"""The transfer matrix for unions of intervals.

A labeling of the sorted cells is a path through the states 0 .. 2k that stays or moves up by one at
each cell; odd states predict 1. `entered[i, s]` is the chance that a path in state s at cell i has
just moved there, which is all that the backward passes need.
"""

from __future__ import annotations

import math

import numpy as np
from numpy import ndarray

from pacbound.classes._compiled import compiled

# Within a run the states grow by at most exp(RUN_COST) * 2**RUN_CELLS, far from overflow.
RUN_COST, RUN_CELLS = 200.0, 256


@compiled
def advance(cost: ndarray, logs: ndarray, entered: ndarray) -> float:
    """Carries the states' log weights over the cells, and returns what it took out of all of them.

    Runs of cells are multiplied out plainly. Each state is scaled by the largest weight at or
    below it: what then underflows is negligible, since a lower state can copy any continuation.
    `entered` is filled unless it has no rows.
    """
    states = len(logs)
    scale, inflow = np.empty(states), np.zeros(states)
    weight = np.empty(states)
    taken_out, cell = 0.0, 0
    while cell < len(cost):
        scale[0] = logs[0]
        for s in range(1, states):
            scale[s] = max(scale[s - 1], logs[s])
            inflow[s] = math.exp(scale[s - 1] - scale[s])
        for s in range(states):
            weight[s] = math.exp(logs[s] - scale[s])
        spent, last = 0.0, min(cell + RUN_CELLS, len(cost)) - 1
        while True:
            spent += abs(cost[cell])
            ends = spent > RUN_COST or cell == last  # the last cost is applied in log space
            factor = 1.0 if ends else math.exp(-cost[cell])
            if len(entered):
                for s in range(1, states):
                    moved = inflow[s] * weight[s - 1]
                    entered[cell, s] = moved / (weight[s] + moved) if moved > 0 else 0.0
            for s in range(states - 1, 0, -2):
                weight[s] += inflow[s] * weight[s - 1]
                weight[s - 1] = (weight[s - 1] + inflow[s - 1] * weight[s - 2]) * factor
            cell += 1
            if ends:
                break
        top = -np.inf
        for s in range(states):
            logs[s] = scale[s] + np.log(weight[s]) - (cost[cell - 1] if s % 2 else 0.0)
            top = max(top, logs[s])
        for s in range(states):
            logs[s] -= top
        taken_out += top
    return taken_out


@compiled
def advance_cheapest(cost: ndarray, least: ndarray, entered: ndarray) -> None:
    """The same for the cheapest path into each state; `entered` is then 0 or 1."""
    for cell in range(len(cost)):
        for s in range(len(least) - 1, 0, -1):
            entered[cell, s] = least[s - 1] < least[s]
            least[s] = min(least[s], least[s - 1]) + (cost[cell] if s % 2 else 0.0)


@compiled
def retreat(entered: ndarray, law: ndarray, ones: ndarray) -> None:
    """Carries the law of the state backwards, noting each cell's chance of a 1."""
    for cell in range(len(ones) - 1, -1, -1):
        total = 0.0
        for s in range(1, len(law)):
            if s % 2:
                total += law[s]
            moved = law[s] * entered[cell, s]
            law[s - 1] += moved
            law[s] -= moved
            if law[s] < 1e-200:  # subnormal numbers are slow
                law[s] = 0.0
        ones[cell] = total


@compiled
def trace_back(entered: ndarray, state: int, coins: ndarray, labels: ndarray) -> None:
    for cell in range(len(labels) - 1, -1, -1):
        labels[cell] = state % 2
        if state > 0 and coins[cell] < entered[cell, state]:
            state -= 1
