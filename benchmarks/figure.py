"""Every row's speed against its strongest peer, as one figure.

python -m benchmarks.figure RUN.json FIGURE    from a run that pytest-benchmark saved
"""

from __future__ import annotations

import importlib.util
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

OURS = "pacbound"
FASTER, SLOWER = "#2166ac", "#b2182b"


class Ratio(NamedTuple):
    work: str
    peer: str
    speed: float  # the peer's time over ours


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def obstacle(path: Path) -> str | None:
    """Asked before a long run, and not after it."""
    if not importlib.util.find_spec("matplotlib"):
        return "the figure needs Matplotlib: pip install matplotlib"
    return None if path.parent.is_dir() else f"there is no folder {path.parent}"


def draw(ratios: list[Ratio], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    ordered = sorted(ratios, key=lambda ratio: ratio.speed)
    speeds = [ratio.speed for ratio in ordered]
    figure = Figure(figsize=(9, 1 + 0.19 * len(ordered)), layout="constrained")
    ax = figure.add_subplot(
        xscale="log", xlabel="pacbound's speed, over that of the strongest peer"
    )
    colours = [FASTER if speed >= 1 else SLOWER for speed in speeds]
    bars = ax.barh(range(len(ordered)), [speed - 1 for speed in speeds], left=1, color=colours)
    labels = [f"{times(ratio.speed)} {ratio.peer}" for ratio in ordered]
    for bar, speed, label in zip(bars, speeds, labels, strict=True):
        ax.text(1.04 * max(speed, 1), bar.get_center()[1], label, va="center", fontsize=7)
    ax.set_yticks(range(len(ordered)), [ratio.work for ratio in ordered], fontsize=7)
    ax.set(xlim=(0.8 * min([*speeds, 1]), 6 * max([*speeds, 1])), ylim=(-1, len(ordered)))
    ax.axvline(1, color="black", linewidth=0.8)
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)


def saved_ratios(path: Path) -> list[Ratio]:
    best: dict[str, dict[str, float]] = defaultdict(dict)
    for entry in json.loads(path.read_text(encoding="utf-8"))["benchmarks"]:
        if not entry["extra_info"]["is_yardstick"]:
            best[entry["group"]][entry["extra_info"]["contender"]] = entry["stats"]["min"]
    ratios = []
    for work, seconds in best.items():
        if (ours := seconds.pop(OURS, None)) and seconds:
            peer = min(seconds, key=seconds.__getitem__)
            ratios.append(Ratio(work, peer, seconds[peer] / ours))
    return ratios


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    run, target = map(Path, sys.argv[1:])
    if reason := obstacle(target):
        sys.exit(reason)
    draw(saved_ratios(run), target)
