"""Which of many models to take, and how bad it can really be, with a proof behind every number.

Examples are in rows and hypotheses in columns. `delta` is the probability that a bound fails.
"""

import importlib
from types import ModuleType

from pacbound import bounds, classes, kernels
from pacbound._inference._best_set import BestSet, best_set
from pacbound._inference._certificate import Certificate
from pacbound._inference._certify import certify
from pacbound._inference._compare import Comparison, compare
from pacbound._inference._family import ClassPosterior
from pacbound._inference._improvement import Step
from pacbound._inference._localized import Divergence, localized_divergence
from pacbound._inference._means import MeanInterval, certify_unbounded, mean_interval
from pacbound._inference._select import ChainedChoice, Selection, select, select_from_bounds
from pacbound._inference._transduce import Transduction, transduce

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


def __getattr__(name: str) -> ModuleType:
    """The modules that are slow to import, or need an extra, load on first use."""
    if name in ("estimators", "experiments", "jit", "oracle", "plot", "regression", "vote"):
        return importlib.import_module(f"pacbound.{name}")
    raise AttributeError(f"module 'pacbound' has no attribute {name!r}")
