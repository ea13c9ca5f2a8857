"""Times contenders against each other."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

ROUNDS, SECONDS_EACH = 20, 2.0


def best_times(calls: dict[Any, Callable[[], Any]]) -> tuple[dict[Any, float], dict[Any, Any]]:
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    best, spent, results = dict.fromkeys(calls, math.inf), dict.fromkeys(calls, 0.0), {}
    for turn in range(ROUNDS):
        for name, call in calls.items():
            # A first call may include compilation, so all but the slowest get a second.
            if spent[name] < (12 if turn == 1 else SECONDS_EACH):
                time.sleep(0.02)  # lets the last contender's threads stop spinning
                start = time.perf_counter()
                results[name] = call()
                elapsed = time.perf_counter() - start
                best[name], spent[name] = min(best[name], elapsed), spent[name] + elapsed
    return best, results
