"""Which of many models to take, and how bad it can really be, with a proof behind every number.

The usual input is a matrix of losses, with a row for each example and a column for each model, or
*hypothesis*. `read` makes one from files. Start with `certify`, which bounds the winner's true
risk, and with `best_set` and `rank`, which say how the others compare. ``delta`` is always the
probability that a bound fails.

docs/ideas.md explains the terms, and docs/guide.md says which function answers which question.
"""

import importlib
from typing import TYPE_CHECKING, Any

from pacbound import bounds, classes, kernels
from pacbound._system.pickles import register_moves as _register_moves

if TYPE_CHECKING:
    from pacbound._inference.certificates import (
        Certificate,
        Comparison,
        Divergence,
        MeanInterval,
        Threshold,
        certify,
        certify_threshold,
        certify_unbounded,
        compare,
        localized_divergence,
        mean_interval,
    )
    from pacbound._inference.core import Budget
    from pacbound._inference.data import Sample, metric
    from pacbound._inference.families import ClassPosterior
    from pacbound._inference.selection import (
        BestSet,
        ChainedChoice,
        Difference,
        Race,
        Ranking,
        Selection,
        best_set,
        difference,
        examples_needed,
        rank,
        select,
        select_from_bounds,
    )
    from pacbound._inference.transduction import Step, Transduction, transduce
    from pacbound._reading import read

__version__ = "0.2.0"

_register_moves()

__all__ = [
    "BestSet",
    "Budget",
    "Certificate",
    "ChainedChoice",
    "ClassPosterior",
    "Comparison",
    "Difference",
    "Divergence",
    "MeanInterval",
    "Race",
    "Ranking",
    "Sample",
    "Selection",
    "Step",
    "Threshold",
    "Transduction",
    "best_set",
    "bounds",
    "certify",
    "certify_threshold",
    "certify_unbounded",
    "classes",
    "compare",
    "difference",
    "examples_needed",
    "kernels",
    "localized_divergence",
    "mean_interval",
    "metric",
    "rank",
    "read",
    "select",
    "select_from_bounds",
    "transduce",
]


_HOMES = {
    **dict.fromkeys(("Certificate", "Comparison", "Divergence", "MeanInterval"), "certificates"),
    **dict.fromkeys(("certify", "certify_unbounded", "compare"), "certificates"),
    **dict.fromkeys(("localized_divergence", "mean_interval"), "certificates"),
    **dict.fromkeys(("BestSet", "ChainedChoice", "Selection"), "selection"),
    **dict.fromkeys(("best_set", "select", "select_from_bounds"), "selection"),
    **dict.fromkeys(("Step", "Transduction", "transduce"), "transduction"),
    **dict.fromkeys(("Difference", "Race", "Ranking", "difference", "rank"), "selection"),
    **dict.fromkeys(("Threshold", "certify_threshold"), "certificates"),
    "Budget": "core",
    "Sample": "data",
    "metric": "data",
    "examples_needed": "selection",
    "ClassPosterior": "families",
}
_MODULES = ("estimators", "experiments", "jit", "oracle", "plot", "regression", "vote")


def __getattr__(name: str) -> Any:
    """The upper layers load on first use, so that a user of the kernels does not wait."""
    if name in _MODULES:
        return importlib.import_module(f"pacbound.{name}")
    if name == "read":
        return importlib.import_module("pacbound._reading").read
    if name in _HOMES:
        globals()[name] = getattr(
            importlib.import_module(f"pacbound._inference.{_HOMES[name]}"), name
        )
        return globals()[name]
    raise AttributeError(f"module 'pacbound' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES, "__version__"])
