"""The public names. `lazy_loader` reads this file, and imports each on first use."""

from . import bounds, classes, kernels
from . import estimators as estimators
from . import experiments as experiments
from . import jit as jit
from . import oracle as oracle
from . import plot as plot
from . import regression as regression
from . import vote as vote
from ._evaluation.best_set import BestSet, best_set
from ._evaluation.difference import Difference, difference, examples_needed
from ._evaluation.metrics import metric
from ._evaluation.race import Race
from ._evaluation.rank import Ranking, rank
from ._evaluation.read import read
from ._evaluation.threshold import Threshold, certify_threshold
from ._inference.accounting.budget import Budget
from ._inference.certify.certificate import Certificate
from ._inference.certify.certify import certify
from ._inference.certify.compare import Comparison, compare
from ._inference.certify.divergence import Divergence, localized_divergence
from ._inference.certify.means import MeanInterval, mean_interval
from ._inference.certify.unbounded import certify_unbounded
from ._inference.data.sample import Sample
from ._inference.families.family import ClassPosterior
from ._inference.select.chaining import ChainedChoice, select_from_bounds
from ._inference.select.select import Selection, select
from ._inference.transduce.improvement import Step
from ._inference.transduce.transduce import Transduction, transduce

__version__: str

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
