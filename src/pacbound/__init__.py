"""Which of many models to take, and how bad it can really be, with a proof behind every number.

Examples are in rows and hypotheses in columns. `delta` is the probability that a bound fails.
"""

import importlib
from typing import TYPE_CHECKING, Any

from pacbound import bounds, classes, kernels

if TYPE_CHECKING:
    from pacbound._inference.certificates._certificate import Certificate
    from pacbound._inference.certificates._certify import certify
    from pacbound._inference.certificates._compare import Comparison, compare
    from pacbound._inference.certificates._localized import Divergence, localized_divergence
    from pacbound._inference.certificates._means import (
        MeanInterval,
        certify_unbounded,
        mean_interval,
    )
    from pacbound._inference.families._family import ClassPosterior
    from pacbound._inference.selection._best_set import BestSet, best_set
    from pacbound._inference.selection._select import (
        ChainedChoice,
        Selection,
        select,
        select_from_bounds,
    )
    from pacbound._inference.transduction._improvement import Step
    from pacbound._inference.transduction._transduce import Transduction, transduce

__version__ = "0.1.0"

__all__ = [
    "BestSet",
    "Certificate",
    "ChainedChoice",
    "ClassPosterior",
    "Comparison",
    "Divergence",
    "MeanInterval",
    "Selection",
    "Step",
    "Transduction",
    "best_set",
    "bounds",
    "certify",
    "certify_unbounded",
    "classes",
    "compare",
    "kernels",
    "localized_divergence",
    "mean_interval",
    "select",
    "select_from_bounds",
    "transduce",
]


_HOMES = {
    "BestSet": "selection._best_set",
    "best_set": "selection._best_set",
    "Certificate": "certificates._certificate",
    "certify": "certificates._certify",
    "Comparison": "certificates._compare",
    "compare": "certificates._compare",
    "ClassPosterior": "families._family",
    "Step": "transduction._improvement",
    "Divergence": "certificates._localized",
    "localized_divergence": "certificates._localized",
    "MeanInterval": "certificates._means",
    "certify_unbounded": "certificates._means",
    "mean_interval": "certificates._means",
    "ChainedChoice": "selection._select",
    "Selection": "selection._select",
    "select": "selection._select",
    "select_from_bounds": "selection._select",
    "Transduction": "transduction._transduce",
    "transduce": "transduction._transduce",
}
_MODULES = ("estimators", "experiments", "jit", "oracle", "plot", "regression", "vote")


def __getattr__(name: str) -> Any:
    """The upper layers load on first use, so that a user of the kernels does not wait."""
    if name in _MODULES:
        return importlib.import_module(f"pacbound.{name}")
    if name in _HOMES:
        globals()[name] = getattr(
            importlib.import_module(f"pacbound._inference.{_HOMES[name]}"), name
        )
        return globals()[name]
    raise AttributeError(f"module 'pacbound' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
